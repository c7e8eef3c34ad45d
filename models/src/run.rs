//! A run from end to end: set-up and ageing with the clock off, then warm-up and the measured part.

use std::cell::{Cell, RefCell};
use std::fmt;

use pgsim_core::{Executor, Seed, Sim};
use pgsim_workload::{Refusal, Settings};

use crate::accounts::Ledger;
use crate::hardware::{Machine, Task, Timing};
use crate::layered::Share;
use crate::params::{CacheStart, Load, Parameters};
use crate::pgbench::{self, Benchmark, Crew, Log, LogSink, Prepared};
use crate::postgres::{Backend, Database, Server};
use crate::report::Measurement;
use crate::timeline::Observer;
use crate::trace::Recorder;
use crate::{Outcome, Scenario};

/// Why a simulation has no outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Refused(Refusal),
    /// The run itself failed, as it would have on a real server, or it stalled.
    Failed(String),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Failed(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Failure {}

/// How far a simulation has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub phase: &'static str,
    /// Of this phase, from 0 to 1.
    pub fraction: f64,
}

impl Progress {
    pub(crate) const WARMING_UP: &str = "warming up";
    pub(crate) const RUNNING: &str = "running";
}

/// Lets any process report progress.
pub struct Reporter<'a>(RefCell<&'a mut dyn FnMut(Progress)>);

impl Reporter<'_> {
    pub fn report(&self, phase: &'static str, fraction: f64) {
        self.0.borrow_mut()(Progress { phase, fraction: fraction.min(1.0) });
    }
}

pub fn simulate(
    scenario: &Scenario,
    progress: &mut dyn FnMut(Progress),
) -> Result<Outcome, Failure> {
    Start::prepare(scenario, progress)?.run(scenario, progress)
}

/// A database that has been set up and aged. It serves every scenario with the same
/// [start key](Scenario::start_key).
#[derive(Clone)]
pub struct Start {
    pub(crate) database: Database,
    pgbench: Prepared,
}

fn machine<'s>(sim: &'s Sim, scenario: &Scenario, clock_on: bool) -> Machine<'s> {
    let Parameters { options, profile, footprint, costs, .. } = &scenario.parameters;
    let timing = Timing { clock_on, measure_from: options.warmup.0, quantum: options.quantum };
    Machine::new(sim, profile, footprint, costs, scenario.backends(), timing, Seed(options.seed))
}

/// Runs the processes to their end, and explains a run that stopped short.
fn finish(executor: Executor<'_>, server: &Server<'_>, seed: u64) -> Result<(), Failure> {
    let stalled =
        executor.run().err().map(|stalled| Failure::Failed(format!("{stalled}\n  (seed {seed})")));
    server.failure().or(stalled).map_or(Ok(()), Err)
}

