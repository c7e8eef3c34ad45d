//! pgbench: its clients and the scripts they run.

pub mod meta;
