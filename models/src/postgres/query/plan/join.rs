//! Orders a query's sources, and chooses how each is joined.
//!
//! Each source that can come first is tried there. The others follow greedily, cheapest next.

use std::collections::BTreeSet;

use super::cost::{Estimate, clamp_rows};
use super::estimate::UNKNOWN_SHARE;
use super::table::Demand;
use super::{HashJoin, Level, Planner, Scan};
use crate::postgres::btree::Order;
use crate::postgres::expr::{CompareOp, Expr};
use crate::postgres::query::terms::{Test, consequences, readings};
use crate::postgres::query::tree::{Select, Slot, Source, SourceKind};

/// What a set-returning function is taken to return.
const FUNCTION_ROWS: f64 = 1000.0;

/// A set of a query's sources, a bit for each.
type Members = u64;

/// A query's sources and conditions, with which sources each condition reads.
pub struct Problem<'a> {
    sources: &'a [Source],
    conditions: Vec<(Expr, Members)>,
    /// For each source, those that must come before it.
    prerequisites: Vec<Members>,
    needed: BTreeSet<Slot>,
}

#[derive(Default)]
pub struct Joined {
    pub levels: Vec<Level>,
    pub estimate: Estimate,
    members: Members,
}

impl Problem<'_> {
    /// The conditions that read none of the sources.
    pub fn gate(&self) -> impl Iterator<Item = &Expr> {
        self.conditions.iter().filter(|(_, reads)| *reads == 0).map(|(condition, _)| condition)
    }

    fn may_follow(&self, members: Members, next: usize) -> bool {
        members >> next & 1 == 0
            && self.prerequisites[next] & !members == 0
            && (members != 0 || self.sources[next].outer.is_none())
    }
}

impl Planner<'_, '_> {
    fn members_read<'e>(
        &self,
        sources: &[Source],
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Members {
        let exprs: Vec<&Expr> = exprs.into_iter().collect();
        let slots = self.tree.reads(exprs);
        let is_read = |source: &Source| slots.range(source.slots.clone()).next().is_some();
        sources.iter().enumerate().map(|(at, source)| Members::from(is_read(source)) << at).sum()
    }

