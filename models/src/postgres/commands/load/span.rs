//! Interval arithmetic: what an expression can come to in any of a range of rows.
//!
//! An answer is a proof. It says that no row's evaluation fails, and that every value lies in the
//! span. Where that cannot be shown there is no answer, and the rows have to be evaluated.

use std::ops::Range;

use super::chance::Chance;
use super::formula::{Formula, Step};
use crate::postgres::datum::{Coercion, Type, Value};
use crate::postgres::expr::{ArithmeticOp, CompareOp, Expr, Volatility};

/// Numbers beyond this are left to evaluation, so that nothing here overflows.
const LARGEST: f64 = 1e30;
/// A timestamp or an interval within this many microseconds, about 3,000 years, is in range.
const LONGEST_MICROS: f64 = 1e17;
const MICROS_PER_DAY: f64 = 86_400e6;
const LONGEST_TEXT: i128 = 1 << 24;

/// Only [`Span::Exactly`] can be NULL. Bounds are inclusive.
#[derive(Clone, Debug)]
pub enum Span {
    Exactly(Value),
    /// An integer, or a numeric without a fraction.
    Int(i128, i128),
    Real(f64, f64),
    /// Microseconds of a timestamp, a date or an interval.
    Time(f64, f64),
    /// The length of a string of ASCII characters.
    Text(i128, i128),
    /// Some value of a type of fixed width.
    Fixed,
}

/// The span of each of a formula's columns over these rows, of which there is at least one.
pub fn of_columns(formula: &Formula, rows: &Range<u64>) -> Vec<Option<Span>> {
    formula.columns.iter().map(|slot| of_slot(formula, *slot, rows)).collect()
}

