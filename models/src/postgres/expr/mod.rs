//! Expressions: bound once against a [`Scope`], then evaluated for each row in an [`Env`].
//!
//! [`bind`] resolves names and overloads, inserts the casts that PostgreSQL would, and folds
//! constants. What is left is an [`Expr`] that the planner can match on.
//!
//! A pgbench variable has no type until the statement runs, so it is bound as a
//! [`Expr::Parameter`] inside the [`Expr::Cast`] that its context asks for. Beside an integer it
//! stays what it is, integer or not, as the literal would.

mod aggregate;
mod analysis;
mod arithmetic;
mod bind;
mod call;
mod coerce;
mod env;
mod eval;
mod functions;
mod node;
mod operator;
mod scope;
mod series;

pub use super::datum::{ErrorKind, SqlError};
pub use aggregate::{Accumulator, Aggregate, AggregateKind, contains_aggregate, is_aggregate};
pub use analysis::{Affine, Operators};
pub use bind::{bind, bind_as, bind_condition, check_collatable, resolve_type};
pub use call::unknown_function;
pub use coerce::{coerce, common_type};
pub use env::{Clock, Detached, Env, ServerFunction};
pub use functions::{CostClass, Function, Volatility, relation_name};
pub use node::{ArithmeticOp, Bound, CompareOp, Expr, SequenceOp};
pub use operator::compare;
pub use scope::{EmptyScope, Scope, Usage};
pub use series::{Series, SetFunction, is_set_returning};
