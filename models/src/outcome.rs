//! What a run reports. Serialised, this is the object that `pgsim bench --json` prints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What the names that end in `_mb` count in.
pub const MEGABYTE: f64 = 1024.0 * 1024.0;

/// The results of the measured part of one simulation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub format: u32,
    pub transactions: u64,
    pub failed: u64,
    pub serialization_failures: u64,
    pub deadlock_failures: u64,
    /// Transactions that were tried more than once, and all their further tries.
    pub retried: u64,
    pub retries: u64,
    /// Under `-R` and `-L`: those not started because they were already too late.
    pub skipped: u64,
    /// Under `-L`: those that ended too late.
    pub late: u64,
    /// Under `-R`: how long after its turn a transaction started.
    pub lag_ms: Option<Latency>,
    /// With a pool: how long a transaction queued for a connection. `latency_ms` includes it.
    pub pool_wait_ms: Option<Latency>,
    /// Under `-C`: the mean time to connect. `latency_ms` includes it.
    pub connection_ms: Option<f64>,
    pub seconds: f64,
    pub tps: f64,
    pub checkpoints: u64,
    pub latency_ms: Latency,
    pub wal: Wal,
    pub io: Io,
    pub relations: BTreeMap<String, Relation>,
    pub sort: Sort,
    /// Client-seconds by wait event, under the release's own names. They add up to clients × `seconds`.
    pub wait_events: BTreeMap<String, f64>,
    pub lwlocks: BTreeMap<String, LwLock>,
    /// The `CPU` wait event split by operation, in seconds.
    pub cpu: BTreeMap<String, f64>,
    /// How many times each `cost.*` parameter was charged.
    pub operations: BTreeMap<String, u64>,
    pub scripts: Vec<Script>,
    /// The further groups of clients. Every other figure about clients is of the command line's.
    pub groups: BTreeMap<String, Clients>,
    pub events: Vec<Event>,
    /// An entry for each `-P` interval.
    pub timeline: Vec<Interval>,
    /// The checkpoints and autovacuums that were under way during the measured part.
    pub background: Vec<Job>,
    #[serde(default)]
    pub detail: Detail,
    /// What was accepted without effect, or approximated.
    pub notes: Vec<String>,
    pub run: Run,
}

impl Outcome {
    /// The version of this layout.
    pub const FORMAT: u32 = 1;
    /// Where a log needs a date, the measured part begins at this Unix time, 2026-12-01 00:00 UTC.
    pub const UNIX_START: u64 = 1_796_083_200;
}

/// What is too fine for a report, and serves to draw a run and to judge whether it had settled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// By percentile, as far into the tail as there were transactions.
    pub latency_ms: BTreeMap<String, f64>,
    /// The transactions that ended in each of up to 31 equal slices of the measured part.
    pub pace: Vec<u64>,
    /// The XIDs that had been used by the end, and how many the commit log's buffers hold.
    pub xids: u64,
    pub xids_buffered: u64,
}

/// What was run, as the head of pgbench's report gives it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub postgres: String,
    pub hardware: String,
    pub scale: u64,
    pub protocol: String,
    pub clients: u32,
    pub jobs: u32,
    /// `-t`, unless the run was for a time.
    pub transactions_per_client: Option<u64>,
    /// `-T`, in seconds; 0 under `-t`.
    pub duration: f64,
    pub max_tries: u32,
    pub rate: Option<f64>,
    pub latency_limit_ms: Option<f64>,
    /// How many connections the clients shared, if they did.
    pub pool: Option<u32>,
    pub seed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub mean: f64,
    pub stddev: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wal {
    pub records: u64,
    pub fpi: u64,
    /// Record lengths with their page images, without WAL page headers or padding.
    pub bytes: u64,
    pub bytes_per_transaction: f64,
    pub mb_per_second: f64,
    pub flushes: u64,
    /// By record type, under `pg_waldump`'s names.
    pub by_type: BTreeMap<String, WalRecords>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WalRecords {
    pub count: u64,
    pub record_bytes: u64,
    pub fpi: u64,
    pub fpi_bytes: u64,
}

/// A table or an index. The counters are those of `pg_stat_user_tables` and `pg_statio_user_*`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Relation {
    pub is_index: bool,
    pub pages_before: u64,
    pub pages: u64,
    /// `pages` in units of 1024 × 1024 bytes.
    pub size_mb: f64,
    pub blks_read: u64,
    pub blks_hit: u64,
    pub seq_scan: u64,
    pub idx_scan: u64,
    pub n_tup_ins: u64,
    pub n_tup_upd: u64,
    pub n_tup_hot_upd: u64,
    pub n_tup_warm_upd: u64,
    pub n_tup_del: u64,
    pub autovacuum_count: u64,
    /// At the end of the run.
    pub n_dead_tup: u64,
    /// A table's updates that would have been HOT, had there been room on the page.
    pub not_hot_for_room: u64,
    /// The updates that were not HOT because they changed this index's columns.
    pub not_hot_for_index: u64,
    /// `n_tup_hot_upd` as a percentage of `n_tup_upd`; 0 without updates.
    pub hot_percent: f64,
    /// The same for `n_tup_warm_upd`. A WARM update does not count as HOT.
    pub warm_percent: f64,
}

