//! How the transactions of a run were spread over its time, however long that turns out to be.

use pgsim_core::Nanos;

const SLICES: usize = 32;

/// Counts in equal slices of time, which double in length whenever the run outgrows them.
#[derive(Default)]
pub struct Pace {
    first: Option<Nanos>,
    /// A slice lasts 2 to this power of nanoseconds.
    shift: u32,
    counts: [u64; SLICES],
}

impl Pace {
    #[inline]
    pub fn record(&mut self, at: Nanos) {
        let since = at.since(*self.first.get_or_insert(at)).0;
        while since >> self.shift >= SLICES as u64 {
            let pair = |index: usize| self.counts.iter().skip(2 * index).take(2).sum();
            self.counts = std::array::from_fn(pair);
            self.shift += 1;
        }
        self.counts[(since >> self.shift) as usize] += 1;
    }

    /// Without the last slice, which the end of the run cut short.
    pub fn whole_slices(&self) -> Vec<u64> {
        self.counts[..self.counts.iter().rposition(|count| *count > 0).unwrap_or(0)].to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_pace_fills_every_slice_alike() {
        let mut pace = Pace::default();
        (0..1300).for_each(|step| pace.record(Nanos(5000 + 16 * step)));
        assert_eq!(pace.whole_slices(), [64; 20]);
    }
}
