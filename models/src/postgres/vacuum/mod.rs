//! Lazy vacuum, after `vacuumlazy.c`.
//!
//! 1. [Scan](scan) the heap, skipping long runs of pages that the visibility map vouches for. Prune
//!    and freeze each page, and collect the TIDs of its dead stubs.
//! 2. Take those TIDs out of every [index](indexes).
//! 3. Go back to their pages and make the stubs unused. A table without indexes does so at once.
//! 4. [Truncate](truncate) the empty pages at the end, and record the table's size.
//!
//! Each page's free space goes to the free space map when vacuum has finished with it. With the WARM
//! patch, the same passes [convert chains](warm).
//!
//! Left out: the wraparound failsafe, parallel index vacuum, and the eager scanning of 18, which
//! begins only once a table has gone `vacuum_freeze_min_age` transactions unfrozen.

mod indexes;
mod maps;
mod records;
mod scan;
#[cfg(test)]
mod tests;
mod truncate;
mod untouched;
mod warm;

use pgsim_workload::sql::Vacuum;

use super::Backend;
use super::buffer::{Pin, Ring};
use super::catalog::Table;
use super::datum::SqlError;
use super::heap::Heap;
use super::ids::{BLOCK_SIZE, Block, RelationId, Tid, Xid};
use super::locks::LockMode;
use super::statistics::KnownSize;

/// The ring of the releases that have no `vacuum_buffer_usage_limit`.
const RING_BYTES: u64 = 256 * 1024;
/// The server raises a smaller `autovacuum_work_mem` to this, or before 17 to 1 MB.
const LEAST_WORKER_MEMORY: u64 = 64 * 1024;
/// A vacuum that reads less than this share of an unchanged table keeps the old row count.
const FEW_PAGES: f64 = 0.02;

/// Vacuums one table that has storage. The caller is in a statement and has taken no snapshot;
/// `options.tables`, `full`, `analyze` and `process_toast` are its business.
pub async fn vacuum(me: &Backend<'_>, table: &Table, options: &Vacuum) -> Result<(), SqlError> {
    begin(me, table).await?;
    Vacuuming::new(me, table, options, Caller::Command).run().await
}

/// The same for an autovacuum worker, which has settings of its own.
pub async fn autovacuum(me: &Backend<'_>, table: &Table) -> Result<(), SqlError> {
    begin(me, table).await?;
    Vacuuming::new(me, table, &Vacuum::default(), Caller::Worker).run().await
}

async fn begin(me: &Backend<'_>, table: &Table) -> Result<(), SqlError> {
    me.lock_relation(table.id, LockMode::ShareUpdateExclusive).await?;
    for index in &table.indexes {
        me.lock_relation(index.id, LockMode::RowExclusive).await?;
    }
    me.server.proc_array.find_horizon(me).await;
    Ok(())
}

/// The ring that VACUUM and ANALYZE read through, unless it is switched off.
pub fn ring(me: &Backend<'_>) -> Option<Ring> {
    let bytes = me.settings().bytes("vacuum_buffer_usage_limit").unwrap_or(RING_BYTES);
    let pages = (bytes / u64::from(BLOCK_SIZE)) as u32;
    (pages > 0).then(|| Ring::of_pages(&me.db().buffers, pages))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    Command,
    Worker,
}

/// One vacuum of one table: `LVRelState`.
struct Vacuuming<'a, 'm> {
    me: &'a Backend<'m>,
    table: &'a Table,
    ring: Option<Ring>,
    /// `OldestXmin`.
    horizon: Xid,
    /// XIDs before this must be frozen.
    freeze_limit: Xid,
    /// Whether it must visit every page that is not all frozen.
    is_aggressive: bool,
    skips_pages: bool,
    /// `None` lets it leave a few dead stubs for the next vacuum.
    cleans_indexes: Option<bool>,
    truncates: bool,
    converts: bool,
    /// Whether runs of [untouched] pages take their closed form.
    takes_runs: bool,
    memory: u64,

    /// The table's size when the vacuum began.
    pages: u32,
    scanned_pages: u32,
    /// One more than the last page that was seen to have tuples.
    nonempty_pages: u32,
    live_tuples: u64,
    /// Deleted versions that some snapshot still needs.
    recently_dead: u64,
    /// In order.
    dead: Vec<Tid>,
    pages_with_dead: u32,
    /// The roots of the WARM chains to convert, in order.
    warm_chains: Vec<Tid>,
    warm_chains_left: u64,
    /// Whether pruning removed a committed version, which a standby must be told.
    has_conflict: bool,
    /// How many rows of `pg_class` it has changed.
    sizes_changed: u32,
}

