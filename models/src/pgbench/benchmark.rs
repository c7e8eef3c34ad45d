//! The timed part of a run, for one pgbench: its threads, its connections and what they count.

use std::cell::{Cell, RefCell};

use pgsim_core::{Executor, Nanos};
use pgsim_workload::Refusal;

use super::connections::Connections;
use super::log::Log;
use super::prepare::Prepared;
use super::program::Program;
use super::tally::{Ended, Tally};
use super::thread::Thread;
use crate::accounts::{Ledger, Reading, add};
use crate::hardware::Task;
use crate::outcome::{self, Outcome};
use crate::params::{Load, Role};
use crate::postgres::{Backend, Horizon, Server};
use crate::{Failure, Progress};

const TRANSACTIONS_BETWEEN_REPORTS: u64 = 256;

pub(super) fn horizon(load: &Load) -> Horizon {
    let at = load.options.warmup.0 + load.options.time.0 + Horizon::MARGIN;
    Horizon { at, is_awaited: load.role == Role::Main }
}

/// The processes of one [`Load`].
pub struct Crew<'m> {
    /// The backends' time.
    pub ledger: &'m Ledger,
    pub backends: Vec<Backend<'m>>,
    pub threads: Vec<Task<'m>>,
    /// Under `-C`, what is left of each client's last backend while that exits.
    pub leavers: Vec<Task<'m>>,
}

impl<'m> Crew<'m> {
    /// The time of all but the backends goes to `other`.
    pub fn new(server: &'m Server<'m>, load: &Load, ledger: &'m Ledger, other: &'m Ledger) -> Self {
        let task =
            |ledger, kind, number| Task::new(server.machine, ledger, load.label(kind, number));
        let backend = |number: u32| {
            let kind = if load.is_pooled() { "pooled connection" } else { "client" };
            let random = pgsim_core::Seed(load.options.seed).stream("SQL", number.into());
            let backend = Backend::new(server, task(ledger, kind, number), random);
            backend.horizon.set(horizon(load));
            backend
        };
        let leavers = if load.reconnects() { load.connections() } else { 0 };
        Self {
            ledger,
            backends: (0..load.connections()).map(backend).collect(),
            threads: (0..load.threads())
                .map(|n| task(other, "pgbench thread", n).among_clients())
                .collect(),
            leavers: (0..leavers).map(|n| task(other, "exiting backend", n)).collect(),
        }
    }
}

pub struct Benchmark<'a, 'm> {
    pub load: &'a Load,
    pub crew: &'a Crew<'m>,
    pub(super) prepared: &'a Prepared,
    pub(super) program: Program<'a>,
    pub(super) connections: Connections<'a, 'm>,
    pub(super) tally: RefCell<Tally>,
    pub log: Option<Log<'a>>,
    /// Transactions that are over, with those of the warm-up and without.
    seen: Cell<u64>,
    ended: Cell<u64>,
    report: &'a dyn Fn(&'static str, f64),
}

