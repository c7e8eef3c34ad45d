//! From values to text, as the server sends them to a client.

use std::fmt::{self, Display, LowerExp, Write};
use std::net::IpAddr;

use super::input::IPV4;
use super::{Text, Type, Value, calendar};

impl Type {
    /// The type's output function; NULL has no text.
    pub fn format(&self, value: &Value) -> Option<Text> {
        match value {
            Value::Null => None,
            Value::Int(int) => Some(itoa::Buffer::new().format(*int).into()),
            Value::Text(text) if self.padding(text) == 0 => Some(text.clone()),
            _ => {
                let mut text = String::with_capacity(40);
                self.write(value, &mut text);
                Some(text.into())
            }
        }
    }

    /// Appends what [`Type::format`] returns.
    pub fn write(&self, value: &Value, out: &mut String) {
        self.try_write(value, out).expect("writing to a string cannot fail");
    }

    /// The spaces that a `char(n)` has lost from the end of `text`.
    #[inline]
    pub(crate) fn padding(&self, text: &str) -> usize {
        let Self::Char(Some(length)) = self else { return 0 };
        let characters = if text.is_ascii() { text.len() } else { text.chars().count() };
        (*length as usize).saturating_sub(characters)
    }

    fn try_write(&self, value: &Value, out: &mut String) -> fmt::Result {
        match (value, self) {
            (Value::Null, _) => Ok(()),
            (Value::Bool(truth), _) => out.write_char(if *truth { 't' } else { 'f' }),
            (Value::Int(int), _) => out.write_str(itoa::Buffer::new().format(*int)),
            (Value::Float(float), Self::Float4) => write_float(*float as f32, 1e6, out),
            (Value::Float(float), _) => write_float(*float, 1e15, out),
            (Value::Numeric(numeric), _) => write!(out, "{numeric}"),
            (Value::Text(text), _) => {
                out.push_str(text);
                out.extend(std::iter::repeat_n(' ', self.padding(text)));
                Ok(())
            }
            (Value::Date(date), _) => calendar::write_date(*date, out),
            (Value::Time(time), _) => calendar::write_clock(time.unsigned_abs(), out),
            (Value::Timestamp(at), Self::Timestamp(_)) => calendar::write_timestamp(*at, "", out),
            (Value::Timestamp(at), _) => calendar::write_timestamp(*at, "+00", out),
            (Value::Interval(interval), _) => write!(out, "{interval}"),
            (Value::Enum(position), Self::Enum(definition)) => {
                out.write_str(definition.labels.get(*position as usize).map_or("", |label| label))
            }
            (Value::Enum(position), _) => write!(out, "{position}"),
            (Value::Bytes(stored), Self::Inet) => write_inet(stored, out),
            (Value::Bytes(bytes), _) => {
                out.push_str("\\x");
                out.extend(hex_digits(bytes));
                Ok(())
            }
            (Value::Uuid(uuid), _) => {
                for (position, digit) in hex_digits(&**uuid).enumerate() {
                    out.extend(matches!(position, 8 | 12 | 16 | 20).then_some('-'));
                    out.push(digit);
                }
                Ok(())
            }
            (Value::Jsonb(json), _) => write!(out, "{json}"),
            (Value::Array(elements), _) => {
                write_array(elements, self.element().unwrap_or(&Self::Variable), out)
            }
        }
    }
}

/// For messages, where the type is not at hand.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Type::Variable.format(self).as_deref().unwrap_or("NULL"))
    }
}

pub(crate) fn hex_digits(bytes: &[u8]) -> impl Iterator<Item = char> {
    bytes.iter().flat_map(|byte| hex_pair(*byte)).map(char::from)
}

#[inline]
pub(crate) fn hex_pair(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|nibble| b"0123456789abcdef"[usize::from(nibble)])
}

/// The shortest text that reads back exactly, with an exponent from `plain_limit` up.
fn write_float<F>(float: F, plain_limit: f64, out: &mut String) -> fmt::Result
where
    F: zmij::Float + LowerExp + Into<f64>,
{
    let wide: f64 = float.into();
    if wide.is_infinite() {
        return out.write_str(if wide < 0.0 { "-Infinity" } else { "Infinity" });
    }
    if wide == 0.0 || wide.is_nan() || (f64::from(1e-4_f32)..plain_limit).contains(&wide.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(float);
        return out.write_str(text.strip_suffix(".0").unwrap_or(text));
    }
    let text = format!("{float:e}");
    let (mantissa, exponent) = text.split_once('e').ok_or(fmt::Error)?;
    write!(out, "{mantissa}e{:+03}", exponent.parse::<i32>().map_err(|_| fmt::Error)?)
}

fn write_inet(stored: &[u8], out: &mut String) -> fmt::Result {
    let [family, mask, octets @ ..] = stored else { return Ok(()) };
    let address = match *family {
        IPV4 => IpAddr::from(<[u8; 4]>::try_from(octets).unwrap_or_default()),
        _ => IpAddr::from(<[u8; 16]>::try_from(octets).unwrap_or_default()),
    };
    write!(out, "{address}")?;
    if usize::from(*mask) == 8 * octets.len() { Ok(()) } else { write!(out, "/{mask}") }
}

fn write_array(elements: &[Value], element_type: &Type, out: &mut String) -> fmt::Result {
    let needs_quotes = |text: &str| {
        let is_special = |c: char| c.is_ascii_whitespace() || "{},\"\\".contains(c);
        text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special)
    };
    out.push('{');
    for (position, element) in elements.iter().enumerate() {
        out.extend((position > 0).then_some(','));
        match element_type.format(element) {
            None => out.push_str("NULL"),
            Some(text) if needs_quotes(&text) => {
                write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))?;
            }
            Some(text) => out.push_str(&text),
        }
    }
    out.write_char('}')
}
