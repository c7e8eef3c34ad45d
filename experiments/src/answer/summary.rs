//! Many comparisons in a few sentences, and the best point.

use std::collections::BTreeMap;

use super::{Pair, Verdict, signed};
use crate::{Point, Results, Spread, grouped, label, significant};

/// With more to say than this, the sentences become more general.
const MOST_SENTENCES: usize = 8;
/// Of the points that are as good as the best.
const MOST_NAMED: usize = 3;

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
        let way = ways.iter().find(|(groups, _)| groups.len() <= MOST_SENTENCES);
        let sentences = way.into_iter().flat_map(|(groups, say)| groups.iter().map(|it| say(it)));
        sentences.map(|sentence| format!("{metric}, {sentence}.")).collect()
    }

    /// One comparison at each load, with neighbours that have one verdict taken together.
    fn follow(&self, line: &[&Pair], along: Option<usize>) -> String {
        let Some(index) = along.filter(|_| line.len() > 1) else {
            return format!("{}: {}", self.name_pair(line[0], None), line[0].outcome());
        };
        let axis = &self.axes[index];
        let load = |pair: &Pair| label::of_value(axis, &axis.values[pair.point.place[index]]);
        let stretch = |pairs: &[&Pair]| {
            let (first, last) = (load(pairs[0]), load(pairs[pairs.len() - 1]));
            let place = if pairs.len() == 1 {
                format!("at {first}")
            } else {
                format!("from {first} to {last}")
            };
            match pairs[0].verdict() {
                Verdict::OneRun => format!("{} {place}", span(pairs)),
                verdict @ Verdict::NoMeasurableDifference => format!("{verdict} {place}"),
                verdict => format!("{verdict} {place} ({})", span(pairs)),
            }
        };
        let stretches: Vec<String> =
            line.chunk_by(|a, b| a.verdict() == b.verdict()).map(stretch).collect();
        match stretches.len() <= MOST_SENTENCES {
            true => format!("{}: {}", self.name_pair(line[0], along), stretches.join("; ")),
            false => format!("{}: {}", self.name_pair(line[0], along), tally(line)),
        }
    }

    /// The best of the compared values, with all else alike.
    fn choose(&self, values: &[&Pair]) -> String {
        let goal = self.goal();
        let merit = |pair: &Pair| goal.merit(pair.change.mean);
        let best = values
            .iter()
            .fold(values[0], |best, it| if merit(it) > merit(best) { it } else { best });
        let standing = if merit(best) > 0.0 {
            "the best value"
        } else {
            "the closest to the baseline, which is best"
        };
        format!("{}, {standing}: {}", self.name_pair(best, None), best.outcome())
    }

    /// How many points go each way, for one of the compared values or for them all.
    fn count(&self, points: &[&Pair], is_of_one: bool) -> String {
        let Some(index) = self.compared_axis() else { return tally(points) };
        let value = |at: usize| label::of_value(&self.axes[index], &self.axes[index].values[at]);
        let own = if is_of_one {
            value(points[0].point.place[index])
        } else {
            "every other value".to_owned()
        };
        format!("{own} against {}: {}", value(0), tally(points))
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
        let mut named: Vec<String> =
            tied.iter().take(MOST_NAMED).map(|it| self.describe(&it.place, &[])).collect();
        named.extend(
            (tied.len() > MOST_NAMED).then(|| format!("and {} more", tied.len() - MOST_NAMED)),
        );
        let (end, place) = (
            if goal.is_less_better { "lowest" } else { "highest" },
            self.describe(&best.place, &[]),
        );
        let mut sentence =
            format!("Best: {} is {end} with {place}, at {value}.", label::in_sentence(&label.name));
        if !named.is_empty() {
            sentence += &format!(" Not measurably worse: {}.", named.join("; "));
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
            Verdict::NoMeasurableDifference => format!("{verdict} at {some} of {all} points"),
            _ => format!("{verdict} at {some} of {all} points ({})", span(&own)),
        })
    };
    verdicts.into_iter().filter_map(part).collect::<Vec<_>>().join("; ")
}
