//! What is counted for each tranche of LWLocks.

use std::cell::Cell;

use pgsim_core::Nanos;

use super::Mode;
use crate::outcome;

/// The arrays are indexed by [`Mode`].
#[derive(Default)]
pub struct Stats {
    pub(super) acquires: [Cell<u64>; 2],
    pub(super) holds: [Cell<u64>; 2],
    pub(super) held_for: [Cell<Nanos>; 2],
    pub(super) blocked: Cell<u64>,
    pub(super) spin_delays: Cell<u64>,
    pub(super) dequeued_self: Cell<u64>,
}

impl Stats {
    pub fn report(&self, waited: Nanos) -> outcome::LwLock {
        let mean_hold = |mode: Mode| {
            self.held_for[mode as usize].get().micros()
                / self.holds[mode as usize].get().max(1) as f64
        };
        outcome::LwLock {
            shared: self.acquires[Mode::Shared as usize].get(),
            exclusive: self.acquires[Mode::Exclusive as usize].get(),
            blocked: self.blocked.get(),
            spin_delays: self.spin_delays.get(),
            dequeued_self: self.dequeued_self.get(),
            shared_hold_us: mean_hold(Mode::Shared),
            exclusive_hold_us: mean_hold(Mode::Exclusive),
            exclusive_seconds: self.held_for[Mode::Exclusive as usize].get().seconds(),
            wait_seconds: waited.seconds(),
        }
    }
}
