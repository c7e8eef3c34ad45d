//! The lines that pgbench prints, in its layout, so that what parses its report parses ours.

use pgsim_models::Outcome;
use pgsim_models::outcome::{Clients, Interval, Latency, Run, Script};
use pgsim_workload::ReportOptions;

use super::ratio;

pub fn report(outcome: &Outcome, options: &ReportOptions) -> String {
    let run = &outcome.run;
    let mut lines = vec![format!(
        "pgsim {} (simulating PostgreSQL {} on {}, seed {})",
        env!("CARGO_PKG_VERSION"),
        run.postgres,
        run.hardware,
        run.seed
    )];
    lines.extend(totals(outcome, options));
    match &outcome.scripts[..] {
        [only] if options.per_command => lines.extend(statements(only, run, "")),
        [_] => {}
        scripts => {
            for (index, script) in scripts.iter().enumerate() {
                lines.push(format!("SQL script {}: {}", index + 1, script.name));
                lines.extend(script_totals(script, outcome, options));
                if options.per_command {
                    lines.extend(statements(script, run, " - "));
                }
            }
        }
    }
    lines.join("\n") + "\n"
}

/// The line of `-P`, after its "progress: ".
pub fn progress(interval: &Interval, run: &Run, options: &ReportOptions) -> String {
    let Clients { tps, latency_ms, failed, skipped, retried, retries, .. } = &interval.clients;
    let time = match options.progress_timestamp {
        true => format!("{:.3}", Outcome::UNIX_START as f64 + interval.seconds),
        false => format!("{:.1}", interval.seconds),
    };
    let Latency { mean, stddev, .. } = latency_ms;
    let mut line =
        format!("{time} s, {tps:.1} tps, lat {mean:.3} ms stddev {stddev:.3}, {failed} failed");
    if run.rate.is_some() {
        line +=
            &format!(", lag {:.3} ms", interval.clients.lag_ms.as_ref().map_or(0.0, |it| it.mean));
        line.extend(run.latency_limit_ms.map(|_| format!(", {skipped} skipped")));
    }
    line.extend((run.max_tries != 1).then(|| format!(", {retried} retried, {retries} retries")));
    line
}

fn totals(outcome: &Outcome, options: &ReportOptions) -> Vec<String> {
    let Outcome { run, transactions, .. } = outcome;
    let kind = match &outcome.scripts[..] {
        [only] => &only.name,
        _ => "multiple scripts",
    };
    let (length, planned) = match run.transactions_per_client {
        Some(each) => {
            let all = u128::from(each) * u128::from(run.clients);
            (format!("number of transactions per client: {each}"), format!("/{all}"))
        }
        None => (format!("duration: {} s", run.duration), String::new()),
    };
    let mut lines = vec![
        format!("transaction type: {kind}"),
        format!("scaling factor: {}", run.scale),
        format!("query mode: {}", run.protocol),
        format!("number of clients: {}", run.clients),
        format!("number of threads: {}", run.jobs),
    ];
    lines
        .extend((run.max_tries > 0).then(|| format!("maximum number of tries: {}", run.max_tries)));
    lines.push(length);
    lines.push(format!("number of transactions actually processed: {transactions}{planned}"));
    lines.extend(mishaps(outcome, options));
    lines.extend(latency(&outcome.latency_ms, ""));
    if let Some(Latency { mean, max, .. }) = &outcome.lag_ms {
        lines.push(format!("rate limit schedule lag: avg {mean:.3} (max {max:.3}) ms"));
    }
    if let (Some(pool), Some(Latency { mean, p99, max, .. })) = (run.pool, &outcome.pool_wait_ms) {
        lines.push(format!(
            "queueing for one of {pool} connections: avg {mean:.3} (p99 {p99:.3}, max {max:.3}) ms"
        ));
    }
    lines.extend(
        outcome.connection_ms.map(|mean| format!("average connection time = {mean:.3} ms")),
    );
    let connecting = match outcome.connection_ms {
        Some(_) => "including reconnection times",
        None => "without initial connection time",
    };
    lines.push(format!("tps = {:.6} ({connecting})", outcome.tps));
    lines
}

