//! Which process runs on which core, after Linux's `select_idle_sibling` and idle balancing, and
//! how fast it runs there.
//!
//! A waking process takes, in this order: the hardware thread it last ran on, an idle core under
//! the same L3, any free thread there, and the same under the other L3s. Failing all that it joins
//! the run queue of its own. A thread that falls idle takes from that queue, or else from the longest.
//!
//! The waker is still running when the choice is made, so its thread is the last resort under that
//! L3. A busy sibling is no reason to leave one's thread, but for the load balancer, which looks at
//! each process once in a time slice. With more processes than cores, siblings thus slow each other
//! while other cores idle.
//!
//! With `hardware.idle_search_limit`, a machine that is or has lately been busy is not searched for
//! a process that ran a moment ago, unless the balancer is looking. It queues for its own thread
//! though others idle, and no other that is given up takes it until it is cold. That joins two rules
//! of Linux's in one: `SIS_UTIL` limits the search, and `sched_migration_cost` the taking.
//!
//! A busy sibling slows a thread. So do the socket's other busy cores, which take its turbo away.
//!
//! Left out: priorities, and a waking process's preemption of a running one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use pgsim_core::{Nanos, ProcessId};

use super::{Place, Profile};

/// For how long after it has run a process's caches count as hot.
const CACHE_HOT: Nanos = Nanos::from_micros(500);
/// The time constant of the average load, which gives Linux's half-life of 32 ms.
const LOAD_MEMORY: Nanos = Nanos::from_millis(46);

/// A hardware thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    pub place: Place,
    /// Its bit among its core's.
    thread: u8,
}

/// A process that wants to run.
#[derive(Clone, Copy)]
pub struct Waking {
    pub last: Seat,
    /// When it left there.
    pub left_at: Nanos,
    pub waker: Option<Seat>,
    /// Whether the load balancer is looking.
    pub is_balanced: bool,
}

/// A process in a run queue.
struct Queued {
    process: ProcessId,
    last: Seat,
    /// Before this time it takes no other thread.
    stays_until: Nanos,
}

/// A set of cores, by their numbers across the machine.
struct Cores(Vec<Cell<u64>>);

impl Cores {
    fn all(count: u32) -> Self {
        Self(vec![Cell::new(u64::MAX); count.div_ceil(64) as usize])
    }

    #[inline]
    fn flip(&self, core: u16) {
        self.0[usize::from(core / 64)].update(|word| word ^ 1 << (core % 64));
    }

    #[inline]
    fn first_of(&self, chiplet: &Chiplet, but: Option<u16>) -> Option<u16> {
        let end = chiplet.first_core + chiplet.cores;
        let first = self.first_in(chiplet.first_core.into(), end)?;
        if Some(first) == but { self.first_in(u32::from(first) + 1, end) } else { Some(first) }
    }

    #[inline]
    fn first_in(&self, mut from: u32, end: u16) -> Option<u16> {
        while from < end.into() {
            match self.0[from as usize / 64].get() >> (from % 64) {
                0 => from = (from + 1).next_multiple_of(64),
                rest => return Some((from + rest.trailing_zeros()) as u16).filter(|it| *it < end),
            }
        }
        None
    }
}

struct Chiplet {
    first_core: u16,
    cores: u16,
    run_queue: RefCell<VecDeque<Queued>>,
}

impl Chiplet {
    /// Where the first is in its queue that may have `seat`.
    #[inline]
    fn first_for(&self, seat: Seat, now: Nanos) -> Option<usize> {
        self.run_queue.borrow().iter().position(|it| it.stays_until <= now || it.last == seat)
    }

    #[inline]
    fn next_for(&self, seat: Seat, now: Nanos) -> Option<ProcessId> {
        let position = self.first_for(seat, now)?;
        self.run_queue.borrow_mut().remove(position).map(|it| it.process)
    }
}

#[derive(Clone)]
struct Core {
    socket: u16,
    /// A bit for each.
    busy_threads: Cell<u8>,
    /// A thread's slow-down by its siblings.
    crowding: Cell<f64>,
    idle_since: Cell<Nanos>,
    last_entered: Cell<Option<ProcessId>>,
}

#[derive(Clone)]
struct Socket {
    busy_cores: Cell<u16>,
    /// A core's slow-down from its full turbo.
    throttling: Cell<f64>,
}

pub struct Scheduler {
    /// A core's `busy_threads` when all are.
    all_threads: u8,
    chiplets_per_socket: u32,
    /// The last core and the last socket stand for the clients' own machine.
    cores: Vec<Core>,
    sockets: Vec<Socket>,
    chiplets: Vec<Chiplet>,
    idle: Cores,
    /// Cores with a thread to spare.
    open: Cores,
    /// By a core's `busy_threads`, and by a socket's busy cores.
    crowding: Vec<f64>,
    throttling: Vec<f64>,
    free_threads: Cell<u32>,
    /// With fewer free threads left than this, none is searched for.
    searches_from: u32,
    /// The moving average of `free_threads`, and its time. A run starts as if it had been busy.
    lately_free: Cell<(f64, Nanos)>,
    queued: Cell<u32>,
}

