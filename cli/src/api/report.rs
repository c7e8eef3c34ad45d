//! One simulation.

use pgsim_experiments::Run;
use pgsim_models::{Failure, Scenario, simulate};
use pgsim_workload::{DiskFiles, Refusal, Workload};

use super::Error;

/// Runs one simulation on the calling thread. `args` are the arguments that follow `pgsim bench`,
/// with paths relative to the current directory.
///
/// # Errors
///
/// [`Refused`](crate::ErrorKind::Refused) for arguments or files that pgsim will not run, and for
/// options such as `--help` that run nothing; [`Failed`](crate::ErrorKind::Failed) if the run could
/// not finish.
pub fn bench<I>(args: I) -> Result<Report, Error>
where
    I: IntoIterator,
    I::Item: AsRef<str>,
{
    let args: Vec<String> = args.into_iter().map(|arg| arg.as_ref().to_owned()).collect();
    run(&args).map(Report).map_err(Error::of)
}

fn run(args: &[String]) -> Result<Run, Failure> {
    let workload = Workload::read(args, &DiskFiles::new("."))?;
    if workload.answer.is_some() {
        let remedy = "remove the option that only prints, such as --help";
        return Err(Refusal::new("these arguments run nothing", remedy).into());
    }
    let outcome = simulate(&Scenario::new(&workload, &[])?, &mut |_| {})?;
    Ok(Run::new(Vec::new(), 1, outcome.run.seed, &outcome))
}

/// What one simulation found, over its measured part.
#[derive(Clone, Debug)]
pub struct Report(pub(super) Run);

impl Report {
    /// The transactions that completed.
    pub fn transactions(&self) -> u64 {
        self.0.number("transactions") as u64
    }

    /// Transactions for each simulated second.
    pub fn tps(&self) -> f64 {
        self.0.number("tps")
    }

    /// The number at a path of the JSON, as a column of `results.csv` names it: `latency_ms.p99`,
    /// `wal.bytes`, `relations.TABLE.pages`. `None` if this run has no such number.
    pub fn metric(&self, path: &str) -> Option<f64> {
        self.0.metrics().get(path).copied()
    }

    /// What was accepted without effect, or approximated.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.0.notes()
    }

    /// The object that `pgsim bench --json` prints.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.0.outcome)
    }
}
