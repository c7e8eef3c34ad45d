//! The process that simulates for one request, and writes a line of JSON for each result.
//!
//! As a process it can be stopped at any moment and held to a limit of memory, and whatever goes
//! wrong in it leaves the server standing.

use std::io::{self, BufRead};
use std::time::{Duration, Instant};

use pgsim_models::{Failure, Scenario, Start};
use pgsim_workload::{Assignment, Position};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::answer::{self, seconds_of};
use super::jobs::Limits;
use super::setup::Setup;
use crate::terminal;

/// The first draft is a run of so many simulated seconds, or transactions for each client.
const FIRST_SECONDS: f64 = 0.004;
const FIRST_TRANSACTIONS: f64 = 2.0;
/// Each draft is so many times as long as the last.
const GROWTH: f64 = 5.0;
/// A run that will be over this soon needs no draft.
const SOON: Duration = Duration::from_millis(400);
/// Longer ageing is left out of the first draft.
const QUICK_AGE: u64 = 10_000;

#[derive(Serialize, Deserialize)]
#[serde(tag = "task", content = "setup", rename_all = "lowercase")]
pub enum Request {
    /// The current run, in drafts and then whole.
    Point(Setup),
    Curve(Setup),
}

pub fn serve(limits: Limits) -> Result<(), Failure> {
    #[cfg(unix)]
    {
        let bytes = limits.megabytes << 20;
        // It fails only where a lower limit is in force already.
        let _ = rlimit::Resource::DATA.set(bytes, bytes);
    }
    let line = io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
    let request = serde_json::from_str(&line)
        .map_err(|error| Failure::Failed(format!("cannot read the request: {error}")))?;
    // The server keeps its end open for as long as it lives.
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(1);
    });
    let result = match &request {
        Request::Point(setup) => point(setup),
        Request::Curve(setup) => curve(setup),
    };
    result.or_else(|failure| send(&json!({"error": in_the_lab(failure).to_string()})))
}

fn send(message: &Value) -> Result<(), Failure> {
    terminal::print(&format!("{message}\n"))
}

fn in_the_lab(mut failure: Failure) -> Failure {
    if let Failure::Refused(refusal) = &mut failure
        && refusal.message.starts_with("cannot read \"")
    {
        refusal.remedy = "the lab reads no files; paste the text into one of its editors".into();
    }
    failure
}

fn point(setup: &Setup) -> Result<(), Failure> {
    let workload = setup.workload()?;
    let number = |name| workload.value_of(name).and_then(|text| text.parse::<u64>().ok());
    let (time, warmup) = (seconds_of(&workload, "pgbench.time"), seconds_of(&workload, "warmup"));
    let transactions = number("pgbench.transactions").unwrap_or(1) as f64;
    let scenario = |part: f64, is_aged: bool| {
        let set = |name, value: String| Assignment::new(name, value, &Position::new("a draft", 0));
        let mut changes = Vec::from_iter((!is_aged).then(|| set("age", "0".into())));
        if part < 1.0 {
            changes.push(set("warmup", format!("{:.9}", warmup * part)));
            changes.push(match time > 0.0 {
                true => set("pgbench.time", format!("{:.9}", time * part)),
                false => set("pgbench.transactions", (transactions * part).ceil().to_string()),
            });
        }
        Scenario::new(&workload, &changes)
    };
    scenario(1.0, true)?;
    let first = if time > 0.0 { FIRST_SECONDS / time } else { FIRST_TRANSACTIONS / transactions };
    let (mut part, mut is_aged) = (first.min(1.0), number("age").unwrap_or(0) <= QUICK_AGE);
    let mut start = Start::prepare(&scenario(part, is_aged)?, &mut |_| {})?;
    while part < 1.0 || !is_aged {
        let began = Instant::now();
        let (outcome, window) =
            answer::watch(start.clone(), &scenario(part, is_aged)?, time * part)?;
        let is_soon_over = began.elapsed() < SOON.mul_f64(part);
        if (outcome.transactions > 0 && !is_soon_over) || !is_aged {
            send(&json!({"answer": answer::whole(setup, &workload, (&outcome, window), true)?}))?;
        }
        if !std::mem::replace(&mut is_aged, true) {
            start = Start::prepare(&scenario(1.0, true)?, &mut |_| {})?;
        }
        part = if is_soon_over || part * GROWTH > 0.5 { 1.0 } else { part * GROWTH };
    }
    let (outcome, window) = answer::watch(start, &scenario(1.0, true)?, time)?;
    send(&json!({"answer": answer::whole(setup, &workload, (&outcome, window), false)?}))
}

fn curve(setup: &Setup) -> Result<(), Failure> {
    let mut points = setup.points()?;
    points.sort_by_cached_key(|point| (point.replicate, point.scenario.start_key()));
    for sharing in points.chunk_by(|a, b| a.scenario.start_key() == b.scenario.start_key()) {
        let start = Start::prepare(&sharing[0].scenario, &mut |_| {})?;
        for point in sharing {
            let outcome = start.clone().run(&point.scenario, &mut |_| {})?;
            send(&json!({"point": answer::point(setup, point, &outcome)}))?;
        }
    }
    Ok(())
}
