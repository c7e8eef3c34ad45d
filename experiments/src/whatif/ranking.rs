//! What `whatif` found, as data and in words.

use serde::Serialize;

use super::Candidate;
use crate::numbers::{signed, signed_range};
use crate::{Metric, Table, Verdict, grouped, label, significant};

const MOST_ROWS: usize = 20;

/// The answer. Serialised, this is what `--json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Ranking {
    pub format: u32,
    pub metric: Metric,
    pub baseline: Standing,
    /// From the largest gain.
    pub changes: Vec<Change>,
    /// The parameters that the baseline shows cannot matter.
    pub skipped: Vec<String>,
    pub conclusion: String,
    pub model_error: String,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

/// What some runs came to.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    /// The mean of the metric.
    pub value: f64,
    /// Where most of the clients' busy time goes, and how much of it.
    pub bottleneck: String,
    pub bottleneck_percent: f64,
    /// The operation that takes the CPU longest.
    pub longest_work: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub candidate: Candidate,
    /// By how much the metric is better, whichever way that is.
    pub gain_percent: f64,
    pub interval: Option<(f64, f64)>,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub standing: Standing,
}

pub(super) fn conclude(baseline: &Standing, changes: &[Change]) -> String {
    let has_intervals = changes.iter().any(|it| it.interval.is_some());
    let is_gain = |it: &&Change| {
        it.interval.map_or(!has_intervals && it.gain_percent > 0.0, |(low, _)| low > 0.0)
    };
    let Some(Change { candidate, gain_percent, standing, .. }) = changes.iter().find(is_gain)
    else {
        return "No change gains measurably. A longer run, or more --replicates, narrows the intervals.".to_owned();
    };
    let next = match standing.bottleneck == baseline.bottleneck {
        true => "The bottleneck is then still",
        false => "The next bottleneck is",
    };
    let bound = match candidate.name.ends_with(".partitions") {
        true => format!(
            " That is {} times the partitions that the release has, and an upper bound where PostgreSQL has no key to split the lock by.",
            candidate.to
        ),
        false => String::new(),
    };
    format!(
        "The largest gain is {}%, from {} = {}.{bound} {next} {}.",
        signed(*gain_percent),
        candidate.name,
        candidate.to,
        standing.describe()
    )
}

impl Standing {
    fn describe(&self) -> String {
        let lead = if self.bottleneck == "CPU" {
            format!(", led by {}", self.longest_work)
        } else {
            String::new()
        };
        format!("{} ({}%{lead})", self.bottleneck, grouped(self.bottleneck_percent, 0))
    }
}

impl Ranking {
    pub fn heading(&self) -> String {
        let (label, baseline) = (label::of_metric(&self.metric), &self.baseline);
        let value = format!("{} {}", significant(baseline.value), label.unit);
        format!(
            "{} is {}. The largest share of the clients' busy time goes to {}.",
            label.name,
            value.trim_end(),
            baseline.describe()
        )
    }

    pub fn table(&self) -> Table {
        let row = |Change { candidate, gain_percent, interval, standing, .. }: &Change| {
            let times = if candidate.name.starts_with("lock.") { "×" } else { "" };
            vec![
                candidate.name.clone(),
                format!("{times}{}", candidate.from),
                format!("{times}{}", candidate.to),
                signed(*gain_percent),
                interval.map(signed_range).unwrap_or_default(),
                standing.describe(),
            ]
        };
        Table {
            header: ["Parameter", "From", "To", "Gain (%)", "95% interval", "Bottleneck then"]
                .map(str::to_owned)
                .to_vec(),
            rows: self.changes.iter().take(MOST_ROWS).map(row).collect(),
            names: 1,
            caption: format!(
                "The first {} of {} changes; --json has all. One without an interval ran once, and may be chance. The baseline shows that {} more cannot matter.",
                self.changes.len().min(MOST_ROWS),
                self.changes.len(),
                self.skipped.len()
            ),
        }
    }
}
