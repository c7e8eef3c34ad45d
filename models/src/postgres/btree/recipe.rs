//! The closed form of an index on one key, an integer or a timestamp, that ascends evenly.
//!
//! All its tuples have one length, so each level is a run of equally full pages and a last one
//! that takes what is left. Only the block numbers are worked out a page at a time.

use std::ops::Range;

use super::key::{Probe, Shape, Tie};
use super::page::{Format, Item, Key, partition_point};
use super::store::{Slot, Store};
use super::{BTree, Path, Roots, Rules, build, split_point};
use crate::postgres::datum::Value;
use crate::postgres::heap::Packing;
use crate::postgres::ids::{Block, Tid};

/// A bulk load. Row `i` has the key `first_key + i * step`.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    pub rows: u64,
    pub first_key: i64,
    /// At least 1.
    pub step: i64,
    /// The keys are microseconds.
    pub is_timestamp: bool,
    pub packing: Packing,
}

impl Recipe {
    /// Whether an index of this shape can be a recipe, given that its keys ascend evenly.
    pub fn suits(shape: &Shape) -> bool {
        shape.width() == 1 && !shape.order[0].descending
    }

    #[inline]
    pub fn key(&self, row: u64) -> i64 {
        self.first_key.wrapping_add((row as i64).wrapping_mul(self.step))
    }

    #[inline]
    pub(super) fn value(&self, key: i64) -> Value {
        if self.is_timestamp { Value::Timestamp(key) } else { Value::Int(key) }
    }

    /// A key as a number, if it is of the recipe's kind.
    #[inline]
    pub(super) fn number(&self, key: &[Value]) -> Option<i64> {
        match (key, self.is_timestamp) {
            ([Value::Int(number)], false) | ([Value::Timestamp(number)], true) => Some(*number),
            _ => None,
        }
    }

    /// [`Shape::precedes`], for an item with this key.
    #[inline]
    pub(super) fn precedes(&self, shape: &Shape, key: i64, item: &Item, probe: Probe<'_>) -> bool {
        match self.number(probe.key) {
            Some(wanted) if key == wanted => probe.follows_equal(item),
            Some(wanted) => key < wanted,
            None => shape.precedes(&[self.value(key)], item, probe),
        }
    }

    #[inline]
    pub fn tid(&self, row: u64) -> Tid {
        self.packing.tid(row)
    }
}

/// How the pages of one level fill up.
#[derive(Clone, Copy, Debug)]
struct Fill {
    /// The most tuples that the rightmost page takes.
    most: u64,
    /// How many of them stay when one more arrives.
    kept: u64,
}

/// Whether the index came after the rows, or before them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Build,
    Insertions,
}

#[derive(Clone, Debug)]
pub(super) struct Level {
    /// Each page's block, from left to right.
    pub blocks: Vec<Block>,
    fill: Fill,
    /// Tuples on the last page.
    last: u64,
    /// Rows under each page but the last.
    pub span: u64,
}

impl Level {
    /// The rows, or the pages of the level below, that one page has.
    #[inline]
    pub fn tuples(&self, index: u32) -> Range<u64> {
        let start = u64::from(index) * self.fill.kept;
        start..start + if self.is_last(index) { self.last } else { self.fill.kept }
    }

    #[inline]
    pub fn is_last(&self, index: u32) -> bool {
        index as usize + 1 == self.blocks.len()
    }
}

/// A recipe, laid out in pages.
#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub recipe: Recipe,
    /// From the leaves up.
    pub levels: Vec<Level>,
    pub tuple_bytes: u32,
    pub format: Format,
    /// Whether separators have lost their heap TID.
    truncated: bool,
}

impl Layout {
    pub fn leaf_item(&self, row: u64) -> Item {
        Item::plain(self.recipe.tid(row), self.tuple_bytes)
    }

    /// What every separator looks like.
    #[inline]
    pub fn pivot_item(&self) -> Item {
        if self.truncated {
            Item::truncated(1, self.tuple_bytes)
        } else {
            Item::plain(Tid::default(), self.tuple_bytes)
        }
    }

    /// How many rows lie before the probe.
    #[inline]
    pub fn rows_before(&self, shape: &Shape, probe: Probe<'_>) -> u64 {
        self.count_before(shape, probe, |row| match probe.tie {
            Tie::At(_) => self.leaf_item(row),
            _ => Item::plain(Tid::default(), self.tuple_bytes),
        })
    }

    /// How many rows would lie before the probe if each were made a separator.
    #[inline]
    pub fn pivots_before(&self, shape: &Shape, probe: Probe<'_>) -> u64 {
        self.count_before(shape, probe, |_| self.pivot_item())
    }

    /// The blocks from the root down to the probe's leaf.
    #[inline]
    pub fn path(&self, shape: &Shape, probe: Probe<'_>) -> Path {
        let row = self.pivots_before(shape, probe).saturating_sub(1);
        let block =
            |level: &Level| level.blocks[((row / level.span) as usize).min(level.blocks.len() - 1)];
        self.levels.iter().rev().map(block).collect()
    }

