//! Binds INSERT, UPDATE and DELETE.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, ConflictTarget, QueryBody};

use super::table_scope::column_named;
use super::{Binder, Reach, TableScope, convert};
use crate::postgres::catalog::Table;
use crate::postgres::datum::{Coercion, Type};
use crate::postgres::expr::{self, Expr};
use crate::postgres::locks::LockMode;
use crate::postgres::query::tree::{
    Action, Arbiter, Assignments, Change, OnConflict, Placed, Select, Source, SourceKind, Statement,
};

/// A generated column is NULL until the row is written.
pub fn default_of(table: &Table, column: usize) -> Expr {
    let column = &table.columns[column];
    column.default.clone().filter(|_| !column.generated && !column.dropped).unwrap_or(Expr::NULL)
}

fn check_assignable(table: &Table, column: usize, overriding: bool) -> Result<(), Refusal> {
    let column = &table.columns[column];
    if column.generated || (column.identity_always && !overriding) {
        let message = format!("the column \"{}\" is GENERATED ALWAYS", column.name);
        return Err(Refusal::new(message, "leave it out, or give it DEFAULT"));
    }
    Ok(())
}

/// The columns that the `count` values of each row go to.
fn insert_columns(table: &Table, names: &[String], count: usize) -> Result<Vec<usize>, Refusal> {
    let columns: Vec<usize> = match names {
        [] => {
            (0..table.columns.len()).filter(|at| !table.columns[*at].dropped).take(count).collect()
        }
        _ => names.iter().map(|name| column_named(table, name)).collect::<Result<_, _>>()?,
    };
    if columns.len() != count {
        let message = format!("the INSERT has {count} values for {} columns", columns.len());
        return Err(Refusal::new(message, "give one value for each column"));
    }
    check_once_each(table, &columns).map(|()| columns)
}

fn check_once_each(table: &Table, columns: &[usize]) -> Result<(), Refusal> {
    match (0..columns.len()).find(|at| columns[..*at].contains(&columns[*at])) {
        None => Ok(()),
        Some(at) => Err(Refusal::new(
            format!("the column \"{}\" is given two values", table.columns[columns[at]].name),
            "remove one of them",
        )),
    }
}

impl Binder<'_, '_> {
    pub(super) fn insert(&mut self, insert: &sql::Insert) -> Result<Statement, Refusal> {
        let mut select = Select { first_slot: self.tree.slots, ..Select::default() };
        let new = self.tree.open(&self.table(&insert.table)?, LockMode::RowExclusive);
        let given = match &insert.source.body {
            QueryBody::Values(rows) if insert.source == insert.source.body.clone().into() => {
                self.insert_values(insert, &new.table, rows, &mut select)?
            }
            _ => self.insert_query(insert, &new.table, &mut select)?,
        };
        let mut row: Vec<Expr> =
            (0..new.table.columns.len()).map(|at| default_of(&new.table, at)).collect();
        let is_left_out = |at: &usize| given.iter().all(|(column, _)| column != at);
        (0..row.len())
            .filter(is_left_out)
            .try_for_each(|at| new.table.columns[at].check_default())?;
        given.into_iter().for_each(|(column, value)| row[column] = value);
        let on_conflict = insert.on_conflict.as_ref();
        let on_conflict = on_conflict.map(|clause| self.on_conflict(clause, &new, &insert.alias));
        let action = Action::Insert(row, on_conflict.transpose()?);
        self.name_table(&new, &insert.alias, &[], Reach::Any);
        // `RETURNING xmax = 0` tells a row that was inserted from one that was updated.
        self.name_columns(&insert.alias, new.xmax_slot(), vec![("xmax".into(), Type::Int8)]);
        self.level().columns.last_mut().into_iter().for_each(|it| it.reach = Reach::ByName);
        self.change(select, new, action, &insert.returning)
    }

    fn insert_values(
        &mut self,
        insert: &sql::Insert,
        table: &Table,
        rows: &[Vec<sql::Expr>],
        select: &mut Select,
    ) -> Result<Assignments, Refusal> {
        let columns = insert_columns(table, &insert.columns, rows[0].len())?;
        let mut bound = Vec::new();
        for row in rows {
            let values = columns.iter().zip(row);
            let values =
                values.map(|(at, value)| self.new_value(table, *at, value, insert.overriding));
            bound.push(values.collect::<Result<Vec<_>, _>>()?);
        }
        if bound.len() == 1 {
            return Ok(columns.into_iter().zip(bound.remove(0)).collect());
        }
        let slots = self.tree.allocate(columns.len());
        select.sources.push(Source::new(SourceKind::Values(bound), slots.clone()));
        Ok(columns.into_iter().zip(slots.map(Expr::Column)).collect())
    }

    fn insert_query(
        &mut self,
        insert: &sql::Insert,
        table: &Table,
        select: &mut Select,
    ) -> Result<Assignments, Refusal> {
        *select = Select { first_slot: select.first_slot, ..self.query(&insert.source)? };
        let outputs = &mut select.outputs;
        let columns = insert_columns(table, &insert.columns, outputs.names.len())?;
        let mut given = Vec::new();
        for ((column, slot), target) in
            columns.into_iter().zip(outputs.base..).zip(&mut outputs.targets)
        {
            check_assignable(table, column, insert.overriding)?;
            let ty = &table.types[column];
            if target.1 == Type::Unknown || target.0.as_constant().is_some() {
                convert(target, ty, Coercion::Assignment)?;
            }
            let output = (Expr::Column(slot), target.1.clone());
            given.push((column, expr::coerce(output, ty, Coercion::Assignment)?));
        }
        Ok(given)
    }

