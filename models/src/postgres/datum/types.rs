//! SQL types and what `pg_type` says of each.

use std::fmt;
use std::sync::Arc;

use super::{Text, Value};

/// The modifier of `numeric(digits, scale)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precision {
    pub digits: u16,
    pub scale: i16,
}

/// A type made by `CREATE TYPE .. AS ENUM`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnumType {
    pub name: String,
    pub labels: Vec<Text>,
}

/// What TOAST may do with a column, as in `pg_type.typstorage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Plain,
    Main,
    External,
    Extended,
}

/// A type with its modifier, `None` where it has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric(Option<Precision>),
    Text,
    Varchar(Option<u32>),
    Char(Option<u32>),
    Bytea,
    Uuid,
    Inet,
    Date,
    /// The modifier counts the digits kept of a second, here and in timestamps.
    Time(Option<u8>),
    Timestamp(Option<u8>),
    TimestampTz(Option<u8>),
    Interval,
    Json,
    Jsonb,
    Array(Arc<Type>),
    Enum(Arc<EnumType>),
    /// A quoted literal or NULL that has not yet met the context that gives it a type.
    Unknown,
    /// A pgbench variable: whatever it holds when the statement runs.
    Variable,
    /// Arithmetic on a pgbench variable: an integer or a numeric, as the variable turns out.
    Number,
}

impl Type {
    pub const NUMERIC: Self = Self::Numeric(None);
    pub const TIMESTAMP: Self = Self::Timestamp(None);
    pub const TIMESTAMPTZ: Self = Self::TimestampTz(None);

    pub fn array_of(element: Self) -> Self {
        Self::Array(Arc::new(element))
    }

