//! The changes that are worth a run, going by what the baseline did.
//!
//! Work that adds up to a small share of the time that passed cannot hold a run back by more than
//! that share, even if all of it is done under one lock. Where the clients hardly queue, work has
//! to be such a share of the CPU time of them all. The rest is tried.

use std::collections::BTreeMap;

use pgsim_models::Resolved;
use serde::Serialize;

use crate::Run;
use crate::amount::Amount;
use crate::answer::time::newest_name;

/// Halving what takes less than this share of the time gains under 1%.
const LEAST_SHARE: f64 = 0.02;
/// The wait events that are spent behind another client, and the share of the time at which they count.
const QUEUES: [&str; 5] = ["LWLock:", "Lock:", "IPC:", "BufferPin:", "Timeout:SpinDelay"];
const LEAST_QUEUEING: f64 = 0.02;
/// Into how many parts a lock is split.
const PARTITIONS: f64 = 8.0;

/// What an improvement multiplies a figure by, and the kind of CPU time that it shortens, where
/// the outcome has one. A clock that was twice as fast would only say that all work is work.
const HARDWARE: &[(&str, f64, Option<&str>)] = &[
    ("ghz", 1.25, None),
    ("sockets", 2.0, None),
    ("cores_per_socket", 2.0, None),
    ("ram", 2.0, None),
    ("l1i", 2.0, None),
    ("l1d", 2.0, None),
    ("l2", 2.0, None),
    ("l3", 2.0, None),
    ("l3_latency", 0.5, None),
    ("dram_latency", 0.5, Some("memory_stall")),
    ("remote_dram_latency", 0.5, Some("memory_stall")),
    ("line_transfer", 0.5, Some("cache_line_transfer")),
    ("chiplet_line_transfer", 0.5, Some("cache_line_transfer")),
    ("remote_line_transfer", 0.5, Some("cache_line_transfer")),
    ("hop_latency", 0.5, Some("cache_line_transfer")),
    ("shared_read", 0.5, Some("cache_line_transfer")),
    ("wake_call", 0.5, Some("wake_up")),
    ("wake_latency", 0.5, None),
    ("context_switch", 0.5, Some("context_switch")),
    ("deep_idle_exit", 0.5, None),
    ("client_round_trip", 0.5, None),
    ("wal_disk.flush", 0.5, None),
    ("wal_disk.bandwidth", 2.0, None),
    ("data_disk.read", 0.5, None),
    ("data_disk.read_on", 0.5, None),
    ("data_disk.write", 0.5, None),
    ("data_disk.flush", 0.5, None),
    ("data_disk.iops", 2.0, None),
    ("data_disk.bandwidth", 2.0, None),
    ("data_disk.queue_depth", 2.0, None),
];

/// One parameter, improved.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub name: String,
    pub from: String,
    pub to: String,
}

/// Whether `run` made any use of a parameter. It says yes when it cannot tell.
pub(crate) fn is_in_play(name: &str, run: &Run) -> bool {
    let (reads, writes) =
        (run.number("io.reads_per_second") > 0.0, run.number("io.writes_per_second") > 0.0);
    let own = name.strip_prefix("hardware.").unwrap_or(name);
    match own {
        _ if let Some(cost) = name.strip_prefix("cost.") => {
            run.number(&format!("operations.{cost}")) > 0.0
        }
        "ram" | "read_ahead" | "data_disk.read" | "data_disk.read_on" => reads,
        _ if own.starts_with("data_disk.") => reads || writes,
        _ if own.starts_with("dirty_") => writes || run.number("wal.bytes") > 0.0,
        _ if own.starts_with("wal_disk.") => run.number("wal.flushes") > 0.0,
        _ => true,
    }
}

