//! Evaluation. Columns and constants are read in place, and plain integer arithmetic never builds
//! a `Value` until its end.

use std::borrow::Cow;

use arrayvec::ArrayVec;

use super::{CompareOp, Env, Expr, SequenceOp};
use crate::postgres::datum::{SqlError, Type, Value, cast};
use crate::postgres::ids::RelationId;

/// SQL's three truth values; `None` is NULL.
type Truth = Result<Option<bool>, SqlError>;

impl Expr {
    #[inline]
    pub fn eval(&self, row: &[Value], env: &mut dyn Env) -> Result<Value, SqlError> {
        match self {
            Self::Column(index) => Ok(row[*index].clone()),
            Self::Constant(value) => Ok(value.clone()),
            _ => self.eval_any(row, env),
        }
    }

    /// The value of an integer expression; `None` is NULL.
    #[inline]
    pub fn eval_int(&self, row: &[Value], env: &mut dyn Env) -> Result<Option<i64>, SqlError> {
        match self.plain_int(row, env) {
            Some(int) => Ok(Some(int)),
            None => Ok(Type::Int8.assign(self.eval(row, env)?)?.as_int()),
        }
    }

    /// Whether a row passes this as a `WHERE` clause, which it does not on NULL.
    #[inline]
    pub fn is_true(&self, row: &[Value], env: &mut dyn Env) -> Result<bool, SqlError> {
        Ok(self.truth(row, env)? == Some(true))
    }

    /// The value of a condition; `None` is NULL, which passes a `CHECK`.
    pub fn truth(&self, row: &[Value], env: &mut dyn Env) -> Truth {
        match self {
            Self::Compare { op, left, right } => {
                if let Some(a) = left.plain_int(row, env)
                    && let Some(b) = right.plain_int(row, env)
                {
                    return Ok(Some(op.holds(a.cmp(&b))));
                }
                Ok(test(*op, &*left.operand(row, env)?, &*right.operand(row, env)?))
            }
            Self::And(terms) => decide(terms.iter().map(|term| term.truth(row, env)), false),
            Self::Or(terms) => decide(terms.iter().map(|term| term.truth(row, env)), true),
            Self::Not(value) => Ok(value.truth(row, env)?.map(|truth| !truth)),
            Self::IsNull(value) => Ok(Some(value.operand(row, env)?.is_null())),
            Self::InList { value, list } => {
                let value = value.operand(row, env)?;
                let equals =
                    |item: &Self| Ok(test(CompareOp::Eq, &value, &*item.operand(row, env)?));
                decide(list.iter().map(equals), true)
            }
            Self::Quantified { op, all, value, array } => {
                let value = value.operand(row, env)?;
                let Value::Array(elements) = &*array.operand(row, env)? else { return Ok(None) };
                decide(elements.iter().map(|element| Ok(test(*op, &value, element))), !all)
            }
            _ => Ok(self.operand(row, env)?.as_bool()),
        }
    }

    /// The value, if it comes of integers alone and nothing goes wrong. This has no side effects,
    /// so on `None` the general path starts afresh.
    #[inline]
    fn plain_int(&self, row: &[Value], env: &dyn Env) -> Option<i64> {
        match self {
            Self::Column(index) => row[*index].as_int(),
            Self::Constant(value) => value.as_int(),
            Self::Cast { value, to: Type::Number, .. } if let Self::Parameter(slot) = **value => {
                env.parameter(slot).as_int()
            }
            _ => self.computed_int(row, env),
        }
    }

    fn computed_int(&self, row: &[Value], env: &dyn Env) -> Option<i64> {
        let (int, ty) = match self {
            Self::Parameter(slot) => return env.parameter(*slot).as_int(),
            Self::Cast { value, to, .. } => (value.plain_int(row, env)?, to),
            Self::Arithmetic { op, ty, left, right } => {
                (op.on_ints(left.plain_int(row, env)?, right.plain_int(row, env)?)?, ty)
            }
            _ => return None,
        };
        let fits = match ty {
            Type::Int8 | Type::Number => true,
            Type::Int4 => i32::try_from(int).is_ok(),
            Type::Int2 => i16::try_from(int).is_ok(),
            _ => false,
        };
        fits.then_some(int)
    }

