//! What a real server would need extensions, a profiler and a special build to say.

use std::collections::BTreeMap;

use pgsim_experiments::{grouped, significant};
use pgsim_models::Outcome;
use pgsim_models::outcome::{Clients, LwLock, Relation, WalRecords};

use super::ratio;
use crate::columns;

/// The most rows of a ranking. `--json` has them all.
const MOST_ROWS: usize = 12;
const MOST_LOCKS: usize = 8;
/// Time with a smaller share is summed as "other".
const LEAST_SHARE: f64 = 0.001;

/// The sections that have something to say.
pub fn sections(outcome: &Outcome) -> impl Iterator<Item = String> {
    let (mut busy, all) = (outcome.wait_events.clone(), outcome.wait_events.values().sum());
    let mut title = "Where the clients' time went".to_owned();
    if let Some(idle) = busy.remove("Idle").filter(|idle| *idle >= LEAST_SHARE * all) {
        title += &format!(", besides the {} for which they were idle", percent(idle, all));
    }
    let waits = time_rows(&busy, outcome, 1e3);
    let cpu = time_rows(&outcome.cpu, outcome, 1e6);
    let sections = [
        groups(outcome),
        events(outcome),
        section(&title, &["wait event", "share", "ms per transaction"], waits),
        locks(outcome),
        section("CPU by operation", &["operation", "share", "µs per transaction"], cpu),
        relations(outcome),
        not_hot(outcome),
        wal(outcome),
        disk(outcome),
        background(outcome),
    ];
    sections.into_iter().flatten()
}

fn section(title: &str, header: &[&str], rows: Vec<Vec<String>>) -> Option<String> {
    let table = columns::table(header, &rows, 1);
    let indented: String = table.lines().map(|line| format!("  {line}\n")).collect();
    (!rows.is_empty()).then(|| format!("{title}\n{indented}"))
}

fn count(count: u64) -> String {
    grouped(count as f64, 0)
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", 100.0 * ratio(part, whole))
}

/// The entries of `map` that have some `size`, the largest first.
fn ranked<T>(map: &BTreeMap<String, T>, size: impl Fn(&T) -> f64) -> Vec<(&String, &T)> {
    let mut entries: Vec<_> = map.iter().filter(|(_, value)| size(value) > 0.0).collect();
    entries.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
    entries
}

fn time_rows(
    times: &BTreeMap<String, f64>,
    outcome: &Outcome,
    units_per_second: f64,
) -> Vec<Vec<String>> {
    let total: f64 = times.values().sum();
    let row = |name: &str, seconds: f64| {
        let each = ratio(seconds * units_per_second, outcome.transactions as f64);
        let decimals = if units_per_second < 1e6 { 3 } else { 1 };
        vec![name.to_owned(), percent(seconds, total), grouped(each, decimals)]
    };
    let ranking = ranked(times, |seconds| *seconds);
    let large = ranking.partition_point(|(_, seconds)| **seconds >= LEAST_SHARE * total);
    let (shown, rest) = ranking.split_at(large.min(MOST_ROWS));
    let mut rows: Vec<_> = shown.iter().map(|(name, seconds)| row(name, **seconds)).collect();
    if !rest.is_empty() {
        rows.push(row("other", rest.iter().map(|(_, seconds)| **seconds).sum()));
    }
    rows
}

fn groups(outcome: &Outcome) -> Option<String> {
    let row = |(name, group): (&String, &Clients)| {
        let times = [group.latency_ms.mean, group.latency_ms.p99].map(|ms| grouped(ms, 3));
        let counts = [count(group.transactions), count(group.failed), grouped(group.tps, 1)];
        std::iter::once(name.clone()).chain(counts).chain(times).collect()
    };
    let header = ["group", "transactions", "failed", "tps", "mean (ms)", "p99 (ms)"];
    section("Further groups of clients", &header, outcome.groups.iter().map(row).collect())
}

fn events(outcome: &Outcome) -> Option<String> {
    let rows = outcome.events.iter().map(|event| {
        let took = event.end.map_or("unfinished".into(), |end| grouped(end - event.start, 3));
        vec![event.name.clone(), grouped(event.start, 1), took]
    });
    section("Events", &["event", "at (s)", "took (s)"], rows.collect())
}

fn disk(outcome: &Outcome) -> Option<String> {
    let io = &outcome.io;
    let kinds = [
        ("reads", io.reads_per_second, io.read_mb_per_second),
        ("writes", io.writes_per_second, io.write_mb_per_second),
    ];
    let rows = kinds.iter().filter(|(_, requests, _)| *requests > 0.0);
    let rows = rows
        .map(|(kind, requests, mb)| vec![(*kind).into(), significant(*requests), significant(*mb)]);
    section("The data disk", &["", "requests/s", "MB/s"], rows.collect())
}

