//! A lesson's file: an experiment, and then a `[lesson]` table with the words.

use pgsim_experiments::{Experiment, Metric};
use pgsim_workload::{Refusal, SourceFile};
use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::setup::{Chart, Setup};

const HEADING: &str = "\n[lesson]\n";

macro_rules! bundle {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../lessons/", $name, ".toml"))),)*]
    };
}

/// In the order that they are taught.
pub const BUNDLED: &[(&str, &str)] = bundle![
    "more-clients",
    "commit-log",
    "cache-line",
    "hot-updates",
    "write-amplification",
    "group-commit",
    "deadlock",
    "checkpoint-cost",
    "sort-cache",
    "noise",
];

/// Something to open in the lab.
#[derive(Clone, Debug, Serialize)]
pub struct Preset {
    pub name: String,
    pub title: String,
    pub description: String,
    pub setup: Setup,
    pub lesson: Option<Lesson>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    /// What the knob is called, and the switch if there is a second axis.
    #[serde(skip_serializing)]
    knobs: Vec<String>,
    /// Where they start.
    #[serde(skip_serializing)]
    start: Vec<String>,
    #[serde(skip_serializing, default)]
    charts: Vec<Chart>,
    pub minutes: u32,
    pub predict: String,
    pub choices: Vec<String>,
    /// The right one of `choices`, from 1.
    pub answer: usize,
    /// What to do, and what to look at.
    pub steps: Vec<String>,
    pub view: View,
    /// The lock to show, where the run has it, in place of the busiest.
    pub lock: Option<String>,
    /// Whether the stacked chart opens on the CPU's time rather than on wait events.
    #[serde(default)]
    pub stacks_cpu: bool,
    /// The explanation.
    pub claims: Vec<Claim>,
    /// A question for the class, and its answer.
    pub discuss: [String; 2],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Backends,
    Lock,
    Page,
    Graph,
    Report,
}

#[derive(Deserialize)]
struct LessonFile {
    lesson: Lesson,
    #[serde(default)]
    replicates: u32,
}

impl Preset {
    /// Reads an experiment, which may be a lesson.
    pub fn read(name: &str, file: &SourceFile) -> Result<(Self, Experiment), Refusal> {
        let head = file.text.split_once(HEADING).map(|(head, _)| head);
        let text = head.map_or(file.text.clone(), Into::into);
        let experiment = Experiment::read(name, &SourceFile { text, ..file.clone() })?;
        let mut preset = Self {
            name: name.to_owned(),
            title: experiment.title.clone(),
            description: experiment.description.clone(),
            setup: Setup::of(&experiment, head.is_none()),
            lesson: None,
        };
        if let Some(head) = head {
            let at = |end: usize| file.position(file.text[..end].split('\n').count() as u32);
            let read = toml::from_str(&file.text).map_err(|error: toml::de::Error| {
                let position = at(error.span().map_or(0, |span| span.start));
                Refusal::new(error.message(), "docs/lab.md lists a lesson's keys").at(&position)
            })?;
            preset.teach(read).map_err(|refusal| refusal.at(&at(head.len() + 1)))?;
        }
        Ok((preset, experiment))
    }

    fn teach(&mut self, LessonFile { lesson, replicates }: LessonFile) -> Result<(), Refusal> {
        let Setup { x, series, set, .. } = &mut self.setup;
        let knobs: Vec<_> = std::iter::once(x).chain(series).collect();
        if [lesson.knobs.len(), lesson.start.len()] != [knobs.len(); 2] {
            let message = format!("\"knobs\" and \"start\" each need {} entries", knobs.len());
            return Err(Refusal::new(message, "sweep the knob, then at most one short axis"));
        } else if !(1..=lesson.choices.len()).contains(&lesson.answer) {
            return Err(Refusal::new("\"answer\" is none of the choices", "count them from 1"));
        }
        for ((knob, label), start) in knobs.into_iter().zip(&lesson.knobs).zip(&lesson.start) {
            let place = knob.values.iter().position(|value| value == start);
            let place = place.ok_or_else(|| Refusal::unknown("value", start, &knob.values))?;
            knob.label.clone_from(label);
            set.extend(knob.settings(place));
        }
        for chart in &lesson.charts {
            let read = if chart.over_time { Metric::read_of_interval } else { Metric::read };
            read(chart.metric.text())?;
        }
        if !lesson.charts.is_empty() {
            self.setup.charts.clone_from(&lesson.charts);
        }
        self.setup.replicates = replicates.max(1);
        lesson.claims.iter().try_for_each(|claim| claim.validate(&self.setup))?;
        self.lesson = Some(lesson);
        Ok(())
    }
}
