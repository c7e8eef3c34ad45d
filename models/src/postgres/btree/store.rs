//! Where each block's page is kept, and one way to read it in whichever form it has.

use pgsim_core::prefetch;
use prefetch_index::prefetch_index;

use super::key::{Probe, Shape};
use super::page::Page;
use super::recipe::{Layout, Recipe};
use super::recipe_page::{Patch, RecipePage};
use crate::layered::{Layered, Share};
use crate::postgres::ids::Block;

/// The form of one block.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slot {
    Metapage,
    /// As the recipe made it: page `index` of its level, counted from the left.
    Recipe {
        level: u8,
        index: u32,
    },
    /// A leaf of the recipe with a few changes, which are in `patches`.
    Patched(u32),
    /// In `stored`.
    Stored(u32),
}

/// A tree's pages, by block number.
#[derive(Clone, Debug)]
pub(super) struct Store {
    slots: Vec<Slot>,
    layout: Layout,
    patches: Layered<Patch>,
    stored: Layered<Page>,
    /// How many blocks are [`Slot::Stored`].
    stored_pages: usize,
    /// Pages above the leaves that are not deleted.
    pub inner_pages: u32,
    /// Whether those are all still the recipe's.
    is_recipe_above_leaves: bool,
}

impl Default for Store {
    fn default() -> Self {
        Self::of_recipe(Layout::default(), vec![Slot::Metapage], 0)
    }
}

impl Store {
    pub fn of_recipe(layout: Layout, slots: Vec<Slot>, inner_pages: u32) -> Self {
        let ((patches, stored), is_recipe_above_leaves) = (Default::default(), inner_pages > 0);
        Self {
            slots,
            layout,
            patches,
            stored,
            stored_pages: 0,
            inner_pages,
            is_recipe_above_leaves,
        }
    }

    pub fn bulk(&mut self) -> [&mut dyn Share; 2] {
        [&mut self.patches, &mut self.stored]
    }

    /// The recipe's layout, if a descent can go by that alone.
    #[inline]
    pub fn untouched_inner_pages(&self) -> Option<&Layout> {
        self.is_recipe_above_leaves.then_some(&self.layout)
    }

    #[inline]
    pub fn expect_slot(&self, block: Block) {
        prefetch_index(&self.slots, block as usize);
    }

    #[inline]
    pub fn expect_page(&self, block: Block) {
        match self.slots[block as usize] {
            Slot::Stored(at) => prefetch(&self.stored[at]),
            Slot::Patched(at) => prefetch(&self.patches[at]),
            Slot::Recipe { .. } | Slot::Metapage => {}
        }
    }

    #[inline]
    pub fn recipe(&self) -> &Recipe {
        &self.layout.recipe
    }

    pub fn stored_pages(&self) -> usize {
        self.stored_pages
    }

    pub fn len(&self) -> u32 {
        self.slots.len() as u32
    }