impl<'a, 'm> Vacuuming<'a, 'm> {
    /// Follows `vacuum_get_cutoffs`.
    fn new(me: &'a Backend<'m>, table: &'a Table, options: &Vacuum, caller: Caller) -> Self {
        let (db, settings) = (me.db(), me.settings());
        let (horizon, heap) = (db.transactions.horizon(), db.relation(table.id).heap());
        me.xact.borrow_mut().horizon = horizon;
        let (is_worker, features) = (caller == Caller::Worker, me.features());
        let aged = |name: &str| {
            let own = table.option(&format!("auto{name}")).filter(|_| is_worker);
            let age = own.or(settings.integer(name)).filter(|_| !options.freeze).unwrap_or(0);
            Xid(db.transactions.next_xid().0.saturating_sub(age as u32))
        };
        let own_memory = settings.bytes("autovacuum_work_mem").filter(|_| is_worker);
        let memory = own_memory.map(|bytes| bytes.max(LEAST_WORKER_MEMORY));
        let cleans_indexes = (options.index_cleanup.or(table.option("vacuum_index_cleanup")))
            .or((!features.vacuum_index_bypass).then_some(true));
        let is_worth_converting = !is_worker
            || db.relation(table.id).has_warm_chains_above(features.warm_cleanup_scale_factor);
        let truncates = options.truncate.or(table.option("vacuum_truncate"));
        Self {
            me,
            table,
            ring: ring(me),
            horizon,
            freeze_limit: aged("vacuum_freeze_min_age").min(horizon),
            is_aggressive: options.disable_page_skipping
                || heap.frozen_before <= aged("vacuum_freeze_table_age"),
            skips_pages: !options.disable_page_skipping,
            cleans_indexes,
            truncates: truncates.or(settings.bool("vacuum_truncate")).unwrap_or(true),
            converts: features.warm_chain_conversion
                && is_worth_converting
                && cleans_indexes != Some(false),
            takes_runs: !me.clock_on(),
            memory: memory.or(settings.bytes("maintenance_work_mem")).unwrap_or(u64::MAX),
            pages: heap.pages(),
            scanned_pages: 0,
            nonempty_pages: 0,
            live_tuples: 0,
            recently_dead: 0,
            dead: Vec::new(),
            pages_with_dead: 0,
            warm_chains: Vec::new(),
            warm_chains_left: 0,
            has_conflict: false,
            sizes_changed: 0,
        }
    }

    /// Follows `heap_vacuum_rel`.
    async fn run(mut self) -> Result<(), SqlError> {
        let mut has_read_indexes = self.scan_heap().await?;
        let tuples = self.estimate_tuples();
        if self.is_worth_reading_indexes(has_read_indexes) {
            self.remove_dead().await;
            has_read_indexes = true;
        }
        self.vacuum_free_space_map().await;
        if self.cleans_indexes != Some(false) {
            self.clean_up_indexes(has_read_indexes, tuples).await;
        }
        let is_truncated = self.truncate().await?;
        let (pages, all_visible) = self.with_heap(|heap| {
            if self.is_aggressive {
                heap.frozen_before = heap.frozen_before.max(self.freeze_limit);
            }
            (heap.pages(), heap.all_visible.count_ones(..) as u32)
        });
        self.record_size(self.table.id, KnownSize { pages, tuples, all_visible });
        self.record_activity();
        // Truncation takes an XID, whose commit record then carries the invalidations.
        if self.sizes_changed > 0 && !is_truncated && self.me.server.config.standby_info {
            self.me.log(None, &records::invalidations(self.sizes_changed)).await;
        }
        Ok(())
    }

    /// No page is locked, so this is where a throttled vacuum rests.
    async fn read(&mut self, relation: RelationId, block: Block) -> Pin {
        self.me.vacuum_delay_point().await;
        self.me.pin_through(relation, block, self.ring.as_mut()).await
    }

    fn with_heap<T>(&self, step: impl FnOnce(&mut Heap) -> T) -> T {
        step(self.me.db_mut().relation_mut(self.table.id).heap_mut())
    }

    /// Follows `vac_estimate_reltuples`: the pages that were skipped are as full as they were.
    fn estimate_tuples(&self) -> f64 {
        let (seen, scanned, pages) =
            (self.live_tuples as f64, f64::from(self.scanned_pages), f64::from(self.pages));
        let known = self.me.db().relation(self.table.id).known_size.filter(|old| old.pages > 0);
        match known {
            _ if self.scanned_pages >= self.pages => seen,
            Some(old) if self.scanned_pages <= 1 => old.tuples,
            Some(old) if old.pages == self.pages && scanned < pages * FEW_PAGES => old.tuples,
            Some(old) => (old.tuples / f64::from(old.pages) * (pages - scanned) + seen).round(),
            None => (seen / scanned.max(1.0) * pages).round(),
        }
    }

    /// Follows `pgstat_report_vacuum`: what died while it ran is forgotten with the rest.
    fn record_activity(&self) {
        let mut db = self.me.db_mut();
        let activity = &mut db.relation_mut(self.table.id).activity;
        (activity.dead, activity.inserted) = (self.recently_dead, 0);
        activity.warm_chains = self.warm_chains_left;
    }

    fn record_size(&mut self, relation: RelationId, size: KnownSize) {
        self.sizes_changed += u32::from(self.me.db_mut().set_known_size(relation, size));
    }
}
