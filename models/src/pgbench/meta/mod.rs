//! pgbench's own expressions, those of `\set`, `\if` and `\sleep`, as its clients evaluate them.
#![allow(unused_variables)]

use std::sync::Arc;

use pgsim_workload::script::Expr;
use rand::Rng;

/// The value of one of a client's variables. Its `Display` is the text that pgbench sends.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Variable {
    #[default]
    Unset,
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    /// From `-D` or `\gset`. An expression reads it as a number, a boolean or NULL.
    Text(Arc<str>),
}

impl Variable {
    /// A value that arrives as text. It is typed only if that leaves its spelling as it is.
    pub fn from_text(text: &str) -> Self {
        todo!()
    }
}

/// Why an expression has no value. pgbench aborts the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvalError(pub String);

/// An expression whose variables have become slots.
#[derive(Clone, Debug)]
pub struct Expression {}

impl Expression {
    /// `slot_of` gives each variable's index in the slice that evaluation gets.
    pub fn compile(expr: &Expr, slot_of: &mut impl FnMut(&str) -> usize) -> Self {
        todo!()
    }
    /// The value for `\set`: never `Unset` or `Text`.
    pub fn evaluate(
        &self,
        variables: &[Variable],
        rng: &mut impl Rng,
    ) -> Result<Variable, EvalError> {
        todo!()
    }
    /// The condition of `\if`: NULL and zero are false.
    pub fn holds(&self, variables: &[Variable], rng: &mut impl Rng) -> Result<bool, EvalError> {
        todo!()
    }
    /// The amount of `\sleep`: a fraction is dropped, and a negative amount is none.
    pub fn amount(&self, variables: &[Variable], rng: &mut impl Rng) -> Result<u64, EvalError> {
        todo!()
    }
}