impl Start {
    pub fn prepare(
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Self, Failure> {
        let (parameters, reporter) = (&scenario.parameters, Reporter(RefCell::new(progress)));
        let (sim, ledger) = (Sim::new(), Ledger::default());
        let machine = machine(&sim, scenario, false);
        let database = Database::new(&parameters.settings, &parameters.features);
        let watcher = |phase, fraction| reporter.report(phase, fraction);
        let mut server = Server::new(&machine, database, &parameters.features, 1, false);
        server.watcher = Some(&watcher);
        server.memory_limit = parameters.options.memory;
        let random = Seed(scenario.seed()).stream("set-up", 0);
        let backend = Backend::new(&server, Task::new(&machine, &ledger, "set-up".into()), random);
        let prepared = Cell::new(None);
        let mut executor = Executor::new(&sim);
        executor.spawn(backend.process(), async {
            match pgbench::prepare(&backend, scenario, &reporter).await {
                Ok(done) => prepared.set(Some(done)),
                Err(failure) => server.fail(failure),
            }
        });
        finish(executor, &server, scenario.seed())?;
        let pgbench = prepared.take().expect("the set-up ran to its end");
        drop(backend);
        let mut database = server.database.into_inner();
        database.bulk().for_each(Share::share);
        Ok(Self { database, pgbench })
    }

    pub fn run(
        self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, Failure> {
        self.run_and_keep(scenario, progress).map(|(outcome, _)| outcome)
    }

    /// Also gives `log` the lines that `-l` asks for.
    pub fn run_and_log(
        self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
        log: LogSink<'_>,
    ) -> Result<Outcome, Failure> {
        self.play(scenario, progress, Some(log), None).map(|(outcome, _)| outcome)
    }

    /// Also lets `recorder` watch, which changes nothing.
    pub fn run_and_record(
        self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
        log: Option<LogSink<'_>>,
        recorder: &Recorder,
    ) -> Result<Outcome, Failure> {
        self.play(scenario, progress, log, Some(recorder)).map(|(outcome, _)| outcome)
    }

    /// Also returns the database as the run left it.
    pub fn run_and_keep(
        self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(Outcome, Database), Failure> {
        self.play(scenario, progress, None, None)
    }

    fn play(
        mut self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
        log: Option<LogSink<'_>>,
        recorder: Option<&Recorder>,
    ) -> Result<(Outcome, Database), Failure> {
        let (Parameters { options, features, .. }, sim) = (&scenario.parameters, Sim::new());
        let connections = scenario.backends() + options.idle;
        check_connections(&self.database.settings, connections)?;
        self.database.bulk().for_each(|part| _ = part.reclaim());
        self.database.fill_log_buffers(features);
        match options.cache_start {
            CacheStart::Setup => {}
            CacheStart::Warm => self.database.prewarm(),
            CacheStart::Cold => self.database.empty_buffers(),
        }
        if log.is_none() && scenario.workload.report.log.is_some() {
            self.database.note("-l has no effect: only `pgsim bench` writes logs");
        }
        if recorder.is_none() && scenario.workload.report.trace.is_some() {
            self.database.note("only `pgsim bench` heeds --trace, --deadlocks and --explain");
        }
        let mut machine = machine(&sim, scenario, true);
        machine.recorder = recorder;
        let os_cache_is_warm = options.cache_start != CacheStart::Cold;
        let mut server =
            Server::new(&machine, self.database, features, connections, os_cache_is_warm);
        server.lwlocks.tune(&scenario.parameters.locks);
        let reporter = Reporter(RefCell::new(progress));
        let report = |phase, fraction| reporter.report(phase, fraction);
        // One for each load's backends, and the last for every other process.
        let ledgers: Vec<_> = (0..=scenario.loads.len()).map(|_| Ledger::default()).collect();
        let outcome = run_processes(scenario, &server, &ledgers, &self.pgbench, &report, log)?;
        Ok((outcome, server.database.into_inner()))
    }
}

fn run_processes<'m>(
    scenario: &Scenario,
    server: &'m Server<'m>,
    ledgers: &'m [Ledger],
    prepared: &Prepared,
    report: &dyn Fn(&'static str, f64),
    log: Option<LogSink<'_>>,
) -> Result<Outcome, Failure> {
    let (Scenario { loads, parameters, .. }, sim) = (scenario, server.machine.sim);
    let other = &ledgers[loads.len()];
    let crew = |(load, ledger): (&Load, _)| Crew::new(server, load, ledger, other);
    let crews: Vec<_> = loads.iter().zip(ledgers).map(crew).collect();
    let helper = |(number, role): (u32, crate::postgres::background::Role)| {
        let random = Seed(scenario.seed()).stream("SQL", (u32::MAX - number).into());
        (Backend::new(server, Task::new(server.machine, other, role.name().into()), random), role)
    };
    let helpers: Vec<_> = (1..).zip(server.background.roles()).map(helper).collect();
    let mut benchmarks = (loads.iter().zip(&crews))
        .map(|(load, crew)| Benchmark::new(load, crew, prepared, report))
        .collect::<Result<Vec<_>, _>>()?;
    benchmarks[0].log = log.and_then(|sink| Log::new(&loads[0], &scenario.workload.report, sink));
    let benchmarks = &benchmarks[..];
    let observer =
        Observer { server, benchmarks, release: parameters.release, seen: RefCell::default() };
    let observing = sim.process("the observer");
    observing.advance(parameters.options.warmup.0);

    let mut executor = Executor::new(sim);
    executor.spawn_background(&observing, observer.run(&observing));
    benchmarks.iter().for_each(|benchmark| benchmark.spawn(&mut executor));
    for (helper, role) in &helpers {
        executor.spawn_background(helper.process(), role.play(helper));
    }
    let recorder = server.machine.recorder;
    recorder.inspect(|it| it.begin(&server.database.borrow(), &crews));
    let finished = finish(executor, server, scenario.seed());
    recorder.inspect(|it| it.end(&server.database.borrow(), sim.now()));
    finished?;
    Ok(Measurement { scenario, server, benchmarks, ledgers, seen: observer.seen.take() }.outcome())
}

impl Scenario {
    /// Refuses now what the server would refuse once the clients connect.
    pub fn check_connections(&self) -> Result<(), Failure> {
        check_connections(&self.parameters.settings, self.backends() + self.parameters.options.idle)
    }
}

fn check_connections(settings: &Settings, wanted: u32) -> Result<(), Failure> {
    let limit = settings.integer("max_connections").unwrap_or(0);
    if i64::from(wanted) <= limit {
        return Ok(());
    }
    let message = format!(
        "sorry, too many clients already: {wanted} connections, and max_connections is {limit}"
    );
    Err(Refusal::new(message, format!("add --set conf.max_connections={wanted}")).into())
}
