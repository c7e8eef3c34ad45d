//! Recognises a query whose rows all come of one `generate_series`, and makes a formula of it.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, QueryBody, SelectItem, Source};

use super::formula::{Chance, Formula, ORDINAL, Progression, SERIES};
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::commands::scope::Definitions;
use crate::postgres::datum::{Coercion, Type, Value};
use crate::postgres::expr::{
    self, ArithmeticOp, Bound, Expr, Scope, SequenceOp, SetFunction, Volatility, coerce,
};
use crate::postgres::ids::RelationId;

/// A select list over a series, which it reads as the column [`SERIES`].
pub struct SeriesQuery {
    series: Progression,
    pub rows: u64,
    pub outputs: Vec<Bound>,
}

struct SeriesScope<'a, 'm> {
    definitions: Definitions<'a, 'm>,
    /// How `FROM` names the series, if it is there and not in the select list.
    alias: Option<&'a sql::Alias>,
    series: Option<SetFunction>,
}

fn no_formula() -> Refusal {
    Refusal::new("the query is not a plain series", "run it row by row")
}

impl Scope for SeriesScope<'_, '_> {
    fn column(&mut self, table: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        let (alias, series) = self.alias.zip(self.series.as_ref()).ok_or_else(no_formula)?;
        let is_ours = name == alias.columns.first().unwrap_or(&alias.name)
            && table.is_none_or(|table| table == alias.name);
        is_ours.then(|| (Expr::Column(SERIES), series.ty.clone())).ok_or_else(no_formula)
    }

    /// Equal calls in a select list advance in step.
    fn substitute(&mut self, expr: &sql::Expr) -> Result<Option<Bound>, Refusal> {
        let sql::Expr::Call(call) = expr else { return Ok(None) };
        if call.name != "generate_series" || self.alias.is_some() {
            return Ok(None);
        }
        let series = SetFunction::bind(&call.name, &call.args, &mut self.definitions)?;
        let is_same = *self.series.get_or_insert_with(|| series.clone()) == series;
        is_same.then_some(Some((Expr::Column(SERIES), series.ty))).ok_or_else(no_formula)
    }

    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        self.definitions.named_type(name)
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        self.definitions.sequence(name)
    }

    fn note(&mut self, note: String) {
        self.definitions.note(note);
    }
}

impl SeriesQuery {
    /// `None` for any other query, and for a faulty one, of which the executor will say more.
    pub fn recognise(me: &Backend<'_>, query: &sql::Query) -> Option<Self> {
        if *query != sql::Query::from(query.body.clone()) {
            return None;
        }
        let mut scope =
            SeriesScope { definitions: Definitions::new(me), alias: None, series: None };
        let outputs = match &query.body {
            QueryBody::Select(select) => bind_select(select, &mut scope)?,
            QueryBody::Values(rows) if rows.len() == 1 => rows[0]
                .iter()
                .map(|value| expr::bind(value, &mut scope).ok())
                .collect::<Option<_>>()?,
            _ => return None,
        };
        let (series, rows) = open(me, &scope.series?)?;
        Some(Self { series, rows, outputs })
    }

    /// The formula for a table's rows, if the outputs go to the columns `targets`.
    pub fn plan(self, me: &Backend<'_>, table: &Table, targets: &[usize]) -> Option<Plan> {
        let mut values: Vec<Expr> = table
            .columns
            .iter()
            .map(|column| column.default.clone().unwrap_or(Expr::NULL))
            .collect();
        for (output, target) in self.outputs.into_iter().zip(targets) {
            values[*target] = coerce(output, &table.types[*target], Coercion::Assignment).ok()?;
        }
        let mut plan = Plan::new(Formula::new(self.series), self.rows);
        plan.set_columns(me, table, values)?;
        Some(plan)
    }
}

fn bind_select<'a>(select: &'a sql::Select, scope: &mut SeriesScope<'a, '_>) -> Option<Vec<Bound>> {
    let sql::Select { distinct: None, filter: None, having: None, items, from, group_by } = select
    else {
        return None;
    };
    match &from[..] {
        _ if !group_by.is_empty() => return None,
        [] => {}
        [
            sql::FromItem {
                source: Source::Function { name, args, with_ordinality: false },
                alias,
                ..
            },
        ] => {
            scope.series = Some(SetFunction::bind(name, args, &mut scope.definitions).ok()?);
            scope.alias = Some(alias);
        }
        _ => return None,
    }
    let bind = |item: &SelectItem| match item {
        SelectItem::Expr { expr, .. } => expr::bind(expr, scope).ok(),
        SelectItem::Wildcard(table) => {
            let alias = scope.alias?;
            scope.column(table.as_deref(), alias.columns.first().unwrap_or(&alias.name)).ok()
        }
    };
    items.iter().map(bind).collect()
}

/// The values of a series and how many there are, if they are evenly spaced.
fn open(me: &Backend<'_>, function: &SetFunction) -> Option<(Progression, u64)> {
    if function.args.len() == 1
        || function.args.iter().any(|arg| arg.volatility() == Volatility::Volatile)
    {
        return None;
    }
    let mut series = function.open(&[], &mut clocks(me)).ok()?;
    let rows = series.remaining()?;
    let number = |value| match value {
        Value::Int(number) | Value::Timestamp(number) => Some(number),
        _ => None,
    };
    let first = number(series.next()?)?;
    let step =
        series.next().and_then(number).map_or(Some(1), |second| second.checked_sub(first))?;
    Some((Progression { first, step, is_timestamp: function.ty.is_timestamp() }, rows))
}

