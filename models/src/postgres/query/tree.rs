//! A statement with its names resolved: what the binder makes and the planner reads.
//!
//! All of a statement's values live in one row, its frame. Each column of each table, each result
//! of a subquery or an aggregate, and each output has a [`Slot`] there, so a join copies nothing
//! and a correlated subquery simply reads the outer query's slots.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use pgsim_workload::sql::{LockStrength, LockWait};

use super::terms::implies;
use crate::postgres::btree::Order;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::{Type, Value};
use crate::postgres::expr::{
    Aggregate, Bound, Expr, ServerFunction, SetFunction, Usage, Volatility,
};
use crate::postgres::ids::{RelationId, Tid};
use crate::postgres::locks::LockMode;

pub type Slot = usize;

#[derive(Default)]
pub struct Tree {
    pub root: Statement,
    /// The length of the frame.
    pub slots: usize,
    pub steps: BTreeMap<Slot, Step>,
    pub ctes: Vec<Cte>,
    /// Every mention of a table, and the lock that it takes.
    pub tables: Vec<(Placed, LockMode)>,
    /// The keys at all levels of those that are partitioned, so that no plan has to look for them.
    pub partition_keys: BTreeMap<RelationId, Vec<Expr>>,
    pub has_parameters: bool,
    /// What is done with pgbench's variables, by name.
    pub usages: Vec<(String, Usage)>,
}

#[derive(Clone, Default)]
pub struct Statement {
    /// The result; or, with a `change`, the rows that it is made for.
    pub select: Select,
    pub change: Option<Change>,
}

pub struct Cte {
    pub statement: Statement,
    pub materialized: Option<bool>,
    pub references: usize,
}

/// A table and its slots: one for each column, then the row's TID, its partition and its `xmax`.
#[derive(Clone)]
pub struct Placed {
    pub table: Arc<Table>,
    pub base: Slot,
}

#[derive(Clone, Default)]
pub struct Select {
    /// Slots below this one are an outer query's.
    pub first_slot: Slot,
    pub sources: Vec<Source>,
    /// The terms of `WHERE`, and of the `ON` of inner joins.
    pub conditions: Vec<Expr>,
    pub grouping: Option<Grouping>,
    /// The set-returning calls of the select list, which advance together.
    pub sets: Vec<(Slot, SetFunction)>,
    pub outputs: Outputs,
    /// By position among the targets, as is `distinct`.
    pub order: Vec<(usize, Order)>,
    pub distinct: Option<Vec<usize>>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub locks: Vec<RowLock>,
}

/// A select list. Targets without a name are only there to be sorted by.
#[derive(Clone, Default)]
pub struct Outputs {
    pub base: Slot,
    pub targets: Vec<Bound>,
    pub names: Vec<String>,
}

#[derive(Clone)]
pub struct Source {
    pub kind: SourceKind,
    pub slots: Range<Slot>,
    /// The `ON` of an outer join, of which this is the side that may be missing.
    pub outer: Option<Vec<Expr>>,
}

#[derive(Clone)]
pub enum SourceKind {
    Table(Placed),
    /// A subquery, or the branches of a `UNION ALL`. All have the source's slots as outputs.
    Queries(Vec<Select>),
    /// A second slot, if there is one, counts the rows.
    Function(SetFunction),
    Values(Vec<Vec<Expr>>),
    Cte(usize),
}

#[derive(Clone)]
pub struct Grouping {
    pub keys: Vec<(Slot, Expr)>,
    pub aggregates: Vec<(Slot, Aggregate)>,
    pub having: Vec<Expr>,
}

#[derive(Clone)]
pub struct RowLock {
    pub rows: Placed,
    pub strength: LockStrength,
    pub wait: LockWait,
}

/// A part of an expression that may have to wait. The expression reads its result from a slot,
/// which is filled just before the expression is evaluated.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a statement has few steps")]
pub enum Step {
    Subquery(Yield, Select),
    /// Whether these values are a row of the [`Yield::Set`] in a slot.
    Member(Vec<Expr>, Slot),
    Server(ServerFunction, Vec<Expr>),
}

/// What a subquery's rows are made into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yield {
    Scalar,
    Exists,
    Array,
    /// An array in order and without duplicates. A row of several columns is an array itself.
    Set,
}

#[derive(Clone)]
pub struct Change {
    /// Where the row that is written goes, and where `returning` reads it.
    pub new: Placed,
    pub action: Action,
    pub returning: Outputs,
}

#[derive(Clone)]
pub enum Action {
    /// A value for every column.
    Insert(Vec<Expr>, Option<OnConflict>),
    Update(Placed, Assignments),
    Delete,
}

pub type Assignments = Vec<(usize, Expr)>;

