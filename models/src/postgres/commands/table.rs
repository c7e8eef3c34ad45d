//! `CREATE TABLE`, in all its forms.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{
    ColumnDefault, ConstraintKind, CreateTable, CreateTableAs, Dml, Like, Name, Persistence,
    SequenceOptions, TableElement,
};

use super::{
    alter_column, column, constraint, index, load, maintenance, names, options, partition,
};
use crate::postgres::Backend;
use crate::postgres::catalog::{Check, Column, Index, Key, TEMPORARY_SCHEMA, Table};
use crate::postgres::database::Contents;
use crate::postgres::heap::Heap;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::query::Query;
use crate::postgres::session::Fault;

pub async fn create(me: &Backend<'_>, create: &CreateTable) -> Result<(), Fault> {
    let key = place(me, &create.name, create.persistence)?;
    if create.if_not_exists && names::is_taken(me, &key) {
        return Ok(());
    }
    constraint::lock_referenced(me, &create.constraints, &create.name).await?;
    let parent = match &create.partition_of {
        Some((parent, bound)) => {
            Some((names::lock(me, parent, LockMode::AccessExclusive).await?, bound))
        }
        None => None,
    };
    let mut table = begin(me, key, create.persistence, create.partition_by.is_none())?;
    if let Some((parent, _)) = &parent {
        (table.columns, table.types) = (parent.columns.clone(), parent.types.clone());
        table.checks.clone_from(&parent.checks);
    }
    create.inherits.iter().try_for_each(|ancestor| inherit(me, &mut table, ancestor))?;
    let copied_indexes = add_elements(me, &mut table, &create.elements)?;
    table.partitioning =
        create.partition_by.as_ref().map(|by| partition::bind_keys(me, &table, by)).transpose()?;
    options::set_on_table(me, &mut table, &create.options)?;
    let id = finish(me, table)?;
    if let Some((parent, bound)) = parent {
        partition::attach(me, parent.id, id, bound)?;
    }
    for (name, change) in &create.column_changes {
        alter_column::change(me, &names::current(me, id), name, change).await?;
    }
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
    copied_indexes.into_iter().try_for_each(|copy| index::add(me, id, copy, false))
}

/// Returns the indexes that `LIKE` asks for, which must wait until the table exists.
fn add_elements(
    me: &Backend<'_>,
    table: &mut Table,
    elements: &[TableElement],
) -> Result<Vec<Index>, Refusal> {
    let (mut defaults, mut indexes, inherited) = (Vec::new(), Vec::new(), table.columns.len());
    for element in elements {
        match element {
            TableElement::Column(written) => {
                let position = match names::column(table, &written.name) {
                    Ok(position) if position < inherited => position,
                    _ => column::add(me, table, written)?,
                };
                table.columns[position].not_null |= written.not_null;
                defaults.extend(written.default.as_ref().map(|default| (position, default)));
            }
            TableElement::Like(like) => indexes.extend(add_like(me, table, like)?),
        }
    }
    defaults
        .into_iter()
        .try_for_each(|(position, default)| column::set_default(me, table, position, default))?;
    Ok(indexes)
}

fn inherit(me: &Backend<'_>, table: &mut Table, ancestor: &Name) -> Result<(), Refusal> {
    let like = Like {
        table: ancestor.clone(),
        defaults: true,
        constraints: true,
        indexes: false,
        identity: false,
        generated: true,
        storage: true,
        compression: true,
    };
    add_like(me, table, &like)?;
    me.db_mut().note(format!(
        "INHERITS only copies the columns of {ancestor}: a statement on it does not reach its children"
    ));
    Ok(())
}

