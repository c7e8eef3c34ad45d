//! Simulated beside measured: what `pgsim validate` prints.

mod markdown;

use std::fmt;

use pgsim_experiments::accuracy::{self, Checked};
use pgsim_experiments::{grouped, significant};
use serde::Serialize;

/// The version of the JSON layout.
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct Ledger {
    pub sections: Vec<Section>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Reference cases, measured on a real server.
    Suite,
    /// Published claims.
    Study,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: String,
    pub title: String,
    pub kind: Kind,
    /// How the runs differ from those that were measured.
    pub note: String,
    pub rows: Vec<Row>,
    pub unsimulated: Vec<Unsimulated>,
}

/// What was measured: a number, or words where the source gives none.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Figure {
    Number(f64),
    Words(String),
}

/// One figure.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub claim: String,
    pub measured: Figure,
    pub simulated: Option<f64>,
    /// Whether a parameter of the model was chosen to match it.
    pub fitted: bool,
    pub ok: bool,
    /// A fraction, above 0 if the simulation is too high. Of a percentage, it is points over 100.
    pub error: Option<f64>,
    pub accepted: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Why there is no simulated figure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The path of the metric that the error is in, and whether it is in a change of that.
    #[serde(skip)]
    pub metric: Option<(String, bool)>,
}

/// A published point that no run can be set beside.
#[derive(Clone, Debug, Serialize)]
pub struct Unsimulated {
    pub claim: String,
    pub measured: Figure,
    pub reason: String,
    pub source: String,
}

/// How many of something are within their accepted range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Tally {
    ok: usize,
    of: usize,
}

impl Ledger {
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.sections.iter().flat_map(|section| &section.rows)
    }

    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct InStudy<'a, T> {
            study: &'a str,
            #[serde(flatten)]
            entry: &'a T,
        }
        #[derive(Serialize)]
        struct Document<'a> {
            format: u32,
            claims: Vec<InStudy<'a, Row>>,
            not_simulated: Vec<InStudy<'a, Unsimulated>>,
            notes: std::collections::BTreeMap<&'a str, &'a str>,
        }
        let (claims, not_simulated, notes) = Default::default();
        let mut all = Document { format: FORMAT, claims, not_simulated, notes };
        for Section { name: study, note, rows, unsimulated, .. } in &self.sections {
            all.claims.extend(rows.iter().map(|entry| InStudy { study, entry }));
            all.not_simulated.extend(unsimulated.iter().map(|entry| InStudy { study, entry }));
            all.notes.extend((!note.is_empty()).then_some((study.as_str(), note.as_str())));
        }
        serde_json::to_string_pretty(&all).expect("its keys are strings") + "\n"
    }

    /// The usual error of each kind of metric, which reports show beside their intervals.
    pub fn to_errors(&self) -> String {
        let checked = self.rows().filter(|row| !row.fitted).filter_map(|row| {
            let (path, is_change) = row.metric.as_ref()?;
            // A ratio's error is relative, and that of a change is in points.
            let scale = if row.unit == "×" { row.measured.number()? } else { 1.0 };
            Some(Checked { path, is_change: *is_change, error: 100.0 * scale * row.error? })
        });
        accuracy::to_toml(checked)
    }

    /// A line for each section, under [`SUMMARY_HEADER`](Self::SUMMARY_HEADER).
    pub fn summary(&self) -> Vec<Vec<String>> {
        let line = |section: &Section| {
            let tally = |fitted| Tally::of(section.rows.iter().filter(|row| row.fitted == fitted));
            let count = |count: usize| if count > 0 { count.to_string() } else { String::new() };
            let cases = Tally::of(section.worst_of_each_case().filter(|row| row.case.is_some()));
            vec![
                section.name.clone(),
                cases.to_string(),
                tally(false).to_string(),
                tally(true).to_string(),
                count(section.rows.iter().filter(|row| !row.ok).count()),
                count(section.unsimulated.len()),
            ]
        };
        self.sections.iter().map(line).collect()
    }

    pub const SUMMARY_HEADER: [&str; 6] =
        ["Study or suite", "Cases ok", "Predicted ok", "Fitted ok", "Misses", "Not simulated"];
}

impl Section {
    /// For each case, a miss if it has one, and the largest error. A claim stands for itself.
    pub fn worst_of_each_case(&self) -> impl Iterator<Item = &Row> {
        let size = |row: &Row| row.error.map_or(f64::INFINITY, f64::abs);
        let cases = self.rows.chunk_by(|a, b| a.case.is_some() && a.case == b.case);
        cases.filter_map(move |rows| {
            rows.iter().max_by(|a, b| b.ok.cmp(&a.ok).then(size(a).total_cmp(&size(b))))
        })
    }
}

impl Row {
    pub const HEADER: [&str; 7] =
        ["Claim", "Measured", "Simulated", "Error", "Accepted", "Basis", "Result"];

    /// Under [`HEADER`](Self::HEADER).
    pub fn cells(&self) -> Vec<String> {
        let simulated = self.simulated.map(|value| Figure::Number(value).show(&self.unit));
        let error = self.error.map(|error| {
            let size = grouped(100.0 * error, 1);
            let sign = if error > 0.0 && size != "0.0" { "+" } else { "" };
            format!("{sign}{size}{}", if self.unit == "%" { " pt" } else { "%" })
        });
        vec![
            self.claim.clone(),
            self.measured.show(&self.unit),
            simulated.unwrap_or_else(|| "none".to_owned()),
            error.unwrap_or_default(),
            self.accepted.clone(),
            if self.fitted { "fitted" } else { "predicted" }.to_owned(),
            if self.ok { "ok" } else { "MISS" }.to_owned(),
        ]
    }

    /// What there is to say beyond the cells, if anything.
    pub fn remark(&self) -> Option<String> {
        let remark = format!("{} {}", self.note, self.problem.as_deref().unwrap_or_default());
        Some(remark.trim().to_owned()).filter(|remark| !remark.is_empty())
    }
}

impl Tally {
    fn of<'a>(rows: impl Iterator<Item = &'a Row>) -> Self {
        let count =
            |sum: Self, row: &Row| Self { ok: sum.ok + usize::from(row.ok), of: sum.of + 1 };
        rows.fold(Self::default(), count)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.of == 0 { Ok(()) } else { write!(f, "{} of {}", self.ok, self.of) }
    }
}

impl Figure {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Words(_) => None,
        }
    }

    pub fn show(&self, unit: &str) -> String {
        match (self, unit) {
            (Self::Words(words), _) => words.clone(),
            (Self::Number(_), "" | "%" | "×") => format!("{self}{unit}"),
            (Self::Number(_), _) => format!("{self} {unit}"),
        }
    }
}

impl Default for Figure {
    fn default() -> Self {
        Self::Words(String::new())
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Words(words) => f.write_str(words),
            Self::Number(number) => match significant(*number) {
                whole if !whole.contains('.') => f.write_str(&whole),
                text => f.write_str(text.trim_end_matches('0').trim_end_matches('.')),
            },
        }
    }
}
