//! `ALTER TABLE` and `ALTER INDEX`.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{
    AlterAction, AlterTable, ColumnChange, ConstraintKind, Name, Options, Persistence,
};

use super::{alter_column, constraint, drop, maintenance, names, options, partition, rewrite};
use crate::postgres::Backend;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::session::Fault;

/// Follows `AlterTableGetLockLevel`.
fn lock_mode(action: &AlterAction) -> LockMode {
    match action {
        AlterAction::AddConstraint(added)
            if matches!(added.kind, ConstraintKind::ForeignKey(_)) =>
        {
            LockMode::ShareRowExclusive
        }
        AlterAction::SetOptions(_)
        | AlterAction::ResetOptions(_)
        | AlterAction::ClusterOn(_)
        | AlterAction::ValidateConstraint(_)
        | AlterAction::AttachPartition { .. } => LockMode::ShareUpdateExclusive,
        _ => LockMode::AccessExclusive,
    }
}

pub async fn alter(me: &Backend<'_>, alter: &AlterTable) -> Result<(), Fault> {
    let Some(id) = names::find(me, &alter.name) else {
        return if alter.if_exists {
            Ok(())
        } else {
            Err(names::unknown(me, "table", &alter.name).into())
        };
    };
    let mode = alter.actions.iter().map(lock_mode).max().unwrap_or(LockMode::AccessExclusive);
    if matches!(me.db().relation(id).contents, Contents::Sequence(_)) {
        return alter.actions.iter().try_for_each(|action| Ok(on_sequence(me, id, action)?));
    } else if me.db().catalog.indexed_by(id).is_some() {
        let id = drop::lock_index(me, &alter.name, mode).await?.1.id;
        return alter.actions.iter().try_for_each(|action| Ok(on_index(me, id, action)?));
    }
    lock_others(me, alter).await?;
    let id = names::lock(me, &alter.name, mode).await?.id;
    for action in &alter.actions {
        on_table(me, &names::current(me, id), action, alter.only).await?;
    }
    Ok(())
}

async fn lock_others(me: &Backend<'_>, alter: &AlterTable) -> Result<(), Fault> {
    for action in &alter.actions {
        match action {
            AlterAction::AddColumn { constraints, .. } => {
                constraint::lock_referenced(me, constraints, &alter.name).await?
            }
            AlterAction::AddConstraint(added) => {
                constraint::lock_referenced(me, [added], &alter.name).await?
            }
            AlterAction::AttachPartition { table, .. } | AlterAction::DetachPartition(table) => {
                names::lock(me, table, LockMode::AccessExclusive).await?;
            }
            _ => {}
        }
    }
    Ok(())
}

async fn on_table(
    me: &Backend<'_>,
    table: &Table,
    action: &AlterAction,
    only: bool,
) -> Result<(), Fault> {
    let (id, has_column) = (table.id, |name: &str| names::column(table, name).is_ok());
    if only && table.partitions().next().is_some() && must_reach_partitions(action) {
        return Err(names::needs_partitions("ALTER TABLE", table).into());
    }
    match action {
        AlterAction::AddColumn { column, if_not_exists: true, .. } if has_column(&column.name) => {}
        AlterAction::AddColumn { column, constraints, .. } => {
            check_not_partition(table)?;
            alter_column::add(me, id, column).await?;
            constraints.iter().try_for_each(|added| constraint::add(me, id, added, false))?;
        }
        AlterAction::DropColumn { name, if_exists: true, .. } if !has_column(name) => {}
        AlterAction::DropColumn { name, cascade, .. } => {
            check_not_partition(table)?;
            alter_column::drop(me, id, names::column(table, name)?, *cascade)?;
        }
        AlterAction::AlterColumn { name, change } => {
            if matches!(change, ColumnChange::Type { .. }) {
                check_not_partition(table)?;
            }
            let partitions = names::family(me, id).split_off(1);
            alter_column::change(me, table, name, change).await?;
            // What can be changed in the parent alone is all in its definition.
            partitions.iter().filter(|_| only).for_each(|old| names::store(me, Table::clone(old)));
        }
        AlterAction::AddConstraint(added) => constraint::add(me, id, added, only)?,
        AlterAction::DropConstraint { name, if_exists, cascade } => {
            constraint::drop(me, table, name, *if_exists, *cascade)?
        }
        AlterAction::ValidateConstraint(name) => constraint::validate(me, table, name)?,
        AlterAction::RenameConstraint { from, to } => constraint::rename(me, table, from, to)?,
        AlterAction::SetOptions(set) => {
            names::edit(me, id, |table| options::set_on_table(me, table, set))?
        }
        AlterAction::ResetOptions(reset) => names::edit(me, id, |table| {
            table.options.retain(|(name, _)| !reset.contains(name));
            if reset.iter().any(|name| name == "fillfactor") {
                table.fillfactor = 100;
            }
        }),
        AlterAction::SetPersistence(persistence) => {
            set_logged(me, table, *persistence == Persistence::Logged).await?
        }
        AlterAction::ClusterOn(index) => {
            let index = maintenance::index_to_cluster_on(table, Some(index))?.id;
            names::edit(me, id, |table| table.clustered_on = Some(index));
        }
        AlterAction::AttachPartition { table, bound } => {
            partition::attach(me, id, names::table(me, table)?.id, bound)?
        }
        AlterAction::DetachPartition(name) => {
            partition::detach(me, table, &*names::table(me, name)?)?
        }
        AlterAction::SetSchema(_) => {
            let sequences = table.sequences.iter().map(|(_, sequence)| *sequence);
            let mut moved = table.indexes.iter().map(|index| index.id).chain(sequences).chain([id]);
            moved.try_for_each(|moved| on_any(me, moved, action))?;
        }
        AlterAction::AttachIndex(_) => {
            return Err(names::wrong_kind(&Name::bare(&table.name), "an index").into());
        }
        AlterAction::Rename(_) | AlterAction::NoEffect(_) => on_any(me, id, action)?,
    }
    Ok(())
}

