//! How many rows a set-up's statement will write one by one, where that can be told beforehand.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, Dml, FromItem, JoinOn, QueryBody, Source};

use super::budget::{Estimate, Sample, row_count};
use super::derive;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::commands::names;
use crate::postgres::expr::{SetFunction, bind_condition};
use crate::postgres::query::TableScope;

/// Refuses a statement whose rows would not fit in memory, and sets up the display of its progress.
pub fn forecast(me: &Backend<'_>, statement: &Dml) -> Result<(), Refusal> {
    let (name, filter, is_joined) = match statement {
        Dml::Select(_) => return Ok(()),
        Dml::Insert(insert) => {
            let table = names::table(me, &insert.table);
            return table.map_or(Ok(()), |table| of_query(me, &table, &insert.source));
        }
        Dml::Update(update) => (&update.table, &update.filter, !update.from.is_empty()),
        Dml::Delete(delete) => (&delete.table, &delete.filter, !delete.using.is_empty()),
    };
    let Some(table) = names::table(me, name).ok().filter(|_| !is_joined) else { return Ok(()) };
    let (mut estimate, mut total) = (Estimate::default(), 0);
    for leaf in names::leaves(me, table.id) {
        let sample = Sample::of_table(me, &leaf);
        let share = filter.as_ref().map_or(1.0, |filter| {
            let condition = bind_condition(filter, &mut TableScope::new(me, &leaf));
            condition.map_or(0.0, |condition| sample.share(&condition))
        });
        let rows = (share * row_count(me, &leaf) as f64) as u64;
        estimate.headers(&leaf, rows);
        if matches!(statement, Dml::Update(_)) {
            estimate.rows(&leaf, &sample, rows);
        }
        total += rows;
    }
    me.server.expect_rows(total);
    estimate.check(me)
}

/// The same, for a query whose rows go to `table`.
pub fn of_query(me: &Backend<'_>, table: &Table, query: &sql::Query) -> Result<(), Refusal> {
    let Some(rows) = rows_of(me, query) else { return Ok(()) };
    let mut estimate = Estimate::default();
    estimate.rows(table, &Sample::default(), rows);
    me.server.expect_rows(rows);
    estimate.check(me)
}

/// `None` if any row may be dropped on the way.
fn rows_of(me: &Backend<'_>, query: &sql::Query) -> Option<u64> {
    match &query.body {
        _ if query.limit.is_some() || query.offset.is_some() => None,
        QueryBody::Values(rows) => Some(rows.len() as u64),
        QueryBody::Union { all, queries } => {
            let add = |sum: u64, query| Some(sum.saturating_add(rows_of(me, query)?));
            queries.iter().try_fold(0, add).filter(|_| *all)
        }
        QueryBody::Select(select) => {
            let multiply = |product: u64, item| Some(product.saturating_mul(rows_from(me, item)?));
            let keeps_all =
                select.distinct.is_none() && select.filter.is_none() && select.group_by.is_empty();
            select.from.iter().try_fold(1, multiply).filter(|_| keeps_all)
        }
    }
}

fn rows_from(me: &Backend<'_>, item: &FromItem) -> Option<u64> {
    match &item.source {
        _ if item.on != JoinOn::Always => None,
        Source::Table(name) => {
            let leaves = names::leaves(me, names::table(me, name).ok()?.id);
            Some(leaves.iter().map(|leaf| row_count(me, leaf)).sum())
        }
        Source::Query { query, .. } => rows_of(me, query),
        Source::Function { name, args, .. } => {
            let function = SetFunction::bind(name, args, &mut TableScope::empty(me)).ok()?;
            Some(derive::open(me, &function)?.rows)
        }
    }
}
