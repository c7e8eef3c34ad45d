//! The span of an operator's or a function's result, from the spans of its arguments.

use super::{LONGEST_MICROS, MICROS_PER_DAY, Span};
use crate::postgres::datum::{Coercion, Interval, Type, Value};
use crate::postgres::expr::{ArithmeticOp, CompareOp, Expr};

/// `children` has a span for each of the node's.
pub fn apply(node: &Expr, children: &[Span]) -> Option<Span> {
    match (node, children) {
        (Expr::Arithmetic { op, ty, .. }, [left, right]) => arithmetic(*op, ty, left, right),
        (Expr::Cast { value, to: Type::Uuid, .. }, _) if is_call(value, "md5") => Some(Span::Fixed),
        (Expr::Cast { value, from, to, coercion }, [span]) => match to {
            Type::Interval => interval_from_text(value, span),
            _ => cast(span.clone(), from, to, *coercion),
        },
        (Expr::Compare { op, .. }, [left, right]) => compare(*op, left.clone(), right.clone()),
        (Expr::IsNull(_), [value]) => value.clone().widened().map(|_| Span::Exactly(false.into())),
        (Expr::And(_), terms) => connect(terms, false),
        (Expr::Or(_), terms) => connect(terms, true),
        (Expr::Coalesce(_), [first, ..]) => first.clone().widened(),
        (Expr::Case { operand, .. }, _) => {
            // What follows the operand is ELSE, and then each WHEN and its THEN.
            let mut results = children[usize::from(operand.is_some())..].iter().step_by(2).cloned();
            results.next().and_then(|first| results.try_fold(first, Span::join))
        }
        (Expr::Call { function, types, .. }, args) => call(function.name(), args, types),
        _ => None,
    }
}

fn is_call(expr: &Expr, name: &str) -> bool {
    matches!(expr, Expr::Call { function, .. } if function.name() == name)
}

/// `(n || ' minutes')::interval`. The text's length bounds the number.
fn interval_from_text(text: &Expr, span: &Span) -> Option<Span> {
    let Expr::Call { args, types, .. } = text else { return None };
    let ([_, Expr::Constant(Value::Text(unit))], true) = (&args[..], is_call(text, "||")) else {
        return None;
    };
    let is_number =
        types[0].is_integer() || matches!(&args[0], Expr::Cast { from, .. } if from.is_integer());
    let unit_length =
        Interval::unit(unit.trim()).filter(|it| is_number && it.months() == 0)?.span();
    let digits = span.printed()?.1 - unit.len() as i128;
    let longest = libm::pow(10.0, digits as f64) * unit_length as f64;
    Span::time(-longest, longest).filter(|_| digits <= 9)
}

fn any_truth() -> Span {
    Span::one_of(vec![false.into(), true.into()])
}

fn connect(terms: &[Span], decisive: bool) -> Option<Span> {
    if terms.iter().any(|term| term.truth() == Some(decisive)) {
        return Some(Span::Exactly(decisive.into()));
    } else if terms.iter().all(|term| term.truth() == Some(!decisive)) {
        return Some(Span::Exactly((!decisive).into()));
    }
    terms.iter().try_fold(any_truth(), |all, term| all.join(term.clone()))
}

fn compare(op: CompareOp, left: Span, right: Span) -> Option<Span> {
    let orders = match (left.ints().zip(right.ints()), left.reals().zip(right.reals())) {
        (Some(((a, b), (c, d))), _) => (a.cmp(&d), b.cmp(&c)),
        (_, Some(((a, b), (c, d)))) => (a.partial_cmp(&d)?, b.partial_cmp(&c)?),
        _ => return left.widened().and(right.widened()).map(|_| any_truth()),
    };
    let truths = [orders.0, std::cmp::Ordering::Equal.clamp(orders.0, orders.1), orders.1]
        .map(|it| op.holds(it));
    Some(if truths == [truths[0]; 3] { Span::Exactly(truths[0].into()) } else { any_truth() })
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
        (Span::Int(low, high), _) if to.is_integer() => Span::int(low, high, to),
        (Span::Int(low, high), Type::Numeric(None)) => Some(Span::Whole(low as f64, high as f64)),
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
        ("abs", [number]) if !types[0].is_integer() => {
            Span::real(0.0, number.reals().map(|(low, high)| high.max(-low))?)
        }
        ("sin" | "cos", [number]) => number.reals().map(|_| Span::Real(-1.0, 1.0)),
        ("sqrt", [number]) => {
            let (low, high) = number.reals().filter(|(low, _)| *low >= 0.0)?;
            Span::real(low.sqrt(), high.sqrt())
        }
        ("least" | "greatest", [left, right]) => match left.ints().zip(right.ints()) {
            Some((left, right)) if types.iter().all(Type::is_integer) => {
                let (low, high) =
                    corners(left, right, if name == "least" { i128::min } else { i128::max });
                Some(Span::Int(low, high))
            }
            _ => left.clone().widened()?.join(right.clone().widened()?),
        },
        ("to_hex", [_]) => {
            let digits = |number: i128| format!("{number:x}").len() as i128;
            count(0).and_then(|(low, high)| pair((digits(low), digits(high))))
        }
        ("format", [Span::Exactly(Value::Text(pattern)), values @ ..]) => {
            let fixed = pattern.replace("%s", "");
            let is_plain = fixed.is_ascii()
                && !fixed.contains('%')
                && pattern.len() - fixed.len() == 2 * values.len();
            let add = |sum: (i128, i128), at| text(at).map(|it| (sum.0 + it.0, sum.1 + it.1));
            let fixed = Some(fixed.len() as i128).filter(|_| is_plain)?;
            pair((1..args.len()).try_fold((fixed, fixed), add)?)
        }
        ("nullif", [_, _]) => Some(Span::Nullable),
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
