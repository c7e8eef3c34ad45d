//! One SQL value, and the order of values.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::calendar::midnight;
use super::numeric::hash_number;
use super::{Interval, Json, Numeric};

/// A shared string behind one thin pointer.
pub type Text = arcstr::ArcStr;

/// A value of any type. `==`, `Ord` and `Hash` follow [`Value::compare`], as grouping does.
#[derive(Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// An integer of any width.
    Int(i64),
    /// A `double precision`, or a `real` widened.
    Float(f64),
    /// Days since 2000-01-01.
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since 2000-01-01 00:00 UTC, with or without time zone.
    Timestamp(i64),
    Interval(Interval),
    /// The label's position in its type.
    Enum(u32),
    /// `text`, `varchar`, `json`, and `char(n)` without its trailing spaces.
    Text(Text),
    /// `bytea`, and `inet` as it is stored.
    Bytes(Arc<Vec<u8>>),
    Uuid(Arc<[u8; 16]>),
    Jsonb(Arc<Json>),
    Array(Arc<Vec<Value>>),
    Numeric(Numeric),
}

const _: () = assert!(size_of::<Value>() == 16);

impl Value {
    pub fn text(text: impl Into<Text>) -> Self {
        Self::Text(text.into())
    }

    pub fn array(elements: Vec<Value>) -> Self {
        Self::Array(Arc::new(elements))
    }

    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self::Bytes(Arc::new(bytes))
    }

    /// An assignment that spares the commonest values the call to be dropped.
    #[inline(always)]
    pub fn set(&mut self, value: Self) {
        match self {
            Self::Null | Self::Int(_) => std::mem::forget(std::mem::replace(self, value)),
            _ => *self = value,
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(int) = self { Some(*int) } else { None }
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Any number, as the nearest float.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(*float),
            Self::Int(int) => Some(*int as f64),
            Self::Numeric(numeric) => Some(numeric.to_f64()),
            _ => None,
        }
    }

    /// Any number, as a numeric.
    pub fn as_numeric(&self) -> Option<Numeric> {
        match self {
            Self::Numeric(numeric) => Some(numeric.clone()),
            Self::Int(int) => Some(Numeric::from(*int)),
            Self::Float(float) => Some(Numeric::from_f64(*float, f64::DIGITS)),
            _ => None,
        }
    }

    /// The order of B-tree keys and sorts: NULL last, text by its bytes, NaN above every number.
    /// Numbers of different families compare by value, as do dates with timestamps.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            _ => self.compare_any(other),
        }
    }

    fn compare_any(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.as_bytes().cmp(b.as_bytes()),
            (Self::Timestamp(a), Self::Timestamp(b)) | (Self::Time(a), Self::Time(b)) => a.cmp(b),
            (Self::Uuid(a), Self::Uuid(b)) => {
                u128::from_be_bytes(**a).cmp(&u128::from_be_bytes(**b))
            }
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            (Self::Date(a), Self::Timestamp(b)) => midnight(*a).cmp(b),
            (Self::Timestamp(a), Self::Date(b)) => a.cmp(&midnight(*b)),
            (Self::Enum(a), Self::Enum(b)) => a.cmp(b),
            (Self::Numeric(a), Self::Numeric(b)) => a.cmp(b),
            (Self::Numeric(a), Self::Int(b)) => a.cmp(&Numeric::from(*b)),
            (Self::Int(a), Self::Numeric(b)) => Numeric::from(*a).cmp(b),
            (Self::Interval(a), Self::Interval(b)) => a.span().cmp(&b.span()),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Jsonb(a), Self::Jsonb(b)) => a.cmp(b),
            (Self::Array(a), Self::Array(b)) => a.cmp(b),
            _ => match (self.as_float(), other.as_float()) {
                (Some(a), Some(b)) => a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan())),
                _ => self.family().cmp(&other.family()),
            },
        }
    }

    /// Keeps the order total across values that SQL would never compare.
    fn family(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Int(_) | Self::Float(_) | Self::Numeric(_) => 1,
            Self::Date(_) => 2,
            Self::Timestamp(_) => 3,
            Self::Time(_) => 4,
            Self::Interval(_) => 5,
            Self::Enum(_) => 6,
            Self::Text(_) => 7,
            Self::Bytes(_) => 8,
            Self::Uuid(_) => 9,
            Self::Jsonb(_) => 10,
            Self::Array(_) => 11,
            Self::Null => 12,
        }
    }

    /// Whether two values of one column are stored as the same bytes, which is how HOT decides
    /// that the column is unchanged. `1.0` and `1.00` are equal but not identical.
    #[inline]
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            _ => self.is_identical_any(other),
        }
    }

    fn is_identical_any(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Numeric(a), Self::Numeric(b)) => a.is_identical(b),
            (Self::Interval(a), Self::Interval(b)) => a == b,
            (Self::Jsonb(a), Self::Jsonb(b)) => Arc::ptr_eq(a, b) || a.is_identical(b),
            (Self::Array(a), Self::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_identical(b))
            }
            _ => self.compare_any(other).is_eq(),
        }
    }

    /// Where a value that can be wide is in memory, which its clones share.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.as_ptr().addr()),
            Self::Bytes(bytes) => Some(Arc::as_ptr(bytes).addr()),
            Self::Jsonb(json) => Some(Arc::as_ptr(json).addr()),
            Self::Array(elements) => Some(Arc::as_ptr(elements).addr()),
            _ => None,
        }
    }

    /// Whether one was passed along as the other, as opposed to being worked out again.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        self.address() == other.address() && (self.address().is_some() || self.is_identical(other))
    }

    /// A copy with an [address](Self::address) of its own.
    #[must_use]
    pub fn unshared(&self) -> Self {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Bytes(bytes) => Self::bytes(bytes.to_vec()),
            Self::Jsonb(json) => Json::clone(json).into(),
            Self::Array(elements) => Self::array(elements.to_vec()),
            _ => self.clone(),
        }
    }

    fn clone_any(&self) -> Self {
        match self {
            Self::Null => Self::Null,
            Self::Bool(truth) => Self::Bool(*truth),
            Self::Int(int) => Self::Int(*int),
            Self::Float(float) => Self::Float(*float),
            Self::Date(days) => Self::Date(*days),
            Self::Time(micros) => Self::Time(*micros),
            Self::Timestamp(micros) => Self::Timestamp(*micros),
            Self::Interval(interval) => Self::Interval(*interval),
            Self::Enum(position) => Self::Enum(*position),
            Self::Text(text) => Self::Text(text.clone()),
            Self::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Self::Uuid(uuid) => Self::Uuid(uuid.clone()),
            Self::Jsonb(json) => Self::Jsonb(json.clone()),
            Self::Array(elements) => Self::Array(elements.clone()),
            Self::Numeric(numeric) => Self::Numeric(numeric.clone()),
        }
    }
}

