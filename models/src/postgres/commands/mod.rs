//! Every statement that is neither a query nor transaction control: definitions, loads, settings
//! and maintenance.
//!
//! A command first takes its locks, and then does its work in one synchronous step, so no other
//! backend sees it half done. The system catalogs have no pages here.

mod alter;
mod build;
mod column;
mod constraint;
mod drop;
mod index;
mod load;
mod maintenance;
mod names;
mod options;
mod scope;
mod sequence;
mod table;

pub use load::load;
use pgsim_workload::Refusal;
use pgsim_workload::psql::CopyRow;
use pgsim_workload::sql::StatementKind;

use super::Backend;
use super::session::Fault;

/// Runs a command. The caller has begun the statement and will end it, but has taken no snapshot.
/// `rows` are those of a `COPY FROM`.
pub async fn execute(
    me: &Backend<'_>,
    statement: &StatementKind,
    _rows: Option<&[CopyRow]>,
) -> Result<(), Fault> {
    match statement {
        StatementKind::CreateTable(create) => table::create(me, create).await,
        StatementKind::CreateIndex(create) => index::create(me, create).await,
        StatementKind::CreateSequence { name, if_not_exists, options } => {
            Ok(sequence::create(me, name, *if_not_exists, options)?)
        }
        StatementKind::AlterSequence { name, if_exists, options } => {
            Ok(sequence::alter(me, name, *if_exists, options)?)
        }
        StatementKind::AlterTable(alter) => alter::alter(me, alter).await,
        StatementKind::Drop { kind, names, if_exists, cascade } => {
            drop::drop(me, *kind, names, *if_exists, *cascade).await
        }
        StatementKind::Truncate { tables, restart_identity, cascade } => {
            maintenance::truncate(me, tables, *restart_identity, *cascade).await
        }
        StatementKind::Vacuum(options) => maintenance::vacuum(me, options).await,
        StatementKind::Analyze { tables } => maintenance::analyze(me, tables).await,
        StatementKind::Checkpoint => {
            me.db_mut().checkpoint_at_once();
            Ok(())
        }
        _ => Err(Refusal::new("this build does not run this command", "use a later build").into()),
    }
}
