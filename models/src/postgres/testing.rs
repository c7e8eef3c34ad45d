//! A server for unit tests.

use pgsim_core::{Executor, Nanos, Seed, Sim};
use pgsim_workload::{Assignment, Position, Workload};

use super::{Backend, Database, Server};
use crate::accounts::Ledger;
use crate::hardware::{Machine, Task, Timing};
use crate::params::Parameters;

/// A release's parameters, with some set by name.
pub fn parameters(release: &str, changes: &[(&str, &str)]) -> Parameters {
    let assign =
        |(name, value): &(&str, &str)| Assignment::new(*name, *value, &Position::new("", 0));
    let assignments: Vec<_> = [("postgres", release)].iter().chain(changes).map(assign).collect();
    Parameters::resolve(&Workload::default(), &assignments.iter().collect::<Vec<_>>()).unwrap()
}

/// Runs `body` as the only backend, and returns the database as it was left.
pub fn with_backend(
    parameters: &Parameters,
    database: Database,
    clock_on: bool,
    body: impl AsyncFnOnce(&Backend<'_>),
) -> Database {
    let Parameters { profile, footprint, costs, features, .. } = parameters;
    let (sim, ledger) = (Sim::new(), Ledger::default());
    let timing = Timing { clock_on, measure_from: Nanos::ZERO, quantum: Nanos::ZERO };
    let machine = Machine::new(&sim, profile, footprint, costs, 1, timing, Seed(7));
    let server = Server::new(&machine, database, features, 1, true);
    let task = Task::new(&machine, &ledger, "a test".into());
    let me = Backend::new(&server, task, Seed(7).stream("a test", 0));
    let mut executor = Executor::new(&sim);
    executor.spawn(me.process(), async {
        me.start().await;
        body(&me).await;
        me.exit().await;
    });
    executor.run().unwrap();
    drop(me);
    server.database.into_inner()
}
