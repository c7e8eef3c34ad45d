//! `pgsim run`, and `pgsim bench --sweep`.

use std::time::Instant;

use pgsim_experiments::{
    Estimate, Experiment, Folder, Limits, Named, Pending, Sweep, grouped, time_simulating,
};
use pgsim_models::Failure;
use pgsim_workload::{Assignment, DiskFiles, Position, Refusal};

use super::slurm;
use super::stored::store;
use crate::arguments::{BenchSweepArgs, RunArgs, SweepArgs, assignments};
use crate::{progress, terminal};

pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let named = Named(&args.experiment);
    let (name, experiment, files) = (named.stem(), named.experiment()?, named.beside());
    let mut overrides = assignments("--set", &args.set)?;
    let seed = |seed: u64| Assignment::new("seed", seed.to_string(), &Position::new("--seed", 0));
    overrides.extend(args.seed.map(seed));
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
    let names = args.sweep.sweep.iter().map(|list| list.split('=').next().unwrap_or_default());
    let experiment = Experiment::of_arguments(bench, names);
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
        assignments("--sweep", &args.sweep)?.iter().try_for_each(|list| experiment.sweep(list))?;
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
