//! From the syntax tree to typed expressions.

use pgsim_workload::{Refusal, sql};

use super::coerce::{coerce, unify};
use super::{Bound, Expr, Scope, Usage, call, operator};
use crate::postgres::datum::{Coercion, Numeric, Precision, Type, Value};

/// Binds an expression. A bare string or NULL has [`Type::Unknown`], and a bare variable
/// [`Type::Variable`]; [`coerce`] takes either to any type.
pub fn bind(expr: &sql::Expr, scope: &mut dyn Scope) -> Result<Bound, Refusal> {
    if let Some(bound) = scope.substitute(expr)? {
        return Ok(bound);
    }
    let condition = |expr: Expr| Ok((expr, Type::Bool));
    match expr {
        sql::Expr::Literal(literal) => bind_literal(literal),
        sql::Expr::Variable(name) => {
            let slot = scope.variable(name)?;
            scope.uses(expr, Usage::Value);
            Ok((Expr::Parameter(slot), Type::Variable))
        }
        sql::Expr::Template(pieces) => bind_template(pieces, scope),
        sql::Expr::Column { table, name } => scope.column(table.as_deref(), name),
        sql::Expr::Negate(value) => operator::negate(bind(value, scope)?),
        sql::Expr::Not(value) => condition(bind_condition(value, scope)?.negated()),
        sql::Expr::And(terms) => condition(Expr::and(bind_conditions(terms, scope)?)),
        sql::Expr::Or(terms) => condition(Expr::or(bind_conditions(terms, scope)?)),
        sql::Expr::Binary { op, left, right } => operator::bind_binary(op, left, right, scope),
        sql::Expr::IsNull(value) => {
            condition(Expr::IsNull(Box::new(bind(value, scope)?.0)).folded())
        }
        sql::Expr::InList { value, list } => condition(operator::bind_in_list(value, list, scope)?),
        sql::Expr::Quantified { op, all, value, array } => {
            condition(operator::bind_quantified(op, *all, value, array, scope)?)
        }
        sql::Expr::Case { operand, branches, otherwise } => {
            bind_case(operand.as_deref(), branches, otherwise.as_deref(), scope)
        }
        sql::Expr::Cast { value, to } => {
            let to = resolve_type(to, scope)?;
            Ok((bind_to(value, &to, Coercion::Explicit, scope)?, to))
        }
        sql::Expr::Collate { value, collation } => bind_collate(value, collation, scope),
        sql::Expr::Call(call) => call::bind_call(call, scope),
        sql::Expr::Array(elements) if elements.is_empty() => Err(Refusal::new(
            "the type of an empty array cannot be determined",
            "cast it, as in ARRAY[]::integer[]",
        )),
        sql::Expr::Array(elements) => call::builtin("array[]", bind_all(elements, scope)?),
        sql::Expr::Subquery(_)
        | sql::Expr::ArrayQuery(_)
        | sql::Expr::Exists(_)
        | sql::Expr::InQuery { .. } => scope.subquery(expr),
        sql::Expr::Default => Err(Refusal::new(
            "DEFAULT is not allowed here",
            "use it alone, as a column's new value",
        )),
        sql::Expr::Row(_) => Err(Refusal::new(
            "a row is modelled only in a comparison",
            "list its fields separately",
        )),
    }
}

/// Binds an expression whose value is to be stored in a column of type `ty`.
pub fn bind_as(expr: &sql::Expr, ty: &Type, scope: &mut dyn Scope) -> Result<Expr, Refusal> {
    scope.uses(expr, Usage::As(ty.clone()));
    bind_to(expr, ty, Coercion::Assignment, scope)
}

/// Binds a `WHERE` clause or any other test.
pub fn bind_condition(expr: &sql::Expr, scope: &mut dyn Scope) -> Result<Expr, Refusal> {
    bind_to(expr, &Type::Bool, Coercion::Implicit, scope)
}

fn bind_to(
    expr: &sql::Expr,
    to: &Type,
    coercion: Coercion,
    scope: &mut dyn Scope,
) -> Result<Expr, Refusal> {
    // `ARRAY[..]` takes its type from outside, which is all the type that an empty one has.
    if let (sql::Expr::Array(elements), Some(element_type)) = (expr, to.element()) {
        let convert =
            |element| Ok((bind_to(element, element_type, coercion, scope)?, element_type.clone()));
        let elements = elements.iter().map(convert).collect::<Result<_, Refusal>>()?;
        return Ok(call::builtin("array[]", elements)?.0);
    }
    coerce(bind(expr, scope)?, to, coercion)
}

pub(super) fn bind_all<'a>(
    exprs: impl IntoIterator<Item = &'a sql::Expr>,
    scope: &mut dyn Scope,
) -> Result<Vec<Bound>, Refusal> {
    exprs.into_iter().map(|expr| bind(expr, scope)).collect()
}

fn bind_conditions<'a>(
    exprs: impl IntoIterator<Item = &'a sql::Expr>,
    scope: &mut dyn Scope,
) -> Result<Vec<Expr>, Refusal> {
    exprs.into_iter().map(|expr| bind_condition(expr, scope)).collect()
}

fn bind_literal(literal: &sql::Literal) -> Result<Bound, Refusal> {
    let value = match literal {
        sql::Literal::Null => return Ok((Expr::NULL, Type::Unknown)),
        sql::Literal::String(text) => {
            return Ok((Expr::Constant(Value::text(text)), Type::Unknown));
        }
        sql::Literal::Bool(truth) => Value::Bool(*truth),
        sql::Literal::Integer(int) => Value::Int(*int),
        sql::Literal::Numeric(text) => Value::Numeric(Numeric::parse(text).ok_or_else(|| {
            Refusal::new("a number is beyond the range of numeric", "use a smaller exponent")
        })?),
    };
    Ok((Expr::Constant(value.clone()), Type::of(&value)))
}

