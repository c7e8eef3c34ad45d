//! What the page is told of a run. `page/types.js` has the same shapes.

use std::collections::BTreeMap;

use pgsim_experiments::{Metric, Run};
use pgsim_models::trace::{Recorder, Wanted};
use pgsim_models::{Failure, Outcome, Scenario, Start, parse_seconds};
use pgsim_workload::{Refusal, Workload};
use serde_json::{Value, json};

use super::setup::{Point, Setup};
use super::{verdict, window};
use crate::report;

/// Enough for each of 256 clients to get through about one transaction.
const RECORDS: usize = 40_000;
const MOST_INTERVALS: usize = 2_000;

/// The seconds that a parameter was given, or 0.
pub fn seconds_of(workload: &Workload, name: &str) -> f64 {
    workload.value_of(name).and_then(|text| parse_seconds(text).ok()).unwrap_or(0.0)
}

/// Runs `scenario`, which lasts `seconds`, with a window that opens in its middle.
pub fn watch(start: Start, scenario: &Scenario, seconds: f64) -> Result<(Outcome, Value), Failure> {
    let from = seconds / 2.0;
    let wanted = Wanted {
        from,
        seconds: (from > 0.0).then_some(from),
        records: RECORDS,
        lwlocks: true,
        page: Some(0),
        extremes: false,
    };
    let recorder = Recorder::new(scenario, wanted);
    let outcome = start.run_and_record(scenario, &mut |_| {}, None, &recorder)?;
    Ok((outcome, window::compact(&recorder.take_trace())))
}

fn summary(setup: &Setup, outcome: &Outcome) -> Value {
    let run = Run::new(Vec::new(), 1, outcome.run.seed, outcome);
    json!({
        "tps": outcome.tps,
        "latency": outcome.latency_ms.mean,
        "p99": outcome.latency_ms.p99,
        "transactions": outcome.transactions,
        "failed": outcome.failed,
        "values": setup.charts.iter().map(|chart| run.value(&chart.metric)).collect::<Vec<_>>(),
        "waits": outcome.wait_events,
        "cpu": outcome.cpu,
    })
}

/// A dot on the curve.
pub fn point(setup: &Setup, point: &Point, outcome: &Outcome) -> Value {
    let Point { x, series, replicate, .. } = point;
    json!({"x": x, "series": series, "replicate": replicate, "summary": summary(setup, outcome)})
}

/// The current run in full. A draft comes from a shorter run than was asked for.
pub fn whole(
    setup: &Setup,
    workload: &Workload,
    (outcome, window): (&Outcome, Value),
    is_draft: bool,
) -> Result<Value, Refusal> {
    let run = Run::new(Vec::new(), 1, outcome.run.seed, outcome);
    let course = |metric: &Metric| -> Vec<_> {
        let intervals = run.timeline().iter().step_by(run.timeline().len() / MOST_INTERVALS + 1);
        intervals.map(|it| (it.middle(), it.value(metric))).collect()
    };
    let courses = setup.charts.iter().map(|chart| chart.over_time.then(|| course(&chart.metric)));
    let mut given: BTreeMap<&str, &str> =
        workload.assignments.iter().map(|it| (&*it.name, &*it.value)).collect();
    given.extend([("postgres", &*outcome.run.postgres), ("hardware", &*outcome.run.hardware)]);
    Ok(json!({
        "isDraft": is_draft,
        "summary": summary(setup, outcome),
        "seconds": outcome.seconds,
        "verdict": verdict::sentence(outcome),
        "courses": courses.collect::<Vec<_>>(),
        "notes": outcome.notes,
        "report": report::text(outcome, &workload.report),
        "given": given,
        "hasInit": workload.init.is_some(),
        "command": setup.command()?,
        "experiment": setup.experiment(),
        "window": window,
    }))
}
