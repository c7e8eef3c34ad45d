//! A function for each command.

mod bench;
mod catalogue;
mod experiment;
mod validate;

pub use bench::bench;
pub use catalogue::{list, new, params};
pub use experiment::{merge, plot, run};
pub use validate::validate;
