//! An observer, which ends the warm-up and then reads the counters at each `-P` interval. It is
//! not on the machine, so a run has the same course with a timeline as without.

use std::cell::RefCell;

use pgsim_core::{Nanos, Process};
use pgsim_workload::Release;

use crate::accounts::Reading;
use crate::hardware::Traffic;
use crate::outcome::{self, Interval, MEGABYTE};
use crate::params::Role;
use crate::pgbench::Benchmark;
use crate::postgres::Server;
use crate::postgres::database::Counters;
use crate::report::{shown_relations, size_mb, wal_totals};

/// More intervals than any plot could show.
pub const MAX_INTERVALS: u64 = 100_000;

/// The counters at one moment.
struct Sample {
    /// For each benchmark.
    times: Vec<Reading>,
    wal: outcome::Wal,
    traffic: Traffic,
}

#[derive(Default)]
pub struct Observations {
    /// By relation, when the measured part began.
    pub pages_before: Vec<u32>,
    pub traffic_before: Traffic,
    pub timeline: Vec<Interval>,
}

pub struct Observer<'a, 'm> {
    pub server: &'a Server<'m>,
    /// The command line's is the first.
    pub benchmarks: &'a [Benchmark<'a, 'm>],
    pub release: Release,
    pub seen: RefCell<Observations>,
}

impl Observer<'_, '_> {
    /// `me` starts at the end of the warm-up.
    pub async fn run(&self, me: &Process<'_>) {
        let (start, length) = (me.now(), self.benchmarks[0].load.options.progress.0);
        self.end_warm_up();
        if length == Nanos::ZERO {
            return;
        }
        let mut before = self.sample(start);
        for _ in 0..MAX_INTERVALS {
            me.advance(length);
            me.sync().await;
            let after = self.sample(me.now());
            let interval = self.interval(&before, &after, me.now() - start, length);
            self.seen.borrow_mut().timeline.push(interval);
            before = after;
        }
        let note = format!("the timeline ends after {MAX_INTERVALS} intervals");
        self.server.database.borrow_mut().note(note);
    }

    fn end_warm_up(&self) {
        let (database, seen) =
            (&mut self.server.database.borrow_mut(), &mut self.seen.borrow_mut());
        database.wal.reset_counters();
        database.last_sort = Default::default();
        database.relations.iter_mut().for_each(|relation| relation.counters = Counters::default());
        seen.pages_before = database.relations.iter().map(|relation| relation.blocks()).collect();
        seen.traffic_before = self.server.machine.data_disk.traffic();
    }

    fn sample(&self, now: Nanos) -> Sample {
        Sample {
            times: self.benchmarks.iter().map(|benchmark| benchmark.time_until(now)).collect(),
            wal: wal_totals(&self.server.database.borrow()),
            traffic: self.server.machine.data_disk.traffic(),
        }
    }

    fn interval(&self, before: &Sample, after: &Sample, end: Nanos, length: Nanos) -> Interval {
        let clients = |index: usize| outcome::Clients {
            wait_events: after.times[index].since(&before.times[index]).by_name(self.release),
            ..self.benchmarks[index].take_interval(length)
        };
        let groups =
            self.benchmarks.iter().enumerate().filter(|(_, it)| it.load.role == Role::Group);
        let database = self.server.database.borrow();
        let size = |(_, relation): (usize, &crate::postgres::database::Relation)| {
            let (n_dead_tup, counters) = (relation.activity.dead, &relation.counters);
            let warm_percent = counters.percent_of_updates(counters.n_tup_warm_upd);
            (
                relation.name.clone(),
                outcome::Size { size_mb: size_mb(relation), n_dead_tup, warm_percent },
            )
        };
        let (clients_now, bytes) = (clients(0), after.wal.bytes - before.wal.bytes);
        Interval {
            seconds: end.seconds(),
            wal: outcome::WalFlow {
                records: after.wal.records - before.wal.records,
                fpi: after.wal.fpi - before.wal.fpi,
                bytes,
                bytes_per_transaction: bytes as f64 / clients_now.transactions.max(1) as f64,
                mb_per_second: bytes as f64 / MEGABYTE / length.seconds(),
                flushes: after.wal.flushes - before.wal.flushes,
            },
            clients: clients_now,
            io: after.traffic.rates_since(before.traffic, length),
            relations: shown_relations(&database).map(size).collect(),
            groups: groups.map(|(index, it)| (it.load.name.clone(), clients(index))).collect(),
        }
    }
}
