//! A profile of this machine.
//!
//! [`Recording::take`] measures: the layout from the OS, small benchmarks, and probe workloads on
//! a real server. [`Recording::fit`] simulates the same probes and solves for the figures that
//! make the two agree. It reads no clock, so one recording always gives one profile.

mod fit;
mod machine;
mod probe;
mod record;
mod solve;
mod timings;
mod topology;

use machine::Figure;
use pgsim_experiments::Spread;
use pgsim_models::Failure;
use pgsim_workload::{Refusal, SourceFile};
pub use record::{Effort, Recording};

impl Recording {
    pub fn fit(&self, progress: &mut dyn FnMut(f64)) -> Result<Calibration, Failure> {
        fit::fit(self, progress)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("its keys are strings") + "\n"
    }

    pub fn from_json(file: &SourceFile) -> Result<Self, Refusal> {
        let refuse = |message: String, line: usize| {
            Refusal::new(message, "name a file that this pgsim's `calibrate --keep` wrote")
                .at(&file.position(line as u32))
        };
        let recording: Self = serde_json::from_str(&file.text)
            .map_err(|error| refuse(format!("this is no recording: {error}"), error.line()))?;
        let samples = || recording.probes.values().flat_map(|runs| &runs.samples);
        if recording.format != Self::FORMAT {
            Err(refuse(format!("this recording has format {}", recording.format), 0))
        } else if samples().any(|it| it.wall <= 0.0 || it.client_cpu <= 0.0 || it.server_cpu < 0.0)
        {
            Err(refuse("a probe of this recording took no time".into(), 0))
        } else {
            Ok(recording)
        }
    }
}

/// A fitted profile, and how well it fits.
#[derive(Clone, Debug)]
pub struct Calibration {
    pub description: String,
    pub rounds: usize,
    figures: Vec<Figure>,
    pub probes: Vec<ProbeResult>,
    pub notes: Vec<String>,
}

/// A probe's seconds for a transaction: on the wall if it ran alone or durably, and else of CPU.
#[derive(Clone, Debug)]
pub struct ProbeResult {
    pub name: String,
    pub real: f64,
    /// The rounds' standard deviation over their mean.
    pub spread: Option<f64>,
    pub fitted: f64,
    /// With the default costs, if the costs were fitted to this probe.
    pub by_default: Option<f64>,
    /// With costs that were fitted to all the other probes.
    pub left_out: Option<f64>,
}

impl Calibration {
    pub const PROBE_HEADER: [&str; 6] =
        ["probe", "real (µs)", "spread", "default costs", "fitted", "left out"];
    pub const FIGURE_HEADER: [&str; 3] = ["figure", "value", "spread"];

    /// A line for each probe, with the simulation's errors.
    pub fn probe_rows(&self) -> Vec<Vec<String>> {
        let row = |probe: &ProbeResult| {
            let error = |time: Option<f64>| {
                time.map(|it| format!("{:+.0}%", 100.0 * (it / probe.real - 1.0)))
            };
            let errors = [probe.by_default, Some(probe.fitted), probe.left_out].map(error);
            let own =
                [probe.name.clone(), format!("{:.1}", probe.real * 1e6), percent(probe.spread)];
            own.into_iter().chain(errors.map(Option::unwrap_or_default)).collect()
        };
        self.probes.iter().map(row).collect()
    }

    /// A line for each of the machine's figures that was not assumed.
    pub fn figure_rows(&self) -> Vec<Vec<String>> {
        let is_shown =
            |it: &&Figure| !it.name.starts_with("cost.") && !it.source.starts_with("assumed");
        let row = |it: &Figure| vec![it.name.clone(), it.text(), percent(it.spread)];
        self.figures.iter().filter(is_shown).map(row).collect()
    }

    /// The median spread, and the median size of each kind of error, over the costs' probes.
    pub fn summary(&self) -> String {
        let of = |part: fn(&ProbeResult) -> Option<f64>| {
            let probes = self.probes.iter().filter(|probe| probe.left_out.is_some());
            let sizes: Vec<f64> = probes.filter_map(part).map(f64::abs).collect();
            if sizes.is_empty() {
                "unknown".to_owned()
            } else {
                format!("{:.0}%", 100.0 * median(sizes))
            }
        };
        format!(
            "Over {} rounds the probes' median spread is {}. Their median error is {} with the default \
             costs, {} as fitted, and {} when each is left out of the fit.",
            self.rounds,
            of(|it| it.spread),
            of(|it| Some(it.by_default? / it.real - 1.0)),
            of(|it| Some(it.fitted / it.real - 1.0)),
            of(|it| Some(it.left_out? / it.real - 1.0)),
        )
    }

    /// The file that `--hardware` takes.
    pub fn profile(&self) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let comment = |text: &str| format!("# {}\n", text.replace(char::is_control, " "));
        let mut text = comment(
            "Written by `pgsim calibrate`. A spread is the standard deviation over the mean.",
        );
        text.extend(self.notes.iter().map(|note| comment(&format!("Note: {note}."))));
        text += &format!("format = 1\ndescription = {}\n", quoted(&self.description));
        for table in ["hardware", "cost"] {
            text += &format!("\n[{table}]\n");
            for figure in &self.figures {
                let Some((_, name)) = figure.name.split_once('.').filter(|(own, _)| *own == table)
                else {
                    continue;
                };
                let value =
                    if figure.unit.is_empty() { figure.text() } else { quoted(&figure.text()) };
                let spread =
                    figure.spread.map(|it| format!(", spread = {it:.3}")).unwrap_or_default();
                text += &format!(
                    "{name} = {{ value = {value}{spread}, source = {} }}\n",
                    quoted(&figure.source)
                );
            }
        }
        text += "\n# The probes: a transaction's real time, and the simulation's errors.\n";
        for row in
            [Self::PROBE_HEADER.map(String::from).to_vec()].into_iter().chain(self.probe_rows())
        {
            let numbers: String = row[1..].iter().map(|cell| format!("{cell:>14}")).collect();
            text += &comment(format!("{:<24}{numbers}", row[0]).trim_end());
        }
        text
    }
}

fn percent(spread: Option<f64>) -> String {
    spread.map(|it| format!("±{:.0}%", 100.0 * it)).unwrap_or_default()
}

/// Of one value or more.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The standard deviation over the mean, which one value does not have.
pub fn spread(values: &[f64]) -> Option<f64> {
    let Spread { mean, stddev, .. } = Spread::of(values.iter().copied())?;
    Some(stddev? / mean).filter(|ratio| ratio.is_finite())
}
