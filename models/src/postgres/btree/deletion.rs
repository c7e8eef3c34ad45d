//! Making room on a full leaf by deleting from it: follows `_bt_simpledel_pass`,
//! `_bt_bottomupdel_pass` and, on the heap's side, `heap_index_delete_tuples`.

use std::cmp::Reverse;
use std::hint::select_unpredictable;

use arrayvec::ArrayVec;

use super::BTree;
use super::insert::Insertion;
use super::key::Shape;
use super::page::{Page, TID_BYTES};
use crate::postgres::ids::{BLOCK_SIZE, Block, LINE_POINTER, Tid};

/// The most heap pages that one bottom-up pass reads.
const MAX_HEAP_PAGES: usize = 6;
/// Heap pages no further apart than this count as neighbours, which are cheap to read.
const NEIGHBOUR_DISTANCE: u32 = 3;

/// What index deletion asks of the table.
pub trait HeapProbe {
    /// Notes that the heap page is read and share-locked. Questions about its TIDs follow, in order.
    fn visit(&mut self, block: Block);

    /// Whether every version in the HOT chain that starts here is dead to all transactions.
    fn is_dead(&mut self, tid: Tid) -> bool;
}

impl BTree {
    /// Deletes a leaf's killed tuples, and says whether it had any.
    pub(super) fn delete_killed(&mut self, leaf: Block, new: &mut Insertion<'_>) -> bool {
        let page = self.store.page_mut(leaf);
        if !page.has_killed() {
            return false;
        }
        let mut extra = Vec::new();
        if self.rules.simple_deletion_extras {
            extra = dead_on_the_same_heap_pages(page, new);
        } else if self.rules.conflict_horizon_on_primary && self.rules.standby_info {
            blocks_of_killed(page, None).into_iter().for_each(|block| new.heap.visit(block));
        }
        let removal =
            page.remove_tids(|_, item, tid| item.dead || extra.binary_search(&tid).is_ok());
        new.log.push(self.delete_record(leaf, removal));
        true
    }

    /// Looks for old versions among a leaf's duplicates, and says whether that was enough to make
    /// deduplication pointless.
    pub(super) fn delete_bottom_up(&mut self, leaf: Block, new: &mut Insertion<'_>) -> bool {
        let needed = new.bytes + LINE_POINTER;
        let page = self.store.page_mut(leaf);
        let duplicates = duplicates(&self.shape, page);
        let mut dead = ask_heap(page, &duplicates, needed.max(BLOCK_SIZE / 16), new.heap);
        if !dead.is_empty() {
            dead.sort_unstable();
            let removal = page.remove_tids(|_, _, tid| dead.binary_search(&tid).is_ok());
            new.log.push(self.delete_record(leaf, removal));
        }
        !duplicates.contains(&true) || self.store.view(leaf).free() >= needed.max(BLOCK_SIZE / 24)
    }
}

/// Follows `_bt_deadblocks`: the heap pages that killed tuples point to and one more, in order.
fn blocks_of_killed(page: &Page, also: Option<Block>) -> Vec<Block> {
    let killed = (0..page.len()).filter(|at| page.items()[*at].dead);
    let mut blocks: Vec<Block> =
        killed.flat_map(|at| page.tids(at)).map(|tid| tid.block).chain(also).collect();
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}

/// The heap pages of killed tuples must be read anyway, and the new row's is at hand, so it is
/// nearly free to ask about the leaf's other TIDs there. Returns the dead ones, in order.
fn dead_on_the_same_heap_pages(page: &Page, new: &mut Insertion<'_>) -> Vec<Tid> {
    let blocks = blocks_of_killed(page, Some(new.tid.block));
    let mut nearby: Vec<(Tid, bool)> = (0..page.len())
        .flat_map(|at| page.tids(at).iter().map(move |tid| (*tid, page.items()[at].dead)))
        .filter(|(tid, _)| blocks.binary_search(&tid.block).is_ok())
        .collect();
    nearby.sort_unstable();
    let mut dead = Vec::new();
    for group in nearby.chunk_by(|a, b| a.0.block == b.0.block) {
        new.heap.visit(group[0].0.block);
        let unknown = group.iter().filter(|(_, killed)| !killed).map(|(tid, _)| *tid);
        dead.extend(unknown.filter(|tid| new.heap.is_dead(*tid)));
    }
    dead
}

