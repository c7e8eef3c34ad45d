//! Hardware profiles, as far as a scenario that is ready to run.

use pgsim_models::Scenario;

use super::{Parts, ROOT, placed};

pub fn run(input: &[u8]) {
    if let Some(workload) = placed(Parts::new(input).workload(&format!("-S --hardware {ROOT}"))) {
        let _ = Scenario::new(&workload, &[]);
    }
}
