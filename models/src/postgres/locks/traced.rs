//! What a recorder is told of the lock table.

use super::Tag;
use super::table::cycle_through;
use crate::postgres::Backend;
use crate::trace::Event;

impl Backend<'_> {
    /// Call it when the holders or the queue of `tag` have changed.
    #[inline]
    pub(super) fn trace_lock(&self, tag: Tag) {
        if self.is_traced() {
            self.tell_waiters(tag);
        }
    }

    #[cold]
    fn tell_waiters(&self, tag: Tag) {
        self.trace(Event::Blocks(tag, &self.server.locks.table.borrow().blocked_on(tag)));
    }

    /// Call it on finding a deadlock, while still in the queue.
    #[cold]
    pub(super) fn trace_deadlock(&self) {
        if !self.is_traced() {
            return;
        }
        let edges = self.server.locks.table.borrow().all_blocked();
        if let Some(cycle) = cycle_through(self.id(), edges, |edge| (edge.waiter, edge.blocker)) {
            self.trace(Event::Deadlocks(&cycle));
        }
    }
}
