//! Every release's settings, as its `pg_settings` lists them after `initdb`.
//!
//! `catalogue.tsv` has a line for each stretch of releases in which a setting stayed the same.
//! `make_catalogue.py` writes it from real servers.

use std::sync::OnceLock;

use super::Release;
use crate::Refusal;

const CATALOGUE: &str = include_str!("catalogue.tsv");

/// One setting, as a range of releases defines it.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// In lower case.
    pub name: &'static str,
    pub kind: Kind,
    /// What a number without a unit counts, such as `8kB` or `ms`; empty for a plain number.
    pub unit: &'static str,
    /// The value after `initdb`, in `unit`s. One that the server works out as it starts keeps its
    /// marker: -1 for `wal_buffers`, 0 for `transaction_buffers`.
    pub default: &'static str,
    pub context: Context,
}

/// The values that a setting takes.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Bool,
    Integer { min: i64, max: i64 },
    Real { min: f64, max: f64 },
    Enum(Vec<&'static str>),
    Text,
}

/// When a setting can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// Never.
    Fixed,
    /// By `initdb`. Since pgsim makes the cluster, it takes these with the configuration.
    Initdb,
    /// In the configuration, before the server starts.
    Start,
    /// In the configuration, by a reload.
    Reload,
    /// Also by `SET`.
    Session,
}

/// A release's settings, sorted by name.
pub(super) fn definitions(release: Release) -> &'static [Definition] {
    const COUNT: usize = Release::ALL.len();
    static BY_RELEASE: [OnceLock<Vec<Definition>>; COUNT] = [const { OnceLock::new() }; COUNT];
    BY_RELEASE[release as usize].get_or_init(|| {
        let lines = CATALOGUE.lines().filter(|line| !line.starts_with('#'));
        let lines = lines.map(|line| parse_line(line).expect("the catalogue is well formed"));
        lines
            .filter(|(first, last, _)| (*first..=*last).contains(&release))
            .map(|it| it.2)
            .collect()
    })
}

/// `name` is in lower case.
pub(super) fn find(release: Release, name: &str) -> Option<&'static Definition> {
    let all = definitions(release);
    all.binary_search_by_key(&name, |definition| definition.name).ok().map(|index| &all[index])
}

/// Says which releases have a setting that `release` lacks, or else offers the nearest name.
pub(super) fn unknown(release: Release, name: &str) -> Refusal {
    let mut having = Release::ALL.into_iter().filter(|&other| find(other, name).is_some());
    let releases = match (having.next(), having.next_back()) {
        (Some(first), Some(last)) => format!("releases {first} to {last}"),
        (Some(only), None) => format!("release {only}"),
        _ => return Refusal::unknown("setting", name, definitions(release).iter().map(|d| d.name)),
    };
    Refusal::new(
        format!("PostgreSQL {release} has no setting \"{name}\""),
        format!("it exists in {releases}; leave it out, or choose another release with --postgres"),
    )
}

fn parse_line(line: &'static str) -> Option<(Release, Release, Definition)> {
    let fields: Vec<&str> = line.split('\t').collect();
    let [name, first, last, context, unit, default, kind, ref limits @ ..] = fields[..] else {
        return None;
    };
    let kind = match (kind, limits) {
        ("bool", []) => Kind::Bool,
        ("integer", [min, max]) => Kind::Integer { min: min.parse().ok()?, max: max.parse().ok()? },
        ("real", [min, max]) => Kind::Real { min: min.parse().ok()?, max: max.parse().ok()? },
        ("enum", values) => Kind::Enum(values.to_vec()),
        ("string", []) => Kind::Text,
        _ => return None,
    };
    let context = match context {
        "fixed" => Context::Fixed,
        "initdb" => Context::Initdb,
        "start" => Context::Start,
        "reload" => Context::Reload,
        "session" => Context::Session,
        _ => return None,
    };
    let definition = Definition { name, kind, unit, default, context };
    Some((first.parse().ok()?, last.parse().ok()?, definition))
}
