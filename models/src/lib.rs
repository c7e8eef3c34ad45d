//! Internal to pgsim: the models of the machine, PostgreSQL and pgbench.

pub mod outcome;
pub mod postgres;

pub use outcome::Outcome;
