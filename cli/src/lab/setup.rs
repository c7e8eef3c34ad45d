//! All that the page's controls say, and the command line and experiment file that say the same.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;

use pgsim_experiments::{Axis, Experiment, Metric, Sweep, label, shell};
use pgsim_models::Scenario;
use pgsim_workload::{Files, MemoryFiles, Refusal, SourceFile, Workload, split_words};
use serde::{Deserialize, Serialize};

const CLIENTS: &str = "pgbench.clients";
const SOME_CLIENTS: [&str; 9] = ["1", "2", "4", "8", "16", "32", "64", "128", "256"];
const MOST_RUNS: usize = 400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub bench: String,
    /// In this order a preset, such as `hardware.wal_disk`, comes before the figures that refine it.
    pub set: BTreeMap<String, String>,
    /// The only files that there are.
    pub files: BTreeMap<String, String>,
    /// What the curve goes over, and what tells several curves apart. `set` has the current values.
    pub x: Knob,
    pub series: Option<Knob>,
    pub replicates: u32,
    pub charts: Vec<Chart>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Knob {
    pub name: String,
    pub label: String,
    pub values: Vec<String>,
    /// What people call each value.
    pub labels: Vec<String>,
    /// The parameters that move with it, each with as many values.
    #[serde(default)]
    pub with: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    pub metric: Metric,
    pub label: String,
    /// It follows the current run's `-P` intervals, not the knob.
    #[serde(default)]
    pub over_time: bool,
}

/// One run of the curve.
pub struct Point {
    /// Places among the knobs' values, and among the replicates.
    pub x: usize,
    pub series: usize,
    pub replicate: usize,
    pub scenario: Scenario,
}

impl Knob {
    fn of(axis: &Axis) -> Self {
        let said = |value: &String| axis.labels.get(value).unwrap_or(value).clone();
        Self {
            name: axis.name.clone(),
            label: label::of_axis(axis).name,
            values: axis.values.clone(),
            labels: axis.values.iter().map(said).collect(),
            with: axis.with.iter().map(|it| (it.name.clone(), it.values.clone())).collect(),
        }
    }

    /// Its own name and values, then those of the parameters that move with it.
    fn lists(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        std::iter::once((&self.name, &self.values)).chain(&self.with)
    }

    /// What it sets at one of its stops.
    pub fn settings(&self, place: usize) -> impl Iterator<Item = (String, String)> {
        self.lists().map(move |(name, values)| (name.clone(), values[place].clone()))
    }
}

/// Keeps a copy of each file that is read.
struct Copying<'a>(&'a dyn Files, RefCell<BTreeMap<String, String>>);

impl Files for Copying<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let bytes = self.0.read(path)?;
        let text = SourceFile::decode(path, &bytes).map(|file| file.text.to_string());
        self.1.borrow_mut().extend(text.ok().map(|text| (path.to_owned(), text)));
        Ok(bytes)
    }

    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }
}

impl Setup {
    /// An experiment at its baseline. The curve goes over the clients if they are swept and
    /// `prefers_clients`, and otherwise over the first axis; a further short axis gives the series.
    pub fn of(experiment: &Experiment, prefers_clients: bool) -> Self {
        let (bench, set, axes, files) = experiment.parts();
        let clients = Axis {
            name: CLIENTS.to_owned(),
            values: SOME_CLIENTS.map(String::from).into(),
            ..Axis::default()
        };
        let x = axes.iter().find(|axis| prefers_clients && axis.name == CLIENTS).or(axes.first());
        let x = x.unwrap_or(&clients);
        let short = || axes.iter().filter(|axis| axis.name != x.name && axis.values.len() <= 3);
        let series = short().find(|axis| axis.name.starts_with("feature.")).or(short().next());
        let baselines = axes.iter().flat_map(|axis| Vec::from_iter(Knob::of(axis).settings(0)));
        let mut set: BTreeMap<_, _> =
            set.iter().map(|it| (it.name.clone(), it.value.clone())).chain(baselines).collect();
        if axes.is_empty() && !bench.contains("--conf") && !bench.contains("max_connections") {
            set.entry("conf.max_connections".to_owned()).or_insert("600".to_owned());
        }
        let label = "Throughput (transactions/s)".to_owned();
        Self {
            bench,
            set,
            files: files.clone(),
            x: Knob::of(x),
            series: series.map(Knob::of),
            replicates: 1,
            charts: vec![Chart { metric: Metric::at("tps"), label, over_time: false }],
        }
    }

