//! Heavyweight locks, after `lock.c` and `proc.c`.
//!
//! Unlike an LWLock, such a lock is handed to its waiters in order. A weak lock on a relation is
//! only noted in one of the backend's own [fast-path slots](held), unless those are full or
//! somebody wants a strong one. Every other lock goes through one of the shared table's partitions.
//! A waiter looks for a deadlock once, after `deadlock_timeout`. One that
//! [stands for too long](standstill) ends the run.

mod held;
mod standstill;
mod table;
mod traced;

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;

use held::{FastPath, HeldLock, HeldLocks, Record};
use pgsim_core::{Nanos, ProcessId, Woken};
use pgsim_workload::Settings;
pub use pgsim_workload::sql::TableLockMode as LockMode;
use smallvec::SmallVec;
pub use standstill::LONGEST_DEADLOCK;
use standstill::LongWaits;
pub use table::Tag;
use table::{LockTable, Verdict};

use super::datum::{ErrorKind, SqlError};
use super::ids::{DATABASE_OID, RelationId, Xid};
use super::lwlock::{LwLock, Mode};
use super::{Backend, Features, hash};
use crate::accounts::{Op, Overhead, Tranche, WaitEvent};
use crate::hardware::{Line, Place};

/// Lines of the table that taking or giving up a lock changes: the lock's own counts and list, a
/// bucket, and a neighbour in the list. The partition's last user wrote them.
const LINES_CHANGED: u64 = 3;

struct Partition {
    lock: LwLock,
    last_user: Cell<Place>,
}

pub struct LockManager {
    partitions: Vec<Partition>,
    /// The table's list of free entries, where it has only one.
    freelist: Option<Line>,
    fast_path: FastPath,
    table: RefCell<LockTable>,
    /// By backend.
    held: RefCell<Vec<HeldLocks>>,
    long_waits: LongWaits,
}

impl LockManager {
    pub fn new(features: &Features, settings: &Settings) -> Self {
        let partition =
            |_| Partition { lock: LwLock::new(Tranche::LockManager), last_user: Cell::default() };
        Self {
            partitions: (0..features.lock_partitions).map(partition).collect(),
            freelist: (!features.partitioned_freelists).then(Line::default),
            fast_path: FastPath::new(features, settings),
            table: RefCell::default(),
            held: RefCell::default(),
            long_waits: LongWaits::default(),
        }
    }

    pub(super) fn connect(&self, process: ProcessId) {
        let mut held = self.held.borrow_mut();
        let length = held.len().max(process.index() + 1);
        held.resize(length, HeldLocks::default());
    }

    /// Follows `FastPathTransferRelationLocks`.
    fn expose_weak_locks(&self, relation: RelationId) {
        let table = &mut *self.table.borrow_mut();
        for (process, held) in (0..).map(ProcessId).zip(self.held.borrow_mut().iter_mut()) {
            held.expose(relation, |mode| table.adopt(Tag::Relation(relation), (process, mode)));
        }
    }

