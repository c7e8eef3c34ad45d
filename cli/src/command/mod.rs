//! A function for each command.

mod bench;
mod catalogue;
mod experiment;

pub use bench::bench;
pub use catalogue::{list, new, params};
pub use experiment::{merge, plot, run};
