//! `CREATE TABLE`.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{ConstraintKind, CreateTable, Name, Persistence, TableElement};

use super::{column, constraint, names, options};
use crate::postgres::Backend;
use crate::postgres::catalog::{Key, TEMPORARY_SCHEMA, Table};
use crate::postgres::database::Contents;
use crate::postgres::heap::Heap;
use crate::postgres::session::Fault;

pub async fn create(me: &Backend<'_>, create: &CreateTable) -> Result<(), Fault> {
    let key = place(me, &create.name, create.persistence)?;
    if create.if_not_exists && names::is_taken(me, &key) {
        return Ok(());
    }
    constraint::lock_referenced(me, &create.constraints, &create.name).await?;
    let mut table = begin(me, key, create.persistence, create.partition_by.is_none())?;
    let mut defaults = Vec::new();
    for element in &create.elements {
        if let TableElement::Column(written) = element {
            let position = column::add(me, &mut table, written)?;
            defaults.extend(written.default.as_ref().map(|default| (position, default)));
        }
    }
    for (position, default) in defaults {
        column::set_default(me, &mut table, position, default)?;
    }
    options::set_on_table(me, &mut table, &create.options)?;
    let id = table.id;
    finish(me, table);
    // The primary key's index comes first, and a foreign key may refer to any of the indexes.
    let mut constraints: Vec<_> = create.constraints.iter().collect();
    constraints.sort_by_key(|constraint| match constraint.kind {
        ConstraintKind::Key { primary: true, .. } => 0,
        ConstraintKind::ForeignKey(_) => 2,
        _ => 1,
    });
    for (position, written) in constraints.iter().enumerate() {
        if !constraints[..position].iter().any(|earlier| constraint::repeats(written, earlier)) {
            constraint::add(me, id, written, false)?;
        }
    }
    Ok(())
}

pub fn place(me: &Backend<'_>, name: &Name, persistence: Persistence) -> Result<Key, Refusal> {
    match persistence {
        Persistence::Temporary => Ok((TEMPORARY_SCHEMA.into(), name.name.clone())),
        _ => names::place(me, name),
    }
}

/// Makes the relation, and returns a definition without columns for [`finish`] to store.
pub fn begin(
    me: &Backend<'_>,
    key: Key,
    persistence: Persistence,
    has_storage: bool,
) -> Result<Table, Refusal> {
    let contents = if has_storage { Contents::Heap(Heap::new(0)) } else { Contents::Nothing };
    let name = key.1.clone();
    let id = names::create(me, key, persistence == Persistence::Logged, contents)?;
    Ok(Table { id, name, fillfactor: 100, ..Table::default() })
}

pub fn finish(me: &Backend<'_>, table: Table) {
    if table.partitioning.is_none() {
        names::replace_contents(me, table.id, Contents::Heap(Heap::new(table.columns.len())));
    }
    names::store(me, table);
}
