//! `DROP`, and what must go with the thing dropped.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{Name, ObjectKind};

use super::{constraint, names, sequence, types};
use crate::postgres::Backend;
use crate::postgres::catalog::{ForeignKey, Index, Table};
use crate::postgres::expr::{Expr, Scope};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::query::TableScope;
use crate::postgres::session::Fault;

pub async fn drop(
    me: &Backend<'_>,
    kind: ObjectKind,
    all: &[Name],
    if_exists: bool,
    cascade: bool,
) -> Result<(), Fault> {
    let is_there = |name: &&Name| match kind {
        _ if !if_exists => true,
        ObjectKind::Schema => me.db().catalog.schemas.contains(&name.name),
        ObjectKind::Type => me.db().catalog.named_type(name, &me.search_path()).is_some(),
        _ => names::find(me, name).is_some(),
    };
    let mut doomed = Vec::new();
    for name in all.iter().filter(is_there) {
        match kind {
            ObjectKind::Table => {
                doomed.push(names::lock(me, name, LockMode::AccessExclusive).await?.id)
            }
            ObjectKind::Index => named_index(me, name, cascade).await?,
            ObjectKind::Sequence => sequence(me, TableScope::empty(me).sequence(name)?, cascade)?,
            ObjectKind::Type => types::drop_type(me, name, cascade).await?,
            ObjectKind::Schema => schema(me, &name.name, cascade).await?,
        }
    }
    tables(me, &doomed, cascade).await
}

pub fn depended_on(what: &str, by: &str) -> Refusal {
    Refusal::new(
        format!("cannot drop {what}, because {by} depends on it"),
        "drop that first, or add CASCADE",
    )
}

pub fn all_tables(me: &Backend<'_>) -> Vec<Arc<Table>> {
    me.db().catalog.tables.values().cloned().collect()
}

/// The caller has locked them and their partitions.
async fn tables(me: &Backend<'_>, ids: &[RelationId], cascade: bool) -> Result<(), Fault> {
    let families = || ids.iter().flat_map(|id| names::family(me, *id));
    for table in families() {
        me.lock_toast(table.id, LockMode::AccessExclusive).await?;
    }
    let mut doomed: Vec<_> = families().collect();
    doomed.sort_by_key(|table| table.id);
    doomed.dedup_by_key(|table| table.id);
    let is_doomed = |id: RelationId| doomed.iter().any(|table| table.id == id);
    foreign_keys(me, "a table", cascade, |table, key| {
        is_doomed(key.table) && !is_doomed(table.id)
    })?;
    for table in &doomed {
        foreign_keys(me, "a table", true, |own, _| own.id == table.id)?;
        if let Some(parent) = table.parent.filter(|parent| !is_doomed(*parent)) {
            detach(me, parent, table.id);
        }
    }
    for table in &doomed {
        table.indexes.iter().for_each(|index| names::remove(me, index.id));
        names::remove(me, table.id);
    }
    let mut owned = doomed.iter().flat_map(|table| &table.sequences);
    Ok(owned.try_for_each(|(_, id)| sequence(me, *id, cascade))?)
}

pub fn detach(me: &Backend<'_>, parent: RelationId, partition: RelationId) {
    names::edit(me, parent, |table| {
        table
            .partitioning
            .iter_mut()
            .for_each(|it| it.partitions.retain(|(id, _)| *id != partition));
    });
}

/// Drops the foreign keys that are `chosen` because `what` is going, if `cascade` allows.
pub fn foreign_keys(
    me: &Backend<'_>,
    what: &str,
    cascade: bool,
    chosen: impl Fn(&Table, &ForeignKey) -> bool,
) -> Result<(), Refusal> {
    for table in all_tables(me) {
        for key in table.foreign_keys.iter().filter(|key| chosen(&table, key)) {
            if !cascade {
                return Err(depended_on(
                    what,
                    &format!("constraint {} on {}", key.name, table.name),
                ));
            }
            names::edit(me, table.id, |table| {
                table.foreign_keys.retain(|own| own.name != key.name)
            });
            constraint::link_references(me, key.table);
        }
    }
    Ok(())
}

