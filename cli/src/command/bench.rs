//! `pgsim bench`.

use std::cell::RefCell;

use pgsim_experiments::MemoryCeiling;
use pgsim_models::trace::explain;
use pgsim_models::{Failure, Progress, Scenario, Start};
use pgsim_workload::{Assignment, DiskFiles, Position, Remembered, Workload};

use crate::log_files::LogFiles;
use crate::progress::Meter;
use crate::trace::{Watch, explanation};
use crate::{report, terminal};

pub fn bench(args: &[String]) -> Result<(), Failure> {
    let disk = DiskFiles::new(".");
    let files = Remembered::new(&disk);
    let workload = Workload::read(args, &files)?;
    let inputs = files.into_paths();
    if let Some(answer) = &workload.answer {
        return terminal::print(&format!("{}\n", answer.trim_end()));
    }
    let scenario = within_memory(&workload)?;
    let tracing = workload.report.trace.as_ref();
    let watch = tracing.map(|options| Watch::new(options, &scenario, &inputs)).transpose()?;
    let log = workload.report.log.as_ref().map(|log| LogFiles::create(&log.prefix));
    let log = log.transpose()?.map(RefCell::new);

    let mut meter = Meter::new();
    let mut show = |Progress { phase, fraction }| meter.show(phase, fraction, || phase.to_owned());
    let write =
        |thread, line: &str| log.iter().for_each(|log| log.borrow_mut().write(thread, line));
    let start = Start::prepare(&scenario, &mut show)?;
    let again = tracing.is_some_and(|options| options.explain).then(|| start.clone());
    let outcome = match &watch {
        Some(watch) => start.run_and_record(&scenario, &mut show, Some(&write), &watch.recorder),
        None => start.run_and_log(&scenario, &mut show, &write),
    };
    let explained = (again.zip(watch.as_ref()).filter(|_| outcome.is_ok()))
        .map(|(start, watch)| explain(start, &scenario, &watch.recorder, &mut show));
    drop(meter);
    // The log of a run that failed shows how far it got.
    let logged = log.map_or(Ok(()), |log| log.into_inner().finish());
    let traced = watch.map_or(Ok(()), |watch| watch.write());
    let outcome = outcome.and_then(|outcome| logged.and(traced).map(|()| outcome))?;
    let explained = explained.transpose()?;

    for interval in outcome.timeline.iter().filter(|_| !workload.report.json) {
        terminal::tell("progress", report::progress(interval, &outcome.run, &workload.report));
    }
    outcome.notes.iter().for_each(|note| terminal::tell("note", note));
    if workload.report.json {
        let mut json = serde_json::json!(outcome);
        explained.into_iter().for_each(|it| json["explain"] = serde_json::json!(it));
        return terminal::print(&format!("{json:#}\n"));
    }
    let explanation = explained.map(|it| explanation::text(&it)).unwrap_or_default();
    terminal::print(&(report::text(&outcome, &workload.report) + &explanation))
}

/// The scenario, in which a set-up that this computer has no memory for is refused.
fn within_memory(workload: &Workload) -> Result<Scenario, Failure> {
    const LIMIT: &str = "engine.memory";
    let scenario = Scenario::new(workload, &[])?;
    let Some(ceiling) = MemoryCeiling::find() else { return Ok(scenario) };
    let is_given = workload.assignments.iter().any(|it| it.name == LIMIT);
    if is_given || scenario.parameters().options.memory.0 <= ceiling.bytes() {
        return Ok(scenario);
    }
    let position = Position::new("this computer's memory", 0);
    let lowered = Assignment::new(LIMIT, format!("{}B", ceiling.bytes()), &position);
    Ok(Scenario::new(workload, &[lowered])?)
}
