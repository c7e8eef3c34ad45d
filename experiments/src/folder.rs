//! The folder that results are kept in. pgsim writes only to one that is new, empty or its own.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use pgsim_workload::{Position, Refusal};

use crate::Results;

const JSON: &str = "results.json";

/// A folder that pgsim may write to.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// The names of the plots that earlier results left here.
    old_plots: Vec<String>,
}

impl Folder {
    /// The name of the page that holds everything.
    pub const REPORT: &str = "report.html";

    /// Takes `path` for new results, before the time is spent on making them.
    pub fn claim(path: &Path) -> Result<Self, Refusal> {
        let remedy = "name a new or empty folder with --out";
        let refuse = |why: &dyn std::fmt::Display| {
            Refusal::new(format!("cannot keep results in {}: {why}", path.display()), remedy)
        };
        if path.join(JSON).exists() {
            let (folder, _) = Self::open(path).map_err(|refusal| refuse(&refusal.message))?;
            return Ok(folder);
        }
        fs::create_dir_all(path).map_err(|error| refuse(&error))?;
        let entries = fs::read_dir(path).map_err(|error| refuse(&error))?;
        // File managers and version control leave hidden files in folders that are otherwise empty.
        if entries.flatten().any(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
            return Err(refuse(&"it holds files that pgsim did not write"));
        }
        Ok(Self { path: path.to_owned(), old_plots: Vec::new() })
    }

    /// Reads the results that `path` holds.
    pub fn open(path: &Path) -> Result<(Self, Results), Refusal> {
        let file = path.join(JSON);
        let text = fs::read_to_string(&file).map_err(|error| {
            let message = format!("cannot read {}: {error}", file.display());
            Refusal::new(message, "name a folder that `pgsim run` has written")
        })?;
        let position = Position::new(file.display().to_string(), 0);
        let results = Results::from_json(&text).map_err(|refusal| refusal.at(&position))?;
        let old_plots = results.plots.iter().map(|plot| plot.name.clone()).collect();
        Ok((Self { path: path.to_owned(), old_plots }, results))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the stored results, and removes the plots and the report of the old ones.
    pub fn store(&self, results: &Results) -> io::Result<()> {
        // This file is what marks the folder as ours, so it goes first.
        self.write(JSON, results.to_json().as_bytes())?;
        self.write("results.csv", results.to_csv().as_bytes())?;
        let files = |name| ["png", "svg"].map(|kind| self.path.join(format!("{name}.{kind}")));
        self.old_plots
            .iter()
            .flat_map(files)
            .chain([self.path.join(Self::REPORT)])
            .filter(|file| file.exists())
            .try_for_each(fs::remove_file)
    }

    /// Writes the whole of a file, or leaves the old one as it was.
    pub fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let (file, draft) = (self.path.join(name), self.path.join(format!(".{name}.pgsim-draft")));
        fs::write(&draft, contents).and_then(|()| fs::rename(&draft, &file)).map_err(|error| {
            // The first error is the one to report.
            let _ = fs::remove_file(&draft);
            io::Error::new(error.kind(), format!("cannot write {}: {error}", file.display()))
        })
    }
}