impl<'a, 'm> Benchmark<'a, 'm> {
    pub fn new(
        load: &'a Load,
        crew: &'a Crew<'m>,
        prepared: &'a Prepared,
        report: &'a dyn Fn(&'static str, f64),
    ) -> Result<Self, Failure> {
        let mut program = Program::compile(&crew.backends[0], &load.scripts, &load.variables)?;
        let declared = program.least_declared_cpu().0.saturating_mul(load.options.transactions);
        if load.stop == Nanos::NEVER && Nanos(declared) >= Horizon::MARGIN {
            let message = "the CPU time in the pgsim comments would take 365 days or more";
            return Err(Refusal::new(message, "shorten it, or lower -t").into());
        }
        program.may_stay_open = load.role == Role::Event;
        Ok(Self {
            load,
            crew,
            prepared,
            connections: Connections::new(load, crew),
            tally: RefCell::new(Tally::new(&program, load.options.progress.0 > Nanos::ZERO)),
            program,
            log: None,
            seen: Cell::new(0),
            ended: Cell::new(0),
            report,
        })
    }

    /// The run lasts as long as the command line's clients do, and waits for no others.
    pub fn spawn<'e>(&'e self, executor: &mut Executor<'e>) {
        let Crew { backends, threads, leavers, .. } = self.crew;
        for (number, backend) in backends.iter().enumerate() {
            self.start(executor, backend, self.connections.serve(number, &self.program));
        }
        for (number, task) in threads.iter().enumerate() {
            let mut thread = Thread::new(self, number);
            self.start(executor, task, async move {
                if let Err(failure) = thread.run().await {
                    backends[0].server.fail(failure);
                }
            });
        }
        for (number, task) in leavers.iter().enumerate() {
            executor.spawn_background(task.process(), self.connections.leave(number));
        }
    }

    fn start<'e>(
        &self,
        executor: &mut Executor<'e>,
        task: &Task<'_>,
        life: impl Future<Output = ()> + 'e,
    ) {
        match self.load.role {
            Role::Main => executor.spawn(task.process(), life),
            _ => executor.spawn_background(task.process(), life),
        }
    }

    /// Hears of each transaction that ends or is skipped. `counts` is false during the warm-up.
    pub(super) fn record(&self, thread: usize, ended: &Ended, counts: bool) {
        self.crew.threads[thread].trace(crate::trace::Event::Ends(ended));
        if counts {
            self.tally.borrow_mut().record(ended);
            self.log.iter().for_each(|log| log.record(thread, ended));
            add(&self.ended, 1);
        }
        add(&self.seen, 1);
        if self.seen.get().is_multiple_of(TRANSACTIONS_BETWEEN_REPORTS)
            && self.load.role == Role::Main
        {
            self.report_progress(ended.at);
        }
    }

    fn report_progress(&self, now: Nanos) {
        let options = &self.load.options;
        if now < options.warmup.0 {
            (self.report)(Progress::WARMING_UP, now.seconds() / options.warmup.0.seconds());
        } else if options.time.0 > Nanos::ZERO {
            (self.report)(
                Progress::RUNNING,
                (now - options.warmup.0).seconds() / options.time.0.seconds(),
            );
        } else {
            let all = options.transactions as f64 * f64::from(options.clients);
            (self.report)(Progress::RUNNING, self.ended.get() as f64 / all);
        }
    }

    /// When its last backend exited, or the end of the warm-up if that is later.
    pub fn end(&self) -> Nanos {
        self.crew.backends.iter().map(|it| it.now()).fold(self.load.options.warmup.0, Nanos::max)
    }

    /// Where its clients' time has gone, from the end of the warm-up until `now`.
    pub fn time_until(&self, now: Nanos) -> Reading {
        let mut reading = Reading::of(self.crew.ledger);
        self.crew.backends.iter().for_each(|backend| backend.bring_up_to(now, &mut reading));
        self.connections.as_clients_see_it(now, &mut reading);
        reading
    }

    /// What the clients have done since this was last called, `length` ago.
    pub fn take_interval(&self, length: Nanos) -> outcome::Clients {
        self.tally.borrow_mut().take_interval(length)
    }

    /// What they did in all, over the part of the measured time in which they ran.
    pub fn totals(&self) -> outcome::Clients {
        let Load { start, stop, options, .. } = self.load;
        self.tally.borrow().totals(stop.since(options.warmup.0.max(*start)))
    }

    /// For an event: when its script ended, if it did.
    pub fn last_success(&self) -> Option<Nanos> {
        self.tally.borrow().last_success
    }

    /// The clients' part of the outcome of a measured part this long.
    pub fn outcome(&self, length: Nanos) -> Outcome {
        let options = &self.load.options;
        let run = outcome::Run {
            scale: self.prepared.scale_for(self.load),
            protocol: options.protocol.name().to_owned(),
            clients: options.clients,
            jobs: self.load.threads(),
            transactions_per_client: (options.time.0 == Nanos::ZERO)
                .then_some(options.transactions),
            duration: options.time.0.seconds(),
            max_tries: options.max_tries,
            rate: Some(options.rate).filter(|rate| *rate > 0.0),
            latency_limit_ms: Some(options.latency_limit.0.millis()).filter(|limit| *limit > 0.0),
            pool: self.load.is_pooled().then_some(options.pool),
            seed: options.seed,
            ..outcome::Run::default()
        };
        Outcome { run, ..self.tally.borrow().outcome(&self.program, length) }
    }
}