#[derive(Clone)]
pub struct OnConflict {
    /// The key columns of the indexes that decide, or `None` for every unique one.
    pub arbiter: Option<Arbiter>,
    /// Where the row that is in the way is read to.
    pub existing: Placed,
    /// Where `excluded` is.
    pub proposed: Slot,
    /// Empty for `DO NOTHING`.
    pub assignments: Assignments,
    pub filter: Vec<Expr>,
}

#[derive(Clone)]
pub struct Arbiter {
    pub keys: Vec<Expr>,
    pub predicate: Vec<Expr>,
}

impl Tree {
    pub fn allocate(&mut self, count: usize) -> Range<Slot> {
        self.slots += count;
        self.slots - count..self.slots
    }

    pub fn place(&mut self, table: &Arc<Table>) -> Placed {
        Placed { table: table.clone(), base: self.allocate(table.columns.len() + 3).start }
    }

    /// Places a table that the statement names, and so locks.
    pub fn open(&mut self, table: &Arc<Table>, mode: LockMode) -> Placed {
        let placed = self.place(table);
        self.tables.push((placed.clone(), mode));
        placed
    }

    /// The table that a slot is a column of.
    pub fn owner(&self, slot: Slot) -> Option<&Placed> {
        self.tables.iter().map(|(placed, _)| placed).find(|placed| placed.columns().contains(&slot))
    }

    /// Visits every node of these expressions, and of the subqueries that they stand for.
    fn walk<'t>(&'t self, exprs: Vec<&'t Expr>, visit: &mut dyn FnMut(&Expr)) {
        for expr in exprs {
            expr.walk(&mut |node| {
                visit(node);
                let Expr::Column(slot) = node else { return };
                match self.steps.get(slot) {
                    None => {}
                    Some(Step::Subquery(_, select)) => self.walk(select.exprs(self), visit),
                    Some(Step::Server(_, args)) => self.walk(args.iter().collect(), visit),
                    Some(Step::Member(values, set)) => {
                        self.walk(values.iter().chain([&Expr::Column(*set)]).collect(), visit);
                    }
                }
            });
        }
    }

    /// The slots that these expressions read, their subqueries included.
    pub fn reads<'t>(&'t self, exprs: impl IntoIterator<Item = &'t Expr>) -> BTreeSet<Slot> {
        let mut slots = BTreeSet::new();
        self.walk(exprs.into_iter().collect(), &mut |node| {
            if let Expr::Column(slot) = node {
                slots.insert(*slot);
            }
        });
        slots
    }

    /// The slots below `first` that the expressions read and that change from row to row.
    fn outer_reads(&self, exprs: Vec<&Expr>, first: Slot) -> BTreeSet<Slot> {
        let inlined = |slot: &Slot| self.ctes.iter().any(|cte| cte.slots().contains(slot));
        let mut slots = self.reads(exprs);
        slots.retain(|slot| *slot < first && !self.steps.contains_key(slot) && !inlined(slot));
        slots
    }

    pub fn is_correlated(&self, select: &Select) -> bool {
        !self.outer_reads(select.exprs(self), select.first_slot).is_empty()
    }

    /// Whether evaluating it twice could give two answers, or do something twice.
    pub fn is_volatile(&self, expr: &Expr) -> bool {
        let has_effect = |slot: &Slot| match self.steps.get(slot) {
            Some(Step::Server(..)) => true,
            Some(Step::Member(values, _)) => values.iter().any(|value| self.is_volatile(value)),
            _ => false,
        };
        expr.volatility() == Volatility::Volatile || expr.columns().iter().any(has_effect)
    }

    pub fn has_steps(&self, expr: &Expr) -> bool {
        expr.any(&|node| matches!(node, Expr::Column(slot) if self.steps.contains_key(slot)))
    }
}

impl Cte {
    pub fn changes_rows(&self) -> bool {
        self.statement.change.is_some()
    }

    /// Every slot of its own.
    fn slots(&self) -> Range<Slot> {
        let outputs = self.statement.outputs();
        self.statement.select.first_slot..outputs.base + outputs.targets.len()
    }
}

impl Statement {
    pub fn outputs(&self) -> &Outputs {
        self.change.as_ref().map_or(&self.select.outputs, |change| &change.returning)
    }
}

impl Placed {
    pub fn columns(&self) -> Range<Slot> {
        self.base..self.tid_slot()
    }

    #[inline]
    pub fn tid_slot(&self) -> Slot {
        self.base + self.table.columns.len()
    }

    pub fn xmax_slot(&self) -> Slot {
        self.tid_slot() + 2
    }

    pub fn slots(&self) -> Range<Slot> {
        self.base..self.tid_slot() + 3
    }

