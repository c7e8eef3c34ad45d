//! Binds operators. Comparisons and arithmetic on numbers have nodes of their own; every other
//! operator is a function named by its symbol.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, BinaryOp};

use super::bind::{bind, bind_all};
use super::coerce::{coerce, common_type};
use super::{ArithmeticOp, Bound, CompareOp, Expr, Scope, Usage, call};
use crate::postgres::datum::{Coercion, Type, Value};

pub(super) fn bind_binary(
    op: &BinaryOp,
    left: &sql::Expr,
    right: &sql::Expr,
    scope: &mut dyn Scope,
) -> Result<Bound, Refusal> {
    let fields = [bind_fields(left, scope)?, bind_fields(right, scope)?];
    for (side, other) in [(left, &fields[1]), (right, &fields[0])] {
        if let [other] = &other[..]
            && let Some(usage) = usage(op, other)
        {
            scope.uses(side, usage);
        }
    }
    let [left, right] = fields;
    apply_to_fields(op, left, right)
}

/// How an operator uses one operand, if that follows from the `other`.
fn usage(op: &BinaryOp, other: &Bound) -> Option<Usage> {
    use BinaryOp::*;
    match (op, other) {
        (Concat | Other(_), _) => None,
        (Add | Subtract | Multiply | Divide | Modulo, (Expr::Parameter(_), Type::Variable)) => {
            Some(Usage::WithVariable)
        }
        (_, (_, ty)) if ty.is_untyped() => None,
        (Add | Subtract | Multiply | Divide | Modulo, (_, ty)) => Some(Usage::As(ty.clone())),
        (_, (_, ty)) => Some(Usage::ComparedWith(ty.clone())),
    }
}

/// A row's fields, or any other expression alone.
fn bind_fields(expr: &sql::Expr, scope: &mut dyn Scope) -> Result<Vec<Bound>, Refusal> {
    match expr {
        sql::Expr::Row(fields) => bind_all(fields, scope),
        _ => bind_all([expr], scope),
    }
}

fn apply_to_fields(
    op: &BinaryOp,
    mut left: Vec<Bound>,
    mut right: Vec<Bound>,
) -> Result<Bound, Refusal> {
    match (left.len(), right.len()) {
        (1, 1) => apply(op, left.remove(0), right.remove(0)),
        _ => Ok((compare_rows(op, &left, &right)?, Type::Bool)),
    }
}

/// Lowering copies these operands, so nesting it would make the tree grow exponentially.
fn check_copyable(operands: &[Bound]) -> Result<(), Refusal> {
    const MAX_NODES: usize = 1000;
    let mut nodes = 0;
    operands.iter().for_each(|(expr, _)| expr.walk(&mut |_| nodes += 1));
    let refusal =
        || Refusal::new("a comparison's operand is too complex", "split the comparison up");
    if nodes <= MAX_NODES { Ok(()) } else { Err(refusal()) }
}

fn comparison(op: &BinaryOp) -> Option<CompareOp> {
    Some(match op {
        BinaryOp::Eq => CompareOp::Eq,
        BinaryOp::NotEq => CompareOp::NotEq,
        BinaryOp::Lt => CompareOp::Lt,
        BinaryOp::LtEq => CompareOp::LtEq,
        BinaryOp::Gt => CompareOp::Gt,
        BinaryOp::GtEq => CompareOp::GtEq,
        _ => return None,
    })
}

fn apply(op: &BinaryOp, left: Bound, right: Bound) -> Result<Bound, Refusal> {
    if let Some(op) = comparison(op) {
        return Ok((compare(op, left, right)?, Type::Bool));
    }
    let (symbol, arithmetic_op) = match op {
        BinaryOp::Add => ("+", Some(ArithmeticOp::Add)),
        BinaryOp::Subtract => ("-", Some(ArithmeticOp::Subtract)),
        BinaryOp::Multiply => ("*", Some(ArithmeticOp::Multiply)),
        BinaryOp::Divide => ("/", Some(ArithmeticOp::Divide)),
        BinaryOp::Modulo => ("%", Some(ArithmeticOp::Modulo)),
        BinaryOp::Concat => return concatenate(left, right),
        BinaryOp::Like => ("~~", None),
        BinaryOp::ILike => ("~~*", None),
        BinaryOp::Other(symbol) => (symbol.as_str(), None),
        _ => ("is distinct from", None),
    };
    let may_be_number = |(_, ty): &Bound| ty.is_number() || ty.is_untyped();
    if let Some(op) = arithmetic_op.filter(|_| may_be_number(&left) && may_be_number(&right)) {
        return arithmetic(op, left, right);
    }
    match symbol.strip_prefix('!').filter(|plain| plain.starts_with('~')) {
        Some(plain) => Ok((call::builtin(plain, vec![left, right])?.0.negated(), Type::Bool)),
        None => call::builtin(symbol, vec![left, right]),
    }
}

