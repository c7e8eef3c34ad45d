//! What pgbench counts and times.

use pgsim_core::{Histogram, Nanos};

use super::pace::Pace;
use super::program::{Address, Program, Step};
use crate::outcome::{self, Latency, Outcome};
use crate::postgres::datum::ErrorKind;

const PERCENTILES: [f64; 11] = [1.0, 25.0, 50.0, 75.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.9, 99.99];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Done,
    /// Its turn was already too long ago.
    Skipped,
    Failed(ErrorKind),
}

/// A transaction that is over.
pub struct Ended {
    pub client: u32,
    /// Among that client's, from 1.
    pub number: u64,
    pub script: usize,
    pub fate: Fate,
    pub at: Nanos,
    /// From when it was due, and so with `lag` and `pool_wait`.
    pub latency: Nanos,
    pub is_late: bool,
    pub lag: Option<Nanos>,
    pub pool_wait: Option<Nanos>,
    pub retries: u32,
}

#[derive(Clone, Copy, Default)]
struct Mean {
    count: u64,
    sum: Nanos,
}

impl Mean {
    #[inline]
    fn add(&mut self, duration: Nanos) {
        self.count += 1;
        self.sum += duration;
    }

    fn millis(self) -> f64 {
        self.sum.millis() / self.count.max(1) as f64
    }
}

#[derive(Clone, Copy, Default)]
struct Command {
    time: Mean,
    failures: u64,
    retries: u64,
}

/// The transactions of some span of time.
#[derive(Default)]
struct Counts {
    latency: Histogram,
    lag: Option<Histogram>,
    pool_wait: Option<Histogram>,
    serialization_failures: u64,
    deadlocks: u64,
    retried: u64,
    retries: u64,
    skipped: u64,
    late: u64,
}

impl Counts {
    fn record(&mut self, ended: &Ended) {
        self.retried += u64::from(ended.retries > 0);
        self.retries += u64::from(ended.retries);
        match ended.fate {
            Fate::Skipped => self.skipped += 1,
            Fate::Failed(ErrorKind::Deadlock) => self.deadlocks += 1,
            Fate::Failed(_) => self.serialization_failures += 1,
            Fate::Done => {
                self.latency.record(ended.latency);
                self.late += u64::from(ended.is_late);
                if let Some(lag) = ended.lag {
                    self.lag.get_or_insert_default().record(lag);
                }
                if let Some(wait) = ended.pool_wait {
                    self.pool_wait.get_or_insert_default().record(wait);
                }
            }
        }
    }

    fn over(&self, length: Nanos) -> outcome::Clients {
        outcome::Clients {
            transactions: self.latency.count(),
            failed: self.serialization_failures + self.deadlocks,
            retried: self.retried,
            retries: self.retries,
            skipped: self.skipped,
            late: self.late,
            tps: self.latency.count() as f64 / length.max(Nanos(1)).seconds(),
            latency_ms: latency(&self.latency),
            lag_ms: self.lag.as_ref().map(latency),
            pool_wait_ms: self.pool_wait.as_ref().map(latency),
            ..outcome::Clients::default()
        }
    }
}

#[derive(Default)]
pub struct Tally {
    total: Counts,
    /// Under `-P`, the interval that is under way.
    interval: Option<Counts>,
    scripts: Vec<(Counts, Vec<Command>)>,
    connecting: Option<Mean>,
    pace: Pace,
    pub last_success: Option<Nanos>,
}

fn latency(histogram: &Histogram) -> Latency {
    Latency {
        mean: histogram.mean().millis(),
        stddev: histogram.standard_deviation().millis(),
        p50: histogram.quantile(0.5).millis(),
        p95: histogram.quantile(0.95).millis(),
        p99: histogram.quantile(0.99).millis(),
        max: histogram.max().millis(),
    }
}

impl Tally {
    pub fn new(program: &Program<'_>, has_intervals: bool) -> Self {
        let scripts = program
            .scripts
            .iter()
            .map(|script| (Counts::default(), vec![Command::default(); script.commands.len()]));
        let interval = has_intervals.then(Counts::default);
        Self { scripts: scripts.collect(), interval, ..Self::default() }
    }

