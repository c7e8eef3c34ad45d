//! pgbench without the server: a deterministic simulator of PostgreSQL's internals.
//!
//! This library runs what `pgsim bench` runs, and takes the same arguments:
//!
//! ```
//! let report = pgsim::bench(["--init=-s 1", "-c", "2", "-t", "50"])?;
//! assert_eq!(report.transactions(), 100);
//! assert!(report.metric("relations.pgbench_branches.n_tup_hot_upd") > Some(0.0));
//! # Ok::<(), pgsim::Error>(())
//! ```
//!
//! The same arguments give the same report. The `pgsim-*` crates are internal, and may change in
//! any release.

#![warn(missing_docs)]

use std::fmt;

use pgsim_experiments::Run;
use pgsim_models::{Failure, Outcome, Scenario, simulate};
use pgsim_workload::{DiskFiles, Refusal, Workload};

/// Runs one simulation on the calling thread. `args` are the arguments that follow `pgsim bench`,
/// with paths relative to the current directory.
///
/// # Errors
///
/// [`ErrorKind::Refused`] for arguments or files that pgsim will not run, and for options such as
/// `--help` that run nothing; [`ErrorKind::Failed`] if the run could not finish.
pub fn bench<I>(args: I) -> Result<Report, Error>
where
    I: IntoIterator,
    I::Item: AsRef<str>,
{
    let args: Vec<String> = args.into_iter().map(|arg| arg.as_ref().to_owned()).collect();
    let outcome = run(&args).map_err(|failure| match failure {
        Failure::Refused(refusal) => {
            Error { kind: ErrorKind::Refused, message: refusal.to_string() }
        }
        Failure::Failed(message) => Error { kind: ErrorKind::Failed, message },
    })?;
    Ok(Report { run: Run::new(Vec::new(), 1, outcome.run.seed, &outcome), outcome })
}

fn run(args: &[String]) -> Result<Outcome, Failure> {
    let workload = Workload::read(args, &DiskFiles::new("."))?;
    if workload.answer.is_some() {
        let remedy = "remove the option that only prints, such as --help";
        return Err(Refusal::new("these arguments run nothing", remedy).into());
    }
    simulate(&Scenario::new(&workload, &[])?, &mut |_| {})
}

/// What one simulation found, over its measured part.
#[derive(Clone, Debug)]
pub struct Report {
    outcome: Outcome,
    run: Run,
}

impl Report {
    /// The transactions that completed.
    pub fn transactions(&self) -> u64 {
        self.outcome.transactions
    }

    /// Transactions for each simulated second.
    pub fn tps(&self) -> f64 {
        self.outcome.tps
    }

    /// The number at a path of the JSON, as a column of `results.csv` names it: `latency_ms.p99`,
    /// `wal.bytes`, `relations.TABLE.pages`. `None` if this run has no such number.
    pub fn metric(&self, path: &str) -> Option<f64> {
        self.run.metrics().get(path).copied()
    }

    /// What was accepted without effect, or approximated.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.outcome.notes.iter().map(String::as_str)
    }

    /// The object that `pgsim bench --json` prints.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.run.outcome)
    }
}

/// Why there is no report. It displays as the message that the command line would print.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input was refused: exit status 2 on the command line.
    Refused,
    /// The run failed: exit status 1.
    Failed,
}

impl Error {
    /// Whether the input or the run was at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
