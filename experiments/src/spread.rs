//! What a metric's replicates come to.

/// The mean of some samples, and how far they scatter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which one sample does not have.
    pub stddev: Option<f64>,
    pub min: f64,
    pub max: f64,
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
        Some(Self { mean, stddev, min, max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_that_of_a_sample() {
        let spread = Spread::of([1.0, 3.0, f64::NAN, 5.0]).unwrap();
        assert_eq!(spread, Spread { mean: 3.0, stddev: Some(2.0), min: 1.0, max: 5.0 });
        assert_eq!(Spread::of([4.0]).unwrap().stddev, None);
        assert_eq!(Spread::of([f64::INFINITY]), None);
    }
}
