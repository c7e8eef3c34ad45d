//! What results come to: how the points compare, why, which is best, and how far to trust that.

pub mod accuracy;
mod compare;
mod knee;
mod question;
mod summary;
pub(crate) mod time;
pub(crate) mod warnings;

pub(crate) use compare::Pair;
pub use compare::{Comparison, Verdict};
pub use question::{Goal, Question};

use crate::{Results, Table};

/// Sentences, for a terminal, a page or a mail.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The targets, the comparisons, the best point and the knees.
    pub findings: Vec<String>,
    /// Why the leading comparison comes out as it does.
    pub reasons: Vec<String>,
    /// What the intervals cover, and what they do not.
    pub trust: Vec<String>,
    /// What speaks against taking the runs as they are.
    pub warnings: Vec<String>,
    /// Each point against its baseline. The last column says why they differ.
    pub comparisons: Table,
}

impl Results {
    pub fn answer(&self) -> Answer {
        let (pairs, knees) = (self.pairs(), self.knees());
        // That more clients do more than one is no news.
        let is_news = knees.is_empty() || self.compared_axis() != self.load_axis();
        let compared = if is_news { &pairs[..] } else { &[] };
        let findings = [self.findings(), self.summarise(compared), self.best(), knees];
        let mut trust = self.trust(!compared.is_empty());
        trust.extend(self.sensitivity.iter().map(|it| it.conclusion.clone()));
        Answer {
            findings: findings.concat(),
            reasons: self
                .leading(compared)
                .and_then(|pair| self.reason(pair))
                .into_iter()
                .collect(),
            trust,
            warnings: self.warnings(),
            comparisons: self.comparison_table(compared),
        }
    }

    fn trust(&self, has_comparisons: bool) -> Vec<String> {
        let chance = match self.inputs.replicates {
            _ if !has_comparisons => "",
            1 => {
                "Each point ran once, so any of these changes may be chance: --replicates 5 gives 95% intervals. "
            }
            _ => {
                "Intervals are 95%, from replicates that share their seeds. They cover chance, not the model's error. "
            }
        };
        vec![chance.to_owned() + &accuracy::describe(&self.goal().metric)]
    }

    fn warnings(&self) -> Vec<String> {
        let failures = self.failures();
        let failed = failures.first().map(|first| {
            let (count, all) = (failures.len(), self.runs.len());
            format!("{count} of {all} runs failed, and are left out. The first: {first}")
        });
        failed.into_iter().chain(warnings::about(&self.runs)).collect()
    }
}
