//! The heap TIDs that a vacuum is about to free.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;

use crate::postgres::ids::Tid;

/// So many bits of the filter for each TID let one in sixteen of the others through.
const BITS_PER_TID: usize = 16;

/// A vacuum asks about every entry of every index, so a filter answers for most of the live ones.
pub struct DeadTids<'a> {
    sorted: &'a [Tid],
    filter: FixedBitSet,
}

impl<'a> DeadTids<'a> {
    pub fn new(sorted: &'a [Tid]) -> Self {
        let filter = FixedBitSet::with_capacity(1 + BITS_PER_TID * sorted.len());
        let mut dead = Self { sorted, filter };
        sorted.iter().for_each(|tid| dead.filter.insert(dead.bit_of(*tid)));
        dead
    }

    #[inline]
    fn bit_of(&self, Tid { block, offset }: Tid) -> usize {
        let hash = (u64::from(block) << 16 | u64::from(offset)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((u128::from(hash) * self.filter.len() as u128) >> 64) as usize
    }

    #[inline]
    pub(super) fn includes(&self, tid: Tid) -> bool {
        self.filter.contains(self.bit_of(tid)) && self.sorted.binary_search(&tid).is_ok()
    }

    /// This rules out a recipe's leaf without a look at its rows.
    pub(super) fn includes_any(&self, tids: RangeInclusive<Tid>) -> bool {
        let first = self.sorted.partition_point(|tid| tid < tids.start());
        self.sorted.get(first).is_some_and(|tid| tid <= tids.end())
    }
}
