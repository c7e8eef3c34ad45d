//! What a recorder is told of the lock table.

use petgraph::algo::astar;
use petgraph::graphmap::DiGraphMap;

use super::Tag;
use crate::postgres::Backend;
use crate::trace::{Blocked, Event};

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
        // The order that the table is read in must not choose between cycles.
        let mut edges = self.server.locks.table.borrow().all_blocked();
        edges.sort_by_key(|edge| (edge.waiter, edge.blocker));
        // We stand twice in the graph: as the way's start, and as its end.
        let node = |process| Some(process).filter(|it| *it != self.id().0);
        let graph: DiGraphMap<_, Blocked> =
            edges.iter().map(|edge| (Some(edge.waiter.0), node(edge.blocker.0), *edge)).collect();
        if let Some((_, way)) = astar(&graph, Some(self.id().0), |it| it.is_none(), |_| 1, |_| 0) {
            let cycle: Vec<_> = way.windows(2).map(|pair| graph[(pair[0], pair[1])]).collect();
            self.trace(Event::Deadlocks(&cycle));
        }
    }
}
