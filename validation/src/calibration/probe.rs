//! The fixed workloads that the costs and a few of the machine's figures are fitted to.

use std::collections::BTreeMap;

use pgsim_workload::{MemoryFiles, Release, split_words};
use serde::Deserialize;

use crate::real::Inputs;

const SETTINGS: &str = "--set conf.autovacuum=off --set conf.max_wal_size=4GB";

/// How a probe is run, which decides what it tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    /// One client, whose backend shares a core with pgbench. Its CPU time gives the costs.
    Shared,
    /// One client on two cores. What it takes longer is the price of waking an idle core.
    Alone,
    /// Four clients to a core. Their further CPU time is the price of refilling a core.
    Crowd,
    /// One client with `fsync` on. Its time gives the flush.
    Durable,
    /// Four clients to a core, with `fsync` on. Their time gives the CPU time of a flush.
    Committing,
}

impl Way {
    pub fn cores(self) -> usize {
        if self == Self::Shared { 1 } else { 2 }
    }

    pub fn clients(self) -> u64 {
        if matches!(self, Self::Crowd | Self::Committing) { 8 } else { 1 }
    }

    pub fn flushes(self) -> bool {
        matches!(self, Self::Durable | Self::Committing)
    }

    /// Whether it is the time on the wall that counts, and not CPU time.
    pub fn is_by_wall(self) -> bool {
        self == Self::Alone || self.flushes()
    }
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub name: String,
    /// The name of the same workload run as [`Way::Shared`], just before.
    pub twin: String,
    pub way: Way,
    pub setup: String,
    protocol: String,
    flags: String,
    script: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tables: BTreeMap<String, String>,
    probe: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    tables: String,
    protocols: Vec<String>,
    #[serde(default)]
    also: BTreeMap<String, Vec<Way>>,
    #[serde(default)]
    flags: String,
    script: String,
}

/// In the order that they run in.
pub fn all() -> Vec<Probe> {
    let file: File = toml::from_str(include_str!("probes.toml")).expect("the probes are valid");
    let mut probes = Vec::new();
    for entry in &file.probe {
        for protocol in &entry.protocols {
            let twin = format!("{}/{protocol}", entry.name);
            let further = entry.also.get(protocol).into_iter().flatten().copied();
            probes.extend([Way::Shared].into_iter().chain(further).map(|way| Probe {
                name: match way {
                    Way::Shared => twin.clone(),
                    _ => format!("{twin}/{way:?}").to_lowercase(),
                },
                twin: twin.clone(),
                way,
                setup: file.tables[&entry.tables].clone(),
                protocol: protocol.clone(),
                flags: entry.flags.clone(),
                script: entry.script.clone(),
            }));
        }
    }
    probes
}

impl Probe {
    /// Whether its tables have to be made anew for each run.
    pub fn writes(&self) -> bool {
        self.setup.starts_with("DROP")
    }

    /// The probe as a `bench` command line and its files.
    pub fn inputs(&self, release: Release) -> Inputs {
        let script = match release {
            Release::V9_5 => self.script.lines().map(with_setrandom).collect(),
            _ => self.script.clone(),
        };
        let files = MemoryFiles::new().with("setup.sql", &*self.setup).with("probe.sql", script);
        let Self { protocol, flags, way, .. } = self;
        let line = format!(
            "--postgres {release} --setup setup.sql -n -f probe.sql -M {protocol} -c {} -j {} \
             --set conf.fsync={} --set cache.start={} {SETTINGS} {flags}",
            way.clients(),
            way.clients().min(2),
            way.flushes(),
            // Tables that are only read have been through the earlier runs.
            if self.writes() { "setup" } else { "warm" },
        );
        split_words(&line)
            .and_then(|args| Inputs::read(&args, &files))
            .expect("the probes are valid")
    }
}

fn with_setrandom(line: &str) -> String {
    match line.strip_prefix("\\set ").and_then(|rest| rest.split_once(" random(")) {
        Some((name, limits)) => format!("\\setrandom {name} {}\n", limits.replace([',', ')'], "")),
        None => format!("{line}\n"),
    }
}