/// The checkpoints by cause, and autovacuum's work by table.
fn background(outcome: &Outcome) -> Option<String> {
    let mut kinds: BTreeMap<String, (u64, f64)> = BTreeMap::new();
    for job in &outcome.background {
        let name = match &job.table {
            Some(table) => format!("{} of {table}", job.cause),
            None => format!("checkpoint by {}", job.cause),
        };
        let (times, seconds) = kinds.entry(name).or_default();
        *times += 1;
        *seconds += job.end.unwrap_or(outcome.seconds) - job.start.max(0.0);
    }
    let rows = kinds.into_iter().map(|(name, (times, seconds))| {
        vec![name, count(times), percent(seconds, outcome.seconds)]
    });
    section("In the background", &["job", "times", "share of the run"], rows.collect())
}

fn locks(outcome: &Outcome) -> Option<String> {
    let header = [
        "lock",
        "shared",
        "exclusive",
        "blocked",
        "shared hold (µs)",
        "exclusive hold (µs)",
        "held exclusive",
        "clients waiting",
    ];
    let row = |(name, lock): (&String, &LwLock)| {
        vec![
            name.clone(),
            count(lock.shared),
            count(lock.exclusive),
            count(lock.blocked),
            grouped(lock.shared_hold_us, 2),
            grouped(lock.exclusive_hold_us, 2),
            percent(lock.exclusive_seconds, outcome.seconds),
            grouped(ratio(lock.wait_seconds, outcome.seconds), 2),
        ]
    };
    let seconds = |lock: &LwLock| {
        lock.wait_seconds + lock.exclusive_seconds + lock.shared as f64 * lock.shared_hold_us / 1e6
    };
    let rows = ranked(&outcome.lwlocks, seconds).into_iter().take(MOST_LOCKS).map(row);
    section(
        "The busiest LWLocks (a tranche's are summed; conditional acquires are timed, not counted)",
        &header,
        rows.collect(),
    )
}

fn relations(outcome: &Outcome) -> Option<String> {
    let header = [
        "relation",
        "inserted",
        "updated",
        "HOT",
        "deleted",
        "pages read",
        "pages",
        "growth",
        "MB",
    ];
    let row = |(name, relation): (&String, &Relation)| {
        let rows = |rows: u64| if relation.is_index { String::new() } else { count(rows) };
        let hot = (relation.n_tup_upd > 0).then(|| match relation.n_tup_warm_upd {
            0 => format!("{:.1}%", relation.hot_percent),
            _ => format!("{:.1}% + {:.1}% WARM", relation.hot_percent, relation.warm_percent),
        });
        let growth = relation.pages as f64 - relation.pages_before as f64;
        vec![
            name.clone(),
            rows(relation.n_tup_ins),
            rows(relation.n_tup_upd),
            hot.unwrap_or_default(),
            rows(relation.n_tup_del),
            count(relation.blks_read),
            count(relation.pages),
            format!("{}{}", if growth > 0.0 { "+" } else { "" }, grouped(growth, 0)),
            grouped(relation.size_mb, 1),
        ]
    };
    section("Tables and indexes", &header, outcome.relations.iter().map(row).collect())
}

fn not_hot(outcome: &Outcome) -> Option<String> {
    let reasons = outcome.relations.iter().flat_map(|(name, relation)| {
        [
            (format!("no room on the page in {name}"), relation.not_hot_for_room),
            (format!("changed a column of {name}"), relation.not_hot_for_index),
        ]
    });
    let rows = reasons.filter(|(_, updates)| *updates > 0).map(|(why, n)| vec![why, count(n)]);
    section("Updates that were not HOT", &["reason", "updates"], rows.collect())
}

fn wal(outcome: &Outcome) -> Option<String> {
    let wal = &outcome.wal;
    let title = format!(
        "WAL: {} MB, {} bytes per transaction; flushes: {}; checkpoints: {}",
        significant(wal.bytes as f64 / (1024.0 * 1024.0)),
        grouped(wal.bytes_per_transaction, 0),
        count(wal.flushes),
        count(outcome.checkpoints),
    );
    let bytes = |records: &WalRecords| (records.record_bytes + records.fpi_bytes) as f64;
    let row = |(name, records): (&String, &WalRecords)| {
        let counts = [records.count, records.record_bytes, records.fpi, records.fpi_bytes];
        let share = percent(bytes(records), wal.bytes as f64);
        [name.clone(), share].into_iter().chain(counts.map(count)).collect()
    };
    let header = ["record type", "share", "records", "record bytes", "page images", "image bytes"];
    section(&title, &header, ranked(&wal.by_type, bytes).into_iter().map(row).collect())
}
