//! Reads an experiment file. `docs/experiments.md` describes the format.

mod entry;
mod plots;
mod sources;

use std::collections::BTreeMap;

use pgsim_workload::{Assignment, Position, Refusal, SourceFile};

use crate::axis::as_switch;
use crate::plot::Plot;
use crate::{Axis, Target};
pub use entry::{Entry, Fields, Source};
pub(crate) use sources::{Digested, Overlay};

const KEYS: [&str; 13] = [
    "format",
    "title",
    "description",
    "bench",
    "replicates",
    "files",
    "set",
    "group",
    "event",
    "sweep",
    "labels",
    "plot",
    "target",
];
const MOST_REPLICATES: u32 = 10_000;

/// An experiment as its file gives it.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub title: String,
    pub description: String,
    pub(crate) bench: String,
    pub(crate) bench_position: Position,
    pub(crate) replicates: u32,
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) set: Vec<Assignment>,
    pub(crate) axes: Vec<Axis>,
    pub(crate) axis_positions: Vec<Position>,
    pub(crate) plots: Vec<Plot>,
    pub(crate) targets: Vec<Target>,
}

impl Experiment {
    /// The newest version of the file format.
    pub const FORMAT: u32 = 1;

    /// Reads `file`. `name` is the title if the file has none.
    pub fn read(name: &str, file: &SourceFile) -> Result<Self, Refusal> {
        let source = Source::new(file);
        let document = source.parse()?;
        let root = Entry::root(&source, &document);
        // First, since a newer format is the likely reason for any unknown key.
        root.entries()?.iter().filter(|entry| entry.key == "format").try_for_each(check_format)?;
        let fields = root.fields(&KEYS)?;

        let set = read_set(&fields)?;
        let sweep = fields.optional("sweep", |table| read_sweep(table, &set))?.unwrap_or_default();
        let (mut axes, axis_positions): (Vec<Axis>, Vec<Position>) = sweep.into_iter().unzip();
        fields.optional("labels", |table| read_labels(table, &mut axes))?;
        let bench = fields.required("bench", "\"--init='-s 10' -M prepared -T 5\"")?;
        Ok(Self {
            title: fields.optional("title", Entry::string)?.unwrap_or_else(|| name.to_owned()),
            description: fields.optional("description", Entry::string)?.unwrap_or_default(),
            bench: bench.string()?,
            bench_position: bench.position(),
            replicates: fields.optional("replicates", |n| n.count(MOST_REPLICATES))?.unwrap_or(1),
            plots: plots::read(&fields, &axes)?,
            targets: fields.list("target", |table| plots::read_target(table, &axes))?,
            files: fields.optional("files", read_files)?.unwrap_or_default(),
            set,
            axes,
            axis_positions,
        })
    }

