//! The machine: CPUs and their scheduler, caches, and disks.
//!
//! A [`Task`] is one thread of the operating system. Everything above spends time through it, and
//! it books every nanosecond to a [`Ledger`](crate::accounts::Ledger).

mod disk;
mod files;
mod line;
mod memory;
mod page_cache;
mod page_set;
mod profile;
mod scheduler;
mod task;
#[cfg(test)]
pub mod testing;
mod topology;
mod work;

use std::cell::{Cell, RefCell};

pub use disk::{Disk, Request, Traffic};
pub use files::Files;
pub use line::{Copies, Line, SpinLock};
pub use memory::{LINE_BYTES, Memory, Pattern, Region};
pub use page_cache::FilePage;
use pgsim_core::{Nanos, Seed, Sim, Stream};
pub use profile::{Footprint, Profile};
use scheduler::Scheduler;
pub use task::Task;
pub use topology::{Place, Topology};

use crate::accounts::Op;
use crate::trace::Recorder;

/// Cycles for each [`Op`], on the core they were measured on.
pub type Costs = [f64; Op::COUNT];

/// How a run keeps time.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// With the clock off, one process runs alone and nothing takes any time.
    pub clock_on: bool,
    /// Time before this is warm-up, and is not booked.
    pub measure_from: Nanos,
    /// How far a process may run ahead of the others on lines that nobody contends for.
    pub quantum: Nanos,
}

pub struct Machine<'s> {
    pub sim: &'s Sim,
    pub profile: Profile,
    pub topology: Topology,
    /// The connections that are not idle.
    pub backends: u32,
    pub timing: Timing,
    pub memory: Memory,
    wal_disk: Disk,
    pub data_disk: Disk,
    /// Set it before the first task is made.
    pub recorder: Option<&'s Recorder>,
    /// How far a line's heat may be ahead of the clock before the line counts as contended.
    burst: Nanos,
    costs: Costs,
    scheduler: Scheduler,
    sleepers: RefCell<Vec<task::Sleeper>>,
    random: RefCell<Stream>,
    tasks_made: Cell<u32>,
}

impl<'s> Machine<'s> {
    /// `backends` is how many processes will each bring a private footprint.
    pub fn new(
        sim: &'s Sim,
        profile: &Profile,
        footprint: &Footprint,
        costs: &Costs,
        backends: u32,
        timing: Timing,
        seed: Seed,
    ) -> Self {
        let topology = Topology::new(profile);
        Self {
            sim,
            burst: line::burst(topology.far_transfer),
            profile: profile.clone(),
            topology,
            backends,
            timing,
            memory: Memory::new(profile, footprint, backends),
            wal_disk: Disk::for_wal(profile, seed),
            data_disk: Disk::for_data(profile, seed),
            recorder: None,
            costs: *costs,
            scheduler: Scheduler::new(profile),
            sleepers: RefCell::default(),
            random: RefCell::new(seed.stream("cache lines", 0)),
            tasks_made: Cell::new(0),
        }
    }

    pub fn wal_disk(&self) -> &Disk {
        if self.profile.wal_on_data_disk { &self.data_disk } else { &self.wal_disk }
    }

    /// What it takes to bring a line that `from` last wrote to `to`.
    #[inline]
    pub fn transfer(&self, from: Place, to: Place) -> Nanos {
        self.topology.transfer(from, to)
    }
}
