//! From text to values: literals, COPY data and pgbench's variables.

use std::net::IpAddr;
use std::num::IntErrorKind;
use std::sync::Arc;

use super::{Coercion, Interval, Json, Numeric, SqlError, Type, Value, calendar};

/// The first stored byte of an `inet`.
pub(super) const IPV4: u8 = 2;
const IPV6: u8 = 3;

impl Type {
    /// The type's input function, with its modifier applied as in an assignment.
    pub fn parse(&self, text: &str) -> Result<Value, SqlError> {
        self.parse_as(text, Coercion::Assignment)
    }

    pub(super) fn parse_as(&self, text: &str, coercion: Coercion) -> Result<Value, SqlError> {
        let trimmed = text.trim_ascii();
        let local_timestamp = || calendar::parse_timestamp(trimmed).map(|(local, _)| local);
        let value = match self {
            Self::Int2 | Self::Int4 | Self::Int8 => match trimmed.parse() {
                Ok(int) => Some(Value::Int(int)),
                Err(error) => match error.kind() {
                    IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
                        return Err(SqlError::out_of_range(self));
                    }
                    _ => None,
                },
            },
            Self::Text | Self::Varchar(_) | Self::Char(_) => Some(text.into()),
            Self::Unknown | Self::Variable => Some(text.into()),
            Self::Bool => parse_bool(trimmed).map(Value::Bool),
            Self::Float4 | Self::Float8 => match trimmed.parse::<f64>() {
                Ok(float)
                    if float.is_infinite() && trimmed.contains(|c: char| c.is_ascii_digit()) =>
                {
                    return Err(SqlError::out_of_range(self));
                }
                float => float.ok().map(Value::Float),
            },
            Self::Numeric(_) => Numeric::parse(trimmed).map(Value::Numeric),
            Self::Number => {
                let int = trimmed.parse().ok().map(Value::Int);
                int.or_else(|| Numeric::parse(trimmed).map(Value::Numeric))
            }
            Self::Bytea => parse_bytea(text).map(Value::bytes),
            Self::Uuid => parse_uuid(trimmed).map(|uuid| Value::Uuid(Arc::new(uuid))),
            Self::Inet => parse_inet(trimmed).map(Value::bytes),
            Self::Date => local_timestamp().map(|local| Value::Date(calendar::date_of(local))),
            Self::Time(_) => {
                let time = calendar::parse_time(trimmed).filter(|_| trimmed.contains(':'));
                let time = time.map(|(time, _)| time);
                time.or_else(|| local_timestamp().map(calendar::time_of)).map(Value::Time)
            }
            Self::Timestamp(_) => local_timestamp().map(Value::Timestamp),
            Self::TimestampTz(_) => calendar::parse_timestamp(trimmed)
                .map(|(local, offset)| Value::Timestamp(local.saturating_sub(offset))),
            Self::Interval => Interval::parse(trimmed).map(Value::Interval),
            Self::Json => Json::parse(text).map(|_| Some(text.into()))?,
            Self::Jsonb => Some(Json::parse(text)?.into()),
            Self::Enum(definition) => {
                let position = definition.labels.iter().position(|label| label == text);
                position.map(|position| Value::Enum(position as u32))
            }
            Self::Array(element) => return parse_array(trimmed, element, coercion),
        };
        self.fit(value.ok_or_else(|| SqlError::invalid_text(self, text))?, coercion)
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    let abbreviates =
        |word: &str| word.get(..text.len()).is_some_and(|s| s.eq_ignore_ascii_case(text));
    let is_true = ["true", "yes", "on", "1"].into_iter().any(abbreviates);
    let is_false = ["false", "no", "off", "0"].into_iter().any(abbreviates);
    (is_true != is_false).then_some(is_true)
}

fn parse_bytea(text: &str) -> Option<Vec<u8>> {
    if let Some(hex) = text.strip_prefix("\\x") {
        let mut digits = hex.chars().filter(|c| !c.is_ascii_whitespace());
        let next_byte = || {
            let high = digits.next()?;
            Some(
                digits
                    .next()
                    .and_then(|low| Some((high.to_digit(16)? << 4 | low.to_digit(16)?) as u8)),
            )
        };
        return std::iter::from_fn(next_byte).collect();
    }
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', ..] => return None,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn parse_uuid(text: &str) -> Option<[u8; 16]> {
    let bare = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
    let (mut bits, mut count) = (0_u128, 0);
    for digit in bare.chars().filter(|c| *c != '-') {
        (bits, count) = (bits << 4 | u128::from(digit.to_digit(16)?), count + 1);
    }
    (count == 32).then_some(bits.to_be_bytes())
}

/// The stored form: family, mask length, address.
fn parse_inet(text: &str) -> Option<Vec<u8>> {
    let (address, mask) = text.split_once('/').map_or((text, None), |(a, mask)| (a, Some(mask)));
    let (family, octets) = match address.parse().ok()? {
        IpAddr::V4(address) => (IPV4, address.octets().to_vec()),
        IpAddr::V6(address) => (IPV6, address.octets().to_vec()),
    };
    let all = 8 * octets.len() as u8;
    let mask = mask.map_or(Some(all), |mask| mask.parse().ok()).filter(|mask| *mask <= all)?;
    Some([vec![family, mask], octets].concat())
}

fn parse_array(text: &str, element: &Type, coercion: Coercion) -> Result<Value, SqlError> {
    let malformed = || SqlError::invalid_text(format_args!("{element}[]"), text);
    let inner = text.strip_prefix('{').and_then(|text| text.strip_suffix('}'));
    let mut rest = inner.ok_or_else(malformed)?.trim_ascii();
    let mut elements = Vec::new();
    while !rest.is_empty() {
        if rest.starts_with('{') {
            return Err(SqlError::not_supported("an array of more than one dimension"));
        }
        let (item, after) = split_element(rest).ok_or_else(malformed)?;
        let is_null = !rest.starts_with('"') && item.eq_ignore_ascii_case("null");
        elements.push(if is_null { Value::Null } else { element.parse_as(&item, coercion)? });
        rest = after.trim_ascii_start();
    }
    Ok(Value::array(elements))
}

/// The first element without its quotes and escapes, and what follows its comma.
fn split_element(text: &str) -> Option<(String, &str)> {
    let (mut item, mut significant, mut is_quoted) = (String::new(), 0, false);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            ',' if !is_quoted => break,
            '"' => is_quoted = !is_quoted,
            '\\' => item.push(chars.next()?),
            _ => item.push(c),
        }
        if !c.is_ascii_whitespace() {
            significant = item.len();
        }
    }
    item.truncate(significant);
    (!is_quoted && !text.starts_with(',')).then_some((item, chars.as_str()))
}
