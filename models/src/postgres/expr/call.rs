//! Binds calls: picks the overload and converts the arguments.

use pgsim_workload::{Refusal, sql};

use super::bind::{bind, bind_all, bind_as};
use super::coerce::{coerce, common_type, unify};
use super::functions::{self, Function, Kind};
use super::{ArithmeticOp, Bound, Expr, Scope, SequenceOp, aggregate, operator, series};
use crate::postgres::datum::{Coercion, Type, Value};

/// Calls that are bound here and have no entry among the functions.
const SPECIAL_NAMES: [&str; 5] = ["coalesce", "mod", "nextval", "currval", "setval"];

/// The first function that an expression calls and pgsim does not have.
pub fn unknown_function(expr: &sql::Expr) -> Option<&str> {
    let is_known = |name: &str| {
        functions::named(name).next().is_some()
            || SPECIAL_NAMES.contains(&name)
            || aggregate::is_aggregate(name)
            || series::is_set_returning(name)
    };
    expr.nodes().into_iter().find_map(|node| match node {
        sql::Expr::Call(call) if !is_known(&call.name) => Some(call.name.as_str()),
        _ => None,
    })
}

pub(super) fn bind_call(call: &sql::Call, scope: &mut dyn Scope) -> Result<Bound, Refusal> {
    let name = call.name.as_str();
    if aggregate::is_aggregate(name) {
        return scope.aggregate(call);
    }
    if series::is_set_returning(name) {
        return Err(Refusal::new(format!("{name} is not allowed here"), "call it in FROM"));
    }
    if call.distinct || call.filter.is_some() || !call.order_by.is_empty() {
        return Err(Refusal::unknown("aggregate", name, aggregate::names()));
    }
    match (name, &*positional_args(call)?) {
        ("coalesce", args) => {
            let (args, ty) = unify(bind_all(args.iter().copied(), scope)?)?;
            Ok((Expr::Coalesce(args).folded(), ty))
        }
        ("mod", [a, b]) => {
            operator::arithmetic(ArithmeticOp::Modulo, bind(a, scope)?, bind(b, scope)?)
        }
        ("array_element", [array, index]) => {
            let (array, mut index) = (bind(array, scope)?, bind(index, scope)?);
            if index.1.is_number() {
                index = (coerce(index, &Type::Int4, Coercion::Assignment)?, Type::Int4);
            }
            builtin(name, vec![array, index])
        }
        ("nextval", [sequence]) => bind_sequence(SequenceOp::Next, sequence, &[], scope),
        ("currval", [sequence]) => bind_sequence(SequenceOp::Current, sequence, &[], scope),
        ("setval", [sequence, rest @ ..]) if matches!(rest.len(), 1 | 2) => {
            bind_sequence(SequenceOp::Set, sequence, rest, scope)
        }
        (_, args) => {
            if let Some(note) = functions::caveat(name) {
                scope.note(format!("{name}: {note}"));
            }
            builtin(name, bind_all(args.iter().copied(), scope)?)
        }
    }
}

/// Only `make_interval` is commonly called with named arguments.
fn positional_args(call: &sql::Call) -> Result<Vec<&sql::Expr>, Refusal> {
    const FIELDS: [&str; 7] = ["years", "months", "weeks", "days", "hours", "mins", "secs"];
    static ZERO: sql::Expr = sql::Expr::Literal(sql::Literal::Integer(0));
    let mut args: Vec<_> = call.args.iter().collect();
    if call.name == "make_interval" {
        args.resize(args.len().max(FIELDS.len()), &ZERO);
        for (name, value) in &call.named_args {
            let position = FIELDS.iter().position(|field| field == name);
            args[position.ok_or_else(|| Refusal::unknown("argument", name, FIELDS))?] = value;
        }
    } else if !call.named_args.is_empty() {
        let message = format!("named arguments of {} are not modelled", call.name);
        return Err(Refusal::new(message, "pass them by position"));
    }
    Ok(args)
}

