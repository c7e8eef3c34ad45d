//! pgbench: its threads, its clients and their scripts, and what it does before a run.
//!
//! The threads run on the simulated machine, beside the backends. Every statement is a round trip:
//! a thread sends it and wakes a backend, which answers and wakes the thread.

mod benchmark;
mod client;
mod connections;
mod exchange;
mod log;
pub mod meta;
mod pace;
mod prepare;
mod program;
mod sending;
mod tally;
mod thread;

pub use benchmark::{Benchmark, Crew};
pub use log::{Log, LogSink};
pub use prepare::{Prepared, prepare};
pub use program::Program;
pub use tally::{Ended, Fate};
