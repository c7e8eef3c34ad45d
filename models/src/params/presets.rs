//! The data files that give parameters their values: machines, releases and costs.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use pgsim_workload::{Assignment, Position, Refusal, Release, Workload};
use serde::Deserialize;

use super::profile_file::ProfileFile;

pub const DEFAULT_MACHINE: &str = "xeon-e5-2695-v3";

const MACHINES: &[(&str, &str)] = &[
    (DEFAULT_MACHINE, include_str!("../../data/machines/xeon-e5-2695-v3.toml")),
    ("xeon-e7-8-socket", include_str!("../../data/machines/xeon-e7-8-socket.toml")),
    ("xeon-platinum-8168", include_str!("../../data/machines/xeon-platinum-8168.toml")),
    ("epyc-7r13", include_str!("../../data/machines/epyc-7r13.toml")),
    ("graviton3", include_str!("../../data/machines/graviton3.toml")),
    ("laptop", include_str!("../../data/machines/laptop.toml")),
];
const COMMON: &str = include_str!("../../data/common.toml");
const DISKS: &str = include_str!("../../data/disks.toml");

/// A preset value, and where it comes from.
#[derive(Clone, Debug)]
pub struct Figure {
    pub assignment: Assignment,
    pub source: String,
}

impl Figure {
    pub fn plain(name: &str, value: &str) -> Self {
        Self {
            assignment: Assignment::new(name, value, &Position::new("a preset", 0)),
            source: String::new(),
        }
    }
}

/// A bundled machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    pub name: String,
    pub description: String,
}

pub fn machines() -> Vec<Machine> {
    let describe = |(name, text): &(&str, &str)| {
        let description =
            ProfileFile::read(name, text).expect("a bundled profile is valid").description;
        Machine { name: (*name).to_owned(), description }
    };
    MACHINES.iter().map(describe).collect()
}

/// The figures of a bundled machine, and those that a profile which `workload` has read lays over
/// them. Such a profile stands on its `base`, or else on the default machine.
pub fn machine(name: &str, workload: &Workload) -> Result<(Vec<Figure>, Vec<Figure>), Refusal> {
    let Some(file) = workload.hardware_file(name) else { return Ok((bundled(name)?, Vec::new())) };
    let profile = ProfileFile::read(&file.name, &file.text)?;
    let base = match &profile.base {
        Some(base) => bundled(&base.value).map_err(|refusal| refusal.at(&base.position))?,
        None => bundled(DEFAULT_MACHINE)?,
    };
    Ok((base, profile.figures))
}

fn bundled(name: &str) -> Result<Vec<Figure>, Refusal> {
    static READ: [OnceLock<Result<Vec<Figure>, Refusal>>; MACHINES.len()] =
        [const { OnceLock::new() }; MACHINES.len()];
    let index = MACHINES.iter().position(|(known, _)| *known == name).ok_or_else(|| {
        Refusal::unknown("machine", name, MACHINES.iter().map(|(known, _)| known))
    })?;
    let read = || {
        let mut figures = ProfileFile::read("common", COMMON)?.figures;
        figures.extend(ProfileFile::read(name, MACHINES[index].1)?.figures);
        Ok(figures)
    };
    READ[index].get_or_init(read).clone()
}

pub const DISK_KINDS: [&str; 5] = ["hdd", "sata-ssd", "nvme", "consumer-nvme", "cloud"];

