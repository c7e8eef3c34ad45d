//! An experiment made ready to run: its points listed, and every one of them checked.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use pgsim_models::{Failure, Scenario, Start, parameters};
use pgsim_workload::{Assignment, Files, Position, Refusal, Workload, split_words};

use crate::file::{Digested, Overlay};
use crate::progress::Tracker;
use crate::results::{place_of, run_count, values_at};
use crate::schedule::{Work, run_all, threads};
use crate::{Axis, Experiment, Inputs, Results, Run, Setting, Shard, Status};

const MOST_RUNS: usize = 1_000_000;

/// Every run of an experiment.
pub struct Sweep {
    experiment: Experiment,
    workload: Workload,
    seed: u64,
    digest: String,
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
        let own = experiment.files.clone();
        let digest = Cell::new(Digested::EMPTY);
        let [files, override_files] =
            [files, override_files].map(|files| Digested { files, digest: &digest });
        let [files, override_files] =
            [&files, &override_files].map(|other| Overlay { own: &own, other });
        let mut workload = read_bench(&experiment, &files)?;
        overrides.iter().try_for_each(|assignment| experiment.apply(assignment))?;
        for assignment in experiment.every_assignment() {
            let is_overridden = overrides.iter().any(|other| other.name == assignment.name);
            workload.load(&assignment, if is_overridden { &override_files } else { &files })?;
        }
        check_timeline(&experiment, &workload)?;

        let digest = format!("{:016x}", digest.get());
        let mut sweep =
            Self { experiment, workload, seed: 0, digest, shard: None, groups: Vec::new() };
        let runs = sweep.count_runs()?;
        sweep.seed = Scenario::new(&sweep.workload, &sweep.assignments(0))?.seed();
        let mut group_of_key = BTreeMap::new();
        for run in 0..runs {
            let key = sweep.scenario(run)?.start_key();
            let group = *group_of_key.entry(key).or_insert(sweep.groups.len());
            sweep.groups.resize_with(group_of_key.len(), Vec::new);
            sweep.groups[group].push(run);
        }
        Ok(sweep)
    }

    /// Leaves out the runs that are not of `shard`.
    pub fn keep(&mut self, shard: Shard) {
        self.groups.iter_mut().for_each(|runs| runs.retain(|run| shard.has(*run)));
        self.groups.retain(|runs| !runs.is_empty());
        self.shard = Some(shard);
    }

    pub fn runs(&self) -> usize {
        self.groups.iter().map(Vec::len).sum()
    }

    /// What the runs simulate, in the order of [`Results::runs`].
    pub fn scenarios(&self) -> Result<Vec<Scenario>, Refusal> {
        (0..self.count_runs()?).map(|run| self.scenario(run)).collect()
    }

    /// Runs everything on `jobs` threads, or one for each CPU. The results do not depend on that.
    pub fn run(
        &self,
        jobs: Option<NonZeroUsize>,
        report: &(dyn Fn(Status) + Sync),
    ) -> Result<Results, Failure> {
        let work = Simulations { sweep: self, tracker: Tracker::new(self.runs(), report) };
        let runs = run_all(&work, self.groups.clone(), &threads(jobs, self.runs())?);
        Ok(self.results(runs.map_err(|(run, failure)| self.blame(run, failure))?))
    }

    fn count_runs(&self) -> Result<usize, Refusal> {
        let count = run_count(&self.experiment.axes, self.experiment.replicates);
        count.filter(|count| *count <= MOST_RUNS).ok_or_else(|| {
            let message = format!("the sweep has more than {MOST_RUNS} runs");
            Refusal::new(message, "use fewer values or replicates")
        })
    }

    /// The value of each axis in a run.
    fn point(&self, run: usize) -> Vec<String> {
        let Experiment { axes, replicates, .. } = &self.experiment;
        values_at(axes, &place_of(axes, run / *replicates as usize))
    }

    /// A run's replicate, from 1, and its seed.
    fn replicate(&self, run: usize) -> (u32, u64) {
        let index = (run % self.experiment.replicates as usize) as u32;
        (index + 1, replicate_seed(self.seed, index))
    }

    fn assignments(&self, run: usize) -> Vec<Assignment> {
        let Experiment { set, axes, axis_positions, .. } = &self.experiment;
        let swept = (axes.iter().zip(axis_positions).zip(self.point(run)))
            .map(|((axis, position), value)| Assignment::new(&axis.name, value, position));
        set.iter().cloned().chain(swept).collect()
    }

    fn scenario(&self, run: usize) -> Result<Scenario, Refusal> {
        let position = &self.experiment.bench_position;
        let mut assignments = self.assignments(run);
        assignments.push(Assignment::new("seed", self.replicate(run).1.to_string(), position));
        Scenario::new(&self.workload, &assignments).map_err(|refusal| refusal.at(position))
    }

    /// Adds to a failure what it takes to repeat it with `pgsim bench`.
    fn blame(&self, run: usize, failure: Failure) -> Failure {
        let point = self.experiment.axes.iter().zip(self.point(run));
        let point: String = point.map(|(axis, value)| format!("{}={value}, ", axis.name)).collect();
        let place = format!("(in the run with {point}seed={})", self.replicate(run).1);
        match failure {
            Failure::Failed(why) => Failure::Failed(format!("{why} {place}")),
            Failure::Refused(refusal) => {
                let message = format!("{} {place}", refusal.message);
                Failure::Refused(Refusal { message, ..refusal })
            }
        }
    }

    fn results(&self, runs: Vec<Run>) -> Results {
        let experiment = &self.experiment;
        let set = experiment.set.iter().filter(|assignment| assignment.name != "seed");
        let inputs = Inputs {
            bench: experiment.bench.clone(),
            set: set.map(|a| Setting { name: a.name.clone(), value: a.value.clone() }).collect(),
            replicates: experiment.replicates,
            seed: self.seed,
            files: experiment.files.clone(),
            digest: self.digest.clone(),
        };
        let axes: Vec<Axis> = experiment.axes.iter().map(with_unit).collect();
        let (plots, targets) = (experiment.plots.clone(), experiment.targets.clone());
        let blank = Results::new(&experiment.title, &experiment.description, inputs);
        let results = Results { axes, plots, targets, shard: self.shard, runs, ..blank };
        // Which plots are the usual ones depends on all the runs.
        if self.shard.is_some() { results } else { results.with_default_plots() }
    }
}

