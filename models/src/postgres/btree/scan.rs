//! Index scans: follows `_bt_first`, `_bt_readpage` and `_bt_killitems`.

use std::ops::{Bound, Range};

use smallvec::SmallVec;

use super::key::{Probe, Tie};
use super::page::Page;
use super::store::{Edit, View};
use super::{BTree, Path};
use crate::postgres::datum::Value;
use crate::postgres::ids::{Block, Tid};

/// The entries that a scan wants. Each bound is a prefix of the key columns, and `low` comes first
/// in the index's order, whichever way its columns sort. NULL is a value like any other here, so
/// `a > 5` on an ascending column has the high bound `Excluded([Null])`.
#[derive(Clone, Copy, Debug)]
pub struct KeyRange<'a> {
    pub low: Bound<&'a [Value]>,
    pub high: Bound<&'a [Value]>,
}

impl<'a> KeyRange<'a> {
    pub const ALL: Self = Self { low: Bound::Unbounded, high: Bound::Unbounded };

    /// The entries that begin with these values.
    pub fn equal(prefix: &'a [Value]) -> Self {
        Self { low: Bound::Included(prefix), high: Bound::Included(prefix) }
    }

    /// Whether a scan tests each entry with `<` or `>`, which go by the collation where `=` does not.
    pub fn compares_order(&self) -> bool {
        self.low != self.high
    }

    fn start(&self) -> Probe<'a> {
        match self.low {
            Bound::Included(key) => Probe { key, tie: Tie::Before },
            Bound::Excluded(key) => Probe { key, tie: Tie::After },
            Bound::Unbounded => Probe { key: &[], tie: Tie::Before },
        }
    }

    fn end(&self) -> Probe<'a> {
        match self.high {
            Bound::Included(key) => Probe { key, tie: Tie::After },
            Bound::Excluded(key) => Probe { key, tie: Tie::BeforePivots },
            Bound::Unbounded => Probe { key: &[], tie: Tie::After },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// The leaf that a scan reads next. A scan's first one is the last block of its [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub block: Block,
    /// The leaf that a backward scan has just left.
    came_from: Option<Block>,
}

impl From<Block> for Cursor {
    fn from(block: Block) -> Self {
        Self { block, came_from: None }
    }
}

/// What one leaf has for a scan, in the scan's order. Keep one and use it again.
#[derive(Clone, Debug, Default)]
pub struct Matches {
    /// Whether to fill `keys`.
    pub want_keys: bool,
    pub tids: SmallVec<[Tid; 4]>,
    /// The values of all the index's columns, for one TID after another.
    pub keys: Vec<Value>,
}

impl Matches {
    pub fn with_keys() -> Self {
        Self { want_keys: true, ..Self::default() }
    }

    /// The values that go with `tids[at]`.
    pub fn key(&self, at: usize) -> &[Value] {
        let width = self.keys.len() / self.tids.len();
        &self.keys[at * width..][..width]
    }

    fn reverse(&mut self, width: usize) {
        self.tids.reverse();
        self.keys.reverse();
        self.keys.chunks_exact_mut(width).for_each(<[Value]>::reverse);
    }
}

impl BTree {
    /// The way to the leaf where a scan starts. It is empty if the index has no root.
    pub fn descend(&self, range: &KeyRange<'_>, direction: Direction) -> Path {
        self.search(match direction {
            Direction::Forward => range.start(),
            Direction::Backward => self.backward_start(range),
        })
    }

