//! What one simulation found, as it is stored.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use pgsim_models::Outcome;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Metric, metric};

/// One simulation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The value of each axis.
    pub point: Vec<String>,
    /// Counted from 1.
    pub replicate: u32,
    pub seed: u64,
    /// A digest of all that the outcome depends on. Empty if that is unknown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// Why it has no outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// What `bench --json` prints. It is kept as JSON so that it opens whatever a later release adds.
    pub outcome: Value,
    #[serde(skip)]
    metrics: OnceLock<BTreeMap<String, f64>>,
    #[serde(skip)]
    timeline: OnceLock<Vec<Interval>>,
}

/// One interval of a run's timeline, in seconds from the start of the measured part.
#[derive(Clone, Debug)]
pub struct Interval {
    pub start: f64,
    pub end: f64,
    pub metrics: BTreeMap<String, f64>,
}

impl Interval {
    pub fn middle(&self) -> f64 {
        (self.start + self.end) / 2.0
    }

    pub fn value(&self, metric: &Metric) -> Option<f64> {
        metric.value(|path| self.metrics.get(path).copied())
    }
}

fn numbers(json: &Value) -> BTreeMap<String, f64> {
    let all = metric::flatten(json).into_iter();
    all.filter_map(|(path, number)| Some((path, number.as_f64()?))).collect()
}

impl Run {
    pub fn new(point: Vec<String>, replicate: u32, seed: u64, outcome: &Outcome) -> Self {
        let (key, failure, metrics, timeline) = Default::default();
        Self {
            point,
            replicate,
            seed,
            key,
            failure,
            outcome: metric::to_json(outcome),
            metrics,
            timeline,
        }
    }

    /// Every metric, by its path.
    pub fn metrics(&self) -> &BTreeMap<String, f64> {
        self.metrics.get_or_init(|| numbers(&self.outcome))
    }

    /// Clients that ended no transaction in an interval have no latency in it.
    pub fn timeline(&self) -> &[Interval] {
        let mut start = 0.0;
        let read = |json: &Value| {
            let (all, end) = (numbers(json), json["seconds"].as_f64().filter(|end| *end < 1e12)?);
            let is_idle = |clients: &str| all.get(&format!("{clients}transactions")) == Some(&0.0);
            let mut metrics = all.clone();
            metrics
                .retain(|path, _| !path.split_once("latency_ms.").is_some_and(|it| is_idle(it.0)));
            Some(Interval { start: std::mem::replace(&mut start, end), end, metrics })
        };
        let intervals = self.outcome["timeline"].as_array().into_iter().flatten();
        self.timeline.get_or_init(|| intervals.filter_map(read).collect())
    }

    pub fn value(&self, metric: &Metric) -> Option<f64> {
        self.failure.is_none().then(|| metric.value(|path| metric::find(&self.outcome, path)))?
    }

    /// The number at a path of the outcome, or 0 if there is none.
    pub fn number(&self, path: &str) -> f64 {
        metric::find(&self.outcome, path).unwrap_or(0.0)
    }

    /// The names and numbers in one part of the outcome, such as `wait_events`.
    pub fn tally(&self, part: &str) -> impl Iterator<Item = (&str, f64)> + use<'_> {
        let fields = self.outcome[part].as_object().into_iter().flatten();
        fields.filter_map(|(name, number)| Some((name.as_str(), number.as_f64()?)))
    }

    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.outcome["notes"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}