    /// Whether `mode` is a weak lock on a relation that nobody holds or wants a strong one on.
    #[inline]
    fn is_unopposed(&self, tag: Tag, mode: LockMode) -> bool {
        matches!(tag, Tag::Relation(_))
            && mode < LockMode::ShareUpdateExclusive
            && !self.table.borrow().has_strong(tag)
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
    fn with_held<T>(&self, action: impl FnOnce(&mut HeldLocks) -> T) -> T {
        action(&mut self.server.locks.held.borrow_mut()[self.id().index()])
    }

    /// Locks a table or an index until the transaction ends.
    #[inline]
    pub async fn lock_relation(
        &self,
        relation: RelationId,
        mode: LockMode,
    ) -> Result<(), SqlError> {
        if !self.clock_on() || self.try_fast_path(relation, mode) {
            return Ok(());
        }
        Box::pin(self.lock(Tag::Relation(relation), mode, true)).await.map(drop)
    }

    #[inline]
    fn try_fast_path(&self, relation: RelationId, mode: LockMode) -> bool {
        let locks = &self.server.locks;
        self.work(Op::RelationLock);
        self.with_held(|held| {
            held.has(relation, mode)
                || locks.is_unopposed(Tag::Relation(relation), mode)
                    && held.take_slot(
                        locks.fast_path,
                        (relation, self.db().relation(relation).oid),
                        mode,
                    )
        })
    }

    /// A relation's partition is the real server's, since it matters which ones share one.
    #[inline]
    fn partition_of(&self, tag: Tag) -> usize {
        let hash = match tag {
            Tag::Relation(relation) => {
                // A `LOCKTAG`: its last byte is the lock method.
                let fields = [DATABASE_OID, self.db().relation(relation).oid, 0, 1 << 24];
                hash::of_bytes(fields.map(u32::to_le_bytes).as_flattened(), 0)
            }
            _ => rustc_hash::FxBuildHasher.hash_one(tag),
        };
        hash as u16 as usize % self.server.locks.partitions.len()
    }

    /// Pays for making or removing an entry. The caller holds `partition`'s lock.
    #[inline]
    async fn change_table(&self, partition: &Partition, completed: u64) {
        let last_user = partition.last_user.replace(self.place());
        let fetching = self.machine.transfer(last_user, self.place()) * LINES_CHANGED;
        self.stall(Overhead::LineTransfer, fetching);
        if let Some(freelist) = &self.server.locks.freelist {
            Box::pin(self.count_on(freelist)).await;
        }
        self.work_part(Op::HeavyLock, 0.5, completed);
    }

    /// Follows `LockAcquire`. Returns false if the lock is taken and `may_wait` is not set.
    pub async fn lock(&self, tag: Tag, mode: LockMode, may_wait: bool) -> Result<bool, SqlError> {
        if !self.clock_on() {
            return Ok(true);
        }
        let locks = &self.server.locks;
        let partition = &locks.partitions[self.partition_of(tag)];
        let latch = partition.lock.acquire(self.locker(), Mode::Exclusive).await;
        self.change_table(partition, 1).await;
        if locks.is_unopposed(tag, mode) {
            self.with_held(|held| held.add(tag, mode, Record::Implied));
            latch.release(self.locker()).await;
            return Ok(true);
        } else if let Tag::Relation(relation) = tag
            && mode >= LockMode::Share
        {
            locks.expose_weak_locks(relation);
        }
        let granted = locks.table.borrow_mut().request(tag, (self.id(), mode), may_wait);
        self.trace_lock(tag);
        latch.release(self.locker()).await;
        match granted {
            Ok(()) => {}
            Err(holder) if may_wait => {
                let writers = &self.server.wal.writers;
                let own = u32::from(self.xact.borrow().top().is_valid());
                writers.update(|count| count - own);
                let waited = self.process().boxed(self.wait_for_grant(tag, mode, holder)).await;
                writers.update(|count| count + own);
                waited?
            }
            Err(_) => return Ok(false),
        }
        self.with_held(|held| held.add(tag, mode, Record::Entered));
        Ok(true)
    }

    /// Follows `ProcSleep`.
    async fn wait_for_grant(
        &self,
        tag: Tag,
        mode: LockMode,
        holder: Option<ProcessId>,
    ) -> Result<(), SqlError> {
        self.lock_waits.set(self.lock_waits.get() + 1);
        let (table, request, config) = (&self.server.locks.table, (self.id(), mode), self.config());
        let (lock_deadline, statement_deadline) =
            (self.now() + config.lock_timeout, self.statement_deadline());
        let give_up_at = lock_deadline.min(statement_deadline);
        let (since, mut long_wait) = (self.now(), None);
        let mut check_at = since + config.deadlock_timeout.min(LONGEST_DEADLOCK);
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
            let wait = long_wait.get_or_insert_with(|| self.long_wait(tag.event(), since, None));
            check_at = since + config.deadlock_timeout;
            if self.now() < check_at {
                wait.enforce_limit();
                continue;
            }
            check_at = Nanos::NEVER;
            let Verdict::Reordered(granted) = table.borrow_mut().check_deadlock(request) else {
                self.trace_deadlock();
                break SqlError::deadlock();
            };
            self.wake_all(&granted);
        };
        let granted = table.borrow_mut().withdraw(tag, request);
        self.trace_lock(tag);
        self.wake_all(&granted);
        Err(error)
    }

