//! One page of a recipe, and a leaf's difference from it.

use std::ops::Range;

use super::DeadTids;
use super::key::{Probe, Shape};
use super::page::{CAPACITY, Item, Key, Page, Pivot, TUPLE_HEADER};
use super::recipe::{Layout, Level};
use crate::postgres::datum::Value;
use crate::postgres::ids::{Block, LINE_POINTER, Tid};

/// A bit for each row of a leaf. Most patches never set one.
#[derive(Clone, Debug, Default)]
struct RowSet(Option<Box<[u64; Self::WORDS]>>);

impl RowSet {
    const WORDS: usize = (CAPACITY / (2 * TUPLE_HEADER + LINE_POINTER)).div_ceil(64) as usize;

    fn contains(&self, row: usize) -> bool {
        self.0.as_ref().is_some_and(|words| words[row / 64] >> (row % 64) & 1 == 1)
    }

    fn insert(&mut self, row: usize) {
        self.0.get_or_insert_default()[row / 64] |= 1 << (row % 64);
    }
}

/// A plain leaf tuple whose key is a number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub key: i64,
    pub tid: Tid,
    pub dead: bool,
}

/// A tuple that was inserted since the load.
#[derive(Clone, Copy, Debug)]
struct Added {
    key: i64,
    tid: Tid,
    dead: bool,
    /// How many of the leaf's original rows lie before it.
    after: u16,
}

impl Added {
    fn entry(&self) -> Entry {
        Entry { key: self.key, tid: self.tid, dead: self.dead }
    }
}

/// What has happened to a leaf of the recipe.
#[derive(Clone, Debug, Default)]
pub(super) struct Patch {
    index: u32,
    pub prev: Option<Block>,
    pub next: Option<Block>,
    /// In page order.
    added: Vec<Added>,
    killed: RowSet,
    removed: RowSet,
    removed_rows: u16,
}

impl Patch {
    pub fn new(layout: &Layout, index: u32) -> Self {
        let page = RecipePage::untouched(layout, 0, index);
        Self { index, prev: page.prev(), next: page.next(), ..Self::default() }
    }

    /// Adds a tuple, for which the leaf has room, at the probe's place.
    pub fn insert(&mut self, layout: &Layout, shape: &Shape, probe: Probe<'_>, key: i64, tid: Tid) {
        let place = RecipePage::patched(layout, self).place(shape, probe);
        self.added.reserve_exact((self.added.len() < 2).into());
        self.added.insert(place.added, Added { key, tid, dead: false, after: place.rows as u16 });
    }

    /// Marks the tuple that points to `tid`, and says whether there was a live one.
    pub fn kill(&mut self, layout: &Layout, tid: Tid) -> bool {
        if let Some(added) = self.added.iter_mut().find(|added| added.tid == tid && !added.dead) {
            added.dead = true;
            return true;
        }
        let rows = layout.levels[0].tuples(self.index);
        let Some(row) = layout.recipe.packing.row_at(tid).filter(|row| rows.contains(row)) else {
            return false;
        };
        let row = (row - rows.start) as usize;
        let live = !self.killed.contains(row) && !self.removed.contains(row);
        self.killed.insert(row);
        live
    }

    /// Takes out the tuples that point to dead rows, and counts them.
    pub fn remove(&mut self, layout: &Layout, dead: &DeadTids<'_>) -> u32 {
        let before = RecipePage::patched(layout, self).len();
        self.added.retain(|added| !dead.includes(added.tid));
        for (at, row) in layout.levels[0].tuples(self.index).enumerate() {
            if !self.removed.contains(at) && dead.includes(layout.recipe.tid(row)) {
                self.removed.insert(at);
                self.removed_rows += 1;
            }
        }
        (before - RecipePage::patched(layout, self).len()) as u32
    }
}

/// A place in a leaf, as the number of original rows and of added tuples that lie before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Place {
    rows: usize,
    added: usize,
}

/// A page that is worked out when it is read.
#[derive(Clone, Copy)]
pub(super) struct RecipePage<'a> {
    layout: &'a Layout,
    level: u8,
    index: u32,
    patch: Option<&'a Patch>,
}

impl<'a> RecipePage<'a> {
    pub fn untouched(layout: &'a Layout, level: u8, index: u32) -> Self {
        Self { layout, level, index, patch: None }
    }

    pub fn patched(layout: &'a Layout, patch: &'a Patch) -> Self {
        Self { layout, level: 0, index: patch.index, patch: Some(patch) }
    }

    #[inline]
    pub fn value(self, entry: Entry) -> Value {
        self.layout.recipe.value(entry.key)
    }

    pub fn level(self) -> u8 {
        self.level
    }

