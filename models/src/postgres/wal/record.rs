//! WAL records as lengths: what `XLogRecordAssemble` would put together, without the bytes.

use arrayvec::ArrayVec;

use crate::postgres::ids::Block;

const RECORD_HEADER: u32 = 24;
/// A block reference's own header and its block number.
const BLOCK_HEADER: u32 = 8;
/// Tablespace, database and file: stated once, for a record's first block.
const FILE_LOCATOR: u32 = 12;
const IMAGE_HEADER: u32 = 5;

macro_rules! kinds {
    ($($variant:ident = $name:literal,)*) => {
        /// A record's type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($variant,)* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that `pg_waldump --stats=record` gives it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

kinds! {
    HeapInsert = "Heap/INSERT",
    HeapInsertInit = "Heap/INSERT+INIT",
    HeapUpdate = "Heap/UPDATE",
    HeapUpdateInit = "Heap/UPDATE+INIT",
    HeapHotUpdate = "Heap/HOT_UPDATE",
    HeapDelete = "Heap/DELETE",
    HeapLock = "Heap/LOCK",
    HeapLockUpdated = "Heap2/LOCK_UPDATED",
    HeapConfirm = "Heap/HEAP_CONFIRM",
    HeapClean = "Heap2/CLEAN",
    HeapPrune = "Heap2/PRUNE",
    HeapPruneOnAccess = "Heap2/PRUNE_ON_ACCESS",
    HeapPruneVacuumScan = "Heap2/PRUNE_VACUUM_SCAN",
    HeapPruneVacuumCleanup = "Heap2/PRUNE_VACUUM_CLEANUP",
    HeapVacuum = "Heap2/VACUUM",
    HeapCleanupInfo = "Heap2/CLEANUP_INFO",
    HeapFreezePage = "Heap2/FREEZE_PAGE",
    HeapVisible = "Heap2/VISIBLE",
    HeapWarmClear = "Heap2/WARMCLEAR",
    StorageTruncate = "Storage/TRUNCATE",
    StandbyLock = "Standby/LOCK",
    StandbyInvalidations = "Standby/INVALIDATIONS",
    Image = "XLOG/FPI",
    Commit = "Transaction/COMMIT",
    Abort = "Transaction/ABORT",
    Assignment = "Transaction/ASSIGNMENT",
    MultiXactCreate = "MultiXact/CREATE_ID",
    MultiXactZeroOffsetPage = "MultiXact/ZERO_OFF_PAGE",
    MultiXactZeroMemberPage = "MultiXact/ZERO_MEM_PAGE",
    ClogZeroPage = "CLOG/ZEROPAGE",
    CheckpointRedo = "XLOG/CHECKPOINT_REDO",
    CheckpointOnline = "XLOG/CHECKPOINT_ONLINE",
    NextOid = "XLOG/NEXTOID",
    ImageForHint = "XLOG/FPI_FOR_HINT",
    SequenceLog = "Sequence/LOG",

    BtreeInsertLeaf = "Btree/INSERT_LEAF",
    BtreeInsertUpper = "Btree/INSERT_UPPER",
    BtreeSplitLeft = "Btree/SPLIT_L",
    BtreeSplitRight = "Btree/SPLIT_R",
    BtreeNewRoot = "Btree/NEWROOT",
    BtreeSplitLeftRoot = "Btree/SPLIT_L_ROOT",
    BtreeSplitRightRoot = "Btree/SPLIT_R_ROOT",
    BtreeSplitLeftHighKey = "Btree/SPLIT_L_HIGHKEY",
    BtreeSplitRightHighKey = "Btree/SPLIT_R_HIGHKEY",
    BtreeInsertMeta = "Btree/INSERT_META",
    BtreeInsertPost = "Btree/INSERT_POST",
    BtreeDedup = "Btree/DEDUP",
    BtreeDelete = "Btree/DELETE",
    BtreeVacuum = "Btree/VACUUM",
    BtreeMarkPageHalfDead = "Btree/MARK_PAGE_HALFDEAD",
    BtreeUnlinkPage = "Btree/UNLINK_PAGE",
    BtreeUnlinkPageMeta = "Btree/UNLINK_PAGE_META",
    BtreeReusePage = "Btree/REUSE_PAGE",
    BtreeMetaCleanup = "Btree/META_CLEANUP",
}

/// Stands for a page of the free space map or the visibility map. A record names it with an image
/// only if the image is due.
pub const OTHER_FORK: Block = Block::MAX;

/// A page that a record changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub block: Block,
    /// Bytes registered with the block. An image of the page replaces them.
    pub data: u32,
    /// Bytes in an image of the page after the change, which leaves out the free space in its
    /// middle; `None` when replay builds the page from nothing, so that it never needs one.
    pub image: Option<u32>,
}

/// One record. All its blocks belong to one relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub kind: Kind,
    /// Bytes of main data.
    pub main: u32,
    pub changes: ArrayVec<Change, 5>,
}

/// What a record comes to once it is known which pages need an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub record_bytes: u32,
    pub images: u32,
    pub image_bytes: u32,
}

impl Size {
    pub fn total(self) -> u32 {
        self.record_bytes + self.image_bytes
    }
}

impl Record {
    pub fn new(kind: Kind, main: u32) -> Self {
        Self { kind, main, changes: ArrayVec::new() }
    }

    /// Adds a page that existed before; `image` is the length of its image.
    #[must_use]
    pub fn changing(mut self, block: Block, data: u32, image: u32) -> Self {
        self.changes.push(Change { block, data, image: Some(image) });
        self
    }

    /// Adds a page that replay initialises (`REGBUF_WILL_INIT`).
    #[must_use]
    pub fn initialising(mut self, block: Block, data: u32) -> Self {
        self.changes.push(Change { block, data, image: None });
        self
    }

    pub fn size(&self, mut needs_image: impl FnMut(Block) -> bool) -> Size {
        let main_header = match self.main {
            0 => 0,
            1..=255 => 2,
            _ => 5,
        };
        let locator = if self.changes.is_empty() { 0 } else { FILE_LOCATOR };
        let record_bytes = RECORD_HEADER + main_header + self.main + locator;
        let mut size = Size { record_bytes, ..Size::default() };
        for change in &self.changes {
            size.record_bytes += BLOCK_HEADER;
            match change.image.filter(|_| needs_image(change.block)) {
                Some(image) => {
                    size.record_bytes += IMAGE_HEADER;
                    size.images += 1;
                    size.image_bytes += image;
                }
                None => size.record_bytes += change.data,
            }
        }
        size
    }
}
