//! Foreign keys, after `ri_triggers.c`. A write queues events, and each is a small prepared query
//! that runs when the statement ends, or for a deferred key when the transaction does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use pgsim_workload::sql::{LockStrength, LockWait, ReferentialAction};

use super::terms::comparison;
use super::tree::{Action, Change, Outputs, RowLock, Select, Source, Statement, Tree};
use super::{Keep, Query, Request, default_of};
use crate::postgres::Backend;
use crate::postgres::catalog::{ForeignKey, Table};
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::{CompareOp, Expr};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;

pub struct KeyEvent {
    /// The table that has the foreign key, and the key's position there.
    referrer: Arc<Table>,
    position: usize,
    cause: Cause,
    /// The key; after it, the new one if it was changed.
    values: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    /// A row now refers to the key.
    Referred,
    Deleted,
    Changed,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    LockReferenced,
    LockReferrer,
    Delete,
    Follow,
    SetNull,
    SetDefault,
}

/// The queries of the foreign keys, which all backends share.
#[derive(Default)]
pub struct KeyQueries(RefCell<BTreeMap<(RelationId, usize, Task), Rc<Query>>>);

/// Notes what a row's change from `old` to `new` means for the keys from its table and to it.
#[inline]
pub fn queue(
    me: &Backend<'_>,
    table: &Arc<Table>,
    old: Option<&[Value]>,
    new: Option<&[Value]>,
    events: &mut Vec<KeyEvent>,
) {
    let key_of = |row: Option<&[Value]>, columns: &[usize]| {
        let key: Vec<Value> =
            row.map(|row| columns.iter().map(|column| row[*column].clone()).collect())?;
        Some(key)
    };
    let is_whole = |key: &Vec<Value>| !key.iter().any(Value::is_null);
    for id in table.referenced_by.iter().filter(|_| old.is_some()) {
        let catalog = &me.db().catalog;
        let lineage = std::iter::successors(Some(table), |it| catalog.tables.get(&it.parent?));
        let (referrer, ids): (_, Vec<_>) = (&catalog.tables[id], lineage.map(|it| it.id).collect());
        for (position, key) in
            referrer.foreign_keys.iter().enumerate().filter(|(_, key)| ids.contains(&key.table))
        {
            let after = key_of(new, &key.referenced);
            if let Some(mut values) =
                key_of(old, &key.referenced).filter(|it| is_whole(it) && Some(it) != after.as_ref())
            {
                values.extend(after.into_iter().flatten());
                let cause = if new.is_some() { Cause::Changed } else { Cause::Deleted };
                events.push(KeyEvent { referrer: referrer.clone(), position, cause, values });
            }
        }
    }
    for (position, key) in table.foreign_keys.iter().enumerate() {
        let before = key_of(old, &key.columns);
        if let Some(values) =
            key_of(new, &key.columns).filter(|it| is_whole(it) && Some(it) != before.as_ref())
        {
            events.push(KeyEvent {
                referrer: table.clone(),
                position,
                cause: Cause::Referred,
                values,
            });
        }
    }
}

/// A version that this transaction wrote has its keys checked again when it is updated, changed
/// or not.
pub fn queue_again(table: &Arc<Table>, old: &[Value], new: &[Value], events: &mut Vec<KeyEvent>) {
    for (position, key) in table.foreign_keys.iter().enumerate() {
        if key.columns.iter().all(|at| old[*at] == new[*at] && !new[*at].is_null()) {
            let values = key.columns.iter().map(|at| new[*at].clone()).collect();
            events.push(KeyEvent {
                referrer: table.clone(),
                position,
                cause: Cause::Referred,
                values,
            });
        }
    }
}

/// Runs the events of a statement that has written its last row, or puts them off.
pub async fn fire(me: &Backend<'_>, events: Vec<KeyEvent>) -> Result<(), SqlError> {
    let is_off =
        !events.is_empty() && me.settings().text("session_replication_role") == Some("replica");
    for event in events.into_iter().filter(|_| !is_off) {
        if event.key().deferred && event.action() == ReferentialAction::NoAction {
            me.defer_check(event);
        } else {
            event.run(me).await?;
        }
    }
    Ok(())
}

/// Runs the events that were put off until the commit.
#[inline]
pub async fn fire_deferred(me: &Backend<'_>) -> Result<(), SqlError> {
    for event in me.take_deferred_checks() {
        Box::pin(event.run(me)).await?;
    }
    Ok(())
}

