//! Experiment files and the files that they name, measured points among them.
#![no_main]

use pgsim_experiments::{Experiment, Sweep};
use pgsim_fuzz::{Parts, ROOT, placed, use_one_thread};
use pgsim_workload::SourceFile;

/// Checking a larger sweep takes time, and reaches no other code.
const MOST_POINTS: f64 = 8.0;

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let parts = Parts::new(input);
    let read = SourceFile::load(ROOT, &parts).and_then(|file| Experiment::read(ROOT, &file));
    let Some(experiment) = placed(read) else { return };
    let points: f64 = experiment.parts().2.iter().map(|axis| axis.values.len() as f64).product();
    if points <= MOST_POINTS
        && let Ok(sweep) = Sweep::new(experiment, &parts, &[], &parts)
    {
        sweep.plan().to_json();
    }
});
