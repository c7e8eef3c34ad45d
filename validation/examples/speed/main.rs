//! `just bench`: pgsim's speed and memory, beside real PostgreSQL, other engines and itself.
//!
//! Speeds go by CPU time, which other work on the machine disturbs least.

mod engines;
mod growth;
mod long;
mod real;
mod work;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Transactions per CPU-second, beside PostgreSQL 18's.
    Real,
    /// The event engine, beside its peers.
    Engines,
    /// Ten times the clients, rows, transactions and indexes.
    Growth,
    /// Starting, memory, a simulated hour and an idle day.
    Long,
    /// Whole bundled experiments, by the wall clock.
    Experiments,
    /// The eight-hour WARM study, at a hundredth of its size.
    Warm,
}

#[derive(Parser)]
struct Options {
    /// The parts to run [default: all].
    parts: Vec<Part>,
    /// A release build of pgsim.
    #[arg(long)]
    pgsim: PathBuf,
    /// The folder of PostgreSQL 18's programs.
    #[arg(long)]
    bindir: PathBuf,
    /// Only show that the benchmark works: tiny runs, and no target to meet.
    #[arg(long)]
    smoke: bool,
}

impl Options {
    fn size<T>(&self, full: T, smoke: T) -> T {
        if self.smoke { smoke } else { full }
    }
}

struct Finding {
    what: String,
    target: String,
    is_met: bool,
}

impl Finding {
    fn under(what: impl Into<String>, value: f64, limit: f64, unit: &str) -> Self {
        let what = format!("{} {value:.1} {unit}", what.into());
        Self { what, target: format!("under {limit:.0}"), is_met: value < limit }
    }

    /// A figure that has no target.
    fn ratio(what: impl Into<String>, ratio: f64) -> Self {
        let what = format!("{}: {ratio:.1} times", what.into());
        Self { what, target: "none".into(), is_met: true }
    }

    fn at_least(what: impl Into<String>, ratio: f64, least: f64) -> Self {
        Self {
            target: format!("at least {least}"),
            is_met: ratio >= least,
            ..Self::ratio(what, ratio)
        }
    }
}

/// Returns whether every target was met.
fn run(options: &Options) -> Result<bool> {
    let mut all_met = true;
    for part in Part::value_variants() {
        let findings = match part {
            _ if !options.parts.is_empty() && !options.parts.contains(part) => continue,
            Part::Real => real::compare(options)?,
            Part::Engines => engines::compare(options)?,
            Part::Growth => growth::measure(options)?,
            Part::Long => long::runs(options)?,
            Part::Experiments => long::experiments(options)?,
            Part::Warm => long::warm_study(options)?,
        };
        for Finding { what, target, is_met } in findings {
            match (options.smoke, is_met) {
                (true, _) => println!("{what}"),
                (false, true) => println!("ok    {what} (target: {target})"),
                (false, false) => println!("MISS  {what} (target: {target})"),
            }
            all_met &= is_met;
        }
    }
    Ok(options.smoke || all_met)
}

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let result = match &args[..] {
        [_, flag, command @ ..] if flag == work::WEIGH => work::weigh(command).map(|()| true),
        _ => run(&Options::parse()),
    };
    match result {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
