//! The experiments that come with pgsim.

use pgsim_workload::{Refusal, SourceFile};

use crate::Experiment;

/// An experiment file that is built into the program.
#[derive(Clone, Copy, Debug)]
pub struct Bundled {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! bundle {
    ($($name:literal,)*) => {
        &[$(Bundled { name: $name, text: include_str!(concat!("../bundled/", $name, ".toml")) },)*]
    };
}

pub const ALL: &[Bundled] = bundle![
    "checkpoints",
    "clients",
    "clog-group-update",
    "code-footprint",
    "commit-delay",
    "fillfactor",
    "hot-row",
    "idle-connections",
    "lock-manager",
    "long-transaction",
    "machines",
    "pool-size",
    "releases",
    "shared-buffers",
    "sort-allocator",
    "sort-allocator-rows",
    "storage",
    "subtransactions",
    "uuid-keys",
    "wal-delta",
    "warm-recheck",
    "warm-throughput",
];

pub fn find(name: &str) -> Result<Bundled, Refusal> {
    let found = ALL.iter().find(|bundled| bundled.name == name).copied();
    found.ok_or_else(|| Refusal::unknown("experiment", name, ALL.iter().map(|b| b.name)))
}

impl Bundled {
    pub fn file_name(&self) -> String {
        format!("{}.toml", self.name)
    }

    pub fn read(&self) -> Result<Experiment, Refusal> {
        Experiment::read(self.name, &SourceFile::decode(&self.file_name(), self.text.as_bytes())?)
    }
}