/// A comparison of two bound expressions, with whatever casts it needs.
pub fn compare(op: CompareOp, left: Bound, right: Bound) -> Result<Expr, Refusal> {
    let (left, mut right) = comparable(left, vec![right])?;
    let (left, right) = (Box::new(left), Box::new(right.remove(0)));
    Ok(match (op, right.as_constant()) {
        (CompareOp::Eq, Some(Value::Bool(true))) | (CompareOp::NotEq, Some(Value::Bool(false))) => {
            *left
        }
        (CompareOp::Eq, Some(Value::Bool(false))) | (CompareOp::NotEq, Some(Value::Bool(true))) => {
            left.negated()
        }
        _ => Expr::Compare { op, left, right }.folded(),
    })
}

/// Readies a value and the others that it will be compared with.
pub(super) fn comparable(value: Bound, others: Vec<Bound>) -> Result<(Expr, Vec<Expr>), Refusal> {
    let types = || [&value].into_iter().chain(&others).map(|(_, ty)| ty);
    let common = match common_type(types())? {
        Type::Variable if types().all(|ty| *ty == Type::Variable) => Type::Number,
        Type::Variable | Type::Unknown => Type::Text,
        Type::Float4 if types().any(|ty| *ty != Type::Float4 && *ty != Type::Unknown) => {
            Type::Float8
        }
        Type::Json => return Err(Refusal::new("json values cannot be compared", "use jsonb")),
        common => common,
    };
    let convert = |bound: Bound| match bound {
        (expr, Type::Date) if common.is_timestamp() => Ok(expr),
        _ => coerce(bound, &common, Coercion::Implicit),
    };
    Ok((convert(value)?, others.into_iter().map(convert).collect::<Result<_, _>>()?))
}

pub(super) fn arithmetic(op: ArithmeticOp, left: Bound, right: Bound) -> Result<Bound, Refusal> {
    let ty = match common_type([&left.1, &right.1])? {
        Type::Variable | Type::Unknown => Type::Number,
        Type::Float4 if left.1 != right.1 => Type::Float8,
        common => common,
    };
    if op == ArithmeticOp::Modulo && ty.is_float() {
        return Err(Refusal::new(
            format!("there is no % for {ty}"),
            "cast to an integer or numeric",
        ));
    }
    let operand = |bound| coerce(bound, &ty, Coercion::Implicit).map(Box::new);
    let (left, right) = (operand(left)?, operand(right)?);
    Ok((Expr::Arithmetic { op, ty: ty.clone(), left, right }.folded(), ty))
}

pub(super) fn negate(value: Bound) -> Result<Bound, Refusal> {
    let minus_one = match value.1 {
        Type::Float4 => (Expr::Constant(Value::Float(-1.0)), Type::Float4),
        _ => (Expr::Constant(Value::Int(-1)), Type::Int2),
    };
    apply(&BinaryOp::Multiply, value, minus_one)
}

/// A chain of `||` on text becomes one call, which builds one string.
fn concatenate(left: Bound, right: Bound) -> Result<Bound, Refusal> {
    let both = |test: fn(&Type) -> bool| test(&left.1) && test(&right.1);
    let is_array = |ty: &Type| ty.element().is_some();
    let name = match (&left.1, &right.1) {
        _ if both(Type::is_untyped) => "||",
        _ if both(|ty| matches!(ty, Type::Array(_) | Type::Unknown)) => "array_cat",
        (array, _) if is_array(array) => "array_append",
        (_, array) if is_array(array) => "array_prepend",
        _ if both(|ty| *ty == Type::Jsonb || ty.is_untyped()) => "jsonb_concat",
        _ if both(|ty| *ty == Type::Bytea || ty.is_untyped()) => "byteacat",
        _ => "||",
    };
    if name != "||" {
        return call::builtin(name, vec![left, right]);
    }
    if both(|ty| !ty.is_string() && !ty.is_untyped()) {
        let message = format!("the operator || does not take ({}, {})", left.1, right.1);
        return Err(Refusal::new(message, "cast one side to text"));
    }
    let mut parts = Vec::new();
    for bound in [left, right] {
        match bound {
            (Expr::Call { function, args, types }, Type::Text) if function.name() == name => {
                parts.extend(args.into_iter().zip(types));
            }
            // These two print differently from how they cast.
            (_, Type::Bool | Type::Char(_)) => {
                parts.push((coerce(bound, &Type::Text, Coercion::Explicit)?, Type::Text));
            }
            _ => parts.push(bound),
        }
    }
    call::builtin(name, parts)
}

