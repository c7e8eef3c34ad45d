//! Everything that outlasts a connection, as plain data that can be copied between transactions.

use std::sync::Arc;

use pgsim_workload::Settings;

use super::background::Activity;
use super::btree::BTree;
use super::buffer::{BufferId, BufferPool};
use super::catalog::{Catalog, Table};
use super::heap::Heap;
use super::ids::{Block, DATABASE_OID, RelationId, Xid};
use super::sequence::Sequence;
use super::statistics::{KnownSize, Statistics};
use super::wal::WalState;
use super::wal::images::ImageSamples;
use super::xact::{SlruBuffers, Transactions};
use super::{Config, Features};
use crate::layered::Share;

/// 2026-12-01, in microseconds from 2000: what `now()` says when a simulation begins.
const FIRST_MOMENT: i64 = 9831 * 86_400_000_000;
/// The first in a new cluster, after the one that `createdb` takes.
const FIRST_OID: u32 = DATABASE_OID + 1;

#[derive(Clone)]
pub struct Database {
    /// What a new session starts with.
    pub settings: Settings,
    /// What the configuration gave, before any `ALTER SYSTEM` or `ALTER DATABASE`.
    pub configured: Settings,
    /// What `ALTER SYSTEM` has written, until a reload.
    pub altered: Option<Settings>,
    pub catalog: Catalog,
    pub relations: Vec<Relation>,
    pub buffers: BufferPool,
    pub transactions: Transactions,
    pub slrus: SlruBuffers,
    /// Only relations and row types are counted, not constraints, defaults or functions.
    pub next_oid: u32,
    pub wal: WalState,
    /// The timestamp of simulated time zero. With the clock off, each statement nudges it forward.
    pub epoch_micros: i64,
    /// How many values have been moved out of line, which is the id of the latest.
    pub toasted_values: u32,
    pub last_sort: crate::outcome::Sort,
    /// What was accepted without effect, or approximated.
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Relation {
    /// What the report calls it; empty for one that it leaves out.
    pub name: String,
    /// It decides which lock partition, and which group of fast-path slots, its locks go to.
    pub oid: u32,
    pub logged: bool,
    pub contents: Contents,
    /// One for each page of the main fork.
    pub pages: Vec<PageSlot>,
    pub counters: Counters,
    pub activity: Activity,
    pub known_size: Option<KnownSize>,
    pub statistics: Option<Arc<Statistics>>,
    /// How often backends have been told to forget what they had cached about it.
    pub invalidations: u32,
    /// A table's TOAST table, once a value has needed one.
    pub toast: Option<Arc<Table>>,
    pub image_samples: ImageSamples,
    /// `indcheckxmin`: the transaction that built the index, if it left out versions that an older
    /// snapshot sees. Otherwise invalid.
    pub check_xmin: Xid,
}

#[derive(Clone)]
pub enum Contents {
    Heap(Heap),
    BTree(BTree),
    Sequence(Sequence),
    /// A dropped relation, a partitioned table or its index, or an index of another kind.
    Nothing,
}

#[derive(Clone, Copy, Default)]
pub struct PageSlot {
    pub buffer: Option<BufferId>,
    /// The checkpoint that was the latest when the page was last logged.
    pub logged_after: u32,
}

impl PageSlot {
    /// A page that the file has just gained, and that has yet to get its first buffer.
    pub const ADDED: Self = Self { buffer: None, logged_after: u32::MAX };

    /// Whether it was [`ADDED`](Self::ADDED), which it is no longer.
    #[inline]
    pub fn take_added(&mut self) -> bool {
        let is_added = self.logged_after == Self::ADDED.logged_after;
        if is_added {
            self.logged_after = 0;
        }
        is_added
    }
}

/// Under the names of `pg_stat_user_tables` and `pg_statio_user_tables`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub blks_read: u64,
    pub blks_hit: u64,
    pub seq_scan: u64,
    pub idx_scan: u64,
    pub n_tup_ins: u64,
    pub n_tup_upd: u64,
    pub n_tup_hot_upd: u64,
    pub n_tup_warm_upd: u64,
    pub n_tup_del: u64,
    pub autovacuum_count: u64,
    /// On a table: updates that would have been HOT, had there been room on the page.
    pub updates_without_room: u64,
    /// On an index: updates that changed its columns, and so could not be HOT.
    pub updates_of_key: u64,
}

impl Counters {
    /// So many updates, as a percentage of them all; 0 without updates.
    pub fn percent_of_updates(&self, updates: u64) -> f64 {
        100.0 * updates as f64 / self.n_tup_upd.max(1) as f64
    }
}

