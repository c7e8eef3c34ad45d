//! An experiment made ready to run: its points listed, and every one of them checked.

mod loaded;
mod pending;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use pgsim_models::{Failure, Outcome, Resolved, Scenario, parameters, resolved};
use pgsim_workload::{Assignment, Files, Refusal};
use rayon::prelude::*;

use crate::axis::VARIANT;
use crate::execute::{Batch, by_start};
use crate::file::Digest;
use crate::results::{place_of, run_count, values_at};
use crate::{Axis, Experiment, Inputs, Limits, Results, Run, Setting, Shard, Status, Variant};
use loaded::Loaded;
pub use pending::Pending;

const MOST_RUNS: usize = 1_000_000;

/// Every run of an experiment.
pub struct Sweep {
    experiment: Experiment,
    /// One for each value of the axis of variants, or the only one.
    variants: Vec<Loaded>,
    shard: Option<Shard>,
    /// The runs, grouped by the start that they share.
    groups: Vec<Vec<usize>>,
}

impl Sweep {
    /// Applies `overrides` and checks every point. The experiment's paths start at `files`, and
    /// those in `overrides` at `override_files`.
    pub fn new(
        mut experiment: Experiment,
        files: &dyn Files,
        overrides: &[Assignment],
        override_files: &dyn Files,
    ) -> Result<Self, Refusal> {
        // What moves with an axis is changed after the axis, whatever their order.
        let follows =
            |it: &&Assignment| experiment.axes.iter().any(|a| a.name != it.name && a.has(&it.name));
        let (followers, others): (Vec<_>, Vec<_>) = overrides.iter().partition(follows);
        others
            .into_iter()
            .chain(followers)
            .try_for_each(|assignment| experiment.apply(assignment))?;
        experiment.check_axes()?;
        experiment.question.check(&experiment.axes)?;
        let runs = run_count(&experiment.axes, experiment.replicates);
        let runs = runs.filter(|count| (1..=MOST_RUNS).contains(count)).ok_or_else(|| {
            let message = format!("the sweep has more than {MOST_RUNS} runs");
            Refusal::new(message, "use fewer values or replicates")
        })?;
        let variants = loaded::load(&mut experiment, files, overrides, override_files)?;
        let mut sweep = Self { experiment, variants, shard: None, groups: Vec::new() };

        // The replicates of a point differ only in their seeds, so its first stands for all.
        let replicates = sweep.experiment.replicates as usize;
        let key = |point: usize| Ok(sweep.scenario(point * replicates, &[])?.start_key());
        let keys: Vec<Result<String, Refusal>> =
            (0..runs / replicates).into_par_iter().map(key).collect();
        let keys = keys.into_iter().collect::<Result<Vec<_>, _>>()?;
        sweep.groups =
            by_start((0..runs).map(|run| (run, (&keys[run / replicates], run % replicates))));
        Ok(sweep)
    }

    /// Leaves out the runs that are not of `shard`.
    pub fn keep(&mut self, shard: Shard) {
        self.groups = self.groups_of(|run| shard.has(run));
        self.shard = Some(shard);
    }

    fn groups_of(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let wanted =
            |runs: &Vec<usize>| runs.iter().copied().filter(|run| is_wanted(*run)).collect();
        self.groups.iter().map(wanted).filter(|runs: &Vec<usize>| !runs.is_empty()).collect()
    }

    pub fn runs(&self) -> usize {
        self.groups.iter().map(Vec::len).sum()
    }

    /// What the runs simulate, in the order of [`Results::runs`].
    pub fn scenarios(&self) -> Result<Vec<Scenario>, Refusal> {
        let runs = run_count(&self.experiment.axes, self.experiment.replicates).unwrap_or(0);
        (0..runs).map(|run| self.scenario(run, &[])).collect()
    }

    /// Runs everything on `jobs` threads, or one for each CPU, stores nothing, and stops at a failure.
    pub fn run(
        &self,
        jobs: Option<NonZeroUsize>,
        report: &(dyn Fn(Status) + Sync),
    ) -> Result<Results, Failure> {
        let batch = Batch {
            scenario: &|run| self.scenario(run, &[]),
            start: None,
            finish: &|run, outcome| {
                Ok(self.ended(run, &[], &outcome.map_err(|it| self.blame(run, it))?))
            },
        };
        let runs = batch.run(self.groups.clone(), Limits { jobs, memory: None }, report)?;
        Ok(self.results(runs.into_iter().map(|(_, run)| run).collect()))
    }

    /// For each axis, the index of its value in a run.
    fn place(&self, run: usize) -> Vec<usize> {
        place_of(&self.experiment.axes, run / self.experiment.replicates as usize)
    }

    fn variant(&self, run: usize) -> &Loaded {
        let axis = self.experiment.axes.iter().position(|axis| axis.name == VARIANT);
        &self.variants[axis.map_or(0, |axis| self.place(run)[axis])]
    }

    /// A run's replicate, from 1, and its seed.
    fn replicate(&self, run: usize) -> (u32, u64) {
        let index = (run % self.experiment.replicates as usize) as u32;
        (index + 1, replicate_seed(self.variant(run).seed, index))
    }

