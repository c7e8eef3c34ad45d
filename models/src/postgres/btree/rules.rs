//! What differs between releases.

/// One switch for each change to the B-tree since 9.5. The default, with all of them off, is the
/// tree of 9.5 to 10. Each comment begins with the release that brought the change in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// 11: an insertion tries the rightmost leaf before it descends.
    pub fast_path: bool,
    /// 11: a split of the root has the same record type as any other. Until 12, the types that this
    /// freed mark the splits that log a high key.
    pub plain_root_splits: bool,
    /// 11: the metapage remembers deleted pages, so that a vacuum with nothing to delete can skip
    /// the index.
    pub cleanup_info: bool,
    /// 12: the heap TID orders equal keys, and a leaf's high key is cut to the columns that tell
    /// its neighbours apart (index version 4).
    pub heap_tid_key: bool,
    /// 12: a split looks for the point that truncates best, and treats duplicates and locally
    /// ascending keys specially (`nbtsplitloc.c`).
    pub split_strategies: bool,
    /// 12: a forward scan reads the high key to see whether the next leaf can match.
    pub high_key_check: bool,
    /// 12: deleting killed entries reads their heap pages to find the newest removed transaction,
    /// which a standby used to do.
    pub conflict_horizon_on_primary: bool,
    /// 13: equal keys are merged into posting lists.
    pub deduplication: bool,
    /// 13: the split points worth considering lie within some bytes of the most even one, where
    /// they used to be a fixed number.
    pub split_interval_by_space: bool,
    /// 13: a deletion's offsets are block data, which a page image replaces, and vacuum writes
    /// neither a closing record for standbys nor the table's row count.
    pub lean_deletion_records: bool,
    /// 14: deleting killed entries also checks the others that point into the same heap pages.
    pub simple_deletion_extras: bool,
    /// 14: a leaf that is filling up with versions asks the heap about them before it splits.
    pub bottom_up_deletion: bool,
    /// 14: deleted pages carry a 64-bit transaction id, the metapage counts them, and the vacuum
    /// that deleted them may free them.
    pub full_xid_page_deletion: bool,
    /// 16: records that can conflict with a standby say whether the table is a catalog.
    pub catalog_flag: bool,
    /// 17: a backward scan does not start on the right of a separator equal to its excluded bound.
    pub backward_pivot_search: bool,
    /// A setting, not a release: `wal_level` is above `minimal`, as it is by default from 10.
    pub standby_info: bool,
}
