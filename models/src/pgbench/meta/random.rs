//! pgbench's distributions. Each draws an offset from 0 up to, and not including, `count`.

use rand::Rng;

/// Uniform in [0, 1).
fn fraction(rng: &mut impl Rng) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
}

/// The offset that lies `share` of the way through the range.
fn offset(count: u64, share: f64) -> u64 {
    ((count as f64 * share) as u64).min(count - 1)
}

/// Lemire's multiply-and-reject, which has no bias.
pub(super) fn uniform(count: u64, rng: &mut impl Rng) -> u64 {
    loop {
        let product = u128::from(rng.next_u64()) * u128::from(count);
        let low = product as u64;
        if low >= count || low >= count.wrapping_neg() % count {
            return (product >> 64) as u64;
        }
    }
}

/// An exponential density that falls by a factor of e^`decay` over the range, by inversion.
pub(super) fn exponential(count: u64, decay: f64, rng: &mut impl Rng) -> u64 {
    offset(count, -libm::log1p(fraction(rng) * libm::expm1(-decay)) / decay)
}

/// A normal density cut off `deviations` either side of the middle, by the Box-Muller transform.
pub(super) fn gaussian(count: u64, deviations: f64, rng: &mut impl Rng) -> u64 {
    loop {
        let radius = libm::sqrt(-2.0 * libm::log(1.0 - fraction(rng)));
        let normal = radius * libm::sin(std::f64::consts::TAU * fraction(rng));
        if (-deviations..deviations).contains(&normal) {
            return offset(count, 0.5 + 0.5 * normal / deviations);
        }
    }
}

/// Rank k has a weight of k^-`exponent`, by Devroye's rejection method. Candidates are drawn inside
/// the range only; pgbench throws away those beyond it, which is nearly all as `exponent` nears 1.
pub(super) fn zipfian(count: u64, exponent: f64, rng: &mut impl Rng) -> u64 {
    let tail = exponent - 1.0;
    let inside = 1.0 - libm::pow(count as f64 + 1.0, -tail);
    // The chance that a candidate of at least `rank` is exactly that.
    let hazard = |rank: f64| -libm::expm1(-tail * libm::log1p(1.0 / rank));
    let first = hazard(1.0);
    loop {
        let rank = libm::floor(libm::pow(1.0 - inside * fraction(rng), -1.0 / tail));
        if fraction(rng) * rank * hazard(rank) <= first && rank <= count as f64 {
            return (rank as u64).min(count) - 1;
        }
    }
}
