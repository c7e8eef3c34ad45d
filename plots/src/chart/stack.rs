//! Charts of stacked bars: where the time went.

use std::collections::BTreeMap;

use pgsim_experiments::plot::Per;
use pgsim_experiments::{Point, Run, Spread};

use super::selection::Selection;
use super::{Chart, ChartAxis, Look, Panel, Series};
use crate::scale::{Scale, extent};
use crate::style::{self, MOST_LAYERS, OTHER};

/// A name that never has this share of a bar is merged into "other".
const LEAST_SHARE: f64 = 0.015;

/// The part of the outcome that is stacked.
struct Stack {
    prefix: String,
    per: Per,
}

pub fn build(selection: &Selection) -> Result<Chart, String> {
    let (part, per) = (selection.plot.y[0].text(), selection.plot.per);
    let stack = Stack { prefix: format!("{part}."), per };
    let (names, has_other) = stack.layers(&selection.points);
    let mut legend: Vec<(Look, String)> = (style::layer_colours(&names).into_iter().zip(&names))
        .map(|(colour, name)| (Look::Layer(colour), (*name).to_owned()))
        .collect();
    legend.extend(has_other.then(|| (Look::Layer(OTHER), "other".to_owned())));

    let panel = |(heading, points): (String, Vec<&Point>)| {
        let layer = |(index, (look, _)): (usize, &(Look, String))| {
            let top = |point: &&Point| {
                let tops = point.runs.iter().map(|run| stack.top(run, names.get(..=index)));
                Some((selection.x_of(point), Spread::of(tops)?))
            };
            Series { look: *look, values: points.iter().filter_map(top).collect() }
        };
        Panel { heading, series: legend.iter().enumerate().map(layer).collect() }
    };
    let panels: Vec<Panel> = selection.panels().into_iter().map(panel).collect();
    let tops = panels.iter().flat_map(|panel| &panel.series).flat_map(|layer| &layer.values);
    let (low, high) = extent(tops.flat_map(|(_, top)| [top.min, top.max]));
    if low > high {
        return Err(format!("no run has any time in \"{part}\""));
    }

    let (what, label) = match (part, per) {
        ("cpu", Per::Client) => ("CPU time of each operation", "Share of CPU time (%)"),
        ("cpu", Per::Transaction) => ("CPU time of a transaction", "CPU per transaction (ms)"),
        (_, Per::Client) => ("Wait events", "Share of a client's time (%)"),
        (_, Per::Transaction) => ("Where a transaction's time goes", "Time per transaction (ms)"),
    };
    let y =
        ChartAxis { label: label.to_owned(), scale: Scale::linear(low.min(0.0), high.max(0.0)) };
    // The legend reads downwards, and the layers stack upwards.
    legend.reverse();
    Ok(Chart { legend, ..selection.chart(what, y, panels) })
}

impl Stack {
    fn seconds<'r>(&self, run: &'r Run) -> impl Iterator<Item = (&'r str, f64)> {
        let metrics = run.metrics().iter();
        metrics.filter_map(|(path, seconds)| Some((path.strip_prefix(&self.prefix)?, *seconds)))
    }

    fn total(&self, run: &Run) -> f64 {
        self.seconds(run).map(|(_, seconds)| seconds).sum()
    }

    /// The names that get a layer, from the bottom up, and whether any are left for "other".
    fn layers<'a>(&self, points: &[Point<'a>]) -> (Vec<&'a str>, bool) {
        let mut peaks: BTreeMap<&str, f64> = BTreeMap::new();
        for run in points.iter().flat_map(|point| point.runs) {
            let total = self.total(run);
            for (name, seconds) in self.seconds(run).filter(|(_, seconds)| *seconds > 0.0) {
                let peak = peaks.entry(name).or_default();
                *peak = peak.max(seconds / total);
            }
        }
        let mut names: Vec<&str> =
            peaks.keys().copied().filter(|n| peaks[n] >= LEAST_SHARE).collect();
        names.sort_by(|a, b| peaks[b].total_cmp(&peaks[a]));
        names.truncate(MOST_LAYERS);
        // By name, which puts CPU at the bottom and keeps each class of wait together.
        names.sort_unstable();
        let has_other = names.len() < peaks.len();
        (names, has_other)
    }

    /// The height of the layers `names` together, or of the whole bar.
    fn top(&self, run: &Run, names: Option<&[&str]>) -> f64 {
        let below = self.seconds(run).filter(|(name, _)| names.is_none_or(|n| n.contains(name)));
        let seconds: f64 = below.map(|(_, seconds)| seconds).sum();
        match self.per {
            Per::Client => 100.0 * seconds / self.total(run),
            Per::Transaction => {
                1000.0 * seconds / run.metrics().get("transactions").unwrap_or(&0.0)
            }
        }
    }
}
