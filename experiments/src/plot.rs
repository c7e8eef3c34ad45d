//! What an experiment asks to have drawn. These types are stored in `results.json`.

use serde::{Deserialize, Serialize};

use crate::{Axis, Metric, Setting};

/// The parts of an outcome that can be stacked: each splits a span of time by name.
pub(crate) const STACKS: [&str; 2] = ["wait_events", "cpu"];
/// As `y`, the latency at each percentile.
pub(crate) const DISTRIBUTION: &str = "latency_ms";
/// As `x`, the time within a run instead of a swept parameter.
pub(crate) const TIME: &str = "time";

/// One `[[plot]]`. Whatever is absent is chosen when the plot is drawn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plot {
    /// The name of its files, without an extension.
    pub name: String,
    pub title: Option<String>,
    pub kind: Kind,
    pub x: Option<String>,
    pub y: Vec<Metric>,
    pub series: Option<String>,
    pub facet: Option<String>,
    /// For a change, the axis whose first value it is measured from.
    pub baseline: Option<String>,
    /// Leaves out the points at which these axes have other values.
    pub only: Vec<Setting>,
    pub per: Per,
    pub x_label: Option<String>,
    pub y_label: Option<String>,
    pub x_scale: Option<Scale>,
    pub y_scale: Option<Scale>,
    /// Over time: the seconds that the moving average spans.
    pub smooth: Option<f64>,
    pub points: Vec<Reference>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Lines,
    /// Percent above the baseline, replicate by replicate.
    Change,
    /// One of [`STACKS`], as stacked bars.
    Stack,
    /// Side by side, whatever the values of `x` are.
    Bars,
    /// A cell for each value of `x` and of `series`. With a `baseline`, it shows the change.
    Heat,
    /// Of latency.
    Distribution,
}

/// What a stack's seconds are divided by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    /// The whole, so that each bar is 100% high.
    #[default]
    Client,
    Transaction,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    Linear,
    Log,
}

/// Published or measured points, drawn over the curves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    pub label: String,
    pub source: String,
    /// The values of the series and facet axes that the points belong to.
    pub at: Vec<Setting>,
    pub x: Vec<String>,
    pub y: Vec<f64>,
}

impl Plot {
    pub fn is_over_time(&self) -> bool {
        self.x.as_deref() == Some(TIME)
    }

    /// The index of the axis that runs across: the one named, or else the clients, or else the longest.
    pub fn x_axis(&self, axes: &[Axis]) -> Option<usize> {
        if self.kind == Kind::Distribution {
            return None;
        }
        if let Some(name) = &self.x {
            return axes.iter().position(|axis| axis.name == *name);
        }
        let is_taken = |axis: &Axis| {
            let name = Some(&axis.name);
            self.series.as_ref() == name || self.facet.as_ref() == name || self.is_fixed(axis)
        };
        let free = axes.iter().enumerate().rev().filter(|(_, axis)| !is_taken(axis));
        let rank = |axis: &Axis| {
            (axis.values.len() > 1 && axis.name == "pgbench.clients", axis.values.len())
        };
        free.max_by_key(|(_, axis)| rank(axis)).map(|(index, _)| index)
    }

    /// The index of the axis whose first value a change is measured from: `baseline`, or else
    /// `series`, or else the last axis that has no other role, or else `x`.
    pub fn baseline_axis(&self, axes: &[Axis]) -> Option<usize> {
        if let Some(name) = self.baseline.as_ref().or(self.series.as_ref()) {
            return axes.iter().position(|axis| axis.name == *name);
        }
        let x = self.x_axis(axes);
        let is_free = |index: &usize| {
            let axis = &axes[*index];
            let has_role = Some(*index) == x || self.facet.as_ref() == Some(&axis.name);
            axis.values.len() > 1 && !has_role && !self.is_fixed(axis)
        };
        (0..axes.len()).rev().find(is_free).or(x)
    }

    /// Whether it shows percentages above a baseline.
    pub fn shows_change(&self) -> bool {
        self.kind == Kind::Change || self.kind == Kind::Heat && self.baseline.is_some()
    }

    /// The index of the axis that runs up a heat map: `series`, or else the longest that is free.
    pub fn rows_axis(&self, axes: &[Axis]) -> Option<usize> {
        let x = self.x_axis(axes)?;
        let may_be = |index: &usize| {
            let (axis, name) = (&axes[*index], Some(&axes[*index].name));
            let is_free = *index != x && self.facet.as_ref() != name && !self.is_fixed(axis);
            self.series.as_ref().map_or(is_free, |series| Some(series) == name)
        };
        (0..axes.len()).rev().filter(may_be).max_by_key(|index| axes[*index].values.len())
    }

