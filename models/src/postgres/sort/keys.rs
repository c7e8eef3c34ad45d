//! What a sort's keys are like, as far as that decides its comparisons.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keys {
    /// The comparisons that quicksort makes for each row, if all the rows are in memory.
    pub levels: f64,
    /// Those of them that the first key does not decide.
    pub tied_levels: f64,
    /// The first key compares as a whole number of four or eight bytes.
    pub is_integer: bool,
    pub is_collated: bool,
}

/// The comparisons that quicksort makes for each row: those that find a difference, and those that
/// find none. It sets aside all that equals its pivot, so a value that `count` of `n` rows have is
/// reached after log2(n / count) levels, and all but one of those rows take one more comparison.
pub fn levels<T>(sorted: &[T], compare: impl Fn(&T, &T) -> Ordering) -> (f64, f64) {
    let rows = sorted.len().max(1) as f64;
    let (mut unequal, mut equal) = (libm::log2(rows), 0.0);
    for group in sorted.chunk_by(|a, b| compare(a, b).is_eq()).filter(|group| group.len() > 1) {
        let count = group.len() as f64;
        unequal -= count * libm::log2(count) / rows;
        equal += (count - 1.0) / rows;
    }
    (unequal, equal)
}
