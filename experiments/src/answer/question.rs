//! What an experiment wants to know, and what it is taken to want when it does not say.

use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};

use crate::axis::VARIANT;
use crate::{Axis, Listed, Metric, Results, Run};

/// The axes along which a system is loaded or scaled, as opposed to changed.
const LOADS: [&str; 5] = [
    "pgbench.clients",
    "pgbench.pool",
    "pgbench.rate",
    "hardware.cores_per_socket",
    "hardware.sockets",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub goal: Option<Goal>,
    /// The axis whose values are compared with its first.
    pub compare: Option<String>,
    /// The values that a test of sensitivity gives these parameters.
    pub plausible: Vec<Listed>,
}

/// The metric that decides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub metric: Metric,
    pub is_less_better: bool,
}

impl Question {
    pub fn check(&self, axes: &[Axis]) -> Result<(), Refusal> {
        match self.compare.as_ref().filter(|name| axes.iter().all(|axis| axis.name != **name)) {
            Some(name) => Err(Refusal::unknown("axis", name, axes.iter().map(|axis| &axis.name))),
            None => Ok(()),
        }
    }
}

impl Goal {
    /// Throughput, unless `-R` sets that.
    pub(crate) fn usual(is_paced: bool) -> Self {
        let metric = Metric::at(if is_paced { "latency_ms.mean" } else { "tps" });
        Self { metric, is_less_better: is_paced }
    }

    /// A value or a change, turned so that more is better.
    pub(crate) fn merit(&self, number: f64) -> f64 {
        if self.is_less_better { -number } else { number }
    }
}

impl Run {
    pub(crate) fn is_paced(&self) -> bool {
        self.number("run.rate") > 0.0
    }
}

impl Results {
    pub fn goal(&self) -> Goal {
        let targeted = self
            .targets
            .first()
            .map(|target| Goal { metric: target.y.clone(), is_less_better: target.is_ceiling });
        let is_paced = || self.runs.iter().all(|run| run.is_paced() || run.failure.is_some());
        self.question.goal.clone().or(targeted).unwrap_or_else(|| Goal::usual(is_paced()))
    }

    fn varied(&self, name: &str) -> Option<usize> {
        self.axes.iter().position(|axis| axis.name == name && axis.values.len() > 1)
    }

    pub(crate) fn load_axis(&self) -> Option<usize> {
        LOADS.iter().find_map(|name| self.varied(name))
    }

    /// The one named; or else the variants, or what a plot of change compares, or the last axis that
    /// is no load, or the load.
    pub(crate) fn compared_axis(&self) -> Option<usize> {
        if let Some(name) = &self.question.compare {
            return self.varied(name);
        }
        let changes = self.plots.iter().filter(|plot| plot.shows_change());
        let plotted = changes.filter_map(|plot| plot.baseline_axis(&self.axes));
        let candidates =
            plotted.chain((0..self.axes.len()).rev()).map(|axis| &*self.axes[axis].name);
        let changed = [VARIANT].into_iter().chain(candidates).filter(|name| !LOADS.contains(name));
        changed.chain(LOADS).find_map(|name| self.varied(name))
    }
}
