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
mod tuning;
mod waiting;

use std::cell::{Cell, OnceCell};

use pgsim_core::{Nanos, ProcessId, Soon};
pub use stats::Stats;
pub use tuning::Tunings;
use waiting::WaitList;

use crate::accounts::{Op, Tranche, add};
use crate::hardware::{Line, Task};
use crate::trace::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Shared,
    Exclusive,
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
    /// Most locks, the buffers' above all, never need this.
    extras: OnceCell<Box<Extras>>,
}

#[derive(Default)]
struct Extras {
    list: WaitList,
    /// The other locks that `lock.NAME.partitions` has split this one into.
    parts: OnceCell<Vec<LwLock>>,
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

/// A lock that has been found [open to readers](LwLock::open_to_readers), since the last wait.
pub struct Open<'l>(&'l LwLock);

impl Open<'_> {
    /// Holds the lock shared for `step`. Nobody else runs meanwhile, so it need not be written down.
    #[inline(always)]
    pub fn share_for<T>(self, me: Locker<'_, '_>, step: impl FnOnce() -> T) -> T {
        let held = self.0.enter_ahead(me);
        let result = step();
        held.end_scaling(me);
        held.count(me);
        result
    }
}

/// What all of a server's LWLocks have in common.
pub struct LwLocks {
    pub stats: [Stats; Tranche::COUNT],
    /// Whether a process finds itself on a wait list by walking it, or by a flag of its own.
    dequeue_walks: bool,
    /// `None` while every lock is as PostgreSQL has it.
    tunings: Option<Box<Tunings>>,
}

impl LwLocks {
    pub fn new(dequeue_walks: bool) -> Self {
        Self { stats: std::array::from_fn(|_| Stats::default()), dequeue_walks, tunings: None }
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
            extras: OnceCell::new(),
        }
    }

    /// Follows `LWLockAcquire`.
    #[inline(always)]
    pub fn acquire<'l>(&'l self, me: Locker<'_, '_>, mode: Mode) -> impl Future<Output = Held<'l>> {
        Soon::or(self.acquire_at_once(me, mode), move || self.acquire_in_turn(me, mode))
    }

    /// Takes the lock if no other process is due first, and nobody has the lock or its line.
    fn acquire_at_once(&self, me: Locker<'_, '_>, mode: Mode) -> Option<Held<'_>> {
        if !me.task.clock_on() {
            return Some(self.held_untimed(mode));
        }
        let lock = self.part(me, mode);
        if !lock.is_free(mode, me.task.now()) || !me.task.write_line_at_once(&lock.line) {
            return None;
        }
        lock.count_acquire(me, mode);
        lock.enter(me, mode);
        Some(lock.held(me, mode, true))
    }

    async fn acquire_in_turn(&self, me: Locker<'_, '_>, mode: Mode) -> Held<'_> {
        let lock = self.part(me, mode);
        lock.count_acquire(me, mode);
        // `attempt`, spelled out to spare the most travelled path a level of futures.
        let immediate = loop {
            me.task.sync().await;
            if let Some(is_taken) = lock.swap(me, mode) {
                break is_taken;
            }
        };
        if !immediate {
            Soon::later(lock.wait_for(me, mode)).await;
        }
        lock.held(me, mode, immediate)
    }

    /// Takes the lock shared, without catching up with global time if it sees no contention.
    #[inline(always)]
    pub fn share_ahead<'l>(&'l self, me: Locker<'_, '_>) -> impl Future<Output = Held<'l>> {
        Soon::or(self.try_share_ahead(me), move || self.acquire_in_turn(me, Mode::Shared))
    }

    fn try_share_ahead(&self, me: Locker<'_, '_>) -> Option<Held<'_>> {
        if !me.task.clock_on() {
            return Some(self.held_untimed(Mode::Shared));
        }
        let Open(lock) = self.open_to_readers(me)?;
        lock.enter(me, Mode::Shared);
        Some(lock.enter_ahead(me))
    }

    /// Holds the lock shared for `step`, which does not wait.
    #[inline(always)]
    pub fn share_for<T>(
        &self,
        me: Locker<'_, '_>,
        mut step: impl FnMut() -> T,
    ) -> impl Future<Output = T> {
        let result = match me.task.clock_on() {
            true => self.open_to_readers(me).map(|open| open.share_for(me, &mut step)),
            false => Some(step()),
        };
        Soon::or(result, move || async move {
            let held = self.acquire_in_turn(me, Mode::Shared).await;
            let result = step();
            held.release(me).await;
            result
        })
    }

    /// Whether the lock can be shared with no catching up. The clock must be on.
    #[inline(always)]
    pub fn open_to_readers(&self, me: Locker<'_, '_>) -> Option<Open<'_>> {
        let lock = self.part(me, Mode::Shared);
        (lock.is_free(Mode::Shared, me.task.now()) && lock.is_quiet(me)).then_some(Open(lock))
    }

    #[inline(always)]
    fn enter_ahead(&self, me: Locker<'_, '_>) -> Held<'_> {
        self.count_acquire(me, Mode::Shared);
        me.task.visit_line_ahead(&self.line);
        Held { ahead: true, ..self.held(me, Mode::Shared, true) }
    }

    /// Follows `LWLockConditionalAcquire`, which `LWLOCK_STATS` does not count.
    pub async fn try_exclusive(&self, me: Locker<'_, '_>) -> Option<Held<'_>> {
        if !me.task.clock_on() {
            return Some(self.held_untimed(Mode::Exclusive));
        }
        let lock = self.part(me, Mode::Exclusive);
        lock.attempt(me, Mode::Exclusive).await.then(|| lock.held(me, Mode::Exclusive, true))
    }

    /// Follows `LWLockAcquireOrWait`: takes the lock if it is free, and otherwise only waits until
    /// it is, since its holder may be doing our work for us.
    pub async fn acquire_or_wait(&self, me: Locker<'_, '_>) -> Option<Held<'_>> {
        if let Some(held) = self.try_exclusive(me).await {
            return Some(held);
        }
        let lock = self.part(me, Mode::Exclusive);
        let taken = lock.queue_and_retry(me, Mode::Exclusive, None).await;
        taken.then(|| lock.held(me, Mode::Exclusive, false))
    }

    #[inline(always)]
    fn admits(&self, mode: Mode) -> bool {
        self.writer.get().is_none() && (mode == Mode::Shared || self.readers.get() == 0)
    }

    #[inline(always)]
    fn booked_against(&self, mode: Mode) -> Nanos {
        let by_writer = self.booked[Mode::Exclusive as usize].get();
        match mode {
            Mode::Shared => by_writer,
            Mode::Exclusive => by_writer.max(self.booked[Mode::Shared as usize].get()),
        }
    }

    #[inline(always)]
    fn is_free(&self, mode: Mode, now: Nanos) -> bool {
        self.admits(mode) && self.booked_against(mode) <= now
    }

    #[inline(always)]
    fn has_waiters(&self) -> bool {
        self.extras.get().is_some_and(|extras| !extras.list.is_empty())
    }

    #[inline(always)]
    fn is_quiet(&self, me: Locker<'_, '_>) -> bool {
        me.task.may_run_ahead(&self.line) && !self.has_waiters()
    }

    #[inline(always)]
    fn stats<'a>(&self, me: Locker<'a, '_>) -> &'a Stats {
        &me.shared.stats[self.tranche as usize]
    }

    #[inline(always)]
    fn count_acquire(&self, me: Locker<'_, '_>, mode: Mode) {
        add(&self.stats(me).acquires[mode as usize], u64::from(me.task.is_measured()));
    }

    #[inline(always)]
    fn held_untimed(&self, mode: Mode) -> Held<'_> {
        Held { lock: self, mode, since: Nanos::ZERO, ahead: false, immediate: true }
    }

    #[inline(always)]
    fn held(&self, me: Locker<'_, '_>, mode: Mode, immediate: bool) -> Held<'_> {
        let held = Held { lock: self, mode, since: me.task.now(), ahead: false, immediate };
        held.begin_scaling(me);
        me.task.work(Op::LwLock);
        held
    }

    /// Follows `LWLockAttemptLock`, which swaps the word even when the lock is not free.
    async fn attempt(&self, me: Locker<'_, '_>, mode: Mode) -> bool {
        loop {
            me.task.sync().await;
            if let Some(is_taken) = self.swap(me, mode) {
                return is_taken;
            }
        }
    }

    /// One round of an attempt: whether it took the lock, or `None` if it must be made again.
    #[inline(always)]
    fn swap(&self, me: Locker<'_, '_>, mode: Mode) -> Option<bool> {
        if !me.task.compare_and_swap(&self.line) {
            return None;
        }
        let is_free = self.is_free(mode, me.task.now());
        if is_free {
            self.enter(me, mode);
        }
        Some(is_free)
    }

    #[inline(always)]
    fn enter(&self, me: Locker<'_, '_>, mode: Mode) {
        match mode {
            Mode::Shared => add(&self.readers, 1),
            Mode::Exclusive => self.writer.set(Some(me.task.id())),
        }
    }
}

