//! A file that each run is added to as it ends: a heading, then a line of JSON for each.
//!
//! A line counts only if it is whole, so a write that was cut short loses that run and no other.
//! Whoever writes to a journal holds a lock on it, which the system drops however the process ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::Run;

const HEADING: &[u8] = b"{\"generator\":\"pgsim\",\"format\":1}\n";

#[derive(Debug)]
pub(crate) struct Journal {
    path: PathBuf,
    /// With whether its last line is known to be whole.
    file: Mutex<(File, bool)>,
    /// Whether it was made just now, and whether the file system has locks.
    pub is_new: bool,
    pub is_locked: bool,
}

impl Journal {
    /// Fails with [`io::ErrorKind::WouldBlock`] if another process has it.
    pub fn open(path: &Path) -> io::Result<Self> {
        loop {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            let is_locked = match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::WouldBlock.into()),
                locked => locked.is_ok(),
            };
            // Its last holder may have removed it between the opening and the locking.
            if !is_at(&file, path)? {
                continue;
            }
            if !Self::is_ours(path) {
                return Err(io::Error::other(format!("pgsim did not write {}", path.display())));
            }
            let length = file.metadata()?.len();
            file.write_all(&HEADING[length.min(HEADING.len() as u64) as usize..])?;
            let file = Mutex::new((file, length <= HEADING.len() as u64));
            return Ok(Self { path: path.to_owned(), file, is_new: length == 0, is_locked });
        }
    }

    /// Whether the file begins as a journal does, as far as it goes.
    pub fn is_ours(path: &Path) -> bool {
        let mut start = Vec::new();
        let read =
            File::open(path).and_then(|it| it.take(HEADING.len() as u64).read_to_end(&mut start));
        read.is_ok() && HEADING.starts_with(&start)
    }

    /// The whole runs in the journal at `path`, if there is one.
    pub fn runs(path: &Path) -> impl Iterator<Item = Run> + use<> {
        let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())
    }

    pub fn add(&self, run: &Run) -> io::Result<()> {
        let mut line = serde_json::to_vec(run)?;
        line.push(b'\n');
        let (file, is_whole) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_whole {
            line.insert(0, b'\n');
        }
        let written = file.write_all(&line);
        *is_whole = written.is_ok();
        written.map_err(|error| super::folder::cannot_write(&self.path, &error))
    }

    /// Forgets the runs, which are safe elsewhere.
    pub fn clear(&self) -> io::Result<()> {
        let (file, is_whole) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
        *is_whole = true;
        file.set_len(HEADING.len() as u64)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_empty(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.len() <= HEADING.len() as u64)
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let own = file.metadata()?;
    Ok(fs::metadata(path).is_ok_and(|named| named.ino() == own.ino()))
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> io::Result<bool> {
    path.try_exists()
}
