//! One of pgbench's threads, after `threadRun`.
//!
//! As in pgbench, no transaction starts after `-T` has passed, and those under way are finished.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pgsim_core::{Nanos, Seed, Stream};
use pgsim_workload::Refusal;
use smallvec::SmallVec;

use super::Benchmark;
use super::benchmark::horizon;
use super::client::{Client, Need};
use super::tally::{Ended, Fate};
use crate::Failure;
use crate::accounts::{Op, WaitEvent};
use crate::hardware::Task;
use crate::params::{Load, Role};

/// A client, and the transaction that it is in.
struct Seat {
    client: Client,
    script_choice: Stream,
    /// When the transaction was due, which under `-R` may be before it began.
    scheduled: Nanos,
    began: Nanos,
    /// 0 until it has begun.
    tries: u32,
    /// Transactions that count towards `-t`.
    counted: u64,
}

pub struct Thread<'a, 'm> {
    benchmark: &'a Benchmark<'a, 'm>,
    load: &'a Load,
    me: &'a Task<'m>,
    number: usize,
    first_client: usize,
    seats: SmallVec<[Seat; 1]>,
    active: usize,
    timers: BinaryHeap<Reverse<(Nanos, usize)>>,
    /// Under `-R`: the latest turn that was given out, and the mean gap between turns.
    last_turn: Nanos,
    turn_gap: Option<Nanos>,
    turns: Stream,
}

impl<'a, 'm> Thread<'a, 'm> {
    pub fn new(benchmark: &'a Benchmark<'a, 'm>, number: usize) -> Self {
        let (load, clients) = (benchmark.load, benchmark.connections.clients_of(number));
        let (rate, seed) = (load.options.rate, Seed(load.options.seed));
        let seat = |id: usize| {
            let variables = benchmark.prepared.variables(load, &benchmark.program, id as u32);
            Seat {
                client: Client::new(id as u32, variables, seed.stream("script", id as u64)),
                script_choice: seed.stream("script choice", id as u64),
                scheduled: Nanos::ZERO,
                began: Nanos::ZERO,
                tries: 0,
                counted: 0,
            }
        };
        Self {
            benchmark,
            load,
            me: &benchmark.crew.threads[number],
            number,
            first_client: clients.start,
            active: clients.len(),
            seats: clients.map(seat).collect(),
            timers: BinaryHeap::new(),
            last_turn: load.start,
            turn_gap: (rate > 0.0)
                .then(|| Nanos::from_seconds(f64::from(load.threads()) / rate).max(Nanos(1))),
            turns: seed.stream("turns", number as u64),
        }
    }

    pub async fn run(&mut self) -> Result<(), Failure> {
        self.me.start().await;
        self.me.block_until(WaitEvent::Idle, self.load.start).await;
        for seat in 0..self.seats.len() {
            self.schedule(seat);
        }
        let mut has_just_read = false;
        while self.active > 0 {
            let next_timer = self.timers.peek().map_or(Nanos::NEVER, |timer| timer.0.0);
            // Answers and timers take turns, so that a busy thread starves neither.
            let is_timers_turn = has_just_read && next_timer <= self.me.now();
            let connections = &self.benchmark.connections;
            let answer = if is_timers_turn { None } else { connections.receive(self.number) };
            has_just_read = answer.is_some();
            let seat = if let Some((client, exchange)) = answer {
                self.me.work_part(Op::ClientStatement, 0.5, 0);
                self.seats[client - self.first_client].client.exchange = exchange;
                // The network's delay in both directions is spent here.
                let network = self.me.machine.profile.client_round_trip;
                if network > Nanos::ZERO {
                    self.timers
                        .push(Reverse((self.me.now() + network, client - self.first_client)));
                    continue;
                }
                client - self.first_client
            } else if let Some(timer) =
                (next_timer <= self.me.now()).then(|| self.timers.pop()).flatten()
            {
                timer.0.1
            } else {
                self.check_horizon(next_timer)?;
                self.me.sleep_until(WaitEvent::ClientRead, None, next_timer).await;
                continue;
            };
            self.drive(seat).await?;
            if self.me.is_overdue() {
                Box::pin(self.me.share_cpu()).await;
            }
        }
        self.benchmark.log.iter().for_each(|log| log.catch_up(self.number, self.me.now()));
        self.me.exit().await;
        Ok(())
    }

    /// Ends a run that pauses would carry on for ever, since the server's processes tick all the while.
    fn check_horizon(&self, next_timer: Nanos) -> Result<(), Refusal> {
        let horizon = horizon(self.load);
        if self.timers.is_empty() || next_timer < horizon.at || !horizon.is_awaited {
            return Ok(());
        }
        let message = "the clients' pauses would add 365 days or more to the run";
        Err(Refusal::new(message, "shorten the \\sleep, raise -R, or lower -t"))
    }

