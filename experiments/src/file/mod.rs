//! Reads an experiment file. `docs/experiments.md` describes the format.

mod axes;
mod entry;
mod measured;
mod named;
mod plots;
mod schema;
mod sheet;
mod sources;
mod stored;

use std::collections::BTreeMap;

use pgsim_workload::{Assignment, Position, Refusal, SourceFile};

use crate::axis::{VARIANT, as_switch};
use crate::plot::Plot;
use crate::{Axis, Goal, Listed, Metric, Question, Target, shell};
pub use entry::{Entry, Fields, Source};
use measured::Measured;
pub use named::Named;
pub use schema::schema;
pub(crate) use sources::{Digest, Record, Sources};

const KEYS: [&str; 19] = [
    "format",
    "title",
    "description",
    "bench",
    "replicates",
    "maximize",
    "minimize",
    "compare",
    "together",
    "files",
    "set",
    "group",
    "event",
    "sweep",
    "variant",
    "labels",
    "plausible",
    "plot",
    "target",
];
pub const MOST_REPLICATES: u32 = 10_000;

/// An experiment as its file gives it.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub title: String,
    pub description: String,
    pub question: Question,
    pub replicates: u32,
    pub(crate) bench: String,
    pub(crate) bench_position: Position,
    pub(crate) files: BTreeMap<String, String>,
    /// Whether no file is to be looked for beside it.
    pub(crate) has_every_file: bool,
    pub(crate) set: Vec<Assignment>,
    pub(crate) variants: Vec<Variant>,
    pub(crate) axes: Vec<Axis>,
    pub(crate) axis_positions: Vec<Position>,
    pub(crate) plots: Vec<Plot>,
    /// The plots' points that are still in their files.
    pub(crate) measured: Vec<Measured>,
    pub(crate) targets: Vec<Target>,
}

/// One `[variant.NAME]`.
#[derive(Clone, Debug)]
pub(crate) struct Variant {
    pub name: String,
    /// In place of the experiment's line, and after whichever line it has.
    pub bench: Option<String>,
    pub flags: String,
    pub position: Position,
    pub set: Vec<Assignment>,
}

impl Variant {
    /// One that changes nothing.
    fn plain(name: &str, position: &Position) -> Self {
        let (name, position) = (name.to_owned(), position.clone());
        Self { name, bench: None, flags: String::new(), position, set: Vec::new() }
    }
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

