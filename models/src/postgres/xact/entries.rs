//! What it costs to read every backend's entry in the proc array while their owners write them.
//!
//! | Layout | Entry | Written |
//! |---|---|---|
//! | Before 14 | 12 bytes, five to a line | At each snapshot, since it holds the xmin |
//! | `feature.pgxact_padding` | A line to itself, 128 bytes apart | The same |
//! | `feature.snapshot_scalability` | 4 bytes of a dense array | When an XID comes or goes |
//!
//! A write makes its line stale under every other core, for all the entries on it. A scan fetches
//! the stale lines, and a line serves one fetch at a time, so scans that overlap hold each other
//! up. The loop runs only a few entries ahead: packed, those share a line and the fetches come one
//! after another, and padded, they overlap.
//!
//! None of this is an event. Stale lines follow from counts of writes, and the queue at a line from
//! the mean number of scans under way (the arrival theorem), so a scan takes the simulator the same
//! time however many connections there are.

use std::cell::Cell;

use pgsim_core::Nanos;

use crate::accounts::{Op, Overhead, add};
use crate::hardware::{LINE_BYTES, Machine, Task};
use crate::postgres::Features;

/// How many entries of the loop a core's window of instructions holds.
const ENTRIES_AHEAD: f64 = 5.0;
const MEMORY_PAGE_BYTES: f64 = 4096.0;
/// The number of scans under way is averaged over about this many nanoseconds.
const AVERAGING_NS: f64 = 500_000.0;

pub struct Entries {
    connections: u64,
    /// The lines with entries of connections that are not idle.
    lines: f64,
    /// A fetch's share of a scan's time with no other scan under way, and what each other adds.
    fetch_ns: f64,
    queuing_ns: f64,
    /// What it adds that the line must come from under another L3.
    far_ns: f64,
    writes: Cell<u64>,
    /// The count of `writes` when each core, and each chiplet, last scanned the array.
    core_scanned: Vec<Cell<u64>>,
    chiplet_scanned: Vec<Cell<u64>>,
    under_way: Cell<f64>,
    averaged_at: Cell<Nanos>,
}

impl Entries {
    pub fn new(features: &Features, machine: &Machine<'_>, connections: u32) -> Self {
        let entry_bytes: f64 = match (features.snapshot_scalability, features.pgxact_padding) {
            (true, _) => 4.0,
            (false, true) => 128.0,
            (false, false) => 12.0,
        };
        let (profile, active) = (&machine.profile, f64::from(machine.backends.max(1)));
        let lines_per_entry = (entry_bytes / LINE_BYTES).min(1.0);
        let lines = (active * lines_per_entry).ceil();
        let pages = (active * entry_bytes / MEMORY_PAGE_BYTES).max(1.0);
        let fetch_ns = profile.shared_read.0 as f64;
        Self {
            connections: connections.into(),
            lines,
            fetch_ns: fetch_ns / (ENTRIES_AHEAD * lines_per_entry).max(1.0),
            queuing_ns: fetch_ns / lines.min(pages * profile.shared_read_lanes),
            far_ns: machine.topology.far_transfer.0 as f64 / profile.miss_overlap,
            writes: Cell::new(0),
            core_scanned: vec![Cell::new(0); profile.cores() as usize],
            chiplet_scanned: vec![Cell::new(0); profile.chiplets() as usize],
            under_way: Cell::new(0.0),
            averaged_at: Cell::default(),
        }
    }

    /// A backend writes its own entry.
    #[inline]
    pub fn write(&self, me: &Task<'_>) {
        let place = me.place();
        add(&self.writes, 1);
        add(&self.core_scanned[usize::from(place.core)], 1);
        add(&self.chiplet_scanned[usize::from(place.chiplet)], 1);
    }

    /// The distinct lines that the writes since `scanned` have touched, to within a few percent.
    #[inline]
    fn stale_since(&self, scanned: &Cell<u64>) -> f64 {
        let cover = (self.writes.get() - scanned.replace(self.writes.get())) as f64 / self.lines;
        self.lines * (1.0 - 1.0 / (1.0 + cover * (1.0 + cover * (0.5 + cover / 4.0))))
    }

    /// Reads every entry.
    pub fn scan(&self, me: &Task<'_>) {
        if !me.clock_on() {
            return;
        }
        me.work_times(Op::SnapshotPerBackend, self.connections);
        let scanned = &self.core_scanned[usize::from(me.place().core)];
        if scanned.get() == self.writes.get() {
            return;
        }
        let stale = self.stale_since(scanned);
        let far = self.stale_since(&self.chiplet_scanned[usize::from(me.place().chiplet)]);
        let now = me.machine.sim.now();
        let elapsed = now.since(self.averaged_at.replace(now)).0 as f64;
        let others = self.under_way.get() * AVERAGING_NS / (AVERAGING_NS + elapsed);
        let threads = me.machine.profile.cores() * me.machine.profile.threads_per_core;
        let queue = others.min(f64::from(threads.min(me.machine.backends).max(1) - 1));
        let fetching = stale * (self.fetch_ns + queue * self.queuing_ns);
        self.under_way.set(others + fetching / AVERAGING_NS);
        me.stall(Overhead::LineTransfer, Nanos((fetching + far * self.far_ns) as i64 as u64));
    }
}
