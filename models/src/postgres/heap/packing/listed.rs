//! Where a bulk load puts rows of any lengths, found by placing each in turn.
//!
//! A short row may go back to a page that a long one did not fit on. What is kept is a byte for each
//! row, and each run of rows that went to one page together.

use std::ops::{Range, RangeInclusive};

use crate::postgres::heap::{FreeSpaceMap, Page, space_wanted};
use crate::postgres::ids::{Block, Tid};

const WORD: u32 = 8;

#[derive(Clone, Copy, Debug)]
struct Run {
    first_row: u32,
    block: Block,
    first_offset: u16,
    rows: u16,
}

impl Run {
    fn tid(&self, row: u64) -> Tid {
        let offset = self.first_offset + (row - u64::from(self.first_row)) as u16;
        Tid { block: self.block, offset }
    }

    fn rows(&self) -> Range<u32> {
        self.first_row..self.first_row + u32::from(self.rows)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Filled {
    /// Where the page's runs begin in `by_page`.
    first_run: u32,
    rows: u16,
    bytes: u16,
}

impl Filled {
    fn free_space(self) -> u32 {
        Page { line_pointers: self.rows, tuple_bytes: self.bytes, ..Page::default() }.free_space()
    }
}

#[derive(Debug)]
pub struct Listed {
    words: Vec<u8>,
    /// In the order of the rows.
    runs: Vec<Run>,
    /// The places in `runs`, in the order of the TIDs.
    by_page: Vec<u32>,
    pages: Vec<Filled>,
}

impl Listed {
    /// Follows `RelationGetBufferForTuple`.
    pub fn new(words: Vec<u8>, fillfactor: u32, mut map: Option<&mut FreeSpaceMap>) -> Self {
        assert!(u32::try_from(words.len()).is_ok(), "rows are numbered in 32 bits");
        let (mut runs, mut pages, mut block) = (Vec::<Run>::new(), vec![Filled::default()], 0);
        for (row, length) in (0..).zip(words.iter().map(|words| u32::from(*words) * WORD)) {
            let wanted = space_wanted(length, fillfactor);
            while pages[block as usize].free_space() < wanted {
                let found = map.as_mut().and_then(|map| {
                    map.record(block, pages[block as usize].free_space());
                    map.search(wanted, Some(block))
                });
                block = found.unwrap_or_else(|| {
                    pages.push(Filled::default());
                    pages.len() as Block - 1
                });
            }
            let page = &mut pages[block as usize];
            (page.rows, page.bytes) = (page.rows + 1, page.bytes + length as u16);
            match runs.last_mut() {
                Some(run) if run.block == block => run.rows += 1,
                _ => runs.push(Run { first_row: row, block, first_offset: page.rows, rows: 1 }),
            }
        }
        let mut by_page: Vec<u32> = (0..runs.len() as u32).collect();
        by_page.sort_by_key(|at| runs[*at as usize].block);
        for (place, at) in by_page.iter().enumerate().rev() {
            pages[runs[*at as usize].block as usize].first_run = place as u32;
        }
        Self { words, runs, by_page, pages }
    }

    pub fn rows(&self) -> u64 {
        self.words.len() as u64
    }

    pub fn pages(&self) -> u32 {
        self.pages.len() as u32
    }

    #[inline]
    pub fn contents(&self, block: Block) -> (u16, u16) {
        let page = self.pages[block as usize];
        (page.rows, page.bytes)
    }

    #[inline]
    pub fn length(&self, row: u64) -> u32 {
        u32::from(self.words[row as usize]) * WORD
    }

    /// The run that has this row, and those after it.
    #[inline]
    fn runs_from(&self, row: u64) -> &[Run] {
        &self.runs[self.runs.partition_point(|run| u64::from(run.first_row) <= row) - 1..]
    }

    #[inline]
    pub fn tid(&self, row: u64) -> Tid {
        self.runs_from(row)[0].tid(row)
    }

    #[inline]
    pub fn row_at(&self, Tid { block, offset }: Tid) -> Option<u64> {
        let page = self.pages.get(block as usize).filter(|it| (1..=it.rows).contains(&offset))?;
        let mut runs = self.by_page[page.first_run as usize..].iter();
        let run = runs.find_map(|at| {
            Some(&self.runs[*at as usize]).filter(|run| offset < run.first_offset + run.rows)
        })?;
        Some(u64::from(run.first_row) + u64::from(offset - run.first_offset))
    }

    /// It may be wider than the rows, by parts of their first and last runs.
    pub fn bounds(&self, rows: Range<u64>) -> RangeInclusive<Tid> {
        let runs = self.runs_from(rows.start).iter();
        let runs = runs.take_while(|run| u64::from(run.first_row) < rows.end);
        let ends =
            runs.flat_map(|run| [run.first_row, run.rows().end - 1].map(|it| run.tid(it.into())));
        let first = self.tid(rows.start);
        ends.fold(first..=first, |all, tid| tid.min(*all.start())..=tid.max(*all.end()))
    }

    pub fn scan_order(&self) -> Option<Vec<u32>> {
        let rows = || self.by_page.iter().flat_map(|at| self.runs[*at as usize].rows()).collect();
        (!self.by_page.is_sorted()).then(rows)
    }
}
