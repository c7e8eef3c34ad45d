//! The `pgsim` program. Results go to stdout; progress, notes and errors to stderr.

mod allocator;
mod arguments;
mod columns;
mod command;
mod lab;
mod log_files;
mod memory;
mod output;
mod progress;
mod report;
mod terminal;
mod trace;

use std::process::ExitCode;

use arguments::Command;
use pgsim_models::Failure;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Failed(why)) => {
            terminal::tell("error", why);
            ExitCode::from(1)
        }
        Err(Failure::Refused(refusal)) => {
            terminal::tell("error", refusal);
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<(), Failure> {
    let command = arguments::read(std::env::args_os().collect())?;
    if let Command::Bench { .. }
    | Command::Run(_)
    | Command::Sweep(..)
    | Command::Whatif(..)
    | Command::Validate(_) = command
    {
        allocator::restart_tuned();
    }
    if !matches!(command, Command::Measure(..) | Command::Calibrate(_) | Command::Lab(_)) {
        memory::guard();
    }
    match command {
        Command::Bench { args } => command::bench(&args),
        Command::Run(args) => command::run(&args),
        Command::Sweep(bench, args) => command::sweep_bench(&bench, &args),
        Command::Whatif(bench, args) => command::whatif(&bench, &args),
        Command::WhatifListed | Command::MeasureListed => unreachable!("they are only in the help"),
        Command::Merge { dirs, out, answer } => command::merge(&dirs, &out, &answer),
        Command::Plot { dir, answer } => command::plot(&dir, &answer),
        Command::Schema => terminal::print(&pgsim_experiments::schema()),
        Command::Validate(args) => command::validate(&args),
        Command::Measure(bench, args) => command::measure(&bench, &args),
        Command::Calibrate(args) => command::calibrate(&args),
        Command::Lab(args) => lab::run(&args),
        Command::List => command::list(),
        Command::Params { word } => command::params(word.as_deref()),
        Command::New { name, file } => command::new(&name, file),
        Command::Completions { shell } => command::completions(shell),
        Command::Man => command::man(),
        Command::Print(text) => terminal::print(&text),
    }
}
