//! What a sort's keys are like, as far as that decides its comparisons.

use super::quicksort::Tally;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keys {
    /// Of one quicksort of all the rows, unless some were dropped as they came.
    pub tally: Option<Tally>,
    /// The comparisons that the first key does not decide.
    pub ties: u64,
    /// The first key compares as a whole number of four or eight bytes.
    pub is_integer: bool,
    pub is_collated: bool,
}

impl Keys {
    /// How many of so many comparisons cost what those of random keys do, half of which surprise
    /// the CPU. It foresees the others.
    pub(super) fn as_random(&self, comparisons: u64) -> u64 {
        self.tally.map_or(comparisons, |tally| comparisons.min(2 * tally.surprises))
    }
}