impl Held<'_> {
    /// Follows `LWLockRelease`.
    #[inline(always)]
    pub fn release(self, me: Locker<'_, '_>) -> impl Future<Output = ()> {
        let is_done = !me.task.clock_on() || self.release_ahead(me);
        Soon::unless(is_done, move || async move {
            let lock = self.lock;
            me.task.sync().await;
            me.task.write_line(&lock.line);
            self.let_go(me);
            if lock.readers.get() == 0 && lock.release_ok.get() && lock.has_waiters() {
                Soon::later(lock.wake_waiters(me)).await;
            }
        })
    }

    /// Books the release, if the lock is quiet.
    fn release_ahead(&self, me: Locker<'_, '_>) -> bool {
        self.end_scaling(me);
        if !self.lock.is_quiet(me) {
            return false;
        }
        me.task.write_line_ahead(&self.lock.line);
        if !self.ahead {
            let booked = &self.lock.booked[self.mode as usize];
            booked.set(booked.get().max(me.task.now()));
        }
        self.let_go(me);
        true
    }

    #[inline(always)]
    fn let_go(&self, me: Locker<'_, '_>) {
        match self.mode {
            Mode::Shared => self.lock.readers.set(self.lock.readers.get() - 1),
            Mode::Exclusive => self.lock.writer.set(None),
        }
        self.count(me);
    }

    #[inline(always)]
    fn count(&self, me: Locker<'_, '_>) {
        let Self { lock, mode, since, .. } = *self;
        me.task.trace(Event::Releases(&lock.line, lock.tranche, mode, since));
        if me.task.is_measured() {
            add(&lock.stats(me).holds[mode as usize], 1);
            add(&lock.stats(me).held_for[mode as usize], me.task.now() - since);
        }
    }
}
