//! A run from end to end: set-up and ageing with the clock off, then warm-up and the measured part.

use std::cell::{Cell, RefCell};
use std::fmt;

use pgsim_core::{Executor, Nanos, Seed, Sim};
use pgsim_workload::Refusal;

use crate::accounts::{Ledger, WaitEvent, add};
use crate::hardware::{Machine, Task, Timing};
use crate::params::{CacheStart, Parameters};
use crate::pgbench::{self, Benchmark, Prepared};
use crate::postgres::database::Counters;
use crate::postgres::{Backend, Database, Server};
use crate::report::Measurement;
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

fn machine<'s>(sim: &'s Sim, parameters: &Parameters, clock_on: bool) -> Machine<'s> {
    let Parameters { options, profile, footprint, costs, .. } = parameters;
    let timing = Timing { clock_on, measure_from: options.warmup.0, quantum: options.quantum };
    Machine::new(sim, profile, footprint, costs, options.clients, timing, Seed(options.seed))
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
        let machine = machine(&sim, parameters, false);
        let database = Database::new(&parameters.settings, &parameters.features);
        let watcher = |phase, fraction| reporter.report(phase, fraction);
        let mut server = Server::new(&machine, database, &parameters.features, 1, false);
        server.watcher = Some(&watcher);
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
        Ok(Self { database: server.database.into_inner(), pgbench })
    }

    pub fn run(
        self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Outcome, Failure> {
        self.run_and_keep(scenario, progress).map(|(outcome, _)| outcome)
    }

    /// Also returns the database as the run left it.
    pub fn run_and_keep(
        mut self,
        scenario: &Scenario,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(Outcome, Database), Failure> {
        let (parameters, reporter) = (&scenario.parameters, Reporter(RefCell::new(progress)));
        let (options, seed) = (&parameters.options, Seed(scenario.seed()));
        check_connections(&self.database, options.clients)?;
        match options.cache_start {
            CacheStart::Setup => {}
            CacheStart::Warm => self.database.prewarm(),
            CacheStart::Cold => self.database.empty_buffers(),
        }
        let (sim, backend_ledger, other_ledger) =
            (Sim::new(), Ledger::default(), Ledger::default());
        let machine = machine(&sim, parameters, true);
        let os_cache_is_warm = options.cache_start != CacheStart::Cold;
        let server = Server::new(
            &machine,
            self.database,
            &parameters.features,
            options.clients,
            os_cache_is_warm,
        );
        let connect = |ledger, name, n: u32| {
            Backend::new(&server, Task::new(&machine, ledger, name), seed.stream("SQL", n.into()))
        };
        let backends: Vec<_> = (0..options.clients)
            .map(|n| connect(&backend_ledger, format!("client {n}"), n))
            .collect();
        let threads: Vec<_> = (0..options.jobs.min(options.clients))
            .map(|n| Task::new(&machine, &other_ledger, format!("pgbench thread {n}")))
            .collect();
        let roles = server.background.roles();
        let helpers: Vec<_> = (1..)
            .zip(&roles)
            .map(|(n, role)| connect(&other_ledger, role.name().into(), u32::MAX - n))
            .collect();
        let observer = sim.process("the end of the warm-up");
        let benchmark = Benchmark::new(scenario, &self.pgbench, &backends, &reporter)?;
        let pages_before = RefCell::new(Vec::new());

        let mut executor = Executor::new(&sim);
        observer.advance(options.warmup.0);
        executor.spawn(&observer, async {
            drop(pages_before.replace(reset_counters(&mut server.database.borrow_mut())))
        });
        benchmark.spawn(&mut executor, &threads);
        for (helper, role) in helpers.iter().zip(roles) {
            executor.spawn_background(helper.process(), role.play(helper));
        }
        finish(executor, &server, scenario.seed())?;

        // A client that finished early was idle until the last one did.
        let exits = || backends.iter().map(|backend| backend.now().max(options.warmup.0));
        let end = exits().max().unwrap_or(Nanos::ZERO);
        exits().for_each(|exit| add(&backend_ledger.waits[WaitEvent::Idle as usize], end - exit));
        let (ledgers, pages_before) = ([&backend_ledger, &other_ledger], pages_before.take());
        let outcome = Measurement {
            scenario,
            server: &server,
            benchmark: &benchmark,
            ledgers,
            pages_before,
            length: end - options.warmup.0,
        }
        .outcome();
        drop((benchmark, helpers));
        drop(backends);
        Ok((outcome, server.database.into_inner()))
    }
}

fn check_connections(database: &Database, clients: u32) -> Result<(), Failure> {
    let limit = database.settings.integer("max_connections").unwrap_or(0);
    if i64::from(clients) <= limit {
        return Ok(());
    }
    let message = format!(
        "sorry, too many clients already: {clients} clients, and max_connections is {limit}"
    );
    Err(Refusal::new(message, format!("add --set conf.max_connections={clients}")).into())
}

/// Starts the measured part, and returns each relation's size.
fn reset_counters(database: &mut Database) -> Vec<u32> {
    database.wal.reset_counters();
    database.last_sort = Default::default();
    database.relations.iter_mut().for_each(|relation| relation.counters = Counters::default());
    database.relations.iter().map(|relation| relation.blocks()).collect()
}
