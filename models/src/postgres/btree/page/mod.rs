//! A page whose entries are stored, and the geometry of every page.

mod rewrite;
mod search;

use std::ops::Range;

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
    /// On an inner page, the child. On a leaf, which of the page's posting lists this is, counted
    /// from 1, or 0 for a plain tuple.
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
}

/// A separator: a page's high key, or a downlink on its way to a parent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pivot {
    /// As wide as a leaf's entries. The columns that were cut are never looked at.
    pub key: Box<[Value]>,
    pub item: Item,
}

impl Pivot {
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
    width: usize,
    keys: Vec<Value>,
    items: Vec<Item>,
    postings: Vec<Vec<Tid>>,
    /// Bytes of the items with their line pointers, the high key apart.
    data_bytes: u32,
}

impl Page {
    pub fn new(level: u8, width: usize) -> Self {
        Self { level, width, ..Self::default() }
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

    #[inline]
    pub fn key(&self, at: usize) -> &[Value] {
        &self.keys[at * self.width..][..self.width]
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn kill(&mut self, at: usize) {
        self.items[at].dead = true;
    }

    pub fn set_child(&mut self, at: usize, child: Block) {
        self.items[at].link = child;
    }

    /// The heap TIDs of a tuple, in order.
    #[inline]
    pub fn tids(&self, at: usize) -> &[Tid] {
        let item = &self.items[at];
        if self.is_leaf() && item.link != 0 {
            &self.postings[item.link as usize - 1]
        } else {
            std::slice::from_ref(&item.tid)
        }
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
    pub fn insert(&mut self, at: usize, key: &[Value], item: Item) {
        if self.items.len() == self.items.capacity() {
            // Doubling would waste half the memory of an index.
            let more = 4 + self.items.len() / 4;
            self.items.reserve_exact(more);
            self.keys.reserve_exact(more * self.width);
        }
        self.items.insert(at, item);
        match key {
            [value] => self.keys.insert(at, value.clone()),
            _ => drop(self.keys.splice(at * self.width..at * self.width, key.iter().cloned())),
        }
        self.data_bytes += item.key_bytes() + LINE_POINTER;
    }

    /// Appends a downlink, which is cut to minus infinity if it is the page's first.
    pub fn push_downlink(&mut self, key: &[Value], item: Item) {
        let item = if self.items.is_empty() { Item::minus_infinity(item.link) } else { item };
        self.insert(self.len(), key, item);
    }

    /// Appends a leaf tuple like `model` that has these heap TIDs.
    pub fn push_tids(&mut self, key: &[Value], model: Item, tids: &[Tid]) {
        let mut item = Item { tid: tids[0], link: 0, ..model };
        if tids.len() > 1 {
            self.postings.push(tids.to_vec());
            item.link = self.postings.len() as u32;
            self.data_bytes += posting_bytes(item.key_bytes(), tids.len()) - item.key_bytes();
        }
        self.insert(self.len(), key, item);
    }

    pub fn remove_downlink(&mut self, at: usize) {
        self.data_bytes -= self.footprint(at);
        self.items.remove(at);
        self.keys.drain(at * self.width..(at + 1) * self.width);
    }

    /// Follows `_bt_swap_posting`: puts `tid` into the list and returns its highest in exchange.
    pub fn swap_into_posting(&mut self, at: usize, tid: Tid) -> Tid {
        let highest = self.last_tid(at);
        let list = &mut self.postings[self.items[at].link as usize - 1];
        list.pop();
        list.insert(list.partition_point(|other| *other < tid), tid);
        highest
    }

    /// A page with the same place in the tree and room for `items` items, but none yet.
    pub fn blank(&self, items: usize) -> Self {
        Self {
            prev: self.prev,
            next: self.next,
            high: self.high.clone(),
            keys: Vec::with_capacity(items * self.width),
            items: Vec::with_capacity(items),
            ..Self::new(self.level, self.width)
        }
    }

    /// A page with the same place in the tree and only some of the items.
    pub fn part(&self, range: Range<usize>) -> Self {
        let mut part = self.blank(range.len());
        for at in range {
            if self.is_leaf() {
                part.push_tids(self.key(at), self.items[at], self.tids(at));
            } else {
                part.push_downlink(self.key(at), self.items[at]);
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
            let kept = shape.columns_to_keep(self.key(first_right - 1), key);
            let bytes = shape.tuple_bytes(&key[..kept.min(shape.key_columns)]);
            if kept <= shape.key_columns {
                Item::truncated(kept, bytes)
            } else {
                Item::plain(self.last_tid(first_right - 1), bytes + PIVOT_TID_BYTES)
            }
        };
        Pivot { key: key.into(), item }
    }
}
