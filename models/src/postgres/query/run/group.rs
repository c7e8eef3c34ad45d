//! Aggregation. Groups are kept in a hash table that never spills, and come out as they first came in.

use rustc_hash::FxHashMap;

use super::join::Join;
use super::{Run, Values};
use crate::accounts::Op;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::{Accumulator, AggregateKind};
use crate::postgres::query::plan::GroupPlan;
use crate::postgres::query::tree::{Slot, Yield};

pub struct Groups(std::vec::IntoIter<Group>);

struct Group {
    /// The keys, then the carried columns.
    values: Vec<Value>,
    states: Vec<Accumulator>,
}

fn slots(plan: &GroupPlan) -> impl Iterator<Item = Slot> {
    plan.keys.iter().map(|(slot, _)| *slot).chain(plan.carried.iter().copied())
}

impl Groups {
    pub async fn gather<'a>(
        run: &mut Run<'a, '_>,
        plan: &'a GroupPlan,
        input: &mut Join<'a>,
    ) -> Result<Self, SqlError> {
        let group =
            |values| Group { values, states: vec![Accumulator::default(); plan.aggregates.len()] };
        let mut groups = Vec::from_iter(plan.keys.is_empty().then(|| group(Vec::new())));
        let (mut positions, mut key) = (FxHashMap::<Values, usize>::default(), Values::new());
        while input.next_at_hand(run)? || input.next(run).await? {
            let mut position = 0;
            if !plan.keys.is_empty() {
                run.me.work(Op::HashRow);
                run.put_values(plan.keys.iter().map(|(_, key)| key), &mut key).await?;
                position = positions.get(&key).copied().unwrap_or_else(|| {
                    let carried = plan.carried.iter().map(|slot| &run.frame[*slot]);
                    positions.insert(key.clone(), groups.len());
                    groups.push(group(key.iter().chain(carried).cloned().collect()));
                    groups.len() - 1
                });
            }
            for ((_, call), state) in plan.aggregates.iter().zip(&mut groups[position].states) {
                if !call.steps.is_empty() {
                    Box::pin(run.fill(&call.steps)).await?;
                }
                run.me.work(Op::AggregateRow);
                run.me.work_operators(call.operators);
                if !run.toasted.is_empty() {
                    let is_used = call.function.kind != AggregateKind::Count;
                    Box::pin(run.detoast_for(&call.function.argument, is_used)).await?;
                }
                call.function.add(state, &run.frame, &mut run.context())?;
            }
        }
        for (slot, first_row) in &plan.extremes {
            run.frame[*slot] = Box::pin(run.subquery(Yield::Scalar, first_row)).await?;
        }
        run.me.settle().await;
        Ok(Self(groups.into_iter()))
    }

    pub async fn next(
        &mut self,
        run: &mut Run<'_, '_>,
        plan: &GroupPlan,
    ) -> Result<bool, SqlError> {
        for group in self.0.by_ref() {
            slots(plan).zip(group.values).for_each(|(slot, value)| run.frame[slot] = value);
            for ((slot, call), state) in plan.aggregates.iter().zip(group.states) {
                run.frame[*slot] = call.function.finish(state)?;
            }
            if run.holds(&plan.having).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
