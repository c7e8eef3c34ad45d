//! Reads an experiment file. `docs/experiments.md` describes the format.

mod entry;
mod plots;

use pgsim_workload::{Assignment, Position, Refusal, SourceFile};

use crate::Axis;
use crate::plot::Plot;
use entry::{Entry, Source};

const KEYS: [&str; 8] =
    ["format", "title", "description", "bench", "replicates", "set", "sweep", "plot"];
const MOST_REPLICATES: u32 = 10_000;

/// An experiment as its file gives it.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub title: String,
    pub description: String,
    pub(crate) bench: String,
    pub(crate) bench_position: Position,
    pub(crate) replicates: u32,
    pub(crate) set: Vec<Assignment>,
    pub(crate) axes: Vec<Axis>,
    pub(crate) axis_positions: Vec<Position>,
    pub(crate) plots: Vec<Plot>,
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

        let set = fields.optional("set", read_set)?.unwrap_or_default();
        let sweep = fields.optional("sweep", |table| read_sweep(table, &set))?.unwrap_or_default();
        let (axes, axis_positions): (Vec<Axis>, Vec<Position>) = sweep.into_iter().unzip();
        let bench = fields.required("bench", "\"--init='-s 10' -M prepared -T 5\"")?;
        Ok(Self {
            title: fields.optional("title", Entry::string)?.unwrap_or_else(|| name.to_owned()),
            description: fields.optional("description", Entry::string)?.unwrap_or_default(),
            bench: bench.string()?,
            bench_position: bench.position(),
            replicates: fields.optional("replicates", |n| n.count(MOST_REPLICATES))?.unwrap_or(1),
            plots: plots::read(&fields, &axes)?,
            set,
            axes,
            axis_positions,
        })
    }

    /// Applies a `--set`. On a swept name its value is a list, which replaces the axis.
    pub(crate) fn apply(&mut self, assignment: &Assignment) -> Result<(), Refusal> {
        let Assignment { name, value, position } = assignment;
        if let Some(index) = self.axes.iter().position(|axis| axis.name == *name) {
            let values = value.split(',').map(|value| value.trim().to_owned()).collect();
            self.axes[index] = Axis::new(name, values).map_err(|refusal| refusal.at(position))?;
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

fn read_set(table: &Entry) -> Result<Vec<Assignment>, Refusal> {
    let assignment = |entry: Entry| {
        Ok(Assignment { value: entry.scalar()?, position: entry.position(), name: entry.key })
    };
    table.dotted()?.into_iter().map(assignment).collect()
}

fn read_sweep(table: &Entry, set: &[Assignment]) -> Result<Vec<(Axis, Position)>, Refusal> {
    let axis = |entry: Entry| {
        if set.iter().any(|assignment| assignment.name == entry.key) {
            let message = format!("\"{}\" is in both [set] and [sweep]", entry.key);
            return Err(entry.refuse(message, "remove it from one of them"));
        }
        let values = entry.items().iter().map(Entry::scalar).collect::<Result<_, _>>()?;
        let axis =
            Axis::new(&entry.key, values).map_err(|refusal| refusal.at(&entry.position()))?;
        Ok((axis, entry.position()))
    };
    table.dotted()?.into_iter().map(axis).collect()
}