    /// Takes in the files that `experiment` names outside itself, since no request may read one.
    pub fn take_in(&mut self, experiment: Experiment, disk: &dyn Files) -> Result<(), Refusal> {
        let copying = Copying(disk, RefCell::default());
        Sweep::new(experiment, &copying, &[], &copying)?;
        self.files.extend(copying.1.into_inner());
        Ok(())
    }

    fn memory_files(&self) -> MemoryFiles {
        let add = |files: MemoryFiles, (name, text): (&String, &String)| files.with(name, &**text);
        self.files.iter().fold(MemoryFiles::new(), add)
    }

    /// What follows `pgsim bench`.
    fn arguments(&self) -> Result<Vec<String>, Refusal> {
        let set =
            self.set.iter().flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]);
        Ok(split_words(&self.bench)?.into_iter().chain(set).collect())
    }

    pub fn workload(&self) -> Result<Workload, Refusal> {
        let workload = Workload::read(&self.arguments()?, &self.memory_files())?;
        if workload.answer.is_some() || workload.report.trace.is_some() {
            let remedy =
                "leave out flags that only print or write files, such as --help and --trace";
            return Err(Refusal::new("the lab cannot carry out these flags", remedy));
        }
        Ok(workload)
    }

    /// The runs of [`experiment`](Self::experiment).
    pub fn points(&self) -> Result<Vec<Point>, Refusal> {
        let series = self.series.as_ref().map_or(1, |knob| knob.values.len());
        let replicates = self.replicates as usize;
        if self.x.values.len().saturating_mul(series).saturating_mul(replicates) > MOST_RUNS {
            let remedy = "export the experiment, and give it to `pgsim run`";
            return Err(Refusal::new(format!("the curve has over {MOST_RUNS} runs"), remedy));
        }
        let file = SourceFile::decode("lab.toml", self.experiment().as_bytes())?;
        let none = MemoryFiles::new();
        let sweep = Sweep::new(Experiment::read("lab", &file)?, &none, &[], &none)?;
        let point = |(run, scenario): (usize, _)| Point {
            x: run / replicates / series,
            series: run / replicates % series,
            replicate: run % replicates,
            scenario,
        };
        Ok(sweep.scenarios()?.into_iter().enumerate().map(point).collect())
    }

    /// The command that prints the current run's report, beside the files.
    pub fn command(&self) -> Result<String, Refusal> {
        let (mut command, mut line) = (String::new(), "pgsim bench".to_owned());
        for word in self.arguments()? {
            if word.starts_with('-') && line.len() > 60 {
                command += &(std::mem::replace(&mut line, " ".to_owned()) + " \\\n");
            }
            line += &format!(" {}", shell::quote(&word));
        }
        Ok(command + &line)
    }

    /// The curve as a file for `pgsim run`.
    pub fn experiment(&self) -> String {
        let knobs = || std::iter::once(&self.x).chain(&self.series);
        let pair = |name: &str, value: toml::Value| format!("{} = {value}\n", for_toml_key(name));
        let mut text = pair("format", 1.into()) + &pair("bench", self.bench.as_str().into());
        text += &pair("replicates", self.replicates.into());
        let names = |knob: &Knob| Vec::from_iter(knob.lists().map(|(name, _)| name.clone()));
        let together: Vec<_> = knobs().map(names).filter(|names| names.len() > 1).collect();
        text.extend((!together.is_empty()).then(|| pair("together", together.into())));
        text += "\n[set]\n";
        let swept = || knobs().flat_map(Knob::lists);
        let fixed = self.set.iter().filter(|(name, _)| swept().all(|(other, _)| other != *name));
        text.extend(fixed.map(|(name, value)| pair(name, value.as_str().into())));
        text += "\n[sweep]\n";
        text.extend(swept().map(|(name, values)| pair(name, values.clone().into())));
        for (number, chart) in (1..).zip(&self.charts) {
            let x = if chart.over_time { "time" } else { &self.x.name };
            text += &format!("\n[[plot]]\nname = \"chart-{number}\"\n");
            text += &(pair("x", x.into()) + &pair("y", chart.metric.text().into()));
            text += &pair("y_label", chart.label.as_str().into());
        }
        text +=
            &format!("\n[[plot]]\nname = \"wait-events\"\n{}", pair("x", (*self.x.name).into()));
        text += "y = \"wait_events\"\n\n[files]\n";
        text.extend(self.files.iter().map(|(name, file)| pair(name, file.as_str().into())));
        text
    }
}

fn for_toml_key(name: &str) -> String {
    match name.chars().all(|it| it.is_ascii_lowercase() || it == '_') && !name.is_empty() {
        true => name.to_owned(),
        // JSON's escapes are all TOML's too.
        false => serde_json::Value::from(name).to_string(),
    }
}