    #[inline]
    fn count_before(&self, shape: &Shape, probe: Probe<'_>, item: impl Fn(u64) -> Item) -> u64 {
        let Recipe { rows, first_key, step, .. } = self.recipe;
        let precedes = |row| self.recipe.precedes(shape, self.recipe.key(row), &item(row), probe);
        let Some(key) = self.recipe.number(probe.key) else {
            return partition_point(0..rows, precedes);
        };
        if key < first_key {
            return 0;
        }
        let distance = key.abs_diff(first_key);
        let row = if step == 1 { distance } else { distance / step as u64 };
        if row >= rows { rows } else { row + u64::from(precedes(row)) }
    }
}

/// Hands out block numbers in the order that the row-by-row path would.
struct Planner {
    origin: Origin,
    inner: Fill,
    levels: Vec<Level>,
    slots: Vec<Slot>,
}

impl Planner {
    fn add_level(&mut self, fill: Fill, last: u64) {
        let span = self.levels.last().map_or(1, |below| below.span).saturating_mul(fill.kept);
        self.levels.push(Level { blocks: Vec::new(), fill, last, span });
        self.add_page(self.levels.len() - 1);
    }

    fn add_page(&mut self, level: usize) {
        let blocks = &mut self.levels[level].blocks;
        let index = blocks.len() as u32;
        blocks.push(self.slots.len() as Block);
        self.slots.push(Slot::Recipe { level: level as u8, index });
    }

    fn add_tuples(&mut self, level: usize, tuples: u64) {
        if level == self.levels.len() {
            // A new root starts with both halves of a split. A build links only finished pages.
            self.add_level(self.inner, u64::from(self.origin == Origin::Insertions));
        }
        let fill = self.levels[level].fill;
        self.levels[level].last += tuples;
        while self.levels[level].last > fill.most {
            self.levels[level].last -= fill.kept;
            self.add_page(level);
            self.add_tuples(level + 1, 1);
        }
    }

    /// A build ends by linking the last page of each level.
    fn link_last_pages(&mut self) {
        let mut level = 1;
        while level < self.levels.len() {
            self.add_tuples(level, 1);
            level += 1;
        }
    }
}

impl BTree {
    /// The index that [`BTree::build`] would make of these rows, in a few bytes a page.
    ///
    /// # Panics
    /// Unless the recipe [suits](Recipe::suits) the shape and its keys ascend.
    pub fn from_recipe(shape: Shape, rules: Rules, recipe: Recipe) -> Self {
        Self::new(shape, rules).lay_out(recipe, Origin::Build)
    }

    /// Like [`BTree::from_recipe`], for an index that was there before the rows were inserted.
    pub fn from_inserted_recipe(shape: Shape, rules: Rules, recipe: Recipe) -> Self {
        Self::new(shape, rules).lay_out(recipe, Origin::Insertions)
    }

    fn lay_out(mut self, recipe: Recipe, origin: Origin) -> Self {
        assert!(Recipe::suits(&self.shape), "a recipe has one ascending column");
        if recipe.rows == 0 {
            return self;
        }
        assert!(recipe.step > 0, "keys ascend");
        let (rows, first_key) = (recipe.rows, recipe.value(recipe.first_key));
        let mut layout = Layout {
            recipe,
            levels: Vec::new(),
            tuple_bytes: self.shape.tuple_bytes(&[first_key]),
            format: Format::of(&self.shape),
            truncated: self.rules.heap_tid_key,
        };
        let [leaf, inner] = [0, 1].map(|level| self.measure_fill(&layout, level, origin));
        let mut slots = Vec::with_capacity((rows / leaf.kept * 51 / 50) as usize + 8);
        slots.push(Slot::Metapage);
        let mut planner = Planner { origin, inner, levels: Vec::new(), slots };
        planner.add_level(leaf, 0);
        planner.add_tuples(0, rows);
        if origin == Origin::Build {
            planner.link_last_pages();
        }
        layout.levels = planner.levels;
        let top = layout.levels.len() - 1;
        self.roots = Some(Roots::at(layout.levels[top].blocks[0], top as u8));
        let inner_pages = layout.levels[1..].iter().map(|level| level.blocks.len() as u32).sum();
        self.store = Store::of_recipe(layout, planner.slots, inner_pages);
        self
    }

    /// Fills one page by the rules of the row-by-row path, to see what it holds.
    fn measure_fill(&self, layout: &Layout, level: u8, origin: Origin) -> Fill {
        let mut page = self.empty_page(level);
        loop {
            let most = page.len() as u64;
            if origin == Origin::Build
                && build::is_finished(&self.shape, self.rules, &page, layout.tuple_bytes)
            {
                return Fill { most, kept: most - 1 };
            }
            let key = [layout.recipe.value(most as i64)];
            if page.is_leaf() {
                page.insert(page.len(), Key::Values(&key), layout.leaf_item(most));
            } else {
                page.push_downlink(Key::Values(&key), layout.pivot_item());
            }
            if page.overflows() {
                let kept = split_point::choose(&self.shape, self.rules, &page, most as usize);
                return Fill { most, kept: kept as u64 };
            }
        }
    }
}