fn add_like(me: &Backend<'_>, table: &mut Table, like: &Like) -> Result<Vec<Index>, Refusal> {
    let (model, first) = (names::table(me, &like.table)?, table.columns.len());
    let moved = |old: usize| first + model.live_columns().take_while(|live| *live < old).count();
    for old in model.live_columns() {
        let original = &model.columns[old];
        let keeps_default =
            !original.identity && if original.generated { like.generated } else { like.defaults };
        let copy = Column {
            default: original.default.as_ref().filter(|_| keeps_default).map(|it| it.remap(&moved)),
            unknown_default: original.unknown_default.clone().filter(|_| keeps_default),
            generated: original.generated && like.generated,
            identity: false,
            identity_always: false,
            storage: original.storage.filter(|_| like.storage),
            compression: original.compression.filter(|_| like.compression),
            ..original.clone()
        };
        let position = column::push(table, copy, model.types[old].clone())?;
        if original.identity && like.identity {
            let sequence = Box::<SequenceOptions>::default();
            column::set_default(
                me,
                table,
                position,
                &ColumnDefault::Identity { always: original.identity_always, sequence },
            )?;
        }
    }
    let checks = model.checks.iter().filter(|_| like.constraints);
    table.checks.extend(
        checks.map(|it| Check { name: it.name.clone(), condition: it.condition.remap(&moved) }),
    );
    let copy = |index: &Index| Index {
        name: String::new(),
        values: index.values.iter().map(|value| value.remap(&moved)).collect(),
        predicate: index.predicate.as_ref().map(|test| test.remap(&moved)),
        columns: index.columns.iter().copied().map(moved).collect(),
        parent: None,
        ..index.clone()
    };
    Ok(model.indexes.iter().filter(|_| like.indexes).map(copy).collect())
}

pub async fn create_as(me: &Backend<'_>, create: &CreateTableAs) -> Result<(), Fault> {
    let key = place(me, &create.name, create.persistence)?;
    if create.if_not_exists && names::is_taken(me, &key) {
        return Ok(());
    }
    let query = Query::bind(me, &Dml::Select(Box::new(create.query.clone())), &mut |_| None)?;
    if create.columns.len() > query.columns().len() {
        return Err(Refusal::new("more columns are named than the query has", "name fewer").into());
    }
    let mut table = begin(me, key, create.persistence, true)?;
    for (position, (name, ty)) in query.columns().iter().enumerate() {
        let (name, ty) = (create.columns.get(position).unwrap_or(name).clone(), ty.for_column());
        let collated = column::is_collated(me, &ty, None);
        column::push(&mut table, Column { name, collated, ..Column::default() }, ty)?;
    }
    options::set_on_table(me, &mut table, &create.options)?;
    let id = finish(me, table)?;
    me.lock_relation(id, LockMode::AccessExclusive).await?;
    if create.with_data {
        load::fill_new_table(me, &names::current(me, id), &create.query, &query).await?;
    }
    Ok(())
}

fn place(me: &Backend<'_>, name: &Name, persistence: Persistence) -> Result<Key, Refusal> {
    match persistence {
        Persistence::Temporary if me.clock_on() => Err(Refusal::new(
            "a temporary table in a script is not modelled",
            "make an UNLOGGED table in the set-up, with a column for :client_id",
        )),
        Persistence::Temporary => Ok((TEMPORARY_SCHEMA.into(), name.name.clone())),
        _ => names::place(me, name),
    }
}

/// Makes the relation, and returns a definition without columns for [`finish`] to store.
fn begin(
    me: &Backend<'_>,
    key: Key,
    persistence: Persistence,
    has_storage: bool,
) -> Result<Table, Refusal> {
    // A table's rows have a type of its name.
    if me.db().catalog.types.contains_key(&key) {
        return Err(names::exists("type", &key.1));
    }
    let contents = if has_storage { Contents::Heap(Heap::new(0)) } else { Contents::Nothing };
    let name = key.1.clone();
    let id = names::create(me, key, persistence == Persistence::Logged, contents)?;
    Ok(Table { id, name, fillfactor: 100, ..Table::default() })
}

fn finish(me: &Backend<'_>, table: Table) -> Result<RelationId, Fault> {
    let id = table.id;
    // Its row type and the array of that take OIDs, and so do a TOAST table and its index.
    let may_toast = table.types.iter().any(|ty| ty.width().is_none());
    let for_toast = if may_toast { 2 + u32::from(me.features().toast_row_types) } else { 0 };
    me.db_mut().next_oid += 2 + for_toast;
    maintenance::empty(me, &table)?;
    names::store(me, table);
    Ok(id)
}
