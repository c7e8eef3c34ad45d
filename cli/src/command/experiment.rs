//! `pgsim run` and `pgsim plot`.

use std::io;
use std::path::Path;

use pgsim_experiments::{Experiment, Folder, Results, Status, Sweep, bundled};
use pgsim_models::Failure;
use pgsim_workload::{Assignment, DiskFiles, Position, Refusal, SourceFile};

use crate::arguments::RunArgs;
use crate::{columns, terminal};

pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let path = Path::new(&args.experiment);
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let experiment = find(&args.experiment, &name)?;
    let files = DiskFiles::new(Path::new(".").join(path.parent().unwrap_or(path)));
    let sweep = Sweep::new(experiment, &files, &overrides(args)?, &DiskFiles::new("."))?;
    let folder =
        Folder::claim(&args.out.clone().unwrap_or_else(|| Path::new("results").join(&*name)))?;

    let template = "{bar:40} {pos}/{len} runs  {elapsed}  {msg}";
    let bar = terminal::progress_bar(sweep.runs() as u64, template);
    let results = sweep.run(args.jobs, &|status: Status| {
        bar.set_position(bar.position().max(status.runs_done as u64));
        bar.set_message(status.phase);
    })?;
    drop(bar);

    folder.store(&results).map_err(cannot_write)?;
    results.notes().iter().for_each(|note| terminal::tell("note", note));
    draw(&folder, &results)
}

pub fn plot(dir: &Path) -> Result<(), Failure> {
    let (folder, results) = Folder::open(dir)?;
    draw(&folder, &results)
}

/// A file wins over the bundled experiment of the same name.
fn find(given: &str, name: &str) -> Result<Experiment, Refusal> {
    if Path::new(given).is_file() || given.contains(['.', '/', '\\']) {
        Experiment::read(name, &SourceFile::load(given, &DiskFiles::new("."))?)
    } else {
        bundled::find(given)?.read()
    }
}

fn overrides(args: &RunArgs) -> Result<Vec<Assignment>, Refusal> {
    let set = args.set.iter().map(|text| Assignment::parse(text, &Position::new("--set", 0)));
    let seed = |seed: u64| Assignment::new("seed", seed.to_string(), &Position::new("--seed", 0));
    set.chain(args.seed.map(seed).map(Ok)).collect()
}

/// Writes the plots and the report, and prints the table.
fn draw(folder: &Folder, results: &Results) -> Result<(), Failure> {
    let drawings = pgsim_plots::draw(results);
    for (name, contents) in &drawings.files {
        folder.write(name, contents).map_err(cannot_write)?;
    }
    drawings.problems.iter().for_each(|problem| terminal::tell("warning", problem));
    let table = results.table();
    let rows = columns::table(&table.header, &table.rows, results.axes.len());
    terminal::print(&format!("{}\n\n{rows}\n{}\n", results.title, table.caption))?;
    terminal::tell("plots and report", folder.path().join(pgsim_plots::REPORT).display());
    Ok(())
}

fn cannot_write(error: io::Error) -> Failure {
    Failure::Failed(error.to_string())
}
