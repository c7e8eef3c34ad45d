//! Each point against its baseline, replicate by replicate.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{accuracy, time};
use crate::numbers::{signed, signed_range};
use crate::results::values_at;
use crate::table::format_column;
use crate::{Metric, Point, Results, Spread, Table, grouped, label};

/// Beyond this many, a table of comparisons has only the largest changes.
const MOST_ROWS: usize = 200;

/// What a change is, once chance has been allowed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Higher,
    Lower,
    /// The interval includes 0.
    NoMeasurableDifference,
    /// There is no interval.
    OneRun,
}

impl Verdict {
    pub fn of(change: &Spread) -> Self {
        match change.interval {
            None => Self::OneRun,
            Some((low, _)) if low > 0.0 => Self::Higher,
            Some((_, high)) if high < 0.0 => Self::Lower,
            Some(_) => Self::NoMeasurableDifference,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::NoMeasurableDifference => "no measurable difference",
            Self::OneRun => "one run",
        })
    }
}

/// A comparison as `results.json` has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub point: Vec<String>,
    pub baseline: Vec<String>,
    pub metric: Metric,
    pub change_percent: f64,
    /// The ends of the change's 95% interval.
    pub interval: Option<(f64, f64)>,
    pub verdict: Verdict,
}

/// A point and its baseline, with the percent by which the first is higher.
pub(crate) struct Pair<'a> {
    pub point: Point<'a>,
    pub baseline: Point<'a>,
    pub change: Spread,
}

impl Pair<'_> {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.change)
    }

    /// `+8.4% (+6.1 to +10.7%)`, and the verdict if that is not plain from the sign.
    pub fn outcome(&self) -> String {
        let change = format!("{}%", signed(self.change.mean));
        match self.change.interval {
            _ if self.change.min == 0.0 && self.change.max == 0.0 => "the same".to_owned(),
            None => change,
            Some(interval) => {
                let interval = format!("95% interval {}%", signed_range(interval));
                match self.verdict() {
                    Verdict::Higher | Verdict::Lower => format!("{change} ({interval})"),
                    verdict => format!("{verdict} ({change}, {interval})"),
                }
            }
        }
    }
}

/// `second` without the parameter's name, if `first` has just said it.
pub(super) fn after<'a>(first: &str, second: &'a str) -> &'a str {
    let name = first.find(" = ").map(|at| &first[..at + " = ".len()]);
    name.and_then(|name| second.strip_prefix(name)).unwrap_or(second)
}

