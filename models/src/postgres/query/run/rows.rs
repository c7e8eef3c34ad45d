//! A query's rows on their way from the joins: grouped, projected, sorted, locked and limited.

use std::ops::Range;

use pgsim_workload::sql::{LockStrength, LockWait};
use rustc_hash::FxHashSet;

use super::group::Groups;
use super::join::Join;
use super::sorted::Sorted;
use super::{Run, Values};
use crate::postgres::Backend;
use crate::postgres::access::Attempt;
use crate::postgres::datum::SqlError;
use crate::postgres::expr::{Series, SetFunction};
use crate::postgres::query::plan::{Call, SelectPlan, SortPlan, Term};
use crate::postgres::query::tree::{Placed, Slot};
use crate::postgres::query::write::check_may_write;

pub struct Rows<'a> {
    plan: &'a SelectPlan,
    join: Join<'a>,
    groups: Option<Groups>,
    series: Vec<Series>,
    sorted: Option<Box<Sorted<'a>>>,
    seen: FxHashSet<Values>,
    /// The rows still to be passed over, and then to be returned. `None` before the first.
    window: Option<(u64, Option<u64>)>,
}

impl<'a> Rows<'a> {
    #[inline]
    pub fn new(plan: &'a SelectPlan) -> Self {
        let (join, seen) = (Join::new(plan), FxHashSet::default());
        Self { plan, join, groups: None, series: Vec::new(), sorted: None, seen, window: None }
    }

    pub fn output_slots(&self) -> Range<Slot> {
        self.plan.outputs.slots.clone()
    }

    /// Puts the next row's outputs in the frame.
    pub async fn next(&mut self, run: &mut Run<'a, '_>) -> Result<bool, SqlError> {
        let plan = self.plan;
        let (mut skipped, remaining) = match self.window {
            Some(window) => window,
            None if plan.sort.is_none() && plan.offset.is_none() && plan.limit.is_none() => {
                (0, None)
            }
            None => Box::pin(self.begin(run)).await?,
        };
        self.window = Some((0, remaining.map(|count| count.saturating_sub(1))));
        if remaining == Some(0) {
            self.close(run.me).await;
            return Ok(false);
        }
        loop {
            let has_row = match &mut self.sorted {
                Some(sorted) => sorted.next(&mut run.frame),
                None => self.next_unsorted(run).await?,
            };
            if !has_row {
                return Ok(false);
            }
            let is_new = plan.distinct.as_ref().is_none_or(|keys| {
                self.seen.insert(keys.iter().map(|slot| run.frame[*slot].clone()).collect())
            });
            if is_new && (plan.locks.is_empty() || Box::pin(run.lock_rows(plan)).await?) {
                match skipped.checked_sub(1) {
                    Some(fewer) => skipped = fewer,
                    None => return Ok(true),
                }
            }
        }
    }

    /// Works out the window, and sorts.
    async fn begin(&mut self, run: &mut Run<'a, '_>) -> Result<(u64, Option<u64>), SqlError> {
        let plan = self.plan;
        let (skipped, count) =
            (run.count(&plan.offset).await?.unwrap_or(0), run.count(&plan.limit).await?);
        match &plan.sort {
            Some(sort) if count != Some(0) && plan.distinct.is_none() && plan.locks.is_empty() => {
                let bound = count.map(|count| count.saturating_add(skipped));
                self.sort(run, sort, bound, skipped).await.map(|()| (0, count))
            }
            Some(sort) if count != Some(0) => {
                self.sort(run, sort, None, 0).await.map(|()| (skipped, count))
            }
            _ => Ok((skipped, count)),
        }
    }

    async fn sort(
        &mut self,
        run: &mut Run<'a, '_>,
        plan: &'a SortPlan,
        bound: Option<u64>,
        skipped: u64,
    ) -> Result<(), SqlError> {
        let (mut sorted, mut account) =
            (Sorted::new(plan, bound), run.me.begin_sort(&plan.types, bound));
        while self.next_unsorted(run).await? {
            sorted.put(&run.frame, &mut account);
        }
        sorted.finish(run.me, account, skipped);
        self.sorted = Some(Box::new(sorted));
        Ok(())
    }

