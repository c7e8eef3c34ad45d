//! What a sort costs its backend: work on each row, fresh memory, and three passes over that memory.
//!
//! 1. Each tuple is copied into a chunk, in the order of the chunks' addresses.
//! 2. Quicksort reads the array of slots once for each level. Partitions halve, so the later levels
//!    fit in ever smaller caches, and prefetching hides what takes less time than the comparisons.
//!    A tie on the first key has to visit both tuples.
//! 3. The tuples are fetched in sorted order, which is no order of their addresses. They share
//!    the caches with the array, and with the rows that they were copied from.

use super::{Element, Keys, SLOT_BYTES, Sort, Summary};
use crate::accounts::Op;
use crate::hardware::{LINE_BYTES, Pattern};
use crate::outcome;
use crate::postgres::Backend;
use crate::postgres::datum::Type;
use crate::postgres::features::SortAllocator;

impl<'m> Backend<'m> {
    /// A [`Sort`] within this session's `work_mem`.
    pub fn begin_sort(&self, types: &[Type], bound: Option<u64>) -> Sort<'m> {
        Sort::new(self.features(), self.config().work_mem, types, bound)
    }

    /// Charges for a sort whose input has ended, and makes it the one that the outcome reports.
    /// The first `skipped` rows of its output are fetched and not read. Its temporary file is taken
    /// to stay in the OS's cache.
    pub fn finish_sort(&self, sort: Sort<'_>, keys: Keys, skipped: u64) -> Summary {
        let summary = sort.finish(keys.tally.map(|tally| tally.comparisons));
        self.db_mut().last_sort =
            outcome::Sort { space_kb: summary.space_kb, on_disk: summary.on_disk.into() };
        if self.clock_on() {
            self.copy_in(&summary);
            self.compare(&summary, keys);
            self.work_times(Op::BufferWrite, summary.pages_written);
            self.work_times(Op::BufferRead, summary.pages_written);
            self.fetch_out(&summary, skipped);
        }
        summary
    }

    fn copy_in(&self, summary: &Summary) {
        let usage = &summary.usage;
        let putting = if usage.element == Element::Tuple { Op::SortRow } else { Op::SortDatum };
        self.work_times(putting, usage.rows);
        let allocation = match usage.allocator {
            SortAllocator::Aset => Op::AsetAllocate,
            SortAllocator::Generation => Op::GenerationAllocate,
            SortAllocator::Bump => Op::BumpAllocate,
        };
        self.work_times(allocation, usage.chunks);
        self.work_times(Op::AsetFree, usage.chunks_freed);
        self.work_part(Op::TupleKilobyte, usage.copied as f64 / 1024.0, usage.copied / 1024);
        let faults = summary.page_faults(self.features(), &mut self.malloc.borrow_mut());
        self.work_times(Op::PageFault, faults);
        // Every line is written in order, by the copy or by the kernel as it clears a fresh page.
        let lines = (usage.copied + usage.chunk_bytes + usage.array()) as f64 / LINE_BYTES;
        self.pass_over(usage.footprint(), lines, Pattern::Sequential);
    }

    fn compare(&self, summary: &Summary, keys: Keys) {
        let (usage, comparisons) = (&summary.usage, summary.comparisons);
        let began = self.now();
        let is_inline = keys.is_integer && self.features().sort_specialized_comparisons;
        let (random, foreseen) = match is_inline {
            true => (Op::SortCompareInline, Op::SortCompareInlineForeseen),
            false => (Op::SortCompare, Op::SortCompareForeseen),
        };
        let by_quicksort = comparisons - summary.heap_comparisons;
        let as_random = keys.as_random(by_quicksort);
        self.work_times(random, as_random);
        self.work_times(foreseen, by_quicksort - as_random);
        // A heap's comparisons are never inline. A top-N's first of each row mostly ends alike.
        let discards = if summary.is_top_n { usage.rows.min(comparisons) } else { 0 };
        let as_random = keys.as_random(summary.heap_comparisons - discards);
        self.work_times(Op::SortCompare, as_random);
        self.work_times(Op::SortCompareForeseen, summary.heap_comparisons - as_random);
        if keys.is_collated {
            self.work_times(Op::CollatedCompare, comparisons);
        }
        let ties = keys.ties.min(comparisons);
        self.work_times(Op::SortTie, ties);
        // The pivot's tuple stays in the cache, and so do a partition's once it is small enough.
        let halves = |bytes: u64| (0..u64::BITS).map(move |level| bytes >> level);
        let (levels, rows) = (comparisons.div_ceil(usage.rows.max(1)), usage.rows as f64);
        let first_tied = levels.saturating_sub(ties / usage.rows.max(1));
        let lines = rows * SLOT_BYTES as f64 / LINE_BYTES;
        let per_line = self.now().since(began).scaled(1.0 / (levels as f64 * lines).max(1.0));
        let sizes = halves(usage.array()).zip(halves(usage.held));
        for (level, (slots, tuples)) in (0..levels).zip(sizes) {
            self.pass_over(slots, lines, Pattern::Paced(per_line));
            if level >= first_tied {
                self.pass_over(tuples, rows, Pattern::Scattered);
            }
        }
    }

    fn fetch_out(&self, summary: &Summary, skipped: u64) {
        let usage = &summary.usage;
        let fetched = usage.chunks - if summary.is_top_n { usage.chunks_freed } else { 0 };
        self.pass_over(usage.footprint(), fetched as f64, Pattern::Scattered);
        let further_lines = usage.copied as f64 / usage.chunks.max(1) as f64 / LINE_BYTES;
        let read = fetched.saturating_sub(skipped) as f64;
        self.pass_over(usage.footprint(), read * further_lines, Pattern::Sequential);
    }
}
