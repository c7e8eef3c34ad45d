//! The text report of one run: pgbench's own, then where the time and the bytes went.

pub mod answer;
mod breakdown;
#[cfg(unix)]
mod comparison;
mod pgbench;

#[cfg(unix)]
pub use comparison::comparison;
pub use pgbench::progress;
use pgsim_models::Outcome;
use pgsim_workload::ReportOptions;

pub fn text(outcome: &Outcome, options: &ReportOptions) -> String {
    let mut sections = vec![pgbench::report(outcome, options)];
    sections.extend(breakdown::sections(outcome));
    sections.join("\n")
}

/// `part` for each of `whole`, and 0 of nothing.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
