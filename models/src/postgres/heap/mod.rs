//! A table's pages. Everything here is synchronous and takes no time; [`access`](super::access)
//! pins, locks, logs and charges around it.
//!
//! A bulk load stays a [`Recipe`]: its pages exist only once something changes them, and then hold
//! only the line pointers that changed. Memory follows the rows touched, not the rows declared.

mod census;
mod fsm;
mod image;
mod items;
mod packing;
mod page;
mod prune;
mod rows;
mod scan;
#[cfg(test)]
mod tests;
mod visibility;
mod warm;

use std::ops::Range;
use std::sync::Arc;

pub use census::{Census, Frozen};
use fixedbitset::FixedBitSet;
pub use fsm::FreeSpaceMap;
pub use packing::{LengthStep, Packing};
pub use page::{Item, MAX_LINE_POINTERS, MAX_TUPLE, Page, Pointer, flags};
use prefetch_index::prefetch_index;
pub use prune::Pruned;
pub use rows::RowId;
use rows::{Predecessor, Rows};
pub use scan::{Chain, Equals, Found};
pub use visibility::{Claims, Fate, Standing, Viewer};
pub use warm::Warmth;

use super::database::PageSlot;
use super::datum::Value;
use super::ids::{BLOCK_SIZE, Block, LINE_POINTER, PAGE_HEADER, Tid, Xid, max_align};
use super::toast::Forms;
use crate::layered::{Layered, Share};

/// Makes the rows of a bulk load again, as often as they are needed.
pub trait RowSource: std::any::Any + Send + Sync {
    /// A column of the row that was loaded `ordinal`-th, from 0.
    fn value(&self, ordinal: u64, column: usize) -> Value;
}

/// Rows that were loaded into an empty table by one command.
#[derive(Clone)]
pub struct Recipe {
    pub source: Arc<dyn RowSource>,
    pub rows: u64,
    pub packing: Packing,
    /// Every row's header, but for its offset and length. Its `columns` are those that `source` makes.
    pub template: Item,
}

impl Recipe {
    pub fn pages(&self) -> u32 {
        self.packing.pages(self.rows)
    }

    /// Up to which page those from `block` on are known to be filled alike.
    pub fn alike_until(&self, block: Block) -> Block {
        self.packing.alike_until(block, self.rows)
    }

    #[inline]
    fn ordinal(&self, tid: Tid) -> u64 {
        self.packing.row_at(tid).expect("the recipe put a row there")
    }
}

/// The free space that an insertion wants to find, by `RelationGetBufferForTuple`: room for the
/// tuple, and what the fillfactor keeps for updates.
pub fn space_wanted(length: u32, fillfactor: u32) -> u32 {
    let nearly_empty = MAX_TUPLE - u32::from(MAX_LINE_POINTERS / 8) * LINE_POINTER;
    (max_align(length) + reserved_space(fillfactor)).min(nearly_empty.max(max_align(length)))
}

pub fn reserved_space(fillfactor: u32) -> u32 {
    BLOCK_SIZE * (100 - fillfactor) / 100
}

/// How many tuples of one length a load puts on each page.
pub fn rows_per_page(length: u32, fillfactor: u32) -> u16 {
    let slack =
        (BLOCK_SIZE - PAGE_HEADER - LINE_POINTER).saturating_sub(space_wanted(length, fillfactor));
    (slack / (max_align(length) + LINE_POINTER) + 1).min(MAX_LINE_POINTERS.into()) as u16
}