impl Scheduler {
    pub fn new(profile: &Profile) -> Self {
        let (per_socket, per_chiplet) = (profile.cores_per_socket, profile.chiplet_cores());
        let chiplets = (0..profile.sockets).flat_map(|socket| {
            (0..per_socket).step_by(per_chiplet as usize).map(move |first| Chiplet {
                first_core: (socket * per_socket + first) as u16,
                cores: per_chiplet.min(per_socket - first) as u16,
                run_queue: RefCell::default(),
            })
        });
        let core = |number| Core {
            socket: (number / per_socket) as u16,
            busy_threads: Cell::new(0),
            crowding: Cell::new(1.0),
            idle_since: Cell::default(),
            last_entered: Cell::default(),
        };
        let siblings = f64::from(profile.threads_per_core - 1).max(1.0);
        let all_threads = u8::MAX >> (u8::BITS - profile.threads_per_core);
        let crowding = |busy: u8| {
            let busy = f64::from(busy.count_ones().max(1));
            busy / (1.0 + (profile.sibling_gain - 1.0) * (busy - 1.0) / siblings)
        };
        let beyond_turbo = |cores: u32| f64::from(cores.saturating_sub(profile.turbo_cores));
        let throttling = |busy: u32| {
            let share = beyond_turbo(busy) / beyond_turbo(per_socket).max(1.0);
            1.0 / (1.0 - (1.0 - profile.turbo_all_cores) * share)
        };
        let threads = profile.cores() * profile.threads_per_core;
        let socket = Socket { busy_cores: Cell::new(0), throttling: Cell::new(1.0) };
        Self {
            all_threads,
            chiplets_per_socket: profile.chiplets_per_socket(),
            cores: (0..=profile.cores()).map(core).collect(),
            sockets: vec![socket; profile.sockets as usize + 1],
            chiplets: chiplets.collect(),
            idle: Cores::all(profile.cores()),
            open: Cores::all(profile.cores()),
            crowding: (0..=all_threads).map(crowding).collect(),
            throttling: (0..=per_socket).map(throttling).collect(),
            free_threads: Cell::new(threads),
            searches_from: threads - most_busy_for_search(threads, profile.idle_search_limit),
            lately_free: Cell::default(),
            queued: Cell::new(0),
        }
    }

    /// Where the `nth` new process starts: the sockets take turns, and then their chiplets, as fork
    /// balancing has it.
    pub fn birthplace(&self, nth: u32) -> Seat {
        let (chiplets, sockets) = (&self.chiplets, self.sockets.len() as u32 - 1);
        let number =
            nth % sockets * self.chiplets_per_socket + nth / sockets % self.chiplets_per_socket;
        let chiplet = &chiplets[number as usize];
        let core = nth / chiplets.len() as u32 % u32::from(chiplet.cores);
        let place = Place { core: chiplet.first_core + core as u16, chiplet: number as u16 };
        let round = nth / (self.cores.len() as u32 - 1);
        Seat { place, thread: 1 << (round % self.all_threads.count_ones()) }
    }

    /// Another machine, where every process has a core to itself that never sleeps.
    #[inline]
    pub fn elsewhere(&self) -> Seat {
        Seat { place: Place { core: self.cores.len() as u16 - 1, chiplet: 0 }, thread: 1 }
    }

    #[inline]
    fn core(&self, place: Place) -> &Core {
        &self.cores[usize::from(place.core)]
    }

    /// How many times as long work takes at `place` as on an otherwise idle machine.
    #[inline]
    pub fn slowdown(&self, place: Place) -> f64 {
        let core = self.core(place);
        core.crowding.get() * self.sockets[usize::from(core.socket)].throttling.get()
    }

    #[inline]
    pub fn has_queue(&self) -> bool {
        self.queued.get() > 0
    }

