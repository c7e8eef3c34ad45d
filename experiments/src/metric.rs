//! Metrics: the numbers in an outcome, named by their JSON path, and ratios of them.

use std::collections::BTreeMap;

use pgsim_models::Outcome;
use pgsim_models::outcome::{Clients, Interval};
use pgsim_workload::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

/// The parts of an outcome that describe the run, or are too fine for a row of results.
const NOT_METRICS: [&str; 7] =
    ["format", "run", "detail", "timeline", "background", "events", "statements"];
/// Tallies, which list only what happened: a name that is missing from one counts 0.
const TALLIES: [&str; 4] = ["wait_events.", "cpu.", "operations.", "wal.by_type."];
/// In a pattern, the name of a relation, a lock, a wait event and so on.
const ANY_NAME: &str = "NAME";

/// A JSON path (`latency_ms.p99`), a sum of paths, or a ratio of sums: `a / (b + c)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Metric {
    text: String,
    above: Vec<String>,
    below: Vec<String>,
}

impl Metric {
    /// The metric at one JSON path.
    pub fn at(path: &str) -> Self {
        Self { text: path.into(), above: vec![path.into()], below: Vec::new() }
    }

    /// Reads a metric, and checks that its paths are ones that an outcome can have.
    pub fn read(text: &str) -> Result<Self, Refusal> {
        Self::read_among(text, &patterns())
    }

    /// As [`read`](Self::read), for the paths of one interval of a timeline.
    pub fn read_of_interval(text: &str) -> Result<Self, Refusal> {
        Self::read_among(text, &interval_patterns())
    }

    fn read_among(text: &str, patterns: &[String]) -> Result<Self, Refusal> {
        let metric = Self::try_from(text.to_owned())?;
        metric.paths().try_for_each(|path| check(path, patterns))?;
        Ok(metric)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.above.iter().chain(&self.below).map(String::as_str)
    }

    /// Its value among a run's metrics; none if a path is missing or the divisor is 0.
    pub(crate) fn value(&self, at: impl Fn(&str) -> Option<f64>) -> Option<f64> {
        let one = |path: &String| at(path).or(is_tally(path).then_some(0.0));
        let sum = |paths: &[String]| paths.iter().map(one).sum::<Option<f64>>();
        let divisor = if self.below.is_empty() { 1.0 } else { sum(&self.below)? };
        Some(sum(&self.above)? / divisor).filter(|value| value.is_finite())
    }
}

impl TryFrom<String> for Metric {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        let (above, below) = match text.split_once(" / ") {
            Some((above, below)) => (terms(above, true), terms(below, true)),
            None => (terms(&text, false), Some(Vec::new())),
        };
        match (above, below) {
            (Some(above), Some(below)) => Ok(Self { text, above, below }),
            _ => Err(malformed(&text)),
        }
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.text
    }
}

fn terms(sum: &str, is_in_ratio: bool) -> Option<Vec<String>> {
    let sum = sum.trim();
    let bracketed = sum.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let terms: Vec<String> =
        bracketed.unwrap_or(sum).split(" + ").map(|term| term.trim().to_owned()).collect();
    let needs_brackets = is_in_ratio && terms.len() > 1 && bracketed.is_none();
    (!needs_brackets && !sum.contains(" / ")).then_some(terms)
}

fn malformed(text: &str) -> Refusal {
    Refusal::new(
        format!("cannot read the metric \"{text}\""),
        "write \"a\", \"a + b\", \"a / b\" or \"a / (b + c)\", with spaces around / and +",
    )
}

fn check(path: &str, patterns: &[String]) -> Result<(), Refusal> {
    // Only the names of WAL records (`Heap/INSERT+INIT`) contain an operator.
    if path.contains(['/', '+']) && !path.starts_with("wal.by_type.") {
        return Err(malformed(path));
    }
    if patterns.iter().any(|pattern| name_in(path, pattern).is_some()) {
        return Ok(());
    }
    // Offer paths with the user's own relation or lock in them.
    let parts: Vec<&str> = path.split('.').collect();
    let name = if parts.len() > 2 { parts[parts.len() - 2] } else { parts[parts.len() - 1] };
    let offers = patterns.iter().filter(|pattern| parts.len() > 1 || !pattern.contains(ANY_NAME));
    Err(Refusal::unknown("metric", path, offers.map(|pattern| pattern.replace(ANY_NAME, name))))
}

/// If `path` fits `pattern`, what stands for `NAME` in it.
pub(crate) fn name_in<'a>(path: &'a str, pattern: &str) -> Option<&'a str> {
    match pattern.split_once(ANY_NAME) {
        // A group's wait events are the one place with two names.
        Some((before, after)) if after.ends_with(ANY_NAME) => {
            Some(path.strip_prefix(before)?.split_once(after.trim_end_matches(ANY_NAME))?.0)
        }
        Some((before, after)) => {
            path.strip_prefix(before)?.strip_suffix(after).filter(|name| !name.is_empty())
        }
        None => (path == pattern).then_some(""),
    }
}

