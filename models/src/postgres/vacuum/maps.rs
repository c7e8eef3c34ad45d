//! What vacuum writes to the visibility map and the free space map.

use super::Vacuuming;
use crate::postgres::buffer::Pin;
use crate::postgres::database::PageSlot;
use crate::postgres::ids::{BLOCK_SIZE, Block, PAGE_HEADER};
use crate::postgres::wal::record::{Kind, OTHER_FORK, Record};

impl Vacuuming<'_, '_> {
    /// How many heap pages one page of the visibility map covers.
    pub(super) fn blocks_per_map_page(&self) -> Block {
        (BLOCK_SIZE - PAGE_HEADER) * if self.me.features().all_frozen_bit { 4 } else { 8 }
    }

    /// Follows `visibilitymap_set`. The caller holds the page exclusively.
    ///
    /// The flag on the heap page counts as a hint: only where hints are logged does the record
    /// stamp that page, or carry its image.
    pub(super) async fn mark_all_visible(&self, pin: Pin, all_frozen: bool) {
        let (me, block, config) = (self.me, pin.block as usize, self.me.server.config);
        let has_frozen_bit = me.features().all_frozen_bit;
        let is_news = self.with_heap(|heap| {
            let is_news = !heap.all_visible.contains(block)
                || has_frozen_bit && all_frozen && !heap.all_frozen.contains(block);
            heap.mark_all_visible(pin.block..pin.block + 1, all_frozen);
            is_news
        });
        if !is_news {
            return;
        }
        me.db_mut().buffers.mark_dirty(pin.buffer);
        let record = Record::new(Kind::HeapVisible, 4 + u32::from(has_frozen_bit));
        let record = if self.stamp_map_page(pin.block) {
            record.changing(OTHER_FORK, 0, BLOCK_SIZE)
        } else {
            record.initialising(OTHER_FORK, 0)
        };
        let record = if config.logs_hints {
            record.changing(pin.block, 0, self.image(pin.block))
        } else {
            record.initialising(OTHER_FORK, 0)
        };
        self.log(pin, &record).await;
    }

    /// Returns whether the page of the visibility map that covers `block` was due an image.
    fn stamp_map_page(&self, block: Block) -> bool {
        let index = (block / self.blocks_per_map_page()) as usize;
        let db = &mut *self.me.db_mut();
        let pages = &mut db.relations[self.table.id.index()].heap_mut().visibility_map_pages;
        if pages.len() <= index {
            pages.resize(index + 1, PageSlot::default());
        }
        let was_due = db.wal.is_unlogged_since_checkpoint(pages[index]);
        db.wal.mark_logged(&mut pages[index]);
        was_due
    }

    /// Tells the upper levels of the free space map what the lowest has learnt.
    pub(super) async fn vacuum_free_space_map(&self) {
        let mut images = 0;
        {
            let db = &mut *self.me.db_mut();
            for page in db.relations[self.table.id.index()].heap_mut().free_space.vacuum(0) {
                if self.me.server.config.logs_hints && db.wal.is_unlogged_since_checkpoint(*page) {
                    db.wal.mark_logged(page);
                    images += 1;
                }
            }
        }
        self.log_map_images(Kind::ImageForHint, images).await;
    }

    pub(super) async fn log_map_images(&self, kind: Kind, count: u32) {
        for _ in 0..count {
            let record = Record::new(kind, 0).changing(OTHER_FORK, 0, BLOCK_SIZE);
            self.me.log(Some(self.table.id), &record).await;
        }
    }
}
