//! `CREATE INDEX`: follows `nbtsort.c`, which packs sorted tuples into pages from the left.

use std::cmp::Ordering;

use super::insert::TooWide;
use super::key::Shape;
use super::page::{
    Format, INNER_FILLFACTOR, Item, Key, Keys, PIVOT_TID_BYTES, Page, Pivot, posting_bytes,
};
use super::{BTree, Roots, Rules};
use crate::postgres::datum::Value;
use crate::postgres::ids::{BLOCK_SIZE, Block, LINE_POINTER, Tid};

/// A build's posting lists take at most the tenth of a page that the default fillfactor leaves.
const MAX_POSTING_BYTES: u32 = ((BLOCK_SIZE / 10) & !7) - LINE_POINTER;

/// Sorted entries have their keys all over memory, so our own CPU is asked for them this early.
const KEYS_AHEAD: usize = 16;

/// Why the real server would not build the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildError {
    /// Two rows have this key, and the index is unique.
    Duplicate(Vec<Value>),
    TooWide(TooWide),
}

/// Whether a build starts another page rather than add a tuple of this length.
pub(super) fn is_finished(shape: &Shape, rules: Rules, page: &Page, tuple_bytes: u32) -> bool {
    if page.len() < 2 {
        return false;
    }
    // One line pointer is the new tuple's, and one is kept for the high key.
    let free = page.free().saturating_sub(2 * LINE_POINTER);
    let fillfactor = if page.is_leaf() { shape.fillfactor } else { INNER_FILLFACTOR };
    let reserve = BLOCK_SIZE * u32::from(100 - fillfactor) / 100;
    // The last tuple will become the high key, which may gain a TID and loses any posting list.
    let pivot_tid = if page.is_leaf() && rules.heap_tid_key { PIVOT_TID_BYTES } else { 0 };
    let last = page.len() - 1;
    let posting_list = page.tuple_bytes(last) - page.items()[last].key_bytes();
    free < tuple_bytes + pivot_tid || free + posting_list < reserve
}

/// The page that is being filled on one level.
struct OpenPage {
    block: Block,
    page: Page,
    /// The separator on its left, which the first page of a level lacks.
    low: Option<Pivot>,
}

struct Builder {
    tree: BTree,
    /// From the leaves up.
    levels: Vec<OpenPage>,
}

impl Builder {
    /// The open page of a level, once it has room for a tuple of this length.
    fn page_with_room(&mut self, level: usize, tuple_bytes: u32) -> &mut Page {
        let tree = &mut self.tree;
        if level == self.levels.len() {
            let page = tree.empty_page(level as u8);
            self.levels.push(OpenPage { block: tree.store.extend(), page, low: None });
        } else if is_finished(&tree.shape, tree.rules, &self.levels[level].page, tuple_bytes) {
            self.turn_page(level);
        }
        &mut self.levels[level].page
    }

    /// Closes a level's page. Its last tuple moves to the next one, and leaves the high key behind.
    fn turn_page(&mut self, level: usize) {
        let open = &mut self.levels[level];
        let last = open.page.len() - 1;
        let high = open.page.separator(&self.tree.shape, self.tree.rules, last);
        let (mut left, mut right) = (open.page.part(0..last), open.page.part(last..last + 1));
        let block = self.tree.store.extend();
        left.set_high(Some(high.clone()));
        right.reserve(open.page.len());
        (left.next, right.prev) = (Some(block), Some(open.block));
        let closed = std::mem::replace(open, OpenPage { block, page: right, low: Some(high) });
        self.link(level + 1, closed.low, closed.block);
        self.tree.store.initialise(closed.block, left);
    }

    fn link(&mut self, level: usize, low: Option<Pivot>, child: Block) {
        let low =
            low.unwrap_or_else(|| Pivot { key: Box::default(), item: Item::minus_infinity(child) });
        let parent = self.page_with_room(level, low.item.key_bytes());
        parent.push_downlink(low.key(), low.downlink(child));
    }

