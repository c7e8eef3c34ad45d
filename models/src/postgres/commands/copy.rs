//! `COPY FROM`, whose rows the set-up's reader has decoded.

use pgsim_workload::Refusal;
use pgsim_workload::psql::CopyRow;
use pgsim_workload::sql::CopyFrom;

use super::context::Context;
use super::load::{self, Way, Writer};
use super::names;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::locks::LockMode;
use crate::postgres::session::Fault;

/// Rows are gathered until there are this many, or their lines come to this many bytes.
pub const BATCH_ROWS: u64 = 1000;
const BATCH_BYTES: usize = 65_535;

pub async fn copy(
    me: &Backend<'_>,
    copy: &CopyFrom,
    rows: Option<&[CopyRow]>,
) -> Result<(), Fault> {
    let rows =
        rows.ok_or_else(|| Refusal::new("COPY is modelled only in a set-up", "use INSERT"))?;
    let table = names::lock(me, &copy.table, LockMode::RowExclusive).await?;
    let targets = match &copy.columns[..] {
        [] => table.live_columns().filter(|column| !table.columns[*column].generated).collect(),
        named => names::columns(&table, named)?,
    };
    if let Some(target) = targets.iter().find(|target| table.columns[**target].generated) {
        let message = format!("column \"{}\" is generated", table.columns[*target].name);
        return Err(Refusal::new(message, "leave it out of the COPY").into());
    } else if copy.freeze && !load::is_new_file(me, &table) {
        let message = "COPY FREEZE needs a table that this transaction has created or truncated";
        return Err(
            Refusal::new(message, "put BEGIN and TRUNCATE before it, or leave FREEZE out").into()
        );
    }
    me.take_snapshot(1).await;
    let way = Way::Copy { freeze: copy.freeze, batch: first_batch(rows) };
    let mut writer = Writer::new(me, way, rows.len() as u64);
    for (line, fields) in (1..).zip(rows) {
        let locate = |error: SqlError| {
            SqlError::new(error.kind(), format!("{error} (COPY {}, row {line})", table.name))
        };
        let mut row = read(me, &table, &targets, fields).map_err(locate)?;
        writer.insert(&table, &mut row).await.map_err(locate)?;
    }
    writer.finish();
    Ok(())
}

fn first_batch(rows: &[CopyRow]) -> u64 {
    let mut bytes = 0;
    let has_room = |row: &&CopyRow| {
        let had_room = bytes < BATCH_BYTES;
        bytes +=
            row.iter().map(|field| 1 + field.as_ref().map_or(2, String::len)).sum::<usize>() - 1;
        had_room
    };
    rows.iter().filter(|row| !row.is_empty()).take(BATCH_ROWS as usize).take_while(has_room).count()
        as u64
}

fn read(
    me: &Backend<'_>,
    table: &Table,
    targets: &[usize],
    fields: &CopyRow,
) -> Result<Vec<Value>, SqlError> {
    if fields.len() != targets.len() {
        let message = format!("expected {} columns, but found {}", targets.len(), fields.len());
        return Err(SqlError::new(ErrorKind::InvalidText, message));
    }
    let mut row = vec![Value::Null; table.columns.len()];
    for (target, text) in targets.iter().zip(fields) {
        row[*target] =
            text.as_ref().map_or(Ok(Value::Null), |text| table.types[*target].parse(text))?;
    }
    for (position, column) in table.columns.iter().enumerate() {
        if let Some(default) =
            column.default.as_ref().filter(|_| !column.generated && !targets.contains(&position))
        {
            row[position] = default.eval(&[], &mut Context::new(me, &[]))?;
        }
    }
    Ok(row)
}
