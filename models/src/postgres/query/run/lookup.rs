//! A short cut for the commonest statement: one table, read through an index by equal keys.
//!
//! It takes the same steps as [`Rows`](super::rows::Rows) would and pays the same, without the
//! layers that joins, partitions, groups and sorts need.

use arrayvec::ArrayVec;

use super::Run;
use crate::postgres::access::IndexScan;
use crate::postgres::btree::{Direction, KeyRange};
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::query::plan::{
    Access, Leaf, Level, Operand, Probe, Scan, SelectPlan, TableScan, Term,
};

const LONGEST_KEY: usize = 4;

#[derive(Clone, Copy)]
pub struct LookupPlan<'a> {
    select: &'a SelectPlan,
    level: &'a Level,
    scan: &'a TableScan,
    leaf: &'a Leaf,
    probe: &'a Probe,
    direction: Direction,
}

fn only_term(operand: &Operand) -> Option<&Term> {
    match operand {
        Operand::List(terms) if terms.len() == 1 => terms.first(),
        _ => None,
    }
}

impl<'a> LookupPlan<'a> {
    /// `None` if the query is more than a lookup.
    pub fn of(run: &Run<'_, '_>, select: &'a SelectPlan) -> Option<Self> {
        let [level @ Level { scan: Scan::Table(scan), hash: None, after_outer: None, .. }] =
            &select.levels[..]
        else {
            return None;
        };
        let [leaf @ Leaf { access: Access::Index { probe, direction, is_only: false }, .. }] =
            &scan.leaves[..]
        else {
            return None;
        };
        let is_plain = |operand| only_term(operand).is_some_and(|term| run.is_plain(term));
        let is_lookup = select.passes_rows_straight_on()
            && scan.pruning.is_empty()
            && scan.merge.is_empty()
            && !probe.skips_nulls
            && probe.filter.is_empty()
            && (1..=LONGEST_KEY).contains(&probe.equal.len())
            && probe.equal.iter().all(is_plain);
        is_lookup.then_some(Self { select, level, scan, leaf, probe, direction: *direction })
    }
}

#[derive(Default)]
pub struct Lookup {
    /// Empty until the scan has begun.
    key: ArrayVec<Value, LONGEST_KEY>,
    scan: IndexScan,
}

impl Lookup {
    /// Puts the next row's outputs in the frame. It is not asked again after the last.
    pub async fn next(
        &mut self,
        run: &mut Run<'_, '_>,
        plan: &LookupPlan<'_>,
    ) -> Result<bool, SqlError> {
        let (me, table) = (run.me, &*plan.leaf.table);
        let index = &table.indexes[plan.probe.index];
        if self.key.is_empty() {
            for term in plan.probe.equal.iter().filter_map(only_term) {
                self.key.push(run.plain_value(term)?);
            }
            if self.key.iter().any(Value::is_null) {
                return Ok(false);
            }
            let likely = me.expect_row(table, index, &self.key);
            self.scan.start(me, index, &KeyRange::equal(&self.key), plan.direction, false).await;
            likely.inspect(|block| me.expect_page(table.id, *block));
        }
        let (range, TableScan { placed, fetched, .. }) = (KeyRange::equal(&self.key), plan.scan);
        while self.scan.next_tid(me, index, &range, plan.direction).await.is_some() {
            let row = &mut run.frame[placed.base..];
            let Some(tid) = self.scan.fetch(me, table, index, fetched, row).await else { continue };
            placed.set_address(&mut run.frame, table.id, tid);
            run.meet(table, tid, placed.base);
            let filters = [&plan.leaf.filter, &plan.level.filter];
            if filters.iter().all(|filter| filter.is_empty())
                || run.holds(filters[0]).await? && run.holds(filters[1]).await?
            {
                run.project(&plan.select.outputs).await?;
                return me.check_for_interrupts().await.map(|()| true);
            }
        }
        self.scan.finish(me).await;
        Ok(false)
    }
}
