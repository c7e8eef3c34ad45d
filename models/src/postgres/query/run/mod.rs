//! The executor. Rows are pulled through a plan one at a time, each into the statement's frame.

mod bitmap;
mod change;
mod group;
mod join;
mod lookup;
mod ranges;
mod rows;
mod scan;
mod sorted;
mod toasted;

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use lookup::{Lookup, LookupPlan};
use pgsim_core::Soon;
use rows::Rows;
use rustc_hash::FxHashMap;
use toasted::Toasted;

use super::foreign_key::KeyEvent;
use super::plan::{Operand, Plan, Projection, SelectPlan, StatementPlan, StepPlan, Term};
use super::tree::{Placed, Slot, Yield};
use super::{Context, Keep, Reply, server_functions};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::expr::Expr;
use crate::postgres::ids::RelationId;

type Values = smallvec::SmallVec<[Value; 1]>;

/// Where a statement's rows come from.
#[expect(clippy::large_enum_variant, reason = "the large one is the common one")]
enum Source<'a> {
    /// One row that is made of nothing, as in `INSERT ... VALUES`, and whether it is still to come.
    Constants(bool),
    Lookup(Lookup, LookupPlan<'a>),
    Any(Box<Rows<'a>>),
}

/// One execution of a plan.
pub struct Run<'a, 'm> {
    me: &'a Backend<'m>,
    plan: &'a Plan,
    parameters: &'a [Value],
    /// It may be longer than the statement needs, and the rest is NULL.
    frame: Vec<Value>,
    slots: usize,
    /// The subqueries whose results will not change.
    settled: Vec<Slot>,
    /// The rows of the `WITH` queries that have run.
    ctes: FxHashMap<usize, Rc<[Vec<Value>]>>,
    toasted: Toasted,
    /// Under EXPLAIN ANALYZE, nothing looks into the results.
    pub is_explained: bool,
    /// What the foreign keys must look into when the statement ends.
    pub events: Vec<KeyEvent>,
}

impl<'a, 'm> Run<'a, 'm> {
    #[inline]
    pub fn new(me: &'a Backend<'m>, plan: &'a Plan, slots: usize, parameters: &'a [Value]) -> Self {
        let mut frame = me.server.scratch.frames.borrow_mut().pop().unwrap_or_default();
        frame.resize_with(slots.max(frame.len()), Value::default);
        Self {
            me,
            plan,
            parameters,
            frame,
            slots,
            settled: Vec::new(),
            ctes: FxHashMap::default(),
            toasted: Toasted::default(),
            is_explained: false,
            events: Vec::new(),
        }
    }

    /// Runs the whole statement, and every `WITH` that changes rows.
    #[inline]
    pub async fn all(&mut self, keep: Keep) -> Result<Reply, SqlError> {
        let plan = self.plan;
        let reply = self.statement(&plan.root, keep).await?;
        Soon::or(plan.ctes.is_empty().then_some(Ok(())), || Box::pin(self.finish_ctes())).await?;
        Ok(reply)
    }

    async fn finish_ctes(&mut self) -> Result<(), SqlError> {
        for (position, _) in self.plan.ctes.iter().rev().filter(|(_, cte)| cte.change.is_some()) {
            self.cte(*position).await?;
        }
        Ok(())
    }

    async fn statement(&mut self, plan: &'a StatementPlan, keep: Keep) -> Result<Reply, SqlError> {
        let select = &plan.select;
        let mut source = match LookupPlan::of(self, select) {
            Some(lookup) => Source::Lookup(Lookup::default(), lookup),
            None if select.levels.is_empty() && select.passes_rows_straight_on() => {
                Source::Constants(true)
            }
            None => Source::Any(Box::new(Rows::new(select))),
        };
        let mut reply = Reply::default();
        let (outputs, mut written) = (plan.output_slots(), change::Written::default());
        let is_sent = !self.is_explained && std::ptr::eq(plan, &self.plan.root);
        let mut is_first = true;
        while match &mut source {
            Source::Lookup(lookup, plan) => lookup.next(self, plan).await?,
            Source::Any(rows) => Soon::later(rows.next(self)).await?,
            Source::Constants(false) => false,
            Source::Constants(is_to_come) => {
                *is_to_come = false;
                self.project(&select.outputs).await?;
                self.me.check_for_interrupts().await.map(|()| true)?
            }
        } {
            if let Some(change) = &plan.change {
                // The price of starting the executor covers the first row.
                if !std::mem::take(&mut is_first) {
                    self.pay_for_change(change);
                }
                if !self.apply(change, &plan.select, &mut written).await? || outputs.is_empty() {
                    continue;
                }
                self.project(&change.returning).await?;
            }
            if is_sent {
                if !self.toasted.is_empty() {
                    Box::pin(self.detoast(outputs.clone())).await?;
                }
                self.pay_for_columns(outputs.clone());
            }
            reply.count += 1;
            if keep == Keep::LastRow {
                reply.rows.clear();
            }
            if keep != Keep::Nothing {
                reply.rows.push(self.frame[outputs.clone()].to_vec());
            }
        }
        if let Source::Any(rows) = &mut source {
            Soon::later(rows.close(self.me)).await;
        }
        Ok(reply)
    }

    /// What sending a row costs beyond one narrow column.
    #[inline]
    fn pay_for_columns(&self, columns: Range<Slot>) {
        let length = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        let further = columns.len().saturating_sub(1);
        self.me.work_part(Op::ColumnSend, further as f64, further as u64);
        let bytes: usize = self.frame[columns].iter().map(length).sum();
        self.me.work_part(Op::SendKilobyte, bytes as f64 / 1024.0, bytes as u64 / 1024);
    }

    async fn cte(&mut self, position: usize) -> Result<Rc<[Vec<Value>]>, SqlError> {
        if !self.ctes.contains_key(&position) {
            let reply = Box::pin(self.statement(&self.plan.ctes[&position], Keep::AllRows)).await?;
            self.ctes.insert(position, reply.rows.into());
        }
        Ok(self.ctes[&position].clone())
    }

    #[inline]
    fn context(&self) -> Context<'a, 'm> {
        Context::new(self.me, self.parameters)
    }

    /// Whether working `term` out can mean no waiting.
    #[inline]
    fn is_plain(&self, term: &Term) -> bool {
        term.steps.is_empty() && !term.is_volatile && self.toasted.is_empty()
    }

    #[inline]
    fn are_plain<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> bool {
        terms.into_iter().all(|term| self.is_plain(term))
    }

    #[inline]
    fn plain_value(&self, term: &Term) -> Result<Value, SqlError> {
        match term.expr {
            Expr::Column(slot) => Ok(self.frame[slot].clone()),
            _ => self.computed_value(term),
        }
    }

    fn computed_value(&self, term: &Term) -> Result<Value, SqlError> {
        self.me.work_operators(term.operators);
        term.expr.eval(&self.frame, &mut self.context())
    }

    #[inline(always)]
    fn value(&mut self, term: &Term) -> impl Future<Output = Result<Value, SqlError>> {
        let value = self.is_plain(term).then(|| self.plain_value(term));
        Soon::or(value, || Box::pin(self.any_value(term)))
    }

    async fn any_value(&mut self, term: &Term) -> Result<Value, SqlError> {
        self.me.work_operators(term.operators);
        if !self.toasted.is_empty() {
            Box::pin(self.detoast_for(&term.expr, false)).await?;
        }
        self.fill(&term.steps).await?;
        let value = term.expr.eval(&self.frame, &mut self.context());
        self.me.settle().await;
        value
    }

    async fn values(
        &mut self,
        terms: impl IntoIterator<Item = &Term, IntoIter: Clone>,
    ) -> Result<Values, SqlError> {
        let mut values = Values::new();
        self.put_values(terms.into_iter(), &mut values).await.map(|()| values)
    }

    /// Replaces the contents of `values`, which a loop over rows keeps from one to the next.
    #[inline(always)]
    fn put_values<'t>(
        &mut self,
        mut terms: impl Iterator<Item = &'t Term> + Clone,
        values: &mut Values,
    ) -> impl Future<Output = Result<(), SqlError>> {
        values.clear();
        let push = |term| self.plain_value(term).map(|value| values.push(value));
        let done = self.are_plain(terms.clone()).then(|| terms.try_for_each(push));
        Soon::or(done, || {
            Box::pin(async move {
                for term in terms {
                    values.push(self.value(term).await?);
                }
                Ok(())
            })
        })
    }

    /// The values that an operand stands for, less the NULLs that nothing equals.
    #[inline]
    async fn operand(&mut self, operand: &Operand) -> Result<Values, SqlError> {
        let mut values = Values::new();
        match operand {
            Operand::Null => return Ok([Value::Null].into()),
            Operand::List(terms) => self.put_values(terms.iter(), &mut values).await?,
            Operand::Array(term) => {
                if let Value::Array(elements) = self.value(term).await? {
                    values.extend(elements.iter().cloned());
                }
            }
        }
        values.retain(|value| !value.is_null());
        Ok(values)
    }

    /// Awaiting it is slow even with no conditions, so loops over rows ask first whether there are any.
    #[inline(always)]
    fn holds(&mut self, conditions: &[Term]) -> impl Future<Output = Result<bool, SqlError>> {
        let answer = self.are_plain(conditions).then(|| self.holds_plainly(conditions));
        Soon::or(answer, || {
            Box::pin(async move {
                for condition in conditions {
                    if self.value(condition).await?.as_bool() != Some(true) {
                        return Ok(false);
                    }
                }
                Ok(true)
            })
        })
    }

    #[inline]
    fn holds_plainly(&self, conditions: &[Term]) -> Result<bool, SqlError> {
        for term in conditions {
            self.me.work_operators(term.operators);
            if !term.expr.is_true(&self.frame, &mut self.context())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn project(&mut self, outputs: &Projection) -> impl Future<Output = Result<(), SqlError>> {
        Soon::or(self.project_plainly(outputs), || {
            Box::pin(async move {
                for (slot, target) in (outputs.slots.start..).zip(&outputs.targets) {
                    self.frame[slot] = self.value(target).await?;
                }
                Ok(())
            })
        })
    }

    fn project_plainly(&mut self, outputs: &Projection) -> Option<Result<(), SqlError>> {
        self.are_plain(&outputs.targets).then(|| {
            for (slot, target) in (outputs.slots.start..).zip(&outputs.targets) {
                let value = self.plain_value(target)?;
                self.frame[slot].set(value);
            }
            Ok(())
        })
    }

    fn copy(&mut self, from: Range<Slot>, to: Slot) {
        for (from, to) in from.zip(to..) {
            let value = self.frame[from].clone();
            self.frame[to].set(value);
        }
    }

    /// The table, or the partition, that a row of `placed` is in.
    #[inline]
    fn holder<'p>(&self, placed: &'p Placed, id: RelationId) -> Cow<'p, Arc<Table>> {
        if id == placed.table.id {
            Cow::Borrowed(&placed.table)
        } else {
            Cow::Owned(self.me.db().catalog.tables[&id].clone())
        }
    }

    /// Works out the steps, and puts each one's result in its slot.
    async fn fill(&mut self, steps: &[Slot]) -> Result<(), SqlError> {
        for &slot in steps {
            if self.settled.contains(&slot) {
                continue;
            }
            self.frame[slot] = match &self.plan.steps[&slot] {
                StepPlan::Subquery { yields, select, is_correlated } => {
                    self.settled.extend((!is_correlated).then_some(slot));
                    Box::pin(self.subquery(*yields, select)).await?
                }
                StepPlan::Member(terms, set) => {
                    let values = Box::pin(self.values(terms)).await?;
                    Box::pin(self.fill(&[*set])).await?;
                    membership(as_member(&values), &self.frame[*set])
                }
                StepPlan::Server(function, terms) => {
                    let args = Box::pin(self.values(terms)).await?;
                    Box::pin(server_functions::call_and_wait(self.me, *function, &args)).await?
                }
            };
        }
        Ok(())
    }

    async fn subquery(&mut self, yields: Yield, select: &'a SelectPlan) -> Result<Value, SqlError> {
        let enough = match yields {
            Yield::Exists => 1,
            Yield::Scalar => 2,
            Yield::Array | Yield::Set => usize::MAX,
        };
        let (mut rows, mut found) = (Rows::new(select), Vec::new());
        while found.len() < enough && rows.next(self).await? {
            found.push(as_member(&self.frame[select.outputs.slots.clone()]));
        }
        rows.close(self.me).await;
        Ok(match yields {
            Yield::Exists => (!found.is_empty()).into(),
            Yield::Scalar if found.len() > 1 => {
                let message = "a subquery used as a value returned more than one row";
                return Err(SqlError::new(ErrorKind::CardinalityViolation, message));
            }
            Yield::Scalar => found.pop().unwrap_or_default(),
            Yield::Array => Value::array(found),
            Yield::Set => {
                found.sort();
                found.dedup();
                Value::array(found)
            }
        })
    }
}

impl Drop for Run<'_, '_> {
    fn drop(&mut self) {
        self.frame[..self.slots].iter_mut().for_each(|value| value.set(Value::Null));
        self.me.server.scratch.frames.borrow_mut().push(std::mem::take(&mut self.frame));
    }
}

/// A row of several columns is an array, unless it has a NULL and so equals nothing.
fn as_member(row: &[Value]) -> Value {
    match row {
        [only] => only.clone(),
        _ if row.iter().any(Value::is_null) => Value::Null,
        _ => Value::array(row.to_vec()),
    }
}

fn membership(value: Value, set: &Value) -> Value {
    let Value::Array(members) = set else { return Value::Null };
    match members.last() {
        None => false.into(),
        _ if value.is_null() => Value::Null,
        _ if members.binary_search(&value).is_ok() => true.into(),
        Some(last) if last.is_null() => Value::Null,
        Some(_) => false.into(),
    }
}
