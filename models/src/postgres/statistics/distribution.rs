//! One column's statistics, after `compute_scalar_stats`, and the selectivities they give, after
//! `selfuncs.c`.

use std::cmp::Reverse;

use crate::postgres::datum::Value;
use crate::postgres::datum::calendar::midnight;
use crate::postgres::expr::CompareOp;

/// A value is common if it is this much more frequent than the average.
const COMMON_FACTOR: f64 = 1.25;
/// A smaller count in a partial sample says too little.
const LEAST_COMMON_COUNT: f64 = 10.0;

#[derive(Clone, Debug)]
pub struct Distribution {
    pub null_share: f64,
    /// Of the values' order with the rows' order.
    pub correlation: f64,
    /// A count; or, if negative, a share of the rows, as `n_distinct` is.
    distinct: f64,
    /// With each one's share of all rows, most common first.
    common: Vec<(Value, f64)>,
    /// Bounds that split the other values into equal parts.
    histogram: Vec<Value>,
}

impl Distribution {
    /// `sample` is in the table's order, and is not empty.
    pub fn new(sample: Vec<Value>, total_rows: f64, target: usize) -> Self {
        let sampled = sample.len() as f64;
        let mut sorted: Vec<(Value, usize)> =
            sample.into_iter().filter(|v| !v.is_null()).zip(0..).collect();
        sorted.sort_unstable();
        let null_share = 1.0 - sorted.len() as f64 / sampled;
        let mut runs: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
        let distinct = estimate_distinct(&runs, total_rows * (1.0 - null_share));
        runs.sort_by_key(|run| Reverse(run.len()));
        let is_complete = runs.len() <= target && runs.iter().all(|run| run.len() > 1);
        let floor = if sampled < total_rows { LEAST_COMMON_COUNT } else { 2.0 };
        let least = (COMMON_FACTOR * sorted.len() as f64 / distinct).max(floor);
        let is_common = |run: &&&[(Value, usize)]| is_complete || run.len() as f64 >= least;
        let (common, rest) = runs.split_at(runs.iter().take(target).take_while(is_common).count());
        let mut others: Vec<&Value> =
            rest.iter().copied().flatten().map(|(value, _)| value).collect();
        others.sort();
        let bounds = if rest.len() > 1 { rest.len().min(target + 1) } else { 0 };
        Self {
            null_share,
            correlation: correlation(&sorted),
            distinct: if distinct > 0.1 * total_rows { -distinct / total_rows } else { distinct },
            common: common
                .iter()
                .map(|run| (run[0].0.clone(), run.len() as f64 / sampled))
                .collect(),
            histogram: (0..bounds)
                .map(|at| others[at * (others.len() - 1) / (bounds - 1)].clone())
                .collect(),
        }
    }

    /// How many different values a table of so many rows has.
    pub fn distinct(&self, rows: f64) -> f64 {
        (if self.distinct < 0.0 { -self.distinct * rows } else { self.distinct }).round().max(1.0)
    }

    /// Whether some values are more common than others.
    pub fn is_skewed(&self) -> bool {
        !self.common.is_empty()
    }

    /// The share of rows that are neither NULL nor common.
    fn other_share(&self) -> f64 {
        (1.0 - self.null_share - self.common.iter().map(|(_, share)| share).sum::<f64>()).max(0.0)
    }

    /// The share of rows equal to a value, or to an average one if it is not known.
    pub fn equal(&self, value: Option<&Value>, rows: f64) -> f64 {
        let Some(value) = value else { return (1.0 - self.null_share) / self.distinct(rows) };
        if let Some((_, share)) = self.common.iter().find(|(common, _)| common == value) {
            return *share;
        }
        let share = self.other_share() / (self.distinct(rows) - self.common.len() as f64).max(1.0);
        self.common.last().map_or(share, |(_, least)| share.min(*least))
    }

    /// The share of rows for which an inequality with `value` holds.
    pub fn beyond(&self, op: CompareOp, value: &Value, rows: f64) -> f64 {
        let common = self.common.iter().filter(|(common, _)| op.holds(common.cmp(value)));
        let one_value = 1.0 / (self.distinct(rows) - self.common.len() as f64).max(1.0);
        let others = self.share_up_to(value).map_or(0.5, |up_to| match op {
            CompareOp::Lt => up_to - one_value,
            CompareOp::LtEq => up_to,
            CompareOp::Gt => 1.0 - up_to,
            _ => 1.0 - up_to + one_value,
        });
        common.map(|(_, share)| share).sum::<f64>() + others.clamp(0.0, 1.0) * self.other_share()
    }

    fn share_up_to(&self, value: &Value) -> Option<f64> {
        let bins = self.histogram.len().checked_sub(1)?;
        let Some(bin) = self.histogram.partition_point(|bound| bound <= value).checked_sub(1)
        else {
            return Some(0.0);
        };
        let Some(high) = self.histogram.get(bin + 1) else { return Some(1.0) };
        let within = fraction_between(&self.histogram[bin], value, high).unwrap_or(0.5);
        Some((bin as f64 + within) / bins as f64)
    }
}

/// Haas and Stokes's estimator.
fn estimate_distinct(runs: &[&[(Value, usize)]], total: f64) -> f64 {
    let sampled = runs.iter().map(|run| run.len()).sum::<usize>() as f64;
    let (seen, once) = (runs.len() as f64, runs.iter().filter(|run| run.len() == 1).count() as f64);
    if once == seen {
        return total;
    }
    (sampled * seen / (sampled - once + once * sampled / total)).min(total).max(seen).round()
}

/// Spearman's, from each value's place in the table.
fn correlation(sorted: &[(Value, usize)]) -> f64 {
    let count = sorted.len() as f64;
    let gap = |(rank, (_, place)): (usize, &(Value, usize))| rank.abs_diff(*place).pow(2) as f64;
    let gaps: f64 = sorted.iter().enumerate().map(gap).sum();
    if count < 2.0 { 0.0 } else { 1.0 - 6.0 * gaps / (count * (count * count - 1.0)) }
}

/// Follows `convert_to_scalar`. Strings count from where the bounds differ.
fn fraction_between(low: &Value, value: &Value, high: &Value) -> Option<f64> {
    let shared = low
        .as_str()
        .zip(high.as_str())
        .map_or(0, |(low, high)| low.bytes().zip(high.bytes()).take_while(|(a, b)| a == b).count());
    let scalar = |value: &Value| match value {
        Value::Timestamp(micros) | Value::Time(micros) => Some(*micros as f64),
        Value::Date(days) => Some(midnight(*days) as f64),
        Value::Text(text) => Some(
            text.bytes()
                .skip(shared)
                .take(6)
                .rfold(0.0, |rest, byte| (f64::from(byte) + rest) / 256.0),
        ),
        number => number.as_float(),
    };
    let fraction = (scalar(value)? - scalar(low)?) / (scalar(high)? - scalar(low)?);
    (0.0..=1.0).contains(&fraction).then_some(fraction)
}