    /// Adds all the rows of one key, in as few tuples as the index allows.
    fn add_key(&mut self, key: Key<'_>, key_bytes: u32, tids: &[Tid]) -> Result<(), TooWide> {
        self.tree.check_width(key_bytes)?;
        let mut rest = tids;
        while !rest.is_empty() {
            let fits = |count: &usize| posting_bytes(key_bytes, *count) <= MAX_POSTING_BYTES;
            let count = (2..=rest.len()).take_while(fits).last().unwrap_or(1);
            let page = self.page_with_room(0, posting_bytes(key_bytes, count));
            page.push_tids(key, Item::plain(rest[0], key_bytes), &rest[..count]);
            rest = &rest[count..];
        }
        Ok(())
    }

    /// Follows `_bt_uppershutdown`.
    fn finish(mut self) -> BTree {
        let mut level = 0;
        while let Some(open) = self.levels.get_mut(level) {
            let (block, low) = (open.block, open.low.take());
            self.tree.store.initialise(block, std::mem::take(&mut open.page));
            if level + 1 == self.levels.len() {
                self.tree.roots = Some(Roots::at(block, level as u8));
            } else {
                self.link(level + 1, low, block);
            }
            level += 1;
        }
        self.tree
    }
}

/// One row's entry, without its key.
struct Entry {
    /// The first word of its packed key, which settles most comparisons.
    head: u64,
    tid: Tid,
    /// Which of the keys is its own.
    key: u32,
    key_bytes: u32,
}

/// The rows that an index is to be built of, in any order.
pub struct Entries {
    shape: Shape,
    keys: Keys,
    entries: Vec<Entry>,
}

impl Entries {
    pub fn new(shape: Shape) -> Self {
        Self { keys: Keys::new(Format::of(&shape)), shape, entries: Vec::new() }
    }

    pub fn count(&self) -> u64 {
        self.entries.len() as u64
    }

    pub fn add(&mut self, key: &[Value], tid: Tid) {
        assert_eq!(key.len(), self.shape.width(), "a value for each column");
        let (at, key_bytes) = (self.entries.len(), self.shape.tuple_bytes(key));
        self.keys.insert(at, Key::Values(key));
        self.entries.push(Entry { head: 0, tid, key: at as u32, key_bytes });
    }

    /// An entry that `is_old` is there only for older snapshots, and may have another's key even in
    /// a unique index.
    pub fn build(self, rules: Rules, is_old: impl Fn(Tid) -> bool) -> Result<BTree, BuildError> {
        let Self { shape, keys, mut entries } = self;
        let mut heads_are_whole = false;
        if let Some((words, stride)) = keys.packed() {
            entries.iter_mut().zip(words.chunks(stride)).for_each(|(it, key)| it.head = key[0]);
            heads_are_whole = stride == 1;
        }
        let by_key = |a: &Entry, b: &Entry| match a.head.cmp(&b.head) {
            Ordering::Equal if !heads_are_whole => keys.compare(&shape, a.key as _, b.key as _),
            order => order,
        };
        entries.sort_unstable_by(|a, b| by_key(a, b).then_with(|| a.tid.cmp(&b.tid)));

        let mut builder = Builder { tree: BTree::new(shape.clone(), rules), levels: Vec::new() };
        let merge = rules.deduplication && !shape.unique && shape.may_deduplicate();
        let (mut tids, mut ahead) = (Vec::new(), entries.iter().skip(KEYS_AHEAD));
        for equal in entries.chunk_by(|a, b| by_key(a, b).is_eq()) {
            if shape.unique && equal.iter().filter(|entry| !is_old(entry.tid)).count() > 1 {
                let key = keys.values(equal[0].key as usize);
                if shape.checks_uniqueness(&key) {
                    return Err(BuildError::Duplicate(key[..shape.key_columns].to_vec()));
                }
            }
            for merged in equal.chunks(if merge { equal.len() } else { 1 }) {
                ahead.by_ref().take(merged.len()).for_each(|entry| keys.expect(entry.key as usize));
                tids.clear();
                tids.extend(merged.iter().map(|entry| entry.tid));
                let Entry { key, key_bytes, .. } = merged[0];
                let added = builder.add_key(keys.get(key as usize), key_bytes, &tids);
                added.map_err(BuildError::TooWide)?;
            }
        }
        Ok(builder.finish())
    }
}
