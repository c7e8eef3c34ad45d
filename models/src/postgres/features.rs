//! Patches, and the differences between releases. `data/releases.toml` says which release has which.

use super::btree;
use crate::params::{choice, group};

choice! {
    /// How many pages a backend adds when others are queuing to extend the relation too.
    BulkExtension {
        None = "none",
        TwentyPerWaiter = "twenty_per_waiter",
        OnePerWaiter = "one_per_waiter",
    }
}

choice! {
    /// The layout of the WAL record for pruning a page.
    PruneRecord {
        Clean = "clean",
        Prune = "prune",
        /// One record for pruning, freezing and vacuum's second pass.
        Unified = "unified",
    }
}

choice! {
    /// How much of the old row version an UPDATE's record reuses.
    WalDelta {
        None = "none",
        PrefixSuffix = "prefix_suffix",
        /// Any stretch of four bytes or more, found by hashing. It was never committed.
        Pgrb = "pgrb",
    }
}

choice! {
    /// The kind of memory context that a sort copies its tuples into.
    SortAllocator {
        /// Rounds each tuple up to a power of two, and gives it a header.
        Aset = "aset",
        /// Gives each tuple a header.
        Generation = "generation",
        Bump = "bump",
    }
}

choice! {
    /// How much larger each block of a memory context is than the one before.
    BlockGrowth {
        Double = "double",
        Quadruple = "quadruple",
    }
}

choice! {
    /// Which sorts of a single column do without tuples.
    DatumSorts {
        None = "none",
        ByValue = "by_value",
        All = "all",
    }
}