impl Database {
    pub fn new(settings: &Settings, features: &Features) -> Self {
        let config = Config::new(settings, features);
        Self {
            settings: settings.clone(),
            configured: settings.clone(),
            altered: None,
            catalog: Catalog::default(),
            relations: Vec::new(),
            buffers: BufferPool::new(config.shared_buffers),
            transactions: Transactions::default(),
            slrus: SlruBuffers::new(features, settings, config.shared_buffers),
            next_oid: FIRST_OID,
            wal: WalState::default(),
            epoch_micros: FIRST_MOMENT,
            toasted_values: 0,
            last_sort: crate::outcome::Sort::default(),
            notes: Vec::new(),
        }
    }

    /// The parts that grow with use, and that copies of it can share.
    pub(crate) fn bulk(&mut self) -> impl Iterator<Item = &mut dyn Share> {
        let of_relations = self.relations.iter_mut().filter_map(|it| match &mut it.contents {
            Contents::Heap(heap) => Some(heap.bulk()),
            Contents::BTree(tree) => Some(tree.bulk()),
            Contents::Sequence(_) | Contents::Nothing => None,
        });
        of_relations.flatten().chain(self.slrus.bulk())
    }

    /// Gives the logs as many buffers as `features` and the configuration say, filled as what ran
    /// with the clock off would have left them.
    pub(crate) fn fill_log_buffers(&mut self, features: &Features) {
        self.slrus.refill(features, &self.configured, self.buffers.capacity());
    }

    #[inline]
    pub fn relation(&self, id: RelationId) -> &Relation {
        &self.relations[id.index()]
    }

    #[inline]
    pub fn relation_mut(&mut self, id: RelationId) -> &mut Relation {
        &mut self.relations[id.index()]
    }

    /// Makes a relation, none of whose pages is in shared buffers.
    pub fn create_relation(
        &mut self,
        name: String,
        logged: bool,
        contents: Contents,
    ) -> RelationId {
        let id = RelationId(self.relations.len() as u32);
        let counters = Counters::default();
        self.relations.push(Relation {
            name,
            oid: self.next_oid,
            logged,
            contents: Contents::Nothing,
            pages: Vec::new(),
            counters,
            activity: Activity::default(),
            known_size: None,
            statistics: None,
            invalidations: 0,
            toast: None,
            image_samples: ImageSamples::default(),
            check_xmin: Xid::INVALID,
        });
        self.next_oid += 1;
        self.replace_contents(id, contents);
        id
    }

    /// Gives a relation a new file, as TRUNCATE, a rewrite or DROP does.
    pub fn replace_contents(&mut self, id: RelationId, contents: Contents) {
        self.discard_toast(id);
        self.truncate_pages(id, 0);
        let relation = self.relation_mut(id);
        relation.pages = crate::per_page::vector(PageSlot::default(), contents.pages());
        relation.activity = Activity::default();
        (relation.contents, relation.known_size) = (contents, None);
    }

    /// Follows `vac_update_relstats`. Returns whether the size is news, in which case plans are
    /// made again and each backend forgets the page that it was inserting into.
    pub fn set_known_size(&mut self, id: RelationId, size: KnownSize) -> bool {
        let relation = self.relation_mut(id);
        let is_news = relation.known_size.replace(size) != Some(size);
        relation.invalidations += u32::from(is_news);
        self.catalog.version += u64::from(is_news);
        is_news
    }

    /// Forgets the pages from `keep` on, and frees their buffers.
    pub fn truncate_pages(&mut self, id: RelationId, keep: Block) {
        for slot in self.relations[id.index()].pages.drain(keep as usize..) {
            slot.buffer.into_iter().for_each(|buffer| self.buffers.free(buffer));
        }
    }

    /// A checkpoint that takes no time: every page is clean, and its next change logs an image.
    pub fn checkpoint_at_once(&mut self) {
        self.wal.begin_checkpoint();
        self.wal.flushed = self.wal.inserted;
        self.buffers.clean_all();
        self.slrus.clean();
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl Contents {
    fn pages(&self) -> u32 {
        match self {
            Self::Heap(heap) => heap.pages(),
            Self::BTree(tree) => tree.pages(),
            Self::Sequence(_) => 1,
            Self::Nothing => 0,
        }
    }
}

macro_rules! contents_as {
    ($variant:ident, $get:ident, $get_mut:ident) => {
        #[inline]
        pub fn $get(&self) -> &$variant {
            match &self.contents {
                Contents::$variant(contents) => contents,
                _ => unreachable!("{} is not a {}", self.name, stringify!($variant)),
            }
        }

        #[inline]
        pub fn $get_mut(&mut self) -> &mut $variant {
            match &mut self.contents {
                Contents::$variant(contents) => contents,
                _ => unreachable!("{} is not a {}", self.name, stringify!($variant)),
            }
        }
    };
}

impl Relation {
    contents_as!(Heap, heap, heap_mut);
    contents_as!(BTree, tree, tree_mut);
    contents_as!(Sequence, sequence, sequence_mut);

    #[inline]
    pub fn blocks(&self) -> u32 {
        self.pages.len() as u32
    }
}