fn must_reach_partitions(action: &AlterAction) -> bool {
    match action {
        AlterAction::AddColumn { .. } | AlterAction::DropColumn { .. } => true,
        AlterAction::AddConstraint(added) => {
            matches!(added.kind, ConstraintKind::Check(_) | ConstraintKind::ForeignKey(_))
        }
        AlterAction::AlterColumn { change, .. } => {
            matches!(change, ColumnChange::Type { .. } | ColumnChange::Rename(_))
        }
        _ => false,
    }
}

fn check_not_partition(table: &Table) -> Result<(), Refusal> {
    table.parent.map_or(Ok(()), |_| {
        let message = format!("the columns of partition \"{}\" are its parent's", table.name);
        Err(Refusal::new(message, "alter the parent"))
    })
}

async fn set_logged(me: &Backend<'_>, table: &Table, logged: bool) -> Result<(), Fault> {
    if me.db().relation(table.id).logged == logged || table.partitioning.is_some() {
        return Ok(());
    }
    let referenced = table.foreign_keys.iter().map(|key| key.table);
    let mut linked = if logged { referenced.collect() } else { table.referenced_by.clone() };
    linked.retain(|other| *other != table.id && me.db().relation(*other).logged != logged);
    if let Some(other) = linked.first().map(|other| names::current(me, *other)) {
        let message = "a permanent table cannot refer to an unlogged one";
        return Err(Refusal::new(message, format!("change \"{}\" first", other.name)).into());
    }
    let sequences = table.sequences.iter().map(|(_, sequence)| *sequence);
    for id in table.indexes.iter().map(|index| index.id).chain(sequences).chain([table.id]) {
        me.db_mut().relation_mut(id).logged = logged;
    }
    rewrite::transform(me, table, table, None).await
}

fn edit_index<T>(
    me: &Backend<'_>,
    id: RelationId,
    change: impl FnOnce(&mut Index) -> T,
) -> Option<T> {
    let table = me.db().catalog.indexed_by(id)?.id;
    names::edit(me, table, |table| {
        table.indexes.iter_mut().find(|index| index.id == id).map(change)
    })
}

fn on_index(me: &Backend<'_>, id: RelationId, action: &AlterAction) -> Result<(), Refusal> {
    let set = |set: &Options| {
        let apply = |index: &mut Index| {
            index.is_btree.then(|| options::set_on_btree(me, &mut index.shape, set))
        };
        edit_index(me, id, apply).flatten().unwrap_or(Ok(()))?;
        me.db_mut().note("an index's new options take effect when it is next built");
        Ok(())
    };
    match action {
        AlterAction::SetOptions(options) => set(options),
        AlterAction::ResetOptions(reset) => {
            let default = |name: &String| {
                (name.clone(), if name == "fillfactor" { "90" } else { "1" }.to_owned())
            };
            set(&reset.iter().map(default).collect())
        }
        AlterAction::AttachIndex(part) => {
            let found = names::find(me, part).ok_or_else(|| names::unknown(me, "index", part))?;
            edit_index(me, found, |part| part.parent = Some(id))
                .ok_or_else(|| names::wrong_kind(part, "an index"))
        }
        _ => on_any(me, id, action),
    }
}

fn on_sequence(me: &Backend<'_>, id: RelationId, action: &AlterAction) -> Result<(), Refusal> {
    let AlterAction::SetPersistence(persistence) = action else { return on_any(me, id, action) };
    me.db_mut().relation_mut(id).logged = *persistence == Persistence::Logged;
    Ok(())
}

/// The actions that a relation of any kind takes.
fn on_any(me: &Backend<'_>, id: RelationId, action: &AlterAction) -> Result<(), Refusal> {
    let (schema, name) = me.db().catalog.key_of(id).cloned().expect("the relation has a name");
    match action {
        AlterAction::Rename(to) => rename(me, id, &Name { schema: Some(schema), name: to.clone() }),
        AlterAction::SetSchema(to) if *to == schema => Ok(()),
        AlterAction::SetSchema(to) => rename(me, id, &Name { schema: Some(to.clone()), name }),
        AlterAction::NoEffect(what) => {
            super::note_no_effect(me, &format!("ALTER TABLE {what}"));
            Ok(())
        }
        _ => Err(names::wrong_kind(&Name::bare(name), "a table")),
    }
}

pub fn rename(me: &Backend<'_>, id: RelationId, to: &Name) -> Result<(), Refusal> {
    let key = names::place(me, to)?;
    if names::is_taken(me, &key) {
        return Err(names::exists("relation", &key.1));
    }
    names::enter(me, id, key);
    if me.db().catalog.tables.contains_key(&id) {
        names::edit(me, id, |table| table.name.clone_from(&to.name));
    }
    edit_index(me, id, |index| index.name.clone_from(&to.name));
    Ok(())
}
