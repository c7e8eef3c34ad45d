//! Runs scenarios that belong to no one sweep, each of which may fail without stopping the rest.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use pgsim_models::{Failure, Scenario, Start};

use crate::progress::Tracker;
use crate::schedule::{Work, guarded, run_all, threads};
use crate::{Run, Status};

/// The run of each scenario, in their order. The last ones begin first.
pub fn simulate_all(
    scenarios: &[Scenario],
    jobs: Option<NonZeroUsize>,
    report: &(dyn Fn(Status) + Sync),
) -> Result<Vec<Result<Run, Failure>>, Failure> {
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (run, scenario) in scenarios.iter().enumerate() {
        groups.entry(scenario.start_key()).or_default().push(run);
    }
    let mut groups: Vec<Vec<usize>> = groups.into_values().collect();
    groups.sort();
    let work = Batch { scenarios, tracker: Tracker::new(scenarios.len(), report) };
    run_all(&work, groups, &threads(jobs, scenarios.len())?).map_err(|(_, failure)| failure)
}

struct Batch<'a> {
    scenarios: &'a [Scenario],
    tracker: Tracker<'a>,
}

impl Work for Batch<'_> {
    type Start = Result<Start, Failure>;
    type Output = Result<Run, Failure>;

    fn prepare(&self, run: usize) -> Result<Self::Start, Failure> {
        Ok(guarded(|| self.tracker.prepare(&self.scenarios[run])))
    }

    fn run(&self, run: usize, start: Self::Start) -> Result<Self::Output, Failure> {
        let scenario = &self.scenarios[run];
        let outcome = guarded(|| self.tracker.run(scenario, start?));
        Ok(outcome.map(|outcome| Run::new(Vec::new(), 1, scenario.seed(), &outcome)))
    }
}
