//! The period of a series' regular swings, from its spectrum.
//!
//! Throughput also drifts and steps, as a cache warms or a vacuum starts, and often by more than it
//! swings. That spreads power smoothly over the low frequencies, and favours long lags of an
//! autocorrelation. A regular swing is a narrow line that stands above its neighbours instead.

use std::f64::consts::TAU;

/// Fewer swings than this cannot be told from drift.
const FEWEST_CYCLES: usize = 4;
/// Frequencies that are tried for each one that the series' length can resolve.
const OVERSAMPLING: usize = 8;
/// How many resolved frequencies on either side make up a line's background.
const NEIGHBOURS: usize = 12;
/// Noise exceeds k times its median power with a chance of 2^-k, if that median is known.
/// A line counts if it exceeds the first of these, or exceeds the second and has harmonics that
/// bring the sum to the third. Either is about as rare in noise.
const PROMINENCE: (f64, f64, f64) = (25.0, 8.0, 40.0);
const HARMONICS: usize = 4;

/// In samples, to about an eighth of a cycle over the whole series. `None` if no frequency stands out.
pub(super) fn period(series: &[f64]) -> Option<f64> {
    // Differences turn a slope into a constant and a step into a blip, so neither leaks far.
    let mut changes: Vec<f64> = series.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let mean = changes.iter().sum::<f64>() / changes.len() as f64;
    changes.iter_mut().for_each(|change| *change -= mean);

    let grid = OVERSAMPLING * changes.len();
    let spectrum: Vec<f64> = (0..grid / 2).map(|at| power(&changes, at, grid)).collect();
    let around = |at: usize, resolved: usize| {
        let reach = resolved * OVERSAMPLING;
        &spectrum[at.saturating_sub(reach)..spectrum.len().min(at + reach + 1)]
    };
    let rounding = spectrum.iter().copied().fold(0.0, f64::max) * 1e-9;
    let prominence = |at: usize| spectrum[at] / median(around(at, NEIGHBOURS)).max(rounding);
    // A swing that is no sine has lines at each multiple of its frequency, and they get weaker.
    let is_line = |&at: &usize| {
        let (alone, least, together) = PROMINENCE;
        let harmonics = (at..spectrum.len()).step_by(at).take(HARMONICS);
        around(at, 1).iter().all(|other| *other <= spectrum[at])
            && prominence(at) > least
            && (prominence(at) > alone || harmonics.map(prominence).sum::<f64>() > together)
    };
    let strength = |at: usize| spectrum[at] / (at * at) as f64;
    let lines: Vec<usize> = (FEWEST_CYCLES * OVERSAMPLING..grid / 2).filter(is_line).collect();
    let strongest = lines.iter().map(|at| strength(*at)).fold(0.0, f64::max);
    let lowest = lines.into_iter().find(|at| strength(*at) >= strongest / 4.0)?;
    // The first line may be lost in drift. Then the others still lie between those of this one.
    let is_harmonic = |&nth: &usize| {
        let between = (1..HARMONICS * nth).filter(|k| k % nth != 0).map(|k| k * lowest / nth);
        let between: Vec<f64> = between.filter(|at| *at < spectrum.len()).map(prominence).collect();
        lowest / nth >= FEWEST_CYCLES * OVERSAMPLING && median(&between) > PROMINENCE.1
    };
    let nth = (2..=HARMONICS).rev().find(is_harmonic).unwrap_or(1);
    Some((nth * grid) as f64 / lowest as f64)
}

/// The power at a frequency of `cycles` in `samples`, by Goertzel's recurrence.
fn power(series: &[f64], cycles: usize, samples: usize) -> f64 {
    let turn = 2.0 * libm::cos(TAU * cycles as f64 / samples as f64);
    let (last, before) =
        series.iter().fold((0.0, 0.0), |(last, before), y| (y + turn * last - before, last));
    last * last + before * before - turn * last * before
}

fn median(values: &[f64]) -> f64 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

#[cfg(test)]
mod tests {
    use pgsim_core::Seed;

    use super::*;

    /// `swing` on top of noise, a random walk, a decay and a step, each larger than a swing of 1.
    fn disturbed(seed: u64, swing: impl Fn(f64) -> f64) -> Vec<f64> {
        let (mut random, mut walk) = (Seed(seed).stream("series", 0), 0.0);
        let sample = |at: f64| {
            walk += 0.1 * (random.unit() - 0.5);
            let step = if at > 700.0 { 2.0 } else { 0.0 };
            swing(at) + 1.5 * random.unit() + walk + 5.0 * libm::exp(-at / 200.0) + step
        };
        (0..1200).map(f64::from).map(sample).collect()
    }

    #[test]
    fn swings_of_any_shape_are_found_under_noise_and_drift() {
        let shapes: [fn(f64) -> f64; 3] = [
            |phase| phase,
            |phase| 0.5 * libm::sin(TAU * phase),
            |phase| if phase < 0.15 { -2.0 } else { 0.0 },
        ];
        for (seed, shape) in (0..).zip(shapes) {
            for wanted in [7.0, 20.0, 37.5, 60.0] {
                let found = period(&disturbed(seed, |at| shape(at % wanted / wanted)));
                let is_near = found.is_some_and(|found| (found / wanted - 1.0).abs() < 0.02);
                assert!(is_near, "shape {seed}: {found:?} for {wanted}");
            }
        }
    }

    #[test]
    fn a_faint_swing_is_found_by_its_harmonics() {
        for seed in 0..5 {
            let found = period(&disturbed(seed, |at| if at % 40.0 < 2.0 { -1.2 } else { 0.0 }));
            assert!(found.is_some_and(|found| (found - 40.0).abs() < 1.0), "{seed}: {found:?}");
        }
    }

    #[test]
    fn noise_and_drift_alone_have_no_period() {
        for seed in 0..10 {
            assert_eq!(period(&disturbed(seed, |_| 0.0)), None, "{seed}");
        }
    }

    #[test]
    fn a_sawtooth_on_a_slope_has_its_period_and_a_slope_has_none() {
        let sawtooth: Vec<f64> = (0..=400).map(|at| f64::from(at % 80 + 3 * at)).collect();
        let cycles = 400.0 / period(&sawtooth).unwrap();
        assert!((cycles - 5.0).abs() < 1.01 / OVERSAMPLING as f64, "{cycles}");
        assert_eq!(period(&(0..400).map(f64::from).collect::<Vec<_>>()), None);
        assert_eq!((period(&[1.0]), period(&[])), (None, None));
    }
}
