//! Heavyweight locks, after `lock.c` and `proc.c`.
//!
//! Unlike an LWLock, such a lock is handed to its waiters in order. A weak lock on a relation is
//! only noted in one of the backend's own fast-path slots, unless somebody wants a strong one. A
//! waiter looks for a deadlock once, after `deadlock_timeout`.

mod table;
mod traced;

use std::cell::RefCell;
use std::hash::BuildHasher;

use pgsim_core::{Nanos, ProcessId, Woken};
pub use pgsim_workload::sql::TableLockMode as LockMode;
pub use table::Tag;
use table::{LockTable, Verdict};

use super::datum::{ErrorKind, SqlError};
use super::ids::{RelationId, Xid};
use super::lwlock::{LwLock, Mode};
use super::{Backend, Features};
use crate::accounts::{Op, Tranche, WaitEvent};

#[derive(Clone, Copy)]
struct HeldLock {
    tag: Tag,
    mode: LockMode,
    by_fast_path: bool,
    /// It outlasts the transaction.
    for_session: bool,
}

pub struct LockManager {
    partitions: Vec<LwLock>,
    table: RefCell<LockTable>,
    /// Each backend's locks, in the order it took them.
    held: RefCell<Vec<Vec<HeldLock>>>,
}

impl LockManager {
    pub fn new(features: &Features) -> Self {
        let partitions =
            (0..features.lock_partitions).map(|_| LwLock::new(Tranche::LockManager)).collect();
        Self { partitions, table: RefCell::default(), held: RefCell::default() }
    }

    pub(super) fn connect(&self, process: ProcessId) {
        let mut held = self.held.borrow_mut();
        let length = held.len().max(process.index() + 1);
        held.resize(length, Vec::new());
    }

    fn partition(&self, tag: Tag) -> &LwLock {
        &self.partitions
            [rustc_hash::FxBuildHasher.hash_one(tag) as u16 as usize % self.partitions.len()]
    }

    /// Follows `FastPathTransferRelationLocks`.
    fn expose_fast_path_locks(&self, tag: Tag) {
        for (process, locks) in (0..).map(ProcessId).zip(self.held.borrow_mut().iter_mut()) {
            for lock in locks.iter_mut().filter(|lock| lock.tag == tag && lock.by_fast_path) {
                lock.by_fast_path = false;
                self.table.borrow_mut().adopt(tag, (process, lock.mode));
            }
        }
    }
}

impl Tag {
    fn event(self) -> WaitEvent {
        match self {
            Self::Relation(_) => WaitEvent::LockRelation,
            Self::Extend(_) => WaitEvent::LockExtend,
            Self::Tuple(..) => WaitEvent::LockTuple,
            Self::Transaction(_) => WaitEvent::LockTransaction,
            Self::Advisory(_) => WaitEvent::LockAdvisory,
        }
    }
}