    #[inline]
    async fn next_unsorted(&mut self, run: &mut Run<'a, '_>) -> Result<bool, SqlError> {
        let plan = self.plan;
        while !self.advance_series(run) {
            let has_row = match &plan.grouping {
                None => self.join.next_at_hand(run)? || self.join.next(run).await?,
                Some(grouping) => {
                    match &mut self.groups {
                        Some(groups) => groups,
                        none => none
                            .insert(Box::pin(Groups::gather(run, grouping, &mut self.join)).await?),
                    }
                    .next(run, grouping)
                    .await?
                }
            };
            if !has_row {
                return Ok(false);
            } else if plan.sets.is_empty() {
                break;
            }
            self.series.clear();
            for (_, call) in &plan.sets {
                self.series.push(Box::pin(run.series(call)).await?);
            }
        }
        run.project(&plan.outputs).await?;
        run.me.check_for_interrupts().await.map(|()| true)
    }

    /// Whether any set-returning call of the select list had another value.
    #[inline]
    fn advance_series(&mut self, run: &mut Run<'a, '_>) -> bool {
        let mut has_more = false;
        for ((slot, _), series) in self.plan.sets.iter().zip(&mut self.series) {
            run.frame[*slot] = series.next().inspect(|_| has_more = true).unwrap_or_default();
        }
        has_more
    }

    #[inline]
    pub async fn close(&mut self, me: &Backend<'_>) {
        self.join.close(me).await;
    }
}

impl Run<'_, '_> {
    async fn count(&mut self, term: &Option<Term>) -> Result<Option<u64>, SqlError> {
        let Some(term) = term else { return Ok(None) };
        let count = self.value(term).await?.as_int().map(u64::try_from).transpose();
        count.map_err(|_| SqlError::invalid_parameter("LIMIT and OFFSET must not be negative"))
    }

    pub(super) async fn series(&mut self, call: &Call<SetFunction>) -> Result<Series, SqlError> {
        self.fill(&call.steps).await?;
        call.function.open(&self.frame, &mut self.context())
    }

    /// Follows `ExecLockRows`. False if the row is skipped, gone, or no longer qualifies.
    async fn lock_rows(&mut self, plan: &SelectPlan) -> Result<bool, SqlError> {
        check_may_write(self.me)?;
        let mut has_changed = false;
        for lock in &plan.locks {
            match self.lock_latest(&lock.rows, lock.strength, lock.wait).await? {
                Some(is_newer) => has_changed |= is_newer,
                None => return Ok(false),
            }
        }
        if has_changed {
            if !self.holds(&plan.recheck).await? {
                return Ok(false);
            }
            self.project(&plan.outputs).await?;
        }
        Ok(true)
    }

    /// Locks the current row of `placed`. If that takes a newer version, it is put in the frame and
    /// the answer is true. `None` if there is nothing to lock.
    pub(super) async fn lock_latest(
        &mut self,
        placed: &Placed,
        strength: LockStrength,
        wait: LockWait,
    ) -> Result<Option<bool>, SqlError> {
        let Some((id, tid)) = placed.address(&self.frame) else { return Ok(Some(false)) };
        let table = self.holder(placed, id);
        match self.me.lock_row(&table, tid, strength, wait).await? {
            Attempt::Done(latest) if latest == tid => Ok(Some(false)),
            Attempt::Done(latest) => {
                self.me.read_row(&table, latest, &mut self.frame[placed.base..]);
                placed.set_address(&mut self.frame, id, latest);
                self.meet(&table, latest, placed.base);
                Ok(Some(true))
            }
            Attempt::Updated | Attempt::Deleted if self.me.keeps_snapshot() => {
                Err(SqlError::serialization_failure())
            }
            _ => Ok(None),
        }
    }
}
