//! Makes a formula of a query: a select list over series, a subquery or a table that is all recipe,
//! with `WHERE` and `ORDER BY`.
//!
//! The answer is `None` for any other query, and for a faulty one, of which the executor says more.

use std::sync::Arc;

use pgsim_workload::Refusal;
use pgsim_workload::sql::{
    self, Cte, Dml, FromItem, JoinKind, JoinOn, QueryBody, SelectItem, Source,
};

use super::budget;
use super::chance::Chance;
use super::formula::{Formula, Pick, Step};
use super::loaded::Loaded;
use super::plan::Plan;
use super::progression::Progression;
use crate::postgres::Backend;
use crate::postgres::btree::{Order, Shape};
use crate::postgres::catalog::Table;
use crate::postgres::commands::names;
use crate::postgres::datum::{Coercion, Type, Value};
use crate::postgres::expr::{self, Bound, Expr, Scope, SetFunction, Volatility, coerce};
use crate::postgres::ids::RelationId;
use crate::postgres::query::TableScope;

/// A series that is not evenly spaced is listed, if it has no more values than this.
const MOST_LISTED: usize = 1 << 20;

/// An expression of a formula's slots, and what a query calls it.
#[derive(Clone)]
struct Named {
    table: String,
    name: String,
    bound: Bound,
}

/// A query's rows.
pub struct Derived {
    plan: Plan,
    columns: Vec<Named>,
}

struct RowScope<'a, 'm> {
    rest: TableScope<'a, 'm>,
    columns: &'a [Named],
    /// The set-returning call of a select list without `FROM`, whose values will be slot 0.
    series: Option<&'a mut Option<SetFunction>>,
}

fn no_formula() -> Refusal {
    Refusal::new("the query has no formula", "run it row by row")
}

impl Scope for RowScope<'_, '_> {
    fn column(&mut self, table: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        let is_meant = |it: &&Named| it.name == name && table.is_none_or(|table| table == it.table);
        let mut meant = self.columns.iter().filter(is_meant);
        let only = meant.next().filter(|_| meant.next().is_none());
        only.map(|column| column.bound.clone()).ok_or_else(no_formula)
    }

    /// Equal calls in a select list advance in step.
    fn substitute(&mut self, expr: &sql::Expr) -> Result<Option<Bound>, Refusal> {
        let (sql::Expr::Call(call), Some(known)) = (expr, &mut self.series) else {
            return Ok(None);
        };
        if !expr::is_set_returning(&call.name) {
            return Ok(None);
        }
        let series = SetFunction::bind(&call.name, &call.args, &mut self.rest)?;
        let is_same = *known.get_or_insert_with(|| series.clone()) == series;
        is_same.then_some(Some((Expr::Column(0), series.ty))).ok_or_else(no_formula)
    }

    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        self.rest.named_type(name)
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        self.rest.sequence(name)
    }

    fn note(&mut self, note: String) {
        self.rest.note(note);
    }
}

impl Derived {
    /// `outer` are the queries of any `WITH` around this one.
    pub fn of(me: &Backend<'_>, query: &sql::Query, outer: &[Cte]) -> Option<Self> {
        let sql::Query { with, body, order_by, limit: None, offset: None, locking } = query else {
            return None;
        };
        let ctes = [outer, with].concat();
        if !locking.is_empty() || ctes.iter().any(|cte| !matches!(cte.body, Dml::Select(_))) {
            return None;
        }
        let QueryBody::Select(select) = body else { return None };
        if select.distinct.is_some() || select.having.is_some() || !select.group_by.is_empty() {
            return None;
        } else if select.from.is_empty() {
            let is_plain = select.filter.is_none() && order_by.is_empty();
            return Self::without_from(me, &select.items).filter(|_| is_plain);
        }
        if may_use_index(me, select) {
            return None;
        }
        let mut input = Self::from(me, &select.from, &ctes)?;
        if let Some(filter) = &select.filter {
            input = input.filtered(me, filter)?;
        }
        let outputs = outputs(&select.items, &mut input.scope(me))?;
        input.sorted(me, order_by, outputs)
    }

