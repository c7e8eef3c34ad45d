//! What vacuum writes to the visibility map and the free space map.

use super::Vacuuming;
use crate::postgres::buffer::Pin;
use crate::postgres::wal::record::{Kind, OTHER_FORK, Record};

impl Vacuuming<'_, '_> {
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
        let record = me.with_map_page(self.table.id, pin.block, record);
        let record = if config.logs_hints {
            record.changing(pin.block, 0, self.image(pin.block))
        } else {
            record.initialising(OTHER_FORK, 0)
        };
        self.log(pin, &record).await;
    }

    /// Tells the upper levels of the free space map what the lowest has learnt.
    pub(super) async fn vacuum_free_space_map(&self) {
        self.me.change_free_space_map(self.table.id, |map| map.vacuum(0)).await;
    }
}
