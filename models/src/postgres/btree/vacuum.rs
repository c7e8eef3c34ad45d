//! Vacuum: follows `btvacuumscan` and `_bt_pagedel`, and keeps the deleted pages for reuse.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{Page, Removal};
use super::store::{Edit, View};
use super::{BTree, DeadTids, METAPAGE, Root};
use crate::postgres::ids::{Block, Xid};
use crate::postgres::wal::record::Record;

/// The transactions around a vacuum. A deleted page is not used again while a scan that began
/// before its deletion may still arrive at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Horizon {
    /// The next id to be assigned.
    pub next: Xid,
    /// The oldest id that is running or that some snapshot takes to be.
    pub oldest: Xid,
}

/// The deleted pages.
#[derive(Clone, Debug, Default)]
pub(super) struct FreePages {
    /// Those that a scan may still arrive at, each with the next transaction id at its deletion.
    pub waiting: BTreeMap<Block, Xid>,
    /// The free space map.
    pub reusable: BTreeSet<Block>,
    /// How many were waiting when the metapage was last told.
    recorded: usize,
}

impl FreePages {
    fn recycle(&mut self, oldest: Xid) {
        let safe = self.waiting.extract_if(.., |_, deleted| *deleted < oldest);
        self.reusable.extend(safe.map(|(block, _)| block));
    }
}

impl BTree {
    /// A vacuum that has dead rows: `btbulkdelete`, then `btvacuumcleanup`. It reads every page in
    /// block order, takes out the entries of those rows and deletes the leaves that are left empty.
    pub fn vacuum(&mut self, dead: &DeadTids<'_>, horizon: Horizon, log: &mut Vec<Record>) {
        self.free_pages.recycle(horizon.oldest);
        self.warm_pointers.retain(|root| !dead.includes(*root));
        let (mut last_leaf, mut last_changed) = (METAPAGE, METAPAGE);
        for block in 1..self.pages() {
            let page = self.store.view(block);
            if page.level() > 0 || page.is_deleted() {
                continue;
            }
            last_leaf = block;
            if let Some(removal) = self.remove_dead(block, dead) {
                log.push(self.vacuum_record(block, removal));
                last_changed = block;
            }
            self.delete_empty_leaves(block, horizon.next, log);
        }
        // A standby used to lock every leaf up to the last one that a record named.
        if self.rules.standby_info && !self.rules.lean_deletion_records && last_changed < last_leaf
        {
            log.push(self.vacuum_record(last_leaf, Removal::default()));
        }
        self.record_waiting_pages(log);
    }

    /// A vacuum that has no dead rows: `btvacuumcleanup` alone. Returns whether it read the index,
    /// which later releases do only for the sake of deleted pages.
    ///
    /// Left out: releases 11 and 12 also read it when the table has grown by a tenth.
    pub fn clean_up(&mut self, horizon: Horizon, log: &mut Vec<Record>) -> bool {
        let needed = if self.rules.full_xid_page_deletion {
            self.free_pages.recorded > self.pages() as usize / 20
        } else if self.rules.cleanup_info {
            self.free_pages.waiting.values().any(|deleted| *deleted < horizon.oldest)
        } else {
            true
        };
        if needed {
            self.vacuum(&DeadTids::new(&[]), horizon, log);
        }
        needed
    }

    /// Follows `_bt_pendingfsm_finalize`. Call it when the time of a vacuum's scan has passed, with
    /// the horizon of that moment: if others have got on meanwhile, its deleted pages are free now.
    pub fn recycle_newly_deleted(&mut self, oldest: Xid, log: &mut Vec<Record>) {
        if self.rules.full_xid_page_deletion {
            self.free_pages.recycle(oldest);
            self.record_waiting_pages(log);
        }
    }