/// `(a, b) > (x, y)` becomes `a >= x AND (a > x OR a = x AND b > y)`, whose first term can bound a
/// scan.
fn compare_rows(op: &BinaryOp, left: &[Bound], right: &[Bound]) -> Result<Expr, Refusal> {
    const MAX_FIELDS: usize = 64;
    if left.len() != right.len() || !(1..=MAX_FIELDS).contains(&left.len()) {
        let remedy = format!("give both rows the same number of fields, at most {MAX_FIELDS}");
        return Err(Refusal::new("these rows cannot be compared", remedy));
    }
    check_copyable(left).and(check_copyable(right))?;
    let each = |op: &BinaryOp| {
        let pairs = left.iter().cloned().zip(right.iter().cloned());
        let test = |(a, b)| coerce(apply(op, a, b)?, &Type::Bool, Coercion::Implicit);
        pairs.map(test).collect::<Result<Vec<_>, _>>()
    };
    let (strict, loose) = match op {
        BinaryOp::Eq => return Ok(Expr::and(each(op)?)),
        BinaryOp::NotEq | BinaryOp::IsDistinctFrom => return Ok(Expr::or(each(op)?)),
        BinaryOp::Lt | BinaryOp::LtEq => (BinaryOp::Lt, BinaryOp::LtEq),
        BinaryOp::Gt | BinaryOp::GtEq => (BinaryOp::Gt, BinaryOp::GtEq),
        _ => return Err(Refusal::new("this operator does not take rows", "use a comparison")),
    };
    let (mut deciding, equal) = (each(&strict)?, each(&BinaryOp::Eq)?);
    deciding.pop();
    deciding.extend(each(op)?.pop());
    let decided_at = |(field, test)| Expr::and(equal[..field].iter().cloned().chain([test]));
    let ways = Expr::or(deciding.into_iter().enumerate().map(decided_at));
    Ok(Expr::and([each(&loose)?.remove(0), ways]))
}

pub(super) fn bind_in_list(
    value: &sql::Expr,
    list: &[sql::Expr],
    scope: &mut dyn Scope,
) -> Result<Expr, Refusal> {
    if list.len() == 1 || matches!(value, sql::Expr::Row(_)) {
        return bind_each(&BinaryOp::Eq, value, list, scope).map(Expr::or);
    }
    let value = bind(value, scope)?;
    // A literal among them could widen the type that the others get.
    if list.iter().all(|item| matches!(item, sql::Expr::Variable(_)))
        && let Some(usage) = usage(&BinaryOp::Eq, &value)
    {
        list.iter().for_each(|item| scope.uses(item, usage.clone()));
    }
    let (value, list) = comparable(value, bind_all(list, scope)?)?;
    Ok(Expr::InList { value: Box::new(value), list }.folded())
}

fn bind_each(
    op: &BinaryOp,
    value: &sql::Expr,
    list: &[sql::Expr],
    scope: &mut dyn Scope,
) -> Result<Vec<Expr>, Refusal> {
    let value = bind_fields(value, scope)?;
    check_copyable(&value)?;
    let test = |item| {
        let test = apply_to_fields(op, value.clone(), bind_fields(item, scope)?)?;
        coerce(test, &Type::Bool, Coercion::Implicit)
    };
    list.iter().map(test).collect()
}

pub(super) fn bind_quantified(
    op: &BinaryOp,
    all: bool,
    value: &sql::Expr,
    array: &sql::Expr,
    scope: &mut dyn Scope,
) -> Result<Expr, Refusal> {
    let Some(op) = comparison(op) else {
        let sql::Expr::Array(list) = array else {
            return Err(Refusal::new(
                "ANY and ALL of this operator need a list",
                "write ARRAY[..]",
            ));
        };
        let tests = bind_each(op, value, list, scope)?;
        return Ok(if all { Expr::and(tests) } else { Expr::or(tests) });
    };
    let (value, array) = (bind(value, scope)?, bind(array, scope)?);
    let common = match common_type([&value.1, array.1.element().unwrap_or(&Type::Unknown)])? {
        Type::Unknown | Type::Variable => Type::Text,
        common => common,
    };
    let value = Box::new(coerce(value, &common, Coercion::Implicit)?);
    Ok(match (op, all, coerce(array, &Type::array_of(common), Coercion::Implicit)?) {
        (CompareOp::Eq, false, Expr::Constant(Value::Array(elements))) => {
            Expr::InList { value, list: elements.iter().cloned().map(Expr::Constant).collect() }
        }
        (_, _, array) => Expr::Quantified { op, all, value, array: Box::new(array) },
    }
    .folded())
}
