//! Internal to pgsim: the models of the machine, PostgreSQL and pgbench.
//!
//! [`simulate`] takes a [`Scenario`] to an [`Outcome`]. The crate opens no file, starts no thread
//! and reads no clock, so the same scenario always has the same outcome.

pub mod accounts;
mod hardware;
mod layered;
pub mod outcome;
mod params;
mod per_page;
mod pgbench;
pub mod postgres;
mod report;
mod run;
mod scenario;
mod timeline;
pub mod trace;

pub use outcome::Outcome;
pub use params::{CacheStart, Machine, Parameter, Vacuum, machines, parameters, parse_seconds};
pub use params::{Resolved, resolved};
pub use run::{Failure, Progress, Start, simulate};
pub use scenario::Scenario;

/// A digest of the sources that an outcome depends on, which tells builds of one version apart.
pub const SOURCES_DIGEST: &str = env!("PGSIM_MODEL");