/// The figures that an assignment stands for, if it names a kind of storage for one of the disks.
pub fn disk(
    Assignment { name, value, position }: &Assignment,
) -> Option<Result<Vec<Figure>, Refusal>> {
    let has_figure: fn(&str) -> bool = match name.as_str() {
        "hardware.data_disk" => |_| true,
        "hardware.wal_disk" => |figure| ["flush", "bandwidth", "spread"].contains(&figure),
        _ => return None,
    };
    if !DISK_KINDS.contains(&value.as_str()) {
        let message = format!("unknown kind of storage \"{value}\"");
        let remedy = format!("choose one of {}", DISK_KINDS.join(", "));
        return Some(Err(Refusal::new(message, remedy).at(position)));
    }
    let rename = |mut figure: Figure| {
        let own = figure
            .assignment
            .name
            .strip_prefix(&format!("hardware.{value}."))
            .filter(|own| has_figure(own))?;
        figure.assignment.name = format!("{name}.{own}");
        Some(figure)
    };
    static READ: LazyLock<Vec<Figure>> =
        LazyLock::new(|| ProfileFile::read("disks", DISKS).expect("the data is valid").figures);
    Some(Ok(READ.iter().cloned().filter_map(rename).collect()))
}

fn by_release<T>(named: BTreeMap<String, T>) -> BTreeMap<Release, T> {
    named
        .into_iter()
        .map(|(name, entry)| (name.parse().expect("the data names a release"), entry))
        .collect()
}

pub fn features(release: Release) -> Vec<Figure> {
    static CHANGES: LazyLock<BTreeMap<Release, toml::Table>> = LazyLock::new(|| {
        by_release(
            toml::from_str(include_str!("../../data/releases.toml")).expect("the data is valid"),
        )
    });
    let figure = |(name, value): (&String, &toml::Value)| {
        let value = match value {
            toml::Value::Boolean(on) => if *on { "on" } else { "off" }.to_owned(),
            other => other.as_str().map_or_else(|| other.to_string(), str::to_owned),
        };
        Figure::plain(&format!("feature.{name}"), &value)
    };
    CHANGES.range(..=release).flat_map(|(_, changes)| changes).map(figure).collect()
}

/// A release that was not measured takes the costs of the nearest that was.
pub fn costs(release: Release) -> Vec<Figure> {
    #[derive(Deserialize)]
    struct Cost {
        source: String,
        cycles: BTreeMap<String, f64>,
    }
    static COSTS: LazyLock<BTreeMap<String, Cost>> = LazyLock::new(|| {
        let files = [
            include_str!("../../data/costs.toml"),
            include_str!("../../data/joins.toml"),
            include_str!("../../data/loops.toml"),
            include_str!("../../data/operators.toml"),
            include_str!("../../data/slru.toml"),
            include_str!("../../data/warm.toml"),
        ];
        toml::from_str(&files.concat()).expect("the data is valid")
    });
    let figure = |(name, cost): (&String, &Cost)| {
        let measured = by_release(cost.cycles.clone());
        let nearest =
            measured.iter().min_by_key(|(other, _)| (**other as usize).abs_diff(release as usize));
        let cycles = nearest.expect("every cost has a figure").1;
        Figure {
            source: cost.source.clone(),
            ..Figure::plain(&format!("cost.{name}"), &cycles.to_string())
        }
    };
    static CHOSEN: [OnceLock<Vec<Figure>>; Release::ALL.len()] =
        [const { OnceLock::new() }; Release::ALL.len()];
    CHOSEN[release as usize].get_or_init(|| COSTS.iter().map(figure).collect()).clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_machine_gives_every_figure_and_says_where_it_comes_from() {
        let needed: Vec<_> =
            crate::parameters().into_iter().map(|parameter| parameter.name).collect();
        for Machine { name, .. } in machines() {
            let figures: Vec<_> =
                bundled(&name).unwrap().into_iter().chain(costs(Release::LATEST)).collect();
            for needed in needed.iter().filter(|name| !name.ends_with("_disk")).filter(|name| {
                ["hardware.", "footprint.", "cost."].iter().any(|it| name.starts_with(it))
            }) {
                let figure = figures.iter().find(|figure| figure.assignment.name == *needed);
                let source = &figure.unwrap_or_else(|| panic!("{name} lacks {needed}")).source;
                let kinds = ["published: ", "measured: ", "assumed: ", "fitted: "];
                assert!(
                    kinds.iter().any(|kind| source.starts_with(kind)),
                    "{name}: {needed}: {source}"
                );
            }
        }
    }
}
