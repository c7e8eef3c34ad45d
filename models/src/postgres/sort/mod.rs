//! An account of `tuplesort.c`: the memory, the temporary file and the comparisons of one sort.
//! It sees only the tuples' lengths. The executor puts the rows in order, with [quicksort].
//!
//! ```text
//! let mut sort = Sort::new(features, work_mem, types, bound);
//! for row in rows { sort.put(sort.length_of(types, row)) }
//! me.finish_sort(sort, keys, skipped);
//! ```
//!
//! Memory is an array of 24 bytes a tuple, which grows by doubling, and a copy of each tuple as the
//! release's [allocator](SortAllocator) rounds it. When either runs out, what is there is sorted
//! and written to [tape](tapes) as a run. The [time] follows from these counts.
//!
//! Left out: replacement selection before 11, and abbreviated keys.

mod keys;
mod malloc;
pub mod quicksort;
mod tapes;
#[cfg(test)]
mod tests;
mod time;

pub use self::keys::Keys;
pub use self::malloc::Malloc;
use self::malloc::Piece;
use self::tapes::Tapes;
use super::Features;
use super::datum::{Type, Value, layout};
use super::features::{DatumSorts, SortAllocator};
use super::ids::BLOCK_SIZE;

/// A `SortTuple`.
const SLOT_BYTES: i64 = 24;
const FIRST_SLOTS: i64 = 1024;
/// An AllocSet rounds a request up to a power of two, unless it is larger than this.
const LARGEST_POOLED_CHUNK: u32 = 8192;
/// A tuple on tape has its length in place of the first 10 bytes of its header.
const LENGTH_WORD: u32 = 4;
const UNWRITTEN_HEADER: u32 = 10;

/// What is sorted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Element {
    #[default]
    Tuple,
    /// A lone column that fits in its slot.
    ValueDatum,
    /// A lone column that is copied, but without a tuple's header.
    ReferenceDatum,
}

/// What a sort came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The `Memory:` or `Disk:` figure of EXPLAIN ANALYZE.
    pub space_kb: u64,
    pub on_disk: bool,
    pub is_top_n: bool,
    pub runs: u32,
    /// The last of these hands its tuples straight to the caller.
    pub merge_passes: u32,
    pub comparisons: u64,
    /// Those of them that a top-N or a merge makes in its heap.
    pub heap_comparisons: u64,
    /// Each is read back once too.
    pub pages_written: u64,
    usage: Usage,
}

/// What a sort did with memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Usage {
    element: Element,
    allocator: SortAllocator,
    rows: u64,
    /// The copies that were made: how many, their length, and what they took as chunks.
    chunks: u64,
    copied: u64,
    chunk_bytes: u64,
    /// Those freed one by one, rather than with their context.
    chunks_freed: u64,
    /// The bytes of chunks, and the slots, that were in use at once.
    held: u64,
    slots_held: u64,
    /// The array's final length.
    slots: u64,
}

impl Usage {
    /// The bytes of the array that were in use at once.
    fn array(&self) -> u64 {
        self.slots_held * SLOT_BYTES as u64
    }

    /// All that goes through the CPU's caches for one run: the rows, their copies and the array.
    fn footprint(&self) -> u64 {
        let rows = self.copied as f64 * self.slots_held as f64 / self.rows.max(1) as f64;
        rows as u64 + self.held + self.array()
    }
}

impl Summary {
    /// The array is asked for once, and the blocks again for each run.
    fn page_faults(&self, features: &Features, malloc: &mut Malloc) -> u64 {
        let Usage { allocator, held, slots_held, slots, .. } = self.usage;
        let array = |slots: u64| Piece {
            size: slots * SLOT_BYTES as u64,
            touched: slots.min(slots_held) * SLOT_BYTES as u64,
        };
        let mut pieces: Vec<_> = malloc::blocks(features, allocator, held).collect();
        let blocks = pieces.len();
        // With blocks behind it, the array cannot grow where it is, and leaves a copy each time.
        let outgrown = (0..).map(|times| (FIRST_SLOTS as u64) << times);
        pieces
            .extend(outgrown.take_while(|it| blocks > 0 && *it < slots).chain([slots]).map(array));
        malloc.page_faults(&pieces)
            + u64::from(self.runs.saturating_sub(1)) * malloc.page_faults(&pieces[..blocks])
    }
}

