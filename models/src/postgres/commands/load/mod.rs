//! Bulk loads. Where a query's rows are a [formula](formula) of their number, an empty table that
//! they fill keeps only that, with the pages and maps that they would leave.
//!
//! ```text
//! query --derive--> formula --split--> one for each partition --survey--> lengths --place--> recipe
//!                      '--------- if the table has rows, or one needs TOAST ---------> writer
//! ```

mod budget;
mod chance;
mod derive;
mod forecast;
mod formula;
mod loaded;
mod place;
mod plan;
mod progression;
mod span;
mod split;
mod survey;
mod writer;

use std::sync::Arc;

pub use budget::{Estimate, Sample, row_count};
pub use chance::fix_clocks;
use derive::Derived;
pub use forecast::forecast;
pub use loaded::Loaded;
use pgsim_workload::init::Load;
use pgsim_workload::sql::{self, Dml, Insert};
pub use place::Placement;
pub use plan::Plan;
pub use progression::Progression;
pub use span::{Span, never_fails};
pub use writer::{BATCH_ROWS, Writer};

use super::names;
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
    /// A batch at a time, through a ring of buffers.
    Copy {
        freeze: bool,
    },
    /// `CREATE TABLE AS` and `ALTER TABLE`: through a ring, and without the free space map.
    Bulk,
    /// `VACUUM FULL` and `CLUSTER`: frozen, and past shared buffers.
    Compact,
}

impl Way {
    fn uses_map(self, me: &Backend<'_>, table: &Table) -> bool {
        self == Self::Insert || matches!(self, Self::Copy { .. }) && !is_new_file(me, table)
    }

    fn freezes(self) -> bool {
        matches!(self, Self::Copy { freeze: true } | Self::Compact)
    }

    fn marks_all_visible(self, me: &Backend<'_>) -> bool {
        self == Self::Copy { freeze: true } && me.features().copy_freeze_sets_map
    }
}

/// Whether this transaction made the table's file.
pub fn is_new_file(me: &Backend<'_>, table: &Table) -> bool {
    let xid = me.xact.borrow().top();
    table.partitioning.is_none()
        && xid.is_valid()
        && me.db().relation(table.id).heap().created_by == xid
}

/// Runs a set-up's INSERT as a bulk load, if its rows have a formula. `load` may say that it is
/// really a COPY. Returns false, having written nothing, if it is to be run as any other statement.
pub async fn load(me: &Backend<'_>, statement: &Dml, load: Load) -> Result<bool, Fault> {
    let Dml::Insert(insert) = statement else { return Ok(false) };
    let way = match load {
        Load::Insert => Way::Insert,
        _ => Way::Copy { freeze: load == Load::CopyFreeze },
    };
    let query = Derived::of(me, &insert.source, &insert.with)
        .filter(|query| query.rows() >= FEWEST_ROWS || way != Way::Insert)
        .filter(|_| !me.is_read_only() && Query::bind(me, statement, &mut |_| None).is_ok());
    let Some((table, plan)) = query.and_then(|query| plan_insert(me, insert, query)) else {
        return Ok(false);
    };
    let may_conflict = || {
        let is_rising = |key| plan.formula.rising_over_columns(key).is_some();
        let members = names::family(me, table.id);
        let mut unique = members.iter().flat_map(|it| &it.indexes).filter(|it| it.shape.unique);
        !is_empty(me, &table) || unique.any(|index| !is_rising(&index.values[0]))
    };
    if !insert.returning.is_empty() || insert.on_conflict.is_some() && may_conflict() {
        let mut estimate = Estimate::default();
        estimate.rows(&table, &Sample::of(&plan.formula), plan.formula.rows);
        return Ok(estimate.check(me).map(|()| false)?);
    }
    names::lock_family(me, table.id, LockMode::RowExclusive).await?;
    me.take_snapshot(1).await;
    fill(me, &table, plan, way).await.map(|()| true)
}

fn plan_insert(me: &Backend<'_>, insert: &Insert, query: Derived) -> Option<(Arc<Table>, Plan)> {
    let table = names::table(me, &insert.table).ok()?;
    let targets = match &insert.columns[..] {
        [] => table.live_columns().take(query.width()).collect(),
        named => names::columns(&table, named).ok()?,
    };
    let plan = query.into_table(me, &table, &targets)?;
    Some((table, plan))
}

fn is_empty(me: &Backend<'_>, table: &Table) -> bool {
    names::leaves(me, table.id).iter().all(|leaf| me.db().relation(leaf.id).blocks() == 0)
}

/// Adds a plan's rows to a table that the caller has locked.
pub async fn fill(me: &Backend<'_>, table: &Arc<Table>, plan: Plan, way: Way) -> Result<(), Fault> {
    let formula = plan.commit(me);
    if let Some(placement) = Placement::survey(me, table, &formula, way).await? {
        return placement.place(me).await;
    }
    let mut estimate = Estimate::default();
    estimate.rows(table, &Sample::of(&formula), formula.rows);
    estimate.check(me)?;
    let mut writer = Writer::new(me, table, way, formula.rows);
    for ordinal in 0..formula.rows {
        let mut row = Vec::new();
        formula.row(ordinal, &mut row)?;
        writer.add(row, 0).await?;
    }
    Ok(writer.finish().await?)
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
    let derived = (!me.clock_on()).then(|| Derived::of(me, query, &[])).flatten();
    let derived = derived.filter(|derived| derived.rows() >= FEWEST_ROWS);
    if let Some(plan) = derived.and_then(|derived| derived.into_table(me, table, &targets)) {
        return fill(me, table, plan, Way::Bulk).await;
    }
    forecast::of_query(me, table, query)?;
    let request =
        Request { parameters: &[], is_prepared: false, is_explained: false, keep: Keep::AllRows };
    let rows = bound.execute_as_bound(me, request).await?.rows;
    let mut writer = Writer::new(me, table, Way::Bulk, rows.len() as u64);
    for row in rows {
        writer.add(row, 0).await?;
    }
    Ok(writer.finish().await?)
}
