//! One thread of the operating system: it works, sleeps, is woken, and queues for a CPU.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::{Poll, ready};

use pgsim_core::{Nanos, Process, ProcessId, Soon, Wait, Woken};
use prefetch_index::prefetch_index;

use super::scheduler::{Seat, Waking};
use super::work::Pace;
use super::{Machine, Place};
use crate::accounts::{Ledger, Overhead, Reading, WaitEvent, add};
use crate::trace::{Event, Recorder};

/// The part of a task that other tasks act on.
#[derive(Default)]
pub(super) struct Sleeper {
    /// Where it went to sleep.
    asleep: Option<Place>,
    /// A wake-up that came while it was awake, as a semaphore would keep it.
    posted: Option<Nanos>,
    /// The thread that was handed to it in the run queue.
    handed: Seat,
    waker: Option<Seat>,
}

pub struct Task<'m> {
    pub machine: &'m Machine<'m>,
    pub(super) process: Process<'m>,
    pub(super) ledger: &'m Ledger,
    pub(super) pace: Pace,
    recorder: Option<&'m Recorder>,
    seat: Cell<Seat>,
    /// When the load balancer next looks at it.
    balance_at: Cell<Nanos>,
    /// When it last got onto a CPU, or left one.
    switched_at: Cell<Nanos>,
    /// What it is off its CPU for.
    waiting: Cell<Option<WaitEvent>>,
    clock_on: bool,
    measure_from: Nanos,
}

impl<'m> Task<'m> {
    /// A task that is not yet on a CPU: its code begins with [`start`](Self::start).
    pub fn new(machine: &'m Machine<'m>, ledger: &'m Ledger, name: String) -> Self {
        let process = machine.sim.process(name.as_str());
        let own_ledger = machine.recorder.and_then(|it| it.enrol(process.id(), &name));
        machine.sleepers.borrow_mut().resize_with(process.id().index() + 1, Sleeper::default);
        let nth = machine.tasks_made.replace(machine.tasks_made.get() + 1);
        Self {
            machine,
            process,
            ledger: own_ledger.unwrap_or(ledger),
            recorder: machine.recorder,
            seat: Cell::new(machine.scheduler.birthplace(nth)),
            balance_at: Cell::default(),
            switched_at: Cell::default(),
            waiting: Cell::new(Some(WaitEvent::Idle)),
            pace: Pace::new(&machine.timing),
            clock_on: machine.timing.clock_on,
            measure_from: machine.timing.measure_from,
        }
    }

    /// Moves a new task to the clients' own machine, if they have one.
    pub fn among_clients(self) -> Self {
        if self.machine.profile.client_round_trip > Nanos::ZERO {
            self.seat.set(self.machine.scheduler.elsewhere());
        }
        self
    }

