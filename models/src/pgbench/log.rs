//! `-l`: a line for each transaction, or for each interval, with the fields of pgbench 15's log.

use std::cell::RefCell;

use pgsim_core::{Nanos, Seed, Stream};
use pgsim_workload::{LogOptions, ReportOptions};

use super::tally::{Ended, Fate};
use crate::Outcome;
use crate::params::Load;
use crate::postgres::datum::ErrorKind;

/// Takes a thread's number, and the next line of its log.
pub type LogSink<'a> = &'a dyn Fn(usize, &str);

/// Of durations in microseconds.
#[derive(Default)]
struct Moments {
    sum: f64,
    squares: f64,
    range: Option<(u64, u64)>,
}

impl Moments {
    fn add(&mut self, duration: Nanos) {
        let micros = duration.0 / 1000;
        self.sum += micros as f64;
        self.squares += micros as f64 * micros as f64;
        let (least, most) = self.range.unwrap_or((micros, micros));
        self.range = Some((least.min(micros), most.max(micros)));
    }
}

impl std::fmt::Display for Moments {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (least, most) = self.range.unwrap_or_default();
        write!(f, "{:.0} {:.0} {least} {most}", self.sum, self.squares)
    }
}

/// One line of `--aggregate-interval`.
#[derive(Default)]
struct Summary {
    /// Seconds from the end of the warm-up.
    start: u64,
    transactions: u64,
    latency: Moments,
    lag: Moments,
    skipped: u64,
    retried: u64,
    retries: u64,
    serialization_failures: u64,
    deadlocks: u64,
}

pub struct Log<'a> {
    load: &'a Load,
    options: &'a LogOptions,
    failures_detailed: bool,
    sink: LogSink<'a>,
    sampling: RefCell<Stream>,
    /// For each thread, the interval that it is in.
    summaries: Vec<RefCell<Summary>>,
}

impl<'a> Log<'a> {
    /// `None` without `-l`.
    pub fn new(load: &'a Load, report: &'a ReportOptions, sink: LogSink<'a>) -> Option<Self> {
        Some(Self {
            load,
            options: report.log.as_ref()?,
            failures_detailed: report.failures_detailed,
            sink,
            sampling: RefCell::new(Seed(load.options.seed).stream("log sampling", 0)),
            summaries: (0..load.threads()).map(|_| RefCell::default()).collect(),
        })
    }

    pub(super) fn record(&self, thread: usize, ended: &Ended) {
        if self.options.aggregate_seconds.is_some() {
            self.catch_up(thread, ended.at);
            self.sum_up(&mut self.summaries[thread].borrow_mut(), ended);
        } else if self.options.sampling_rate.is_none_or(|it| self.sampling.borrow_mut().chance(it))
        {
            (self.sink)(thread, &self.line(ended));
        }
    }

    fn line(&self, ended: &Ended) -> String {
        let Ended { client, number, script, fate, .. } = *ended;
        let time = match fate {
            Fate::Done => &(ended.latency.0 / 1000).to_string(),
            Fate::Skipped => "skipped",
            Fate::Failed(_) if !self.failures_detailed => "failed",
            Fate::Failed(ErrorKind::Deadlock) => "deadlock",
            Fate::Failed(_) => "serialization",
        };
        let at = ended.at.since(self.load.options.warmup.0).0 / 1000;
        let (seconds, micros) = (Outcome::UNIX_START + at / 1_000_000, at % 1_000_000);
        let mut line = format!("{client} {number} {time} {script} {seconds} {micros}");
        if let Some(lag) = ended.lag {
            line += &format!(" {}", if fate == Fate::Done { lag.0 / 1000 } else { 0 });
        }
        if self.load.options.max_tries != 1 {
            line += &format!(" {}", ended.retries);
        }
        line
    }

    fn sum_up(&self, summary: &mut Summary, ended: &Ended) {
        summary.retried += u64::from(ended.retries > 0);
        summary.retries += u64::from(ended.retries);
        match ended.fate {
            Fate::Done => {
                summary.transactions += 1;
                summary.latency.add(ended.latency);
                ended.lag.into_iter().for_each(|lag| summary.lag.add(lag));
            }
            Fate::Skipped => summary.skipped += 1,
            Fate::Failed(_) if !self.failures_detailed => {}
            Fate::Failed(ErrorKind::Deadlock) => summary.deadlocks += 1,
            Fate::Failed(_) => summary.serialization_failures += 1,
        }
    }

    /// Writes the intervals that have ended by `now`.
    pub(super) fn catch_up(&self, thread: usize, now: Nanos) {
        let Some(length) = self.options.aggregate_seconds.map(u64::from) else { return };
        let now = now.since(self.load.options.warmup.0).0 / 1_000_000_000;
        let current = &mut *self.summaries[thread].borrow_mut();
        while current.start + length <= now {
            let next = Summary { start: current.start + length, ..Summary::default() };
            let done = std::mem::replace(current, next);
            let Summary { transactions, latency, lag, skipped, retried, retries, .. } = &done;
            let line = format!(
                "{} {transactions} {latency} {lag} {skipped} {retried} {retries} {} {}",
                Outcome::UNIX_START + done.start,
                done.serialization_failures,
                done.deadlocks,
            );
            (self.sink)(thread, &line);
        }
    }
}
