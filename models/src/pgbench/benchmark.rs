//! The timed part of a run: pgbench's threads, after `threadRun`, and the backends that answer them.
//!
//! As in pgbench, no transaction starts after `-T` has passed, and those under way are finished.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use pgsim_core::{Executor, Nanos, ProcessId, Seed, Stream};

use super::client::{Client, Need};
use super::exchange::Exchange;
use super::prepare::Prepared;
use super::program::Program;
use super::tally::Tally;
use crate::accounts::{Op, WaitEvent, add};
use crate::hardware::Task;
use crate::outcome::{Outcome, Run};
use crate::params::Options;
use crate::postgres::Backend;
use crate::run::Reporter;
use crate::{Failure, Scenario};

const TRANSACTIONS_BETWEEN_REPORTS: u64 = 4096;

/// The socket between a client and its backend.
#[derive(Default)]
struct Socket {
    exchange: Cell<Option<Box<Exchange>>>,
    thread: Cell<usize>,
}

/// The answers that one thread has yet to read, by client.
struct Inbox {
    process: Cell<ProcessId>,
    answered: RefCell<VecDeque<usize>>,
}

pub struct Benchmark<'a, 'm> {
    scenario: &'a Scenario,
    prepared: &'a Prepared,
    backends: &'a [Backend<'m>],
    program: Program<'a>,
    sockets: Vec<Socket>,
    inboxes: Vec<Inbox>,
    tally: RefCell<Tally>,
    ended: Cell<u64>,
    report: Box<dyn Fn(&'static str, f64) + 'a>,
}

impl<'a, 'm> Benchmark<'a, 'm> {
    pub fn new(
        scenario: &'a Scenario,
        prepared: &'a Prepared,
        backends: &'a [Backend<'m>],
        reporter: &'a Reporter<'_>,
    ) -> Result<Self, Failure> {
        let options = &scenario.parameters.options;
        let program = Program::compile(
            &backends[0],
            &scenario.workload.scripts,
            &scenario.parameters.variables,
        )?;
        let inbox = |_| Inbox { process: Cell::new(ProcessId(0)), answered: RefCell::default() };
        Ok(Self {
            scenario,
            prepared,
            backends,
            sockets: backends.iter().map(|_| Socket::default()).collect(),
            inboxes: (0..options.jobs.min(options.clients)).map(inbox).collect(),
            tally: RefCell::new(Tally::new(&program, options.progress.0)),
            program,
            ended: Cell::new(0),
            report: Box::new(|phase, fraction| reporter.report(phase, fraction)),
        })
    }

    fn options(&self) -> &'a Options {
        &self.scenario.parameters.options
    }

    pub fn spawn<'e>(&'e self, executor: &mut Executor<'e>, threads: &'e [Task<'m>]) {
        for (client, backend) in self.backends.iter().enumerate() {
            executor.spawn(backend.process(), self.serve(backend, client));
        }
        let mut first = 0;
        for (number, task) in threads.iter().enumerate() {
            let count = (self.backends.len() - first).div_ceil(threads.len() - number);
            self.inboxes[number].process.set(task.id());
            self.sockets[first..first + count].iter().for_each(|socket| socket.thread.set(number));
            let mut thread = Thread::new(self, task, number, first..first + count);
            executor.spawn(task.process(), async move {
                if let Err(failure) = thread.run().await {
                    self.backends[0].server.fail(failure);
                }
            });
            first += count;
        }
    }

    /// A backend's whole life. Being woken with nothing to read means that the client has gone.
    async fn serve(&self, me: &Backend<'m>, client: usize) {
        let socket = &self.sockets[client];
        me.start().await;
        loop {
            me.sleep(WaitEvent::ClientRead, None).await;
            let Some(mut exchange) = socket.exchange.take() else { break };
            exchange.serve(me, &self.program, self.options().protocol).await;
            me.sync().await;
            socket.exchange.set(Some(exchange));
            let inbox = &self.inboxes[socket.thread.get()];
            inbox.answered.borrow_mut().push_back(client);
            me.wake(inbox.process.get());
        }
        Box::pin(me.disconnect()).await;
        me.exit().await;
    }

    fn report_progress(&self, now: Nanos) {
        let options = self.options();
        if now < options.warmup.0 {
            (self.report)("warming up", now.seconds() / options.warmup.0.seconds());
        } else if options.time.0 > Nanos::ZERO {
            (self.report)("running", (now - options.warmup.0).seconds() / options.time.0.seconds());
        } else {
            (self.report)(
                "running",
                self.ended.get() as f64
                    / (options.transactions as f64 * f64::from(options.clients)),
            );
        }
    }

    pub fn outcome(&self, length: Nanos) -> Outcome {
        let (parameters, options) = (&self.scenario.parameters, self.options());
        let run = Run {
            postgres: parameters.release.to_string(),
            hardware: parameters.machine.clone(),
            scale: self.prepared.scale,
            protocol: options.protocol.name().to_owned(),
            clients: options.clients,
            jobs: self.inboxes.len() as u32,
            transactions_per_client: (options.time.0 == Nanos::ZERO)
                .then_some(options.transactions),
            seed: options.seed,
        };
        Outcome { run, ..self.tally.borrow().outcome(&self.program, length) }
    }
}

