//! `INSERT`, `UPDATE` and `DELETE`.

use sqlparser::ast as sp;

use super::query::{alias, check_aliases};
use super::{Lower, bare_name, each, name, parts};
use crate::Refusal;
use crate::sql::*;

/// The lone row of an `INSERT .. VALUES` may call a set-returning function, as a select list does.
fn series_as_select(query: Query) -> Query {
    let is_series = |node: &Expr| matches!(node, Expr::Call(call) if matches!(call.name.as_str(), "generate_series" | "unnest"));
    match &query.body {
        QueryBody::Values(rows)
            if rows.len() == 1 && rows[0].iter().flat_map(Expr::nodes).any(is_series) =>
        {
            let item = |expr: &Expr| SelectItem::Expr { expr: expr.clone(), name: String::new() };
            let select = Select { items: rows[0].iter().map(item).collect(), ..Select::default() };
            Query { body: QueryBody::Select(Box::new(select)), ..query }
        }
        _ => query,
    }
}

impl Lower {
    pub fn dml(self, query: &sp::Query) -> Parsed<Dml> {
        match &*query.body {
            sp::SetExpr::Insert(sp::Statement::Insert(insert)) => {
                self.insert(self.with(query)?, insert)
            }
            sp::SetExpr::Update(sp::Statement::Update(update)) => {
                self.update(self.with(query)?, update)
            }
            sp::SetExpr::Delete(sp::Statement::Delete(delete)) => {
                self.delete(self.with(query)?, delete)
            }
            _ => self.subquery(query).map(Dml::Select),
        }
    }

    fn insert(self, with: Vec<Cte>, insert: &sp::Insert) -> Parsed<Dml> {
        let sp::TableObject::TableName(table) = &insert.table else {
            return Err(unsupported("an INSERT into anything but a table"));
        };
        if !insert.into || insert.partitioned.is_some() || !insert.assignments.is_empty() {
            return Err(unsupported("this form of INSERT, which is not PostgreSQL's"));
        }
        if insert.overriding == Some(sp::InsertOverriding::User) {
            return Err(unsupported("OVERRIDING USER VALUE"));
        }
        if let Some(bare) = insert.table_alias.as_ref().filter(|it| !it.explicit) {
            let message = format!("syntax error at \"{}\"", bare.alias.value);
            return Err(Refusal::new(message, "an INSERT's table takes an alias only after AS"));
        }
        let table = name(table)?;
        Ok(Dml::Insert(Box::new(Insert {
            with,
            alias: insert.table_alias.as_ref().map_or(&table.name, |it| &it.alias.value).clone(),
            table,
            columns: each(&insert.columns, target_column)?,
            source: match &insert.source {
                Some(query) => series_as_select(*self.subquery(query)?),
                None => QueryBody::Values(vec![Vec::new()]).into(),
            },
            overriding: insert.overriding.is_some(),
            on_conflict: insert.on.as_ref().map(|on| self.on_conflict(on)).transpose()?,
            returning: self.items(insert.returning.as_deref().unwrap_or_default())?,
        })))
    }

    fn on_conflict(self, on: &sp::OnInsert) -> Parsed<OnConflict> {
        let sp::OnInsert::OnConflict(on) = on else {
            return Err(unsupported("ON DUPLICATE KEY"));
        };
        let target = match &on.conflict_target {
            None => ConflictTarget::Any,
            Some(sp::ConflictTarget::OnConstraint(name)) => {
                ConflictTarget::Constraint(bare_name(name)?)
            }
            // `tokens` has respelled the target as `ARRAY[ROW(keys), predicate]`.
            Some(sp::ConflictTarget::Columns { predicate, .. }) => {
                let mut members = match self.optional(predicate.as_ref())? {
                    Some(Expr::Array(members)) => members.into_iter(),
                    _ => Default::default(),
                };
                let (Some(Expr::Row(keys)), predicate, None) =
                    (members.next(), members.next(), members.next())
                else {
                    return Err(unsupported("this target of ON CONFLICT"));
                };
                ConflictTarget::Index { keys, predicate }
            }
        };
        let (assignments, filter) = match &on.action {
            sp::OnConflictAction::DoNothing => (Vec::new(), None),
            sp::OnConflictAction::DoUpdate(_) if target == ConflictTarget::Any => {
                let message = "ON CONFLICT DO UPDATE does not say which conflict it is for";
                return Err(Refusal::new(message, "name the key, as in ON CONFLICT (id)"));
            }
            sp::OnConflictAction::DoUpdate(update) => {
                (self.assignments(&update.assignments)?, self.optional(update.selection.as_ref())?)
            }
        };
        Ok(OnConflict { target, assignments, filter })
    }

