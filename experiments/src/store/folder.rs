//! The folder that results are kept in. pgsim writes only to one that is new, empty or its own.
//!
//! While a sweep is under way its runs go into a [`Journal`], whose lock is the folder's. When it
//! ends they go into `results.json`, and the journal is removed. Runs that new results would not
//! have, in either file, are first moved to a numbered folder under `earlier`.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgsim_workload::{Position, Refusal};

use super::Journal;
use crate::{Results, Run};

const JSON: &str = "results.json";
const CSV: &str = "results.csv";
const JOURNAL: &str = "unfinished.jsonl";
const EARLIER: &str = "earlier";

/// A folder of results.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// Absent if the folder is only being read.
    journal: Option<Journal>,
    /// Whether the journal has to outlast this value, even without a run in it.
    is_unfinished: bool,
    /// The runs that were here, until they are recalled.
    runs: Vec<Run>,
    /// The keys of the runs in `results.json`, and of those that were in the journal.
    stored: Vec<String>,
    journalled: Vec<String>,
    /// The names of the plots that earlier results left here.
    old_plots: Vec<String>,
    /// What the user should hear of.
    pub notes: Vec<String>,
}

impl Folder {
    /// The name of the page that holds everything.
    pub const REPORT: &str = "report.html";

    /// Takes `path` for new results, before the time is spent on making them. No other process can
    /// until this is dropped.
    pub fn claim(path: &Path) -> Result<Self, Refusal> {
        // Nothing is written to a folder until it is known to be ours.
        if !Journal::is_ours(&path.join(JOURNAL)) && !Results::is_start_of_json(&path.join(JSON)) {
            Self::look_at(path)?;
        }
        fs::create_dir_all(path).map_err(|error| unusable(path, &error))?;
        let journal = Journal::open(&path.join(JOURNAL)).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => Refusal::new(
                format!("{} is in use by another pgsim", path.display()),
                "wait until that has ended, or name another folder with --out",
            ),
            _ => unusable(path, &error),
        })?;
        let mut folder = Self::at(path);
        if !journal.is_locked {
            let note = format!("{} cannot be locked: keep other runs out of it", path.display());
            folder.notes.push(note);
        }
        (folder.is_unfinished, folder.journal) = (!journal.is_new, Some(journal));
        folder.read()?;
        Ok(folder)
    }

    /// As [`claim`](Self::claim), but only to see what is there.
    pub fn look_at(path: &Path) -> Result<Self, Refusal> {
        let is_marked = path.join(JSON).exists() || Journal::is_ours(&path.join(JOURNAL));
        if path.exists() && !is_marked {
            let entries = fs::read_dir(path).map_err(|error| unusable(path, &error))?;
            // File managers and version control leave hidden files in folders that are otherwise empty.
            if entries.flatten().any(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
            {
                return Err(unusable(path, &"it holds files that pgsim did not write"));
            }
        }
        let mut folder = Self::at(path);
        folder.read()?;
        Ok(folder)
    }

    /// Reads the results that `path` holds.
    pub fn open(path: &Path) -> Result<(Self, Results), Refusal> {
        let file = path.join(JSON);
        let text =
            Results::read_text(&file).map_err(|error| match path.join(JOURNAL).exists() {
                true => Refusal::new(
                    format!("the sweep in {} has not finished", path.display()),
                    "wait for it; or, if it was stopped, give its command again",
                ),
                false => Refusal::new(
                    format!("cannot read {}: {error}", file.display()),
                    "name a folder that `pgsim run` has written",
                ),
            })?;
        let position = Position::new(file.display().to_string(), 0);
        let results = Results::from_json(&text).map_err(|refusal| refusal.at(&position))?;
        Ok((Self::at(path), results))
    }

    /// The folder that `path` is, or whose results it is.
    pub fn named_by(path: &Path) -> &Path {
        match path.parent().filter(|_| path.ends_with(JSON) && path.is_file()) {
            Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
            Some(parent) => parent,
            None => path,
        }
    }

    /// Whether a sweep has ever ended in `path`.
    pub fn has_results(path: &Path) -> bool {
        path.join(JSON).exists()
    }

    fn at(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            journal: None,
            is_unfinished: false,
            runs: Vec::new(),
            stored: Vec::new(),
            journalled: Vec::new(),
            old_plots: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn read(&mut self) -> Result<(), Refusal> {
        if Self::has_results(&self.path) {
            let (_, old) =
                Self::open(&self.path).map_err(|it| unusable(&self.path, &it.message))?;
            self.remember(&old);
            self.runs = old.into_reusable_runs();
        }
        for run in Journal::runs(&self.path.join(JOURNAL)) {
            self.journalled.push(run.key.clone());
            self.runs.push(run);
        }
        Ok(())
    }

    fn remember(&mut self, results: &Results) {
        let key =
            |run: &Run| if results.is_of_this_pgsim() { run.key.clone() } else { String::new() };
        self.stored = results.runs.iter().filter(|run| run.failure.is_none()).map(key).collect();
        self.old_plots = results.plots.iter().map(|plot| plot.name.clone()).collect();
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Hands over those of the `wanted` runs that have ever ended here, by their keys.
    pub(crate) fn recall(&mut self, wanted: &HashSet<&str>) -> HashMap<String, Run> {
        let keyed = |run: Run| wanted.contains(run.key.as_str()).then(|| (run.key.clone(), run));
        let mut found: HashMap<String, Run> = self.runs.drain(..).filter_map(keyed).collect();
        for folder in fs::read_dir(self.path.join(EARLIER)).into_iter().flatten().flatten() {
            if found.len() == wanted.len() {
                break;
            }
            found.extend(Journal::runs(&folder.path().join(JOURNAL)).filter_map(keyed));
            // Looking for a key in the text is far cheaper than reading the runs.
            let text = Results::read_text(&folder.path().join(JSON)).unwrap_or_default();
            let mut keys = text.split("\"key\": \"").filter_map(|rest| rest.split('"').next());
            if keys.any(|key| wanted.contains(key) && !found.contains_key(key)) {
                let runs = Results::from_json(&text).map(Results::into_reusable_runs);
                found.extend(runs.into_iter().flatten().filter_map(keyed));
            }
        }
        found
    }

    /// Stores one run of a sweep that is under way.
    pub(crate) fn keep(&self, run: &Run) -> io::Result<()> {
        self.journal.iter().try_for_each(|journal| journal.add(run))
    }

    /// Marks the folder as ours until results are stored in it.
    pub fn reserve(&mut self) {
        self.is_unfinished = true;
    }

    /// Makes `results` those of the folder. Their plots and report are for the caller to write.
    pub fn store(&mut self, results: &Results) -> io::Result<()> {
        self.reserve();
        let (json, csv) = rayon::join(|| results.to_json(), || results.to_csv());
        self.clear_for(results)?;
        // The journal goes next, so this has to be on the disk itself.
        self.replace(JSON, json.as_bytes(), File::sync_all)?;
        self.write(CSV, csv.as_bytes())?;
        self.remember(results);
        self.journalled.clear();
        self.is_unfinished = false;
        self.journal.iter().try_for_each(Journal::clear)
    }

    /// Sets aside whatever holds runs that `results` lack, and removes the rest of the old plots.
    fn clear_for(&mut self, results: &Results) -> io::Result<()> {
        let kept: HashSet<&str> = results.runs.iter().map(|run| run.key.as_str()).collect();
        let is_lost = |key: &String| key.is_empty() || !kept.contains(key.as_str());
        let plots =
            self.old_plots.iter().flat_map(|it| ["png", "svg"].map(|kind| format!("{it}.{kind}")));
        let derived: Vec<String> = plots.chain([Self::REPORT, CSV].map(str::to_owned)).collect();
        let derived = derived.iter().filter(|name| self.path.join(name).exists());
        let (moves_results, moves_journal) =
            (self.stored.iter().any(is_lost), self.journalled.iter().any(is_lost));
        if moves_results || moves_journal {
            let numbered =
                (1..).map(|number: u64| self.path.join(EARLIER).join(number.to_string()));
            let aside = numbered.into_iter().find(|folder| !folder.exists()).unwrap_or_default();
            let set_aside = || {
                fs::create_dir_all(&aside)?;
                if moves_journal {
                    fs::copy(self.path.join(JOURNAL), aside.join(JOURNAL))?;
                }
                let names = derived.clone().map(String::as_str).chain([JSON]);
                let mut names = names.filter(|_| moves_results);
                names.try_for_each(|name| fs::rename(self.path.join(name), aside.join(name)))
            };
            set_aside().map_err(|error| cannot_write(&aside, &error))?;
            let note =
                format!("earlier runs, which these results lack, are in {}", aside.display());
            self.notes.push(note);
        }
        derived.map(|name| self.path.join(name)).try_for_each(fs::remove_file)
    }

    /// Writes the whole of a file, or leaves the old one as it was.
    pub fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        self.replace(name, contents, |_| Ok(()))
    }

    fn replace(
        &self,
        name: &str,
        contents: &[u8],
        settle: fn(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = self.path.join(name);
        let draft = file.with_file_name(format!(".{}.pgsim-draft", name.replace('/', "-")));
        let write = || {
            let mut open = File::create(&draft)?;
            open.write_all(contents)?;
            settle(&open)?;
            fs::rename(&draft, &file)
        };
        write().map_err(|error| {
            // The first error is the one to report.
            let _ = fs::remove_file(&draft);
            cannot_write(&file, &error)
        })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let Some(journal) =
            self.journal.as_ref().filter(|it| !self.is_unfinished && it.is_empty())
        {
            // One that is left behind does no harm.
            let _ = fs::remove_file(journal.path());
        }
    }
}

fn unusable(path: &Path, why: &dyn std::fmt::Display) -> Refusal {
    let message = format!("cannot keep results in {}: {why}", path.display());
    Refusal::new(message, "name a new or empty folder with --out")
}

pub(super) fn cannot_write(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}
