//! A limit of the simulator's own, on how long a deadlock may stand.
//!
//! The server's deadlock check knows only heavyweight locks, so a cycle through a vacuum's wait for a
//! buffer pin lasts until a timeout or for ever. Any other lasts for `deadlock_timeout`, which can be
//! 24 days. Autovacuum and the writers work on meanwhile, so that time is not free to simulate.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write as _;

use pgsim_core::{Nanos, ProcessId};

use super::table::cycle_through;
use crate::Failure;
use crate::accounts::WaitEvent;
use crate::postgres::Backend;
use crate::postgres::buffer::BufferId;

/// The run stops once every member of a cycle has waited this long.
pub const LONGEST_DEADLOCK: Nanos = Nanos::from_millis(3_600_000);

struct Waiter {
    event: WaitEvent,
    since: Nanos,
    deadlock_timeout: Nanos,
    pins: Vec<BufferId>,
    /// The buffer that it wants to be alone on.
    wanted: Option<BufferId>,
}

/// The backends that have waited for long enough to suspect a deadlock.
#[derive(Default)]
pub(super) struct LongWaits(RefCell<BTreeMap<ProcessId, Waiter>>);

/// Keeps a backend among the [`LongWaits`] until it is dropped.
pub struct LongWait<'a, 'm>(&'a Backend<'m>);

impl<'m> Backend<'m> {
    /// It has waited `since` then: in the lock table, or else for others to unpin `wanted`.
    pub fn long_wait(
        &self,
        event: WaitEvent,
        since: Nanos,
        wanted: Option<BufferId>,
    ) -> LongWait<'_, 'm> {
        let pins = self.pins.borrow().iter().map(|pin| pin.buffer).collect();
        let deadlock_timeout = self.config().deadlock_timeout;
        let waiter = Waiter { event, since, deadlock_timeout, pins, wanted };
        self.server.locks.long_waits.0.borrow_mut().insert(self.id(), waiter);
        LongWait(self)
    }
}

impl LongWait<'_, '_> {
    /// Fails the run if the backend is in a cycle that has stood for [`LONGEST_DEADLOCK`].
    pub fn enforce_limit(&self) {
        let (me, locks) = (self.0, &self.0.server.locks);
        let waiters = locks.long_waits.0.borrow();
        let mut edges = locks.table.borrow().waits_for(true);
        for (process, waiter) in waiters.iter() {
            let is_in_the_way = |(other, it): &(&ProcessId, &Waiter)| {
                *other != process && waiter.wanted.is_some_and(|buffer| it.pins.contains(&buffer))
            };
            edges.extend(waiters.iter().filter(is_in_the_way).map(|(other, _)| (*process, *other)));
        }
        let is_old = |process| {
            waiters.get(&process).is_some_and(|it| me.now().since(it.since) >= LONGEST_DEADLOCK)
        };
        edges.retain(|(waiter, _)| is_old(*waiter));
        let Some(cycle) = cycle_through(me.id(), edges, |edge| *edge) else { return };

        let members = || cycle.iter().map(|(process, _)| &waiters[process]);
        let began = members().map(|it| it.since).max().unwrap_or_default().seconds();
        let mut message = format!("a deadlock that began at {began:.6} s has stood for an hour:");
        for ((waiter, blocker), event) in cycle.iter().zip(members().map(|it| it.event.label())) {
            let [waiter, blocker] = [waiter, blocker].map(|it| me.machine.sim.name(*it));
            let _ = write!(message, "\n  {waiter} waits for {event}, behind {blocker}");
        }
        if members().any(|it| it.wanted.is_some()) {
            message += "\n  PostgreSQL's deadlock check does not see a wait for a buffer pin: \
                        set lock_timeout or statement_timeout";
        } else if members().any(|it| it.deadlock_timeout > LONGEST_DEADLOCK) {
            message += "\n  that is as long as pgsim waits for the check: lower deadlock_timeout";
        }
        me.server.fail(Failure::Failed(message));
    }
}

impl Drop for LongWait<'_, '_> {
    fn drop(&mut self) {
        self.0.server.locks.long_waits.0.borrow_mut().remove(&self.0.id());
    }
}
