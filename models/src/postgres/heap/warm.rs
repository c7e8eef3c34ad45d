//! WARM chains, after the patch of that name (write amplification reduction method).
//!
//! A WARM update is a HOT update that changes some indexed columns. The indexes on those columns get
//! a second entry, which points to the chain's root as their first one does. The others get none.
//!
//! ```text
//! index on a    (1) ------.
//! index on b    (x) ------+--> [1] a=1 b=x  ->  [2] a=1 b=y  ->  [3] a=1 b=y
//!               (y) WARM -'        before           after            after
//! ```
//!
//! An entry may therefore lead to a version that has another key, and readers must compare the two.
//! A chain takes one WARM update only, or an index could come to have the same entry twice.

use super::Heap;
use super::page::flags::{AFTER_WARM, HEAP_ONLY, WARM_CHAIN};
use super::page::{Item, Pointer};
use crate::postgres::ids::{Block, Tid};
use crate::postgres::xact::Transactions;

/// What a walk to the end of a chain finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Warmth {
    pub versions: u32,
    /// It has had a WARM update, which may have been rolled back.
    pub is_warm: bool,
    /// How many of its versions come after that update.
    pub after: u32,
}

impl Warmth {
    /// Whether it is WARM, and all the versions that are left have the same keys.
    pub fn is_one_sided(self) -> bool {
        self.is_warm && (self.after == 0 || self.after == self.versions)
    }
}

impl Heap {
    /// The versions of the chain at `root`, oldest first, whoever can see them.
    pub fn chain(&self, root: Tid, transactions: &Transactions) -> impl Iterator<Item = Item> {
        let next = move |item: &Item| self.item(Tid { offset: item.next_offset, ..root });
        let first = match (root.block < self.pages()).then(|| self.item(root)).flatten() {
            Some(item) if item.pointer == Pointer::Redirect => next(&item),
            item => item.filter(|item| item.pointer == Pointer::Normal && !item.has(HEAP_ONLY)),
        };
        std::iter::successors(first, move |item| {
            item.is_hot_updated().then(|| next(item))?.filter(|successor| {
                successor.pointer == Pointer::Normal
                    && Some(successor.xmin) == item.updater(transactions)
            })
        })
    }

    /// Follows `heap_check_warm_chain`.
    pub fn warmth(&self, root: Tid, transactions: &Transactions) -> Warmth {
        self.chain(root, transactions).fold(Warmth::default(), |so_far, item| Warmth {
            versions: so_far.versions + 1,
            is_warm: so_far.is_warm || item.has(WARM_CHAIN),
            after: so_far.after + u32::from(item.has(AFTER_WARM)),
        })
    }

    /// The line pointers of a page that may start a chain of several versions.
    fn roots(&self, block: Block) -> impl Iterator<Item = Tid> {
        let items = self.changed_page(block).into_iter().flat_map(|page| page.items.iter());
        items
            .filter(|item| !item.has(HEAP_ONLY))
            .map(move |item| Tid { block, offset: item.offset })
    }

    /// Marks the chain that ends in the version at `last` as WARM, and returns its root.
    ///
    /// Every version is marked, since a rollback to a savepoint can make any of them the last again.
    pub fn begin_warm_chain(&mut self, last: Tid, transactions: &Transactions) -> Tid {
        let leads_there =
            |root: &Tid| self.chain(*root, transactions).any(|item| item.offset == last.offset);
        let root = Some(last)
            .filter(leads_there)
            .or_else(|| self.roots(last.block).find(leads_there))
            .expect("a version that can be updated is in a chain");
        self.change_flags(root, transactions, |flags| flags | WARM_CHAIN);
        root
    }

    /// The roots of a page's WARM chains, in order.
    pub fn warm_chains(&self, block: Block, transactions: &Transactions) -> Vec<(Tid, Warmth)> {
        let chains = self.roots(block).map(|root| (root, self.warmth(root, transactions)));
        chains.filter(|(_, warmth)| warmth.is_warm).collect()
    }

    /// Makes a chain an ordinary HOT chain, once no index has two entries for it. Returns how many
    /// versions it has.
    pub fn convert_warm_chain(&mut self, root: Tid, transactions: &Transactions) -> u32 {
        self.change_flags(root, transactions, |flags| flags & !(WARM_CHAIN | AFTER_WARM))
    }

    fn change_flags(
        &mut self,
        root: Tid,
        transactions: &Transactions,
        change: impl Fn(u16) -> u16,
    ) -> u32 {
        let versions: smallvec::SmallVec<[Item; 4]> = self.chain(root, transactions).collect();
        for item in &versions {
            self.put(root.block, Item { flags: change(item.flags), ..*item });
        }
        versions.len() as u32
    }
}
