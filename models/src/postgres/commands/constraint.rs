//! Adding constraints, and holding the rows that are there already to them.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, Constraint, ConstraintKind, Name};

use super::{alter, drop as dropping, index, names, verify};
use crate::postgres::Backend;
use crate::postgres::catalog::{Check, ForeignKey, Index, Table};
use crate::postgres::datum::Type;
use crate::postgres::expr::{Expr, bind_condition, unknown_function};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::query::TableScope;
use crate::postgres::session::Fault;

/// Locks the tables, other than `own`, that these constraints refer to.
pub async fn lock_referenced(
    me: &Backend<'_>,
    constraints: impl IntoIterator<Item = &Constraint>,
    own: &Name,
) -> Result<(), Fault> {
    for constraint in constraints {
        if let ConstraintKind::ForeignKey(key) = &constraint.kind
            && key.table.name != own.name
        {
            names::lock(me, &key.table, LockMode::ShareRowExclusive).await?;
        }
    }
    Ok(())
}

/// Whether two keys of one `CREATE TABLE` share an index.
pub fn repeats(later: &Constraint, earlier: &Constraint) -> bool {
    match (&later.kind, &earlier.kind) {
        (
            ConstraintKind::Key { primary: false, index: a },
            ConstraintKind::Key { index: b, .. },
        ) => a.keys == b.keys && a.include == b.include,
        _ => false,
    }
}

fn names_on(table: &Table) -> impl Iterator<Item = &String> {
    let indexes = table.indexes.iter().filter(|index| index.is_constraint).map(|it| &it.name);
    let checks = table.checks.iter().map(|check| &check.name);
    indexes.chain(checks).chain(table.foreign_keys.iter().map(|key| &key.name))
}

pub fn choose_name(table: &Table, detail: &str, label: &str) -> String {
    names::choose(&table.name, detail, label, |name| names_on(table).any(|taken| taken == name))
}

/// Adds a constraint to a table and, unless `only`, to its partitions.
pub fn add(
    me: &Backend<'_>,
    id: RelationId,
    written: &Constraint,
    only: bool,
) -> Result<(), Fault> {
    let (table, name) = (names::current(me, id), written.name.clone());
    if let Some(name) = name.as_ref().filter(|name| names_on(&table).any(|taken| taken == *name)) {
        return Err(names::exists("constraint", name).into());
    }
    match &written.kind {
        ConstraintKind::Key { primary, index } => {
            let bound = index::bind(me, &table, index, name)?;
            index::add(me, id, Index { primary: *primary, is_constraint: true, ..bound }, only)
        }
        ConstraintKind::Exclude(index) => {
            me.db_mut().note("an exclusion constraint is not enforced");
            let bound = index::bind(me, &table, index, name)?;
            index::add(me, id, Index { is_constraint: true, ..bound }, only)
        }
        ConstraintKind::KeyUsingIndex { primary, index } => {
            adopt(me, &table, index, *primary, name)
        }
        ConstraintKind::NotNull(column) => {
            index::make_not_null(me, id, &[names::column(&table, column)?])
        }
        ConstraintKind::Check(test) if let Some(function) = unknown_function(test) => {
            me.db_mut()
                .note(format!("a check of {} is skipped: {function} is not modelled", table.name));
            Ok(())
        }
        ConstraintKind::Check(test) => {
            let condition = bind_condition(test, &mut TableScope::new(me, &table))?;
            let name = name.unwrap_or_else(|| match condition.columns()[..] {
                [only] => choose_name(&table, &table.columns[only].name, "check"),
                _ => choose_name(&table, "", "check"),
            });
            let check = Check { name, condition };
            if !written.not_valid {
                verify::check(me, &table, &check)?;
            }
            for member in names::family(me, id) {
                names::edit(me, member.id, |table| table.checks.push(check.clone()));
            }
            Ok(())
        }
        ConstraintKind::ForeignKey(key) => {
            let key = bind_foreign_key(me, &table, key, written)?;
            add_foreign_key(me, &table, &key, !written.not_valid)
        }
    }
}

pub fn add_foreign_key(
    me: &Backend<'_>,
    table: &Table,
    key: &ForeignKey,
    verifies: bool,
) -> Result<(), Fault> {
    if verifies {
        verify::foreign_key(me, table, key)?;
    }
    for member in names::family(me, table.id) {
        names::edit(me, member.id, |table| table.foreign_keys.push(key.clone()));
    }
    link_references(me, key.table);
    Ok(())
}

/// `USING INDEX`: an index that is there becomes a constraint's, and takes its name.
fn adopt(
    me: &Backend<'_>,
    table: &Table,
    index: &str,
    primary: bool,
    name: Option<String>,
) -> Result<(), Fault> {
    let at = table
        .indexes
        .iter()
        .position(|own| own.name == index && own.is_key() && !own.is_constraint);
    let at = at.ok_or_else(|| {
        let message = format!("\"{}\" has no plain unique index \"{index}\"", table.name);
        Refusal::new(message, "make one with CREATE UNIQUE INDEX")
    })?;
    let adopted = Index { primary, is_constraint: true, ..table.indexes[at].clone() };
    index::check_key(table, &adopted)?;
    if primary {
        index::make_not_null(me, table.id, &key_columns(&adopted))?;
    }
    names::edit(me, table.id, |table| table.indexes[at] = adopted);
    match name.filter(|name| name != index) {
        Some(name) => Ok(rename(me, &names::current(me, table.id), index, &name)?),
        None => Ok(()),
    }
}

