//! Reads every file that an experiment names.

use std::cell::RefCell;
use std::collections::BTreeMap;

use pgsim_models::Scenario;
use pgsim_workload::{Assignment, Files, MemoryFiles, Position, Refusal, Workload, split_words};

use crate::file::{Digest, Record, Sources, Variant};
use crate::results::generator;
use crate::{Experiment, Inputs};

/// A variant, which needs no file any more.
pub(super) struct Loaded {
    pub name: String,
    pub bench: String,
    pub position: Position,
    pub set: Vec<Assignment>,
    pub workload: Workload,
    pub seed: u64,
    /// Of this pgsim, the `bench` line and its files.
    pub digest: Digest,
    /// For a name and a value that lead to files, the digest of those.
    pub files_of: BTreeMap<(String, String), String>,
}

/// Also makes all that was read the experiment's own files.
pub(super) fn load(
    experiment: &mut Experiment,
    files: &dyn Files,
    overrides: &[Assignment],
    override_files: &dyn Files,
) -> Result<Vec<Loaded>, Refusal> {
    let (own, record) = (std::mem::take(&mut experiment.files), RefCell::new(Record::default()));
    let sealed = own.iter().fold(MemoryFiles::new(), |all, (name, text)| all.with(name, &**text));
    let files = if experiment.has_every_file { &sealed } else { files };
    let [files, override_files] =
        [files, override_files].map(|other| Sources { own: &own, other, record: &record });
    for measured in std::mem::take(&mut experiment.measured) {
        let plot = &mut experiment.plots[measured.plot];
        let sets = measured.read(plot, &experiment.axes, &files)?;
        plot.points.extend(sets);
    }
    let files_for = |Assignment { name, position, .. }: &Assignment| {
        let is_typed =
            position.file.starts_with("--") || overrides.iter().any(|it| it.name == *name);
        if is_typed { &override_files } else { &files }
    };
    let just_read = || std::mem::take(&mut record.borrow_mut().digest).text();
    just_read();
    let nothing = just_read();

    let read = |Variant { name, bench, flags, position, set }| {
        let bench = bench.unwrap_or_else(|| experiment.bench.clone());
        let bench = if flags.is_empty() { bench } else { format!("{bench} {flags}") };
        let mut workload = read_bench(&bench, &position, &files)?;
        let (mut digest, mut files_of) = (Digest::default(), BTreeMap::new());
        digest.add(&generator()).add(Inputs::MODEL).add(&bench).add(&just_read());
        for assignment in experiment.every_assignment().chain(Vec::clone(&set)) {
            workload.load(&assignment, files_for(&assignment))?;
            if let Some(read) = Some(just_read()).filter(|read| *read != nothing) {
                files_of.insert((assignment.name, assignment.value), read);
            }
        }
        let first = experiment.assignments_at(&set, &vec![0; experiment.axes.len()]);
        check_timeline(experiment, &workload, &first)?;
        let seed = Scenario::new(&workload, &first)?.seed();
        Ok(Loaded { name, bench, position, set, workload, seed, digest, files_of })
    };
    let variants = experiment.swept_variants().into_iter().map(read);
    let variants = variants.collect::<Result<Vec<_>, Refusal>>()?;
    experiment.files = record.take().into_texts()?;
    experiment.files.extend(own);
    Ok(variants)
}

fn read_bench(bench: &str, position: &Position, files: &dyn Files) -> Result<Workload, Refusal> {
    let mut workload = split_words(bench).and_then(|words| Workload::read(&words, files)).map_err(
        |mut refusal| {
            refusal.position.iter_mut().for_each(|own| relocate(own, position));
            refusal.at(position)
        },
    )?;
    if workload.answer.is_some() {
        let remedy = "remove the option that only prints, such as --help";
        return Err(Refusal::new("this bench line runs nothing", remedy).at(position));
    }
    for assignment in &mut workload.assignments {
        relocate(&mut assignment.position, position);
    }
    Ok(workload)
}

/// A flag has no line of its own on a command line, but in an experiment file it has.
fn relocate(position: &mut Position, bench: &Position) {
    if position.line == 0 && position.file.starts_with('-') && bench.line > 0 {
        *position = bench.clone();
    }
}

fn check_timeline(
    experiment: &Experiment,
    workload: &Workload,
    set: &[Assignment],
) -> Result<(), Refusal> {
    let has_timeline =
        workload.assignments.iter().chain(set).any(|it| it.name == "pgbench.progress");
    match experiment.plots.iter().find(|plot| plot.is_over_time() && !has_timeline) {
        Some(plot) => {
            let message =
                format!("the plot \"{}\" is over time, and no timeline is kept", plot.name);
            Err(Refusal::new(message, "add -P SECONDS").at(&experiment.bench_position))
        }
        None => Ok(()),
    }
}
