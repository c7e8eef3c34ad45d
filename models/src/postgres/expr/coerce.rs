//! Brings expressions to the types that their context needs.

use pgsim_workload::Refusal;

use super::{Bound, Expr, call};
use crate::postgres::datum::calendar::MICROS_PER_DAY;
use crate::postgres::datum::{Coercion, Interval, Type, Value, cast};

/// Converts to `to`, if `coercion` allows it. A cast that can change no value is left out.
pub fn coerce((expr, from): Bound, to: &Type, coercion: Coercion) -> Result<Expr, Refusal> {
    if from.is_subset_of(to) || to.is_untyped() {
        return Ok(expr);
    }
    if from.coercion_to(to).is_none_or(|needed| needed > coercion) {
        let remedy = match from.coercion_to(to) {
            Some(_) => format!("add a cast, as in (...)::{to}"),
            None => format!("write an expression of type {to}"),
        };
        return Err(Refusal::new(format!("expected type {to}, but found {from}"), remedy));
    }
    if let (Expr::Constant(literal), Type::Unknown) = (&expr, &from) {
        return read_literal(literal, to, coercion);
    }
    // A variable that was to stay whatever number it is goes straight to a type that has been fixed.
    if let Expr::Cast { value, from: Type::Variable, to: Type::Number, .. } = &expr
        && to.is_number()
    {
        return coerce((Expr::clone(value), Type::Variable), to, coercion);
    }
    // Only a written cast behaves differently, and only on strings; equal casts should compare equal.
    let cuts = matches!(to.element().unwrap_or(to), Type::Varchar(Some(_)) | Type::Char(Some(_)));
    let coercion = if cuts { coercion } else { Coercion::Assignment };
    Ok(Expr::Cast { value: Box::new(expr), from, to: to.clone(), coercion }.folded())
}

/// The server reads a literal while it parses, so a bad one is refused whether or not it is reached.
fn read_literal(literal: &Value, to: &Type, coercion: Coercion) -> Result<Expr, Refusal> {
    let is_temporal = to.is_timestamp() || matches!(to, Type::Date | Type::Time(_));
    if is_temporal
        && let Some(moment) = literal.as_str().map(relative_moment).transpose()?.flatten()
    {
        return coerce(moment, to, Coercion::Assignment);
    }
    match cast(literal.clone(), &Type::Unknown, to, coercion) {
        Ok(value) => Ok(Expr::Constant(value)),
        Err(error) => {
            Err(Refusal::new(error.message(), format!("write a valid {to}{}", example(to))))
        }
    }
}

fn example(ty: &Type) -> String {
    match ty {
        Type::Date => ", such as '2025-01-31'".into(),
        _ if ty.is_timestamp() => ", such as '2025-01-31 12:00:00+00'".into(),
        Type::Interval => ", such as '1 day 2 hours'".into(),
        Type::Array(_) => " of one dimension, such as '{1,2}'".into(),
        Type::Enum(definition) => format!(": one of {}", definition.labels.join(", ")),
        _ => String::new(),
    }
}

/// `'now'`, `'today'` and their kin.
fn relative_moment(word: &str) -> Result<Option<Bound>, Refusal> {
    let now = call::builtin("now", Vec::new())?;
    let days = match word.trim().to_ascii_lowercase().as_str() {
        "now" => return Ok(Some(now)),
        "yesterday" => -1,
        "today" => 0,
        "tomorrow" => 1,
        _ => return Ok(None),
    };
    let today = (coerce(now, &Type::Date, Coercion::Assignment)?, Type::Date);
    let shift = Interval::new(0, 0, days * MICROS_PER_DAY).unwrap_or_default();
    call::builtin("+", vec![today, (Expr::Constant(Value::Interval(shift)), Type::Interval)])
        .map(Some)
}

/// The one type for the branches of a `CASE`, the rows of `VALUES` and the like. Follows
/// `select_common_type`, but leaves the result untyped if every input is.
pub fn common_type<'a>(types: impl IntoIterator<Item = &'a Type>) -> Result<Type, Refusal> {
    let (mut common, mut has_variable) = (Type::Unknown, false);
    for ty in types {
        has_variable |= *ty == Type::Variable;
        let widens = |from: &Type, to: &Type| from.coercion_to(to) == Some(Coercion::Implicit);
        common = match (&common, ty) {
            (_, Type::Unknown | Type::Variable) => common,
            _ if common.is_string() && *ty == Type::Text => Type::Text,
            _ if !common.is_untyped() && widens(ty, &common) => common,
            _ if widens(&common, ty) => ty.unmodified(),
            _ => {
                let message = format!("types {common} and {ty} cannot be matched");
                return Err(Refusal::new(message, "cast one of them to the other's type"));
            }
        };
    }
    Ok(match common {
        Type::Unknown if has_variable => Type::Variable,
        _ if has_variable && common.is_integer() => Type::Number,
        _ => common,
    })
}

/// Converts every expression to their common type, which for literals alone is text.
pub(super) fn unify(bound: Vec<Bound>) -> Result<(Vec<Expr>, Type), Refusal> {
    let common = common_type(bound.iter().map(|(_, ty)| ty))?;
    let common = if common == Type::Unknown { Type::Text } else { common };
    let converted = bound.into_iter().map(|one| coerce(one, &common, Coercion::Implicit));
    Ok((converted.collect::<Result<_, _>>()?, common))
}
