//! The tree's WAL records, laid out as in `nbtxlog.h`. Each is made after its change.

use super::page::Removal;
use super::page::SPECIAL;
use super::split::Arrival;
use super::{BTree, METAPAGE};
use crate::postgres::ids::{Block, PAGE_HEADER};
use crate::postgres::wal::record::{Kind, Record};

/// The metapage's header, its contents and its special space.
pub(super) const METAPAGE_IMAGE: u32 = PAGE_HEADER + 48 + SPECIAL;
/// Bytes of an offset on a page or in a posting list, or of a count of them.
const OFFSET: u32 = 2;

/// What there is to log of a split.
pub(super) struct Split {
    pub left: Block,
    pub right: Block,
    pub arrival: Arrival,
    pub first_right: usize,
    pub new_bytes: u32,
    pub high_key_bytes: u32,
    /// All the tuples of the right half.
    pub right_bytes: u32,
}

impl Removal {
    /// An offset for each tuple; for a shortened list also a count and an offset for each TID.
    fn logged_bytes(self) -> u32 {
        OFFSET * (self.tuples + 2 * self.shortened + self.shortened_by)
    }
}

impl BTree {
    #[inline]
    fn changing(&self, record: Record, block: Block, data: u32) -> Record {
        record.changing(block, data, self.image(block))
    }

    /// Adds pages of which only a link or a flag changes.
    fn touching(&self, record: Record, blocks: [Option<Block>; 2]) -> Record {
        blocks.into_iter().flatten().fold(record, |record, block| self.changing(record, block, 0))
    }

    /// Adds the metapage, which is logged whole as `xl_btree_metadata`.
    fn with_metapage(&self, record: Record) -> Record {
        let bytes = match self.rules {
            rules if rules.full_xid_page_deletion => 28,
            rules if rules.deduplication => 40,
            rules if rules.cleanup_info => 32,
            _ => 16,
        };
        record.initialising(METAPAGE, bytes)
    }

    #[inline]
    pub(super) fn leaf_insert_record(&self, leaf: Block, bytes: u32, in_posting: bool) -> Record {
        if in_posting {
            self.changing(Record::new(Kind::BtreeInsertPost, OFFSET), leaf, OFFSET + bytes)
        } else {
            self.changing(Record::new(Kind::BtreeInsertLeaf, OFFSET), leaf, bytes)
        }
    }

    pub(super) fn upper_insert_record(&self, parent: Block, of: &Split, meta: bool) -> Record {
        let kind = if meta { Kind::BtreeInsertMeta } else { Kind::BtreeInsertUpper };
        let record = self.changing(Record::new(kind, OFFSET), parent, of.high_key_bytes);
        let record = self.changing(record, of.left, 0);
        if meta { self.with_metapage(record) } else { record }
    }

    pub(super) fn split_record(&self, split: &Split) -> Record {
        let Arrival { at, splits_posting, split_child } = split.arrival;
        let on_left = at < split.first_right;
        let main = 4 + OFFSET * (2 + u32::from(self.rules.deduplication));
        // Replay needs the new tuple if it goes left, or if the posting list that it split does.
        let logs_new = on_left || (splits_posting && at == split.first_right);
        // A high key that is a copy of the right half's first tuple is not logged twice.
        let logs_high_key =
            split_child.is_some() || self.rules.heap_tid_key || self.shape.has_included_columns();
        let [left, right] = if !self.rules.plain_root_splits && self.is_root(split.left) {
            [Kind::BtreeSplitLeftRoot, Kind::BtreeSplitRightRoot]
        } else if self.rules.plain_root_splits && !self.rules.heap_tid_key && logs_high_key {
            [Kind::BtreeSplitLeftHighKey, Kind::BtreeSplitRightHighKey]
        } else {
            [Kind::BtreeSplitLeft, Kind::BtreeSplitRight]
        };
        let kind = if on_left { left } else { right };
        let left_bytes =
            u32::from(logs_new) * split.new_bytes + u32::from(logs_high_key) * split.high_key_bytes;
        let record = self.changing(Record::new(kind, main), split.left, left_bytes);
        let record = record.initialising(split.right, split.right_bytes);
        self.touching(record, [self.store.view(split.right).next(), split_child])
    }

    pub(super) fn new_root_record(&self, root: Block, bytes: u32, left: Option<Block>) -> Record {
        let record = Record::new(Kind::BtreeNewRoot, 8).initialising(root, bytes);
        self.with_metapage(self.touching(record, [left, None]))
    }

    pub(super) fn dedup_record(&self, leaf: Block, intervals: u32) -> Record {
        self.changing(Record::new(Kind::BtreeDedup, OFFSET), leaf, 2 * OFFSET * intervals)
    }

    pub(super) fn delete_record(&self, leaf: Block, removal: Removal) -> Record {
        // With the newest removed transaction in the record, the heap's file need not be named.
        let fixed = if self.rules.conflict_horizon_on_primary { 8 } else { 16 };
        let fixed = fixed + u32::from(self.rules.catalog_flag);
        let offsets = removal.logged_bytes();
        let (main, data) =
            if self.rules.lean_deletion_records { (fixed, offsets) } else { (fixed + offsets, 0) };
        self.changing(Record::new(Kind::BtreeDelete, main), leaf, data)
    }

    pub(super) fn vacuum_record(&self, leaf: Block, removal: Removal) -> Record {
        self.changing(Record::new(Kind::BtreeVacuum, 4), leaf, removal.logged_bytes())
    }

    pub(super) fn half_dead_record(&self, leaf: Block, parent: Block) -> Record {
        self.changing(Record::new(Kind::BtreeMarkPageHalfDead, 20).initialising(leaf, 0), parent, 0)
    }

    pub(super) fn unlink_record(
        &self,
        block: Block,
        prev: Option<Block>,
        next: Block,
        leaf: Block,
        meta: bool,
    ) -> Record {
        let kind = if meta { Kind::BtreeUnlinkPageMeta } else { Kind::BtreeUnlinkPage };
        let main = if self.rules.full_xid_page_deletion { 36 } else { 24 };
        let record = Record::new(kind, main).initialising(block, 0);
        let record = self.touching(record, [prev, Some(next)]);
        let record = if block == leaf { record } else { record.initialising(leaf, 0) };
        if meta { self.with_metapage(record) } else { record }
    }

    pub(super) fn reuse_record(&self) -> Record {
        let xid = if self.rules.full_xid_page_deletion { 8 } else { 4 };
        Record::new(Kind::BtreeReusePage, 16 + xid + u32::from(self.rules.catalog_flag))
    }

    pub(super) fn cleanup_record(&self) -> Record {
        self.with_metapage(Record::new(Kind::BtreeMetaCleanup, 0))
    }
}
