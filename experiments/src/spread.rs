//! What a metric's replicates come to.

/// Keeps the end of a hopelessly wide interval a number that can be printed.
const MOST_LOG: f64 = 30.0;

/// The mean of some samples, and how far they scatter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which one sample does not have.
    pub stddev: Option<f64>,
    pub min: f64,
    pub max: f64,
    pub count: usize,
    /// The ends of the mean's 95% interval, by Student's t. One sample has none.
    pub interval: Option<(f64, f64)>,
}

impl Spread {
    /// Of the finite samples, if there are any.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let samples: Vec<f64> = samples.into_iter().filter(|sample| sample.is_finite()).collect();
        let min = samples.iter().copied().reduce(f64::min)?;
        let max = samples.iter().copied().reduce(f64::max)?;
        let count = samples.len() as f64;
        // Rounding can put the mean of equal samples just outside them.
        let mean = (samples.iter().sum::<f64>() / count).clamp(min, max);
        let squares: f64 = samples.iter().map(|sample| (sample - mean) * (sample - mean)).sum();
        let stddev = (samples.len() > 1).then(|| (squares / (count - 1.0)).sqrt());
        let margin = stddev.map(|stddev| stddev * student(samples.len() - 1) / count.sqrt());
        let interval = margin.map(|margin| (mean - margin, mean + margin));
        Some(Self { mean, stddev, min, max, count: samples.len(), interval })
    }

    /// Of the percent by which each ratio exceeds 1. The mean and its interval are those of the
    /// logarithms, if all have one: so a doubling and a halving cancel, and no interval goes below -100%.
    pub(crate) fn of_ratios(ratios: &[f64]) -> Option<Self> {
        let percent = |ratio: f64| 100.0 * (ratio - 1.0);
        let plain = Self::of(ratios.iter().copied().map(percent))?;
        let logs = Self::of(ratios.iter().copied().map(libm::log));
        let back = |log: f64| percent(libm::exp(log.min(MOST_LOG)));
        Some(logs.filter(|logs| logs.count == plain.count).map_or(plain, |logs| Self {
            mean: back(logs.mean).clamp(plain.min, plain.max),
            interval: logs.interval.map(|(low, high)| (back(low), back(high))),
            ..plain
        }))
    }
}

/// The 97.5th percentile of Student's t, to three decimals.
fn student(freedom: usize) -> f64 {
    const FEW: [f64; 6] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447];
    // Beyond those, Fisher's expansion around the normal distribution's.
    const TERMS: [f64; 5] = [1.959_964, 2.372_271, 2.822_499, 2.555_850, 1.589_534];
    let series = || TERMS.iter().rev().fold(0.0, |sum, term| sum / freedom as f64 + term);
    FEW.get(freedom - 1).copied().unwrap_or_else(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_that_of_a_sample() {
        let spread = Spread::of([1.0, 3.0, f64::NAN, 5.0]).unwrap();
        assert_eq!(
            (spread.mean, spread.stddev, spread.min, spread.max),
            (3.0, Some(2.0), 1.0, 5.0)
        );
        assert_eq!(Spread::of([4.0]).unwrap().stddev, None);
        assert_eq!(Spread::of([f64::INFINITY]), None);
    }

    #[test]
    fn ratios_are_averaged_as_factors() {
        assert_eq!(Spread::of_ratios(&[2.0, 0.5]).unwrap().mean, 0.0);
        assert!(Spread::of_ratios(&[150.0, 250.0]).unwrap().interval.unwrap().0 > 0.0);
        assert_eq!(Spread::of_ratios(&[0.0, 1.0]).unwrap().mean, -50.0);
    }

    #[test]
    fn students_percentile_is_that_of_the_tables() {
        for (freedom, tabled) in [(2, 4.303), (7, 2.365), (10, 2.228), (30, 2.042), (1000, 1.962)] {
            assert!((student(freedom) - tabled).abs() < 0.001, "{freedom}");
        }
    }
}
