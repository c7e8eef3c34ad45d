//! PostgreSQL's B-tree (`access/nbtree`), with the true fill of every page.
//!
//! The tree knows nothing of time, buffers, locks or LSNs. It names the blocks that an operation
//! visits and returns the WAL records of its changes; the caller pins, locks and logs them.
//!
//! ```text
//! a scan:        descend ──> read_leaf ──> read_leaf ──> ...   (kill before leaving each leaf)
//! an insertion:  descend_to_insert ──> (uniqueness check) ──> insert
//! ```
//!
//! Each call is atomic and leaves the tree whole, so there are no incomplete splits and no
//! half-dead pages between calls. Other backends may change the tree between two calls: a call
//! that is given a leaf which has since been split or deleted moves right, as the real ones do.
//!
//! A tree over a bulk load of one ascending integer key stays a [`Recipe`]. Its pages are worked
//! out by arithmetic until something changes them.

mod build;
mod check;
mod dead;
mod dedup;
mod deletion;
mod image;
mod insert;
mod key;
mod page;
mod recipe;
mod recipe_page;
mod records;
mod rules;
mod scan;
mod split;
mod split_point;
mod store;
#[cfg(test)]
mod tests;
mod vacuum;
mod warm;

use arrayvec::ArrayVec;
use rustc_hash::FxHashSet;

pub use self::build::{BuildError, Entries};
pub use self::dead::DeadTids;
pub use self::deletion::HeapProbe;
pub use self::insert::TooWide;
pub use self::key::{Order, Shape};
pub use self::recipe::Recipe;
pub use self::rules::Rules;
pub use self::scan::{Cursor, Direction, KeyRange, Matches};
pub use self::vacuum::Horizon;

use self::key::Probe;
use self::page::{Format, Page};
use self::store::Store;
use self::vacuum::FreePages;
use crate::layered::Share;
use crate::postgres::datum::Value;
use crate::postgres::ids::{BLOCK_SIZE, Block, Tid};

/// The block that says where the root is.
pub const METAPAGE: Block = 0;

/// The blocks of a descent, from the root to a leaf. A tree of the widest keys can be deeper than
/// this holds, and then the lowest inner pages are left out.
pub type Path = ArrayVec<Block, 16>;

/// A page at the top of the tree. Leaves are level 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Root {
    block: Block,
    level: u8,
}

/// Both of the metapage's roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Roots {
    real: Root,
    /// The lowest page that has a level to itself. Searches start here.
    fast: Root,
}

impl Roots {
    fn at(block: Block, level: u8) -> Self {
        let root = Root { block, level };
        Self { real: root, fast: root }
    }
}

/// One index.
#[derive(Clone, Debug)]
pub struct BTree {
    shape: Shape,
    rules: Rules,
    store: Store,
    /// `None` until the first insertion into an empty index.
    roots: Option<Roots>,
    /// The rightmost leaf, if the last insertion went there. Real backends each remember their own.
    target: Option<Block>,
    free_pages: FreePages,
    /// The roots of the chains to which an entry is marked as [WARM](warm).
    warm_pointers: FxHashSet<Tid>,
}

impl BTree {
    /// An empty index: the metapage alone.
    pub fn new(shape: Shape, rules: Rules) -> Self {
        shape.assert_valid();
        let store = Store::default();
        Self {
            shape,
            rules,
            store,
            roots: None,
            target: None,
            free_pages: FreePages::default(),
            warm_pointers: FxHashSet::default(),
        }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub(super) fn bulk(&mut self) -> [&mut dyn Share; 2] {
        self.store.bulk()
    }

    fn empty_page(&self, level: u8) -> Page {
        Page::new(level, Format::of(&self.shape))
    }

    /// The size of the index in pages, with its metapage and any deleted pages.
    pub fn pages(&self) -> u32 {
        self.store.len()
    }

    /// How many pages have every tuple stored.
    pub fn stored_pages(&self) -> usize {
        self.store.stored_pages()
    }

    /// The number of pages that a descent reads: 1 if the root is a leaf, 0 if there is none.
    pub fn height(&self) -> u32 {
        self.roots.map_or(0, |roots| u32::from(roots.fast.level) + 1)
    }

    /// The number of pages above the leaves, without the metapage.
    pub fn inner_pages(&self) -> u32 {
        self.store.inner_pages
    }

    /// The number of tuples on a page other than the metapage.
    pub fn entries_on(&self, block: Block) -> u32 {
        self.store.view(block).len() as u32
    }

    /// The length of an image of the page in the WAL, which leaves out its free space.
    pub fn image(&self, block: Block) -> u32 {
        if block == METAPAGE {
            return records::METAPAGE_IMAGE;
        }
        BLOCK_SIZE - self.store.view(block).free()
    }

    /// The heap page on which a large recipe put the row with this key, where it probably still is.
    #[inline]
    pub fn block_as_loaded(&self, key: &[Value]) -> Option<Block> {
        const LARGE: u64 = 100_000;
        let recipe = Some(self.store.recipe()).filter(|recipe| recipe.rows >= LARGE)?;
        let row = recipe.number(key)?.wrapping_sub(recipe.first_key) as u64 / recipe.step as u64;
        (row < recipe.rows).then(|| recipe.tid(row).block)
    }

    /// Asks our own CPU for where a block's page is kept.
    #[inline]
    pub fn expect_slot(&self, block: Block) {
        self.store.expect_slot(block);
    }

    /// A while after [`expect_slot`](Self::expect_slot), asks for the page itself.
    #[inline]
    pub fn expect_page(&self, block: Block) {
        self.store.expect_page(block);
    }

    /// Follows `_bt_search`.
    fn search(&self, probe: Probe<'_>) -> Path {
        let mut path = Path::new();
        let Some(Roots { fast, .. }) = self.roots else { return path };
        if let Some(layout) = self.store.untouched_inner_pages() {
            return layout.path(&self.shape, probe);
        }
        let mut block = fast.block;
        for _ in 0..fast.level {
            if path.remaining_capacity() > 1 {
                path.push(block);
            }
            block = self.store.view(block).child(&self.shape, probe);
        }
        path.push(block);
        path
    }

    /// Follows `_bt_moveright`: the page, from `block` on, whose key space has the probe.
    fn move_right(&self, mut block: Block, probe: Probe<'_>) -> Block {
        while let Some(next) = self.store.view(block).next_towards(&self.shape, probe) {
            block = next;
        }
        block
    }
}
