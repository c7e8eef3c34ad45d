//! Pruning one page, after `pruneheap.c`.
//!
//! Dead versions give up their space at once. A line pointer that an index may point to cannot be
//! reused, so it stays: as a redirect if its HOT chain goes on, and otherwise as a dead stub.
//!
//! ```text
//! before   [1] v1 dead -> [3] v2 dead -> [4] v3 live        [2] dead
//! after    [1] redirect ---------------> [4] v3 live        [2] dead stub     [3] unused
//! ```

use smallvec::SmallVec;

use super::page::{Item, MAX_LINE_POINTERS, Page, Pointer, flags};
use super::visibility::{Fate, Viewer};
use super::{Heap, reserved_space};
use crate::postgres::Features;
use crate::postgres::features::PruneRecord;
use crate::postgres::ids::{BLOCK_SIZE, Block, Xid};
use crate::postgres::wal::record::{Kind, Record};

/// What pruning did to a page's line pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub redirected: u32,
    pub dead: u32,
    pub unused: u32,
    /// Tuples whose space was reclaimed.
    pub removed: u32,
    /// Whether any of them had been committed, which a standby must be told.
    pub has_conflict: bool,
    /// Whether the page's own hints changed.
    pub header_changed: bool,
}

impl Pruned {
    pub fn changed_pointers(&self) -> bool {
        self.redirected + self.dead + self.unused > 0
    }

    /// The record for pruning on access. `image` is the length of the page afterwards.
    pub fn record(&self, block: Block, image: u32, features: &Features) -> Record {
        let offsets = 4 * self.redirected + 2 * (self.dead + self.unused);
        let (kind, main, data) = match features.prune_record {
            PruneRecord::Clean => (Kind::HeapClean, 8, offsets),
            PruneRecord::Prune => {
                (Kind::HeapPrune, 8 + u32::from(features.wal_catalog_flag), offsets)
            }
            PruneRecord::Unified => {
                let counts = [self.redirected, self.dead, self.unused]
                    .iter()
                    .filter(|count| **count > 0)
                    .count();
                (
                    Kind::HeapPruneOnAccess,
                    2 + 4 * u32::from(self.has_conflict),
                    offsets + 2 * counts as u32,
                )
            }
        };
        Record::new(kind, main).changing(block, data, image)
    }
}

impl Heap {
    /// The test of `heap_page_prune_opt`: something may be dead, and the page is short of room.
    #[inline]
    pub fn wants_pruning(&self, block: Block, fillfactor: u32, horizon: Xid) -> bool {
        self.changed_page(block).is_some_and(|page| {
            let is_prunable = page.prune_xid.is_valid() && page.prune_xid < horizon;
            is_prunable
                && (page.is_full
                    || page.free_space() < reserved_space(fillfactor).max(BLOCK_SIZE / 10))
        })
    }

    /// Follows `heap_page_prune`. The caller holds the page's cleanup lock.
    pub fn prune(
        &mut self,
        block: Block,
        viewer: &mut Viewer<'_>,
        truncates_line_pointers: bool,
    ) -> Pruned {
        self.judge_recipe_rows(block, viewer);
        let page = self.changed.make_mut(&mut self.directory[block as usize]);
        let header_before = (page.prune_xid, page.is_full);
        (page.prune_xid, page.is_full) = (Xid::INVALID, false);
        let mut pruner = Pruner {
            page,
            rows: &mut self.rows,
            doomed: SmallVec::new(),
            by_offset: [0; _],
            dead_left: 0,
            pruned: Pruned::default(),
        };
        pruner.judge(viewer);
        pruner.prune_chains(viewer);
        let Pruner { page, mut pruned, .. } = pruner;
        pruned.header_changed = (page.prune_xid, page.is_full) != header_before;
        if truncates_line_pointers && pruned.changed_pointers() {
            page.truncate_line_pointers(0);
        }
        pruned
    }

    /// Sets the hints that pruning will, but chain by chain. A transaction is then asked about
    /// for two versions running, and the second answer is free.
    pub fn hint_by_chain(&mut self, block: Block, viewer: &mut Viewer<'_>) {
        let page = self.page_mut(block);
        for root in 0..page.items.len() {
            let item = &page.items[root];
            let mut next = match item.pointer {
                Pointer::Redirect => page.position(item.next_offset).ok(),
                _ => Some(root).filter(|_| {
                    item.flags & (flags::HEAP_ONLY | flags::HOT_UPDATED) == flags::HOT_UPDATED
                }),
            };
            while let Some(position) = next {
                if viewer.lacks_hint(&page.items[position]) {
                    viewer.fate(&mut page.items[position]);
                }
                let item = &page.items[position];
                let (updater, offset) =
                    (viewer.updater(item).filter(|_| item.is_hot_updated()), item.next_offset);
                next = updater.and_then(|xid| {
                    page.position(offset).ok().filter(|at| {
                        (page.items[*at].pointer, page.items[*at].xmin) == (Pointer::Normal, xid)
                    })
                });
            }
        }
    }

    /// The recipe's tuples share one fate. Only if that is death do they need items of their own.
    fn judge_recipe_rows(&mut self, block: Block, viewer: &mut Viewer<'_>) {
        self.page_mut(block);
        let recipe_item = self.with_page(block, |page| {
            self.recipe_item(page.recipe_hints)
                .filter(|_| page.items.len() < page.line_pointers.into())
        });
        let Some(mut item) = recipe_item else { return };
        let fate = viewer.fate(&mut item);
        self.page_mut(block).recipe_hints |= item.flags;
        if matches!(fate, Fate::Dead(_)) {
            self.whole_page(block);
        }
    }
}

