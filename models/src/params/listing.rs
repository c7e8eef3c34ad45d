//! Every parameter's name, unit, default and meaning, for people to read.

use pgsim_workload::conf::Context;
use pgsim_workload::{Release, Settings, Workload};

use super::{COST_RANGE, Parameters, Quantity, Range, load, locks, preset_figures, presets};
use crate::accounts::Op;

/// A line of `pgsim params`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub unit: String,
    /// On the latest release and the default machine.
    pub default: String,
    pub meaning: String,
    /// Where a default that is a figure comes from: published, measured, assumed or fitted.
    pub source: String,
    /// Of a number. Those of `conf.*` are the release's, and are not given here.
    pub range: Option<Range>,
}

/// Every parameter. Of `conf.*`, only the settings that a mechanism reads are listed.
pub fn parameters() -> Vec<Parameter> {
    let release = Release::LATEST;
    let machine = presets::machine(presets::DEFAULT_MACHINE, &Workload::default());
    let figures = preset_figures(release, machine.expect("the default machine is bundled").0);
    let entry = |name: &str, unit: &str, default: &str, meaning: &str| {
        let figure = figures.iter().rfind(|figure| figure.assignment.name == name);
        Parameter {
            name: name.to_owned(),
            unit: unit.to_owned(),
            default: figure.map_or(default, |figure| &figure.assignment.value).to_owned(),
            meaning: meaning.trim().to_owned(),
            source: figure.map(|figure| figure.source.clone()).unwrap_or_default(),
            range: None,
        }
    };
    let mut all = vec![
        entry(
            "postgres",
            "release",
            release.name(),
            "A release from 9.5 to 18: a preset of feature.*, cost.* and conf.*.",
        ),
        entry(
            "hardware",
            "name|file",
            presets::DEFAULT_MACHINE,
            "A machine: a preset of hardware.*.",
        ),
        entry("var.NAME", "text", "", "A variable that the set-up and the scripts see as :NAME."),
    ];
    for (name, meaning) in [
        ("hardware.data_disk", "A preset of hardware.data_disk.*."),
        ("hardware.wal_disk", "A preset of hardware.wal_disk.*."),
    ] {
        all.push(entry(name, &presets::DISK_KINDS.join("|"), "nvme", meaning));
    }
    for field in Parameters::blank(release, "").groups().iter().flat_map(|group| group.fields()) {
        let unit = (field.unit)();
        let default = if unit == bool::unit() { "off" } else { "0" };
        all.push(Parameter {
            range: field.range,
            ..entry(field.name, &unit, default, field.meaning)
        });
    }
    for (name, unit, meaning) in load::parameters() {
        all.push(entry(&name, &unit, "", &meaning));
    }
    all.extend(Op::ALL.iter().map(|op| Parameter {
        range: Some(COST_RANGE),
        ..entry(&format!("cost.{}", op.name()), "cycles", "", op.meaning())
    }));
    all.extend(locks::parameters(release).map(|(name, meaning, range)| Parameter {
        range: Some(range),
        ..entry(&name, "factor", "1", &meaning)
    }));
    let settings = Settings::defaults(release);
    let is_listed = |name| crate::postgres::config::MODELLED.contains(&name);
    for setting in
        settings.definitions().filter(|it| it.context != Context::Fixed && is_listed(it.name))
    {
        let default = settings.show(setting.name).unwrap_or_default();
        all.push(entry(
            &format!("conf.{}", setting.name),
            setting.unit,
            &default,
            "As in postgresql.conf.",
        ));
    }
    all
}
