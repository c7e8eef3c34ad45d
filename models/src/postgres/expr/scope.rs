//! What the names in an expression refer to.

use pgsim_workload::{Refusal, sql};

use super::Bound;
use crate::postgres::datum::Type;
use crate::postgres::ids::RelationId;

const NOTHING: [&str; 0] = [];

/// How an expression is used, which limits what a pgbench variable in its place may hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Usage {
    Value,
    /// It is assigned to, or reckoned with, a value of this type.
    As(Type),
    ComparedWith(Type),
    /// In arithmetic with another variable.
    WithVariable,
}

/// The statement around an expression. By default nothing is in scope.
pub trait Scope {
    /// Usually an [`Expr::Column`](super::Expr::Column); an outer query's may be a parameter.
    fn column(&mut self, _table: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        Err(Refusal::unknown("column", name, NOTHING))
    }

    /// The parameter slot of a pgbench variable.
    fn variable(&mut self, name: &str) -> Result<usize, Refusal> {
        Err(Refusal::unknown("variable", name, NOTHING))
    }

    fn uses(&mut self, _expr: &sql::Expr, _usage: Usage) {}

    /// An enum or a domain. If this fails, the rarer built-in types are tried.
    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        Err(Refusal::unknown("type", &name.name, NOTHING))
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        Err(Refusal::unknown("sequence", &name.name, NOTHING))
    }

    /// Sees every node before it is bound, and may answer for it: a `GROUP BY` expression, say, or
    /// a set-returning call in a select list.
    fn substitute(&mut self, _expr: &sql::Expr) -> Result<Option<Bound>, Refusal> {
        Ok(None)
    }

    /// Takes a call for which [`is_aggregate`](super::is_aggregate) holds; see
    /// [`Aggregate::bind`](super::Aggregate::bind).
    fn aggregate(&mut self, call: &sql::Call) -> Result<Bound, Refusal> {
        let message = format!("the aggregate {} is not allowed here", call.name);
        Err(Refusal::new(message, "move it to the select list or to HAVING"))
    }

    /// Takes a whole `Subquery`, `ArrayQuery`, `Exists` or `InQuery` node.
    fn subquery(&mut self, _expr: &sql::Expr) -> Result<Bound, Refusal> {
        Err(Refusal::new("a subquery is not allowed here", "fetch its value first, with \\gset"))
    }

    /// Hears of whatever was accepted without its full effect.
    fn note(&mut self, _note: String) {}
}

/// The scope of an expression that names nothing.
#[derive(Clone, Copy, Debug)]
pub struct EmptyScope;

impl Scope for EmptyScope {}
