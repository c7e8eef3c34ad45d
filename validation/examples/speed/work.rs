//! Measures what child processes take.

use std::ffi::OsString;
use std::process::Command;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use pgsim_models::Outcome;
use pgsim_validation::cluster::output;

use crate::{Options, Result};

/// Where the benchmark's own set-up and scripts are.
pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/speed");
/// The first argument of a copy of this program that is to [`weigh`] the rest.
pub const WEIGH: &str = "--weigh";

/// Transactions, and the CPU time of every process that took part in them.
#[derive(Clone, Copy)]
pub struct Work {
    pub transactions: f64,
    pub cpu_seconds: f64,
}

impl Work {
    /// Measures `run`, which returns its transactions and waits for every process it starts.
    pub fn of(run: impl FnOnce() -> Result<u64>) -> Result<Self> {
        let children_seconds = || {
            let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
            usage.map(|u| (u.user_time() + u.system_time()).num_microseconds() as f64 / 1e6)
        };
        let before = children_seconds()?;
        let transactions = run()? as f64;
        Ok(Self { transactions, cpu_seconds: children_seconds()? - before })
    }

    pub fn less(self, overhead: Self) -> Self {
        Self {
            transactions: self.transactions - overhead.transactions,
            cpu_seconds: self.cpu_seconds - overhead.cpu_seconds,
        }
    }

    pub fn rate(self) -> f64 {
        self.transactions / self.cpu_seconds
    }
}

/// The system reports one peak for all of a process's children, so each run gets a parent of its
/// own, which prints the peak in megabytes and then the run's output.
pub fn weigh(command: &[OsString]) -> Result<()> {
    let (program, args) = command.split_first().ok_or("there is nothing to weigh")?;
    let printed = output(Command::new(program).args(args))?;
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    println!("{}\n{printed}", getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 * unit / 1e6);
    Ok(())
}

pub struct Simulation {
    pub work: Work,
    pub megabytes: f64,
    /// How many operations the model was charged for.
    pub operations: f64,
}

/// Runs pgsim in [`FOLDER`], and returns its peak in megabytes and what it printed.
pub fn run_weighed<'a>(
    options: &Options,
    args: impl IntoIterator<Item = &'a str>,
) -> Result<(f64, String)> {
    let mut command = Command::new(std::env::current_exe()?);
    command.current_dir(FOLDER).arg(WEIGH).arg(options.pgsim.canonicalize()?);
    let printed = output(command.args(args))?;
    let (peak, rest) = printed.split_once('\n').ok_or("the run printed nothing")?;
    Ok((peak.parse()?, rest.to_owned()))
}

/// Runs `pgsim bench`. The arguments in `line` have no spaces of their own.
pub fn simulate(options: &Options, line: &str) -> Result<Simulation> {
    let (mut megabytes, mut operations) = (0.0, 0.0);
    let work = Work::of(|| {
        let args = ["bench", "--json"].into_iter().chain(line.split_whitespace());
        let (peak, json) = run_weighed(options, args)?;
        let outcome: Outcome = serde_json::from_str(&json)?;
        (megabytes, operations) = (peak, outcome.operations.values().sum::<u64>() as f64);
        Ok(outcome.transactions)
    })?;
    Ok(Simulation { work, megabytes, operations })
}
