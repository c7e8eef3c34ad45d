//! Every statement that is neither a query nor transaction control: definitions, loads, settings
//! and maintenance.
//!
//! A command takes the locks that the real one does before it changes anything. The system catalogs
//! have no pages here, and no versions: a definition is seen by all at once, and cannot be rolled
//! back.

mod alter;
mod alter_column;
mod build;
mod column;
mod constraint;
mod copy;
mod drop;
mod index;
mod load;
mod maintenance;
mod names;
mod options;
mod partition;
mod premises;
mod rewrite;
mod sequence;
mod settings;
mod table;
mod types;
mod verify;

pub use copy::CopyData;
pub use load::{forecast, load};
pub use names::unknown_table;
use pgsim_workload::Refusal;
use pgsim_workload::sql::{StatementKind, Target, Unmodelled};
pub use premises::check as check_premises;
pub use settings::{reload, set};

use super::Backend;
use super::catalog::TEMPORARY_SCHEMA;
use super::datum::{ErrorKind, SqlError, Type};
use super::ids::Xid;
use super::locks::{LockMode, Tag};
use super::session::Fault;
use super::xact::Phase;

/// Runs a command. The caller has begun the statement and will end it, but has taken no snapshot.
/// `rows` are those of a `COPY FROM`.
pub async fn execute(
    me: &Backend<'_>,
    statement: &StatementKind,
    rows: Option<&CopyData<'_>>,
) -> Result<(), Fault> {
    match statement {
        StatementKind::Set { scope, name, value } => set(me, *scope, name, value.as_deref())?,
        StatementKind::ResetAll { scope } => settings::reset_all(me, *scope)?,
        StatementKind::Lock { tables, mode, nowait } => lock(me, tables, *mode, *nowait).await?,
        StatementKind::Copy(copy) => Box::pin(copy::copy(me, copy, rows)).await?,
        StatementKind::Vacuum(options) => Box::pin(maintenance::vacuum(me, options)).await?,
        StatementKind::Analyze { tables } => Box::pin(maintenance::analyze(me, tables)).await?,
        StatementKind::Checkpoint => Box::pin(me.server.background.checkpoint_now(me)).await,
        StatementKind::NoEffect { what } => {
            premises::skipped(me, what);
            note_no_effect(me, what);
        }
        StatementKind::Unmodelled(definition) => skip(me, definition)?,
        _ if is_about_view(me, statement) => {
            premises::skipped(me, "ALTER VIEW");
            note_no_effect(me, "altering or indexing a view");
        }
        _ => {
            if me.is_read_only() {
                let message = "cannot change a definition in a read-only transaction";
                return Err(SqlError::new(ErrorKind::InvalidTransactionState, message).into());
            }
            let xid = me.xid().await;
            Box::pin(define(me, statement)).await?;
            me.last_definition.set(xid);
            note_if_timed(me);
        }
    }
    Ok(())
}

async fn define(me: &Backend<'_>, statement: &StatementKind) -> Result<(), Fault> {
    match statement {
        StatementKind::CreateTable(create) => table::create(me, create).await?,
        StatementKind::CreateTableAs(create) => table::create_as(me, create).await?,
        StatementKind::CreateIndex(create) => index::create(me, create).await?,
        StatementKind::CreateSequence { name, logged, if_not_exists, options } => {
            sequence::create(me, name, *logged, *if_not_exists, options)?
        }
        StatementKind::CreateEnum { name, labels } => types::create_enum(me, name, labels)?,
        StatementKind::CreateDomain(domain) => types::create_domain(me, domain)?,
        StatementKind::CreateSchema { name, if_not_exists } => {
            types::create_schema(me, name, *if_not_exists)?
        }
        StatementKind::AlterTable(alter) => alter::alter(me, alter).await?,
        StatementKind::AlterSequence { name, if_exists, options } => {
            sequence::alter(me, name, *if_exists, options)?
        }
        StatementKind::AddEnumLabel { name, label, if_not_exists, before, after } => {
            let beside = before.as_ref().or(after.as_ref()).map(|other| (other, after.is_some()));
            types::add_label(me, name, label, *if_not_exists, beside)?;
        }
        StatementKind::RenameType { name, label, to } => {
            types::rename(me, name, label.as_deref(), to)?
        }
        StatementKind::Drop { kind, names, if_exists, cascade } => {
            drop::drop(me, *kind, names, *if_exists, *cascade).await?
        }
        StatementKind::Truncate { tables, restart_identity, cascade } => {
            maintenance::truncate(me, tables, *restart_identity, *cascade).await?;
        }
        StatementKind::Cluster { table, index } => {
            maintenance::cluster(me, table.as_ref(), index.as_ref()).await?
        }
        StatementKind::Reindex(target) => maintenance::reindex(me, target).await?,
        _ => unreachable!("the session runs queries and transaction control itself"),
    }
    Ok(())
}

