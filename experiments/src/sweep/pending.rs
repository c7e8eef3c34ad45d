//! A sweep beside the folder that it goes to: what is there already, and what is left to run.

use std::collections::BTreeMap;

use pgsim_models::{Failure, Outcome};
use pgsim_workload::{Assignment, Position};
use rayon::prelude::*;
use serde_json::Value;

use super::Sweep;
use crate::execute::Batch;
use crate::results::values_at;
use crate::{Estimate, Folder, Limits, Results, Run, Shard, Status};

/// How many runs an estimate of the time goes by.
const SAMPLES: usize = 5;

pub struct Pending<'a> {
    sweep: &'a Sweep,
    stored: BTreeMap<usize, Run>,
    /// The other runs, grouped by the start that they share.
    groups: Vec<Vec<usize>>,
}

impl Sweep {
    /// Takes from `folder` the runs that need not be made again.
    pub fn resume(&self, folder: &mut Folder) -> Pending<'_> {
        let runs = self.groups.concat();
        let keys: Vec<String> = runs.par_iter().map(|run| self.key(*run, &[])).collect();
        let found = folder.recall(&keys.iter().map(String::as_str).collect());
        let placed = |(run, key): (usize, &String)| {
            let mut stored = found.get(key)?.clone();
            stored.point = values_at(&self.experiment.axes, &self.place(run));
            stored.replicate = self.replicate(run).0;
            Some((run, stored))
        };
        let stored: BTreeMap<usize, Run> = runs.into_iter().zip(&keys).filter_map(placed).collect();
        Pending { sweep: self, groups: self.groups_of(|run| !stored.contains_key(&run)), stored }
    }

    /// Of preparing a run's start, and of the run.
    pub(crate) fn estimate(&self, run: usize) -> Result<[Estimate; 2], Failure> {
        let unaged = [Assignment::new("age", "0", &Position::new("--dry-run", 0))];
        let times = Estimate::of_run(self.scenario(run, &[])?, self.scenario(run, &unaged)?);
        times.map_err(|failure| self.blame(run, failure))
    }
}

impl Pending<'_> {
    pub fn stored(&self) -> usize {
        self.stored.len()
    }

    pub fn missing(&self) -> usize {
        self.groups.iter().map(Vec::len).sum()
    }

    /// Makes the missing runs, and keeps each in `folder` as it ends. One that fails is among the
    /// results as a failure, unless a whole sweep has nothing else.
    pub fn run(
        self,
        folder: &Folder,
        limits: Limits,
        report: &(dyn Fn(Status) + Sync),
    ) -> Result<Results, Failure> {
        let Self { sweep, mut stored, groups } = self;
        let finish = |run, outcome: Result<Outcome, Failure>| {
            let ended = outcome.map(|outcome| sweep.ended(run, &[], &outcome));
            ended.iter().try_for_each(|ended| folder.keep(ended)).map_err(|error| {
                Failure::Failed(format!("{error}\n  help: the same command goes on from here"))
            })?;
            Ok(ended)
        };
        let batch =
            Batch { scenario: &|run| sweep.scenario(run, &[]), start: None, finish: &finish };
        let ended = batch.run(groups, limits, report)?;
        let is_hopeless =
            stored.is_empty() && sweep.shard.is_none() && ended.iter().all(|it| it.1.is_err());
        for (run, ended) in ended {
            let ended = match ended {
                Err(failure) if is_hopeless => return Err(sweep.blame(run, failure)),
                Err(failure) => {
                    let mut failed = sweep.ended(run, &[], &Outcome::default());
                    failed.outcome = Value::Null;
                    failed.failure = Some(sweep.blame(run, failure).to_string());
                    failed
                }
                Ok(ended) => ended,
            };
            stored.insert(run, ended);
        }
        Ok(sweep.results(stored.into_values().collect()))
    }

    /// Copies the stored runs of `shard` to the folder that it will run in.
    pub fn hand_over(&self, shard: Shard, folder: &Folder) -> std::io::Result<()> {
        self.stored
            .iter()
            .filter(|(run, _)| shard.has(**run))
            .try_for_each(|(_, run)| folder.keep(run))
    }

    /// Refuses what the server would refuse only once a run had begun, and tries a few of the
    /// missing runs to see how long they all would take on one thread.
    pub fn try_out(&self) -> Result<Estimate, Failure> {
        let (sweep, mut runs) = (self.sweep, self.groups.concat());
        runs.sort_unstable();
        let check =
            |run: &usize| -> Result<(), Failure> { sweep.scenario(*run, &[])?.check_connections() };
        let refused = |run: &usize| check(run).err().map(|it| sweep.blame(*run, it));
        runs.par_iter().find_map_first(refused).map_or(Ok(()), Err)?;

        let (samples, mut total) = (SAMPLES.min(runs.len()), Estimate::default());
        for sample in 0..samples {
            let run = runs[(2 * sample + 1) * runs.len() / (2 * samples)];
            let [preparing, running] = sweep.estimate(run)?;
            total.add(preparing, self.groups.len() as f64 / samples as f64);
            total.add(running, runs.len() as f64 / samples as f64);
        }
        Ok(total)
    }
}
