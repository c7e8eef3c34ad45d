//! Scanning and inserting into a B-tree, after `nbtsearch.c` and `nbtinsert.c`.
//!
//! A descent holds one page at a time. A scan copies a leaf's matches and lets the leaf go. When the
//! heap shows that an entry is dead to everyone, the scan comes back to kill it, unless the leaf has
//! changed meanwhile.
//!
//! An insertion holds its leaf exclusively throughout. The tree makes all of its changes in one
//! step, and the other pages of a split are paid for afterwards.

use pgsim_core::Soon;
use smallvec::SmallVec;

use super::Fetcher;
use crate::accounts::Op;
use crate::postgres::backend::Debts;
use crate::postgres::btree::{Cursor, Direction, HeapProbe, KeyRange, METAPAGE, Matches, Path};
use crate::postgres::buffer::Pin;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::heap::{Heap, Viewer};
use crate::postgres::ids::{Block, Lsn, RelationId, Tid, Xid};
use crate::postgres::lwlock::Held;
use crate::postgres::wal::record::Record;
use crate::postgres::{Backend, Database};

/// Cache lines that a binary search of one page reads: line pointers and the keys they point to.
const LINES_PER_SEARCH: u32 = 10;
/// For a page of about 250 entries.
const COMPARISONS_PER_SEARCH: u64 = 8;

/// One index scan's place. It can be [restarted](Self::start), which spares allocating another.
#[derive(Default)]
pub struct IndexScan {
    matches: Matches,
    returned: usize,
    next_leaf: Option<Cursor>,
    /// The leaf that `matches` came from, and its LSN then.
    leaf: (RelationId, Block, Lsn),
    killed: Vec<Tid>,
    /// The places in `matches` of the entries that a recheck has something to say about.
    hinted: Vec<usize>,
    fetcher: Fetcher,
}

impl IndexScan {
    /// Descends to where `range` begins. Each later call must pass the same range and direction.
    /// With `want_keys`, [`key`](Self::key) has each entry's values.
    pub async fn start(
        &mut self,
        me: &Backend<'_>,
        index: &Index,
        range: &KeyRange<'_>,
        direction: Direction,
        want_keys: bool,
    ) {
        self.kill_dead_entries(me).await;
        me.work(Op::BtreeScan);
        me.db_mut().relation_mut(index.id).counters.idx_scan += 1;
        let path = me.db().relation(index.id).tree().descend(range, direction);
        self.next_leaf = me.descend(index.id, &path).await.map(Cursor::from);
        (self.matches.want_keys, self.returned) = (want_keys || me.features().warm, 0);
        self.matches.tids.clear();
    }

    /// The next entry's TID, without looking at the heap.
    #[inline]
    pub async fn next_tid(
        &mut self,
        me: &Backend<'_>,
        index: &Index,
        range: &KeyRange<'_>,
        direction: Direction,
    ) -> Option<Tid> {
        while self.returned == self.matches.tids.len() {
            self.kill_dead_entries(me).await;
            let leaf = self.next_leaf?;
            me.pause_point().await;
            let read = |pin| self.read_leaf(me, index, (pin, leaf), range, direction);
            me.read_briefly(index.id, leaf.block, read).await;
        }
        self.next_on_leaf()
    }

    /// The entry that comes next, if the current leaf has another.
    #[inline]
    pub fn peek(&self) -> Option<Tid> {
        self.matches.tids.get(self.returned).copied()
    }

    /// As [`next_tid`](Self::next_tid), if the current leaf has another entry.
    #[inline]
    pub fn next_on_leaf(&mut self) -> Option<Tid> {
        self.peek().inspect(|_| self.returned += 1)
    }

    fn read_leaf(
        &mut self,
        me: &Backend<'_>,
        index: &Index,
        (pin, leaf): (Pin, Cursor),
        range: &KeyRange<'_>,
        direction: Direction,
    ) {
        let db = me.db();
        self.next_leaf =
            db.relation(index.id).tree().read_leaf(leaf, range, direction, &mut self.matches);
        (self.leaf, self.returned) = ((index.id, leaf.block, db.buffers.get(pin.buffer).lsn), 0);
        let found = self.matches.tids.len() as u64;
        me.work(Op::BtreeLevel);
        me.work_times(Op::BtreeNext, found.saturating_sub(1));
        if index.shape.collated && range.compares_order() {
            me.work_times(Op::CollatedCompare, found);
        }
        if me.features().warm {
            me.work_times(Op::WarmKeyCopy, found);
        }
        me.read_lines(pin, false, LINES_PER_SEARCH);
    }