/// A client, and the transaction that it is in.
struct Seat {
    client: Client,
    script_choice: Stream,
    /// When the transaction was due, which under `-R` may be before it began.
    scheduled: Nanos,
    /// 0 until it has begun.
    tries: u32,
    /// Transactions that count towards `-t`.
    counted: u64,
}

struct Thread<'a, 'm> {
    benchmark: &'a Benchmark<'a, 'm>,
    me: &'a Task<'m>,
    inbox: &'a Inbox,
    first_client: usize,
    seats: Vec<Seat>,
    active: usize,
    timers: BinaryHeap<Reverse<(Nanos, usize)>>,
    /// Under `-R`: the latest turn that was given out, and the mean gap between turns.
    last_turn: Nanos,
    turn_gap: Option<Nanos>,
    turns: Stream,
    /// When `-T` has passed.
    deadline: Nanos,
}

impl<'a, 'm> Thread<'a, 'm> {
    fn new(
        benchmark: &'a Benchmark<'a, 'm>,
        me: &'a Task<'m>,
        number: usize,
        clients: std::ops::Range<usize>,
    ) -> Self {
        let options = benchmark.options();
        let seed = Seed(options.seed);
        let seat = |id: usize| {
            let variables =
                benchmark.prepared.variables(benchmark.scenario, &benchmark.program, id as u32);
            let client = Client::new(id as u32, variables, seed.stream("script", id as u64));
            Seat {
                client,
                script_choice: seed.stream("script choice", id as u64),
                scheduled: Nanos::ZERO,
                tries: 0,
                counted: 0,
            }
        };
        Self {
            benchmark,
            me,
            inbox: &benchmark.inboxes[number],
            first_client: clients.start,
            active: clients.len(),
            seats: clients.map(seat).collect(),
            timers: BinaryHeap::new(),
            last_turn: Nanos::ZERO,
            turn_gap: (options.rate > 0.0).then(|| {
                Nanos::from_seconds(benchmark.inboxes.len() as f64 / options.rate).max(Nanos(1))
            }),
            turns: seed.stream("turns", number as u64),
            deadline: if options.time.0 > Nanos::ZERO {
                options.warmup.0 + options.time.0
            } else {
                Nanos::NEVER
            },
        }
    }

    async fn run(&mut self) -> Result<(), Failure> {
        self.me.start().await;
        for seat in 0..self.seats.len() {
            self.schedule(seat);
        }
        while self.active > 0 {
            let next_timer = self.timers.peek().map_or(Nanos::NEVER, |timer| timer.0.0);
            let answered = self.inbox.answered.borrow_mut().pop_front();
            let seat = if let Some(client) = answered {
                self.me.work_part(Op::ClientStatement, 0.5, 0);
                self.seats[client - self.first_client].client.exchange =
                    self.benchmark.sockets[client].exchange.take();
                client - self.first_client
            } else if let Some(timer) =
                (next_timer <= self.me.now()).then(|| self.timers.pop()).flatten()
            {
                timer.0.1
            } else {
                self.me.sleep_until(WaitEvent::ClientRead, None, next_timer).await;
                continue;
            };
            self.drive(seat).await?;
            if self.me.is_overdue() {
                Box::pin(self.me.share_cpu()).await;
            }
        }
        self.me.exit().await;
        Ok(())
    }

