//! The planner's prices for scans and sorts, after `costsize.c` and `btcostestimate`.

use super::Knobs;
use crate::postgres::ids::BLOCK_SIZE;

/// Added to whatever an `enable_*` setting has turned off.
const DISABLED: f64 = 1e10;
/// Costs this close are a tie.
const FUZZ: f64 = 1.01;
/// Operators charged for each page of a descent.
const OPERATORS_PER_LEVEL: f64 = 50.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// The cost of reaching the first row, and the last.
    pub startup: f64,
    pub total: f64,
    pub rows: f64,
}

/// A table, as the planner takes it to be.
#[derive(Clone, Copy)]
pub struct Size {
    pub pages: f64,
    pub tuples: f64,
    pub all_visible: f64,
}

/// One use of an index.
#[derive(Clone, Copy)]
pub struct IndexUse {
    pub pages: f64,
    pub tuples: f64,
    pub height: f64,
    pub descents: f64,
    /// Read in all descents together.
    pub entries: f64,
    pub conditions: f64,
    /// The share of the table's rows that it leads to.
    pub selectivity: f64,
    pub correlation: f64,
}

pub fn clamp_rows(rows: f64) -> f64 {
    rows.round().max(1.0)
}

impl Estimate {
    /// The cost of the first so many rows.
    pub fn cost_of(self, rows: Option<f64>) -> f64 {
        let share = rows.map_or(1.0, |rows| (rows / self.rows).min(1.0));
        self.startup + (self.total - self.startup) * share
    }

    /// Follows `add_path`: a near tie goes to the one that starts sooner.
    pub fn beats(self, other: Self, rows: Option<f64>) -> bool {
        let (ours, theirs) = (self.cost_of(rows), other.cost_of(rows));
        let is_tie = ours < DISABLED && ours <= theirs * FUZZ && theirs <= ours * FUZZ;
        if is_tie && (self.startup - other.startup).abs() > self.startup * (FUZZ - 1.0) {
            return self.startup < other.startup;
        }
        ours < theirs
    }

    #[must_use]
    pub fn unless_disabled(self, is_enabled: bool) -> Self {
        let penalty = if is_enabled { 0.0 } else { DISABLED };
        Self { startup: self.startup + penalty, total: self.total + penalty, ..self }
    }
}

impl Knobs {
    /// The cost of a row that goes through so many operators.
    pub(super) fn row(&self, operators: f64) -> f64 {
        self.tuple + self.operator * operators
    }

    /// Mackert and Lohman's count of the pages read by so many fetches, through a cache.
    fn pages_fetched(&self, fetches: f64, pages: f64, other_pages: f64) -> f64 {
        let pages = pages.max(1.0);
        let cached = (self.cache_pages * pages / (pages + other_pages)).ceil().max(1.0);
        let distinct = 2.0 * pages * fetches / (2.0 * pages + fetches);
        if pages <= cached {
            return distinct.ceil().min(pages);
        }
        let filled_after = 2.0 * pages * cached / (2.0 * pages - cached);
        let evicting = cached + (fetches - filled_after) * (pages - cached) / pages;
        (if fetches <= filled_after { distinct } else { evicting }).ceil()
    }

    /// The index's own part of a scan that is repeated `loops` times.
    pub(super) fn index_cost(&self, index: &IndexUse, loops: f64) -> Estimate {
        let entries = clamp_rows(index.entries / index.descents).min(index.tuples.max(1.0));
        let is_tiny = index.pages <= 1.0 || index.tuples <= 1.0;
        let leaves = if is_tiny { 1.0 } else { (entries * index.pages / index.tuples).ceil() };
        let scans = index.descents * loops;
        let read = match scans > 1.0 {
            true => self.pages_fetched(leaves * scans, index.pages, 0.0) / loops,
            false => leaves,
        };
        let comparisons = libm::log2(index.tuples.max(1.0)).ceil();
        let descent = (comparisons + (index.height + 1.0) * OPERATORS_PER_LEVEL) * self.operator;
        let each_entry = self.index_tuple + self.operator * index.conditions;
        let total = read * self.random_page + index.descents * (descent + entries * each_entry);
        Estimate { startup: descent, total, rows: entries * index.descents }
    }

    /// What an index scan pays for the table's pages.
    pub(super) fn fetch_cost(
        &self,
        size: Size,
        index: &IndexUse,
        loops: f64,
        is_only: bool,
    ) -> f64 {
        let visited =
            |pages: f64| if is_only { (pages * (1.0 - size.all_visible)).ceil() } else { pages };
        let read =
            |fetches: f64| visited(self.pages_fetched(fetches * loops, size.pages, index.pages));
        let scattered =
            read(clamp_rows(index.selectivity * size.tuples)) * self.random_page / loops;
        let run = (index.selectivity * size.pages).ceil();
        let clustered = match visited(run) {
            _ if loops > 1.0 => read(run) * self.random_page / loops,
            0.0 => 0.0,
            pages => self.random_page + (pages - 1.0) * self.seq_page,
        };
        scattered + index.correlation * index.correlation * (clustered - scattered)
    }

    /// What a bitmap scan pays for the table's pages.
    pub(super) fn bitmap_cost(&self, size: Size, rows: f64, loops: f64) -> f64 {
        let pages = size.pages.max(1.0);
        let read = match loops > 1.0 {
            true => self.pages_fetched(rows * loops, pages, 0.0) / loops,
            false => 2.0 * pages * rows / (2.0 * pages + rows),
        };
        let read = read.ceil().min(pages);
        let nearness = if read >= 2.0 { libm::sqrt(read / pages) } else { 0.0 };
        read * (self.random_page - (self.random_page - self.seq_page) * nearness)
    }

    /// `wanted` is how many of the rows will be asked for.
    pub(super) fn sorted(&self, input: Estimate, row_bytes: f64, wanted: Option<f64>) -> Estimate {
        let rows = input.rows.max(2.0);
        let kept = wanted.map_or(rows, |wanted| wanted.min(rows));
        let mut cost = 2.0 * self.operator * rows * libm::log2((2.0 * kept).clamp(2.0, rows));
        if kept * row_bytes > self.work_mem {
            let pages = (rows * row_bytes / f64::from(BLOCK_SIZE)).ceil();
            cost += 2.0 * pages * (0.75 * self.seq_page + 0.25 * self.random_page);
        }
        let startup = input.total + cost;
        Estimate { startup, total: startup + self.operator * rows, ..input }
            .unless_disabled(self.sort)
    }
}