fn of_slot(formula: &Formula, slot: usize, rows: &Range<u64>) -> Option<Span> {
    match formula.step(slot) {
        Step::Constant(value) => Some(Span::Exactly(value.clone())),
        Step::Series(series) => {
            Span::Exactly(series.at(rows.start)).join(Span::Exactly(series.at(rows.end - 1)))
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
    matches!(span, Some(Span::Exactly(Value::Bool(true) | Value::Null)))
}

impl Span {
    /// A constant as a range, where it can be one.
    fn widened(self) -> Option<Self> {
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

    pub fn ints(&self) -> Option<(i128, i128)> {
        if let Self::Int(low, high) = self.clone().widened()? { Some((low, high)) } else { None }
    }

    pub fn reals(&self) -> Option<(f64, f64)> {
        match self.clone().widened()? {
            Self::Int(low, high) => Self::real(low as f64, high as f64)?.reals(),
            Self::Real(low, high) => Some((low, high)),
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
        let spans =
            |exprs: &[Expr]| exprs.iter().map(|it| self.span(it)).collect::<Option<Vec<_>>>();
        if let Some(value) = self.constant(expr) {
            return Some(Span::Exactly(value));
        }
        match expr {
            Expr::Column(slot) => self.row[*slot].clone(),
            Expr::Arithmetic { op, ty, left, right } => {
                arithmetic(*op, ty, &self.span(left)?, &self.span(right)?)
            }
            Expr::Cast { value, from, to, coercion } => {
                cast(self.span(value)?, from, to, *coercion)
            }
            Expr::Compare { op, left, right } => compare(*op, self.span(left)?, self.span(right)?),
            Expr::IsNull(value) => self.span(value)?.widened().map(|_| Span::Exactly(false.into())),
            Expr::Not(value) => {
                let span = self.span(value)?;
                span.truth().map_or(span.widened(), |truth| Some(Span::Exactly((!truth).into())))
            }
            Expr::And(terms) => connect(spans(terms)?, false),
            Expr::Or(terms) => connect(spans(terms)?, true),
            Expr::Case { operand, branches, otherwise } => {
                let mut tests =
                    operand.as_deref().into_iter().chain(branches.iter().map(|it| &it.0));
                tests.try_for_each(|test| self.span(test).map(drop))?;
                branches
                    .iter()
                    .try_fold(self.span(otherwise)?, |all, it| all.join(self.span(&it.1)?))
            }
            Expr::Call { function, args, types } => call(function.name(), &spans(args)?, types),
            _ => None,
        }
    }

    /// The value of an expression that is the same in every row.
    fn constant(&self, expr: &Expr) -> Option<Value> {
        let exact = |slot: usize| match &self.row[slot] {
            Some(Span::Exactly(value)) => Some(value.clone()),
            _ => None,
        };
        let limit = if self.chance.is_some() { Volatility::Stable } else { Volatility::Immutable };
        if expr.volatility() > limit || expr.columns().into_iter().any(|slot| exact(slot).is_none())
        {
            return None;
        }
        let expr = expr.replace_columns(&|slot| Expr::Constant(exact(slot).unwrap_or_default()));
        expr.eval(&[], &mut self.chance.unwrap_or_default()).ok()
    }
}

fn connect(terms: Vec<Span>, decisive: bool) -> Option<Span> {
    if terms.iter().any(|term| term.truth() == Some(decisive)) {
        return Some(Span::Exactly(decisive.into()));
    } else if terms.iter().all(|term| term.truth() == Some(!decisive)) {
        return Some(Span::Exactly((!decisive).into()));
    }
    terms.into_iter().try_fold(Span::Fixed, Span::join)
}

fn compare(op: CompareOp, left: Span, right: Span) -> Option<Span> {
    let orders = match (left.ints().zip(right.ints()), left.reals().zip(right.reals())) {
        (Some(((a, b), (c, d))), _) => (a.cmp(&d), b.cmp(&c)),
        (_, Some(((a, b), (c, d)))) => (a.partial_cmp(&d)?, b.partial_cmp(&c)?),
        _ => return left.widened().and(right.widened()).map(|_| Span::Fixed),
    };
    let truths = [orders.0, std::cmp::Ordering::Equal.clamp(orders.0, orders.1), orders.1]
        .map(|it| op.holds(it));
    Some(if truths == [truths[0]; 3] { Span::Exactly(truths[0].into()) } else { Span::Fixed })
}

/// The least and the greatest of `apply` at the corners.
fn corners<T: Copy + PartialOrd>(
    (a, b): (T, T),
    (c, d): (T, T),
    apply: impl Fn(T, T) -> T,
) -> (T, T) {
    let first = apply(a, c);
    [apply(a, d), apply(b, c), apply(b, d)].into_iter().fold((first, first), |(low, high), it| {
        (if it < low { it } else { low }, if it > high { it } else { high })
    })
}

fn arithmetic(op: ArithmeticOp, ty: &Type, left: &Span, right: &Span) -> Option<Span> {
    let divides = matches!(op, ArithmeticOp::Divide | ArithmeticOp::Modulo);
    let divisor = right.reals()?;
    if divides && divisor.0 <= 0.0 && divisor.1 >= 0.0 {
        return None;
    } else if ty.is_integer() {
        let (a, b) = (left.ints()?, right.ints()?);
        let (low, high) = match op {
            ArithmeticOp::Add => corners(a, b, |a, b| a + b),
            ArithmeticOp::Subtract => corners(a, b, |a, b| a - b),
            ArithmeticOp::Multiply => corners(a, b, |a, b| a * b),
            ArithmeticOp::Divide => corners(a, b, |a, b| a / b),
            ArithmeticOp::Modulo => {
                let most = b.0.abs().max(b.1.abs()) - 1;
                (a.0.clamp(-most, 0), a.1.clamp(0, most))
            }
        };
        return Span::int(low, high, ty);
    }
    let (low, high) = match op {
        ArithmeticOp::Add => corners(left.reals()?, divisor, |a, b| a + b),
        ArithmeticOp::Subtract => corners(left.reals()?, divisor, |a, b| a - b),
        ArithmeticOp::Multiply => corners(left.reals()?, divisor, |a, b| a * b),
        ArithmeticOp::Divide => corners(left.reals()?, divisor, |a, b| a / b),
        ArithmeticOp::Modulo => return None,
    };
    Span::real(low, high)
}

fn cast(span: Span, from: &Type, to: &Type, coercion: Coercion) -> Option<Span> {
    /// The longest that a float prints as.
    const FLOAT_TEXT: i128 = 24;
    const UUID_TEXT: i128 = 36;
    match (span.widened()?, to) {
        (span, Type::Text | Type::Varchar(_) | Type::Char(_)) => {
            let (shortest, longest) = match from {
                Type::Uuid => (UUID_TEXT, UUID_TEXT),
                _ if from.is_float() => (1, FLOAT_TEXT),
                _ if from.is_integer() || from.is_string() => span.printed()?,
                _ => return None,
            };
            let limit = if let Type::Varchar(Some(limit)) | Type::Char(Some(limit)) = to {
                (*limit).into()
            } else {
                longest
            };
            // A `char` loses its trailing blanks.
            let shortest = if matches!(to, Type::Char(_)) { 0 } else { shortest.min(limit) };
            (longest <= limit || coercion == Coercion::Explicit)
                .then_some(Span::Text(shortest, longest.min(limit)))
        }
        (Span::Int(low, high), _) if to.is_integer() || *to == Type::NUMERIC => {
            Span::int(low, high, to)
        }
        (Span::Real(low, high), _) if to.is_integer() => {
            Span::int(low.round() as i128, high.round() as i128, to)
        }
        (span, Type::Numeric(Some(precision))) => {
            let ((low, high), unit) = (span.reals()?, libm::pow(10.0, -f64::from(precision.scale)));
            let (low, high) = ((low / unit).floor() * unit, (high / unit).ceil() * unit);
            let limit = unit * libm::pow(10.0, precision.digits.into());
            Span::real(low, high).filter(|_| low.abs().max(high.abs()) < limit * (1.0 - 1e-9))
        }
        (span, Type::Float4 | Type::Float8 | Type::Numeric(None)) => {
            Span::real(span.reals()?.0, span.reals()?.1)
        }
        (Span::Time(low, high), Type::Date | Type::Timestamp(_) | Type::TimestampTz(_)) => {
            Span::time(low - MICROS_PER_DAY, high + MICROS_PER_DAY)
        }
        _ => None,
    }
}

fn call(name: &str, args: &[Span], types: &[Type]) -> Option<Span> {
    const MD5_TEXT: i128 = 32;
    let text = |at: usize| match &types[at] {
        ty if ty.is_integer() || matches!(ty, Type::Text | Type::Varchar(_) | Type::Unknown) => {
            args[at].printed()
        }
        Type::Char(_) => None,
        ty => cast(args[at].clone(), ty, &Type::Text, Coercion::Explicit)?.printed(),
    };
    let count = |at: usize| args[at].ints().filter(|(low, _)| *low >= 0);
    let pair = |(shortest, longest)| Span::text(shortest, longest);
    match (name, args) {
        ("random", []) => Some(Span::Real(0.0, 1.0)),
        ("random", [low, high]) if types[0].is_integer() => {
            let (low, high) = (low.ints()?, high.ints()?);
            (low.1 <= high.0).then_some(Span::Int(low.0, high.1))
        }
        ("gen_random_uuid" | "uuidv7", []) => Some(Span::Fixed),
        ("clock_timestamp", []) => Span::time(0.0, LONGEST_MICROS / 10.0),
        ("floor" | "ceil" | "round" | "trunc", [number, places @ ..]) => {
            (1..=places.len())
                .try_for_each(|at| count(at).filter(|(_, most)| *most <= 100).map(drop))?;
            Span::real(number.reals()?.0.floor(), number.reals()?.1.ceil())
        }
        ("md5", [_]) => text(0).and(pair((MD5_TEXT, MD5_TEXT))),
        ("lower" | "upper" | "initcap" | "reverse", [_]) => pair(text(0)?),
        ("length", [_]) => text(0).map(|(shortest, longest)| Span::Int(shortest, longest)),
        ("||" | "concat", _) => pair(
            (0..args.len())
                .try_fold((0, 0), |sum, at| text(at).map(|it| (sum.0 + it.0, sum.1 + it.1)))?,
        ),
        ("repeat", [_, _]) => pair(corners(text(0)?, count(1)?, |length, times| length * times)),
        ("lpad" | "rpad", [_, _, fill @ ..]) => {
            let pads = fill.is_empty() || text(2)?.0 > 0;
            text(0).filter(|_| pads).and(pair(count(1)?))
        }
        ("left" | "right", [_, _]) => pair(corners(text(0)?, count(1)?, i128::min)),
        ("substr", [_, _, length @ ..]) => {
            let start = count(1).filter(|(low, _)| *low >= 1)?;
            let rest = corners(text(0)?, start, |length, start| length - start + 1);
            pair(if length.is_empty() { rest } else { corners(rest, count(2)?, i128::min) })
        }
        ("array_element", [Span::Exactly(Value::Array(elements)), _]) => {
            let (low, high) = count(1).filter(|(low, _)| *low >= 1)?;
            let mut chosen =
                elements.get(low as usize - 1..high as usize)?.iter().cloned().map(Span::Exactly);
            chosen.next().and_then(|first| chosen.try_fold(first, Span::join))
        }
        (_, [left, right]) => time_arithmetic(name, left, right, types),
        _ => None,
    }
}

fn time_arithmetic(name: &str, left: &Span, right: &Span, types: &[Type]) -> Option<Span> {
    let days = |(low, high): (f64, f64)| (low * MICROS_PER_DAY, high * MICROS_PER_DAY);
    let length = |span: &Span| span.micros().or(span.reals().map(days));
    let (low, high) = match (name, types) {
        ("-", [Type::Date, Type::Date]) => return None,
        ("+", _) => corners(length(left)?, length(right)?, |a, b| a + b),
        ("-", _) => corners(length(left)?, length(right)?, |a, b| a - b),
        ("*", [Type::Interval, _]) => corners(left.micros()?, right.reals()?, |a, b| a * b),
        ("*", [_, Type::Interval]) => corners(left.reals()?, right.micros()?, |a, b| a * b),
        _ => return None,
    };
    Span::time(low, high)
}
