//! Hardware profiles, as far as a scenario that is ready to run.
#![no_main]

use pgsim_fuzz::{Parts, ROOT, placed};
use pgsim_models::Scenario;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(workload) = placed(Parts::new(input).workload(&format!("-S --hardware {ROOT}"))) {
        let _ = Scenario::new(&workload, &[]);
    }
});
