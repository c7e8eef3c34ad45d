//! What a sweep found.

use std::path::Path;

use pgsim_experiments::Folder;
use pgsim_models::Failure;

use super::{Error, Report};

/// Every run of an [`Experiment`](crate::Experiment).
#[derive(Clone, Debug)]
pub struct Results {
    stored: pgsim_experiments::Results,
    runs: Vec<Run>,
}

/// One replicate of one point: a row of `results.csv`.
#[derive(Clone, Debug)]
pub struct Run {
    point: Vec<(String, String)>,
    report: Report,
}

impl Results {
    pub(super) fn new(stored: pgsim_experiments::Results) -> Self {
        let mut runs = Vec::new();
        for point in stored.points() {
            let values = stored.swept_names().into_iter().zip(stored.swept_values(&point));
            let values: Vec<_> = values.collect();
            let run = |run| Run { point: values.clone(), report: Report(run) };
            runs.extend(point.runs.iter().cloned().map(run));
        }
        Self { stored, runs }
    }

    /// Point after point, the last axis changing fastest; within a point, by replicate.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The sentences that `pgsim run` ends with: what differs, why, how far to trust that, and any
    /// warnings. They are for people, and their wording may change.
    pub fn answer(&self) -> Vec<String> {
        let answer = self.stored.answer();
        [answer.findings, answer.reasons, answer.trust, answer.warnings].concat()
    }

    /// The text of `results.csv`.
    pub fn to_csv(&self) -> String {
        self.stored.to_csv()
    }

    /// Writes what `pgsim run --out` writes: the tables, the plots and the report, which names any
    /// plot that could not be drawn.
    ///
    /// # Errors
    ///
    /// [`Refused`](crate::ErrorKind::Refused) unless the folder is new, empty or pgsim's own;
    /// [`Failed`](crate::ErrorKind::Failed) if a file cannot be written.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let mut folder = Folder::claim(folder.as_ref()).map_err(Error::of)?;
        let stored = folder.store(&self.stored);
        let drawn = stored.and_then(|()| pgsim_plots::draw(&self.stored).write(&folder));
        drawn.map_err(|error| Error::of(Failure::Failed(error.to_string())))
    }
}

impl Run {
    /// The value that a swept parameter has here. `None` for any other name.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.point.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Counted from 1.
    pub fn replicate(&self) -> u32 {
        self.report.0.replicate
    }

    /// The seed, which a replicate has at every point.
    pub fn seed(&self) -> u64 {
        self.report.0.seed
    }

    /// What it found.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
