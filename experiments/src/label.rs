//! What parameters and metrics are called on a plot or over a column.

use std::fmt;

use crate::axis::{Axis, as_switch, same_value};
use crate::metric::{Metric, name_in};

/// A name for people, and the unit of what it names.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub name: String,
    /// Empty if there is none, or if it is unknown.
    pub unit: String,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unit.as_str() {
            "" => write!(f, "{}", self.name),
            unit => write!(f, "{} ({unit})", self.name),
        }
    }
}

const PARAMETERS: &[(&str, &str, &str)] = &[
    ("postgres", "PostgreSQL", "release"),
    ("hardware", "Machine", ""),
    ("variant", "Variant", ""),
    ("pgbench.clients", "Clients", "connections"),
    ("pgbench.jobs", "pgbench threads", "count"),
    ("pgbench.time", "Duration", "s"),
    ("pgbench.transactions", "Transactions per client", "count"),
    ("pgbench.protocol", "Protocol", ""),
    ("pgbench.rate", "Target rate", "transactions/s"),
    ("pgbench.pool", "Pool size", "connections"),
    ("pgbench.idle", "Idle connections", "count"),
    ("init.scale", "Scale", "100,000 accounts"),
    ("init.fillfactor", "Fillfactor", "%"),
    ("conf.commit_delay", "commit_delay", "µs"),
    ("cache.start", "Cache at the start", ""),
    ("hardware.sockets", "Sockets", "count"),
    ("hardware.cores_per_socket", "Cores per socket", "count"),
    ("hardware.threads_per_core", "Threads per core", "count"),
    ("hardware.ghz", "Clock speed", "GHz"),
];

const METRICS: &[(&str, &str, &str)] = &[
    ("tps", "Throughput", "transactions/s"),
    ("transactions", "Transactions", "count"),
    ("failed", "Failed transactions", "count"),
    ("serialization_failures", "Serialization failures", "count"),
    ("deadlock_failures", "Deadlock failures", "count"),
    ("retried", "Retried transactions", "count"),
    ("retries", "Retries", "count"),
    ("skipped", "Skipped transactions", "count"),
    ("late", "Late transactions", "count"),
    ("lag_ms.NAME", "Schedule lag, NAME", "ms"),
    ("pool_wait_ms.mean", "Mean wait for a connection", "ms"),
    ("pool_wait_ms.NAME", "NAME wait for a connection", "ms"),
    ("connection_ms", "Time to connect", "ms"),
    ("io.reads_per_second", "Disk reads", "requests/s"),
    ("io.writes_per_second", "Disk writes", "requests/s"),
    ("io.read_mb_per_second", "Read from disk", "MB/s"),
    ("io.write_mb_per_second", "Written to disk", "MB/s"),
    ("wal.mb_per_second", "WAL rate", "MB/s"),
    ("relations.NAME.n_dead_tup", "Dead rows in NAME", "rows"),
    ("sort.space_kb", "Space of the sort", "kB"),
    ("seconds", "Duration", "s"),
    ("checkpoints", "Checkpoints", "count"),
    ("latency_ms.stddev", "Standard deviation of latency", "ms"),
    ("latency_ms.mean", "Mean latency", "ms"),
    ("latency_ms.max", "Longest latency", "ms"),
    ("latency_ms.NAME", "NAME latency", "ms"),
    ("wal.records", "WAL records", "count"),
    ("wal.fpi", "Full-page images", "count"),
    ("wal.bytes", "WAL written", "bytes"),
    ("wal.bytes_per_transaction", "WAL per transaction", "bytes"),
    ("wal.flushes", "WAL flushes", "count"),
    ("wal.by_type.NAME.count", "NAME records", "count"),
    ("wal.by_type.NAME.record_bytes", "NAME records", "bytes"),
    ("wal.by_type.NAME.fpi", "Page images in NAME", "count"),
    ("wal.by_type.NAME.fpi_bytes", "Page images in NAME", "bytes"),
    ("relations.NAME.hot_percent", "HOT updates of NAME", "%"),
    ("relations.NAME.warm_percent", "WARM updates of NAME", "%"),
    ("relations.NAME.size_mb", "Size of NAME", "MB"),
    ("relations.NAME.pages", "Size of NAME", "pages"),
    ("relations.NAME.pages_before", "Starting size of NAME", "pages"),
    ("relations.NAME.blks_read", "Buffer misses of NAME", "pages"),
    ("relations.NAME.blks_hit", "Buffer hits of NAME", "pages"),
    ("relations.NAME.seq_scan", "Sequential scans of NAME", "count"),
    ("relations.NAME.idx_scan", "Index scans of NAME", "count"),
    ("relations.NAME.n_tup_ins", "Inserts into NAME", "rows"),
    ("relations.NAME.n_tup_upd", "Updates of NAME", "rows"),
    ("relations.NAME.n_tup_hot_upd", "HOT updates of NAME", "rows"),
    ("relations.NAME.n_tup_warm_upd", "WARM updates of NAME", "rows"),
    ("relations.NAME.not_hot_for_room", "Updates without room for HOT in NAME", "rows"),
    ("relations.NAME.not_hot_for_index", "Updates kept from HOT by NAME", "rows"),
    ("relations.NAME.n_tup_del", "Deletes from NAME", "rows"),
    ("relations.NAME.autovacuum_count", "Autovacuums of NAME", "count"),
    ("lwlocks.NAME.shared", "Shared acquires of NAME", "count"),
    ("lwlocks.NAME.exclusive", "Exclusive acquires of NAME", "count"),
    ("lwlocks.NAME.blocked", "Blocks on NAME", "count"),
    ("lwlocks.NAME.spin_delays", "Spin delays on NAME", "count"),
    ("lwlocks.NAME.dequeued_self", "Self-dequeues on NAME", "count"),
    ("lwlocks.NAME.shared_hold_us", "Shared hold of NAME", "µs"),
    ("lwlocks.NAME.exclusive_hold_us", "Exclusive hold of NAME", "µs"),
    ("lwlocks.NAME.exclusive_seconds", "NAME held exclusively", "s"),
    ("lwlocks.NAME.wait_seconds", "Waiting for NAME", "s"),
    ("wait_events.NAME", "Time in NAME", "client-seconds"),
    ("cpu.NAME", "CPU for NAME", "s"),
    ("operations.NAME", "NAME operations", "count"),
    ("scripts.NAME.transactions", "Transactions of script NAME", "count"),
    ("scripts.NAME.latency_ms.mean", "Mean latency of script NAME", "ms"),
];

