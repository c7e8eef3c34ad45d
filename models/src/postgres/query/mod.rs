//! SELECT, INSERT, UPDATE and DELETE: binding, planning and execution.

mod bind;
mod cache;
mod context;
mod foreign_key;
pub mod partition;
mod plan;
mod run;
mod server_functions;
mod terms;
#[cfg(test)]
mod tests;
mod tree;
mod write;

use std::cell::RefCell;
use std::rc::Rc;

pub use bind::{TableScope, default_of};
pub use context::Context;
pub use foreign_key::{KeyEvent, KeyQueries, fire as fire_key_events, fire_deferred};
use pgsim_core::Soon;
use pgsim_workload::Refusal;
use pgsim_workload::sql::Dml;
pub use plan::Knobs;
pub use write::{Writer, check_may_write};

use self::cache::Plans;
use self::plan::Plan;
use self::run::Run;
use self::tree::{Action, Statement, Tree};
use super::Backend;
use super::datum::{SqlError, Type, Value};
use super::expr::{Expr, Usage};
use crate::accounts::Op;

/// Which of a statement's result rows its caller wants back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    LastRow,
    AllRows,
}

/// How a statement is run.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// pgbench's variables, by the slots that [`Query::bind`] was given.
    pub parameters: &'a [Value],
    /// It is a prepared statement: it is not parsed again, and its plan is reused.
    pub is_prepared: bool,
    /// Under EXPLAIN ANALYZE it runs, but sends no rows.
    pub is_explained: bool,
    pub keep: Keep,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// How many rows it returned.
    pub count: u64,
    pub rows: Vec<Vec<Value>>,
}

/// A statement bound to the catalog as it is now. All backends share it.
pub struct Query {
    tree: Tree,
    catalog_version: u64,
    plans: RefCell<Plans>,
}

impl Query {
    /// `slot_of` gives the slot of a pgbench variable, if there is such a variable.
    pub fn bind(
        me: &Backend<'_>,
        dml: &Dml,
        slot_of: &mut dyn FnMut(&str) -> Option<usize>,
    ) -> Result<Self, Refusal> {
        Ok(Self::new(me, bind::bind(me, dml, slot_of)?))
    }

    fn new(me: &Backend<'_>, mut tree: Tree) -> Self {
        let tables = tree.tables.iter().map(|(placed, _)| &placed.table);
        for table in tables.filter(|table| table.partitioning.is_some()) {
            tree.partition_keys.insert(table.id, partition::all_keys(&me.db().catalog, table));
        }
        let plans = RefCell::new(Plans::new(me, &tree));
        Self { tree, catalog_version: me.db().catalog.version, plans }
    }

    /// Whether it must be bound again.
    #[inline]
    pub fn is_stale(&self, me: &Backend<'_>) -> bool {
        self.catalog_version != me.db().catalog.version
    }

    /// The names and types of the result's columns.
    pub fn columns(&self) -> Vec<(String, Type)> {
        self.tree.root.outputs().columns()
    }

    /// What is done with pgbench's variables, by name.
    pub fn usages(&self) -> &[(String, Usage)] {
        &self.tree.usages
    }

    /// An error among the constants of the outermost level, which needs no row to happen.
    pub fn constant_error(&self) -> Option<SqlError> {
        let Statement { select, change } = &self.tree.root;
        let stored = match change.as_ref().map(|change| &change.action) {
            Some(Action::Insert(row, _)) => row.iter().collect(),
            Some(Action::Update(_, assignments)) => assignments.iter().map(|it| &it.1).collect(),
            _ => Vec::new(),
        };
        select
            .outputs
            .exprs()
            .chain(&select.conditions)
            .chain(stored)
            .find_map(Expr::constant_error)
    }

    /// The latest plan, in one line of EXPLAIN's words; `None` if it reads no table.
    pub fn plan(&self) -> Option<String> {
        self.plans.borrow().latest.as_ref()?.describe()
    }

    /// Parses and plans, as EXPLAIN does, and pays for that.
    #[inline]
    pub fn prepare(&self, me: &Backend<'_>, request: Request<'_>) -> (Rc<Plan>, bool) {
        let (plan, is_fresh) = self.plans.borrow_mut().choose(me, &self.tree, request);
        if !request.is_prepared {
            me.work_times(Op::Parse, self.tree.tables.len() as u64);
            me.work_times(Op::ParseUtility, self.tree.tables.is_empty().into());
        }
        match plan.sizes.len() {
            _ if !is_fresh => me.work(Op::PlanCached),
            0 => me.work(Op::PlanInsert),
            scans => me.work_times(Op::PlanScan, scans as u64),
        }
        (plan, is_fresh)
    }

    /// The caller has begun the statement and taken its snapshot, and will end it. `None` if the
    /// catalog changed before the tables were locked: nothing has run, and it must be bound again.
    #[inline]
    pub async fn execute(
        &self,
        me: &Backend<'_>,
        request: Request<'_>,
    ) -> Result<Option<Reply>, SqlError> {
        if self.is_stale(me) {
            return Ok(None);
        }
        let plan = self.plan_and_lock(me, request).await?;
        if self.is_stale(me) {
            return Ok(None);
        }
        self.run(me, &plan, request).await.map(Some)
    }

    /// For a caller whose own changes to the catalog do not touch what the query reads.
    pub async fn execute_as_bound(
        &self,
        me: &Backend<'_>,
        request: Request<'_>,
    ) -> Result<Reply, SqlError> {
        let plan = self.plan_and_lock(me, request).await?;
        self.run(me, &plan, request).await
    }

    async fn plan_and_lock(
        &self,
        me: &Backend<'_>,
        request: Request<'_>,
    ) -> Result<Rc<Plan>, SqlError> {
        let ((plan, is_fresh), waits_before) = (self.prepare(me, request), me.lock_waits.get());
        let planning_locks = if is_fresh { &plan.planning_locks[..] } else { &[] };
        for locks in [&plan.locks[..], planning_locks] {
            for (relation, mode) in locks {
                me.lock_relation(*relation, *mode).await?;
            }
        }
        if me.lock_waits.get() != waits_before {
            // It sees what was committed while it waited.
            Soon::later(Box::pin(me.take_snapshot(1))).await;
        }
        Ok(plan)
    }

    #[inline]
    async fn run(
        &self,
        me: &Backend<'_>,
        plan: &Plan,
        request: Request<'_>,
    ) -> Result<Reply, SqlError> {
        plan.start_up.iter().for_each(|(op, count)| me.work_times(*op, *count));
        let mut run = Run::new(me, plan, self.tree.slots, request.parameters);
        run.is_explained = request.is_explained;
        let reply = run.all(request.keep).await?;
        if !run.events.is_empty() {
            Box::pin(foreign_key::fire(me, std::mem::take(&mut run.events))).await?;
        }
        if !request.is_explained {
            me.work_times(Op::RowSend, reply.count.saturating_sub(1));
        }
        Ok(reply)
    }
}