impl KeyEvent {
    fn key(&self) -> &ForeignKey {
        &self.referrer.foreign_keys[self.position]
    }

    fn action(&self) -> ReferentialAction {
        match self.cause {
            Cause::Referred => ReferentialAction::NoAction,
            Cause::Deleted => self.key().on_delete,
            Cause::Changed => self.key().on_update,
        }
    }

    /// A violation needs a referring row as well as a missing one, so a check that was overtaken by
    /// a later change or a rollback passes.
    async fn run(&self, me: &Backend<'_>) -> Result<(), SqlError> {
        let change = match (self.action(), self.cause) {
            (ReferentialAction::NoAction, _) if self.finds(me, Task::LockReferenced).await? => {
                return Ok(());
            }
            (ReferentialAction::NoAction | ReferentialAction::Restrict, _) => {
                return match self.finds(me, Task::LockReferrer).await? {
                    true => {
                        Err(SqlError::foreign_key_violation(&self.referrer.name, &self.key().name))
                    }
                    false => Ok(()),
                };
            }
            (ReferentialAction::Cascade, Cause::Deleted) => Task::Delete,
            (ReferentialAction::Cascade, _) => Task::Follow,
            (ReferentialAction::SetNull, _) => Task::SetNull,
            (ReferentialAction::SetDefault, _) => Task::SetDefault,
        };
        self.finds(me, change).await.map(drop)
    }

    async fn finds(&self, me: &Backend<'_>, task: Task) -> Result<bool, SqlError> {
        let request = Request {
            parameters: &self.values,
            is_prepared: true,
            is_explained: true,
            keep: Keep::Nothing,
        };
        me.next_command();
        let search = async {
            loop {
                me.take_snapshot(1).await;
                let Some(query) = self.query(me, task) else { return Ok(false) };
                if let Some(reply) = Box::pin(query.execute(me, request)).await? {
                    return Ok(reply.count > 0);
                }
            }
        };
        // Rows that came to refer to a key count, however old the transaction's snapshot is.
        if task == Task::LockReferenced {
            search.await
        } else {
            me.with_latest_snapshot(search).await
        }
    }

    /// `None` if the table has been dropped.
    fn query(&self, me: &Backend<'_>, task: Task) -> Option<Rc<Query>> {
        let (queries, name) =
            (&mut *me.server.key_queries.0.borrow_mut(), (self.referrer.id, self.position, task));
        if queries.get(&name).is_none_or(|query| query.is_stale(me)) {
            queries.insert(name, Rc::new(Query::new(me, self.tree(me, task)?)));
        }
        queries.get(&name).cloned()
    }

    fn tree(&self, me: &Backend<'_>, task: Task) -> Option<Tree> {
        let (key, mut tree) = (self.key(), Tree::default());
        let (id, columns) = match task {
            Task::LockReferenced => (key.table, &key.referenced),
            _ => (self.referrer.id, &key.columns),
        };
        let table = me.db().catalog.tables.get(&id)?.clone();
        let only_locks = matches!(task, Task::LockReferenced | Task::LockReferrer);
        let rows =
            tree.open(&table, if only_locks { LockMode::RowShare } else { LockMode::RowExclusive });
        let equals = |(at, column)| {
            comparison(Expr::Column(rows.base + column), CompareOp::Eq, Expr::Parameter(at))
        };
        let conditions = columns.iter().enumerate().map(equals).collect();
        let mut select =
            Select { sources: vec![Source::table(&rows)], conditions, ..Select::default() };
        let value = |(at, column): (usize, &usize)| match task {
            Task::Follow => (*column, Expr::Parameter(columns.len() + at)),
            Task::SetDefault => (*column, default_of(&table, *column)),
            _ => (*column, Expr::NULL),
        };
        let change = match task {
            _ if only_locks => {
                select.locks.push(RowLock {
                    rows,
                    strength: LockStrength::KeyShare,
                    wait: LockWait::Block,
                });
                select.limit = Some(Expr::Constant(Value::Int(1)));
                None
            }
            Task::Delete => Some((rows, Action::Delete)),
            _ => Some((
                tree.place(&table),
                Action::Update(rows, columns.iter().enumerate().map(value).collect()),
            )),
        };
        let change =
            change.map(|(new, action)| Change { new, action, returning: Outputs::default() });
        Some(Tree { root: Statement { select, change }, has_parameters: true, ..tree })
    }
}