    #[inline]
    pub fn view(&self, block: Block) -> View<'_> {
        match self.slots[block as usize] {
            Slot::Stored(at) => View::Stored(&self.stored[at]),
            Slot::Recipe { level, index } => {
                View::Recipe(RecipePage::untouched(&self.layout, level, index))
            }
            Slot::Patched(at) => View::Recipe(RecipePage::patched(&self.layout, &self.patches[at])),
            Slot::Metapage => unreachable!("no link leads to the metapage"),
        }
    }

    /// Extends the relation by an empty leaf.
    pub fn extend(&mut self) -> Block {
        self.slots.push(Slot::Stored(self.stored.push(Page::default())));
        self.stored_pages += 1;
        self.len() - 1
    }

    /// Gives a block that was just allocated its page.
    pub fn initialise(&mut self, block: Block, page: Page) {
        self.inner_pages += u32::from(!page.is_leaf());
        *self.page_mut(block) = page;
    }

    /// The page in the form that allows any change. One that was a recipe stops being one.
    #[inline]
    pub fn page_mut(&mut self, block: Block) -> &mut Page {
        if !matches!(self.slots[block as usize], Slot::Stored(_)) {
            self.materialise(block);
        }
        let Slot::Stored(at) = &mut self.slots[block as usize] else { unreachable!("stored now") };
        self.stored.make_mut(at)
    }

    fn materialise(&mut self, block: Block) {
        let View::Recipe(recipe) = self.view(block) else { return };
        let page = recipe.materialise();
        self.is_recipe_above_leaves &= page.is_leaf();
        if let Slot::Patched(at) = &mut self.slots[block as usize] {
            *self.patches.make_mut(at) = Patch::default();
        }
        self.slots[block as usize] = Slot::Stored(self.stored.push(page));
        self.stored_pages += 1;
    }

    /// The page for a small change, which a leaf of the recipe takes as a patch.
    #[inline]
    pub fn edit(&mut self, block: Block) -> Edit<'_> {
        match self.slots[block as usize] {
            Slot::Recipe { level: 0, index } => {
                let at = self.patches.push(Patch::new(&self.layout, index));
                self.slots[block as usize] = Slot::Patched(at);
            }
            Slot::Patched(_) => {}
            _ => return Edit::Stored(self.page_mut(block)),
        }
        let Slot::Patched(at) = &mut self.slots[block as usize] else {
            unreachable!("patched now")
        };
        Edit::Patch(&self.layout, self.patches.make_mut(at))
    }

    pub fn set_prev(&mut self, block: Block, prev: Option<Block>) {
        match self.edit(block) {
            Edit::Stored(page) => page.prev = prev,
            Edit::Patch(_, patch) => patch.prev = prev,
        }
    }

    pub fn set_next(&mut self, block: Block, next: Option<Block>) {
        match self.edit(block) {
            Edit::Stored(page) => page.next = next,
            Edit::Patch(_, patch) => patch.next = next,
        }
    }
}

/// A page to change.
pub(super) enum Edit<'a> {
    Stored(&'a mut Page),
    Patch(&'a Layout, &'a mut Patch),
}

/// A page to read.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Stored(&'a Page),
    Recipe(RecipePage<'a>),
}

impl View<'_> {
    pub fn level(self) -> u8 {
        match self {
            Self::Stored(page) => page.level,
            Self::Recipe(page) => page.level(),
        }
    }

    pub fn prev(self) -> Option<Block> {
        match self {
            Self::Stored(page) => page.prev,
            Self::Recipe(page) => page.prev(),
        }
    }

    pub fn next(self) -> Option<Block> {
        match self {
            Self::Stored(page) => page.next,
            Self::Recipe(page) => page.next(),
        }
    }

    pub fn is_deleted(self) -> bool {
        matches!(self, Self::Stored(page) if page.deleted)
    }

    /// The number of tuples, the high key apart.
    pub fn len(self) -> usize {
        match self {
            Self::Stored(page) => page.len(),
            Self::Recipe(page) => page.len(),
        }
    }

    pub fn free(self) -> u32 {
        match self {
            Self::Stored(page) => page.free(),
            Self::Recipe(page) => page.free(),
        }
    }

    /// The number of a leaf's tuples that lie before the probe.
    pub fn position(self, shape: &Shape, probe: Probe<'_>) -> usize {
        match self {
            Self::Stored(page) => page.position(shape, probe),
            Self::Recipe(page) => page.position(shape, probe),
        }
    }

    /// The right sibling, if the probe lies beyond this page's key space.
    #[inline]
    pub fn next_towards(self, shape: &Shape, probe: Probe<'_>) -> Option<Block> {
        let beyond = match self {
            Self::Stored(page) => page.deleted || page.ends_before(shape, probe),
            Self::Recipe(page) => page.high_key_precedes(shape, probe),
        };
        if beyond { self.next() } else { None }
    }

    /// The downlink of an inner page that leads to the probe.
    #[inline]
    pub fn child(self, shape: &Shape, probe: Probe<'_>) -> Block {
        match self {
            Self::Stored(page) => page.items()[page.position(shape, probe) - 1].link,
            Self::Recipe(page) => page.child(shape, probe),
        }
    }
}
