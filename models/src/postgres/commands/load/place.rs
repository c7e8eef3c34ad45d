//! Gives an empty table a recipe, and the maps, buffers and indexes that its rows would leave.

use std::sync::Arc;

use super::formula::Formula;
use super::plan::Plan;
use super::{Way, is_new_file, survey};
use crate::postgres::Backend;
use crate::postgres::access::Uniqueness;
use crate::postgres::btree::BTree;
use crate::postgres::buffer::Ring;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::commands::{build, names, verify};
use crate::postgres::database::Contents;
use crate::postgres::datum::Value;
use crate::postgres::heap::{Heap, Item, Packing, Page, Recipe, RowId, flags};
use crate::postgres::session::Fault;

/// A load all of whose rows are known to be sound, and where each will go.
pub struct Placement {
    table: Arc<Table>,
    plan: Plan,
    packing: Packing,
    way: Way,
}

impl Placement {
    /// Changes nothing. `None` if the rows have to go one by one.
    pub fn survey(
        _me: &Backend<'_>,
        table: &Arc<Table>,
        plan: Plan,
        way: Way,
    ) -> Result<Option<Self>, Fault> {
        if table.partitioning.is_some() || table.parent.is_some() {
            return Ok(None);
        }
        let lengths = survey::lengths(&plan.formula, 0..plan.rows, table);
        Ok(lengths.map(|lengths| {
            let packing = Packing::new(&lengths, table.fillfactor);
            Self { table: table.clone(), plan, packing, way }
        }))
    }

    /// The table is empty, and the caller has locked it.
    pub async fn place(self, me: &Backend<'_>) -> Result<(), Fault> {
        self.plan.commit(me);
        let Self { table, plan, packing, way } = self;
        let (xid, command) = (me.xid().await, me.xact.borrow().command);
        let mut template = Item::tuple(xid, command, RowId::FROM_RECIPE, 0, table.columns.len());
        if matches!(way, Way::Copy { freeze: true, .. } | Way::Compact) {
            template.flags |= flags::XMIN_COMMITTED | flags::XMIN_FROZEN;
        }
        let recipe = Recipe { source: Arc::new(plan.formula), rows: plan.rows, packing, template };
        fill_heap(me, &table, &recipe, way);
        for index in table.indexes.iter().filter(|index| index.is_btree) {
            fill_index(me, &table, index, &recipe).await?;
        }
        if matches!(way, Way::Insert | Way::Copy { .. }) {
            table.foreign_keys.iter().try_for_each(|key| verify::foreign_key(me, &table, key))?;
        }
        Ok(())
    }
}

fn fill_heap(me: &Backend<'_>, table: &Table, recipe: &Recipe, way: Way) {
    let mut heap = Heap::from_recipe(recipe.clone());
    {
        let db = me.db();
        let old = db.relation(table.id).heap();
        (heap.created_by, heap.frozen_before) = (old.created_by, old.frozen_before);
    }
    let pages = heap.pages();
    if way == Way::Insert || matches!(way, Way::Copy { .. }) && !is_new_file(me, table) {
        for block in 0..pages - 1 {
            let free = heap.with_page(block, Page::free_space);
            heap.free_space.record(block, free);
        }
    }
    if matches!(way, Way::Copy { freeze: true, .. }) && me.features().copy_freeze_sets_map {
        heap.mark_all_visible(0..pages, true);
    }
    let activity = me.db().relation(table.id).activity.clone();
    names::replace_contents(me, table.id, Contents::Heap(heap));
    let db = &mut *me.db_mut();
    db.relation_mut(table.id).activity = activity;
    if way != Way::Compact {
        let ring = (way != Way::Insert).then(|| Ring::for_load(&db.buffers));
        db.pass_over(table.id, 0..pages, ring);
        db.relation_mut(table.id).count_inserts(recipe.rows);
    }
}

/// Gives an index that was there before the load its entries.
async fn fill_index(
    me: &Backend<'_>,
    table: &Table,
    index: &Index,
    recipe: &Recipe,
) -> Result<(), Fault> {
    if let Some(keys) = Formula::of(recipe).and_then(|formula| formula.index_recipe(index, recipe))
    {
        let tree = BTree::from_inserted_recipe(index.shape.clone(), build::rules(me), keys);
        let pages = tree.pages();
        names::replace_contents(me, index.id, Contents::BTree(tree));
        me.db_mut().pass_over(index.id, 0..pages, None);
        return Ok(());
    }
    let (mut row, mut key) = (vec![Value::Null; table.columns.len()], Vec::new());
    for ordinal in 0..recipe.rows {
        me.server.progress("filling an index", ordinal, recipe.rows);
        for column in &index.columns {
            row[*column] = recipe.source.value(ordinal, *column);
        }
        key.clear();
        if build::push_key(index, &row, &mut key)? {
            let tid = recipe.packing.tid(ordinal);
            me.insert_entry(table, index, &key, tid, false, Uniqueness::Enforce).await?;
        }
    }
    Ok(())
}