    /// An experiment of one run: a `bench` line and nothing else.
    pub fn of_bench(bench: &str, position: &Position) -> Self {
        Self {
            title: String::new(),
            description: String::new(),
            bench: bench.to_owned(),
            bench_position: position.clone(),
            replicates: 1,
            files: BTreeMap::new(),
            set: Vec::new(),
            axes: Vec::new(),
            axis_positions: Vec::new(),
            plots: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// The experiment of one point. `values` may name any parameter, and a later one wins. An axis
    /// that they leave out is held at its baseline.
    #[must_use]
    pub fn at(mut self, values: &[Assignment], replicates: u32) -> Self {
        let axes = self.axes.drain(..).zip(self.axis_positions.drain(..));
        self.set.extend(axes.map(|(axis, at)| Assignment::new(&axis.name, &axis.values[0], &at)));
        for value in values {
            match self.set.iter_mut().find(|earlier| earlier.name == value.name) {
                Some(earlier) => *earlier = value.clone(),
                None => self.set.push(value.clone()),
            }
        }
        Self { replicates, plots: Vec::new(), targets: Vec::new(), ..self }
    }

    /// The `bench` line, what is set, the axes, and the experiment's own files.
    pub fn parts(&self) -> (&str, &[Assignment], &[Axis], &BTreeMap<String, String>) {
        (&self.bench, &self.set, &self.axes, &self.files)
    }

    /// The `bench` line and what is set, spelled alike for experiments that give the same.
    pub fn settings_key(&self) -> String {
        let set = self.set.iter().map(|it| (it.name.as_str(), as_switch(&it.value)));
        format!("{} {:?}", self.bench, set.collect::<BTreeMap<_, _>>())
    }

    /// What is set, and every value that is swept.
    pub(crate) fn every_assignment(&self) -> impl Iterator<Item = Assignment> {
        let swept = self.axes.iter().zip(&self.axis_positions).flat_map(|(axis, position)| {
            axis.values.iter().map(move |value| Assignment::new(&axis.name, value, position))
        });
        self.set.iter().cloned().chain(swept)
    }

    /// Applies a `--set`. On a swept name its value is a list, which replaces the axis.
    pub(crate) fn apply(&mut self, assignment: &Assignment) -> Result<(), Refusal> {
        let Assignment { name, value, position } = assignment;
        if let Some(index) = self.axes.iter().position(|axis| axis.name == *name) {
            let values = value.split(',').map(|value| value.trim().to_owned()).collect();
            let axis = Axis::new(name, values).map_err(|refusal| refusal.at(position))?;
            self.axes[index].values = axis.values;
            self.axis_positions[index] = position.clone();
        } else {
            self.set.retain(|earlier| earlier.name != *name);
            self.set.push(assignment.clone());
        }
        Ok(())
    }
}

fn check_format(entry: &Entry) -> Result<(), Refusal> {
    match entry.count(u32::MAX)? {
        format if format > Experiment::FORMAT => Err(entry.refuse(
            format!(
                "the file is in format {format}; this pgsim reads up to {}",
                Experiment::FORMAT
            ),
            "use a newer pgsim",
        )),
        _ => Ok(()),
    }
}

/// `[set]`, and the tables `[group.NAME]` and `[event.NAME]`, which are only more of it.
fn read_set(file: &Fields) -> Result<Vec<Assignment>, Refusal> {
    let mut set: Vec<Assignment> = Vec::new();
    for (table, prefix) in [("set", ""), ("group", "group."), ("event", "event.")] {
        if let Some(list) = file.get(table).filter(|it| it.is_list() && !prefix.is_empty()) {
            let remedy = format!("write [{table}.NAME], with single brackets");
            return Err(list.refuse(format!("each {table} needs a name"), remedy));
        }
        for entry in file.optional(table, Entry::dotted)?.unwrap_or_default() {
            let name = format!("{prefix}{}", entry.key);
            if set.iter().any(|earlier| earlier.name == name) {
                return Err(entry.refuse(format!("\"{name}\" is given twice"), "keep one"));
            }
            set.push(Assignment { name, value: entry.scalar()?, position: entry.position() });
        }
    }
    Ok(set)
}

fn read_labels(table: &Entry, axes: &mut [Axis]) -> Result<(), Refusal> {
    for entry in table.dotted()? {
        let index = axes.iter().position(|axis| axis.name == entry.key).ok_or_else(|| {
            Refusal::unknown("axis", &entry.key, axes.iter().map(|it| &it.name))
                .at(&entry.position())
        })?;
        let labels = entry.items().iter().map(Entry::string).collect::<Result<Vec<_>, _>>()?;
        let axis = &mut axes[index];
        if labels.len() != axis.values.len() {
            let message = format!("{} values have {} labels", axis.values.len(), labels.len());
            return Err(entry.refuse(message, "give each value one label"));
        }
        axis.labels = axis.values.iter().cloned().zip(labels).collect();
    }
    Ok(())
}

fn read_files(table: &Entry) -> Result<BTreeMap<String, String>, Refusal> {
    table.dotted()?.into_iter().map(|entry| Ok((entry.key.clone(), entry.string()?))).collect()
}

fn read_sweep(table: &Entry, set: &[Assignment]) -> Result<Vec<(Axis, Position)>, Refusal> {
    let axis = |entry: Entry| {
        if set.iter().any(|assignment| assignment.name == entry.key) {
            let message = format!("\"{}\" is both set and swept", entry.key);
            return Err(entry.refuse(message, "keep one of the two"));
        }
        let values = entry.items().iter().map(Entry::scalar).collect::<Result<_, _>>()?;
        let axis =
            Axis::new(&entry.key, values).map_err(|refusal| refusal.at(&entry.position()))?;
        Ok((axis, entry.position()))
    };
    table.dotted()?.into_iter().map(axis).collect()
}
