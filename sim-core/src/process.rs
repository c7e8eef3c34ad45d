//! The shared clock and event queue, and each process's view of them.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::future::poll_fn;
use std::task::Poll;

use crate::Nanos;

/// Processes are numbered from 0 in the order they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProcessId(pub u32);

impl ProcessId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Why a process is parked. It is read only to explain a stalled run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub what: &'static str,
    pub holder: Option<ProcessId>,
}

/// How a park ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Woken {
    ByAnother,
    ByDeadline,
}

/// A time, an arrival number that breaks ties, and a process, packed so that one comparison
/// orders two events.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event(u128);

const PROCESS_BITS: u32 = 20;

impl Event {
    #[inline]
    fn time(self) -> Nanos {
        Nanos((self.0 >> 64) as u64)
    }

    #[inline]
    fn process(self) -> ProcessId {
        ProcessId(self.0 as u32 & ((1 << PROCESS_BITS) - 1))
    }
}

#[derive(Default)]
struct Slot {
    parked: Option<Wait>,
    /// A wake-up that the process has not yet consumed.
    wake_at: Option<Nanos>,
    /// The event that ends a park at its deadline.
    alarm: Option<Event>,
}

#[derive(Default)]
struct Agenda {
    queue: BinaryHeap<Reverse<Event>>,
    /// The event of the process that has just yielded. Holding it back lets one sift of the
    /// heap both add it and remove the earliest.
    yielded: Option<Event>,
    /// Alarms that a wake-up overtook, to be dropped when they reach the front.
    cancelled: BinaryHeap<Reverse<Event>>,
    arrivals: u64,
    slots: Vec<Slot>,
}

impl Agenda {
    #[inline]
    fn event(&mut self, time: Nanos, process: ProcessId) -> Event {
        self.arrivals += 1;
        Event(
            u128::from(time.0) << 64
                | u128::from(self.arrivals << PROCESS_BITS)
                | u128::from(process.0),
        )
    }

    #[inline]
    fn pop(&mut self) -> Option<Event> {
        let Some(yielded) = self.yielded.take() else {
            return self.queue.pop().map(|event| event.0);
        };
        match self.queue.peek_mut() {
            Some(mut first) if first.0 < yielded => Some(std::mem::replace(&mut first.0, yielded)),
            _ => Some(yielded),
        }
    }
}

/// One simulation's clock and event queue.
#[derive(Default)]
pub struct Sim {
    now: Cell<Nanos>,
    stopped: Cell<bool>,
    agenda: RefCell<Agenda>,
    names: RefCell<Vec<String>>,
}

impl Sim {
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a process, whose clock starts at the present.
    pub fn process(&self, name: impl Into<String>) -> Process<'_> {
        let slots = &mut self.agenda.borrow_mut().slots;
        assert!(slots.len() < 1 << PROCESS_BITS, "too many processes");
        let id = ProcessId(slots.len() as u32);
        slots.push(Slot::default());
        self.names.borrow_mut().push(name.into());
        Process { sim: self, id, clock: Cell::new(self.now()) }
    }

    /// Global time: no process will ever act earlier than this.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now.get()
    }

    /// Ends `process`'s park at `time`. If it is not parked, its next park ends then instead,
    /// so that a wake-up is never lost. Several wake-ups before one park count as the first.
    #[inline]
    pub fn wake(&self, process: ProcessId, time: Nanos) {
        assert!(time >= self.now(), "time never goes back");
        let agenda = &mut *self.agenda.borrow_mut();
        let slot = &mut agenda.slots[process.index()];
        if slot.wake_at.is_some() {
            return;
        }
        slot.wake_at = Some(time);
        if slot.parked.is_none() || slot.alarm.is_some_and(|alarm| alarm.time() <= time) {
            return;
        }
        agenda.cancelled.extend(slot.alarm.take().map(Reverse));
        let event = agenda.event(time, process);
        agenda.queue.push(Reverse(event));
    }

    /// Ends the run once the current process yields, whatever the others are doing.
    pub fn stop(&self) {
        self.stopped.set(true);
    }

    /// How many events have gone through the queue.
    pub fn events(&self) -> u64 {
        self.agenda.borrow().arrivals
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.get()
    }

    pub(crate) fn schedule(&self, process: ProcessId, time: Nanos) {
        let agenda = &mut *self.agenda.borrow_mut();
        let event = agenda.event(time, process);
        agenda.queue.push(Reverse(event));
    }

    /// Moves global time to the earliest event, and says whose it is.
    #[inline]
    pub(crate) fn next(&self) -> Option<ProcessId> {
        let agenda = &mut *self.agenda.borrow_mut();
        loop {
            let event = agenda.pop()?;
            if agenda.cancelled.peek() == Some(&Reverse(event)) {
                agenda.cancelled.pop();
                continue;
            }
            debug_assert!(event.time() >= self.now(), "time never goes back");
            self.now.set(event.time());
            return Some(event.process());
        }
    }

    pub(crate) fn name(&self, process: ProcessId) -> String {
        self.names.borrow()[process.index()].clone()
    }

    /// What `process` is parked for, if neither a wake-up nor a deadline is on its way.
    pub(crate) fn endless_wait(&self, process: ProcessId) -> Option<Wait> {
        let slot = &self.agenda.borrow().slots[process.index()];
        slot.parked.filter(|_| slot.wake_at.is_none() && slot.alarm.is_none())
    }
}