/// pgbench replaces a variable inside quotes too, and leaves `:name` alone if it is not set.
fn bind_template(pieces: &[sql::Piece], scope: &mut dyn Scope) -> Result<Bound, Refusal> {
    let text = |text: &str| Expr::Constant(text.into());
    let mut parts = Vec::new();
    for piece in pieces {
        let part = match piece {
            sql::Piece::Text(piece) => text(piece),
            sql::Piece::Variable(name) => {
                let value = scope.variable(name).ok().map(Expr::Parameter);
                Expr::Coalesce(value.into_iter().chain([text(&format!(":{name}"))]).collect())
                    .folded()
            }
        };
        parts.push((part, Type::Variable));
    }
    Ok((call::builtin("concat", parts)?.0, Type::Unknown))
}

fn bind_collate(
    value: &sql::Expr,
    collation: &str,
    scope: &mut dyn Scope,
) -> Result<Bound, Refusal> {
    if !["c", "posix", "default"].contains(&collation.to_ascii_lowercase().as_str()) {
        scope.note(format!("COLLATE \"{collation}\": text is ordered by its bytes"));
    }
    bind(value, scope).and_then(|bound| check_collatable(&bound.1).map(|()| bound))
}

pub fn check_collatable(ty: &Type) -> Result<(), Refusal> {
    if ty.element().unwrap_or(ty).is_string() || ty.is_untyped() {
        return Ok(());
    }
    Err(Refusal::new(format!("type {ty} has no collations"), "leave COLLATE out"))
}

fn bind_case(
    operand: Option<&sql::Expr>,
    branches: &[(sql::Expr, sql::Expr)],
    otherwise: Option<&sql::Expr>,
    scope: &mut dyn Scope,
) -> Result<Bound, Refusal> {
    let whens = branches.iter().map(|(when, _)| when);
    let (operand, whens) = match operand {
        None => (None, bind_conditions(whens, scope)?),
        Some(operand) => {
            let (operand, whens) =
                operator::comparable(bind(operand, scope)?, bind_all(whens, scope)?)?;
            (Some(Box::new(operand)), whens)
        }
    };
    let (mut thens, ty) =
        unify(bind_all(branches.iter().map(|(_, then)| then).chain(otherwise), scope)?)?;
    let otherwise = Box::new(otherwise.and_then(|_| thens.pop()).unwrap_or(Expr::NULL));
    let branches = whens.into_iter().zip(thens).collect();
    Ok((Expr::Case { operand, branches, otherwise }.folded(), ty))
}

/// The type that a column definition or a cast names.
pub fn resolve_type(ty: &sql::Type, scope: &mut dyn Scope) -> Result<Type, Refusal> {
    Ok(match ty {
        sql::Type::Bool => Type::Bool,
        sql::Type::Int2 => Type::Int2,
        sql::Type::Int4 => Type::Int4,
        sql::Type::Int8 => Type::Int8,
        sql::Type::Float4 => Type::Float4,
        sql::Type::Float8 => Type::Float8,
        sql::Type::Numeric(modifier) => {
            Type::Numeric(modifier.map(|(digits, scale)| Precision { digits, scale }))
        }
        sql::Type::Text => Type::Text,
        sql::Type::Varchar(length) => Type::Varchar(*length),
        sql::Type::Char(length) => Type::Char(*length),
        sql::Type::Bytea => Type::Bytea,
        sql::Type::Uuid => Type::Uuid,
        sql::Type::Date => Type::Date,
        sql::Type::Time(digits) => Type::Time(*digits),
        sql::Type::TimeTz(digits) => {
            scope.note("time with time zone is stored as time, four bytes narrower".into());
            Type::Time(*digits)
        }
        sql::Type::Timestamp(digits) => Type::Timestamp(*digits),
        sql::Type::TimestampTz(digits) => Type::TimestampTz(*digits),
        sql::Type::Interval => Type::Interval,
        sql::Type::Json => Type::Json,
        sql::Type::Jsonb => Type::Jsonb,
        sql::Type::Array(element) => Type::array_of(resolve_type(element, scope)?),
        sql::Type::Named(name) => scope
            .named_type(name)
            .or_else(|refusal| rarer_type(&name.name, scope).ok_or(refusal))?,
    })
}

/// Built-in types that the syntax tree knows only by name. Most have a stand-in, which is noted.
fn rarer_type(name: &str, scope: &mut dyn Scope) -> Option<Type> {
    let stand_in = match name {
        "inet" | "cidr" => return Some(Type::Inet),
        "regclass" | "xml" => return Some(Type::Text),
        "oid" | "xid" => Type::Int4,
        "xid8" | "pg_lsn" => Type::Int8,
        "money" => Type::Numeric(Some(Precision { digits: 19, scale: 2 })),
        "name" | "citext" | "ltree" | "hstore" | "tsvector" | "macaddr" | "bit" | "varbit" => {
            Type::Text
        }
        "point" | "line" | "lseg" | "box" | "path" | "polygon" | "circle" => Type::Text,
        "tsquery" | "jsonpath" | "macaddr8" | "regconfig" | "regproc" | "regtype" => Type::Text,
        "geometry" | "geography" | "vector" | "cube" => Type::Text,
        _ if is_range(name) => Type::Text,
        _ => return None,
    };
    scope.note(format!("type {name} is stored and compared as {stand_in}"));
    Some(stand_in)
}

fn is_range(name: &str) -> bool {
    let element = name.strip_suffix("multirange").or(name.strip_suffix("range"));
    element.is_some_and(|element| ["int4", "int8", "num", "ts", "tstz", "date"].contains(&element))
}
