//! Making room on a full leaf by deleting from it: follows `_bt_simpledel_pass`,
//! `_bt_bottomupdel_pass` and, on the heap's side, `heap_index_delete_tuples`.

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
    /// Notes that the heap page is read and share-locked. Questions about its TIDs follow.
    fn visit(&mut self, block: Block);

    /// Whether every version in the HOT chain that starts here is dead to all transactions.
    fn is_dead(&mut self, tid: Tid) -> bool;
}

/// A TID that bottom-up deletion could ask about.
#[derive(Clone, Copy, Debug)]
struct Suspect {
    tid: Tid,
    /// Whether it is a duplicate, and so probably an old version.
    promising: bool,
    /// Bytes that deleting it would free.
    worth: u32,
}

impl BTree {
    /// Deletes a leaf's killed tuples, and says whether it had any.
    pub(super) fn delete_killed(&mut self, leaf: Block, new: &mut Insertion<'_>) -> bool {
        let page = self.store.page_mut(leaf);
        if !page.items().iter().any(|item| item.dead) {
            return false;
        }
        let killed: Vec<bool> = page.items().iter().map(|item| item.dead).collect();
        let mut extra = Vec::new();
        if self.rules.simple_deletion_extras {
            extra = dead_on_the_same_heap_pages(page, new);
        } else if self.rules.conflict_horizon_on_primary && self.rules.standby_info {
            blocks_of_killed(page, None).into_iter().for_each(|block| new.heap.visit(block));
        }
        let removal = page.remove_tids(|at, tid| killed[at] || extra.binary_search(&tid).is_ok());
        new.log.push(self.delete_record(leaf, removal));
        true
    }

    /// Looks for old versions among a leaf's duplicates, and says whether that was enough to make
    /// deduplication pointless.
    pub(super) fn delete_bottom_up(&mut self, leaf: Block, new: &mut Insertion<'_>) -> bool {
        let needed = new.bytes + LINE_POINTER;
        let page = self.store.page_mut(leaf);
        let (mut suspects, has_duplicates) = suspects(&self.shape, page);
        let mut dead = ask_heap(&mut suspects, needed.max(BLOCK_SIZE / 16), new.heap);
        if !dead.is_empty() {
            dead.sort_unstable();
            let removal = page.remove_tids(|_, tid| dead.binary_search(&tid).is_ok());
            new.log.push(self.delete_record(leaf, removal));
        }
        !has_duplicates || self.store.view(leaf).free() >= needed.max(BLOCK_SIZE / 24)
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

/// Every TID of a leaf, and whether any two of its tuples have the same key.
fn suspects(shape: &Shape, page: &Page) -> (Vec<Suspect>, bool) {
    let mut suspects = Vec::with_capacity(page.len());
    let (mut has_duplicates, mut equals_previous) = (false, false);
    for at in 0..page.len() {
        let equals_next = at + 1 < page.len() && shape.same_key(page.key(at), page.key(at + 1));
        let duplicate = equals_previous || equals_next;
        has_duplicates |= duplicate;
        equals_previous = equals_next;
        match page.tids(at) {
            &[tid] => {
                suspects.push(Suspect { tid, promising: duplicate, worth: page.footprint(at) })
            }
            list => {
                // A list counts once, for the heap page that it mostly points to.
                let middle = list[list.len() / 2].block;
                let main = [0, list.len() - 1].into_iter().find(|end| list[*end].block == middle);
                suspects.extend(list.iter().enumerate().map(|(position, &tid)| {
                    let promising = duplicate && main == Some(position);
                    Suspect { tid, promising, worth: TID_BYTES }
                }));
            }
        }
    }
    (suspects, has_duplicates)
}

/// Reads the most promising heap pages until enough is freed or one of them yields nothing. Each
/// page that is not next to those before it halves what counts as enough.
fn ask_heap(suspects: &mut [Suspect], mut enough: u32, heap: &mut dyn HeapProbe) -> Vec<Tid> {
    suspects.sort_unstable_by_key(|suspect| suspect.tid);
    // Counts are rounded up to powers of two, so that small differences leave the block order alone.
    let rank = |page: &[Suspect]| {
        let promising = page.iter().filter(|suspect| suspect.promising).count();
        (promising.max(4).next_power_of_two(), page.len().next_power_of_two())
    };
    let mut best = ArrayVec::<(_, &[Suspect]), { MAX_HEAP_PAGES + 1 }>::new();
    for page in suspects.chunk_by(|a, b| a.tid.block == b.tid.block) {
        let rank = rank(page);
        if best.get(MAX_HEAP_PAGES - 1).is_none_or(|(last, _)| *last < rank) {
            best.insert(best.partition_point(|(other, _)| *other >= rank), (rank, page));
            best.truncate(MAX_HEAP_PAGES);
        }
    }

    let (mut dead, mut freed) = (Vec::new(), 0);
    let (mut previous, mut neighbours) = (None, true);
    for (_, page) in best {
        let block = page[0].tid.block;
        neighbours &= previous.is_none_or(|before| block.abs_diff(before) <= NEIGHBOUR_DISTANCE);
        previous = Some(block);
        if !neighbours {
            enough /= 2;
        }
        heap.visit(block);
        let freed_before = freed;
        for suspect in page.iter().filter(|suspect| heap.is_dead(suspect.tid)) {
            dead.push(suspect.tid);
            freed += suspect.worth;
        }
        if freed == freed_before || freed >= enough {
            break;
        }
    }
    dead
}
