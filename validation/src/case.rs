//! A reference case: a folder with a workload and what real PostgreSQL did on it.

use std::collections::BTreeMap;
use std::path::Path;

use pgsim_models::{Failure, Scenario, simulate};
use pgsim_workload::{DiskFiles, Files, Refusal, SourceFile, Workload};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Score;

/// One metric's spread over the real runs.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Measured {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

/// Measurements by their path in `bench --json`, such as `wal.records`.
pub type Metrics = BTreeMap<String, Measured>;

/// `case.json`.
#[derive(Deserialize)]
struct Description {
    postgres: String,
    about: String,
    init: Option<Vec<String>>,
    args: Vec<String>,
}

/// The scored part of `expected.json`.
#[derive(Deserialize)]
struct Expected {
    metrics: Metrics,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub about: String,
    pub workload: Workload,
    pub metrics: Metrics,
}

impl Case {
    pub fn load(folder: &Path) -> Result<Self, Refusal> {
        Self::read(&DiskFiles::new(folder))
    }

    /// `files` starts at the case's folder.
    pub fn read(files: &dyn Files) -> Result<Self, Refusal> {
        let description: Description = read_json("case.json", files)?;
        let Expected { metrics } = read_json("expected.json", files)?;

        let mut args = vec![format!("--postgres={}", description.postgres)];
        args.extend(description.init.map(|flags| format!("--init={}", flags.join(" "))));
        for (option, file) in [("--conf", "postgresql.conf"), ("--setup", "setup.sql")] {
            if files.read(file).is_ok() {
                args.push(format!("{option}={file}"));
            }
        }
        args.extend(description.args);
        Ok(Self { about: description.about, workload: Workload::read(&args, files)?, metrics })
    }

    /// Simulates the case and holds the outcome to the measurements.
    pub fn score(&self) -> Result<Score, Failure> {
        let outcome = simulate(&Scenario::new(&self.workload, &[])?, &mut |_| {})?;
        let answer = serde_json::to_value(outcome).expect("an outcome's maps have string keys");
        Ok(Score::new(&self.metrics, &answer)?)
    }
}

fn read_json<T: DeserializeOwned>(path: &str, files: &dyn Files) -> Result<T, Refusal> {
    let file = SourceFile::load(path, files)?;
    serde_json::from_str(&file.text).map_err(|error| {
        Refusal::new(error.to_string(), "validation/README.md describes a case's files")
            .at(&file.position(error.line() as u32))
    })
}
