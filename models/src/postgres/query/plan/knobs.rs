//! The planner's settings.

use pgsim_workload::Settings;

/// `plan_cache_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheMode {
    Auto,
    Generic,
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Knobs {
    pub(super) seq_page: f64,
    pub(super) random_page: f64,
    pub(super) tuple: f64,
    pub(super) index_tuple: f64,
    pub(in crate::postgres::query) operator: f64,
    pub(super) cache_pages: f64,
    pub(super) work_mem: f64,
    pub(super) seq_scan: bool,
    pub(super) index_scan: bool,
    pub(super) index_only_scan: bool,
    pub(super) bitmap_scan: bool,
    pub(super) tid_scan: bool,
    pub(super) sort: bool,
    pub(super) nested_loop: bool,
    /// A merge join is run as a hash join, so either switch allows one.
    pub(super) hash_join: bool,
    pub(super) pruning: bool,
    pub(in crate::postgres::query) cache_mode: CacheMode,
}

impl Knobs {
    pub fn new(settings: &Settings) -> Self {
        let cost = |name| settings.real(name).unwrap_or(0.0);
        let allows = |name| settings.bool(name) != Some(false);
        Self {
            seq_page: cost("seq_page_cost"),
            random_page: cost("random_page_cost"),
            tuple: cost("cpu_tuple_cost"),
            index_tuple: cost("cpu_index_tuple_cost"),
            operator: cost("cpu_operator_cost"),
            cache_pages: settings.integer("effective_cache_size").unwrap_or(1) as f64,
            work_mem: settings.bytes("work_mem").unwrap_or(0) as f64,
            seq_scan: allows("enable_seqscan"),
            index_scan: allows("enable_indexscan"),
            index_only_scan: allows("enable_indexonlyscan"),
            bitmap_scan: allows("enable_bitmapscan"),
            tid_scan: allows("enable_tidscan"),
            sort: allows("enable_sort"),
            nested_loop: allows("enable_nestloop"),
            hash_join: allows("enable_hashjoin") || allows("enable_mergejoin"),
            pruning: allows("enable_partition_pruning"),
            cache_mode: match settings.text("plan_cache_mode") {
                Some("force_generic_plan") => CacheMode::Generic,
                Some("force_custom_plan") => CacheMode::Custom,
                _ => CacheMode::Auto,
            },
        }
    }
}
