//! Insertion: follows `_bt_doinsert` and `_bt_findinsertloc`.

use super::deletion::HeapProbe;
use super::key::{Probe, Tie};
use super::page::{Item, Key, max_tuple_bytes};
use super::split::Arrival;
use super::store::Edit;
use super::{BTree, Path, Roots};
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::ids::{Block, LINE_POINTER, Tid};
use crate::postgres::wal::record::Record;

/// The fast path is not worth having in a tree with fewer levels.
const FAST_PATH_HEIGHT: u32 = 3;

/// A key that takes more than a third of a page, which the real server refuses too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooWide {
    pub bytes: u32,
    pub limit: u32,
}

impl TooWide {
    pub fn error(self, index: &str) -> SqlError {
        let Self { bytes, limit } = self;
        let message = format!("index row size {bytes} exceeds the maximum {limit} for \"{index}\"");
        SqlError::new(ErrorKind::LimitExceeded, message)
    }
}

/// A tuple on its way into a leaf.
pub(super) struct Insertion<'a> {
    pub key: &'a [Value],
    pub tid: Tid,
    pub bytes: u32,
    pub heap: &'a mut dyn HeapProbe,
    pub log: &'a mut Vec<Record>,
}

impl BTree {
    pub(super) fn check_width(&self, bytes: u32) -> Result<u32, TooWide> {
        let limit = max_tuple_bytes(self.rules);
        if bytes > limit { Err(TooWide { bytes, limit }) } else { Ok(bytes) }
    }

