//! What vacuum does to one page besides [pruning](super::prune) it: counts what is left, freezes
//! it, and frees the dead stubs.

use smallvec::SmallVec;

use super::page::flags::*;
use super::page::{Item, Page, Pointer};
use super::{Fate, Heap, Pruned, Viewer};
use crate::postgres::ids::{Block, Xid};
use crate::postgres::xact::Transactions;

/// What a page holds, by the hints that pruning has just left on it.
#[derive(Clone, Debug, Default)]
pub struct Census {
    pub live: u32,
    /// Deleted, but some snapshot may still see them.
    pub recently_dead: u32,
    /// The offsets of the dead stubs.
    pub stubs: SmallVec<[u16; 16]>,
    /// Whether anything but stubs keeps the page from being truncated away.
    pub has_tuples: bool,
    /// Whether every tuple is visible to everyone, and to every entry that leads to it. Stubs do
    /// not count.
    pub all_visible: bool,
    pub has_warm_chains: bool,
    /// The oldest XID that freezing has yet to remove.
    pub oldest_unfrozen: Option<Xid>,
}

/// What freezing did to a page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frozen {
    pub tuples: u32,
    /// How many different headers they were left with.
    pub plans: u32,
    /// Whether the page has no XID left.
    pub is_complete: bool,
}

impl Item {
    /// The oldest transaction that the header still names. A multixact counts as its first member.
    fn oldest_unfrozen(&self, transactions: &Transactions) -> Option<Xid> {
        let xmin = Some(self.xmin).filter(|_| !self.has(XMIN_FROZEN));
        xmin.or_else(|| self.oldest_in_xmax(transactions))
    }

    fn oldest_in_xmax(&self, transactions: &Transactions) -> Option<Xid> {
        if self.has(XMAX_IS_MULTI) {
            return transactions.members(self.xmax).iter().map(|claim| claim.xid).min();
        }
        Some(self.xmax).filter(|xmax| xmax.is_valid())
    }

    /// Follows `heap_prepare_freeze_tuple`. Returns whether it changed the header.
    fn freeze(&mut self, cutoff: Xid, transactions: &Transactions) -> bool {
        let before = *self;
        if self.has(XMIN_COMMITTED) && self.xmin < cutoff {
            self.flags |= XMIN_FROZEN;
        }
        if self.has(XMAX_INVALID)
            && self.oldest_in_xmax(transactions).is_some_and(|xid| xid < cutoff)
        {
            self.flags = self.flags & !(XMAX_BITS | HOT_UPDATED) | XMAX_INVALID;
            self.xmax = Xid::INVALID;
        }
        *self != before
    }
}

impl Census {
    fn count(&mut self, item: &Item, times: u32, viewer: &Viewer<'_>) {
        let transactions = viewer.transactions;
        let has_committed = |xid| !transactions.is_running(xid) && !transactions.is_aborted(xid);
        let deleter = viewer.updater(item).filter(|xid| !transactions.is_aborted(*xid));
        let is_live = has_committed(item.xmin) && !deleter.is_some_and(has_committed);
        self.live += times * u32::from(is_live);
        self.recently_dead += times * u32::from(deleter.is_some_and(has_committed));
        self.has_tuples = true;
        self.has_warm_chains |= item.has(WARM_CHAIN);
        self.all_visible &= item.has(XMIN_COMMITTED)
            && item.xmin < viewer.horizon
            && deleter.is_none()
            && !item.has(WARM_CHAIN);
        self.oldest_unfrozen =
            self.oldest_unfrozen.into_iter().chain(item.oldest_unfrozen(transactions)).min();
    }
}

impl Heap {
    /// The header that a page's unchanged recipe tuples share, and how many there are.
    fn recipe_tuples(&self, page: &Page) -> Option<(Item, u32)> {
        let count = u32::from(page.line_pointers) - page.items.len() as u32;
        self.recipe_item(page.recipe_hints).filter(|_| count > 0).map(|item| (item, count))
    }

    /// Whether the page was added to the table and has never been used.
    pub fn is_new(&self, block: Block) -> bool {
        self.changed_page(block).is_none() && self.pristine_page(block).line_pointers == 0
    }

    /// Prunes a page and counts what is left. The caller holds its cleanup lock.
    ///
    /// An untouched page of the recipe that everyone can see is not made to exist. Its hints go
    /// with its bits in the visibility map, which the caller is bound to set.
    pub fn prune_and_count(
        &mut self,
        block: Block,
        viewer: &mut Viewer<'_>,
        truncates_line_pointers: bool,
    ) -> (Pruned, Census) {
        if self.changed_page(block).is_none()
            && let Some((mut item, count)) = self.recipe_tuples(&self.pristine_page(block))
            && viewer.fate(&mut item) == Fate::Live
        {
            let mut census = Census { all_visible: true, ..Census::default() };
            census.count(&item, count, viewer);
            if census.all_visible {
                return (Pruned::default(), census);
            }
        }
        (self.prune(block, viewer, truncates_line_pointers), self.census(block, viewer))
    }

    pub fn census(&self, block: Block, viewer: &Viewer<'_>) -> Census {
        let mut census = Census { all_visible: true, ..Census::default() };
        self.with_page(block, |page| {
            if let Some((item, count)) = self.recipe_tuples(page) {
                census.count(&item, count, viewer);
            }
            for item in page.items.iter() {
                match item.pointer {
                    Pointer::Normal => census.count(item, 1, viewer),
                    Pointer::Redirect => census.has_tuples = true,
                    Pointer::Dead => census.stubs.push(item.offset),
                    Pointer::Unused => {}
                }
            }
        });
        census
    }

    /// Removes the XIDs before `cutoff` from a page that has just been pruned and counted.
    pub fn freeze(&mut self, block: Block, cutoff: Xid, transactions: &Transactions) -> Frozen {
        let mut frozen = Frozen { is_complete: true, ..Frozen::default() };
        let mut plans = SmallVec::<[(u16, Xid); 4]>::new();
        let mut freeze = |item: &mut Item, times: u32| {
            if item.freeze(cutoff, transactions) {
                frozen.tuples += times;
                if !plans.contains(&(item.flags, item.xmax)) {
                    plans.push((item.flags, item.xmax));
                }
            }
            frozen.is_complete &= item.oldest_unfrozen(transactions).is_none();
        };
        let exists = self.changed_page(block).is_some();
        if let Some((mut item, count)) = self.with_page(block, |page| self.recipe_tuples(page)) {
            item.flags |= if exists { 0 } else { XMIN_COMMITTED };
            freeze(&mut item, count);
            if exists {
                self.page_mut(block).recipe_hints |= item.flags;
            }
        }
        if exists {
            let items = self.page_mut(block).items.iter_mut();
            items.filter(|item| item.pointer == Pointer::Normal).for_each(|item| freeze(item, 1));
        }
        Frozen { plans: plans.len() as u32, ..frozen }
    }

    /// Makes dead stubs unused, once no index points to them. With `keep`, the unused line
    /// pointers at the end of the array are given back, but for the first so many.
    pub fn free_stubs(&mut self, block: Block, offsets: &[u16], keep: Option<u16>) {
        let page = self.page_mut(block);
        for offset in offsets {
            let position = page.position(*offset).expect("a stub has an item");
            assert_eq!(page.items[position].pointer, Pointer::Dead, "only vacuum frees a stub");
            page.items[position].pointer = Pointer::Unused;
            page.note_unused(position);
        }
        keep.into_iter().for_each(|keep| page.truncate_line_pointers(keep));
    }
}
