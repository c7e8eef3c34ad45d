//! INSERT, UPDATE and DELETE of the frame's current row, after `nodeModifyTable.c`.

use std::sync::Arc;

use pgsim_workload::sql::{LockStrength, LockWait};
use rustc_hash::FxHashSet;

use super::Run;
use crate::accounts::Op;
use crate::postgres::access::Attempt;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::ids::{RelationId, Tid};
use crate::postgres::query::plan::{ActionPlan, ChangePlan, ConflictPlan, SelectPlan, Setter};
use crate::postgres::query::tree::Placed;
use crate::postgres::query::write::{Writer, check_may_write};

/// The versions that an `ON CONFLICT DO UPDATE` has made, and must not meet again.
pub type Written = FxHashSet<(RelationId, Tid)>;

impl<'a> Run<'a, '_> {
    pub(super) fn pay_for_change(&self, change: &ChangePlan) {
        self.me.work(Op::ExecutorRow);
        if !matches!(change.action, ActionPlan::Delete) {
            self.me.work_times(Op::TupleColumn, change.new.columns().len() as u64);
        }
    }

    /// False if no row was written.
    #[inline]
    pub(super) async fn apply(
        &mut self,
        change: &ChangePlan,
        select: &SelectPlan,
        written: &mut Written,
    ) -> Result<bool, SqlError> {
        check_may_write(self.me)?;
        let new = &change.new;
        let (old, setter) = match &change.action {
            ActionPlan::Update(setter) => (&setter.old, Some(setter)),
            ActionPlan::Delete => (new, None),
            ActionPlan::Insert(row, conflict) => {
                for (slot, term) in new.columns().zip(row) {
                    self.frame[slot] = self.value(term).await?;
                }
                if !self.toasted.is_empty() {
                    Box::pin(self.detoast(new.columns())).await?;
                }
                let writer = &mut Writer::new(self.me, &mut self.events);
                let table = writer.admit(&new.table, &mut self.frame[new.columns()]).await?;
                if let Some(conflict) = conflict {
                    return Box::pin(self.upsert(&table, new, conflict, written)).await;
                }
                let tid = writer.insert(&table, &self.frame[new.columns()]).await?;
                new.set_address(&mut self.frame, table.id, tid);
                return Ok(true);
            }
        };
        loop {
            let (id, tid) = old.address(&self.frame).expect("the target is never outer-joined");
            let table = self.holder(old, id);
            let attempt = match setter {
                Some(setter) => self.update(&table, tid, setter, new).await?,
                None => {
                    let writer = &mut Writer::new(self.me, &mut self.events);
                    Box::pin(writer.delete(&table, tid, &self.frame[old.columns()])).await?
                }
            };
            match attempt {
                Attempt::Done(()) => return Ok(true),
                Attempt::Updated | Attempt::Deleted if self.me.keeps_snapshot() => {
                    return Err(SqlError::serialization_failure());
                }
                Attempt::Updated => {}
                _ => return Ok(false),
            }
            // READ COMMITTED goes on with the newest version, if that still qualifies.
            let strength = setter.map_or(LockStrength::Update, |setter| setter.strength);
            let process = self.me.process();
            let latest = process.boxed(self.lock_latest(old, strength, LockWait::Block)).await?;
            if latest.is_none() || !self.holds(&select.recheck).await? {
                return Ok(false);
            }
        }
    }

    #[inline]
    async fn update(
        &mut self,
        table: &Arc<Table>,
        tid: Tid,
        setter: &Setter,
        new: &Placed,
    ) -> Result<Attempt<()>, SqlError> {
        self.copy(setter.old.columns(), new.base);
        for (column, term) in &setter.assignments {
            self.frame[new.base + column] = self.value(term).await?;
        }
        if !self.toasted.is_empty() {
            self.renew_assigned(setter, new.base);
        }
        let rows = self.frame.get_disjoint_mut([setter.old.columns(), new.columns()]);
        let [old_row, new_row] = rows.expect("each row has slots of its own");
        let writer = &mut Writer::new(self.me, &mut self.events);
        Ok(match writer.update(&new.table, table, tid, old_row, new_row, &setter.columns).await? {
            Attempt::Done((id, tid)) => {
                new.set_address(&mut self.frame, id, tid);
                Attempt::Done(())
            }
            lost => lost.without_value(),
        })
    }

    /// Looks for a conflict, and inserts speculatively if there is none. Either may be overtaken by
    /// another transaction, and then it starts again.
    async fn upsert(
        &mut self,
        table: &Arc<Table>,
        new: &Placed,
        plan: &ConflictPlan,
        written: &mut Written,
    ) -> Result<bool, SqlError> {
        let decides =
            |index: &Index| plan.arbiter.as_ref().map_or(index.shape.unique, |it| it.names(index));
        let (existing, does_nothing) = (&plan.setter.old, plan.setter.assignments.is_empty());
        loop {
            let (writer, row) =
                (&mut Writer::new(self.me, &mut self.events), &self.frame[new.columns()]);
            let Some(tid) = writer.conflict(table, row, &decides).await? else {
                let Some(tid) = writer.insert_speculatively(table, row, &decides).await? else {
                    continue;
                };
                new.set_address(&mut self.frame, table.id, tid);
                written.extend((!does_nothing).then_some((table.id, tid)));
                return Ok(true);
            };
            if written.contains(&(table.id, tid)) {
                let message = "ON CONFLICT DO UPDATE met the same row twice in one statement";
                return Err(SqlError::new(ErrorKind::CardinalityViolation, message));
            }
            if !does_nothing {
                match self.me.lock_row(table, tid, plan.setter.strength, LockWait::Block).await? {
                    Attempt::Done(locked) if locked == tid => {}
                    _ if self.me.keeps_snapshot() => return Err(SqlError::serialization_failure()),
                    _ => continue,
                }
            }
            if self.me.keeps_snapshot()
                && !self.me.made_version(table, tid)
                && !self.me.sees_version(table, tid).await
            {
                return Err(SqlError::serialization_failure());
            } else if does_nothing {
                return Ok(false);
            }
            self.copy(new.columns(), plan.proposed);
            self.me.read_row(table, tid, &mut self.frame[existing.base..]);
            self.meet(table, tid, existing.base);
            let is_done = self.holds(&plan.filter).await?
                && self.update(table, tid, &plan.setter, new).await? == Attempt::Done(());
            written.extend(new.address(&self.frame).filter(|_| is_done));
            self.frame[new.xmax_slot()] = Value::Int(self.me.xid().await.0.into());
            return Ok(is_done);
        }
    }
}
