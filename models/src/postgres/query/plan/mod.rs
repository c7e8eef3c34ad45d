//! The planner, and the plans that it makes.
//!
//! A query's sources are joined left-deep, each by a nested loop or a hash table. Scans are chosen
//! by PostgreSQL's cost formulas, from ANALYZE's statistics. Left out: merge joins, bushy joins,
//! sorted aggregation, incremental sorts, skip scans and parallel plans.

mod change;
mod cost;
mod describe;
mod estimate;
mod index;
mod join;
mod knobs;
mod select;
mod start_up;
mod table;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use change::{ActionPlan, ChangePlan, ConflictPlan, Setter};
use cost::Estimate;
pub use knobs::{CacheMode, Knobs};

use super::Context;
use super::tree::{Placed, RowLock, Slot, Statement, Step, Tree, Yield};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::btree::{Direction, Order};
use crate::postgres::catalog::Table;
use crate::postgres::database::Contents;
use crate::postgres::datum::{Type, Value};
use crate::postgres::expr::{
    Aggregate, CompareOp, Expr, Operators, ServerFunction, SetFunction, Volatility,
};
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;

pub struct Plan {
    pub root: StatementPlan,
    pub steps: BTreeMap<Slot, StepPlan>,
    /// Those that are run on their own, as opposed to inlined or never used.
    pub ctes: BTreeMap<usize, StatementPlan>,
    pub cost: f64,
    /// Other values of the variables might have given another plan.
    pub hangs_on_values: bool,
    /// The tables that it scans, and their pages when it was made.
    pub sizes: Vec<(RelationId, u32)>,
    pub locks: Vec<(RelationId, LockMode)>,
    /// The indexes that only the planner opens.
    pub planning_locks: Vec<(RelationId, LockMode)>,
    /// The work of starting and ending the executor.
    pub start_up: Vec<(Op, u64)>,
}

pub struct StatementPlan {
    pub select: SelectPlan,
    pub change: Option<ChangePlan>,
}

/// An expression, with what evaluating it involves.
#[derive(Clone)]
pub struct Term {
    pub expr: Expr,
    /// The slots to fill first.
    pub steps: Vec<Slot>,
    pub operators: Operators,
    pub is_volatile: bool,
}

pub enum StepPlan {
    /// Unless it is correlated, it runs once in a statement.
    Subquery {
        yields: Yield,
        select: Box<SelectPlan>,
        is_correlated: bool,
    },
    Member(Vec<Term>, Slot),
    Server(ServerFunction, Vec<Term>),
}

/// Its parts are in the order in which rows pass through them.
#[derive(Default)]
pub struct SelectPlan {
    /// Conditions that read none of the sources.
    pub gate: Vec<Term>,
    pub levels: Vec<Level>,
    pub grouping: Option<GroupPlan>,
    pub sets: Vec<(Slot, Call<SetFunction>)>,
    pub outputs: Projection,
    pub sort: Option<SortPlan>,
    pub distinct: Option<Vec<Slot>>,
    pub locks: Vec<RowLock>,
    /// What a row's newer version must still satisfy.
    pub recheck: Vec<Term>,
    pub offset: Option<Term>,
    pub limit: Option<Term>,
    estimate: Estimate,
}

#[derive(Default)]
pub struct Projection {
    /// The slots of the result. Targets that are only sorted by come after them.
    pub slots: Range<Slot>,
    pub targets: Vec<Term>,
}

/// An aggregate or a set-returning function, and the steps that its arguments read.
pub struct Call<F> {
    pub function: F,
    pub steps: Vec<Slot>,
    pub operators: Operators,
}

pub struct GroupPlan {
    pub keys: Vec<(Slot, Term)>,
    pub aggregates: Vec<(Slot, Call<Aggregate>)>,
    /// `min` and `max` that are read from one end of an index.
    pub extremes: Vec<(Slot, SelectPlan)>,
    pub having: Vec<Term>,
    /// The columns that the keys determine, which are taken from a group's first row.
    pub carried: Vec<Slot>,
}

pub struct SortPlan {
    /// By position among the targets, which come first in `carried`.
    pub keys: Vec<(usize, Order)>,
    pub types: Vec<Type>,
    pub carried: Vec<Slot>,
    pub is_collated: bool,
    /// Its input is a table's tuples as they are, with no need to take them apart and form others.
    pub takes_stored_rows: bool,
}

/// One source, and how it is joined to those before it.
pub struct Level {
    pub scan: Scan,
    pub slots: Range<Slot>,
    pub filter: Vec<Term>,
    pub hash: Option<HashJoin>,
    /// For an outer join, what is tested once a missing row has been made up.
    pub after_outer: Option<Vec<Term>>,
}

/// The source is scanned once. Without keys, every row of it matches.
pub struct HashJoin {
    pub inner: Vec<Term>,
    pub outer: Vec<Term>,
    pub filter: Vec<Term>,
}

