//! Internal to pgsim: experiment files, sweeps and stored results.
//!
//! An [`Experiment`] is a file as it was written. A [`Sweep`] is that file with the command line's
//! overrides applied and every point checked. Running it gives [`Results`], which a [`Folder`]
//! stores and which hold all that is needed to draw the plots, or to run them, again. Their
//! [`Answer`] is what they come to.

mod amount;
mod answer;
mod axis;
pub mod bundled;
mod csv_file;
mod execute;
mod file;
mod json_file;
pub mod label;
mod markdown;
mod metric;
mod numbers;
pub mod plot;
mod range;
mod results;
mod run;
mod sensitivity;
mod shard;
pub mod shell;
mod spread;
mod store;
mod sweep;
mod table;
mod target;
pub mod whatif;

pub use amount::parse_bytes;
pub use answer::{Answer, Comparison, Goal, Question, Verdict, accuracy};
pub use axis::{Axis, Listed, Setting};
pub use execute::{Estimate, Limits, MemoryCeiling, Status, simulate_all, time_simulating};
pub use file::{Entry, Experiment, Fields, MOST_REPLICATES, Named, Source, schema};
pub use metric::Metric;
pub use numbers::{grouped, significant};
pub use results::{Inputs, Point, Results, Variant};
pub use run::{Interval, Run};
pub use sensitivity::Sensitivity;
pub use shard::Shard;
pub use spread::Spread;
pub use store::Folder;
pub use sweep::{Pending, Sweep};
pub use table::Table;
pub use target::Target;