    fn key_probe<'a>(&self, key: &'a [Value], tie: Tie) -> Probe<'a> {
        Probe { key: &key[..self.shape.key_columns], tie }
    }

    /// Where a new tuple belongs. Without heap TIDs in the order, that is before its equals.
    fn tuple_probe<'a>(&self, key: &'a [Value], tid: Tid) -> Probe<'a> {
        self.key_probe(key, if self.rules.heap_tid_key { Tie::At(tid) } else { Tie::Before })
    }

    /// Where an insertion descends to. In a unique index it must see every equal key.
    fn descent_probe<'a>(&self, key: &'a [Value], tid: Tid) -> Probe<'a> {
        if self.shape.checks_uniqueness(key) {
            self.key_probe(key, Tie::Before)
        } else {
            self.tuple_probe(key, tid)
        }
    }

    /// The way to the leaf where an insertion starts, which is that leaf alone on the fast path.
    /// It is empty if the index has no root yet: give [`BTree::insert`] the metapage then.
    pub fn descend_to_insert(&self, key: &[Value], tid: Tid) -> Path {
        let probe = self.descent_probe(key, tid);
        if let Some(target) = self.target {
            let page = self.store.view(target);
            if page.next().is_none()
                && page.free() > self.shape.tuple_bytes(key) + LINE_POINTER
                && page.position(&self.shape, probe) > 0
            {
                return Path::from_iter([target]);
            }
        }
        self.search(probe)
    }

    /// Adds an entry, with all that it takes to make room for it, and appends the records to `log`.
    /// `leaf` is where [`BTree::descend_to_insert`] ended, `unchanged` is the executor's hint that an
    /// `UPDATE` left this index's columns alone, and `random` gives 64 uniform bits.
    ///
    /// # Unique indexes
    /// The check is the caller's. `descend_to_insert` ends at the first leaf that can have the key.
    /// From there, read [`KeyRange::equal`](super::KeyRange::equal) and [`kill`](BTree::kill) the
    /// entries whose rows are dead to everyone; `_bt_check_unique` does so whatever the leaf's LSN.
    /// Then pass that same first leaf here. Nothing else has to be handed over: the kills are on the
    /// page, and this function sees for itself whether the key has duplicates, which is what lets
    /// bottom-up deletion and deduplication run in a unique index.
    #[expect(clippy::too_many_arguments, reason = "the tuple, and three services of the caller")]
    pub fn insert(
        &mut self,
        leaf: Block,
        key: &[Value],
        tid: Tid,
        unchanged: bool,
        heap: &mut dyn HeapProbe,
        random: &mut dyn FnMut() -> u64,
        log: &mut Vec<Record>,
    ) -> Result<(), TooWide> {
        assert_eq!(key.len(), self.shape.width(), "a value for each column");
        let bytes = self.check_width(self.shape.tuple_bytes(key))?;
        let descent = self.descent_probe(key, tid);
        let first = match (self.roots, leaf) {
            (None, _) => self.create_root(log),
            (Some(_), super::METAPAGE) => *self.search(descent).last().expect("there is a root"),
            (Some(_), leaf) => self.move_right(leaf, descent),
        };
        let mut new = Insertion { key, tid, bytes, heap, log };
        let leaf = if self.rules.heap_tid_key {
            self.make_room(first, unchanged, &mut new)
        } else {
            self.find_room(first, random, &mut new)
        };
        self.add_to_leaf(leaf, &mut new);
        Ok(())
    }

    /// Follows `_bt_getroot`.
    fn create_root(&mut self, log: &mut Vec<Record>) -> Block {
        let block = self.allocate(log);
        self.store.initialise(block, self.empty_page(0));
        self.roots = Some(Roots::at(block, 0));
        log.push(self.new_root_record(block, 0, None));
        block
    }

    fn has_room(&self, leaf: Block, new: &Insertion<'_>) -> bool {
        self.store.view(leaf).free() >= new.bytes + LINE_POINTER
    }

    /// Without heap TIDs in the order, any leaf that may have the key will do. The search for one
    /// with room gives up at each full leaf with a chance of one in a hundred.
    fn find_room(
        &mut self,
        mut leaf: Block,
        random: &mut dyn FnMut() -> u64,
        new: &mut Insertion<'_>,
    ) -> Block {
        let after_equals = self.key_probe(new.key, Tie::After);
        while !self.has_room(leaf, new) {
            if self.delete_killed(leaf, new) && self.has_room(leaf, new) {
                break;
            }
            match self.store.view(leaf).next_towards(&self.shape, after_equals) {
                Some(next) if random() > u64::MAX / 100 => leaf = next,
                _ => break,
            }
        }
        leaf
    }

    /// With heap TIDs in the order, one leaf is the right one. If it is full, this follows
    /// `_bt_delete_or_dedup_one_page`, which tries the cheapest remedy first.
    fn make_room(&mut self, first: Block, unchanged: bool, new: &mut Insertion<'_>) -> Block {
        let checking_unique = self.shape.checks_uniqueness(new.key);
        let place = self.tuple_probe(new.key, new.tid);
        let leaf = if checking_unique { self.move_right(first, place) } else { first };
        if self.has_room(leaf, new) {
            return leaf;
        }
        let duplicate = checking_unique && (leaf != first || self.has_key(leaf, new.key));
        let deleted = self.delete_killed(leaf, new);
        let churning = duplicate || deleted || (unchanged && self.rules.bottom_up_deletion);
        if self.has_room(leaf, new) || (checking_unique && !churning) {
            return leaf;
        }
        let bottom_up = churning && self.rules.bottom_up_deletion;
        if bottom_up && self.delete_bottom_up(leaf, new) {
            return leaf;
        }
        if self.rules.deduplication && self.shape.may_deduplicate() {
            self.deduplicate(leaf, bottom_up || checking_unique, new);
        }
        leaf
    }

    fn has_key(&self, leaf: Block, key: &[Value]) -> bool {
        let page = self.store.view(leaf);
        let position = |tie| page.position(&self.shape, self.key_probe(key, tie));
        position(Tie::Before) < position(Tie::After)
    }

    /// Follows `_bt_insertonpg`.
    fn add_to_leaf(&mut self, leaf: Block, new: &mut Insertion<'_>) {
        let probe = self.tuple_probe(new.key, new.tid);
        let mut splits_posting = false;
        if let Some(key) = self.store.recipe().number(new.key)
            && self.has_room(leaf, new)
            && let Edit::Patch(layout, patch) = self.store.edit(leaf)
        {
            patch.insert(layout, &self.shape, probe, key, new.tid);
        } else {
            let arrival = self.add_to_stored_leaf(leaf, probe, new);
            if self.store.page_mut(leaf).overflows() {
                self.target = None;
                return self.split(leaf, arrival, new.log);
            }
            splits_posting = arrival.splits_posting;
        }
        new.log.push(self.leaf_insert_record(leaf, new.bytes, splits_posting));
        let remember = self.rules.fast_path && self.height() >= FAST_PATH_HEIGHT;
        self.target = (remember && self.store.view(leaf).next().is_none()).then_some(leaf);
    }

    /// A TID that falls inside a posting list goes into it, and the list's highest becomes the new
    /// tuple instead. A killed list must not take a live TID, so it is deleted first.
    fn add_to_stored_leaf(
        &mut self,
        leaf: Block,
        probe: Probe<'_>,
        new: &mut Insertion<'_>,
    ) -> Arrival {
        let page = self.store.page_mut(leaf);
        let at = page.position(&self.shape, probe);
        let splits_posting = at > 0
            && page.tids(at - 1).len() > 1
            && page.last_tid(at - 1) > new.tid
            && self.shape.same_key(&page.key(at - 1), new.key);
        if splits_posting && page.items()[at - 1].dead {
            self.delete_killed(leaf, new);
            return self.add_to_stored_leaf(leaf, probe, new);
        }
        let tid = if splits_posting { page.swap_into_posting(at - 1, new.tid) } else { new.tid };
        page.insert(at, Key::Values(new.key), Item::plain(tid, new.bytes));
        Arrival { at, splits_posting, split_child: None }
    }
}