    fn assignments(self, written: &[sp::Assignment]) -> Parsed<Vec<Assignment>> {
        let mut assignments = Vec::new();
        for assignment in written {
            match (&assignment.target, self.expr(&assignment.value)?) {
                (sp::AssignmentTarget::ColumnName(column), value) => {
                    assignments.push(Assignment { column: target_column(column)?, value });
                }
                (sp::AssignmentTarget::Tuple(columns), Expr::Row(values))
                    if columns.len() == values.len() =>
                {
                    let pairs = each(columns, target_column)?.into_iter().zip(values);
                    assignments.extend(pairs.map(|(column, value)| Assignment { column, value }));
                }
                _ => return Err(unsupported("SET (..) = anything but a list of as many values")),
            }
        }
        Ok(assignments)
    }

    fn update(self, with: Vec<Cte>, update: &sp::Update) -> Parsed<Dml> {
        let from = match &update.from {
            None => &[][..],
            Some(sp::UpdateTableFromKind::AfterSet(from)) => from,
            Some(_) => return Err(unsupported("FROM before SET")),
        };
        refuse_limit(&update.order_by, update.limit.as_ref())?;
        let (table, alias) = target(std::slice::from_ref(&update.table))?;
        let from = self.from(from)?;
        check_aliases(&from, Some((&table, &alias)))?;
        Ok(Dml::Update(Box::new(Update {
            with,
            table,
            alias,
            assignments: self.assignments(&update.assignments)?,
            from,
            filter: self.optional(update.selection.as_ref())?,
            returning: self.items(update.returning.as_deref().unwrap_or_default())?,
        })))
    }

    fn delete(self, with: Vec<Cte>, delete: &sp::Delete) -> Parsed<Dml> {
        let (sp::FromTable::WithFromKeyword(from), []) = (&delete.from, &delete.tables[..]) else {
            return Err(unsupported("a DELETE that FROM does not follow"));
        };
        refuse_limit(&delete.order_by, delete.limit.as_ref())?;
        let (table, alias) = target(from)?;
        let using = self.from(delete.using.as_deref().unwrap_or_default())?;
        check_aliases(&using, Some((&table, &alias)))?;
        Ok(Dml::Delete(Box::new(Delete {
            with,
            table,
            alias,
            using,
            filter: self.optional(delete.selection.as_ref())?,
            returning: self.items(delete.returning.as_deref().unwrap_or_default())?,
        })))
    }
}

/// The table that an `UPDATE` or a `DELETE` changes, and its alias.
fn target(tables: &[sp::TableWithJoins]) -> Parsed<(Name, String)> {
    if let [sp::TableWithJoins { relation, joins }] = tables
        && let sp::TableFactor::Table { name: table, alias: written, args: None, .. } = relation
        && joins.is_empty()
    {
        let table = name(table)?;
        let alias = alias(written.as_ref(), &table.name).name;
        return Ok((table, alias));
    }
    Err(unsupported("an UPDATE or DELETE of anything but one table"))
}

fn target_column(column: &sp::ObjectName) -> Parsed<String> {
    let remedy = "name the column alone, without its table";
    <[String; 1]>::try_from(parts(column))
        .map(|[column]| column)
        .map_err(|parts| Refusal::new(format!("cannot assign to {}", parts.join(".")), remedy))
}

fn refuse_limit(order_by: &[sp::OrderByExpr], limit: Option<&sp::Expr>) -> Parsed<()> {
    if order_by.is_empty() && limit.is_none() {
        return Ok(());
    }
    let remedy = "choose the rows in a subquery: WHERE id IN (SELECT .. LIMIT n)";
    Err(Refusal::new("PostgreSQL's UPDATE and DELETE take no ORDER BY or LIMIT", remedy))
}
