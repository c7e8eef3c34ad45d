//! The experiment that stored results came from.

use std::path::Path;

use pgsim_workload::{Assignment, Position, Refusal};

use super::{Experiment, Variant};
use crate::{Results, Setting};

impl Experiment {
    /// Reads the inputs of a `results.json`, whether or not it has any runs.
    pub(super) fn of_results(path: &Path) -> Result<Self, Refusal> {
        let position = Position::new(path.display().to_string(), 0);
        let text = Results::read_text(path).map_err(|error| {
            Refusal::new(format!("cannot read {}: {error}", path.display()), "check the path")
        })?;
        let Results { title, description, inputs, axes, plots, targets, question, .. } =
            Results::head_of_json(&text).map_err(|refusal| refusal.at(&position))?;
        let mut set = assignments(inputs.set, &position);
        set.push(Assignment::new("seed", inputs.seed.to_string(), &position));
        let variant = |crate::Variant { name, bench, set }| Variant {
            bench: Some(bench),
            set: assignments(set, &position),
            ..Variant::plain(&name, &position)
        };
        Ok(Self {
            title,
            description,
            replicates: inputs.replicates,
            files: inputs.files,
            // Before results named their model, they kept only the experiment's own files.
            has_every_file: !inputs.model.is_empty(),
            set,
            variants: inputs.variants.into_iter().map(variant).collect(),
            axis_positions: vec![position.clone(); axes.len()],
            axes,
            plots,
            targets,
            question,
            ..Self::of_bench(&inputs.bench, &position)
        })
    }
}

fn assignments(set: Vec<Setting>, position: &Position) -> Vec<Assignment> {
    set.into_iter().map(|Setting { name, value }| Assignment::new(name, value, position)).collect()
}
