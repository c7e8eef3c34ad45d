//! A load as a row of tiles, each of which starts a page and is [listed](Listed). One tile makes an
//! exact packing. A load that is too long to measure repeats the few that were.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::listed::Listed;
use crate::postgres::ids::{Block, Tid};

#[derive(Debug)]
struct Tile {
    first_block: Block,
    listed: Arc<Listed>,
}

impl Tile {
    fn shifted(&self, tid: Tid) -> Tid {
        Tid { block: self.first_block + tid.block, ..tid }
    }
}

#[derive(Debug)]
pub struct Tiled {
    tiles: Vec<Tile>,
    /// The last tile may have fewer.
    rows_per_tile: u64,
    pages: u32,
}

impl Tiled {
    /// There is at least one.
    pub fn new(listed: impl IntoIterator<Item = Arc<Listed>>) -> Self {
        let mut pages = 0;
        let place = |listed: Arc<Listed>| {
            pages += listed.pages();
            Tile { first_block: pages - listed.pages(), listed }
        };
        let tiles: Vec<_> = listed.into_iter().map(place).collect();
        Self { rows_per_tile: tiles[0].listed.rows(), tiles, pages }
    }

    pub fn pages(&self) -> u32 {
        self.pages
    }

    /// A row's tile, and its number there.
    #[inline]
    fn of_row(&self, row: u64) -> (&Tile, u64) {
        (&self.tiles[(row / self.rows_per_tile) as usize], row % self.rows_per_tile)
    }

    /// A page's tile, and that tile's first row.
    #[inline]
    fn of_block(&self, block: Block) -> (&Tile, u64) {
        let at = self.tiles.partition_point(|tile| tile.first_block <= block) - 1;
        (&self.tiles[at], at as u64 * self.rows_per_tile)
    }

    #[inline]
    pub fn tid(&self, row: u64) -> Tid {
        let (tile, row) = self.of_row(row);
        tile.shifted(tile.listed.tid(row))
    }

    #[inline]
    pub fn row_at(&self, tid: Tid) -> Option<u64> {
        let (tile, first_row) = self.of_block(tid.block);
        Some(first_row + tile.listed.row_at(Tid { block: tid.block - tile.first_block, ..tid })?)
    }

    #[inline]
    pub fn length(&self, row: u64) -> u32 {
        let (tile, row) = self.of_row(row);
        tile.listed.length(row)
    }

    #[inline]
    pub fn contents(&self, block: Block) -> (u16, u16) {
        let (tile, _) = self.of_block(block);
        tile.listed.contents(block - tile.first_block)
    }

    pub fn bounds(&self, rows: Range<u64>) -> RangeInclusive<Tid> {
        let ((first, start), (last, end)) = (self.of_row(rows.start), self.of_row(rows.end - 1));
        let is_one = std::ptr::eq(first, last);
        let low = first.listed.bounds(start..if is_one { end + 1 } else { first.listed.rows() });
        let high = if is_one { low.clone() } else { last.listed.bounds(0..end + 1) };
        first.shifted(*low.start())..=last.shifted(*high.end())
    }

    /// Repeated tiles do not say where their own rows would have gone, so those keep their order.
    pub fn scan_order(&self) -> Option<Vec<u32>> {
        if let [only] = &self.tiles[..] { only.listed.scan_order() } else { None }
    }
}
