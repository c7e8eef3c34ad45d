//! Whole runs with the clock on, held to laws that any closed system obeys and to what the
//! mechanisms must do whatever the costs are.

mod clients;
mod contention;
mod invariants;
mod laws;
mod limits;
mod load;
mod locks;
mod machines;
mod parameters;
mod row_by_row;
mod scaling;
mod settings;
mod upkeep;
mod warm;

use pgsim_models::{Failure, Outcome, Scenario, simulate};
use pgsim_workload::{MemoryFiles, Workload, split_words};

fn try_run(line: &str, files: &[(&str, &str)]) -> Result<Outcome, Failure> {
    let files = files.iter().fold(MemoryFiles::new(), |all, (name, text)| all.with(name, *text));
    let workload = Workload::read(&split_words(line)?, &files)?;
    simulate(&Scenario::new(&workload, &[])?, &mut |_| {})
}

#[track_caller]
fn run(line: &str) -> Outcome {
    try_run(line, &[]).unwrap()
}

/// Runs `script` over pgbench's tables at scale 1.
fn try_script(flags: &str, script: &str) -> Result<Outcome, Failure> {
    try_run(&format!("--init= -f script.sql {flags}"), &[("script.sql", script)])
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, percent: f64) {
    let error = 100.0 * (actual / expected - 1.0).abs();
    assert!(error <= percent, "{actual} is {error:.2}% from {expected}");
}