#[derive(Clone)]
pub struct Heap {
    recipe: Option<Recipe>,
    /// How many of the recipe's pages have never been truncated away.
    recipe_pages: u32,
    /// What the recipe's rows have in the columns that were added after the load.
    added_columns: Vec<Value>,
    /// For each block, its place in `changed`, or 0 if it has none. The page at 0 is no block's.
    directory: Vec<u32>,
    changed: Layered<Page>,
    rows: Rows,
    pub free_space: FreeSpaceMap,
    /// The visibility map's two bits. The first is also each page's `PD_ALL_VISIBLE`.
    pub all_visible: FixedBitSet,
    pub all_frozen: FixedBitSet,
    pub visibility_map_pages: Vec<PageSlot>,
    /// How often pages have been marked all-visible.
    pub markings: u64,
    /// The page whose bits were cleared last, until that has been logged.
    pub last_cleared: Option<Block>,
    /// `relfrozenxid`.
    pub frozen_before: Xid,
    /// The transaction that made the file.
    pub created_by: Xid,
}

impl Heap {
    pub fn new(columns: usize) -> Self {
        Self {
            recipe: None,
            recipe_pages: 0,
            added_columns: Vec::new(),
            directory: Vec::new(),
            changed: vec![Page::default()].into(),
            rows: Rows::new(columns, None),
            free_space: FreeSpaceMap::default(),
            all_visible: FixedBitSet::new(),
            all_frozen: FixedBitSet::new(),
            visibility_map_pages: Vec::new(),
            markings: 0,
            last_cleared: None,
            frozen_before: Xid::FIRST,
            created_by: Xid::INVALID,
        }
    }

    /// Fills a table that has no pages. The free space map is left empty.
    pub fn adopt(&mut self, recipe: Recipe) {
        assert_eq!(self.pages(), 0, "a recipe starts at the first page");
        let (recipe_pages, created_by, frozen_before) =
            (recipe.pages(), self.created_by, self.frozen_before);
        let (directory, empty) =
            (crate::per_page::vector(0, recipe_pages), Self::new(self.width()));
        *self = Self {
            rows: Rows::new(self.width(), Some(&recipe)),
            recipe: Some(recipe),
            recipe_pages,
            directory,
            created_by,
            frozen_before,
            ..empty
        };
    }

    pub(super) fn bulk(&mut self) -> [&mut dyn Share; 2] {
        [&mut self.changed, &mut self.rows]
    }

    pub fn recipe(&self) -> Option<&Recipe> {
        self.recipe.as_ref()
    }

    /// Whether the rows are all the recipe's, and none has been more than hinted or locked.
    pub fn is_only_recipe(&self) -> bool {
        let is_as_loaded = |item: &Item| {
            (item.pointer, item.row) == (Pointer::Normal, RowId::FROM_RECIPE)
                && item.has(flags::XMAX_INVALID | flags::XMAX_LOCK_ONLY)
        };
        self.recipe.as_ref().is_some_and(|recipe| recipe.pages() == self.recipe_pages)
            && (0..self.pages()).all(|block| {
                self.changed_page(block).is_none_or(|page| {
                    page.line_pointers == self.pristine_page(block).line_pointers
                        && page.items.iter().all(is_as_loaded)
                })
            })
    }

    /// How many row versions have their values stored.
    pub fn stored_rows(&self) -> u64 {
        self.rows.count()
    }

    /// Sets hints on the stored tuples that `xid` inserted. Returns the pages that have no others.
    pub fn hint_insertions(&mut self, xid: Xid, hints: u16) -> Vec<Block> {
        let mut whole = Vec::new();
        for (block, place) in (0..).zip(&mut self.directory).filter(|(_, place)| **place > 0) {
            let (page, mut hinted) = (self.changed.make_mut(place), 0);
            for item in
                page.items.iter_mut().filter(|it| it.xmin == xid && it.has(flags::XMAX_INVALID))
            {
                item.flags |= hints;
                hinted += 1;
            }
            whole.extend((hinted > 0 && hinted == page.line_pointers).then_some(block));
        }
        whole
    }

    /// Sets hints on every tuple that is still the recipe's, as a pass over the whole table would.
    pub fn hint_recipe(&mut self, hints: u16) {
        self.recipe.iter_mut().for_each(|recipe| recipe.template.flags |= hints);
    }

