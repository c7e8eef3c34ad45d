//! One server process and its private state. The subsystems add their methods to [`Backend`].
//!
//! The database is borrowed for the length of a statement of Rust, never across an `.await`. Work
//! on a page is therefore done in one synchronous step, which runs up [`Debt`]s for whatever would
//! have had to wait, and the backend [settles](Backend::settle) them before it lets go of the page.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::Deref;

use pgsim_core::{Nanos, Soon, Stream};
use pgsim_workload::Settings;
use smallvec::SmallVec;

use super::background::Throttle;
use super::buffer::Pin;
use super::datum::SqlError;
use super::expr::Operators;
use super::ids::{Block, RelationId, Xid};
use super::locks::statement_timeout;
use super::lwlock::Locker;
use super::sequence::CachedValues;
use super::sort::Malloc;
use super::toast::Compressor;
use super::wal::delta::Branches;
use super::xact::Xact;
use super::{Config, Database, Features, Server};
use crate::accounts::WaitEvent;
use crate::hardware::Task;

/// Something that was done at once and has yet to be paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Debt {
    /// A transaction's status was read from the commit log.
    Clog(Xid),
    /// The proc array was searched for a transaction.
    ProcArray(Xid),
    /// An overflowed snapshot with this xmin had to find a transaction's top-level one.
    Subtrans { xid: Xid, xmin: Xid },
    /// A multixact's members were read.
    MultiXact(Xid),
    /// A hint was set on a page, whose image would be this long.
    Hint { pin: Pin, image: u32 },
    /// Values were taken from a sequence, which perhaps had to log the fact.
    Sequence { sequence: RelationId, logs: bool },
    /// `pg_sleep` was called.
    Sleep(Nanos),
}

#[derive(Default)]
pub struct Debts {
    pub owed: Vec<Debt>,
    /// `cachedFetchXid`: asking about the same transaction twice running is free.
    pub last_looked_up: Xid,
}

/// The moment that no sleep may carry a run to.
#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    pub at: Nanos,
    /// Whether the run is sure to wait for this backend. It may end while any other sleeps.
    pub is_awaited: bool,
}

impl Horizon {
    /// How far it lies beyond the run's planned end.
    pub const MARGIN: Nanos = Nanos(365 * 86_400 * 1_000_000_000);
}

pub struct Backend<'m> {
    task: Task<'m>,
    pub server: &'m Server<'m>,
    settings: RefCell<Settings>,
    config: Cell<Config>,
    /// Counts the changes that `SET` has made.
    pub settings_version: Cell<u64>,
    /// For SQL's `random()` and its kin.
    pub random: RefCell<Stream>,
    pub horizon: Cell<Horizon>,
    pub(super) xact: RefCell<Xact>,
    pub(super) debts: RefCell<Debts>,
    /// A buffer is here once for each time it has been pinned.
    pub(super) pins: RefCell<SmallVec<[Pin; 6]>>,
    /// The page of each table that it last inserted into, and the table's invalidations then.
    pub(super) insert_targets: RefCell<Vec<Option<(Block, u32)>>>,
    pub(super) sequences: RefCell<Vec<CachedValues>>,
    pub(super) compressor: RefCell<Compressor>,
    pub(super) malloc: RefCell<Malloc>,
    pub(super) delta_branches: RefCell<Branches>,
    pub(super) throttle: Throttle,
    /// The transaction that ran its latest `CREATE`, `ALTER`, `DROP` or `TRUNCATE`.
    pub(super) last_definition: Cell<Xid>,
    /// How often it has had to queue for a heavyweight lock.
    pub(super) lock_waits: Cell<u64>,
    pub(super) wal_insert_lock: Cell<usize>,
    pub(super) ends_at_last_snapshot: Cell<u64>,
}

impl<'m> Deref for Backend<'m> {
    type Target = Task<'m>;

    #[inline]
    fn deref(&self) -> &Task<'m> {
        &self.task
    }
}

impl<'m> Backend<'m> {
    pub fn new(server: &'m Server<'m>, task: Task<'m>, random: Stream) -> Self {
        server.locks.connect(task.id());
        Self {
            server,
            settings: RefCell::new(server.database.borrow().settings.clone()),
            config: Cell::new(server.config),
            settings_version: Cell::new(0),
            random: RefCell::new(random),
            horizon: Cell::new(Horizon { at: Horizon::MARGIN, is_awaited: true }),
            xact: RefCell::default(),
            debts: RefCell::default(),
            pins: RefCell::default(),
            insert_targets: RefCell::default(),
            sequences: RefCell::default(),
            compressor: RefCell::default(),
            malloc: RefCell::default(),
            delta_branches: RefCell::default(),
            throttle: Throttle::default(),
            last_definition: Cell::default(),
            lock_waits: Cell::default(),
            wal_insert_lock: Cell::new(
                task.id().index() % server.features.wal_insert_locks as usize,
            ),
            ends_at_last_snapshot: Cell::new(u64::MAX),
            task,
        }
    }

