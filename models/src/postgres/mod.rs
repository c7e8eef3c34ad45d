//! PostgreSQL, a folder or a file for each subsystem.
//!
//! Three things hold state. A [`Database`] is the data, and can be copied. A `Server` adds the
//! locks in shared memory for the length of one run. A `Backend` is one connection's process.
//!
//! What is public here is so for this crate's own tests, which look into pages and values.

pub(crate) mod access;
pub(crate) mod backend;
pub(crate) mod background;
pub mod btree;
pub(crate) mod buffer;
pub(crate) mod catalog;
pub(crate) mod commands;
pub(crate) mod compression;
pub(crate) mod config;
pub mod database;
pub mod datum;
pub mod expr;
pub(crate) mod features;
mod hash;
pub mod heap;
pub mod ids;
pub(crate) mod locks;
pub(crate) mod lwlock;
pub(crate) mod query;
pub(crate) mod sequence;
pub(crate) mod server;
pub(crate) mod session;
pub(crate) mod sort;
pub(crate) mod statistics;
#[cfg(test)]
mod testing;
pub(crate) mod toast;
pub(crate) mod vacuum;
pub(crate) mod wal;
pub(crate) mod xact;

pub(crate) use backend::{Backend, Horizon};
pub(crate) use config::Config;
pub use database::Database;
pub(crate) use features::Features;
pub(crate) use server::Server;
