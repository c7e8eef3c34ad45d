//! Conversions between types, and what a type's modifier does to a value.

use super::{ErrorKind, Interval, Json, Numeric, SqlError, Text, Type, Value, calendar};

/// Where a conversion happens. Each context allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coercion {
    Implicit,
    /// Storing into a column: a string that is too long is an error.
    Assignment,
    /// A written cast: a string that is too long is cut.
    Explicit,
}

impl Type {
    /// The least context in which this type converts to `target`, as in `pg_cast`.
    pub fn coercion_to(&self, target: &Self) -> Option<Coercion> {
        use Coercion::{Assignment, Explicit, Implicit};
        if let (Some(from), Some(to)) = (self.number_rank(), target.number_rank()) {
            return Some(if from <= to { Implicit } else { Assignment });
        }
        Some(match (self, target) {
            (Self::Array(from), Self::Array(to)) => from.coercion_to(to)?,
            _ if self.is_untyped() || self.unmodified() == target.unmodified() => Implicit,
            _ if self.is_string() && target.is_string() => Implicit,
            _ if target.is_string() => Assignment,
            _ if self.is_string() => Explicit,
            (Self::Date | Self::Timestamp(_), _) if target.is_timestamp() => Implicit,
            (_, Self::Date | Self::Time(_) | Self::Timestamp(_)) if self.is_timestamp() => {
                Assignment
            }
            (Self::Time(_), Self::Interval) => Implicit,
            (Self::Interval, Self::Time(_)) => Assignment,
            (Self::Json, Self::Jsonb) | (Self::Jsonb, Self::Json) => Assignment,
            (Self::Bool, Self::Int4) | (Self::Int4 | Self::Number, Self::Bool) => Explicit,
            (Self::Jsonb, _) if target.is_number() || *target == Self::Bool => Explicit,
            _ => return None,
        })
    }

    /// Whether every value of this type is, unchanged, a value of `target`.
    pub fn is_subset_of(&self, target: &Self) -> bool {
        match (self, target) {
            (Self::Int2, Self::Int4) | (Self::Float4, Self::Float8) => true,
            (Self::Int2 | Self::Int4 | Self::Int8, Self::Int8 | Self::Number) => true,
            (_, Self::Text | Self::Varchar(None)) => self.is_string(),
            (Self::Varchar(Some(from)), Self::Varchar(Some(to))) => from <= to,
            (_, Self::Timestamp(None) | Self::TimestampTz(None)) => self.is_timestamp(),
            (Self::Array(from), Self::Array(to)) => from.is_subset_of(to),
            _ => self == target || self.unmodified() == *target,
        }
    }

    /// Converts a value for storing in a column of this type, taking it as a literal would be
    /// taken: text is read, and numbers are rounded and checked.
    #[inline]
    pub fn assign(&self, value: Value) -> Result<Value, SqlError> {
        cast(value, &Self::Variable, self, Coercion::Assignment)
    }

    /// Holds a value of this type's family to the type's range and modifier.
    pub(crate) fn fit(&self, value: Value, coercion: Coercion) -> Result<Value, SqlError> {
        Ok(match (value, self) {
            (Value::Int(int), _) => Value::Int(self.check_int(int)?),
            (Value::Float(float), Self::Float4) => match float as f32 {
                narrow if narrow.is_infinite() && float.is_finite() => {
                    return Err(SqlError::out_of_range(self));
                }
                narrow => Value::Float(narrow.into()),
            },
            (Value::Numeric(numeric), Self::Numeric(Some(precision))) => {
                numeric.fit(*precision)?.into()
            }
            (Value::Text(text), Self::Varchar(_) | Self::Char(_)) => {
                Value::Text(self.fit_text(text, coercion)?)
            }
            (Value::Time(time), Self::Time(digits)) => {
                Value::Time(calendar::round_micros(time, *digits))
            }
            (Value::Timestamp(at), Self::Timestamp(digits) | Self::TimestampTz(digits)) => {
                Value::Timestamp(calendar::round_micros(at, *digits))
            }
            (value, _) => value,
        })
    }

    #[inline]
    pub(crate) fn check_int(&self, int: i64) -> Result<i64, SqlError> {
        let fits = match self {
            Self::Int4 => i32::try_from(int).is_ok(),
            Self::Int2 => i16::try_from(int).is_ok(),
            _ => true,
        };
        if fits { Ok(int) } else { Err(SqlError::out_of_range(self)) }
    }

    fn fit_text(&self, text: Text, coercion: Coercion) -> Result<Text, SqlError> {
        let mut kept = text.as_str();
        if let Self::Varchar(Some(length)) | Self::Char(Some(length)) = self
            && text.len() > *length as usize
            && let Some((end, _)) = text.char_indices().nth(*length as usize)
        {
            if coercion != Coercion::Explicit && text[end..].bytes().any(|byte| byte != b' ') {
                let message = format!("value too long for type {self}");
                return Err(SqlError::new(ErrorKind::StringTooLong, message));
            }
            kept = &text[..end];
        }
        if let Self::Char(_) = self {
            kept = kept.trim_end_matches(' ');
        }
        Ok(if kept.len() == text.len() { text } else { kept.into() })
    }
}