    /// Gives `process` a thread, with how long its core has been idle, or else queues it.
    #[inline]
    pub fn enter(&self, process: ProcessId, waking: Waking, now: Nanos) -> Option<(Seat, Nanos)> {
        let last = waking.last;
        if last.place == self.elsewhere().place {
            return Some((last, Nanos::ZERO));
        }
        let (hot_until, is_free) = (waking.left_at + CACHE_HOT, self.is_free(last));
        let is_loath = now < hot_until && self.is_too_busy_to_search(is_free, now);
        let stays = is_loath && !waking.is_balanced;
        if self.free_threads.get() == 0 || stays && !is_free {
            let stays_until = if stays { hot_until } else { Nanos::ZERO };
            let chiplet = &self.chiplets[usize::from(last.place.chiplet)];
            chiplet.run_queue.borrow_mut().push_back(Queued { process, last, stays_until });
            self.queued.set(self.queued.get() + 1);
            return None;
        }
        let mut seat = if stays { last } else { self.choose(waking) };
        // Even the balancer leaves it on a free thread, but for a core that has long been idle.
        if is_loath && is_free && self.idle_for(seat.place, now) < CACHE_HOT {
            seat = last;
        }
        let idle_for = self.idle_for(seat.place, now);
        self.change_busy(seat, self.core(seat.place).busy_threads.get());
        self.free_threads.set(self.free_threads.get() - 1);
        Some((seat, idle_for))
    }

    /// The process that asks counts as busy. If its own thread is free, so does one more: the search
    /// would matter only if its waker had just left there.
    #[inline]
    fn is_too_busy_to_search(&self, own_is_free: bool, now: Nanos) -> bool {
        self.searches_from > 0 && {
            let (free, (average, then)) = (self.free_threads.get(), self.lately_free.get());
            let weight = (now.since(then).seconds() / LOAD_MEMORY.seconds()).min(1.0);
            let average = average + (f64::from(free) - average) * weight;
            self.lately_free.set((average, now));
            free.saturating_sub(1 + u32::from(own_is_free)).min(average as u32) < self.searches_from
        }
    }

    #[inline]
    fn is_free(&self, seat: Seat) -> bool {
        self.core(seat.place).busy_threads.get() & seat.thread == 0
    }

    /// The thread that takes the interrupts of a disk with one queue.
    pub fn interrupted_if_free(&self) -> Option<Seat> {
        Some(self.birthplace(0)).filter(|seat| self.is_free(*seat))
    }

    /// For how long the core at `place` has had nothing to run.
    #[inline]
    pub fn idle_for(&self, place: Place, now: Nanos) -> Nanos {
        let core = self.core(place);
        let is_idle = core.busy_threads.get() == 0 && place != self.elsewhere().place;
        if is_idle { now.since(core.idle_since.get()) } else { Nanos::ZERO }
    }

    #[inline]
    fn choose(&self, Waking { last, waker, is_balanced, .. }: Waking) -> Seat {
        let taken = |place: Place| {
            let wakers = waker.filter(|it| it.place == place).map_or(0, |it| it.thread);
            self.core(place).busy_threads.get() | wakers
        };
        let in_the_way = if is_balanced { self.all_threads } else { last.thread };
        if taken(last.place) & in_the_way == 0 {
            return last;
        }
        let seat = |place, taken: u8| {
            let free = self.all_threads & !taken;
            let thread =
                if free & last.thread != 0 { last.thread } else { free & free.wrapping_neg() };
            (free != 0).then_some(Seat { place, thread })
        };
        let (home, chiplets) = (last.place.chiplet, self.chiplets.len() as u16);
        let found = (home..chiplets).chain(0..home).find_map(|number| {
            let chiplet = &self.chiplets[usize::from(number)];
            let among = |cores: &Cores, but| {
                let place = Place { core: cores.first_of(chiplet, but)?, chiplet: number };
                seat(place, self.core(place).busy_threads.get())
            };
            let wakers = waker.map(|it| it.place.core);
            among(&self.idle, wakers)
                .or_else(|| seat(last.place, taken(last.place)))
                .or_else(|| among(&self.open, wakers))
                .or_else(|| among(&self.open, None))
        });
        found.expect("some thread is free")
    }

    /// Gives up a thread. If a process was queuing, the thread is now that one's.
    #[inline]
    pub fn leave(&self, seat: Seat, now: Nanos) -> Option<ProcessId> {
        if seat.place == self.elsewhere().place {
            return None;
        } else if self.has_queue()
            && let Some(next) = self.next_for(seat, now)
        {
            self.queued.set(self.queued.get() - 1);
            return Some(next);
        }
        let core = self.core(seat.place);
        self.change_busy(seat, core.busy_threads.get() & !seat.thread);
        self.free_threads.set(self.free_threads.get() + 1);
        core.idle_since.set(now);
        None
    }

    fn next_for(&self, seat: Seat, now: Nanos) -> Option<ProcessId> {
        self.chiplets[usize::from(seat.place.chiplet)].next_for(seat, now).or_else(|| {
            let others = self.chiplets.iter().filter(|it| it.first_for(seat, now).is_some());
            others.max_by_key(|it| it.run_queue.borrow().len())?.next_for(seat, now)
        })
    }

