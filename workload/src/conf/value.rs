//! A setting's value, from text and back, with the server's units and rounding.

use std::sync::Arc;

use super::{Definition, Kind, Release};
use crate::Refusal;
use crate::text::parse_bool;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Bool(bool),
    /// In the setting's own unit. Every integer setting fits exactly.
    Number(f64),
    Text(Arc<str>),
}

/// Units and their sizes, largest first.
pub(crate) type Units = &'static [(&'static str, u64)];

pub(super) const BYTES: Units =
    &[("TB", 1 << 40), ("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10), ("B", 1)];
pub(super) const MICROSECONDS: Units = &[
    ("d", 86_400_000_000),
    ("h", 3_600_000_000),
    ("min", 60_000_000),
    ("s", 1_000_000),
    ("ms", 1_000),
    ("us", 1),
];

/// Older or hidden spellings of enum values: the setting, the spelling and what it stands for.
const ALIASES: &[(&str, &str, &str)] = &[
    ("wal_level", "archive", "replica"),
    ("wal_level", "hot_standby", "replica"),
    ("password_encryption", "on", "md5"),
    ("client_min_messages", "debug", "debug2"),
    ("client_min_messages", "info", "notice"),
    ("client_min_messages", "fatal", "error"),
    ("client_min_messages", "panic", "error"),
    ("log_min_messages", "debug", "debug2"),
    ("log_min_error_statement", "debug", "debug2"),
];

impl Definition {
    /// The size of the setting's unit, if it is one of `units`: 8192 for `8kB` among [`BYTES`].
    pub(super) fn unit_size(&self, units: Units) -> Option<u64> {
        let name = self.unit.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let count = self.unit[..self.unit.len() - name.len()].parse().unwrap_or(1);
        units.iter().find(|(unit, _)| *unit == name).map(|(_, size)| count * size)
    }

    fn units(&self) -> Option<(Units, u64)> {
        [BYTES, MICROSECONDS].into_iter().find_map(|units| Some((units, self.unit_size(units)?)))
    }

    pub(super) fn parse(&self, text: &str, release: Release) -> Result<Value, Refusal> {
        match &self.kind {
            Kind::Bool => parse_bool(text.trim())
                .map(Value::Bool)
                .ok_or_else(|| self.invalid(text, "write on or off".to_owned())),
            Kind::Integer { min, max } => {
                let number = self.number(text)?;
                let rounds = release >= Release::V12;
                let number = if rounds { number.round_ties_even() } else { number.trunc() };
                self.within(text, number, *min as f64, *max as f64)
            }
            Kind::Real { min, max } => self.within(text, self.number(text)?, *min, *max),
            Kind::Enum(values) => self.choice(text, values).map(|value| Value::Text(value.into())),
            Kind::Text => Ok(Value::Text(text.into())),
        }
    }

    /// The server minds the case of a unit, which pgsim's own `conf.NAME` does not.
    pub(super) fn check_case(&self, text: &str) -> Result<(), Refusal> {
        let Some((units, _)) = self.units() else { return Ok(()) };
        let written = split_number(text, true).map_or("", |(_, unit)| unit);
        match units.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(written)) {
            Some((unit, _)) if *unit != written => Err(self.invalid(text, format!("write {unit}"))),
            _ => Ok(()),
        }
    }

    /// Prints as `SHOW` does: in the largest unit that leaves a whole number.
    pub(super) fn show(&self, value: &Value) -> String {
        match (value, self.units()) {
            (Value::Bool(on), _) => if *on { "on" } else { "off" }.to_owned(),
            (Value::Text(text), _) => text.to_string(),
            (&Value::Number(number), Some((units, own))) if number > 0.0 => {
                let amounts =
                    units.iter().map(|&(unit, size)| (number * own as f64 / size as f64, unit));
                match amounts.into_iter().find(|(amount, _)| amount.fract() == 0.0) {
                    Some((amount, unit)) => format!("{amount}{unit}"),
                    None => format!("{number}{}", self.unit),
                }
            }
            (Value::Number(number), _) if number.abs() >= 1e15 => format!("{number:e}"),
            (Value::Number(number), _) => number.to_string(),
        }
    }

    fn invalid(&self, text: &str, remedy: String) -> Refusal {
        Refusal::new(format!("\"{text}\" is not a valid value for {}", self.name), remedy)
    }

    fn within(&self, text: &str, number: f64, min: f64, max: f64) -> Result<Value, Refusal> {
        if (min..=max).contains(&number) {
            return Ok(Value::Number(number));
        }
        let [min, max] = [min, max].map(|limit| self.show(&Value::Number(limit)));
        Err(self.invalid(text, format!("its range is {min} to {max}")))
    }

    /// The amount that `text` gives, in the setting's own unit.
    fn number(&self, text: &str) -> Result<f64, Refusal> {
        let is_integer = matches!(self.kind, Kind::Integer { .. });
        let (number, unit) = split_number(text, is_integer)
            .ok_or_else(|| self.invalid(text, "write a number".to_owned()))?;
        if unit.is_empty() {
            return Ok(number);
        }
        let (units, own) =
            self.units().ok_or_else(|| self.invalid(text, "write a number alone".to_owned()))?;
        Ok(number * size_of_unit(unit, units)? as f64 / own as f64)
    }

    fn choice(&self, text: &str, values: &[&'static str]) -> Result<&'static str, Refusal> {
        let listed = |name: &str| values.iter().copied().find(|it| it.eq_ignore_ascii_case(name));
        let lower = text.trim().to_ascii_lowercase();
        let name = match lower.as_str() {
            "true" | "yes" | "1" => "on",
            "false" | "no" | "0" => "off",
            other => other,
        };
        let alias = ALIASES.iter().find(|it| (it.0, it.1) == (self.name, name));
        listed(name).or_else(|| listed(alias?.2)).ok_or_else(|| {
            let nearest = Refusal::unknown("value", text, values).remedy;
            self.invalid(text, format!("{nearest}; the choices are {}", values.join(", ")))
        })
    }
}

/// Units are matched in any case, since no two differ in case alone.
pub(crate) fn size_of_unit(name: &str, units: Units) -> Result<u64, Refusal> {
    let found = units.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(name));
    found.map(|(_, size)| *size).ok_or_else(|| {
        let names = || units.iter().map(|(unit, _)| *unit);
        let mut refusal = Refusal::unknown("unit", name, names());
        refusal.remedy += &format!("; the units are {}", names().collect::<Vec<_>>().join(", "));
        refusal
    })
}

/// A number and the unit after it. As in C, an integer may be hexadecimal or octal.
pub(crate) fn split_number(text: &str, is_integer: bool) -> Option<(f64, &str)> {
    let text = text.trim();
    if let Some(digits) = text.strip_prefix("0x").filter(|_| is_integer) {
        let end = digits.find(|digit: char| !digit.is_ascii_hexdigit()).unwrap_or(digits.len());
        return Some((u32::from_str_radix(&digits[..end], 16).ok()?.into(), digits[end..].trim()));
    }
    let digits = text.trim_end_matches(char::is_alphabetic);
    let (digits, unit) = (digits.trim_end(), &text[digits.len()..]);
    let is_octal = is_integer && digits.starts_with('0') && !digits.contains(['.', 'e', 'E']);
    let number =
        if is_octal { u32::from_str_radix(digits, 8).ok()?.into() } else { digits.parse().ok()? };
    Some((number, unit))
}
