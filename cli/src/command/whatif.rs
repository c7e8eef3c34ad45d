//! `pgsim whatif`.

use pgsim_experiments::Limits;
use pgsim_experiments::whatif::Inquiry;
use pgsim_models::{Failure, Progress};
use pgsim_workload::{DiskFiles, Workload};

use crate::arguments::WhatifArgs;
use crate::progress::{self, Meter};
use crate::report::answer;
use crate::terminal;

pub fn whatif(bench: &[String], args: &WhatifArgs) -> Result<(), Failure> {
    let workload = Workload::read(bench, &DiskFiles::new("."))?;
    if let Some(answer) = &workload.answer {
        return terminal::print(&format!("{}\n", answer.trim_end()));
    }
    let limits = Limits { jobs: args.parallel, memory: args.memory };
    let inquiry = Inquiry { goal: args.goal.read()?, replicates: args.replicates, limits };
    let mut meter = Meter::new();
    let preparing =
        move |Progress { phase, fraction }| meter.show(phase, fraction, || phase.to_owned());
    let ranking = inquiry.rank(&workload, preparing, progress::of_runs)?;
    ranking.notes.iter().for_each(|note| terminal::tell("note", note));
    ranking.warnings.iter().chain(&limits.breach()).for_each(|it| terminal::tell("warning", it));
    terminal::print(&match workload.report.json {
        true => serde_json::to_string_pretty(&ranking).expect("its keys are strings") + "\n",
        false => answer::ranking(&ranking, args.markdown),
    })
}