/// The last sort that ran, or zeros if none did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    /// The `Memory:` or `Disk:` figure of `EXPLAIN ANALYZE`.
    pub space_kb: u64,
    /// 1 if it spilled, and otherwise 0.
    pub on_disk: u64,
}

/// One LWLock, or all the locks of a tranche. Counted as an `LWLOCK_STATS` build does, which
/// leaves out conditional acquires.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LwLock {
    pub shared: u64,
    pub exclusive: u64,
    pub blocked: u64,
    pub spin_delays: u64,
    pub dequeued_self: u64,
    /// Mean time from acquiring to releasing, conditional acquires included.
    pub shared_hold_us: f64,
    pub exclusive_hold_us: f64,
    /// Exclusive hold time summed over the tranche's locks.
    pub exclusive_seconds: f64,
    pub wait_seconds: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// A file name, or pgbench's `<builtin: ...>` description.
    pub name: String,
    pub weight: u32,
    pub transactions: u64,
    pub serialization_failures: u64,
    pub deadlock_failures: u64,
    pub retried: u64,
    pub retries: u64,
    pub latency_ms: Latency,
    pub statements: Vec<Statement>,
}

/// One command of a script, as `pgbench -r` lists them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub text: String,
    pub count: u64,
    pub latency_ms: f64,
    /// How often an error in it ended the transaction, and how often it began it again.
    pub failures: u64,
    pub retries: u64,
    /// How it last reached its rows, in `EXPLAIN`'s words; absent when it reads no table.
    pub plan: Option<String>,
}

/// The requests that reached the data disk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Io {
    pub reads_per_second: f64,
    pub read_mb_per_second: f64,
    pub writes_per_second: f64,
    pub write_mb_per_second: f64,
}

/// What some clients did over some time, under the names that [`Outcome`] uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clients {
    pub tps: f64,
    pub transactions: u64,
    pub failed: u64,
    pub retried: u64,
    pub retries: u64,
    pub skipped: u64,
    pub late: u64,
    pub latency_ms: Latency,
    pub lag_ms: Option<Latency>,
    pub pool_wait_ms: Option<Latency>,
    pub wait_events: BTreeMap<String, f64>,
}

/// One `-P` interval. A transaction belongs to the one in which it ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The end of the interval, counted from the start of the measured part.
    pub seconds: f64,
    #[serde(flatten)]
    pub clients: Clients,
    pub wal: WalFlow,
    pub io: Io,
    pub relations: BTreeMap<String, Size>,
    pub groups: BTreeMap<String, Clients>,
}

/// An interval's part of [`Wal`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WalFlow {
    pub records: u64,
    pub fpi: u64,
    pub bytes: u64,
    pub bytes_per_transaction: f64,
    pub mb_per_second: f64,
    pub flushes: u64,
}

/// A relation at the end of an interval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub size_mb: f64,
    pub n_dead_tup: u64,
    /// Of all its updates so far.
    pub warm_percent: f64,
}

/// One-off SQL. Its times are in seconds from the start of the measured part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub name: String,
    pub start: f64,
    /// When its script ended. Absent if that failed, or the run ended first.
    pub end: Option<f64>,
    /// When its connection closed. Absent if that was at the end of the run.
    pub until: Option<f64>,
}

/// A checkpoint, or autovacuum's work on a table. Its times are in seconds from the start of the measured part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// What set it off: `checkpoint_timeout`, `max_wal_size`, `autovacuum` or `autoanalyze`.
    pub cause: String,
    /// Absent for a checkpoint.
    pub table: Option<String>,
    pub start: f64,
    /// Absent if the run ended first.
    pub end: Option<f64>,
}
