//! What [WARM chains](crate::postgres::heap::Warmth) ask of updates and of index scans.
//!
//! The answers always come from comparing keys. The marks on chains and entries decide only what
//! the backend pays, so a scan stays right when vacuum converts a chain that it has yet to visit.
//!
//! Left out: the rule about an index that is being built concurrently, since a build here keeps
//! writers out; and the work of deciding that an update is WARM.

use smallvec::SmallVec;

use crate::accounts::Op;
use crate::postgres::btree::Matches;
use crate::postgres::buffer::Pin;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::Value;
use crate::postgres::datum::layout::Form;
use crate::postgres::expr::Expr;
use crate::postgres::heap::{Found, Heap, Warmth, flags};
use crate::postgres::ids::Tid;
use crate::postgres::toast::Forms;
use crate::postgres::xact::Transactions;
use crate::postgres::{Backend, Database};

impl Index {
    /// Whether `key` belongs to the row whose columns `value` gives. Expressions are not compared,
    /// since a WARM update leaves them alone.
    pub fn is_key_of(&self, key: &[Value], value: impl Fn(usize) -> Value) -> bool {
        self.values.iter().zip(key).zip(&self.shape.order).all(|((column, key), order)| {
            !matches!(column, Expr::Column(at) if order.compare(key, &value(*at)).is_ne())
        })
    }

    /// Whether none of the versions left in the chain at `root` has this key.
    pub fn is_stale(
        &self,
        key: &[Value],
        root: Tid,
        heap: &Heap,
        transactions: &Transactions,
    ) -> bool {
        !heap
            .chain(root, transactions)
            .any(|item| self.is_key_of(key, |column| heap.value(root.block, &item, column)))
    }

    /// Whether a second entry can stand for a change to its columns. It cannot if the two entries
    /// would sort alike, as they do when only an `INCLUDE` column changes.
    fn takes_second_entry(&self, old: &[Value], new: &[Value]) -> bool {
        let plain = |value: &Expr| match value {
            Expr::Column(at) => Some(old[*at].clone()),
            _ => None,
        };
        let old_key: Option<SmallVec<[Value; 3]>> = self.values.iter().map(plain).collect();
        let mut tested = self.predicate.iter().flat_map(Expr::columns);
        old_key.is_some_and(|key| !self.is_key_of(&key, |column| new[column].clone()))
            && tested.all(|column| old[column].is_identical(&new[column]))
    }
}

fn is_enabled(table: &Table) -> bool {
    table.option("enable_warm") != Some(false)
}

/// Whether an update that changes indexed columns may be WARM, as far as the table and the values
/// go. It must also fit on its page, and be its chain's first.
pub(super) fn is_eligible(table: &Table, old: &[Value], old_forms: &Forms, new: &[Value]) -> bool {
    // Every later recheck would have to fetch or expand such a value, changed or not.
    let is_toasted = |column: &usize| {
        old_forms.as_ref().and_then(|forms| forms.get(*column)).is_some_and(|it| *it != Form::Plain)
    };
    let changed = || table.indexes.iter().filter(|index| index.is_changed(old, new));
    is_enabled(table)
        && table.indexes.iter().all(|index| index.is_btree && !index.columns.iter().any(is_toasted))
        && 2 * changed().count() <= table.indexes.len()
        && changed().all(|index| index.takes_second_entry(old, new))
}

/// What an index scan learns by holding an entry against the version that it leads to.
pub(super) struct Recheck {
    pub matches: bool,
    /// The entry can be killed or marked, which spares later scans the comparison.
    pub has_hint: bool,
}

impl Backend<'_> {
    /// Walks a chain to its end, on a page that the caller has pinned.
    pub fn walk_warm_chain(&self, table: &Table, root: Tid) -> Warmth {
        if !is_enabled(table) {
            return Warmth::default();
        }
        let warmth = {
            let db = self.db();
            db.relation(table.id).heap().warmth(root, &db.transactions)
        };
        self.work_times(Op::WarmChainWalk, warmth.versions.max(1).into());
        warmth
    }

    /// Follows the patch's `index_fetch_heap`. `row` has the values of `found`.
    pub(super) fn recheck(
        &self,
        index: &Index,
        (key, root): (&[Value], Tid),
        (found, row): (Found, &[Value]),
        warmth: Warmth,
    ) -> Recheck {
        let matches = index.is_key_of(key, |column| row[column].clone());
        if !warmth.is_warm {
            return Recheck { matches, has_hint: false };
        }
        let is_newer = matches == (found.flags & flags::AFTER_WARM != 0);
        let is_marked = is_newer && self.db().relation(index.id).tree().has_warm_pointer(root);
        let is_settled = is_marked && warmth.is_one_sided();
        self.work_times(Op::WarmRecheck, (!is_settled).into());
        let has_hint = self.features().warm_pointer_hints
            && warmth.is_one_sided()
            && (!matches || is_newer && !is_marked);
        Recheck { matches, has_hint }
    }

    /// Kills or marks the entries at these places of `matches`. The caller has their leaf locked.
    pub(super) async fn hint_pointers(&self, leaf: Pin, matches: &Matches, places: &[usize]) {
        let image = {
            let Database { catalog, relations, transactions, .. } = &mut *self.db_mut();
            let table = catalog.indexed_by(leaf.relation).expect("the scan has the table locked");
            let index = table.indexes.iter().find(|it| it.id == leaf.relation).expect("it has it");
            let [heap, tree] = relations
                .get_disjoint_mut([table.id.index(), index.id.index()])
                .expect("an index is not its table");
            let (heap, tree) = (heap.heap(), tree.tree_mut());
            let is_stale = |key: &[Value], root| index.is_stale(key, root, heap, transactions);
            let (mut stale, mut changed) = (Vec::new(), false);
            for (key, root) in places.iter().map(|at| (matches.key(*at), matches.tids[*at])) {
                if is_stale(key, root) {
                    stale.push(root);
                } else if heap.warmth(root, transactions).after > 0 {
                    changed |= tree.mark_warm(root);
                }
            }
            stale.sort_unstable();
            changed |= !stale.is_empty() && tree.kill_stale(leaf.block, &stale, is_stale);
            changed.then(|| tree.image(leaf.block))
        };
        if let Some(image) = image {
            self.dirty_by_hint(leaf, image).await;
        }
    }

    /// For a uniqueness check: the offsets of the chain's versions that have another key. The caller
    /// has their page locked.
    pub(super) fn versions_with_other_keys(
        &self,
        table: &Table,
        index: &Index,
        key: &[Value],
        root: Tid,
    ) -> SmallVec<[u16; 4]> {
        self.work_times(Op::WarmRecheck, self.walk_warm_chain(table, root).is_warm.into());
        let db = self.db();
        let heap = db.relation(table.id).heap();
        heap.chain(root, &db.transactions)
            .filter(|item| !index.is_key_of(key, |column| heap.value(root.block, item, column)))
            .map(|item| item.offset)
            .collect()
    }
}
