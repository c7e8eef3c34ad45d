//! One sentence on what holds a run back, from where its clients' time went.

use pgsim_models::Outcome;

/// A queue that takes this share of the time is named, even if plain work takes more.
const NOTABLE: f64 = 0.2;

/// Some wait events and kinds of CPU time that have one explanation.
pub struct Cause {
    pub name: &'static str,
    /// What the clients spend the time on.
    doing: &'static str,
    /// The starts of their names, in any release. The first cause that has one takes it.
    events: &'static [&'static str],
    operations: &'static [&'static str],
}

const fn waiting(name: &'static str, doing: &'static str, events: &'static [&str]) -> Cause {
    Cause { name, doing, events, operations: &[] }
}

const fn working(name: &'static str, doing: &'static str, operations: &'static [&str]) -> Cause {
    Cause { name, doing, events: &[], operations }
}

pub const CAUSES: &[Cause] = &[
    waiting(
        "rows",
        "waiting for rows that others have locked",
        &["Lock:transactionid", "Lock:tuple"],
    ),
    waiting("locks", "waiting for heavyweight locks", &["Lock:"]),
    waiting(
        "wal",
        "waiting for the WAL to reach the disk",
        &["LWLock:WALWrite", "IO:WAL", "IO:Wal", "Timeout:CommitDelay"],
    ),
    waiting(
        "commit_log",
        "queuing for the commit log's lock",
        &["LWLock:CLog", "LWLock:clog", "LWLock:Xact", "IPC:Clog", "IPC:Xact"],
    ),
    waiting(
        "proc_array",
        "queuing for the lock on the list of running transactions",
        &["LWLock:ProcArray", "IPC:ProcArray", "IPC:Procarray"],
    ),
    waiting(
        "disk",
        "waiting for the data disk",
        &["IO:", "IPC:BufferI", "LWLock:BufferIO", "LWLock:buffer_io"],
    ),
    waiting(
        "pages",
        "queuing for pages that others are using",
        &["LWLock:BufferContent", "LWLock:buffer_content", "BufferPin:"],
    ),
    waiting("lwlocks", "queuing for lightweight locks", &["LWLock:", "Timeout:SpinDelay"]),
    waiting("cpus", "ready to run, and waiting for a CPU", &["CPU:runnable"]),
    waiting("pool", "queuing for a pooled connection", &["Pool:"]),
    waiting("sleep", "asleep", &["Timeout:"]),
    working(
        "cache_lines",
        "on a CPU, stalled for cache lines that other cores have",
        &["cache_line_transfer", "spin"],
    ),
    working("memory", "on a CPU, stalled for memory", &["memory_stall"]),
    waiting("round_trips", "on round trips between pgbench and the server", &["Client:"]),
    working("work", "on their own work", &[""]),
];

/// The causes that are no queue.
const PLAIN: [&str; 2] = ["round_trips", "work"];

/// A cause's share of the time that was not idle, and its largest part.
fn measure<'o>(outcome: &'o Outcome, cause: &str) -> (f64, &'o str) {
    let is_ours = |name: &str, starts: fn(&Cause) -> &'static [&'static str]| {
        let owner = CAUSES.iter().find(|it| starts(it).iter().any(|start| name.starts_with(start)));
        owner.is_some_and(|owner| owner.name == cause)
    };
    let waits = outcome.wait_events.iter().filter(|(name, _)| is_ours(name, |it| it.events));
    let cpu = outcome.cpu.iter().filter(|(name, _)| is_ours(name, |it| it.operations));
    let parts: Vec<_> = waits.chain(cpu).collect();
    let busy = outcome.wait_events.iter().filter(|(name, _)| *name != "Idle").map(|it| it.1);
    let share = parts.iter().map(|it| it.1).sum::<f64>() / busy.sum::<f64>().max(f64::MIN_POSITIVE);
    (share, parts.iter().max_by(|a, b| a.1.total_cmp(b.1)).map_or("", |it| it.0))
}

pub fn share(outcome: &Outcome, cause: &str) -> f64 {
    measure(outcome, cause).0
}

pub fn sentence(outcome: &Outcome) -> String {
    let (idle, all) = (outcome.wait_events.get("Idle"), outcome.wait_events.values().sum::<f64>());
    if let Some(idle) = idle.filter(|idle| **idle > all / 2.0 && outcome.run.rate.is_some()) {
        let percent = (100.0 * idle / all).floor();
        return format!(
            "No bottleneck: the server keeps up, and clients are idle {percent}% of the time."
        );
    }
    let mut ranked: Vec<_> = CAUSES.iter().map(|it| (it, measure(outcome, it.name))).collect();
    ranked.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let queue =
        ranked.iter().find(|(it, (share, _))| !PLAIN.contains(&it.name) && *share >= NOTABLE);
    let (cause, (share, largest)) = queue.unwrap_or(&ranked[0]);
    let lead = if queue.is_some() { "The bottleneck" } else { "No queue stands out" };
    let percent = 100.0 * share;
    format!("{lead}: clients spend {percent:.0}% of their time {}, led by {largest}.", cause.doing)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(waits: &[(&str, f64)], cpu: &[(&str, f64)]) -> Outcome {
        let map = |it: &[(&str, f64)]| it.iter().map(|(k, v)| ((*k).to_owned(), *v)).collect();
        Outcome { wait_events: map(waits), cpu: map(cpu), ..Outcome::default() }
    }

    #[test]
    fn related_waits_count_together_and_a_queue_is_named_before_plain_work() {
        let waits =
            [("CPU", 5.0), ("Lock:tuple", 1.0), ("Lock:transactionid", 2.0), ("IO:WalSync", 2.0)];
        let run = outcome(&waits, &[("parse", 4.0), ("spin", 1.0)]);
        assert!(
            sentence(&run).contains("30% of their time waiting for rows"),
            "{}",
            sentence(&run)
        );
        let total: f64 = CAUSES.iter().map(|cause| share(&run, cause.name)).sum();
        assert!((total - 1.0).abs() < 1e-12);
        assert!(sentence(&outcome(&[("CPU", 1.0)], &[("parse", 1.0)])).starts_with("No queue"));
    }
}
