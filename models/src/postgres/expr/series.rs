//! The functions that return a set of rows: `generate_series` and `unnest`.

use std::sync::Arc;

use pgsim_workload::{Refusal, sql};

use super::bind::bind_all;
use super::{Bound, Detached, Env, Expr, Scope, coerce, common_type};
use crate::postgres::datum::{Coercion, Interval, Numeric, SqlError, Type, Value};

const NAMES: [&str; 2] = ["generate_series", "unnest"];

pub fn is_set_returning(name: &str) -> bool {
    NAMES.contains(&name)
}

/// A bound call, whose rows have one column.
#[derive(Clone, Debug, PartialEq)]
pub struct SetFunction {
    /// The column's type.
    pub ty: Type,
    /// Start, stop and step; or one array.
    pub args: Vec<Expr>,
}

impl SetFunction {
    pub fn bind(name: &str, args: &[sql::Expr], scope: &mut dyn Scope) -> Result<Self, Refusal> {
        let mut args = bind_all(args, scope)?;
        match (name, &args[..]) {
            ("generate_series", [_, _]) => {
                args.push((Expr::Constant(Value::Int(1)), Type::Int4));
                Self::series(args)
            }
            ("generate_series", [_, _, _]) => Self::series(args),
            ("unnest", [(array, Type::Array(element))]) => {
                Ok(Self { ty: Type::clone(element), args: vec![array.clone()] })
            }
            _ if is_set_returning(name) => Err(Refusal::new(
                format!("{name} does not take these arguments"),
                "write generate_series(start, stop [, step]) or unnest(array)",
            )),
            _ => Err(Refusal::unknown("set-returning function", name, NAMES)),
        }
    }

    fn series(args: Vec<Bound>) -> Result<Self, Refusal> {
        let types = || args.iter().map(|(_, ty)| ty);
        let is_temporal =
            |ty: &Type| ty.is_timestamp() || matches!(ty, Type::Date | Type::Interval);
        let (ty, step) = if types().any(is_temporal) {
            let is_local = common_type(types().take(2))? == Type::TIMESTAMP;
            (if is_local { Type::TIMESTAMP } else { Type::TIMESTAMPTZ }, Type::Interval)
        } else {
            let ty = match common_type(types())? {
                Type::Int8 => Type::Int8,
                Type::Number | Type::Variable => Type::Number,
                Type::Numeric(_) => Type::NUMERIC,
                _ => Type::Int4,
            };
            (ty.clone(), ty)
        };
        let args = args
            .into_iter()
            .zip([&ty, &ty, &step])
            .map(|(arg, to)| coerce(arg, to, Coercion::Implicit));
        Ok(Self { args: args.collect::<Result<_, _>>()?, ty })
    }

    /// How many rows it gives, if its arguments are constants.
    pub fn constant_rows(&self) -> Option<u64> {
        let values = self.args.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>()?;
        let uneven = || {
            let [start, stop, step] =
                [0, 1, 2].map(|at| Some(values.get(at)?.as_numeric()?.to_f64()));
            Some(((stop? - start?) / step? + 1.0) as u64)
        };
        self.open(&[], &mut Detached).ok()?.remaining().or_else(uneven)
    }

    /// Evaluates the arguments.
    pub fn open(&self, row: &[Value], env: &mut dyn Env) -> Result<Series, SqlError> {
        let mut values = self.args.iter().map(|arg| arg.eval(row, env));
        let mut next = || values.next().unwrap_or(Ok(Value::Null));
        match (next()?, next()?, next()?) {
            (Value::Array(elements), ..) => Ok(Series(Rest::Elements(elements, 0))),
            (start, stop, step) => Series::new(start, stop, step),
        }
    }
}

/// The values of a set-returning call, one by one.
#[derive(Clone, Debug)]
pub struct Series(Rest);

#[derive(Clone, Debug)]
enum Rest {
    /// Integers, or timestamps a fixed time apart.
    Even {
        next: i64,
        step: i64,
        count: u64,
        is_timestamp: bool,
    },
    /// Numerics, or timestamps months apart. `next` is NULL after an overflow.
    Uneven {
        next: Value,
        stop: Value,
        step: Value,
        is_rising: bool,
    },
    Elements(Arc<Vec<Value>>, usize),
}

impl Series {
    /// `generate_series(start, stop, step)`, which is empty if any of them is NULL.
    pub fn new(start: Value, stop: Value, step: Value) -> Result<Self, SqlError> {
        let direction = match &step {
            _ if [&start, &stop, &step].iter().any(|value| value.is_null()) => {
                return Ok(Self(Rest::Elements(Arc::default(), 0)));
            }
            Value::Interval(step) => step.span().signum() as i64,
            _ => step.as_numeric().as_ref().map_or(0, Numeric::signum),
        };
        let is_fixed = |step: &Interval| step.months() == 0 && i64::try_from(step.span()).is_ok();
        Ok(Self(match (&start, &stop, &step) {
            _ if direction == 0 => {
                return Err(SqlError::invalid_parameter("a step cannot be zero"));
            }
            (Value::Int(start), Value::Int(stop), Value::Int(step)) => {
                even(*start, *stop, *step, false)
            }
            (Value::Timestamp(start), Value::Timestamp(stop), Value::Interval(step))
                if is_fixed(step) =>
            {
                even(*start, *stop, step.span() as i64, true)
            }
            _ => Rest::Uneven { next: start, stop, step, is_rising: direction > 0 },
        }))
    }

    /// The next integer, the step and how many are left, if this is a series of integers.
    pub fn integers(&self) -> Option<(i64, i64, u64)> {
        let Rest::Even { next, step, count, is_timestamp: false } = self.0 else { return None };
        Some((next, step, count))
    }

    /// How many values are left, where that is known without making them.
    pub fn remaining(&self) -> Option<u64> {
        match &self.0 {
            Rest::Even { count, .. } => Some(*count),
            Rest::Elements(elements, taken) => Some((elements.len() - taken) as u64),
            Rest::Uneven { .. } => None,
        }
    }
}

fn even(next: i64, stop: i64, step: i64, is_timestamp: bool) -> Rest {
    let is_empty = if step > 0 { next > stop } else { next < stop };
    let count =
        if is_empty { 0 } else { (stop.abs_diff(next) / step.unsigned_abs()).saturating_add(1) };
    Rest::Even { next, step, count, is_timestamp }
}

fn advance(value: &Value, step: &Value) -> Option<Value> {
    match (value, step) {
        (Value::Timestamp(at), Value::Interval(step)) => step.after(*at).ok().map(Value::Timestamp),
        _ => value.as_numeric()?.add(&step.as_numeric()?).ok().map(Value::from),
    }
    .filter(|next| next != value)
}

impl Iterator for Series {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        match &mut self.0 {
            Rest::Even { next, step, count, is_timestamp } => {
                *count = count.checked_sub(1)?;
                let value = std::mem::replace(next, next.wrapping_add(*step));
                Some(if *is_timestamp { Value::Timestamp(value) } else { Value::Int(value) })
            }
            Rest::Uneven { next, stop, step, is_rising } => {
                let is_done = next.is_null() || if *is_rising { next > stop } else { next < stop };
                (!is_done).then(|| std::mem::replace(next, advance(next, step).into()))
            }
            Rest::Elements(elements, taken) => {
                elements.get(*taken).cloned().inspect(|_| *taken += 1)
            }
        }
    }
}
