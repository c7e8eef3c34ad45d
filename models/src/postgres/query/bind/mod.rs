//! Resolves a statement's names, after PostgreSQL's parse analysis.

mod change;
mod from;
mod select;
mod table_scope;

use std::sync::Arc;

pub use change::default_of;
use pgsim_workload::{Refusal, sql};
pub use table_scope::TableScope;

use super::tree::{Cte, Select, Slot, Statement, Step, Tree, Yield};
use crate::postgres::catalog::Table;
use crate::postgres::datum::{Coercion, Type};
use crate::postgres::expr::{self, Aggregate, Bound, CompareOp, Expr, Scope, SetFunction, Usage};
use crate::postgres::ids::RelationId;
use crate::postgres::{Backend, commands};

/// Hours of a server's time. Far fewer already take the simulator too long, unless a set-up loads them.
const MAX_SERIES: u64 = 1_000_000_000_000;

pub fn bind(
    me: &Backend<'_>,
    dml: &sql::Dml,
    slot_of: &mut dyn FnMut(&str) -> Option<usize>,
) -> Result<Tree, Refusal> {
    let names = TableScope::empty(me);
    let (tree, levels, ctes) = Default::default();
    let mut binder =
        Binder { me, names, slot_of, tree, levels, ctes, longest_series: 0, may_stop_early: false };
    let root = binder.statement(dml)?;
    if binder.longest_series > MAX_SERIES && !binder.may_stop_early {
        let message = format!("generate_series would make {} rows", binder.longest_series);
        return Err(Refusal::new(message, format!("ask for at most {MAX_SERIES}, or add a LIMIT")));
    }
    Ok(Tree { root, ..binder.tree })
}

struct Binder<'a, 'm> {
    me: &'a Backend<'m>,
    names: TableScope<'a, 'm>,
    slot_of: &'a mut dyn FnMut(&str) -> Option<usize>,
    tree: Tree,
    /// The queries around the expression being bound, outermost first.
    levels: Vec<Level>,
    /// The `WITH` queries that can be named here, with their places in the tree.
    ctes: Vec<(sql::Alias, usize)>,
    /// The most rows of any series with constant bounds.
    longest_series: u64,
    /// There is a `LIMIT` or an `EXISTS` somewhere.
    may_stop_early: bool,
}

#[derive(Default)]
struct Level {
    columns: Vec<Named>,
    /// Each is `Some` where such calls are allowed.
    aggregates: Option<Vec<(Slot, Aggregate)>>,
    sets: Option<Vec<(Slot, SetFunction)>>,
}

#[derive(Clone)]
struct Named {
    relation: String,
    name: String,
    value: Bound,
    reach: Reach,
}

/// How a column can be named.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Any,
    /// It was merged by `USING`.
    Qualified,
    /// A system column, or one of `excluded`, which `*` leaves out.
    ByName,
}

impl Binder<'_, '_> {
    fn statement(&mut self, dml: &sql::Dml) -> Result<Statement, Refusal> {
        match dml {
            sql::Dml::Select(query) => {
                Ok(Statement { select: self.subselect(query)?, change: None })
            }
            sql::Dml::Insert(insert) => self.nested(&insert.with, |binder| binder.insert(insert)),
            sql::Dml::Update(update) => self.nested(&update.with, |binder| binder.update(update)),
            sql::Dml::Delete(delete) => self.nested(&delete.with, |binder| binder.delete(delete)),
        }
    }

