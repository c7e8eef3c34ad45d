//! The program itself, run as a user runs it. `PGSIM` names another build to test.

mod asking;
mod bench;
mod experiments;
mod fingerprints;
mod formats;
mod keeping;
mod lab;
mod library;
mod manners;
#[cfg(unix)]
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod real;
mod trace;
mod validate;
mod whatif;

use std::path::{Path, PathBuf};
use std::process::Command;

use pgsim_workload::split_words;

/// Cuts any run short, and the longest axes down to one value.
const SHORT: &str = "--set pgbench.time=0.01 --set pgbench.progress=0.005 --set warmup=0 --set age=0 \
                     --set pgbench.clients=4 --set var.rows=1000 --set var.columns=2 \
                     --set var.fillfactor=90";

/// A path in the checkout.
fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn pgsim() -> PathBuf {
    checkout(&std::env::var("PGSIM").unwrap_or_else(|_| env!("CARGO_BIN_EXE_pgsim").to_owned()))
}

/// A folder to work in, removed afterwards.
struct Desk(tempfile::TempDir);

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The name and contents of each file in a folder, by name.
    fn files(&self, folder: &str) -> std::collections::BTreeMap<String, Vec<u8>> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap);
        let read = |entry: std::fs::DirEntry| {
            (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap())
        };
        entries.map(read).collect()
    }

    fn command(&self, line: &str) -> Command {
        let mut pgsim = Command::new(pgsim());
        pgsim.args(split_words(line).unwrap()).current_dir(&self.0);
        pgsim
    }

    /// Checks the exit status, and returns stdout and stderr.
    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "pgsim {line}\n{err}");
        (out, err)
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.expect(0, line).0
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, words: &str) {
        let (out, err) = self.expect(2, line);
        assert!(out.is_empty() && err.contains(words), "pgsim {line}\n{out}{err}");
    }
}
