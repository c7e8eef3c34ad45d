//! Adding, dropping and changing a column, in a table and all its partitions.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, ColumnChange, ColumnDefault};

use super::{column, drop as dropping, index, names, rewrite, sequence, verify};
use crate::postgres::Backend;
use crate::postgres::catalog::{Column, Table};
use crate::postgres::datum::{Coercion, Type, Value};
use crate::postgres::expr::{Expr, Volatility, bind_as, coerce, resolve_type};
use crate::postgres::ids::RelationId;
use crate::postgres::query::Context;
use crate::postgres::query::TableScope;
use crate::postgres::session::Fault;

fn edit_all(me: &Backend<'_>, id: RelationId, change: impl Fn(&mut Table)) {
    names::family(me, id).iter().for_each(|member| names::edit(me, member.id, &change));
}

/// Follows `ATExecAddColumn`. The rows that are there keep their length if they can all be taken to
/// have one value; otherwise the table is rewritten.
pub async fn add(me: &Backend<'_>, id: RelationId, written: &sql::Column) -> Result<(), Fault> {
    let mut table = Table::clone(&names::current(me, id));
    let old_checks = table.checks.len();
    let position = column::add(me, &mut table, written)?;
    if let Some(default) = &written.default {
        column::set_default(me, &mut table, position, default)?;
    }
    let added = &table.columns[position];
    if names::leaves(me, id).iter().any(|leaf| me.db().relation(leaf.id).blocks() > 0) {
        added.check_default()?;
    }
    let value = added.default.clone().unwrap_or(Expr::NULL);
    let is_shared = value == Expr::NULL
        || me.features().fast_default
            && !added.generated
            && value.volatility() < Volatility::Volatile;
    let shared = if is_shared { value.eval(&[], &mut Context::new(me, &[]))? } else { Value::Null };
    for member in names::family(me, id) {
        let mut new = if member.id == id { table.clone() } else { Table::clone(&member) };
        if member.id != id {
            column::push(&mut new, added.clone(), table.types[position].clone())?;
            new.checks.extend_from_slice(&table.checks[old_checks..]);
        }
        match member.partitioning {
            Some(_) => {}
            None if is_shared => me.db_mut().relation_mut(member.id).heap_mut().add_column(&shared),
            None => rewrite::transform(me, &member, &new, Some((position, &value))).await?,
        }
        names::store(me, new);
    }
    if added.not_null && shared.is_null() {
        verify::not_null(me, &table, position)?;
    }
    Ok(table.checks[old_checks..].iter().try_for_each(|check| verify::check(me, &table, check))?)
}

/// Refuses a change to a column that a partition key or a generated column is made of.
fn check_unused(me: &Backend<'_>, id: RelationId, position: usize) -> Result<(), Refusal> {
    for table in names::family(me, id) {
        let generated = table.columns.iter().filter(|it| it.generated).flat_map(|it| &it.default);
        let mut users = table.partitioning.iter().flat_map(|by| &by.keys).chain(generated);
        if users.any(|user| user.columns().contains(&position)) {
            let name = &table.columns[position].name;
            let message =
                format!("a partition key or a generated column depends on column \"{name}\"");
            return Err(Refusal::new(message, "create the table as it should be"));
        }
    }
    Ok(())
}

/// The indexes, constraints and sequences of the column go with it. Its bytes stay in old rows.
pub fn drop(
    me: &Backend<'_>,
    id: RelationId,
    position: usize,
    cascade: bool,
) -> Result<(), Refusal> {
    check_unused(me, id, position)?;
    let family = names::family(me, id);
    dropping::foreign_keys(me, "a column", cascade, |table, key| {
        let goes_too = family.iter().any(|it| it.id == table.id) && key.columns.contains(&position);
        key.table == id && key.referenced.contains(&position) && !goes_too
    })?;
    for member in family {
        let uses_it =
            |table: &Table| table.indexes.iter().find(|it| it.columns.contains(&position)).cloned();
        while let Some(index) = uses_it(&names::current(me, member.id)) {
            dropping::index(me, &names::current(me, member.id), &index, true)?;
        }
        dropping::foreign_keys(me, "a column", true, |table, key| {
            table.id == member.id && key.columns.contains(&position)
        })?;
        names::edit(me, member.id, |table| {
            table.checks.retain(|check| !check.condition.columns().contains(&position));
            table.columns[position] = Column { dropped: true, ..Column::default() };
        });
        drop_sequences(me, &member, position)?;
    }
    Ok(())
}

fn drop_sequences(me: &Backend<'_>, table: &Table, position: usize) -> Result<(), Refusal> {
    let mut owned = table.sequences.iter().filter(|(column, _)| *column == position);
    owned.try_for_each(|(_, sequence)| dropping::sequence(me, *sequence, true))
}