    fn backward_start<'a>(&self, range: &KeyRange<'a>) -> Probe<'a> {
        match range.end() {
            Probe { key, tie: Tie::BeforePivots } if !self.rules.backward_pivot_search => {
                Probe { key, tie: Tie::Before }
            }
            end => end,
        }
    }

    /// Replaces `out` by the leaf's matches that are not killed, and returns the next leaf if the
    /// real scan would read one.
    ///
    /// It reads no other leaf than the one it is given. If a split or a deletion has made that the
    /// wrong one, there are no matches and the cursor leads towards the right one.
    pub fn read_leaf(
        &self,
        leaf: impl Into<Cursor>,
        range: &KeyRange<'_>,
        direction: Direction,
        out: &mut Matches,
    ) -> Option<Cursor> {
        out.tids.clear();
        out.keys.clear();
        match direction {
            Direction::Forward => {
                self.read_forward(leaf.into().block, range, out).map(Cursor::from)
            }
            Direction::Backward => self.read_backward(leaf.into(), range, out),
        }
    }

    fn read_forward(&self, leaf: Block, range: &KeyRange<'_>, out: &mut Matches) -> Option<Block> {
        let page = self.store.view(leaf);
        if self.collect(page, range, out).end < page.len() {
            None
        } else if self.rules.high_key_check {
            page.next_towards(&self.shape, range.end())
        } else {
            page.next()
        }
    }

    fn read_backward(&self, at: Cursor, range: &KeyRange<'_>, out: &mut Matches) -> Option<Cursor> {
        let page = self.store.view(at.block);
        if let Some(came_from) = at.came_from {
            let left = self.left_of(came_from)?;
            if left != at.block {
                return Some(Cursor { block: left, ..at });
            }
        } else if let Some(next) = page.next_towards(&self.shape, self.backward_start(range)) {
            return Some(next.into());
        }
        let passed_the_start = self.collect(page, range, out).start > 0;
        out.reverse(self.shape.width());
        let block = page.prev().filter(|_| !passed_the_start)?;
        Some(Cursor { block, came_from: Some(at.block) })
    }

    /// Where `_bt_walk_left` ends up. A deleted page's key space has gone to its right sibling.
    fn left_of(&self, block: Block) -> Option<Block> {
        let mut page = self.store.view(block);
        while page.is_deleted() {
            page = self.store.view(page.next()?);
        }
        page.prev()
    }

    /// Gathers the live matches, and returns the positions of all the tuples in range.
    #[inline]
    fn collect(&self, page: View<'_>, range: &KeyRange<'_>, out: &mut Matches) -> Range<usize> {
        match page {
            View::Stored(page) => self.collect_stored(page, range, out),
            View::Recipe(page) => {
                let from = page.place(&self.shape, range.start());
                let to = page.place(&self.shape, range.end());
                page.for_each(from, to, |entry| {
                    if !entry.dead {
                        out.tids.push(entry.tid);
                        if out.want_keys {
                            out.keys.push(page.value(entry));
                        }
                    }
                });
                page.count(from)..page.count(to)
            }
        }
    }

    fn collect_stored(&self, page: &Page, range: &KeyRange<'_>, out: &mut Matches) -> Range<usize> {
        let start = page.position(&self.shape, range.start());
        let end = page.search(&self.shape, range.end());
        for (at, item) in page.items().iter().enumerate().skip(start) {
            if !end.follows(at) {
                return start..at;
            }
            if !item.dead {
                out.tids.extend(page.tids(at).iter().copied());
                if out.want_keys {
                    let key = page.key(at);
                    page.tids(at).iter().for_each(|_| out.keys.extend_from_slice(&key));
                }
            }
        }
        start..page.len()
    }

    /// Sets `LP_DEAD` on the leaf's tuples that point to these TIDs, and on the posting lists that
    /// point to no others. Returns whether the page changed, which is a hint and has no record.
    ///
    /// Tuples that a split has moved away stay alive. A real scan with an MVCC snapshot kills nothing
    /// if the leaf's LSN has changed since it read the leaf, even by its own statement's insertion:
    /// that test is the caller's.
    pub fn kill(&mut self, leaf: Block, tids: &[Tid]) -> bool {
        if tids.is_empty() {
            return false;
        }
        match self.store.edit(leaf) {
            Edit::Patch(layout, patch) => {
                tids.iter().fold(false, |changed, tid| patch.kill(layout, *tid) | changed)
            }
            Edit::Stored(page) if tids.is_sorted() => kill_sorted(page, tids),
            Edit::Stored(page) => {
                let mut sorted = tids.to_vec();
                sorted.sort_unstable();
                kill_sorted(page, &sorted)
            }
        }
    }
}

fn kill_sorted(page: &mut Page, tids: &[Tid]) -> bool {
    let blocks = tids[0].block..=tids[tids.len() - 1].block;
    let mut changed = false;
    for at in 0..page.len() {
        let item = &page.items()[at];
        if blocks.contains(&item.tid.block)
            && !item.dead
            && page.tids(at).iter().all(|tid| tids.binary_search(tid).is_ok())
        {
            page.kill(at);
            changed = true;
        }
    }
    changed
}
