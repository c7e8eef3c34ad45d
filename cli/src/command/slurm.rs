//! `pgsim run --slurm`: a job array of shards, and a job that merges them.
//!
//! The jobs run a plan, which holds every input as it was at submission. So nothing that the user
//! wrote reaches a script but two paths, and editing the experiment meanwhile changes nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pgsim_experiments::{Folder, Limits, Pending, Shard, Sweep, shell};
use pgsim_models::Failure;
use pgsim_workload::Refusal;

use super::stored::cannot_write;
use crate::arguments::SweepArgs;
use crate::terminal;

/// Unless `--tasks` says otherwise.
const MOST_TASKS: usize = 32;
const PLAN: &str = "plan.json";
const SCRIPTS: [&str; 2] = ["shard.sh", "merge.sh"];

pub struct Array<'a> {
    plan: String,
    tasks: usize,
    limits: Limits,
    /// Where the plan, the scripts, the logs and the shards go: within the results, and in full.
    within: String,
    place: PathBuf,
    /// This program and that place, quoted.
    quoted: [String; 2],
    options: &'a [String],
}

impl<'a> Array<'a> {
    pub fn new(
        sweep: &Sweep,
        out: &Path,
        args: &'a SweepArgs,
        limits: Limits,
    ) -> Result<Self, Failure> {
        if let Some(option) =
            args.sbatch.iter().find(|it| it.starts_with("--array") || it.starts_with("-a"))
        {
            let message = format!("pgsim makes the array itself, so {option} cannot be passed on");
            return Err(Refusal::new(message, "set its size with --tasks N").into());
        }
        let (plan, tasks) =
            (sweep.plan().to_json(), args.tasks.map_or(MOST_TASKS, usize::from).min(sweep.runs()));
        // The same sweep finds its shards again, and another never meets them.
        let mut digest = DefaultHasher::new();
        (&plan, tasks).hash(&mut digest);
        let within = format!("slurm/{:08x}", digest.finish() as u32);
        let lost = |error| {
            Failure::Failed(format!(
                "cannot tell the jobs where to find pgsim or its results: {error}"
            ))
        };
        let place = std::path::absolute(out.join(&within)).map_err(lost)?;
        let quote = |path: &Path| {
            let refusal = || Refusal::new(format!("{} is not UTF-8", path.display()), "rename it");
            path.to_str().map(shell::quote).ok_or_else(refusal)
        };
        let quoted = [quote(&std::env::current_exe().map_err(lost)?)?, quote(&place)?];
        Ok(Self { plan, tasks, limits, within, place, quoted, options: &args.sbatch })
    }

    /// How many simulations run at once, if every task does.
    pub fn jobs(&self) -> usize {
        self.tasks * self.limits.jobs.map_or(1, usize::from)
    }

    fn scripts(&self) -> [String; 2] {
        let ([pgsim, place], tasks) = (&self.quoted, self.tasks);
        let script = |name: &str, directives: &str, command: String| {
            format!(
                "#!/bin/sh\n#SBATCH --job-name=pgsim-{name}\n{directives}set -eu\ncd {place}\nexec {pgsim} {command}\n"
            )
        };
        let cpus = self
            .limits
            .jobs
            .map(|jobs| format!("#SBATCH --cpus-per-task={jobs}\n"))
            .unwrap_or_default();
        let memory =
            self.limits.memory.map(|bytes| format!(" --memory {bytes}B")).unwrap_or_default();
        let shard = format!(
            "run {PLAN} --shard \"$SLURM_ARRAY_TASK_ID/{tasks}\" --out \"shard-$SLURM_ARRAY_TASK_ID\" --jobs \"${{SLURM_CPUS_PER_TASK:-1}}\"{memory}"
        );
        let shards: String = (1..=tasks).map(|index| format!("shard-{index} ")).collect();
        [
            script(
                "shard",
                &format!("#SBATCH --array=1-{tasks}\n#SBATCH --output=shard-%a.log\n{cpus}"),
                shard,
            ),
            script("merge", "#SBATCH --output=merge.log\n", format!("merge {shards}--out ../..")),
        ]
    }

    /// What would be submitted.
    pub fn describe(&self) -> String {
        let options: String =
            self.options.iter().map(|option| shell::quote(option) + " ").collect();
        let each = SCRIPTS.iter().zip(self.scripts());
        each.map(|(name, script)| format!("\nsbatch {options}{name}, which is:\n{script}"))
            .collect()
    }

    pub fn submit(&self, pending: &Pending, mut folder: Folder) -> Result<(), Failure> {
        folder.reserve();
        std::fs::create_dir_all(&self.place).map_err(|error| {
            Failure::Failed(format!("cannot create {}: {error}", self.place.display()))
        })?;
        for (name, text) in
            SCRIPTS.into_iter().zip(self.scripts()).chain([(PLAN, self.plan.clone())])
        {
            folder
                .write(&format!("{}/{name}", self.within), text.as_bytes())
                .map_err(cannot_write)?;
        }
        for (index, shard) in (1..).zip(Shard::all(self.tasks)).filter(|_| pending.stored() > 0) {
            let own = Folder::claim(&self.place.join(format!("shard-{index}")))?;
            pending.hand_over(shard, &own).map_err(cannot_write)?;
        }
        // The merge needs the folder, and with sbatch's --wait it runs before this ends.
        let out = folder.path().to_owned();
        drop(folder);
        let array = self.sbatch(SCRIPTS[0], None)?;
        // Whatever becomes of the shards, so that the merge says which are missing.
        let merge = self.sbatch(SCRIPTS[1], Some(format!("--dependency=afterany:{array}")))?;
        terminal::print(&format!(
            "Submitted {} runs as the {} tasks of job {array}. Job {merge} merges them into {}.\nIts answer, and every log, will be in {}.\n",
            pending.missing(),
            self.tasks,
            out.display(),
            out.join(&self.within).display()
        ))
    }

    /// The job's id.
    fn sbatch(&self, script: &str, dependency: Option<String>) -> Result<String, Failure> {
        let mut sbatch = Command::new("sbatch");
        sbatch.arg("--parsable").args(self.options).args(dependency).arg(script);
        let output =
            sbatch.current_dir(&self.place).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.map_err(|error| {
            let remedy = "run this where Slurm's commands are on the PATH, or use --shard";
            Refusal::new(format!("cannot run sbatch: {error}"), remedy)
        })?;
        // Under --wait, it ends as its job did.
        let text = String::from_utf8_lossy(&output.stdout);
        let id = text.split([';', ' ', '\n']).rfind(|word| word.parse::<u64>().is_ok());
        id.map(str::to_owned).ok_or_else(|| {
            Failure::Failed(format!("sbatch did not take {script} ({})", output.status))
        })
    }
}