pub enum Scan {
    Table(TableScan),
    Queries(Vec<SelectPlan>),
    Function(Call<SetFunction>),
    Values(Vec<Vec<Term>>),
    Cte(usize),
}

pub struct TableScan {
    pub placed: Placed,
    /// The table itself, or the partitions that the planner could not rule out.
    pub leaves: Vec<Leaf>,
    /// What rules out more of them when the scan starts. Each key is over a row of the table.
    pub pruning: Vec<(Expr, CompareOp, Operand)>,
    /// The order in which the rows of several partitions are merged.
    pub merge: Vec<(Term, Order)>,
    /// The columns that anything reads.
    pub columns: Vec<usize>,
    /// Those to read of a row that an index leads to. WARM's recheck needs the index's own too.
    pub fetched: Vec<usize>,
}

pub struct Leaf {
    pub table: Arc<Table>,
    pub access: Access,
    pub filter: Vec<Term>,
}

pub enum Access {
    /// With an integer column that must equal a value.
    Sequential(Option<(usize, Term)>),
    Index {
        probe: Probe,
        direction: Direction,
        is_only: bool,
    },
    /// The rows that every member finds through one of its probes.
    Bitmap(Vec<Vec<Probe>>),
    Tids(Operand),
}

/// The entries of an index that a scan reads.
pub struct Probe {
    /// A position among the table's indexes.
    pub index: usize,
    /// For the leading columns.
    pub equal: Vec<Operand>,
    /// For the column after those, each with whether the value itself is wanted.
    pub low: Option<(Term, bool)>,
    pub high: Option<(Term, bool)>,
    pub skips_nulls: bool,
    /// Tested on an entry's values, before its row is fetched.
    pub filter: Vec<Term>,
}

pub enum Operand {
    List(Vec<Term>),
    Array(Term),
    Null,
}

struct Planner<'a, 'm> {
    me: &'a Backend<'m>,
    tree: &'a Tree,
    knobs: Knobs,
    /// `None` for a generic plan.
    parameters: Option<&'a [Value]>,
    steps: BTreeMap<Slot, StepPlan>,
    ctes: BTreeMap<usize, StatementPlan>,
    hangs_on_values: bool,
}

impl Plan {
    /// Without `parameters`, the plan is a generic one.
    pub fn new(me: &Backend<'_>, tree: &Tree, parameters: Option<&[Value]>) -> Self {
        let (knobs, steps, ctes) = (me.config().planner, BTreeMap::new(), BTreeMap::new());
        let mut planner =
            Planner { me, tree, knobs, parameters, steps, ctes, hangs_on_values: false };
        let root = planner.statement(&tree.root);
        for (position, _) in tree.ctes.iter().enumerate().filter(|(_, cte)| cte.changes_rows()) {
            planner.cte(position);
        }
        let Planner { steps, ctes, hangs_on_values, .. } = planner;
        let (sizes, locks, planning_locks, start_up) = Default::default();
        let mut plan = Self {
            root,
            steps,
            ctes,
            cost: 0.0,
            hangs_on_values,
            sizes,
            locks,
            planning_locks,
            start_up,
        };
        plan.cost = plan.selects().map(|select| select.estimate.total).sum();
        plan.list_relations(me, tree);
        plan.start_up = plan.list_start_up();
        plan
    }

    /// The queries that are not inside another.
    fn selects(&self) -> impl Iterator<Item = &SelectPlan> {
        let subqueries = self.steps.values().filter_map(|step| match step {
            StepPlan::Subquery { select, .. } => Some(&**select),
            _ => None,
        });
        [&self.root].into_iter().chain(self.ctes.values()).map(|it| &it.select).chain(subqueries)
    }

    fn list_relations(&mut self, me: &Backend<'_>, tree: &Tree) {
        let mut scans = Vec::new();
        self.selects().for_each(|select| select.list_scans(&mut scans));
        let (mut sizes, mut locks, mut planning_locks) = (Vec::new(), Vec::new(), Vec::new());
        for (placed, mode) in &tree.tables {
            locks.push((placed.table.id, *mode));
            let own = scans.iter().filter(|scan| scan.placed.base == placed.base);
            let leaves: Vec<&Leaf> = own.flat_map(|scan| &scan.leaves).collect();
            if leaves.is_empty() && placed.table.partitioning.is_none() {
                locks.extend(placed.table.indexes.iter().map(|index| (index.id, *mode)));
            }
            for Leaf { table, access, .. } in leaves {
                sizes.push((table.id, me.db().relation(table.id).blocks()));
                locks.extend((table.id != placed.table.id).then_some((table.id, *mode)));
                for (position, index) in table.indexes.iter().enumerate() {
                    let is_used = *mode == LockMode::RowExclusive
                        || access.probes().any(|probe| probe.index == position);
                    if is_used { &mut locks } else { &mut planning_locks }.push((index.id, *mode));
                }
            }
        }
        // Every table is locked before any index, so it is indexes that find the fast path full.
        locks.sort_by_key(|(id, _)| matches!(me.db().relation(*id).contents, Contents::BTree(_)));
        (self.sizes, self.locks, self.planning_locks) = (sizes, locks, planning_locks);
    }
}

