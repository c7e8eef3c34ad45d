//! Where numbers fall along an axis, and which of them are marked.
//!
//! plotters moves a point that is out of range to the edge without a word. So a scale is only ever
//! made from all the values that it will be asked about, and [`Scale::fraction`] checks that.

use pgsim_experiments::grouped;

/// The most ticks that a scale chooses for itself.
const MOST_TICKS: usize = 8;

#[derive(Clone, Debug)]
pub struct Scale {
    is_log: bool,
    low: f64,
    high: f64,
    /// In rising order.
    pub ticks: Vec<(f64, String)>,
}

pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

impl Scale {
    /// From one round number to another, taking in `low..=high`.
    pub fn linear(low: f64, high: f64) -> Self {
        let high = if high - low > 1e-9 * high.abs() { high } else { high + high.abs().max(1.0) };
        let exponent = libm::floor(libm::log10((high - low) / MOST_TICKS as f64));
        // Allow for rounding, so that shares that add up to 100 do not ask for a tick at 120.
        let span = |step: f64| ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let steps = [1.0, 2.0, 5.0, 10.0, 20.0].map(|factor| factor * libm::pow(10.0, exponent));
        let fits = |step: &f64| span(*step).1 - span(*step).0 <= MOST_TICKS as f64;
        let step = steps.into_iter().find(fits).unwrap_or(steps[4]);
        let (first, last) = span(step);
        let values = (0..=(last - first) as usize).map(|index| (first + index as f64) * step);
        let ticks = values.map(|value| (value, grouped(value, decimals(step)))).collect();
        Self { is_log: false, low: first * step, high: last * step, ticks }
    }

    /// From 0 to exactly `high`.
    pub fn up_to(high: f64) -> Self {
        let mut scale = Self { high, ..Self::linear(0.0, high) };
        scale.ticks.retain(|(value, _)| *value <= high * (1.0 + 1e-9));
        scale
    }

    /// Logarithmic, marked at 1, 2 and 5 times the powers of ten, or at fewer over a wide range.
    pub fn log(low: f64, high: f64) -> Self {
        let (first, last) = (libm::log10(low).floor() as i32, libm::log10(high).floor() as i32 + 1);
        let factors: &[f64] = if high / low <= 500.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = (first - 1..=last).map(|exponent| libm::pow(10.0, exponent.into()));
        let round: Vec<f64> = powers.flat_map(|p| factors.iter().map(move |f| f * p)).collect();
        let from = round.iter().rposition(|value| *value <= low).unwrap_or(0);
        let to = round.iter().position(|value| *value > high).unwrap_or(round.len() - 1);
        let ticks =
            round[from..=to].iter().map(|value| (*value, grouped(*value, decimals(*value))));
        Self { is_log: true, low: round[from], high: round[to], ticks: ticks.collect() }
    }

    /// Marked at the given values, with a margin around `low..=high`.
    pub fn marked(is_log: bool, (low, high): (f64, f64), mut ticks: Vec<(f64, String)>) -> Self {
        ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (low, high) = if is_log {
            let margin = if high > low { libm::pow(high / low, 0.05) } else { 2.0 };
            (low / margin, high * margin)
        } else {
            let margin = if high > low { (high - low) * 0.05 } else { high.abs().max(1.0) };
            (low - margin, high + margin)
        };
        Self { is_log, low, high, ticks }
    }

    /// Names, evenly spaced at 0, 1, 2 and so on.
    pub fn categories(names: &[String]) -> Self {
        let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, name.clone())).collect();
        Self { is_log: false, low: -0.5, high: names.len() as f64 - 0.5, ticks }
    }

    /// How far along `value` is, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        let along = |value: f64| if self.is_log { libm::log(value) } else { value };
        let fraction = (along(value) - along(self.low)) / (along(self.high) - along(self.low));
        assert!((-1e-6..=1.0 + 1e-6).contains(&fraction), "{value} is outside {self:?}");
        fraction
    }

    pub fn has_negatives(&self) -> bool {
        self.low < 0.0
    }
}

/// How many decimals a round number needs.
fn decimals(round: f64) -> usize {
    (-libm::floor(libm::log10(round) + 1e-9)).max(0.0) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: &Scale) -> Vec<&str> {
        scale.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(
            labels(&Scale::linear(0.0, 100.0 + 1e-12)),
            ["0", "20", "40", "60", "80", "100"]
        );
        assert_eq!(labels(&Scale::linear(-0.03, 0.14)), ["-0.05", "0.00", "0.05", "0.10", "0.15"]);
        assert_eq!(labels(&Scale::log(0.3, 4.0)), ["0.2", "0.5", "1", "2", "5"]);
    }

    #[test]
    fn a_scale_has_room_for_what_it_was_made_from() {
        let sizes = [1e-12, 0.001, 0.3, 1.0, 7.0, 100.0, 28593.0, 1e18];
        for (index, low) in sizes.into_iter().enumerate() {
            for high in sizes[index..].iter().copied() {
                let marked = |is_log| Scale::marked(is_log, (low, high), Vec::new());
                let linear = [Scale::linear(low, high), Scale::linear(-low, high), marked(false)];
                for scale in linear.into_iter().chain([Scale::log(low, high), marked(true)]) {
                    assert!(scale.fraction(low) <= scale.fraction(high));
                }
            }
        }
        assert_eq!(Scale::linear(0.0, 0.0).fraction(0.0), 0.0);
    }

    #[test]
    #[should_panic(expected = "outside")]
    fn a_point_out_of_range_is_never_moved_to_the_edge() {
        Scale::linear(0.0, 10.0).fraction(11.0);
    }
}
