//! Transactions, after `xact.c`.
//!
//! A transaction gets an XID when it first writes. Committing then takes four steps, in this order:
//! log the commit and flush it, set the status in the [commit log](clog), leave the
//! [proc array](proc_array), and release the locks, which wakes those who waited for its rows.
//!
//! SERIALIZABLE runs as REPEATABLE READ. Left out: two-phase commit, and that RELEASE SAVEPOINT gives
//! up the lock on the subtransaction's XID, which here lasts until the transaction ends.

mod clog;
mod entries;
mod group;
mod multixact;
mod proc_array;
mod slru;
mod snapshot;
mod subtrans;
mod table;

pub use clog::Clog;
pub use multixact::MultiXacts;
use pgsim_core::Nanos;
use pgsim_workload::Settings;
use pgsim_workload::sql::{Isolation, Transaction, TransactionMode};
pub use proc_array::ProcArray;
use proc_array::Subxids;
pub use slru::{SlruBuffers, check_buffers};
use smallvec::SmallVec;
pub use subtrans::Subtrans;
pub use table::{Claim, Snapshot, Transactions};

use super::Backend;
use super::backend::Debts;
use super::background::Changes;
use super::datum::{ErrorKind, SqlError};
use super::heap::Viewer;
use super::ids::{Lsn, Xid};
use super::locks::{self, LockMode, Tag};
use super::query::{self, KeyEvent};
use super::wal::record::{Kind, Record};
use crate::accounts::{Op, add};

/// Subtransactions are announced to standbys in batches of this many.
const ASSIGNMENT_BATCH: usize = 64;
/// With the clock off, timestamps still move on by this much with each statement.
const UNTIMED_STATEMENT_MICROS: i64 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Idle,
    /// Outside BEGIN: it ends with the client's message.
    Implicit,
    Block,
    /// An error has happened in a block, and only ROLLBACK will be heard.
    Failed,
}

struct Savepoint {
    name: String,
    /// Where its XID is in [`Xact::xids`], once it has one. Those after it are its descendants'.
    xid_at: Option<usize>,
    locks_before: u64,
}

/// A backend's current transaction.
#[derive(Default)]
pub struct Xact {
    phase: Phase,
    isolation: Option<Isolation>,
    read_only: bool,
    /// Its own XID, then those of its subtransactions that have not been rolled back.
    xids: SmallVec<[Xid; 4]>,
    savepoints: Vec<Savepoint>,
    subxids: Subxids,
    unannounced_subxids: usize,
    /// Rows written under this number are not seen until it has moved on.
    pub(super) command: u32,
    snapshot: Option<Snapshot>,
    /// The horizon when the snapshot was taken: what pruning goes by.
    pub(super) horizon: Xid,
    pub(super) last_record_end: Lsn,
    /// The multixacts it has met, latest first.
    multis: Vec<Xid>,
    has_read_multixact: bool,
    deferred_checks: Vec<KeyEvent>,
    pub(super) changes: Vec<Changes>,
    started_micros: i64,
    statement_started_micros: i64,
    statement_deadline: Option<Nanos>,
    /// The session's settings, while `SET LOCAL` has changed them.
    settings_to_restore: Option<Settings>,
}

impl Xact {
    #[inline]
    pub(super) fn top(&self) -> Xid {
        self.xids.first().copied().unwrap_or_default()
    }

    /// `safe_lsn` is how far the WAL is durable, or will be before the page in question is written.
    #[inline]
    pub(super) fn viewer<'a>(
        &self,
        transactions: &'a Transactions,
        safe_lsn: Lsn,
        debts: &'a mut Debts,
    ) -> Viewer<'a> {
        Viewer {
            transactions,
            top: self.top(),
            command: self.command,
            horizon: self.horizon,
            safe_lsn,
            debts,
            set_hints: false,
        }
    }

    #[inline]
    fn current(&self) -> Option<Xid> {
        let position = self.savepoints.last().map_or(Some(0), |savepoint| savepoint.xid_at)?;
        self.xids.get(position).copied()
    }
}

