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

/// The backend, as an expression sees it.
pub trait Env {
    fn parameter(&self, slot: usize) -> &Value;
    /// Microseconds since 2000-01-01.
    fn time(&mut self, clock: Clock) -> i64;
    /// Sixty-four uniform bits.
    fn random_bits(&mut self) -> u64;
    fn nextval(&mut self, sequence: RelationId) -> Result<i64, SqlError>;
    fn currval(&mut self, sequence: RelationId) -> Result<i64, SqlError>;
    fn setval(&mut self, sequence: RelationId, value: i64, is_called: bool)
    -> Result<(), SqlError>;
    /// Evaluation does not wait; the backend owes this long a sleep.
    fn sleep(&mut self, micros: i64);
    fn server(&mut self, function: ServerFunction, args: &[Value]) -> Result<Value, SqlError>;
}

/// The environment of an immutable expression, such as an index's, which asks for nothing.
#[derive(Clone, Copy, Debug)]
pub struct Detached;

fn no_backend<T>() -> Result<T, SqlError> {
    Err(SqlError::not_supported("a call to the server from an immutable expression"))
}

impl Env for Detached {
    fn parameter(&self, _: usize) -> &Value {
        &Value::Null
    }

    fn time(&mut self, _: Clock) -> i64 {
        0
    }

    fn random_bits(&mut self) -> u64 {
        0
    }

    fn nextval(&mut self, _: RelationId) -> Result<i64, SqlError> {
        no_backend()
    }

    fn currval(&mut self, _: RelationId) -> Result<i64, SqlError> {
        no_backend()
    }

    fn setval(&mut self, _: RelationId, _: i64, _: bool) -> Result<(), SqlError> {
        no_backend()
    }

    fn sleep(&mut self, _: i64) {}

    fn server(&mut self, _: ServerFunction, _: &[Value]) -> Result<Value, SqlError> {
        no_backend()
    }
}
