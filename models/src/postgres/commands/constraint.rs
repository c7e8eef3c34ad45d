//! Adding constraints, and holding the rows that are there already to them.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, Constraint, ConstraintKind, Name};

use super::scope::Definitions;
use super::{index, names};
use crate::postgres::Backend;
use crate::postgres::catalog::{Check, ForeignKey, Index, Table};
use crate::postgres::expr::{Expr, bind_condition};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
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
        (ConstraintKind::Key { primary: false, index: a }, ConstraintKind::Key { index: b, .. }) => {
            a.keys == b.keys && a.include == b.include
        }
        _ => false,
    }
}

pub fn names_on(table: &Table) -> impl Iterator<Item = &String> {
    let indexes = table.indexes.iter().filter(|index| index.is_constraint).map(|it| &it.name);
    let checks = table.checks.iter().map(|check| &check.name);
    indexes.chain(checks).chain(table.foreign_keys.iter().map(|key| &key.name))
}

pub fn choose_name(table: &Table, detail: &str, label: &str) -> String {
    names::choose(&table.name, detail, label, |name| names_on(table).any(|taken| taken == name))
}

/// Adds a constraint to a table and, unless `only`, to its partitions.
pub fn add(me: &Backend<'_>, id: RelationId, written: &Constraint, only: bool) -> Result<(), Fault> {
    let (table, name) = (names::current(me, id), written.name.clone());
    if let Some(name) = name.as_ref().filter(|name| names_on(&table).any(|taken| taken == *name)) {
        return Err(names::exists("constraint", name).into());
    }
    match &written.kind {
        ConstraintKind::Key { primary, index } => {
            if written.deferred {
                me.db_mut().note("a deferred unique constraint is checked at once");
            }
            let bound = index::bind(me, &table, index, name)?;
            index::add(me, id, Index { primary: *primary, is_constraint: true, ..bound }, only)
        }
        ConstraintKind::Exclude(index) => {
            me.db_mut().note("an exclusion constraint is not enforced");
            let bound = index::bind(me, &table, index, name)?;
            index::add(me, id, Index { is_constraint: true, ..bound }, only)
        }
        ConstraintKind::KeyUsingIndex { .. } => Ok(()),
        ConstraintKind::Check(test) => {
            let condition = bind_condition(test, &mut Definitions::of(me, &table))?;
            let name = name.unwrap_or_else(|| match condition.columns()[..] {
                [only] => choose_name(&table, &table.columns[only].name, "check"),
                _ => choose_name(&table, "", "check"),
            });
            let check = Check { name, condition };
            for member in names::family(me, id) {
                names::edit(me, member.id, |table| table.checks.push(check.clone()));
            }
            Ok(())
        }
        ConstraintKind::ForeignKey(key) => {
            let key = bind_foreign_key(me, &table, key, written)?;
            names::family(me, id).iter().for_each(|member| enter_foreign_key(me, member.id, &key));
            Ok(())
        }
    }
}

pub fn enter_foreign_key(me: &Backend<'_>, id: RelationId, key: &ForeignKey) {
    names::edit(me, id, |table| table.foreign_keys.push(key.clone()));
    link_references(me, key.table);
}

/// Works out again which tables refer to this one and its partitions.
pub fn link_references(me: &Backend<'_>, id: RelationId) {
    let refers = |table: &&std::sync::Arc<Table>| {
        table.partitioning.is_none() && table.foreign_keys.iter().any(|key| key.table == id)
    };
    let referrers: Vec<_> = me.db().catalog.tables.values().filter(refers).map(|it| it.id).collect();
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
    index.is_key() && keys.len() == referenced.len() && keys.iter().all(|it| referenced.contains(it))
}

fn bind_foreign_key(
    me: &Backend<'_>,
    table: &Table,
    key: &sql::ForeignKey,
    written: &Constraint,
) -> Result<ForeignKey, Refusal> {
    let target = names::table(me, &key.table)?;
    let columns = names::columns(table, &key.columns)?;
    let referenced = match target.indexes.iter().find(|index| index.primary) {
        Some(primary) if key.referenced.is_empty() => key_columns(primary),
        _ => names::columns(&target, &key.referenced)?,
    };
    if !target.indexes.iter().any(|index| supports(index, &referenced)) {
        let message = format!("no unique constraint of \"{}\" matches the foreign key", target.name);
        return Err(Refusal::new(message, "give the referenced columns a primary key first"));
    }
    let is_comparable = |(ours, theirs): (&usize, &usize)| {
        let (ours, theirs) = (&table.types[*ours], &target.types[*theirs]);
        let are_both = |test: fn(&_) -> bool| test(ours) && test(theirs);
        ours.unmodified() == theirs.unmodified()
            || are_both(crate::postgres::datum::Type::is_number)
            || are_both(crate::postgres::datum::Type::is_string)
            || are_both(crate::postgres::datum::Type::is_timestamp)
    };
    if columns.len() != referenced.len() || !columns.iter().zip(&referenced).all(is_comparable) {
        let message = format!("the foreign key's columns do not match those of \"{}\"", target.name);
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
