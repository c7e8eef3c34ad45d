//! The shared clock and event queue, and each process's view of them.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::Poll;

use prefetch_index::prefetch_index;

use crate::Nanos;
use crate::calendar::Calendar;

/// How long a process may go on without yielding when no other has an event.
const ALONE_FOR: Nanos = Nanos::from_millis(1);
/// With more processes than this, they no longer stay in our own CPU's nearest caches.
pub(crate) const CROWD: usize = 1000;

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

#[derive(Default)]
struct Slot {
    parked: Option<Wait>,
    /// A wake-up that the process has not yet consumed.
    wake_at: Option<Nanos>,
    /// In a [`CROWD`]: the addresses of the [boxed](Process::boxed) calls that it waits in, or 0.
    boxes: [usize; 3],
}

#[derive(Default)]
struct Agenda {
    calendar: Calendar,
    slots: Vec<Slot>,
}

/// One simulation's clock and event queue.
#[derive(Default)]
pub struct Sim {
    now: Cell<Nanos>,
    /// The running process has nobody to wait for at any time before this.
    clear_until: Cell<Nanos>,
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
        let agenda = &mut *self.agenda.borrow_mut();
        agenda.slots.push(Slot::default());
        self.names.borrow_mut().push(name.into());
        Process { sim: self, id: agenda.calendar.add_process(), clock: Cell::new(self.now()) }
    }

    /// Global time: no process will ever act earlier than this.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now.get()
    }

    /// Ends `process`'s park at `time`. If it is not parked, its next park ends then instead,
    /// so that a wake-up is never lost. Several wake-ups before one park count as the first.
    pub fn wake(&self, process: ProcessId, time: Nanos) {
        assert!(time >= self.now(), "time never goes back");
        let Agenda { calendar, slots } = &mut *self.agenda.borrow_mut();
        let slot = &mut slots[process.index()];
        if slot.wake_at.is_some() {
            return;
        }
        slot.wake_at = Some(time);
        match calendar.due(process) {
            _ if slot.parked.is_none() => return,
            Some(deadline) if deadline <= time => return,
            Some(_) => calendar.cancel(process),
            None => {}
        }
        calendar.add(process, time);
        self.clear_until.set(self.clear_until.get().min(time));
    }

    /// Asks our own CPU for what [waking](Self::wake) `process` will touch.
    #[inline]
    pub fn expect(&self, process: ProcessId) {
        let agenda = self.agenda.borrow();
        prefetch_index(&agenda.slots, process.index());
        agenda.calendar.expect(process);
    }

    /// Ends the run once the current process yields, whatever the others are doing.
    pub fn stop(&self) {
        self.stopped.set(true);
        self.clear_until.set(Nanos::ZERO);
    }

    /// How many events have gone through the queue.
    pub fn events(&self) -> u64 {
        self.agenda.borrow().calendar.arrivals()
    }

    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.get()
    }

    /// For a process that is new, or is about to yield.
    pub(crate) fn schedule(&self, process: ProcessId, time: Nanos) {
        self.agenda.borrow_mut().calendar.add(process, time);
    }

    fn note_box(&self, process: ProcessId, address: usize) {
        let slots = &mut self.agenda.borrow_mut().slots;
        if slots.len() > CROWD {
            let boxes = &mut slots[process.index()].boxes;
            *boxes = [address, boxes[0], boxes[1]];
        }
    }

    /// Moves global time to the earliest event, and says whose it is.
    #[inline]
    pub(crate) fn next(&self) -> Option<ProcessId> {
        let calendar = &mut self.agenda.borrow_mut().calendar;
        let (process, time) = calendar.take_first()?;
        debug_assert!(time >= self.now(), "time never goes back");
        self.now.set(time);
        // A process that is alone yields now and then, so that the executor can notice a stall.
        let next = if calendar.is_empty() { time + ALONE_FOR } else { calendar.first_time() };
        self.clear_until.set(next);
        Some(process)
    }

    /// Who will run next, unless the running process wakes another for sooner, and its boxes.
    #[inline]
    pub(crate) fn expect_next(&self) -> Option<(ProcessId, [usize; 3])> {
        let Agenda { calendar, slots } = &mut *self.agenda.borrow_mut();
        calendar.first().map(|next| (next, std::mem::take(&mut slots[next.index()].boxes)))
    }

    /// Who may run after that. Our own CPU is asked for its slot and its event.
    #[inline]
    pub(crate) fn expect_second(&self) -> Option<ProcessId> {
        self.agenda.borrow().calendar.second().inspect(|second| self.expect(*second))
    }

    pub fn name(&self, process: ProcessId) -> String {
        self.names.borrow()[process.index()].clone()
    }

    /// What `process` is parked for, if neither a wake-up nor a deadline is on its way.
    pub(crate) fn endless_wait(&self, process: ProcessId) -> Option<Wait> {
        let agenda = self.agenda.borrow();
        agenda.slots[process.index()].parked.filter(|_| agenda.calendar.due(process).is_none())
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
        poll_fn(
            #[inline(always)]
            move |_| self.poll_sync(&mut yielded),
        )
    }

    /// [`sync`](Self::sync), for a future that is written by hand. `yielded` starts as false.
    #[inline(always)]
    pub fn poll_sync(&self, yielded: &mut bool) -> Poll<()> {
        if *yielded || self.try_sync() {
            return Poll::Ready(());
        }
        self.sim.schedule(self.id, self.now());
        *yielded = true;
        Poll::Pending
    }

    /// Syncs if that means no waiting.
    #[inline(always)]
    pub fn try_sync(&self) -> bool {
        let is_first = self.now() < self.sim.clear_until.get();
        if is_first {
            self.sim.now.set(self.now());
        }
        is_first
    }

    /// `Box::pin`, for a call that will wait many times. In a crowd of processes, our own CPU is
    /// asked for the box before each resumption.
    pub fn boxed<F: Future>(&self, call: F) -> impl Future<Output = F::Output> {
        let mut call = Box::pin(call);
        poll_fn(move |context| {
            let poll = call.as_mut().poll(context);
            if poll.is_pending() {
                self.sim.note_box(self.id, std::ptr::from_ref(&*call).addr());
            }
            poll
        })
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
        let Agenda { calendar, slots } = &mut *self.sim.agenda.borrow_mut();
        let slot = &mut slots[self.id.index()];
        slot.parked = Some(wait);
        let end = slot.wake_at.map_or(deadline, |time| time.min(deadline));
        if end < Nanos::NEVER {
            calendar.add(self.id, end.max(self.now()));
        }
    }

    #[inline]
    fn unpark(&self) -> Woken {
        let now = self.sim.now();
        self.clock.set(now);
        let slot = &mut self.sim.agenda.borrow_mut().slots[self.id.index()];
        slot.parked = None;
        match slot.wake_at.take_if(|time| *time <= now) {
            Some(_) => Woken::ByAnother,
            None => Woken::ByDeadline,
        }
    }
}
