//! Bulk loads. Rows that come of one `generate_series` are a [formula](Formula) of their number, and
//! an empty table that they fill keeps only that, with the pages and maps that they would leave.

mod formula;
mod loaded;
mod place;
mod plan;
mod span;
mod survey;
mod writer;

use std::sync::Arc;

pub use loaded::Loaded;
use pgsim_workload::init::Load;
use pgsim_workload::sql::{self, Dml, Insert};
pub use place::Placement;
pub use plan::fix_clocks;
use plan::{Plan, SeriesQuery};
pub use span::{Span, never_fails};
pub use writer::Writer;

use super::{copy, names};
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::locks::LockMode;
use crate::postgres::query::{Keep, Query, Request};
use crate::postgres::session::Fault;

/// A smaller INSERT goes row by row, which leaves rows that are quicker to read.
const FEWEST_ROWS: u64 = 4096;

/// How rows get into a table, which decides the hints, maps and buffers that they leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Insert,
    /// So many rows at a time, through a ring of buffers.
    Copy {
        freeze: bool,
        batch: u64,
    },
    /// `CREATE TABLE AS` and `ALTER TABLE`: through a ring, and without the free space map.
    Bulk,
    /// `VACUUM FULL` and `CLUSTER`: frozen, and past shared buffers.
    Compact,
}

/// Whether this transaction made the table's file.
pub fn is_new_file(me: &Backend<'_>, table: &Table) -> bool {
    let xid = me.xact.borrow().top();
    table.partitioning.is_none()
        && xid.is_valid()
        && me.db().relation(table.id).heap().created_by == xid
}

/// Runs a set-up's INSERT as a bulk load, if it has a closed form. `load` may say that it is really
/// a COPY. Returns false, having done nothing, if it is to be run as any other statement.
pub async fn load(me: &Backend<'_>, insert: &Dml, load: Load) -> Result<bool, Fault> {
    let Dml::Insert(insert) = insert else { return Ok(false) };
    let way = match load {
        Load::Insert => Way::Insert,
        _ => Way::Copy { freeze: load == Load::CopyFreeze, batch: copy::BATCH_ROWS },
    };
    let Some((table, plan)) = plan_insert(me, insert) else { return Ok(false) };
    let is_empty = |leaf: &Arc<Table>| me.db().relation(leaf.id).blocks() == 0;
    if !names::leaves(me, table.id).iter().all(is_empty) {
        return Ok(false);
    }
    let Some(placement) = Placement::survey(me, &table, plan, way)? else { return Ok(false) };
    names::lock_family(me, table.id, LockMode::RowExclusive).await?;
    me.take_snapshot(1).await;
    placement.place(me).await?;
    Ok(true)
}

fn plan_insert(me: &Backend<'_>, insert: &Insert) -> Option<(Arc<Table>, Plan)> {
    let is_plain =
        insert.with.is_empty() && insert.on_conflict.is_none() && insert.returning.is_empty();
    if !is_plain || me.is_read_only() {
        return None;
    }
    let query = SeriesQuery::recognise(me, &insert.source)?;
    let table = names::table(me, &insert.table).ok()?;
    let targets = match &insert.columns[..] {
        [] => table.live_columns().take(query.outputs.len()).collect(),
        named => names::columns(&table, named).ok()?,
    };
    let is_writable = |target: &usize| {
        let column = &table.columns[*target];
        !column.generated && (insert.overriding || !column.identity_always)
    };
    if targets.len() != query.outputs.len() || !targets.iter().all(is_writable) {
        return None;
    }
    let plan = query.plan(me, &table, &targets)?;
    Some((table, plan))
}

/// `CREATE TABLE AS`. `bound` is the same query, as the executor would run it.
pub async fn fill_new_table(
    me: &Backend<'_>,
    table: &Arc<Table>,
    query: &sql::Query,
    bound: &Query,
) -> Result<(), Fault> {
    me.take_snapshot(1).await;
    let targets: Vec<usize> = table.live_columns().collect();
    let plan = SeriesQuery::recognise(me, query).filter(|query| query.rows >= FEWEST_ROWS);
    if let Some(plan) = plan.and_then(|query| query.plan(me, table, &targets))
        && let Some(placement) = Placement::survey(me, table, plan, Way::Bulk)?
    {
        return placement.place(me).await;
    }
    let request =
        Request { parameters: &[], is_prepared: false, is_explained: false, keep: Keep::AllRows };
    let rows = bound.execute_as_bound(me, request).await?.rows;
    let mut writer = Writer::new(me, Way::Bulk, rows.len() as u64);
    for row in rows {
        writer.put(table, &row).await?;
    }
    writer.finish();
    Ok(())
}
