//! Plans what happens above the joins: grouping, sorting and limits.

use std::collections::BTreeSet;

use super::cost::Estimate;
use super::estimate::{UNKNOWN_DISTINCT, row_bytes};
use super::{GroupPlan, Planner, Projection, SelectPlan, SortPlan};
use crate::postgres::btree::Order;
use crate::postgres::datum::Value;
use crate::postgres::expr::{AggregateKind, Expr};
use crate::postgres::query::tree::{Action, Change, Grouping, Outputs, Select, Slot, Source};

/// The share of the rows that a LIMIT or an OFFSET of unknown size stands for.
const UNKNOWN_LIMIT: f64 = 0.1;

impl Planner<'_, '_> {
    /// `change` is made for each of its rows. With `is_exists`, only one row is asked for.
    pub(super) fn select(
        &mut self,
        select: &Select,
        change: Option<&Change>,
        is_exists: bool,
    ) -> SelectPlan {
        let is_plain = select.grouping.is_none() && select.sets.is_empty();
        let has_outputs =
            !(is_exists && is_plain && select.order.is_empty() && select.distinct.is_none());
        let needed = self.needed(select, change, has_outputs);
        let problem = self.problem(select, needed.clone());
        let (limit, offset) = (select.limit.as_ref(), select.offset.as_ref());
        let (count, skipped) =
            (limit.map(|it| self.peek_count(it)), offset.map(|it| self.peek_count(it)));
        let wanted_of = |rows: f64| {
            let known = |count: Option<f64>| count.unwrap_or(rows * UNKNOWN_LIMIT);
            let count = if is_exists { Some(1.0) } else { count.map(known) };
            count.map(|count| (count + skipped.map_or(0.0, known)).max(1.0))
        };
        let is_streamed = is_plain && select.distinct.is_none();
        let taken = wanted_of(UNKNOWN_DISTINCT).filter(|_| is_streamed && select.order.is_empty());
        let mut joined =
            self.join(&problem, &[], taken).expect("any sources can be joined in no order");
        let wanted = wanted_of(joined.estimate.rows);
        let mut plan = SelectPlan { gate: self.terms(problem.gate()), ..SelectPlan::default() };
        if let Some(grouping) = &select.grouping {
            let planned = self.grouping(select, grouping, &needed, &mut joined.estimate);
            if !planned.extremes.is_empty() {
                (joined.levels, plan.gate) = Default::default();
            }
            plan.grouping = Some(planned);
        }
        if !select.order.is_empty() {
            let types = select.outputs.targets.iter().map(|(_, ty)| ty);
            let sorted = self.knobs.sorted(joined.estimate, row_bytes(types), wanted);
            let key =
                |(at, order): &(usize, Order)| (select.outputs.targets[*at].0.clone(), *order);
            let order: Vec<_> = select.order.iter().map(key).collect();
            let ordered = is_plain.then(|| self.join(&problem, &order, wanted)).flatten();
            match ordered.filter(|ordered| !sorted.beats(ordered.estimate, wanted)) {
                Some(ordered) => joined = ordered,
                None => (plan.sort, joined.estimate) = (Some(self.sort(select, &needed)), sorted),
            }
        }
        if !select.locks.is_empty()
            || change.is_some_and(|it| !matches!(it.action, Action::Insert(..)))
        {
            plan.recheck = self.terms(&select.conditions);
        }
        let rows = wanted.map_or(joined.estimate.rows, |wanted| wanted.min(joined.estimate.rows));
        SelectPlan {
            estimate: Estimate { total: joined.estimate.cost_of(wanted), rows, ..joined.estimate },
            levels: joined.levels,
            sets: select
                .sets
                .iter()
                .map(|(slot, it)| (*slot, self.call(it, it.args.iter())))
                .collect(),
            outputs: if has_outputs {
                self.projection(&select.outputs)
            } else {
                Projection::default()
            },
            distinct: select
                .distinct
                .as_ref()
                .map(|keys| keys.iter().map(|at| select.outputs.base + at).collect()),
            locks: select.locks.clone(),
            offset: offset.map(|offset| self.term(offset)),
            limit: limit.map(|limit| self.term(limit)),
            ..plan
        }
    }

    pub(super) fn projection(&mut self, outputs: &Outputs) -> Projection {
        Projection { slots: outputs.slots(), targets: self.terms(outputs.exprs()) }
    }

    fn peek_count(&mut self, count: &Expr) -> Option<f64> {
        self.peek(count).map(|value| value.as_float().unwrap_or(f64::from(u32::MAX)))
    }