fn look_up(table: &[(&str, &str, &str)], path: &str) -> Option<Label> {
    table.iter().find_map(|(pattern, name, unit)| {
        let name = name.replace("NAME", name_in(path, pattern)?);
        Some(Label { name, unit: (*unit).to_owned() })
    })
}

/// A parameter's name without its family: `shared_buffers`.
fn short_name(name: &str) -> &str {
    name.split_once('.').map_or(name, |(_, rest)| rest)
}

/// Values that carry their own unit (`32GB`) leave none to the label.
pub fn of_axis(axis: &Axis) -> Label {
    let mut label = look_up(PARAMETERS, &axis.name).unwrap_or_else(|| Label {
        name: short_name(&axis.name).to_owned(),
        unit: axis.unit.clone(),
    });
    if axis.values.iter().any(|value| value.parse::<f64>().is_err()) {
        label.unit.clear();
    }
    label
}

/// One of an axis's values, where it stands alone: in a legend or over a facet.
pub fn of_value(axis: &Axis, value: &str) -> String {
    if let Some((_, label)) = axis.labels.iter().find(|(own, _)| same_value(own, value)) {
        return label.clone();
    }
    let value = as_switch(value);
    match axis.name.as_str() {
        "hardware" | "variant" => value.to_owned(),
        "postgres" => format!("PostgreSQL {value}"),
        "pgbench.clients" if value == "1" => "1 client".to_owned(),
        "pgbench.clients" => format!("{value} clients"),
        name if let Some(what) =
            name_in(name, "event.NAME.enabled").or(name_in(name, "group.NAME.enabled")) =>
        {
            format!("{} {what}", if value == "off" { "without" } else { "with" })
        }
        name => format!("{} = {value}", short_name(name)),
    }
}

/// An axis's values where they stand beside its label. Amounts speak for themselves there.
pub fn of_ticks(axis: &Axis) -> Vec<String> {
    let is_nominal = axis.is_nominal();
    let tick = |value: &String| {
        let label = axis.labels.iter().find(|(own, _)| is_nominal && same_value(own, value));
        label.map_or(as_switch(value), |(_, label)| label).to_owned()
    };
    axis.values.iter().map(tick).collect()
}

pub fn of_metric(metric: &Metric) -> Label {
    let text = metric.text();
    let in_group = text.strip_prefix("groups.").and_then(|rest| rest.split_once('.'));
    if let Some((group, path)) = in_group.filter(|_| metric.paths().count() == 1) {
        let Label { name, unit } = of_metric(&Metric::at(path));
        return Label { name: format!("{name} of {group}"), unit };
    }
    let plain = |path: &str| look_up(METRICS, path).filter(|_| !path.contains(' '));
    if let Some(Label { name, unit }) = text.strip_suffix(" / transactions").and_then(plain) {
        return Label { name: format!("{name} per transaction"), unit };
    }
    let unit = if text.contains(" / ") { "ratio" } else { "" };
    let known = (metric.paths().count() == 1).then(|| look_up(METRICS, text)).flatten();
    known.unwrap_or_else(|| Label { name: text.to_owned(), unit: unit.to_owned() })
}

/// What several metrics on one axis have in common.
pub fn of_metrics(metrics: &[Metric]) -> Label {
    let labels: Vec<Label> = metrics.iter().map(of_metric).collect();
    if let [only] = &labels[..] {
        return only.clone();
    }
    let mut units: Vec<&str> = labels.iter().map(|label| label.unit.as_str()).collect();
    units.sort_unstable();
    units.dedup();
    let is_latency = metrics.iter().all(|metric| metric.text().starts_with("latency_ms."));
    let name = match units[..] {
        _ if is_latency => "Latency",
        ["MB" | "pages" | "bytes"] => "Size",
        ["transactions/s"] => "Throughput",
        ["MB/s" | "requests/s"] => "Rate",
        ["%"] => "Share",
        ["s" | "ms" | "µs" | "client-seconds"] => "Time",
        _ => "Value",
    };
    Label { name: name.to_owned(), unit: units.join(", ") }
}

/// A label as it reads inside a sentence: `Clients` loses its capital, `PostgreSQL` and `WAL` do not.
pub fn in_sentence(label: &str) -> String {
    let first_word = label.split(' ').next().unwrap_or_default();
    let mut letters = label.chars();
    match letters.next() {
        Some(first) if !first_word.chars().skip(1).any(char::is_uppercase) => {
            first.to_lowercase().chain(letters).collect()
        }
        _ => label.to_owned(),
    }
}
