//! What a sweep found. Serialised, this is `results.json`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use pgsim_models::Outcome;
use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plot::{self, Plot, is_file_name};
use crate::{Axis, Metric, Setting, Shard, Spread, Target, metric};

/// The start of `generator` in every results file of ours.
const GENERATOR: &str = "pgsim ";

/// An experiment's question, inputs and runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    /// `pgsim` and its version.
    pub generator: String,
    pub title: String,
    pub description: String,
    pub inputs: Inputs,
    pub axes: Vec<Axis>,
    pub plots: Vec<Plot>,
    #[serde(default)]
    pub targets: Vec<Target>,
    /// If these are only some of the runs, which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Point after point, the last axis changing fastest; within a point, by replicate.
    pub runs: Vec<Run>,
}

/// What every point has in common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    pub bench: String,
    pub set: Vec<Setting>,
    pub replicates: u32,
    pub seed: u64,
    /// The experiment's own `[files]`.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Of every other file that was read, so that shards of different inputs are not merged.
    #[serde(default)]
    pub digest: String,
}

/// One simulation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The value of each axis.
    pub point: Vec<String>,
    /// Counted from 1.
    pub replicate: u32,
    pub seed: u64,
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
        metric.value(&self.metrics)
    }
}

fn numbers(json: &Value) -> BTreeMap<String, f64> {
    let all = metric::flatten(json).into_iter();
    all.filter_map(|(path, number)| Some((path, number.as_f64()?))).collect()
}

impl Run {
    pub fn new(point: Vec<String>, replicate: u32, seed: u64, outcome: &Outcome) -> Self {
        let (metrics, timeline) = (OnceLock::new(), OnceLock::new());
        Self { point, replicate, seed, outcome: metric::to_json(outcome), metrics, timeline }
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
        metric.value(self.metrics())
    }

    fn notes(&self) -> impl Iterator<Item = &str> {
        self.outcome["notes"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

/// One combination of the axes' values, with its replicates.
#[derive(Clone, Debug)]
pub struct Point<'a> {
    /// For each axis, the index of its value.
    pub place: Vec<usize>,
    pub runs: &'a [Run],
}

impl Point<'_> {
    pub fn spread(&self, metric: &Metric) -> Option<Spread> {
        Spread::of(self.runs.iter().filter_map(|run| run.value(metric)))
    }

    /// Percent above `baseline`. Each replicate is compared with the one that shares its seed.
    pub fn change(&self, baseline: &Point, metric: &Metric) -> Option<Spread> {
        let change = |(run, base): (&Run, &Run)| {
            Some(100.0 * (run.value(metric)? / base.value(metric)? - 1.0))
        };
        Spread::of(self.runs.iter().zip(baseline.runs).filter_map(change))
    }
}

impl Results {
    /// The newest version of this layout.
    pub const FORMAT: u32 = 1;

    /// Results that have no axes, plots or runs yet.
    pub fn new(title: &str, description: &str, inputs: Inputs) -> Self {
        Self {
            format: Self::FORMAT,
            generator: format!("{GENERATOR}{}", env!("CARGO_PKG_VERSION")),
            title: title.to_owned(),
            description: description.to_owned(),
            inputs,
            axes: Vec::new(),
            plots: Vec::new(),
            targets: Vec::new(),
            shard: None,
            runs: Vec::new(),
        }
    }

    /// Adds the usual plots, if the experiment names none.
    pub(crate) fn with_default_plots(mut self) -> Self {
        if self.plots.is_empty() {
            let wal = Metric::at("wal.bytes");
            let writes_wal = self.runs.iter().any(|run| run.value(&wal) > Some(0.0));
            let has_timeline = self.runs.iter().any(|run| !run.timeline().is_empty());
            self.plots = plot::defaults(&self.axes, writes_wal, has_timeline);
        }
        self
    }

