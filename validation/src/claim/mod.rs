//! Published claims, and what holding a simulation to one means. `README.md` describes their files.

mod file;
mod period;
mod reading;

use pgsim_experiments::{Run, Spread, significant};
use pgsim_models::{Failure, Scenario};

use crate::{Figure, Row, Unsimulated};
use reading::Reading;

/// One claims file.
pub(crate) struct Study {
    pub title: String,
    pub note: String,
    pub claims: Vec<Claim>,
    pub unsimulated: Vec<Unsimulated>,
    /// Every run that the claims need, each once.
    pub scenarios: Vec<Scenario>,
}

/// What becomes one row of the ledger.
#[derive(Clone)]
pub(crate) struct Claim {
    text: String,
    source: String,
    note: String,
    unit: String,
    fitted: bool,
    reading: Reading,
    comparison: Comparison,
    /// The figure is multiplied by the first, and the second is added.
    conversion: (f64, f64),
    test: Test,
}

#[derive(Clone)]
enum Test {
    Range {
        subject: Subject,
        measured: Figure,
        accepted: Range,
    },
    /// One step fewer than subjects.
    Order {
        subjects: Vec<Subject>,
        steps: Vec<Step>,
    },
}

/// The replicates of a point, and of the point it is compared with, by their place among the
/// study's scenarios.
#[derive(Clone)]
struct Subject {
    runs: Vec<usize>,
    baseline: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    None,
    /// In percent.
    Change,
    Ratio,
    Difference,
}

#[derive(Clone, Copy)]
struct Range {
    at_least: Option<f64>,
    at_most: Option<f64>,
}

#[derive(Clone, Copy)]
enum Step {
    Rising,
    Falling,
}

impl Range {
    fn contains(self, value: f64) -> bool {
        self.at_least.is_none_or(|least| value >= least)
            && self.at_most.is_none_or(|most| value <= most)
    }

    fn describe(self, unit: &str) -> String {
        let show = |value| Figure::Number(value).show(unit);
        match (self.at_least, self.at_most) {
            (Some(least), Some(most)) => format!("{} to {}", Figure::Number(least), show(most)),
            (Some(least), None) => format!("at least {}", show(least)),
            (None, Some(most)) => format!("at most {}", show(most)),
            (None, None) => "anything".to_owned(),
        }
    }
}

impl Step {
    fn is_taken(self, from: f64, to: f64) -> bool {
        match self {
            Self::Rising => to > from,
            Self::Falling => to < from,
        }
    }
}

impl Claim {
    /// `runs` are those of the study's scenarios.
    pub fn judge(&self, runs: &[Result<Run, Failure>]) -> Row {
        let row = Row {
            claim: self.text.clone(),
            fitted: self.fitted,
            unit: self.unit.clone(),
            source: self.source.clone(),
            note: self.note.clone(),
            ..Row::default()
        };
        match &self.test {
            Test::Range { subject, measured, accepted } => {
                let figure = self.figure(subject, runs);
                let simulated = figure.as_ref().ok().copied();
                // A percentage's error is in points, since what was measured may be next to nothing.
                let error = simulated.zip(measured.number()).map(|(simulated, measured)| {
                    let scale = if self.unit == "%" { 100.0 } else { measured.abs() };
                    (simulated - measured) / scale
                });
                Row {
                    measured: measured.clone(),
                    simulated,
                    error: error.filter(|error| error.is_finite()),
                    accepted: accepted.describe(&self.unit),
                    ok: simulated.is_some_and(|simulated| accepted.contains(simulated)),
                    problem: figure.err(),
                    metric: self.reading.path().map(|path| {
                        (
                            path.to_owned(),
                            matches!(self.comparison, Comparison::Change | Comparison::Ratio),
                        )
                    }),
                    ..row
                }
            }
            Test::Order { subjects, steps } => {
                let figures = subjects.iter().map(|subject| self.figure(subject, runs));
                ordering(row, steps, figures.collect())
            }
        }
    }

    /// The mean over the replicates. Each is compared with the one that shares its seed.
    fn figure(&self, subject: &Subject, runs: &[Result<Run, Failure>]) -> Result<f64, String> {
        let read = |run: usize| self.reading.of(runs[run].as_ref().map_err(Failure::to_string)?);
        let replicate = |(index, run): (usize, &usize)| {
            let (value, baseline) = (read(*run)?, || read(subject.baseline[index]));
            Ok(match self.comparison {
                Comparison::None => value,
                Comparison::Change => 100.0 * (value / baseline()? - 1.0),
                Comparison::Ratio => value / baseline()?,
                Comparison::Difference => value - baseline()?,
            })
        };
        let values: Result<Vec<f64>, String> =
            subject.runs.iter().enumerate().map(replicate).collect();
        let spread = Spread::of(values?).ok_or("the figure that it is compared with is 0")?;
        Ok(spread.mean * self.conversion.0 + self.conversion.1)
    }
}

/// An ordering's figure is how many of its steps go the published way.
fn ordering(row: Row, steps: &[Step], figures: Result<Vec<f64>, String>) -> Row {
    let unit = if steps.len() == 1 { "step" } else { "steps" }.to_owned();
    let row =
        Row { measured: Figure::Number(steps.len() as f64), accepted: "all".into(), unit, ..row };
    let figures = match figures {
        Ok(figures) => figures,
        Err(problem) => return Row { problem: Some(problem), ..row },
    };
    let is_taken = |(step, pair): &(&Step, &[f64])| step.is_taken(pair[0], pair[1]);
    let taken = steps.iter().zip(figures.windows(2)).filter(is_taken).count();
    let shown: Vec<String> = figures.into_iter().map(significant).collect();
    let note = format!("Simulated: {}. {}", shown.join("; "), row.note).trim_end().to_owned();
    Row { simulated: Some(taken as f64), ok: taken == steps.len(), note, ..row }
}