/// Written out so that copying an integer is inlined, where the derived code is one call for all.
impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        if let Self::Int(int) = self { Self::Int(*int) } else { self.clone_any() }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.set(source.clone());
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.compare(other).is_eq()
    }
}

impl Eq for Value {}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.compare(other)
    }
}

/// It also chooses the hash partition of a value that PostgreSQL's own hash is not modelled for.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => {}
            Self::Bool(truth) => truth.hash(state),
            Self::Int(int) => hash_number(*int as f64, state),
            Self::Float(float) => hash_number(*float, state),
            Self::Numeric(numeric) => numeric.hash(state),
            Self::Date(days) => midnight(*days).hash(state),
            Self::Time(micros) | Self::Timestamp(micros) => micros.hash(state),
            Self::Interval(interval) => interval.span().hash(state),
            Self::Enum(position) => position.hash(state),
            Self::Text(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::Uuid(uuid) => uuid.hash(state),
            Self::Jsonb(json) => json.hash(state),
            Self::Array(elements) => elements.hash(state),
        }
    }
}

impl From<i64> for Value {
    fn from(int: i64) -> Self {
        Self::Int(int)
    }
}

impl From<f64> for Value {
    fn from(float: f64) -> Self {
        Self::Float(float)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<Numeric> for Value {
    fn from(numeric: Numeric) -> Self {
        Self::Numeric(numeric)
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        Self::Jsonb(Arc::new(json))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