    #[inline]
    pub fn pages(&self) -> u32 {
        self.directory.len() as u32
    }

    pub fn width(&self) -> usize {
        self.rows.width()
    }

    /// Adds a column that existing rows have this value in, without their taking any more room.
    pub fn add_column(&mut self, value: &Value) {
        self.rows.add_column(value);
        self.added_columns.push(value.clone());
    }

    pub fn added_columns(&self) -> &[Value] {
        &self.added_columns
    }

    /// Adds an empty page.
    pub fn extend(&mut self) -> Block {
        self.directory.push(0);
        self.pages() - 1
    }

    /// Drops the pages from `keep` on, which have no tuples.
    pub fn truncate(&mut self, keep: u32) {
        self.directory.truncate(keep as usize);
        self.free_space.truncate(keep);
        for bits in [&mut self.all_visible, &mut self.all_frozen] {
            bits.remove_range((keep as usize).min(bits.len())..);
        }
        self.recipe_pages = self.recipe_pages.min(keep);
    }

    /// The page, if anything has changed it.
    #[inline]
    pub fn changed_page(&self, block: Block) -> Option<&Page> {
        let place = self.directory[block as usize];
        (place > 0).then(|| &self.changed[place])
    }

    /// Asks our own CPU for where a page is kept, and for its bits in the visibility map.
    #[inline]
    pub fn expect_slots(&self, block: Block) {
        prefetch_index(&self.directory, block as usize);
        for bits in [&self.all_visible, &self.all_frozen] {
            prefetch_index(bits.as_slice(), block as usize / usize::BITS as usize);
        }
    }

    /// Asks our own CPU for an item.
    #[inline]
    pub fn expect_item(&self, Tid { block, offset }: Tid) {
        if let Some(page) = (block < self.pages()).then(|| self.changed_page(block)).flatten() {
            prefetch_index(&page.items[..], page.items.len().min(offset.into()).saturating_sub(1));
        }
    }

    /// The page as it is before any change.
    #[inline(never)]
    fn pristine_page(&self, block: Block) -> Page {
        let Some(recipe) = self.recipe.as_ref().filter(|_| block < self.recipe_pages) else {
            return Page::default();
        };
        let (line_pointers, tuple_bytes) = recipe.packing.contents(block, recipe.rows);
        let recipe_hints = self.pristine_hints(block);
        Page { recipe_hints, line_pointers, tuple_bytes, ..Page::default() }
    }

    /// An unchanged page's bits in the visibility map stand for its hints.
    #[inline]
    fn pristine_hints(&self, block: Block) -> u16 {
        let hint = |map: &FixedBitSet, hint| if map.contains(block as usize) { hint } else { 0 };
        hint(&self.all_visible, flags::XMIN_COMMITTED) | hint(&self.all_frozen, flags::XMIN_FROZEN)
    }

    /// Asks something of a page, without making it exist.
    #[inline]
    pub fn with_page<T>(&self, block: Block, question: impl FnOnce(&Page) -> T) -> T {
        match self.changed_page(block) {
            Some(page) => question(page),
            None => question(&self.pristine_page(block)),
        }
    }

    #[inline]
    pub fn page_mut(&mut self, block: Block) -> &mut Page {
        if self.directory[block as usize] == 0 {
            self.materialise(block);
        }
        self.changed.make_mut(&mut self.directory[block as usize])
    }

    #[inline(never)]
    fn materialise(&mut self, block: Block) {
        self.directory[block as usize] = self.changed.push(self.pristine_page(block));
    }

    /// The page with an item for every line pointer, the recipe's too.
    pub fn whole_page(&mut self, block: Block) -> &mut Page {
        if self.with_page(block, |page| page.items.len() < page.line_pointers.into()) {
            let offsets = 1..=self.with_page(block, |page| page.line_pointers);
            self.page_mut(block).items =
                offsets.filter_map(|offset| self.item(Tid { block, offset })).collect();
        }
        self.page_mut(block)
    }

