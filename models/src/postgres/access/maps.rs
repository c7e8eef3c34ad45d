//! The WAL that a table's visibility map and free space map cause.

use crate::postgres::Backend;
use crate::postgres::database::PageSlot;
use crate::postgres::heap::FreeSpaceMap;
use crate::postgres::ids::{BLOCK_SIZE, Block, PAGE_HEADER, RelationId};
use crate::postgres::wal::record::{Kind, OTHER_FORK, Record};

impl Backend<'_> {
    /// How many heap pages one page of the visibility map covers.
    pub fn blocks_per_map_page(&self) -> Block {
        (BLOCK_SIZE - PAGE_HEADER) * if self.features().all_frozen_bit { 4 } else { 8 }
    }

    /// Adds to a record the page of the visibility map that covers `block`.
    pub fn with_map_page(&self, table: RelationId, block: Block, record: Record) -> Record {
        let index = (block / self.blocks_per_map_page()) as usize;
        let db = &mut *self.db_mut();
        let pages = &mut db.relations[table.index()].heap_mut().visibility_map_pages;
        if pages.len() <= index {
            pages.resize(index + 1, PageSlot::default());
        }
        let is_due = db.wal.is_unlogged_since_checkpoint(pages[index]);
        db.wal.mark_logged(&mut pages[index]);
        if is_due {
            record.changing(OTHER_FORK, 0, BLOCK_SIZE)
        } else {
            record.initialising(OTHER_FORK, 0)
        }
    }

    /// The record of a change to a heap page, which may have cleared the page's bits in the map.
    #[inline]
    pub(super) fn with_cleared_bits(&self, table: RelationId, record: Record) -> Record {
        let cleared = self.db_mut().relation_mut(table).heap_mut().last_cleared.take();
        match cleared.filter(|_| self.features().wal_registers_map_page) {
            Some(block) => self.with_map_page(table, block, record),
            None => record,
        }
    }

    /// A change to the free space map is a hint, and like any other may have to log an image of
    /// each page that it touches. `change` returns those pages.
    pub async fn change_free_space_map(
        &self,
        table: RelationId,
        change: impl FnOnce(&mut FreeSpaceMap) -> &mut [PageSlot],
    ) {
        let mut images = 0;
        {
            let db = &mut *self.db_mut();
            for page in change(&mut db.relations[table.index()].heap_mut().free_space) {
                if self.server.config.logs_hints && db.wal.is_unlogged_since_checkpoint(*page) {
                    db.wal.mark_logged(page);
                    images += 1;
                }
            }
        }
        self.log_map_images(table, Kind::ImageForHint, images).await;
    }

    pub async fn log_map_images(&self, table: RelationId, kind: Kind, count: u32) {
        for _ in 0..count {
            let record = Record::new(kind, 0).changing(OTHER_FORK, 0, BLOCK_SIZE);
            Box::pin(self.log(Some(table), &record)).await;
        }
    }
}