impl StatementPlan {
    pub fn output_slots(&self) -> Range<Slot> {
        self.change.as_ref().map_or(&self.select.outputs, |change| &change.returning).slots.clone()
    }
}

impl SelectPlan {
    /// Whether each row of the sources is only projected.
    #[inline]
    pub fn passes_rows_straight_on(&self) -> bool {
        self.gate.is_empty()
            && self.grouping.is_none()
            && self.sets.is_empty()
            && self.sort.is_none()
            && self.distinct.is_none()
            && self.locks.is_empty()
            && self.offset.is_none()
            && self.limit.is_none()
    }

    fn list_scans<'p>(&'p self, scans: &mut Vec<&'p TableScan>) {
        for level in &self.levels {
            match &level.scan {
                Scan::Table(scan) => scans.push(scan),
                Scan::Queries(queries) => queries.iter().for_each(|query| query.list_scans(scans)),
                _ => {}
            }
        }
        let extremes = self.grouping.iter().flat_map(|grouping| &grouping.extremes);
        extremes.for_each(|(_, select)| select.list_scans(scans));
    }
}

impl Access {
    fn probes(&self) -> impl Iterator<Item = &Probe> {
        let (one, many) = match self {
            Self::Index { probe, .. } => (Some(probe), &[][..]),
            Self::Bitmap(members) => (None, &members[..]),
            _ => (None, &[][..]),
        };
        one.into_iter().chain(many.iter().flatten())
    }
}

impl Planner<'_, '_> {
    fn statement(&mut self, statement: &Statement) -> StatementPlan {
        let select = self.select(&statement.select, statement.change.as_ref(), false);
        StatementPlan { select, change: statement.change.as_ref().map(|it| self.change(it)) }
    }

    fn cte(&mut self, position: usize) -> Estimate {
        if !self.ctes.contains_key(&position) {
            let plan = self.statement(&self.tree.ctes[position].statement);
            self.ctes.insert(position, plan);
        }
        self.ctes[&position].select.estimate
    }

    fn step(&mut self, slot: Slot) -> &StepPlan {
        if !self.steps.contains_key(&slot) {
            let plan = match &self.tree.steps[&slot] {
                Step::Subquery(yields, select) => StepPlan::Subquery {
                    yields: *yields,
                    select: Box::new(self.select(select, None, *yields == Yield::Exists)),
                    is_correlated: self.tree.is_correlated(select),
                },
                Step::Member(values, set) => {
                    self.step(*set);
                    StepPlan::Member(self.terms(values), *set)
                }
                Step::Server(function, args) => StepPlan::Server(*function, self.terms(args)),
            };
            self.steps.insert(slot, plan);
        }
        &self.steps[&slot]
    }

    fn steps_of(&mut self, expr: &Expr) -> Vec<Slot> {
        if self.tree.steps.is_empty() {
            return Vec::new();
        }
        let mut steps = expr.columns();
        steps.retain(|slot| self.tree.steps.contains_key(slot));
        for slot in &steps {
            self.step(*slot);
        }
        steps
    }

    fn term(&mut self, expr: &Expr) -> Term {
        Term {
            expr: expr.clone(),
            steps: self.steps_of(expr),
            operators: expr.operators(),
            is_volatile: expr.volatility() == Volatility::Volatile,
        }
    }

    fn terms<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Term> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    fn call<'e, F: Clone>(
        &mut self,
        function: &F,
        args: impl Iterator<Item = &'e Expr>,
    ) -> Call<F> {
        let (mut steps, mut operators) = (Vec::new(), Operators::default());
        for arg in args {
            steps.extend(self.steps_of(arg));
            operators += arg.operators();
        }
        Call { function: function.clone(), steps, operators }
    }

    /// The value of an expression, if it can be known now. It may not be the one at run time.
    fn peek(&mut self, expr: &Expr) -> Option<Value> {
        if let Expr::Constant(value) = expr {
            return Some(value.clone());
        }
        let is_unknown = |node: &Expr| match node {
            Expr::Parameter(_) => self.parameters.is_none(),
            node => matches!(node, Expr::Column(_)),
        };
        if expr.any(&is_unknown) || expr.volatility() == Volatility::Volatile {
            return None;
        }
        self.hangs_on_values = true;
        expr.eval(&[], &mut Context::new(self.me, self.parameters.unwrap_or_default())).ok()
    }
}
