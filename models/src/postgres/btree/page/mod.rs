//! A page whose entries are stored, and the geometry of every page.

mod keys;
mod packed;
mod rewrite;
mod search;

use std::ops::Range;

pub(super) use self::keys::{Key, Keys};
pub(super) use self::packed::{Format, Values};
pub(super) use self::rewrite::Removal;
pub(super) use self::search::partition_point;
use super::Rules;
use super::key::Shape;
use crate::postgres::datum::Value;
use crate::postgres::ids::{BLOCK_SIZE, Block, LINE_POINTER, PAGE_HEADER, Tid, max_align};

/// Bytes at a page's end for its sibling links, level and flags.
pub(super) const SPECIAL: u32 = 16;
/// Bytes that a page has for tuples and their line pointers.
pub(super) const CAPACITY: u32 = BLOCK_SIZE - PAGE_HEADER - SPECIAL;
/// Bytes of one heap TID in a posting list.
pub(super) const TID_BYTES: u32 = 6;
/// What a heap TID adds to a separator.
pub(super) const PIVOT_TID_BYTES: u32 = max_align(TID_BYTES);
/// Bytes of a tuple with no columns, which is what an inner page's first one is cut to.
pub(super) const TUPLE_HEADER: u32 = 8;
/// How full, in percent, a build or a rightmost split leaves an inner page.
pub(super) const INNER_FILLFACTOR: u8 = 70;

/// The longest leaf tuple, `BTMaxItemSize`. Any three of them fit on a page.
pub(super) fn max_tuple_bytes(rules: Rules) -> u32 {
    let third = ((BLOCK_SIZE - max_align(PAGE_HEADER + 3 * LINE_POINTER) - SPECIAL) / 3) & !7;
    if rules.heap_tid_key { third - PIVOT_TID_BYTES } else { third }
}

/// The length of a leaf tuple that has this many heap TIDs.
pub(super) fn posting_bytes(key_bytes: u32, tids: usize) -> u32 {
    if tids > 1 { max_align(key_bytes + TID_BYTES * tids as u32) } else { key_bytes }
}

/// An index tuple without its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Item {
    /// The heap TID, or the first of a posting list.
    pub tid: Tid,
    /// On an inner page, the child. On a leaf, where its [posting list](Self::posting) is, or 0 for
    /// a plain tuple.
    pub link: u32,
    /// The tuple's length without any posting list.
    pub key_bytes: u16,
    /// How many key columns truncation has left, or [`Item::WHOLE`].
    pub kept: u8,
    /// `LP_DEAD`.
    pub dead: bool,
}

impl Item {
    /// Not truncated: every key column counts, and so does the heap TID.
    pub const WHOLE: u8 = u8::MAX;

    pub fn plain(tid: Tid, key_bytes: u32) -> Self {
        Self { tid, link: 0, key_bytes: key_bytes as u16, kept: Self::WHOLE, dead: false }
    }

    /// A separator that has lost its heap TID and all but `kept` columns.
    pub fn truncated(kept: usize, key_bytes: u32) -> Self {
        Self { kept: kept as u8, ..Self::plain(Tid::default(), key_bytes) }
    }

    /// The first downlink of an inner page.
    pub fn minus_infinity(child: Block) -> Self {
        Self { link: child, ..Self::truncated(0, TUPLE_HEADER) }
    }

    pub fn key_bytes(&self) -> u32 {
        u32::from(self.key_bytes)
    }

    /// Which of its leaf's posted TIDs are a leaf tuple's.
    #[inline]
    fn posting(&self) -> Range<usize> {
        (self.link >> 16) as usize..(self.link & 0xFFFF) as usize
    }

    #[inline]
    fn tids<'a>(&'a self, postings: &'a [Tid]) -> &'a [Tid] {
        if self.link == 0 { std::slice::from_ref(&self.tid) } else { &postings[self.posting()] }
    }
}

