//! `pgsim bench`.

use pgsim_models::{Failure, Progress, Scenario, simulate};
use pgsim_workload::{DiskFiles, Workload};

use crate::{report, terminal};

const STEPS: u64 = 100;

pub fn bench(args: &[String]) -> Result<(), Failure> {
    let workload = Workload::read(args, &DiskFiles::new("."))?;
    if let Some(answer) = &workload.answer {
        return terminal::print(&format!("{}\n", answer.trim_end()));
    }
    let scenario = Scenario::new(&workload, &[])?;

    let bar = terminal::progress_bar(STEPS, "{msg:12} {bar:40} {percent:>3}%  {elapsed}");
    let outcome = simulate(&scenario, &mut |progress: Progress| {
        bar.set_message(progress.phase);
        bar.set_position((progress.fraction * STEPS as f64) as u64);
    })?;
    drop(bar);

    outcome.notes.iter().for_each(|note| terminal::tell("note", note));
    terminal::print(&match workload.report.json {
        true => serde_json::to_string_pretty(&outcome).expect("its keys are strings") + "\n",
        false => report::text(&outcome, &workload.report),
    })
}