    /// Binds one level of the statement, under its `WITH`.
    fn nested<T>(
        &mut self,
        with: &[sql::Cte],
        bind: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let visible = self.ctes.len();
        for cte in with {
            if !self.levels.is_empty() && !matches!(cte.body, sql::Dml::Select(_)) {
                let message = "a WITH that changes rows must be at the top of the statement";
                return Err(Refusal::new(message, "move it to the outermost WITH"));
            }
            let statement = self.statement(&cte.body)?;
            self.ctes.push((cte.alias.clone(), self.tree.ctes.len()));
            self.tree.ctes.push(Cte { statement, materialized: cte.materialized, references: 0 });
        }
        self.levels.push(Level::default());
        let bound = bind(self);
        self.levels.pop();
        self.ctes.truncate(visible);
        bound
    }

    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("every expression is inside a statement")
    }

    fn table(&self, name: &sql::Name) -> Result<Arc<Table>, Refusal> {
        let catalog = &self.me.db().catalog;
        catalog.table(name, &self.me.search_path()).cloned().ok_or_else(|| {
            if name.name.starts_with("pg_") || name.schema.as_deref() == Some("information_schema")
            {
                let message = format!("the system view or catalog {name} is not modelled");
                return Refusal::new(message, "remove the statement");
            }
            let known: Vec<_> = catalog.tables.values().map(|table| table.name.clone()).collect();
            commands::unknown_table(name, &known)
        })
    }

    fn set_function(&mut self, name: &str, args: &[sql::Expr]) -> Result<SetFunction, Refusal> {
        let function = SetFunction::bind(name, args, self)?;
        self.longest_series = self.longest_series.max(function.constant_rows().unwrap_or(0));
        Ok(function)
    }

    fn add_step(&mut self, step: Step) -> Slot {
        let slot = self.tree.allocate(1).start;
        self.tree.steps.insert(slot, step);
        slot
    }

    /// Takes the calls that may wait out of an expression.
    fn hoist(&mut self, expr: &mut Expr) {
        expr.children_mut().into_iter().for_each(|child| self.hoist(child));
        if let Expr::Server { function, args } = expr
            && super::server_functions::may_wait(*function)
        {
            *expr = Expr::Column(self.add_step(Step::Server(*function, std::mem::take(args))));
        }
    }

    fn value(&mut self, expr: &sql::Expr) -> Result<Bound, Refusal> {
        let mut bound = expr::bind(expr, self)?;
        self.hoist(&mut bound.0);
        Ok(bound)
    }

    fn value_as(&mut self, expr: &sql::Expr, ty: &Type) -> Result<Expr, Refusal> {
        let mut bound = expr::bind_as(expr, ty, self)?;
        self.hoist(&mut bound);
        Ok(bound)
    }

    fn conditions(&mut self, expr: Option<&sql::Expr>) -> Result<Vec<Expr>, Refusal> {
        let Some(expr) = expr else { return Ok(Vec::new()) };
        let mut bound = expr::bind_condition(expr, self)?;
        self.hoist(&mut bound);
        Ok(bound.conjuncts().to_vec())
    }

    /// A query whose bare literals are text.
    fn subselect(&mut self, query: &sql::Query) -> Result<Select, Refusal> {
        let mut select = self.query(query)?;
        for target in select.outputs.targets.iter_mut().filter(|(_, ty)| *ty == Type::Unknown) {
            convert(target, &Type::Text, Coercion::Implicit)?;
        }
        Ok(select)
    }

    fn subselect_of(&mut self, query: &sql::Query, columns: usize) -> Result<Select, Refusal> {
        let select = self.subselect(query)?;
        if select.outputs.names.len() != columns {
            let message = "a subquery returns the wrong number of columns";
            return Err(Refusal::new(message, format!("make it return {columns}")));
        }
        Ok(select)
    }

    fn membership(&mut self, value: &sql::Expr, query: &sql::Query) -> Result<Step, Refusal> {
        let fields = match value {
            sql::Expr::Row(fields) => fields,
            single => std::slice::from_ref(single),
        };
        let mut select = self.subselect_of(query, fields.len())?;
        let mut values = Vec::new();
        for (field, (target, ty)) in fields.iter().zip(&mut select.outputs.targets) {
            let member = (Expr::Column(0), ty.clone());
            let Expr::Compare { left, right, .. } =
                expr::compare(CompareOp::Eq, self.value(field)?, member)?
            else {
                return Err(Refusal::new("this IN is not modelled", "write it with EXISTS"));
            };
            *target = right.replace_columns(&|_| target.clone());
            values.push(*left);
        }
        Ok(Step::Member(values, self.add_step(Step::Subquery(Yield::Set, select))))
    }
}

fn convert(bound: &mut Bound, to: &Type, coercion: Coercion) -> Result<(), Refusal> {
    *bound = (expr::coerce(bound.clone(), to, coercion)?, to.clone());
    Ok(())
}

