//! Writing one row: generated columns, constraints, its partition, and its index entries.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::foreign_key::{self, KeyEvent};
use super::{Context, partition};
use crate::postgres::Backend;
use crate::postgres::access::{Attempt, Reach, Uniqueness};
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::expr::Expr;
use crate::postgres::ids::{RelationId, Tid};
use crate::postgres::locks::LockMode;

pub struct Writer<'a, 'm> {
    me: &'a Backend<'m>,
    events: &'a mut Vec<KeyEvent>,
}

/// Picks the indexes whose conflicts `ON CONFLICT` handles.
type Arbiters<'a> = &'a dyn Fn(&Index) -> bool;

#[inline]
pub fn check_may_write(me: &Backend<'_>) -> Result<(), SqlError> {
    match me.is_read_only() {
        true => Err(SqlError::new(
            ErrorKind::InvalidTransactionState,
            "a read-only transaction cannot write",
        )),
        false => Ok(()),
    }
}

impl<'a, 'm> Writer<'a, 'm> {
    #[inline]
    pub fn new(me: &'a Backend<'m>, events: &'a mut Vec<KeyEvent>) -> Self {
        Self { me, events }
    }

    #[inline]
    fn evaluate(&self, expr: &Expr, row: &[Value]) -> Result<Value, SqlError> {
        if let Expr::Column(column) = expr {
            return Ok(row[*column].clone());
        }
        if self.me.clock_on() {
            self.me.work_operators(expr.operators());
        }
        expr.eval(row, &mut Context::new(self.me, &[]))
    }

    /// Follows `ExecComputeStoredGenerated` and `ExecConstraints`.
    #[inline]
    fn complete(&self, table: &Table, row: &mut [Value]) -> Result<(), SqlError> {
        for (position, column) in table.columns.iter().enumerate() {
            if let Some(formula) = column.default.as_ref().filter(|_| column.generated) {
                row[position] = self.evaluate(formula, row)?;
            }
            if column.dropped {
                row[position] = Value::Null;
            } else if column.not_null && row[position].is_null() {
                return Err(SqlError::not_null_violation(&table.name, &column.name));
            }
        }
        for check in &table.checks {
            if self.evaluate(&check.condition, row)?.as_bool() == Some(false) {
                return Err(SqlError::check_violation(&table.name, &check.name));
            }
        }
        Ok(())
    }

