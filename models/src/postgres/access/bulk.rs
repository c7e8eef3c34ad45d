//! What a bulk load remembers from one insertion to the next, after `BulkInsertState`.

use std::collections::VecDeque;
use std::ops::Range;

use crate::postgres::Backend;
use crate::postgres::buffer::Ring;
use crate::postgres::heap::reserved_space;
use crate::postgres::ids::{BLOCK_SIZE, Block, LINE_POINTER, PAGE_HEADER, max_align};

const MOST_PAGES: u32 = 64;
const PINS_TAKEN_AS_HELD: u32 = 8;

pub struct BulkInsert {
    pub(super) ring: Ring,
    pub uses_map: bool,
    /// The lengths of the tuples that are in hand, starting with the next to be inserted.
    pub lengths: VecDeque<u32>,
    /// The pages that it has added and not yet used.
    pub(super) spare: Range<Block>,
    /// How many pages it has added, if it ever adds several at once.
    extended_by: Option<u32>,
    most_pages: u32,
}

impl BulkInsert {
    pub fn new(me: &Backend<'_>, uses_map: bool, extends_ahead: bool) -> Self {
        let (ring, extended_by) = (Ring::for_load(&me.db().buffers), extends_ahead.then_some(0));
        let (lengths, most_pages) = (VecDeque::new(), Self::most_pages(me));
        Self { ring, uses_map, lengths, spare: 0..0, extended_by, most_pages }
    }

    /// Follows `LimitAdditionalPins`: the pages that are added at once are pinned at once, and a
    /// backend may pin only its share of shared buffers.
    pub fn most_pages(me: &Backend<'_>) -> u32 {
        me.server.config.pin_share.saturating_sub(PINS_TAKEN_AS_HELD).clamp(1, MOST_PAGES)
    }

    /// Follows `RelationAddBlocks`: a load adds what its rows in hand want, or doubles what it has
    /// `added` already. So a table can end in empty pages.
    pub fn extension(wanted: u32, added: u32, most_pages: u32) -> u32 {
        wanted.max(added).min(most_pages)
    }

    /// How many pages to add after `first`, and how many of those to keep out of the map.
    pub(super) fn plan_extension(&mut self, first: Block, fillfactor: u32) -> (u32, u32) {
        let (Some(added), wanted) = (self.extended_by, self.pages_wanted(fillfactor)) else {
            return (0, 0);
        };
        let pages = Self::extension(wanted, added, self.most_pages);
        (self.extended_by, self.spare) = (Some(added + pages), first + 1..first + pages);
        (pages - 1, if self.uses_map { wanted - 1 } else { pages })
    }

    /// Follows `heap_multi_insert_pages`.
    fn pages_wanted(&self, fillfactor: u32) -> u32 {
        let room = BLOCK_SIZE - PAGE_HEADER - reserved_space(fillfactor);
        let sizes = self.lengths.iter().map(|length| LINE_POINTER + max_align(*length));
        let add = |(pages, used): (u32, u32), size| match used + size {
            used if used <= room || used == size => (pages, used),
            _ => (pages + 1, size),
        };
        sizes.fold((1, 0), add).0
    }
}
