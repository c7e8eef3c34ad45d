//! Data types, with every spelling of one type resolved to one variant.

use super::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    /// Precision and scale, when given; `numeric(p)` has scale 0.
    Numeric(Option<(u16, i16)>),
    Text,
    /// The limit is in characters.
    Varchar(Option<u32>),
    /// Padded with blanks to the length. A bare `char` has length 1, a bare `bpchar` has none.
    Char(Option<u32>),
    Bytea,
    Uuid,
    Date,
    /// Here and in the timestamps, the digits kept after the second, when given.
    Time(Option<u8>),
    TimeTz(Option<u8>),
    Timestamp(Option<u8>),
    TimestampTz(Option<u8>),
    Interval,
    Json,
    Jsonb,
    /// An array of any number of dimensions; the element is never itself an array.
    Array(Box<Type>),
    /// An enum, a domain, or a built-in type that is not listed above (`regclass`, `oid`, `inet`,
    /// `money`, `tsvector`...). Modifiers and a `pg_catalog` schema are dropped.
    Named(Name),
}
