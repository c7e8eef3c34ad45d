//! Charts of stacked bars, or of stacked areas over time: where the time went.

use std::collections::BTreeMap;

use pgsim_experiments::plot::Per;
use pgsim_experiments::{Point, Spread};

use super::selection::Selection;
use super::time::Clock;
use super::{Chart, ChartAxis, Look, Marks, Panel, Series};
use crate::scale::{Scale, extent};
use crate::style::{self, MOST_LAYERS, OTHER};

/// A name that never has this share of a bar is merged into "other".
const LEAST_SHARE: f64 = 0.015;

/// The metrics of a run, or of one of its intervals.
type Metrics = BTreeMap<String, f64>;

/// The part of the outcome that is stacked.
struct Stack {
    prefix: String,
    per: Per,
}

pub fn build(selection: &Selection) -> Result<Chart, String> {
    let (part, per) = (selection.plot.y[0].text(), selection.plot.per);
    let stack = Stack { prefix: format!("{part}."), per };
    let clock = selection.plot.is_over_time().then(|| Clock::new(selection)).transpose()?;
    let bars = |point| bars(selection, clock.as_ref(), point);
    let (names, has_other) =
        stack.layers(selection.points.iter().flat_map(bars).flat_map(|bar| bar.1));
    let mut legend: Vec<(Look, String)> = (style::layer_colours(&names).into_iter().zip(&names))
        .map(|(colour, name)| (Look::Layer(colour), (*name).to_owned()))
        .collect();
    legend.extend(has_other.then(|| (Look::Layer(OTHER), "other".to_owned())));

    let panel = |(heading, points): (String, Vec<_>)| {
        let bars: Vec<_> = points.into_iter().flat_map(bars).collect();
        let layer = |(index, (look, _)): (usize, &(Look, String))| {
            let top = |(x, runs): &(f64, Vec<&Metrics>)| {
                Some((*x, Spread::of(runs.iter().map(|run| stack.top(run, names.get(..=index))))?))
            };
            Series { look: *look, values: bars.iter().filter_map(top).collect() }
        };
        Panel {
            heading,
            series: legend.iter().enumerate().map(layer).collect(),
            marks: Marks::default(),
        }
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
        (_, Per::Client) => ("Wait events", "Share of the clients' busy time (%)"),
        (_, Per::Transaction) => ("Where a transaction's time goes", "Time per transaction (ms)"),
    };
    let y =
        ChartAxis { label: label.to_owned(), scale: Scale::linear(low.min(0.0), high.max(0.0)) };
    // The legend reads downwards, and the layers stack upwards.
    legend.reverse();
    let mut chart = Chart { legend, ..selection.chart(what, y, panels) };
    clock.iter().for_each(|clock| clock.finish(selection, &mut chart));
    Ok(chart)
}

/// Where each of a point's bars stands, and its replicates. Over time, an interval is a bar at
/// each of its ends.
fn bars<'a>(
    selection: &Selection,
    clock: Option<&Clock>,
    point: &Point<'a>,
) -> Vec<(f64, Vec<&'a Metrics>)> {
    let Some(clock) = clock else {
        return vec![(selection.x_of(point), point.runs.iter().map(|run| run.metrics()).collect())];
    };
    let ends = point.runs[0].timeline().iter().enumerate().flat_map(|(index, interval)| {
        let same = point.runs.iter().filter_map(|run| Some(&run.timeline().get(index)?.metrics));
        [interval.start, interval.end].map(|at| (clock.x(at), same.clone().collect()))
    });
    ends.collect()
}

impl Stack {
    fn seconds<'r>(&self, run: &'r Metrics) -> impl Iterator<Item = (&'r str, f64)> {
        // Under -R, the wait for work to do would dwarf the rest.
        run.iter()
            .filter(|(path, _)| *path != "wait_events.Idle")
            .filter_map(|(path, seconds)| Some((path.strip_prefix(&self.prefix)?, *seconds)))
    }

    fn total(&self, run: &Metrics) -> f64 {
        self.seconds(run).map(|(_, seconds)| seconds).sum()
    }

    /// The names that get a layer, from the bottom up, and whether any are left for "other".
    fn layers<'a>(&self, runs: impl Iterator<Item = &'a Metrics>) -> (Vec<&'a str>, bool) {
        let mut peaks: BTreeMap<&str, f64> = BTreeMap::new();
        for run in runs {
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
    fn top(&self, run: &Metrics, names: Option<&[&str]>) -> f64 {
        let below = self.seconds(run).filter(|(name, _)| names.is_none_or(|n| n.contains(name)));
        let seconds: f64 = below.map(|(_, seconds)| seconds).sum();
        match self.per {
            Per::Client => 100.0 * seconds / self.total(run),
            Per::Transaction => 1000.0 * seconds / run.get("transactions").unwrap_or(&0.0),
        }
    }
}
