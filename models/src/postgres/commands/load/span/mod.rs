//! Interval arithmetic: what an expression can come to in any of a range of rows.
//!
//! An answer is a proof. It says that no row's evaluation fails, and that every value lies in the
//! span. Where that cannot be shown there is no answer, and the rows have to be evaluated.

mod rules;

use std::ops::Range;

use super::chance::Chance;
use super::formula::{Formula, Step};
use crate::postgres::datum::{Type, Value};
use crate::postgres::expr::{Expr, Volatility};

/// Numbers beyond this are left to evaluation, so that nothing here overflows.
const LARGEST: f64 = 1e30;
/// A timestamp or an interval within this many microseconds, about 3,000 years, is in range.
const LONGEST_MICROS: f64 = 1e17;
const MICROS_PER_DAY: f64 = 86_400e6;
/// No more values than this are tried one by one.
const MOST_CHOICES: usize = 64;
const LONGEST_TEXT: i128 = 1 << 24;

/// A range has no NULL, and its bounds are inclusive.
#[derive(Clone, Debug)]
pub enum Span {
    Exactly(Value),
    /// Two or more values.
    OneOf(Vec<Value>),
    Int(i128, i128),
    Real(f64, f64),
    /// A numeric without a fraction.
    Whole(f64, f64),
    /// Microseconds of a timestamp, a date or an interval.
    Time(f64, f64),
    /// The length of a string of ASCII characters.
    Text(i128, i128),
    /// Some value of a type of fixed width.
    Fixed,
    /// NULL, or any value.
    Nullable,
}

/// The span of each of a formula's columns over these rows, of which there is at least one.
pub fn of_columns(formula: &Formula, rows: &Range<u64>) -> Vec<Option<Span>> {
    formula.columns.iter().map(|slot| of_slot(formula, *slot, rows)).collect()
}

fn of_slot(formula: &Formula, slot: usize, rows: &Range<u64>) -> Option<Span> {
    match formula.step(slot) {
        Step::Constant(value) => Some(Span::Exactly(value.clone())),
        Step::Series(series) => {
            let [first, last] = [rows.start, rows.end - 1].map(|row| Span::Exactly(series.at(row)));
            first.hull(last)
        }
        Step::Listed(_) => None,
        Step::Computed { expr, reads, chance } => {
            let row: Vec<_> = reads.iter().map(|read| of_slot(formula, *read, rows)).collect();
            Prover { row: &row, chance: Some(*chance) }.span(expr)
        }
        Step::Picked { from, slot, pick } => of_slot(from, *slot, &pick.cover(rows, from.rows)),
    }
}

/// Whether a condition is false in none of the rows that have these spans.
pub fn never_fails(condition: &Expr, row: &[Option<Span>]) -> bool {
    let span = Prover { row, chance: None }.span(condition);
    let values = span.and_then(|span| span.choices());
    values
        .is_some_and(|values| values.iter().all(|it| matches!(it, Value::Bool(true) | Value::Null)))
}

impl Span {
    /// There is at least one.
    fn one_of(values: Vec<Value>) -> Self {
        let mut distinct: Vec<Value> = Vec::new();
        for value in values {
            if !distinct.iter().any(|known| known.is_identical(&value)) {
                distinct.push(value);
            }
        }
        if distinct.len() == 1 { Self::Exactly(distinct.remove(0)) } else { Self::OneOf(distinct) }
    }

    /// Every value, if there are few.
    fn choices(&self) -> Option<Vec<Value>> {
        match self {
            Self::Exactly(value) => Some(vec![value.clone()]),
            Self::OneOf(values) => Some(values.clone()),
            Self::Int(low, high) if high - low < MOST_CHOICES as i128 => {
                Some((*low..=*high).map(|int| Value::Int(int as i64)).collect())
            }
            _ => None,
        }
    }

    /// Given values as a range, where they can be one.
    fn widened(self) -> Option<Self> {
        if self.may_be_null() {
            return None;
        } else if let Self::OneOf(values) = self {
            let mut spans = values.into_iter().map(Self::Exactly);
            return spans.next().and_then(|first| spans.try_fold(first, Self::hull));
        }
        let Self::Exactly(value) = &self else { return Some(self) };
        let time = |micros: f64| Self::time(micros, micros);
        match value {
            Value::Int(int) => Some(Self::Int((*int).into(), (*int).into())),
            Value::Float(_) | Value::Numeric(_) => Self::real(value.as_float()?, value.as_float()?),
            Value::Timestamp(at) => time(*at as f64),
            Value::Date(days) => time(f64::from(*days) * MICROS_PER_DAY),
            Value::Interval(interval) if interval.months() == 0 => time(interval.span() as f64),
            Value::Text(text) if text.is_ascii() => {
                Self::text(text.len() as i128, text.len() as i128)
            }
            Value::Bool(_) | Value::Enum(_) | Value::Uuid(_) => Some(Self::Fixed),
            _ => None,
        }
    }

    /// With a margin for rounding, which never crosses zero.
    fn real(low: f64, high: f64) -> Option<Self> {
        let margin = |bound: f64| bound.abs() * 1e-6;
        (low >= -LARGEST && high <= LARGEST)
            .then(|| Self::Real(low - margin(low), high + margin(high)))
    }

