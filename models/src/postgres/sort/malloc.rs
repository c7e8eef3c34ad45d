//! Where a sort's memory comes from, and how much of it the kernel must supply afresh.
//!
//! A memory context asks `malloc` for blocks, and frees them all when the sort ends. glibc maps a
//! piece above a threshold on its own. Freeing such a piece, if it is at most 32 MB, raises the
//! threshold to its size. Smaller pieces come from the heap, which is given back to the kernel when
//! twice the threshold is free. Memory that was given back costs a page fault for each 4 kB.
//!
//! Blocks that double add up to twice the largest, so they are given back after every sort. Blocks
//! that quadruple, or one large block, may be kept.
//!
//! Left out: the reuse of holes in the heap, huge pages, and a backend's very first sort, which
//! finds nothing kept.

use crate::postgres::Features;
use crate::postgres::features::{BlockGrowth, SortAllocator};

pub const PAGE_BYTES: u64 = 4096;
const FIRST_BLOCK: u64 = 8 << 10;
const LARGEST_BLOCK: u64 = 8 << 20;
const FIRST_THRESHOLD: u64 = 128 << 10;
const LARGEST_THRESHOLD: u64 = 32 << 20;
/// `M_TOP_PAD`: the heap grows by this much more than is asked for, and keeps as much.
const TOP_PAD: u64 = 128 << 10;

/// What one call of `malloc` asks for, and how much of that is ever written.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub size: u64,
    pub touched: u64,
}

/// The blocks that a context takes to hold chunks of so many `bytes`.
pub fn blocks(
    features: &Features,
    allocator: SortAllocator,
    mut bytes: u64,
) -> impl Iterator<Item = Piece> {
    let is_fixed = allocator == SortAllocator::Generation && !features.generation_blocks_grow;
    let mut next = if is_fixed { LARGEST_BLOCK } else { FIRST_BLOCK };
    let factor = match features.sort_block_growth {
        BlockGrowth::Double => 2,
        BlockGrowth::Quadruple => 4,
    };
    std::iter::from_fn(move || {
        let block = Piece { size: next, touched: bytes.min(next) };
        (bytes, next) = (bytes - block.touched, (next * factor).min(LARGEST_BLOCK));
        (block.touched > 0).then_some(block)
    })
}

/// What a process's `malloc` remembers.
#[derive(Clone, Copy, Debug)]
pub struct Malloc {
    threshold: u64,
}

impl Default for Malloc {
    fn default() -> Self {
        Self { threshold: FIRST_THRESHOLD }
    }
}

impl Malloc {
    /// The page faults of using all of `pieces` at once, when the same were freed just before.
    pub fn page_faults(&mut self, pieces: &[Piece]) -> u64 {
        let sizes = pieces.iter().map(|piece| piece.size);
        self.threshold = sizes.filter(|it| *it <= LARGEST_THRESHOLD).fold(self.threshold, u64::max);
        let (mut heap_size, mut heap_touched, mut fresh) = (TOP_PAD, 0, 0);
        for piece in pieces {
            if piece.size > self.threshold {
                fresh += piece.touched;
            } else {
                heap_size += piece.size;
                heap_touched += piece.touched;
            }
        }
        if heap_size >= 2 * self.threshold {
            fresh += heap_touched.saturating_sub(TOP_PAD);
        }
        fresh.div_ceil(PAGE_BYTES)
    }
}