fn read_bench(experiment: &Experiment, files: &dyn Files) -> Result<Workload, Refusal> {
    let position = &experiment.bench_position;
    let mut workload = split_words(&experiment.bench)
        .and_then(|words| Workload::read(&words, files))
        .map_err(|mut refusal| {
            refusal.position.iter_mut().for_each(|own| relocate(own, position));
            refusal.at(position)
        })?;
    if workload.answer.is_some() {
        let remedy = "remove the option that only prints, such as --help";
        return Err(Refusal::new("this bench line runs nothing", remedy).at(position));
    }
    for assignment in &mut workload.assignments {
        relocate(&mut assignment.position, position);
    }
    Ok(workload)
}

/// A flag has no line of its own on a command line, but in an experiment file it has.
fn relocate(position: &mut Position, bench: &Position) {
    if position.line == 0 && position.file.starts_with('-') {
        *position = bench.clone();
    }
}

fn check_timeline(experiment: &Experiment, workload: &Workload) -> Result<(), Refusal> {
    let name = "pgbench.progress";
    let has_timeline = workload.value_of(name).is_some()
        || experiment.every_assignment().any(|it| it.name == name);
    match experiment.plots.iter().find(|plot| plot.is_over_time() && !has_timeline) {
        Some(plot) => {
            let message =
                format!("the plot \"{}\" is over time, and no timeline is kept", plot.name);
            Err(Refusal::new(message, "add -P SECONDS").at(&experiment.bench_position))
        }
        None => Ok(()),
    }
}

fn with_unit(axis: &Axis) -> Axis {
    let parameter = parameters().into_iter().find(|parameter| parameter.name == axis.name);
    Axis { unit: parameter.map(|p| p.unit).unwrap_or_default(), ..axis.clone() }
}

/// The first replicate has the seed itself, so `pgsim bench` repeats it. The others are scrambled
/// (SplitMix64's mixer), so that neighbouring seeds share none, and cut to the 48 bits whose digits
/// a spreadsheet keeps.
fn replicate_seed(seed: u64, index: u32) -> u64 {
    if index == 0 {
        return seed;
    }
    let mut mixed = seed.wrapping_add(u64::from(index).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed ^ (mixed >> 31)) >> 16
}

struct Simulations<'a> {
    sweep: &'a Sweep,
    tracker: Tracker<'a>,
}

impl Work for Simulations<'_> {
    type Start = Start;
    type Output = Run;

    fn prepare(&self, run: usize) -> Result<Start, Failure> {
        self.tracker.prepare(&self.sweep.scenario(run)?)
    }

    fn run(&self, run: usize, start: Start) -> Result<Run, Failure> {
        let outcome = self.tracker.run(&self.sweep.scenario(run)?, start)?;
        let (replicate, seed) = self.sweep.replicate(run);
        Ok(Run::new(self.sweep.point(run), replicate, seed, &outcome))
    }
}
