//! Filling an index from its table, after `heapam_index_build_range_scan`.
//!
//! The scan sets hint bits and leaves the table's last pages in shared buffers. The index is written
//! past them, so none of its pages is there. Only the last version of a HOT chain gets an entry, so
//! a snapshot that may see an earlier one must not use the index.

use rustc_hash::FxHashSet;

use super::load::{self, Estimate, Loaded, Sample};
use super::names;
use crate::accounts::Op;
use crate::postgres::backend::Debts;
use crate::postgres::btree::{self, BTree, BuildError};
use crate::postgres::buffer::Ring;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::expr::Detached;
use crate::postgres::heap::{Fate, Heap, Item, Pointer, Viewer, flags};
use crate::postgres::ids::{Block, RelationId, Tid, Xid};
use crate::postgres::session::Fault;
use crate::postgres::statistics::KnownSize;
use crate::postgres::{Backend, Database};

/// A row version that is not dead to everyone.
pub struct Version<'a> {
    pub heap: &'a Heap,
    pub block: Block,
    pub item: Item,
    /// Where its HOT chain starts, which is where an index entry must point.
    pub root: u16,
    /// The transaction that deleted or replaced it.
    pub deleter: Option<Xid>,
}

impl Version<'_> {
    pub fn is_current(&self) -> bool {
        self.deleter.is_none()
    }

    /// Fills in these columns of `row`.
    pub fn read(&self, columns: &[usize], row: &mut [Value]) {
        for column in columns {
            row[*column] = self.heap.value(self.block, &self.item, *column);
        }
    }
}