    #[inline]
    pub fn db(&self) -> Ref<'m, Database> {
        self.server.database.borrow()
    }

    #[inline]
    pub fn db_mut(&self) -> RefMut<'m, Database> {
        self.server.database.borrow_mut()
    }

    #[inline]
    pub fn features(&self) -> &'m Features {
        &self.server.features
    }

    #[inline]
    pub fn locker(&self) -> Locker<'_, 'm> {
        Locker { task: &self.task, shared: &self.server.lwlocks }
    }

    /// This session's settings, by name.
    pub fn settings(&self) -> Ref<'_, Settings> {
        self.settings.borrow()
    }

    #[inline]
    pub fn config(&self) -> Config {
        self.config.get()
    }

    /// Makes `settings` the session's, and returns those that it had.
    pub fn replace_settings(&self, settings: Settings) -> Settings {
        if *self.settings() != settings {
            self.config.set(Config::new(&settings, self.features()));
            self.settings_version.set(self.settings_version.get() + 1);
        }
        self.settings.replace(settings)
    }

    /// Changes one setting for this process alone, to a value that every release takes.
    pub(super) fn override_setting(&self, name: &str, value: &str) {
        let mut settings = self.settings().clone();
        settings.set(name, value).expect("every release takes this value");
        self.replace_settings(settings);
    }

    /// Ends the session, and leaves what a new connection would find.
    pub async fn reconnect(&self) {
        self.disconnect().await;
        let settings = self.db().settings.clone();
        self.replace_settings(settings);
        self.insert_targets.borrow_mut().clear();
        self.sequences.borrow_mut().clear();
        self.malloc.take();
    }

    /// The schemas that a name without one is looked for in.
    pub fn search_path(&self) -> Vec<String> {
        let settings = self.settings();
        let names = settings.text("search_path").unwrap_or_default().split(',').map(str::trim);
        let unquoted = names.map(|name| match name.strip_prefix('"') {
            Some(quoted) => quoted.trim_end_matches('"').to_owned(),
            None => name.to_lowercase(),
        });
        unquoted.filter(|name| !name.is_empty() && name != "$user").collect()
    }

    /// `clock_timestamp()`, in microseconds from 2000.
    pub fn timestamp(&self) -> i64 {
        self.db().epoch_micros + (self.now().0 / 1000) as i64
    }

    pub fn owe(&self, debt: Debt) {
        self.debts.borrow_mut().owed.push(debt);
    }

    /// Pays what is owed, in the order it was run up.
    #[inline(always)]
    pub fn settle(&self) -> impl Future<Output = ()> {
        Soon::unless(self.debts.borrow().owed.is_empty(), || self.pay_debts())
    }

    async fn pay_debts(&self) {
        let mut paid = 0;
        while let Some(debt) = self.debt(paid) {
            paid += 1;
            match debt {
                Debt::Clog(xid) => self.server.clog.look_up(self, xid).await,
                Debt::ProcArray(xid) => self.server.proc_array.look_up(self, xid).await,
                Debt::Subtrans { xid, xmin } => {
                    Box::pin(self.server.subtrans.climb(self, xid, xmin)).await
                }
                Debt::MultiXact(multi) => Box::pin(self.read_multixact(multi)).await,
                Debt::Hint { pin, image } => self.dirty_by_hint(pin, image).await,
                Debt::Sequence { sequence, logs } => {
                    Box::pin(self.pay_for_sequence(sequence, logs)).await
                }
                Debt::Sleep(duration) => {
                    let end = (self.now() + duration).min(self.statement_deadline());
                    Box::pin(self.block_until(WaitEvent::PgSleep, end)).await;
                }
            }
        }
        self.debts.borrow_mut().owed.clear();
    }

    #[inline]
    fn debt(&self, index: usize) -> Option<Debt> {
        self.debts.borrow().owed.get(index).copied()
    }

    /// Charges for one evaluation of an expression.
    #[inline]
    pub fn work_operators(&self, operators: Operators) {
        operators.for_each(|class, count| self.work_times(class.operation(), count.into()));
    }

    /// A [pause point](Self::pause_point) at which a statement can also time out.
    #[inline(always)]
    pub fn check_for_interrupts(&self) -> impl Future<Output = Result<(), SqlError>> {
        let check = || {
            if self.now() >= self.statement_deadline() { Err(statement_timeout()) } else { Ok(()) }
        };
        Soon::or((!self.is_overdue()).then(check), || {
            Box::pin(async move {
                self.share_cpu().await;
                check()
            })
        })
    }

    /// Lets a queuing process have the CPU if this one's time slice is over. Long loops call it.
    #[inline(always)]
    pub fn pause_point(&self) -> impl Future<Output = ()> {
        Soon::unless(!self.is_overdue(), || Box::pin(self.share_cpu()))
    }
}