    /// The header that the recipe's tuples have on a page with these hints.
    #[inline]
    fn recipe_item(&self, hints: u16) -> Option<Item> {
        let template = self.recipe.as_ref()?.template;
        Some(Item { flags: template.flags | hints, ..template })
    }

    /// `None` if the page has no such line pointer.
    #[inline]
    pub fn item(&self, tid: Tid) -> Option<Item> {
        self.stored_item(tid).copied().or_else(|| self.item_as_loaded(tid))
    }

    #[inline]
    fn stored_item(&self, tid: Tid) -> Option<&Item> {
        let page = self.changed_page(tid.block)?;
        Some(&page.items[page.position(tid.offset).ok()?])
    }

    #[inline(never)]
    fn item_as_loaded(&self, tid: Tid) -> Option<Item> {
        let Recipe { packing, rows, .. } = self.recipe.as_ref()?;
        let hints = match self.changed_page(tid.block) {
            Some(page) => (tid.offset <= page.line_pointers).then_some(page.recipe_hints),
            None => (tid.block < self.recipe_pages).then(|| self.pristine_hints(tid.block)),
        }?;
        let length = packing.length(packing.row_at(tid).filter(|row| row < rows)?) as u16;
        Some(Item { offset: tid.offset, length, ..self.recipe_item(hints)? })
    }

    /// Writes back an item whose header has been changed.
    #[inline]
    pub fn put(&mut self, block: Block, item: Item) {
        let page = self.page_mut(block);
        match page.position(item.offset) {
            Ok(position) => page.items[position] = item,
            Err(position) => page.items.insert(position, item),
        }
    }

    /// Asks something of an item, and keeps any hints that the asking sets.
    #[inline]
    pub fn examine<T>(
        &mut self,
        block: Block,
        item: &mut Item,
        question: impl FnOnce(&mut Item) -> T,
    ) -> T {
        let before = item.flags;
        let answer = question(item);
        if item.flags != before {
            self.put(block, *item);
        }
        answer
    }

    /// Places a new row version on a page that has room for it. An update also names the version
    /// that it `replaces`, with that one's values.
    pub fn add(
        &mut self,
        block: Block,
        values: &[Value],
        replaces: Option<(Tid, &[Value])>,
        length: u32,
        xmin: Xid,
        command: u32,
    ) -> Item {
        let predecessor = (replaces.filter(|_| self.rows.follows_load()))
            .map(|(tid, values)| Predecessor { ordinal: self.ordinal_of(tid), values });
        let row = self.rows.store(values, predecessor);
        let mut item = Item::tuple(xmin, command, row, length, values.len());
        item.offset = self.page_mut(block).add(item);
        self.clear_all_visible(block);
        item
    }

    /// Which of the load's rows a version stems from.
    fn ordinal_of(&self, tid: Tid) -> u64 {
        match self.stored_item(tid).map_or(RowId::FROM_RECIPE, |item| item.row) {
            RowId::FROM_RECIPE => self.loaded().ordinal(tid),
            row => self.rows.ordinal(row),
        }
    }

    /// Records what TOAST made of a version that has just been added.
    #[inline]
    pub fn set_forms(&mut self, item: &Item, forms: &Forms) {
        forms.iter().for_each(|forms| self.rows.set_forms(item.row, forms.clone()));
    }

    /// Whether TOAST has changed any version.
    #[inline]
    pub fn has_forms(&self) -> bool {
        self.rows.has_forms()
    }

    #[inline]
    pub fn forms(&self, tid: Tid) -> Forms {
        self.has_forms().then(|| self.rows.forms(self.item(tid)?.row))?
    }

    #[inline]
    pub fn is_all_visible(&self, block: Block) -> bool {
        self.all_visible.contains(block as usize)
    }