async fn lock(
    me: &Backend<'_>,
    tables: &[Target],
    mode: LockMode,
    nowait: bool,
) -> Result<(), Fault> {
    if me.phase() != Phase::Block {
        let message = "LOCK TABLE can only be used in a transaction block";
        return Err(Refusal::new(message, "put BEGIN before it").into());
    }
    for Target { name, only } in tables {
        let family = names::family(me, names::table(me, name)?.id);
        for table in family.iter().take(if *only { 1 } else { family.len() }) {
            if nowait && !me.lock(Tag::Relation(table.id), mode, false).await? {
                let message = format!("could not obtain lock on relation \"{}\"", table.name);
                return Err(SqlError::new(ErrorKind::LockNotAvailable, message).into());
            }
            me.lock_relation(table.id, mode).await?;
        }
    }
    Ok(())
}

fn note_if_timed(me: &Backend<'_>) {
    if me.clock_on() {
        me.db_mut().note(
            "a command in a script takes its locks and the CPU time for its rows, but not the time \
             and WAL for its catalog changes, its new files and its index pages",
        );
    }
}

fn note_no_effect(me: &Backend<'_>, what: &str) {
    me.db_mut().note(format!("{what} is accepted without effect"));
}

fn skip(me: &Backend<'_>, definition: &Unmodelled) -> Result<(), Refusal> {
    let note = match definition {
        Unmodelled::Function(name) => {
            me.db_mut().catalog.functions.insert(name.name.clone());
            format!("the function {name} is skipped, and cannot be called")
        }
        Unmodelled::View(name) => {
            let key = names::place(me, name)?;
            me.db_mut().catalog.views.insert(key, ());
            format!("the view or foreign table {name} is skipped, and cannot be read")
        }
        Unmodelled::Type(name) => {
            // An empty `CREATE TYPE` may have come before the full one.
            let key = names::place(me, name)?;
            me.db_mut().catalog.types.insert(key, Type::Text);
            format!("type {name} is stored and compared as text")
        }
        Unmodelled::Rule(name) => format!("the rule {name} is never applied"),
        Unmodelled::Trigger { name, table } => {
            format!(
                "the trigger {name} on {table} never fires: its changes and its cost are left out"
            )
        }
    };
    me.db_mut().note(note);
    Ok(())
}

fn is_about_view(me: &Backend<'_>, statement: &StatementKind) -> bool {
    let name = match statement {
        StatementKind::AlterTable(alter) => &alter.name,
        StatementKind::CreateIndex(create) => &create.table,
        _ => return false,
    };
    me.db().catalog.is_view(name, &me.search_path())
}

/// Refuses to go on after a rollback that should have undone a definition.
#[inline]
pub fn check_rollback(me: &Backend<'_>) -> Result<(), Refusal> {
    let xid = me.last_definition.get();
    if !xid.is_valid() || !me.db().transactions.is_aborted(xid) {
        return Ok(());
    }
    me.last_definition.set(Xid::INVALID);
    Err(Refusal::new(
        "rolling back CREATE, ALTER, DROP or TRUNCATE is not modelled",
        "end that transaction with COMMIT, or leave it out",
    ))
}

/// What goes with the set-up's connection: its open transaction, its temporary tables and the
/// sequence values that it has cached.
pub async fn end_setup(me: &Backend<'_>) -> Result<(), Fault> {
    if me.phase() != Phase::Idle {
        me.db_mut().note("the set-up ends inside a transaction, which is rolled back");
    }
    me.disconnect().await;
    check_rollback(me)?;
    me.sequences.borrow_mut().clear();
    if me.db_mut().altered.take().is_some() {
        me.db_mut().note("ALTER SYSTEM has no effect until SELECT pg_reload_conf() follows it");
    }
    drop::empty_schema(me, TEMPORARY_SCHEMA).await
}
