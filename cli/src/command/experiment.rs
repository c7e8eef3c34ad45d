//! `pgsim run`, `pgsim merge` and `pgsim plot`, and `pgsim bench --sweep`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use pgsim_experiments::{
    Estimate, Experiment, Folder, Limits, Pending, Results, Sweep, bundled, grouped,
    time_simulating,
};
use pgsim_models::Failure;
use pgsim_workload::{Assignment, DiskFiles, Position, Refusal, SourceFile};

use super::slurm;
use crate::arguments::{AnswerArgs, BenchSweepArgs, RunArgs, SweepArgs};
use crate::report::answer;
use crate::{progress, shell, terminal};

pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let path = Path::new(&args.experiment);
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let experiment = find(&args.experiment, &name)?;
    let files = DiskFiles::new(Path::new(".").join(path.parent().unwrap_or(path)));
    let set = args.set.iter().map(|text| Assignment::parse(text, &Position::new("--set", 0)));
    let seed = |seed: u64| Assignment::new("seed", seed.to_string(), &Position::new("--seed", 0));
    let overrides: Vec<_> = set.chain(args.seed.map(seed).map(Ok)).collect::<Result<_, _>>()?;
    let job = Job {
        name: &name,
        args: &args.sweep,
        limits: Limits { jobs: args.jobs, memory: args.sweep.memory },
    };
    job.start(experiment, &files, &overrides)
}

/// `bench` are the arguments that are not the sweep's.
pub fn sweep_bench(bench: &[String], args: &BenchSweepArgs) -> Result<(), Failure> {
    if args.sweep.sweep.is_empty() {
        let message = "options such as --out are for a sweep, and nothing is swept";
        return Err(Refusal::new(message, "add --sweep NAME=VALUES, or leave them out").into());
    }
    let line: Vec<String> = bench.iter().map(|word| shell::quote(word)).collect();
    let mut experiment =
        Experiment::of_bench(&line.join(" "), &Position::new("the command line", 0));
    let names = args.sweep.sweep.iter().map(|list| list.split('=').next().unwrap_or_default());
    experiment.title = format!("A sweep of {}", names.collect::<Vec<_>>().join(" and "));
    let limits = Limits { jobs: args.parallel, memory: args.sweep.memory };
    Job { name: "sweep", args: &args.sweep, limits }.start(experiment, &DiskFiles::new("."), &[])
}

/// A sweep as the command line asks for it.
struct Job<'a> {
    name: &'a str,
    args: &'a SweepArgs,
    limits: Limits,
}