fn number_of(what: &str, count: u64, of: u64) -> String {
    format!("number of {what}: {count} ({:.3}%)", 100.0 * ratio(count as f64, of as f64))
}

fn failure_lines(
    [serialization, deadlock]: [u64; 2],
    [retried, retries]: [u64; 2],
    all: u64,
    run: &Run,
    options: &ReportOptions,
) -> Vec<String> {
    let mut lines = vec![number_of("failed transactions", serialization + deadlock, all)];
    if options.failures_detailed {
        lines.push(number_of("serialization failures", serialization, all));
        lines.push(number_of("deadlock failures", deadlock, all));
    }
    if run.max_tries != 1 {
        lines.push(number_of("transactions retried", retried, all));
        lines.push(format!("total number of retries: {retries}"));
    }
    lines
}

/// The transactions that failed, and any that were retried, skipped or late.
fn mishaps(outcome: &Outcome, options: &ReportOptions) -> Vec<String> {
    let Outcome { transactions, failed, retried, retries, skipped, late, .. } = *outcome;
    let failures = [outcome.serialization_failures, outcome.deadlock_failures];
    let all = transactions + failed + skipped;
    let mut lines = failure_lines(failures, [retried, retries], all, &outcome.run, options);
    if let Some(limit) = outcome.run.latency_limit_ms {
        if outcome.run.rate.is_some() {
            lines.push(number_of("transactions skipped", skipped, all));
        }
        let share = 100.0 * ratio(late as f64, transactions as f64);
        lines.push(format!(
            "number of transactions above the {limit:.1} ms latency limit: {late}/{transactions} ({share:.3}%)"
        ));
    }
    lines
}

fn latency(latency: &Latency, prefix: &str) -> [String; 3] {
    let Latency { mean, stddev, p50, p95, p99, max, .. } = latency;
    [
        format!("{prefix}latency average = {mean:.3} ms"),
        format!("{prefix}latency stddev = {stddev:.3} ms"),
        format!(
            "{prefix}latency p50 = {p50:.3} ms, p95 = {p95:.3} ms, p99 = {p99:.3} ms, max = {max:.3} ms"
        ),
    ]
}

fn script_totals(script: &Script, outcome: &Outcome, options: &ReportOptions) -> Vec<String> {
    let Script { weight, transactions, .. } = script;
    let weights = outcome.scripts.iter().map(|script| f64::from(script.weight)).sum();
    let target = 100.0 * ratio(f64::from(*weight), weights);
    let share = 100.0 * ratio(*transactions as f64, outcome.transactions as f64);
    let tps = ratio(*transactions as f64, outcome.seconds);
    let mut lines = vec![
        format!(" - weight: {weight} (targets {target:.1}% of total)"),
        format!(" - {transactions} transactions ({share:.1}% of total, tps = {tps:.6})"),
    ];
    let failures = [script.serialization_failures, script.deadlock_failures];
    let all = transactions + failures.iter().sum::<u64>();
    let mishaps =
        failure_lines(failures, [script.retried, script.retries], all, &outcome.run, options);
    lines.extend(mishaps.iter().map(|line| format!(" - {line}")));
    lines.extend(latency(&script.latency_ms, " - "));
    lines
}

/// Each command on one line, with its plan under it.
fn statements(script: &Script, run: &Run, prefix: &str) -> Vec<String> {
    let counted = if run.max_tries == 1 { " and failures" } else { ", failures and retries" };
    let mut lines = vec![format!("{prefix}statement latencies in milliseconds{counted}:")];
    for statement in &script.statements {
        let text = statement.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut figures = format!("{:14.3}{:12}", statement.latency_ms, statement.failures);
        figures.extend((run.max_tries != 1).then(|| format!("{:12}", statement.retries)));
        lines.push(format!("{figures}  {text}"));
        let plan = statement.plan.iter().flat_map(|plan| plan.lines());
        lines.extend(plan.map(|step| format!("{:1$}-> {step}", "", figures.len() + 4)));
    }
    lines
}
