//! Internal to pgsim: experiment files, sweeps and stored results.
//!
//! An [`Experiment`] is a file as it was written. A [`Sweep`] is that file with the command line's
//! overrides applied and every point checked. Running it gives [`Results`], which a [`Folder`]
//! stores and which hold all that is needed to draw the plots again.

mod axis;
mod batch;
pub mod bundled;
mod csv_file;
mod file;
mod folder;
pub mod label;
mod metric;
pub mod plot;
mod progress;
mod results;
mod schedule;
mod shard;
mod spread;
mod sweep;
mod table;
mod target;

pub use axis::{Axis, Setting};
pub use batch::simulate_all;
pub use file::{Entry, Experiment, Fields, Source};
pub use folder::Folder;
pub use metric::Metric;
pub use progress::Status;
pub use results::{Inputs, Interval, Point, Results, Run};
pub use shard::Shard;
pub use spread::Spread;
pub use sweep::Sweep;
pub use table::{Table, grouped, significant};
pub use target::Target;