    fn row_of_pages(self) -> &'a Level {
        &self.layout.levels[usize::from(self.level)]
    }

    fn tuples(self) -> Range<u64> {
        self.row_of_pages().tuples(self.index)
    }

    fn added(self) -> &'a [Added] {
        self.patch.map_or(&[], |patch| &patch.added)
    }

    fn sibling(self, index: Option<u32>) -> Option<Block> {
        self.row_of_pages().blocks.get(index? as usize).copied()
    }

    pub fn prev(self) -> Option<Block> {
        self.patch.map_or_else(|| self.sibling(self.index.checked_sub(1)), |patch| patch.prev)
    }

    pub fn next(self) -> Option<Block> {
        self.patch.map_or_else(|| self.sibling(Some(self.index + 1)), |patch| patch.next)
    }

    pub fn len(self) -> usize {
        let end = self.end();
        end.rows + end.added - self.patch.map_or(0, |patch| usize::from(patch.removed_rows))
    }

    /// The row whose key is the high key.
    fn high_row(self) -> Option<u64> {
        let level = self.row_of_pages();
        (!level.is_last(self.index)).then(|| u64::from(self.index + 1) * level.span)
    }

    pub fn free(self) -> u32 {
        let tuples = self.len() as u32 + u32::from(self.high_row().is_some());
        let minus_infinity =
            if self.level > 0 { self.layout.tuple_bytes - TUPLE_HEADER } else { 0 };
        CAPACITY + minus_infinity - tuples * (self.layout.tuple_bytes + LINE_POINTER)
    }

    #[inline]
    pub fn high_key_precedes(self, shape: &Shape, probe: Probe<'_>) -> bool {
        self.high_row().is_some_and(|row| row < self.layout.pivots_before(shape, probe))
    }

    #[inline]
    pub fn child(self, shape: &Shape, probe: Probe<'_>) -> Block {
        let below = &self.layout.levels[usize::from(self.level) - 1];
        let children = self.tuples();
        let child = self.layout.pivots_before(shape, probe).saturating_sub(1) / below.span;
        below.blocks[child.clamp(children.start, children.end - 1) as usize]
    }

    /// Where the probe falls in a leaf.
    #[inline]
    pub fn place(self, shape: &Shape, probe: Probe<'_>) -> Place {
        let rows = self.tuples();
        let before = self.layout.rows_before(shape, probe).clamp(rows.start, rows.end);
        let added = self.added().partition_point(|added| {
            self.layout.recipe.precedes(shape, added.key, &Item::plain(added.tid, 0), probe)
        });
        Place { rows: (before - rows.start) as usize, added }
    }

    pub fn end(self) -> Place {
        let rows = self.tuples();
        Place { rows: (rows.end - rows.start) as usize, added: self.added().len() }
    }

    /// The number of a leaf's tuples that lie before a place.
    #[inline]
    pub fn count(self, place: Place) -> usize {
        let removed = match self.patch {
            Some(patch) if patch.removed_rows > 0 => {
                (0..place.rows).filter(|row| patch.removed.contains(*row)).count()
            }
            _ => 0,
        };
        place.rows - removed + place.added
    }

    pub fn position(self, shape: &Shape, probe: Probe<'_>) -> usize {
        self.count(self.place(shape, probe))
    }

    /// Visits a leaf's tuples between two places, in order.
    #[inline]
    pub fn for_each(self, from: Place, to: Place, mut visit: impl FnMut(Entry)) {
        let recipe = &self.layout.recipe;
        let first_row = self.tuples().start;
        let mut added = self.added().get(from.added..to.added).unwrap_or(&[]).iter().peekable();
        for at in from.rows..to.rows {
            while let Some(added) = added.next_if(|added| usize::from(added.after) <= at) {
                visit(added.entry());
            }
            if !self.patch.is_some_and(|patch| patch.removed.contains(at)) {
                let row = first_row + at as u64;
                let dead = self.patch.is_some_and(|patch| patch.killed.contains(at));
                visit(Entry { key: recipe.key(row), tid: recipe.tid(row), dead });
            }
        }
        added.for_each(|added| visit(added.entry()));
    }

    /// Whether a vacuum has anything to take out of a leaf.
    pub fn points_to(self, dead: &DeadTids<'_>) -> bool {
        if !dead.includes_any(self.layout.recipe.packing.bounds(self.tuples())) {
            return self.added().iter().any(|added| dead.includes(added.tid));
        }
        let mut found = false;
        self.for_each(Place::default(), self.end(), |entry| found |= dead.includes(entry.tid));
        found
    }

    /// The same page with every tuple stored.
    pub fn materialise(self) -> Page {
        let layout = self.layout;
        let key_of = |row| [layout.recipe.value(layout.recipe.key(row))];
        let mut page = Page::new(self.level, layout.format);
        page.reserve(self.len() + 1);
        (page.prev, page.next) = (self.prev(), self.next());
        let pivot = layout.pivot_item();
        page.set_high(self.high_row().map(|row| Pivot { key: key_of(row).into(), item: pivot }));
        if page.is_leaf() {
            self.for_each(Place::default(), self.end(), |Entry { key, tid, dead }| {
                let item = Item { dead, ..Item::plain(tid, layout.tuple_bytes) };
                page.insert(page.len(), Key::Values(&[layout.recipe.value(key)]), item);
            });
        } else {
            let below = &layout.levels[usize::from(self.level) - 1];
            for child in self.tuples() {
                let link = below.blocks[child as usize];
                page.push_downlink(
                    Key::Values(&key_of(child * below.span)),
                    Item { link, ..pivot },
                );
            }
        }
        page
    }
}