fn with_heap<T>(
    me: &Backend<'_>,
    id: RelationId,
    step: impl FnOnce(&mut Heap, &mut Viewer<'_>) -> T,
) -> T {
    let Database { relations, transactions, wal, .. } = &mut *me.db_mut();
    let debts = &mut Debts::default();
    let viewer = me.xact.borrow().viewer(transactions, wal.flushed, debts);
    step(
        relations[id.index()].heap_mut(),
        &mut Viewer { horizon: transactions.horizon(), ..viewer },
    )
}

/// What a scan of the whole table leaves behind, but for the hints on rows that are stored. Returns
/// whether the table is still a recipe all of whose rows are current.
pub fn pass_over(me: &Backend<'_>, id: RelationId) -> bool {
    let blocks = me.db().relation(id).blocks();
    let ring = Ring::for_scan(&me.db().buffers, blocks, me.config().scan_ring);
    me.db_mut().pass_over(id, 0..blocks, ring);
    me.work_times(Op::ScanPage, blocks.into());
    with_heap(me, id, |heap, viewer| {
        let Some(mut template) = heap.recipe().map(|recipe| recipe.template) else { return false };
        let fate = viewer.fate(&mut template);
        heap.hint_recipe(template.flags);
        matches!(fate, Fate::Live | Fate::BeingInserted(_)) && heap.is_only_recipe()
    })
}

/// Visits the versions in the order of their TIDs, after a [`pass_over`]. The database is borrowed
/// meanwhile.
pub fn each_version(
    me: &Backend<'_>,
    id: RelationId,
    mut visit: impl FnMut(Version<'_>) -> Result<(), SqlError>,
) -> Result<(), SqlError> {
    with_heap(me, id, |heap, viewer| {
        let mut roots = Vec::new();
        for block in 0..heap.pages() {
            me.server.progress("reading a table", block.into(), heap.pages().into());
            find_roots(heap, block, &mut roots);
            me.work_times(Op::ScanTuple, roots.len() as u64);
            for (offset, root) in (1..).zip(roots.iter().copied()) {
                let item = heap.item(Tid { block, offset });
                let Some(mut item) = item.filter(|it| it.pointer == Pointer::Normal) else {
                    continue;
                };
                let deleter = match heap.examine(block, &mut item, |item| viewer.fate(item)) {
                    Fate::Dead(_) => continue,
                    Fate::Live | Fate::BeingInserted(_) => None,
                    Fate::BeingDeleted(xid) | Fate::RecentlyDead(xid) => Some(xid),
                };
                visit(Version { heap, block, item, root, deleter })?;
            }
            viewer.debts.owed.clear();
        }
        Ok(())
    })
}

/// Follows `heap_get_root_tuples`: for each line pointer, the one that its chain starts from.
fn find_roots(heap: &Heap, block: Block, roots: &mut Vec<u16>) {
    roots.clear();
    roots.extend(1..=heap.with_page(block, |page| page.line_pointers));
    let successor = |item: &Item| {
        let goes_on = item.pointer == Pointer::Redirect
            || item.pointer == Pointer::Normal && item.is_hot_updated();
        let next = goes_on.then(|| heap.item(Tid { block, offset: item.next_offset }))??;
        let follows = item.pointer == Pointer::Redirect
            || item.has(flags::XMAX_IS_MULTI)
            || item.xmax == next.xmin;
        (follows && next.pointer == Pointer::Normal && next.has(flags::HEAP_ONLY)).then_some(next)
    };
    let stored = heap.changed_page(block).into_iter().flat_map(|page| page.items.iter());
    for root in
        stored.filter(|item| item.pointer == Pointer::Redirect || !item.has(flags::HEAP_ONLY))
    {
        for member in std::iter::successors(successor(root), successor).take(roots.len()) {
            roots[usize::from(member.offset) - 1] = root.offset;
        }
    }
}

pub fn rules(me: &Backend<'_>) -> btree::Rules {
    me.features().btree_rules(me.server.config.standby_info)
}

/// Gives the index new contents. The caller has locked out the table's writers.
pub fn build(me: &Backend<'_>, table: &Table, index: &Index) -> Result<(), Fault> {
    if !index.is_btree || table.partitioning.is_some() {
        return Ok(());
    }
    let loaded = Loaded::scan(me, table);
    let built = match loaded.as_ref().and_then(|loaded| loaded.index_recipe(index)) {
        Some(keys) => {
            let rows = keys.rows;
            let tree = BTree::from_recipe(index.shape.clone(), rules(me), keys);
            Built { tree, rows, entries: rows, skips_versions: false }
        }
        None => {
            let mut estimate = Estimate::default();
            estimate.index(index, &Sample::of_table(me, table), load::row_count(me, table));
            estimate.check(me)?;
            sort_and_build(me, table, index)?
        }
    };
    let Built { tree, rows, entries, skips_versions } = built;
    me.work_times(Op::SortCompare, comparisons(entries));
    // A chain that began under the index has one key in it, unless WARM may change that.
    let is_new = matches!(me.db().relation(index.id).contents, Contents::Nothing);
    if !skips_versions {
        me.db_mut().relation_mut(index.id).check_xmin = Xid::INVALID;
    } else if is_new || me.features().warm {
        me.db_mut().relation_mut(index.id).check_xmin = me.xact.borrow().top();
    }
    names::replace_contents(me, index.id, Contents::BTree(tree));
    if rows > 0 {
        record_size(me, table.id, rows);
        record_size(me, index.id, entries);
    }
    Ok(())
}

/// About how many a sort of so many rows makes.
pub fn comparisons(rows: u64) -> u64 {
    rows * u64::from(rows.max(1).ilog2())
}

/// Follows `index_update_stats`.
pub fn record_size(me: &Backend<'_>, id: RelationId, tuples: u64) {
    let mut db = me.db_mut();
    let relation = db.relation(id);
    let all_visible = match &relation.contents {
        Contents::Heap(heap) => heap.all_visible.count_ones(..) as u32,
        _ => 0,
    };
    let size = KnownSize { pages: relation.blocks(), tuples: tuples as f64, all_visible };
    db.set_known_size(id, size);
}

struct Built {
    tree: BTree,
    /// In the table.
    rows: u64,
    entries: u64,
    /// `ii_BrokenHotChain`.
    skips_versions: bool,
}

fn sort_and_build(me: &Backend<'_>, table: &Table, index: &Index) -> Result<Built, Fault> {
    let (mut all, mut key) = (btree::Entries::new(index.shape.clone()), Vec::new());
    let (mut rows, mut skips_versions) = (0, false);
    let (mut row, mut old) = (vec![Value::Null; table.columns.len()], FxHashSet::default());
    each_version(me, table.id, |version| {
        rows += u64::from(version.is_current());
        if !version.is_current() && version.item.is_hot_updated() {
            skips_versions = true;
            return Ok(());
        }
        version.read(&index.columns, &mut row);
        key.clear();
        if push_key(index, &row, &mut key)? {
            let root = Tid { block: version.block, offset: version.root };
            all.add(&key, root);
            old.extend((!version.is_current()).then_some(root));
        }
        Ok(())
    })?;
    let entries = all.count();
    let tree = all.build(rules(me), |tid| old.contains(&tid)).map_err(|error| match error {
        BuildError::Duplicate(key) => {
            let key: Vec<_> = key.iter().map(Value::to_string).collect();
            let message = format!(
                "could not create unique index \"{}\": key ({}) is duplicated",
                index.name,
                key.join(", ")
            );
            SqlError::new(ErrorKind::UniqueViolation, message)
        }
        BuildError::TooWide(wide) => wide.error(&index.name),
    })?;
    Ok(Built { tree, rows, entries, skips_versions })
}

/// Appends a row's entry to `keys`, unless the index is partial and leaves the row out.
pub fn push_key(index: &Index, row: &[Value], keys: &mut Vec<Value>) -> Result<bool, SqlError> {
    if let Some(predicate) = &index.predicate
        && !predicate.is_true(row, &mut Detached)?
    {
        return Ok(false);
    }
    for value in &index.values {
        keys.push(value.eval(row, &mut Detached)?);
    }
    Ok(true)
}