    /// Follows `_bt_set_cleanup_info`. The metapage used to hold the table's row count as well, so
    /// that nearly every vacuum changed it.
    fn record_waiting_pages(&mut self, log: &mut Vec<Record>) {
        let waiting = self.free_pages.waiting.len();
        let changed = std::mem::replace(&mut self.free_pages.recorded, waiting) != waiting;
        if self.rules.cleanup_info && (changed || !self.rules.lean_deletion_records) {
            log.push(self.cleanup_record());
        }
    }

    /// Follows `_bt_allocbuf`: a deleted page if one is free, or else a new one.
    pub(super) fn allocate(&mut self, log: &mut Vec<Record>) -> Block {
        let Some(block) = self.free_pages.reusable.pop_first() else { return self.store.extend() };
        if self.rules.standby_info {
            log.push(self.reuse_record());
        }
        block
    }

    fn remove_dead(&mut self, leaf: Block, dead: &DeadTids<'_>) -> Option<Removal> {
        let affected = match self.store.view(leaf) {
            View::Recipe(page) => page.points_to(dead),
            View::Stored(page) => {
                (0..page.len()).flat_map(|at| page.tids(at)).any(|tid| dead.includes(*tid))
            }
        };
        affected.then(|| match self.store.edit(leaf) {
            Edit::Stored(page) => page.remove_tids(|_, _, tid| dead.includes(tid)),
            Edit::Patch(layout, patch) => {
                Removal { tuples: patch.remove(layout, dead), ..Removal::default() }
            }
        })
    }

    /// Deletes a leaf if it is empty, and then any empty ones on its right that it held up.
    fn delete_empty_leaves(&mut self, mut leaf: Block, now: Xid, log: &mut Vec<Record>) {
        while self.store.view(leaf).len() == 0
            && let Some(next) = self.store.view(leaf).next()
            && let Some(branch) = self.detach(leaf, log)
        {
            for &block in branch.iter().rev() {
                self.unlink(block, leaf, log);
                self.free_pages.waiting.insert(block, now);
            }
            leaf = next;
        }
    }

    /// Follows `_bt_mark_page_halfdead`. Takes the downlink to a leaf, or to the branch of only
    /// children that ends in it, out of its parent, and returns that branch from the leaf up.
    ///
    /// The key space passes to the right sibling, which must have the same parent. So a last child
    /// can go only together with its parent, and the rightmost page of a level never does.
    fn detach(&mut self, leaf: Block, log: &mut Vec<Record>) -> Option<Vec<Block>> {
        let mut branch = vec![leaf];
        loop {
            let (parent, at) = self.find_downlink(branch[branch.len() - 1]);
            let page = self.store.page_mut(parent);
            if let Some(right) = page.items().get(at + 1) {
                page.set_child(at, right.link);
                page.remove_downlink(at + 1);
                log.push(self.half_dead_record(leaf, parent));
                return Some(branch);
            }
            if at > 0 || page.next.is_none() {
                return None;
            }
            branch.push(parent);
        }
    }

    /// Follows `_bt_unlink_halfdead_page`: takes one page of `leaf`'s branch out of its level.
    fn unlink(&mut self, block: Block, leaf: Block, log: &mut Vec<Record>) {
        let page = self.store.page_mut(block);
        let (level, prev) = (page.level, page.prev);
        let next = page.next.expect("the rightmost page is never deleted");
        *page = Page::default();
        (page.deleted, page.next) = (true, Some(next));
        self.store.inner_pages -= u32::from(level > 0);
        if let Some(prev) = prev {
            self.store.set_next(prev, Some(next));
        }
        self.store.set_prev(next, prev);

        let roots = self.roots.as_mut().expect("a leaf has a root");
        let alone = prev.is_none() && self.store.view(next).next().is_none();
        let moves_fast_root = alone && roots.fast.level <= level + 1;
        if moves_fast_root {
            roots.fast = Root { block: next, level };
        }
        log.push(self.unlink_record(block, prev, next, leaf, moves_fast_root));
    }
}
