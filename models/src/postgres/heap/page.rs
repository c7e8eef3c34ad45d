//! A heap page: line pointers and tuple headers, with true lengths.
//!
//! ```text
//! | header 24 | line pointers, 4 each --> |    free    | <-- tuples, each aligned to 8 |
//! ```

use pgsim_workload::sql::LockStrength;
use prefetch_index::prefetch_index;

use super::items::Items;
use super::rows::RowId;
use crate::postgres::ids::{BLOCK_SIZE, LINE_POINTER, PAGE_HEADER, Tid, Xid, max_align};

/// `MaxHeapTuplesPerPage`.
pub const MAX_LINE_POINTERS: u16 = 291;
/// `MaxHeapTupleSize`.
pub const MAX_TUPLE: u32 = BLOCK_SIZE - max_align(PAGE_HEADER + LINE_POINTER);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    Unused,
    /// It has a tuple.
    Normal,
    /// The root of a HOT chain whose first versions have been pruned. `next` is the first left.
    Redirect,
    /// Its tuple is gone, but indexes may still point here until a vacuum.
    Dead,
}

/// The bits of `t_infomask` and `t_infomask2` that we need.
pub mod flags {
    pub const XMIN_COMMITTED: u16 = 1 << 0;
    pub const XMIN_ABORTED: u16 = 1 << 1;
    pub const XMIN_FROZEN: u16 = 1 << 2;
    pub const XMAX_COMMITTED: u16 = 1 << 3;
    /// There is no `xmax`, or it has been found to have aborted or to have only locked the row.
    pub const XMAX_INVALID: u16 = 1 << 4;
    pub const XMAX_LOCK_ONLY: u16 = 1 << 5;
    pub const XMAX_IS_MULTI: u16 = 1 << 6;
    /// The next version is on this page and has no index entries.
    pub const HOT_UPDATED: u16 = 1 << 7;
    /// No index entry points to this version.
    pub const HEAP_ONLY: u16 = 1 << 8;
    /// Its chain has had a WARM update, so an index may have two entries for the root.
    pub const WARM_CHAIN: u16 = 1 << 9;
    /// That update made this version, or one before it.
    pub const AFTER_WARM: u16 = 1 << 10;

    /// It was deleted by an update that put the row in another partition.
    pub const MOVED: u16 = 1 << 11;

    pub const XMAX_BITS: u16 = XMAX_COMMITTED | XMAX_INVALID | XMAX_LOCK_ONLY | XMAX_IS_MULTI;
}

/// A line pointer, and the header of its tuple if it is [`Pointer::Normal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub xmin: Xid,
    /// A multixact's number if `XMAX_IS_MULTI` is set.
    pub xmax: Xid,
    /// The command that wrote it or, once it has one, that updated or deleted it.
    pub command: u32,
    pub row: RowId,
    pub next_block: u32,
    pub next_offset: u16,
    pub offset: u16,
    /// `t_len`.
    pub length: u16,
    /// How many columns the table had when it was written.
    pub columns: u16,
    pub flags: u16,
    pub pointer: Pointer,
    /// How a single `xmax` holds the row.
    pub strength: LockStrength,
}

impl Item {
    /// A fresh tuple, not yet placed.
    pub fn tuple(xmin: Xid, command: u32, row: RowId, length: u32, columns: usize) -> Self {
        Self {
            xmin,
            xmax: Xid::INVALID,
            command,
            row,
            next_block: 0,
            next_offset: 0,
            offset: 0,
            length: length as u16,
            columns: columns as u16,
            flags: flags::XMAX_INVALID,
            pointer: Pointer::Normal,
            strength: LockStrength::KeyShare,
        }
    }

    #[inline]
    pub fn has(&self, any_of: u16) -> bool {
        self.flags & any_of != 0
    }

    /// `t_ctid`: the version that replaced this one, if it was updated.
    #[inline]
    pub fn next(&self) -> Option<Tid> {
        (self.next_offset != 0).then_some(Tid { block: self.next_block, offset: self.next_offset })
    }

    pub fn set_next(&mut self, next: Option<Tid>) {
        let next = next.unwrap_or_default();
        (self.next_block, self.next_offset) = (next.block, next.offset);
    }

    /// `HeapTupleHeaderIsHotUpdated`.
    #[inline]
    pub fn is_hot_updated(&self) -> bool {
        self.has(flags::HOT_UPDATED) && !self.has(flags::XMAX_INVALID | flags::XMIN_ABORTED)
    }