pub async fn change(
    me: &Backend<'_>,
    table: &Table,
    name: &str,
    change: &ColumnChange,
) -> Result<(), Fault> {
    let (id, position) = (table.id, names::column(table, name)?);
    match change {
        ColumnChange::Default(default) => set_default(me, table, position, default.as_ref())?,
        ColumnChange::NotNull(true) => index::make_not_null(me, id, &[position])?,
        ColumnChange::NotNull(false) => {
            if table.indexes.iter().any(|index| index.primary && index.columns.contains(&position))
            {
                let message = format!("column \"{name}\" is in a primary key");
                return Err(Refusal::new(message, "drop the key first").into());
            }
            edit_all(me, id, |table| table.columns[position].not_null = false);
        }
        ColumnChange::Type { to, collation, using } => {
            retype(me, table, position, to, using.as_ref()).await?;
            let collated = column::is_collated(
                me,
                &names::current(me, id).types[position],
                collation.as_deref(),
            );
            edit_all(me, id, |table| table.columns[position].collated = collated);
        }
        ColumnChange::Storage(written) => {
            let storage = column::storage(&table.types[position], *written)?;
            edit_all(me, id, |table| table.columns[position].storage = Some(storage));
        }
        ColumnChange::Compression(name) => {
            let method = column::compression(me, &table.types[position], name)?;
            names::edit(me, id, |table| table.columns[position].compression = method);
        }
        ColumnChange::GeneratedAlways(_) if !table.columns[position].identity => {
            return Err(names::wrong_kind(&sql::Name::bare(name), "an identity column").into());
        }
        ColumnChange::GeneratedAlways(always) => {
            edit_all(me, id, |table| table.columns[position].identity_always = *always);
        }
        ColumnChange::Sequence(options) => {
            let owned = table.sequences.iter().find(|(column, _)| *column == position);
            let (_, sequence) =
                owned.filter(|_| table.columns[position].identity).ok_or_else(|| {
                    Refusal::new(
                        format!("\"{name}\" is not an identity column"),
                        "use ALTER SEQUENCE",
                    )
                })?;
            sequence::change(me, *sequence, options)?;
        }
        ColumnChange::Rename(to) if names::column(table, to).is_ok() => {
            return Err(names::exists("column", to).into());
        }
        ColumnChange::Rename(to) => {
            edit_all(me, id, |table| table.columns[position].name.clone_from(to))
        }
    }
    Ok(())
}

fn set_default(
    me: &Backend<'_>,
    old: &Table,
    position: usize,
    default: Option<&ColumnDefault>,
) -> Result<(), Refusal> {
    if old.columns[position].identity {
        drop_sequences(me, old, position)?;
    }
    let mut table = Table::clone(&names::current(me, old.id));
    let column = &mut table.columns[position];
    (column.default, column.generated, column.identity, column.identity_always) =
        (None, false, false, false);
    column.unknown_default = None;
    default.map_or(Ok(()), |default| column::set_default(me, &mut table, position, default))?;
    let column = table.columns[position].clone();
    names::store(me, table);
    edit_all(me, old.id, |table| table.columns[position] = column.clone());
    Ok(())
}

/// Follows `ATPrepAlterColumnType`: the table is rewritten unless every value keeps its bytes.
async fn retype(
    me: &Backend<'_>,
    table: &Table,
    position: usize,
    to: &sql::Type,
    using: Option<&sql::Expr>,
) -> Result<(), Fault> {
    check_unused(me, table.id, position)?;
    let (from, scope) = (&table.types[position], &mut TableScope::new(me, table));
    let to = resolve_type(to, scope)?;
    let value = match using {
        Some(using) => bind_as(using, &to, scope)?,
        None => coerce((Expr::Column(position), from.clone()), &to, Coercion::Assignment).map_err(
            |refusal| Refusal { remedy: "say how to convert it, with USING".into(), ..refusal },
        )?,
    };
    let keeps_bytes = match (from, &to, &value) {
        (Type::Numeric(Some(old)), Type::Numeric(Some(new)), _) if using.is_none() => {
            old.scale == new.scale && old.digits <= new.digits
        }
        (Type::Char(_), ..) if *from != to => false,
        (.., value) => *value == Expr::Column(position) && from.width() == to.width(),
    };
    for old in names::family(me, table.id) {
        let new = retyped(&old, position, &to)?;
        if !keeps_bytes && old.partitioning.is_none() {
            rewrite::transform(me, &old, &new, Some((position, &value))).await?;
        }
        names::store(me, new);
    }
    let table = names::current(me, table.id);
    let mut checks =
        table.checks.iter().filter(|check| check.condition.columns().contains(&position));
    checks.try_for_each(|check| verify::check(me, &table, check))?;
    if table.columns[position].not_null && using.is_some() {
        verify::not_null(me, &table, position)?;
    }
    Ok(())
}

/// Expressions that were bound to the old type go on seeing the column as that, unless both types
/// are integers or strings, whose values are alike.
fn retyped(old: &Table, position: usize, to: &Type) -> Result<Table, Refusal> {
    let (mut new, from) = (old.clone(), &old.types[position]);
    new.types[position] = to.clone();
    (new.columns[position].storage, new.columns[position].compression) = (None, None);
    let is_alike = from.is_integer() && to.is_integer()
        || from.is_string() && to.is_string()
        || from.unmodified() == to.unmodified();
    let adapt = |expr: &mut Expr| {
        if !is_alike && expr.columns().contains(&position) {
            let seen = coerce((Expr::Column(position), to.clone()), from, Coercion::Explicit)?;
            *expr = expr.replace_columns(&|at| {
                if at == position { seen.clone() } else { Expr::Column(at) }
            });
        }
        Ok::<(), Refusal>(())
    };
    for index in &mut new.indexes {
        for (value, ty) in index.values.iter_mut().zip(&mut index.shape.types) {
            if *value == Expr::Column(position) { *ty = to.clone() } else { adapt(value)? }
        }
        index.predicate.iter_mut().try_for_each(adapt)?;
    }
    new.checks.iter_mut().try_for_each(|check| adapt(&mut check.condition))?;
    let default = new.columns[position].default.take();
    new.columns[position].default =
        default.map(|it| coerce((it, from.clone()), to, Coercion::Assignment)).transpose()?;
    Ok(new)
}
