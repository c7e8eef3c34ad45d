//! Internal to pgsim: the models of the machine, PostgreSQL and pgbench.

pub mod outcome;
pub mod pgbench;
pub mod postgres;

pub use outcome::Outcome;