        let mut experiment = Self {
            title: fields.optional("title", Entry::string)?.unwrap_or_else(|| name.to_owned()),
            description: fields.optional("description", Entry::string)?.unwrap_or_default(),
            replicates: fields.optional("replicates", |n| n.count(MOST_REPLICATES))?.unwrap_or(1),
            files: fields.optional("files", read_files)?.unwrap_or_default(),
            set: read_set(&fields)?,
            ..Self::of_bench("", &root.position())
        };
        experiment.read_axes(&fields)?;
        let needs_bench = experiment.swept_variants().iter().any(|it| it.bench.is_none());
        if needs_bench || fields.get("bench").is_some() {
            let bench = fields.required("bench", "\"--init='-s 10' -M prepared -T 5\"")?;
            (experiment.bench, experiment.bench_position) = (bench.string()?, bench.position());
        }
        let axes = &experiment.axes;
        (experiment.plots, experiment.measured) = plots::read(&fields, axes)?;
        experiment.targets = fields.list("target", |table| plots::read_target(table, axes))?;
        experiment.question = read_question(&fields, axes)?;
        Ok(experiment)
    }

    /// An experiment without a file, titled by the names that are to be `swept`.
    pub fn of_arguments<'a>(bench: &[String], swept: impl Iterator<Item = &'a str>) -> Self {
        let line: Vec<String> = bench.iter().map(|word| shell::quote(word)).collect();
        let title = match swept.collect::<Vec<_>>().join(" and ").as_str() {
            "" => "One configuration".to_owned(),
            names => format!("A sweep of {names}"),
        };
        Self { title, ..Self::of_bench(&line.join(" "), &Position::new("the command line", 0)) }
    }

    /// An experiment of one run: a `bench` line and nothing else.
    pub fn of_bench(bench: &str, position: &Position) -> Self {
        Self {
            title: String::new(),
            description: String::new(),
            bench: bench.to_owned(),
            bench_position: position.clone(),
            replicates: 1,
            question: Question::default(),
            files: BTreeMap::new(),
            has_every_file: false,
            variants: Vec::new(),
            measured: Vec::new(),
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
        for (mut axis, position) in
            std::mem::take(&mut self.axes).into_iter().zip(std::mem::take(&mut self.axis_positions))
        {
            let given = values.iter().rfind(|it| it.name == axis.name);
            if axis.name == VARIANT {
                axis.values = vec![given.map_or(&axis.values[0], |it| &it.value).clone()];
                self.axes.push(axis);
                self.axis_positions.push(given.map_or(position, |it| it.position.clone()));
            } else {
                let settings =
                    axis.settings(given.and_then(|it| axis.find(&it.value)).unwrap_or(0));
                self.set
                    .extend(settings.map(|(name, value)| Assignment::new(name, value, &position)));
            }
        }
        for value in values.iter().filter(|it| it.name != VARIANT || self.axes.is_empty()) {
            self.variants.iter_mut().for_each(|it| it.set.retain(|own| own.name != value.name));
            match self.set.iter_mut().find(|earlier| earlier.name == value.name) {
                Some(earlier) => *earlier = value.clone(),
                None => self.set.push(value.clone()),
            }
        }
        let (plots, measured, targets, question) = Default::default();
        Self { replicates, plots, measured, targets, question, ..self }
    }

    /// Of the first variant: the `bench` line, what is set, the other axes, and the files.
    pub fn parts(&self) -> (String, Vec<Assignment>, Vec<Axis>, &BTreeMap<String, String>) {
        let Variant { bench, flags, set, .. } = self.swept_variants().swap_remove(0);
        let line = format!("{} {flags}", bench.as_ref().unwrap_or(&self.bench));
        let axes = self.axes.iter().filter(|axis| axis.name != VARIANT).cloned();
        (line.trim().to_owned(), [self.set.clone(), set].concat(), axes.collect(), &self.files)
    }

    /// The `bench` line and what is set, spelled alike for experiments that give the same.
    pub fn settings_key(&self) -> String {
        let describe = |Variant { bench, flags, set, .. }: &Variant| {
            let set = self.set.iter().chain(set).map(|it| (it.name.as_str(), as_switch(&it.value)));
            format!(
                "{} {flags} {:?}",
                bench.as_ref().unwrap_or(&self.bench),
                set.collect::<BTreeMap<_, _>>()
            )
        };
        self.swept_variants().iter().map(describe).collect()
    }

    /// The variants in the order of their axis. An experiment that names none is one itself.
    pub(crate) fn swept_variants(&self) -> Vec<Variant> {
        let named = |name: &String| self.variants.iter().find(|it| it.name == *name).cloned();
        match self.axes.iter().find(|axis| axis.name == VARIANT) {
            Some(axis) => axis.values.iter().filter_map(named).collect(),
            None => vec![Variant::plain("", &self.bench_position)],
        }
    }

    /// What the `at`th value of the `index`th axis sets.
    fn swept(&self, index: usize, at: usize) -> impl Iterator<Item = Assignment> {
        let settings = self.axes[index].settings(at).filter(|(name, _)| *name != VARIANT);
        settings.map(move |(name, value)| Assignment::new(name, value, &self.axis_positions[index]))
    }

    /// What is set, and every value that is swept.
    pub(crate) fn every_assignment(&self) -> impl Iterator<Item = Assignment> {
        let values = move |index: usize| {
            (0..self.axes[index].values.len()).flat_map(move |at| self.swept(index, at))
        };
        self.set.iter().cloned().chain((0..self.axes.len()).flat_map(values))
    }

    /// What is set at one point, whose variant sets `variant`.
    pub(crate) fn assignments_at(
        &self,
        variant: &[Assignment],
        place: &[usize],
    ) -> Vec<Assignment> {
        let swept = place.iter().enumerate().flat_map(|(index, at)| self.swept(index, *at));
        self.set.iter().chain(variant).cloned().chain(swept).collect()
    }
}

fn read_question(file: &Fields, axes: &[Axis]) -> Result<Question, Refusal> {
    if let (Some(_), Some(second)) = (file.get("maximize"), file.get("minimize")) {
        return Err(second.refuse("the answer is about one metric", "keep maximize or minimize"));
    }
    let goal = |entry: &Entry| {
        let metric = Metric::read(&entry.string()?).map_err(|it| it.at(&entry.position()))?;
        Ok(Goal { metric, is_less_better: entry.key == "minimize" })
    };
    let listed = |entry: Entry| {
        let values = entry.items().iter().map(Entry::scalar).collect::<Result<_, _>>()?;
        Ok(Listed { name: entry.key, values })
    };
    let plausible = file.optional("plausible", Entry::dotted)?.unwrap_or_default();
    let question = Question {
        goal: file.optional("maximize", goal)?.or(file.optional("minimize", goal)?),
        compare: file.optional("compare", Entry::string)?,
        plausible: plausible.into_iter().map(listed).collect::<Result<_, Refusal>>()?,
    };
    file.optional("compare", |entry| question.check(axes).map_err(|it| it.at(&entry.position())))?;
    Ok(question)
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

fn read_files(table: &Entry) -> Result<BTreeMap<String, String>, Refusal> {
    table.dotted()?.into_iter().map(|entry| Ok((entry.key.clone(), entry.string()?))).collect()
}
