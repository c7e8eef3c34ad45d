//! Aggregates: bound once, with an accumulator for each group.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use pgsim_workload::{Refusal, sql};

use self::AggregateKind as Kind;
use super::bind::{bind, bind_all, bind_as, bind_condition};
use super::{ArithmeticOp, Env, Expr, Scope, call, coerce};
use crate::postgres::datum::{Coercion, Json, Numeric, SqlError, Type, Value, cast};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregateKind {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    BoolAnd,
    BoolOr,
    AnyValue,
    StringAgg,
    ArrayAgg,
    JsonAgg,
    /// The variance or the standard deviation, of a sample or of the population.
    Spread {
        is_root: bool,
        is_sample: bool,
    },
}

const KINDS: [(&str, Kind); 19] = [
    ("count", Kind::Count),
    ("sum", Kind::Sum),
    ("avg", Kind::Avg),
    ("min", Kind::Min),
    ("max", Kind::Max),
    ("bool_and", Kind::BoolAnd),
    ("every", Kind::BoolAnd),
    ("bool_or", Kind::BoolOr),
    ("any_value", Kind::AnyValue),
    ("string_agg", Kind::StringAgg),
    ("array_agg", Kind::ArrayAgg),
    ("json_agg", Kind::JsonAgg),
    ("jsonb_agg", Kind::JsonAgg),
    ("stddev", Kind::Spread { is_root: true, is_sample: true }),
    ("stddev_samp", Kind::Spread { is_root: true, is_sample: true }),
    ("stddev_pop", Kind::Spread { is_root: true, is_sample: false }),
    ("variance", Kind::Spread { is_root: false, is_sample: true }),
    ("var_samp", Kind::Spread { is_root: false, is_sample: true }),
    ("var_pop", Kind::Spread { is_root: false, is_sample: false }),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    KINDS.into_iter().map(|(name, _)| name)
}

pub fn is_aggregate(name: &str) -> bool {
    names().any(|known| known == name)
}

/// Whether an aggregate is called in `expr`, outside its subqueries.
pub fn contains_aggregate(expr: &sql::Expr) -> bool {
    matches!(expr, sql::Expr::Call(call) if is_aggregate(&call.name))
        || expr.children().into_iter().any(contains_aggregate)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub kind: AggregateKind,
    /// The result's type.
    pub ty: Type,
    /// For `count(*)`, a constant.
    pub argument: Expr,
    pub distinct: bool,
    pub filter: Option<Expr>,
    argument_type: Type,
    separator: Expr,
    order_by: Vec<SortKey>,
}

#[derive(Clone, Debug, PartialEq)]
struct SortKey {
    expr: Expr,
    descending: bool,
    nulls_first: bool,
}

/// The state of one aggregate over one group; it starts as the default.
#[derive(Clone, Debug, Default)]
pub struct Accumulator {
    count: i64,
    value: Value,
    /// The running mean, and the sum of squared distances from it.
    moments: (f64, f64),
    /// For the aggregates that keep every input: the value, the separator, then the sort keys.
    inputs: Vec<Vec<Value>>,
    seen: BTreeSet<Value>,
}

impl Aggregate {
    /// `scope` is that of the rows being aggregated.
    pub fn bind(call: &sql::Call, scope: &mut dyn Scope) -> Result<Self, Refusal> {
        let name = call.name.as_str();
        let Some((_, kind)) = KINDS.into_iter().find(|(known, _)| *known == name) else {
            return Err(Refusal::unknown("aggregate", name, names()));
        };
        let (argument, separator) = match (kind, &call.args[..]) {
            (Kind::Count, []) => ((Expr::Constant(Value::Int(1)), Type::Int4), Expr::NULL),
            (Kind::StringAgg, [text, gap]) => {
                (bind(text, scope)?, bind_as(gap, &Type::Text, scope)?)
            }
            (_, [argument]) if kind != Kind::StringAgg => (bind(argument, scope)?, Expr::NULL),
            _ => {
                let remedy = "give string_agg two arguments, and any other aggregate one";
                return Err(Refusal::new(format!("wrong number of arguments for {name}"), remedy));
            }
        };
        let (argument_type, ty) = signature(kind, name, &argument.1)?;
        let keys = bind_all(call.order_by.iter().map(|key| &key.expr), scope)?;
        let order_by = keys.into_iter().zip(&call.order_by).map(|((expr, _), key)| SortKey {
            expr,
            descending: key.descending,
            nulls_first: key.nulls_first,
        });
        Ok(Self {
            kind,
            ty,
            argument: coerce(argument, &argument_type, Coercion::Implicit)?,
            distinct: call.distinct,
            filter: call.filter.as_ref().map(|test| bind_condition(test, scope)).transpose()?,
            argument_type,
            separator,
            order_by: order_by.collect(),
        })
    }

    /// Every expression that is evaluated for an input row.
    pub fn inputs(&self) -> impl Iterator<Item = &Expr> {
        let keys = self.order_by.iter().map(|key| &key.expr);
        [&self.argument, &self.separator].into_iter().chain(keys).chain(&self.filter)
    }

