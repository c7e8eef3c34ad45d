//! The server's own processes. Each is simulated like a backend, and competes with the clients for
//! the same CPUs, locks and disks.

mod activity;
mod autovacuum;
mod bgwriter;
mod checkpointer;
mod throttle;

use std::cell::{Cell, RefCell};

pub use activity::{Activity, Changes};
use autovacuum::Autovacuum;
use checkpointer::Checkpointer;
use pgsim_core::{Nanos, ProcessId};
use pgsim_workload::Settings;
pub use throttle::{PageUse, Throttle};

use super::{Backend, Features};
use crate::outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    WalWriter,
    Checkpointer,
    BackgroundWriter,
    /// The kernel's, not PostgreSQL's.
    Flusher,
    AutovacuumLauncher,
    AutovacuumWorker,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::WalWriter => "the WAL writer",
            Self::Checkpointer => "the checkpointer",
            Self::BackgroundWriter => "the background writer",
            Self::Flusher => "the kernel's flusher",
            Self::AutovacuumLauncher => "the autovacuum launcher",
            Self::AutovacuumWorker => "an autovacuum worker",
        }
    }

    /// The process's whole life.
    pub async fn play(self, me: &Backend<'_>) {
        let background = &me.server.background;
        me.start().await;
        match self {
            Self::WalWriter => me.run_wal_writer().await,
            Self::Checkpointer => background.checkpointer.run(me).await,
            Self::BackgroundWriter => bgwriter::run(me).await,
            Self::Flusher => me.server.buffers.files.run_flusher(me).await,
            Self::AutovacuumLauncher => background.autovacuum.run_launcher(me).await,
            Self::AutovacuumWorker => background.autovacuum.run_worker(me).await,
        }
    }
}

struct Job {
    cause: &'static str,
    table: Option<String>,
    start: Nanos,
    end: Option<Nanos>,
}

pub struct Background {
    checkpointer: Checkpointer,
    autovacuum: Autovacuum,
    hibernating_writer: Cell<Option<ProcessId>>,
    jobs: RefCell<Vec<Job>>,
}

impl Background {
    pub fn new(settings: &Settings, features: &Features) -> Self {
        Self {
            checkpointer: Checkpointer::new(settings, features),
            autovacuum: Autovacuum::new(settings),
            hibernating_writer: Cell::default(),
            jobs: RefCell::default(),
        }
    }

    /// One for each process to start.
    pub fn roles(&self) -> Vec<Role> {
        let mut roles =
            vec![Role::WalWriter, Role::Checkpointer, Role::BackgroundWriter, Role::Flusher];
        roles.extend((self.autovacuum.workers > 0).then_some(Role::AutovacuumLauncher));
        roles.extend(std::iter::repeat_n(Role::AutovacuumWorker, self.autovacuum.workers));
        roles
    }

    /// Called after each WAL record: wakes the checkpointer if the log has grown too long.
    #[inline]
    pub fn note_wal(&self, me: &Backend<'_>) {
        self.checkpointer.wake_if_due(me);
    }

    /// Called when the clock hand has moved: wakes the background writer if it hibernates.
    #[inline]
    pub fn note_sweep(&self, me: &Backend<'_>) {
        self.hibernating_writer.take().into_iter().for_each(|writer| me.wake(writer));
    }

    /// What the checkpointer does with the clock off.
    #[inline]
    pub fn checkpoint_at_once_if_due(&self, me: &Backend<'_>) {
        if self.checkpointer.is_due_by_size(me) {
            me.db_mut().checkpoint_at_once();
        }
    }

    /// `CHECKPOINT`, at full speed. The backend that would wait for the checkpointer does its work.
    pub async fn checkpoint_now(&self, me: &Backend<'_>) {
        if !me.clock_on() {
            return me.db_mut().checkpoint_at_once();
        }
        self.record(me, "CHECKPOINT", None, self.checkpointer.checkpoint(me, false)).await;
    }

    /// Does `work`, and remembers when.
    async fn record<T>(
        &self,
        me: &Backend<'_>,
        cause: &'static str,
        table: Option<String>,
        work: impl Future<Output = T>,
    ) -> T {
        let index = self.jobs.borrow().len();
        self.jobs.borrow_mut().push(Job { cause, table, start: me.now(), end: None });
        let result = work.await;
        self.jobs.borrow_mut()[index].end = Some(me.now());
        result
    }

    /// The jobs that had not ended by `start`, timed from then.
    pub fn jobs(&self, start: Nanos) -> Vec<outcome::Job> {
        let seconds = |time: Nanos| time.seconds() - start.seconds();
        let describe = |job: &Job| outcome::Job {
            cause: job.cause.to_owned(),
            table: job.table.clone(),
            start: seconds(job.start),
            end: job.end.map(seconds),
        };
        self.jobs
            .borrow()
            .iter()
            .filter(|job| job.end.is_none_or(|end| end >= start))
            .map(describe)
            .collect()
    }
}

/// Collects written pages, and sends them on to the disk whenever there are `after` of them, as
/// `checkpoint_flush_after` and its kin ask. 0 leaves them to the kernel.
struct Writeback {
    pages: Vec<crate::hardware::FilePage>,
    after: usize,
}

impl Writeback {
    fn new(me: &Backend<'_>, setting: &str) -> Self {
        let after = me.settings().integer(setting).filter(|_| me.server.config.fsync).unwrap_or(0);
        Self { pages: Vec::new(), after: after as usize }
    }

    /// Writes a buffer out if it is dirty, and returns whether it was.
    async fn write(&mut self, me: &Backend<'_>, buffer: super::buffer::BufferId) -> bool {
        let Some(page) = me.sync_buffer(buffer).await else { return false };
        if self.after > 0 {
            self.pages.push(page);
            if self.pages.len() >= self.after {
                me.server.buffers.files.write_back(me, &mut self.pages).await;
            }
        }
        me.pause_point().await;
        true
    }
}