    #[inline]
    fn operand<'a>(
        &'a self,
        row: &'a [Value],
        env: &mut dyn Env,
    ) -> Result<Cow<'a, Value>, SqlError> {
        match self {
            Self::Column(index) => Ok(Cow::Borrowed(&row[*index])),
            Self::Constant(value) => Ok(Cow::Borrowed(value)),
            _ => self.eval_any(row, env).map(Cow::Owned),
        }
    }

    fn eval_any(&self, row: &[Value], env: &mut dyn Env) -> Result<Value, SqlError> {
        match self.computed_int(row, env) {
            Some(int) => Ok(Value::Int(int)),
            None => self.eval_node(row, env),
        }
    }

    fn eval_node(&self, row: &[Value], env: &mut dyn Env) -> Result<Value, SqlError> {
        match self {
            Self::Column(_) | Self::Constant(_) => self.eval(row, env),
            Self::Parameter(slot) => Ok(env.parameter(*slot).clone()),
            Self::Arithmetic { op, ty, left, right } => {
                op.apply(&*left.operand(row, env)?, &*right.operand(row, env)?, ty)
            }
            Self::Cast { value, from, to, coercion } => {
                cast(value.eval(row, env)?, from, to, *coercion)
            }
            Self::Case { operand, branches, otherwise } => {
                let chosen = choose_branch(operand.as_deref(), branches, row, env)?;
                chosen.unwrap_or(otherwise).eval(row, env)
            }
            Self::Coalesce(args) => {
                let mut values = args.iter().map(|arg| arg.eval(row, env));
                values.find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
            }
            Self::Call { function, args, types } => {
                with_values(args, row, env, |values, env| function.call(values, types, env))
            }
            Self::Sequence { op, sequence, args } => {
                with_values(args, row, env, |values, env| use_sequence(*op, *sequence, values, env))
            }
            Self::Server { function, args } => {
                with_values(args, row, env, |values, env| env.server(*function, values))
            }
            Self::Compare { .. }
            | Self::And(_)
            | Self::Or(_)
            | Self::Not(_)
            | Self::IsNull(_)
            | Self::InList { .. }
            | Self::Quantified { .. } => self.truth(row, env).map(Value::from),
        }
    }
}

#[inline]
fn test(op: CompareOp, a: &Value, b: &Value) -> Option<bool> {
    (!a.is_null() && !b.is_null()).then(|| op.holds(a.compare(b)))
}

/// `OR` if `decisive` is true, and `AND` if it is false.
#[inline]
fn decide(terms: impl Iterator<Item = Truth>, decisive: bool) -> Truth {
    let mut undecided = Some(!decisive);
    for term in terms {
        match term? {
            Some(truth) if truth == decisive => return Ok(Some(decisive)),
            Some(_) => {}
            None => undecided = None,
        }
    }
    Ok(undecided)
}

fn choose_branch<'a>(
    operand: Option<&Expr>,
    branches: &'a [(Expr, Expr)],
    row: &[Value],
    env: &mut dyn Env,
) -> Result<Option<&'a Expr>, SqlError> {
    let operand = operand.map(|operand| operand.operand(row, env)).transpose()?;
    for (when, then) in branches {
        let truth = match &operand {
            Some(operand) => test(CompareOp::Eq, operand, &*when.operand(row, env)?),
            None => when.truth(row, env)?,
        };
        if truth == Some(true) {
            return Ok(Some(then));
        }
    }
    Ok(None)
}

/// Evaluates a call's arguments, on the stack if they are few.
fn with_values(
    args: &[Expr],
    row: &[Value],
    env: &mut dyn Env,
    call: impl FnOnce(&[Value], &mut dyn Env) -> Result<Value, SqlError>,
) -> Result<Value, SqlError> {
    let mut few = ArrayVec::<Value, 8>::new();
    if args.len() > few.capacity() {
        let many = args.iter().map(|arg| arg.eval(row, env)).collect::<Result<Vec<_>, _>>()?;
        return call(&many, env);
    }
    for arg in args {
        few.push(arg.eval(row, env)?);
    }
    call(&few, env)
}

fn use_sequence(
    op: SequenceOp,
    sequence: RelationId,
    args: &[Value],
    env: &mut dyn Env,
) -> Result<Value, SqlError> {
    let (value, is_called) = match (op, args) {
        (SequenceOp::Next, _) => return env.nextval(sequence).map(Value::Int),
        (SequenceOp::Current, _) => return env.currval(sequence).map(Value::Int),
        (SequenceOp::Set, [Value::Int(value)]) => (*value, true),
        (SequenceOp::Set, [Value::Int(value), Value::Bool(is_called)]) => (*value, *is_called),
        (SequenceOp::Set, _) => return Ok(Value::Null),
    };
    env.setval(sequence, value, is_called).map(|()| Value::Int(value))
}