    /// Whether it has a tuple whose hints do not show that it is live.
    #[inline]
    pub fn is_in_doubt(&self) -> bool {
        const LIVE: u16 = flags::XMIN_COMMITTED | flags::XMAX_INVALID;
        (self.pointer == Pointer::Normal) & (self.flags & LIVE != LIVE)
    }

    /// What its tuple takes on the page.
    pub fn space(&self) -> u16 {
        if self.pointer == Pointer::Normal { max_align(self.length.into()) as u16 } else { 0 }
    }
}

/// A page that has been changed. On a page of a bulk load, a line pointer that `items` lacks is
/// still as the recipe made it.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub items: Items,
    pub line_pointers: u16,
    pub tuple_bytes: u16,
    /// Hints that have been set on all the recipe's tuples here.
    pub recipe_hints: u16,
    /// `pd_prune_xid`: the oldest transaction whose change may have left something to prune.
    pub prune_xid: Xid,
    /// `PD_PAGE_FULL`: an update found no room.
    pub is_full: bool,
    /// A place in `items` before which none is unused, and how many at most are.
    pub unused_from: u16,
    pub unused: u16,
}

impl Page {
    #[inline]
    pub fn position(&self, offset: u16) -> Result<usize, usize> {
        if self.items.len() == usize::from(self.line_pointers) && offset <= self.line_pointers {
            return Ok(usize::from(offset) - 1);
        }
        self.items.binary_search_by_key(&offset, |item| item.offset)
    }

    /// Asks our own CPU for the items from position `first` on, two to a cache line.
    pub fn expect_from(&self, first: usize) {
        (first..self.items.len()).step_by(2).for_each(|at| prefetch_index(&self.items[..], at));
    }

    /// The length of an image, which leaves out the free space.
    #[inline]
    pub fn used(&self) -> u32 {
        PAGE_HEADER + LINE_POINTER * u32::from(self.line_pointers) + u32::from(self.tuple_bytes)
    }

    /// Follows `PageGetHeapFreeSpace`: the room for one more tuple, after its line pointer.
    #[inline]
    pub fn free_space(&self) -> u32 {
        if self.line_pointers >= MAX_LINE_POINTERS && self.first_unused().is_none() {
            return 0;
        }
        (BLOCK_SIZE - self.used()).saturating_sub(LINE_POINTER)
    }

    fn first_unused(&self) -> Option<usize> {
        let from = usize::from(self.unused_from);
        let rest = self.items.get(from..).filter(|_| self.unused > 0)?;
        Some(from + rest.iter().position(|item| item.pointer == Pointer::Unused)?)
    }

    /// Takes note that the item at `position` has become unused.
    #[inline]
    pub fn note_unused(&mut self, position: usize) {
        let others = if self.unused > 0 { self.unused_from } else { u16::MAX };
        (self.unused_from, self.unused) = (others.min(position as u16), self.unused + 1);
    }

    /// Follows `PageAddItem`: takes the first unused line pointer, or a new one.
    pub fn add(&mut self, mut item: Item) -> u16 {
        self.tuple_bytes += item.space();
        if let Some(position) = self.first_unused() {
            item.offset = self.items[position].offset;
            self.items[position] = item;
            (self.unused_from, self.unused) = (position as u16 + 1, self.unused - 1);
        } else {
            self.unused = 0;
            self.line_pointers += 1;
            item.offset = self.line_pointers;
            self.items.insert(self.items.len(), item);
        }
        assert!(self.used() <= BLOCK_SIZE, "a page's bytes add up");
        item.offset
    }

    /// Follows `PageSetPrunable`.
    pub fn set_prunable(&mut self, xid: Xid) {
        if !self.prune_xid.is_valid() || xid < self.prune_xid {
            self.prune_xid = xid;
        }
    }

    /// Gives back the unused line pointers at the end of the array, but for the first `keep`.
    pub fn truncate_line_pointers(&mut self, keep: u16) {
        let is_spare =
            |item: &Item, last: u16| item.offset == last && item.pointer == Pointer::Unused;
        while self.line_pointers > keep
            && self.items.pop_if(|item| is_spare(item, self.line_pointers)).is_some()
        {
            self.line_pointers -= 1;
            self.unused = self.unused.saturating_sub(1);
        }
    }
}