impl Level {
    fn find(&self, relation: Option<&str>, name: &str) -> Result<Option<&Named>, Refusal> {
        let is_meant = |column: &&Named| match relation {
            Some(relation) => column.relation == relation,
            None => column.reach != Reach::Qualified,
        };
        let mut found = self.columns.iter().filter(|column| column.name == name).filter(is_meant);
        match (found.next(), found.next()) {
            (first, None) => Ok(first),
            _ => Err(Refusal::new(
                format!("the column \"{name}\" is ambiguous"),
                "put its table's name before it",
            )),
        }
    }
}

impl Scope for Binder<'_, '_> {
    fn column(&mut self, table: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        for level in self.levels.iter().rev() {
            if let Some(column) = level.find(table, name)? {
                return Ok(column.value.clone());
            }
        }
        let columns = || self.levels.iter().flat_map(|level| &level.columns);
        Err(match table.filter(|table| columns().all(|column| column.relation != *table)) {
            Some(table) => Refusal::unknown("table", table, columns().map(|c| &c.relation)),
            None => Refusal::unknown("column", name, columns().map(|column| &column.name)),
        })
    }

    fn variable(&mut self, name: &str) -> Result<usize, Refusal> {
        self.tree.has_parameters = true;
        (self.slot_of)(name).ok_or_else(|| {
            let remedy = format!("set it with \\set {name}, or with -D {name}=VALUE");
            Refusal::new(format!("unknown variable \"{name}\""), remedy)
        })
    }

    fn uses(&mut self, expr: &sql::Expr, usage: Usage) {
        if let sql::Expr::Variable(name) = expr {
            self.tree.usages.push((name.clone(), usage));
        }
    }

    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        self.names.named_type(name)
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        self.names.sequence(name)
    }

    fn note(&mut self, note: String) {
        self.names.note(note);
    }

    fn substitute(&mut self, expr: &sql::Expr) -> Result<Option<Bound>, Refusal> {
        let sql::Expr::Call(call) = expr else { return Ok(None) };
        if !expr::is_set_returning(&call.name) {
            return Ok(None);
        }
        let Some(mut sets) = self.level().sets.take() else { return Ok(None) };
        let function = self.set_function(&call.name, &call.args)?;
        let ty = function.ty.clone();
        let slot = self.slot_among(&mut sets, function);
        self.level().sets = Some(sets);
        Ok(Some((Expr::Column(slot), ty)))
    }

    fn aggregate(&mut self, call: &sql::Call) -> Result<Bound, Refusal> {
        let Some(mut aggregates) = self.level().aggregates.take() else {
            return self.names.aggregate(call);
        };
        let sets = self.level().sets.take();
        let mut aggregate = Aggregate::bind(call, self)?;
        self.hoist(&mut aggregate.argument);
        let ty = aggregate.ty.clone();
        let slot = self.slot_among(&mut aggregates, aggregate);
        (self.level().aggregates, self.level().sets) = (Some(aggregates), sets);
        Ok((Expr::Column(slot), ty))
    }

    fn subquery(&mut self, expr: &sql::Expr) -> Result<Bound, Refusal> {
        let (step, ty) = match expr {
            sql::Expr::InQuery { value, query } => (self.membership(value, query)?, Type::Bool),
            sql::Expr::Exists(query) => {
                self.may_stop_early = true;
                (Step::Subquery(Yield::Exists, self.subselect(query)?), Type::Bool)
            }
            sql::Expr::Subquery(query) | sql::Expr::ArrayQuery(query) => {
                let select = self.subselect_of(query, 1)?;
                let ty = select.outputs.targets[0].1.clone();
                match expr {
                    sql::Expr::Subquery(_) => (Step::Subquery(Yield::Scalar, select), ty),
                    _ => (Step::Subquery(Yield::Array, select), Type::array_of(ty.for_column())),
                }
            }
            _ => return self.names.subquery(expr),
        };
        Ok((Expr::Column(self.add_step(step)), ty))
    }
}

impl Binder<'_, '_> {
    /// A call that is written twice is made once.
    fn slot_among<T: PartialEq>(&mut self, calls: &mut Vec<(Slot, T)>, call: T) -> Slot {
        if let Some((slot, _)) = calls.iter().find(|(_, known)| *known == call) {
            return *slot;
        }
        let slot = self.tree.allocate(1).start;
        calls.push((slot, call));
        slot
    }
}
