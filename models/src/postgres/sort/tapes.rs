//! The temporary file of a sort that has spilled, after `logtape.c`.
//!
//! Runs are dealt out to the tapes in turn, and each pass merges one run from every tape at a time.
//! A block that has been read is free for the output, so the file stays little larger than the
//! data. The polyphase merge of releases before 15 is taken to be this balanced one.

use super::Summary;
use crate::postgres::ids::BLOCK_SIZE;

const BLOCK: u64 = BLOCK_SIZE as u64;
/// The links to a block's neighbours on its tape.
const TRAILER: u64 = 16;
/// The memory that a merge wants for each input: 32 blocks to read ahead, and two buffers.
const MEMORY_PER_INPUT: u64 = 34 * BLOCK;
const MERGE_ORDERS: (u64, u64) = (6, 500);

pub struct Tapes {
    memory: u64,
    has_trailers: bool,
    /// The bytes of each.
    runs: Vec<u64>,
    tuples: u64,
}

impl Tapes {
    pub fn new(memory: u64, has_trailers: bool) -> Self {
        Self { memory, has_trailers, runs: Vec::new(), tuples: 0 }
    }

    /// Follows `tuplesort_merge_order`: how many runs can be merged at once.
    pub fn order(&self) -> usize {
        (self.memory / MEMORY_PER_INPUT).clamp(MERGE_ORDERS.0, MERGE_ORDERS.1) as usize
    }

    pub fn write_run(&mut self, bytes: u64, tuples: u64) {
        self.runs.push(bytes);
        self.tuples += tuples;
    }

    /// The blocks of tapes that hold so many bytes each. Without trailers, a tape's last block can
    /// stay in memory, and the blocks that list the others about make up for it.
    fn blocks(&self, tapes: &[u64]) -> u64 {
        if self.has_trailers {
            tapes.iter().map(|bytes| bytes.div_ceil(BLOCK - TRAILER)).sum()
        } else {
            tapes.iter().sum::<u64>().div_ceil(BLOCK)
        }
    }

    /// Follows `mergeruns`.
    pub fn merge(mut self) -> Summary {
        let (order, runs) = (self.order(), self.runs.len() as u32);
        let (mut most_blocks, mut pages_written, mut merge_passes) = (0, 0, 0);
        loop {
            let mut tapes = vec![0; order];
            self.runs.iter().enumerate().for_each(|(run, bytes)| tapes[run % order] += bytes);
            let blocks = self.blocks(&tapes);
            most_blocks = most_blocks.max(blocks);
            pages_written += blocks;
            merge_passes += 1;
            if self.runs.len() <= order {
                break;
            }
            most_blocks = most_blocks.max(self.merge_pass(blocks));
        }
        let comparisons = (self.tuples as f64 * libm::log2(runs.into())) as u64;
        Summary {
            space_kb: most_blocks * BLOCK / 1024,
            on_disk: true,
            runs,
            merge_passes,
            comparisons,
            heap_comparisons: comparisons,
            pages_written,
            ..Summary::default()
        }
    }

    /// Replaces the runs, which fill `blocks`, by fewer and longer ones. Returns the most blocks
    /// that are in use on the way.
    fn merge_pass(&mut self, blocks: u64) -> u64 {
        let order = self.order();
        let (mut read, mut written, mut most) = (vec![0; order], vec![0; order], 0);
        let mut merged = Vec::new();
        for inputs in self.runs.chunks(order) {
            read.iter_mut().zip(inputs).for_each(|(tape, bytes)| *tape += bytes);
            let bytes: u64 = inputs.iter().sum();
            written[merged.len() % order] += bytes;
            merged.push(bytes);
            most = most.max(blocks + self.blocks(&written) - self.blocks(&read));
        }
        self.runs = merged;
        most
    }
}
