//! What pgbench counts and times.

use pgsim_core::{Histogram, Nanos};

use super::program::{Address, Program, Step};
use crate::outcome::{self, Latency, Outcome};
use crate::postgres::datum::ErrorKind;

#[derive(Clone, Copy, Default)]
struct Sums {
    count: u64,
    millis: f64,
    squares: f64,
}

impl Sums {
    #[inline]
    fn add(&mut self, duration: Nanos) {
        self.count += 1;
        self.millis += duration.millis();
        self.squares += duration.millis() * duration.millis();
    }

    fn mean(self) -> f64 {
        self.millis / self.count.max(1) as f64
    }
}

#[derive(Default)]
pub struct Tally {
    latency: Histogram,
    pub lag: Histogram,
    scripts: Vec<(Histogram, Vec<Sums>)>,
    /// The length of each of `timeline`'s intervals; zero for none.
    interval: Nanos,
    timeline: Vec<Sums>,
    serialization_failures: u64,
    deadlocks: u64,
    retried: u64,
    retries: u64,
    pub skipped: u64,
    pub late: u64,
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
    pub fn new(program: &Program<'_>, interval: Nanos) -> Self {
        let scripts = program
            .scripts
            .iter()
            .map(|script| (Histogram::default(), vec![Sums::default(); script.commands.len()]));
        Self { scripts: scripts.collect(), interval, ..Self::default() }
    }

    #[inline]
    pub fn command(&mut self, at: Address, duration: Nanos) {
        self.scripts[at.script].1[at.command].add(duration);
    }

    /// `end` is counted from the start of the measured part.
    pub fn success(&mut self, script: usize, latency: Nanos, end: Nanos) {
        self.latency.record(latency);
        self.scripts[script].0.record(latency);
        if let Some(index) = end.0.checked_div(self.interval.0) {
            self.timeline.resize(self.timeline.len().max(index as usize + 1), Sums::default());
            self.timeline[index as usize].add(latency);
        }
    }

    pub fn failure(&mut self, kind: ErrorKind) {
        *(if kind == ErrorKind::Deadlock {
            &mut self.deadlocks
        } else {
            &mut self.serialization_failures
        }) += 1;
    }

    pub fn tries(&mut self, tries: u32) {
        self.retried += u64::from(tries > 1);
        self.retries += u64::from(tries - 1);
    }

    /// The clients' part of the outcome of a measured part this long.
    pub fn outcome(&self, program: &Program<'_>, length: Nanos) -> Outcome {
        let interval = |index: u64| {
            let sums = self.timeline.get(index as usize).copied().unwrap_or_default();
            outcome::Interval {
                seconds: (self.interval * (index + 1)).seconds(),
                tps: sums.count as f64 / self.interval.seconds(),
                latency_ms: sums.mean(),
                latency_stddev_ms: (sums.squares / sums.count.max(1) as f64
                    - sums.mean() * sums.mean())
                .max(0.0)
                .sqrt(),
            }
        };
        Outcome {
            transactions: self.latency.count(),
            failed: self.serialization_failures + self.deadlocks,
            serialization_failures: self.serialization_failures,
            deadlock_failures: self.deadlocks,
            retried: self.retried,
            retries: self.retries,
            skipped: self.skipped,
            late: self.late,
            lag_ms: (self.lag.count() > 0).then(|| latency(&self.lag)),
            seconds: length.seconds(),
            tps: self.latency.count() as f64 / length.max(Nanos(1)).seconds(),
            latency_ms: latency(&self.latency),
            scripts: (0..self.scripts.len()).map(|script| self.script(program, script)).collect(),
            timeline: (0..length.0.checked_div(self.interval.0).unwrap_or(0))
                .map(interval)
                .collect(),
            ..Outcome::default()
        }
    }

    fn script(&self, program: &Program<'_>, script: usize) -> outcome::Script {
        let ((histogram, commands), source) = (&self.scripts[script], &program.scripts[script]);
        let statement = |(command, sums): (usize, &Sums)| {
            let plans = match program.step(Address { script, command }) {
                Some(Step::Sql { statements, .. }) => {
                    statements.iter().filter_map(|statement| statement.plan()).collect()
                }
                _ => Vec::new(),
            };
            let plan = (!plans.is_empty()).then(|| plans.join("; "));
            outcome::Statement {
                text: source.commands[command].text.to_string(),
                count: sums.count,
                latency_ms: sums.mean(),
                plan,
            }
        };
        outcome::Script {
            name: source.name.clone(),
            weight: source.weight,
            transactions: histogram.count(),
            latency_ms: latency(histogram),
            statements: commands
                .iter()
                .enumerate()
                .map(statement)
                .filter(|statement| !statement.text.is_empty())
                .collect(),
        }
    }
}
