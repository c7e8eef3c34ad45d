//! SQL values, their types, and the bytes they take in a tuple.
//!
//! A [`Value`] is sixteen bytes and knows only its family: every integer is an `i64`, and a
//! `char(n)` has no padding. The [`Type`] beside it supplies the rest, so whatever depends on width
//! or modifiers (input, output, casts, [`layout`]) takes both.
//!
//! ```
//! use pgsim_models::postgres::datum::{Type, Value, layout};
//!
//! let types = [Type::Int4, Type::Int8, Type::Char(Some(10))];
//! let row = [Value::Int(1), Value::Int(2), types[2].parse("abc")?];
//! // A header, 4 bytes, 4 of padding, 8 bytes, then a length byte and ten characters.
//! assert_eq!(layout::heap_tuple_len(&types, &row), 24 + 4 + 4 + 8 + 11);
//! # Ok::<(), pgsim_models::postgres::datum::SqlError>(())
//! ```
//!
//! Left out: time zones other than UTC, collations other than C, and arrays of more than one
//! dimension.

pub mod calendar;
mod cast;
mod error;
mod input;
mod interval;
mod json;
mod json_reader;
pub mod layout;
mod numeric;
mod output;
mod types;
mod value;

pub use cast::{Coercion, cast};
pub use error::{ErrorKind, SqlError};
pub use interval::Interval;
pub use json::Json;
pub use numeric::{Numeric, Rounding};
pub(crate) use output::{hex_digits, hex_pair};
pub use types::{EnumType, Precision, Storage, Type};
pub use value::{Text, Value};
