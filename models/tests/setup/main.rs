//! What a set-up leaves, held to real servers and to the row-by-row path.

mod closed_form;
mod mistakes;
mod notes;
mod real;
mod scale;
mod spelling;

use pgsim_models::postgres::Database;
use pgsim_models::{Failure, Outcome, Scenario, Start};
use pgsim_workload::{MemoryFiles, Workload, split_words};

fn scenario(flags: &str, files: &MemoryFiles) -> Result<Scenario, Failure> {
    let line = format!("-n -t 1 -f script.sql --setup setup.sql {flags}");
    Ok(Scenario::new(&Workload::read(&split_words(&line)?, files)?, &[])?)
}

/// A set-up, and a script that changes nothing.
fn files(setup: &str) -> MemoryFiles {
    MemoryFiles::new().with("setup.sql", setup).with("script.sql", "SELECT 1;")
}

fn try_run(flags: &str, files: &MemoryFiles) -> Result<(Outcome, Database), Failure> {
    let scenario = scenario(flags, files)?;
    Start::prepare(&scenario, &mut |_| {})?.run_and_keep(&scenario, &mut |_| {})
}

#[track_caller]
fn run(flags: &str, files: &MemoryFiles) -> (Outcome, Database) {
    try_run(flags, files).unwrap_or_else(|failure| panic!("{failure}"))
}

/// `name=pages` for each table and index, in the order of their names.
fn pages(outcome: &Outcome) -> String {
    let mut relations: Vec<_> =
        outcome.relations.iter().map(|(name, it)| (name, it.pages_before)).collect();
    relations.retain(|(name, _)| !name.starts_with("pg_toast"));
    relations.sort();
    relations.iter().map(|(name, pages)| format!("{name}={pages}")).collect::<Vec<_>>().join(" ")
}
