//! The settings that the storage and transaction machinery reads, looked up once.

use pgsim_core::Nanos;
use pgsim_workload::Settings;
use pgsim_workload::sql::Isolation;

use super::Features;
use super::compression::Method;
use super::ids::BLOCK_SIZE;
use super::query::Knobs;
use super::wal::SEGMENT;
use super::wal::images::ImageMethod;

/// The auxiliary processes and the launchers, for which no setting counts slots.
const OTHER_PROCESSES: u32 = 8;
const MOST_IO_WORKERS: u32 = 32;
/// 256 kB.
const SCAN_RING_PAGES: u32 = 32;

/// Settings that some mechanism reads. Changing any other earns a note, as does changing one that
/// only goes into [`Config::pin_share`] or [`Config::scan_ring`].
pub const MODELLED: &[&str] = &[
    "autovacuum",
    "autovacuum_analyze_scale_factor",
    "autovacuum_analyze_threshold",
    "autovacuum_max_workers",
    "autovacuum_naptime",
    "autovacuum_vacuum_cost_delay",
    "autovacuum_vacuum_cost_limit",
    "autovacuum_vacuum_insert_scale_factor",
    "autovacuum_vacuum_insert_threshold",
    "autovacuum_vacuum_max_threshold",
    "autovacuum_vacuum_scale_factor",
    "autovacuum_vacuum_threshold",
    "autovacuum_work_mem",
    "autovacuum_worker_slots",
    "bgwriter_delay",
    "bgwriter_flush_after",
    "bgwriter_lru_maxpages",
    "bgwriter_lru_multiplier",
    "checkpoint_completion_target",
    "checkpoint_flush_after",
    "checkpoint_timeout",
    "commit_delay",
    "commit_siblings",
    "cpu_index_tuple_cost",
    "cpu_operator_cost",
    "cpu_tuple_cost",
    "data_checksums",
    "deadlock_timeout",
    "default_statistics_target",
    "default_toast_compression",
    "default_transaction_isolation",
    "effective_cache_size",
    "enable_bitmapscan",
    "enable_hashjoin",
    "enable_indexonlyscan",
    "enable_indexscan",
    "enable_mergejoin",
    "enable_nestloop",
    "enable_partition_pruning",
    "enable_seqscan",
    "enable_sort",
    "enable_tidscan",
    "fsync",
    "full_page_writes",
    "lock_timeout",
    "maintenance_work_mem",
    "max_connections",
    "max_locks_per_transaction",
    "max_wal_size",
    "multixact_member_buffers",
    "multixact_offset_buffers",
    "plan_cache_mode",
    "random_page_cost",
    "search_path",
    "seq_page_cost",
    "session_replication_role",
    "shared_buffers",
    "statement_timeout",
    "subtransaction_buffers",
    "synchronous_commit",
    "track_counts",
    "transaction_buffers",
    "vacuum_buffer_usage_limit",
    "vacuum_cost_delay",
    "vacuum_cost_limit",
    "vacuum_cost_page_dirty",
    "vacuum_cost_page_hit",
    "vacuum_cost_page_miss",
    "vacuum_freeze_min_age",
    "vacuum_freeze_table_age",
    "vacuum_truncate",
    "wal_buffers",
    "wal_compression",
    "wal_level",
    "wal_log_hints",
    "wal_writer_delay",
    "wal_writer_flush_after",
    "work_mem",
];

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// In pages.
    pub shared_buffers: u32,
    /// `MaxProportionalPins`: each process's share of them.
    pub pin_share: u32,
    /// How many of them a sequential scan of a large table reuses.
    pub scan_ring: u32,
    pub max_connections: u32,
    pub autovacuum: bool,
    pub fsync: bool,
    pub synchronous_commit: bool,
    pub full_page_writes: bool,
    pub wal_compression: Option<ImageMethod>,
    pub checksums: bool,
    /// Whether dirtying a page with a hint is logged: with checksums, or `wal_log_hints`.
    pub logs_hints: bool,
    /// `wal_level` is above `minimal`.
    pub standby_info: bool,
    /// In bytes, as is the next.
    pub wal_buffers: u64,
    pub wal_writer_flush_after: u64,
    pub wal_writer_delay: Nanos,
    pub commit_delay: Nanos,
    pub commit_siblings: u32,
    pub deadlock_timeout: Nanos,
    /// [`Nanos::NEVER`] when off, as is `statement_timeout`.
    pub lock_timeout: Nanos,
    pub statement_timeout: Nanos,
    pub isolation: Isolation,
    /// In bytes.
    pub work_mem: u64,
    pub planner: Knobs,
    pub toast_compression: Method,
}

