//! A bound that a metric has to keep, and the least of something that it takes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Metric, Point, Results, label};

/// One `[[target]]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub y: Metric,
    pub bound: f64,
    /// Whether the metric is to stay at or under the bound, as opposed to at or over it.
    pub is_ceiling: bool,
    /// The axis whose first value that keeps the bound is wanted. Numbers count from the smallest.
    pub smallest: String,
}

impl Target {
    fn is_met(&self, point: &Point) -> bool {
        let keeps = |value| if self.is_ceiling { value <= self.bound } else { value >= self.bound };
        point.runs.iter().all(|run| run.value(&self.y).is_some_and(keeps))
    }

    fn describe(&self) -> String {
        let side = if self.is_ceiling { "at most" } else { "at least" };
        format!("{} {side} {}", label::of_metric(&self.y), self.bound)
    }
}

impl Results {
    /// A sentence for each target, at each combination of the other axes.
    pub fn findings(&self) -> Vec<String> {
        self.targets.iter().filter_map(|target| self.findings_of(target)).flatten().collect()
    }

    fn findings_of(&self, target: &Target) -> Option<Vec<String>> {
        let along = self.axes.iter().position(|axis| axis.name == target.smallest)?;
        let (axis, numbers) = (&self.axes[along], self.axes[along].numbers());
        let size = |point: &Point| {
            numbers.as_ref().map_or(point.place[along] as f64, |all| all[point.place[along]])
        };
        let mut lines: BTreeMap<Vec<usize>, Vec<Point>> = BTreeMap::new();
        for point in self.points() {
            lines.entry(self.baseline(&point, along).place).or_default().push(point);
        }
        let finding = |(place, points): (Vec<usize>, Vec<Point>)| {
            let others = self.axes.iter().zip(place).filter(|(other, _)| other.name != axis.name);
            let others: String = others
                .map(|(it, at)| format!(", {}", label::of_value(it, &it.values[at])))
                .collect();
            let met = points.iter().filter(|point| target.is_met(point));
            let answer = match met.min_by(|a, b| size(a).total_cmp(&size(b))) {
                Some(point) => format!(
                    "the smallest {} that meets it in every run is {}",
                    axis.name, axis.values[point.place[along]]
                ),
                None => format!("no {} that was tried meets it in every run", axis.name),
            };
            format!("{}{others}: {answer}.", target.describe())
        };
        Some(lines.into_iter().map(finding).collect())
    }
}
