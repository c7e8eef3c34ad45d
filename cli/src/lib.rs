//! pgbench without the server: a deterministic simulator of PostgreSQL's internals.
//!
//! This library runs what the `pgsim` program runs, and takes the same arguments and names.
//! [`bench()`] is one simulation:
//!
//! ```
//! let report = pgsim::bench(["--init=-s 1", "-c", "2", "-t", "50"])?;
//! assert_eq!(report.transactions(), 100);
//! assert!(report.metric("relations.pgbench_branches.n_tup_hot_upd") > Some(0.0));
//! # Ok::<(), pgsim::Error>(())
//! ```
//!
//! An [`Experiment`] is a sweep: every combination of some parameters' values, in parallel.
//!
//! ```
//! let results = pgsim::Experiment::new(["-s", "1", "-t", "50"])
//!     .set("hardware.wal_disk.flush", "2ms")
//!     .sweep("conf.synchronous_commit", ["on", "off"])
//!     .run()?;
//! let [waiting, not_waiting] = results.runs() else { unreachable!() };
//! assert_eq!(waiting.value("conf.synchronous_commit"), Some("on"));
//! assert!(waiting.report().tps() < 500.0 && not_waiting.report().tps() > 500.0);
//! # Ok::<(), pgsim::Error>(())
//! ```
//!
//! The same inputs give the same results. The `pgsim-*` crates are internal, and may change in any
//! release.

#![warn(missing_docs)]

mod api;

pub use api::{Error, ErrorKind, Experiment, Report, Results, Run, bench};
