//! Lightweight locks, after `lwlock.c` from 9.5 on.
//!
//! The lock's state is one word on one cache line, changed by atomic operations. The rules that
//! shape contention:
//!
//! 1. Nobody is handed the lock. A release wakes waiters, who compete for it again with whoever has
//!    just arrived. So readers can starve a writer.
//! 2. A release wakes the first waiter and, if that is a reader, every reader behind it.
//! 3. After a wake-up, no release wakes anyone until a woken process has run (`release_ok`).
//! 4. A process queues and then tries once more, so as not to miss a release. If that try succeeds
//!    it must take itself off the list while it already holds the lock.
//! 5. The wait list is guarded by a spinlock on the same line, and walking it visits each waiter's
//!    `PGPROC`, which may have to come from another socket.
//!
//! A hold that ends with nobody waiting, on a quiet line, is not released as an event. The lock is
//! booked until that moment, and whoever runs into the booking sleeps as if the holder woke it.
//!
//! With the clock off there is one process, and a lock is always free.

mod stats;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};

use pgsim_core::{Nanos, ProcessId};
pub use stats::Stats;

use crate::accounts::{Op, Overhead, Tranche, add};
use crate::hardware::{Copies, Line, SpinLock, Task};
use crate::trace::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Shared,
    Exclusive,
}

struct Waiter {
    process: ProcessId,
    /// `None` waits only to hear that the lock is free (`LW_WAIT_UNTIL_FREE`).
    mode: Option<Mode>,
    node: Copies,
}

pub struct LwLock {
    /// A buffer's header shares this line with its content lock.
    pub line: Line,
    tranche: Tranche,
    readers: Cell<u32>,
    writer: Cell<Option<ProcessId>>,
    /// By mode: until when a hold that has been released ahead of time still lasts.
    booked: [Cell<Nanos>; 2],
    release_ok: Cell<bool>,
    list_lock: SpinLock,
    waiters: RefCell<Vec<Waiter>>,
}

/// Proof of holding a lock. It is not released on drop, because waking waiters takes time.
#[must_use]
pub struct Held<'l> {
    lock: &'l LwLock,
    mode: Mode,
    since: Nanos,
    /// Taken ahead of global time, so that it can keep nobody out who comes earlier.
    ahead: bool,
    /// Whether it was free at the first try.
    pub immediate: bool,
}

/// What all of a server's LWLocks have in common.
pub struct LwLocks {
    pub stats: [Stats; Tranche::COUNT],
    /// Whether a process finds itself on a wait list by walking it, or by a flag of its own.
    dequeue_walks: bool,
}

impl LwLocks {
    pub fn new(dequeue_walks: bool) -> Self {
        Self { stats: std::array::from_fn(|_| Stats::default()), dequeue_walks }
    }
}

/// A task, as the locks of one server see it.
#[derive(Clone, Copy)]
pub struct Locker<'a, 'm> {
    pub task: &'a Task<'m>,
    pub shared: &'a LwLocks,
}

impl LwLock {
    pub fn new(tranche: Tranche) -> Self {
        Self {
            line: Line::default(),
            tranche,
            readers: Cell::new(0),
            writer: Cell::new(None),
            booked: Default::default(),
            release_ok: Cell::new(true),
            list_lock: SpinLock::default(),
            waiters: RefCell::default(),
        }
    }

