//! Cache lines that several processes write.
//!
//! A line has one owner. Writing it from another core brings it there first, at the price the
//! topology sets, and it serves one writer at a time in the order they asked. Because of that order,
//! a writer may apply its change when it asks, and needs no second event for when it is served.

use std::cell::Cell;

use pgsim_core::{Nanos, Soon};

use super::{Place, Task};
use crate::accounts::{Overhead, WaitEvent};
use crate::trace::Event;

/// A line counts as contended when it is in transit for more than one part in this many of the
/// time. Below that, queuing adds at most a sixth to each transfer (M/D/1).
const QUIET_ONE_IN: u64 = 4;
/// Transfers in a burst before a line counts as contended.
const BURST: u64 = 32;

#[derive(Default)]
pub struct Line {
    owner: Cell<Place>,
    free_at: Cell<Nanos>,
    /// A leaky bucket: each transfer pushes this into the future, and time catches up with it.
    heat: Cell<Nanos>,
}

pub(super) fn burst(transfer: Nanos) -> Nanos {
    transfer * (QUIET_ONE_IN * BURST)
}

impl Task<'_> {
    /// Makes `line` this core's, and returns what the transfer takes.
    #[inline(always)]
    fn claim(&self, line: &Line) -> Nanos {
        self.trace(Event::Claims(line, line.owner.get(), line.free_at.get()));
        let transfer = self.machine.transfer(line.owner.replace(self.place()), self.place());
        self.warm(line, transfer);
        transfer
    }

    #[inline(always)]
    fn warm(&self, line: &Line, transfer: Nanos) {
        let now = self.machine.sim.now();
        let heat = line.heat.get().max(now) + transfer * QUIET_ONE_IN;
        line.heat.set(heat.min(now + self.machine.burst * 2));
    }

    /// As [`write_line_ahead`](Self::write_line_ahead), for the first write of a visit. A task that
    /// runs ahead keeps a line that others would have taken between its visits, so coming back to
    /// one that has lately moved warms it too.
    #[inline(always)]
    pub fn visit_line_ahead(&self, line: &Line) {
        if line.owner.get() != self.place() {
            self.stall_for_line(line, Nanos::ZERO);
        } else if line.heat.get() > self.machine.sim.now() {
            self.warm(line, self.machine.topology.far_transfer);
        }
    }

    /// One atomic operation on `line`, by a task that has just synced. Returns whether it queued.
    #[inline]
    pub fn write_line(&self, line: &Line) -> bool {
        let queue = line.free_at.get().since(self.now());
        if queue > Nanos::ZERO || line.owner.get() != self.place() {
            self.stall_for_line(line, queue);
        }
        line.free_at.set(self.now());
        queue > Nanos::ZERO
    }

    /// Syncs and writes `line`, if neither means waiting.
    #[inline(always)]
    pub fn write_line_at_once(&self, line: &Line) -> bool {
        let may = line.free_at.get() <= self.now() && self.process.try_sync();
        if may {
            self.write_line_ahead(line);
            line.free_at.set(self.now());
        }
        may
    }

    /// The queue for a line is others' doing, so no `lock.NAME.hold` shortens it.
    #[inline(never)]
    fn stall_for_line(&self, line: &Line, queue: Nanos) {
        let transfer = self.claim(line);
        if queue > Nanos::ZERO {
            self.spend(&self.ledger.overheads[Overhead::LineTransfer as usize], queue);
        }
        self.stall(Overhead::LineTransfer, transfer);
    }

    #[inline(always)]
    fn is_contended(&self, line: &Line) -> bool {
        line.heat.get() > self.machine.sim.now() + self.machine.burst
    }

    /// Whether this task may write `line` without catching up with the others first.
    #[inline(always)]
    pub fn may_run_ahead(&self, line: &Line) -> bool {
        self.process.lead() < self.machine.timing.quantum && !self.is_contended(line)
    }

    /// An atomic operation where [`may_run_ahead`](Self::may_run_ahead): it pays for the
    /// transfer, and neither queues nor makes others queue.
    #[inline(always)]
    pub fn write_line_ahead(&self, line: &Line) {
        if line.owner.get() != self.place() {
            self.stall_for_line(line, Nanos::ZERO);
        }
    }

    /// An atomic operation whose result decides nothing, such as counting a pin.
    #[inline(always)]
    pub fn count_on(&self, line: &Line) -> impl Future<Output = ()> {
        Soon::unless(self.count_ahead(line), move || async move {
            self.sync().await;
            self.write_line(line);
        })
    }

    /// [`count_on`](Self::count_on), if that needs no catching up.
    #[inline]
    pub fn count_ahead(&self, line: &Line) -> bool {
        let may = self.clock_on() && self.may_run_ahead(line);
        if may {
            self.write_line_ahead(line);
        }
        may || !self.clock_on()
    }

    /// One round of a compare-and-swap loop, by a task that has just synced. It can fail only when
    /// another writer got in between reading the word and swapping it.
    #[inline]
    pub fn compare_and_swap(&self, line: &Line) -> bool {
        !(self.write_line(line)
            && self.machine.random.borrow_mut().chance(self.machine.profile.cas_retry))
    }

    /// Reads `line` among others whose addresses are known ahead, and leaves it its owner.
    #[inline]
    pub fn read_line(&self, line: &Line) {
        if line.owner.get() != self.place() {
            let transfer = self.machine.transfer(line.owner.get(), self.place());
            let nanos = transfer.0 as i64 as f64 / self.machine.profile.miss_overlap;
            self.stall(Overhead::LineTransfer, Nanos::rounded(nanos));
        }
    }

    /// Reads lines that another socket may have written since this one last read them.
    #[inline]
    pub fn read_written(&self, copies: &Cell<Copies>, lines: u32) {
        if self.clock_on() && !copies.get().has(self.place()) {
            copies.set(copies.get().with(self.place()));
            self.stall(Overhead::LineTransfer, self.machine.topology.far_transfer * lines.into());
        }
    }
}

