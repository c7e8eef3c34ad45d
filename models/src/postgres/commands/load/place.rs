//! Gives an empty table a recipe, and the maps, buffers and indexes that its rows would leave.

use std::sync::Arc;

use super::budget::Estimate;
use super::formula::{Formula, Step};
use super::progression::Progression;
use super::survey::{self, Lengths, Obstacle};
use super::{BATCH_ROWS, Way, Writer, is_empty, split};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::access::{BulkInsert, Uniqueness};
use crate::postgres::btree::BTree;
use crate::postgres::buffer::Ring;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::commands::{build, names, verify};
use crate::postgres::database::Contents;
use crate::postgres::datum::Value;
use crate::postgres::features::BulkExtension;
use crate::postgres::heap::{FreeSpaceMap, Item, Packing, Page, Recipe, RowId, flags};
use crate::postgres::ids::{Block, Tid};
use crate::postgres::session::Fault;

/// The rows that go to one table with storage.
struct Share {
    table: Arc<Table>,
    formula: Formula,
    packing: Packing,
    map: FreeSpaceMap,
}

/// A load all of whose rows are known to be sound, and where each will go.
pub struct Placement {
    table: Arc<Table>,
    shares: Vec<Share>,
    way: Way,
    /// The slot of each row's number in the whole load.
    ordinal: usize,
}

impl Placement {
    /// Changes nothing. `None` if the rows have to go one by one.
    pub async fn survey(
        me: &Backend<'_>,
        table: &Arc<Table>,
        formula: &Formula,
        way: Way,
    ) -> Result<Option<Self>, Fault> {
        let mut formula = formula.clone();
        let ordinal = formula.add(Step::Series(Progression::integers(0, 1)));
        let is_immediate = table.foreign_keys.iter().all(|key| !key.deferred);
        let is_suitable = formula.rows > 0 && is_immediate && is_empty(me, table);
        let Some(leaves) = is_suitable.then(|| split::among_leaves(me, table, formula)).flatten()
        else {
            return Ok(None);
        };
        let mut estimate = Estimate::default();
        leaves.iter().for_each(|(leaf, formula)| estimate.recipe(leaf, formula));
        estimate.check(me)?;
        let rows = leaves.iter().map(|(_, formula)| formula.rows).sum();
        let may_list = estimate.may_list(me, rows);
        let mut shares = Vec::new();
        for (leaf, formula) in leaves {
            match survey::lengths(me, &formula, &leaf, rows, may_list) {
                Ok(lengths) => shares.push(Share::new(me, leaf, formula, lengths, way)),
                Err(Obstacle::Faulty(at)) => {
                    let mut row = Vec::new();
                    formula.row(at, &mut row)?;
                    return Ok(Writer::admit(me, &leaf, &mut row).await.map(|_| None)?);
                }
                Err(Obstacle::Wide | Obstacle::Memory | Obstacle::Time) => return Ok(None),
            }
        }
        Ok(Some(Self { table: table.clone(), shares, way, ordinal }))
    }

    /// The caller has locked the table.
    pub async fn place(self, me: &Backend<'_>) -> Result<(), Fault> {
        let Self { table, shares, way, ordinal } = self;
        let (xid, command) = (me.xid().await, me.xact.borrow().command);
        let mut template = Item::tuple(xid, command, RowId::FROM_RECIPE, 0, table.columns.len());
        template.flags |=
            if way.freezes() { flags::XMIN_COMMITTED | flags::XMIN_FROZEN } else { 0 };
        let mut filled = Vec::new();
        for share in shares {
            let spare = share.spare_pages(me, way, ordinal);
            let Share { table, formula, packing, map } = share;
            let recipe =
                Recipe { rows: formula.rows, source: Arc::new(formula), packing, template };
            me.work_times(Op::HeapInsertLooped, recipe.rows);
            fill_heap(me, &table, &recipe, map, spare, way);
            for index in table.indexes.iter().filter(|index| index.is_btree) {
                fill_index(me, &table, index, &recipe).await?;
            }
            filled.push(table);
        }
        for table in filled.iter().filter(|_| matches!(way, Way::Insert | Way::Copy { .. })) {
            table.foreign_keys.iter().try_for_each(|key| verify::loaded_keys(me, table, key))?;
        }
        Ok(())
    }
}

