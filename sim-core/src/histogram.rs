//! Distributions of durations.

use crate::Nanos;

/// Percentiles to three significant figures, with an exact mean and maximum.
#[derive(Clone, Debug)]
pub struct Histogram {
    buckets: hdrhistogram::Histogram<u64>,
    sum: u128,
    sum_of_squares: f64,
    max: Nanos,
}

impl Default for Histogram {
    fn default() -> Self {
        let buckets = hdrhistogram::Histogram::new(3).expect("three figures are supported");
        Self { buckets, sum: 0, sum_of_squares: 0.0, max: Nanos::ZERO }
    }
}

impl Histogram {
    pub fn record(&mut self, duration: Nanos) {
        self.buckets.record(duration.0).expect("the histogram grows to fit");
        self.sum += u128::from(duration.0);
        self.sum_of_squares += duration.0 as f64 * duration.0 as f64;
        self.max = self.max.max(duration);
    }

    pub fn count(&self) -> u64 {
        self.buckets.len()
    }

    /// Zero when empty, like the other statistics.
    pub fn mean(&self) -> Nanos {
        Nanos((self.sum / u128::from(self.count().max(1))) as u64)
    }

    pub fn standard_deviation(&self) -> Nanos {
        let count = self.count().max(1) as f64;
        let mean = self.sum as f64 / count;
        Nanos((self.sum_of_squares / count - mean * mean).max(0.0).sqrt() as u64)
    }

    /// The duration that a share of `quantile`, from 0 to 1, do not exceed.
    pub fn quantile(&self, quantile: f64) -> Nanos {
        Nanos(self.buckets.value_at_quantile(quantile)).min(self.max)
    }

    pub fn max(&self) -> Nanos {
        self.max
    }
}
