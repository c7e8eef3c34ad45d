//! Internal to pgsim: checks against real PostgreSQL.
//!
//! A [`Case`] is a workload with what a real server did on it, and [`Score`] holds a simulation's
//! answer to those measurements. A [`Plan`] runs cases and published claims into a [`Ledger`].
//! `cluster` starts a real server, `real` runs a `bench` command line on it, and `calibration`
//! makes a profile of this machine from such runs.

mod bundled;
#[cfg(target_os = "linux")]
pub mod calibration;
mod case;
mod claim;
#[cfg(unix)]
pub mod cluster;
mod ledger;
mod plan;
#[cfg(unix)]
pub mod real;
mod score;

pub use case::{Case, Measured, Metrics};
pub use ledger::{Figure, Kind, Ledger, Row, Section, Unsimulated};
pub use plan::Plan;
pub use score::{Check, Score};
