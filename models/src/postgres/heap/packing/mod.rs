//! Where a bulk load puts each of its rows, which are numbered from 0.

mod listed;
mod stepped;
mod tiled;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use listed::Listed;
pub use stepped::LengthStep;
use stepped::Stepped;
use tiled::Tiled;

use super::{FreeSpaceMap, Page};
use crate::postgres::ids::{Block, Tid};

/// The methods that take `rows` answer for a load of so many.
#[derive(Clone, Debug)]
pub struct Packing(Form);

#[derive(Clone, Debug)]
enum Form {
    Stepped(Stepped),
    Tiled(Arc<Tiled>),
}

impl Default for Packing {
    fn default() -> Self {
        Self(Form::Stepped(Stepped::default()))
    }
}

impl Packing {
    /// For rows none of which is shorter than the one before. `lengths` starts at row 0.
    pub fn new(lengths: &[LengthStep], fillfactor: u32) -> Self {
        Self(Form::Stepped(Stepped::new(lengths, fillfactor)))
    }

    /// For any rows, each with its length in words of eight bytes. A load that has a `map` records
    /// there what it leaves free on a page, and goes back with a row that fits.
    pub fn listed(words: Vec<u8>, fillfactor: u32, map: Option<&mut FreeSpaceMap>) -> Self {
        Self(Form::Tiled(Arc::new(Tiled::new([Arc::new(Listed::new(words, fillfactor, map))]))))
    }

    /// For rows that are taken to be like `samples`: the lengths of some rows as above, and how many
    /// times running they are repeated. Only the last sample may be shorter than the others.
    pub fn repeated(samples: Vec<(Vec<u8>, u64)>, fillfactor: u32, uses_map: bool) -> Self {
        let tiles = samples.into_iter().flat_map(|(words, times)| {
            let map = &mut FreeSpaceMap::default();
            let listed = Listed::new(words, fillfactor, uses_map.then_some(map));
            std::iter::repeat_n(Arc::new(listed), times as usize)
        });
        Self(Form::Tiled(Arc::new(Tiled::new(tiles))))
    }

    #[inline]
    pub fn tid(&self, row: u64) -> Tid {
        match &self.0 {
            Form::Stepped(stepped) => stepped.tid(row),
            Form::Tiled(tiled) => tiled.tid(row),
        }
    }

    /// The row at `tid`, which may lie beyond the end of the load.
    #[inline]
    pub fn row_at(&self, tid: Tid) -> Option<u64> {
        match &self.0 {
            Form::Stepped(it) => it.rows_on(tid.block).nth(usize::from(tid.offset).checked_sub(1)?),
            Form::Tiled(tiled) => tiled.row_at(tid),
        }
    }

    /// A row's aligned length.
    #[inline]
    pub fn length(&self, row: u64) -> u32 {
        match &self.0 {
            Form::Stepped(stepped) => stepped.length(row),
            Form::Tiled(tiled) => tiled.length(row),
        }
    }

    pub fn pages(&self, rows: u64) -> u32 {
        match &self.0 {
            Form::Stepped(it) => rows.checked_sub(1).map_or(0, |last| it.tid(last).block + 1),
            Form::Tiled(tiled) => tiled.pages(),
        }
    }

    /// How many tuples one of the load's pages has, and what they take.
    #[inline]
    pub fn contents(&self, block: Block, rows: u64) -> (u16, u16) {
        match &self.0 {
            Form::Stepped(stepped) => {
                let on_page = stepped.rows_on(block);
                let on_page = on_page.start..on_page.end.min(rows);
                ((on_page.end - on_page.start) as u16, stepped.bytes(on_page) as u16)
            }
            Form::Tiled(tiled) => tiled.contents(block),
        }
    }

    /// Up to which page those from `block` on are known to be filled alike.
    pub fn alike_until(&self, block: Block, rows: u64) -> Block {
        match &self.0 {
            Form::Stepped(it) => it.end_of_stretch(block).min(it.tid(rows).block),
            Form::Tiled(_) => block,
        }
    }

    /// Records what is left on every page but the last, as the insertions that moved on did.
    pub fn record_full_pages(&self, rows: u64, map: &mut FreeSpaceMap) {
        for block in 0..self.pages(rows).saturating_sub(1) {
            let (line_pointers, tuple_bytes) = self.contents(block, rows);
            map.record(block, Page { line_pointers, tuple_bytes, ..Page::default() }.free_space());
        }
    }

    /// The least and the greatest TID of these rows, of which there is at least one.
    pub fn bounds(&self, rows: Range<u64>) -> RangeInclusive<Tid> {
        match &self.0 {
            Form::Stepped(stepped) => stepped.tid(rows.start)..=stepped.tid(rows.end - 1),
            Form::Tiled(tiled) => tiled.bounds(rows),
        }
    }

    /// The rows in the order that a scan meets them, unless that is the order they came in.
    pub fn scan_order(&self) -> Option<Vec<u32>> {
        match &self.0 {
            Form::Stepped(_) => None,
            Form::Tiled(tiled) => tiled.scan_order(),
        }
    }
}