/// Converts a value of type `from` to type `to`.
#[inline]
pub fn cast(value: Value, from: &Type, to: &Type, coercion: Coercion) -> Result<Value, SqlError> {
    match (&value, to) {
        (Value::Int(int), Type::Int2 | Type::Int4 | Type::Int8 | Type::Number) => {
            to.check_int(*int).map(Value::Int)
        }
        _ => cast_any(value, from, to, coercion),
    }
}

fn cast_any(value: Value, from: &Type, to: &Type, coercion: Coercion) -> Result<Value, SqlError> {
    let converted = match (&value, to) {
        (Value::Null, _) | (_, Type::Unknown | Type::Variable) => return Ok(value),
        (Value::Text(_), _) if to.is_string() => value,
        (Value::Text(text), _) => return to.parse_as(text, coercion),
        (Value::Bool(truth), _) if to.is_string() => if *truth { "true" } else { "false" }.into(),
        (Value::Jsonb(_), Type::Json) => from.format(&value).map_or(Value::Null, Value::Text),
        _ if to.is_string() => from.format(&value).map_or(Value::Null, Value::Text),
        (Value::Int(_) | Value::Float(_) | Value::Numeric(_), _) if to.is_number() => {
            convert_number(value, from, to)?
        }
        (Value::Array(elements), Type::Array(element)) => {
            let from = from.element().unwrap_or(&Type::Variable);
            let converted =
                elements.iter().map(|value| cast(value.clone(), from, element, coercion));
            Value::array(converted.collect::<Result<_, _>>()?)
        }
        (Value::Jsonb(json), _) if *to != Type::Jsonb => match &**json {
            Json::Null => Value::Null,
            Json::Bool(truth) if *to == Type::Bool => Value::Bool(*truth),
            Json::Number(number) if to.is_number() => {
                convert_number(number.clone().into(), from, to)?
            }
            _ => return Err(SqlError::invalid_text(to, &json.to_string())),
        },
        (Value::Int(int), Type::Bool) => Value::Bool(*int != 0),
        (Value::Bool(truth), Type::Int4) => Value::Int((*truth).into()),
        (Value::Date(date), _) if to.is_timestamp() => Value::Timestamp(calendar::midnight(*date)),
        (Value::Timestamp(at), Type::Date) => Value::Date(calendar::date_of(*at)),
        (Value::Timestamp(at), Type::Time(_)) => Value::Time(calendar::time_of(*at)),
        (Value::Interval(span), Type::Time(_)) => Value::Time(calendar::time_of(span.micros())),
        (Value::Time(time), Type::Interval) => Value::Interval(Interval::new(0, 0, *time)?),
        (Value::Timestamp(_), Type::Timestamp(_) | Type::TimestampTz(_))
        | (Value::Time(_), Type::Time(_))
        | (Value::Date(_), Type::Date)
        | (Value::Interval(_), Type::Interval)
        | (Value::Bool(_), Type::Bool)
        | (Value::Enum(_), Type::Enum(_))
        | (Value::Bytes(_), Type::Bytea | Type::Inet)
        | (Value::Uuid(_), Type::Uuid)
        | (Value::Jsonb(_), Type::Jsonb) => value,
        _ => return to.parse_as(&value.to_string(), coercion),
    };
    to.fit(converted, coercion)
}

fn convert_number(value: Value, from: &Type, to: &Type) -> Result<Value, SqlError> {
    let out_of_range = || SqlError::out_of_range(to);
    Ok(match (&value, to) {
        (_, Type::Float4 | Type::Float8) => value.as_float().into(),
        (Value::Float(float), Type::Numeric(_) | Type::Number) => {
            let digits = if *from == Type::Float4 { f32::DIGITS } else { f64::DIGITS };
            let numeric = Numeric::from_f64(*float, digits);
            // pgbench prints a whole double without a point, and the server reads an integer.
            let whole = numeric.to_i64().filter(|_| *to == Type::Number && numeric.scale() == 0);
            whole.map_or(numeric.into(), Value::Int)
        }
        (_, Type::Numeric(_) | Type::Number) => value.as_numeric().into(),
        (Value::Float(float), _) => {
            // A variable is written as a numeric literal, whose halves round away from zero.
            let rounded = if from.is_untyped() { float.round() } else { float.round_ties_even() };
            let fits = (i64::MIN as f64..i64::MAX as f64).contains(&rounded);
            Value::Int(fits.then_some(rounded as i64).ok_or_else(out_of_range)?)
        }
        (Value::Numeric(numeric), _) => Value::Int(numeric.to_i64().ok_or_else(out_of_range)?),
        _ => value,
    })
}
