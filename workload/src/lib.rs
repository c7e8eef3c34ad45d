//! Internal to pgsim: readers for command lines, scripts, SQL and settings.
//!
//! [`Workload::read`] takes a `bench` command line to typed values that remember where they came
//! from. Whatever it will not run is a [`Refusal`].

mod bench;
pub mod conf;
mod encoding;
mod files;
pub mod init;
mod meta_faults;
pub mod psql;
mod refusal;
pub mod script;
mod source;
pub mod sql;
mod stand_in;
mod text;

pub use bench::{
    Assignment, Extra, HELP as BENCH_HELP, LogOptions, ReportOptions, TraceOptions, Workload,
    split_words,
};
pub use conf::{Release, Settings};
pub use encoding::decode;
pub use files::{DiskFiles, Files, MemoryFiles, Remembered};
pub use refusal::{Position, Refusal, nearest};
pub use source::SourceFile;
