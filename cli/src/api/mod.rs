//! The library. None of its signatures names a type of the internal crates.

mod error;
mod experiment;
mod report;
mod results;

pub use error::{Error, ErrorKind};
pub use experiment::Experiment;
pub use report::{Report, bench};
pub use results::{Results, Run};
