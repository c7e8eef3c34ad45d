//! The closed form of vacuum over pages that are still a bulk load's recipe.
//!
//! Such pages are alike, so with the clock off one of a run goes the ordinary way and what happened
//! to it is repeated for the rest. A run ends where a page of either map does, since the first
//! change to a map page may log its image.

use std::ops::Range;

use super::Vacuuming;
use crate::postgres::Database;
use crate::postgres::datum::SqlError;
use crate::postgres::heap::{FreeSpaceMap, Page};
use crate::postgres::ids::{Block, RelationId};

/// Everything about an untouched page that what vacuum does to it depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    all_visible: bool,
    all_frozen: bool,
    is_dirty: bool,
    logged_after: u32,
}

/// `None` unless the page is untouched.
#[inline]
fn state(db: &Database, table: RelationId, block: Block) -> Option<State> {
    let relation = db.relation(table);
    let (heap, slot) = (relation.heap(), relation.pages[block as usize]);
    heap.changed_page(block).is_none().then(|| State {
        all_visible: heap.is_all_visible(block),
        all_frozen: heap.all_frozen.contains(block as usize),
        is_dirty: slot.buffer.is_some_and(|buffer| db.buffers.get(buffer).dirty),
        logged_after: slot.logged_after,
    })
}

impl Vacuuming<'_, '_> {
    /// Scans the first of `blocks`, and perhaps more. Returns the block to go on from.
    pub(super) async fn scan_from(&mut self, blocks: Range<Block>) -> Result<Block, SqlError> {
        let (first, sample) = (blocks.start, blocks.start + 1);
        let end = if self.takes_runs { self.end_of_run(blocks) } else { sample };
        self.scan_page(first).await?;
        if end <= sample + 1 {
            return Ok(sample);
        }
        let (wal, live_tuples) = (self.me.db().wal.clone(), self.live_tuples);
        self.scan_page(sample).await?;
        let db = &mut *self.me.db_mut();
        let Some(after) = state(db, self.table.id, sample) else {
            self.takes_runs = false; // Not everyone can see the load, so each page needs its hints.
            return Ok(sample + 1);
        };
        let rest = sample + 1..end;
        db.wal.repeat_since(&wal, rest.len() as u64);
        self.live_tuples += (self.live_tuples - live_tuples) * rest.len() as u64;
        self.scanned_pages += rest.len() as u32;
        self.nonempty_pages = end;
        db.pass_through(self.table.id, rest.clone(), self.ring.as_mut());
        leave_as(db, self.table.id, rest, after);
        Ok(end)
    }

    /// Where the pages stop being full, untouched, and in the same state as the first.
    fn end_of_run(&self, blocks: Range<Block>) -> Block {
        let (db, table, first) = (self.me.db(), self.table.id, blocks.start);
        let (Some(recipe), Some(like)) =
            (db.relation(table).heap().recipe(), state(&db, table, first))
        else {
            return first;
        };

        let map_ends = [FreeSpaceMap::BLOCKS_PER_PAGE, self.me.blocks_per_map_page()]
            .map(|per_page| (first + 1).next_multiple_of(per_page));
        let end = map_ends.into_iter().fold(blocks.end.min(recipe.alike_until(first)), Block::min);
        (first..end).find(|block| state(&db, table, *block) != Some(like)).unwrap_or(end)
    }
}

fn leave_as(db: &mut Database, table: RelationId, blocks: Range<Block>, state: State) {
    let relation = &mut db.relations[table.index()];
    for slot in &mut relation.pages[blocks.start as usize..blocks.end as usize] {
        slot.logged_after = state.logged_after;
        slot.buffer.filter(|_| state.is_dirty).inspect(|buffer| db.buffers.mark_dirty(*buffer));
    }
    let heap = relation.heap_mut();
    let free = heap.with_page(blocks.start, Page::free_space);
    heap.free_space.record_all(blocks.clone(), free);
    heap.mark_all_visible(blocks, state.all_frozen);
}