/// A separator: a page's high key, or a downlink on its way to a parent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pivot {
    /// Only the columns that it has kept.
    pub key: Box<[Value]>,
    pub item: Item,
}

impl Pivot {
    pub fn key(&self) -> Key<'_> {
        Key::Values(&self.key)
    }

    pub fn downlink(&self, child: Block) -> Item {
        Item { link: child, ..self.item }
    }
}

/// A leaf or an inner page. Positions count from 0 and leave out the high key.
#[derive(Clone, Debug, Default)]
pub(super) struct Page {
    pub level: u8,
    pub prev: Option<Block>,
    pub next: Option<Block>,
    /// A deleted page is empty, and keeps its right link for those who still arrive at it.
    pub deleted: bool,
    high: Option<Pivot>,
    keys: Keys,
    items: Vec<Item>,
    postings: Vec<Tid>,
    has_killed: bool,
    /// Bytes of the items with their line pointers, the high key apart.
    data_bytes: u32,
}

impl Page {
    pub fn new(level: u8, format: Format) -> Self {
        Self { level, keys: Keys::new(format), ..Self::default() }
    }

    pub fn is_leaf(&self) -> bool {
        self.level == 0
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn high(&self) -> Option<&Pivot> {
        self.high.as_ref()
    }

    pub fn set_high(&mut self, high: Option<Pivot>) {
        self.high = high;
    }

    /// A separator has only the columns that it kept.
    pub fn key(&self, at: usize) -> Values {
        let mut values = self.keys.values(at);
        values.truncate(self.items[at].kept.into());
        values
    }

    /// Whether two of a leaf's tuples have the same key.
    #[inline]
    pub fn same_key(&self, shape: &Shape, a: usize, b: usize) -> bool {
        self.keys.compare(shape, a, b).is_eq()
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn kill(&mut self, at: usize) {
        (self.items[at].dead, self.has_killed) = (true, true);
    }

    pub fn has_killed(&self) -> bool {
        self.has_killed
    }

    pub fn set_child(&mut self, at: usize, child: Block) {
        self.items[at].link = child;
    }

    /// The heap TIDs of a tuple, in order.
    #[inline]
    pub fn tids(&self, at: usize) -> &[Tid] {
        let item = &self.items[at];
        if self.is_leaf() { item.tids(&self.postings) } else { std::slice::from_ref(&item.tid) }
    }

    /// The TIDs of all the posting lists.
    pub fn posted_tids(&self) -> &[Tid] {
        &self.postings
    }

    pub fn last_tid(&self, at: usize) -> Tid {
        let tids = self.tids(at);
        tids[tids.len() - 1]
    }

    pub fn tuple_bytes(&self, at: usize) -> u32 {
        posting_bytes(self.items[at].key_bytes(), self.tids(at).len())
    }

    /// What a tuple takes with its line pointer.
    pub fn footprint(&self, at: usize) -> u32 {
        self.tuple_bytes(at) + LINE_POINTER
    }

    pub fn data_bytes(&self) -> u32 {
        self.data_bytes
    }

    pub fn high_key_footprint(&self) -> u32 {
        self.high.as_ref().map_or(0, |high| high.item.key_bytes() + LINE_POINTER)
    }

    /// `PageGetExactFreeSpace`.
    pub fn free(&self) -> u32 {
        CAPACITY - self.high_key_footprint() - self.data_bytes
    }

    /// Whether the page has more than it can hold, as it does on the way to a split.
    pub fn overflows(&self) -> bool {
        self.high_key_footprint() + self.data_bytes > CAPACITY
    }

    /// Bytes from `pd_upper` to the special space, which is how a new page is logged.
    pub fn tuple_area(&self) -> u32 {
        let line_pointers = self.len() as u32 + u32::from(self.high.is_some());
        self.high_key_footprint() + self.data_bytes - line_pointers * LINE_POINTER
    }

    /// Adds a plain tuple or a downlink. It is for the caller to split a page that then overflows.
    pub fn insert(&mut self, at: usize, key: Key<'_>, item: Item) {
        if self.items.len() == self.items.capacity() {
            // Doubling would waste half the memory of an index.
            self.reserve(4 + self.items.len() / 4);
        }
        self.items.insert(at, item);
        self.keys.insert(at, key);
        self.has_killed |= item.dead;
        self.data_bytes += item.key_bytes() + LINE_POINTER;
    }

    /// Makes room in our own memory for so many `more` items.
    pub fn reserve(&mut self, more: usize) {
        self.items.reserve_exact(more);
        self.keys.reserve(more);
    }

    /// Appends a downlink, which is cut to minus infinity if it is the page's first.
    pub fn push_downlink(&mut self, key: Key<'_>, item: Item) {
        match self.len() {
            0 => self.insert(0, Key::Values(&[]), Item::minus_infinity(item.link)),
            end => self.insert(end, key, item),
        }
    }

    /// Appends a leaf tuple like `model` that has these heap TIDs.
    pub fn push_tids(&mut self, key: Key<'_>, model: Item, tids: &[Tid]) {
        if let [tid] = *tids {
            return self.insert(self.len(), key, Item { tid, link: 0, ..model });
        }
        self.postings.extend_from_slice(tids);
        let (item, bytes) = self.close_posting(model, self.postings.len() - tids.len());
        self.data_bytes += bytes - item.key_bytes();
        self.insert(self.len(), key, item);
    }

    /// A tuple like `model` that has the posted TIDs from `start` on, and its length.
    #[inline]
    fn close_posting(&mut self, model: Item, start: usize) -> (Item, u32) {
        let (tid, end) = (self.postings[start], self.postings.len());
        let link = if end - start > 1 { (start << 16 | end) as u32 } else { 0 };
        self.postings.truncate(if link == 0 { start } else { end });
        (Item { tid, link, ..model }, posting_bytes(model.key_bytes(), end - start))
    }

    pub fn remove_downlink(&mut self, at: usize) {
        self.data_bytes -= self.footprint(at);
        self.items.remove(at);
        self.keys.remove(at);
    }

    /// Follows `_bt_swap_posting`: puts `tid` into the list and returns its highest in exchange.
    pub fn swap_into_posting(&mut self, at: usize, tid: Tid) -> Tid {
        let list = &mut self.postings[self.items[at].posting()];
        let place = list.partition_point(|other| *other < tid);
        list[place..].rotate_right(1);
        std::mem::replace(&mut list[place], tid)
    }

    /// A page with the same place in the tree and only some of the items.
    pub fn part(&self, range: Range<usize>) -> Self {
        let (prev, next, high) = (self.prev, self.next, self.high.clone());
        let mut part = Self { prev, next, high, ..Self::new(self.level, self.keys.format) };
        part.reserve(range.len());
        for at in range {
            if self.is_leaf() {
                part.push_tids(self.keys.get(at), self.items[at], self.tids(at));
            } else {
                part.push_downlink(Key::Values(&self.key(at)), self.items[at]);
            }
        }
        part
    }

    /// The high key for a page that ends just before item `first_right`; see `_bt_truncate`.
    pub fn separator(&self, shape: &Shape, rules: Rules, first_right: usize) -> Pivot {
        let key = self.key(first_right);
        let item = if !self.is_leaf() {
            Item { link: 0, ..self.items[first_right] }
        } else if !rules.heap_tid_key {
            Item::plain(Tid::default(), shape.tuple_bytes(&key[..shape.key_columns]))
        } else {
            let kept = shape.columns_to_keep(&self.key(first_right - 1), &key);
            let bytes = shape.tuple_bytes(&key[..kept.min(shape.key_columns)]);
            if kept <= shape.key_columns {
                Item::truncated(kept, bytes)
            } else {
                Item::plain(self.last_tid(first_right - 1), bytes + PIVOT_TID_BYTES)
            }
        };
        Pivot { key: key.into_iter().take(item.kept.into()).collect(), item }
    }
}