    /// Takes a client as far as it can go without waiting.
    async fn drive(&mut self, seat: usize) -> Result<(), Failure> {
        let (me, benchmark) = (self.me, self.benchmark);
        let id = self.first_client + seat;
        if self.seats[seat].tries == 0 && !self.begin(seat) {
            self.active -= 1;
            me.sync().await;
            me.wake(benchmark.backends[id].id());
            return Ok(());
        }
        loop {
            let timed = |at, duration| {
                if me.is_measured() {
                    benchmark.tally.borrow_mut().command(at, duration);
                }
            };
            match self.seats[seat].client.advance(me, &benchmark.program, timed)? {
                Need::RoundTrip => {
                    me.work_part(Op::ClientStatement, 0.5, 1);
                    me.sync().await;
                    benchmark.sockets[id].exchange.set(self.seats[seat].client.exchange.take());
                    me.wake(benchmark.backends[id].id());
                }
                Need::Sleep(length) => self.timers.push(Reverse((me.now() + length, seat))),
                Need::Failed(_) if self.may_retry(seat) => {
                    self.seats[seat].tries += 1;
                    self.seats[seat].client.begin_again();
                    continue;
                }
                end => self.end(seat, end),
            }
            return Ok(());
        }
    }

    /// Whether a transaction that was due at `scheduled` and ends now belongs to the measured part.
    /// Under `-t` that is decided at its start, so that each client runs exactly its number.
    fn counts(&self, scheduled: Nanos) -> bool {
        if self.deadline < Nanos::NEVER {
            self.me.is_measured()
        } else {
            scheduled >= self.benchmark.options().warmup.0
        }
    }

    fn has_finished(&self, seat: usize) -> bool {
        if self.deadline < Nanos::NEVER {
            return self.me.now().max(self.seats[seat].scheduled) >= self.deadline;
        }
        self.seats[seat].counted >= self.benchmark.options().transactions
    }

    /// Gives a client the time of its next transaction: now, or under `-R` the thread's next turn.
    fn schedule(&mut self, seat: usize) {
        let (now, limit) = (self.me.now(), self.benchmark.options().latency_limit.0);
        self.seats[seat].scheduled = now;
        while let Some(gap) = self.turn_gap.filter(|_| !self.has_finished(seat)) {
            self.last_turn = (self.last_turn + self.turns.exponential(gap).min(Nanos::NEVER))
                .min(Nanos::NEVER / 2);
            self.seats[seat].scheduled = self.last_turn;
            if limit == Nanos::ZERO || self.last_turn + limit >= now {
                break;
            } else if self.counts(self.last_turn) {
                self.seats[seat].counted += 1;
                self.benchmark.tally.borrow_mut().skipped += 1;
            }
        }
        self.timers.push(Reverse((self.seats[seat].scheduled.min(self.deadline), seat)));
    }

    /// Starts a transaction, unless the client has finished.
    fn begin(&mut self, seat: usize) -> bool {
        if self.has_finished(seat) {
            return false;
        }
        let (now, seat) = (self.me.now(), &mut self.seats[seat]);
        if self.turn_gap.is_none() {
            seat.scheduled = now;
        } else if self.me.is_measured() {
            self.benchmark.tally.borrow_mut().lag.record(now.since(seat.scheduled));
        }
        seat.tries = 1;
        seat.client.begin(self.benchmark.program.choose_script(&mut seat.script_choice));
        true
    }

    fn may_retry(&self, seat: usize) -> bool {
        let (options, seat, now) = (self.benchmark.options(), &self.seats[seat], self.me.now());
        let is_in_time = options.latency_limit.0 == Nanos::ZERO
            || now - seat.scheduled <= options.latency_limit.0;
        (options.max_tries == 0 || seat.tries < options.max_tries)
            && is_in_time
            && now < self.deadline
    }

    fn end(&mut self, number: usize, how: Need) {
        let (benchmark, options) = (self.benchmark, self.benchmark.options());
        self.me.work(Op::ClientMeta); // Its own bookkeeping, without which an empty script would take no time.
        self.me.process().advance(Nanos(1));
        let (now, counts) = (self.me.now(), self.counts(self.seats[number].scheduled));
        let seat = &mut self.seats[number];
        if counts {
            let (mut tally, latency) = (benchmark.tally.borrow_mut(), now - seat.scheduled);
            seat.counted += 1;
            tally.tries(seat.tries);
            if let Need::Failed(kind) = how {
                tally.failure(kind);
            } else {
                tally.success(seat.client.at.script, latency, now - options.warmup.0);
                tally.late += u64::from(
                    options.latency_limit.0 > Nanos::ZERO && latency > options.latency_limit.0,
                );
            }
        }
        seat.tries = 0;
        add(&benchmark.ended, 1);
        if benchmark.ended.get().is_multiple_of(TRANSACTIONS_BETWEEN_REPORTS) {
            benchmark.report_progress(now);
        }
        self.schedule(number);
    }
}
