//! A workload, with the text of the scripts that it read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use pgsim_workload::script::Script;
use pgsim_workload::{Files, Refusal, Release, SourceFile, Workload};

/// pgbench is given the very text that was checked, even if it came from a pipe.
#[derive(Debug)]
pub struct Inputs {
    pub workload: Workload,
    scripts: BTreeMap<String, SourceFile>,
}

/// Files that are read once, and remembered.
struct Remembered<'a> {
    files: &'a dyn Files,
    seen: RefCell<BTreeMap<String, Vec<u8>>>,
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

impl Inputs {
    /// Reads the arguments of `pgsim bench`.
    pub fn read(args: &[String], files: &dyn Files) -> Result<Self, Refusal> {
        let files = Remembered { files, seen: RefCell::default() };
        let workload = Workload::read(args, &files)?;
        let load =
            |script: &Script| Ok((script.name.clone(), SourceFile::load(&script.name, &files)?));
        let scripts = workload.scripts.iter().filter(|script| !script.is_builtin).map(load);
        Ok(Self { scripts: scripts.collect::<Result<_, Refusal>>()?, workload })
    }

    /// The release that the command line asks for, if it does.
    pub fn release(&self) -> Result<Option<Release>, Refusal> {
        let given = self.workload.assignments.iter().rfind(|it| it.name == "postgres");
        given
            .map(|it| it.value.parse().map_err(|refusal: Refusal| refusal.at(&it.position)))
            .transpose()
    }

    /// `None` for a built-in script.
    pub(super) fn text_of(&self, script: &Script) -> Option<&str> {
        self.scripts.get(&script.name).filter(|_| !script.is_builtin).map(|file| &*file.text)
    }
}
