//! The experiments that come with pgsim.

use pgsim_workload::{Refusal, SourceFile};

use crate::Experiment;

/// An experiment file that is built into the program.
#[derive(Clone, Copy, Debug)]
pub struct Bundled {
    pub name: &'static str,
    pub text: &'static str,
}

pub const ALL: &[Bundled] = &[
    Bundled { name: "clients", text: include_str!("../bundled/clients.toml") },
    Bundled { name: "clog-group-update", text: include_str!("../bundled/clog-group-update.toml") },
    Bundled { name: "fillfactor", text: include_str!("../bundled/fillfactor.toml") },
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