impl Backend<'_> {
    #[inline]
    pub fn phase(&self) -> Phase {
        self.xact.borrow().phase
    }

    /// Whether the transaction keeps one snapshot, and so fails where READ COMMITTED looks again.
    pub fn keeps_snapshot(&self) -> bool {
        self.xact.borrow().isolation.unwrap_or(self.config().isolation) != Isolation::ReadCommitted
    }

    pub fn is_read_only(&self) -> bool {
        self.xact.borrow().read_only
    }

    /// `now()` and `statement_timestamp()`.
    pub fn start_times(&self) -> (i64, i64) {
        let xact = self.xact.borrow();
        (xact.started_micros, xact.statement_started_micros)
    }

    pub fn statement_deadline(&self) -> Nanos {
        self.xact.borrow().statement_deadline.unwrap_or(Nanos::NEVER)
    }

    /// Follows `start_xact_command`: opens a transaction unless one is open.
    pub fn begin_statement(&self) {
        if !self.clock_on() {
            self.db_mut().epoch_micros += UNTIMED_STATEMENT_MICROS;
        }
        self.leave_loops();
        let (mut xact, now) = (self.xact.borrow_mut(), self.timestamp());
        if xact.phase == Phase::Idle {
            self.work(Op::Transaction);
            (xact.phase, xact.started_micros) = (Phase::Implicit, now);
        }
        xact.statement_started_micros = now;
        xact.statement_deadline = Some(self.now() + self.config().statement_timeout);
    }

    /// Follows `CommandCounterIncrement`: what has been written so far becomes visible to us.
    pub fn next_command(&self) {
        self.xact.borrow_mut().command += 1;
    }

    /// Ends a statement however it went. After an error, the transaction or its latest savepoint
    /// has been rolled back, with its pins and locks.
    pub async fn end_statement<T, E: From<SqlError>>(&self, result: Result<T, E>) -> Result<T, E> {
        self.settle().await;
        self.unpin_all().await;
        self.next_command();
        if !self.keeps_snapshot() {
            self.drop_snapshot();
        }
        let is_late = self.now() >= self.statement_deadline();
        let result = result.and_then(|value| {
            if is_late { Err(locks::statement_timeout().into()) } else { Ok(value) }
        });
        if result.is_err() {
            Box::pin(self.fail_transaction()).await;
        }
        result
    }

    async fn fail_transaction(&self) {
        let (phase, savepoints) = (self.phase(), self.xact.borrow().savepoints.len());
        match savepoints.checked_sub(1) {
            Some(latest) => self.roll_back_to(latest).await,
            None => self.finish(false).await,
        }
        if matches!(phase, Phase::Block | Phase::Failed) {
            self.xact.borrow_mut().phase = Phase::Failed;
        }
    }

    /// Follows `finish_xact_command`: the end of a client's message commits outside a block.
    #[inline]
    pub async fn end_message(&self) {
        if self.phase() == Phase::Implicit {
            self.finish(true).await;
        }
    }

    /// A connection that closes rolls back, and gives up even the session's locks.
    pub async fn disconnect(&self) {
        self.finish(false).await;
        self.release_session_locks().await;
    }

    /// The XID that the current (sub)transaction writes under.
    #[inline]
    pub async fn xid(&self) -> Xid {
        let current = self.xact.borrow().current();
        match current {
            Some(xid) => xid,
            None if self.xact.borrow().savepoints.is_empty() => self.top_xid().await,
            None => Box::pin(self.assign_subxids()).await,
        }
    }

    pub async fn top_xid(&self) -> Xid {
        if self.xact.borrow().xids.is_empty() {
            add(&self.server.wal.writers, 1);
            self.assign_xid(None).await;
        }
        self.xact.borrow().top()
    }

    async fn assign_xid(&self, parent: Option<Xid>) -> Xid {
        let xid = self.server.proc_array.assign_xid(self, parent).await;
        self.xact.borrow_mut().xids.push(xid);
        let locked = self.lock(Tag::Transaction(xid), LockMode::Exclusive, false).await;
        assert_eq!(locked, Ok(true), "nobody knows of a new XID");
        xid
    }

    /// A subtransaction's XID is later than its parent's, so the parents get theirs first.
    async fn assign_subxids(&self) -> Xid {
        let top = self.top_xid().await;
        let unassigned = || {
            self.xact.borrow().savepoints.iter().position(|savepoint| savepoint.xid_at.is_none())
        };
        let innermost = || {
            let xact = self.xact.borrow();
            Some(xact.xids[xact.savepoints.iter().rev().find_map(|savepoint| savepoint.xid_at)?])
        };
        let mut xid = innermost().unwrap_or(top);
        while let Some(level) = unassigned() {
            xid = self.assign_xid(Some(xid)).await;
            self.show_subxids();
            self.server.subtrans.set_parent(self, xid).await;
            let batch_is_full = {
                let xact = &mut *self.xact.borrow_mut();
                xact.savepoints[level].xid_at = Some(xact.xids.len() - 1);
                xact.unannounced_subxids = (xact.unannounced_subxids + 1) % ASSIGNMENT_BATCH;
                xact.unannounced_subxids == 0
            };
            if batch_is_full && self.server.config.standby_info {
                self.log(None, &Record::new(Kind::Assignment, 8 + 4 * ASSIGNMENT_BATCH as u32))
                    .await;
            }
        }
        xid
    }

    /// Tells the proc array that the transaction has gained or lost subtransactions.
    fn show_subxids(&self) {
        let (before, count) = (self.xact.borrow().subxids, self.xact.borrow().xids.len() - 1);
        let overflows =
            before == Subxids::Overflowed || count > self.features().cached_subxids as usize;
        let shown = match count {
            _ if overflows => Subxids::Overflowed,
            0 => Subxids::None,
            _ => Subxids::Listed,
        };
        self.server.proc_array.show_subxids(self, shown);
    }

    pub fn defer_check(&self, event: KeyEvent) {
        self.xact.borrow_mut().deferred_checks.push(event);
    }

    #[inline]
    pub fn take_deferred_checks(&self) -> Vec<KeyEvent> {
        std::mem::take(&mut self.xact.borrow_mut().deferred_checks)
    }

    /// Makes the next change of settings last only until the transaction ends.
    pub fn make_settings_local(&self) {
        self.xact.borrow_mut().settings_to_restore.get_or_insert_with(|| self.settings().clone());
    }

    /// Runs BEGIN, COMMIT, SAVEPOINT and their kin.
    pub async fn control(&self, command: &Transaction) -> Result<(), SqlError> {
        let phase = self.phase();
        match command {
            Transaction::Commit { chain: true } | Transaction::Rollback { chain: true }
                if phase == Phase::Implicit =>
            {
                let message = "AND CHAIN needs a transaction block";
                return Err(SqlError::new(ErrorKind::InvalidTransactionState, message));
            }
            Transaction::Commit { chain } | Transaction::Rollback { chain } => {
                let mode = (self.xact.borrow().isolation, self.is_read_only());
                let commits =
                    matches!(command, Transaction::Commit { .. }) && phase != Phase::Failed;
                let checked = if commits { query::fire_deferred(self).await } else { Ok(()) };
                self.finish(commits && checked.is_ok()).await;
                checked?;
                if *chain {
                    self.begin_statement();
                    let mut xact = self.xact.borrow_mut();
                    (xact.phase, (xact.isolation, xact.read_only)) = (Phase::Block, mode);
                }
            }
            Transaction::RollbackTo(name) => {
                Box::pin(self.roll_back_to(self.savepoint_named(name)?)).await;
                self.xact.borrow_mut().phase = Phase::Block;
            }
            _ if phase == Phase::Failed => return Err(in_failed_transaction()),
            Transaction::Begin(mode) => {
                self.xact.borrow_mut().phase = Phase::Block;
                self.set_mode(mode);
            }
            Transaction::SetMode(mode) if self.comes_too_late(mode) => {
                let message = "SET TRANSACTION ISOLATION LEVEL must come before any query";
                return Err(SqlError::new(ErrorKind::InvalidTransactionState, message));
            }
            Transaction::SetMode(mode) => self.set_mode(mode),
            Transaction::SetSessionMode(mode) => self.set_session_mode(mode),
            Transaction::Savepoint(_) if phase != Phase::Block => {
                return Err(SqlError::new(
                    ErrorKind::InvalidTransactionState,
                    "SAVEPOINT needs a transaction block",
                ));
            }
            Transaction::Savepoint(name) => {
                self.work(Op::Transaction);
                let savepoint = Savepoint {
                    name: name.clone(),
                    xid_at: None,
                    locks_before: self.locks_taken(),
                };
                self.xact.borrow_mut().savepoints.push(savepoint);
            }
            Transaction::Release(name) => {
                let level = self.savepoint_named(name)?;
                self.xact.borrow_mut().savepoints.truncate(level);
            }
        }
        Ok(())
    }

    /// Only a snapshot gives the transaction a horizon.
    fn comes_too_late(&self, mode: &TransactionMode) -> bool {
        let xact = self.xact.borrow();
        let level = xact.isolation.unwrap_or(self.config().isolation);
        xact.horizon.is_valid() && mode.isolation.is_some_and(|wanted| wanted != level)
    }

    fn set_mode(&self, mode: &TransactionMode) {
        if mode.isolation == Some(Isolation::Serializable) {
            self.db_mut().note(SERIALIZABLE_NOTE);
        }
        let mut xact = self.xact.borrow_mut();
        xact.isolation = mode.isolation.or(xact.isolation);
        xact.read_only = mode.read_only.unwrap_or(xact.read_only);
    }

    fn set_session_mode(&self, mode: &TransactionMode) {
        let level = match mode.isolation {
            None => return,
            Some(Isolation::ReadCommitted) => "read committed",
            Some(Isolation::RepeatableRead) => "repeatable read",
            Some(Isolation::Serializable) => {
                self.db_mut().note(SERIALIZABLE_NOTE);
                "serializable"
            }
        };
        self.override_setting("default_transaction_isolation", level);
    }

    fn savepoint_named(&self, name: &str) -> Result<usize, SqlError> {
        let level =
            self.xact.borrow().savepoints.iter().rposition(|savepoint| savepoint.name == name);
        level.ok_or_else(|| {
            SqlError::new(
                ErrorKind::InvalidSavepoint,
                format!("savepoint \"{name}\" does not exist"),
            )
        })
    }

    /// Follows `AbortSubTransaction`, for each savepoint from the latest down to `level`, which
    /// then starts afresh.
    async fn roll_back_to(&self, level: usize) {
        let depth = self.xact.borrow().savepoints.len();
        for level in (level..depth).rev() {
            let (xids, locks_before) = {
                let xact = &mut *self.xact.borrow_mut();
                xact.savepoints.truncate(level + 1);
                let savepoint = &mut xact.savepoints[level];
                let first = savepoint.xid_at.take().unwrap_or(xact.xids.len());
                (xact.xids.drain(first..).collect::<Vec<_>>(), savepoint.locks_before)
            };
            if !xids.is_empty() {
                self.record_end(&xids, false).await;
                self.show_subxids();
            }
            self.release_locks(locks_before).await;
        }
    }

    /// Follows `CommitTransaction`, or `AbortTransaction`.
    async fn finish(&self, commits: bool) {
        let mut xids = std::mem::take(&mut self.xact.borrow_mut().xids);
        self.drop_snapshot();
        if !xids.is_empty() {
            self.record_end(&xids, commits).await;
            self.server.proc_array.show_subxids(self, Subxids::None);
            self.server.wal.writers.set(self.server.wal.writers.get() - 1);
        }
        self.release_locks(0).await;
        xids.clear();
        let mut changes = std::mem::take(&mut self.xact.borrow_mut().changes);
        changes.clear();
        let ended = self.xact.replace(Xact { xids, changes, ..Xact::default() });
        if let Some(settings) = ended.settings_to_restore {
            self.replace_settings(settings);
        }
    }

    /// Follows `RecordTransactionCommit` or `RecordTransactionAbort`, then leaves the proc array.
    async fn record_end(&self, xids: &[Xid], commits: bool) {
        self.work(Op::Commit);
        if !commits {
            self.recount_changes(xids);
        }
        let wrote_wal = self.xact.borrow().last_record_end > Lsn(0);
        // A timestamp; then flags, a count and the XIDs, if there are subtransactions.
        let bytes = if xids.len() > 1 { 8 + 4 + 4 * xids.len() as u32 } else { 8 };
        self.log(None, &Record::new(if commits { Kind::Commit } else { Kind::Abort }, bytes)).await;
        let end = self.xact.borrow().last_record_end;
        if commits && wrote_wal && (self.config().synchronous_commit || !self.clock_on()) {
            self.flush_wal(end).await;
        } else if commits && self.clock_on() {
            xids.iter().for_each(|xid| self.db_mut().transactions.set_commit_lsn(*xid, end));
            self.leave_flush_to_wal_writer(end);
        }
        self.server.clog.set_status(self, xids).await;
        self.server.proc_array.end(self, xids, commits).await;
    }
}

pub const SERIALIZABLE_NOTE: &str =
    "SERIALIZABLE runs as REPEATABLE READ: predicate locks and their failures are not modelled";

pub fn in_failed_transaction() -> SqlError {
    SqlError::new(
        ErrorKind::InFailedTransaction,
        "the transaction is aborted, so commands are ignored until it ends",
    )
}
