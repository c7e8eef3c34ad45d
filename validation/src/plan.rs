//! Chooses cases and studies, and runs them all at once.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;

use pgsim_experiments::{Named, Run, Status, simulate_all};
use pgsim_models::{Failure, Scenario};
use pgsim_workload::{Assignment, DiskFiles, Files, Refusal, SourceFile};
use serde_json::Value;
use wildmatch::WildMatch;

use crate::bundled::{self, CLAIMS, SUITES};
use crate::claim::Study;
use crate::{Case, Check, Figure, Kind, Ledger, Metrics, Row, Score, Section};

/// The suite of cases that are given by their folder.
const GIVEN: (&str, &str) = ("folders", "Cases given by their path");

/// What is to be validated, read and checked.
#[derive(Default)]
pub struct Plan {
    cases: Vec<PlannedCase>,
    /// Each with its name, and its place in `scenarios`.
    studies: Vec<(String, Study, Range<usize>)>,
    /// One for each case, and then the studies', which are the long ones and so begin first.
    scenarios: Vec<Scenario>,
}

struct PlannedCase {
    suite: (&'static str, &'static str),
    name: String,
    metrics: Metrics,
}

impl Plan {
    /// Each of `only` is a claims file, a case's folder, or a pattern for the bundled studies,
    /// suites and cases. None means all that are bundled. `overrides` apply to every run.
    pub fn new(only: &[String], overrides: &[Assignment]) -> Result<Self, Refusal> {
        let (files, rest): (Vec<&str>, Vec<&str>) =
            only.iter().map(String::as_str).partition(|word| word.ends_with(".toml"));
        let is_folder =
            |word: &&str| word.contains(['/', '\\']) && Path::new(word).join("case.json").exists();
        let (folders, patterns): (Vec<&str>, Vec<&str>) = rest.into_iter().partition(is_folder);
        patterns.iter().try_for_each(|pattern| check(pattern))?;
        let is_wanted = |group: &str, name: &str| {
            only.is_empty() || patterns.iter().any(|pattern| selects(pattern, group, name))
        };

        let mut plan = Self::default();
        for suite in SUITES {
            for name in bundled::cases(suite.0).filter(|name| is_wanted(suite.0, name)) {
                let files = bundled::files(&format!("{}/{name}", suite.0));
                plan.add_case(suite, name, &files, overrides)?;
            }
        }
        for folder in folders {
            plan.add_case(GIVEN, folder, &DiskFiles::new(folder), overrides)?;
        }
        let claims = bundled::files(CLAIMS);
        for name in bundled::studies().filter(|name| is_wanted(CLAIMS, name)) {
            let file = SourceFile::load(&format!("{name}.toml"), &claims)?;
            plan.add_study(name, Study::read(&file, &claims, overrides)?);
        }
        for file in files.into_iter().map(Named) {
            plan.add_study(&file.stem(), Study::read(&file.load()?, &file.beside(), overrides)?);
        }
        Ok(plan)
    }

    fn add_case(
        &mut self,
        suite: (&'static str, &'static str),
        name: &str,
        files: &dyn Files,
        overrides: &[Assignment],
    ) -> Result<(), Refusal> {
        let read = || {
            let Case { mut workload, metrics, .. } = Case::read(files)?;
            overrides.iter().try_for_each(|it| workload.load(it, &DiskFiles::new(".")))?;
            Score::new(&metrics, &Value::Null)?;
            Ok((Scenario::new(&workload, overrides)?, metrics))
        };
        let (scenario, metrics) = read().map_err(|refusal: Refusal| Refusal {
            message: format!("{} (in the case {name})", refusal.message),
            ..refusal
        })?;
        self.scenarios.push(scenario);
        self.cases.push(PlannedCase { suite, name: name.to_owned(), metrics });
        Ok(())
    }

    fn add_study(&mut self, name: &str, mut study: Study) {
        let first = self.scenarios.len();
        self.scenarios.append(&mut study.scenarios);
        self.studies.push((name.to_owned(), study, first..self.scenarios.len()));
    }

    pub fn runs(&self) -> usize {
        self.scenarios.len()
    }

    /// The full name of each study and case, with how many runs it takes.
    pub fn contents(&self) -> Vec<(String, usize)> {
        let studies =
            self.studies.iter().map(|(name, _, runs)| (format!("{CLAIMS}/{name}"), runs.len()));
        let cases = self.cases.iter().map(|case| (format!("{}/{}", case.suite.0, case.name), 1));
        studies.chain(cases).collect()
    }

    /// A run that fails makes a miss of every figure that needs it, and the rest go on.
    pub fn run(
        &self,
        jobs: Option<NonZeroUsize>,
        report: &(dyn Fn(Status) + Sync),
    ) -> Result<Ledger, Failure> {
        let runs = simulate_all(&self.scenarios, jobs, report)?;
        let mut sections: Vec<Section> = Vec::new();
        let cases: Vec<_> = self.cases.iter().zip(&runs).collect();
        for suite in cases.chunk_by(|a, b| a.0.suite == b.0.suite) {
            let rows: Result<Vec<_>, _> = suite.iter().map(|(case, run)| case.rows(run)).collect();
            let (name, title) = suite[0].0.suite;
            sections.push(Section {
                name: name.to_owned(),
                title: title.to_owned(),
                kind: Kind::Suite,
                note: String::new(),
                rows: rows?.concat(),
                unsimulated: Vec::new(),
            });
        }
        sections.extend(self.studies.iter().map(|(name, study, own)| Section {
            name: name.clone(),
            title: study.title.clone(),
            kind: Kind::Study,
            note: study.note.clone(),
            rows: study.claims.iter().map(|claim| claim.judge(&runs[own.clone()])).collect(),
            unsimulated: study.unsimulated.clone(),
        }));
        Ok(Ledger { sections })
    }
}

impl PlannedCase {
    fn rows(&self, run: &Result<Run, Failure>) -> Result<Vec<Row>, Refusal> {
        let row = |check: Check| Row {
            claim: format!("{}: {}", self.name, check.path),
            case: Some(self.name.clone()),
            measured: Figure::Number(check.measured.median),
            simulated: check.predicted,
            error: check.predicted.map(|it| check.error.copysign(it - check.measured.min)),
            accepted: format!("±{}%", Figure::Number(100.0 * check.tolerance)),
            ok: check.passes(),
            metric: Some((check.path.clone(), false)),
            problem: run.as_ref().err().map(Failure::to_string),
            ..Row::default()
        };
        let answer = run.as_ref().map_or(&Value::Null, |run| &run.outcome);
        Ok(Score::new(&self.metrics, answer)?.checks.into_iter().map(row).collect())
    }
}

fn selects(pattern: &str, group: &str, name: &str) -> bool {
    let pattern = WildMatch::new(pattern);
    [group, name, &format!("{group}/{name}")].iter().any(|it| pattern.matches(it))
}

/// Refuses a pattern that selects nothing.
fn check(pattern: &str) -> Result<(), Refusal> {
    let mut all: Vec<(&str, &str)> = bundled::studies().map(|name| (CLAIMS, name)).collect();
    for (suite, _) in SUITES {
        all.extend(bundled::cases(suite).map(|name| (suite, name)));
    }
    if all.iter().any(|(group, name)| selects(pattern, group, name)) {
        return Ok(());
    }
    let names = all.into_iter().flat_map(|(group, name)| [group, name]);
    Err(Refusal::unknown("study, suite or case", pattern, names))
}