    /// `needed` are the slots that are read once the sources have been joined.
    pub(super) fn problem<'s>(
        &self,
        select: &'s Select,
        mut needed: BTreeSet<Slot>,
    ) -> Problem<'s> {
        let sources = &select.sources[..];
        let implied = consequences(&select.conditions, &|expr| {
            self.members_read(sources, [expr]) == 0 && !self.tree.is_volatile(expr)
        });
        let mut conditions = Vec::new();
        for condition in select.conditions.iter().cloned().chain(implied) {
            let reads = match self.members_read(sources, [&condition]) {
                0 if self.tree.is_volatile(&condition) => (1 << sources.len()) - 1,
                reads => reads,
            };
            if reads.count_ones() > 1 || sources.iter().any(|source| source.outer.is_some()) {
                needed.extend(self.tree.reads([&condition]));
            }
            conditions.push((condition, reads));
        }
        let mut prerequisites = Vec::new();
        for (at, source) in sources.iter().enumerate() {
            let mut exprs = source.exprs(self.tree);
            exprs.extend(source.outer.iter().flatten());
            prerequisites.push(self.members_read(sources, exprs.iter().copied()) & !(1 << at));
            needed.extend(self.tree.reads(exprs));
        }
        Problem { sources, conditions, prerequisites, needed }
    }

    /// The cheapest join for `wanted` rows; `None` if no index gives them in `order`.
    pub(super) fn join(
        &mut self,
        problem: &Problem<'_>,
        order: &[(Expr, Order)],
        wanted: Option<f64>,
    ) -> Option<Joined> {
        let start = || Joined {
            estimate: Estimate { rows: 1.0, ..Estimate::default() },
            ..Joined::default()
        };
        let count = problem.sources.len();
        if count == 0 {
            return Some(start());
        }
        let mut best: Option<Joined> = None;
        for first in (0..count).filter(|first| problem.may_follow(0, *first)) {
            let mut joined = start();
            let Some(step) = self.extend(problem, &joined, first, order, wanted) else { continue };
            joined.add(first, step);
            while joined.levels.len() < count {
                let open = (0..count).filter(|next| problem.may_follow(joined.members, *next));
                let steps = open.filter_map(|next| {
                    Some((next, self.extend(problem, &joined, next, &[], wanted)?))
                });
                let (next, step) = steps
                    .min_by(|(_, a), (_, b)| a.1.cost_of(wanted).total_cmp(&b.1.cost_of(wanted)))?;
                joined.add(next, step);
            }
            if best.as_ref().is_none_or(|best| joined.estimate.beats(best.estimate, wanted)) {
                best = Some(joined);
            }
        }
        best
    }

    /// The cheaper way to join one more source, and the estimate of the whole with it.
    fn extend(
        &mut self,
        problem: &Problem<'_>,
        before: &Joined,
        next: usize,
        order: &[(Expr, Order)],
        wanted: Option<f64>,
    ) -> Option<(Level, Estimate)> {
        let (source, own, outer) = (&problem.sources[next], 1 << next, before.estimate);
        let due = problem
            .conditions
            .iter()
            .filter(|(_, reads)| reads & own != 0 && reads & !(before.members | own) == 0);
        let due: Vec<Expr> = due.map(|(condition, _)| condition.clone()).collect();
        let conditions = source.outer.as_deref().unwrap_or(&due);
        let order = match source.placed() {
            Some(placed) => order
                .iter()
                .map(|(key, order)| Some((placed.unshift(key)?, *order)))
                .collect::<Option<_>>()?,
            None => order.is_empty().then(Vec::new)?,
        };
        let demand = Demand {
            conditions,
            needed: &problem.needed,
            order: &order,
            loops: outer.rows,
            wanted: wanted.filter(|_| before.members == 0),
        };
        let (mut level, each) = self.level(source, demand)?;
        let rows = clamp_rows(outer.rows * each.rows);
        let mut estimate = Estimate {
            startup: outer.startup + each.startup,
            total: outer.total + outer.rows * each.total,
            rows,
        };
        if before.members != 0 {
            estimate = estimate.unless_disabled(self.knobs.nested_loop);
            let is_lateral =
                self.members_read(problem.sources, source.exprs(self.tree)) & !own != 0;
            if !is_lateral {
                let (hashed, cost) = self.hashed(problem, next, demand, outer)?;
                let cost = Estimate { rows, ..cost };
                if cost.beats(estimate, wanted) {
                    (level, estimate) = (hashed, cost);
                }
            }
            estimate.total += rows * self.knobs.tuple;
        }
        level.after_outer = source.outer.is_some().then(|| self.terms(&due));
        Some((level, estimate))
    }

    fn hashed(
        &mut self,
        problem: &Problem<'_>,
        next: usize,
        demand: Demand<'_>,
        outer: Estimate,
    ) -> Option<(Level, Estimate)> {
        let own: Members = 1 << next;
        let mut hash = HashJoin { inner: Vec::new(), outer: Vec::new(), filter: Vec::new() };
        let mut local = Vec::new();
        for condition in demand.conditions {
            let reads = |expr: &Expr| self.members_read(problem.sources, [expr]);
            let sides = readings(condition).into_iter().find_map(|(key, test)| match test {
                Test::Compare(CompareOp::Eq, value)
                    if reads(key) == own && reads(value) & own == 0 =>
                {
                    Some((key, value))
                }
                _ => None,
            });
            match sides {
                _ if reads(condition) & !own == 0 => local.push(condition.clone()),
                Some((key, value)) => {
                    hash.inner.push(self.term(key));
                    hash.outer.push(self.term(value));
                }
                None => hash.filter.push(self.term(condition)),
            }
        }
        let (level, inner) = self
            .level(&problem.sources[next], Demand { conditions: &local, loops: 1.0, ..demand })?;
        let (knobs, keys) = (&self.knobs, hash.inner.len() as f64);
        let (probes, is_enabled) = match hash.inner.is_empty() {
            true => (inner.rows, knobs.nested_loop),
            false => (1.5 * keys, knobs.hash_join),
        };
        let building = inner.total + inner.rows * knobs.row(keys);
        let total = outer.total + building + outer.rows * probes * knobs.operator;
        let estimate = Estimate { startup: outer.startup + building, total, ..outer };
        Some((Level { hash: Some(hash), ..level }, estimate.unless_disabled(is_enabled)))
    }

    /// One scan of a source, under conditions that may read the sources before it.
    fn level(&mut self, source: &Source, demand: Demand<'_>) -> Option<(Level, Estimate)> {
        let of_rows = |rows: f64, each: f64| Estimate { startup: 0.0, total: rows * each, rows };
        let mut filter: Vec<&Expr> = demand.conditions.iter().collect();
        let (scan, mut estimate) = match &source.kind {
            SourceKind::Table(placed) => {
                filter.clear();
                self.table_scan(placed, demand)
                    .map(|(scan, estimate)| (Scan::Table(scan), estimate))?
            }
            SourceKind::Queries(queries) => self.subqueries(source, queries, &mut filter),
            SourceKind::Cte(cte) => match self.inlined(*cte) {
                Some(query) => self.subqueries(source, std::slice::from_ref(query), &mut filter),
                None => (Scan::Cte(*cte), of_rows(self.cte(*cte).rows, self.knobs.tuple)),
            },
            SourceKind::Function(function) => {
                let constants: Option<Vec<_>> =
                    function.args.iter().map(|it| it.as_constant()?.as_int()).collect();
                let rows = match constants.as_deref() {
                    Some([start, stop, step]) if *step != 0 => {
                        (*stop as f64 - *start as f64) / *step as f64 + 1.0
                    }
                    _ => FUNCTION_ROWS,
                };
                (
                    Scan::Function(self.call(function, function.args.iter())),
                    of_rows(rows.max(1.0), self.knobs.tuple),
                )
            }
            SourceKind::Values(rows) => {
                let scan = Scan::Values(rows.iter().map(|row| self.terms(row)).collect());
                (scan, of_rows(rows.len() as f64, self.knobs.tuple))
            }
        };
        estimate.rows = clamp_rows(estimate.rows * libm::pow(UNKNOWN_SHARE, filter.len() as f64));
        let (slots, filter) = (source.slots.clone(), self.terms(filter));
        Some((Level { scan, slots, filter, hash: None, after_outer: None }, estimate))
    }

    /// Moves the conditions that it can into the subqueries, which does for their scans what
    /// pulling them up would.
    fn subqueries(
        &mut self,
        source: &Source,
        queries: &[Select],
        filter: &mut Vec<&Expr>,
    ) -> (Scan, Estimate) {
        let mut queries = queries.to_vec();
        filter.retain(|condition| {
            let pushed = queries.iter().map(|query| self.pushed_down(condition, source, query));
            let Some(pushed) = pushed.collect::<Option<Vec<_>>>() else { return true };
            queries
                .iter_mut()
                .zip(pushed)
                .for_each(|(query, condition)| query.conditions.push(condition));
            false
        });
        let plans: Vec<_> = queries.iter().map(|query| self.select(query, None, false)).collect();
        let estimate = plans.iter().map(|plan| plan.estimate).reduce(|sum, next| Estimate {
            total: sum.total + next.total,
            rows: sum.rows + next.rows,
            ..sum
        });
        (Scan::Queries(plans), estimate.unwrap_or_default())
    }

    /// A condition on a subquery's outputs, as one on its sources.
    fn pushed_down(&self, condition: &Expr, source: &Source, query: &Select) -> Option<Expr> {
        let is_plain = query.limit.is_none() && query.offset.is_none() && query.sets.is_empty();
        let is_whole =
            query.distinct.as_ref().is_none_or(|keys| keys.len() == query.outputs.names.len());
        let mut pushed = condition.replace_columns(&|slot| match source.slots.contains(&slot) {
            true => query.outputs.targets[slot - source.slots.start].0.clone(),
            false => Expr::Column(slot),
        });
        if let Some(grouping) = &query.grouping {
            let reads = pushed.columns();
            if grouping.keys.is_empty()
                || grouping.aggregates.iter().any(|(slot, _)| reads.contains(slot))
            {
                return None;
            }
            let key_at = |slot| {
                grouping.keys.iter().find(|(own, _)| *own == slot).map(|(_, key)| key.clone())
            };
            pushed = pushed.replace_columns(&|slot| key_at(slot).unwrap_or(Expr::Column(slot)));
        }
        (is_plain && is_whole && !self.tree.has_steps(&pushed) && !self.tree.is_volatile(&pushed))
            .then_some(pushed)
    }
}

impl<'a> Planner<'a, '_> {
    /// The query of a `WITH` that is planned as a subquery where it is named.
    fn inlined(&self, position: usize) -> Option<&'a Select> {
        let (tree, cte) = (self.tree, &self.tree.ctes[position]);
        let select = &cte.statement.select;
        let may_be_folded = self.me.features().cte_inlining
            && cte.references == 1
            && cte.materialized != Some(true)
            && select.locks.is_empty()
            && !select.exprs(tree).into_iter().any(|expr| tree.is_volatile(expr));
        (!cte.changes_rows() && (may_be_folded || tree.is_correlated(select))).then_some(select)
    }
}

impl Joined {
    fn add(&mut self, source: usize, (level, estimate): (Level, Estimate)) {
        self.levels.push(level);
        (self.estimate, self.members) = (estimate, self.members | 1 << source);
    }
}