/// The chiplets or sockets whose L3 may hold a current copy of something that is read more than written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Copies(u32);

impl Default for Copies {
    /// Never written, so no copy is stale.
    fn default() -> Self {
        Self(u32::MAX)
    }
}

impl Copies {
    pub fn written_at(place: Place) -> Self {
        Self(0).with(place)
    }

    #[inline]
    pub fn has(self, place: Place) -> bool {
        self.0 & 1 << (place.chiplet % 32) != 0
    }

    #[inline]
    pub fn with(self, place: Place) -> Self {
        Self(self.0 | 1 << (place.chiplet % 32))
    }
}

/// PostgreSQL's shortest sleep for a spinlock.
const SPIN_DELAY: Nanos = Nanos::from_millis(1);

/// A spinlock whose holder never waits for anything else, so that each hold can be booked when it
/// is asked for. Follows `s_lock`: spin for a while, then sleep and try again.
#[derive(Default)]
pub struct SpinLock {
    free_at: Cell<Nanos>,
}

impl SpinLock {
    /// Takes the lock, which lives on `line`, and returns how many times that meant sleeping. The
    /// caller changes what it guards and [unlocks](Self::unlock) it before its next `.await`.
    #[inline]
    pub async fn lock(&self, me: &Task<'_>, line: &Line) -> u32 {
        let mut delays = 0;
        loop {
            me.sync().await;
            let limit = me.machine.profile.spin_limit;
            if self.free_at.get().since(me.now()) <= limit {
                let transfer = me.machine.transfer(line.owner.get(), me.place());
                me.write_line(line);
                let spin = self.free_at.get().since(me.now());
                if spin > Nanos::ZERO {
                    // The holder's unlock takes the line back, and we fetch it once more.
                    me.stall(Overhead::Spin, spin + transfer * 2);
                }
                return delays;
            }
            delays += 1;
            Box::pin(back_off(me, limit, delays)).await;
        }
    }

    #[inline]
    pub fn unlock(&self, me: &Task<'_>) {
        self.free_at.set(me.now());
    }

    /// Holds the lock for a few instructions. On a contended line somebody takes the line
    /// meanwhile, and the unlock has to fetch it back.
    pub async fn pass(&self, me: &Task<'_>, line: &Line) {
        self.lock(me, line).await;
        if me.is_contended(line) {
            me.stall(Overhead::LineTransfer, me.machine.topology.far_transfer * 2);
        }
        self.unlock(me);
    }
}

async fn back_off(me: &Task<'_>, spun: Nanos, delays: u32) {
    me.stall(Overhead::Spin, spun);
    // Each sleep is on average half as long again as the last, and beyond a second they start over.
    let delay = (0..(delays - 1) % 18).fold(SPIN_DELAY, |delay, _| delay + delay / 2);
    me.block_until(WaitEvent::SpinDelay, me.now() + delay).await;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::Profile;
    use crate::hardware::testing::{bare_profile, run_tasks};

    fn writes_per_microsecond(sockets: u32, tasks: u32) -> f64 {
        let profile = Profile {
            sockets,
            line_transfer: Nanos(50),
            remote_line_transfer: Nanos(200),
            ..bare_profile()
        };
        let end = run_tasks(&profile, tasks, &Line::default(), async |me, line| {
            for _ in 0..1000 {
                me.work(crate::accounts::Op::Operator);
                me.count_on(line).await;
            }
        });
        f64::from(tasks) * 1000.0 / end.micros()
    }

    #[test]
    fn a_line_serves_one_writer_at_a_time_at_the_price_of_the_distance() {
        let near = |actual: f64, expected: f64| (actual / expected - 1.0).abs() < 0.02;
        assert!(near(writes_per_microsecond(1, 1), 1.0), "its owner pays nothing");
        assert!(near(writes_per_microsecond(1, 64), 20.0), "one write in 50 ns");
        assert!(near(writes_per_microsecond(8, 64), 5.0), "one write in 200 ns");
    }
}