    pub fn mark_all_visible(&mut self, blocks: Range<Block>, all_frozen: bool) {
        self.markings += 1;
        let (bits, pages) = (blocks.start as usize..blocks.end as usize, self.directory.len());
        let maps = [&mut self.all_visible, &mut self.all_frozen];
        for map in maps.into_iter().take(1 + usize::from(all_frozen)) {
            map.grow(pages);
            map.insert_range(bits.clone());
        }
    }

    #[inline]
    pub fn clear_all_visible(&mut self, block: Block) {
        if self.is_all_visible(block) {
            self.all_visible.remove(block as usize);
            self.last_cleared = Some(block);
            self.clear_all_frozen(block);
        }
    }

    pub fn clear_all_frozen(&mut self, block: Block) {
        if self.all_frozen.contains(block as usize) {
            self.all_frozen.remove(block as usize);
            self.last_cleared = Some(block);
        }
    }

    /// Copies the values of `item`, which is on `block`, to the front of `out`.
    #[inline]
    pub fn read(&self, block: Block, item: &Item, out: &mut [Value]) {
        self.read_columns(Tid { block, offset: item.offset }, item.row, 0..self.width(), out);
    }

    /// As [`read`](Self::read), for only these columns. Making a loaded value again can be dear.
    #[inline]
    pub fn read_columns(
        &self,
        tid: Tid,
        row: RowId,
        columns: impl Iterator<Item = usize>,
        out: &mut [Value],
    ) {
        if row != RowId::FROM_RECIPE {
            return columns.for_each(|column| out[column].set(self.rows.value(row, column)));
        }
        let ordinal = self.loaded().ordinal(tid);
        columns.for_each(|column| out[column].set(self.loaded_value(ordinal, column)));
    }

    /// One of the values of `item`, which is on `block`.
    #[inline]
    pub fn value(&self, block: Block, item: &Item, column: usize) -> Value {
        match item.row {
            RowId::FROM_RECIPE => self.recipe_value(Tid { block, offset: item.offset }, column),
            row => self.rows.value(row, column),
        }
    }

    #[inline]
    fn recipe_value(&self, tid: Tid, column: usize) -> Value {
        self.loaded_value(self.loaded().ordinal(tid), column)
    }

    #[inline]
    fn loaded_value(&self, ordinal: u64, column: usize) -> Value {
        let recipe = self.loaded();
        match column.checked_sub(recipe.template.columns.into()) {
            None => recipe.source.value(ordinal, column),
            Some(added) => self.added_columns[added].clone(),
        }
    }

    #[inline]
    fn loaded(&self) -> &Recipe {
        self.recipe.as_ref().expect("the row is a recipe's")
    }

    /// Checks that every changed page's bytes add up and that its chains are whole.
    pub fn check(&self) -> Result<(), String> {
        for block in (0..self.pages()).filter(|block| self.changed_page(*block).is_some()) {
            let item = |offset| self.item(Tid { block, offset });
            let (line_pointers, tuple_bytes) =
                self.with_page(block, |page| (page.line_pointers, page.tuple_bytes));
            let items: Vec<Item> = (1..=line_pointers).filter_map(item).collect();
            let is_heap_only = |offset| {
                item(offset).is_some_and(|item| {
                    item.pointer == Pointer::Normal && item.has(flags::HEAP_ONLY)
                })
            };
            let fault = if items.len() != line_pointers.into() {
                "lacks a line pointer"
            } else if items.iter().map(Item::space).sum::<u16>() != tuple_bytes
                || self.with_page(block, Page::used) > BLOCK_SIZE
            {
                "has bytes that do not add up"
            } else if items
                .iter()
                .any(|item| item.pointer == Pointer::Redirect && !is_heap_only(item.next_offset))
            {
                "has a redirect to nowhere"
            } else {
                continue;
            };
            return Err(format!("page {block} {fault}"));
        }
        Ok(())
    }
}
