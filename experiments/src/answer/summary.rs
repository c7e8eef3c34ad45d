//! Many comparisons in a few sentences, and the best point.

use std::collections::BTreeMap;

use super::compare::after;
use super::{Pair, Verdict};
use crate::numbers::{signed, signed_range};
use crate::{Point, Results, Spread, grouped, label, significant};

/// With more to say than this, the sentences become more general.
const MOST_SENTENCES: usize = 8;
/// Of the points that are as good as the best.
const MOST_NAMED: usize = 3;

/// In percentage points.
const WIDE_INTERVAL: f64 = 50.0;

/// Makes a sentence of some comparisons.
type Say<'a> = &'a dyn Fn(&[&Pair]) -> String;

/// Comparisons, by the values that they have on the axes that `is_kept` chooses.
fn group<'p, 'a>(
    pairs: &'p [Pair<'a>],
    is_kept: impl Fn(Option<usize>) -> bool,
) -> Vec<Vec<&'p Pair<'a>>> {
    let mut groups: BTreeMap<Vec<usize>, Vec<&Pair>> = BTreeMap::new();
    for pair in pairs {
        let place = pair.point.place.iter().enumerate().filter(|(axis, _)| is_kept(Some(*axis)));
        groups.entry(place.map(|(_, at)| *at).collect()).or_default().push(pair);
    }
    groups.into_values().collect()
}

/// `+8.4 to +18.2%`.
fn span(pairs: &[&Pair]) -> String {
    let all = Spread::of(pairs.iter().map(|pair| pair.change.mean));
    match all.map(|all| (signed(all.min), signed(all.max))).unwrap_or_default() {
        (low, high) if low == high => format!("{low}%"),
        (low, high) => format!("{low} to {high}%"),
    }
}

/// `within -1.2 to +0.9%`: how large a difference the intervals leave room for.
fn room(pairs: &[&Pair]) -> String {
    let ends = pairs.iter().filter_map(|pair| pair.change.interval).flat_map(<[f64; 2]>::from);
    match Spread::of(ends).map(|all| (all.min, all.max)).unwrap_or_default() {
        (0.0, 0.0) => "the same".to_owned(),
        range => format!("within {}%", signed_range(range)),
    }
}

impl Results {
    pub(super) fn summarise(&self, pairs: &[Pair]) -> Vec<String> {
        let (compared, metric) = (self.compared_axis(), label::of_metric(&self.goal().metric).name);
        let along = self.load_axis().filter(|axis| Some(*axis) != compared);
        let ways: [(Vec<Vec<&Pair>>, Say); 4] = [
            (group(pairs, |axis| axis != along), &|line| self.follow(line, along)),
            (group(pairs, |axis| axis != compared), &|values| self.choose(values)),
            (group(pairs, |axis| axis == compared), &|points| self.count(points, true)),
            (group(pairs, |_| false), &|points| self.count(points, false)),
        ];
        // Among many values at each of many loads, which is best says more than how each one fares.
        let has_choice = along.is_some() && ways[2].0.len() > MOST_NAMED;
        let mut ways = ways.iter().skip(has_choice.into());
        let way = ways.find(|(groups, _)| groups.len() <= MOST_SENTENCES);
        let sentences = way.into_iter().flat_map(|(groups, say)| groups.iter().map(|it| say(it)));
        let is_open = |pair: &Pair| {
            pair.verdict() == Verdict::NoMeasurableDifference
                && pair.change.interval.is_some_and(|(low, high)| high - low > WIDE_INTERVAL)
        };
        let caution = pairs.iter().any(is_open).then(|| {
            "Some intervals are too wide to tell a tie from a large difference: add replicates, or run longer."
                .to_owned()
        });
        sentences.map(|sentence| format!("{metric}{sentence}.")).chain(caution).collect()
    }

    /// One comparison at each load, with neighbours that have one verdict taken together.
    fn follow(&self, line: &[&Pair], along: Option<usize>) -> String {
        let Some(index) = along.filter(|_| line.len() > 1) else {
            return format!(", {}: {}", self.name_pair(line[0], None), line[0].outcome());
        };
        let axis = &self.axes[index];
        let load = |pair: &Pair| label::of_value(axis, &axis.values[pair.point.place[index]]);
        let stretch = |pairs: &[&Pair]| {
            let (first, last) = (load(pairs[0]), load(pairs[pairs.len() - 1]));
            let place = if pairs.len() == 1 {
                format!("at {first}")
            } else {
                format!(
                    "from {} to {}",
                    first.trim_end_matches(" clients").trim_end_matches(" client"),
                    after(&first, &last)
                )
            };
            match pairs[0].verdict() {
                Verdict::OneRun => format!("{} {place}", span(pairs)),
                verdict @ Verdict::NoMeasurableDifference => {
                    format!("{verdict} {place} ({})", room(pairs))
                }
                verdict => format!("{verdict} {place} ({})", span(pairs)),
            }
        };
        let stretches: Vec<String> =
            line.chunk_by(|a, b| a.verdict() == b.verdict()).map(stretch).collect();
        match stretches.len() <= MOST_SENTENCES {
            true => format!(", {}: {}", self.name_pair(line[0], along), stretches.join("; ")),
            false => format!(", {}: {}", self.name_pair(line[0], along), tally(line)),
        }
    }

