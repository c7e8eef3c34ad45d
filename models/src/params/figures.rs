//! The values that one scenario ends up with, and where each comes from.

use std::collections::BTreeMap;

use pgsim_core::Nanos;
use pgsim_workload::{Assignment, Refusal, Workload};

use super::{Bytes, Parameters, Quantity, preset_figures, presets};

/// A parameter's value, as `--set` would take it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub value: String,
    /// A preset's word on it, such as `assumed: ...`. Empty for a value that the user gave.
    pub source: String,
}

/// Every parameter that a preset, the workload or one of `overrides` gives a value, by name.
pub fn resolved(
    workload: &Workload,
    overrides: &[Assignment],
) -> Result<BTreeMap<String, Resolved>, Refusal> {
    let assignments: Vec<&Assignment> = workload.assignments.iter().chain(overrides).collect();
    let Parameters { release, machine, profile, .. } = Parameters::resolve(workload, &assignments)?;
    let (base, own) = presets::machine(&machine, workload)?;
    let mut figures = preset_figures(release, [base, own].concat());
    for assignment in assignments {
        match presets::disk(assignment) {
            Some(disk) => figures.extend(disk?),
            None => figures.push(presets::Figure::plain(&assignment.name, &assignment.value)),
        }
    }
    // These follow the cores and the clock.
    for Assignment { name, value, .. } in figures.iter_mut().map(|figure| &mut figure.assignment) {
        let time = |now: Nanos| (Nanos::parse(value) != Ok(now)).then(|| format!("{}ns", now.0));
        let moved = match name.as_str() {
            "hardware.l3" => {
                (Bytes::parse(value) != Ok(profile.l3)).then(|| format!("{}kB", profile.l3.0 >> 10))
            }
            "hardware.wake_call" => time(profile.wake_call),
            "hardware.context_switch" => time(profile.context_switch),
            _ => None,
        };
        moved.into_iter().for_each(|moved| *value = moved);
    }
    let entry = |presets::Figure { assignment, source, .. }| {
        (assignment.name, Resolved { value: assignment.value, source })
    };
    Ok(figures.into_iter().map(entry).collect())
}