/// One process's handle on the simulation. Its clock is never behind global time while it runs.
pub struct Process<'s> {
    sim: &'s Sim,
    id: ProcessId,
    clock: Cell<Nanos>,
}

impl<'s> Process<'s> {
    #[inline]
    pub fn id(&self) -> ProcessId {
        self.id
    }

    #[inline]
    pub fn sim(&self) -> &'s Sim {
        self.sim
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        self.clock.get()
    }

    /// Spends time on something that no other process can see.
    #[inline]
    pub fn advance(&self, duration: Nanos) {
        self.clock.set(self.clock.get() + duration);
    }

    /// How far this process has run ahead of global time.
    #[inline]
    pub fn lead(&self) -> Nanos {
        self.now() - self.sim.now()
    }

    /// Lets everything that is due by this process's clock happen first. Afterwards global time
    /// equals its clock. The queue is skipped when nothing else is due.
    #[inline]
    pub fn sync(&self) -> impl Future<Output = ()> {
        let mut yielded = false;
        poll_fn(move |_| {
            if yielded || !self.must_yield() {
                return Poll::Ready(());
            }
            yielded = true;
            Poll::Pending
        })
    }

    #[inline]
    fn must_yield(&self) -> bool {
        let agenda = &mut *self.sim.agenda.borrow_mut();
        let now = self.now();
        // A process that is alone yields after a sleep, so that the executor can notice a stall.
        let is_due = match agenda.queue.peek() {
            Some(first) => first.0.time() <= now,
            None => self.lead() >= Nanos::from_millis(1),
        };
        if is_due || self.sim.is_stopped() {
            agenda.yielded = Some(agenda.event(now, self.id));
            return true;
        }
        self.sim.now.set(now);
        false
    }

    /// Sleeps until another process [wakes](Sim::wake) this one. The caller has just synced.
    #[inline]
    pub fn park(&self, wait: Wait) -> impl Future<Output = Woken> {
        self.park_until(wait, Nanos::NEVER)
    }

    /// As [`park`](Self::park), but no later than `deadline`. A wake-up that is due after the
    /// deadline is kept for the next park.
    #[inline]
    pub fn park_until(&self, wait: Wait, deadline: Nanos) -> impl Future<Output = Woken> {
        let mut parked = false;
        poll_fn(move |_| {
            if parked {
                return Poll::Ready(self.unpark());
            }
            parked = true;
            self.begin_park(wait, deadline);
            Poll::Pending
        })
    }

    fn begin_park(&self, wait: Wait, deadline: Nanos) {
        debug_assert_eq!(self.lead(), Nanos::ZERO, "a process syncs before it parks");
        let agenda = &mut *self.sim.agenda.borrow_mut();
        let slot = &mut agenda.slots[self.id.index()];
        slot.parked = Some(wait);
        let end = slot.wake_at.map_or(deadline, |time| time.min(deadline));
        if end < Nanos::NEVER {
            let event = agenda.event(end.max(self.now()), self.id);
            agenda.slots[self.id.index()].alarm = Some(event);
            agenda.yielded = Some(event);
        }
    }

    fn unpark(&self) -> Woken {
        let now = self.sim.now();
        self.clock.set(now);
        let slot = &mut self.sim.agenda.borrow_mut().slots[self.id.index()];
        (slot.parked, slot.alarm) = (None, None);
        match slot.wake_at.take_if(|time| *time <= now) {
            Some(_) => Woken::ByAnother,
            None => Woken::ByDeadline,
        }
    }
}
