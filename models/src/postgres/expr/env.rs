//! What an expression may ask of the backend that evaluates it.

use crate::postgres::datum::{SqlError, Value};
use crate::postgres::ids::RelationId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Transaction,
    Statement,
    Wall,
}

/// A function that only the server can answer. Relations are passed by name, as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerFunction {
    /// `(relation [, fork])`, in bytes, as are the other sizes.
    RelationSize,
    TableSize,
    IndexesSize,
    TotalRelationSize,
    DatabaseSize,
    /// `(relation [, mode])`; answers with a count of pages.
    Prewarm,
    /// `(name, value, is_local)`; answers with the value.
    SetConfig,
    /// `(name [, missing_ok])`.
    CurrentSetting,
    ReloadConf,
    /// Assigns the transaction its XID.
    CurrentXid,
    CurrentXidIfAssigned,
    BackendPid,
    /// What `nextval` last returned in this session.
    LastValue,
    /// One bigint key or two integers. Without `wait` the answer is whether the lock was taken.
    AdvisoryLock {
        shared: bool,
        until_commit: bool,
        wait: bool,
    },
    AdvisoryUnlock {
        shared: bool,
    },
    AdvisoryUnlockAll,
    /// `(channel, payload)`.
    Notify,
    /// Any of the `pg_stat_*` calls that reset or flush statistics.
    Statistics,
    /// The position in the WAL as a bigint, so that two can be subtracted.
    CurrentWalLsn,
    SwitchWal,
    Version,
}

/// The backend, as an expression sees it. The methods that have a body are for when there is none.
pub trait Env {
    /// Microseconds since 2000-01-01.
    fn time(&mut self, clock: Clock) -> i64;
    /// Sixty-four uniform bits.
    fn random_bits(&mut self) -> u64;

    fn parameter(&self, _slot: usize) -> &Value {
        &Value::Null
    }

    fn nextval(&mut self, _sequence: RelationId) -> Result<i64, SqlError> {
        no_backend()
    }

    fn currval(&mut self, _sequence: RelationId) -> Result<i64, SqlError> {
        no_backend()
    }

    fn setval(
        &mut self,
        _sequence: RelationId,
        _value: i64,
        _is_called: bool,
    ) -> Result<(), SqlError> {
        no_backend()
    }

    /// Evaluation does not wait; the backend owes this long a sleep.
    fn sleep(&mut self, _micros: i64) -> Result<(), SqlError> {
        Ok(())
    }

    fn server(&mut self, _function: ServerFunction, _args: &[Value]) -> Result<Value, SqlError> {
        no_backend()
    }
}

fn no_backend<T>() -> Result<T, SqlError> {
    Err(SqlError::not_supported("a call to the server from an immutable expression"))
}

/// The environment of an immutable expression, such as an index's, which asks for nothing.
#[derive(Clone, Copy, Debug)]
pub struct Detached;

impl Env for Detached {
    fn time(&mut self, _: Clock) -> i64 {
        0
    }

    fn random_bits(&mut self) -> u64 {
        0
    }
}
