//! `pgsim bench`.

use std::cell::RefCell;

use pgsim_models::{Failure, Progress, Scenario, Start};
use pgsim_workload::{DiskFiles, Workload};

use crate::log_files::LogFiles;
use crate::progress::Meter;
use crate::{report, terminal};

pub fn bench(args: &[String]) -> Result<(), Failure> {
    let workload = Workload::read(args, &DiskFiles::new("."))?;
    if let Some(answer) = &workload.answer {
        return terminal::print(&format!("{}\n", answer.trim_end()));
    }
    let scenario = Scenario::new(&workload, &[])?;
    let log = workload.report.log.as_ref().map(|log| LogFiles::create(&log.prefix));
    let log = log.transpose()?.map(RefCell::new);

    let mut meter = Meter::new();
    let mut show = |Progress { phase, fraction }| meter.show(phase, fraction, || phase.to_owned());
    let write =
        |thread, line: &str| log.iter().for_each(|log| log.borrow_mut().write(thread, line));
    let outcome = Start::prepare(&scenario, &mut show)?.run_and_log(&scenario, &mut show, &write);
    drop(meter);
    // The log of a run that failed shows how far it got.
    let logged = log.map_or(Ok(()), |log| log.into_inner().finish());
    let outcome = outcome.and_then(|outcome| logged.map(|()| outcome))?;

    for interval in outcome.timeline.iter().filter(|_| !workload.report.json) {
        terminal::tell("progress", report::progress(interval, &outcome.run, &workload.report));
    }
    outcome.notes.iter().for_each(|note| terminal::tell("note", note));
    terminal::print(&match workload.report.json {
        true => serde_json::to_string_pretty(&outcome).expect("its keys are strings") + "\n",
        false => report::text(&outcome, &workload.report),
    })
}
