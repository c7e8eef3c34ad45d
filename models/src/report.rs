//! Turns a finished run's counters into an [`Outcome`]. Rates and shares are worked out only here.

use std::collections::BTreeMap;

use pgsim_core::Nanos;

use crate::Scenario;
use crate::accounts::{Ledger, Op, Tranche, WaitEvent};
use crate::outcome::{self, MEGABYTE, Outcome};
use crate::params::Role;
use crate::pgbench::Benchmark;
use crate::postgres::database::{Contents, Relation};
use crate::postgres::ids::BLOCK_SIZE;
use crate::postgres::wal::record::Kind;
use crate::postgres::xact::Clog;
use crate::postgres::{Database, Server};
use crate::timeline::Observations;

pub struct Measurement<'a, 'm> {
    pub scenario: &'a Scenario,
    pub server: &'a Server<'m>,
    /// The command line's is the first.
    pub benchmarks: &'a [Benchmark<'a, 'm>],
    /// Those of all processes.
    pub ledgers: &'a [Ledger],
    pub seen: Observations,
}

impl Measurement<'_, '_> {
    pub fn outcome(mut self) -> Outcome {
        let events = self.events();
        let (database, parameters) = (self.server.database.borrow(), &self.scenario.parameters);
        let (release, main) = (parameters.release, &self.benchmarks[0]);
        let (ledger, end) = (main.crew.ledger, main.end());
        let length = end - parameters.options.warmup.0;
        let waited = |event: WaitEvent| ledger.waits[event as usize].get();
        let waits = |benchmark: &Benchmark<'_, '_>| benchmark.time_until(end).by_name(release);
        let group = |it: &Benchmark<'_, '_>| {
            (it.load.name.clone(), outcome::Clients { wait_events: waits(it), ..it.totals() })
        };
        let lock = |tranche: &Tranche| {
            (
                tranche.name(release).to_owned(),
                self.server.lwlocks.stats[*tranche as usize].report(waited(tranche.event())),
            )
        };
        let charged = |op: &Op| {
            self.ledgers.iter().map(|ledger| ledger.operation_counts[*op as usize].get()).sum()
        };
        let mut clients = main.outcome(length);
        (clients.run.postgres, clients.run.hardware) =
            (release.to_string(), parameters.machine.clone());
        clients.detail.xids = database.transactions.next_xid().0.into();
        clients.detail.xids_buffered = Clog::capacity(&database.slrus);
        let background = self.server.background.jobs(parameters.options.warmup.0);
        Outcome {
            format: Outcome::FORMAT,
            wal: wal(&database, clients.transactions, length),
            relations: self.relations(&database),
            sort: database.last_sort,
            wait_events: waits(main),
            io: self
                .server
                .machine
                .data_disk
                .traffic()
                .rates_since(self.seen.traffic_before, length),
            groups: self
                .benchmarks
                .iter()
                .filter(|it| it.load.role == Role::Group)
                .map(group)
                .collect(),
            events,
            timeline: std::mem::take(&mut self.seen.timeline),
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

    /// Notes those that did not get to their end.
    fn events(&self) -> Vec<outcome::Event> {
        let main = self.benchmarks[0].load;
        let seconds = |time: Nanos| time.since(main.options.warmup.0).seconds();
        let describe = |event: &Benchmark<'_, '_>| {
            let (load, end) = (event.load, event.last_success());
            if end.is_none() {
                let fate =
                    if event.totals().failed > 0 { "had failed" } else { "had not finished" };
                let note = format!("the event \"{}\" {fate} when the run ended", load.name);
                self.server.database.borrow_mut().note(note);
            }
            outcome::Event {
                name: load.name.clone(),
                start: seconds(load.start),
                end: end.map(seconds),
                until: (load.stop < main.stop).then(|| seconds(load.stop)),
            }
        };
        self.benchmarks.iter().filter(|it| it.load.role == Role::Event).map(describe).collect()
    }

    fn relations(&self, database: &Database) -> BTreeMap<String, outcome::Relation> {
        let describe = |(id, relation): (usize, &Relation)| {
            let counters = relation.counters;
            let described = outcome::Relation {
                is_index: matches!(relation.contents, Contents::BTree(_)),
                pages_before: self.seen.pages_before.get(id).copied().unwrap_or(0).into(),
                pages: relation.blocks().into(),
                size_mb: size_mb(relation),
                blks_read: counters.blks_read,
                blks_hit: counters.blks_hit,
                seq_scan: counters.seq_scan,
                idx_scan: counters.idx_scan,
                n_tup_ins: counters.n_tup_ins,
                n_tup_upd: counters.n_tup_upd,
                n_tup_hot_upd: counters.n_tup_hot_upd,
                n_tup_warm_upd: counters.n_tup_warm_upd,
                n_tup_del: counters.n_tup_del,
                autovacuum_count: counters.autovacuum_count,
                n_dead_tup: relation.activity.dead,
                not_hot_for_room: counters.updates_without_room,
                not_hot_for_index: counters.updates_of_key,
                hot_percent: counters.percent_of_updates(counters.n_tup_hot_upd),
                warm_percent: counters.percent_of_updates(counters.n_tup_warm_upd),
            };
            (relation.name.clone(), described)
        };
        shown_relations(database).map(describe).collect()
    }
}

/// The tables and indexes, each with its number.
pub fn shown_relations(database: &Database) -> impl Iterator<Item = (usize, &Relation)> {
    database.relations.iter().enumerate().filter(|(_, relation)| {
        !relation.name.is_empty() && !matches!(relation.contents, Contents::Sequence(_))
    })
}

pub fn size_mb(relation: &Relation) -> f64 {
    f64::from(relation.blocks()) * f64::from(BLOCK_SIZE) / MEGABYTE
}

fn in_seconds((name, time): (&str, Nanos)) -> (String, f64) {
    (name.to_owned(), time.seconds())
}

/// The counts, with no rates and no split by type.
pub fn wal_totals(database: &Database) -> outcome::Wal {
    let tallies = &database.wal.records;
    outcome::Wal {
        records: tallies.iter().map(|tally| tally.count).sum(),
        fpi: tallies.iter().map(|tally| tally.fpi).sum(),
        bytes: tallies.iter().map(|tally| tally.record_bytes + tally.fpi_bytes).sum(),
        flushes: database.wal.flushes,
        ..outcome::Wal::default()
    }
}

fn wal(database: &Database, transactions: u64, length: Nanos) -> outcome::Wal {
    let totals = wal_totals(database);
    let by_type = Kind::ALL.iter().zip(&database.wal.records).filter(|(_, tally)| tally.count > 0);
    outcome::Wal {
        bytes_per_transaction: totals.bytes as f64 / transactions.max(1) as f64,
        mb_per_second: totals.bytes as f64 / MEGABYTE / length.max(Nanos(1)).seconds(),
        by_type: by_type.map(|(kind, tally)| (kind.name().to_owned(), tally.clone())).collect(),
        ..totals
    }
}