    /// The values of the entry that was returned last.
    pub fn key(&self) -> &[Value] {
        self.matches.key(self.returned - 1)
    }

    /// Copies these columns of the visible version that the last entry leads to, if any, to the
    /// front of `row`. With WARM, the index's own must be among them.
    #[inline]
    pub async fn fetch(
        &mut self,
        me: &Backend<'_>,
        table: &Table,
        index: &Index,
        columns: &[usize],
        row: &mut [Value],
    ) -> Option<Tid> {
        let entry = self.matches.tids[self.returned - 1];
        let chain = self.fetcher.fetch(me, table, entry, columns, row).await;
        if chain.all_dead {
            self.killed.push(entry);
        }
        if me.features().warm {
            let warmth = me.walk_warm_chain(table, entry);
            let recheck = me.recheck(index, (self.key(), entry), (chain.found?, row), warmth);
            self.hinted.extend(recheck.has_hint.then_some(self.returned - 1));
            if !recheck.matches {
                return None;
            }
        }
        chain.found.map(|item| Tid { block: entry.block, offset: item.offset })
    }

    /// Ends the scan, early or not.
    #[inline]
    pub async fn finish(&mut self, me: &Backend<'_>) {
        self.fetcher.finish(me).await;
        self.kill_dead_entries(me).await;
    }

    /// Follows `_bt_killitems`.
    #[inline(always)]
    fn kill_dead_entries(&mut self, me: &Backend<'_>) -> impl Future<Output = ()> {
        let has_none = self.killed.is_empty() && self.hinted.is_empty();
        Soon::unless(has_none, || Box::pin(self.hint_unless_changed(me)))
    }

    async fn hint_unless_changed(&mut self, me: &Backend<'_>) {
        let (index, block, lsn) = self.leaf;
        let pin = me.pin(index, block).await;
        let held = me.lock_shared(pin).await;
        if me.db().buffers.get(pin.buffer).lsn == lsn {
            me.kill(pin, &self.killed).await;
            if !self.hinted.is_empty() {
                me.hint_pointers(pin, &self.matches, &self.hinted).await;
            }
        }
        me.unlock(held).await;
        me.unpin(pin).await;
        self.killed.clear();
        self.hinted.clear();
    }
}

/// What an insertion does about equal keys in a unique index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uniqueness {
    /// Waits for an undecided one, and fails on a live one.
    Enforce,
    /// For `ON CONFLICT`: reports either without waiting, and makes the entry all the same.
    Report,
}

/// A version with the same key, and the transaction that will decide whether it stays.
type Rival = (Tid, Option<Xid>);

/// Answers the B-tree's questions when it is making room.
struct Probe<'a, 'v> {
    heap: &'a mut Heap,
    viewer: Viewer<'v>,
    visited: Vec<Block>,
    /// How far into the latest page's items the questions have got.
    position: usize,
}

impl HeapProbe for Probe<'_, '_> {
    fn visit(&mut self, block: Block) {
        self.visited.push(block);
        self.position = 0;
    }

    fn is_dead(&mut self, tid: Tid) -> bool {
        !self.heap.is_plainly_live(tid, &mut self.position)
            && self.heap.chain_is_dead(tid, &mut self.viewer)
    }
}

impl<'m> Backend<'m> {
    /// Pays for the inner pages of `path`, and returns its leaf.
    #[inline]
    async fn descend(&self, index: RelationId, path: &Path) -> Option<Block> {
        let (leaf, inner) = path.split_last()?;
        self.expect_slots(index, *leaf);
        if self.db().relation(index).tree().shape().collated {
            self.work_times(Op::CollatedCompare, COMPARISONS_PER_SEARCH * path.len() as u64);
        }
        for block in inner {
            if Some(block) == inner.last() {
                self.expect_page(index, *leaf);
            }
            self.read_briefly(index, *block, |pin| {
                self.work(Op::BtreeLevel);
                self.read_lines(pin, true, LINES_PER_SEARCH);
            })
            .await;
        }
        Some(*leaf)
    }

    async fn kill(&self, leaf: Pin, tids: &[Tid]) {
        let image = {
            let mut db = self.db_mut();
            let tree = db.relation_mut(leaf.relation).tree_mut();
            tree.kill(leaf.block, tids).then(|| tree.image(leaf.block))
        };
        if let Some(image) = image {
            self.dirty_by_hint(leaf, image).await;
        }
    }

