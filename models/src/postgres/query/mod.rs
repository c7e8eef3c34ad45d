//! SELECT, INSERT, UPDATE and DELETE: binding, planning and execution.

use pgsim_workload::Refusal;
use pgsim_workload::sql::Dml;

use super::Backend;
use super::datum::{SqlError, Type, Value};

/// Which of a statement's result rows its caller wants back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    LastRow,
    AllRows,
}

/// How a statement is run.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// pgbench's variables, by the slots that [`Query::bind`] was given.
    pub parameters: &'a [Value],
    /// It is a prepared statement: it is not parsed again, and its plan is reused.
    pub is_prepared: bool,
    /// Under EXPLAIN ANALYZE it runs, but sends no rows.
    pub is_explained: bool,
    pub keep: Keep,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// How many rows it returned.
    pub count: u64,
    pub rows: Vec<Vec<Value>>,
}

/// A statement bound to the catalog as it is now. All backends share it.
pub struct Query {}

impl Query {
    /// `slot_of` gives the slot of a pgbench variable, if there is such a variable.
    pub fn bind(
        _me: &Backend<'_>,
        _dml: &Dml,
        _slot_of: &mut dyn FnMut(&str) -> Option<usize>,
    ) -> Result<Self, Refusal> {
        Err(Refusal::new("this build runs no queries", "use a later build"))
    }

    /// The names and types of the result's columns.
    pub fn columns(&self) -> &[(String, Type)] {
        &[]
    }

    /// The latest plan, in one line of EXPLAIN's words; `None` if it reads no table.
    pub fn plan(&self) -> Option<String> {
        None
    }

    /// Charges for parsing, planning, relation locks and execution. The caller has begun the
    /// statement and taken its snapshot, and will end it.
    pub async fn execute(
        &self,
        _me: &Backend<'_>,
        _request: Request<'_>,
    ) -> Result<Reply, SqlError> {
        Ok(Reply::default())
    }
}