/// For each of a leaf's tuples, whether another has its key. It is then probably an old version.
fn duplicates(shape: &Shape, page: &Page) -> Vec<bool> {
    let mut duplicates = vec![false; page.len()];
    for at in 1..page.len() {
        duplicates[at] = page.same_key(shape, at - 1, at);
        duplicates[at - 1] |= duplicates[at];
    }
    duplicates
}

/// The heap page for which a duplicate counts as promising: the one that it mostly points to.
fn main_block(tids: &[Tid]) -> Option<Block> {
    let middle = tids[tids.len() / 2].block;
    (tids[0].block == middle || tids[tids.len() - 1].block == middle).then_some(middle)
}

/// How many of a leaf's TIDs point to one heap page, and how many of them are promising.
#[derive(Clone, Copy, Default)]
struct Tally {
    block: Block,
    all: u16,
    promising: u16,
}

/// A tally for each heap page, in no order.
fn tally(page: &Page, duplicates: &[bool]) -> Vec<Tally> {
    let most = page.len() + page.posted_tids().len();
    // A hash table of places in `tallies`, whose first stands for a free slot.
    let mut places = vec![0_u16; (4 * most).next_power_of_two()];
    let (mut tallies, mut count) = (vec![Tally::default(); 1 + most], 0);
    let mask = places.len() - 1;
    for (at, is_duplicate) in duplicates.iter().enumerate() {
        let mut promising = is_duplicate.then(|| main_block(page.tids(at))).flatten();
        for &Tid { block, .. } in page.tids(at) {
            let mut slot = (block.wrapping_mul(0x9E37_79B9) >> 16) as usize & mask;
            while (places[slot] != 0) & (tallies[usize::from(places[slot])].block != block) {
                slot = (slot + 1) & mask;
            }
            let is_new = places[slot] == 0;
            count += u16::from(is_new);
            places[slot] = select_unpredictable(is_new, count, places[slot]);
            let tally = &mut tallies[usize::from(places[slot])];
            (tally.block, tally.all) = (block, tally.all + 1);
            tally.promising += u16::from(promising.take_if(|main| *main == block).is_some());
        }
    }
    tallies.truncate(1 + usize::from(count));
    tallies.swap_remove(0);
    tallies
}

/// The heap pages that are most worth reading, best first.
fn best_heap_pages(tallies: &[Tally]) -> impl Iterator<Item = Block> {
    // Counts are rounded up to powers of two, so that small differences leave the block order alone.
    let rounded = |count: u16| count.next_power_of_two();
    let mut best = ArrayVec::<_, { MAX_HEAP_PAGES + 1 }>::new();
    for &Tally { block, all, promising } in tallies {
        let rank = (rounded(promising.max(4)), rounded(all), Reverse(block));
        if best.get(MAX_HEAP_PAGES - 1).is_none_or(|last| *last < rank) {
            best.insert(best.partition_point(|other| *other > rank), rank);
            best.truncate(MAX_HEAP_PAGES);
        }
    }
    best.into_iter().map(|(_, _, Reverse(block))| block)
}

/// A leaf's TIDs on one heap page, in order, each with the bytes that deleting it would free.
fn tids_on(page: &Page, block: Block) -> Vec<(Tid, u32)> {
    let plain = page.items().iter().filter(|item| item.tid.block == block && item.link == 0);
    let posted = page.posted_tids().iter().filter(|tid| tid.block == block);
    let plain = plain.map(|item| (item.tid, item.key_bytes() + LINE_POINTER));
    let mut tids: Vec<_> = plain.chain(posted.map(|tid| (*tid, TID_BYTES))).collect();
    tids.sort_unstable();
    tids
}

/// Reads the most promising heap pages until enough is freed or one of them yields nothing. Each
/// page that is not next to those before it halves what counts as enough.
fn ask_heap(
    page: &Page,
    duplicates: &[bool],
    mut enough: u32,
    heap: &mut dyn HeapProbe,
) -> Vec<Tid> {
    let (mut dead, mut freed) = (Vec::new(), 0);
    let (mut previous, mut neighbours) = (None, true);
    for block in best_heap_pages(&tally(page, duplicates)) {
        neighbours &= previous.is_none_or(|before| block.abs_diff(before) <= NEIGHBOUR_DISTANCE);
        previous = Some(block);
        if !neighbours {
            enough /= 2;
        }
        heap.visit(block);
        let freed_before = freed;
        for (tid, worth) in tids_on(page, block).into_iter().filter(|(tid, _)| heap.is_dead(*tid)) {
            dead.push(tid);
            freed += worth;
        }
        if freed == freed_before || freed >= enough {
            break;
        }
    }
    dead
}
