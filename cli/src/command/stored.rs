//! `pgsim merge` and `pgsim plot`, and what becomes of any sweep's results.

use std::io;
use std::path::{Path, PathBuf};

use pgsim_experiments::{Folder, Results};
use pgsim_models::Failure;
use pgsim_workload::Refusal;

use crate::arguments::AnswerArgs;
use crate::report::answer;
use crate::terminal;

pub fn merge(dirs: &[PathBuf], out: &Path, args: &AnswerArgs) -> Result<(), Failure> {
    // A shard that was never begun, or has not ended, is missing like any other.
    let (present, absent): (Vec<_>, Vec<_>) = dirs.iter().partition(|dir| Folder::has_results(dir));
    let open = |dir: &PathBuf| Ok((dir.display().to_string(), Folder::open(dir)?.1));
    let merged = Results::merge(present.into_iter().map(open).collect::<Result<_, Refusal>>()?);
    let results = match (merged, absent.first()) {
        (merged, None) => merged?,
        (Ok(_), Some(dir)) => open(dir)?.1,
        (Err(refusal), Some(_)) => {
            let names: Vec<_> = absent.iter().map(|dir| dir.display().to_string()).collect();
            let message = format!(
                "{}: there are no finished results in {}",
                refusal.message,
                names.join(", ")
            );
            return Err(Refusal { message, ..refusal }.into());
        }
    };
    let results = args.ask(results)?;
    store(&mut Folder::claim(out)?, results, args)
}

pub fn plot(dir: &Path, args: &AnswerArgs) -> Result<(), Failure> {
    let dir = Folder::named_by(dir);
    let claimed = Folder::has_results(dir).then(|| Folder::claim(dir)).transpose();
    // What is wrong with the results says more than why the folder cannot take new ones.
    let ((folder, results), claimed) = (Folder::open(dir)?, claimed?);
    if let Some(shard) = results.shard {
        let message = format!("{} holds only shard {shard}", dir.display());
        return Err(Refusal::new(message, "join the shards with `pgsim merge`").into());
    }
    draw(&claimed.unwrap_or(folder), &args.ask(results)?, args)
}

/// Keeps new results, and presents them.
pub(super) fn store(
    folder: &mut Folder,
    results: Results,
    args: &AnswerArgs,
) -> Result<(), Failure> {
    folder.store(&results).map_err(cannot_write)?;
    folder.notes.drain(..).chain(results.notes()).for_each(|note| terminal::tell("note", note));
    match results.shard {
        None => draw(folder, &results, args)?,
        Some(shard) => {
            results.failures().iter().take(1).for_each(|first| terminal::tell("warning", first));
            let (runs, path) = (results.runs.len(), folder.path().display());
            terminal::print(&format!(
                "Shard {shard}, {runs} runs, is in {path}. `pgsim merge` joins shards.\n"
            ))?;
        }
    }
    let (failed, all) = (results.failures().len(), results.runs.len());
    // The program is about to end, and taking a large sweep apart is slow.
    std::mem::forget(results);
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Failed(format!("{failed} of {all} runs failed; the others are stored"))),
    }
}

/// Writes the plots and the report, and prints the tables and the answer.
fn draw(folder: &Folder, results: &Results, args: &AnswerArgs) -> Result<(), Failure> {
    let drawings = pgsim_plots::draw(results);
    drawings.write(folder).map_err(cannot_write)?;
    let warnings = drawings.problems.iter().chain(&drawings.answer.warnings);
    warnings.for_each(|warning| terminal::tell("warning", warning));
    terminal::print(&match (args.json, args.markdown) {
        (true, _) => results.to_json(),
        (_, true) => answer::markdown(results, &drawings.answer),
        _ => answer::text(results, &drawings.answer),
    })?;
    terminal::tell("plots and report", folder.path().join(Folder::REPORT).display());
    Ok(())
}

pub(super) fn cannot_write(error: io::Error) -> Failure {
    Failure::Failed(error.to_string())
}
