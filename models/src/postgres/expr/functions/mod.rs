//! The built-in functions and operators: a table for each family, as `pg_proc` would list them.

mod arrays;
mod datetime;
mod json;
mod maths;
mod patterns;
mod strings;
mod system;
mod to_char;

use std::fmt;

use super::{Env, Expr, ServerFunction};
use crate::accounts::Op;
use crate::postgres::datum::{Coercion, Interval, Json, Numeric, SqlError, Type, Value};

pub use system::relation_name;

/// When a call's value can change, as in `pg_proc.provolatile`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Volatility {
    Immutable,
    /// Between statements.
    Stable,
    /// From one call to the next.
    Volatile,
}

/// Operators that cost the CPU roughly the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostClass {
    /// Work on values that fit in a register.
    Simple,
    Numeric,
    /// Builds or searches a string, an array or a document.
    Text,
    /// Prints a value or reads one.
    Conversion,
    /// A cryptographic hash, strong random bytes or a regular expression.
    Heavy,
}

impl CostClass {
    pub const ALL: [Self; 5] =
        [Self::Simple, Self::Numeric, Self::Text, Self::Conversion, Self::Heavy];

    #[inline]
    pub fn operation(self) -> Op {
        match self {
            Self::Simple => Op::Operator,
            Self::Numeric => Op::OperatorNumeric,
            Self::Text => Op::OperatorText,
            Self::Conversion => Op::OperatorConversion,
            Self::Heavy => Op::OperatorHeavy,
        }
    }
}

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Int4,
    Int8,
    Float,
    Decimal,
    Text,
    Bytea,
    Uuid,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Span,
    JsonText,
    Jsonb,
    TextArray,
    /// Anything, left in its own type.
    Any,
    /// The one type that all `Same*` arguments, and the elements of `Array` ones, are brought to.
    Same,
    SameNumber,
    SameInt,
    SameJson,
    Array,
}

impl Kind {
    pub(super) fn resolve(self, shared: &Type) -> Option<Type> {
        Some(match self {
            Self::Bool => Type::Bool,
            Self::Int4 => Type::Int4,
            Self::Int8 => Type::Int8,
            Self::Float => Type::Float8,
            Self::Decimal => Type::NUMERIC,
            Self::Text => Type::Text,
            Self::Bytea => Type::Bytea,
            Self::Uuid => Type::Uuid,
            Self::Date => Type::Date,
            Self::Time => Type::Time(None),
            Self::Timestamp => Type::TIMESTAMP,
            Self::TimestampTz => Type::TIMESTAMPTZ,
            Self::Span => Type::Interval,
            Self::JsonText => Type::Json,
            Self::Jsonb => Type::Jsonb,
            Self::TextArray => Type::array_of(Type::Text),
            Self::Any => return None,
            Self::Same | Self::SameNumber | Self::SameInt | Self::SameJson => shared.clone(),
            Self::Array => Type::array_of(shared.clone()),
        })
    }

    /// How badly an argument of type `ty` suits this parameter; `None` if not at all. A literal
    /// leans to text and a variable to numbers.
    pub(super) fn distance(self, ty: &Type) -> Option<u32> {
        let wanted = self.resolve(&Type::Unknown).unwrap_or(Type::Unknown);
        let wants_number = wanted.is_number() || matches!(self, Self::SameNumber | Self::SameInt);
        let exact_if = |suits: bool| suits.then_some(0);
        match (self, ty) {
            (Self::Any, _) => Some(0),
            (_, Type::Unknown) => Some(u32::from(self != Self::Text) + u32::from(wants_number)),
            (_, Type::Variable) => Some(u32::from(!wants_number)),
            (Self::Same, _) => Some(0),
            (Self::SameNumber, _) => exact_if(ty.is_number()),
            (Self::SameInt, _) => exact_if(ty.is_integer() || *ty == Type::Number),
            (Self::SameJson, _) => exact_if(matches!(ty, Type::Json | Type::Jsonb)),
            (Self::Array, _) => exact_if(ty.element().is_some()),
            _ if ty.unmodified() == wanted => Some(0),
            (Self::Int4 | Self::Int8, Type::Number) => Some(3),
            _ => (ty.coercion_to(&wanted) == Some(Coercion::Implicit)).then_some(3),
        }
    }
}

