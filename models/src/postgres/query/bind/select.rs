//! Binds queries: select lists, grouping, ordering and row locks.

use std::ops::Range;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, QueryBody, SelectItem};

use super::{Binder, Named, Reach, convert};
use crate::postgres::btree::Order;
use crate::postgres::datum::{Coercion, Type};
use crate::postgres::expr::{self, Expr};
use crate::postgres::locks::LockMode;
use crate::postgres::query::tree::{Grouping, Outputs, RowLock, Select, Slot, Source, SourceKind};

fn shared_type<'t>(types: impl Iterator<Item = &'t Type>) -> Result<Type, Refusal> {
    expr::common_type(types).map(|ty| if ty == Type::Unknown { Type::Text } else { ty })
}

impl Binder<'_, '_> {
    /// Bare literals in the select list are left without a type.
    pub(super) fn query(&mut self, query: &sql::Query) -> Result<Select, Refusal> {
        let mut select = Select { first_slot: self.tree.slots, ..Select::default() };
        self.may_stop_early |= query.limit.is_some();
        self.nested(&query.with, |binder| {
            select.limit = binder.count(query.limit.as_ref())?;
            select.offset = binder.count(query.offset.as_ref())?;
            let mut body =
                sql::Select { items: vec![SelectItem::Wildcard(None)], ..Default::default() };
            match &query.body {
                QueryBody::Select(body) => return binder.select(query, body, &mut select),
                QueryBody::Values(rows) => select.sources.push(binder.values(rows)?),
                QueryBody::Union { all, queries } => {
                    select.sources.push(binder.union(queries)?);
                    body.distinct = (!all).then(Vec::new);
                }
            }
            binder.select(query, &body, &mut select)
        })?;
        Ok(select)
    }

    fn count(&mut self, expr: Option<&sql::Expr>) -> Result<Option<Expr>, Refusal> {
        expr.map(|expr| self.value_as(expr, &Type::Int8)).transpose()
    }

    fn values(&mut self, rows: &[Vec<sql::Expr>]) -> Result<Source, Refusal> {
        let bind_row = |row: &Vec<sql::Expr>| row.iter().map(|value| self.value(value)).collect();
        let mut rows: Vec<Vec<_>> = rows.iter().map(bind_row).collect::<Result<_, _>>()?;
        let mut columns = Vec::new();
        for column in 0..rows[0].len() {
            let ty = shared_type(rows.iter().map(|row| &row[column].1))?;
            rows.iter_mut()
                .try_for_each(|row| convert(&mut row[column], &ty, Coercion::Implicit))?;
            columns.push((format!("column{}", column + 1), ty));
        }
        let slots = self.tree.allocate(columns.len());
        self.name_columns("", slots.start, columns);
        let rows = rows.into_iter().map(|row| row.into_iter().map(|(value, _)| value).collect());
        Ok(Source::new(SourceKind::Values(rows.collect()), slots))
    }

    fn union(&mut self, queries: &[sql::Query]) -> Result<Source, Refusal> {
        let mut branches: Vec<Select> =
            queries.iter().map(|query| self.query(query)).collect::<Result<_, _>>()?;
        let names = branches[0].outputs.names.clone();
        if branches.iter().any(|branch| branch.outputs.names.len() != names.len()) {
            let message = "the queries of a UNION differ in their number of columns";
            return Err(Refusal::new(message, "give them all the same columns"));
        }
        let widest = branches.iter().map(|branch| branch.outputs.targets.len()).max();
        let base = self.tree.allocate(widest.unwrap_or(0)).start;
        let mut columns = Vec::new();
        for (column, name) in names.into_iter().enumerate() {
            let ty = shared_type(branches.iter().map(|branch| &branch.outputs.targets[column].1))?;
            for branch in &mut branches {
                convert(&mut branch.outputs.targets[column], &ty, Coercion::Implicit)?;
            }
            columns.push((name, ty));
        }
        branches.iter_mut().for_each(|branch| branch.outputs.base = base);
        let slots = base..base + columns.len();
        self.name_columns("", base, columns);
        Ok(Source::new(SourceKind::Queries(branches), slots))
    }