impl Share {
    fn new(
        me: &Backend<'_>,
        table: Arc<Table>,
        formula: Formula,
        lengths: Lengths,
        way: Way,
    ) -> Self {
        let mut map = FreeSpaceMap::default();
        let (uses_map, fillfactor) = (way.uses_map(me, &table), table.fillfactor);
        let has_recorded = matches!(lengths, Lengths::Listed(_));
        let packing = match lengths {
            Lengths::Stepped(steps) => Packing::new(&steps, fillfactor),
            Lengths::Listed(words) => {
                Packing::listed(words, fillfactor, uses_map.then_some(&mut map))
            }
            Lengths::Sampled(samples) => {
                let name = &table.name;
                me.db_mut().note(format!(
                    "the rows of {name} differ in length, so its pages are packed as a sample's are"
                ));
                Packing::repeated(samples, fillfactor, uses_map)
            }
        };
        if uses_map && !has_recorded {
            packing.record_full_pages(formula.rows, &mut map);
        }
        Self { table, formula, packing, map }
    }

    /// How many empty pages the load's last extension of the file leaves.
    fn spare_pages(&self, me: &Backend<'_>, way: Way, ordinal: usize) -> u32 {
        let extends_in_bulk = me.features().bulk_extension == BulkExtension::OnePerWaiter;
        if !extends_in_bulk || matches!(way, Way::Insert | Way::Compact) {
            return 0;
        }
        let batch_of = |row: u64| {
            self.formula.slot(row, ordinal).ok()?.as_int().map(|it| it as u64 / BATCH_ROWS)
        };
        let pages_for_batch = |block: Block| {
            let first = self.packing.row_at(Tid { block, offset: 1 })?;
            let batch =
                (first..self.formula.rows).take_while(|row| batch_of(*row) == batch_of(first));
            Some(self.packing.tid(batch.last()?).block.max(block) - block + 1)
        };
        let (needed, mut pages) = (self.packing.pages(self.formula.rows), 0);
        let most = BulkInsert::most_pages(me);
        while pages < needed {
            let is_batched = way != Way::Bulk && pages < most;
            let wanted = is_batched.then(|| pages_for_batch(pages)).flatten();
            pages += BulkInsert::extension(wanted.unwrap_or(1), pages, most);
        }
        pages - needed
    }
}

fn fill_heap(
    me: &Backend<'_>,
    table: &Table,
    recipe: &Recipe,
    map: FreeSpaceMap,
    spare: u32,
    way: Way,
) {
    let (pages, uses_map) = (recipe.pages(), way.uses_map(me, table));
    {
        let db = &mut *me.db_mut();
        let relation = db.relation_mut(table.id);
        let heap = relation.heap_mut();
        heap.adopt(recipe.clone());
        heap.free_space = map;
        for _ in 0..spare {
            let block = heap.extend();
            if uses_map {
                heap.free_space.record(block, Page::default().free_space());
            }
        }
        if uses_map && spare > 0 {
            heap.free_space.vacuum(pages);
        }
        if way.marks_all_visible(me) {
            heap.mark_all_visible(0..pages, true);
        }
        relation.pages = crate::per_page::vector(Default::default(), pages + spare);
        relation.count_inserts(recipe.rows);
        let written = &mut db.relations[table.id.index()].pages[..pages as usize];
        written.iter_mut().for_each(|page| db.wal.mark_logged(page));
        if way != Way::Compact {
            let ring = (way != Way::Insert).then(|| Ring::for_load(&db.buffers));
            db.pass_over(table.id, 0..pages + spare, ring);
        }
    }
    me.aim_insertions(table.id, recipe.packing.tid(recipe.rows - 1).block);
    me.server.measure_working_set(table.id);
}

/// Gives an index that was there before the load its entries.
async fn fill_index(
    me: &Backend<'_>,
    table: &Table,
    index: &Index,
    recipe: &Recipe,
) -> Result<(), Fault> {
    let formula = Formula::of(recipe).expect("the recipe has just been made of one");
    let is_new = me.db().relation(index.id).blocks() == 1;
    if let Some(keys) = formula.index_recipe(index, &recipe.packing).filter(|_| is_new) {
        let tree = BTree::from_inserted_recipe(index.shape.clone(), build::rules(me), keys);
        let pages = tree.pages();
        names::replace_contents(me, index.id, Contents::BTree(tree));
        let db = &mut *me.db_mut();
        db.relations[index.id.index()].pages.iter_mut().for_each(|page| db.wal.mark_logged(page));
        db.pass_over(index.id, 0..pages, None);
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
