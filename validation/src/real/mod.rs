//! A `bench` command line, run on a throwaway real server.
//!
//! The steps are the simulation's: `--init`, `--setup`, a checkpoint, pgbench's vacuum, ageing,
//! warm-up and the measured part. The answer has the shape of `bench --json`, less what a server
//! cannot tell.

mod counters;
mod inputs;
mod pgbench;
mod report;
mod settings;
mod setup;
mod waits;
mod wal;

use std::io;
use std::time::Instant;

pub use inputs::Inputs;
pub(crate) use pgbench::Length;
use pgsim_models::{CacheStart, Failure, Outcome, Scenario};
use pgsim_workload::{Assignment, Position, Refusal, Workload};
pub(crate) use report::Report;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Installation, Running, Server};

/// Parameters that need a program or a driver that `measure` does not have.
const ONLY_SIMULATED: [&str; 2] = ["group.", "event."];

/// One workload, for the simulator and for the real server alike.
#[derive(Debug)]
pub struct Bench {
    inputs: Inputs,
    scenario: Scenario,
    installation: Installation,
}

impl Bench {
    /// The release is the installation's. Refuses what that could not run as it is simulated.
    pub fn new(inputs: Inputs, installation: &Installation) -> Result<Self, Refusal> {
        let position = Position::new("--bindir", 0);
        let release = Assignment::new("postgres", installation.release.name(), &position);
        let scenario = Scenario::new(&inputs.workload, &[release])?;
        let has_pool = scenario.parameters().options.pool > 0;
        let is_only_simulated = |it: &&Assignment| {
            ONLY_SIMULATED.iter().any(|prefix| it.name.starts_with(prefix))
                || (has_pool && it.name == "pgbench.pool")
        };
        if let Some(found) = inputs.workload.assignments.iter().find(is_only_simulated) {
            let message = format!("{}: the real run is one pgbench and nothing else", found.name);
            let remedy = "leave it out, or simulate it with `pgsim bench`";
            return Err(Refusal::new(message, remedy).at(&found.position));
        }
        if inputs.workload.report.trace.is_some() {
            let remedy = "give --trace, --deadlocks and --explain to `pgsim bench`";
            return Err(Refusal::new("a real run has no trace", remedy));
        }
        let bench = Self { inputs, scenario, installation: installation.clone() };
        bench.check_flags()?;
        Ok(bench)
    }

    pub fn workload(&self) -> &Workload {
        &self.inputs.workload
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// Runs it on a new cluster. `simulated` is its simulation, which has shown that the input is
    /// sound, and says how much there will be to log. `progress` hears a phase and its share done.
    pub fn measure(
        &self,
        simulated: &Outcome,
        progress: &mut dyn FnMut(&'static str, f64),
    ) -> Result<Value, Failure> {
        let options = &self.scenario.parameters().options;
        progress("setting up the real server", 0.0);
        let cluster = self.create_cluster().map_err(failed)?;
        let mut server = cluster.start().map_err(failed)?;
        self.set_up(&server)?;
        if options.age > 0 {
            progress("ageing the real server", 0.0);
            self.run(&server, Length::Ageing(options.age)).map_err(failed)?;
        }
        match options.cache_start {
            CacheStart::Setup => {}
            CacheStart::Warm => setup::prewarm(&server).map_err(failed)?,
            CacheStart::Cold => server = setup::restart_cold(server, &cluster).map_err(failed)?,
        }
        self.observe(&server, simulated, progress).map_err(failed)
    }

    /// The warm-up, and the measured part between two readings of the counters.
    fn observe(
        &self,
        server: &Server<'_>,
        simulated: &Outcome,
        progress: &mut dyn FnMut(&'static str, f64),
    ) -> io::Result<Value> {
        let (options, release) = (&self.scenario.parameters().options, self.installation.release);
        let idle = (0..options.idle).map(|_| server.connect()).collect::<io::Result<Vec<_>>>()?;
        if let seconds @ 1.. = options.warmup.0.seconds() as u64 {
            progress("warming up the real server", 0.0);
            self.run(server, Length::Seconds(seconds))?;
        }
        wal::keep(server, release)?;
        let before = counters::Reading::take(server, release, idle.len())?;

        let mut waits = waits::Sampler::new(server, release)?;
        let (mut command, began) = (self.measured_pgbench(server, simulated)?, Instant::now());
        let printed = Running::start(&mut command)?.finish(|| {
            let share = began.elapsed().as_secs_f64() / simulated.seconds.max(1.0);
            progress("running on the real server", share.min(1.0));
            waits.sample()
        })?;
        let report = Report::read(printed, options.connect)?;
        let waits = waits.finish(f64::from(options.clients) * report.seconds());

        progress("reading the real server's counters", 0.0);
        let after = counters::Reading::take(server, release, idle.len())?;
        let mut notes = self.notes();
        let mut real = report.to_json(simulated, server.cluster().home())?;
        let wal = wal::between(server, release, &before, &after, &mut notes)?;
        let checkpoints = wal.as_ref().and_then(wal::Tally::checkpoints);
        let parts = [
            ("checkpoints", Some(json!(checkpoints.unwrap_or(after.checkpoints_since(&before))))),
            ("wal", wal.map(|wal| wal.to_json(report.transactions, report.seconds()))),
            ("relations", Some(after.relations_since(&before))),
            ("sort", counters::sort(server, self.workload())?),
            ("wait_events", Some(json!(waits))),
            ("lwlocks", Some(json!({}))),
            ("cpu", Some(json!({}))),
            ("notes", Some(json!(notes))),
            ("run", Some(json!(simulated.run))),
        ];
        for (name, part) in parts {
            part.into_iter().for_each(|part| real[name] = part);
        }
        real["run"]["hardware"] = json!("this machine");
        real["run"]["server"] = json!(self.installation.version);
        Ok(real)
    }

    fn notes(&self) -> Vec<String> {
        let (settings, workload) = (&self.scenario.parameters().settings, self.workload());
        let is_patch = |name: &&str| name.starts_with("feature.") || name.starts_with("lock.");
        let patches = workload.assignments.iter().map(|it| it.name.as_str()).filter(is_patch);
        let lists = [
            ("only the simulation has", patches.collect::<Vec<_>>()),
            (
                "kept from the real server, since they reach outside it",
                settings::withheld(settings),
            ),
        ];
        let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
        let mut notes: Vec<_> =
            lists.map(|(what, names)| format!("{what}: {}", names.join(", "))).collect();
        if self.scenario.parameters().options.connect {
            notes.push(
                "the real latencies leave out connecting, and the simulated include it".into(),
            );
        }
        notes
    }

    pub(crate) fn create_cluster(&self) -> io::Result<Cluster> {
        let parameters = self.scenario.parameters();
        let connections = parameters.options.clients + parameters.options.idle;
        let conf = settings::conf(&parameters.settings, connections);
        let flags = settings::initdb_flags(&parameters.settings);
        Cluster::create_with(&self.installation.bindir, &conf, flags)
    }
}

pub(crate) fn failed(error: io::Error) -> Failure {
    Failure::Failed(error.to_string())
}
