//! Which process runs on which core, after Linux's `select_idle_sibling` and idle balancing, and
//! how fast it runs there.
//!
//! A waking process takes, in this order: the core it last ran on, an idle core under the same L3,
//! a sibling thread there, and the same under the other L3s. Failing all that it joins the run queue
//! of its own. A thread that falls idle takes from that queue, or else from the longest.
//!
//! A busy sibling slows a thread. So do the socket's other busy cores, which take its turbo away.
//!
//! Left out: priorities, and a waking process's preemption of a running one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use pgsim_core::{Nanos, ProcessId};

use super::{Place, Profile};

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
    fn first_of(&self, chiplet: &Chiplet) -> Option<u16> {
        let (mut from, end) = (u32::from(chiplet.first_core), chiplet.first_core + chiplet.cores);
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
    run_queue: RefCell<VecDeque<ProcessId>>,
}

#[derive(Clone)]
struct Core {
    socket: u16,
    busy_threads: Cell<u8>,
    /// A thread's slow-down by its siblings.
    crowding: Cell<f64>,
    idle_since: Cell<Nanos>,
}

#[derive(Clone)]
struct Socket {
    busy_cores: Cell<u16>,
    /// A core's slow-down from its full turbo.
    throttling: Cell<f64>,
}

pub struct Scheduler {
    threads_per_core: u8,
    chiplets_per_socket: u32,
    /// The last core and the last socket stand for the clients' own machine.
    cores: Vec<Core>,
    sockets: Vec<Socket>,
    chiplets: Vec<Chiplet>,
    idle: Cores,
    /// Cores with a thread to spare.
    open: Cores,
    /// By a core's busy threads, and by a socket's busy cores.
    crowding: Vec<f64>,
    throttling: Vec<f64>,
    free_threads: Cell<u32>,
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
        };
        let siblings = f64::from(profile.threads_per_core - 1).max(1.0);
        let crowding = |busy: u32| {
            let busy = f64::from(busy.max(1));
            busy / (1.0 + (profile.sibling_gain - 1.0) * (busy - 1.0) / siblings)
        };
        let beyond_turbo = |cores: u32| f64::from(cores.saturating_sub(profile.turbo_cores));
        let throttling = |busy: u32| {
            let share = beyond_turbo(busy) / beyond_turbo(per_socket).max(1.0);
            1.0 / (1.0 - (1.0 - profile.turbo_all_cores) * share)
        };
        let socket = Socket { busy_cores: Cell::new(0), throttling: Cell::new(1.0) };
        Self {
            threads_per_core: profile.threads_per_core as u8,
            chiplets_per_socket: profile.chiplets_per_socket(),
            cores: (0..=profile.cores()).map(core).collect(),
            sockets: vec![socket; profile.sockets as usize + 1],
            chiplets: chiplets.collect(),
            idle: Cores::all(profile.cores()),
            open: Cores::all(profile.cores()),
            crowding: (0..=profile.threads_per_core).map(crowding).collect(),
            throttling: (0..=per_socket).map(throttling).collect(),
            free_threads: Cell::new(profile.cores() * profile.threads_per_core),
            queued: Cell::new(0),
        }
    }

    /// Where the `nth` new process starts: the sockets take turns, and then their chiplets, as fork
    /// balancing has it.
    pub fn birthplace(&self, nth: u32) -> Place {
        let (chiplets, sockets) = (&self.chiplets, self.sockets.len() as u32 - 1);
        let number =
            nth % sockets * self.chiplets_per_socket + nth / sockets % self.chiplets_per_socket;
        let chiplet = &chiplets[number as usize];
        let core = nth / chiplets.len() as u32 % u32::from(chiplet.cores);
        Place { core: chiplet.first_core + core as u16, chiplet: number as u16 }
    }

    /// Another machine, where every process has a core to itself that never sleeps.
    #[inline]
    pub fn elsewhere(&self) -> Place {
        Place { core: self.cores.len() as u16 - 1, chiplet: 0 }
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
    pub fn enter(&self, process: ProcessId, last: Place, now: Nanos) -> Option<(Place, Nanos)> {
        if last == self.elsewhere() {
            return Some((last, Nanos::ZERO));
        } else if self.free_threads.get() == 0 {
            self.chiplets[usize::from(last.chiplet)].run_queue.borrow_mut().push_back(process);
            self.queued.set(self.queued.get() + 1);
            return None;
        }
        let place = self.choose(last);
        let core = self.core(place);
        let busy = core.busy_threads.get();
        self.change_busy(place, busy, busy + 1);
        self.free_threads.set(self.free_threads.get() - 1);
        Some((place, if busy == 0 { now.since(core.idle_since.get()) } else { Nanos::ZERO }))
    }

    #[inline]
    fn choose(&self, last: Place) -> Place {
        let busy = self.core(last).busy_threads.get();
        if busy == 0 {
            return last;
        }
        let chiplets = &self.chiplets;
        if let Some(core) = self.idle.first_of(&chiplets[usize::from(last.chiplet)]) {
            return Place { core, ..last };
        }
        if busy < self.threads_per_core {
            return last;
        }
        let found =
            (last.chiplet..chiplets.len() as u16).chain(0..last.chiplet).find_map(|number| {
                let chiplet = &chiplets[usize::from(number)];
                let core = self.idle.first_of(chiplet).or_else(|| self.open.first_of(chiplet))?;
                Some(Place { core, chiplet: number })
            });
        found.expect("some thread is free")
    }

    /// Gives up a thread. If a process was queuing, the thread is now that one's.
    #[inline]
    pub fn leave(&self, place: Place, now: Nanos) -> Option<ProcessId> {
        if place == self.elsewhere() {
            return None;
        } else if self.has_queue() {
            self.queued.set(self.queued.get() - 1);
            let next = |chiplet: &Chiplet| chiplet.run_queue.borrow_mut().pop_front();
            return next(&self.chiplets[usize::from(place.chiplet)]).or_else(|| {
                next(self.chiplets.iter().max_by_key(|it| it.run_queue.borrow().len())?)
            });
        }
        let core = self.core(place);
        let busy = core.busy_threads.get() - 1;
        self.change_busy(place, busy, busy);
        self.free_threads.set(self.free_threads.get() + 1);
        core.idle_since.set(now);
        None
    }

    /// Gives a core so many `busy` threads, one more or one fewer than before. `others` of them are
    /// busy both before and after.
    #[inline(always)]
    fn change_busy(&self, place: Place, others: u8, busy: u8) {
        let core = self.core(place);
        core.busy_threads.set(busy);
        if others + 1 == self.threads_per_core {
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
