//! What the planner knows about a relation, and ANALYZE, which finds it out.
//!
//! ANALYZE samples pages and then rows, as `acquire_sample_rows` does. The sample is kept, and a
//! column's [`Distribution`] is worked out when the planner first asks for it.

mod distribution;

use std::sync::{Arc, OnceLock};

pub use distribution::Distribution;
use pgsim_core::{Seed, Stream};

use super::Backend;
use super::catalog::Table;
use super::datum::Value;
use super::expr::{Detached, Expr};
use super::heap::{Item, Pointer, flags};
use super::ids::Block;
use crate::accounts::Op;

/// Rows and pages sampled for each unit of `default_statistics_target`.
const SAMPLE_PER_TARGET: usize = 300;

/// `relpages`, `reltuples` and `relallvisible`, as VACUUM, ANALYZE or an index build last left them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KnownSize {
    pub pages: u32,
    pub tuples: f64,
    pub all_visible: u32,
}

/// A table's entries in `pg_statistic`.
pub struct Statistics {
    /// The sampled rows, in the table's order.
    sample: Vec<Value>,
    width: usize,
    total_rows: f64,
    target: usize,
    /// The columns and the indexed expressions.
    subjects: Vec<(Expr, OnceLock<Distribution>)>,
}

impl Statistics {
    /// The distribution of a column, or of an indexed expression.
    pub fn of(&self, subject: &Expr) -> Option<&Distribution> {
        let (_, known) = self.subjects.iter().find(|(expr, _)| expr == subject)?;
        Some(known.get_or_init(|| {
            let rows = self.sample.chunks(self.width);
            let values = rows.map(|row| subject.eval(row, &mut Detached).unwrap_or_default());
            Distribution::new(values.collect(), self.total_rows, self.target)
        }))
    }
}

/// Analyzes one table that has storage. The caller is in a statement and has taken a snapshot.
pub async fn analyze(me: &Backend<'_>, table: &Table) {
    let target = me.settings().integer("default_statistics_target").unwrap_or(100).max(1) as usize;
    let (rows, total_rows) = sample_rows(me, table, target * SAMPLE_PER_TARGET).await;
    let db = &mut *me.db_mut();
    let (heap, width) = (db.relation(table.id).heap(), table.columns.len().max(1));
    let mut sample = vec![Value::Null; rows.len() * width];
    for ((block, item), row) in rows.iter().zip(sample.chunks_mut(width)) {
        heap.read(*block, item, row);
    }
    let (pages, all_visible) = (heap.pages(), heap.all_visible.count_ones(..) as u32);
    let indexed = table.indexes.iter().flat_map(|index| index.values.iter().cloned());
    let subjects = (0..table.columns.len()).map(Expr::Column).chain(indexed);
    let subjects = subjects.map(|subject| (subject, OnceLock::new())).collect();
    db.set_known_size(table.id, KnownSize { pages, tuples: total_rows, all_visible });
    let relation = db.relation_mut(table.id);
    relation.activity.changed = 0;
    if !rows.is_empty() {
        relation.statistics =
            Some(Arc::new(Statistics { sample, width, total_rows, target, subjects }));
    }
    db.catalog.version += 1;
}

/// Also returns an estimate of the table's live rows, and records one of its dead ones. Reading a
/// page sets its hints, but does not prune it.
async fn sample_rows(me: &Backend<'_>, table: &Table, wanted: usize) -> (Vec<(Block, Item)>, f64) {
    let mut random = Seed(me.random.borrow_mut().bits()).stream("analyze", 0);
    let pages = me.db().relation(table.id).blocks();
    let blocks = sample_blocks(pages, wanted, &mut random);
    let mut ring = super::vacuum::ring(me);
    let (mut rows, mut visible, mut seen, mut dead) = (Vec::new(), Vec::new(), 0, 0);
    for &block in &blocks {
        me.vacuum_delay_point().await;
        me.pause_point().await;
        let pin = me.pin_through(table.id, block, ring.as_mut()).await;
        let (held, snapshot) = (me.lock_shared(pin).await, me.snapshot());
        let versions = me.on_page(pin, |heap, viewer| {
            let items = heap.changed_page(block).map_or(&[][..], |page| &page.items);
            dead += items.iter().filter(|item| item.pointer == Pointer::Dead).count();
            let versions = heap.scan_page(block, viewer, snapshot, None, &mut visible);
            let items = heap.changed_page(block).map_or(&[][..], |page| &page.items);
            let is_dead = |item: &&Item| item.has(flags::XMIN_ABORTED | flags::XMAX_COMMITTED);
            dead += items.iter().filter(is_dead).count();
            versions
        });
        me.work(Op::ScanPage);
        me.work_times(Op::ScanTuple, versions.into());
        me.settle().await;
        me.unlock(held).await;
        me.unpin(pin).await;
        for item in &visible {
            seen += 1;
            if rows.len() < wanted {
                rows.push((block, *item));
            } else if let Some(place) = rows.get_mut(random.below(seen) as usize) {
                *place = (block, *item);
            }
        }
    }
    rows.sort_unstable_by_key(|(block, item)| (*block, item.offset));
    let scale = f64::from(pages) / blocks.len().max(1) as f64;
    me.db_mut().relation_mut(table.id).activity.dead = (dead as f64 * scale).round() as u64;
    (rows, (seen as f64 * scale).round())
}

/// One page from each of `wanted` equal stretches of the table.
fn sample_blocks(pages: u32, wanted: usize, random: &mut Stream) -> Vec<Block> {
    let count = u64::from(pages).min(wanted as u64);
    let edge = |stretch: u64| stretch * u64::from(pages) / count;
    (0..count).map(|at| (edge(at) + random.below(edge(at + 1) - edge(at))) as Block).collect()
}