/// More than any offset. As a power of two, it spares the tests of an index's bounds.
const OFFSETS: usize = (MAX_LINE_POINTERS as usize + 1).next_power_of_two();

struct Pruner<'a> {
    page: &'a mut Page,
    rows: &'a mut super::Rows,
    /// The position and the fate of each tuple that is not simply live. They are usually few.
    doomed: SmallVec<[(usize, Fate); 32]>,
    /// For each offset, one more than its tuple's place in `doomed`, or 0.
    by_offset: [u16; OFFSETS],
    /// Tuples that were judged dead and are still there. A chain may lose others with them.
    dead_left: usize,
    pruned: Pruned,
}

impl Pruner<'_> {
    fn judge(&mut self, viewer: &mut Viewer<'_>) {
        let mut next = 0;
        while let Some(skipped) = self.page.items[next..].iter().position(Item::is_in_doubt) {
            let item = &mut self.page.items[next + skipped];
            let fate = viewer.fate(item);
            if fate != Fate::Live {
                self.doomed.push((next + skipped, fate));
                self.dead_left += usize::from(matches!(fate, Fate::Dead(_)));
                self.by_offset[usize::from(item.offset)] = self.doomed.len() as u16;
            }
            next += skipped + 1;
        }
    }

    /// `None` if the line pointer has no tuple, or no longer has.
    #[inline]
    fn fate(&self, position: usize) -> Option<Fate> {
        let item = &self.page.items[position];
        let place = self.by_offset[usize::from(item.offset)].checked_sub(1);
        (item.pointer == Pointer::Normal)
            .then(|| place.map_or(Fate::Live, |place| self.doomed[usize::from(place)].1))
    }

    /// Whether `item` is the root of a chain whose first version is not simply live.
    #[inline]
    fn leads_to_doomed(&self, item: &Item) -> bool {
        let is_doomed = |offset: u16| self.by_offset[usize::from(offset) % OFFSETS] != 0;
        let is_root = (item.pointer == Pointer::Normal) & !item.has(flags::HEAP_ONLY);
        (item.pointer == Pointer::Redirect) & is_doomed(item.next_offset)
            | is_root & is_doomed(item.offset)
    }

    fn prune_chains(&mut self, viewer: &Viewer<'_>) {
        let mut next = 0;
        while self.dead_left > 0
            && let Some(skipped) =
                self.page.items[next..].iter().position(|item| self.leads_to_doomed(item))
        {
            self.prune_chain(next + skipped, viewer);
            next += skipped + 1;
        }
        for place in 0..self.doomed.len() {
            let (position, fate) = self.doomed[place];
            let item = &self.page.items[position];
            match fate {
                _ if item.pointer != Pointer::Normal => {}
                // No chain leads to it: an update that was rolled back left it.
                Fate::Dead(_) if item.has(flags::HEAP_ONLY) => {
                    self.clear(position, Pointer::Unused)
                }
                Fate::RecentlyDead(xid) | Fate::BeingDeleted(xid) => self.page.set_prunable(xid),
                _ => {}
            }
        }
    }

    /// Follows `heap_prune_chain`: removes the versions up to the last dead one.
    fn prune_chain(&mut self, root: usize, viewer: &Viewer<'_>) {
        let mut versions = SmallVec::<[usize; 16]>::new();
        let mut dead = 0;
        let root_item = self.page.items[root];
        let mut next = if root_item.pointer == Pointer::Redirect {
            self.page.position(root_item.next_offset).ok()
        } else {
            Some(root)
        };
        while let Some((position, fate)) =
            next.and_then(|position| Some((position, self.fate(position)?)))
        {
            versions.push(position);
            match fate {
                Fate::Dead(_) => dead = versions.len(),
                Fate::RecentlyDead(_) => {}
                _ => break,
            }
            let item = &self.page.items[position];
            let successor =
                item.is_hot_updated().then(|| self.page.position(item.next_offset).ok()).flatten();
            next = successor
                .filter(|successor| Some(self.page.items[*successor].xmin) == viewer.updater(item));
        }
        if dead == 0 {
            return;
        }
        versions[..dead]
            .iter()
            .filter(|position| **position != root)
            .for_each(|position| self.clear(*position, Pointer::Unused));
        let survivor = versions.get(dead).map(|position| self.page.items[*position].offset);
        self.clear(root, if survivor.is_some() { Pointer::Redirect } else { Pointer::Dead });
        self.page.items[root].next_offset = survivor.unwrap_or(0);
    }

    /// Turns a line pointer into one without a tuple.
    fn clear(&mut self, position: usize, pointer: Pointer) {
        let (fate, item) = (self.fate(position), &mut self.page.items[position]);
        if let Some(fate) = fate {
            self.pruned.removed += 1;
            self.dead_left -= usize::from(matches!(fate, Fate::Dead(_)));
            self.pruned.has_conflict |= fate != Fate::Dead(None);
            self.page.tuple_bytes -= item.space();
            self.rows.free(item.row);
        }
        (item.pointer, item.flags) = (pointer, 0);
        if pointer == Pointer::Unused {
            self.page.note_unused(position);
        }
        *match pointer {
            Pointer::Redirect => &mut self.pruned.redirected,
            Pointer::Dead => &mut self.pruned.dead,
            _ => &mut self.pruned.unused,
        } += 1;
    }
}
