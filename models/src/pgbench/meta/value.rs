//! The values of pgbench's variables and expressions, and its conversions between them.

use std::fmt;
use std::sync::Arc;

use super::{EvalError, fail};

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
        let typed = Value::parse(text).map(Self::from).filter(|typed| typed.to_string() == text);
        typed.unwrap_or_else(|| Self::Text(text.into()))
    }

    #[inline]
    pub(super) fn value(&self, name: &str) -> Result<Value, EvalError> {
        match self {
            Self::Int(value) => Ok(Value::Int(*value)),
            Self::Double(value) => Ok(Value::Double(*value)),
            Self::Bool(value) => Ok(Value::Bool(*value)),
            Self::Null => Ok(Value::Null),
            Self::Unset => fail(format_args!("the variable :{name} is not set")),
            Self::Text(text) => match Value::parse(text) {
                Some(value) => Ok(value),
                None => fail(format_args!(":{name} is \"{text}\", not a number or a boolean")),
            },
        }
    }
}

impl From<Value> for Variable {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Int(value) => Self::Int(value),
            Value::Double(value) => Self::Double(value),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => Ok(()),
            Self::Null => f.write_str("NULL"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Double(value) => write_double(*value, f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Writes as C's `%.15g` does, with PostgreSQL's names for what is not finite.
fn write_double(number: f64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    const DIGITS: i32 = 15;
    let scientific = format!("{number:.*e}", DIGITS as usize - 1);
    let Some((mantissa, Ok(exponent))) =
        scientific.split_once('e').map(|(mantissa, exponent)| (mantissa, exponent.parse::<i32>()))
    else {
        return f.write_str(&scientific.replace("inf", "Infinity"));
    };
    if (-4..DIGITS).contains(&exponent) {
        let decimals = (DIGITS - 1 - exponent) as usize;
        f.write_str(without_trailing_zeros(&format!("{number:.decimals$}")))
    } else {
        write!(f, "{}e{exponent:+03}", without_trailing_zeros(mantissa))
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

/// What an expression yields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
}

impl Value {
    /// Follows `makeVariableValue`.
    fn parse(text: &str) -> Option<Self> {
        let is = |word: &str| word.eq_ignore_ascii_case(text);
        let starts = |word: &str| word.get(..text.len()).is_some_and(is);
        let digits = text.trim().trim_start_matches(['+', '-']);
        if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            text.trim().parse().ok().map(Self::Int)
        } else if is("null") {
            Some(Self::Null)
        } else if starts("true") || starts("yes") || is("on") {
            Some(Self::Bool(true))
        } else if starts("false") || starts("no") || is("off") || is("of") {
            Some(Self::Bool(false))
        } else {
            text.trim().parse().ok().map(Self::Double)
        }
    }

    pub fn is_true(self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(value) => value,
            Self::Int(value) => value != 0,
            Self::Double(value) => value != 0.0,
        }
    }

    pub fn bool(self) -> Result<bool, EvalError> {
        match self {
            Self::Bool(value) => Ok(value),
            _ => self.is_not("a boolean"),
        }
    }

    /// A double is rounded to the nearest integer, and a tie to the even one.
    #[inline]
    pub fn int(self) -> Result<i64, EvalError> {
        const LIMIT: f64 = -(i64::MIN as f64);
        match self {
            Self::Int(value) => Ok(value),
            Self::Double(value) if (-LIMIT..LIMIT).contains(&value) => {
                Ok(value.round_ties_even() as i64)
            }
            _ => self.is_not("a 64-bit integer"),
        }
    }

    #[inline]
    pub fn double(self) -> Result<f64, EvalError> {
        match self {
            Self::Double(value) => Ok(value),
            Self::Int(value) => Ok(value as f64),
            _ => self.is_not("a number"),
        }
    }

    #[cold]
    fn is_not<T>(self, wanted: &str) -> Result<T, EvalError> {
        fail(format_args!("{} cannot be used as {wanted}", Variable::from(self)))
    }
}