/// Locks, then costs, then hardware; each with whether it could matter.
pub(super) fn all(baseline: &Run, figures: &BTreeMap<String, Resolved>) -> Vec<(Candidate, bool)> {
    let number = |name: &str| {
        figures.get(name).and_then(|it| Amount::parse(&it.value)).map_or(0.0, |it| it.number)
    };
    let busy: f64 = baseline.tally("wait_events").filter(|it| it.0 != "Idle").map(|it| it.1).sum();
    let is_queue = |name: &str| QUEUES.iter().any(|start| name.starts_with(start));
    let queueing: f64 =
        baseline.tally("wait_events").filter(|it| is_queue(it.0)).map(|it| it.1).sum();
    let elapsed = baseline.number("seconds").min(busy);
    let whole = if queueing < LEAST_QUEUEING * busy {
        elapsed.max(baseline.number("wait_events.CPU"))
    } else {
        elapsed
    };
    let matters = |seconds: f64| seconds > LEAST_SHARE * whole;
    let scaled = |name: String, from: &str, factor: f64| {
        let amount = Amount::parse(from).filter(|amount| amount.number > 0.0)?;
        Some(Candidate {
            name,
            from: from.to_owned(),
            to: amount.with(amount.number * factor).text(),
        })
    };
    let mut all = Vec::new();

    for lock in baseline.outcome["lwlocks"].as_object().into_iter().flat_map(|locks| locks.keys()) {
        let of = |key: &str| baseline.number(&format!("lwlocks.{lock}.{key}"));
        let held = of("exclusive_seconds") + of("shared") * of("shared_hold_us") / 1e6;
        let is_shared = baseline.number("run.clients") > 1.0 || of("wait_seconds") > 0.0;
        let could = matters(held + of("wait_seconds"));
        for (key, factor, could) in
            [("hold", 0.5, could), ("partitions", PARTITIONS, could && is_shared)]
        {
            // It may have been set under another release's name.
            let is_own = |name: &str| {
                let own = name
                    .strip_prefix("lock.")
                    .and_then(|it| it.strip_suffix(key)?.strip_suffix('.'));
                own.is_some_and(|own| {
                    newest_name(&format!("LWLock:{own}")) == newest_name(&format!("LWLock:{lock}"))
                })
            };
            let from =
                figures.iter().find(|(name, _)| is_own(name)).map_or("1", |(_, it)| &it.value);
            all.extend(scaled(format!("lock.{lock}.{key}"), from, factor).map(|it| (it, could)));
        }
    }

    let cycles_per_second = 1e9 * number("hardware.ghz") * number("hardware.work_per_cycle");
    for (cost, count) in baseline.tally("operations").filter(|(_, count)| *count > 0.0) {
        let name = format!("cost.{cost}");
        // What is not in the backends' profile is done by a few others, whom all may be waiting for.
        let could = match baseline.number(&format!("cpu.{cost}")) {
            0.0 => count * number(&name) / cycles_per_second > LEAST_SHARE * elapsed,
            seconds => matters(seconds),
        };
        let candidate = figures.get(&name).and_then(|figure| scaled(name, &figure.value, 0.5));
        all.extend(candidate.map(|it| (it, could)));
    }

    let processes = baseline.number("run.clients") + baseline.number("run.jobs");
    let (sockets, cores) = (number("hardware.sockets"), number("hardware.cores_per_socket"));
    for (figure, factor, work) in HARDWARE {
        let name = format!("hardware.{figure}");
        let applies = match *figure {
            "sockets" => processes > sockets * cores,
            "cores_per_socket" => processes > cores,
            "remote_dram_latency" | "remote_line_transfer" => sockets > 1.0,
            "chiplet_line_transfer" => number("hardware.cores_per_chiplet") > 0.0,
            "hop_latency" => sockets > number("hardware.socket_links") + 1.0,
            _ => is_in_play(&name, baseline),
        };
        let could =
            applies && work.is_none_or(|work| matters(baseline.number(&format!("cpu.{work}"))));
        all.extend(
            figures
                .get(&name)
                .and_then(|it| scaled(name, &it.value, *factor))
                .map(|it| (it, could)),
        );
    }
    all
}
