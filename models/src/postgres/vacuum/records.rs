//! The lengths of vacuum's WAL records, after `heapam_xlog.h`.

use arrayvec::ArrayVec;

use crate::postgres::Features;
use crate::postgres::features::PruneRecord;
use crate::postgres::heap::{Frozen, Pruned};
use crate::postgres::ids::Block;
use crate::postgres::wal::record::{Kind, Record};

/// A file's name and an XID.
pub const CLEANUP_INFO_BYTES: u32 = 16;
/// A new tuple header, for one tuple or for all that share it.
const FREEZE_PLAN_BYTES: u32 = 12;
const OFFSET_BYTES: u32 = 2;
const INVALIDATION_BYTES: u32 = 16;

/// What the first pass logs for a page.
pub fn pruning(
    block: Block,
    image: u32,
    pruned: Pruned,
    frozen: Frozen,
    features: &Features,
) -> ArrayVec<Record, 2> {
    let mut records = ArrayVec::new();
    let plans = if features.freeze_whole_pages {
        FREEZE_PLAN_BYTES * frozen.plans + OFFSET_BYTES * frozen.tuples
    } else {
        FREEZE_PLAN_BYTES * frozen.tuples
    };
    let freezes = frozen.tuples > 0;
    if features.prune_record != PruneRecord::Unified {
        let main = 6 + u32::from(features.wal_catalog_flag);
        records.extend(pruned.changed_pointers().then(|| pruned.record(block, image, features)));
        records.extend(
            freezes.then(|| Record::new(Kind::HeapFreezePage, main).changing(block, plans, image)),
        );
    } else if freezes || pruned.changed_pointers() {
        let pruned = Pruned { has_conflict: pruned.has_conflict || freezes, ..pruned };
        let mut record = pruned.record(block, image, features);
        record.kind = Kind::HeapPruneVacuumScan;
        record.changes[0].data += if freezes { 4 + plans } else { 0 };
        records.push(record);
    }
    records
}

/// What the second pass logs for a page.
pub fn freeing(block: Block, image: u32, stubs: u32, features: &Features) -> Record {
    let as_pruning = Pruned { unused: stubs, ..Pruned::default() }.record(block, image, features);
    match features.prune_record {
        PruneRecord::Clean => as_pruning,
        PruneRecord::Prune => Record { kind: Kind::HeapVacuum, main: 2, ..as_pruning },
        PruneRecord::Unified => Record { kind: Kind::HeapPruneVacuumCleanup, ..as_pruning },
    }
}

/// What it logs for the versions whose WARM marks it clears.
pub fn conversion(block: Block, image: u32, versions: u32) -> Record {
    Record::new(Kind::HeapWarmClear, 2).changing(block, OFFSET_BYTES * versions, image)
}

/// Each changed row of `pg_class` is in two catalog caches and the relation cache.
pub fn invalidations(relations: u32) -> Record {
    Record::new(Kind::StandbyInvalidations, 16 + 3 * INVALIDATION_BYTES * relations)
}
