//! Which process runs on which core, after Linux's `select_idle_sibling` and idle balancing.
//!
//! A waking process takes, in this order: the core it last ran on, an idle core of that socket, a
//! sibling thread there, and the same on the other sockets. Failing all that it joins its socket's
//! run queue. A thread that falls idle takes from its own socket's queue, or else from the longest.
//!
//! Left out: priorities, and a waking process's preemption of a running one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use pgsim_core::{Nanos, ProcessId};

use super::Profile;

/// A core, numbered across the machine, and the socket it belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub core: u16,
    pub socket: u16,
}

/// A set of one socket's cores.
#[derive(Clone)]
struct Cores(Vec<u64>);

impl Cores {
    fn all(count: u16) -> Self {
        let mut cores = Self(vec![0; usize::from(count).div_ceil(64)]);
        (0..count).for_each(|core| cores.set(core, true));
        cores
    }

    #[inline]
    fn set(&mut self, core: u16, member: bool) {
        let (word, bit) = (&mut self.0[usize::from(core / 64)], core % 64);
        *word = *word & !(1 << bit) | u64::from(member) << bit;
    }

    #[inline]
    fn first(&self) -> Option<u16> {
        let (index, word) = (0..).zip(&self.0).find(|(_, word)| **word != 0)?;
        Some(index * 64 + word.trailing_zeros() as u16)
    }
}

#[derive(Clone)]
struct Socket {
    idle: Cores,
    /// Cores with a thread to spare.
    open: Cores,
    run_queue: VecDeque<ProcessId>,
}

pub struct Scheduler {
    cores_per_socket: u16,
    threads_per_core: u8,
    busy_threads: Vec<Cell<u8>>,
    idle_since: Vec<Cell<Nanos>>,
    free_threads: Cell<u32>,
    queued: Cell<u32>,
    sockets: RefCell<Vec<Socket>>,
}

impl Scheduler {
    pub fn new(profile: &Profile) -> Self {
        let cores = Cores::all(profile.cores_per_socket as u16);
        let socket = Socket { idle: cores.clone(), open: cores, run_queue: VecDeque::new() };
        Self {
            cores_per_socket: profile.cores_per_socket as u16,
            threads_per_core: profile.threads_per_core as u8,
            busy_threads: vec![Cell::new(0); profile.cores() as usize],
            idle_since: vec![Cell::new(Nanos::ZERO); profile.cores() as usize],
            free_threads: Cell::new(profile.cores() * profile.threads_per_core),
            queued: Cell::new(0),
            sockets: RefCell::new(vec![socket; profile.sockets as usize]),
        }
    }

    /// Where the `nth` new process starts: the sockets take turns, as fork balancing has it.
    pub fn birthplace(&self, nth: u32) -> Place {
        let sockets = self.sockets.borrow().len() as u32;
        self.place(
            (nth % sockets) as u16,
            (nth / sockets % u32::from(self.cores_per_socket)) as u16,
        )
    }

    #[inline]
    fn place(&self, socket: u16, core_in_socket: u16) -> Place {
        Place { core: socket * self.cores_per_socket + core_in_socket, socket }
    }

    #[inline]
    pub fn busy_threads(&self, place: Place) -> u8 {
        self.busy_threads[usize::from(place.core)].get()
    }

    #[inline]
    pub fn has_queue(&self) -> bool {
        self.queued.get() > 0
    }

    /// Gives `process` a thread, with how long its core has been idle, or else queues it.
    #[inline]
    pub fn enter(&self, process: ProcessId, last: Place, now: Nanos) -> Option<(Place, Nanos)> {
        if self.free_threads.get() == 0 {
            self.sockets.borrow_mut()[usize::from(last.socket)].run_queue.push_back(process);
            self.queued.set(self.queued.get() + 1);
            return None;
        }
        let place = self.choose(last);
        let busy = self.busy_threads(place);
        self.set_busy(place, busy + 1);
        self.free_threads.set(self.free_threads.get() - 1);
        let idle = if busy == 0 {
            now.since(self.idle_since[usize::from(place.core)].get())
        } else {
            Nanos::ZERO
        };
        Some((place, idle))
    }

    #[inline]
    fn choose(&self, last: Place) -> Place {
        if self.busy_threads(last) == 0 {
            return last;
        }
        let sockets = self.sockets.borrow();
        if let Some(core) = sockets[usize::from(last.socket)].idle.first() {
            return self.place(last.socket, core);
        }
        if self.busy_threads(last) < self.threads_per_core {
            return last;
        }
        let found = (last.socket..sockets.len() as u16).chain(0..last.socket).find_map(|number| {
            let socket = &sockets[usize::from(number)];
            Some(self.place(number, socket.idle.first().or_else(|| socket.open.first())?))
        });
        found.expect("some thread is free")
    }

    /// Gives up a thread. If a process was queuing, the thread is now that one's.
    #[inline]
    pub fn leave(&self, place: Place, now: Nanos) -> Option<ProcessId> {
        if self.has_queue() {
            self.queued.set(self.queued.get() - 1);
            let mut sockets = self.sockets.borrow_mut();
            let own = sockets[usize::from(place.socket)].run_queue.pop_front();
            return own.or_else(|| {
                sockets.iter_mut().max_by_key(|s| s.run_queue.len())?.run_queue.pop_front()
            });
        }
        self.set_busy(place, self.busy_threads(place) - 1);
        self.free_threads.set(self.free_threads.get() + 1);
        self.idle_since[usize::from(place.core)].set(now);
        None
    }

    #[inline]
    fn set_busy(&self, place: Place, busy: u8) {
        self.busy_threads[usize::from(place.core)].set(busy);
        let socket = &mut self.sockets.borrow_mut()[usize::from(place.socket)];
        let core = place.core - place.socket * self.cores_per_socket;
        socket.idle.set(core, busy == 0);
        socket.open.set(core, busy < self.threads_per_core);
    }
}