    /// The slots that are read above the joins. A row that is locked or changed is read whole.
    fn needed(
        &self,
        select: &Select,
        change: Option<&Change>,
        has_outputs: bool,
    ) -> BTreeSet<Slot> {
        let mut exprs = if has_outputs { select.upper_exprs() } else { Vec::new() };
        exprs.extend(change.iter().flat_map(|change| change.exprs()));
        let changed = change.and_then(|change| match &change.action {
            Action::Insert(..) => None,
            Action::Update(old, _) => Some(old),
            Action::Delete => Some(&change.new),
        });
        let whole: Vec<_> = select.locks.iter().map(|lock| &lock.rows).chain(changed).collect();
        exprs.extend(select.conditions.iter().filter(|_| !whole.is_empty()));
        let mut needed = self.tree.reads(exprs);
        needed.extend(whole.into_iter().flat_map(|placed| placed.slots()));
        needed
    }

    fn sort(&self, select: &Select, needed: &BTreeSet<Slot>) -> SortPlan {
        let outputs = &select.outputs;
        let mut carried: Vec<Slot> = (outputs.base..outputs.base + outputs.targets.len()).collect();
        if !select.locks.is_empty() {
            carried.extend(
                select.sources.iter().flat_map(|source| needed.range(source.slots.clone())),
            );
        }
        let is_collated = |(at, _): &(usize, Order)| {
            let (key, ty) = &outputs.targets[*at];
            let column =
                |slot: Slot| self.tree.owner(slot).map(|it| &it.table.columns[slot - it.base]);
            ty.is_string()
                && key.columns().into_iter().filter_map(column).any(|column| column.collated)
        };
        let is_table = |source: &Source| {
            let columns =
                self.tree.owner(source.slots.start).map(|it| it.columns().map(Expr::Column));
            columns.is_some_and(|all| all.eq(outputs.targets.iter().map(|(it, _)| it.clone())))
        };
        SortPlan {
            takes_stored_rows: matches!(&select.sources[..], [only] if is_table(only)),
            keys: select.order.clone(),
            types: outputs.targets.iter().map(|(_, ty)| ty.clone()).collect(),
            carried,
            is_collated: select.order.iter().any(is_collated),
        }
    }

    /// Also turns the estimate of the input into that of the groups.
    fn grouping(
        &mut self,
        select: &Select,
        grouping: &Grouping,
        needed: &BTreeSet<Slot>,
        estimate: &mut Estimate,
    ) -> GroupPlan {
        let each_row =
            (grouping.keys.len() + grouping.aggregates.len()) as f64 * self.knobs.operator;
        let total = estimate.total + estimate.rows * each_row;
        let cost_of = |extremes: &[(Slot, SelectPlan)]| {
            extremes.iter().map(|(_, it)| it.estimate.total).sum::<f64>()
        };
        let extremes =
            self.extremes(select, grouping).filter(|it| cost_of(it) < total).unwrap_or_default();
        let (total, aggregates) = match extremes.is_empty() {
            true => (total, &grouping.aggregates[..]),
            false => (cost_of(&extremes), &[][..]),
        };
        let rows = if grouping.keys.is_empty() { 1.0 } else { estimate.rows.min(UNKNOWN_DISTINCT) };
        *estimate = Estimate { startup: total, total, rows };
        let sources = select.sources.iter().filter(|_| !grouping.keys.is_empty());
        GroupPlan {
            keys: grouping.keys.iter().map(|(slot, key)| (*slot, self.term(key))).collect(),
            aggregates: aggregates
                .iter()
                .map(|(slot, it)| (*slot, self.call(it, it.inputs())))
                .collect(),
            extremes,
            having: self.terms(&grouping.having),
            carried: sources
                .flat_map(|source| needed.range(source.slots.clone()))
                .copied()
                .collect(),
        }
    }

    /// Follows `preprocess_minmax_aggregates`: each aggregate as the first row in its order.
    fn extremes(
        &mut self,
        select: &Select,
        grouping: &Grouping,
    ) -> Option<Vec<(Slot, SelectPlan)>> {
        if !grouping.keys.is_empty()
            || !matches!(&select.sources[..], [only] if only.placed().is_some())
        {
            return None;
        }
        let mut extremes = Vec::new();
        for (slot, aggregate) in &grouping.aggregates {
            let descending = aggregate.kind == AggregateKind::Max;
            if !(descending || aggregate.kind == AggregateKind::Min) || aggregate.filter.is_some() {
                return None;
            }
            let is_there = Expr::IsNull(Box::new(aggregate.argument.clone())).negated();
            let targets = vec![(aggregate.argument.clone(), aggregate.ty.clone())];
            let first = Select {
                sources: select.sources.clone(),
                conditions: select.conditions.iter().cloned().chain([is_there]).collect(),
                outputs: Outputs { base: *slot, targets, names: vec![String::new()] },
                order: vec![(0, Order { descending, nulls_first: descending })],
                limit: Some(Expr::Constant(Value::Int(1))),
                ..Select::default()
            };
            extremes.push((
                *slot,
                Some(self.select(&first, None, false)).filter(|it| it.sort.is_none())?,
            ));
        }
        Some(extremes)
    }
}