fn any<T: Default>() -> BTreeMap<String, T> {
    BTreeMap::from([(ANY_NAME.to_owned(), T::default())])
}

fn any_clients() -> Clients {
    let some = Some(Default::default());
    Clients { lag_ms: some.clone(), pool_wait_ms: some, wait_events: any(), ..Clients::default() }
}

fn interval_patterns() -> Vec<String> {
    let groups = [(ANY_NAME.to_owned(), any_clients())].into();
    let interval =
        Interval { clients: any_clients(), relations: any(), groups, ..Interval::default() };
    flatten(&to_json(&interval)).into_iter().map(|(path, _)| path).collect()
}

/// Every path that an outcome can have, taken from the type itself.
fn patterns() -> Vec<String> {
    let mut outcome = Outcome {
        lag_ms: Some(Default::default()),
        pool_wait_ms: Some(Default::default()),
        connection_ms: Some(0.0),
        groups: [(ANY_NAME.to_owned(), any_clients())].into(),
        relations: any(),
        wait_events: any(),
        lwlocks: any(),
        cpu: any(),
        operations: any(),
        scripts: vec![Default::default()],
        ..Outcome::default()
    };
    outcome.wal.by_type = any();
    let json = to_json(&outcome);
    let any_script = format!("scripts.{ANY_NAME}.");
    flatten(&json).into_iter().map(|(path, _)| path.replace("scripts.0.", &any_script)).collect()
}

pub(crate) fn to_json(outcome: &impl Serialize) -> Value {
    serde_json::to_value(outcome).expect("an outcome's keys are strings")
}

pub(crate) fn is_tally(path: &str) -> bool {
    TALLIES.iter().any(|tally| path.starts_with(tally))
        || name_in(path, "groups.NAME.wait_events.NAME").is_some()
}

/// The number at `path`. A key may have dots of its own.
pub(crate) fn find(json: &Value, path: &str) -> Option<f64> {
    let child = |key: &str| match json {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => json.get(key),
    };
    let mut dots = path.match_indices('.');
    (dots.find_map(|(at, _)| find(child(&path[..at])?, &path[at + 1..])))
        .or_else(|| child(path)?.as_f64())
}

/// The metrics of an outcome, in its own order.
pub(crate) fn flatten(outcome: &Value) -> Vec<(String, &Number)> {
    let mut found = Vec::new();
    for_each(outcome, &mut |path, number| found.push((path.to_owned(), number)));
    found
}

/// As [`flatten`], without keeping the paths.
pub(crate) fn for_each<'a>(outcome: &'a Value, found: &mut impl FnMut(&str, &'a Number)) {
    fn visit<'a>(path: &mut String, value: &'a Value, found: &mut impl FnMut(&str, &'a Number)) {
        // Elsewhere such a key is a name of the user's: a table may be called `run`.
        let (length, has_fixed_keys) =
            (path.len(), path.is_empty() || path.starts_with("scripts."));
        if let Value::Number(number) = value {
            return found(path, number);
        }
        let mut child = |key: &str, value| {
            path.extend([if length == 0 { "" } else { "." }, key]);
            visit(path, value, found);
            path.truncate(length);
        };
        for (key, field) in value.as_object().into_iter().flatten() {
            if !(has_fixed_keys && NOT_METRICS.contains(&key.as_str())) {
                child(key, field);
            }
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            child(&index.to_string(), item);
        }
    }
    visit(&mut String::new(), outcome, found);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Option<f64> {
        let metrics =
            [("lwlocks.L.shared", 6.0), ("lwlocks.L.exclusive", 2.0), ("lwlocks.L.blocked", 4.0)];
        Metric::read(text).unwrap().value(|path| BTreeMap::from(metrics).get(path).copied())
    }

    #[test]
    fn ratios_and_sums_are_worked_out() {
        assert_eq!(value("lwlocks.L.shared / lwlocks.L.exclusive"), Some(3.0));
        assert_eq!(
            value("lwlocks.L.blocked / (lwlocks.L.shared + lwlocks.L.exclusive)"),
            Some(0.5)
        );
    }

    #[test]
    fn an_event_that_never_happened_is_zero_but_a_missing_table_has_no_size() {
        assert_eq!(value("wal.by_type.Heap/INSERT+INIT.count"), Some(0.0));
        assert_eq!(value("relations.t.pages"), None);
        assert_eq!(value("lwlocks.L.shared / wait_events.CPU"), None);
    }

    #[test]
    fn a_misspelt_metric_gets_the_nearest() {
        for (wrong, right) in [
            ("tsp", "tps"),
            ("latency.p99", "latency_ms.p99"),
            ("relations.orders.hot_percnt", "relations.orders.hot_percent"),
        ] {
            let remedy = Metric::read(wrong).unwrap_err().remedy;
            assert!(remedy.contains(&format!("\"{right}\"")), "{remedy}");
        }
    }

    #[test]
    fn an_ambiguous_expression_is_refused() {
        for text in ["tps + tps / tps", "tps / tps / tps", "wait_events.CPU/seconds", ""] {
            assert!(Metric::read(text).is_err(), "{text}");
        }
    }
}
