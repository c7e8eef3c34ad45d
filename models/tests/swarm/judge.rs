//! What must be true of any run.

use pgsim_models::postgres::Database;
use pgsim_models::postgres::database::Contents;
use pgsim_models::trace::{Recorder, Wanted};
use pgsim_models::{Failure, Outcome, Scenario, Start, simulate};

use crate::case::Case;

/// What a real server would stop these cases for too, and last the two deadlocks that it would leave
/// standing for hours. Any other failure is a finding.
const FAIR_STOPS: &[&str] = &[
    "would not start",
    "too many clients",
    "larger than the machine's memory",
    "whole number of banks",
    "at least 4 buffers",
    "has no partitioned tables",
    "no unpinned buffers",
    "due to lock timeout",
    "due to statement timeout",
    "does not see a wait for a buffer pin",
    "lower deadlock_timeout",
];

pub enum Ending {
    /// With the names of the rare things that happened on the way.
    Ran(Vec<String>),
    Stopped(&'static str),
}

pub fn judge(case: &Case) -> Result<Ending, String> {
    let scenario = match case.scenario() {
        Ok(scenario) => scenario,
        Err(refusal) => return fair_stop(&refusal.into()),
    };
    let start = || Start::prepare(&scenario, &mut |_| {});
    let first = start().and_then(|start| start.run_and_keep(&scenario, &mut |_| {}));
    if let Ok((outcome, database)) = &first {
        check_accounts(outcome)?;
        check_pages(database)?;
    }
    let first = first.map(|(outcome, _)| outcome);
    // One more run tests both repeating and tracing. Only a difference needs a third.
    let watched = start()
        .and_then(|it| it.run_and_record(&scenario, &mut |_| {}, None, &recorder(&scenario)));
    if watched != first {
        let repeats = simulate(&scenario, &mut |_| {}) == first;
        return Err(if repeats { "tracing changes the outcome" } else { "a rerun differs" }.into());
    }
    first.map_or_else(|failure| fair_stop(&failure), |outcome| Ok(Ending::Ran(reached(&outcome))))
}

fn recorder(scenario: &Scenario) -> Recorder {
    let wanted = Wanted {
        records: 5_000,
        lwlocks: true,
        page: Some(0),
        extremes: true,
        ..Wanted::default()
    };
    Recorder::new(scenario, wanted)
}

fn fair_stop(failure: &Failure) -> Result<Ending, String> {
    let text = failure.to_string();
    FAIR_STOPS
        .iter()
        .find(|fair| text.contains(**fair))
        .map(|fair| Ending::Stopped(fair))
        .ok_or(text)
}

fn check_accounts(outcome: &Outcome) -> Result<(), String> {
    let close = |what: &str, actual: f64, expected: f64| {
        let is_close = (actual - expected).abs() <= 1e-6 * expected + 1e-9;
        is_close.then_some(()).ok_or_else(|| format!("{what} add up to {actual}, not {expected}"))
    };
    let client_seconds = f64::from(outcome.run.clients) * outcome.seconds;
    close("the wait events", outcome.wait_events.values().sum(), client_seconds)?;
    let cpu = outcome.wait_events.get("CPU").copied().unwrap_or(0.0);
    close("the operations", outcome.cpu.values().sum(), cpu)?;
    let intervals = outcome.timeline.iter().flat_map(|it| &it.clients.wait_events);
    if let Some((name, time)) = outcome
        .wait_events
        .iter()
        .chain(&outcome.cpu)
        .chain(intervals)
        .find(|it| !(0.0..=client_seconds * 1.000_001).contains(it.1))
    {
        return Err(format!("the time in {name} is {time}"));
    }
    if let Some(each) = outcome.run.transactions_per_client {
        let ended = outcome.transactions + outcome.failed + outcome.skipped;
        close("the transactions", ended as f64, (each * u64::from(outcome.run.clients)) as f64)?;
    }
    let causes = outcome.serialization_failures + outcome.deadlock_failures;
    close("the failures", causes as f64, outcome.failed as f64)
}

fn check_pages(database: &Database) -> Result<(), String> {
    for relation in &database.relations {
        match &relation.contents {
            Contents::Heap(heap) => {
                heap.check().map_err(|it| format!("{}: {it}", relation.name))?
            }
            Contents::BTree(tree) => tree.check(),
            _ => {}
        }
    }
    Ok(())
}

fn reached(outcome: &Outcome) -> Vec<String> {
    let any = |test: fn(&str, &pgsim_models::outcome::Relation) -> bool| {
        outcome.relations.iter().any(|(name, relation)| test(name, relation))
    };
    let rare = [
        ("deadlock", outcome.deadlock_failures > 0),
        ("serialization failure", outcome.serialization_failures > 0),
        ("checkpoint", outcome.checkpoints > 0),
        ("autovacuum", any(|_, it| it.autovacuum_count > 0)),
        ("WARM", any(|_, it| it.n_tup_warm_upd > 0)),
        ("TOAST", any(|name, it| name.starts_with("pg_toast") && it.n_tup_ins > 0)),
    ];
    let waits = outcome.wait_events.iter().map(|(name, time)| (name.as_str(), *time > 0.0));
    rare.into_iter().chain(waits).filter(|(_, is_so)| *is_so).map(|(name, _)| name.into()).collect()
}
