//! Finding a place among a page's items.

use std::cmp::Ordering;
use std::ops::Range;

use super::packed::Packed;
use super::{Key, Page};
use crate::postgres::btree::key::{Probe, Shape};

/// So few are halved without a first guess.
const FEW_ITEMS: usize = 16;

/// A probe, made ready for the items of one page.
pub struct Search<'a> {
    page: &'a Page,
    shape: &'a Shape,
    probe: Probe<'a>,
    packed: Option<Packed>,
}

impl Page {
    #[inline(always)]
    pub fn search<'a>(&'a self, shape: &'a Shape, probe: Probe<'a>) -> Search<'a> {
        let packed = self.keys.packed().and_then(|_| self.keys.format.pack(probe.key));
        Search { page: self, shape, probe, packed }
    }

    /// Follows `_bt_binsrch`: how many items lie before the probe.
    pub fn position(&self, shape: &Shape, probe: Probe<'_>) -> usize {
        let search = self.search(shape, probe);
        let precedes = |at: u64| search.follows(at as usize);
        let first = usize::from(!self.is_leaf()); // Minus infinity precedes everything.
        let mut range = first as u64..self.len() as u64;
        if let Some(guess) = search.interpolate(first) {
            range = close_in(range, guess as u64, precedes);
        }
        partition_point(range, precedes) as usize
    }

    /// Whether the probe lies beyond the high key. It seldom lies even beyond the last item, which
    /// a search has to read anyway.
    pub fn ends_before(&self, shape: &Shape, probe: Probe<'_>) -> bool {
        self.high.as_ref().is_some_and(|high| {
            self.len().checked_sub(1).is_none_or(|last| self.search(shape, probe).follows(last))
                && shape.precedes(&high.key, &high.item, probe)
        })
    }
}

impl Search<'_> {
    /// Whether the probe lies after the item `at`.
    #[inline(always)]
    pub fn follows(&self, at: usize) -> bool {
        let (Some(packed), Key::Packed(key)) = (&self.packed, self.page.keys.get(at)) else {
            return self.follows_by_value(at);
        };
        match packed.order_of(key) {
            Ordering::Equal => self.probe.follows_equal(&self.page.items[at]),
            unequal => unequal.is_lt(),
        }
    }

    fn follows_by_value(&self, at: usize) -> bool {
        let item = &self.page.items[at];
        match self.page.keys.get(at) {
            Key::Values(key) => self.shape.precedes(key, item, self.probe),
            Key::Packed(_) => self.shape.precedes(&self.page.key(at), item, self.probe),
        }
    }

    /// Where the probe would be if the keys from `first` on were evenly spread. Starting there reads
    /// fewer lines of our own memory than halving does.
    #[inline]
    fn interpolate(&self, first: usize) -> Option<usize> {
        let last = self.page.len().checked_sub(1).filter(|last| *last > first + FEW_ITEMS)?;
        let ((words, stride), wanted) = self.page.keys.packed().zip(self.packed.as_ref())?;
        let (low, high) = (words[first * stride], words[last * stride]);
        let share = (wanted.head().clamp(low, high) - low) as f64 / (high - low) as f64;
        (low < high).then(|| first + (share * (last - first) as f64) as usize)
    }
}

/// Narrows the range for [`partition_point`], by steps from `guess` that double.
#[inline]
fn close_in(range: Range<u64>, guess: u64, precedes: impl Fn(u64) -> bool) -> Range<u64> {
    let (Range { start: mut low, end: mut high }, mut at, mut step) = (range, guess, 1);
    while (low..high).contains(&at) {
        if precedes(at) {
            (low, at) = (at + 1, at + step);
        } else {
            (high, at) = (at, at.wrapping_sub(step));
        }
        step *= 2;
    }
    low..high
}

/// The first number in the range for which `precedes` is false, or the range's end.
#[inline]
pub fn partition_point(range: Range<u64>, precedes: impl Fn(u64) -> bool) -> u64 {
    let Range { start: mut low, end: mut high } = range;
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) = if precedes(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_guess_leads_to_the_same_place() {
        for (guess, answer) in (3..40).flat_map(|guess| (3..=40).map(move |answer| (guess, answer)))
        {
            let precedes = |at: u64| at < answer;
            assert_eq!(partition_point(close_in(3..40, guess, precedes), precedes), answer);
        }
    }
}
