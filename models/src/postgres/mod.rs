//! PostgreSQL, a folder or a file for each subsystem.

pub mod ids;
pub mod wal;