group! {
    /// Mechanisms ask about these, never about a version number.
    Features {
        /// A committer that finds the commit log's lock taken joins a group that one leader serves.
        clog_group_update: bool = "feature.clog_group_update",
        /// Buffers for the commit log; 0 sizes them from shared_buffers, as the release does.
        clog_buffers: u32 = "feature.clog_buffers" in "0"..="131072",
        /// The most buffers that sizing from shared_buffers gives the commit log.
        clog_buffers_max: u32 = "feature.clog_buffers_max" in "4"..="131072",
        /// Buffers for the parents of subtransactions; 0 leaves it to the release and its settings.
        subtrans_buffers: u32 = "feature.subtrans_buffers" in "0"..="131072",
        /// Buffers for where multixacts begin; 0 leaves it to the release and its settings.
        multixact_offset_buffers: u32 = "feature.multixact_offset_buffers" in "0"..="131072",
        /// Buffers for the members of multixacts; 0 leaves it to the release and its settings.
        multixact_member_buffers: u32 = "feature.multixact_member_buffers" in "0"..="131072",
        /// Subtransactions that a backend shows in the proc array (PGPROC_MAX_CACHED_SUBXIDS).
        cached_subxids: u32 = "feature.cached_subxids" in "0"..="1000000",
        /// The commit log and its kin have a lock for each bank of 16 buffers, and grow with shared_buffers.
        slru_banks: bool = "feature.slru_banks",
        /// A backend that finds ProcArrayLock taken at commit joins a group that one leader serves.
        procarray_group_clear: bool = "feature.procarray_group_clear",
        /// Each backend's entry in the proc array has a cache line to itself.
        pgxact_padding: bool = "feature.pgxact_padding",
        /// Snapshots scan a dense array without xmins, and are reused while no transaction ends.
        snapshot_scalability: bool = "feature.snapshot_scalability",
        /// A buffer is pinned by compare-and-swap on its content lock's line, not under a spinlock.
        buffer_pin_cas: bool = "feature.buffer_pin_cas",
        /// With snapshot_scalability, a snapshot is reused; off, only the dense array is left.
        snapshot_reuse: bool = "feature.snapshot_reuse",
        /// A backend walks an LWLock's wait list to take itself off it.
        lwlock_dequeue_walks: bool = "feature.lwlock_dequeue_walks",
        /// WAL insertion locks (NUM_XLOGINSERT_LOCKS).
        wal_insert_locks: u32 = "feature.wal_insert_locks" in "1"..="1024",
        /// Partitions of the buffer mapping table (NUM_BUFFER_PARTITIONS).
        buffer_partitions: u32 = "feature.buffer_partitions" in "1"..="65536",
        /// Partitions of the shared lock table (NUM_LOCK_PARTITIONS).
        lock_partitions: u32 = "feature.lock_partitions" in "1"..="65536",
        /// The shared lock table has many lists of free entries, not one behind a single spinlock.
        partitioned_freelists: bool = "feature.partitioned_freelists",
        /// Fast-path slots come in groups of 16, and grow with max_locks_per_transaction from its 64.
        fast_path_groups: bool = "feature.fast_path_groups",
        /// A TOAST table has a row type, whose OID shifts later relations' lock partitions.
        toast_row_types: bool = "feature.toast_row_types",
        /// Relations that a backend can lock weakly without the shared lock table.
        fast_path_slots: u32 = "feature.fast_path_slots" in "0"..="65536",
        /// How many pages are added at once when backends queue to extend a relation.
        bulk_extension: BulkExtension = "feature.bulk_extension",
        /// A row that its table's fillfactor leaves no page room for may take a nearly empty one.
        reuses_nearly_empty_pages: bool = "feature.reuses_nearly_empty_pages",
        /// A sequential scan's ring has room for effective_io_concurrency reads beyond its 256 kB.
        scan_ring_fits_reads: bool = "feature.scan_ring_fits_reads",
        /// A checkpoint writes its pages in the order of the files.
        sorted_checkpoints: bool = "feature.sorted_checkpoints",
        /// WAL is kept for one checkpoint, not two, so max_wal_size lasts longer.
        single_checkpoint_wal: bool = "feature.single_checkpoint_wal",
        /// A checkpoint marks its redo point with a record.
        checkpoint_redo_record: bool = "feature.checkpoint_redo_record",
        /// A checkpoint's record has the next XID in 64 bits, which makes it 8 bytes longer.
        checkpoint_full_xid: bool = "feature.checkpoint_full_xid",
        /// Pages carry checksums, so setting a hint bit can log a page image.
        data_checksums: bool = "feature.data_checksums",
        /// What an UPDATE's WAL record leaves out because the old version has it.
        wal_delta: WalDelta = "feature.wal_delta",
        /// An update that changes at most half the indexes' keys adds entries to those indexes only.
        warm: bool = "feature.warm",
        /// A scan kills or marks the entries of a WARM chain, so that later scans need no recheck.
        warm_pointer_hints: bool = "feature.warm_pointer_hints",
        /// Vacuum turns WARM chains back into HOT chains, which can take another WARM update.
        warm_chain_conversion: bool = "feature.warm_chain_conversion",
        /// Autovacuum converts only when a table has more WARM chains than this share of its rows.
        warm_cleanup_scale_factor: f64 = "feature.warm_cleanup_scale_factor" in "0"..="100",
        /// Conversion skips an index that has WARM pointers to no more than this share of the chains.
        warm_cleanup_index_scale_factor: f64 = "feature.warm_cleanup_index_scale_factor" in "0"..="100",
        /// A WAL record's CRC takes a table lookup for each byte, as it did before 9.5.
        wal_crc_bytewise: bool = "feature.wal_crc_bytewise",
        /// The layout of the WAL record for pruning.
        prune_record: PruneRecord = "feature.prune_record",
        /// Pruning judges all of a page's tuples before it follows their chains.
        prune_judges_first: bool = "feature.prune_judges_first",
        /// Pruning gives back the unused line pointers at the end of a page's array.
        prune_truncates_line_pointers: bool = "feature.prune_truncates_line_pointers",
        /// The visibility map has a second bit, which spares an aggressive vacuum the frozen pages.
        all_frozen_bit: bool = "feature.all_frozen_bit",
        /// Vacuum leaves the indexes alone when under 2% of the pages have dead line pointers.
        vacuum_index_bypass: bool = "feature.vacuum_index_bypass",
        /// Vacuum gives back the unused line pointers at the end of a page's array.
        vacuum_truncates_line_pointers: bool = "feature.vacuum_truncates_line_pointers",
        /// Vacuum freezes a page as a whole, and does so early if it logs the page's image anyway.
        freeze_whole_pages: bool = "feature.freeze_whole_pages",
        /// Autovacuum's threshold for inserts goes by the part of a table that is not frozen.
        vacuum_inserts_by_unfrozen: bool = "feature.vacuum_inserts_by_unfrozen",
        /// Vacuum keeps dead TIDs in a radix tree, which takes far less memory than an array.
        vacuum_tid_store: bool = "feature.vacuum_tid_store",
        /// WAL records that can conflict with a standby say whether the table is a catalog.
        wal_catalog_flag: bool = "feature.wal_catalog_flag",
        /// A record that clears a page's bits in the visibility map covers the map's page too.
        wal_registers_map_page: bool = "feature.wal_registers_map_page",
        /// A sequence's options live in a catalog, which shortens its WAL records.
        sequence_catalog: bool = "feature.sequence_catalog",
        /// A WITH query that is used once is planned as a subquery.
        cte_inlining: bool = "feature.cte_inlining",
        /// The memory context for a sort's tuples. A sort with a LIMIT always uses aset.
        sort_allocator: SortAllocator = "feature.sort_allocator",
        /// How the blocks of a sort's memory context grow, from 8 kB to 8 MB.
        sort_block_growth: BlockGrowth = "feature.sort_block_growth",
        /// The blocks of a generation context grow as the others' do, rather than all having 8 MB.
        generation_blocks_grow: bool = "feature.generation_blocks_grow",
        /// Quicksort compares a first key that is an integer inline, without calling a function.
        sort_specialized_comparisons: bool = "feature.sort_specialized_comparisons",
        /// A chunk of memory has a header of 8 bytes, in place of 16 or 24.
        compact_chunk_headers: bool = "feature.compact_chunk_headers",
        /// Which sorts of a single column sort bare values.
        datum_sorts: DatumSorts = "feature.datum_sorts",
        /// The copies that a sort of bare values makes count against work_mem.
        sort_counts_datums: bool = "feature.sort_counts_datums",
        /// A top-N sort does not free the tuples that are displaced while it first builds its heap.
        top_n_keeps_displaced: bool = "feature.top_n_keeps_displaced",
        /// Each block of a sort's temporary file links to the next one of its tape.
        chained_tape_blocks: bool = "feature.chained_tape_blocks",
        /// The planner knows how many rows a generate_series has.
        series_estimates: bool = "feature.series_estimates",
        /// Tables can be partitioned.
        partitioning: bool = "feature.partitioning",
        /// Adding a column with a constant default does not rewrite the table.
        fast_default: bool = "feature.fast_default",
        /// COPY FREEZE sets the visibility map.
        copy_freeze_sets_map: bool = "feature.copy_freeze_sets_map",
        /// A B-tree insertion tries the rightmost leaf before it descends.
        btree_fast_path: bool = "feature.btree_fast_path",
        /// A split of a B-tree's root is logged like any other split.
        btree_plain_root_splits: bool = "feature.btree_plain_root_splits",
        /// A B-tree remembers its deleted pages, so that a vacuum with nothing to delete can skip it.
        btree_cleanup_info: bool = "feature.btree_cleanup_info",
        /// The heap TID orders equal B-tree keys, and separator keys are truncated.
        btree_heap_tid_key: bool = "feature.btree_heap_tid_key",
        /// A B-tree split looks for the point that truncates best, and treats duplicates specially.
        btree_split_strategies: bool = "feature.btree_split_strategies",
        /// A forward B-tree scan reads the high key before it moves to the next leaf.
        btree_high_key_check: bool = "feature.btree_high_key_check",
        /// Deleting killed B-tree entries reads their heap pages.
        btree_conflict_horizon: bool = "feature.btree_conflict_horizon",
        /// Equal B-tree keys are merged into posting lists.
        btree_deduplication: bool = "feature.btree_deduplication",
        /// The split points that a B-tree considers are limited by space, not by number.
        btree_split_interval_by_space: bool = "feature.btree_split_interval_by_space",
        /// A page image replaces the offsets in a B-tree deletion record.
        btree_lean_deletion_records: bool = "feature.btree_lean_deletion_records",
        /// Deleting killed B-tree entries also checks others that point into the same heap pages.
        btree_simple_deletion_extras: bool = "feature.btree_simple_deletion_extras",
        /// A B-tree leaf that fills with row versions deletes dead ones before it splits.
        btree_bottom_up_deletion: bool = "feature.btree_bottom_up_deletion",
        /// An UPDATE tells only the indexes whose keys it leaves alone to try bottom-up deletion.
        btree_hint_by_column: bool = "feature.btree_hint_by_column",
        /// The vacuum that deletes B-tree pages may also free them.
        btree_full_xid_page_deletion: bool = "feature.btree_full_xid_page_deletion",
        /// A backward B-tree scan does not start right of a separator equal to its excluded bound.
        btree_backward_pivot_search: bool = "feature.btree_backward_pivot_search",
    }
}

impl Features {
    /// `standby_info` is whether `wal_level` is above `minimal`.
    pub fn btree_rules(&self, standby_info: bool) -> btree::Rules {
        btree::Rules {
            fast_path: self.btree_fast_path,
            plain_root_splits: self.btree_plain_root_splits,
            cleanup_info: self.btree_cleanup_info,
            heap_tid_key: self.btree_heap_tid_key,
            split_strategies: self.btree_split_strategies,
            high_key_check: self.btree_high_key_check,
            conflict_horizon_on_primary: self.btree_conflict_horizon,
            deduplication: self.btree_deduplication,
            split_interval_by_space: self.btree_split_interval_by_space,
            lean_deletion_records: self.btree_lean_deletion_records,
            simple_deletion_extras: self.btree_simple_deletion_extras,
            bottom_up_deletion: self.btree_bottom_up_deletion,
            full_xid_page_deletion: self.btree_full_xid_page_deletion,
            catalog_flag: self.wal_catalog_flag,
            backward_pivot_search: self.btree_backward_pivot_search,
            standby_info,
        }
    }
}
