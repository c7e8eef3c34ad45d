//! `TRUNCATE`, `VACUUM`, `ANALYZE`, `CLUSTER` and `REINDEX`.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{Name, Vacuum};

use super::{build, drop, names};
use crate::postgres::catalog::Table;
use crate::postgres::database::Contents;
use crate::postgres::heap::Heap;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::session::Fault;
use crate::postgres::xact::Phase;
use crate::postgres::{Backend, statistics, vacuum};

pub fn outside_block(me: &Backend<'_>, command: &str) -> Result<(), Refusal> {
    if me.phase() != Phase::Block {
        return Ok(());
    }
    Err(Refusal::new(format!("{command} cannot run inside a transaction block"), "move it after COMMIT"))
}

pub async fn truncate(
    me: &Backend<'_>,
    tables: &[Name],
    restart_identity: bool,
    cascade: bool,
) -> Result<(), Fault> {
    let mut ids = Vec::new();
    for name in tables {
        let id = names::lock(me, name, LockMode::AccessExclusive).await?.id;
        ids.extend(names::family(me, id).iter().map(|table| table.id));
    }
    while let Some((table, referrer)) = outside_referrer(me, &ids) {
        if !cascade {
            let message = format!("cannot truncate \"{}\", to which a foreign key refers", table.name);
            let remedy = format!("truncate \"{}\" with it, or add CASCADE", names::current(me, referrer).name);
            return Err(Refusal::new(message, remedy).into());
        }
        me.lock_relation(referrer, LockMode::AccessExclusive).await?;
        ids.push(referrer);
    }
    for table in ids.into_iter().filter_map(|id| still_there(me, id)) {
        if table.partitioning.is_none() {
            refill(me, &table, Heap::new(table.columns.len()))?;
        }
        for (_, id) in table.sequences.iter().filter(|_| restart_identity) {
            let options = pgsim_workload::sql::SequenceOptions { restart: Some(None), ..Default::default() };
            super::sequence::change(me, *id, &options)?;
        }
    }
    Ok(())
}

/// A table among these, and one outside them that has a foreign key to it.
fn outside_referrer(me: &Backend<'_>, ids: &[RelationId]) -> Option<(Arc<Table>, RelationId)> {
    ids.iter().filter_map(|id| still_there(me, *id)).find_map(|table| {
        let referrer = *table.referenced_by.iter().find(|id| !ids.contains(id))?;
        Some((table, referrer))
    })
}

fn still_there(me: &Backend<'_>, id: RelationId) -> Option<Arc<Table>> {
    me.db().catalog.tables.get(&id).cloned()
}

/// Gives a table a new file, and builds its indexes again.
pub fn refill(me: &Backend<'_>, table: &Table, heap: Heap) -> Result<(), Fault> {
    names::replace_contents(me, table.id, Contents::Heap(heap));
    table.indexes.iter().try_for_each(|index| build::build(me, table, index))
}

/// The tables with storage that these names stand for; without names, all of them.
fn chosen(me: &Backend<'_>, tables: &[Name]) -> Result<Vec<RelationId>, Refusal> {
    let mut found = if tables.is_empty() { drop::all_tables(me) } else { Vec::new() };
    for name in tables {
        found.extend(names::leaves(me, names::table(me, name)?.id));
    }
    Ok(found.iter().filter(|table| table.partitioning.is_none()).map(|table| table.id).collect())
}

/// Locks a table, unless it is dropped first.
async fn open(me: &Backend<'_>, id: RelationId, mode: LockMode) -> Result<Option<Arc<Table>>, Fault> {
    me.lock_relation(id, mode).await?;
    Ok(still_there(me, id))
}

pub async fn vacuum(me: &Backend<'_>, options: &Vacuum) -> Result<(), Fault> {
    outside_block(me, "VACUUM")?;
    for id in chosen(me, &options.tables)? {
        if let Some(table) = open(me, id, LockMode::ShareUpdateExclusive).await? {
            vacuum::vacuum(me, &table, options).await?;
        }
        next_transaction(me).await;
        if options.analyze {
            analyze_table(me, id).await?;
            next_transaction(me).await;
        }
    }
    Ok(())
}

/// Each table has a transaction of its own, so that its lock goes when it is done.
async fn next_transaction(me: &Backend<'_>) {
    me.end_message().await;
    me.begin_statement();
}

pub async fn analyze(me: &Backend<'_>, tables: &[Name]) -> Result<(), Fault> {
    for id in chosen(me, tables)? {
        analyze_table(me, id).await?;
    }
    Ok(())
}

async fn analyze_table(me: &Backend<'_>, id: RelationId) -> Result<(), Fault> {
    if let Some(table) = open(me, id, LockMode::ShareUpdateExclusive).await? {
        me.take_snapshot(1).await;
        statistics::analyze(me, &table).await;
    }
    Ok(())
}
