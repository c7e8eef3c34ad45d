//! Where input files come from. Every reader asks a [`Files`], so none touches the disk itself.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;

/// The largest file that is read.
pub(crate) const MAX_FILE_BYTES: usize = 256 << 20;

/// A source of files. Paths are as the user wrote them.
pub trait Files {
    /// A file's bytes. One of over 256 MB may fail with [`io::ErrorKind::FileTooLarge`].
    fn read(&self, path: &str) -> io::Result<Vec<u8>>;

    /// The names of the files directly inside a folder, in any order.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;
}

/// Files that are read once, and remembered.
pub struct Remembered<'a> {
    files: &'a dyn Files,
    seen: RefCell<BTreeMap<String, Vec<u8>>>,
}

impl<'a> Remembered<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, seen: RefCell::default() }
    }

    /// The paths that have been read.
    pub fn into_paths(self) -> Vec<String> {
        self.seen.into_inner().into_keys().collect()
    }
}

impl Files for Remembered<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let mut seen = self.seen.borrow_mut();
        if !seen.contains_key(path) {
            seen.insert(path.to_owned(), self.files.read(path)?);
        }
        Ok(seen[path].clone())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }
}

/// Files on disk, with relative paths starting at one folder.
#[derive(Clone, Debug)]
pub struct DiskFiles {
    root: PathBuf,
}

impl DiskFiles {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }
}

impl Files for DiskFiles {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        if path == "-" {
            return read_within_limit(io::stdin(), 0);
        }
        let file = std::fs::File::open(self.root.join(path))?;
        read_within_limit(&file, file.metadata()?.len())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            if !entry.path().is_dir() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }
}

/// `size` is 0 for a pipe or a device, which may never end.
fn read_within_limit(mut source: impl Read, size: u64) -> io::Result<Vec<u8>> {
    if size <= MAX_FILE_BYTES as u64 {
        let mut bytes = Vec::with_capacity(size as usize);
        source.by_ref().take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
        if bytes.len() < MAX_FILE_BYTES || source.read(&mut [0])? == 0 {
            return Ok(bytes);
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

/// Files held in memory: those of bundled experiments, and of tests.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles {
    files: BTreeMap<String, Vec<u8>>,
}

impl MemoryFiles {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, or replaces it.
    #[must_use]
    pub fn with(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(normalise(path), contents.into());
        self
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.files.get(&normalise(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let folder = normalise(folder);
        let names: Vec<String> = (self.files.keys())
            .map(|path| path.rsplit_once('/').unwrap_or(("", path)))
            .filter(|(parent, _)| *parent == folder)
            .map(|(_, name)| name.to_owned())
            .collect();
        if names.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(names) }
    }
}

/// Where `path` leads when it is written inside the file `parent` and starts at that file's folder.
pub(crate) fn beside(parent: &str, path: &str) -> String {
    match std::path::Path::new(parent).parent() {
        Some(folder) => folder.join(path).to_string_lossy().into_owned(),
        None => path.to_owned(),
    }
}

/// Drops `.` and resolves `..`, so that two spellings of one path compare equal.
pub(crate) fn normalise(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for (index, part) in path.split(['/', std::path::MAIN_SEPARATOR]).enumerate() {
        match part {
            "." => {}
            "" if index > 0 => {}
            ".." if parts.last().is_some_and(|last| !matches!(*last, ".." | "")) => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
