//! The options of the commands that make many runs.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::RangedI64ValueParser;
use clap::{Args, Parser, value_parser};
use pgsim_experiments::{Goal, MOST_REPLICATES, Metric, Question, Results, Shard, parse_bytes};
use pgsim_workload::{Position, Refusal};

fn replicates() -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=MOST_REPLICATES.into())
}

#[derive(Args)]
pub struct SweepArgs {
    /// Add an axis: a list (1,8,64), steps (10..100:10) or factors (1..256:x2)
    #[arg(long, value_name = "NAME=VALUES")]
    pub sweep: Vec<String>,
    /// Make these axes move together, in place of running every combination
    #[arg(long, value_name = "NAME,NAME")]
    pub together: Vec<String>,
    /// Runs of each point, each with another seed; two or more give intervals
    #[arg(long, value_name = "N", value_parser = replicates())]
    pub replicates: Option<u32>,
    /// For the plots and the report
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// The folder for results and plots; runs that it has are not made again [default: results/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Run fewer at once rather than use more memory than this [default: 80% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    pub memory: Option<u64>,
    /// Check every point and estimate the time, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Also test the conclusion against each figure that was assumed or fitted
    #[arg(long, conflicts_with_all = ["shard", "slurm"])]
    pub sensitivity: bool,
    #[command(flatten)]
    pub answer: AnswerArgs,
    /// Run only the Ith of N shares, counted from 1; `pgsim merge` joins them
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Submit the shards as a Slurm job array, and a job that merges them
    #[arg(long, conflicts_with_all = ["shard", "json", "markdown"])]
    pub slurm: bool,
    /// The size of that array [default: 32, or the number of runs]
    #[arg(long, value_name = "N", requires = "slurm")]
    pub tasks: Option<NonZeroUsize>,
    /// Options for sbatch, such as --partition=batch --time=30
    #[arg(last = true, value_name = "SBATCH OPTIONS", requires = "slurm")]
    pub sbatch: Vec<String>,
}

#[derive(Args)]
pub struct GoalArgs {
    /// The metric that decides, if more is better [default: tps]
    #[arg(long, value_name = "METRIC", conflicts_with = "minimize")]
    maximize: Option<String>,
    /// The metric that decides, if less is better [default under -R: latency_ms.mean]
    #[arg(long, value_name = "METRIC")]
    minimize: Option<String>,
}

#[derive(Args)]
pub struct AnswerArgs {
    #[command(flatten)]
    goal: GoalArgs,
    /// The axis whose values are compared with its first
    #[arg(long, value_name = "AXIS")]
    compare: Option<String>,
    /// Print the answer and its table as Markdown that suits a mail
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// Print results.json
    #[arg(long)]
    pub json: bool,
}

/// Simulate one pgbench run, and say where the time and the bytes went.
///
/// It takes pgbench's flags, spelled as pgbench accepts them. With --sweep it makes many runs.
#[derive(Parser)]
#[command(bin_name = "pgsim bench [ARGUMENTS OF ONE RUN]")]
pub struct BenchSweepArgs {
    #[command(flatten)]
    pub sweep: SweepArgs,
    /// How many simulations run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
}

/// Rank the locks, costs and hardware figures by what improving each would gain.
///
/// It takes the arguments of `pgsim bench`, with --json among them, and these.
#[derive(Parser)]
#[command(bin_name = "pgsim whatif [ARGUMENTS OF BENCH]", after_help = super::examples::WHATIF)]
pub struct WhatifArgs {
    #[command(flatten)]
    pub goal: GoalArgs,
    /// Seeds for the baseline and the leading changes; two or more give intervals
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = replicates())]
    pub replicates: u32,
    /// How many simulations run at once [default: one for each CPU]
    #[arg(long, value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
    /// Run fewer at once rather than use more memory than this [default: 80% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    pub memory: Option<u64>,
    /// Print Markdown that suits a mail
    #[arg(long)]
    pub markdown: bool,
}

impl GoalArgs {
    pub fn read(&self) -> Result<Option<Goal>, Refusal> {
        let is_less_better = self.minimize.is_some();
        let option = Position::new(if is_less_better { "--minimize" } else { "--maximize" }, 0);
        let read = |text: &String| Metric::read(text).map_err(|refusal| refusal.at(&option));
        let metric = self.minimize.as_ref().or(self.maximize.as_ref()).map(read).transpose()?;
        Ok(metric.map(|metric| Goal { metric, is_less_better }))
    }
}

impl AnswerArgs {
    pub fn apply(&self, question: &mut Question) -> Result<(), Refusal> {
        question.goal = self.goal.read()?.or(question.goal.take());
        question.compare = self.compare.clone().or(question.compare.take());
        Ok(())
    }

    /// Puts the command line's question to results that exist.
    pub fn ask(&self, results: Results) -> Result<Results, Refusal> {
        let mut question = results.question.clone();
        self.apply(&mut question)?;
        results.asked(question)
    }
}