impl Config {
    pub fn new(settings: &Settings, features: &Features) -> Self {
        let count = |name| settings.integer(name).unwrap_or(0) as u32;
        let switch = |name| settings.bool(name) == Some(true);
        let time = |name| Nanos::from_micros(settings.duration(name).unwrap_or(0));
        let timeout =
            |name| Some(time(name)).filter(|limit| *limit > Nanos::ZERO).unwrap_or(Nanos::NEVER);
        let shared_bytes = settings.bytes("shared_buffers").unwrap_or(0);
        let is_chosen = settings.changed().any(|name| name == "data_checksums");
        let checksums = if is_chosen { switch("data_checksums") } else { features.data_checksums };
        let pin_share = count("shared_buffers") / process_slots(settings);
        let reads_ahead = match features.scan_ring_fits_reads {
            true => count("io_combine_limit") * count("effective_io_concurrency"),
            false => 0,
        };
        Self {
            shared_buffers: count("shared_buffers"),
            pin_share,
            scan_ring: (SCAN_RING_PAGES + reads_ahead).min(pin_share).max(SCAN_RING_PAGES),
            max_connections: count("max_connections"),
            autovacuum: switch("autovacuum"),
            fsync: switch("fsync"),
            synchronous_commit: settings.text("synchronous_commit") != Some("off"),
            full_page_writes: switch("full_page_writes"),
            wal_compression: ImageMethod::of(settings),
            logs_hints: checksums || switch("wal_log_hints"),
            checksums,
            standby_info: settings.text("wal_level") != Some("minimal"),
            wal_buffers: settings
                .bytes("wal_buffers")
                .map_or((shared_bytes / 32).clamp(64 << 10, SEGMENT), |bytes| bytes.max(32 << 10)),
            wal_writer_flush_after: settings
                .bytes("wal_writer_flush_after")
                .unwrap_or(BLOCK_SIZE.into()),
            wal_writer_delay: time("wal_writer_delay"),
            commit_delay: Nanos::from_micros(count("commit_delay").into()),
            commit_siblings: count("commit_siblings"),
            deadlock_timeout: time("deadlock_timeout"),
            lock_timeout: timeout("lock_timeout"),
            statement_timeout: timeout("statement_timeout"),
            work_mem: settings.bytes("work_mem").unwrap_or(0),
            toast_compression: (settings.text("default_toast_compression").and_then(Method::named))
                .unwrap_or(Method::Pglz),
            planner: Knobs::new(settings),
            isolation: match settings.text("default_transaction_isolation") {
                Some("serializable") => Isolation::Serializable,
                Some("repeatable read") => Isolation::RepeatableRead,
                _ => Isolation::ReadCommitted,
            },
        }
    }
}

/// `MaxBackends`, and the auxiliary processes.
fn process_slots(settings: &Settings) -> u32 {
    let count = |name: &str| settings.integer(name).map(|count| count as u32);
    let workers = count("autovacuum_worker_slots").or(count("autovacuum_max_workers"));
    let slots = ["max_connections", "max_worker_processes", "max_wal_senders"].map(count);
    let io_workers = count("io_workers").map(|_| MOST_IO_WORKERS);
    slots.into_iter().chain([workers, io_workers]).flatten().sum::<u32>() + OTHER_PROCESSES
}