type Code = fn(&mut Args<'_>) -> Result<Value, SqlError>;

#[derive(Clone, Copy)]
enum Body {
    Code(Code),
    Server(ServerFunction),
}

/// One overload of a function or an operator.
pub struct Function {
    /// Its spellings, separated by commas.
    names: &'static str,
    params: &'static [Kind],
    /// How many of the last parameters may be left out.
    optional: usize,
    /// Whether the last parameter may be repeated.
    is_variadic: bool,
    result: Kind,
    /// Whether any NULL argument makes the result NULL.
    is_strict: bool,
    volatility: Volatility,
    body: Body,
    cost: Option<CostClass>,
}

/// A strict, immutable function.
const fn define(
    names: &'static str,
    params: &'static [Kind],
    result: Kind,
    code: Code,
) -> Function {
    Function {
        names,
        params,
        optional: 0,
        is_variadic: false,
        result,
        is_strict: true,
        volatility: Volatility::Immutable,
        body: Body::Code(code),
        cost: None,
    }
}

impl Function {
    /// Whether a TOAST pointer tells it all that it needs.
    pub fn needs_only_length(&self) -> bool {
        matches!(self.names, "octet_length" | "pg_column_size")
    }

    const fn optional(self, optional: usize) -> Self {
        Self { optional, ..self }
    }

    const fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }

    const fn sees_nulls(self) -> Self {
        Self { is_strict: false, ..self }
    }

    const fn stable(self) -> Self {
        Self { volatility: Volatility::Stable, ..self }
    }

    const fn volatile(self) -> Self {
        Self { volatility: Volatility::Volatile, ..self }
    }

    const fn costs(self, class: CostClass) -> Self {
        Self { cost: Some(class), ..self }
    }

    /// The function's name, or the operator's symbol: `~~` is `LIKE`.
    pub fn name(&self) -> &'static str {
        self.names.split(',').next().unwrap_or_default()
    }

    pub fn volatility(&self) -> Volatility {
        self.volatility
    }

    /// Unless the table says otherwise, the widest type handled sets the cost.
    pub fn cost(&self) -> CostClass {
        use Kind::{Array, Bytea, Decimal, JsonText, Jsonb, SameJson, Text};
        let kinds = || self.params.iter().chain([&self.result]);
        self.cost.unwrap_or_else(|| {
            if kinds()
                .any(|kind| matches!(kind, Text | Bytea | JsonText | Jsonb | SameJson | Array))
            {
                CostClass::Text
            } else if kinds().any(|kind| *kind == Decimal) {
                CostClass::Numeric
            } else {
                CostClass::Simple
            }
        })
    }

    pub(super) fn result(&self) -> Kind {
        self.result
    }

    /// The parameters of a call with `count` arguments, if it may have that many.
    pub(super) fn params_for(&self, count: usize) -> Option<impl Iterator<Item = Kind>> {
        let (params, declared) = (self.params, self.params.len());
        let fits = count + self.optional >= declared && (count <= declared || self.is_variadic);
        fits.then(|| (0..count).map(move |position| params[position.min(declared - 1)]))
    }

    pub(super) fn node(&'static self, args: Vec<Expr>, types: Vec<Type>) -> Expr {
        match self.body {
            Body::Code(_) => Expr::Call { function: self, args, types: types.into() },
            Body::Server(function) => Expr::Server { function, args },
        }
    }

    pub(super) fn call(
        &self,
        values: &[Value],
        types: &[Type],
        env: &mut dyn Env,
    ) -> Result<Value, SqlError> {
        match self.body {
            _ if self.is_strict && values.iter().any(Value::is_null) => Ok(Value::Null),
            Body::Code(code) => code(&mut Args { values, types, env }),
            Body::Server(function) => env.server(function, values),
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.name(), self.params)
    }
}

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
    let tables = [
        maths::FUNCTIONS,
        strings::FUNCTIONS,
        patterns::FUNCTIONS,
        datetime::FUNCTIONS,
        to_char::FUNCTIONS,
        json::FUNCTIONS,
        arrays::FUNCTIONS,
        system::FUNCTIONS,
    ];
    tables.into_iter().flatten()
}