/// The constraint's index, if it has one.
fn find<'t>(table: &'t Table, name: &str) -> Result<Option<&'t Index>, Refusal> {
    if names_on(table).all(|known| known != name) {
        return Err(Refusal::unknown(
            &format!("constraint of {}", table.name),
            name,
            names_on(table),
        ));
    }
    Ok(table.indexes.iter().find(|index| index.is_constraint && index.name == name))
}

/// Holds the rows to a constraint that was added as `NOT VALID`.
pub fn validate(me: &Backend<'_>, table: &Table, name: &str) -> Result<(), Fault> {
    find(table, name)?;
    let mut checks = table.checks.iter().filter(|check| check.name == name);
    checks.try_for_each(|check| verify::check(me, table, check))?;
    let mut keys = table.foreign_keys.iter().filter(|key| key.name == name);
    keys.try_for_each(|key| verify::foreign_key(me, table, key))
}

/// With `cascade`, the foreign keys that rest on a key go with it.
pub fn drop(
    me: &Backend<'_>,
    table: &Table,
    name: &str,
    if_exists: bool,
    cascade: bool,
) -> Result<(), Refusal> {
    match find(table, name) {
        Ok(Some(index)) => dropping::index(me, table, index, cascade),
        Ok(None) => names::family(me, table.id).iter().try_for_each(|member| {
            names::edit(me, member.id, |table| table.checks.retain(|check| check.name != name));
            dropping::foreign_keys(me, name, true, |own, key| {
                own.id == member.id && key.name == name
            })
        }),
        Err(_) if if_exists => Ok(()),
        Err(refusal) => Err(refusal),
    }
}

pub fn rename(me: &Backend<'_>, table: &Table, from: &str, to: &str) -> Result<(), Refusal> {
    if find(table, to).is_ok() {
        return Err(names::exists("constraint", to));
    } else if let Some(index) = find(table, from)? {
        return alter::rename(
            me,
            index.id,
            &Name { schema: Some(names::schema_of(me, index.id)), name: to.into() },
        );
    }
    for member in names::family(me, table.id) {
        names::edit(me, member.id, |table| {
            let keys = table.foreign_keys.iter_mut().map(|key| &mut key.name);
            let names = table.checks.iter_mut().map(|check| &mut check.name).chain(keys);
            names.filter(|name| *name == from).for_each(|name| to.clone_into(name));
        });
    }
    Ok(())
}

/// Works out again which tables refer to this one and its partitions.
pub fn link_references(me: &Backend<'_>, id: RelationId) {
    let refers = |table: &&std::sync::Arc<Table>| {
        table.partitioning.is_none() && table.foreign_keys.iter().any(|key| key.table == id)
    };
    let referrers: Vec<_> =
        me.db().catalog.tables.values().filter(refers).map(|it| it.id).collect();
    for member in names::family(me, id) {
        names::edit(me, member.id, |table| table.referenced_by.clone_from(&referrers));
    }
}

/// The table's columns that are the index's keys.
pub fn key_columns(index: &Index) -> Vec<usize> {
    index.values[..index.shape.key_columns].iter().flat_map(Expr::columns).collect()
}

/// Whether a foreign key to these columns can rest on this index.
pub fn supports(index: &Index, referenced: &[usize]) -> bool {
    let keys = key_columns(index);
    index.is_key()
        && keys.len() == referenced.len()
        && keys.iter().all(|it| referenced.contains(it))
}

fn bind_foreign_key(
    me: &Backend<'_>,
    table: &Table,
    key: &sql::ForeignKey,
    written: &Constraint,
) -> Result<ForeignKey, Refusal> {
    let target = names::table(me, &key.table)?;
    if me.db().relation(table.id).logged && !me.db().relation(target.id).logged {
        let message =
            format!("a permanent table cannot refer to \"{}\", which is not", target.name);
        return Err(Refusal::new(message, "make both UNLOGGED, or neither"));
    }
    let columns = names::columns(table, &key.columns)?;
    let referenced = match target.indexes.iter().find(|index| index.primary) {
        Some(primary) if key.referenced.is_empty() => key_columns(primary),
        _ => names::columns(&target, &key.referenced)?,
    };
    if !target.indexes.iter().any(|index| supports(index, &referenced)) {
        let message =
            format!("no unique constraint of \"{}\" matches the foreign key", target.name);
        return Err(Refusal::new(message, "give the referenced columns a primary key first"));
    }
    let is_comparable = |(ours, theirs): (&usize, &usize)| {
        let (ours, theirs) = (&table.types[*ours], &target.types[*theirs]);
        let are_both = |test: fn(&_) -> bool| test(ours) && test(theirs);
        ours.unmodified() == theirs.unmodified()
            || are_both(Type::is_number)
            || are_both(Type::is_string)
            || are_both(Type::is_timestamp)
    };
    if columns.len() != referenced.len() || !columns.iter().zip(&referenced).all(is_comparable) {
        let message =
            format!("the foreign key's columns do not match those of \"{}\"", target.name);
        return Err(Refusal::new(message, "give both sides as many columns, of the same types"));
    }
    let name = written.name.clone();
    Ok(ForeignKey {
        name: name.unwrap_or_else(|| choose_name(table, &key.columns.join("_"), "fkey")),
        columns,
        table: target.id,
        referenced,
        on_delete: key.on_delete,
        on_update: key.on_update,
        deferred: written.deferred,
    })
}
