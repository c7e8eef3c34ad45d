//! A running server: the database, and the locks in shared memory that its backends meet at.

use std::cell::{Cell, RefCell};

use super::background::Background;
use super::buffer::BufferLocks;
use super::database::Contents;
use super::datum::Value;
use super::ids::{BLOCK_SIZE, RelationId};
use super::locks::LockManager;
use super::lwlock::LwLocks;
use super::query::KeyQueries;
use super::wal::Wal;
use super::wal::record::Record;
use super::xact::{Clog, MultiXacts, ProcArray, Subtrans};
use super::{Config, Database, Features};
use crate::Failure;
use crate::hardware::{Machine, Region};
use crate::params::Bytes;

/// The buffer mapping table and the buffer headers.
pub(super) const BUFFER_TABLE: Region = Region(0);
/// A header, a hash entry and a share of the buckets.
const BUFFER_TABLE_BYTES_PER_BUFFER: u64 = 128;

/// The memory that a relation's pages are in. A B-tree's inner pages are a region of their own,
/// since each is read far more often than a leaf.
#[inline]
pub(super) fn region(relation: RelationId, inner: bool) -> Region {
    Region(1 + 2 * relation.0 + u32::from(inner))
}

/// Working memory of the simulator's own. Backends share it, so that it stays in our CPU's caches.
#[derive(Default)]
pub(super) struct Scratch {
    /// Room to lay out an old and a new row version.
    pub tuple_bytes: RefCell<[Vec<u8>; 2]>,
    /// The frames of statements that have ended, all NULL.
    pub frames: RefCell<Vec<Vec<Value>>>,
    /// Empty lists for an index's records.
    pub records: RefCell<Vec<Vec<Record>>>,
}

pub struct Server<'m> {
    pub machine: &'m Machine<'m>,
    pub features: Features,
    /// The settings that are the same in every session.
    pub config: Config,
    pub database: RefCell<Database>,
    pub lwlocks: LwLocks,
    pub background: Background,
    pub(super) buffers: BufferLocks,
    pub(super) wal: Wal,
    pub(super) clog: Clog,
    pub(super) subtrans: Subtrans,
    pub(super) multixacts: MultiXacts,
    pub(super) proc_array: ProcArray,
    pub(super) locks: LockManager,
    pub(super) key_queries: KeyQueries,
    pub(super) scratch: Scratch,
    failure: RefCell<Option<Failure>>,
    /// Hears what a long command is doing, and what part of that is done.
    pub watcher: Option<&'m dyn Fn(&'static str, f64)>,
    /// How many rows a set-up's statement has written, and how many it is expected to.
    rows: Cell<(u64, u64)>,
    /// What the relations may take of this process's memory.
    pub memory_limit: Bytes,
}

impl<'m> Server<'m> {
    /// `os_cache_is_warm` says whether the OS still has the pages that the set-up wrote.
    pub fn new(
        machine: &'m Machine<'m>,
        database: Database,
        features: &Features,
        connections: u32,
        os_cache_is_warm: bool,
    ) -> Self {
        let server = Self {
            machine,
            features: features.clone(),
            config: Config::new(&database.settings, features),
            lwlocks: LwLocks::new(features.lwlock_dequeue_walks),
            buffers: BufferLocks::new(&database, features, machine, os_cache_is_warm),
            background: Background::new(&database.settings, features),
            wal: Wal::new(features),
            clog: Clog::new(&database.slrus),
            subtrans: Subtrans::new(&database.slrus),
            multixacts: MultiXacts::new(&database.slrus),
            proc_array: ProcArray::new(features, machine, connections),
            locks: LockManager::new(features, &database.settings),
            key_queries: KeyQueries::default(),
            scratch: Scratch::default(),
            database: RefCell::new(database),
            failure: RefCell::default(),
            watcher: None,
            rows: Cell::default(),
            memory_limit: Bytes(u64::MAX),
        };
        let relations = server.database.borrow().relations.len() as u32;
        (0..relations).for_each(|id| server.measure_working_set(RelationId(id)));
        server
    }

    /// Ends the run as a failure, as soon as the current process yields.
    pub fn fail(&self, reason: Failure) {
        self.failure.borrow_mut().get_or_insert(reason);
        self.machine.sim.stop();
    }

    pub fn failure(&self) -> Option<Failure> {
        self.failure.borrow().clone()
    }

    /// A long loop calls this at each of its `total` steps.
    #[inline]
    pub fn progress(&self, doing: &'static str, done: u64, total: u64) {
        const STEPS_BETWEEN_REPORTS: u64 = 1 << 12;
        if (done + 1).is_multiple_of(STEPS_BETWEEN_REPORTS) {
            self.watcher.inspect(|watcher| watcher(doing, done as f64 / total as f64));
        }
    }

    /// The statement that is beginning will write about so many rows.
    pub fn expect_rows(&self, rows: u64) {
        self.rows.set((0, if self.watcher.is_some() { rows } else { 0 }));
    }

    #[inline]
    pub fn count_row(&self) {
        let (done, total) = self.rows.get();
        if done < total {
            self.rows.set((done + 1, total));
            self.progress("writing rows", done, total);
        }
    }

    /// Tells the CPU caches how large a relation is. Call it when one is made or changes size.
    pub fn measure_working_set(&self, id: RelationId) {
        let (database, memory) = (self.database.borrow(), &self.machine.memory);
        let relation = database.relation(id);
        let inner = match &relation.contents {
            Contents::BTree(tree) => tree.inner_pages(),
            _ => 0,
        };
        let resident = |pages: u32| u64::from(pages.min(self.config.shared_buffers));
        let bytes = |pages: u32| Bytes(resident(pages) * u64::from(BLOCK_SIZE));
        memory.resize(region(id, false), bytes(relation.blocks().saturating_sub(inner)));
        memory.resize(region(id, true), bytes(inner));
        let all_pages = database
            .relations
            .iter()
            .fold(0, |sum: u32, relation| sum.saturating_add(relation.blocks()));
        memory.resize(BUFFER_TABLE, Bytes(resident(all_pages) * BUFFER_TABLE_BYTES_PER_BUFFER));
    }
}