    /// The best of the compared values, with all else alike.
    fn choose(&self, values: &[&Pair]) -> String {
        let goal = self.goal();
        let merit = |pair: &Pair| goal.merit(pair.change.mean);
        let best = values
            .iter()
            .fold(values[0], |best, it| if merit(it) > merit(best) { it } else { best });
        let context = self.context(&best.point.place, &[self.compared_axis()]);
        let (own, base) = (self.compared_value(&best.point), self.compared_value(&best.baseline));
        match merit(best) > 0.0 {
            true => format!(
                "{context}: {own} is best; against {}, {}",
                after(&own, &base),
                best.outcome()
            ),
            false => {
                format!("{context}: nothing beats {base}; the others come to {}", span(values))
            }
        }
    }

    /// How many points go each way, for one of the compared values or for them all.
    fn count(&self, points: &[&Pair], is_of_one: bool) -> String {
        let own = if is_of_one {
            self.compared_value(&points[0].point)
        } else {
            "every other value".to_owned()
        };
        format!(
            ", {own} against {}: {}",
            after(&own, &self.compared_value(&points[0].baseline)),
            tally(points)
        )
    }

    /// The best point, and those that chance does not tell from it.
    pub(super) fn best(&self) -> Vec<String> {
        let (goal, points) = (self.goal(), self.points());
        let label = label::of_metric(&goal.metric);
        let means =
            points.iter().filter_map(|point| Some((point, point.spread(&goal.metric)?.mean)));
        let means: Vec<(&Point, f64)> = means.collect();
        let better = |best: (_, f64), it: (_, f64)| {
            if goal.merit(it.1) > goal.merit(best.1) { it } else { best }
        };
        let Some((best, mean)) = means.iter().copied().reduce(better) else {
            return vec![format!("No run has a value of {}.", goal.metric.text())];
        };
        let value = format!("{} {}", significant(mean), label.unit);
        let value = value.trim_end();
        if means.iter().all(|(_, other)| *other == mean) {
            let everywhere = if means.len() > 1 { " at every point" } else { "" };
            return vec![format!("{} is {value}{everywhere}.", label.name)];
        }
        let is_tied = |point: &&Point| {
            let change = point.change(best, &goal.metric).filter(|_| point.place != best.place);
            change.is_some_and(|it| Verdict::of(&it) == Verdict::NoMeasurableDifference)
        };
        let tied: Vec<&Point> = points.iter().filter(is_tied).collect();
        // Each is named by what sets it apart from the best.
        let shared = |point: &Point| -> Vec<Option<usize>> {
            (0..self.axes.len())
                .filter(|axis| point.place[*axis] == best.place[*axis])
                .map(Some)
                .collect()
        };
        let mut named: Vec<String> =
            tied.iter().take(MOST_NAMED).map(|it| self.describe(&it.place, &shared(it))).collect();
        named.extend(
            (tied.len() > MOST_NAMED).then(|| format!("and {} more", tied.len() - MOST_NAMED)),
        );
        let (end, place) = (
            if goal.is_less_better { "lowest" } else { "highest" },
            self.describe(&best.place, &[]),
        );
        let mut sentence = format!("Best: {place}. {} is {end} there, at {value}.", label.name);
        if !named.is_empty() {
            sentence += &format!(" Not measurably worse: the same with {}.", named.join("; "));
        }
        vec![sentence]
    }
}

fn tally(pairs: &[&Pair]) -> String {
    let verdicts =
        [Verdict::Higher, Verdict::Lower, Verdict::NoMeasurableDifference, Verdict::OneRun];
    let part = |verdict: Verdict| {
        let own: Vec<&Pair> =
            pairs.iter().copied().filter(|pair| pair.verdict() == verdict).collect();
        let [some, all] = [own.len(), pairs.len()].map(|count| grouped(count as f64, 0));
        (!own.is_empty()).then(|| match verdict {
            Verdict::OneRun => format!("{} over {some} points", span(&own)),
            Verdict::NoMeasurableDifference => {
                format!("{verdict} at {some} of {all} points ({})", room(&own))
            }
            _ => format!("{verdict} at {some} of {all} points ({})", span(&own)),
        })
    };
    verdicts.into_iter().filter_map(part).collect::<Vec<_>>().join("; ")
}
