//! The free space map, after `freespace.c` and `fsmpage.c`.
//!
//! It keeps each page's free space in steps of 32 bytes, and only as last reported: by an insertion
//! that found the page too full, or by vacuum. Pruning reports nothing. Each map page hands out its
//! heap pages in turn, to spread concurrent inserters. A search from the top learns of more room in
//! a map page only when the map is [vacuumed](FreeSpaceMap::vacuum).

use std::ops::Range;

use crate::postgres::database::PageSlot;
use crate::postgres::ids::Block;

const STEP: u32 = 32;
const SLOTS: usize = FreeSpaceMap::BLOCKS_PER_PAGE as usize;

#[derive(Clone, Default)]
struct MapPage {
    /// No slot here has more than this.
    most: u8,
    /// What the level above believes `most` to be.
    advertised: u8,
    next_slot: usize,
    wal: PageSlot,
}

#[derive(Clone, Default)]
pub struct FreeSpaceMap {
    categories: Vec<u8>,
    pages: Vec<MapPage>,
    next_page: usize,
    /// The page of the middle level, and the root.
    upper: [PageSlot; 2],
    corrected: usize,
}

fn category(free: u32) -> u8 {
    (free / STEP).min(255) as u8
}

fn category_needed(bytes: u32) -> u8 {
    bytes.div_ceil(STEP).clamp(1, 255) as u8
}

impl FreeSpaceMap {
    /// Heap pages that one page of the map covers.
    pub const BLOCKS_PER_PAGE: Block = 4069;

    /// Returns the map page's WAL state if its contents changed.
    pub fn record(&mut self, block: Block, free: u32) -> Option<&mut PageSlot> {
        let block = block as usize;
        if self.categories.len() <= block {
            self.categories.resize(block + 1, 0);
            self.pages.resize(block / SLOTS + 1, MapPage::default());
        }
        let page = &mut self.pages[block / SLOTS];
        page.most = page.most.max(category(free));
        (std::mem::replace(&mut self.categories[block], category(free)) != category(free))
            .then_some(&mut page.wal)
    }

    /// Records the same for several blocks, which one map page covers.
    pub fn record_all(&mut self, blocks: Range<Block>, free: u32) {
        self.record(blocks.end - 1, free);
        self.categories[blocks.start as usize..blocks.end as usize].fill(category(free));
    }

    /// Follows `GetPageWithFreeSpace`. With `near`, the map page that covers that block is tried
    /// first, as `RecordAndGetPageWithFreeSpace` does.
    pub fn search(&mut self, bytes: u32, near: Option<Block>) -> Option<Block> {
        let needed = category_needed(bytes);
        if let Some(found) = near.and_then(|block| self.search_page(block as usize / SLOTS, needed))
        {
            return Some(found);
        }
        let first = self.next_page.min(self.pages.len());
        for index in (first..self.pages.len()).chain(0..first) {
            if self.pages[index].advertised >= needed {
                self.next_page = index;
                match self.search_page(index, needed) {
                    Some(found) => return Some(found),
                    None => {
                        let root_before = self.most_at_root();
                        self.pages[index].advertised = self.most_in(index);
                        let levels = 1 + usize::from(self.most_at_root() != root_before);
                        self.corrected = self.corrected.max(levels);
                    }
                }
            }
        }
        None
    }

    fn most_at_root(&self) -> Option<u8> {
        self.pages.iter().map(|page| page.advertised).max()
    }

    /// The WAL state of the upper pages that searches have found to promise too much.
    pub fn take_corrected(&mut self) -> &mut [PageSlot] {
        &mut self.upper[..std::mem::take(&mut self.corrected)]
    }

    fn slots(&self, index: usize) -> &[u8] {
        &self.categories[index * SLOTS..self.categories.len().min((index + 1) * SLOTS)]
    }

    fn most_in(&self, index: usize) -> u8 {
        self.slots(index).iter().copied().max().unwrap_or(0)
    }

    fn search_page(&mut self, index: usize, needed: u8) -> Option<Block> {
        if self.pages.get(index)?.most < needed {
            return None;
        }
        let slots = self.slots(index);
        let first = self.pages[index].next_slot.min(slots.len());
        let Some(slot) = (first..slots.len()).chain(0..first).find(|slot| slots[*slot] >= needed)
        else {
            self.pages[index].most = self.most_in(index);
            return None;
        };
        self.pages[index].next_slot = slot + 1;
        Some((index * SLOTS + slot) as Block)
    }

    /// Follows `FreeSpaceMapVacuumRange`, for the map pages from the one that covers `first`.
    /// Returns the WAL state of the upper pages that changed.
    pub fn vacuum(&mut self, first: Block) -> &mut [PageSlot] {
        let (root_before, mut has_changed) = (self.most_at_root(), false);
        for index in first as usize / SLOTS..self.pages.len() {
            let most = self.most_in(index);
            let page = &mut self.pages[index];
            has_changed |= page.advertised != most;
            (page.most, page.advertised, page.next_slot) = (most, most, 0);
        }
        self.next_page = 0;
        let changed = usize::from(has_changed) + usize::from(self.most_at_root() != root_before);
        &mut self.upper[..changed]
    }

    pub fn truncate(&mut self, blocks: u32) {
        self.categories.truncate(blocks as usize);
        self.pages.truncate(self.categories.len().div_ceil(SLOTS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_is_found_from_the_top_only_after_a_vacuum_and_is_handed_out_in_turn() {
        let mut map = FreeSpaceMap::default();
        for (block, free) in [(2, 500), (5, 100), (7, 500), (5000, 4000)] {
            map.record(block, free);
        }
        assert_eq!(map.search(200, None), None);
        assert_eq!(map.search(200, Some(0)), Some(2));
        map.vacuum(0);
        let found: Vec<_> = (0..3).map(|_| map.search(200, None)).collect();
        assert_eq!(found, [Some(2), Some(7), Some(2)]);
        assert_eq!(map.search(481, Some(0)), Some(5000), "500 bytes count as 480");
    }
}
