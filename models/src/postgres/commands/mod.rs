//! Every statement that is neither a query nor transaction control: definitions, loads, settings
//! and maintenance.

use pgsim_workload::Refusal;
use pgsim_workload::init::Load;
use pgsim_workload::psql::CopyRow;
use pgsim_workload::sql::{Dml, StatementKind};

use super::Backend;
use super::session::Fault;

/// Runs a command. The caller has begun the statement and will end it, but has taken no snapshot.
/// `rows` are those of a `COPY FROM`.
pub async fn execute(
    _me: &Backend<'_>,
    _statement: &StatementKind,
    _rows: Option<&[CopyRow]>,
) -> Result<(), Fault> {
    Err(Refusal::new("this build runs no commands", "use a later build").into())
}

/// Runs a set-up's INSERT as a bulk load, if it has a closed form or `load` says that it is really
/// a COPY. Returns false, having done nothing, if it is to be run as any other statement.
pub async fn load(_me: &Backend<'_>, _insert: &Dml, _load: Load) -> Result<bool, Fault> {
    Ok(false)
}