    #[inline]
    pub fn command(&mut self, at: Address, duration: Nanos) {
        self.scripts[at.script].1[at.command].time.add(duration);
    }

    /// A command met a serialization failure or a deadlock.
    pub fn mishap(&mut self, at: Address, is_retried: bool) {
        let command = &mut self.scripts[at.script].1[at.command];
        *(if is_retried { &mut command.retries } else { &mut command.failures }) += 1;
    }

    pub fn connection(&mut self, duration: Nanos) {
        self.connecting.get_or_insert_default().add(duration);
    }

    pub fn record(&mut self, ended: &Ended) {
        self.total.record(ended);
        self.interval.iter_mut().for_each(|interval| interval.record(ended));
        if self.scripts.len() > 1 {
            self.scripts[ended.script].0.record(ended);
        }
        if ended.fate == Fate::Done {
            self.last_success = Some(ended.at);
            self.pace.record(ended.at);
        }
    }

    /// Ends an interval that was this long.
    pub fn take_interval(&mut self, length: Nanos) -> outcome::Clients {
        self.interval.replace(Counts::default()).unwrap_or_default().over(length)
    }

    pub fn totals(&self, length: Nanos) -> outcome::Clients {
        self.total.over(length)
    }

    /// The clients' part of the outcome of a measured part this long.
    pub fn outcome(&self, program: &Program<'_>, length: Nanos) -> Outcome {
        let totals = self.totals(length);
        Outcome {
            transactions: totals.transactions,
            failed: totals.failed,
            serialization_failures: self.total.serialization_failures,
            deadlock_failures: self.total.deadlocks,
            retried: totals.retried,
            retries: totals.retries,
            skipped: totals.skipped,
            late: totals.late,
            lag_ms: totals.lag_ms,
            pool_wait_ms: totals.pool_wait_ms,
            connection_ms: self.connecting.map(Mean::millis),
            seconds: length.seconds(),
            tps: totals.tps,
            latency_ms: totals.latency_ms,
            scripts: (0..self.scripts.len()).map(|script| self.script(program, script)).collect(),
            detail: self.detail(),
            ..Outcome::default()
        }
    }

    fn detail(&self) -> outcome::Detail {
        let latency = &self.total.latency;
        let is_reached = |percent: &f64| latency.count() as f64 * (100.0 - percent) >= 99.9;
        let at = |percent: f64| (percent.to_string(), latency.quantile(percent / 100.0).millis());
        outcome::Detail {
            latency_ms: PERCENTILES.into_iter().filter(is_reached).map(at).collect(),
            pace: self.pace.whole_slices(),
            ..outcome::Detail::default()
        }
    }

    fn script(&self, program: &Program<'_>, script: usize) -> outcome::Script {
        let ((own, commands), source) = (&self.scripts[script], &program.scripts[script]);
        let counts = if self.scripts.len() > 1 { own } else { &self.total };
        let statement = |(command, tally): (usize, &Command)| {
            let plans = match program.step(Address { script, command }) {
                Some(Step::Sql { statements, .. }) => {
                    statements.iter().filter_map(|statement| statement.plan()).collect()
                }
                _ => Vec::new(),
            };
            let plan = (!plans.is_empty()).then(|| plans.join("; "));
            outcome::Statement {
                text: source.commands[command].text.to_string(),
                count: tally.time.count,
                failures: tally.failures,
                retries: tally.retries,
                latency_ms: tally.time.millis(),
                plan,
            }
        };
        outcome::Script {
            name: source.name.clone(),
            weight: source.weight,
            transactions: counts.latency.count(),
            serialization_failures: counts.serialization_failures,
            deadlock_failures: counts.deadlocks,
            retried: counts.retried,
            retries: counts.retries,
            latency_ms: latency(&counts.latency),
            statements: commands
                .iter()
                .enumerate()
                .map(statement)
                .filter(|statement| !statement.text.is_empty())
                .collect(),
        }
    }
}
