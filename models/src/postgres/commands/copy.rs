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
        return Err(SqlError::new(ErrorKind::InvalidText, miscount(table, targets, fields)));
    }
    let mut row = vec![Value::Null; table.columns.len()];
    for (target, text) in targets.iter().zip(fields) {
        let name = &table.columns[*target].name;
        let explain = |error: SqlError| {
            let is_heading =
                text.as_ref().is_some_and(|text| text.trim().eq_ignore_ascii_case(name));
            let hint = if is_heading {
                "; a line of headings needs HEADER, and must be the first"
            } else {
                ""
            };
            SqlError::new(error.kind(), format!("{error} in column \"{name}\"{hint}"))
        };
        let parse = |text: &String| table.types[*target].parse(text).map_err(explain);
        row[*target] = text.as_ref().map_or(Ok(Value::Null), parse)?;
    }
    Ok(row)
}

/// Why a row has too few fields or too many.
fn miscount(table: &Table, targets: &[usize], fields: &CopyRow) -> String {
    let fault = match targets.get(fields.len()) {
        Some(missing) => format!("missing data for column \"{}\"", table.columns[*missing].name),
        None => format!("extra data: {} values for {} columns", fields.len(), targets.len()),
    };
    let is_blank = |field: &Option<String>| field.as_ref().is_none_or(|it| it.trim().is_empty());
    let separators = [(';', "semicolons"), ('\t', "tabs"), (',', "commas"), ('|', "bars")];
    let first = fields.first().and_then(Option::as_deref).unwrap_or_default();
    match (fields.len(), separators.iter().find(|(separator, _)| first.contains(*separator))) {
        _ if fields.iter().all(is_blank) => format!("{fault}: the line is empty"),
        (count, Some((_, name))) if count < targets.len() => {
            format!("{fault}: the line has {name}, so check FORMAT and DELIMITER")
        }
        (count, _) if count > targets.len() && fields[targets.len()..].iter().all(is_blank) => {
            format!("{fault}: the line ends with a delimiter")
        }
        _ => fault,
    }
}