    pub fn add(
        &self,
        state: &mut Accumulator,
        row: &[Value],
        env: &mut dyn Env,
    ) -> Result<(), SqlError> {
        if let Some(filter) = &self.filter
            && !filter.is_true(row, env)?
        {
            return Ok(());
        }
        let value = self.argument.eval(row, env)?;
        let is_ignored = value.is_null() && !matches!(self.kind, Kind::ArrayAgg | Kind::JsonAgg);
        if is_ignored || (self.distinct && !state.seen.insert(value.clone())) {
            return Ok(());
        }
        state.count += 1;
        match self.kind {
            Kind::Count => {}
            Kind::StringAgg | Kind::ArrayAgg | Kind::JsonAgg => {
                let rest = self.inputs().skip(1).take(1 + self.order_by.len());
                let input = [Ok(value)].into_iter().chain(rest.map(|expr| expr.eval(row, env)));
                state.inputs.push(input.collect::<Result<_, _>>()?);
            }
            Kind::Spread { .. } => {
                let (x, (mean, squares)) = (value.as_float().unwrap_or(0.0), state.moments);
                let new_mean = mean + (x - mean) / state.count as f64;
                state.moments = (new_mean, squares + (x - mean) * (x - new_mean));
            }
            _ if state.count == 1 => state.value = value,
            Kind::Sum | Kind::Avg => state.value = self.sum(&state.value, &value)?,
            Kind::Min | Kind::BoolAnd if value < state.value => state.value = value,
            Kind::Max | Kind::BoolOr if value > state.value => state.value = value,
            _ => {}
        }
        Ok(())
    }

    /// Integers are summed as such until they overflow.
    #[inline]
    fn sum(&self, total: &Value, value: &Value) -> Result<Value, SqlError> {
        match (total, value) {
            (Value::Int(a), Value::Int(b)) => Ok(match a.checked_add(*b) {
                Some(sum) => Value::Int(sum),
                None => Numeric::new(i128::from(*a) + i128::from(*b), 0).into(),
            }),
            (Value::Interval(a), Value::Interval(b)) => a.plus(*b).map(Value::Interval),
            _ => ArithmeticOp::Add.apply(total, value, &self.ty),
        }
    }

    pub fn finish(&self, state: Accumulator) -> Result<Value, SqlError> {
        let count = state.count;
        let convert = |value| cast(value, &Type::Float8, &self.ty, Coercion::Assignment);
        match (self.kind, state.value) {
            (Kind::Count, _) => Ok(Value::Int(count)),
            _ if count == 0 => Ok(Value::Null),
            (Kind::StringAgg | Kind::ArrayAgg | Kind::JsonAgg, _) => self.gather(state.inputs),
            (Kind::Spread { is_root, is_sample }, _) => {
                let degrees = count - i64::from(is_sample);
                let variance = (degrees > 0).then(|| state.moments.1 / degrees as f64);
                convert(variance.map(|x| if is_root { x.sqrt() } else { x }).into())
            }
            (Kind::Avg, Value::Interval(total)) => {
                total.scaled(|x| x / count as f64).map(Value::Interval)
            }
            (Kind::Avg, total) => {
                ArithmeticOp::Divide.apply(&convert(total)?, &count.into(), &self.ty)
            }
            (Kind::Sum, total) => convert(total),
            (_, value) => Ok(value),
        }
    }

    fn gather(&self, mut inputs: Vec<Vec<Value>>) -> Result<Value, SqlError> {
        inputs.sort_by(|a, b| self.order(a, b));
        let values = inputs.iter().map(|input| &input[0]);
        match self.kind {
            Kind::StringAgg => {
                let parts = inputs.iter().flat_map(|input| [&input[1], &input[0]]).skip(1);
                Ok(parts.filter_map(Value::as_str).collect::<String>().into())
            }
            Kind::JsonAgg => {
                let elements = values.map(|value| Json::from_value(value, &self.argument_type));
                let array = Json::Array(elements.collect::<Result<_, _>>()?).into_value()?;
                cast(array, &Type::Jsonb, &self.ty, Coercion::Assignment)
            }
            _ => Ok(Value::array(values.cloned().collect())),
        }
    }

    /// `DISTINCT` is done by sorting, so it orders the inputs when nothing else does.
    fn order(&self, a: &[Value], b: &[Value]) -> Ordering {
        let by_key = |(key, (a, b)): (&SortKey, (&Value, &Value))| {
            let is_reversed =
                if a.is_null() || b.is_null() { key.nulls_first } else { key.descending };
            if is_reversed { b.compare(a) } else { a.compare(b) }
        };
        let mut orders = self.order_by.iter().zip(a[2..].iter().zip(&b[2..])).map(by_key);
        let tie = if self.distinct { a[0].compare(&b[0]) } else { Ordering::Equal };
        orders.find(|order| order.is_ne()).unwrap_or(tie)
    }
}

/// The type that the argument is converted to, and the type of the result.
fn signature(kind: Kind, name: &str, argument: &Type) -> Result<(Type, Type), Refusal> {
    let input = match (kind, argument) {
        (Kind::BoolAnd | Kind::BoolOr, _) => Type::Bool,
        (Kind::StringAgg, _) | (_, Type::Unknown) => Type::Text,
        (Kind::Count | Kind::JsonAgg, _) => argument.clone(),
        (_, Type::Variable) => Type::Number,
        _ => argument.unmodified(),
    };
    let result = match (kind, &input) {
        (Kind::Count, _) | (Kind::Sum, Type::Int2 | Type::Int4) => Type::Int8,
        (Kind::Sum, Type::Float4 | Type::Number) | (Kind::Sum | Kind::Avg, Type::Interval) => {
            input.clone()
        }
        (Kind::Sum | Kind::Avg | Kind::Spread { .. }, _) => match &input {
            Type::Float4 | Type::Float8 => Type::Float8,
            _ if input.is_number() => Type::NUMERIC,
            _ => {
                return Err(Refusal::new(
                    format!("{name} does not take {input}"),
                    "give it a number",
                ));
            }
        },
        (Kind::ArrayAgg, Type::Array(_)) => return Err(call::nested_array()),
        (Kind::ArrayAgg, _) => Type::array_of(input.clone()),
        (Kind::JsonAgg, _) if name == "json_agg" => Type::Json,
        (Kind::JsonAgg, _) => Type::Jsonb,
        _ => input.clone(),
    };
    Ok((input, result))
}
