//! Finding a place among a page's items.

use std::ops::Range;

use super::Page;
use crate::postgres::btree::key::{Probe, Shape};
use crate::postgres::datum::Value;

/// So few are halved without a first guess.
const FEW_ITEMS: usize = 16;

impl Page {
    /// Follows `_bt_binsrch`: how many items lie before the probe.
    pub fn position(&self, shape: &Shape, probe: Probe<'_>) -> usize {
        let descending = shape.order[0].descending;
        let precedes = |at: usize| match (&self.keys[at * self.width], probe.key.first()) {
            (Value::Int(a), Some(Value::Int(b))) if a != b => (a < b) != descending,
            _ => shape.precedes(self.key(at), &self.items[at], probe),
        };
        let precedes = |at: u64| precedes(at as usize);
        let first = usize::from(!self.is_leaf()); // Minus infinity precedes everything.
        let mut range = first as u64..self.len() as u64;
        if let Some(guess) = self.interpolate(first, probe.key) {
            range = close_in(range, guess as u64, precedes);
        }
        partition_point(range, precedes) as usize
    }

    /// Where `key` would be if the keys from `first` on were evenly spread. Starting there reads
    /// fewer lines of our own memory than halving does.
    #[inline]
    fn interpolate(&self, first: usize, key: &[Value]) -> Option<usize> {
        let last = self.len().checked_sub(1).filter(|last| *last > first + FEW_ITEMS)?;
        let number = |value: &Value| match value {
            Value::Int(number) | Value::Timestamp(number) => Some(*number as f64),
            _ => None,
        };
        for ((low, high), wanted) in self.key(first).iter().zip(self.key(last)).zip(key) {
            let (low, high, wanted) = (number(low)?, number(high)?, number(wanted)?);
            if low != high {
                let share = ((wanted - low) / (high - low)).clamp(0.0, 1.0);
                return Some(first + (share * (last - first) as f64) as usize);
            }
        }
        None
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
