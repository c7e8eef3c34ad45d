//! The cases and claims that are built into the program.

use pgsim_workload::MemoryFiles;

/// Every file by its path, in order. `build.rs` lists them.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The folder of the claims, and the name that selects them all.
pub(crate) const CLAIMS: &str = "claims";

/// Each suite's folder, and what it holds.
pub(crate) const SUITES: [(&str, &str); 4] = [
    ("cases", "One mechanism at a time"),
    ("wild", "Workloads as people write them"),
    ("timed", "Row locks, checkpoints and autovacuum over time"),
    ("own", "More workloads, wide values and compressed page images"),
];

fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    let prefix = format!("{folder}/");
    FILES.iter().filter_map(move |(path, bytes)| Some((path.strip_prefix(&prefix)?, *bytes)))
}

pub(crate) fn cases(suite: &str) -> impl Iterator<Item = &'static str> {
    under(suite).filter_map(|(path, _)| path.strip_suffix("/case.json"))
}

pub(crate) fn studies() -> impl Iterator<Item = &'static str> {
    let names = under(CLAIMS).filter_map(|(path, _)| path.strip_suffix(".toml"));
    names.filter(|name| !name.contains('/'))
}

/// The files under `folder`, with paths that start there.
pub(crate) fn files(folder: &str) -> MemoryFiles {
    under(folder).fold(MemoryFiles::new(), |files, (path, bytes)| files.with(path, bytes))
}