pub(super) fn named(name: &str) -> impl Iterator<Item = &'static Function> {
    all().filter(move |function| function.names.split(',').any(|spelling| spelling == name))
}

/// How a function falls short of the real one, where it does.
pub(super) fn caveat(name: &str) -> Option<&'static str> {
    Some(match name {
        "setseed" => "has no effect; random() follows the run's seed",
        "hashtext" | "hashtextextended" => "is as uniform as the server's, but has other values",
        "timezone" => "only UTC and numeric offsets are modelled; other zones are taken as UTC",
        _ => return None,
    })
}

/// A call in progress. Binding has given each argument its parameter's type, so an accessor falls
/// back on its default only for an argument that was left out or is NULL.
struct Args<'a> {
    values: &'a [Value],
    types: &'a [Type],
    env: &'a mut dyn Env,
}

impl<'a> Args<'a> {
    fn value(&self, position: usize) -> &'a Value {
        self.values.get(position).unwrap_or(&Value::Null)
    }

    /// The arguments with their types.
    fn typed(&self) -> impl Iterator<Item = (&'a Value, &'a Type)> + use<'a> {
        self.values.iter().zip(self.types)
    }

    /// An integer, or the count that stands for a date, a time or a timestamp.
    fn int(&self, position: usize) -> i64 {
        match self.value(position) {
            Value::Int(int) | Value::Time(int) | Value::Timestamp(int) => *int,
            Value::Date(days) => (*days).into(),
            _ => 0,
        }
    }

    fn float(&self, position: usize) -> f64 {
        self.value(position).as_float().unwrap_or(0.0)
    }

    fn numeric(&self, position: usize) -> Numeric {
        self.value(position).as_numeric().unwrap_or(0.into())
    }

    fn text(&self, position: usize) -> &'a str {
        self.text_or(position, "")
    }

    fn text_or(&self, position: usize, default: &'a str) -> &'a str {
        self.value(position).as_str().unwrap_or(default)
    }

    /// The bytes of a `bytea` or of a string.
    fn bytes(&self, position: usize) -> &'a [u8] {
        if let Value::Bytes(bytes) = self.value(position) {
            bytes
        } else {
            self.text(position).as_bytes()
        }
    }

    fn span(&self, position: usize) -> Interval {
        if let Value::Interval(span) = self.value(position) { *span } else { Interval::default() }
    }

    fn json(&self, position: usize) -> &'a Json {
        if let Value::Jsonb(json) = self.value(position) { json } else { &Json::Null }
    }

    fn elements(&self, position: usize) -> &'a [Value] {
        if let Value::Array(elements) = self.value(position) { elements } else { &[] }
    }

    /// Uniform in `[0, 1)`.
    fn random(&mut self) -> f64 {
        (self.env.random_bits() >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// Refuses to build a value larger than PostgreSQL's limit on one field.
fn check_size(bytes: usize) -> Result<usize, SqlError> {
    let too_large = || SqlError::new(super::ErrorKind::LimitExceeded, "a value would exceed 1 GB");
    if bytes < 1 << 30 { Ok(bytes) } else { Err(too_large()) }
}

fn count(count: usize) -> Result<Value, SqlError> {
    Ok(Value::Int(count as i64))
}
