//! Bulk loads. Rows that come of one `generate_series` are a [formula](Formula) of their number, and
//! an empty table that they fill keeps only that, with the pages and maps that they would leave.

mod formula;
mod plan;
mod span;
mod survey;

use std::sync::Arc;

pub use formula::Formula;
use pgsim_workload::init::Load;
use pgsim_workload::sql::{Dml, Insert};
use plan::{Plan, SeriesQuery};

use super::{build, names};
use crate::postgres::Backend;
use crate::postgres::access::Uniqueness;
use crate::postgres::btree::BTree;
use crate::postgres::buffer::Ring;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::datum::Value;
use crate::postgres::heap::{self, Heap, Item, Page, Recipe, RowId, flags};
use crate::postgres::ids::Tid;
use crate::postgres::session::Fault;

/// A smaller INSERT goes row by row, which leaves rows that are quicker to read.
const FEWEST_ROWS: u64 = 4096;

/// Runs a set-up's INSERT as a bulk load, if it has a closed form or `load` says that it is really
/// a COPY. Returns false, having done nothing, if it is to be run as any other statement.
pub async fn load(me: &Backend<'_>, insert: &Dml, load: Load) -> Result<bool, Fault> {
    let Dml::Insert(insert) = insert else { return Ok(false) };
    let Some((table, plan)) = plan_insert(me, insert, load) else { return Ok(false) };
    if table.partitioning.is_some() || !table.foreign_keys.is_empty() || me.db().relation(table.id).blocks() > 0 {
        return Ok(false);
    }
    let Some([(_, length)]) = survey::lengths(&plan.formula, 0..plan.rows, &table).as_deref().map(<[_; 1]>::try_from).and_then(Result::ok) else {
        return Ok(false);
    };
    plan.commit(me);
    let xid = me.xid().await;
    let mut template = Item::tuple(xid, me.xact.borrow().command, RowId::FROM_RECIPE, length, table.columns.len());
    if load == Load::CopyFreeze {
        template.flags |= flags::XMIN_COMMITTED | flags::XMIN_FROZEN;
    }
    let rows_per_page = heap::rows_per_page(length, table.fillfactor);
    let recipe = Recipe { source: Arc::new(plan.formula), rows: plan.rows, rows_per_page, template };
    let mut heap = Heap::from_recipe(recipe.clone());
    let pages = heap.pages();
    match load {
        Load::Insert => (0..pages - 1).for_each(|block| {
            let free = heap.with_page(block, Page::free_space);
            heap.free_space.record(block, free);
        }),
        Load::Copy => {}
        Load::CopyFreeze => {
            for bits in [&mut heap.all_visible, &mut heap.all_frozen] {
                bits.grow(pages as usize);
                bits.insert_range(..);
            }
        }
    }
    names::replace_contents(me, table.id, Contents::Heap(heap));
    let ring = (load != Load::Insert).then(|| Ring::for_load(&me.db().buffers));
    me.db_mut().pass_over(table.id, 0..pages, ring);
    me.db_mut().relation_mut(table.id).counters.n_tup_ins += recipe.rows;
    for index in table.indexes.iter().filter(|index| index.is_btree) {
        fill_index(me, &table, index, &recipe).await?;
    }
    Ok(true)
}

fn plan_insert(me: &Backend<'_>, insert: &Insert, load: Load) -> Option<(Arc<Table>, Plan)> {
    if !insert.with.is_empty() || insert.on_conflict.is_some() || !insert.returning.is_empty() || me.is_read_only() {
        return None;
    }
    let query = SeriesQuery::recognise(me, &insert.source)
        .filter(|query| query.rows >= FEWEST_ROWS || load != Load::Insert)?;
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

/// Gives an index that was there before the load its entries.
async fn fill_index(me: &Backend<'_>, table: &Table, index: &Index, recipe: &Recipe) -> Result<(), Fault> {
    if let Some(keys) = Formula::of(recipe).and_then(|formula| formula.index_recipe(index, recipe)) {
        let tree = BTree::from_inserted_recipe(index.shape.clone(), build::rules(me), keys);
        let pages = tree.pages();
        names::replace_contents(me, index.id, Contents::BTree(tree));
        me.db_mut().pass_over(index.id, 0..pages, None);
        return Ok(());
    }
    let (mut row, mut key) = (vec![Value::Null; table.columns.len()], Vec::new());
    let per_page = u64::from(recipe.rows_per_page);
    for ordinal in 0..recipe.rows {
        index.columns.iter().for_each(|column| row[*column] = recipe.source.value(ordinal, *column));
        key.clear();
        if build::push_key(index, &row, &mut key)? {
            let tid = Tid { block: (ordinal / per_page) as u32, offset: 1 + (ordinal % per_page) as u16 };
            me.insert_entry(table, index, &key, tid, false, Uniqueness::Enforce).await?;
        }
    }
    Ok(())
}