    pub fn process(&self) -> &Process<'m> {
        &self.process
    }

    #[inline]
    pub fn id(&self) -> ProcessId {
        self.process.id()
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        self.process.now()
    }

    #[inline]
    pub fn place(&self) -> Place {
        self.seat.get().place
    }

    #[inline]
    pub fn clock_on(&self) -> bool {
        self.clock_on
    }

    #[inline]
    pub fn is_traced(&self) -> bool {
        self.recorder.is_some()
    }

    /// Tells the recorder, if there is one.
    #[inline]
    pub fn trace(&self, event: Event<'_>) {
        if let Some(recorder) = self.recorder {
            // Without `black_box` the event would be put together before the test.
            recorder.record(self, std::hint::black_box(event));
        }
    }

    /// Whether the warm-up is over.
    #[inline]
    pub fn is_measured(&self) -> bool {
        self.now() >= self.measure_from
    }

    /// Catches up with global time; see [`Process::sync`].
    #[inline(always)]
    pub fn sync(&self) -> impl Future<Output = ()> {
        let mut yielded = false;
        poll_fn(
            #[inline(always)]
            move |_| {
                ready!(self.process.poll_sync(&mut yielded));
                if yielded {
                    self.find_pace();
                }
                Poll::Ready(())
            },
        )
    }

    /// Books the time from `start` until now, less any part in the warm-up.
    #[inline]
    fn book(&self, account: &Cell<Nanos>, start: Nanos) {
        add(account, self.now().since(start.max(self.measure_from)));
    }

    /// Corrects a reading of its ledger to the moment `now`. A wait is booked only when it ends,
    /// and work and timers as soon as they begin.
    pub fn bring_up_to(&self, now: Nanos, reading: &mut Reading) {
        let booked = self.now().max(self.measure_from);
        reading.add(self.waiting.get(), now.since(booked).seconds() - booked.since(now).seconds());
    }

    #[inline]
    pub(super) fn spend(&self, account: &Cell<Nanos>, duration: Nanos) {
        let start = self.now();
        self.process.advance(duration);
        self.book(account, start);
    }

    /// Gets onto a CPU for the first time.
    pub async fn start(&self) {
        if self.clock_on {
            self.take_cpu().await;
        }
    }

    /// Leaves the CPU for good.
    pub async fn exit(&self) {
        if self.clock_on {
            self.sync().await;
            self.leave_cpu(WaitEvent::Idle);
        }
    }

    /// Wakes `sleeper`. If it is not asleep yet, its next sleep ends at once.
    pub fn wake(&self, sleeper: ProcessId) {
        self.trace(Event::Wakes(sleeper));
        let profile = &self.machine.profile;
        let state = &mut self.machine.sleepers.borrow_mut()[sleeper.index()];
        if let Some(place) = state.asleep.take() {
            state.waker = Some(self.seat.get());
            let interrupts = profile.wake_interrupt > Nanos::ZERO
                && self.machine.scheduler.idle_for(place, self.now()) > profile.deep_idle_after;
            let interrupt = if interrupts { profile.wake_interrupt } else { Nanos::ZERO };
            self.stall(Overhead::WakeUp, profile.wake_call + interrupt);
            self.machine.sim.wake(sleeper, self.now() + profile.wake_latency);
        } else {
            state.posted.get_or_insert(self.now());
        }
    }

    /// Asks our own CPU for what waking `sleeper` will touch.
    #[inline]
    pub fn expect_to_wake(&self, sleeper: ProcessId) {
        prefetch_index(&*self.machine.sleepers.borrow(), sleeper.index());
        self.machine.sim.expect(sleeper);
    }

    pub fn wake_all(&self, sleepers: &[ProcessId]) {
        sleepers.iter().for_each(|sleeper| self.expect_to_wake(*sleeper));
        sleepers.iter().for_each(|sleeper| self.wake(*sleeper));
    }

    /// Sleeps until another task [wakes](Self::wake) this one.
    #[inline]
    pub fn sleep(
        &self,
        event: WaitEvent,
        holder: Option<ProcessId>,
    ) -> impl Future<Output = Woken> {
        self.sleep_until(event, holder, Nanos::NEVER)
    }

    /// As [`sleep`](Self::sleep), but no later than `deadline`.
    pub async fn sleep_until(
        &self,
        event: WaitEvent,
        holder: Option<ProcessId>,
        deadline: Nanos,
    ) -> Woken {
        self.sync().await;
        let (start, account) = (self.now(), &self.ledger.waits[event as usize]);
        if let Some(posted) = self.with_sleeper(|me| me.posted.take()) {
            self.spend(account, posted.since(start));
            self.trace(Event::Lingered(event, start));
            return Woken::ByAnother;
        }
        self.with_sleeper(|me| me.asleep = Some(self.place()));
        self.leave_cpu(event);
        let wait = Wait { what: event.label(), holder };
        let mut woken = self.process.park_until(wait, deadline).await;
        if woken == Woken::ByDeadline && self.with_sleeper(|me| me.asleep.take()).is_none() {
            woken = self.process.park(wait).await; // A wake-up was already on its way.
        }
        self.book(account, start);
        self.take_cpu().await;
        woken
    }

    /// A background process's sleep on its latch, after which it looks for work anyway. So a
    /// wake-up that came too late to end it is dropped, and cannot end a wait for a lock instead.
    pub async fn idle_until(&self, deadline: Nanos) {
        self.sleep_until(WaitEvent::Idle, None, deadline).await;
        self.with_sleeper(|me| me.posted = None);
    }

    /// Sleeps until `end`, whoever tries to wake it: a timer, or I/O.
    pub fn block_until(&self, event: WaitEvent, end: Nanos) -> impl Future<Output = ()> {
        self.block(event, end, false)
    }

    /// As [`block_until`](Self::block_until), for a flush of the WAL disk.
    pub fn await_flush(&self, end: Nanos) -> impl Future<Output = ()> {
        self.block(WaitEvent::WalSync, end, self.machine.profile.flush_interrupts_one_cpu)
    }

    async fn block(&self, event: WaitEvent, end: Nanos, follows_interrupt: bool) {
        if !self.clock_on || end <= self.now() {
            return;
        }
        self.sync().await;
        self.leave_cpu(event);
        self.spend(&self.ledger.waits[event as usize], end - self.now());
        self.sync().await;
        if follows_interrupt && let Some(seat) = self.machine.scheduler.interrupted_if_free() {
            self.seat.set(seat);
        }
        self.take_cpu().await;
    }

    /// Whether a long stretch of work should call [`share_cpu`](Self::share_cpu) now.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.now().since(self.switched_at.get()) > self.machine.profile.time_slice
    }

    /// Ends a time slice: goes to the back of the run queue, if there is one, or to an idle core.
    pub async fn share_cpu(&self) {
        self.sync().await;
        self.switched_at.set(self.now());
        self.find_pace();
        let scheduler = &self.machine.scheduler;
        if scheduler.has_queue() || scheduler.would_move(self.seat.get()) {
            self.leave_cpu(WaitEvent::Runnable);
            self.take_cpu().await;
        }
    }

    #[inline]
    fn with_sleeper<T>(&self, action: impl FnOnce(&mut Sleeper) -> T) -> T {
        action(&mut self.machine.sleepers.borrow_mut()[self.id().index()])
    }

    #[inline]
    fn leave_cpu(&self, event: WaitEvent) {
        self.trace(Event::LeavesCpu(event));
        self.waiting.set(Some(event));
        self.switched_at.set(self.now());
        if let Some(next) = self.machine.scheduler.leave(self.seat.get(), self.now()) {
            self.machine.sleepers.borrow_mut()[next.index()].handed = self.seat.get();
            self.machine.sim.wake(next, self.now());
        }
    }

    #[inline(always)]
    fn take_cpu(&self) -> impl Future<Output = ()> {
        let start = self.now();
        Soon::unless(self.take_free_cpu(), move || async move {
            self.waiting.set(Some(WaitEvent::Runnable));
            self.process.park(Wait { what: "a CPU", holder: None }).await;
            self.switch_in(self.with_sleeper(|me| me.handed), start);
            self.stall(Overhead::ContextSwitch, self.machine.profile.cache_refill);
        })
    }

    /// Returns false if it had to join a run queue.
    fn take_free_cpu(&self) -> bool {
        self.trace(Event::SeeksCpu);
        let (profile, start) = (&self.machine.profile, self.now());
        let is_balanced = start >= self.balance_at.get();
        if is_balanced {
            self.balance_at.set(start + profile.time_slice);
        }
        let waker = self.with_sleeper(|me| me.waker.take());
        let waking =
            Waking { last: self.seat.get(), left_at: self.switched_at.get(), waker, is_balanced };
        let entered = self.machine.scheduler.enter(self.id(), waking, start);
        let Some((seat, idle)) = entered else { return false };
        if idle > profile.deep_idle_after {
            self.process.advance(profile.deep_idle_exit);
        }
        self.switch_in(seat, start);
        true
    }

    #[inline]
    fn switch_in(&self, seat: Seat, runnable_since: Nanos) {
        self.seat.set(seat);
        self.book(&self.ledger.waits[WaitEvent::Runnable as usize], runnable_since);
        self.switched_at.set(self.now());
        self.waiting.set(None);
        self.trace(Event::Runs);
        self.find_pace();
        let profile = &self.machine.profile;
        let is_cold = self.machine.scheduler.finds_cold(self.id(), seat.place);
        let refill = if is_cold { profile.core_refill } else { Nanos::ZERO };
        self.stall(Overhead::ContextSwitch, profile.context_switch + refill);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::accounts::Op;
    use crate::hardware::testing::{bare_profile, run_tasks};

    /// How long `tasks` take to do 100 ms of work each, on one socket of two cores.
    fn makespan(tasks: u32, threads_per_core: u32) -> f64 {
        let profile =
            crate::hardware::Profile { cores_per_socket: 2, threads_per_core, ..bare_profile() };
        let end = run_tasks(&profile, tasks, &(), async |me, ()| {
            for _ in 0..1000 {
                me.work_times(Op::Operator, 100);
                me.share_cpu().await;
            }
        });
        end.millis()
    }

    #[test]
    fn work_is_conserved_across_cores_siblings_and_run_queues() {
        for (tasks, threads, expected) in
            [(2, 1, 100.0), (6, 1, 300.0), (2, 2, 100.0), (4, 2, 160.0), (8, 2, 320.0)]
        {
            let actual = makespan(tasks, threads);
            assert!((actual / expected - 1.0).abs() < 0.01, "{tasks} on {threads}: {actual} ms");
        }
    }

    /// The microseconds in which two tasks each work 100 times for 10, and wake the other.
    fn rally(cores_per_socket: u32, threads_per_core: u32) -> u64 {
        let profile = crate::hardware::Profile {
            cores_per_socket,
            threads_per_core,
            core_refill: Nanos::from_micros(5),
            // So that the waker is asleep by then, and slows no sibling.
            wake_latency: Nanos(10),
            ..bare_profile()
        };
        let end = run_tasks(&profile, 2, &(), async |me, ()| {
            let other = ProcessId(1 - me.id().0);
            for turn in 0..100 {
                if turn + me.id().0 > 0 {
                    me.sleep(WaitEvent::ClientRead, None).await;
                }
                me.work_times(Op::Operator, 10);
                me.sync().await;
                me.wake(other);
            }
        });
        end.0 / 1000
    }

    #[test]
    fn tasks_that_take_turns_refill_a_core_only_if_they_must_share_it() {
        for (cores, threads, expected) in [(2, 1, 2000), (2, 2, 2000), (1, 1, 3000), (1, 2, 3000)] {
            let actual = rally(cores, threads);
            assert!(actual.abs_diff(expected) <= 10, "{cores} cores of {threads}: {actual} us");
        }
    }

    #[test]
    fn a_wake_up_that_finds_an_idler_in_the_run_queue_ends_no_later_sleep() {
        let profile =
            crate::hardware::Profile { cores_per_socket: 1, threads_per_core: 1, ..bare_profile() };
        let end = run_tasks(&profile, 2, &(), async |me, ()| {
            if me.id() == ProcessId(0) {
                me.idle_until(Nanos::from_micros(10)).await;
                me.sleep_until(WaitEvent::ClientRead, None, Nanos::from_micros(500)).await;
            } else {
                me.work_times(Op::Operator, 20);
                me.sync().await;
                me.wake(ProcessId(0));
            }
        });
        assert_eq!(end, Nanos::from_micros(500));
    }

    #[test]
    fn a_disk_with_one_queue_draws_whoever_it_wakes_to_its_cpu_if_that_is_free() {
        for (one_queue, is_free, expected) in [(true, true, 0), (true, false, 1), (false, true, 1)]
        {
            let profile =
                crate::hardware::Profile { flush_interrupts_one_cpu: one_queue, ..bare_profile() };
            run_tasks(&profile, 2, &(), async |me, ()| {
                if me.id() == ProcessId(0) {
                    me.work_times(Op::Operator, if is_free { 10 } else { 200 });
                } else {
                    me.await_flush(Nanos::from_micros(100)).await;
                    assert_eq!(me.place().core, expected, "{one_queue} {is_free}");
                }
            });
        }
    }

    #[test]
    fn a_wake_up_costs_the_waker_the_path_and_the_sleeping_core() {
        let micros = Nanos::from_micros;
        let profile = crate::hardware::Profile {
            wake_call: micros(1),
            wake_latency: micros(4),
            deep_idle_after: micros(100),
            deep_idle_exit: micros(30),
            wake_interrupt: micros(8),
            ..bare_profile()
        };
        for (delay, expected) in [(50, 55), (500, 543)] {
            let end = run_tasks(&profile, 2, &(), async |me, ()| {
                if me.id() == ProcessId(0) {
                    me.sleep(WaitEvent::ClientRead, None).await;
                } else {
                    me.work_times(Op::Operator, delay);
                    me.sync().await;
                    me.wake(ProcessId(0));
                }
            });
            assert_eq!(end, micros(expected));
        }
    }
}