    /// Follows `LWLockAcquire`.
    #[inline]
    pub async fn acquire(&self, me: Locker<'_, '_>, mode: Mode) -> Held<'_> {
        if !me.task.clock_on() {
            return self.held(me, mode, true);
        }
        self.count_acquire(me, mode);
        if self.attempt(me, mode).await {
            return self.held(me, mode, true);
        }
        Box::pin(self.wait_for(me, mode)).await;
        self.held(me, mode, false)
    }

    /// Takes the lock shared, without catching up with global time if it sees no contention.
    #[inline]
    pub async fn share_ahead(&self, me: Locker<'_, '_>) -> Held<'_> {
        if !me.task.clock_on() {
            return self.held(me, Mode::Shared, true);
        } else if self.admits(Mode::Shared)
            && self.booked_against(Mode::Shared) <= me.task.now()
            && self.is_quiet(me)
        {
            self.count_acquire(me, Mode::Shared);
            me.task.write_line_ahead(&self.line);
            add(&self.readers, 1);
            return Held { ahead: true, ..self.held(me, Mode::Shared, true) };
        }
        self.acquire(me, Mode::Shared).await
    }

    /// Follows `LWLockConditionalAcquire`, which `LWLOCK_STATS` does not count.
    pub async fn try_exclusive(&self, me: Locker<'_, '_>) -> Option<Held<'_>> {
        let taken = !me.task.clock_on() || self.attempt(me, Mode::Exclusive).await;
        taken.then(|| self.held(me, Mode::Exclusive, true))
    }

    /// Follows `LWLockAcquireOrWait`: takes the lock if it is free, and otherwise only waits until
    /// it is, since its holder may be doing our work for us.
    pub async fn acquire_or_wait(&self, me: Locker<'_, '_>) -> Option<Held<'_>> {
        if let Some(held) = self.try_exclusive(me).await {
            return Some(held);
        }
        let taken = self.queue_and_retry(me, Mode::Exclusive, None).await;
        taken.then(|| self.held(me, Mode::Exclusive, false))
    }

    #[inline]
    fn admits(&self, mode: Mode) -> bool {
        self.writer.get().is_none() && (mode == Mode::Shared || self.readers.get() == 0)
    }

    #[inline]
    fn booked_against(&self, mode: Mode) -> Nanos {
        self.booked[Mode::Exclusive as usize].get().max(match mode {
            Mode::Shared => Nanos::ZERO,
            Mode::Exclusive => self.booked[Mode::Shared as usize].get(),
        })
    }

    #[inline]
    fn is_quiet(&self, me: Locker<'_, '_>) -> bool {
        me.task.may_run_ahead(&self.line) && self.waiters.borrow().is_empty()
    }

    #[inline]
    fn stats<'a>(&self, me: Locker<'a, '_>) -> &'a Stats {
        &me.shared.stats[self.tranche as usize]
    }

    #[inline]
    fn count_acquire(&self, me: Locker<'_, '_>, mode: Mode) {
        add(&self.stats(me).acquires[mode as usize], u64::from(me.task.is_measured()));
    }

    #[inline]
    fn held(&self, me: Locker<'_, '_>, mode: Mode, immediate: bool) -> Held<'_> {
        let since = me.task.now();
        me.task.work(Op::LwLock);
        Held { lock: self, mode, since, ahead: false, immediate }
    }

    /// Follows `LWLockAttemptLock`, which swaps the word even when the lock is not free.
    #[inline]
    async fn attempt(&self, me: Locker<'_, '_>, mode: Mode) -> bool {
        loop {
            me.task.sync().await;
            if me.task.compare_and_swap(&self.line) {
                break;
            }
        }
        let is_free = self.admits(mode) && self.booked_against(mode) <= me.task.now();
        match mode {
            _ if !is_free => {}
            Mode::Shared => add(&self.readers, 1),
            Mode::Exclusive => self.writer.set(Some(me.task.id())),
        }
        is_free
    }

    async fn wait_for(&self, me: Locker<'_, '_>, mode: Mode) {
        while !self.queue_and_retry(me, mode, Some(mode)).await {
            me.task.sync().await;
            me.task.write_line(&self.line);
            self.release_ok.set(true);
            if self.attempt(me, mode).await {
                return;
            }
        }
    }

    /// Rule 4. Returns whether the second try took the lock; if not, the caller has slept.
    async fn queue_and_retry(
        &self,
        me: Locker<'_, '_>,
        mode: Mode,
        waits_as: Option<Mode>,
    ) -> bool {
        self.lock_list(me).await;
        let waiter = Waiter {
            process: me.task.id(),
            mode: waits_as,
            node: Copies::written_at(me.task.place()),
        };
        self.enqueue(me, waiter);
        self.unlock_list(me);
        if self.attempt(me, mode).await {
            self.dequeue_self(me).await;
            return true;
        }
        add(&self.stats(me).blocked, u64::from(me.task.is_measured()));
        me.task.trace(Event::Queues(&self.line, self.tranche, mode));
        let own = self.waiters.borrow().iter().rposition(|waiter| waiter.process == me.task.id());
        if let Some(position) = own.filter(|_| self.admits(mode)) {
            self.waiters.borrow_mut().remove(position);
            let profile = &me.task.machine.profile;
            let woken = self.booked_against(mode) + profile.wake_call + profile.wake_latency;
            me.task.block_until(self.tranche.event(), woken).await;
        } else {
            me.task.sleep(self.tranche.event(), self.writer.get()).await;
        }
        false
    }

    fn enqueue(&self, me: Locker<'_, '_>, waiter: Waiter) {
        let mut waiters = self.waiters.borrow_mut();
        // Linking in changes the neighbour's node too.
        let (neighbour, position) = match waiter.mode {
            Some(_) => (waiters.len().checked_sub(1), waiters.len()),
            None => (Some(0), 0),
        };
        if let Some(neighbour) = neighbour.and_then(|index| waiters.get_mut(index)) {
            visit(me.task, neighbour);
            neighbour.node = waiter.node;
        }
        waiters.insert(position, waiter);
    }

    /// Follows `LWLockDequeueSelf`.
    async fn dequeue_self(&self, me: Locker<'_, '_>) {
        add(&self.stats(me).dequeued_self, u64::from(me.task.is_measured()));
        self.lock_list(me).await;
        let position = self.waiters.borrow_mut().iter_mut().position(|waiter| {
            if me.shared.dequeue_walks {
                visit(me.task, waiter);
            }
            waiter.process == me.task.id()
        });
        if let Some(position) = position {
            self.waiters.borrow_mut().remove(position);
        }
        self.unlock_list(me);
        if position.is_none() {
            // A release has already chosen us, and its wake-up must be absorbed.
            self.release_ok.set(true);
            me.task.sleep(self.tranche.event(), None).await;
        }
    }

    /// Follows `LWLockWakeup`: rules 2 and 3.
    async fn wake_waiters(&self, me: Locker<'_, '_>) {
        self.lock_list(me).await;
        let mut woken = Vec::new();
        let (mut will_retry, mut done) = (false, false);
        self.waiters.borrow_mut().retain_mut(|waiter| {
            if done {
                return true;
            }
            visit(me.task, waiter);
            let is_writer = waiter.mode == Some(Mode::Exclusive);
            if will_retry && is_writer {
                return true;
            }
            woken.push(waiter.process);
            will_retry |= waiter.mode.is_some();
            done = is_writer;
            false
        });
        self.release_ok.set(!will_retry);
        self.unlock_list(me);
        woken.into_iter().for_each(|process| me.task.wake(process));
    }

    async fn lock_list(&self, me: Locker<'_, '_>) {
        let delays = self.list_lock.lock(me.task, &self.line).await;
        add(&self.stats(me).spin_delays, u64::from(delays) * u64::from(me.task.is_measured()));
    }

    fn unlock_list(&self, me: Locker<'_, '_>) {
        self.list_lock.unlock(me.task);
    }
}