    /// Follows `_bt_doinsert`. `key` has all the index's columns, and `unchanged` says that an
    /// UPDATE assigned to none of them. Returns false if [`Uniqueness::Report`] found a rival.
    pub async fn insert_entry(
        &self,
        table: &Table,
        index: &Index,
        key: &[Value],
        tid: Tid,
        unchanged: bool,
        uniqueness: Uniqueness,
    ) -> Result<bool, SqlError> {
        let key_columns = &key[..index.shape.key_columns];
        let must_check = index.shape.unique && !key_columns.iter().any(Value::is_null);
        loop {
            let path = self.db().relation(index.id).tree().descend_to_insert(key, tid);
            let pin =
                self.pin(index.id, self.descend(index.id, &path).await.unwrap_or(METAPAGE)).await;
            let held = self.lock_exclusive(pin).await;
            self.work(Op::BtreeLevel);
            self.read_lines(pin, false, LINES_PER_SEARCH);
            let mut rival = None;
            if must_check {
                rival = self.find_rival(table, index, pin, key_columns, tid).await;
            }
            let Some((_, undecided)) = rival.filter(|_| uniqueness == Uniqueness::Enforce) else {
                let added = self.add_entry(table, pin, held, key, tid, unchanged).await;
                self.unpin(pin).await;
                return added.map(|()| rival.is_none());
            };
            self.unlock(held).await;
            self.unpin(pin).await;
            Box::pin(self.wait_for_transaction(
                undecided.ok_or_else(|| SqlError::unique_violation(&index.name))?,
            ))
            .await?;
        }
    }

    /// Follows `_bt_check_unique`. The caller holds `leaf` exclusively.
    async fn find_rival(
        &self,
        table: &Table,
        index: &Index,
        leaf: Pin,
        key: &[Value],
        ours: Tid,
    ) -> Option<Rival> {
        let (range, mut matches) = (KeyRange::equal(key), Matches::default());
        let mut checked = SmallVec::<[Tid; 4]>::new();
        // Checking takes time, in which a leaf to the right of ours may get the key. So look again
        // until one look, made just before the insertion, finds nothing new.
        loop {
            let mut unchecked = SmallVec::<[_; 4]>::new();
            {
                let db = self.db();
                let tree = db.relation(leaf.relation).tree();
                let first = if leaf.block == METAPAGE {
                    tree.descend(&range, Direction::Forward).last().copied()
                } else {
                    Some(leaf.block)
                };
                let mut cursor = first.map(Cursor::from);
                while let Some(at) = cursor {
                    cursor = tree.read_leaf(at, &range, Direction::Forward, &mut matches);
                    let fresh =
                        matches.tids.iter().filter(|tid| **tid != ours && !checked.contains(tid));
                    unchecked.extend(fresh.map(|tid| (at.block, *tid)));
                }
            }
            if unchecked.is_empty() {
                return None;
            }
            for (block, tid) in unchecked {
                let (rival, all_dead) = self.current_version(table, index, key, tid).await;
                if rival.is_some() {
                    return rival;
                } else if all_dead {
                    let pin = self.pin(leaf.relation, block).await;
                    Box::pin(self.kill(pin, &[tid])).await;
                    self.unpin(pin).await;
                }
                checked.push(tid);
            }
        }
    }

    /// The chain's version that has `key` and is or may yet be current, and whether the whole chain
    /// is dead.
    async fn current_version(
        &self,
        table: &Table,
        index: &Index,
        key: &[Value],
        root: Tid,
    ) -> (Option<Rival>, bool) {
        let pin = self.pin(table.id, root.block).await;
        self.prune_if_useful(table, pin).await;
        let held = self.lock_shared(pin).await;
        let others = match self.features().warm {
            true => self.versions_with_other_keys(table, index, key, root),
            false => Default::default(),
        };
        let (chain, undecided) =
            self.on_page(pin, |heap, viewer| heap.current_in_chain(root, viewer, &others));
        self.work_times(Op::HeapFetch, chain.versions.max(1).into());
        self.read_lines(pin, false, 1 + chain.versions);
        self.settle().await;
        self.unlock(held).await;
        self.unpin(pin).await;
        (
            chain.found.map(|item| (Tid { block: root.block, offset: item.offset }, undecided)),
            chain.all_dead,
        )
    }