    /// Completes a row, and returns the table or the partition that it goes in.
    #[inline]
    pub async fn admit<'t>(
        &self,
        table: &'t Arc<Table>,
        row: &mut [Value],
    ) -> Result<Cow<'t, Arc<Table>>, SqlError> {
        if table.parent.is_some() && !partition::is_within(&self.me.db().catalog, table, row)? {
            return Err(partition::misplaced(table));
        }
        if table.partitioning.is_none() {
            return self.complete(table, row).map(|()| Cow::Borrowed(table));
        }
        let leaf = partition::route(&self.me.db().catalog, table, row)?;
        for id in [leaf.id].into_iter().chain(leaf.indexes.iter().map(|index| index.id)) {
            self.me.lock_relation(id, LockMode::RowExclusive).await?;
        }
        self.complete(&leaf, row).map(|()| Cow::Owned(leaf))
    }

    /// The row must have been [admitted](Self::admit).
    #[inline]
    pub async fn insert(&mut self, table: &Arc<Table>, row: &[Value]) -> Result<Tid, SqlError> {
        let tid = self.me.insert_row(table, row, None).await?;
        self.follow_insert(table, row, tid).await.map(|()| tid)
    }

    /// Gives a row that is in the heap its index entries, and queues the checks of its keys.
    #[inline]
    pub async fn follow_insert(
        &mut self,
        table: &Arc<Table>,
        row: &[Value],
        tid: Tid,
    ) -> Result<(), SqlError> {
        if !table.indexes.is_empty() {
            Box::pin(self.index(table, row, tid, None, &|_| false)).await?;
        }
        foreign_key::queue(self.me, table, None, Some(row), self.events);
        Ok(())
    }

    /// `None` if a rival got into an arbiter first, and the row has been taken back.
    pub async fn insert_speculatively(
        &mut self,
        table: &Arc<Table>,
        row: &[Value],
        decides: Arbiters<'_>,
    ) -> Result<Option<Tid>, SqlError> {
        let tid = self.me.insert_row(table, row, None).await?;
        if !self.index(table, row, tid, None, decides).await? {
            self.me.abort_insert(table, tid).await?;
            return Ok(None);
        }
        self.me.confirm_insert(table, tid).await;
        foreign_key::queue(self.me, table, None, Some(row), self.events);
        Ok(Some(tid))
    }

    /// The live version that has the row's key in an arbiter.
    pub async fn conflict(
        &self,
        table: &Table,
        row: &[Value],
        decides: Arbiters<'_>,
    ) -> Result<Option<Tid>, SqlError> {
        for index in table.indexes.iter().filter(|index| decides(index)) {
            if let Some(key) = self.entry(index, row)?
                && let Some(tid) = self.me.find_conflict(table, index, &key).await?
            {
                return Ok(Some(tid));
            }
        }
        Ok(None)
    }

    /// `named` is the table that the statement names, and `assigned` the columns that it sets.
    #[inline]
    pub async fn update(
        &mut self,
        named: &Arc<Table>,
        table: &Arc<Table>,
        tid: Tid,
        old: &[Value],
        new: &mut [Value],
        assigned: &[usize],
    ) -> Result<Attempt<(RelationId, Tid)>, SqlError> {
        if table.parent.is_some() && !partition::is_within(&self.me.db().catalog, table, new)? {
            return Box::pin(self.change_partition(named, table, tid, old, new)).await;
        }
        self.complete(table, new)?;
        let version = match self.me.update_row(table, tid, old, new).await? {
            Attempt::Done(version) => version,
            lost => return Ok(lost.without_value()),
        };
        match version.reach {
            Reach::Hot => {}
            Reach::Warm { root } => Box::pin(self.index_changes(table, old, new, root)).await?,
            Reach::Direct => {
                Box::pin(self.index(table, new, version.tid, Some(assigned), &|_| false)).await?;
            }
        }
        foreign_key::queue(self.me, table, Some(old), Some(new), self.events);
        if !table.foreign_keys.is_empty() && self.me.made_version(table, tid) {
            foreign_key::queue_again(table, old, new, self.events);
        }
        Ok(Attempt::Done((table.id, version.tid)))
    }

    /// Follows `ExecCrossPartitionUpdate`: a delete, and then an insert.
    async fn change_partition(
        &mut self,
        named: &Arc<Table>,
        table: &Arc<Table>,
        tid: Tid,
        old: &[Value],
        new: &mut [Value],
    ) -> Result<Attempt<(RelationId, Tid)>, SqlError> {
        let leaf = self.admit(named, new).await?;
        match self.me.delete_row(table, tid).await? {
            Attempt::Done(()) => self.me.mark_moved(table, tid),
            lost => return Ok(lost.without_value()),
        }
        foreign_key::queue(self.me, table, Some(old), Some(new), self.events);
        Ok(Attempt::Done((leaf.id, self.insert(&leaf, new).await?)))
    }

    pub async fn delete(
        &mut self,
        table: &Arc<Table>,
        tid: Tid,
        row: &[Value],
    ) -> Result<Attempt<()>, SqlError> {
        let attempt = self.me.delete_row(table, tid).await?;
        if attempt == Attempt::Done(()) {
            foreign_key::queue(self.me, table, Some(row), None, self.events);
        }
        Ok(attempt)
    }

    /// The row's entry in an index, if it has one there.
    fn entry(
        &self,
        index: &Index,
        row: &[Value],
    ) -> Result<Option<SmallVec<[Value; 3]>>, SqlError> {
        let wanted = index.predicate.as_ref().map(|test| self.evaluate(test, row)).transpose()?;
        if !index.is_btree || wanted.is_some_and(|truth| truth.as_bool() != Some(true)) {
            return Ok(None);
        }
        index
            .values
            .iter()
            .map(|value| self.evaluate(value, row))
            .collect::<Result<_, _>>()
            .map(Some)
    }

    /// After a WARM update: a second entry for the chain, in each index whose key has changed.
    async fn index_changes(
        &self,
        table: &Table,
        old: &[Value],
        new: &[Value],
        root: Tid,
    ) -> Result<(), SqlError> {
        for index in table.indexes.iter().filter(|index| index.is_changed(old, new)) {
            let Some(key) = self.entry(index, new)? else { continue };
            self.me.db_mut().relation_mut(index.id).tree_mut().mark_warm(root);
            self.me.insert_entry(table, index, &key, root, false, Uniqueness::Enforce).await?;
        }
        Ok(())
    }

    /// Follows `ExecInsertIndexTuples`. False if an arbiter has a rival.
    async fn index(
        &self,
        table: &Table,
        row: &[Value],
        tid: Tid,
        assigned: Option<&[usize]>,
        decides: Arbiters<'_>,
    ) -> Result<bool, SqlError> {
        let mut is_alone = true;
        for index in &table.indexes {
            let Some(key) = self.entry(index, row)? else { continue };
            let unchanged = assigned.is_some_and(|assigned| {
                let is_assigned =
                    |node: &Expr| matches!(node, Expr::Column(at) if assigned.contains(at));
                let mut keys = index.values[..index.shape.key_columns].iter();
                !self.me.features().btree_hint_by_column || !keys.any(|key| key.any(&is_assigned))
            });
            let uniqueness = if decides(index) { Uniqueness::Report } else { Uniqueness::Enforce };
            is_alone &=
                self.me.insert_entry(table, index, &key, tid, unchanged, uniqueness).await?;
        }
        Ok(is_alone)
    }
}