/// Rule 5: reads one waiter's node, from this socket's L3 if it has been here since it changed.
fn visit(me: &Task<'_>, waiter: &mut Waiter) {
    if waiter.process != me.id() {
        let profile = &me.machine.profile;
        let is_near = waiter.node.has(me.place());
        me.stall(
            Overhead::LineTransfer,
            if is_near { profile.l3_latency } else { me.machine.topology.far_transfer },
        );
        waiter.node = waiter.node.with(me.place());
    }
}

impl Held<'_> {
    /// Follows `LWLockRelease`.
    #[inline]
    pub async fn release(self, me: Locker<'_, '_>) {
        let lock = self.lock;
        if !me.task.clock_on() {
            return;
        }
        if lock.is_quiet(me) {
            me.task.write_line_ahead(&lock.line);
            if !self.ahead {
                let booked = &lock.booked[self.mode as usize];
                booked.set(booked.get().max(me.task.now()));
            }
        } else {
            me.task.sync().await;
            me.task.write_line(&lock.line);
        }
        me.task.trace(Event::Releases(&lock.line, lock.tranche, self.mode, self.since));
        match self.mode {
            Mode::Shared => lock.readers.set(lock.readers.get() - 1),
            Mode::Exclusive => lock.writer.set(None),
        }
        if me.task.is_measured() {
            add(&lock.stats(me).holds[self.mode as usize], 1);
            add(&lock.stats(me).held_for[self.mode as usize], me.task.now() - self.since);
        }
        if lock.readers.get() == 0 && lock.release_ok.get() && !lock.waiters.borrow().is_empty() {
            Box::pin(lock.wake_waiters(me)).await;
        }
    }
}
