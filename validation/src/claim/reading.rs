//! One number from one run: a metric of the whole, or a statistic of its timeline.

use pgsim_experiments::{Metric, Run, Spread};
use pgsim_workload::nearest;

use super::period::period;

#[derive(Clone)]
pub(super) enum Reading {
    Whole(Metric),
    /// Of the intervals whose middle is within `during`, after a moving average over `smooth`.
    /// Both are in seconds.
    OverTime {
        metric: Metric,
        statistic: Statistic,
        during: (f64, f64),
        smooth: f64,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Statistic {
    Mean,
    Min,
    Max,
    /// The seconds after which the series repeats itself.
    Period,
}

impl Reading {
    /// The path of what it measures. A period is of no metric's kind.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::OverTime { statistic: Statistic::Period, .. } => None,
            Self::Whole(metric) | Self::OverTime { metric, .. } => metric.paths().next(),
        }
    }

    pub fn of(&self, run: &Run) -> Result<f64, String> {
        match self {
            Self::Whole(metric) => run.value(metric).ok_or_else(|| missing(metric, run)),
            Self::OverTime { metric, statistic, during, smooth } => {
                let first = run.timeline().first().ok_or("the run keeps no timeline; add -P")?;
                let step = first.end - first.start;
                let timeline = run.timeline().iter();
                let series: Vec<f64> = timeline
                    .filter(|interval| (during.0..=during.1).contains(&interval.middle()))
                    .filter_map(|interval| interval.value(metric))
                    .collect();
                let series = smoothed(&series, ((smooth / step).round() as usize).max(1));
                let spread = Spread::of(series.iter().copied())
                    .ok_or_else(|| format!("too few intervals have \"{}\"", metric.text()))?;
                Ok(match statistic {
                    Statistic::Mean => spread.mean,
                    Statistic::Min => spread.min,
                    Statistic::Max => spread.max,
                    Statistic::Period => period(&series).map_or(0.0, |samples| samples * step),
                })
            }
        }
    }
}

fn missing(metric: &Metric, run: &Run) -> String {
    let absent = metric.paths().find(|path| !run.metrics().contains_key(*path));
    match absent.and_then(|path| Some((path, nearest(path, run.metrics().keys())?))) {
        Some((path, near)) => format!("the run has no \"{path}\"; the nearest is \"{near}\""),
        None => format!("\"{}\" divides by 0", metric.text()),
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn smoothed(series: &[f64], width: usize) -> Vec<f64> {
    series.windows(width).map(mean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moving_average_has_only_whole_windows() {
        assert_eq!(smoothed(&[1.0, 3.0, 8.0], 2), [2.0, 5.5]);
        assert!(smoothed(&[1.0], 2).is_empty());
    }
}
