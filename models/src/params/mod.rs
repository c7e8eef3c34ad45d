//! Every parameter, under its one dotted name.
//!
//! A release and a machine are only presets of these. [`Parameters::resolve`] applies the presets
//! first and then each assignment in order, so `--set` wins wherever it stands on the command line.

mod figures;
mod group;
mod listing;
mod load;
mod locks;
mod options;
mod presets;
mod profile_file;
mod quantity;

use std::sync::{Mutex, PoisonError};

pub use figures::{Resolved, resolved};
pub(crate) use group::group;
pub use group::{Field, Group, Range, parse_within};
pub use listing::{Parameter, parameters};
pub use load::{Load, Role};
pub use options::{CacheStart, Options, Vacuum};
use pgsim_workload::{Assignment, Refusal, Release, Settings, Workload};
use presets::Figure;
pub use presets::{Machine, machines};
pub(crate) use quantity::choice;
pub use quantity::{Bytes, Millis, Quantity, Seconds};

use crate::accounts::Op;
use crate::hardware::{Costs, Footprint, Profile};
use crate::postgres::Features;
use crate::postgres::lwlock::Tunings;

/// Of every `cost.*`, in cycles.
const COST_RANGE: Range = ("0", "1e10");

#[derive(Clone, Debug)]
pub struct Parameters {
    pub release: Release,
    pub machine: String,
    pub options: Options,
    pub profile: Profile,
    pub footprint: Footprint,
    pub features: Features,
    pub costs: Costs,
    pub locks: Tunings,
    pub settings: Settings,
    /// `var.NAME`, each once.
    pub variables: Vec<(String, String)>,
}

/// The figures that a release and a machine come with, in the order they are applied.
fn preset_figures(release: Release, machine: Vec<Figure>) -> Vec<Figure> {
    let options = options::DEFAULTS.iter().map(|(name, value)| Figure::plain(name, value));
    options
        .chain(presets::features(release))
        .chain(presets::costs(release))
        .chain(machine)
        .collect()
}

impl Parameters {
    pub fn resolve(workload: &Workload, assignments: &[&Assignment]) -> Result<Self, Refusal> {
        let last = |name: &str| assignments.iter().rfind(|assignment| assignment.name == name);
        let release = match last("postgres") {
            Some(chosen) => {
                chosen.value.parse().map_err(|refusal: Refusal| refusal.at(&chosen.position))?
            }
            None => Release::LATEST,
        };
        let (mut parameters, own_figures) = match last("hardware") {
            Some(chosen) => Self::preset(release, &chosen.value, workload)
                .map_err(|refusal| refusal.at(&chosen.position))?,
            None => Self::preset(release, presets::DEFAULT_MACHINE, workload)?,
        };
        let is_apart =
            |name: &str| name == "postgres" || name == "hardware" || load::is_extra(name);
        parameters.lay_over(own_figures.iter().map(|figure| &figure.assignment))?;
        parameters.lay_over(assignments.iter().copied().filter(|it| !is_apart(&it.name)))?;
        parameters.locks.move_keyed_splits(&mut parameters.features);
        Ok(parameters)
    }

    /// What a release and a bundled machine give, and the figures of a profile that stands on it.
    /// A sweep asks twice for each point, so the answers for bundled machines are kept.
    fn preset(
        release: Release,
        machine: &str,
        workload: &Workload,
    ) -> Result<(Self, Vec<Figure>), Refusal> {
        static KEPT: Mutex<Vec<Parameters>> = Mutex::new(Vec::new());
        let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let is_bundled = workload.hardware_file(machine).is_none();
        let is_same = |it: &&Self| is_bundled && it.release == release && it.machine == machine;
        if let Some(parameters) = kept().iter().find(is_same) {
            return Ok((parameters.clone(), Vec::new()));
        }
        let (figures, own_figures) = presets::machine(machine, workload)?;
        let mut parameters = Self::blank(release, machine);
        for figure in preset_figures(release, figures) {
            parameters.assign(&figure.assignment)?;
        }
        kept().extend(is_bundled.then(|| parameters.clone()));
        Ok((parameters, own_figures))
    }

    /// Applies `assignments`, and brings along the figures of the machine that hang on them.
    fn lay_over<'a>(
        &mut self,
        assignments: impl Iterator<Item = &'a Assignment> + Clone,
    ) -> Result<(), Refusal> {
        let before = self.profile.clone();
        assignments.clone().try_for_each(|assignment| self.assign(assignment))?;
        self.profile.follow(&before, |name| assignments.clone().any(|it| it.name == name));
        Ok(())
    }

    fn blank(release: Release, machine: &str) -> Self {
        Self {
            release,
            machine: machine.to_owned(),
            options: Options::default(),
            profile: Profile::default(),
            footprint: Footprint::default(),
            features: Features::default(),
            costs: [0.0; Op::COUNT],
            locks: Tunings::default(),
            settings: Settings::defaults(release),
            variables: Vec::new(),
        }
    }

    fn groups(&mut self) -> [&mut dyn Group; 4] {
        [&mut self.options, &mut self.features, &mut self.profile, &mut self.footprint]
    }

    fn assign(&mut self, assignment: &Assignment) -> Result<(), Refusal> {
        let Assignment { name, value, position } = assignment;
        if let Some(figures) = presets::disk(assignment) {
            return figures?.iter().try_for_each(|figure| self.assign(&figure.assignment));
        }
        if let Some(setting) = name.strip_prefix("conf.") {
            return self.settings.set(setting, value).map_err(|refusal| refusal.at(position));
        }
        if let Some(variable) = name.strip_prefix("var.").filter(|variable| !variable.is_empty()) {
            self.variables.retain(|(other, _)| other != variable);
            self.variables.push((variable.to_owned(), value.clone()));
            return Ok(());
        }
        let result = if let Some(op) =
            Op::ALL.iter().find(|op| name.strip_prefix("cost.") == Some(op.name()))
        {
            parse_within(value, Some(COST_RANGE)).map(|cycles| self.costs[*op as usize] = cycles)
        } else if let Some(result) = locks::set(&mut self.locks, name, value) {
            result
        } else if let Some(result) =
            self.groups().into_iter().find_map(|group| group.set(name, value))
        {
            result
        } else {
            let known = parameters().into_iter().map(|parameter| parameter.name);
            return Err(Refusal::unknown("parameter", name, known).at(position));
        };
        result.map_err(|refusal| about(name, refusal).at(position))
    }
}

/// Reads a duration as `-T` does: `90`, `20min`.
pub fn parse_seconds(text: &str) -> Result<f64, Refusal> {
    Ok(Seconds::parse(text)?.0.seconds())
}

/// Says which parameter a value was refused for.
fn about(name: &str, refusal: Refusal) -> Refusal {
    Refusal { message: format!("{name}: {}", refusal.message), ..refusal }
}
