//! `COPY FROM`, whose rows the set-up's reader has decoded.

use std::cell::Cell;

use pgsim_workload::Refusal;
use pgsim_workload::psql::CopyRow;
use pgsim_workload::sql::CopyFrom;

use super::load::{self, Estimate, Sample, Way, Writer};
use super::names;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::expr::{Expr, Volatility};
use crate::postgres::locks::LockMode;
use crate::postgres::query::{self, Context};
use crate::postgres::session::Fault;

/// The rows for a `COPY`.
pub struct CopyData<'a> {
    pub rows: &'a [CopyRow],
    /// The index of the row that it failed on. A duplicate key shows only later, when a batch is indexed.
    pub bad_row: Cell<Option<usize>>,
}

pub async fn copy(
    me: &Backend<'_>,
    copy: &CopyFrom,
    data: Option<&CopyData<'_>>,
) -> Result<(), Fault> {
    let CopyData { rows, bad_row } =
        data.ok_or_else(|| Refusal::new("COPY is modelled only in a set-up", "use INSERT"))?;
    query::check_may_write(me)?;
    let table = names::lock(me, &copy.table, LockMode::RowExclusive).await?;
    let targets = targets(&table, &copy.columns)?;
    if copy.freeze && !load::is_new_file(me, &table) {
        let message = "COPY FREEZE needs a table that this transaction has created or truncated";
        let remedy = "put BEGIN and TRUNCATE before it, or leave FREEZE out";
        return Err(Refusal::new(message, remedy).into());
    }
    let mut left_out = table.live_columns().filter(|column| !targets.contains(column));
    left_out.try_for_each(|column| table.columns[column].check_default())?;
    let mut estimate = Estimate::default();
    estimate.rows(&table, &Sample::default(), rows.len() as u64);
    estimate.check(me)?;
    me.take_snapshot(1).await;
    let defaults: Vec<(usize, &Expr)> = (0..)
        .zip(&table.columns)
        .filter(|(at, column)| !column.generated && !targets.contains(at))
        .filter_map(|(at, column)| Some((at, column.default.as_ref()?)))
        .collect();
    let is_volatile = |node: &Expr| matches!(node, Expr::Call { function, .. } if function.volatility() == Volatility::Volatile);
    let mut writer = Writer::new(me, &table, Way::Copy { freeze: copy.freeze }, rows.len() as u64);
    writer.gathers = !defaults.iter().any(|(_, default)| default.any(&is_volatile));
    for (number, fields) in (1..).zip(*rows) {
        let locate = |error: SqlError| {
            bad_row.set(Some(number - 1));
            SqlError::new(error.kind(), format!("{error} (COPY {}, row {number})", table.name))
        };
        let mut row = read(&table, &targets, fields).map_err(locate)?;
        for (at, default) in &defaults {
            row[*at] = default.eval(&[], &mut Context::new(me, &[])).map_err(locate)?;
        }
        me.settle().await;
        Writer::admit(me, &table, &mut row).await.map_err(locate)?;
        writer.add(row, line_bytes(fields)).await?;
    }
    Ok(writer.finish().await?)
}

fn targets(table: &Table, named: &[String]) -> Result<Vec<usize>, Refusal> {
    let is_generated = |column: &usize| table.columns[*column].generated;
    if named.is_empty() {
        return Ok(table.live_columns().filter(|column| !is_generated(column)).collect());
    }
    let targets = names::columns(table, named)?;
    match targets.iter().copied().find(is_generated) {
        Some(column) => Err(Refusal::new(
            format!("column \"{}\" is generated", table.columns[column].name),
            "leave it out of the COPY",
        )),
        None => Ok(targets),
    }
}

/// The length of the row's line in the text format, without any escapes.
fn line_bytes(fields: &CopyRow) -> usize {
    let values = fields.iter().map(|field| field.as_ref().map_or("\\N".len(), String::len));
    values.sum::<usize>() + fields.len().saturating_sub(1)
}

fn read(table: &Table, targets: &[usize], fields: &CopyRow) -> Result<Vec<Value>, SqlError> {
    let is_empty_line = matches!(&fields[..], [Some(text)] if text.is_empty());
    if fields.len() != targets.len() && !(targets.is_empty() && is_empty_line) {
        let message = format!("expected {} columns, but found {}", targets.len(), fields.len());
        return Err(SqlError::new(ErrorKind::InvalidText, message));
    }
    let mut row = vec![Value::Null; table.columns.len()];
    for (target, text) in targets.iter().zip(fields) {
        row[*target] =
            text.as_ref().map_or(Ok(Value::Null), |text| table.types[*target].parse(text))?;
    }
    Ok(row)
}
