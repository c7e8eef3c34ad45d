//! Where a page splits: follows `_bt_findsplitloc`, both the old one and that of `nbtsplitloc.c`.
//!
//! The page already has the new tuple, so a split point is just the position of the first tuple
//! that goes to the right half.

use super::Rules;
use super::key::Shape;
use super::page::{CAPACITY, INNER_FILLFACTOR, PIVOT_TID_BYTES, Page, TUPLE_HEADER};
use crate::postgres::ids::{LINE_POINTER, Tid};

/// How full, in percent, a split leaves the last page of a long run of one key.
pub(super) const SINGLE_VALUE_FILLFACTOR: u8 = 96;
/// The widest tuples that can count as locally ascending: two 64-bit columns.
const NARROW_FOOTPRINT: u32 = TUPLE_HEADER + 16 + LINE_POINTER;

/// A split point at which both halves fit.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    first_right: usize,
    left_free: i32,
    right_free: i32,
}

impl Candidate {
    /// The distance from a split that leaves the left half `fillfactor` percent full, or from an
    /// even one.
    fn imbalance(&self, fillfactor: Option<u8>) -> i32 {
        let Some(fillfactor) = fillfactor else { return (self.left_free - self.right_free).abs() };
        let share = f64::from(fillfactor) / 100.0;
        let delta = share * f64::from(self.left_free) - (1.0 - share) * f64::from(self.right_free);
        (delta as i32).abs()
    }
}

/// How to treat a leaf on which the new tuple seems to end an ascending run.
enum Ascending {
    ByFillfactor,
    AfterNewTuple,
}

struct Chooser<'a> {
    shape: &'a Shape,
    rules: Rules,
    page: &'a Page,
    /// The position of the new tuple.
    new: usize,
}

/// The number of tuples that stay on an overflowing page, whose tuple at `new` has just arrived.
pub(super) fn choose(shape: &Shape, rules: Rules, page: &Page, new: usize) -> usize {
    let chooser = Chooser { shape, rules, page, new };
    let candidates = chooser.candidates();
    assert!(!candidates.is_empty(), "no tuple takes more than a third of a page");
    if rules.split_strategies {
        chooser.best_for_truncation(candidates)
    } else {
        chooser.first_good_enough(candidates)
    }
}