    /// Notes that `process` begins to run at `place`, and says whether another has had that core's
    /// caches since it last did.
    #[inline]
    pub fn finds_cold(&self, process: ProcessId, place: Place) -> bool {
        self.core(place).last_entered.replace(Some(process)) != Some(process)
            && place != self.elsewhere().place
    }

    /// Whether the load balancer would move the process at `seat` away from its sibling.
    pub fn would_move(&self, Seat { place, thread }: Seat) -> bool {
        self.core(place).busy_threads.get() & !thread != 0
            && self.idle.first_of(&self.chiplets[usize::from(place.chiplet)], None).is_some()
    }

    /// Takes or frees a thread, of whose core `others` are busy both before and after.
    #[inline(always)]
    fn change_busy(&self, Seat { place, thread }: Seat, others: u8) {
        let core = self.core(place);
        let busy = core.busy_threads.get() ^ thread;
        core.busy_threads.set(busy);
        if others | thread == self.all_threads {
            self.open.flip(place.core);
        }
        if others > 0 {
            return core.crowding.set(self.crowding[usize::from(busy)]);
        }
        self.idle.flip(place.core);
        let socket = &self.sockets[usize::from(core.socket)];
        socket.busy_cores.update(|cores| if busy > 0 { cores + 1 } else { cores - 1 });
        socket.throttling.set(self.throttling[usize::from(socket.busy_cores.get())]);
    }
}

/// Linux's `SIS_UTIL` looks at `threads * (1 - (busy share / limit)²)` of them, if that comes to one.
fn most_busy_for_search(threads: u32, limit: f64) -> u32 {
    let count = f64::from(threads);
    if limit > 0.0 { (limit * (count * (count - 1.0)).sqrt()) as u32 } else { threads }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::testing::bare_profile;

    fn waking_from(last: Seat) -> Waking {
        Waking { last, left_at: Nanos::ZERO, waker: None, is_balanced: false }
    }

    #[test]
    fn on_a_busy_machine_a_process_that_has_just_run_waits_for_its_own_thread() {
        let queues = |cores_per_socket, idle_search_limit, idle_millis, asleep_micros| {
            let profile = Profile {
                cores_per_socket,
                threads_per_core: 1,
                idle_search_limit,
                ..bare_profile()
            };
            let (scheduler, left_at) = (Scheduler::new(&profile), Nanos::from_millis(idle_millis));
            let waking = Waking { left_at, ..waking_from(scheduler.birthplace(0)) };
            let now = left_at + Nanos::from_micros(asleep_micros);
            scheduler.enter(ProcessId(0), waking, now);
            scheduler.enter(ProcessId(1), waking, now).is_none()
        };
        assert!(queues(2, 0.85, 100, 10));
        assert!(!queues(2, 0.85, 100, 600), "its caches are cold by then");
        assert!(!queues(8, 0.85, 100, 10), "most cores are idle");
        assert!(queues(8, 0.85, 1, 10), "they have only just fallen idle");
        assert!(!queues(2, 0.0, 100, 10), "there is no limit");
    }

    #[test]
    fn another_thread_takes_a_process_that_waits_for_its_own_only_once_it_is_cold() {
        let profile = Profile {
            cores_per_socket: 2,
            threads_per_core: 1,
            idle_search_limit: 0.85,
            ..bare_profile()
        };
        let taken = |leaver: usize, micros| {
            let scheduler = Scheduler::new(&profile);
            let seats = [0, 1].map(|nth| scheduler.birthplace(nth));
            for (process, seat) in (0..).zip([seats[0], seats[1], seats[0]]) {
                scheduler.enter(ProcessId(process), waking_from(seat), Nanos::ZERO);
            }
            scheduler.leave(seats[leaver], Nanos::from_micros(micros)) == Some(ProcessId(2))
        };
        assert_eq!([taken(0, 10), taken(1, 10), taken(1, 600)], [true, false, true]);
    }

    #[test]
    fn a_process_keeps_its_thread_unless_its_waker_or_the_balancer_objects() {
        let profile = Profile { cores_per_socket: 3, threads_per_core: 2, ..bare_profile() };
        let core_for = |waker, is_balanced| {
            let scheduler = Scheduler::new(&profile);
            let (sibling, last) = (scheduler.birthplace(0), scheduler.birthplace(3));
            let running = waking_from(sibling);
            scheduler.enter(ProcessId(0), running, Nanos::ZERO);
            let waking = Waking {
                waker: Some(scheduler.birthplace(waker)),
                is_balanced,
                ..waking_from(last)
            };
            scheduler.enter(ProcessId(1), waking, Nanos::ZERO).unwrap().0.place.core
        };
        assert_eq!([core_for(1, false), core_for(1, true), core_for(3, false)], [0, 2, 1]);
    }
}
