//! Autovacuum, after `autovacuum.c`.
//!
//! Every `autovacuum_naptime` the launcher starts a worker, if one is free. The worker goes through
//! the tables and vacuums or analyzes each whose counts have passed its thresholds.
//!
//! Rows are counted when they are written, where PostgreSQL counts them at the commit and reports
//! them up to a second later. Left out: vacuums against wraparound, and a worker's giving way to a
//! statement that wants its table's lock.

use std::cell::RefCell;
use std::sync::Arc;

use pgsim_core::{Nanos, ProcessId};
use pgsim_workload::Settings;

use super::throttle::Tariff;
use crate::accounts::WaitEvent;
use crate::postgres::catalog::Table;
use crate::postgres::database::{Contents, Relation};
use crate::postgres::datum::SqlError;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::{LockMode, Tag};
use crate::postgres::{Backend, Features, statistics, vacuum};

/// More workers than this would have no tables to work on in any schema that people bring.
const MOST_WORKERS: i64 = 64;

pub struct Autovacuum {
    /// 0 if autovacuum is off.
    pub workers: usize,
    naptime: Nanos,
    idle_workers: RefCell<Vec<ProcessId>>,
    /// The tables being worked on, and at what pace.
    busy: RefCell<Vec<(RelationId, Tariff)>>,
}

impl Autovacuum {
    pub fn new(settings: &Settings) -> Self {
        let is_on = ["autovacuum", "track_counts"].iter().all(|it| settings.bool(it) == Some(true));
        let limits = ["autovacuum_max_workers", "autovacuum_worker_slots"];
        let workers = limits.iter().filter_map(|it| settings.integer(it)).min().filter(|_| is_on);
        Self {
            workers: workers.unwrap_or(0).min(MOST_WORKERS) as usize,
            naptime: Nanos::from_micros(settings.duration("autovacuum_naptime").unwrap_or(0)),
            idle_workers: RefCell::default(),
            busy: RefCell::default(),
        }
    }

    /// The workers that share the cost limit.
    pub fn sharers(&self) -> usize {
        self.busy.borrow().iter().filter(|(_, tariff)| tariff.is_shared).count()
    }

    pub async fn run_launcher(&self, me: &Backend<'_>) {
        loop {
            me.block_until(WaitEvent::Idle, me.now() + self.naptime).await;
            me.sync().await;
            let worker = self.idle_workers.borrow_mut().pop();
            worker.into_iter().for_each(|worker| me.wake(worker));
        }
    }

    pub async fn run_worker(&self, me: &Backend<'_>) {
        me.override_setting("statement_timeout", "0");
        me.override_setting("lock_timeout", "0");
        me.override_setting("default_transaction_isolation", "read committed");
        loop {
            me.sync().await;
            self.idle_workers.borrow_mut().push(me.id());
            me.sleep(WaitEvent::Idle, None).await;
            me.autovacuum_pass().await;
        }
    }
}

/// Follows `relation_needs_vacanalyze`: whether to vacuum, and whether to analyze.
fn needs(
    table: &Table,
    relation: &Relation,
    settings: &Settings,
    features: &Features,
) -> (bool, bool) {
    let rows = relation.known_size.map_or(0.0, |size| size.tuples);
    let setting = |name: &str| {
        let name = format!("autovacuum_{name}");
        table.option(&name).or(settings.real(&name)).filter(|value| *value >= 0.0)
    };
    let threshold = |kind: &str, rows: f64| {
        Some(
            setting(&format!("{kind}_threshold"))?
                + setting(&format!("{kind}_scale_factor"))? * rows,
        )
    };
    let passes = |count: u64, threshold: Option<f64>| {
        threshold.is_some_and(|threshold| count as f64 > threshold)
    };
    let (activity, pages) = (relation.activity, relation.known_size.map_or(0, |size| size.pages));
    let frozen = if features.vacuum_inserts_by_unfrozen {
        relation.heap().all_frozen.count_ones(..)
    } else {
        0
    };
    let unfrozen = (1.0 - frozen as f64 / f64::from(pages.max(1))).max(0.0);
    let for_dead = passes(activity.dead, threshold("vacuum", rows))
        || passes(activity.dead, setting("vacuum_max_threshold"));
    (
        for_dead || passes(activity.inserted, threshold("vacuum_insert", rows * unfrozen)),
        passes(activity.changed, threshold("analyze", rows)),
    )
}

impl Backend<'_> {
    /// Follows `do_autovacuum`: one worker's visit to the database.
    pub async fn autovacuum_pass(&self) {
        let autovacuum = &self.server.background.autovacuum;
        let tables: Vec<RelationId> =
            self.db().catalog.tables.keys().copied().filter(|_| autovacuum.workers > 0).collect();
        // TOAST tables come after all others, each by its own counts.
        let turns = [false, true].into_iter().flat_map(|it| tables.iter().map(move |id| (*id, it)));
        for (owner, for_toast) in turns {
            let Some((table, (vacuums, analyzes))) = self.due(owner, for_toast) else { continue };
            let (id, tariff) = (table.id, Tariff::of_worker(&self.settings(), &table));
            autovacuum.busy.borrow_mut().push((id, tariff));
            self.throttle.start(tariff);
            self.begin_statement();
            let result = self.maintain(owner, id, vacuums, analyzes).await;
            // A worker that fails, in a deadlock say, leaves the table to the next.
            let _ = self.end_statement(result).await;
            self.end_message().await;
            autovacuum.busy.borrow_mut().retain(|busy| busy.0 != id);
        }
    }

    fn table_or_toast(&self, owner: RelationId, for_toast: bool) -> Option<Arc<Table>> {
        let db = self.db();
        let owner = db.catalog.tables.get(&owner)?;
        if for_toast { db.toast_table(owner).map(Arc::new) } else { Some(owner.clone()) }
    }

    fn due(&self, owner: RelationId, for_toast: bool) -> Option<(Arc<Table>, (bool, bool))> {
        let (db, table) = (self.db(), self.table_or_toast(owner, for_toast)?);
        let (id, relation) = (table.id, db.relation(table.id));
        let is_taken = self.server.background.autovacuum.busy.borrow().iter().any(|it| it.0 == id);
        let is_eligible = matches!(relation.contents, Contents::Heap(_))
            && !is_taken
            && table.option("autovacuum_enabled") != Some(false);
        let (vacuums, analyzes) =
            is_eligible.then(|| needs(&table, relation, &db.settings, self.features()))?;
        let work = (vacuums, analyzes && !for_toast);
        (work.0 || work.1).then_some((table, work))
    }

    /// `id` is `owner` or its TOAST table.
    async fn maintain(
        &self,
        owner: RelationId,
        id: RelationId,
        vacuums: bool,
        analyzes: bool,
    ) -> Result<(), SqlError> {
        let is_locked = self.lock(Tag::Relation(id), LockMode::ShareUpdateExclusive, false).await?;
        // It may have been changed or dropped while the lock was being taken.
        let table = self.table_or_toast(owner, id != owner).filter(|it| is_locked && it.id == id);
        let Some(table) = table.as_deref() else { return Ok(()) };
        if vacuums {
            let work = vacuum::autovacuum(self, table);
            self.server
                .background
                .record(self, "autovacuum", Some(table.name.clone()), work)
                .await?;
            self.db_mut().relation_mut(table.id).counters.autovacuum_count += 1;
        }
        if analyzes {
            self.take_snapshot(1).await;
            let (name, work) = (table.name.clone(), statistics::analyze(self, table));
            self.server.background.record(self, "autoanalyze", Some(name), work).await;
        }
        Ok(())
    }
}
