//! Giving a table's empty tail back to the OS, after `lazy_truncate_heap`.
//!
//! Left out: letting go of the lock part-way for the sake of those who have queued behind it.

use pgsim_core::Nanos;

use super::Vacuuming;
use crate::accounts::{Op, WaitEvent};
use crate::postgres::datum::SqlError;
use crate::postgres::heap::Pointer;
use crate::postgres::ids::Block;
use crate::postgres::locks::{LockMode, Tag};
use crate::postgres::wal::record::{Kind, Record};

/// It is worth the lock to free this many pages, or this fraction of the table.
const ENOUGH_PAGES: u32 = 1000;
const ENOUGH_FRACTION: u32 = 16;
/// The lock is never queued for. It is tried this often, for five seconds.
const LOCK_INTERVAL: Nanos = Nanos::from_micros(50_000);
const LOCK_TRIES: u32 = 100;
const LOCK_RECORD_BYTES: u32 = 16;

impl Vacuuming<'_, '_> {
    /// Returns whether it took the table's exclusive lock.
    pub(super) async fn truncate(&mut self) -> Result<bool, SqlError> {
        let (me, tag) = (self.me, Tag::Relation(self.table.id));
        let freeable = self.pages - self.nonempty_pages;
        let enough = ENOUGH_PAGES.min(self.pages / ENOUGH_FRACTION).max(1);
        if !self.truncates || freeable < enough || !self.try_to_lock(tag).await? {
            return Ok(false);
        }
        if me.server.config.standby_info {
            me.xid().await;
            me.log(None, &Record::new(Kind::StandbyLock, LOCK_RECORD_BYTES)).await;
        }
        // Pages that were added meanwhile presumably have tuples.
        if self.with_heap(|heap| heap.pages()) == self.pages {
            let keep = self.count_pages_to_keep().await;
            if keep < self.pages {
                self.cut(keep).await;
            }
        }
        me.release_lock(tag, LockMode::AccessExclusive).await;
        Ok(true)
    }

    async fn try_to_lock(&self, tag: Tag) -> Result<bool, SqlError> {
        let me = self.me;
        for _ in 0..LOCK_TRIES {
            if me.lock(tag, LockMode::AccessExclusive, false).await? {
                return Ok(true);
            }
            me.block_until(WaitEvent::VacuumTruncate, me.now() + LOCK_INTERVAL).await;
        }
        Ok(false)
    }

    /// Follows `count_nondeletable_pages`, which reads backwards from the end.
    async fn count_pages_to_keep(&mut self) -> Block {
        for block in (self.nonempty_pages..self.pages).rev() {
            let pin = self.me.pin_through(self.table.id, block, self.ring.as_mut()).await;
            self.me.work(Op::ScanPage);
            let is_empty = self.with_heap(|heap| {
                heap.with_page(block, |page| {
                    let unused = page.items.iter().filter(|item| item.pointer == Pointer::Unused);
                    unused.count() == page.line_pointers.into()
                })
            });
            self.me.unpin(pin).await;
            if !is_empty {
                return block + 1;
            }
        }
        self.nonempty_pages
    }

    /// Follows `RelationTruncate`. Each map has the rest of its last page cleared.
    async fn cut(&self, keep: Block) {
        let (me, table) = (self.me, self.table.id);
        if me.server.config.logs_hints && keep > 0 {
            self.me.log_map_images(self.table.id, Kind::Image, 2).await;
        }
        let main = if me.features().all_frozen_bit { 20 } else { 16 };
        me.log(Some(table), &Record::new(Kind::StorageTruncate, main)).await;
        let end = me.xact.borrow().last_record_end;
        me.flush_wal(end).await;
        self.with_heap(|heap| heap.truncate(keep));
        me.db_mut().truncate_pages(table, keep);
        me.server.measure_working_set(table);
        self.vacuum_free_space_map().await;
    }
}
