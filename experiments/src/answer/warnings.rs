//! Signs that runs were too short to show what a server would do in the long run.

use serde_json::Value;

use crate::numbers::signed;
use crate::{Run, Spread, grouped};

/// A run of fewer transactions is taken to be about those alone.
const FEWEST_TRANSACTIONS: f64 = 200.0;
/// A drift counts if it is this large, and this many times its standard error.
const LEAST_DRIFT: f64 = 0.05;
const LEAST_CERTAINTY: f64 = 4.0;

/// Each warning that any of `runs` deserves, with how many do. They advise `--set`, which every
/// command takes.
pub(crate) fn about(runs: &[Run]) -> Vec<String> {
    let long = || runs.iter().filter(|run| run.number("transactions") >= FEWEST_TRANSACTIONS);
    let some = |count: usize| match runs.len() {
        1 => "The run".to_owned(),
        all if all == count => "The runs".to_owned(),
        all => format!("{} of {} runs", grouped(count as f64, 0), grouped(all as f64, 0)),
    };
    let mut warnings = Vec::new();
    let drifts: Vec<f64> = long().filter_map(drift).collect();
    if let Some(worst) = drifts.iter().max_by(|a, b| a.abs().total_cmp(&b.abs())) {
        warnings.push(format!(
            "{} had not reached a steady state: throughput moved by up to {}% from the first half to the second. Give it longer with --set warmup=SECONDS or --set age=TRANSACTIONS, or look at it with --set pgbench.progress=SECONDS.",
            some(drifts.len()),
            signed(100.0 * worst)
        ));
    }
    let writing = || long().filter(|run| run.number("wal.by_type.Transaction/COMMIT.count") > 0.0);
    let early = writing().filter(|run| run.number("checkpoints") == 0.0).count();
    if early > 0 {
        let is_timed = writing().any(|run| run.number("run.duration") > 0.0);
        let length = if is_timed { "pgbench.time" } else { "pgbench.transactions" };
        warnings.push(format!(
            "{} did not outlive a checkpoint, whose writes and full-page images come and go. Use --set to raise {length} or to lower conf.checkpoint_timeout.",
            some(early)
        ));
    }
    let room = |run: &Run| {
        Some(run.number("detail.xids_buffered") - run.number("detail.xids")).filter(|it| *it > 0.0)
    };
    if let Some(room) = Spread::of(writing().filter_map(room)) {
        warnings.push(format!(
            "{} did not outlive the CLOG buffers, so no lookup of a commit status missed them. That takes up to {} more transactions: raise age with --set.",
            some(room.count),
            grouped(room.max, 0)
        ));
    }
    warnings
}

/// By what share the second half of a run was faster than the first, if that is more than noise.
fn drift(run: &Run) -> Option<f64> {
    let slices: Vec<f64> =
        run.outcome["detail"]["pace"].as_array()?.iter().filter_map(Value::as_f64).collect();
    // Under -t some clients finish early, which says nothing about the server.
    let tail = if run.number("run.duration") > 0.0 { 0 } else { slices.len() / 5 };
    let (first, second) = slices[..slices.len() - tail].split_at((slices.len() - tail) / 2);
    let (first, second) = (Spread::of(first.iter().copied())?, Spread::of(second.iter().copied())?);
    // Noise is judged from neighbouring slices, since a trend would swell any wider measure of it.
    let steps =
        slices[..slices.len() - tail].windows(2).map(|pair| (pair[1] - pair[0]).powi(2) / 2.0);
    let error =
        (Spread::of(steps)?.mean * (1.0 / first.count as f64 + 1.0 / second.count as f64)).sqrt();
    let change = second.mean - first.mean;
    let counts = change.abs() > (LEAST_CERTAINTY * error).max(LEAST_DRIFT * first.mean);
    (counts && first.mean > 0.0).then(|| change / first.mean)
}

#[cfg(test)]
mod tests {
    use pgsim_models::Outcome;

    use super::*;

    fn drift_of(pace: impl Fn(u64) -> u64) -> Option<f64> {
        let mut outcome = Outcome::default();
        (outcome.run.duration, outcome.detail.pace) = (1.0, (0..20).map(pace).collect());
        drift(&Run::new(Vec::new(), 1, 1, &outcome))
    }

    #[test]
    fn a_trend_is_a_drift_and_noise_is_not() {
        assert_eq!(drift_of(|slice| 955 + 10 * slice), Some(0.1));
        assert_eq!(drift_of(|slice| 1000 + slice), None);
        assert_eq!(drift_of(|slice| 500 + 10 * slice + slice % 2 * 900), None);
    }
}
