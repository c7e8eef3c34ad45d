//! `TRUNCATE`, `VACUUM`, `ANALYZE`, `CLUSTER` and `REINDEX`.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{Name, Reindex, SequenceOptions, Target, Vacuum};

use super::{build, drop, names, rewrite};
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::heap::Heap;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::session::Fault;
use crate::postgres::{Backend, statistics, vacuum};

pub async fn truncate(
    me: &Backend<'_>,
    tables: &[Target],
    restart_identity: bool,
    cascade: bool,
) -> Result<(), Fault> {
    let mut ids = Vec::new();
    for Target { name, only } in tables {
        let table = names::lock(me, name, LockMode::AccessExclusive).await?;
        if *only && table.partitioning.is_some() {
            return Err(names::needs_partitions("TRUNCATE", &table).into());
        }
        ids.extend(names::family(me, table.id).iter().map(|table| table.id));
    }
    while let Some((table, referrer)) = outside_referrer(me, &ids) {
        if !cascade {
            let message =
                format!("cannot truncate \"{}\", to which a foreign key refers", table.name);
            let remedy = format!(
                "truncate \"{}\" with it, or add CASCADE",
                names::current(me, referrer).name
            );
            return Err(Refusal::new(message, remedy).into());
        }
        me.lock_relation(referrer, LockMode::AccessExclusive).await?;
        ids.push(referrer);
    }
    for id in &ids {
        me.lock_toast(*id, LockMode::AccessExclusive).await?;
    }
    for table in ids.into_iter().filter_map(|id| still_there(me, id)) {
        empty(me, &table)?;
        for (_, id) in table.sequences.iter().filter(|_| restart_identity) {
            let options = SequenceOptions { restart: Some(None), ..Default::default() };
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

/// Gives a table and its indexes new files.
pub fn empty(me: &Backend<'_>, table: &Table) -> Result<(), Fault> {
    if table.partitioning.is_some() {
        return Ok(());
    }
    let mut heap = Heap::new(table.columns.len());
    (heap.created_by, heap.frozen_before) =
        (me.xact.borrow().top(), me.db().transactions.horizon());
    names::replace_contents(me, table.id, Contents::Heap(heap));
    build_indexes(me, table)
}

pub fn build_indexes(me: &Backend<'_>, table: &Table) -> Result<(), Fault> {
    table.indexes.iter().try_for_each(|index| build::build(me, table, index))
}

/// The tables with storage that these names stand for; without names, all of them.
fn chosen(me: &Backend<'_>, tables: &[Target]) -> Result<Vec<RelationId>, Refusal> {
    let mut found = if tables.is_empty() { drop::all_tables(me) } else { Vec::new() };
    let is_table = |target: &&Target| !me.db().catalog.is_view(&target.name, &me.search_path());
    for Target { name, only } in tables.iter().filter(is_table) {
        let table = names::table(me, name)?;
        found.extend(if *only { vec![table] } else { names::leaves(me, table.id) });
    }
    Ok(found.iter().filter(|table| table.partitioning.is_none()).map(|table| table.id).collect())
}

/// Locks a table, unless it is dropped first.
async fn open(
    me: &Backend<'_>,
    id: RelationId,
    mode: LockMode,
) -> Result<Option<Arc<Table>>, Fault> {
    me.lock_relation(id, mode).await?;
    Ok(still_there(me, id))
}

pub async fn vacuum(me: &Backend<'_>, options: &Vacuum) -> Result<(), Fault> {
    me.throttle_command();
    for id in chosen(me, &options.tables)? {
        let mode =
            if options.full { LockMode::AccessExclusive } else { LockMode::ShareUpdateExclusive };
        match open(me, id, mode).await? {
            Some(table) if options.full => {
                super::note_if_timed(me);
                rewrite::compact(me, &table, None).await?;
            }
            Some(table) => {
                vacuum::vacuum(me, &table, options).await?;
                vacuum_toast(me, id, options).await?;
            }
            None => {}
        }
        next_transaction(me).await;
        if options.analyze {
            analyze_table(me, id).await?;
            next_transaction(me).await;
        }
    }
    Ok(())
}

async fn vacuum_toast(me: &Backend<'_>, id: RelationId, options: &Vacuum) -> Result<(), Fault> {
    if options.process_toast && me.db().relation(id).toast.is_some() {
        next_transaction(me).await;
        let table = open(me, id, LockMode::ShareUpdateExclusive).await?;
        let toast = table.and_then(|table| me.db().toast_table(&table));
        if let Some(toast) = toast {
            vacuum::vacuum(me, &toast, options).await?;
        }
    }
    Ok(())
}

/// Each table has a transaction of its own, so that its lock goes when it is done.
async fn next_transaction(me: &Backend<'_>) {
    me.end_message().await;
    me.begin_statement();
}

pub async fn analyze(me: &Backend<'_>, tables: &[Target]) -> Result<(), Fault> {
    me.throttle_command();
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

/// Without a name, the index that the table was last clustered on.
pub fn index_to_cluster_on<'t>(
    table: &'t Table,
    name: Option<&String>,
) -> Result<&'t Index, Refusal> {
    let is_meant =
        |index: &&Index| name.map_or(table.clustered_on == Some(index.id), |it| *it == index.name);
    let index = table.indexes.iter().find(is_meant).ok_or_else(|| match name {
        Some(name) => Refusal::unknown(
            &format!("index of {}", table.name),
            name,
            table.indexes.iter().map(|it| &it.name),
        ),
        None => Refusal::new(
            format!("\"{}\" has not been clustered before", table.name),
            "name an index with USING",
        ),
    })?;
    if index.predicate.is_some() || !index.is_btree {
        let message =
            format!("cannot cluster on \"{}\", which is partial or not a B-tree", index.name);
        return Err(Refusal::new(message, "name another index"));
    }
    Ok(index)
}

pub async fn cluster(
    me: &Backend<'_>,
    table: Option<&Name>,
    index: Option<&String>,
) -> Result<(), Fault> {
    let mut ids: Vec<_> = drop::all_tables(me)
        .iter()
        .filter(|it| it.clustered_on.is_some())
        .map(|it| it.id)
        .collect();
    if let Some(name) = table {
        let table = names::lock(me, name, LockMode::AccessExclusive).await?;
        ids.clear();
        for (member, part) in parts(me, &table, index_to_cluster_on(&table, index)?) {
            names::edit(me, member.id, |table| table.clustered_on = Some(part.id));
            ids.push(member.id);
        }
    }
    for id in ids {
        if let Some(table) =
            open(me, id, LockMode::AccessExclusive).await?.filter(|it| it.partitioning.is_none())
        {
            rewrite::compact(me, &table, Some(index_to_cluster_on(&table, None)?)).await?;
        }
    }
    Ok(())
}

/// An index, and its parts on the table's partitions, each with its table.
fn parts(me: &Backend<'_>, table: &Table, whole: &Index) -> Vec<(Arc<Table>, Index)> {
    let mut parts: Vec<(Arc<Table>, Index)> = Vec::new();
    for member in names::family(me, table.id) {
        let belongs = |index: &&Index| {
            index.id == whole.id || parts.iter().any(|part| Some(part.1.id) == index.parent)
        };
        parts.extend(
            member.indexes.iter().find(belongs).map(|index| (member.clone(), index.clone())),
        );
    }
    parts
}

/// The real one locks the table against writers and each index against all. As the planner opens
/// every index, that comes to locking the table against all.
pub async fn reindex(me: &Backend<'_>, target: &Reindex) -> Result<(), Fault> {
    let mut ids = match target {
        Reindex::Index(name) => {
            let (table, index) = drop::lock_index(me, name, LockMode::AccessExclusive).await?;
            return parts(me, &table, &index)
                .iter()
                .try_for_each(|(table, part)| build::build(me, table, part));
        }
        Reindex::Table(name) => chosen(me, &[Target { name: name.clone(), only: false }])?,
        Reindex::Schema(_) | Reindex::Database => chosen(me, &[])?,
    };
    if let Reindex::Schema(schema) = target {
        names::place(me, &Name { schema: Some(schema.clone()), name: String::new() })?;
        ids.retain(|id| names::schema_of(me, *id) == *schema);
    }
    for id in ids {
        if let Some(table) = open(me, id, LockMode::AccessExclusive).await? {
            me.lock_toast(id, LockMode::Share).await?;
            build_indexes(me, &table)?;
        }
    }
    Ok(())
}