    pub fn rows(&self) -> u64 {
        self.plan.formula.rows
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// A table's rows, if the query's columns go to `targets`.
    pub fn into_table(self, me: &Backend<'_>, table: &Table, targets: &[usize]) -> Option<Plan> {
        let Self { mut plan, columns } = self;
        let mut values: Vec<Expr> =
            table.columns.iter().map(|it| it.default.clone().unwrap_or(Expr::NULL)).collect();
        for (column, target) in columns.into_iter().zip(targets) {
            values[*target] =
                coerce(column.bound, &table.types[*target], Coercion::Assignment).ok()?;
        }
        plan.set_columns(me, table, values)?;
        Some(plan)
    }

    fn scope<'a, 'm>(&'a self, me: &'a Backend<'m>) -> RowScope<'a, 'm> {
        RowScope { rest: TableScope::empty(me), columns: &self.columns, series: None }
    }

    fn without_from(me: &Backend<'_>, items: &[SelectItem]) -> Option<Self> {
        let mut series = None;
        let mut scope =
            RowScope { rest: TableScope::empty(me), columns: &[], series: Some(&mut series) };
        let columns = outputs(items, &mut scope)?;
        Some(Self { plan: Plan::new(open(me, &series?)?), columns })
    }

    fn from(me: &Backend<'_>, items: &[FromItem], ctes: &[Cte]) -> Option<Self> {
        let is_series = |item: &FromItem| matches!(item.source, Source::Function { .. });
        match items {
            [only] => Self::source(me, only, ctes),
            [left, right @ FromItem { join: JoinKind::Inner, on: JoinOn::Always, .. }]
                if is_series(left) && is_series(right) =>
            {
                Self::source(me, left, ctes)?.crossed(me, Self::source(me, right, ctes)?)
            }
            _ => None,
        }
    }

    fn source(me: &Backend<'_>, item: &FromItem, ctes: &[Cte]) -> Option<Self> {
        let source = match &item.source {
            Source::Function { name, args, with_ordinality } => {
                let function = SetFunction::bind(name, args, &mut TableScope::empty(me)).ok()?;
                let mut formula = open(me, &function)?;
                let mut columns = vec![slot_named(&item.alias.name, 0, function.ty)];
                if *with_ordinality {
                    let slot = formula.add(Step::Series(Progression::integers(1, 1)));
                    columns.push(slot_named("ordinality", slot, Type::Int8));
                }
                Self { plan: Plan::new(formula), columns }
            }
            Source::Query { query, .. } => Self::of(me, query, ctes)?.evaluated(me)?,
            Source::Table(name) => {
                let is_meant = |cte: &Cte| name.schema.is_none() && cte.alias.name == name.name;
                match ctes.iter().rposition(is_meant).map(|at| (&ctes[at], &ctes[..at])) {
                    Some((Cte { alias, body: Dml::Select(query), .. }, earlier)) => {
                        Self::of(me, query, earlier)?.evaluated(me)?.called(alias)?
                    }
                    _ => Self::table(me, &*names::table(me, name).ok()?)?,
                }
            }
        };
        source.called(&item.alias)
    }

    fn table(me: &Backend<'_>, table: &Table) -> Option<Self> {
        let formula =
            table.partitioning.is_none().then(|| Loaded::scan(me, table))??.in_scan_order();
        let column = |at: usize| {
            slot_named(&table.columns[at].name, formula.columns[at], table.types[at].clone())
        };
        let columns = table.live_columns().map(column).collect();
        Some(Self { plan: Plan::new(formula), columns })
    }

    fn called(mut self, alias: &sql::Alias) -> Option<Self> {
        self.columns.iter_mut().for_each(|column| column.table.clone_from(&alias.name));
        let renamed = self.columns.get_mut(..alias.columns.len())?;
        renamed.iter_mut().zip(&alias.columns).for_each(|(it, name)| it.name.clone_from(name));
        Some(self)
    }

    /// Gives each column a slot, so that it has one value however often it is read.
    fn evaluated(mut self, me: &Backend<'_>) -> Option<Self> {
        for Named { bound, .. } in &mut self.columns {
            let ty = bound.1.for_column();
            let value = coerce(bound.clone(), &ty, Coercion::Implicit).ok()?;
            *bound = (Expr::Column(self.plan.push(me, value)?), ty);
        }
        Some(self)
    }

    /// A nested loop. A planner that knows the series' lengths puts the shorter one outside.
    fn crossed(self, me: &Backend<'_>, right: Self) -> Option<Self> {
        let is_left_inner = me.features().series_estimates && right.rows() < self.rows();
        let mut formula = Formula::new(self.rows().checked_mul(right.rows())?);
        let mut columns = Vec::new();
        for (side, is_inner) in [(self, is_left_inner), (right, !is_left_inner)] {
            let rows = side.rows().max(1);
            let pick = Pick::Cycle { rows, times: if is_inner { 1 } else { formula.rows / rows } };
            let from = Arc::new(side.plan.formula);
            for mut column in side.columns {
                let Expr::Column(slot) = &mut column.bound.0 else { return None };
                *slot = formula.add(Step::Picked {
                    from: from.clone(),
                    slot: *slot,
                    pick: pick.clone(),
                });
                columns.push(column);
            }
        }
        Some(Self { plan: Plan::new(formula), columns })
    }

    fn filtered(mut self, me: &Backend<'_>, filter: &sql::Expr) -> Option<Self> {
        let (test, rows) = (expr::bind_condition(filter, &mut self.scope(me)).ok()?, self.rows());
        let slot = self.plan.push(me, test).filter(|_| budget::may_pick(me, rows, 0))?;
        let progress = |row| me.server.progress("choosing rows", row, rows);
        Some(Self { plan: self.plan.map(|formula| formula.filtered(slot, progress))?, ..self })
    }

    /// The outputs that are not keys are evaluated after the sort.
    fn sorted(
        mut self,
        me: &Backend<'_>,
        by: &[sql::OrderBy],
        mut outputs: Vec<Named>,
    ) -> Option<Self> {
        let (mut slots, mut types) = (Vec::new(), Vec::new());
        for key in by {
            let output = match &key.expr {
                sql::Expr::Column { table: None, name } => {
                    outputs.iter().position(|it| it.name == *name)
                }
                _ => None,
            };
            let mut bound = match output {
                Some(at) => outputs[at].bound.clone(),
                None => expr::bind(&key.expr, &mut self.scope(me)).ok()?,
            };
            if let (None, Expr::Constant(position)) = (output, &bound.0) {
                bound = outputs.get((position.as_int()? as usize).checked_sub(1)?)?.bound.clone();
            }
            let slot = self.plan.push(me, bound.0.clone())?;
            let equal = outputs.iter_mut().find(|output| output.bound == bound);
            equal.into_iter().for_each(|output| output.bound.0 = Expr::Column(slot));
            slots.push(slot);
            types.push(bound.1);
        }
        let order =
            |key: &sql::OrderBy| Order { descending: key.descending, nulls_first: key.nulls_first };
        let shape = Shape { order: by.iter().map(order).collect(), ..Shape::on(types) };
        let plan = match by {
            [] => self.plan,
            _ => self.plan.map(|formula| sort(me, formula, &slots, &shape))?,
        };
        Some(Self { plan, columns: outputs })
    }
}

/// Whether the planner might read only part of a table, where a formula would read it all.
fn may_use_index(me: &Backend<'_>, select: &sql::Select) -> bool {
    let (Source::Table(name), Some(filter)) = (&select.from[0].source, &select.filter) else {
        return false;
    };
    let Ok(table) = names::table(me, name) else { return false };
    let is_indexed = |operand: &sql::Expr| match operand {
        sql::Expr::Column { name, .. } => names::column(&table, name)
            .is_ok_and(|at| table.indexes.iter().any(|index| index.columns.contains(&at))),
        _ => false,
    };
    filter.conjuncts().iter().flat_map(sql::Expr::children).any(is_indexed)
}

/// Orders the rows by these slots, if there is the memory to.
pub fn sort(me: &Backend<'_>, formula: Formula, keys: &[usize], order: &Shape) -> Option<Formula> {
    if !order.order[0].descending && formula.rising(keys[0]).is_some() {
        return Some(formula);
    }
    budget::may_pick(me, formula.rows, keys.len()).then(|| formula.sorted(keys, order))?
}

fn slot_named(name: &str, slot: usize, ty: Type) -> Named {
    Named { table: String::new(), name: name.to_owned(), bound: (Expr::Column(slot), ty) }
}

fn outputs(items: &[SelectItem], scope: &mut RowScope<'_, '_>) -> Option<Vec<Named>> {
    let mut outputs = Vec::new();
    for item in items {
        match item {
            SelectItem::Expr { expr, name } => {
                let bound = expr::bind(expr, scope).ok()?;
                outputs.push(Named { table: String::new(), name: name.clone(), bound });
            }
            SelectItem::Wildcard(table) => {
                let is_meant = |it: &&Named| table.as_ref().is_none_or(|table| *table == it.table);
                scope.columns.iter().find(is_meant)?;
                outputs.extend(scope.columns.iter().filter(is_meant).cloned());
            }
        }
    }
    Some(outputs)
}

/// A formula whose slot 0 has the function's values.
pub fn open(me: &Backend<'_>, function: &SetFunction) -> Option<Formula> {
    if function.args.iter().any(|arg| arg.volatility() == Volatility::Volatile) {
        return None;
    }
    let series = function.open(&[], &mut Chance::clocks(me)).ok()?;
    let number = |value| match value {
        Value::Int(number) | Value::Timestamp(number) => Some(number),
        _ => None,
    };
    let start: Option<Vec<i64>> = series.clone().take(2).map(number).collect();
    let (rows, step) = match (series.remaining(), start.as_deref()) {
        (Some(rows), Some(&[first, ref rest @ ..])) if function.args.len() > 1 => {
            let step = rest.first().map_or(Some(1), |second| second.checked_sub(first))?;
            let is_timestamp = function.ty.is_timestamp();
            (rows, Step::Series(Progression { first, step, is_timestamp }))
        }
        _ => {
            let values: Arc<[Value]> = series.take(MOST_LISTED + 1).collect();
            ((values.len() <= MOST_LISTED).then_some(values.len() as u64)?, Step::Listed(values))
        }
    };
    let mut formula = Formula::new(rows);
    formula.add(step);
    Some(formula)
}