    /// With a margin for rounding to days.
    fn time(low: f64, high: f64) -> Option<Self> {
        (low >= -LONGEST_MICROS && high <= LONGEST_MICROS).then_some(Self::Time(low, high))
    }

    fn text(shortest: i128, longest: i128) -> Option<Self> {
        (longest <= LONGEST_TEXT).then_some(Self::Text(shortest.max(0), longest.max(0)))
    }

    fn int(low: i128, high: i128, ty: &Type) -> Option<Self> {
        let (least, most) = ty.integer_range().unwrap_or((i64::MIN, i64::MAX));
        (low >= least.into() && high <= most.into()).then_some(Self::Int(low, high))
    }

    pub fn may_be_null(&self) -> bool {
        match self {
            Self::Exactly(value) => value.is_null(),
            Self::OneOf(values) => values.iter().any(Value::is_null),
            Self::Nullable => true,
            _ => false,
        }
    }

    pub fn ints(&self) -> Option<(i128, i128)> {
        if let Self::Int(low, high) = self.clone().widened()? { Some((low, high)) } else { None }
    }

    pub fn reals(&self) -> Option<(f64, f64)> {
        match self.clone().widened()? {
            Self::Int(low, high) => Self::real(low as f64, high as f64)?.reals(),
            Self::Real(low, high) => Some((low, high)),
            Self::Whole(low, high) => Self::real(low, high)?.reals(),
            _ => None,
        }
    }

    fn micros(&self) -> Option<(f64, f64)> {
        if let Self::Time(low, high) = self.clone().widened()? { Some((low, high)) } else { None }
    }

    /// The length of the value as text.
    fn printed(&self) -> Option<(i128, i128)> {
        match self.clone().widened()? {
            Self::Text(shortest, longest) => Some((shortest, longest)),
            Self::Int(low, high) => {
                let length = |int: i128| int.to_string().len() as i128;
                Some((length(0.clamp(low, high)), length(low).max(length(high))))
            }
            _ => None,
        }
    }

    fn join(self, other: Self) -> Option<Self> {
        let is_given = |span: &Self| matches!(span, Self::Exactly(_) | Self::OneOf(_));
        let values = [&self, &other].map(|span| span.choices().filter(|_| is_given(span)));
        match values {
            [Some(ours), Some(theirs)] if ours.len() + theirs.len() <= MOST_CHOICES => {
                Some(Self::one_of([ours, theirs].concat()))
            }
            _ if self.may_be_null() || other.may_be_null() => Some(Self::Nullable),
            _ => self.hull(other),
        }
    }

    fn hull(self, other: Self) -> Option<Self> {
        match (self.widened()?, other.widened()?) {
            (Self::Int(a, b), Self::Int(c, d)) => Some(Self::Int(a.min(c), b.max(d))),
            (Self::Text(a, b), Self::Text(c, d)) => Some(Self::Text(a.min(c), b.max(d))),
            (Self::Time(a, b), Self::Time(c, d)) => Some(Self::Time(a.min(c), b.max(d))),
            (Self::Fixed, Self::Fixed) => Some(Self::Fixed),
            (a, b) => {
                let ((a, b), (c, d)) = (a.reals()?, b.reals()?);
                Some(Self::Real(a.min(c), b.max(d)))
            }
        }
    }

    fn truth(&self) -> Option<bool> {
        if let Self::Exactly(value) = self { value.as_bool() } else { None }
    }
}

struct Prover<'a> {
    row: &'a [Option<Span>],
    /// The clocks, if they are known.
    chance: Option<Chance>,
}

impl Prover<'_> {
    fn span(&self, expr: &Expr) -> Option<Span> {
        if let Expr::Column(slot) = expr {
            return self.row[*slot].clone();
        }
        let spans: Vec<Span> =
            expr.children().into_iter().map(|child| self.span(child)).collect::<Option<_>>()?;
        let is_listed = spans.iter().all(|span| matches!(span, Span::Exactly(_) | Span::OneOf(_)));
        let try_each = || self.try_each(expr, &spans);
        match is_listed {
            true => try_each().or_else(|| rules::apply(expr, &spans)),
            false => match rules::apply(expr, &spans) {
                vague @ (None | Some(Span::Nullable)) => try_each().or(vague),
                span => span,
            },
        }
    }

    /// Evaluates a node with every combination of its children's values, if there are few.
    fn try_each(&self, expr: &Expr, children: &[Span]) -> Option<Span> {
        let choices: Vec<Vec<Value>> = children.iter().map(Span::choices).collect::<Option<_>>()?;
        let multiply = |count: usize, values: &Vec<Value>| {
            Some(count * values.len()).filter(|count| *count <= MOST_CHOICES)
        };
        let count = choices.iter().try_fold(1, multiply)?;
        let limit = if self.chance.is_some() { Volatility::Stable } else { Volatility::Immutable };
        let (mut node, mut results) = (expr.clone(), Vec::new());
        for mut combination in 0..count {
            for (child, values) in node.children_mut().into_iter().zip(&choices) {
                *child = Expr::Constant(values[combination % values.len()].clone());
                combination /= values.len();
            }
            let is_settled = node.volatility() <= limit;
            results.push(
                is_settled.then(|| node.eval(&[], &mut self.chance.unwrap_or_default()))?.ok()?,
            );
        }
        Some(Span::one_of(results))
    }
}
