//! The access methods as a backend runs them: the [heap](super::heap) and the
//! [B-tree](super::btree), with their pins, locks, WAL and CPU time, in PostgreSQL's order.
//!
//! This is all that the executor knows of storage. No function here returns with a content lock
//! held. A scan may be left holding a pin, which the end of the statement gives back.

mod ahead;
mod bulk;
mod claim;
mod index;
mod maps;
mod modify;
mod placement;
mod scan;
mod warm;

pub use bulk::BulkInsert;
pub use claim::Attempt;
pub use index::{IndexScan, Uniqueness};
pub use modify::Reach;
use pgsim_core::Soon;
pub use scan::{Fetcher, SeqScan};

use super::Backend;
use super::Database;
use super::backend::Debt;
use super::buffer::Pin;
use super::catalog::Table;
use super::datum::Value;
use super::heap::{Heap, Page, Viewer};
use super::ids::Tid;
use crate::accounts::Op;

impl Backend<'_> {
    /// Does one step of work on a pinned and locked heap page. The caller then
    /// [settles](Self::settle) for the lookups and hints, before it unlocks the page.
    #[inline]
    pub fn on_page<T>(&self, pin: Pin, step: impl FnOnce(&mut Heap, &mut Viewer<'_>) -> T) -> T {
        let Database { relations, transactions, wal, buffers, .. } = &mut *self.db_mut();
        let (xact, debts) = (self.xact.borrow(), &mut *self.debts.borrow_mut());
        let heap = relations[pin.relation.index()].heap_mut();
        let mut viewer =
            xact.viewer(transactions, wal.flushed.max(buffers.get(pin.buffer).lsn), debts);
        let result = step(heap, &mut viewer);
        if viewer.set_hints {
            debts.owed.push(Debt::Hint { pin, image: heap.with_page(pin.block, Page::used) });
        }
        result
    }

    /// Copies a version's values to the front of `row`. It takes no time: the caller has the
    /// version locked, or has just found it, so its page is at hand.
    pub fn read_row(&self, table: &Table, tid: Tid, row: &mut [Value]) {
        let db = self.db();
        let heap = db.relation(table.id).heap();
        heap.read(tid.block, &heap.item(tid).expect("our snapshot keeps the version"), row);
    }

    /// Follows `heap_page_prune_opt`, which every scan calls on a page that it has just pinned.
    #[inline(always)]
    fn prune_if_useful(&self, table: &Table, pin: Pin) -> impl Future<Output = ()> {
        Soon::unless(!self.wants_pruning(table, pin), move || {
            Box::pin(self.try_pruning(table, pin))
        })
    }

    fn wants_pruning(&self, table: &Table, pin: Pin) -> bool {
        let horizon = self.xact.borrow().horizon;
        self.db().relation(table.id).heap().wants_pruning(pin.block, table.fillfactor, horizon)
    }

    async fn try_pruning(&self, table: &Table, pin: Pin) {
        let Some(held) = self.try_lock_for_cleanup(pin).await else { return };
        if self.wants_pruning(table, pin) {
            let features = self.features();
            let (pruned, line_pointers, image) = self.on_page(pin, |heap, viewer| {
                let line_pointers = heap.with_page(pin.block, |page| page.line_pointers);
                if !features.prune_judges_first {
                    heap.hint_by_chain(pin.block, viewer);
                }
                let pruned = heap.prune(pin.block, viewer, features.prune_truncates_line_pointers);
                viewer.set_hints |= pruned.header_changed && !pruned.changed_pointers();
                (pruned, line_pointers, heap.with_page(pin.block, Page::used))
            });
            self.work_times(Op::PruneItem, line_pointers.into());
            self.read_page(pin, line_pointers.into());
            self.settle().await;
            if pruned.changed_pointers() {
                self.wrote(pin);
                self.db_mut().relation_mut(table.id).count_pruning(&pruned);
                self.log(Some(table.id), &pruned.record(pin.block, image, features)).await;
            }
        }
        self.unlock(held).await;
    }

    /// Charges for going through a page's tuples, whose addresses are all known from the start.
    #[inline]
    pub(super) fn read_page(&self, pin: Pin, tuples: u32) {
        const LINES_IN_A_PAGE: u32 = 128;
        self.read_lines(pin, false, 2);
        let lines = tuples.min(LINES_IN_A_PAGE);
        self.sweep(super::server::region(pin.relation, false), lines, LINES_IN_A_PAGE);
    }
}
