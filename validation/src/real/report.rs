//! What pgbench says about a run: its report, its progress lines and its logs, from 9.5 to 18.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use pgsim_core::{Histogram, Nanos};
use pgsim_models::Outcome;
use pgsim_models::outcome::Latency;
use serde_json::{Value, json};

use crate::cluster::interrupt;

/// Counts that the report leaves out when they are zero, or when the release cannot have any.
const COUNTS: [(&str, &str); 7] = [
    ("failed", "number of failed transactions: "),
    ("serialization_failures", "number of serialization failures: "),
    ("deadlock_failures", "number of deadlock failures: "),
    ("retried", "number of transactions retried: "),
    ("retries", "total number of retries: "),
    ("skipped", "number of transactions skipped: "),
    ("late", " ms latency limit: "),
];

#[derive(Debug)]
pub struct Report {
    pub transactions: u64,
    pub tps: f64,
    text: String,
    progress: String,
}

/// The number that follows the first `label`.
fn number_after(text: &str, label: &str) -> Option<f64> {
    let rest = text.split_once(label)?.1.trim_start();
    rest.split(|it: char| !it.is_ascii_digit() && it != '.').next()?.parse().ok()
}

impl Report {
    /// Connecting counts towards the time only if every transaction `reconnects`.
    pub fn read((text, progress): (String, String), reconnects: bool) -> io::Result<Self> {
        // An old pgbench exits with 0 even when a client gives up.
        if progress.contains(" aborted ") {
            return Err(io::Error::other(format!("the real pgbench failed: {progress}")));
        }
        let mut rates =
            text.lines().filter_map(|line| number_after(line.strip_prefix("tps")?, "="));
        let tps = if reconnects { rates.next() } else { rates.next_back() };
        let Some(transactions) = number_after(&text, "actually processed: ") else {
            return Err(io::Error::other(format!("the real pgbench gave no report: {progress}")));
        };
        Ok(Self { transactions: transactions as u64, tps: tps.unwrap_or(0.0), text, progress })
    }

    pub fn seconds(&self) -> f64 {
        match self.tps > 0.0 {
            true => self.transactions as f64 / self.tps,
            false => number_after(&self.text, "duration: ").unwrap_or(0.0),
        }
    }

    /// The clients' part of `bench --json`. `simulated` names the scripts, and `folder` has the logs.
    pub fn to_json(&self, simulated: &Outcome, folder: &Path) -> io::Result<Value> {
        let logs = Logs::read(folder, simulated)?;
        let mut real = json!({"format": Outcome::FORMAT, "transactions": self.transactions});
        for (name, label) in COUNTS {
            real[name] = json!(number_after(&self.text, label).unwrap_or(0.0) as u64);
        }
        real["lag_ms"] = json!(simulated.run.rate.map(|_| latency(&logs.lag)));
        real["connection_ms"] = json!(number_after(&self.text, "average connection time = "));
        real["seconds"] = json!(self.seconds());
        real["tps"] = json!(self.tps);
        real["latency_ms"] = json!(latency(&logs.all));
        let mut statements = self.statements().into_iter();
        let scripts = simulated.scripts.iter().zip(&logs.by_script).map(|(script, logged)| {
            let share = logged.count() as f64 / logs.all.count().max(1) as f64;
            json!({
                "name": script.name,
                "weight": script.weight,
                "transactions": (share * self.transactions as f64).round() as u64,
                "latency_ms": latency(logged),
                "statements": statements.next().unwrap_or_default(),
            })
        });
        real["scripts"] = scripts.collect();
        real["timeline"] = self.progress.lines().filter_map(interval).collect();
        Ok(real)
    }

    /// Each script's commands, under `-r`.
    fn statements(&self) -> Vec<Vec<Value>> {
        let script = |section: &str| {
            let (heading, lines) = section.split_once('\n').unwrap_or_default();
            let counts = ["failures", "retries"].iter().filter(|it| heading.contains(**it)).count();
            let command = |line: &str| {
                let mut words = line.split_whitespace();
                let latency: f64 = words.next()?.parse().ok()?;
                let text = words.skip(counts).collect::<Vec<_>>().join(" ");
                Some(json!({"text": text, "latency_ms": latency}))
            };
            lines.lines().filter_map(command).collect()
        };
        self.text.split("statement latencies in milliseconds").skip(1).map(script).collect()
    }
}

fn interval(line: &str) -> Option<Value> {
    let line = line.strip_prefix("progress:")?;
    Some(json!({
        "seconds": number_after(line, " ")?,
        "tps": number_after(line, " s,")?,
        "latency_ms": {"mean": number_after(line, "lat "), "stddev": number_after(line, "stddev ")},
    }))
}

fn latency(times: &Histogram) -> Latency {
    Latency {
        mean: times.mean().millis(),
        stddev: times.standard_deviation().millis(),
        p50: times.quantile(0.5).millis(),
        p95: times.quantile(0.95).millis(),
        p99: times.quantile(0.99).millis(),
        max: times.max().millis(),
    }
}

/// The transactions that completed, from the files of `-l`.
#[derive(Default)]
struct Logs {
    all: Histogram,
    by_script: Vec<Histogram>,
    lag: Histogram,
}

impl Logs {
    fn read(folder: &Path, simulated: &Outcome) -> io::Result<Self> {
        let mut logs = Self::default();
        logs.by_script.resize_with(simulated.scripts.len(), Histogram::default);
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with("pgbench_log.") {
                for line in BufReader::new(File::open(entry.path())?).lines() {
                    interrupt::check()?;
                    logs.add(&line?);
                }
            }
        }
        Ok(logs)
    }

    /// A line has the client, a number, the latency or a word, the script, a time and perhaps a lag.
    fn add(&mut self, line: &str) {
        let fields: Vec<Option<u64>> = line.split(' ').map(|field| field.parse().ok()).collect();
        let [_, _, Some(micros), Some(script), _, _, rest @ ..] = &fields[..] else { return };
        self.all.record(Nanos::from_micros(*micros));
        if let Some(own) = self.by_script.get_mut(*script as usize) {
            own.record(Nanos::from_micros(*micros));
        }
        if let Some(Some(lag)) = rest.first() {
            self.lag.record(Nanos::from_micros(*lag));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "number of transactions actually processed: 200/200\n\
        tps = 80.0 (including connections establishing)\n\
        tps = 100.0 (excluding connections establishing)\n\
        statement latencies in milliseconds:\n\t0.25\tSELECT 1;";
    const NEW: &str = "number of transactions actually processed: 50\n\
        number of failed transactions: 3 (5.660%)\n\
        tps = 25.0 (without initial connection time)\n - 10 transactions (20% of total, tps = 5.0)\n\
        statement latencies in milliseconds and failures:\n   0.25   3 SELECT 1;";

    #[test]
    fn old_and_new_reports_read_alike() {
        for text in [OLD, NEW] {
            let report = Report::read((text.into(), String::new()), false).unwrap();
            assert_eq!(report.seconds(), 2.0);
            assert_eq!(report.statements(), [[json!({"text": "SELECT 1;", "latency_ms": 0.25})]]);
        }
        assert_eq!(Report::read((OLD.into(), String::new()), true).unwrap().tps, 80.0);
        let gave_up = "client 0 aborted in state 4: ERROR:  division by zero";
        assert!(Report::read((OLD.into(), gave_up.into()), false).is_err());
    }
}