    fn new_value(
        &mut self,
        table: &Table,
        column: usize,
        value: &sql::Expr,
        overriding: bool,
    ) -> Result<Expr, Refusal> {
        if *value == sql::Expr::Default {
            return table.columns[column].check_default().map(|()| default_of(table, column));
        }
        check_assignable(table, column, overriding)?;
        self.value_as(value, &table.types[column])
    }

    fn assignments(
        &mut self,
        table: &Table,
        list: &[sql::Assignment],
    ) -> Result<Assignments, Refusal> {
        let mut bound = Vec::new();
        for assignment in list {
            let column = column_named(table, &assignment.column)?;
            bound.push((column, self.new_value(table, column, &assignment.value, false)?));
        }
        bound.sort_by_key(|(column, _)| *column);
        check_once_each(table, &bound.iter().map(|(column, _)| *column).collect::<Vec<_>>())?;
        Ok(bound)
    }

    fn on_conflict(
        &mut self,
        clause: &sql::OnConflict,
        new: &Placed,
        alias: &str,
    ) -> Result<OnConflict, Refusal> {
        let table = &new.table;
        let arbiter = self.arbiter(&clause.target, table)?;
        let (existing, proposed) = (self.tree.place(table), self.tree.place(table));
        self.name_table(&existing, alias, &[], Reach::Any);
        self.name_table(&proposed, "excluded", &[], Reach::ByName);
        let assignments = self.assignments(table, &clause.assignments)?;
        let filter = self.conditions(clause.filter.as_ref())?;
        self.level().columns.clear();
        Ok(OnConflict { arbiter, existing, proposed: proposed.base, assignments, filter })
    }

    fn arbiter(&self, target: &ConflictTarget, table: &Table) -> Result<Option<Arbiter>, Refusal> {
        let scope = &mut TableScope::new(self.me, table);
        let (keys, predicate) = match target {
            ConflictTarget::Any => return Ok(None),
            ConflictTarget::Index { keys, predicate } => {
                let keys = keys.iter().map(|key| Ok(expr::bind(key, scope)?.0));
                let keys = keys.collect::<Result<_, Refusal>>()?;
                (
                    keys,
                    predicate.as_ref().map(|test| expr::bind_condition(test, scope)).transpose()?,
                )
            }
            ConflictTarget::Constraint(name) => {
                let known = table.indexes.iter().map(|index| &index.name);
                let index = table.indexes.iter().find(|index| index.name == *name);
                let index = index.ok_or_else(|| Refusal::unknown("constraint", name, known))?;
                (index.values[..index.shape.key_columns].to_vec(), None)
            }
        };
        let predicate = predicate.map_or_else(Vec::new, |test| test.conjuncts().to_vec());
        let arbiter = Arbiter { keys, predicate };
        if !table.indexes.iter().any(|index| arbiter.names(index)) {
            let message = format!("no unique index of \"{}\" matches the ON CONFLICT", table.name);
            return Err(Refusal::new(message, "name the columns of a unique index, or create one"));
        }
        Ok(Some(arbiter))
    }

    pub(super) fn update(&mut self, update: &sql::Update) -> Result<Statement, Refusal> {
        let (select, old) =
            self.rows_of(&update.table, &update.alias, &update.from, update.filter.as_ref())?;
        let assignments = self.assignments(&old.table, &update.assignments)?;
        let new = self.tree.place(&old.table);
        for column in &mut self.level().columns {
            if let Expr::Column(slot) = &mut column.value.0
                && old.slots().contains(slot)
            {
                *slot += new.base - old.base;
            }
        }
        self.change(select, new, Action::Update(old, assignments), &update.returning)
    }

    pub(super) fn delete(&mut self, delete: &sql::Delete) -> Result<Statement, Refusal> {
        let (select, old) =
            self.rows_of(&delete.table, &delete.alias, &delete.using, delete.filter.as_ref())?;
        self.change(select, old, Action::Delete, &delete.returning)
    }

    /// The rows that an UPDATE or a DELETE is for.
    fn rows_of(
        &mut self,
        table: &sql::Name,
        alias: &str,
        others: &[sql::FromItem],
        filter: Option<&sql::Expr>,
    ) -> Result<(Select, Placed), Refusal> {
        let mut select = Select { first_slot: self.tree.slots, ..Select::default() };
        let old = self.tree.open(&self.table(table)?, LockMode::RowExclusive);
        self.join_all(others, &mut select)?;
        let others = std::mem::take(&mut self.level().columns);
        self.name_table(&old, alias, &[], Reach::Any);
        self.level().columns.extend(others);
        select.sources.insert(0, Source::table(&old));
        select.conditions.extend(self.conditions(filter)?);
        Ok((select, old))
    }

    fn change(
        &mut self,
        select: Select,
        new: Placed,
        action: Action,
        returning: &[sql::SelectItem],
    ) -> Result<Statement, Refusal> {
        let mut returning = self.select_list(returning)?;
        returning.base = self.tree.allocate(returning.targets.len()).start;
        Ok(Statement { select, change: Some(Change { new, action, returning }) })
    }
}
