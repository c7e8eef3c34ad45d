//! What an experiment asks to have drawn. These types are stored in `results.json`.

use serde::{Deserialize, Serialize};

use crate::{Axis, Metric, Setting};

/// The parts of an outcome that can be stacked: each splits a span of time by name.
pub const STACKS: [&str; 2] = ["wait_events", "cpu"];
/// As `x`, the time within a run instead of a swept parameter.
pub const TIME: &str = "time";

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

    fn is_fixed(&self, axis: &Axis) -> bool {
        self.only.iter().any(|setting| setting.name == axis.name)
    }
}

/// Whether `name` can be a file's name anywhere, and names nothing outside its folder.
pub(crate) fn is_file_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// The plots of an experiment that names none.
pub(crate) fn defaults(axes: &[Axis], writes_wal: bool, has_timeline: bool) -> Vec<Plot> {
    let plot = |name: &str, kind, y: &[&str]| Plot {
        name: name.to_owned(),
        kind,
        y: y.iter().map(|path| Metric::at(path)).collect(),
        ..Plot::default()
    };
    let mut plots = vec![plot("throughput", Kind::Lines, &["tps"])];
    let varied = axes.iter().filter(|axis| axis.values.len() > 1).count();
    if varied > 1 {
        plots.push(plot("throughput-change", Kind::Change, &["tps"]));
    }
    let latencies = ["latency_ms.p50", "latency_ms.p95", "latency_ms.p99"];
    plots.push(plot("latency", Kind::Lines, &latencies));
    plots.push(plot("wait-events", Kind::Stack, &["wait_events"]));
    if writes_wal {
        plots.push(plot("wal", Kind::Lines, &["wal.bytes_per_transaction"]));
    }
    if has_timeline {
        let over_time = |plot: Plot| Plot { x: Some(TIME.to_owned()), ..plot };
        plots.push(over_time(plot("throughput-over-time", Kind::Lines, &["tps"])));
        plots.push(over_time(plot("latency-over-time", Kind::Lines, &latencies)));
    }
    plots
}