    /// An expression over a row of the table, as one over the frame.
    pub fn shift(&self, expr: &Expr) -> Expr {
        expr.remap(&|column| self.base + column)
    }

    /// The reverse; `None` if the expression reads anything else, or nothing.
    pub fn unshift(&self, expr: &Expr) -> Option<Expr> {
        let slots = expr.columns();
        let is_own = !slots.is_empty() && slots.iter().all(|slot| self.slots().contains(slot));
        is_own.then(|| expr.remap(&|slot| slot - self.base))
    }

    #[inline]
    pub fn set_address(&self, frame: &mut [Value], table: RelationId, tid: Tid) {
        let address = [i64::from(tid.block) << 16 | i64::from(tid.offset), table.0.into(), 0];
        for (slot, number) in frame[self.tid_slot()..][..3].iter_mut().zip(address) {
            slot.set(Value::Int(number));
        }
    }

    /// Where the current row is; `None` if an outer join made it up.
    #[inline]
    pub fn address(&self, frame: &[Value]) -> Option<(RelationId, Tid)> {
        let slot = self.tid_slot();
        Some((RelationId(frame[slot + 1].as_int()? as u32), as_tid(&frame[slot])?))
    }
}

#[inline]
pub fn as_tid(value: &Value) -> Option<Tid> {
    value.as_int().map(|tid| Tid { block: (tid >> 16) as u32, offset: tid as u16 })
}

impl Outputs {
    /// The slots of the named targets.
    pub fn slots(&self) -> Range<Slot> {
        self.base..self.base + self.names.len()
    }

    pub fn columns(&self) -> Vec<(String, Type)> {
        self.names.iter().cloned().zip(self.targets.iter().map(|(_, ty)| ty.clone())).collect()
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.targets.iter().map(|(expr, _)| expr)
    }
}

impl Source {
    pub fn new(kind: SourceKind, slots: Range<Slot>) -> Self {
        Self { kind, slots, outer: None }
    }

    pub fn table(placed: &Placed) -> Self {
        Self::new(SourceKind::Table(placed.clone()), placed.slots())
    }

    pub fn placed(&self) -> Option<&Placed> {
        if let SourceKind::Table(placed) = &self.kind { Some(placed) } else { None }
    }

    /// What making its rows evaluates.
    pub fn exprs<'t>(&'t self, tree: &'t Tree) -> Vec<&'t Expr> {
        match &self.kind {
            SourceKind::Table(_) => Vec::new(),
            SourceKind::Queries(queries) => queries.iter().flat_map(|q| q.exprs(tree)).collect(),
            SourceKind::Function(function) => function.args.iter().collect(),
            SourceKind::Values(rows) => rows.iter().flatten().collect(),
            SourceKind::Cte(cte) => tree.ctes[*cte].statement.select.exprs(tree),
        }
    }
}

impl Select {
    /// What is evaluated once the sources have been joined.
    pub fn upper_exprs(&self) -> Vec<&Expr> {
        let mut exprs: Vec<&Expr> = self.outputs.exprs().collect();
        exprs.extend(self.sets.iter().flat_map(|(_, function)| &function.args));
        if let Some(grouping) = &self.grouping {
            exprs.extend(grouping.keys.iter().map(|(_, key)| key).chain(&grouping.having));
            exprs.extend(grouping.aggregates.iter().flat_map(|(_, aggregate)| aggregate.inputs()));
        }
        exprs
    }

    pub fn exprs<'t>(&'t self, tree: &'t Tree) -> Vec<&'t Expr> {
        let mut exprs = self.upper_exprs();
        exprs.extend(self.conditions.iter().chain(&self.limit).chain(&self.offset));
        for source in &self.sources {
            exprs.extend(source.exprs(tree).into_iter().chain(source.outer.iter().flatten()));
        }
        exprs
    }
}

impl Change {
    pub fn exprs(&self) -> Vec<&Expr> {
        let mut exprs: Vec<&Expr> = self.returning.exprs().collect();
        match &self.action {
            Action::Insert(row, _) => exprs.extend(row),
            Action::Update(_, assignments) => {
                exprs.extend(assignments.iter().map(|(_, value)| value))
            }
            Action::Delete => {}
        }
        exprs
    }
}

impl Arbiter {
    /// Follows `infer_arbiter_indexes`.
    pub fn names(&self, index: &Index) -> bool {
        let keys = &index.values[..index.shape.key_columns.min(index.values.len())];
        index.shape.unique
            && keys.iter().all(|key| self.keys.contains(key))
            && self.keys.iter().all(|key| keys.contains(key))
            && index.predicate.iter().all(|predicate| implies(&self.predicate, predicate))
    }
}
