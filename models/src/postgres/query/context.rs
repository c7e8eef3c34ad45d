//! The backend, as expressions see it.

use pgsim_core::Nanos;

use super::server_functions;
use super::write::check_may_write;
use crate::postgres::Backend;
use crate::postgres::backend::Debt;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::expr::{Clock, Env, ServerFunction};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::statement_timeout;

/// Evaluation borrows the database, so the caller must not. After a volatile expression the caller
/// [settles](Backend::settle).
pub struct Context<'a, 'm> {
    me: &'a Backend<'m>,
    parameters: &'a [Value],
}

impl<'a, 'm> Context<'a, 'm> {
    /// `parameters` are pgbench's variables, by slot.
    pub fn new(me: &'a Backend<'m>, parameters: &'a [Value]) -> Self {
        Self { me, parameters }
    }
}

impl Env for Context<'_, '_> {
    #[inline]
    fn parameter(&self, slot: usize) -> &Value {
        self.parameters.get(slot).unwrap_or(&Value::Null)
    }

    fn time(&mut self, clock: Clock) -> i64 {
        match clock {
            Clock::Transaction => self.me.start_times().0,
            Clock::Statement => self.me.start_times().1,
            Clock::Wall => self.me.timestamp(),
        }
    }

    fn random_bits(&mut self) -> u64 {
        self.me.random.borrow_mut().bits()
    }

    fn nextval(&mut self, sequence: RelationId) -> Result<i64, SqlError> {
        check_may_write(self.me)?;
        self.me.nextval(sequence)
    }

    fn currval(&mut self, sequence: RelationId) -> Result<i64, SqlError> {
        self.me.currval(sequence)
    }

    fn setval(
        &mut self,
        sequence: RelationId,
        value: i64,
        is_called: bool,
    ) -> Result<(), SqlError> {
        check_may_write(self.me)?;
        self.me.setval(sequence, value, is_called)
    }

    /// The server's processes tick all through a sleep, so an endless one is an endless simulation.
    fn sleep(&mut self, micros: i64) -> Result<(), SqlError> {
        let (me, length) = (self.me, Nanos::from_micros(micros.clamp(0, 1 << 50) as u64));
        let (end, deadline, horizon) =
            (me.now() + length, me.statement_deadline(), me.horizon.get());
        if end.min(deadline) >= horizon.at {
            if !horizon.is_awaited {
                me.owe(Debt::Sleep(horizon.at.since(me.now())));
            }
            let message = "pg_sleep would add 365 days or more to the run";
            return Err(SqlError::new(ErrorKind::PastHorizon, message));
        } else if end >= deadline && !me.clock_on() {
            return Err(statement_timeout());
        }
        me.owe(Debt::Sleep(length));
        Ok(())
    }

    fn server(&mut self, function: ServerFunction, args: &[Value]) -> Result<Value, SqlError> {
        server_functions::call(self.me, function, args)
    }
}