    fn is_fixed(&self, axis: &Axis) -> bool {
        self.only.iter().any(|setting| setting.name == axis.name)
    }
}

/// Whether `name` can be a file's name anywhere, and names nothing outside its folder.
pub(crate) fn is_file_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// In a plot that nobody asked for: the most lines in a panel, and the most panels.
const MOST_LINES: usize = 7;
const MOST_PANELS: usize = 6;

/// The plots of an experiment that names none. `compared` is the axis of its answer, and `goal` the metric.
pub(crate) fn defaults(
    axes: &[Axis],
    (compared, goal): (Option<usize>, Metric),
    writes_wal: bool,
    has_timeline: bool,
) -> Vec<Plot> {
    let plot = |name: &str, kind, y: &[&str]| Plot {
        name: name.to_owned(),
        kind,
        y: y.iter().map(|path| Metric::at(path)).collect(),
        ..Plot::default()
    };
    let mut varied: Vec<usize> = (0..axes.len()).filter(|it| axes[*it].values.len() > 1).collect();
    // The axis that is compared goes across only if it is the only one, or too long for lines.
    let is_series = |axis: &usize| varied.len() > 1 && axes[*axis].values.len() <= MOST_LINES;
    let series = compared.filter(is_series);
    let name = |axis: usize| axes[axis].name.clone();
    let x = Plot { series: series.map(name), ..Plot::default() }.x_axis(axes);
    varied.retain(|axis| Some(*axis) != x);
    varied.sort_by_key(|axis| Some(*axis) != compared);
    // Holds at their baselines the axes that would make more than `most` lines or panels.
    let narrow = |axes_left: &[usize], mut most: usize| -> Vec<Setting> {
        let is_held = |axis: &&Axis| {
            let fits = axis.values.len() <= most;
            most /= if fits { axis.values.len() } else { 1 };
            !fits
        };
        let held = axes_left.iter().map(|axis| &axes[*axis]).filter(is_held);
        held.map(|it| Setting { name: it.name.clone(), value: it.values[0].clone() }).collect()
    };
    let (second, others) =
        varied.split_first().map_or((None, &[][..]), |(it, rest)| (Some(*it), rest));
    let by_second = |plot: Plot| {
        let is_crowded = second.is_some_and(|axis| axes[axis].values.len() > MOST_LINES);
        let is_change = plot.kind == Kind::Change;
        Plot {
            kind: if is_crowded { Kind::Heat } else { plot.kind },
            x: x.map(name),
            series: second.map(name),
            baseline: compared.filter(|_| is_change).map(name),
            only: narrow(others, MOST_PANELS),
            ..plot
        }
    };
    let in_panels =
        |plot: Plot| Plot { x: x.map(name), only: narrow(&varied, MOST_PANELS), ..plot };

    let mut plots = vec![by_second(plot("throughput", Kind::Lines, &["tps"]))];
    let stem = if goal.text() == "tps" { "throughput" } else { "goal" };
    if stem != "throughput" {
        plots.push(by_second(Plot { y: vec![goal.clone()], ..plot(stem, Kind::Lines, &[]) }));
    }
    if second.is_some() {
        plots.push(by_second(Plot {
            y: vec![goal],
            ..plot(&format!("{stem}-change"), Kind::Change, &[])
        }));
    }
    let latencies = ["latency_ms.p50", "latency_ms.p95", "latency_ms.p99"];
    plots.push(in_panels(plot("latency", Kind::Lines, &latencies)));
    let all: Vec<usize> = varied.iter().copied().chain(x).collect();
    let distribution = plot("latency-distribution", Kind::Distribution, &[DISTRIBUTION]);
    let lines = all.first().filter(|axis| axes[**axis].values.len() <= MOST_LINES);
    if lines.is_some() || all.is_empty() {
        let only = narrow(all.get(1..).unwrap_or_default(), MOST_PANELS);
        plots.push(Plot { series: lines.copied().map(name), only, ..distribution });
    }
    plots.push(in_panels(plot("wait-events", Kind::Stack, &["wait_events"])));
    if writes_wal {
        plots.push(by_second(plot("wal", Kind::Lines, &["wal.bytes_per_transaction"])));
    }
    if has_timeline {
        let only = narrow(&all, 2 * MOST_PANELS);
        let over_time = |plot: Plot| Plot { x: Some(TIME.to_owned()), only: only.clone(), ..plot };
        plots.push(over_time(plot("throughput-over-time", Kind::Lines, &["tps"])));
        plots.push(over_time(plot("latency-over-time", Kind::Lines, &latencies)));
    }
    plots
}
