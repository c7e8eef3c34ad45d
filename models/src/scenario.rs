//! One simulation's inputs, checked and complete.

use std::fmt::Write as _;
use std::hash::Hasher;
use std::sync::Arc;

use pgsim_core::Nanos;
use pgsim_workload::{Assignment, Refusal, Workload};

use crate::Progress;
use crate::params::{Load, Parameters};
use crate::pgbench::Program;
use crate::postgres::config::MODELLED;
use crate::postgres::session::Protocol;
use crate::postgres::xact::{self, SERIALIZABLE_NOTE};
use crate::timeline::MAX_INTERVALS;

/// In all groups together. Each may take three of the simulation's million processes.
const MAX_CLIENTS: u32 = 300_000;

/// Names, and prefixes of names, that only matter once the clock is on. No `conf.*` can be among
/// them, because a start carries its settings with it.
const TIMED_ONLY: &[&str] = &[
    "cache.start",
    "cost.",
    "engine.quantum",
    "event.",
    "feature.buffer_partitions",
    "feature.buffer_pin_cas",
    "feature.clog_buffers",
    "feature.clog_group_update",
    "feature.fast_path_",
    "feature.generation_blocks_grow",
    "feature.lock_partitions",
    "feature.lwlock_",
    "feature.multixact_member_buffers",
    "feature.multixact_offset_buffers",
    "feature.partitioned_freelists",
    "feature.pgxact_padding",
    "feature.procarray_group_clear",
    "feature.snapshot_",
    "feature.sort_",
    "feature.subtrans_buffers",
    "feature.wal_crc_bytewise",
    "feature.wal_insert_locks",
    "footprint.",
    "group.",
    "hardware",
    "lock.",
    "pgbench.clients",
    "pgbench.connect",
    "pgbench.idle",
    "pgbench.jobs",
    "pgbench.latency_limit",
    "pgbench.pool",
    "pgbench.progress",
    "pgbench.rate",
    "pgbench.time",
    "pgbench.transactions",
    "warmup",
];

#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) workload: Arc<Workload>,
    pub(crate) parameters: Parameters,
    /// The command line's clients, then any others.
    pub(crate) loads: Vec<Load>,
    pub(crate) notes: Vec<String>,
    /// The assignments that shape the set-up and the ageing.
    untimed: Vec<(String, String)>,
}

impl Scenario {
    /// `overrides` are applied after the workload's own assignments.
    pub fn new(workload: &Workload, overrides: &[Assignment]) -> Result<Self, Refusal> {
        let assignments: Vec<&Assignment> = workload.assignments.iter().chain(overrides).collect();
        let mut parameters = Parameters::resolve(workload, &assignments)?;
        let last = |name: &str| assignments.iter().rposition(|assignment| assignment.name == name);
        if last("pgbench.transactions") > last("pgbench.time") {
            parameters.options.time.0 = Nanos::ZERO;
        }
        if let Some(position) =
            last("init.scale").or(last("init.fillfactor")).filter(|_| workload.init.is_none())
        {
            let Assignment { name, position, .. } = assignments[position];
            let remedy = "add --init to make them; a set-up of your own can read var.NAME as :NAME";
            return Err(Refusal::new(
                format!("{name} is for pgbench's own tables, and this run makes none"),
                remedy,
            )
            .at(position));
        }
        let is_untimed = |assignment: &&&Assignment| {
            !TIMED_ONLY.iter().any(|prefix| assignment.name.starts_with(prefix))
        };
        let untimed = assignments
            .iter()
            .filter(is_untimed)
            .map(|it| (it.name.clone(), it.value.clone()))
            .collect();
        let mut scenario = Self {
            workload: Arc::new(workload.clone()),
            loads: Load::all(workload, &parameters, &assignments)?,
            parameters,
            notes: workload.notes.clone(),
            untimed,
        };
        scenario.check()?;
        scenario.note_what_has_no_effect();
        Ok(scenario)
    }

