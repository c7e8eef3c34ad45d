//! Turning [WARM chains](crate::postgres::heap::Warmth) back into HOT chains, each of which can then
//! take another WARM update.
//!
//! 1. The first pass over the heap collects the chains whose versions all have the same keys.
//! 2. The ordinary pass over each index counts its WARM pointers.
//! 3. An index that has enough is read again, to take out each chain's stale entry. One that has
//!    only a few is not, and those chains stay as they are.
//! 4. The second pass over the heap clears the marks.

use super::{Vacuuming, records};
use crate::accounts::Op;
use crate::postgres::buffer::Pin;
use crate::postgres::ids::{Block, Tid};

impl Vacuuming<'_, '_> {
    /// Returns whether the page has a chain to convert. The caller has just pruned it.
    pub(super) fn collect_warm_chains(&mut self, block: Block) -> bool {
        let chains = {
            let db = self.me.db();
            db.relation(self.table.id).heap().warm_chains(block, &db.transactions)
        };
        let before = self.warm_chains.len();
        for (root, warmth) in chains {
            self.me.work_times(Op::WarmChainWalk, warmth.versions.into());
            if self.converts && warmth.is_one_sided() {
                self.warm_chains.push(root);
            } else {
                self.warm_chains_left += 1;
            }
        }
        self.warm_chains.len() > before
    }

    /// Returns those of the chains at `roots` to which no index has a WARM pointer any more.
    pub(super) async fn convert_in_indexes(&mut self, mut roots: Vec<Tid>) -> Vec<Tid> {
        let (me, mut kept) = (self.me, Vec::new());
        let few = roots.len() as f64 * me.features().warm_cleanup_index_scale_factor;
        for index in self.trees() {
            let is_marked = |root: &Tid| me.db().relation(index.id).tree().has_warm_pointer(*root);
            let marked: Vec<Tid> = roots.iter().copied().filter(is_marked).collect();
            if me.db().relation(index.id).tree().warm_pointer_count() as f64 <= few {
                kept.extend(marked);
                continue;
            }
            let mut records = Vec::new();
            {
                let db = &mut *me.db_mut();
                let [heap, tree] = (db.relations)
                    .get_disjoint_mut([self.table.id.index(), index.id.index()])
                    .expect("an index is not its table");
                tree.tree_mut().convert_warm_pointers(
                    &marked,
                    |key, root| index.is_stale(key, root, heap.heap(), &db.transactions),
                    &mut records,
                );
            }
            self.read_tree(index.id, records).await;
        }
        kept.sort_unstable();
        kept.dedup();
        self.warm_chains_left += kept.len() as u64;
        roots.retain(|root| kept.binary_search(root).is_err());
        roots
    }

    /// Follows `lazy_warmclear_page`. The caller holds the page exclusively.
    pub(super) async fn convert_on_page(&self, pin: Pin, roots: &[Tid]) {
        let versions: u32 = self.me.on_page(pin, |heap, viewer| {
            roots.iter().map(|root| heap.convert_warm_chain(*root, viewer.transactions)).sum()
        });
        self.me.work_times(Op::WarmChainWalk, versions.into());
        if versions > 0 {
            self.log(pin, &records::conversion(pin.block, self.image(pin.block), versions)).await;
        }
    }
}
