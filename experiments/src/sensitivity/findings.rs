//! What a test of sensitivity found, as data and in words.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::answer::Pair;
use crate::numbers::{signed, signed_range};
use crate::{Results, Spread, Table, Verdict};

/// Of the figures that undo a conclusion.
const MOST_NAMED: usize = 5;

/// What moving the figures did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sensitivity {
    pub conclusion: String,
    /// From the one that moved the change most.
    pub trials: Vec<Trial>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub name: String,
    pub value: String,
    /// What it was, and where that came from.
    pub was: String,
    pub source: String,
    /// All three are absent if the runs failed.
    pub change_percent: Option<f64>,
    pub interval: Option<(f64, f64)>,
    pub verdict: Option<Verdict>,
    pub survives: bool,
}

pub(super) fn conclude(results: &Results, pair: &Pair, trials: &[Trial]) -> String {
    let head =
        format!("Sensitivity of {}, which is {}", results.name_pair(pair, None), pair.outcome());
    let figures = trials.iter().map(|trial| &trial.name).collect::<BTreeSet<_>>().len();
    let Some(all) = Spread::of(trials.iter().filter_map(|trial| trial.change_percent)) else {
        return format!("{head}: no assumed or fitted figure could be moved.");
    };
    let range = signed_range((all.min, all.max)) + "%";
    let undoing = |trial: &Trial| {
        let outcome = match (trial.change_percent, trial.verdict) {
            (Some(change), Some(Verdict::OneRun)) => format!("{}%", signed(change)),
            (Some(change), Some(verdict)) => format!("{}%, {verdict}", signed(change)),
            _ => "the runs fail".to_owned(),
        };
        format!("{} = {} ({outcome})", trial.name, trial.value)
    };
    let undone: Vec<String> = trials.iter().filter(|trial| !trial.survives).map(undoing).collect();
    if undone.is_empty() {
        let most = &trials[0].name;
        return format!(
            "{head}: the conclusion survives. Over the plausible ranges of {figures} figures the change stays within {range}, and {most} moves it most."
        );
    }
    let more = if undone.len() > MOST_NAMED { "; and more" } else { "" };
    format!(
        "{head}: the conclusion does not survive {} of {} trials, over which the change goes from {range}. It changes with {}{more}.",
        undone.len(),
        trials.len(),
        undone[..undone.len().min(MOST_NAMED)].join("; ")
    )
}

impl Sensitivity {
    pub fn table(&self) -> Table {
        let row = |trial: &Trial| {
            vec![
                trial.name.clone(),
                trial.source.split(':').next().unwrap_or_default().to_owned(),
                trial.was.clone(),
                trial.value.clone(),
                trial.change_percent.map(signed).unwrap_or_default(),
                trial.interval.map(signed_range).unwrap_or_default(),
                if trial.survives { "survives" } else { "CHANGES" }.to_owned(),
            ]
        };
        Table {
            header: [
                "Figure",
                "Source",
                "Was",
                "Tried",
                "Change (%)",
                "95% interval",
                "Conclusion",
            ]
            .map(str::to_owned)
            .to_vec(),
            rows: self.trials.iter().map(row).collect(),
            names: 2,
            caption: "The leading comparison, with one figure moved at a time.".to_owned(),
        }
    }
}
