//! Where the files that an experiment names come from: its own `[files]`, or else the disk.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;

use pgsim_workload::Files;

/// An experiment's own files, which hide those of the same name elsewhere.
pub(crate) struct Overlay<'a> {
    pub own: &'a BTreeMap<String, String>,
    pub other: &'a dyn Files,
}

impl Files for Overlay<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        match self.own.get(path.trim_start_matches("./")) {
            Some(text) => Ok(text.clone().into_bytes()),
            None => self.other.read(path),
        }
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.other.list(folder)
    }
}

/// Keeps an FNV-1a hash of all that is read.
pub(crate) struct Digested<'a> {
    pub files: &'a dyn Files,
    pub digest: &'a Cell<u64>,
}

impl Digested<'_> {
    pub const EMPTY: u64 = 0xcbf2_9ce4_8422_2325;
}

impl Files for Digested<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        let bytes = self.files.read(path)?;
        self.digest.set(bytes.iter().fold(self.digest.get(), mix));
        Ok(bytes)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }
}