impl Results {
    pub(crate) fn pairs(&self) -> Vec<Pair<'_>> {
        let (Some(axis), metric) = (self.compared_axis(), self.goal().metric) else {
            return Vec::new();
        };
        let mut pairs = Vec::new();
        for point in self.points().into_iter().filter(|point| point.place[axis] > 0) {
            let baseline = self.baseline(&point, axis);
            let change = point.change(&baseline, &metric);
            pairs.extend(change.map(|change| Pair { point, baseline, change }));
        }
        pairs
    }

    pub(crate) fn compare(&self) -> Vec<Comparison> {
        let metric = self.goal().metric;
        let stored = |pair: &Pair| Comparison {
            point: values_at(&self.axes, &pair.point.place),
            baseline: values_at(&self.axes, &pair.baseline.place),
            metric: metric.clone(),
            change_percent: pair.change.mean,
            interval: pair.change.interval,
            verdict: pair.verdict(),
        };
        self.pairs().iter().map(stored).collect()
    }

    /// The comparison that a decision would rest on: the largest gain that is not known to be
    /// chance, or else the largest such loss, or else the largest change.
    pub(crate) fn leading<'p, 'a>(&self, pairs: &'p [Pair<'a>]) -> Option<&'p Pair<'a>> {
        let goal = self.goal();
        let rank = |pair: &Pair| {
            let counts = pair.verdict() != Verdict::NoMeasurableDifference;
            (counts, counts && goal.merit(pair.change.mean) > 0.0, pair.change.mean.abs())
        };
        pairs.iter().max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("changes are finite"))
    }

    /// The values that `place` gives to the varied axes but `except`, in words.
    pub(crate) fn describe(&self, place: &[usize], except: &[Option<usize>]) -> String {
        let axes = self.axes.iter().zip(place).enumerate();
        let named = axes
            .filter(|(index, (axis, _))| axis.values.len() > 1 && !except.contains(&Some(*index)));
        named
            .map(|(_, (axis, at))| label::of_value(axis, &axis.values[*at]))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// What a point has on the compared axis, in words.
    pub(super) fn compared_value(&self, point: &Point) -> String {
        let value =
            |at: usize| label::of_value(&self.axes[at], &self.axes[at].values[point.place[at]]);
        self.compared_axis().map(value).unwrap_or_default()
    }

    /// `fillfactor = 90 against 100 [8 clients]`, without the axis `except`.
    pub(crate) fn name_pair(&self, pair: &Pair, except: Option<usize>) -> String {
        let (own, base) = (self.compared_value(&pair.point), self.compared_value(&pair.baseline));
        let compared = self.compared_axis();
        format!(
            "{own} against {}{}",
            after(&own, &base),
            self.context(&pair.point.place, &[compared, except])
        )
    }

    /// As [`describe`](Self::describe), to follow other words. Labels may have round brackets of their own.
    pub(crate) fn context(&self, place: &[usize], except: &[Option<usize>]) -> String {
        match self.describe(place, except).as_str() {
            "" => String::new(),
            values => format!(" [{values}]"),
        }
    }

    pub(super) fn reason(&self, pair: &Pair) -> Option<String> {
        let (before, after) =
            (time::Split::of(pair.baseline.runs)?, time::Split::of(pair.point.runs)?);
        let why =
            after.explain(&before).filter(|_| pair.verdict() != Verdict::NoMeasurableDifference)?;
        // Under -t clients finish at different times, and throughput may not follow a transaction's time.
        let is_contrary = self.goal().metric == Metric::at("tps")
            && (pair.change.mean > 0.0) == (after.total() > before.total())
            && pair.point.runs[0].outcome["run"]["clients"]
                == pair.baseline.runs[0].outcome["run"]["clients"];
        if is_contrary {
            return None;
        }
        let (from, to) = (time::duration(before.total()), time::duration(after.total()));
        Some(format!(
            "Why, comparing {}: a transaction's time goes from {from} to {to}, most of all in {why}.",
            self.name_pair(pair, None)
        ))
    }

    pub(super) fn comparison_table(&self, pairs: &[Pair]) -> Table {
        let mut shown: Vec<&Pair> = pairs.iter().collect();
        shown.sort_by(|a, b| b.change.mean.abs().total_cmp(&a.change.mean.abs()));
        shown.truncate(MOST_ROWS);
        shown.sort_by_key(|pair| &pair.point.place);

        let metric = self.goal().metric;
        let error = accuracy::of_changes(&metric).map(|it| format!("±{}", grouped(it.median, 1)));
        let has_intervals = self.inputs.replicates > 1;
        let mean = |point: &Point| Some(Spread { stddev: None, ..point.spread(&metric)? });
        let means: Vec<_> =
            shown.iter().flat_map(|it| [mean(&it.baseline), mean(&it.point)]).collect();
        let row = |(pair, means): (&&Pair, &[String])| {
            let interval = pair.change.interval.map(signed_range);
            let splits = time::Split::of(pair.point.runs).zip(time::Split::of(pair.baseline.runs));
            let splits = splits.filter(|_| pair.verdict() != Verdict::NoMeasurableDifference);
            let mut row = self.swept_values(&pair.point);
            row.extend(means.iter().cloned().chain([signed(pair.change.mean)]));
            row.extend(has_intervals.then(|| interval.unwrap_or_default()));
            row.extend(error.clone());
            row.extend(has_intervals.then(|| pair.verdict().to_string()));
            row.push(splits.and_then(|(after, before)| after.explain(&before)).unwrap_or_default());
            row
        };
        let mut header = self.swept_names();
        let names = header.len();
        header.extend(["Baseline", "Here", "Change (%)"].map(str::to_owned));
        header.extend(has_intervals.then(|| "95% interval".to_owned()));
        header.extend(error.as_ref().map(|_| "Model's usual error".to_owned()));
        header.extend(has_intervals.then(|| "Verdict".to_owned()));
        header.push("Largest changes in a transaction's time".to_owned());

        let axis = self.compared_axis().map(|axis| &self.axes[axis]);
        let from = axis.map(|axis| label::of_value(axis, &axis.values[0])).unwrap_or_default();
        let mut caption = format!("{} against {from}.", label::of_metric(&metric));
        if pairs.len() > MOST_ROWS {
            let all = grouped(pairs.len() as f64, 0);
            caption +=
                &format!(" These are the {MOST_ROWS} largest changes; results.json has all {all}.");
        }
        let rows = shown.iter().zip(format_column(&means, false).chunks(2)).map(row).collect();
        Table { header, rows, names, caption }
    }
}