fn bind_sequence(
    op: SequenceOp,
    sequence: &sql::Expr,
    rest: &[&sql::Expr],
    scope: &mut dyn Scope,
) -> Result<Bound, Refusal> {
    let Expr::Constant(Value::Text(name)) = bind(sequence, scope)?.0 else {
        return Err(Refusal::new("a sequence's name must be constant", "write it in quotes"));
    };
    let sequence = scope.sequence(&functions::relation_name(&name))?;
    let args = rest.iter().zip([Type::Int8, Type::Bool]).map(|(arg, ty)| bind_as(arg, &ty, scope));
    Ok((Expr::Sequence { op, sequence, args: args.collect::<Result<_, _>>()? }, Type::Int8))
}

/// Calls the overload of a function or operator that suits the arguments best. Of those that suit
/// them equally, the first listed wins.
pub(super) fn builtin(name: &str, args: Vec<Bound>) -> Result<Bound, Refusal> {
    let distance = |function: &Function| {
        let kinds = function.params_for(args.len())?;
        kinds.zip(&args).map(|(kind, (_, ty))| kind.distance(ty)).sum::<Option<u32>>()
    };
    let suitable = functions::named(name).filter_map(|f| Some((distance(f)?, f)));
    let Some((_, function)) = suitable.min_by_key(|(distance, _)| *distance) else {
        return Err(no_such_function(name, &args));
    };
    let kinds: Vec<Kind> = function.params_for(args.len()).into_iter().flatten().collect();
    let shared = shared_type(&kinds, &args)?;
    let has_array = kinds.contains(&Kind::Array) || function.result() == Kind::Array;
    if has_array && shared.element().is_some() {
        return Err(nested_array());
    }
    let (mut exprs, mut types) = (Vec::new(), Vec::new());
    for (kind, arg) in kinds.into_iter().zip(args) {
        let ty = kind.resolve(&shared).unwrap_or_else(|| arg.1.clone());
        exprs.push(coerce(arg, &ty, Coercion::Assignment)?);
        types.push(ty);
    }
    let ty = function.result().resolve(&shared).unwrap_or(Type::Text);
    Ok((function.node(exprs, types).folded(), ty))
}

/// The type that a polymorphic function's arguments, or their elements, have in common.
fn shared_type(kinds: &[Kind], args: &[Bound]) -> Result<Type, Refusal> {
    let types = kinds.iter().zip(args).filter_map(|(kind, (_, ty))| match kind {
        Kind::Same | Kind::SameNumber | Kind::SameInt | Kind::SameJson => Some(ty),
        Kind::Array => ty.element(),
        _ => None,
    });
    Ok(match common_type(types)? {
        Type::Unknown | Type::Variable if kinds.contains(&Kind::SameJson) => Type::Jsonb,
        Type::Unknown | Type::Variable | Type::Number if kinds.contains(&Kind::SameInt) => {
            Type::Int8
        }
        Type::Unknown if kinds.contains(&Kind::SameNumber) => Type::Float8,
        Type::Unknown => Type::Text,
        Type::Variable => Type::Number,
        shared => shared,
    })
}

pub(super) fn nested_array() -> Refusal {
    Refusal::new("an array of arrays is not modelled", "use an array of one dimension")
}

fn no_such_function(name: &str, args: &[Bound]) -> Refusal {
    let is_word = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let noun = if is_word(name) { "function" } else { "operator" };
    if functions::named(name).next().is_none() && !SPECIAL_NAMES.contains(&name) {
        let known =
            functions::all().map(Function::name).chain(SPECIAL_NAMES).chain(aggregate::names());
        return Refusal::unknown(noun, name, known.filter(|known| is_word(known) == is_word(name)));
    }
    let types: Vec<_> = args.iter().map(|(_, ty)| ty.unmodified().to_string()).collect();
    let message = format!("the {noun} {name} does not take ({})", types.join(", "));
    Refusal::new(message, "check the number of arguments, or cast them to the types it takes")
}
