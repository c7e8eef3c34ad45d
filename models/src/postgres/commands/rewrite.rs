//! Copies a table's current rows into a new file, and builds its indexes again.
//!
//! A recipe stays one wherever its new rows still can. Left out: versions that are deleted but
//! still visible to some snapshot, which `VACUUM FULL` and `CLUSTER` keep.

use std::sync::Arc;

use super::context::Context;
use super::load::{Loaded, Placement, Way, Writer};
use super::{build, maintenance, names};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::Value;
use crate::postgres::expr::{Detached, Expr};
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
    let value = |column: usize| match changed {
        Some((changed, value)) if changed == column => value.clone(),
        _ if new.columns[column].dropped => Expr::NULL,
        _ => Expr::Column(column),
    };
    let values: Vec<Expr> = (0..new.columns.len()).map(value).collect();
    let loaded = Loaded::scan(me, old);
    let rows = loaded.as_ref().map_or(0, |loaded| loaded.recipe.rows);
    let plan = loaded
        .filter(|loaded| order.is_none_or(|index| loaded.index_recipe(index).is_some()))
        .and_then(|loaded| loaded.transformed(me, new, &values));
    let bare = Arc::new(Table { indexes: Vec::new(), parent: None, ..new.clone() });
    let rows = match plan.map_or(Ok(None), |plan| Placement::survey(me, &bare, plan, way))? {
        Some(placement) => {
            maintenance::empty(me, &bare)?;
            placement.place(me).await?;
            rows
        }
        None => copy_rows(me, old, &bare, &values, order, way).await?,
    };
    build::record_size(me, new.id, rows);
    names::store(me, new.clone());
    maintenance::build_indexes(me, new)
}

async fn copy_rows(
    me: &Backend<'_>,
    old: &Table,
    new: &Table,
    values: &[Expr],
    order: Option<&Index>,
    way: Way,
) -> Result<u64, Fault> {
    let mut rows = current_rows(me, old, order)?;
    let (count, context) = (rows.len() as u64, &mut Context::new(me, &[]));
    for (_, row) in &mut rows {
        *row = values.iter().map(|value| value.eval(row, context)).collect::<Result<_, _>>()?;
        me.settle().await;
    }
    maintenance::empty(me, new)?;
    let mut writer = Writer::new(me, way, count);
    for (_, row) in rows {
        writer.put(new, &row).await?;
    }
    writer.finish();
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
