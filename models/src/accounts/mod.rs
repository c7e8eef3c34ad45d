//! Where simulated time goes: every nanosecond of a process is CPU work of some kind, or a wait.

mod ledger;
mod operation;
mod reading;
mod wait_event;

use std::cell::Cell;

pub(crate) use ledger::Ledger;
pub use operation::Op;
pub(crate) use operation::Overhead;
pub(crate) use reading::Reading;
pub(crate) use wait_event::Tranche;
pub use wait_event::WaitEvent;

/// Adds to a counter that is shared between processes.
#[inline]
pub(crate) fn add<T: Copy + std::ops::Add<Output = T>>(counter: &Cell<T>, amount: T) {
    counter.set(counter.get() + amount);
}
