//! pgbench's own expressions, those of `\set`, `\if` and `\sleep`, as its clients evaluate them.
//!
//! Follows `evaluateExpr` in pgbench.c. Evaluation allocates only to report an error. The random
//! functions have pgbench's distributions but not its sequence; `debug` prints nothing.

mod functions;
mod hash;
mod random;
#[cfg(test)]
mod tests;
mod value;

use std::fmt;

use pgsim_workload::script::{Expr, Function};
use rand::Rng;
use value::Value;
pub use value::Variable;

/// Why an expression has no value. pgbench aborts the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvalError(pub String);

impl fmt::Display for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for EvalError {}

#[cold]
fn fail<T>(message: impl fmt::Display) -> Result<T, EvalError> {
    Err(EvalError(message.to_string()))
}

/// An expression whose variables have become slots.
#[derive(Clone, Debug)]
pub struct Expression(Node);

#[derive(Clone, Debug)]
enum Node {
    Constant(Value),
    Variable { slot: usize, name: Box<str> },
    Call(Function, Box<[Expression]>),
    Case(Box<[(Expression, Expression)]>, Box<Expression>),
}

impl Expression {
    /// `slot_of` gives each variable's index in the slice that evaluation gets.
    pub fn compile(expr: &Expr, slot_of: &mut impl FnMut(&str) -> usize) -> Self {
        let mut compile = |expr| Self::compile(expr, slot_of);
        Self(match expr {
            Expr::Null => Node::Constant(Value::Null),
            Expr::Bool(value) => Node::Constant(Value::Bool(*value)),
            Expr::Int(value) => Node::Constant(Value::Int(*value)),
            Expr::Double(value) => Node::Constant(Value::Double(*value)),
            Expr::Variable(name) => Node::Variable { slot: slot_of(name), name: name[..].into() },
            Expr::Call(function, arguments) => {
                Node::Call(*function, arguments.iter().map(compile).collect())
            }
            Expr::Case(arms, otherwise) => Node::Case(
                arms.iter().map(|(when, then)| (compile(when), compile(then))).collect(),
                Box::new(compile(otherwise)),
            ),
        })
    }

    /// The value for `\set`: never `Unset` or `Text`.
    pub fn evaluate(
        &self,
        variables: &[Variable],
        rng: &mut impl Rng,
    ) -> Result<Variable, EvalError> {
        self.value(variables, rng).map(Variable::from)
    }

    /// The condition of `\if`: NULL and zero are false.
    pub fn holds(&self, variables: &[Variable], rng: &mut impl Rng) -> Result<bool, EvalError> {
        self.value(variables, rng).map(Value::is_true)
    }

    /// The amount of `\sleep`: a fraction is dropped, and a negative amount is none.
    pub fn amount(&self, variables: &[Variable], rng: &mut impl Rng) -> Result<u64, EvalError> {
        Ok(self.value(variables, rng)?.double()? as u64)
    }

    /// Most nodes are leaves, which are read here without a call.
    #[inline]
    fn value(&self, variables: &[Variable], rng: &mut impl Rng) -> Result<Value, EvalError> {
        match &self.0 {
            Node::Constant(value) => Ok(*value),
            Node::Variable { slot, name } => {
                variables.get(*slot).unwrap_or(&Variable::Unset).value(name)
            }
            Node::Call(function, arguments) => call(*function, arguments, variables, rng),
            Node::Case(arms, otherwise) => case(arms, otherwise, variables, rng),
        }
    }
}

fn case(
    arms: &[(Expression, Expression)],
    otherwise: &Expression,
    variables: &[Variable],
    rng: &mut impl Rng,
) -> Result<Value, EvalError> {
    for (condition, result) in arms {
        if condition.holds(variables, rng)? {
            return result.value(variables, rng);
        }
    }
    otherwise.value(variables, rng)
}

fn call(
    function: Function,
    arguments: &[Expression],
    variables: &[Variable],
    rng: &mut impl Rng,
) -> Result<Value, EvalError> {
    match function {
        // Unlike SQL's, these give NULL as soon as they meet one.
        Function::And | Function::Or => {
            let decisive = function == Function::Or;
            for argument in arguments {
                match argument.value(variables, rng)? {
                    Value::Null => return Ok(Value::Null),
                    value if value.bool()? == decisive => return Ok(value),
                    _ => {}
                }
            }
            Ok(Value::Bool(!decisive))
        }
        Function::Least | Function::Greatest => {
            let mut best = None;
            for argument in arguments {
                let value = argument.value(variables, rng)?;
                best = Some(functions::apply(function, &[best.unwrap_or(value), value], rng)?);
            }
            Ok(best.unwrap_or(Value::Null))
        }
        _ => {
            let mut values = [Value::Null; 3];
            for (value, argument) in values.iter_mut().zip(arguments) {
                *value = argument.value(variables, rng)?;
            }
            functions::apply(function, &values[..arguments.len().min(3)], rng)
        }
    }
}