    fn select(
        &mut self,
        query: &sql::Query,
        body: &sql::Select,
        select: &mut Select,
    ) -> Result<(), Refusal> {
        self.join_all(&body.from, select)?;
        select.conditions.extend(self.conditions(body.filter.as_ref())?);
        (self.level().aggregates, self.level().sets) = (Some(Vec::new()), Some(Vec::new()));
        let mut outputs = self.select_list(&body.items)?;
        for key in &query.order_by {
            let order = Order { descending: key.descending, nulls_first: key.nulls_first };
            select.order.push((self.target_for(&key.expr, &mut outputs)?, order));
        }
        select.distinct = match body.distinct.as_deref() {
            None => None,
            Some([]) => Some((0..outputs.names.len()).collect()),
            Some(keys) => Some(
                keys.iter()
                    .map(|key| self.target_for(key, &mut outputs))
                    .collect::<Result<_, _>>()?,
            ),
        };
        select.sets = self.level().sets.take().unwrap_or_default();
        let having = self.conditions(body.having.as_ref())?;
        let aggregates = self.level().aggregates.take().unwrap_or_default();
        select.outputs = outputs;
        check_order(query, body, select)?;
        if !aggregates.is_empty() || !body.group_by.is_empty() || body.having.is_some() {
            let keys = self.group_keys(&body.group_by, &select.outputs)?;
            let is_aggregate = |slot: &Slot| aggregates.iter().any(|(own, _)| own == slot);
            if keys.iter().flat_map(|(_, key)| key.columns()).any(|slot| is_aggregate(&slot)) {
                let message = "an aggregate is not allowed in GROUP BY";
                return Err(Refusal::new(message, "group by the other columns"));
            }
            self.group(select, Grouping { keys, aggregates, having })?;
        }
        select.outputs.base = self.tree.allocate(select.outputs.targets.len()).start;
        query.locking.iter().try_for_each(|locking| self.lock_named(locking, &body.from, select))
    }

    /// The caller gives the outputs their slots.
    pub(super) fn select_list(&mut self, items: &[SelectItem]) -> Result<Outputs, Refusal> {
        let mut outputs = Outputs::default();
        for item in items {
            match item {
                SelectItem::Expr { expr, name } => {
                    outputs.targets.push(self.value(expr)?);
                    outputs.names.push(name.clone());
                }
                SelectItem::Wildcard(relation) => self.expand(relation.as_deref(), &mut outputs)?,
            }
        }
        Ok(outputs)
    }

    fn expand(&mut self, relation: Option<&str>, outputs: &mut Outputs) -> Result<(), Refusal> {
        let is_meant = |column: &&Named| match relation {
            Some(relation) => column.relation == relation && column.reach != Reach::ByName,
            None => column.reach == Reach::Any,
        };
        let (before, columns) = (outputs.names.len(), &self.level().columns);
        for column in columns.iter().filter(is_meant) {
            outputs.targets.push(column.value.clone());
            outputs.names.push(column.name.clone());
        }
        match relation.filter(|_| outputs.names.len() == before) {
            Some(name) => Err(Refusal::unknown("table", name, columns.iter().map(|c| &c.relation))),
            None => Ok(()),
        }
    }

    /// The target that a key of `ORDER BY` or `DISTINCT ON` means. It is added if there is none.
    fn target_for(&mut self, key: &sql::Expr, outputs: &mut Outputs) -> Result<usize, Refusal> {
        if let Some(position) = named_target(key, outputs)? {
            return Ok(position);
        }
        let bound = self.value(key)?;
        let known = outputs.exprs().position(|target| *target == bound.0);
        Ok(known.unwrap_or_else(|| {
            outputs.targets.push(bound);
            outputs.targets.len() - 1
        }))
    }

    /// In `GROUP BY`, a name is first of all an input column's.
    fn group_keys(
        &mut self,
        keys: &[sql::Expr],
        outputs: &Outputs,
    ) -> Result<Vec<(Slot, Expr)>, Refusal> {
        let mut bound = Vec::new();
        for key in keys {
            let is_input = matches!(key, sql::Expr::Column { table: None, name }
                if self.level().find(None, name)?.is_some());
            let key = match if is_input { None } else { named_target(key, outputs)? } {
                Some(position) => outputs.targets[position].0.clone(),
                None => self.value(key)?.0,
            };
            self.slot_among(&mut bound, key);
        }
        Ok(bound)
    }

    /// Makes what is evaluated for each group read the group's keys.
    fn group(&mut self, select: &mut Select, mut grouping: Grouping) -> Result<(), Refusal> {
        let is_key = |expr: Expr| grouping.keys.iter().any(|(_, key)| *key == expr);
        let is_determined = |source: &Source| {
            source.placed().is_some_and(|placed| {
                let primary = placed.table.indexes.iter().find(|index| index.primary);
                primary
                    .is_some_and(|index| index.values.iter().all(|key| is_key(placed.shift(key))))
            })
        };
        let loose: Vec<_> = select.sources.iter().filter(|source| !is_determined(source)).collect();
        let targets = select.outputs.targets.iter_mut().map(|(target, _)| target);
        let arguments = select.sets.iter_mut().flat_map(|(_, function)| &mut function.args);
        for expr in targets.chain(arguments).chain(&mut grouping.having) {
            read_keys(expr, &grouping.keys);
            let is_loose = |slot: &Slot| loose.iter().any(|source| source.slots.contains(slot));
            if let Some(slot) = expr.columns().into_iter().find(is_loose) {
                let column = self.level().columns.iter().find(|c| c.value.0 == Expr::Column(slot));
                let name = column.map_or("?", |column| &column.name);
                let message = format!("the column \"{name}\" has no single value in a group");
                return Err(Refusal::new(message, "add it to GROUP BY, or aggregate it"));
            }
        }
        select.grouping = Some(grouping);
        Ok(())
    }