impl Chooser<'_> {
    /// Follows `_bt_recsplitloc`, from left to right.
    fn candidates(&self) -> Vec<Candidate> {
        let page = self.page;
        let (mut left, mut right) = (0, page.data_bytes() + page.high_key_footprint());
        let mut candidates = Vec::with_capacity(page.len());
        for first_right in 1..page.len() {
            left += page.footprint(first_right - 1);
            right -= page.footprint(first_right - 1);
            let key_bytes = page.items()[first_right].key_bytes();
            let truncated = if page.is_leaf() { 0 } else { key_bytes - TUPLE_HEADER };
            let left_free = CAPACITY as i32 - (left + self.high_key_estimate(first_right)) as i32;
            let right_free = CAPACITY as i32 - (right - truncated) as i32;
            if left_free >= 0 && right_free >= 0 {
                candidates.push(Candidate { first_right, left_free, right_free });
            }
        }
        candidates
    }

    /// The most that the left half's high key can take. A short posting list is counted in.
    fn high_key_estimate(&self, first_right: usize) -> u32 {
        let footprint = self.page.footprint(first_right);
        if !self.page.is_leaf() || !self.rules.heap_tid_key {
            footprint
        } else if footprint > 64 {
            self.page.items()[first_right].key_bytes() + LINE_POINTER + PIVOT_TID_BYTES
        } else {
            footprint + PIVOT_TID_BYTES
        }
    }

    /// The rightmost page of a level is left as full as a build would leave it.
    fn rightmost_fillfactor(&self) -> Option<u8> {
        let fillfactor = if self.page.is_leaf() { self.shape.fillfactor } else { INNER_FILLFACTOR };
        self.page.next.is_none().then_some(fillfactor)
    }

    /// The old search goes from the left and stops within a sixteenth of a page of the ideal. It
    /// takes the points on either side of the new tuple together, the later one first.
    fn first_good_enough(&self, mut candidates: Vec<Candidate>) -> usize {
        let fillfactor = self.rightmost_fillfactor().map(i32::from);
        let delta = |candidate: &Candidate| match fillfactor {
            Some(full) => (full * candidate.left_free - (100 - full) * candidate.right_free).abs(),
            None => candidate.imbalance(None),
        };
        let mut best = candidates[0];
        for together in candidates.chunk_by_mut(|a, _| a.first_right == self.new) {
            for candidate in together.iter().rev() {
                if delta(candidate) < delta(&best) {
                    best = *candidate;
                }
            }
            if delta(&best) <= CAPACITY as i32 / 16 {
                break;
            }
        }
        best.first_right
    }

    fn best_for_truncation(&self, mut candidates: Vec<Candidate>) -> usize {
        let mut fillfactor = self.rightmost_fillfactor();
        match self.locally_ascending() {
            Some(Ascending::ByFillfactor) => fillfactor = Some(self.shape.fillfactor),
            Some(Ascending::AfterNewTuple)
                if candidates.iter().any(|candidate| candidate.first_right == self.new + 1) =>
            {
                return self.new + 1;
            }
            _ => {}
        }
        let everything = self.columns_to_keep(&candidates);
        candidates.sort_by_key(|candidate| candidate.imbalance(fillfactor));
        let interval = &candidates[..self.interval(&candidates)];
        if !self.page.is_leaf() {
            let shortest = interval.iter().min_by_key(|c| self.page.footprint(c.first_right));
            return shortest.expect("the interval is not empty").first_right;
        }

        // Follows `_bt_strategy`: a separator without a heap TID is worth an uneven split.
        let key_columns = self.shape.key_columns;
        let nearby = self.columns_to_keep(interval);
        if nearby <= key_columns {
            self.first_keeping(interval, nearby)
        } else if everything <= key_columns {
            let point = self.first_keeping(&candidates, key_columns);
            // Descending keys just after a run of duplicates would leave page after page empty.
            let descending = point == self.new && self.page.next.is_some();
            if descending { candidates[0].first_right } else { point }
        } else if self.ends_the_run() {
            let packed =
                candidates.iter().min_by_key(|c| c.imbalance(Some(SINGLE_VALUE_FILLFACTOR)));
            packed.expect("there are candidates").first_right
        } else {
            candidates[0].first_right
        }
    }

    /// The fewest columns that a separator at one of these points, or between them, has to keep.
    fn columns_to_keep(&self, candidates: &[Candidate]) -> usize {
        let points = || candidates.iter().map(|candidate| candidate.first_right);
        let (first, last) = points().min().zip(points().max()).expect("there are candidates");
        self.shape.columns_to_keep(&self.page.key(first - 1), &self.page.key(last))
    }

    /// Follows `_bt_bestsplitloc`: the first point whose separator keeps at most this many columns.
    fn first_keeping(&self, candidates: &[Candidate], columns: usize) -> usize {
        let good = candidates.iter().find(|c| self.columns_to_keep(&[**c]) <= columns);
        good.unwrap_or(&candidates[0]).first_right
    }

    /// Whether a leaf that has a single key is the last one to have it.
    fn ends_the_run(&self) -> bool {
        self.page.high().is_none_or(|high| {
            usize::from(high.item.kept) < self.shape.key_columns
                || !self.shape.same_key(&high.key, &self.page.key(self.new))
        })
    }

    /// Follows `_bt_defaultinterval`: how many of the sorted candidates are even enough.
    fn interval(&self, sorted: &[Candidate]) -> usize {
        let leaf = self.page.is_leaf();
        if !self.rules.split_interval_by_space {
            return (sorted.len() / 20).clamp(1, if leaf { 9 } else { 18 });
        }
        let old_bytes = self.page.data_bytes() - self.page.footprint(self.new);
        let tolerance = (f64::from(old_bytes) * if leaf { 0.05 } else { 0.075 }) as u32;
        let near = |candidate: &&Candidate| {
            candidate.left_free.abs_diff(sorted[0].left_free) <= tolerance
                && candidate.right_free.abs_diff(sorted[0].right_free) <= tolerance
        };
        sorted.iter().take_while(near).count()
    }

    /// Follows `_bt_afternewitemoff`: spots a composite key whose last column ascends within each
    /// value of the first.
    fn locally_ascending(&self) -> Option<Ascending> {
        let (page, new) = (self.page, self.new);
        let footprint = page.footprint(new);
        if !page.is_leaf() || page.next.is_none() || new == 0 || footprint > NARROW_FOOTPRINT {
            return None;
        }
        let kept = self.shape.columns_to_keep(&page.key(new - 1), &page.key(new));
        if !(2..=self.shape.key_columns).contains(&kept)
            || (0..page.len()).any(|at| page.footprint(at) != footprint)
        {
            return None;
        }
        if new + 1 == page.len() {
            return Some(Ascending::ByFillfactor);
        }
        if !matches!(page.tids(new - 1), [before] if adjacent(*before, page.items()[new].tid)) {
            return None;
        }
        // As offsets, which count from 1 and start with the high key.
        let near_the_end = (new + 2) * 100 > (page.len() + 1) * usize::from(self.shape.fillfactor);
        Some(if near_the_end { Ascending::ByFillfactor } else { Ascending::AfterNewTuple })
    }
}

/// Whether the second row seems to have been inserted straight after the first.
fn adjacent(first: Tid, second: Tid) -> bool {
    first.block == second.block || (first.block + 1 == second.block && second.offset == 1)
}