    /// Takes a client as far as it can go without waiting.
    async fn drive(&mut self, seat: usize) -> Result<(), Failure> {
        let (me, benchmark) = (self.me, self.benchmark);
        let (id, connections) = (self.first_client + seat, &benchmark.connections);
        if self.seats[seat].tries == 0 {
            connections.rest(id, me.now(), false);
            if self.has_finished(seat) {
                self.active -= 1;
                connections.finish(me, id).await;
                return Ok(());
            }
            self.begin(seat);
            if self.load.reconnects() {
                Box::pin(self.connect(seat)).await;
            }
        }
        loop {
            let timed = |at, duration| {
                if me.is_measured() {
                    benchmark.tally.borrow_mut().command(at, duration);
                }
            };
            let fate = match self.seats[seat].client.advance(me, &benchmark.program, timed)? {
                Need::RoundTrip => {
                    me.work_part(Op::ClientStatement, 0.5, 1);
                    connections.send(me, id, self.seats[seat].client.exchange.take()).await;
                    return Ok(());
                }
                Need::Sleep(length) => {
                    self.timers.push(Reverse((me.now() + length, seat)));
                    return Ok(());
                }
                Need::Failed(_) if self.retries(seat) => continue,
                Need::Failed(kind) => Fate::Failed(kind),
                Need::Done => Fate::Done,
            };
            self.end(seat, fate);
            if self.load.reconnects() {
                Box::pin(connections.hang_up(me, id)).await;
            }
            return Ok(());
        }
    }

    async fn connect(&mut self, seat: usize) {
        self.benchmark.connections.connect(self.me, self.first_client + seat).await;
        // One round trip for TCP's handshake, and one for the start-up message.
        let network = self.me.machine.profile.client_round_trip * 2;
        self.me.block_until(WaitEvent::ClientRead, self.me.now() + network).await;
        let asked = std::mem::replace(&mut self.seats[seat].began, self.me.now());
        if self.me.is_measured() {
            self.benchmark.tally.borrow_mut().connection(self.me.now() - asked);
        }
    }

    /// Whether the client's transaction, if it ends or is skipped now, belongs to the measured part.
    /// Under `-t` that is decided when it begins, so that each client runs exactly its number.
    fn counts(&self, seat: usize) -> bool {
        let seat = &self.seats[seat];
        if self.load.stop < Nanos::NEVER || seat.tries == 0 {
            self.me.is_measured()
        } else {
            seat.began >= self.load.options.warmup.0
        }
    }

    fn has_finished(&self, seat: usize) -> bool {
        if self.load.stop < Nanos::NEVER {
            return self.me.now().max(self.seats[seat].scheduled) >= self.load.stop;
        }
        self.seats[seat].counted >= self.load.options.transactions
    }

    /// Gives a client the time of its next transaction: now, or under `-R` the thread's next turn.
    fn schedule(&mut self, seat: usize) {
        let (now, limit) = (self.me.now(), self.load.options.latency_limit.0);
        let has_happened = self.load.role == Role::Event && self.seats[seat].counted > 0;
        self.seats[seat].scheduled = if has_happened { Nanos::NEVER } else { now };
        self.benchmark.connections.rest(self.first_client + seat, now, self.turn_gap.is_some());
        while let Some(gap) = self.turn_gap.filter(|_| !self.has_finished(seat)) {
            self.last_turn = (self.last_turn + self.turns.exponential(gap).min(Nanos::NEVER))
                .min(Nanos::NEVER / 2);
            self.seats[seat].scheduled = self.last_turn;
            if limit == Nanos::ZERO || self.last_turn + limit >= now {
                break;
            }
            self.record(seat, Fate::Skipped);
        }
        self.timers.push(Reverse((self.seats[seat].scheduled.min(self.load.stop), seat)));
    }

    fn begin(&mut self, seat: usize) {
        let seat = &mut self.seats[seat];
        (seat.began, seat.tries) = (self.me.now(), 1);
        if self.turn_gap.is_none() {
            seat.scheduled = seat.began;
        }
        seat.client.begin(self.benchmark.program.choose_script(&mut seat.script_choice));
    }

    /// Begins a failed transaction again, if it may be.
    fn retries(&mut self, seat: usize) -> bool {
        let counts = self.counts(seat);
        let (options, seat, now) = (&self.load.options, &mut self.seats[seat], self.me.now());
        let is_in_time = options.latency_limit.0 == Nanos::ZERO
            || now - seat.scheduled <= options.latency_limit.0;
        let has_tries = options.max_tries == 0 || seat.tries < options.max_tries;
        let may = has_tries && is_in_time && now < self.load.stop;
        if counts {
            self.benchmark.tally.borrow_mut().mishap(seat.client.at, may);
        }
        if may {
            seat.tries += 1;
            seat.client.begin_again();
        }
        may
    }

    fn end(&mut self, seat: usize, fate: Fate) {
        // Its own bookkeeping, without which an empty script would take no time.
        self.me.work(Op::ClientMeta);
        self.me.process().advance(Nanos(1));
        self.record(seat, fate);
        self.seats[seat].tries = 0;
        self.schedule(seat);
    }

    fn record(&mut self, seat: usize, fate: Fate) {
        let (now, counts) = (self.me.now(), self.counts(seat));
        let (limit, seat) = (self.load.options.latency_limit.0, &mut self.seats[seat]);
        seat.counted += u64::from(counts);
        let latency = now - seat.scheduled;
        let ended = Ended {
            client: seat.client.id,
            number: seat.counted,
            script: seat.client.at.script,
            fate,
            at: now,
            latency,
            is_late: limit > Nanos::ZERO && latency > limit,
            lag: self.turn_gap.map(|_| seat.began.since(seat.scheduled)),
            pool_wait: self.benchmark.connections.take_pool_wait(seat.client.id as usize),
            retries: seat.tries.saturating_sub(1),
        };
        self.benchmark.record(self.number, &ended, counts);
    }
}
