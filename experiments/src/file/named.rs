//! What a word on a command line stands for: a file, or else something bundled.

use std::path::Path;

use pgsim_workload::{DiskFiles, Refusal, SourceFile};

use crate::{Experiment, bundled};

/// A file's path or a bundled name, as the user gave it.
#[derive(Clone, Copy, Debug)]
pub struct Named<'a>(pub &'a str);

impl Named<'_> {
    /// A file wins over whatever is bundled under its name.
    pub fn is_file(self) -> bool {
        Path::new(self.0).is_file() || self.0.contains(['.', '/', '\\'])
    }

    /// Without its folder and its ending.
    pub fn stem(self) -> String {
        Path::new(self.0).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn load(self) -> Result<SourceFile, Refusal> {
        SourceFile::load(self.0, &DiskFiles::new("."))
    }

    /// Where the paths in the file start.
    pub fn beside(self) -> DiskFiles {
        let path = Path::new(self.0);
        DiskFiles::new(Path::new(".").join(path.parent().unwrap_or(path)))
    }

    /// An experiment file, the inputs of stored results, or a bundled experiment.
    pub fn experiment(self) -> Result<Experiment, Refusal> {
        let path = Path::new(self.0);
        if path.extension().is_some_and(|kind| kind == "json") {
            Experiment::of_results(path)
        } else if self.is_file() {
            Experiment::read(&self.stem(), &self.load()?)
        } else {
            let files = [".toml", "/results.json"].map(|ending| format!("{}{ending}", self.0));
            let offer_file = |refusal| match files.iter().find(|file| Path::new(file).is_file()) {
                Some(file) => Refusal { remedy: format!("for the file, write {file}"), ..refusal },
                None => refusal,
            };
            bundled::find(self.0).map_err(offer_file)?.read()
        }
    }
}
