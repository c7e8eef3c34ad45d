//! Evenly spaced integers or timestamps, and the expressions that come to such.

use super::chance::{Chance, MICROS_PER_ROW};
use super::formula::{Formula, Step};
use crate::postgres::datum::{Type, Value};
use crate::postgres::expr::{ArithmeticOp, Clock, Env, Expr};

/// A float has every integer up to this.
const EXACT_IN_A_FLOAT: u64 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progression {
    pub first: i64,
    pub step: i64,
    pub is_timestamp: bool,
}

impl Progression {
    pub fn integers(first: i64, step: i64) -> Self {
        Self { first, step, is_timestamp: false }
    }

    #[inline]
    pub fn number(self, row: u64) -> i64 {
        self.first.wrapping_add(self.step.wrapping_mul(row as i64))
    }

    #[inline]
    pub fn at(self, row: u64) -> Value {
        let number = self.number(row);
        if self.is_timestamp { Value::Timestamp(number) } else { Value::Int(number) }
    }

    /// What is left from this row on.
    pub fn from(self, row: u64) -> Self {
        Self { first: self.number(row), ..self }
    }

    /// An expression of a formula's slots as a line, if it has only sums, products by a constant and
    /// casts. An interval counts as its microseconds. The line is yet to be [confirmed](Self::confirm).
    pub fn trace(expr: &Expr, formula: &Formula, mut chance: Chance) -> Option<Self> {
        let trace = move |expr| Self::trace(expr, formula, chance);
        let (op, left, right) = match expr {
            Expr::Column(slot) => {
                return if let Step::Series(it) = formula.step(*slot) { Some(*it) } else { None };
            }
            Expr::Constant(value) => return Some(Self::integers(constant(value)?, 0)),
            Expr::Cast { value, to, .. } if to.is_integer() || to.is_timestamp() => {
                return trace(value).filter(|line| to.is_integer() || line.survives_rounding(to));
            }
            Expr::Cast { value, to: Type::Float8, .. } => return trace(value)?.exact(formula),
            Expr::Arithmetic { op, ty, left, right } if ty.is_integer() => (*op, &**left, &**right),
            Expr::Call { function, args, .. } => match (function.name(), &args[..]) {
                ("clock_timestamp", []) => {
                    return Some(Self::integers(chance.time(Clock::Wall), MICROS_PER_ROW));
                }
                ("+", [left, right]) => (ArithmeticOp::Add, left, right),
                ("-", [left, right]) => (ArithmeticOp::Subtract, left, right),
                ("*", [left, right]) => return trace(left)?.times(trace(right)?)?.exact(formula),
                _ => return None,
            },
            _ => return None,
        };
        let (a, b) = (trace(left)?, trace(right)?);
        match op {
            ArithmeticOp::Add | ArithmeticOp::Subtract => {
                Some(Self::integers(op.on_ints(a.first, b.first)?, op.on_ints(a.step, b.step)?))
            }
            ArithmeticOp::Multiply => a.times(b),
            ArithmeticOp::Divide | ArithmeticOp::Modulo => None,
        }
    }

    fn times(self, other: Self) -> Option<Self> {
        let (line, factor) = if self.step == 0 { (other, self) } else { (self, other) };
        let scale = |number: i64| number.checked_mul(factor.first).filter(|_| factor.step == 0);
        Some(Self::integers(scale(line.first)?, scale(line.step)?))
    }

    fn exact(self, formula: &Formula) -> Option<Self> {
        let last = i128::from(self.first) + i128::from(self.step) * i128::from(formula.rows);
        let greatest = last.unsigned_abs().max(self.first.unsigned_abs().into());
        (greatest < EXACT_IN_A_FLOAT.into()).then_some(self)
    }

    fn survives_rounding(self, to: &Type) -> bool {
        let (Type::Timestamp(Some(digits)) | Type::TimestampTz(Some(digits))) = to else {
            return true;
        };
        self.step % 10_i64.pow(6_u32.saturating_sub((*digits).into())) == 0
    }

    /// The slot's values, if they have this line's step at both ends. Every part of the expression is
    /// then a line that fits its type at both ends, and so in between.
    pub fn confirm(self, formula: &Formula, slot: usize) -> Option<Self> {
        let number = |row: u64| match formula.slot(row, slot) {
            Ok(Value::Int(number)) => Some((number, false)),
            Ok(Value::Timestamp(number)) => Some((number, true)),
            _ => None,
        };
        let last = formula.rows.checked_sub(1)?;
        let ((first, is_timestamp), (end, _)) = (number(0)?, number(last)?);
        let is_right =
            i128::from(end) - i128::from(first) == i128::from(self.step) * i128::from(last);
        is_right.then_some(Self { first, is_timestamp, ..self })
    }
}

fn constant(value: &Value) -> Option<i64> {
    match value {
        Value::Int(number) | Value::Timestamp(number) => Some(*number),
        Value::Float(float) => (float.fract() == 0.0).then_some(*float as i64),
        Value::Interval(interval) if interval.months() == 0 => interval.span().try_into().ok(),
        _ => None,
    }
}
