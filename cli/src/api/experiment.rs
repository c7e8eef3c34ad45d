//! A sweep, as a program asks for it.

use std::fmt::Display;
use std::num::NonZeroUsize;

use pgsim_experiments::{MOST_REPLICATES, Named, Sweep};
use pgsim_models::Failure;
use pgsim_workload::{Assignment, DiskFiles, Position, Refusal};

use super::{Error, Results};

/// A `bench` command line, to be run at every combination of some parameters' values. The names
/// are those that `pgsim params` lists. Nothing is read or checked before [`run`](Self::run).
#[derive(Clone, Debug)]
#[must_use]
pub struct Experiment {
    origin: Origin,
    set: Vec<Assignment>,
    axes: Vec<(String, Vec<String>)>,
    replicates: Option<u32>,
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Debug)]
enum Origin {
    Bench(Vec<String>),
    Named(String),
}

impl Experiment {
    /// One point, which [`sweep`](Self::sweep) makes into many. `args` are as for [`bench()`](crate::bench).
    pub fn new<I>(args: I) -> Self
    where
        I: IntoIterator,
        I::Item: AsRef<str>,
    {
        Self::of(Origin::Bench(args.into_iter().map(|arg| arg.as_ref().to_owned()).collect()))
    }

    /// What `pgsim run` takes: an experiment file, a bundled experiment's name or a `results.json`.
    pub fn named(file_or_name: impl Into<String>) -> Self {
        Self::of(Origin::Named(file_or_name.into()))
    }

    fn of(origin: Origin) -> Self {
        Self { origin, set: Vec::new(), axes: Vec::new(), replicates: None, jobs: None }
    }

    /// Sets a parameter at every point, as `--set` does. The first replicate's seed is `seed`.
    pub fn set(mut self, name: &str, value: impl Display) -> Self {
        self.set.push(Assignment::new(name, value.to_string(), &Position::new("--set", 0)));
        self
    }

    /// Adds an axis, or gives one other values. The first value is its baseline.
    pub fn sweep(mut self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        self.axes.push((name.to_owned(), values.into_iter().map(|it| it.to_string()).collect()));
        self
    }

    /// Runs each point so many times, each with another seed. Two or more give intervals.
    pub fn replicates(self, count: u32) -> Self {
        Self { replicates: Some(count), ..self }
    }

    /// How many simulations run at once, which changes no result. The default, or 0, is one for
    /// each CPU.
    pub fn jobs(self, count: usize) -> Self {
        Self { jobs: NonZeroUsize::new(count), ..self }
    }

    /// Checks every point and then runs them all. It prints nothing and writes no file.
    ///
    /// # Errors
    ///
    /// The first refusal or failure, which stops the other runs and names its point.
    pub fn run(&self) -> Result<Results, Error> {
        let run = || -> Result<_, Failure> { self.checked()?.run(self.jobs, &|_| {}) };
        run().map(Results::new).map_err(Error::of)
    }

    fn checked(&self) -> Result<Sweep, Refusal> {
        let (mut experiment, files) = match &self.origin {
            Origin::Named(given) => (Named(given).experiment()?, Named(given).beside()),
            Origin::Bench(args) => {
                let swept = self.axes.iter().map(|(name, _)| name.as_str());
                (pgsim_experiments::Experiment::of_arguments(args, swept), DiskFiles::new("."))
            }
        };
        for (name, values) in &self.axes {
            experiment.sweep_over(name, values.clone(), &Position::new("--sweep", 0))?;
        }
        experiment.replicates = self.replicates.unwrap_or(experiment.replicates);
        if !(1..=MOST_REPLICATES).contains(&experiment.replicates) {
            let message = format!("a point cannot have {} replicates", experiment.replicates);
            return Err(Refusal::new(message, format!("give it from 1 to {MOST_REPLICATES}")));
        }
        Sweep::new(experiment, &files, &self.set, &DiskFiles::new("."))
    }
}
