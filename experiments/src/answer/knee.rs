//! Where throughput stops following the load, and what stops it.
//!
//! The knee is the point of greatest power, in Kleinrock's sense: throughput over latency, which for
//! `n` clients is throughput² / `n`. Beyond it, doubling the load gains less than a factor of √2.
//! Over rates, it is where the server stops delivering what is asked.

use std::collections::BTreeMap;

use super::time::Split;
use crate::{Metric, Point, Results, label, significant};

const MOST_CURVES: usize = 6;
/// A curve has topped out once it has this share of its peak.
const NEAR_PEAK: f64 = 0.95;
/// A server keeps up with a rate of which it delivers this share, since arrivals are random.
const KEEPS_UP: f64 = 0.9;

impl Results {
    /// A sentence for each curve. Of many, only the first and the best get one.
    pub(super) fn knees(&self) -> Vec<String> {
        let Some(index) = self.load_axis().filter(|axis| self.axes[*axis].values.len() > 2) else {
            return Vec::new();
        };
        let (axis, tps, points) = (&self.axes[index], Metric::at("tps"), self.points());
        let is_paced = self.runs.iter().any(|run| run.is_paced()) && axis.name != "pgbench.rate";
        let Some(loads) = axis.numbers().filter(|_| !is_paced) else { return Vec::new() };
        let mut curves: BTreeMap<Vec<usize>, Vec<Mark>> = BTreeMap::new();
        for point in points.iter().filter(|point| loads[point.place[index]] > 0.0) {
            let mark = |tps| Mark { point, load: loads[point.place[index]], tps };
            let curve = curves.entry(self.baseline(point, index).place).or_default();
            curve.extend(point.spread(&tps).map(|spread| mark(spread.mean)));
        }
        let mut curves: Vec<Vec<Mark>> = curves.into_values().filter(|it| it.len() > 2).collect();
        curves.iter_mut().for_each(|curve| curve.sort_by(|a, b| a.load.total_cmp(&b.load)));
        if curves.len() > MOST_CURVES {
            let peak = |curve: &Vec<Mark>| curve.iter().map(|mark| mark.tps).fold(0.0, f64::max);
            curves[1..].sort_by(|a, b| peak(b).total_cmp(&peak(a)));
            curves.truncate(2);
        }
        curves.iter().map(|curve| self.knee(curve, index)).collect()
    }

    fn knee(&self, curve: &[Mark], index: usize) -> String {
        let axis = &self.axes[index];
        let load = |mark: &Mark| label::of_value(axis, &axis.values[mark.point.place[index]]);
        let power = |at: &usize| curve[*at].tps * curve[*at].tps / curve[*at].load;
        let context = self.context(&curve[0].point.place, &[Some(index)]);
        let at = if axis.name == "pgbench.rate" {
            let falls_behind = |mark: &Mark| mark.tps < KEEPS_UP * mark.load;
            let kept = curve.iter().rposition(|mark| !falls_behind(mark));
            if let Some(beyond) = curve.get(kept.map_or(0, |kept| kept + 1)) {
                let (most, asked) = (significant(beyond.tps), load(beyond));
                let limit =
                    kept.map(|kept| limit_between(&curve[kept], beyond)).unwrap_or_default();
                return format!(
                    "Knee{context}: it saturates near {most} transactions/s, short of {asked}.{limit}"
                );
            }
            curve.len() - 1
        } else {
            (0..curve.len()).max_by(|a, b| power(a).total_cmp(&power(b))).unwrap_or(0)
        };
        let Some(next) = curve.get(at + 1) else {
            return format!("No knee{context}: throughput still scales at {}.", load(&curve[at]));
        };
        let limit = limit_between(&curve[at], next);
        let bound = if at == 0 { " or before" } else { "" };
        let peak = curve.iter().map(|mark| mark.tps).fold(0.0, f64::max);
        let top = curve[..curve.len() - 1].iter().position(|mark| mark.tps >= NEAR_PEAK * peak);
        let top = top
            .filter(|top| *top > at)
            .map(|top| format!(" The curve tops out at {}.", load(&curve[top])));
        let limit = limit + &top.unwrap_or_default();
        format!(
            "Knee{context}: at {}{bound}, with {} transactions/s.{limit}",
            load(&curve[at]),
            significant(curve[at].tps)
        )
    }
}

fn limit_between(knee: &Mark, beyond: &Mark) -> String {
    let splits = Split::of(beyond.point.runs).zip(Split::of(knee.point.runs));
    let limit = splits.and_then(|(after, before)| after.most_grown(&before));
    limit.map(|it| format!(" Beyond it, the time goes to {it}.")).unwrap_or_default()
}

struct Mark<'a> {
    point: &'a Point<'a>,
    load: f64,
    tps: f64,
}
