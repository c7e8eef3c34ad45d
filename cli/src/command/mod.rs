//! A function for each command.

mod bench;
#[cfg(target_os = "linux")]
mod calibrate;
mod catalogue;
mod manual;
#[cfg(unix)]
mod measure;
mod run;
mod slurm;
mod stored;
mod validate;
mod whatif;

pub use bench::bench;
#[cfg(target_os = "linux")]
pub use calibrate::calibrate;
pub use catalogue::{list, new, params};
pub use manual::{completions, man};
#[cfg(unix)]
pub use measure::measure;
pub use run::{run, sweep_bench};
pub use stored::{merge, plot};
pub use validate::validate;
pub use whatif::whatif;

#[cfg(not(target_os = "linux"))]
pub fn calibrate(_: &crate::arguments::CalibrateArgs) -> Result<(), pgsim_models::Failure> {
    let remedy = "calibrate on the Linux server, or write a profile as docs/hardware.md shows";
    Err(pgsim_workload::Refusal::new("calibrate needs Linux", remedy).into())
}

#[cfg(not(unix))]
pub fn measure(
    _: &[String],
    _: &crate::arguments::MeasureArgs,
) -> Result<(), pgsim_models::Failure> {
    Err(pgsim_workload::Refusal::new("measure needs a Unix system", "run it under WSL").into())
}