    /// Follows `LockRelease`. Returns whether the lock was held. An advisory lock that was taken
    /// for the transaction cannot be released.
    pub async fn release_lock(&self, tag: Tag, mode: LockMode) -> bool {
        let is_advisory = matches!(tag, Tag::Advisory(_));
        let is_it = |lock: &HeldLock| {
            lock.tag == tag && lock.mode == mode && (lock.for_session || !is_advisory)
        };
        let lock = self.with_held(|held| Some(held.remove(held.all().iter().rposition(is_it)?)));
        if let Some(lock) = lock.filter(|lock| lock.record != Record::Slot) {
            self.give_up(&[(self.partition_of(tag), lock)]).await;
        }
        lock.is_some() || !self.clock_on()
    }

    /// Takes locks out of the shared table, under one hold of the partition that they are all in.
    async fn give_up(&self, due: &[(usize, HeldLock)]) {
        let locks = &self.server.locks;
        let partition = &locks.partitions[due[0].0];
        let latch = partition.lock.acquire(self.locker(), Mode::Exclusive).await;
        for (_, lock) in due {
            self.change_table(partition, 0).await;
            if lock.record == Record::Entered {
                let granted = locks.table.borrow_mut().withdraw(lock.tag, (self.id(), lock.mode));
                self.trace_lock(lock.tag);
                self.wake_all(&granted);
            }
        }
        latch.release(self.locker()).await;
    }

    /// Follows `LockReleaseAll`, for those that are due of the locks after the first `keep` ever taken.
    #[inline]
    async fn release_all(&self, keep: u64, is_due: impl Fn(&HeldLock) -> bool) {
        let mut due = SmallVec::<[(usize, HeldLock); 2]>::new();
        self.with_held(|held| {
            for position in (0..held.all().len()).rev() {
                let lock = &held.all()[position];
                if lock.number < keep {
                    break;
                } else if is_due(lock) {
                    let lock = held.remove(position);
                    if lock.record != Record::Slot {
                        due.push((self.partition_of(lock.tag), lock));
                    }
                }
            }
        });
        due.sort_by_key(|(partition, _)| *partition);
        let mut rest = &due[..];
        while let Some((partition, _)) = rest.first() {
            let together;
            (together, rest) = rest.split_at(rest.partition_point(|(it, _)| it == partition));
            self.give_up(together).await;
        }
    }

    /// Makes the lock that was just taken outlast the transaction, as `pg_advisory_lock`'s does.
    pub fn keep_lock_for_session(&self) {
        self.with_held(HeldLocks::keep_latest_for_session);
    }

    /// `pg_advisory_unlock_all`, or the end of the session.
    pub async fn release_session_locks(&self) {
        self.release_all(0, |lock| lock.for_session).await;
    }

    pub(super) fn locks_taken(&self) -> u64 {
        self.with_held(|held| held.taken)
    }

    /// Releases what was locked after the first `keep` locks, but for the session's own and those
    /// on transactions that are still running.
    pub(super) fn release_locks(&self, keep: u64) -> impl Future<Output = ()> {
        self.release_all(keep, |lock| match lock.tag {
            Tag::Transaction(xid) => !self.db().transactions.is_running(xid),
            _ => !lock.for_session,
        })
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
