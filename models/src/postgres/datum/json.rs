//! JSON documents as `jsonb` holds them.

use std::fmt::{self, Write};

use super::{ErrorKind, Numeric, SqlError, Text, Type, Value};

/// Documents are walked recursively, so their depth is bounded.
pub(super) const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Json {
    Null,
    String(Text),
    Number(Numeric),
    Bool(bool),
    Array(Vec<Json>),
    /// In stored order, shorter keys first; build it with [`Json::object`].
    Object(Vec<(Text, Json)>),
}

impl Json {
    /// Of members with the same key, the last wins.
    pub fn object(mut members: Vec<(Text, Json)>) -> Self {
        members.reverse();
        members.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        members.dedup_by(|(a, _), (b, _)| a == b);
        Self::Object(members)
    }

    /// Follows `to_jsonb`.
    pub fn from_value(value: &Value, ty: &Type) -> Result<Self, SqlError> {
        let as_string = || ty.format(value).unwrap_or_default();
        Ok(match (value, ty) {
            (Value::Null, _) => Self::Null,
            (Value::Bool(truth), _) => Self::Bool(*truth),
            (Value::Int(int), _) => Self::Number((*int).into()),
            (Value::Float(_) | Value::Numeric(_), _) => match Numeric::parse(&as_string()) {
                Some(number) if number.special().is_none() => Self::Number(number),
                _ => Self::String(as_string()),
            },
            (Value::Jsonb(json), _) => Json::clone(json),
            (Value::Text(text), Type::Json) => Self::parse(text)?,
            (Value::Array(elements), _) => {
                let element_type = ty.element().unwrap_or(&Type::Variable);
                let converted =
                    elements.iter().map(|element| Self::from_value(element, element_type));
                Self::Array(converted.collect::<Result<_, _>>()?)
            }
            (Value::Timestamp(_), _) => {
                Self::String(as_string().replace(' ', "T").replace("+00", "+00:00").into())
            }
            _ => Self::String(as_string()),
        })
    }

    /// Makes a value of a document that may have grown deeper than its parts.
    pub fn into_value(self) -> Result<Value, SqlError> {
        if self.depth() > MAX_DEPTH { Err(too_deep()) } else { Ok(self.into()) }
    }

    fn depth(&self) -> usize {
        1 + self.children().map(Self::depth).max().unwrap_or(0)
    }

    /// An array's elements, or an object's values.
    pub fn children(&self) -> impl Iterator<Item = &Json> {
        let (elements, members): (&[_], &[_]) = match self {
            Self::Array(elements) => (elements, &[]),
            Self::Object(members) => (&[], members),
            _ => (&[], &[]),
        };
        elements.iter().chain(members.iter().map(|(_, value)| value))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::String(_) => "string",
            Self::Number(_) => "number",
            Self::Bool(_) => "boolean",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    pub fn member(&self, key: &str) -> Option<&Json> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The `@>` operator.
    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(elements), scalar) if scalar.is_scalar() => elements.contains(scalar),
            _ => self.contains_alike(other),
        }
    }

    fn contains_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(_), Self::Object(wanted)) => wanted
                .iter()
                .all(|(key, value)| self.member(key).is_some_and(|own| own.contains_alike(value))),
            (Self::Array(elements), Self::Array(wanted)) => {
                wanted.iter().all(|value| elements.iter().any(|own| own.contains_alike(value)))
            }
            _ => self == other,
        }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub(super) fn is_identical(&self, other: &Self) -> bool {
        self == other && self.has_scales_of(other)
    }

    fn has_scales_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.scale() == b.scale(),
            _ => self.children().zip(other.children()).all(|(a, b)| a.has_scales_of(b)),
        }
    }
}

pub(super) fn too_deep() -> SqlError {
    SqlError::new(ErrorKind::LimitExceeded, format!("JSON is nested more than {MAX_DEPTH} deep"))
}

fn write_string(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}"),
            '\n' => f.write_str("\\n"),
            '\r' => f.write_str("\\r"),
            '\t' => f.write_str("\\t"),
            '\u{8}' => f.write_str("\\b"),
            '\u{c}' => f.write_str("\\f"),
            ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        }?;
    }
    f.write_char('"')
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position: usize| if position == 0 { "" } else { ", " };
        match self {
            Self::Null => f.write_str("null"),
            Self::String(text) => write_string(text, f),
            Self::Number(number) => number.fmt(f),
            Self::Bool(truth) => truth.fmt(f),
            Self::Array(elements) => {
                f.write_char('[')?;
                for (position, element) in elements.iter().enumerate() {
                    write!(f, "{}{element}", comma(position))?;
                }
                f.write_char(']')
            }
            Self::Object(members) => {
                f.write_char('{')?;
                for (position, (key, value)) in members.iter().enumerate() {
                    f.write_str(comma(position))?;
                    write_string(key, f)?;
                    write!(f, ": {value}")?;
                }
                f.write_char('}')
            }
        }
    }
}
