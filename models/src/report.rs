//! Turns a finished run's counters into an [`Outcome`]. Rates and shares are worked out only here.

use std::collections::BTreeMap;

use pgsim_core::Nanos;

use crate::Scenario;
use crate::accounts::{Ledger, Op, Tranche, WaitEvent};
use crate::outcome::{self, Outcome};
use crate::pgbench::Benchmark;
use crate::postgres::database::{Contents, Relation};
use crate::postgres::ids::BLOCK_SIZE;
use crate::postgres::wal::record::Kind;
use crate::postgres::{Database, Server};

pub struct Measurement<'a, 'm> {
    pub scenario: &'a Scenario,
    pub server: &'a Server<'m>,
    pub benchmark: &'a Benchmark<'a, 'm>,
    /// The clients' backends', then all other processes'.
    pub ledgers: [&'a Ledger; 2],
    /// By relation, when the measured part began.
    pub pages_before: Vec<u32>,
    pub length: Nanos,
}

impl Measurement<'_, '_> {
    pub fn outcome(&self) -> Outcome {
        let (database, parameters) = (self.server.database.borrow(), &self.scenario.parameters);
        let (release, ledger) = (parameters.release, self.ledgers[0]);
        let waited = |event: WaitEvent| ledger.waits[event as usize].get();
        let always_shown = [WaitEvent::Runnable, WaitEvent::ClientRead, WaitEvent::Idle];
        let events = WaitEvent::ALL
            .iter()
            .filter(|event| waited(**event) > Nanos::ZERO || always_shown.contains(event));
        let on_cpu = ledger.cpu().fold(Nanos::ZERO, |sum, (_, time)| sum + time);
        let lock = |tranche: &Tranche| {
            (
                tranche.name(release).to_owned(),
                self.server.lwlocks.stats[*tranche as usize].report(waited(tranche.event())),
            )
        };
        let charged = |op: &Op| {
            self.ledgers.iter().map(|ledger| ledger.operation_counts[*op as usize].get()).sum()
        };
        let clients = self.benchmark.outcome(self.length);
        let background = self.server.background.jobs(parameters.options.warmup.0);
        Outcome {
            format: Outcome::FORMAT,
            wal: wal(&database, clients.transactions),
            relations: self.relations(&database),
            sort: database.last_sort,
            wait_events: events
                .map(|event| (event.name(release), waited(*event)))
                .chain([("CPU", on_cpu)])
                .map(in_seconds)
                .collect(),
            lwlocks: Tranche::ALL.iter().map(lock).collect(),
            cpu: ledger.cpu().filter(|(_, time)| *time > Nanos::ZERO).map(in_seconds).collect(),
            operations: Op::ALL.iter().map(|op| (op.name().to_owned(), charged(op))).collect(),
            notes: self.scenario.notes.iter().chain(&database.notes).cloned().collect(),
            checkpoints: background
                .iter()
                .filter(|job| job.table.is_none() && job.end.is_some())
                .count() as u64,
            background,
            ..clients
        }
    }

    fn relations(&self, database: &Database) -> BTreeMap<String, outcome::Relation> {
        let is_shown = |(_, relation): &(usize, &Relation)| {
            !relation.name.is_empty() && !matches!(relation.contents, Contents::Sequence(_))
        };
        let describe = |(id, relation): (usize, &Relation)| {
            let counters = relation.counters;
            let described = outcome::Relation {
                is_index: matches!(relation.contents, Contents::BTree(_)),
                pages_before: self.pages_before.get(id).copied().unwrap_or(0).into(),
                pages: relation.blocks().into(),
                size_mb: f64::from(relation.blocks()) * f64::from(BLOCK_SIZE) / (1024.0 * 1024.0),
                blks_read: counters.blks_read,
                blks_hit: counters.blks_hit,
                seq_scan: counters.seq_scan,
                idx_scan: counters.idx_scan,
                n_tup_ins: counters.n_tup_ins,
                n_tup_upd: counters.n_tup_upd,
                n_tup_hot_upd: counters.n_tup_hot_upd,
                n_tup_del: counters.n_tup_del,
                autovacuum_count: counters.autovacuum_count,
                n_dead_tup: relation.activity.dead,
                not_hot_for_room: counters.updates_without_room,
                not_hot_for_index: counters.updates_of_key,
                hot_percent: 100.0 * counters.n_tup_hot_upd as f64
                    / counters.n_tup_upd.max(1) as f64,
                ..outcome::Relation::default()
            };
            (relation.name.clone(), described)
        };
        database.relations.iter().enumerate().filter(is_shown).map(describe).collect()
    }
}

fn in_seconds((name, time): (&str, Nanos)) -> (String, f64) {
    (name.to_owned(), time.seconds())
}

fn wal(database: &Database, transactions: u64) -> outcome::Wal {
    let tallies = &database.wal.records;
    let bytes: u64 = tallies.iter().map(|tally| tally.record_bytes + tally.fpi_bytes).sum();
    let by_type = Kind::ALL.iter().zip(tallies).filter(|(_, tally)| tally.count > 0);
    outcome::Wal {
        records: tallies.iter().map(|tally| tally.count).sum(),
        fpi: tallies.iter().map(|tally| tally.fpi).sum(),
        bytes,
        bytes_per_transaction: bytes as f64 / transactions.max(1) as f64,
        flushes: database.wal.flushes,
        by_type: by_type.map(|(kind, tally)| (kind.name().to_owned(), tally.clone())).collect(),
    }
}
