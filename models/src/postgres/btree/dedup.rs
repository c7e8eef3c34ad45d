//! Deduplication: follows `_bt_dedup_pass`, which merges equal keys into posting lists.

use super::BTree;
use super::insert::Insertion;
use super::page::{CAPACITY, PIVOT_TID_BYTES, max_tuple_bytes, posting_bytes};
use super::split_point::SINGLE_VALUE_FILLFACTOR;
use crate::postgres::ids::{Block, LINE_POINTER};

/// A list of fewer TIDs than this that cannot grow is not counted as a full one.
const LONG_LIST: usize = 50;

/// The limit on a posting list's length.
///
/// A leaf of a single key ends up with six lists. The sixth is kept short and the rest of the page
/// is not merged, so that the coming split can leave the left half as full as it aims to.
struct Limit {
    bytes: u32,
    /// What the sixth list gives up, if the leaf has a single key.
    sixth_shorter_by: Option<u32>,
    full_lists: u32,
}

impl Limit {
    fn admits(&mut self, key_bytes: u32, tids: usize, more: usize) -> bool {
        let fits = posting_bytes(key_bytes, tids + more) <= self.bytes;
        self.full_lists += u32::from(!fits && tids > LONG_LIST);
        fits
    }

    fn start_next_list(&mut self) {
        match (self.sixth_shorter_by, self.full_lists) {
            (Some(bytes), 5) => self.bytes = self.bytes.saturating_sub(bytes),
            (Some(_), 6) => self.bytes = 0,
            _ => {}
        }
    }
}

impl BTree {
    /// Merges what it can on a full leaf. If its duplicates are `versions` of the same rows, the
    /// point is to put a split off, not to prepare for one.
    pub(super) fn deduplicate(&mut self, leaf: Block, versions: bool, new: &mut Insertion<'_>) {
        let shape = &self.shape;
        let page = self.store.page_mut(leaf);
        if page.len() < 2 {
            return;
        }
        let single_key =
            page.same_key(shape, 0, page.len() - 1) && shape.same_key(&page.key(0), new.key);
        let left_half = CAPACITY - (new.bytes + LINE_POINTER + PIVOT_TID_BYTES);
        let left_free = left_half * u32::from(100 - SINGLE_VALUE_FILLFACTOR) / 100;
        let mut limit = Limit {
            bytes: max_tuple_bytes(self.rules) / 2,
            sixth_shorter_by: (single_key && !versions).then_some(left_free),
            full_lists: 0,
        };

        let (mut at, mut runs) = (0, Vec::new());
        while at < page.len() {
            let (first, key_bytes) = (at, page.items()[at].key_bytes());
            let mut tids = 0;
            while at == first
                || (at < page.len()
                    && page.same_key(shape, first, at)
                    && limit.admits(key_bytes, tids, page.tids(at).len()))
            {
                tids += page.tids(at).len();
                at += 1;
            }
            runs.extend((at - first > 1).then_some(first..at));
            limit.start_next_list();
        }
        if !runs.is_empty() {
            page.merge(&runs);
            new.log.push(self.dedup_record(leaf, runs.len() as u32));
        }
    }
}