pub struct Sort<'f> {
    features: &'f Features,
    element: Element,
    allocator: SortAllocator,
    bound: Option<u64>,
    allowed: i64,
    /// Memory that is not for the tuples: the array, and the tapes' buffers.
    fixed_bytes: i64,
    slots: i64,
    may_grow: bool,
    /// The tuples in memory, what they take there, and what they would take on tape.
    count: i64,
    tuple_bytes: i64,
    tape_bytes: u64,
    /// What will be freed if the sort turns into a heap of the best `bound` tuples.
    beaten_bytes: i64,
    is_top_n: bool,
    heap_changes: u64,
    comparisons: f64,
    tapes: Option<Tapes>,
    usage: Usage,
}

fn n_log_n(count: f64) -> f64 {
    count * libm::log2(count.max(1.0))
}

impl<'f> Sort<'f> {
    /// `types` are the columns that reach the sort. `bound` is LIMIT plus OFFSET, where the planner
    /// passes them down.
    pub fn new(features: &'f Features, work_mem: u64, types: &[Type], bound: Option<u64>) -> Self {
        let element = match (types, features.datum_sorts) {
            (_, DatumSorts::None) => Element::Tuple,
            ([only], _) if only.width().is_some_and(|width| width <= 8) => Element::ValueDatum,
            ([_], DatumSorts::All) => Element::ReferenceDatum,
            _ => Element::Tuple,
        };
        let mut sort = Self {
            features,
            element,
            // Only an AllocSet can reuse the room of a tuple that has been beaten.
            allocator: if bound.is_some() { SortAllocator::Aset } else { features.sort_allocator },
            bound: bound.filter(|bound| *bound <= i32::MAX as u64 / 2),
            allowed: work_mem as i64,
            fixed_bytes: FIRST_SLOTS * SLOT_BYTES,
            slots: FIRST_SLOTS,
            may_grow: true,
            count: 0,
            tuple_bytes: 0,
            tape_bytes: 0,
            beaten_bytes: 0,
            is_top_n: false,
            heap_changes: 0,
            comparisons: 0.0,
            tapes: None,
            usage: Usage::default(),
        };
        sort.fixed_bytes += i64::from(sort.chunk_header(SortAllocator::Aset));
        sort
    }

    /// The length to [`put`](Self::put) for a row.
    #[inline]
    pub fn length_of(&self, types: &[Type], row: &[Value]) -> u32 {
        match self.element {
            Element::Tuple => layout::minimal_tuple_len(types, row) as u32,
            Element::ValueDatum => 8 * u32::from(!row[0].is_null()),
            Element::ReferenceDatum => layout::value_len(&types[0], &row[0]) as u32,
        }
    }

    fn chunk_header(&self, allocator: SortAllocator) -> u32 {
        match allocator {
            SortAllocator::Bump => 0,
            _ if self.features.compact_chunk_headers => 8,
            SortAllocator::Aset => 16,
            SortAllocator::Generation => 24,
        }
    }

    /// `GetMemoryChunkSpace` of the copy of a tuple.
    #[inline]
    fn chunk(&self, length: u32) -> i64 {
        if self.element == Element::ValueDatum || length == 0 {
            return 0;
        }
        let is_pooled = self.allocator == SortAllocator::Aset && length <= LARGEST_POOLED_CHUNK;
        let rounded = if is_pooled { length.next_power_of_two() } else { length };
        i64::from(rounded.next_multiple_of(8) + self.chunk_header(self.allocator))
    }

    /// How many have been put.
    pub fn rows(&self) -> u64 {
        self.usage.rows
    }

    fn used(&self) -> i64 {
        self.fixed_bytes + self.tuple_bytes
    }

    /// Follows `tuplesort_puttuple_common`. With a bound, it serves for that many tuples, and
    /// [`put_beyond_bound`](Self::put_beyond_bound) for the rest.
    #[inline]
    pub fn put(&mut self, length: u32) {
        self.copy(length);
        if self.tapes.is_none() && self.count >= self.slots - 1 && self.may_grow {
            self.grow();
        }
        self.count += 1;
        let header = if self.element == Element::Tuple { UNWRITTEN_HEADER } else { 0 };
        self.tape_bytes += u64::from(length - header + LENGTH_WORD);
        let lacks_memory = self.used() > self.allowed;
        let outgrows = |bound| self.count as u64 > if lacks_memory { bound } else { 2 * bound };
        if self.tapes.is_none() && self.bound.is_some_and(outgrows) {
            self.is_top_n = true;
            self.tuple_bytes -= self.beaten_bytes;
        } else if lacks_memory || self.count >= self.slots {
            self.write_run();
        }
    }

