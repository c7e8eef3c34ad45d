//! The command line. What follows `bench` is pgbench's to a large part, and has a reader of its own.

pub mod bench;
mod examples;
mod sweep;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};
use pgsim_workload::Refusal;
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

/// Reads the program's name and its arguments.
pub fn read(args: Vec<OsString>) -> Result<Command, Refusal> {
    let not_text = |arg: OsString| {
        Refusal::new(format!("the argument {arg:?} is not UTF-8"), "rename the file, or retype it")
    };
    let args: Vec<String> =
        args.into_iter().map(OsString::into_string).collect::<Result<_, _>>().map_err(not_text)?;
    match &args[..] {
        [_, command, rest @ ..] if command == "bench" => {
            let (bench, own) = sweep::take_options::<BenchSweepArgs>(rest);
            Ok(match own.iter().all(|arg| arg == "--json") || wants_help(&bench) {
                true if bench == ["-h"] => Command::Bench { args: vec!["--help".to_owned()] },
                true => Command::Bench {
                    args: [own.into_iter().filter(|it| it == "--json").collect(), bench].concat(),
                },
                false => {
                    Command::Sweep(bench, Parser::parse_from([command].into_iter().chain(&own)))
                }
            })
        }
        [_, command, rest @ ..] if command == "whatif" => Ok(beside_bench(rest, Command::Whatif)),
        [_, command, rest @ ..] if command == "measure" => Ok(beside_bench(rest, Command::Measure)),
        [program, help, command]
            if help == "help" && ["bench", "whatif", "measure"].contains(&command.as_str()) =>
        {
            read(vec![program.into(), command.into(), "--help".into()])
        }
        _ => match Arguments::try_parse_from(&args) {
            Ok(arguments) => Ok(arguments.command),
            Err(error) if !error.use_stderr() => Ok(Command::Print(error.to_string())),
            Err(error) => Err(unknown_name(&error, args.get(1)).unwrap_or_else(|| error.exit())),
        },
    }
}

/// With a value, `-h` is pgbench's host.
fn wants_help(bench: &[String]) -> bool {
    bench == ["-h"] || bench.iter().any(|arg| arg == "--help" || arg == "-?")
}

/// A command that takes the arguments of one run, and those of `P`.
fn beside_bench<P: Parser>(args: &[String], command: fn(Vec<String>, P) -> Command) -> Command {
    let (bench, own) = sweep::take_options::<P>(args);
    match wants_help(&bench) {
        true => Command::Print(P::command().disable_help_flag(true).render_long_help().to_string()),
        false => command(bench, P::parse_from([String::new()].into_iter().chain(own))),
    }
}

/// clap offers a name only when it is close. We always offer the nearest.
fn unknown_name(error: &clap::Error, command: Option<&String>) -> Option<Refusal> {
    let mut program = Arguments::command();
    program.build();
    match error.kind() {
        ErrorKind::InvalidSubcommand => {
            let name = error.get(ContextKind::InvalidSubcommand)?.to_string();
            Some(Refusal::unknown(
                "command",
                &name,
                program.get_subcommands().map(|c| c.get_name()),
            ))
        }
        ErrorKind::UnknownArgument => {
            let name = error.get(ContextKind::InvalidArg)?.to_string();
            let command = program.find_subcommand(command?).unwrap_or(&program);
            let options =
                command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?)));
            name.starts_with('-').then(|| Refusal::unknown("option", &name, options))
        }
        _ => None,
    }
}