    pub fn from_json(text: &str) -> Result<Self, Refusal> {
        let damaged = |why: &str| {
            let message = format!("these are not results that pgsim wrote: {why}");
            Refusal::new(message, "run the experiment again, into a new folder")
        };
        let json: Value = serde_json::from_str(text).map_err(|e| damaged(&e.to_string()))?;
        if !json["generator"].as_str().is_some_and(|name| name.starts_with(GENERATOR)) {
            return Err(damaged("\"generator\" does not name it"));
        }
        if let Some(format) = json["format"].as_u64().filter(|n| *n > Self::FORMAT.into()) {
            let message = format!(
                "the results are in format {format}; this pgsim reads up to {}",
                Self::FORMAT
            );
            return Err(Refusal::new(message, "use a newer pgsim"));
        }
        let results: Self = serde_json::from_value(json).map_err(|e| damaged(&e.to_string()))?;
        if !results.is_whole() {
            return Err(damaged("the runs are not those of the axes"));
        }
        match results.plots.iter().find(|plot| !is_file_name(&plot.name) || plot.y.is_empty()) {
            Some(plot) => {
                Err(damaged(&format!("the plot \"{}\" has a bad name or no y", plot.name)))
            }
            None => Ok(results),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the keys of results are strings") + "\n"
    }

    /// Whether every run, or every run of the shard, is there in its order.
    fn is_whole(&self) -> bool {
        let (replicates, shard) = (self.inputs.replicates, self.shard.unwrap_or(Shard::WHOLE));
        let is_in_place = |(index, run): (usize, &Run)| {
            run.point == values_at(&self.axes, &place_of(&self.axes, index / replicates as usize))
        };
        let all = run_count(&self.axes, replicates).filter(|all| *all > 0 && shard.is_valid());
        all.map(|all| shard.runs(all)).is_some_and(|expected| {
            expected.len() == self.runs.len() && expected.zip(&self.runs).all(is_in_place)
        })
    }

    pub fn points(&self) -> Vec<Point<'_>> {
        let replicates = self.runs.chunks(self.inputs.replicates as usize).enumerate();
        replicates.map(|(index, runs)| Point { place: place_of(&self.axes, index), runs }).collect()
    }

    /// The point that differs from `point` only in having the first value of `axis`.
    pub fn baseline(&self, point: &Point, axis: usize) -> Point<'_> {
        let mut place = point.place.clone();
        place[axis] = 0;
        let index = (self.axes.iter().zip(&place)).fold(0, |i, (a, at)| i * a.values.len() + at);
        let replicates = self.inputs.replicates as usize;
        Point { place, runs: &self.runs[index * replicates..][..replicates] }
    }

    /// The runs' notes, each once. One that only some runs have says how many.
    pub fn notes(&self) -> Vec<String> {
        let mut seen: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for (order, note) in self.runs.iter().flat_map(Run::notes).enumerate() {
            seen.entry(note).or_insert((order, 0)).1 += 1;
        }
        let mut notes: Vec<_> = seen.into_iter().collect();
        notes.sort_by_key(|(_, (order, _))| *order);
        let runs = self.runs.len();
        let describe = |(note, (_, count)): (&str, _)| match count < runs {
            true => format!("{note} (in {count} of {runs} runs)"),
            false => note.to_owned(),
        };
        notes.into_iter().map(describe).collect()
    }
}

/// How many runs a sweep has, if that can be counted.
pub(crate) fn run_count(axes: &[Axis], replicates: u32) -> Option<usize> {
    axes.iter().try_fold(replicates as usize, |count, axis| count.checked_mul(axis.values.len()))
}

/// For the `index`th point, the index of each axis's value.
pub(crate) fn place_of(axes: &[Axis], mut index: usize) -> Vec<usize> {
    let mut place = vec![0; axes.len()];
    for (at, axis) in place.iter_mut().zip(axes).rev() {
        *at = index % axis.values.len();
        index /= axis.values.len();
    }
    place
}

pub(crate) fn values_at(axes: &[Axis], place: &[usize]) -> Vec<String> {
    axes.iter().zip(place).map(|(axis, at)| axis.values[*at].clone()).collect()
}
