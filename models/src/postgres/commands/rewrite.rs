//! Copies a table's rows into a new file, and builds its indexes again.
//!
//! A recipe stays one wherever its new rows still can. `VACUUM FULL` and `CLUSTER` leave every
//! snapshot seeing what it saw, after `rewriteheap.c`; `ALTER TABLE` copies only the current rows.
//! Left out: the link from an old version to the next, so the old one looks deleted.

use std::sync::Arc;

use pgsim_workload::sql::LockStrength;

use super::load::{self, Estimate, Loaded, Sample, Way, Writer};
use super::{build, maintenance, names};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::Value;
use crate::postgres::expr::{Detached, Expr};
use crate::postgres::heap::{Item, flags};
use crate::postgres::ids::{Tid, Xid};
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
    let mut bare = Table { indexes, checks, foreign_keys, parent: None, ..new.clone() };
    // An old version may be from before the constraint.
    bare.columns.iter_mut().for_each(|column| column.not_null &= way != Way::Compact);
    let bare = Arc::new(bare);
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
    let rows = rows_to_copy(me, old, order, way)?;
    let count = rows.iter().filter(|row| row.deleter.is_none()).count() as u64;
    let (horizon, context) = (me.db().transactions.horizon(), &mut Context::new(me, &[]));
    maintenance::empty(me, new)?;
    let (mut writer, mut recent) = (Writer::new(me, new, way, rows.len() as u64), Vec::new());
    for Row { values: row, mut header, deleter, .. } in rows {
        let row = values.iter().map(|value| value.eval(&row, context)).collect::<Result<_, _>>()?;
        me.settle().await;
        writer.add(row, 0).await?;
        if header.xmin < horizon {
            header.flags |= flags::XMIN_COMMITTED | flags::XMIN_FROZEN;
        }
        if way == Way::Compact && (deleter.is_some() || !header.has(flags::XMIN_FROZEN)) {
            recent.extend(writer.latest().map(|tid| (tid, header, deleter)));
        }
    }
    writer.finish().await?;
    for (tid, header, deleter) in recent {
        restore_lifetime(me, new, tid, &header, deleter);
        if deleter.is_some() {
            me.delete_toasted(new, &me.forms_of(new, tid)).await?;
        }
    }
    Ok(count)
}

/// Gives a copy, which was written frozen, the transactions that made and deleted its `original`.
fn restore_lifetime(
    me: &Backend<'_>,
    table: &Table,
    tid: Tid,
    original: &Item,
    deleter: Option<Xid>,
) {
    let db = &mut *me.db_mut();
    let heap = db.relation_mut(table.id).heap_mut();
    let mut copy = heap.item(tid).expect("the row has just been written");
    (copy.xmin, copy.command) = (original.xmin, original.command);
    copy.flags = original.flags & (flags::XMIN_COMMITTED | flags::XMIN_FROZEN);
    match deleter {
        Some(xid) => {
            (copy.xmax, copy.strength) = (xid, LockStrength::Update);
            heap.page_mut(tid.block).set_prunable(xid);
        }
        None => copy.flags |= flags::XMAX_INVALID,
    }
    heap.put(tid.block, copy);
}

struct Row {
    /// In the index that orders the copy.
    key: Vec<Value>,
    values: Vec<Value>,
    header: Item,
    deleter: Option<Xid>,
}

fn rows_to_copy(
    me: &Backend<'_>,
    table: &Table,
    order: Option<&Index>,
    way: Way,
) -> Result<Vec<Row>, Fault> {
    let (mut rows, columns) = (Vec::new(), table.live_columns().collect::<Vec<_>>());
    build::each_version(me, table.id, |version| {
        if version.is_current() || way == Way::Compact {
            let mut values = vec![Value::Null; table.columns.len()];
            version.read(&columns, &mut values);
            let key = order.iter().flat_map(|index| &index.values);
            let key = key.map(|it| it.eval(&values, &mut Detached)).collect::<Result<_, _>>()?;
            rows.push(Row { key, values, header: version.item, deleter: version.deleter });
        }
        Ok(())
    })?;
    if let Some(index) = order {
        rows.sort_by(|a, b| index.shape.compare(&a.key, &b.key));
        me.work_times(Op::SortCompare, build::comparisons(rows.len() as u64));
    }
    Ok(rows)
}
