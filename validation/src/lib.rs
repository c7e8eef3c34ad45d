//! Internal to pgsim: checks against real PostgreSQL.
//!
//! A [`Case`] is a workload with what a real server did on it, and [`Score`] holds a simulation's
//! answer to those measurements. A [`Plan`] runs cases and published claims into a [`Ledger`].
//! `cluster` starts a real server to compare with.

mod bundled;
mod case;
mod claim;
#[cfg(unix)]
pub mod cluster;
mod ledger;
mod plan;
mod score;

pub use case::{Case, Measured, Metrics};
pub use ledger::{Figure, Kind, Ledger, Row, Section, Unsimulated};
pub use plan::Plan;
pub use score::{Check, Score};
