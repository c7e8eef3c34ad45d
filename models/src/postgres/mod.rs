//! PostgreSQL, a folder or a file for each subsystem.
//!
//! Three things hold state. A [`Database`] is the data, and can be copied. A [`Server`] adds the
//! locks in shared memory for the length of one run. A [`Backend`] is one connection's process.

pub mod access;
pub mod backend;
pub mod background;
pub mod btree;
pub mod buffer;
pub mod catalog;
pub mod commands;
pub mod compression;
pub mod config;
pub mod database;
pub mod datum;
pub mod expr;
pub mod features;
mod hash;
pub mod heap;
pub mod ids;
pub mod locks;
pub mod lwlock;
pub mod query;
pub mod sequence;
pub mod server;
pub mod session;
pub mod sort;
pub mod statistics;
#[cfg(test)]
mod testing;
pub mod toast;
pub mod vacuum;
pub mod wal;
pub mod xact;

pub use backend::Backend;
pub use config::Config;
pub use database::Database;
pub use features::Features;
pub use server::Server;
