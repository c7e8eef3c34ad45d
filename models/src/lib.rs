//! Internal to pgsim: the models of the machine, PostgreSQL and pgbench.

pub mod outcome;

pub use outcome::Outcome;
