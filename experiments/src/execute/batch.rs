//! Runs scenarios, each of which may fail without stopping the rest.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZeroUsize;

use pgsim_models::{Failure, Outcome, Scenario, Start};
use pgsim_workload::Refusal;

use super::progress::Tracker;
use super::schedule::{Budget, Work, guarded, run_all};
use super::{Limits, Status, memory};
use crate::Run;

/// The run of each scenario, in their order. The last ones begin first.
pub fn simulate_all(
    scenarios: &[Scenario],
    jobs: Option<NonZeroUsize>,
    report: &(dyn Fn(Status) + Sync),
) -> Result<Vec<Result<Run, Failure>>, Failure> {
    let batch = Batch {
        scenario: &|run| Ok(scenarios[run].clone()),
        start: None,
        finish: &|run, outcome| {
            Ok(outcome.map(|outcome| Run::new(Vec::new(), 1, scenarios[run].seed(), &outcome)))
        },
    };
    let groups = by_start(scenarios.iter().map(Scenario::start_key).enumerate());
    let runs = batch.run(groups, Limits { jobs, memory: None }, report)?;
    Ok(runs.into_iter().map(|(_, run)| run).collect())
}

/// Groups runs, which come each with the key of its start.
pub(crate) fn by_start<K: Hash + Eq>(runs: impl Iterator<Item = (usize, K)>) -> Vec<Vec<usize>> {
    let mut groups: HashMap<K, Vec<usize>> = HashMap::new();
    runs.for_each(|(run, key)| groups.entry(key).or_default().push(run));
    let mut groups: Vec<Vec<usize>> = groups.into_values().collect();
    groups.sort();
    groups
}

type Finish<'a, T> = dyn Fn(usize, Result<Outcome, Failure>) -> Result<T, Failure> + Sync + 'a;

/// Simulations, named by their index.
pub(crate) struct Batch<'a, T> {
    pub scenario: &'a (dyn Fn(usize) -> Result<Scenario, Refusal> + Sync),
    /// What they all begin from, if that has been prepared.
    pub start: Option<&'a Start>,
    /// Hears of each as it ends. An error from this stops them all.
    pub finish: &'a Finish<'a, T>,
}

impl<T: Send> Batch<'_, T> {
    /// The runs of a group share their start. What they came to is in the order of their indexes.
    pub fn run(
        &self,
        groups: Vec<Vec<usize>>,
        limits: Limits,
        report: &(dyn Fn(Status) + Sync),
    ) -> Result<Vec<(usize, T)>, Failure> {
        let runs = groups.iter().map(Vec::len).sum();
        let bytes = limits.memory.or_else(memory::default_budget).unwrap_or(u64::MAX);
        let budget = Budget { bytes, in_use: &|| memory::in_use().unwrap_or(0) };
        let work = Simulations { batch: self, tracker: Tracker::new(runs, report) };
        run_all(&work, groups, limits.jobs().min(runs), budget)
    }
}

struct Simulations<'a, T> {
    batch: &'a Batch<'a, T>,
    tracker: Tracker<'a>,
}

impl<'a, T: Send> Work for Simulations<'a, T> {
    type Start = Result<Cow<'a, Start>, Failure>;
    type Output = T;

    fn prepare(&self, run: usize, pulse: &dyn Fn()) -> Self::Start {
        let prepare = || self.tracker.prepare(&(self.batch.scenario)(run)?, pulse);
        self.batch
            .start
            .map_or_else(|| guarded(prepare).map(Cow::Owned), |it| Ok(Cow::Borrowed(it)))
    }

    fn run(&self, run: usize, start: Self::Start, pulse: &dyn Fn()) -> Result<T, Failure> {
        let play = || self.tracker.run(&(self.batch.scenario)(run)?, start?.into_owned(), pulse);
        let output = (self.batch.finish)(run, guarded(play));
        self.tracker.count_run();
        output
    }
}
