//! `pgsim lab`: a page on which to turn a knob and watch the simulation answer.
//!
//! ```text
//! page/ --Setup as JSON--> server --> jobs --stdin--> worker, a process of its own
//!       <--polls for-----------------      <--lines-- answers, each sharper than the last
//! ```
//!
//! `export` runs every lesson's points ahead, and writes them beside the same page.

mod answer;
mod catalogue;
mod claim;
mod export;
mod handout;
mod jobs;
mod lesson;
mod page;
mod server;
mod setup;
mod verdict;
mod window;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pgsim_models::Failure;

use catalogue::Catalogue;
use jobs::Limits;

#[derive(Args)]
pub struct LabArgs {
    /// What to open: a lesson's name or number, a bundled experiment, or a file of either kind
    #[arg(value_name = "NAME|FILE")]
    name: Option<String>,
    /// The port on 127.0.0.1; 0 takes any that is free [default: 8432, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Serve nothing, but write the lessons as pages that need no server, and a plan for a class
    #[arg(long, value_name = "DIR", conflicts_with_all = ["port", "time_limit", "memory_limit"])]
    export: Option<PathBuf>,
    /// Stop a simulation that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
    /// Stop a simulation that needs more memory than this
    #[arg(long, value_name = "MB", default_value_t = 2048)]
    #[arg(value_parser = clap::value_parser!(u32).range(64..))]
    memory_limit: u32,
    /// Carry out one request from standard input, for the server.
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(args: &LabArgs) -> Result<(), Failure> {
    let limits = Limits {
        time: Duration::from_secs(args.time_limit.into()),
        megabytes: args.memory_limit.into(),
    };
    if args.worker {
        return worker::serve(limits);
    }
    let catalogue = Catalogue::new(args.name.as_deref())?;
    match &args.export {
        Some(folder) => export::write(catalogue, folder),
        None => server::serve(&catalogue, args.port, limits),
    }
}
