//! `pgsim run` and `pgsim plot`.

use std::io;
use std::path::{Path, PathBuf};

use pgsim_experiments::{Experiment, Folder, Results, Sweep, bundled};
use pgsim_models::Failure;
use pgsim_workload::{Assignment, DiskFiles, Position, Refusal, SourceFile};

use crate::arguments::RunArgs;
use crate::{columns, progress, terminal};

pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let path = Path::new(&args.experiment);
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let experiment = find(&args.experiment, &name)?;
    let files = DiskFiles::new(Path::new(".").join(path.parent().unwrap_or(path)));
    let mut sweep = Sweep::new(experiment, &files, &overrides(args)?, &DiskFiles::new("."))?;
    let mut out = format!("results/{name}");
    if let Some(shard) = args.shard {
        sweep.keep(shard);
        out += &format!("-shard-{shard}").replace('/', "-of-");
    }
    let folder = Folder::claim(args.out.as_deref().unwrap_or(out.as_ref()))?;

    let results = sweep.run(args.jobs, &progress::of_runs(sweep.runs()))?;
    store(&folder, &results)
}

pub fn merge(dirs: &[PathBuf], out: &Path) -> Result<(), Failure> {
    let open = |dir: &PathBuf| Ok((dir.display().to_string(), Folder::open(dir)?.1));
    let results = Results::merge(dirs.iter().map(open).collect::<Result<_, Refusal>>()?)?;
    store(&Folder::claim(out)?, &results)
}

pub fn plot(dir: &Path) -> Result<(), Failure> {
    let (folder, results) = Folder::open(dir)?;
    if let Some(shard) = results.shard {
        let message = format!("{} holds only shard {shard}", dir.display());
        return Err(Refusal::new(message, "join the shards with `pgsim merge`").into());
    }
    draw(&folder, &results)
}

fn store(folder: &Folder, results: &Results) -> Result<(), Failure> {
    folder.store(results).map_err(cannot_write)?;
    results.notes().iter().for_each(|note| terminal::tell("note", note));
    let Some(shard) = results.shard else { return draw(folder, results) };
    let (runs, path) = (results.runs.len(), folder.path().display());
    terminal::print(&format!(
        "Shard {shard}, {runs} runs, is in {path}. `pgsim merge` joins shards.\n"
    ))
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
    let findings: String = results.findings().iter().map(|it| format!("\n{it}\n")).collect();
    terminal::print(&format!("{}\n\n{rows}\n{}\n{findings}", results.title, table.caption))?;
    terminal::tell("plots and report", folder.path().join(pgsim_plots::REPORT).display());
    Ok(())
}

fn cannot_write(error: io::Error) -> Failure {
    Failure::Failed(error.to_string())
}