    /// Follows `check_exclusion_or_unique_constraint`, as `ON CONFLICT` uses it before it inserts:
    /// the live version that has this key, after waiting for any that is undecided.
    pub async fn find_conflict(
        &self,
        table: &Table,
        index: &Index,
        key: &[Value],
    ) -> Result<Option<Tid>, SqlError> {
        let key = &key[..index.shape.key_columns];
        if key.iter().any(Value::is_null) {
            return Ok(None);
        }
        let (range, mut scan) = (KeyRange::equal(key), IndexScan::default());
        loop {
            scan.start(self, index, &range, Direction::Forward, false).await;
            let mut rival = None;
            while let Some(entry) = scan.next_tid(self, index, &range, Direction::Forward).await {
                let (found, all_dead) = self.current_version(table, index, key, entry).await;
                scan.killed.extend(all_dead.then_some(entry));
                rival = rival.or(found);
            }
            match rival {
                Some((_, Some(undecided))) => self.wait_for_transaction(undecided).await?,
                decided => return Ok(decided.map(|(tid, _)| tid)),
            }
        }
    }

    /// Makes the entry, logs it, and gives up the leaf's lock.
    async fn add_entry(
        &self,
        table: &Table,
        leaf: Pin,
        held: Held<'m>,
        key: &[Value],
        tid: Tid,
        unchanged: bool,
    ) -> Result<(), SqlError> {
        let blocks_before = self.db().relation(leaf.relation).blocks();
        let mut records = self.server.scratch.records.borrow_mut().pop().unwrap_or_default();
        let inserted = self.change_tree(table, leaf, key, tid, unchanged, &mut records);
        self.cover_block(leaf.relation, self.tree_pages(leaf.relation) - 1);
        self.work(Op::BtreeInsert);
        self.wrote(leaf);
        for block in inserted.iter().flatten() {
            let pin = self.pin(table.id, *block).await;
            self.work(Op::HeapFetch);
            self.read_page(pin, 8);
            self.unpin(pin).await;
        }
        self.settle().await;
        let mut others = Vec::new();
        for record in &records {
            for change in record.changes.iter().filter(|change| change.block != leaf.block) {
                let is_new = change.block >= blocks_before
                    && others.iter().all(|pin: &Pin| pin.block != change.block);
                self.work_times(Op::BtreeSplit, (is_new && record.changes.len() > 1).into());
                let pin = if is_new {
                    Box::pin(self.pin_new(leaf.relation, change.block, None)).await
                } else {
                    self.pin(leaf.relation, change.block).await
                };
                self.wrote(pin);
                others.push(pin);
            }
            self.log(Some(leaf.relation), record).await;
        }
        records.clear();
        self.server.scratch.records.borrow_mut().push(records);
        self.unlock(held).await;
        // Their locks are taken one at a time, after ours is gone, so that none can deadlock.
        for pin in others {
            let held = self.lock_exclusive(pin).await;
            self.work(Op::BtreeInsert);
            self.unlock(held).await;
            self.unpin(pin).await;
        }
        inserted.map(drop)
    }

    fn tree_pages(&self, index: RelationId) -> u32 {
        self.db().relation(index).tree().pages()
    }

    /// Returns the heap pages that making room had to look at.
    fn change_tree(
        &self,
        table: &Table,
        leaf: Pin,
        key: &[Value],
        tid: Tid,
        unchanged: bool,
        records: &mut Vec<Record>,
    ) -> Result<Vec<Block>, SqlError> {
        let Database { relations, transactions, wal, .. } = &mut *self.db_mut();
        let [heap, tree] = relations
            .get_disjoint_mut([table.id.index(), leaf.relation.index()])
            .expect("an index is not its table");
        let debts: &mut Debts = &mut self.debts.borrow_mut();
        let viewer = self.xact.borrow().viewer(transactions, wal.flushed, debts);
        let mut probe = Probe { heap: heap.heap_mut(), viewer, visited: Vec::new(), position: 0 };
        let mut random = || self.random.borrow_mut().bits();
        match tree.tree_mut().insert(
            leaf.block,
            key,
            tid,
            unchanged,
            &mut probe,
            &mut random,
            records,
        ) {
            Ok(()) => Ok(probe.visited),
            Err(wide) => Err(wide.error(&tree.name)),
        }
    }
}