impl Job<'_> {
    fn start(
        &self,
        mut experiment: Experiment,
        files: &DiskFiles,
        overrides: &[Assignment],
    ) -> Result<(), Failure> {
        let (args, began) = (self.args, Instant::now());
        self.limits.impose();
        for list in &args.sweep {
            experiment.sweep(&Assignment::parse(list, &Position::new("--sweep", 0))?)?;
        }
        for list in &args.together {
            let names: Vec<String> = list.split(',').map(|name| name.trim().to_owned()).collect();
            experiment.link(&names, &Position::new("--together", 0))?;
        }
        experiment.replicates = args.replicates.unwrap_or(experiment.replicates);
        experiment.title = args.title.clone().unwrap_or(experiment.title);
        args.answer.apply(&mut experiment.question)?;
        let mut sweep = Sweep::new(experiment, files, overrides, &DiskFiles::new("."))?;
        sweep.check_plausible()?;
        let mut out = format!("results/{}", self.name);
        if let Some(shard) = args.shard {
            sweep.keep(shard);
            out += &format!("-shard-{shard}").replace('/', "-of-");
        }
        let out = args.out.as_deref().unwrap_or(out.as_ref());
        let array =
            args.slurm.then(|| slurm::Array::new(&sweep, out, args, self.limits)).transpose()?;
        if args.dry_run {
            self.estimate(&sweep.resume(&mut Folder::look_at(out)?), array.as_ref())?;
            if args.sensitivity {
                self.estimate_sensitivity(&sweep)?;
            }
            return array.iter().try_for_each(|array| terminal::print(&array.describe()));
        }
        let mut folder = Folder::claim(out)?;
        let pending = sweep.resume(&mut folder);
        if pending.stored() > 0 {
            let (stored, missing) = (pending.stored(), pending.missing());
            terminal::tell(
                "note",
                format!("{stored} runs are already in {}; {missing} to go", out.display()),
            );
        }
        if let Some(array) = array.filter(|_| pending.missing() > 0) {
            return array.submit(&pending, folder);
        }
        self.simulate(&sweep, pending, folder)?;
        let [all, simulating] = [began.elapsed(), time_simulating()].map(|time| time.as_secs_f64());
        terminal::tell("time", format!("{all:.2} s; the simulations add up to {simulating:.2} s"));
        Ok(())
    }

    fn simulate(&self, sweep: &Sweep, pending: Pending, mut folder: Folder) -> Result<(), Failure> {
        folder.notes.drain(..).for_each(|note| terminal::tell("note", note));
        let meter = progress::of_runs(pending.missing());
        let mut results = pending.run(&folder, self.limits, &meter)?;
        drop(meter);
        if self.args.sensitivity {
            results.sensitivity =
                Some(sweep.sensitivity(&results, &folder, self.limits, progress::of_runs)?);
        }
        self.limits.breach().iter().for_each(|breach| terminal::tell("warning", breach));
        store(&mut folder, results, &self.args.answer)
    }

    fn estimate(&self, pending: &Pending, array: Option<&slurm::Array>) -> Result<(), Failure> {
        let Estimate { seconds, is_least } = pending.try_out()?;
        let jobs =
            array.map_or(self.limits.jobs(), slurm::Array::jobs).min(pending.missing()).max(1);
        let [all, stored, missing] =
            [pending.stored() + pending.missing(), pending.stored(), pending.missing()]
                .map(|count| grouped(count as f64, 0));
        let (about, time) = (
            if is_least { "at least" } else { "roughly" },
            progress::duration(seconds / jobs as f64),
        );
        terminal::print(&format!(
            "Every point is valid. Of {all} runs, {stored} are stored and {missing} are to do.\n\
             Estimated time: {about} {time}, with {jobs} at once.\n"
        ))
    }

    fn estimate_sensitivity(&self, sweep: &Sweep) -> Result<(), Failure> {
        let (runs, Estimate { seconds, is_least }) = sweep.try_out_sensitivity()?;
        terminal::print(&format!(
            "--sensitivity adds up to {} runs, which would take {} {}.\n",
            grouped(runs as f64, 0),
            if is_least { "at least" } else { "roughly" },
            progress::duration(seconds / self.limits.jobs() as f64)
        ))
    }
}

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
    let claimed = Folder::has_results(dir).then(|| Folder::claim(dir)).transpose()?;
    let (folder, results) = Folder::open(dir)?;
    if let Some(shard) = results.shard {
        let message = format!("{} holds only shard {shard}", dir.display());
        return Err(Refusal::new(message, "join the shards with `pgsim merge`").into());
    }
    draw(&claimed.unwrap_or(folder), &args.ask(results)?, args)
}

fn store(folder: &mut Folder, results: Results, args: &AnswerArgs) -> Result<(), Failure> {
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

/// A file wins over the bundled experiment of the same name.
fn find(given: &str, name: &str) -> Result<Experiment, Refusal> {
    let path = Path::new(given);
    if path.extension().is_some_and(|kind| kind == "json") {
        Experiment::of_results(path)
    } else if path.is_file() || given.contains(['.', '/', '\\']) {
        Experiment::read(name, &SourceFile::load(given, &DiskFiles::new("."))?)
    } else {
        bundled::find(given)?.read()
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