/// Finds an index, and locks its table.
pub async fn lock_index(
    me: &Backend<'_>,
    name: &Name,
    mode: LockMode,
) -> Result<(Arc<Table>, Index), Fault> {
    loop {
        let id = names::find(me, name).ok_or_else(|| names::unknown(me, "index", name))?;
        let (table, version) = (me.db().catalog.indexed_by(id).cloned(), me.db().catalog.version);
        let table = table.ok_or_else(|| names::wrong_kind(name, "an index"))?;
        names::lock_family(me, table.id, mode).await?;
        let index = table.indexes.iter().find(|index| index.id == id).cloned();
        if let Some(index) = index.filter(|_| me.db().catalog.version == version) {
            return Ok((table, index));
        }
    }
}

async fn named_index(me: &Backend<'_>, name: &Name, cascade: bool) -> Result<(), Fault> {
    let (table, doomed) = lock_index(me, name, LockMode::AccessExclusive).await?;
    if doomed.is_constraint || doomed.parent.is_some() {
        let message =
            format!("cannot drop index {name}, because a constraint or another index requires it");
        return Err(Refusal::new(message, "drop that instead").into());
    }
    Ok(index(me, &table, &doomed, cascade)?)
}

/// Drops an index and its parts on the table's partitions.
pub fn index(
    me: &Backend<'_>,
    table: &Table,
    doomed: &Index,
    cascade: bool,
) -> Result<(), Refusal> {
    let others = || table.indexes.iter().filter(|other| other.id != doomed.id);
    foreign_keys(me, &format!("index {}", doomed.name), cascade, |_, key| {
        key.table == table.id && !others().any(|other| constraint::supports(other, &key.referenced))
    })?;
    for partition in table.partitions().map(|id| names::current(me, id)) {
        for part in partition.indexes.iter().filter(|part| part.parent == Some(doomed.id)) {
            index(me, &partition, part, cascade)?;
        }
    }
    names::edit(me, table.id, |table| {
        table.indexes.retain(|index| index.id != doomed.id);
        table.clustered_on.take_if(|id| *id == doomed.id);
    });
    names::remove(me, doomed.id);
    Ok(())
}

/// With `cascade`, the defaults that call it go too.
pub fn sequence(me: &Backend<'_>, id: RelationId, cascade: bool) -> Result<(), Refusal> {
    let calls_it = |node: &Expr| matches!(node, Expr::Sequence { sequence, .. } if *sequence == id);
    for table in all_tables(me) {
        for (position, column) in table.columns.iter().enumerate() {
            if !column.default.as_ref().is_some_and(|default| default.any(&calls_it)) {
                continue;
            } else if !cascade {
                let user = format!("the default of {}.{}", table.name, column.name);
                return Err(depended_on("a sequence", &user));
            }
            names::edit(me, table.id, |table| table.columns[position].default = None);
        }
    }
    sequence::disown(me, id);
    names::remove(me, id);
    Ok(())
}

async fn schema(me: &Backend<'_>, schema: &str, cascade: bool) -> Result<(), Fault> {
    if !me.db().catalog.schemas.contains(schema) {
        return Err(Refusal::unknown("schema", schema, &me.db().catalog.schemas).into());
    }
    let member = {
        let catalog = &me.db().catalog;
        catalog.relations.keys().chain(catalog.types.keys()).find(|key| key.0 == schema).cloned()
    };
    if let Some((_, member)) = member.filter(|_| !cascade) {
        return Err(depended_on(&format!("schema {schema}"), &member).into());
    }
    empty_schema(me, schema).await?;
    me.db_mut().catalog.schemas.remove(schema);
    Ok(())
}

pub async fn empty_schema(me: &Backend<'_>, schema: &str) -> Result<(), Fault> {
    let members = || -> Vec<RelationId> {
        let relations = &me.db().catalog.relations;
        relations.iter().filter(|(key, _)| key.0 == schema).map(|(_, id)| *id).collect()
    };
    for id in members() {
        names::lock_family(me, id, LockMode::AccessExclusive).await?;
    }
    tables(me, &members(), true).await?;
    members().into_iter().try_for_each(|id| sequence(me, id, true))?;
    let catalog = &mut me.db_mut().catalog;
    catalog.types.retain(|key, _| key.0 != schema);
    catalog.domains.retain(|key, _| key.0 != schema);
    Ok(())
}
