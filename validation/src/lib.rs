//! Internal to pgsim: checks against real PostgreSQL.
//!
//! A [`Case`] is a workload with what a real server did on it, and [`Score`] holds a simulation's
//! answer to those measurements. `cluster` starts a real server to compare with.

mod case;
#[cfg(unix)]
pub mod cluster;
mod score;

pub use case::{Case, Measured, Metrics};
pub use score::{Check, Score};
