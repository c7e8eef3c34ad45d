//! What a sweep found. Serialised, this is `results.json`.

use std::collections::BTreeMap;

use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};

use crate::plot::{self, Plot};
use crate::{Axis, Comparison, Metric, Question, Run, Sensitivity, Setting, Shard, Spread, Target};

/// The start of `generator` in every results file of ours.
pub(crate) const GENERATOR: &str = "pgsim ";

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
    #[serde(default)]
    pub question: Question,
    /// For other programs to read: each point against its baseline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitivity: Option<Sensitivity>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    pub replicates: u32,
    pub seed: u64,
    /// The text of every file that was read, and a digest of them all.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    #[serde(default)]
    pub digest: String,
    /// A digest of the simulator's sources, which tells builds of one version apart.
    #[serde(default)]
    pub model: String,
}

impl Inputs {
    pub(crate) const MODEL: &str = pgsim_models::SOURCES_DIGEST;
}

/// A named configuration: its whole `bench` line, and what it sets after [`Inputs::set`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    pub bench: String,
    pub set: Vec<Setting>,
}

pub(crate) fn generator() -> String {
    format!("{GENERATOR}{}", env!("CARGO_PKG_VERSION"))
}

/// One combination of the axes' values, with its replicates.
#[derive(Clone, Debug)]
pub struct Point<'a> {
    /// For each axis, the index of its value.
    pub place: Vec<usize>,
    pub runs: &'a [Run],
}

impl<'a> Point<'a> {
    /// Replicates that are of no sweep.
    pub(crate) fn of(runs: &'a [Run]) -> Self {
        Self { place: Vec::new(), runs }
    }

    pub fn spread(&self, metric: &Metric) -> Option<Spread> {
        Spread::of(self.runs.iter().filter_map(|run| run.value(metric)))
    }

    /// Percent above `baseline`. Each replicate is compared with the one that shares its seed.
    pub fn change(&self, baseline: &Point, metric: &Metric) -> Option<Spread> {
        let ratio = |(run, base): (&Run, &Run)| Some(run.value(metric)? / base.value(metric)?);
        Spread::of_ratios(
            &self.runs.iter().zip(baseline.runs).filter_map(ratio).collect::<Vec<_>>(),
        )
    }
}

impl Results {
    /// The newest version of this layout.
    pub const FORMAT: u32 = 1;

    /// Results that have no axes, plots or runs yet.
    pub fn new(title: &str, description: &str, inputs: Inputs) -> Self {
        Self {
            format: Self::FORMAT,
            generator: generator(),
            question: Question::default(),
            comparisons: Vec::new(),
            sensitivity: None,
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

    /// Adds what depends on all the runs: the usual plots, if the experiment names none, and the
    /// comparisons.
    pub(crate) fn completed(mut self) -> Self {
        if self.plots.is_empty() {
            let writes_wal = self.runs.iter().any(|run| run.number("wal.bytes") > 0.0);
            let has_timeline = self.runs.iter().any(|run| !run.timeline().is_empty());
            let answer = (self.compared_axis(), self.goal().metric);
            self.plots = plot::defaults(&self.axes, answer, writes_wal, has_timeline);
        }
        self.comparisons = self.compare();
        self
    }

    /// The same runs, as the answer to another question.
    pub fn asked(mut self, question: Question) -> Result<Self, Refusal> {
        question.check(&self.axes)?;
        if question != self.question {
            (self.question, self.sensitivity) = (question, None);
            self.comparisons = self.compare();
        }
        Ok(self)
    }

    pub(crate) fn is_of_this_pgsim(&self) -> bool {
        self.generator == generator() && self.inputs.model == Inputs::MODEL
    }

    /// The runs that may stand in for new ones with the same key.
    pub(crate) fn into_reusable_runs(self) -> Vec<Run> {
        let is_ours = self.is_of_this_pgsim();
        self.runs.into_iter().filter(|run| is_ours && run.failure.is_none()).collect()
    }

    /// Why each run that failed did.
    pub fn failures(&self) -> Vec<&str> {
        self.runs.iter().filter_map(|run| run.failure.as_deref()).collect()
    }

    pub fn points(&self) -> Vec<Point<'_>> {
        let replicates = self.runs.chunks(self.inputs.replicates as usize).enumerate();
        replicates.map(|(index, runs)| Point { place: place_of(&self.axes, index), runs }).collect()
    }

    /// The point that differs from `point` only in having the first value of `axis`.
    pub fn baseline(&self, point: &Point, axis: usize) -> Point<'_> {
        let mut place = point.place.clone();
        place[axis] = 0;
        let runs = &self.runs[self.first_run(&place)..][..self.inputs.replicates as usize];
        Point { place, runs }
    }

    /// The index of a point's first replicate.
    pub(crate) fn first_run(&self, place: &[usize]) -> usize {
        let point = (self.axes.iter().zip(place)).fold(0, |i, (a, at)| i * a.values.len() + at);
        point * self.inputs.replicates as usize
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