impl Backend<'_> {
    #[inline]
    fn with_held<T>(&self, action: impl FnOnce(&mut Vec<HeldLock>) -> T) -> T {
        action(&mut self.server.locks.held.borrow_mut()[self.id().index()])
    }

    /// Locks a table or an index until the transaction ends.
    #[inline]
    pub async fn lock_relation(
        &self,
        relation: RelationId,
        mode: LockMode,
    ) -> Result<(), SqlError> {
        if !self.clock_on() || self.try_fast_path(Tag::Relation(relation), mode) {
            return Ok(());
        }
        Box::pin(self.lock(Tag::Relation(relation), mode, true)).await.map(drop)
    }

    #[inline]
    fn try_fast_path(&self, tag: Tag, mode: LockMode) -> bool {
        self.work(Op::RelationLock);
        self.with_held(|held| {
            if held.iter().any(|lock| lock.tag == tag && lock.mode == mode) {
                return true;
            }
            // A slot holds all of one relation's modes.
            let has_slot = held.len() < self.features().fast_path_slots as usize || {
                let mut slots: Vec<Tag> = Vec::new();
                for lock in held.iter().filter(|lock| lock.by_fast_path && lock.tag != tag) {
                    if !slots.contains(&lock.tag) {
                        slots.push(lock.tag);
                    }
                }
                slots.len() < self.features().fast_path_slots as usize
            };
            let is_fast = has_slot
                && mode < LockMode::ShareUpdateExclusive
                && !self.server.locks.table.borrow().has_strong(tag);
            held.extend(is_fast.then_some(HeldLock {
                tag,
                mode,
                by_fast_path: true,
                for_session: false,
            }));
            is_fast
        })
    }

    /// Follows `LockAcquire`. Returns false if the lock is taken and `may_wait` is not set.
    pub async fn lock(&self, tag: Tag, mode: LockMode, may_wait: bool) -> Result<bool, SqlError> {
        if !self.clock_on() {
            return Ok(true);
        }
        let locks = &self.server.locks;
        let partition = locks.partition(tag).acquire(self.locker(), Mode::Exclusive).await;
        if matches!(tag, Tag::Relation(_)) && mode >= LockMode::Share {
            locks.expose_fast_path_locks(tag);
        }
        let granted = locks.table.borrow_mut().request(tag, (self.id(), mode), may_wait);
        self.trace_lock(tag);
        self.work_part(Op::HeavyLock, 0.5, 1);
        partition.release(self.locker()).await;
        match granted {
            Ok(()) => {}
            Err(holder) if may_wait => Box::pin(self.wait_for_grant(tag, mode, holder)).await?,
            Err(_) => return Ok(false),
        }
        self.with_held(|held| {
            held.push(HeldLock { tag, mode, by_fast_path: false, for_session: false })
        });
        Ok(true)
    }

    /// Follows `ProcSleep`.
    async fn wait_for_grant(
        &self,
        tag: Tag,
        mode: LockMode,
        holder: Option<ProcessId>,
    ) -> Result<(), SqlError> {
        let (table, request, config) = (&self.server.locks.table, (self.id(), mode), self.config());
        let (lock_deadline, statement_deadline) =
            (self.now() + config.lock_timeout, self.statement_deadline());
        let give_up_at = lock_deadline.min(statement_deadline);
        let mut check_at = self.now() + config.deadlock_timeout;
        let error = loop {
            if self.sleep_until(tag.event(), holder, check_at.min(give_up_at)).await
                == Woken::ByAnother
            {
                return Ok(());
            }
            if !table.borrow().is_queued(tag, request) {
                self.sleep(tag.event(), None).await; // Granted just now: take the wake-up.
                return Ok(());
            } else if self.now() >= statement_deadline {
                break statement_timeout();
            } else if self.now() >= lock_deadline {
                break SqlError::new(
                    ErrorKind::LockNotAvailable,
                    "canceling statement due to lock timeout",
                );
            }
            check_at = Nanos::NEVER;
            let Verdict::Reordered(granted) = table.borrow_mut().check_deadlock(request) else {
                self.trace_deadlock();
                break SqlError::deadlock();
            };
            granted.into_iter().for_each(|process| self.wake(process));
        };
        let granted = table.borrow_mut().withdraw(tag, request);
        self.trace_lock(tag);
        granted.into_iter().for_each(|process| self.wake(process));
        Err(error)
    }

    /// Follows `LockRelease`. Returns whether the lock was held.
    pub async fn release_lock(&self, tag: Tag, mode: LockMode) -> bool {
        let is_it = |lock: &HeldLock| lock.tag == tag && lock.mode == mode;
        let lock = self
            .with_held(|held| held.iter().rposition(is_it).map(|position| held.remove(position)));
        if let Some(lock) = lock {
            self.give_up(lock).await;
        }
        lock.is_some() || !self.clock_on()
    }

    async fn give_up(&self, lock: HeldLock) {
        if lock.by_fast_path {
            return;
        }
        let locks = &self.server.locks;
        let partition = locks.partition(lock.tag).acquire(self.locker(), Mode::Exclusive).await;
        self.work_part(Op::HeavyLock, 0.5, 0);
        let granted = locks.table.borrow_mut().withdraw(lock.tag, (self.id(), lock.mode));
        self.trace_lock(lock.tag);
        granted.into_iter().for_each(|process| self.wake(process));
        partition.release(self.locker()).await;
    }

    /// Makes the lock that was just taken outlast the transaction, as `pg_advisory_lock`'s does.
    pub fn keep_lock_for_session(&self) {
        self.with_held(|held| held.last_mut().into_iter().for_each(|lock| lock.for_session = true));
    }

    /// `pg_advisory_unlock_all`, or the end of the session.
    pub async fn release_session_locks(&self) {
        let take_next = |held: &mut Vec<HeldLock>| {
            Some(held.remove(held.iter().rposition(|lock| lock.for_session)?))
        };
        while let Some(lock) = self.with_held(take_next) {
            self.give_up(lock).await;
        }
    }

    pub(super) fn locks_held(&self) -> usize {
        self.with_held(|held| held.len())
    }

    /// Releases what was locked after the first `keep` locks, but for the session's own and those
    /// on transactions that are still running.
    pub(super) async fn release_locks(&self, keep: usize) {
        let is_due = |lock: &HeldLock| match lock.tag {
            Tag::Transaction(xid) => !self.db().transactions.is_running(xid),
            _ => !lock.for_session,
        };
        let take_next = |held: &mut Vec<HeldLock>| {
            Some(held.remove(keep + held.get(keep..)?.iter().rposition(is_due)?))
        };
        while let Some(lock) = self.with_held(take_next) {
            self.give_up(lock).await;
        }
    }

    /// Follows `XactLockTableWait`.
    pub async fn wait_for_transaction(&self, xid: Xid) -> Result<(), SqlError> {
        if self.db().transactions.is_running(xid) {
            self.lock(Tag::Transaction(xid), LockMode::Share, true).await?;
            self.release_lock(Tag::Transaction(xid), LockMode::Share).await;
        }
        Ok(())
    }

    pub(super) fn lock_waiters(&self, tag: Tag) -> usize {
        self.server.locks.table.borrow().waiters(tag)
    }
}

pub(super) fn statement_timeout() -> SqlError {
    SqlError::new(ErrorKind::QueryCanceled, "canceling statement due to statement timeout")
}
