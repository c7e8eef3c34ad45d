//! Files that a command was asked to write.

use std::fs::{self, File};
use std::path::Path;

use pgsim_models::Failure;
use pgsim_workload::{Position, Refusal};

/// Finds out now what would otherwise show after minutes, and leaves the file as it is.
pub fn check_writable(path: &Path, flag: &str) -> Result<(), Refusal> {
    let existed = path.symlink_metadata().is_ok();
    let opened = File::options().append(true).create(true).open(path);
    opened.and_then(|_| if existed { Ok(()) } else { fs::remove_file(path) }).map_err(|error| {
        let message = format!("cannot write \"{}\": {error}", path.display());
        Refusal::new(message, "name a file in a folder that exists").at(&Position::new(flag, 0))
    })
}

pub fn write(path: &Path, text: &str) -> Result<(), Failure> {
    fs::write(path, text)
        .map_err(|error| Failure::Failed(format!("cannot write {}: {error}", path.display())))
}