    /// The type that `value` would have if it were written as a literal.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null | Value::Text(_) => Self::Text,
            Value::Bool(_) => Self::Bool,
            Value::Int(int) if i32::try_from(*int).is_err() => Self::Int8,
            Value::Int(_) | Value::Enum(_) => Self::Int4,
            Value::Float(_) => Self::Float8,
            Value::Numeric(_) => Self::NUMERIC,
            Value::Date(_) => Self::Date,
            Value::Time(_) => Self::Time(None),
            Value::Timestamp(_) => Self::TIMESTAMPTZ,
            Value::Interval(_) => Self::Interval,
            Value::Bytes(_) => Self::Bytea,
            Value::Uuid(_) => Self::Uuid,
            Value::Jsonb(_) => Self::Jsonb,
            Value::Array(elements) => {
                let first = elements.iter().find(|element| !element.is_null());
                Self::array_of(first.map_or(Self::Text, Self::of))
            }
        }
    }

    /// Bytes per value, or `None` for a varlena.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Bool => Some(1),
            Self::Int2 => Some(2),
            Self::Int4 | Self::Float4 | Self::Date | Self::Enum(_) => Some(4),
            Self::Int8 | Self::Float8 | Self::Time(_) => Some(8),
            Self::Timestamp(_) | Self::TimestampTz(_) => Some(8),
            Self::Uuid | Self::Interval => Some(16),
            _ => None,
        }
    }

    /// In bytes. A varlena short enough for a one-byte header is not aligned at all.
    #[inline]
    pub fn alignment(&self) -> usize {
        match self {
            Self::Uuid => 1,
            Self::Array(element) if element.width() == Some(8) || **element == Self::Interval => 8,
            _ => self.width().map_or(4, |width| width.min(8)),
        }
    }

    pub fn storage(&self) -> Storage {
        match self {
            Self::Numeric(_) | Self::Inet => Storage::Main,
            _ if self.width().is_some() => Storage::Plain,
            _ => Storage::Extended,
        }
    }

    /// Whether equal values are always the same bytes, without which a B-tree cannot deduplicate.
    pub fn has_equal_images(&self) -> bool {
        let is_float = matches!(self, Self::Float4 | Self::Float8);
        let is_container = matches!(self, Self::Json | Self::Jsonb | Self::Array(_));
        !(is_float || is_container || matches!(self, Self::Numeric(_) | Self::Interval))
    }

    /// The least and greatest value of an integer type.
    #[inline]
    pub fn integer_range(&self) -> Option<(i64, i64)> {
        match self {
            Self::Int2 => Some((i16::MIN.into(), i16::MAX.into())),
            Self::Int4 => Some((i32::MIN.into(), i32::MAX.into())),
            Self::Int8 => Some((i64::MIN, i64::MAX)),
            _ => None,
        }
    }

    pub fn is_integer(&self) -> bool {
        self.integer_range().is_some()
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float4 | Self::Float8)
    }

    pub fn is_number(&self) -> bool {
        self.number_rank().is_some()
    }

    /// A number converts implicitly to any type of a higher rank.
    pub(crate) fn number_rank(&self) -> Option<u8> {
        match self {
            Self::Int2 => Some(0),
            Self::Int4 => Some(1),
            Self::Int8 => Some(2),
            Self::Number => Some(3),
            Self::Numeric(_) => Some(4),
            Self::Float4 => Some(5),
            Self::Float8 => Some(6),
            _ => None,
        }
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::Text | Self::Varchar(_) | Self::Char(_))
    }

    pub fn is_timestamp(&self) -> bool {
        matches!(self, Self::Timestamp(_) | Self::TimestampTz(_))
    }

    /// Whether the context has yet to choose the type.
    pub fn is_untyped(&self) -> bool {
        matches!(self, Self::Unknown | Self::Variable)
    }

    pub fn element(&self) -> Option<&Self> {
        if let Self::Array(element) = self { Some(element) } else { None }
    }

    /// The type without its modifier.
    #[must_use]
    pub fn unmodified(&self) -> Self {
        match self {
            Self::Numeric(_) => Self::NUMERIC,
            Self::Varchar(_) => Self::Varchar(None),
            Self::Char(_) => Self::Char(None),
            Self::Time(_) => Self::Time(None),
            Self::Timestamp(_) => Self::TIMESTAMP,
            Self::TimestampTz(_) => Self::TIMESTAMPTZ,
            Self::Array(element) => Self::array_of(element.unmodified()),
            other => other.clone(),
        }
    }

    /// The type of a column that `CREATE TABLE AS` makes from an expression of this type.
    #[must_use]
    pub fn for_column(&self) -> Self {
        match self {
            Self::Unknown => Self::Text,
            Self::Variable | Self::Number => Self::Int4,
            other => other.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Numeric(Some(Precision { digits, scale })) => {
                return write!(f, "numeric({digits},{scale})");
            }
            Self::Varchar(Some(length)) => return write!(f, "character varying({length})"),
            Self::Char(Some(length)) => return write!(f, "character({length})"),
            Self::Array(element) => return write!(f, "{element}[]"),
            Self::Enum(definition) => &definition.name,
            Self::Bool => "boolean",
            Self::Int2 => "smallint",
            Self::Int4 => "integer",
            Self::Int8 => "bigint",
            Self::Float4 => "real",
            Self::Float8 => "double precision",
            Self::Numeric(None) => "numeric",
            Self::Text => "text",
            Self::Varchar(None) => "character varying",
            Self::Char(None) => "character",
            Self::Bytea => "bytea",
            Self::Uuid => "uuid",
            Self::Inet => "inet",
            Self::Date => "date",
            Self::Time(_) => "time without time zone",
            Self::Timestamp(_) => "timestamp without time zone",
            Self::TimestampTz(_) => "timestamp with time zone",
            Self::Interval => "interval",
            Self::Json => "json",
            Self::Jsonb => "jsonb",
            Self::Unknown => "unknown",
            Self::Variable => "variable",
            Self::Number => "number",
        };
        f.write_str(name)
    }
}