    fn lock_named(
        &mut self,
        locking: &sql::Locking,
        from: &[sql::FromItem],
        select: &mut Select,
    ) -> Result<(), Refusal> {
        let aliases = || from.iter().map(|item| &item.alias.name);
        if let Some(name) = locking.of.iter().find(|name| aliases().all(|alias| alias != *name)) {
            return Err(Refusal::unknown("table", name, aliases()));
        }
        let is_named =
            |at: usize| locking.of.is_empty() || locking.of.contains(&from[at].alias.name);
        self.lock(locking, &is_named, select)
    }

    fn lock(
        &mut self,
        locking: &sql::Locking,
        is_named: &dyn Fn(usize) -> bool,
        select: &mut Select,
    ) -> Result<(), Refusal> {
        if select.grouping.is_some() || select.distinct.is_some() {
            let message = "rows that are grouped or made distinct cannot be locked";
            return Err(Refusal::new(message, "lock them in a subquery"));
        }
        let tested: Vec<Slot> = select.conditions.iter().flat_map(Expr::columns).collect();
        let is_tested = |slots: &Range<Slot>| tested.iter().any(|slot| slots.contains(slot));
        for (_, source) in select.sources.iter_mut().enumerate().filter(|(at, _)| is_named(*at)) {
            match &mut source.kind {
                // A condition on it may turn the join into an inner one.
                SourceKind::Table(_) if source.outer.is_some() && !is_tested(&source.slots) => {
                    let message = "rows on the nullable side of an outer join cannot be locked";
                    return Err(Refusal::new(
                        message,
                        "name the other side, as in FOR UPDATE OF a",
                    ));
                }
                SourceKind::Table(rows) => {
                    let mentions = self.tree.tables.iter_mut();
                    for (_, mode) in mentions.filter(|(placed, _)| placed.base == rows.base) {
                        *mode = LockMode::RowShare;
                    }
                    let (strength, wait) = (locking.strength, locking.wait);
                    select.locks.push(RowLock { rows: rows.clone(), strength, wait });
                }
                SourceKind::Queries(queries) => {
                    queries
                        .iter_mut()
                        .try_for_each(|query| self.lock(locking, &|_| true, query))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Refuses an `ORDER BY` that `DISTINCT` leaves undefined, and sorting what has no order. Only plain
/// columns are compared, since two expressions may be bound differently and still be the same.
fn check_order(query: &sql::Query, body: &sql::Select, select: &Select) -> Result<(), Refusal> {
    let order: Vec<usize> = select.order.iter().map(|(target, _)| *target).collect();
    let distinct = select.distinct.as_deref().unwrap_or_default();
    if order.iter().chain(distinct).any(|target| select.outputs.targets[*target].1 == Type::Json) {
        return Err(Refusal::new("the type json has no equality or order", "use jsonb"));
    }
    let Some(keys) = &body.distinct else { return Ok(()) };
    let is_column = |key: &sql::Expr| matches!(key, sql::Expr::Column { .. });
    let leading = order.iter().take_while(|target| distinct.contains(target)).count();
    if !query.order_by.get(leading).is_some_and(|key| is_column(&key.expr)) {
        Ok(())
    } else if keys.is_empty() {
        let message = "with DISTINCT, the keys of ORDER BY must be in the select list";
        Err(Refusal::new(message, "select them too, or use GROUP BY"))
    } else if distinct.iter().any(|target| !order[..leading].contains(target)) {
        let message = "the keys of DISTINCT ON must be the first of ORDER BY";
        Err(Refusal::new(message, "put them first"))
    } else {
        Ok(())
    }
}

/// The target that a position or a bare name stands for.
fn named_target(key: &sql::Expr, outputs: &Outputs) -> Result<Option<usize>, Refusal> {
    match key {
        sql::Expr::Column { table: None, name } => {
            let mut named = (0..outputs.names.len()).filter(|at| outputs.names[*at] == *name);
            let Some(first) = named.next() else { return Ok(None) };
            if named.any(|other| outputs.targets[other].0 != outputs.targets[first].0) {
                let message = format!("\"{name}\" is ambiguous: the select list has it twice");
                return Err(Refusal::new(
                    message,
                    "put its table's name before it, or use a position",
                ));
            }
            Ok(Some(first))
        }
        sql::Expr::Literal(sql::Literal::Integer(position)) => {
            let count = outputs.names.len();
            if !(1..=count as i64).contains(position) {
                let message = format!("the select list has no position {position}");
                return Err(Refusal::new(message, format!("use a position from 1 to {count}")));
            }
            Ok(Some(*position as usize - 1))
        }
        sql::Expr::Literal(sql::Literal::String(text)) => Err(Refusal::new(
            format!("the constant '{text}' cannot be a key to order or group by"),
            "write a column's name without single quotes",
        )),
        _ => Ok(None),
    }
}

fn read_keys(expr: &mut Expr, keys: &[(Slot, Expr)]) {
    match keys.iter().find(|(_, key)| key == expr) {
        Some((slot, _)) => *expr = Expr::Column(*slot),
        None => expr.children_mut().into_iter().for_each(|child| read_keys(child, keys)),
    }
}
