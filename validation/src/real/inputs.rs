//! A workload, with the text of the scripts that it read.

use std::collections::BTreeMap;

use pgsim_workload::script::Script;
use pgsim_workload::{Files, Refusal, Release, Remembered, SourceFile, Workload};

/// pgbench is given the very text that was checked, even if it came from a pipe.
#[derive(Debug)]
pub struct Inputs {
    pub workload: Workload,
    scripts: BTreeMap<String, SourceFile>,
}

impl Inputs {
    /// Reads the arguments of `pgsim bench`.
    pub fn read(args: &[String], files: &dyn Files) -> Result<Self, Refusal> {
        let files = Remembered::new(files);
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
