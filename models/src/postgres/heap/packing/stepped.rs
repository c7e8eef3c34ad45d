//! Where a bulk load puts each row, when no row is shorter than the one before it.
//!
//! Such rows never go back to a page that an earlier one did not fit on. So the table is a few
//! stretches of equal pages, with a page of mixed lengths wherever the length steps up.

use std::ops::Range;
use std::sync::Arc;

use crate::postgres::heap::{MAX_LINE_POINTERS, rows_per_page, space_wanted};
use crate::postgres::ids::{BLOCK_SIZE, Block, LINE_POINTER, PAGE_HEADER, Tid, max_align};

/// From this row on, tuples have this length.
pub type LengthStep = (u64, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    first_row: u64,
    first_block: Block,
    rows_per_page: u16,
}

/// The last stretch has no end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stepped {
    stretches: Arc<[Stretch]>,
    lengths: Arc<[LengthStep]>,
}

impl Stepped {
    /// `lengths` starts at row 0, and both rows and lengths ascend.
    pub fn new(lengths: &[LengthStep], fillfactor: u32) -> Self {
        let lengths = lengths.iter().map(|(row, length)| (*row, max_align(*length))).collect();
        let packing = Self { stretches: Arc::default(), lengths };
        let (mut stretches, mut first_row, mut first_block) = (Vec::new(), 0, 0);
        loop {
            let per_page = rows_per_page(packing.length(first_row), fillfactor);
            let step = packing.lengths.iter().find(|(row, _)| *row > first_row);
            let (pages, rows_per_page) =
                match step.map(|(row, _)| (row - first_row) / u64::from(per_page)) {
                    Some(0) => (Some(1), packing.fill_page(first_row, fillfactor)),
                    pages => (pages, per_page),
                };
            stretches.push(Stretch { first_row, first_block, rows_per_page });
            let Some(pages) = pages else { return Self { stretches: stretches.into(), ..packing } };
            first_row += pages * u64::from(rows_per_page);
            first_block += pages as Block;
        }
    }

    /// How many rows from `first_row` on fit on one page.
    fn fill_page(&self, first_row: u64, fillfactor: u32) -> u16 {
        let mut free = BLOCK_SIZE - PAGE_HEADER;
        let fits = |place: &u16| {
            let length = self.length(first_row + u64::from(*place));
            let fits = free >= LINE_POINTER + space_wanted(length, fillfactor);
            free = free.saturating_sub(LINE_POINTER + length);
            fits
        };
        (0..MAX_LINE_POINTERS).take_while(fits).count() as u16
    }

    #[inline]
    fn stretch(&self, has_begun: impl Fn(&Stretch) -> bool) -> Stretch {
        match *self.stretches {
            [only] => only,
            _ => self.stretches[self.stretches.partition_point(has_begun) - 1],
        }
    }

    #[inline]
    pub fn tid(&self, row: u64) -> Tid {
        let stretch = self.stretch(|stretch| stretch.first_row <= row);
        let (row, per_page) = (row - stretch.first_row, u64::from(stretch.rows_per_page));
        Tid {
            block: stretch.first_block + (row / per_page) as Block,
            offset: 1 + (row % per_page) as u16,
        }
    }

    /// The rows that a long enough load puts on a page.
    #[inline]
    pub fn rows_on(&self, block: Block) -> Range<u64> {
        let stretch = self.stretch(|stretch| stretch.first_block <= block);
        let per_page = u64::from(stretch.rows_per_page);
        let first = stretch.first_row + u64::from(block - stretch.first_block) * per_page;
        first..first + per_page
    }

    /// The first page after `block` that is filled differently.
    pub fn end_of_stretch(&self, block: Block) -> Block {
        let mut starts = self.stretches.iter().map(|stretch| stretch.first_block);
        starts.find(|start| *start > block).unwrap_or(Block::MAX)
    }

    /// A row's aligned length.
    #[inline]
    pub fn length(&self, row: u64) -> u32 {
        self.lengths[self.lengths.partition_point(|(first, _)| *first <= row) - 1].1
    }

    /// What these rows' tuples take on their page.
    #[inline]
    pub fn bytes(&self, rows: Range<u64>) -> u32 {
        let length = self.length(rows.start);
        match rows.end.saturating_sub(rows.start) {
            0 => 0,
            count if length == self.length(rows.end - 1) => count as u32 * length,
            _ => rows.map(|row| self.length(row)).sum(),
        }
    }
}