    #[inline]
    fn copy(&mut self, length: u32) {
        let (chunk, usage) = (self.chunk(length), &mut self.usage);
        usage.rows += 1;
        if chunk > 0 {
            usage.chunks += 1;
            usage.copied += u64::from(length);
            usage.chunk_bytes += chunk as u64;
        }
        if self.element == Element::Tuple || self.features.sort_counts_datums {
            self.tuple_bytes += chunk;
        }
    }

    /// Puts a tuple when as many as the bound have been put. If it is among the best so far,
    /// `displaced` is the length of the one that no longer is.
    pub fn put_beyond_bound(&mut self, length: u32, displaced: Option<u32>) {
        let beaten = self.chunk(displaced.unwrap_or(length));
        self.heap_changes += u64::from(displaced.is_some());
        if self.is_top_n {
            self.copy(length);
            self.count += 1;
            self.tuple_bytes -= beaten;
            return;
        }
        if displaced.is_none() || !self.features.top_n_keeps_displaced {
            self.beaten_bytes += beaten;
        }
        self.put(length);
    }

    /// Follows `grow_memtuples`: doubles the array while half the memory is free, and then makes it
    /// as long as tuples like those so far would fill the rest.
    fn grow(&mut self) {
        let (used, free) = (self.used(), self.allowed - self.used());
        self.may_grow = used <= free;
        let factor = if self.may_grow { 2.0 } else { self.allowed as f64 / used as f64 };
        let added = (self.slots as f64 * factor) as i64 - self.slots;
        if added > 0 && added * SLOT_BYTES <= free {
            self.slots += added;
            self.fixed_bytes += added * SLOT_BYTES;
        } else {
            self.may_grow = false;
        }
    }

    /// Follows `inittapes` and `dumptuples`.
    fn write_run(&mut self) {
        let tapes = self.tapes.get_or_insert_with(|| {
            let tapes = Tapes::new(self.allowed as u64, self.features.chained_tape_blocks);
            let buffers = tapes.order() as i64 * i64::from(BLOCK_SIZE);
            self.fixed_bytes += if self.fixed_bytes + buffers < self.allowed { buffers } else { 0 };
            tapes
        });
        tapes.write_run(self.tape_bytes + u64::from(LENGTH_WORD), self.count as u64);
        self.comparisons += n_log_n(self.count as f64);
        (self.count, self.tuple_bytes, self.tape_bytes) = (0, 0, 0);
    }

    /// Follows `tuplesort_performsort` and `tuplesort_get_stats`. `counted` is the comparisons of
    /// one quicksort of all the rows, which those of the runs are taken not to exceed.
    pub fn finish(mut self, counted: Option<u64>) -> Summary {
        if self.tapes.is_some() && self.count > 0 {
            self.write_run();
        }
        if let Some(tapes) = self.tapes.take() {
            let merged = tapes.merge();
            let comparisons =
                merged.comparisons + counted.unwrap_or(u64::MAX).min(self.comparisons as u64);
            return Summary { comparisons, usage: self.usage(merged.runs.into()), ..merged };
        }
        let comparisons = match self.bound.filter(|_| self.is_top_n) {
            // Each tuple meets the worst of the heap, and a winner sinks by two comparisons a level.
            Some(bound) => {
                let levels = libm::log2(bound.max(1) as f64);
                self.count as f64 + 2.0 * levels * (self.heap_changes + bound) as f64
            }
            None => counted.map_or_else(|| n_log_n(self.count as f64), |count| count as f64),
        };
        Summary {
            space_kb: (self.used().max(0) as u64).div_ceil(1024),
            is_top_n: self.is_top_n,
            comparisons: comparisons as u64,
            heap_comparisons: if self.is_top_n { comparisons as u64 } else { 0 },
            usage: self.usage(0),
            ..Summary::default()
        }
    }

    fn usage(&self, runs: u64) -> Usage {
        let Usage { rows, chunks, chunk_bytes, .. } = self.usage;
        let kept = self.bound.filter(|_| self.is_top_n);
        let slots_held = kept.unwrap_or(rows / runs.max(1));
        let chunks_freed = match kept {
            Some(kept) => chunks.saturating_sub(kept),
            None if runs > 0 && self.allocator != SortAllocator::Bump => chunks,
            None => 0,
        };
        Usage {
            element: self.element,
            allocator: self.allocator,
            chunks_freed,
            held: (chunk_bytes as f64 * slots_held as f64 / rows.max(1) as f64) as u64,
            slots_held,
            slots: self.slots as u64,
            ..self.usage
        }
    }
}
