//! What the server rejects in the values that pgbench sends for a statement's variables.
//!
//! The simple protocol pastes a value into the text, where it has the type of its spelling. The others
//! send a parameter, which takes its type from its neighbour. To keep this off the hot path, only the
//! values of a statement's first run are checked.

use pgsim_workload::sql::{self, Dml, Literal, Placeholders, QueryBody, SelectItem, StatementKind};
use pgsim_workload::{Position, Refusal};

use super::meta::Variable;
use super::program::Program;
use crate::postgres::expr::Usage;
use crate::postgres::query::Query;
use crate::postgres::session::Protocol;

#[cold]
pub fn check(
    query: &Query,
    program: &Program<'_>,
    variables: &[Variable],
    protocol: Protocol,
) -> Result<(), Refusal> {
    query.usages().iter().try_for_each(|(name, usage)| {
        let value = &variables[program.slot(name).expect("every variable has a slot")];
        match protocol {
            Protocol::Simple => check_pasted(name, value, usage),
            _ => check_parameter(name, value, usage),
        }
    })
}

fn check_pasted(name: &str, value: &Variable, usage: &Usage) -> Result<(), Refusal> {
    let message = match (value, usage) {
        (Variable::Int(_) | Variable::Double(_), Usage::ComparedWith(ty)) if !ty.is_number() => {
            format!("types {ty} and number cannot be matched: :{name} is {value}")
        }
        (Variable::Text(text), Usage::Value) if pasted_literal(text).is_none() => {
            format!(":{name} is pasted in as \"{text}\", and pgsim takes only a constant there")
        }
        _ => return Ok(()),
    };
    Err(Refusal::new(message, format!("write ':{name}' in quotes, or use -M prepared")))
}

fn check_parameter(name: &str, value: &Variable, usage: &Usage) -> Result<(), Refusal> {
    match (value, usage) {
        (_, Usage::WithVariable) => Err(Refusal::new(
            format!("the operator between :{name} and another parameter is not unique"),
            format!("cast one of them, as in :{name}::bigint"),
        )),
        (Variable::Int(_) | Variable::Double(_), Usage::As(ty) | Usage::ComparedWith(ty))
            if ty.is_integer() && ty.parse(&value.to_string()).is_err() =>
        {
            Err(Refusal::new(
                format!("the parameter :{name} is {value}, which is not a valid {ty}"),
                format!("give it another value, or cast it, as in :{name}::numeric"),
            ))
        }
        _ => Ok(()),
    }
}

/// The constant that the server reads where `text` is pasted in.
pub fn pasted_literal(text: &str) -> Option<Literal> {
    let parsed = sql::parse(&format!("SELECT {text}"), &Position::new("", 0), Placeholders::None);
    let Ok([statement]) = parsed.as_deref() else { return None };
    let StatementKind::Dml(Dml::Select(query)) = &statement.kind else { return None };
    let QueryBody::Select(select) = &query.body else { return None };
    match &select.items[..] {
        [SelectItem::Expr { expr: sql::Expr::Literal(literal), name }] if name == "?column?" => {
            Some(literal.clone())
        }
        _ => None,
    }
}
