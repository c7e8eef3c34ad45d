//! Where simulated time goes: every nanosecond of a process is CPU work of some kind, or a wait.

mod operation;
mod reading;
mod wait_event;

use std::cell::Cell;

pub use operation::{Op, Overhead};
use pgsim_core::Nanos;
pub use reading::Reading;
pub use wait_event::{Tranche, WaitEvent};

/// Adds to a counter that is shared between processes.
#[inline]
pub fn add<T: Copy + std::ops::Add<Output = T>>(counter: &Cell<T>, amount: T) {
    counter.set(counter.get() + amount);
}

/// The time of one kind of process, summed over the measured part of a run.
pub struct Ledger {
    pub operation_counts: [Cell<u64>; Op::COUNT],
    pub operations: [Cell<Nanos>; Op::COUNT],
    pub overheads: [Cell<Nanos>; Overhead::COUNT],
    pub waits: [Cell<Nanos>; WaitEvent::COUNT],
}

impl Default for Ledger {
    fn default() -> Self {
        Self {
            operation_counts: std::array::from_fn(|_| Cell::default()),
            operations: std::array::from_fn(|_| Cell::default()),
            overheads: std::array::from_fn(|_| Cell::default()),
            waits: std::array::from_fn(|_| Cell::default()),
        }
    }
}

impl Ledger {
    /// Time on a CPU, by what a profiler would call it.
    pub fn cpu(&self) -> impl Iterator<Item = (&'static str, Nanos)> {
        let operations = Op::ALL.iter().map(|op| (op.name(), self.operations[*op as usize].get()));
        let overheads = Overhead::ALL.iter().map(|o| (o.name(), self.overheads[*o as usize].get()));
        operations.chain(overheads)
    }
}
