//! Where a transaction's time goes, and how that differs between two points.

use std::collections::{BTreeMap, BTreeSet};

use pgsim_models::accounts::WaitEvent;
use pgsim_workload::Release;

use crate::{Run, significant};

const MOST_NAMED: usize = 3;
/// A change is named only if it has this share of the largest.
const LEAST_SHARE: f64 = 0.1;

/// The seconds that a transaction spends in each wait, and in each kind of work on a CPU.
pub(crate) struct Split<'a> {
    /// Each under a name that is the same in every release, with the one that this release has.
    parts: BTreeMap<(Part, &'a str), (&'a str, f64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Wait,
    Work,
}

/// What the newest release calls a wait event.
pub(crate) fn newest_name(name: &str) -> &str {
    let is_named = |event: &&WaitEvent| {
        Release::ALL.iter().any(|it| event.name(*it).eq_ignore_ascii_case(name))
    };
    WaitEvent::ALL.iter().find(is_named).map_or(name, |event| event.label())
}

impl<'a> Split<'a> {
    /// Over all of `runs`, if they have any transaction.
    pub fn of(runs: &'a [Run]) -> Option<Self> {
        let transactions: f64 = runs.iter().map(|run| run.number("transactions")).sum();
        let mut parts = BTreeMap::new();
        for run in runs {
            let waits =
                run.tally("wait_events").filter(|(name, _)| !["CPU", "Idle"].contains(name));
            let waits =
                waits.map(|(name, seconds)| ((Part::Wait, newest_name(name)), name, seconds));
            let work = run.tally("cpu").map(|(name, seconds)| ((Part::Work, name), name, seconds));
            for (key, name, seconds) in waits.chain(work) {
                parts.entry(key).or_insert((name, 0.0)).1 += seconds / transactions;
            }
        }
        (transactions > 0.0).then_some(Self { parts })
    }

    pub fn total(&self) -> f64 {
        self.parts.values().map(|(_, seconds)| seconds).sum()
    }

    /// What each part has gained over `before`, in words and in seconds.
    fn changes(&self, before: &Split<'a>) -> Vec<(String, f64)> {
        let keys: BTreeSet<_> = self.parts.keys().chain(before.parts.keys()).collect();
        let change = |key: &(Part, &'a str)| {
            let (now, then) = (self.parts.get(key), before.parts.get(key));
            let seconds = now.map_or(0.0, |it| it.1) - then.map_or(0.0, |it| it.1);
            Some((in_words(key.0, now.or(then)?.0), seconds)).filter(|_| seconds.abs() >= 1e-9)
        };
        keys.into_iter().filter_map(change).collect()
    }

    /// The parts that differ most from `before`, if any does.
    pub fn explain(&self, before: &Split<'a>) -> Option<String> {
        let mut changes = self.changes(before);
        changes.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let least = changes.first()?.1.abs() * LEAST_SHARE;
        let named = changes.iter().take(MOST_NAMED).filter(|(_, seconds)| seconds.abs() >= least);
        Some(named.map(with_change).collect::<Vec<_>>().join(", "))
    }

    pub fn most_grown(&self, before: &Split<'a>) -> Option<String> {
        let most = self.changes(before).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        most.filter(|(_, seconds)| *seconds > 0.0)
            .map(|(name, seconds)| format!("{name} (+{} a transaction)", duration(seconds)))
    }

    /// The longest wait, or `CPU` if that takes longer, with its share of the whole.
    pub fn bottleneck(&self) -> (&'a str, f64) {
        let cpu = self.of_kind(Part::Work).map(|(_, seconds)| seconds).sum();
        let (name, seconds) = longest(self.of_kind(Part::Wait).chain([("CPU", cpu)]));
        (name, if seconds > 0.0 { seconds / self.total() } else { 0.0 })
    }

    /// The work that takes the CPU longest.
    pub fn longest_work(&self) -> &'a str {
        longest(self.of_kind(Part::Work)).0
    }

    fn of_kind(&self, part: Part) -> impl Iterator<Item = (&'a str, f64)> {
        self.parts.iter().filter(move |(key, _)| key.0 == part).map(|(_, it)| *it)
    }
}

fn longest<'a>(parts: impl Iterator<Item = (&'a str, f64)>) -> (&'a str, f64) {
    parts.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

fn with_change((name, seconds): &(String, f64)) -> String {
    format!("{name} ({}{})", if *seconds > 0.0 { "+" } else { "" }, duration(*seconds))
}

fn in_words(part: Part, name: &str) -> String {
    match (part, name) {
        (Part::Wait, "CPU:runnable") => "waiting for a CPU".to_owned(),
        (Part::Wait, _) => name.to_owned(),
        (Part::Work, "memory_stall") => "cache misses".to_owned(),
        (Part::Work, "cache_line_transfer") => "moving shared cache lines".to_owned(),
        (Part::Work, _) => format!("CPU for {name}"),
    }
}

pub(crate) fn duration(seconds: f64) -> String {
    let (factor, unit) = match seconds.abs() {
        ..1e-6 => (1e9, "ns"),
        ..1e-3 => (1e6, "µs"),
        ..1.0 => (1e3, "ms"),
        _ => (1.0, "s"),
    };
    format!("{} {unit}", significant(seconds * factor))
}
