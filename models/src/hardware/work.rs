//! What a task's work and its stalls take, and the booking of that time.
//!
//! A transaction comes through here several hundred times, so the usual case is kept to one test
//! and a few additions.

use std::cell::{Cell, RefCell};

use pgsim_core::Nanos;

use super::{Pattern, Region, Task, Timing};
use crate::accounts::{Op, Overhead, Tranche, add};

/// How fast one task goes at present.
pub(super) struct Pace {
    /// It is found again after each wait, and when the caches are solved again.
    nanos_per_cycle: Cell<f64>,
    /// From when time is booked just as it comes: once the warm-up is over, if the clock is on and
    /// nothing scales it.
    plain_from: Cell<Nanos>,
    /// The locks in hand that have a `lock.NAME.hold`, and the product of those.
    scaling_locks: RefCell<Vec<(Tranche, f64)>>,
    scale: Cell<f64>,
    /// How often this statement has been charged for each operation that has a [`Op::looped`] form.
    cold_charges: [Cell<u8>; Op::LOOPED],
}

impl Pace {
    pub(super) fn new(timing: &Timing) -> Self {
        Self {
            nanos_per_cycle: Cell::default(),
            plain_from: Cell::new(if timing.clock_on { timing.measure_from } else { Nanos::NEVER }),
            scaling_locks: RefCell::default(),
            scale: Cell::new(1.0),
            cold_charges: Default::default(),
        }
    }
}

impl Task<'_> {
    pub(super) fn find_pace(&self) {
        let slowdown = self.machine.scheduler.slowdown(self.place());
        self.pace.nanos_per_cycle.set(self.machine.memory.nanos_per_cycle() * slowdown);
    }

    #[inline(always)]
    pub fn work(&self, op: Op) {
        if self.clock_on() {
            self.compute_once(self.as_repeated(op));
        }
    }

    #[inline(always)]
    pub fn work_times(&self, op: Op, count: u64) {
        self.work_part(op, count as i64 as f64, count);
    }

    /// Does an `amount` of an operation that need not be whole, and counts `completed` of them.
    #[inline(always)]
    pub fn work_part(&self, op: Op, amount: f64, completed: u64) {
        if self.clock_on() && amount > 0.0 {
            self.compute(self.as_repeated(op), amount, completed);
        }
    }

    /// A new statement finds its code out of the CPU's nearest caches and predictors.
    #[inline]
    pub fn leave_loops(&self) {
        self.pace.cold_charges.iter().for_each(|charges| charges.set(0));
    }

    /// `op`, or its cheaper form once the statement has done it more often than one row needs.
    #[inline(always)]
    fn as_repeated(&self, op: Op) -> Op {
        let Some((looped, slot, cold_charges)) = op.looped() else { return op };
        let charges = &self.pace.cold_charges[slot];
        if charges.get() == cold_charges {
            return looped;
        }
        add(charges, 1);
        op
    }

    #[inline(never)]
    fn compute_once(&self, op: Op) {
        let cycles = self.machine.costs[op as usize];
        self.charge(op, cycles, Nanos::rounded(cycles * self.pace.nanos_per_cycle.get()), 1);
    }

    #[inline(never)]
    fn compute(&self, op: Op, amount: f64, count: u64) {
        let cycles = self.machine.costs[op as usize] * amount;
        let nanos = cycles * self.pace.nanos_per_cycle.get();
        self.charge(op, cycles, Nanos((nanos + 0.5) as i64 as u64), count);
    }

    #[inline(always)]
    fn charge(&self, op: Op, cycles: f64, duration: Nanos, count: u64) {
        self.machine.memory.count_cycles(cycles);
        if self.machine.memory.is_due() || self.now() < self.pace.plain_from.get() {
            return self.charge_with_care(op, duration, count);
        }
        add(&self.ledger.operation_counts[op as usize], count);
        add(&self.ledger.operations[op as usize], duration);
        self.process.advance(duration);
    }

    #[inline(never)]
    fn charge_with_care(&self, op: Op, duration: Nanos, count: u64) {
        add(&self.ledger.operation_counts[op as usize], count * u64::from(self.is_measured()));
        self.spend_with_care(&self.ledger.operations[op as usize], duration);
        if self.machine.memory.is_due() {
            self.find_pace();
        }
    }

    #[inline(never)]
    fn spend_with_care(&self, account: &Cell<Nanos>, duration: Nanos) {
        match self.pace.scale.get() {
            _ if !self.clock_on() => {}
            1.0 => self.spend(account, duration),
            scale => self.spend(account, duration.scaled(scale)),
        }
    }

    #[inline(always)]
    pub fn stall(&self, cause: Overhead, duration: Nanos) {
        let account = &self.ledger.overheads[cause as usize];
        if self.now() < self.pace.plain_from.get() {
            return self.spend_with_care(account, duration);
        }
        add(account, duration);
        self.process.advance(duration);
    }

    /// Reads or writes `lines` cache lines of `region`, each found by way of the one before.
    #[inline]
    pub fn touch(&self, region: Region, lines: u32) {
        if self.clock_on() {
            let nanos = self.machine.memory.touch(region, lines);
            self.stall(Overhead::MemoryStall, Nanos::rounded(nanos));
        }
    }

    /// As [`touch`](Self::touch), for lines whose addresses are known ahead.
    pub fn stream(&self, region: Region, lines: u32) {
        if self.clock_on() {
            let nanos =
                self.machine.memory.touch(region, lines) / self.machine.profile.miss_overlap;
            self.stall(Overhead::MemoryStall, Nanos::rounded(nanos));
        }
    }

    /// Reads `lines` of `among` consecutive ones, in order. Where they lie close together the
    /// prefetcher brings them all, which is quicker than missing on each.
    pub fn sweep(&self, region: Region, lines: u32, among: u32) {
        if self.clock_on() && lines > 0 {
            let profile = &self.machine.profile;
            let prefetched = profile.stream_overlap * f64::from(lines) / f64::from(among);
            let nanos =
                self.machine.memory.touch(region, lines) / profile.miss_overlap.max(prefetched);
            self.stall(Overhead::MemoryStall, Nanos::rounded(nanos));
        }
    }

    /// Visits `lines` cache lines of `bytes` of memory that only this task uses.
    pub fn pass_over(&self, bytes: u64, lines: f64, pattern: Pattern) {
        let nanos = self.machine.memory.pass(bytes, pattern) * lines;
        self.stall(Overhead::MemoryStall, Nanos(nanos as u64));
    }

    /// Scales its work and its stalls while it holds a lock of `tranche`. A second lock of the
    /// same tranche scales them no further.
    #[cold]
    pub fn begin_scaling(&self, tranche: Tranche, factor: f64) {
        self.pace.scaling_locks.borrow_mut().push((tranche, factor));
        self.rescale();
    }

    #[cold]
    pub fn end_scaling(&self, tranche: Tranche) {
        let mut locks = self.pace.scaling_locks.borrow_mut();
        let position = locks.iter().position(|(held, _)| *held == tranche);
        locks.swap_remove(position.expect("the lock is held"));
        drop(locks);
        self.rescale();
    }

    fn rescale(&self) {
        let locks = self.pace.scaling_locks.borrow();
        let distinct = locks.iter().enumerate().filter(|(at, lock)| !locks[..*at].contains(lock));
        self.pace.scale.set(distinct.map(|(_, (_, factor))| factor).product());
        let is_plain = locks.is_empty() && self.clock_on();
        let measure_from = self.machine.timing.measure_from;
        self.pace.plain_from.set(if is_plain { measure_from } else { Nanos::NEVER });
    }
}
