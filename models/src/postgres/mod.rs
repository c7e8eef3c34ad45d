//! PostgreSQL, a folder or a file for each subsystem.

pub mod btree;
pub mod datum;
pub mod expr;
pub mod ids;
pub mod wal;
