//! The entries that point to [WARM chains](crate::postgres::heap::Warmth).
//!
//! The patch marks an entry as WARM with a spare bit of its TID. Of a chain's entries in one index
//! only the one with the newer key can be marked, so here the tree keeps a set of chains instead,
//! and its pages are the same with the patch as without.

use super::page::Removal;
use super::store::View;
use super::{BTree, DeadTids};
use crate::postgres::datum::Value;
use crate::postgres::ids::{Block, Tid};
use crate::postgres::wal::record::Record;

impl BTree {
    /// Marks the entry for the newer side of the chain at `root`. Returns whether that is news.
    pub fn mark_warm(&mut self, root: Tid) -> bool {
        self.warm_pointers.insert(root)
    }

    pub fn warm_pointer_count(&self) -> usize {
        self.warm_pointers.len()
    }

    pub fn has_warm_pointer(&self, root: Tid) -> bool {
        self.warm_pointers.contains(&root)
    }

    /// As [`kill`](Self::kill), for the entries that `is_stale` picks by their key as well. `roots`
    /// are in order.
    pub fn kill_stale(
        &mut self,
        leaf: Block,
        roots: &[Tid],
        is_stale: impl Fn(&[Value], Tid) -> bool,
    ) -> bool {
        let page = self.store.page_mut(leaf);
        let mut changed = false;
        for at in 0..page.len() {
            if !page.items()[at].dead
                && page
                    .tids(at)
                    .iter()
                    .all(|tid| roots.binary_search(tid).is_ok() && is_stale(&page.key(at), *tid))
            {
                page.kill(at);
                changed = true;
            }
        }
        changed
    }

    /// Vacuum's second pass. Of the entries for the chains at `roots`, which are in order and all
    /// have a WARM pointer here, it takes out the stale ones and unmarks the others.
    pub fn convert_warm_pointers(
        &mut self,
        roots: &[Tid],
        is_stale: impl Fn(&[Value], Tid) -> bool,
        log: &mut Vec<Record>,
    ) {
        let wanted = &DeadTids::new(roots);
        for leaf in 1..self.pages() {
            let view = self.store.view(leaf);
            if view.level() > 0 || matches!(view, View::Recipe(page) if !page.points_to(wanted)) {
                continue;
            }
            let page = self.page(leaf);
            let entries =
                (0..page.len()).flat_map(|at| page.tids(at).iter().map(move |t| (at, *t)));
            let (stale, unmarked): (Vec<_>, Vec<_>) = entries
                .filter(|(_, tid)| wanted.includes(*tid))
                .partition(|(at, tid)| is_stale(&page.key(*at), *tid));
            let mut removal = Removal::default();
            if !stale.is_empty() {
                let page = self.store.page_mut(leaf);
                removal = page.remove_tids(|at, _, tid| stale.binary_search(&(at, tid)).is_ok());
            } else if unmarked.is_empty() {
                continue;
            }
            // An unmarked entry is logged by its offset, as a deleted one is.
            removal.tuples += unmarked.len() as u32;
            log.push(self.vacuum_record(leaf, removal));
        }
        for root in roots {
            self.warm_pointers.remove(root);
        }
    }
}
