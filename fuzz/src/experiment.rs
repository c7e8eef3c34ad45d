//! Experiment files and the files that they name, measured points among them.

use pgsim_experiments::{Experiment, Sweep};
use pgsim_workload::SourceFile;

use super::{Parts, ROOT, placed};

/// Checking a larger sweep takes time, and reaches no other code.
const MOST_POINTS: f64 = 8.0;

pub fn run(input: &[u8]) {
    let parts = Parts::new(input);
    let read = SourceFile::load(ROOT, &parts).and_then(|file| Experiment::read(ROOT, &file));
    let Some(experiment) = placed(read) else { return };
    let points: f64 = experiment.parts().2.iter().map(|axis| axis.values.len() as f64).product();
    if points <= MOST_POINTS
        && let Ok(sweep) = Sweep::new(experiment, &parts, &[], &parts)
    {
        sweep.plan().to_json();
    }
}