    fn check(&self) -> Result<(), Refusal> {
        let Parameters { options, settings, profile, features, .. } = &self.parameters;
        settings.check_start()?;
        xact::check_buffers(features, settings)?;
        for Load { scripts, options, .. } in &self.loads {
            let mut chosen = scripts.iter().filter(|script| script.weight > 0);
            chosen.try_for_each(|it| it.check_sending(options.protocol == Protocol::Simple))?;
        }
        let buffer_bytes = settings.bytes("shared_buffers").unwrap_or(0);
        let (message, remedy) = if buffer_bytes > profile.ram.0 {
            let (wanted, ram) = (buffer_bytes >> 20, profile.ram.0 >> 20);
            (
                format!(
                    "shared_buffers ({wanted} MB) is larger than the machine's memory ({ram} MB)"
                ),
                "lower conf.shared_buffers or raise hardware.ram",
            )
        } else if options.max_tries == 0
            && options.time.0 == Nanos::ZERO
            && options.latency_limit.0 == Nanos::ZERO
        {
            (
                "an unlimited number of tries needs a limit on time".into(),
                "add -T or -L, or give --max-tries a number",
            )
        } else if self
            .loads
            .iter()
            .map(|load| load.options.clients.max(load.connections()))
            .sum::<u32>()
            > MAX_CLIENTS
        {
            (format!("the run would have over {MAX_CLIENTS} clients"), "use fewer")
        } else if options.progress.0 > Nanos::ZERO
            && options.time.0.0 / options.progress.0.0 > MAX_INTERVALS
        {
            (
                format!("the timeline would have over {MAX_INTERVALS} intervals"),
                "give -P a longer interval",
            )
        } else {
            return Ok(());
        };
        Err(Refusal::new(message, remedy))
    }

    fn note_what_has_no_effect(&mut self) {
        let (settings, features) = (&self.parameters.settings, &self.parameters.features);
        for late in self.loads.extract_if(1.., |load| load.start >= load.stop) {
            self.notes
                .push(format!("\"{}\" is left out: the run ends before it begins", late.name));
        }
        let ignored: Vec<&str> =
            settings.changed().filter(|name| !MODELLED.contains(name)).collect();
        if !ignored.is_empty() {
            self.notes.push(format!("settings accepted without effect: {}", ignored.join(", ")));
        }
        let notes = [
            (
                settings.text("wal_level") == Some("logical"),
                "wal_level = logical is counted as replica, which writes less",
            ),
            (
                settings.text("default_transaction_isolation") == Some("serializable"),
                SERIALIZABLE_NOTE,
            ),
            (
                !features.warm && (features.warm_chain_conversion || !features.warm_pointer_hints),
                "WARM's chain conversion and pointer hints have no effect without feature.warm",
            ),
        ];
        self.notes.extend(
            notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| (*note).to_owned()),
        );
    }

    /// Every parameter's final value, for running the same workload on a real server.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    pub fn seed(&self) -> u64 {
        self.parameters.options.seed
    }

    /// How much of the warm-up and the measured part together is behind a run that reports `progress`.
    pub fn fraction_done(&self, progress: Progress) -> f64 {
        let options = &self.parameters.options;
        let (warmup, time) = (options.warmup.0.seconds(), options.time.0.seconds());
        let warmup_share = if time > 0.0 { warmup / (warmup + time) } else { 0.0 };
        match progress.phase {
            Progress::WARMING_UP => warmup_share * progress.fraction,
            Progress::RUNNING => warmup_share + (1.0 - warmup_share) * progress.fraction,
            _ => 0.0,
        }
    }

    /// The connections that are not idle.
    pub(crate) fn backends(&self) -> u32 {
        self.loads.iter().map(Load::connections).sum()
    }

    pub(crate) fn has_builtin_script(&self) -> bool {
        self.loads.iter().any(Load::has_builtin_script)
    }

    /// How many clients take turns during the ageing. Where it cannot matter, one stands for all.
    pub(crate) fn ageing_clients(&self) -> u32 {
        let is_personal =
            Program::tells_clients_apart(&self.workload.scripts, &self.parameters.variables);
        if is_personal && self.parameters.options.age > 0 {
            self.parameters.options.clients
        } else {
            1
        }
    }

    /// Scenarios with equal keys can share one [`Start`](crate::Start).
    pub fn start_key(&self) -> String {
        struct Digest(rustc_hash::FxHasher);
        impl std::fmt::Write for Digest {
            fn write_str(&mut self, text: &str) -> std::fmt::Result {
                self.0.write(text.as_bytes());
                Ok(())
            }
        }
        let mut files = Digest(rustc_hash::FxHasher::default());
        let Workload { init, setup, scripts, .. } = &*self.workload;
        let counts_branches = self.has_builtin_script();
        write!(files, "{init:?} {setup:?} {scripts:?} {counts_branches}")
            .expect("hashing cannot fail");
        format!("{:016x} {} {:?}", files.0.finish(), self.ageing_clients(), self.untimed)
    }
}
