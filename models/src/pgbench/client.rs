//! One client's way through its script, after `advanceConnectionState` in `pgbench.c`.

use pgsim_core::{Nanos, Stream};

use super::exchange::{Exchange, Message, Variables};
use super::meta::EvalError;
use super::program::{Address, Program, Step};
use crate::Failure;
use crate::accounts::Op;
use crate::hardware::Task;
use crate::postgres::Horizon;
use crate::postgres::datum::ErrorKind;
use crate::postgres::session::Fault;

/// What a client needs before it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Its exchange is to be sent, and to come back.
    RoundTrip,
    Sleep(Nanos),
    /// The script has ended.
    Done,
    /// The script met a serialization failure or a deadlock, and has been rolled back.
    Failed(ErrorKind),
}

pub struct Client {
    pub id: u32,
    pub at: Address,
    /// Empty while the backend has it.
    pub exchange: Option<Box<Exchange>>,
    random: Stream,
    /// `random` as it was when the transaction began, so that a retry draws the same values.
    random_at_start: Stream,
    in_pipeline: bool,
    /// The command at `at` has been started, and was waited for.
    is_waiting: bool,
    failure: Option<ErrorKind>,
    command_started: Nanos,
}

impl Client {
    pub fn new(id: u32, variables: Variables, random: Stream) -> Self {
        Self {
            id,
            at: Address::default(),
            exchange: Some(Box::new(Exchange { variables, ..Exchange::default() })),
            random_at_start: random.clone(),
            random,
            in_pipeline: false,
            is_waiting: false,
            failure: None,
            command_started: Nanos::ZERO,
        }
    }

    pub fn begin(&mut self, script: usize) {
        self.at = Address { script, command: 0 };
        self.random_at_start = self.random.clone();
    }

    pub fn begin_again(&mut self) {
        self.at.command = 0;
        self.random = self.random_at_start.clone();
    }

    fn aborted(
        &self,
        program: &Program<'_>,
        at: Address,
        reason: impl std::fmt::Display,
    ) -> Failure {
        Failure::Failed(format!(
            "{}: client {} aborted: {reason}",
            program.command(at).position,
            self.id
        ))
    }

    /// Runs commands until one has to wait. `timed` hears of each that ends, and how long it took.
    pub fn advance(
        &mut self,
        me: &Task<'_>,
        program: &Program<'_>,
        mut timed: impl FnMut(Address, Nanos),
    ) -> Result<Need, Failure> {
        let mut exchange = self.exchange.take().expect("the client has had its answer");
        let need = self.advance_with(&mut exchange, me, program, &mut timed);
        self.exchange = Some(exchange);
        need
    }

    fn advance_with(
        &mut self,
        exchange: &mut Exchange,
        me: &Task<'_>,
        program: &Program<'_>,
        timed: &mut impl FnMut(Address, Nanos),
    ) -> Result<Need, Failure> {
        if std::mem::take(&mut self.is_waiting) {
            match exchange.fault.take() {
                None if self.failure.is_some() => {}
                None => self.move_on(me, self.at.command + 1, timed),
                Some((_, Fault::Error(error))) if error.kind().is_retryable() => {
                    self.failure = Some(error.kind())
                }
                Some((at, Fault::Error(error))) => {
                    return Err(self.aborted(program, at, format_args!("ERROR: {error}")));
                }
                Some((at, Fault::Refused(refusal))) => {
                    return Err(refusal.at(&program.command(at).position).into());
                }
            }
        }
        if let Some(kind) = self.failure {
            if exchange.in_block {
                exchange.messages.push(Message::Rollback);
                self.is_waiting = true;
                return Ok(Need::RoundTrip);
            }
            self.failure = None;
            return Ok(Need::Failed(kind));
        }
        while let Some(step) = program.step(self.at) {
            self.command_started = me.now();
            match self
                .start(step, exchange, me)
                .map_err(|error| self.aborted(program, self.at, error.0))?
            {
                Ok(next) => self.move_on(me, next, timed),
                Err(need) => {
                    self.is_waiting = true;
                    return Ok(need);
                }
            }
        }
        if exchange.in_block && !program.may_stay_open {
            return Err(self.aborted(
                program,
                self.at,
                "the script ended without completing its last transaction",
            ));
        }
        Ok(Need::Done)
    }

    #[inline]
    fn move_on(&mut self, me: &Task<'_>, next: usize, timed: &mut impl FnMut(Address, Nanos)) {
        timed(self.at, me.now() - self.command_started);
        self.at.command = next;
    }

    /// Gives the command to go on with, or what this one has to wait for.
    #[inline]
    fn start(
        &mut self,
        step: &Step<'_>,
        exchange: &mut Exchange,
        me: &Task<'_>,
    ) -> Result<Result<usize, Need>, EvalError> {
        let (variables, random) = (&mut exchange.variables, &mut self.random);
        match step {
            Step::Sql { .. } | Step::StandIn(_) if self.in_pipeline => {
                exchange.messages.push(Message::Command(self.at, Some(variables.clone())));
            }
            Step::Sql { .. } | Step::StandIn(_) => {
                variables.expect();
                exchange.messages.push(Message::Command(self.at, None));
                exchange.messages.push(Message::Sync);
                return Ok(Err(Need::RoundTrip));
            }
            Step::Set { slot, value } => {
                variables.set(*slot, value.evaluate(variables.all(), random)?)
            }
            Step::Sleep { amount, unit } => {
                let length = amount.amount(variables.all(), random)?.saturating_mul(unit.0);
                return Ok(Err(Need::Sleep(Nanos(length).min(LONGEST_SLEEP))));
            }
            Step::Branch { condition, otherwise }
                if !condition.holds(variables.all(), random)? =>
            {
                return Ok(Ok(*otherwise));
            }
            Step::Branch { .. } => {}
            Step::Jump(target) => return Ok(Ok(*target)),
            Step::StartPipeline => self.in_pipeline = true,
            Step::SyncPipeline => exchange.messages.push(Message::Sync),
            Step::EndPipeline => {
                self.in_pipeline = false;
                exchange.messages.push(Message::Sync);
                return Ok(Err(Need::RoundTrip));
            }
        }
        me.work(Op::ClientMeta);
        Ok(Ok(self.at.command + 1))
    }
}

/// Beyond the end of any run, and far from overflowing the clock.
const LONGEST_SLEEP: Nanos = Nanos(4 * Horizon::MARGIN.0);