fn clocks(me: &Backend<'_>) -> Chance {
    let (transaction, statement) = me.start_times();
    Chance { counter: 0, times: [transaction, statement, me.timestamp()] }
}

/// Replaces the parts of an expression that only read the clock by their values.
pub fn fix_clocks(me: &Backend<'_>, node: &mut Expr) {
    if node.columns().is_empty()
        && let Ok(value) = node.eval(&[], &mut clocks(me))
    {
        *node = Expr::Constant(value);
    }
    node.children_mut().into_iter().for_each(|child| fix_clocks(me, child));
}

/// The rows of a load, before any has been checked or placed.
pub struct Plan {
    pub formula: Formula,
    pub rows: u64,
    /// The sequences that give each row a value, and where each stands afterwards.
    sequences: Vec<(RelationId, i128)>,
}

impl Plan {
    pub fn new(formula: Formula, rows: u64) -> Self {
        Self { formula, rows, sequences: Vec::new() }
    }

    /// `values` has an expression of the formula's slots for each of the table's columns. Those of
    /// generated columns are ignored.
    pub fn set_columns(
        &mut self,
        me: &Backend<'_>,
        table: &Table,
        values: Vec<Expr>,
    ) -> Option<()> {
        let mut slots = vec![0; values.len()];
        let (generated, given): (Vec<_>, Vec<_>) = values
            .into_iter()
            .enumerate()
            .partition(|(column, _)| table.columns[*column].generated);
        for (column, value) in given {
            slots[column] = self.push(me, value)?;
        }
        for (column, _) in generated {
            let value = table.columns[column].default.as_ref()?.remap(&|read| slots[read]);
            slots[column] = self.push(me, value)?;
        }
        self.formula.columns = slots;
        Some(())
    }

    fn push(&mut self, me: &Backend<'_>, mut value: Expr) -> Option<usize> {
        let mut chance = clocks(me);
        self.detach(me, &mut value, true)?;
        if value.volatility() == Volatility::Volatile {
            chance.counter = me.random.borrow_mut().bits();
        } else if value.columns().is_empty() {
            value = Expr::Constant(value.eval(&[], &mut chance).ok()?);
        }
        Some(self.formula.push(value, chance))
    }

    /// Turns `nextval` into arithmetic where every row calls it once. Any other need of the server
    /// rules a formula out.
    fn detach(&mut self, me: &Backend<'_>, node: &mut Expr, is_always_reached: bool) -> Option<()> {
        let passes_on = match node {
            Expr::Sequence { op: SequenceOp::Next, sequence, .. } if is_always_reached => {
                *node = self.draw(me, *sequence)?;
                return Some(());
            }
            Expr::Sequence { .. } | Expr::Server { .. } | Expr::Parameter(_) => return None,
            Expr::Call { function, .. } if function.name().starts_with("pg_sleep") => return None,
            Expr::Call { .. } | Expr::Cast { .. } | Expr::Arithmetic { .. } => is_always_reached,
            _ => false,
        };
        node.children_mut().into_iter().try_for_each(|child| self.detach(me, child, passes_on))
    }

    fn draw(&mut self, me: &Backend<'_>, id: RelationId) -> Option<Expr> {
        let db = me.db();
        let sequence = db.relation(id).sequence();
        let after =
            |count: u64| sequence.next() + i128::from(count) * i128::from(sequence.increment);
        let bounds = i128::from(sequence.min)..=i128::from(sequence.max);
        let has_cached = me.sequences.borrow().iter().any(|it| it.sequence == id && it.left > 0);
        if has_cached
            || self.sequences.iter().any(|(drawn, _)| *drawn == id)
            || !(bounds.contains(&after(0)) && bounds.contains(&after(self.rows - 1)))
        {
            return None;
        }
        self.sequences.push((id, after(self.rows - 1)));
        let apply = |op, left: Expr, right: i64| Expr::Arithmetic {
            op,
            ty: Type::Int8,
            left: Box::new(left),
            right: Box::new(Expr::Constant(Value::Int(right))),
        };
        let distance = match sequence.increment {
            1 => Expr::Column(ORDINAL),
            increment => apply(ArithmeticOp::Multiply, Expr::Column(ORDINAL), increment),
        };
        Some(apply(ArithmeticOp::Add, distance, after(0) as i64))
    }

    /// Uses up the sequences' values, and the time that the rows' clocks have run through.
    pub fn commit(&self, me: &Backend<'_>) {
        for (id, last) in &self.sequences {
            // The values are cached a batch at a time, so the last batch is fetched as any other.
            let (cache, increment) = {
                let db = me.db();
                (db.relation(*id).sequence().cache, db.relation(*id).sequence().increment)
            };
            let earlier = (self.rows - 1) % cache as u64;
            let batch_start = last - i128::from(earlier) * i128::from(increment);
            me.db_mut().relation_mut(*id).sequence_mut().restart(batch_start);
            (0..=earlier).for_each(|_| drop(me.nextval(*id)));
        }
        if !me.clock_on() {
            me.db_mut().epoch_micros += super::formula::MICROS_PER_ROW * self.rows as i64;
        }
    }
}
