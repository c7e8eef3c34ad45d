//! Copies a table's current rows into a new file, and builds its indexes again.
//!
//! A recipe stays one wherever its new rows still can. Left out: versions that are deleted but
//! still visible to some snapshot, which `VACUUM FULL` and `CLUSTER` keep.

use std::sync::Arc;

use super::load::{self, Estimate, Loaded, Sample, Way, Writer};
use super::{build, maintenance, names};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::Value;
use crate::postgres::expr::{Detached, Expr};
use crate::postgres::locks::LockMode;
use crate::postgres::query::Context;
use crate::postgres::session::Fault;

/// `VACUUM FULL`, or with an index to follow, `CLUSTER`.
pub async fn compact(me: &Backend<'_>, table: &Table, order: Option<&Index>) -> Result<(), Fault> {
    rewrite(me, table, table, None, order, Way::Compact).await
}

/// `ALTER TABLE`. `changed` is a column, and its new value as an expression of the old row.
pub async fn transform(
    me: &Backend<'_>,
    old: &Table,
    new: &Table,
    changed: Option<(usize, &Expr)>,
) -> Result<(), Fault> {
    rewrite(me, old, new, changed, None, Way::Bulk).await
}

async fn rewrite(
    me: &Backend<'_>,
    old: &Table,
    new: &Table,
    changed: Option<(usize, &Expr)>,
    order: Option<&Index>,
    way: Way,
) -> Result<(), Fault> {
    me.lock_toast(old.id, LockMode::AccessExclusive).await?;
    let value = |column: usize| match changed {
        Some((changed, value)) if changed == column && !new.columns[column].generated => {
            value.clone()
        }
        _ if new.columns[column].dropped || column >= old.columns.len() => Expr::NULL,
        _ => Expr::Column(column),
    };
    let values: Vec<Expr> = (0..new.columns.len()).map(value).collect();
    let (indexes, checks, foreign_keys) = Default::default();
    let bare = Arc::new(Table { indexes, checks, foreign_keys, parent: None, ..new.clone() });
    let plan = Loaded::scan(me, old).and_then(|loaded| loaded.rewritten(me, new, &values, order));
    let (counters, activity) = {
        let db = me.db();
        (db.relation(old.id).counters, db.relation(old.id).activity)
    };
    let rows = match plan {
        Some(plan) => {
            let rows = plan.formula.rows;
            maintenance::empty(me, &bare)?;
            load::fill(me, &bare, plan, way).await.map(|()| rows)?
        }
        None => copy_rows(me, old, &bare, &values, order, way).await?,
    };
    me.db_mut().relation_mut(old.id).counters = counters;
    me.db_mut().relation_mut(old.id).activity = activity;
    build::record_size(me, new.id, rows);
    names::store(me, new.clone());
    maintenance::build_indexes(me, new)
}

async fn copy_rows(
    me: &Backend<'_>,
    old: &Table,
    new: &Arc<Table>,
    values: &[Expr],
    order: Option<&Index>,
    way: Way,
) -> Result<u64, Fault> {
    let mut estimate = Estimate::default();
    estimate.rows(old, &Sample::of_table(me, old), load::row_count(me, old));
    estimate.check(me)?;
    let rows = current_rows(me, old, order)?;
    let (count, context) = (rows.len() as u64, &mut Context::new(me, &[]));
    maintenance::empty(me, new)?;
    let mut writer = Writer::new(me, new, way, count);
    for (_, row) in rows {
        let row = values.iter().map(|value| value.eval(&row, context)).collect::<Result<_, _>>()?;
        me.settle().await;
        writer.add(row, 0).await?;
    }
    writer.finish().await?;
    Ok(count)
}

/// A row after its key.
type Keyed = (Vec<Value>, Vec<Value>);

fn current_rows(
    me: &Backend<'_>,
    table: &Table,
    order: Option<&Index>,
) -> Result<Vec<Keyed>, Fault> {
    let (mut rows, columns) = (Vec::new(), table.live_columns().collect::<Vec<_>>());
    build::each_version(me, table.id, |version| {
        if version.is_current {
            let mut row = vec![Value::Null; table.columns.len()];
            version.read(&columns, &mut row);
            let key =
                order.iter().flat_map(|index| &index.values).map(|it| it.eval(&row, &mut Detached));
            rows.push((key.collect::<Result<Vec<_>, _>>()?, row));
        }
        Ok(())
    })?;
    if let Some(index) = order {
        rows.sort_by(|a, b| index.shape.compare(&a.0, &b.0));
        me.work_times(Op::SortCompare, build::comparisons(rows.len() as u64));
    }
    Ok(rows)
}
