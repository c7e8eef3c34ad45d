//! Internal to pgsim: readers for command lines, scripts, SQL and settings.

mod refusal;
pub mod sql;

pub use refusal::{Position, Refusal, nearest};
