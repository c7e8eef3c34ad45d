//! Holds an answer to a case's measurements, by the same rules as the `score` script.

use std::fmt;

use pgsim_workload::Refusal;
use serde_json::Value;

use crate::{Measured, Metrics};

/// A metric's kind, its tolerance, and the floor of its error's denominator.
const RULES: [(&str, f64, f64); 17] = [
    ("pages_before", 0.01, 20.0),
    ("pages", 0.03, 20.0),
    ("index_pages", 0.05, 20.0),
    ("n_tup_ins", 0.01, 100.0),
    ("n_tup_upd", 0.01, 100.0),
    ("n_tup_del", 0.01, 100.0),
    ("n_tup_hot_upd", 0.02, 100.0),
    ("records", 0.03, 100.0),
    ("bytes", 0.03, 10_000.0),
    ("fpi", 0.05, 100.0),
    ("blks_read", 0.10, 1_000.0),
    ("space_kb", 0.02, 100.0),
    ("on_disk", 0.0, 1.0),
    ("transactions", 0.02, 100.0),
    ("failed", 0.05, 50.0),
    ("checkpoints", 0.05, 5.0),
    ("autovacuum_count", 0.07, 5.0),
];
/// Widens every tolerance of a case that runs for a time.
const TIMED_SLACK: f64 = 3.0;
const UNANSWERED_ERROR: f64 = 1.0;

/// One metric, simulated beside measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub path: String,
    pub measured: Measured,
    pub predicted: Option<f64>,
    /// The distance from the measured range, as a fraction of the median.
    pub error: f64,
    pub tolerance: f64,
}

impl Check {
    fn new(path: &str, metrics: &Metrics, answer: &Value) -> Result<Self, Refusal> {
        let measured = metrics[path];
        let (owner, kind) = path.rsplit_once('.').unwrap_or(("", path));
        // Only tables count tuples.
        let updates = metrics.get(&format!("{owner}.n_tup_upd"));
        let (kind, scale) = match (kind, updates) {
            ("pages", None) => ("index_pages", measured.median),
            ("n_tup_hot_upd", Some(updates)) => (kind, updates.median),
            _ => (kind, measured.median),
        };
        let (_, tolerance, floor) = (RULES.into_iter().find(|rule| rule.0 == kind))
            .ok_or_else(|| Refusal::unknown("metric", kind, RULES.map(|rule| rule.0)))?;
        let slack = if metrics.contains_key("transactions") { TIMED_SLACK } else { 1.0 };

        let predicted = path.split('.').fold(answer, |value, key| &value[key]);
        let predicted = predicted.as_f64().or(predicted.as_bool().map(f64::from));
        let error = predicted.map_or(UNANSWERED_ERROR, |predicted| {
            let distance = (measured.min - predicted).max(predicted - measured.max).max(0.0);
            distance / scale.abs().max(floor)
        });
        Ok(Self { path: path.to_owned(), measured, predicted, error, tolerance: tolerance * slack })
    }

    pub fn passes(&self) -> bool {
        self.error <= self.tolerance
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, measured: Measured { min, max, .. }, .. } = self;
        let Some(predicted) = self.predicted else { return write!(f, "{path} missing") };
        let real = if min == max { min.to_string() } else { format!("{min}..{max}") };
        let (error, tolerance) = (self.error * 100.0, self.tolerance * 100.0);
        write!(f, "{path} {error:.1}% (pgsim {predicted}, real {real}, tolerance {tolerance:.0}%)")
    }
}

/// Every check of one case.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub checks: Vec<Check>,
}

impl Score {
    /// Scores `answer`, the object that `bench --json` prints. A run that gave none is `null`.
    pub fn new(metrics: &Metrics, answer: &Value) -> Result<Self, Refusal> {
        let checks = metrics.keys().map(|path| Check::new(path, metrics, answer));
        Ok(Self { checks: checks.collect::<Result<_, _>>()? })
    }