    /// All that a run sets beyond its `bench` line, with `more` last.
    fn assignments(&self, run: usize, more: &[Assignment]) -> Vec<Assignment> {
        let (experiment, variant) = (&self.experiment, self.variant(run));
        let mut all = experiment.assignments_at(&variant.set, &self.place(run));
        all.retain(|assignment| assignment.name != "seed");
        all.push(Assignment::new("seed", self.replicate(run).1.to_string(), &variant.position));
        all.extend_from_slice(more);
        all
    }

    pub(crate) fn scenario(&self, run: usize, more: &[Assignment]) -> Result<Scenario, Refusal> {
        let Loaded { workload, position, .. } = self.variant(run);
        Scenario::new(workload, &self.assignments(run, more))
            .map_err(|refusal| refusal.at(position))
    }

    pub(crate) fn figures(&self, run: usize) -> Result<BTreeMap<String, Resolved>, Refusal> {
        resolved(&self.variant(run).workload, &self.assignments(run, &[]))
    }

    /// Runs with equal keys have equal outcomes: it covers this pgsim, the `bench` line, every
    /// value and the seed, and the text of each file that those name.
    pub(crate) fn key(&self, run: usize, more: &[Assignment]) -> String {
        let variant = self.variant(run);
        let mut digest = variant.digest.clone();
        for Assignment { name, value, .. } in self.assignments(run, more) {
            digest.add(&name).add(&value);
            digest.add(variant.files_of.get(&(name, value)).map_or("", String::as_str));
        }
        digest.text()
    }

    pub(crate) fn ended(&self, run: usize, more: &[Assignment], outcome: &Outcome) -> Run {
        let (replicate, seed) = self.replicate(run);
        let mut ended =
            Run::new(values_at(&self.experiment.axes, &self.place(run)), replicate, seed, outcome);
        ended.key = self.key(run, more);
        ended
    }

    /// Adds to a failure what it takes to repeat it with `pgsim bench`.
    pub(crate) fn blame(&self, run: usize, failure: Failure) -> Failure {
        let point = self.experiment.axes.iter().zip(self.place(run));
        let point = point.flat_map(|(axis, at)| axis.settings(at));
        let point: String = point.map(|(name, value)| format!("{name}={value}, ")).collect();
        let place = format!("(in the run with {point}seed={})", self.replicate(run).1);
        match failure {
            Failure::Failed(why) => Failure::Failed(format!("{why} {place}")),
            Failure::Refused(refusal) => {
                let message = format!("{} {place}", refusal.message);
                Failure::Refused(Refusal { message, ..refusal })
            }
        }
    }

    /// Results that have every input and no run, from which any machine can make the runs.
    pub fn plan(&self) -> Results {
        let experiment = &self.experiment;
        let settings = |set: &[Assignment]| -> Vec<Setting> {
            let set = set.iter().filter(|assignment| assignment.name != "seed");
            set.map(|it| Setting { name: it.name.clone(), value: it.value.clone() }).collect()
        };
        let seed = self.variants[0].seed;
        let variant = |loaded: &Loaded| {
            let mut set = settings(&loaded.set);
            let own_seed = Setting { name: "seed".to_owned(), value: loaded.seed.to_string() };
            set.extend((loaded.seed != seed).then_some(own_seed));
            Variant { name: loaded.name.clone(), bench: loaded.bench.clone(), set }
        };
        let mut digest = Digest::default();
        for (name, text) in &experiment.files {
            digest.add(name).add(text);
        }
        let has_variants = !experiment.variants.is_empty();
        let inputs = Inputs {
            bench: experiment.bench.clone(),
            set: settings(&experiment.set),
            variants: self.variants.iter().filter(|_| has_variants).map(variant).collect(),
            replicates: experiment.replicates,
            seed,
            files: experiment.files.clone(),
            digest: digest.text(),
            model: Inputs::MODEL.to_owned(),
        };
        Results {
            axes: experiment.axes.iter().map(with_unit).collect(),
            plots: experiment.plots.clone(),
            targets: experiment.targets.clone(),
            question: experiment.question.clone(),
            shard: self.shard,
            ..Results::new(&experiment.title, &experiment.description, inputs)
        }
    }

    fn results(&self, runs: Vec<Run>) -> Results {
        let results = Results { runs, ..self.plan() };
        if self.shard.is_some() { results } else { results.completed() }
    }
}

fn with_unit(axis: &Axis) -> Axis {
    let parameter = parameters().into_iter().find(|parameter| parameter.name == axis.name);
    Axis { unit: parameter.map(|p| p.unit).unwrap_or_default(), ..axis.clone() }
}

/// The first replicate has the seed itself, so `pgsim bench` repeats it. The others are scrambled
/// (SplitMix64's mixer), so that neighbouring seeds share none, and cut to the 48 bits whose digits
/// a spreadsheet keeps.
pub(crate) fn replicate_seed(seed: u64, index: u32) -> u64 {
    if index == 0 {
        return seed;
    }
    let mut mixed = seed.wrapping_add(u64::from(index).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed ^ (mixed >> 31)) >> 16
}
