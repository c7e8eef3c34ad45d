//! How far the model has been from real servers, by kind of metric. `just validation` writes the
//! figures to `data/errors.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::metric::name_in;
use crate::{Metric, grouped};

/// A name, what a sentence calls it, and the patterns of its paths.
const KINDS: [(&str, &str, &[&str]); 8] = [
    ("speed", "speed", &["tps", "seconds", "latency_ms.mean", "scripts.NAME.latency_ms.mean"]),
    ("wal", "WAL volume", &["wal.bytes", "wal.bytes_per_transaction", "wal.records", "wal.fpi"]),
    (
        "size",
        "table and index size",
        &["relations.NAME.pages", "relations.NAME.pages_before", "relations.NAME.size_mb"],
    ),
    ("hot", "HOT updates", &["relations.NAME.n_tup_hot_upd", "relations.NAME.hot_percent"]),
    ("reads", "buffer misses", &["relations.NAME.blks_read"]),
    ("sort", "sort memory", &["sort.space_kb"]),
    ("locks", "LWLock counters", &["lwlocks.NAME"]),
    ("cpu", "CPU profiles", &["cpu.NAME"]),
];

/// The sizes of some errors: in percent, or for changes in percentage points.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct Errors {
    count: usize,
    pub median: f64,
    /// What nine in ten do not exceed.
    p90: f64,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct OfKind {
    levels: Option<Errors>,
    changes: Option<Errors>,
}

fn kind_of(path: &str) -> Option<(&'static str, &'static str)> {
    let kind =
        KINDS.iter().find(|(.., patterns)| patterns.iter().any(|it| name_in(path, it).is_some()));
    kind.map(|(name, words, _)| (*name, *words))
}

/// A ratio is of the kind of what it divides.
fn look_up(metric: &Metric) -> Option<(&'static str, OfKind)> {
    static ALL: LazyLock<BTreeMap<String, OfKind>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../data/errors.toml")).expect("the data is valid")
    });
    let (name, words) = kind_of(metric.paths().next()?)?;
    Some((words, *ALL.get(name)?))
}

pub(crate) fn of_changes(metric: &Metric) -> Option<Errors> {
    look_up(metric)?.1.changes
}

/// A sentence on how far to trust the model about `metric`.
pub(crate) fn describe(metric: &Metric) -> String {
    let Some((words, OfKind { levels, changes })) = look_up(metric) else {
        return format!(
            "The ledger (`pgsim validate`) has no check of {}, so the model's error is unknown.",
            metric.text()
        );
    };
    let part = |errors: Option<Errors>, what: &str, unit: &str| {
        let Errors { count, median, p90 } = errors?;
        let [median, p90] = [median, p90].map(|size| grouped(size, 1));
        Some(match count {
            ..10 => format!("{median}{unit} on {what} (from only {count} checks)"),
            _ => format!(
                "{median}{unit} on {what} (one in ten of {count} checks is over {p90}{unit})"
            ),
        })
    };
    let parts = [part(changes, "a change", " points"), part(levels, "a level", "%")];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    format!(
        "On the machines that it was checked on, the model's usual error in {words} is {}.",
        parts.join(" and ")
    )
}

/// One figure of the ledger that no parameter was fitted to.
pub struct Checked<'a> {
    pub path: &'a str,
    pub is_change: bool,
    /// In percent, or for a change in percentage points.
    pub error: f64,
}

/// The text of `data/errors.toml`.
pub fn to_toml<'a>(figures: impl Iterator<Item = Checked<'a>>) -> String {
    let mut sizes: BTreeMap<(&str, &str), Vec<f64>> = BTreeMap::new();
    for Checked { path, is_change, error } in figures {
        let key =
            kind_of(path).map(|(kind, _)| (kind, if is_change { "changes" } else { "levels" }));
        key.into_iter().for_each(|key| sizes.entry(key).or_default().push(error.abs()));
    }
    let line = |((kind, what), mut sizes): ((&str, &str), Vec<f64>)| {
        sizes.sort_by(f64::total_cmp);
        let count = sizes.len();
        let (median, p90) = (
            (sizes[(count - 1) / 2] + sizes[count / 2]) / 2.0,
            sizes[(9 * count).div_ceil(10) - 1],
        );
        format!("{kind}.{what} = {{ count = {count}, median = {median:.1}, p90 = {p90:.1} }}\n")
    };
    let heading = "# Written by `just validation`: the sizes of the ledger's errors, without the fitted figures.\n\
                   # Those of levels are in percent, and those of changes in percentage points.\n";
    sizes.into_iter().map(line).fold(heading.to_owned(), |text, line| text + &line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_summed_up_by_kind_whatever_their_sign() {
        let checked = |error: i32| Checked { path: "tps", is_change: true, error: error.into() };
        let other = Checked { path: "failed", is_change: false, error: 50.0 };
        let text = to_toml((-10..0).map(checked).chain([other]));
        assert!(
            text.ends_with("points.\nspeed.changes = { count = 10, median = 5.5, p90 = 9.0 }\n"),
            "{text}"
        );
    }
}