    /// The checks outside their tolerance. A case passes when there are none.
    pub fn misses(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !check.passes())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Scores `answer` against metrics given as (path, min, max).
    fn score(metrics: &[(&str, f64, f64)], answer: Value) -> Result<Score, Refusal> {
        let spread = |min: f64, max: f64| Measured { median: min.midpoint(max), min, max };
        let metrics = metrics.iter().map(|&(path, min, max)| (path.into(), spread(min, max)));
        Score::new(&metrics.collect(), &answer)
    }

    fn misses(metrics: &[(&str, f64, f64)], answer: Value) -> Vec<String> {
        score(metrics, answer).unwrap().misses().map(Check::to_string).collect()
    }

    #[test]
    fn the_error_counts_from_the_nearer_end_of_the_measured_range() {
        let metrics = [("wal.records", 900.0, 1100.0)];
        for records in [870, 1000, 1130] {
            assert!(misses(&metrics, json!({"wal": {"records": records}})).is_empty());
        }
        assert_eq!(
            misses(&metrics, json!({"wal": {"records": 869}})),
            ["wal.records 3.1% (pgsim 869, real 900..1100, tolerance 3%)"]
        );
    }

    #[test]
    fn a_small_count_is_divided_by_the_floor() {
        let metrics = [("wal.fpi", 0.0, 0.0)];
        assert!(misses(&metrics, json!({"wal": {"fpi": 5}})).is_empty());
        assert_eq!(misses(&metrics, json!({"wal": {"fpi": 6}})).len(), 1);
    }

    #[test]
    fn an_index_has_a_wider_tolerance_than_a_table() {
        let metrics =
            [("i.pages", 100.0, 100.0), ("t.pages", 100.0, 100.0), ("t.n_tup_upd", 0.0, 0.0)];
        let answer = json!({"i": {"pages": 104}, "t": {"pages": 104, "n_tup_upd": 0}});
        assert_eq!(misses(&metrics, answer), ["t.pages 4.0% (pgsim 104, real 100, tolerance 3%)"]);
    }

    #[test]
    fn hot_updates_are_scored_in_points_of_all_updates() {
        let metrics = [("t.n_tup_hot_upd", 100.0, 100.0), ("t.n_tup_upd", 1e4, 1e4)];
        let answer = |hot: u32| json!({"t": {"n_tup_hot_upd": hot, "n_tup_upd": 10_000}});
        assert!(misses(&metrics, answer(300)).is_empty());
        assert_eq!(misses(&metrics, answer(301)).len(), 1);
    }

    #[test]
    fn a_timed_case_has_triple_the_tolerance() {
        let metrics = [("transactions", 1000.0, 1000.0)];
        assert!(misses(&metrics, json!({"transactions": 1059})).is_empty());
        assert_eq!(misses(&metrics, json!({"transactions": 1061})).len(), 1);
    }

    #[test]
    fn an_unanswered_metric_fails() {
        for answer in [json!(null), json!({"wal": 3}), json!({"wal": {"fpi": "0"}})] {
            assert_eq!(misses(&[("wal.fpi", 0.0, 0.0)], answer), ["wal.fpi missing"]);
        }
    }

    #[test]
    fn a_metric_without_a_rule_is_refused() {
        let refusal = score(&[("wal.record", 1.0, 1.0)], json!({})).unwrap_err();
        assert!(refusal.remedy.contains("\"records\""), "{refusal}");
    }

    #[test]
    fn the_rules_are_those_of_the_score_script() {
        let script = include_str!("../score").replace("_000", "000");
        let table = script.split("RULES = {\n").nth(1).unwrap().split("\n}").next().unwrap();
        let table = table.replace(':', ",").replace("    \"", "[\"").replace('(', "");
        let table = format!("[{}]", table.replace(')', "]").trim_end_matches(','));
        assert_eq!(serde_json::from_str::<Vec<(&str, f64, f64)>>(&table).unwrap(), RULES);
        assert!(script.contains(&format!("TIMED_SLACK = {TIMED_SLACK} ")));
    }
}
