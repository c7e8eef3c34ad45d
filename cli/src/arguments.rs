//! The commands and their options.

pub mod bench;
mod examples;
mod read;
mod sweep;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
pub use read::{assignments, read};
pub use sweep::{AnswerArgs, BenchSweepArgs, SweepArgs, WhatifArgs};

/// pgbench without the server: a deterministic simulator of PostgreSQL's internals.
#[derive(Parser)]
#[command(name = "pgsim", bin_name = "pgsim", version, after_help = examples::PROGRAM)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate one pgbench run, and say where the time and the bytes went
    Bench { args: Vec<String> },
    /// Run every point of an experiment, then write its tables and plots
    #[command(after_help = examples::RUN)]
    Run(RunArgs),
    /// Rank the locks, costs and hardware figures by what improving each would gain
    #[command(name = "whatif")]
    WhatifListed,
    /// Join the shards of an experiment, then write its tables and plots
    #[command(after_help = examples::MERGE)]
    Merge {
        /// The folders that `pgsim run --shard` has written, one for each shard
        #[arg(required = true, value_name = "DIR")]
        dirs: Vec<PathBuf>,
        /// The folder for results and plots
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        answer: AnswerArgs,
    },
    /// Draw stored results again
    #[command(after_help = examples::PLOT)]
    Plot {
        /// A folder that `pgsim run` has written
        dir: PathBuf,
        #[command(flatten)]
        answer: AnswerArgs,
    },
    /// Set simulated beside measured, for every reference case and published claim
    #[command(after_help = examples::VALIDATE)]
    Validate(ValidateArgs),
    /// Run a bench command line on a throwaway real server, beside the simulation
    #[command(name = "measure")]
    MeasureListed,
    /// Write a profile of this machine, from small benchmarks and a real server
    #[command(after_help = examples::CALIBRATE)]
    Calibrate(CalibrateArgs),
    /// Turn a knob and watch, in a browser; with ten lessons on contention
    #[command(after_help = examples::LAB)]
    Lab(crate::lab::LabArgs),
    /// List the bundled experiments and machines
    #[command(after_help = examples::LIST)]
    List,
    /// List every parameter with its unit, default and meaning
    #[command(after_help = examples::PARAMS)]
    Params {
        /// Only those whose name or meaning contains this
        word: Option<String>,
    },
    /// Write an editable copy of a bundled experiment
    #[command(after_help = examples::NEW)]
    New {
        /// The experiment to copy; `pgsim list` names them
        name: String,
        /// Where to write it [default: NAME.toml]
        file: Option<PathBuf>,
    },
    /// Print a JSON Schema of experiment files, for an editor
    #[command(after_help = examples::SCHEMA)]
    Schema,
    /// Print a script that completes pgsim's commands and flags in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = examples::MAN)]
    Man,
    /// The arguments of one run, and what was taken out of them.
    #[command(skip)]
    Sweep(Vec<String>, BenchSweepArgs),
    #[command(skip)]
    Whatif(Vec<String>, WhatifArgs),
    #[command(skip)]
    Measure(Vec<String>, MeasureArgs),
    /// Help or the version, which is all that was asked for.
    #[command(skip)]
    Print(String),
}

#[derive(Args)]
pub struct RunArgs {
    /// An experiment file, the name of a bundled experiment, or a results.json to run again
    #[arg(value_name = "FILE|NAME", value_hint = ValueHint::FilePath)]
    pub experiment: String,
    /// Set a parameter. On a swept one, a list such as 8,16 replaces the axis
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// How many simulations run at once; the results are the same [default: one for each CPU]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The first replicate's seed, from which the others' are derived
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub sweep: SweepArgs,
}

#[derive(Args)]
pub struct ValidateArgs {
    /// Only these: a study, a suite, a case, a pattern such as 'hot-*', a claims file or a case's folder
    #[arg(value_name = "NAME|PATH")]
    pub only: Vec<String>,
    /// Print every figure as JSON
    #[arg(long, conflicts_with = "markdown")]
    pub json: bool,
    /// Print a summary, the misses and the published claims as a Markdown page
    #[arg(long, conflicts_with = "set")]
    pub markdown: bool,
    /// Also write the usual error of each kind of metric to this file
    #[arg(long, value_name = "FILE", conflicts_with = "list")]
    pub errors: Option<PathBuf>,
    /// Show every figure of a case, not only its worst
    #[arg(short, long)]
    pub verbose: bool,
    /// Name the studies and cases, and run nothing
    #[arg(long, conflicts_with_all = ["json", "markdown"])]
    pub list: bool,
    /// Exit with status 1 if anything misses
    #[arg(long)]
    pub strict: bool,
    /// Set a parameter in every run, to see what it does to the ledger
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// How many simulations run at once; the results are the same [default: one for each CPU]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

/// Run a bench command line on a throwaway real server, beside the simulation.
///
/// It takes the arguments of `pgsim bench`, and this. --json prints {"real": ..., "simulated": ...},
/// each in the shape of `bench --json`.
///
/// The cluster is made under TMPDIR, listens only on a socket there, and is always removed. -h, -p,
/// -U and -d have no effect. `pgsim calibrate` writes a profile of this machine for --hardware.
#[derive(Parser)]
#[command(bin_name = "pgsim measure [ARGUMENTS OF BENCH]", after_help = examples::MEASURE)]
#[command(args_override_self = true, verbatim_doc_comment)]
pub struct MeasureArgs {
    /// The folder of initdb, postgres and pgbench, whose release is the one simulated
    /// [default: by pg_config, PATH or the usual places]
    #[arg(long, value_name = "DIR", verbatim_doc_comment)]
    pub bindir: Option<PathBuf>,
}

#[derive(Args)]
pub struct CalibrateArgs {
    /// The folder of PostgreSQL's programs [default: by pg_config, PATH or the usual places]
    #[arg(long, value_name = "DIR")]
    pub bindir: Option<PathBuf>,
    /// The profile to write, for --hardware
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Measure for a fifth of the time, for a rougher profile
    #[arg(long)]
    pub quick: bool,
    /// Also write the raw measurements, as JSON
    #[arg(long, value_name = "FILE")]
    pub keep: Option<PathBuf>,
    /// Measure nothing, and fit the profile to what --keep wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["bindir", "quick", "keep"])]
    pub recorded: Option<String>,
}
