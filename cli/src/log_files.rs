//! The files of `-l`, named as pgbench names them: `PREFIX.PID`, then `PREFIX.PID.THREAD`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};

use pgsim_models::Failure;
use pgsim_workload::Refusal;

/// Lines are held back until a thread has this many bytes of them. No file stays open, since there
/// may be more threads than a process can have files.
const BATCH: usize = 1 << 16;

pub struct LogFiles {
    stem: String,
    pending: BTreeMap<usize, String>,
    error: Option<Failure>,
}

impl LogFiles {
    /// Makes the first file now, so that a bad prefix is refused before the run.
    pub fn create(prefix: &str) -> Result<Self, Refusal> {
        let stem = format!("{prefix}.{}", std::process::id());
        File::create(&stem).map_err(|error| {
            let message = format!("cannot create the log {stem}: {error}");
            Refusal::new(message, "give --log-prefix a path in a folder that you can write to")
        })?;
        Ok(Self { stem, pending: BTreeMap::from([(0, String::new())]), error: None })
    }

    pub fn write(&mut self, thread: usize, line: &str) {
        if !self.pending.contains_key(&thread) {
            self.attempt(thread, |name| File::create(name).map(drop));
        }
        let pending = self.pending.entry(thread).or_default();
        pending.extend([line, "\n"]);
        if pending.len() >= BATCH {
            let lines = std::mem::take(pending);
            self.append(thread, &lines);
        }
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        for (thread, lines) in std::mem::take(&mut self.pending) {
            self.append(thread, &lines);
        }
        self.error.map_or(Ok(()), Err)
    }

    fn append(&mut self, thread: usize, lines: &str) {
        let open = |name: &str| File::options().append(true).open(name);
        self.attempt(thread, |name| open(name)?.write_all(lines.as_bytes()));
    }

    fn attempt(&mut self, thread: usize, action: impl FnOnce(&str) -> io::Result<()>) {
        let name = if thread == 0 { self.stem.clone() } else { format!("{}.{thread}", self.stem) };
        if let Err(error) = action(&name) {
            self.error.get_or_insert(Failure::Failed(format!("cannot write {name}: {error}")));
        }
    }
}
