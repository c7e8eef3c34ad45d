//! The time that processes have spent, by what they spent it on.

use std::cell::Cell;

use pgsim_core::Nanos;

use super::{Op, Overhead, WaitEvent};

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
