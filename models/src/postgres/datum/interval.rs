//! Spans of time, in which months, days and microseconds are kept apart.

use std::fmt;

use chrono::Months;

use super::SqlError;
use super::calendar::{
    self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND,
};

const DAYS_PER_MONTH: i64 = 30;

/// Packed, and limited to 2,730 years' worth of months, so that it fits inside a `Value`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, packed(2))]
pub struct Interval {
    months: i16,
    days: i32,
    micros: i64,
}

fn overflow() -> SqlError {
    SqlError::out_of_range("interval")
}

impl Interval {
    pub fn new(months: i64, days: i64, micros: i64) -> Result<Self, SqlError> {
        let months = months.try_into().map_err(|_| overflow())?;
        Ok(Self { months, days: days.try_into().map_err(|_| overflow())?, micros })
    }

    /// The difference of two timestamps: whole days, then the rest.
    pub fn between(later: i64, earlier: i64) -> Result<Self, SqlError> {
        let micros = later.checked_sub(earlier).ok_or_else(overflow)?;
        Self::new(0, micros / MICROS_PER_DAY, micros % MICROS_PER_DAY)
    }

    /// One of the unit that `name` spells in any of its accepted ways.
    pub fn unit(name: &str) -> Option<Self> {
        let (months, days, micros) = match name {
            "us" | "usec" | "usecs" | "microsecond" | "microseconds" => (0, 0, 1),
            "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => (0, 0, 1000),
            "s" | "sec" | "secs" | "second" | "seconds" => (0, 0, MICROS_PER_SECOND),
            "m" | "min" | "mins" | "minute" | "minutes" => (0, 0, MICROS_PER_MINUTE),
            "h" | "hr" | "hrs" | "hour" | "hours" => (0, 0, MICROS_PER_HOUR),
            "d" | "day" | "days" => (0, 1, 0),
            "w" | "week" | "weeks" => (0, 7, 0),
            "mon" | "mons" | "month" | "months" => (1, 0, 0),
            "quarter" => (3, 0, 0),
            "y" | "yr" | "yrs" | "year" | "years" => (12, 0, 0),
            "decade" | "decades" => (120, 0, 0),
            "century" | "centuries" => (1200, 0, 0),
            _ => return None,
        };
        Some(Self { months, days, micros })
    }

    pub fn months(self) -> i64 {
        self.months.into()
    }

    pub fn days(self) -> i64 {
        self.days.into()
    }

    pub fn micros(self) -> i64 {
        self.micros
    }

    /// The length in microseconds by which intervals are ordered; a month is 30 days.
    pub fn span(self) -> i128 {
        let days = self.months() * DAYS_PER_MONTH + self.days();
        i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    pub fn plus(self, other: Self) -> Result<Self, SqlError> {
        let micros = self.micros().checked_add(other.micros).ok_or_else(overflow)?;
        Self::new(self.months() + other.months(), self.days() + other.days(), micros)
    }

    pub fn negate(self) -> Result<Self, SqlError> {
        Self::new(-self.months(), -self.days(), self.micros().checked_neg().ok_or_else(overflow)?)
    }

    /// Applies `scale` to each field. Fractions of months spill into days, and of days into time.
    pub fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Self, SqlError> {
        let to_micro = |x: f64| (x * 1e6).round_ties_even() / 1e6;
        let (months, days) = (scale(self.months.into()), scale(self.days.into()));
        let spilt_days = to_micro(months.fract() * DAYS_PER_MONTH as f64);
        let spilt_seconds = to_micro((days.fract() + spilt_days.fract()) * 86_400.0);
        let micros = scale(self.micros as f64) + spilt_seconds % 86_400.0 * 1e6;
        let days = days.trunc() + spilt_days.trunc() + (spilt_seconds / 86_400.0).trunc();
        if micros.is_nan() || micros.abs() >= i64::MAX as f64 {
            return Err(overflow());
        }
        Self::new(months as i64, days as i64, micros.round_ties_even() as i64)
    }

    /// The timestamp this long after `timestamp`. A day past the month's end becomes its last.
    pub fn after(self, mut timestamp: i64) -> Result<i64, SqlError> {
        if calendar::is_infinite(timestamp) {
            return Ok(timestamp);
        }
        let overflow = || SqlError::out_of_range("timestamp");
        if self.months != 0 {
            let date = calendar::civil(calendar::date_of(timestamp))?;
            let months = Months::new(self.months().unsigned_abs() as u32);
            let moved = match self.months {
                0.. => date.checked_add_months(months),
                _ => date.checked_sub_months(months),
            };
            let date = calendar::from_civil(moved.ok_or_else(overflow)?);
            timestamp = calendar::midnight(date) + calendar::time_of(timestamp);
        }
        let rest = Self { months: 0, ..self }.span();
        i64::try_from(i128::from(timestamp) + rest).map_err(|_| overflow())
    }

    /// Reads `1 day 2.5 hours ago`, `3d`, `01:30:00`, a bare count of seconds, or `P1DT2H`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        if let Some(iso) = text.strip_prefix('p') {
            let (date, time) = iso.split_once('t').unwrap_or((iso, ""));
            return Self::parse_fields(&format!("{} {time}", date.replace('m', "mon")));
        }
        let fields = text.trim_start_matches('@');
        match fields.strip_suffix(" ago") {
            Some(fields) => Self::parse_fields(fields)?.negate().ok(),
            None => Self::parse_fields(fields),
        }
    }

    fn parse_fields(text: &str) -> Option<Self> {
        let (mut total, mut rest) = (None, text.trim());
        while !rest.is_empty() {
            let (count, after) = split_while(rest, |c| c.is_ascii_digit() || "+-.:".contains(c));
            let (unit, after) = split_while(after, |c| c.is_ascii_alphabetic());
            let field = if count.contains(':') && unit.is_empty() {
                let micros = calendar::parse_clock(count.trim_start_matches(['+', '-']))?;
                Self::new(0, 0, if count.starts_with('-') { -micros } else { micros })
            } else {
                let count: f64 = count.parse().ok()?;
                let bare = if after.contains(':') { "day" } else { "second" };
                Self::unit(if unit.is_empty() { bare } else { unit })?.scaled(|x| x * count)
            };
            total = Some(field.ok()?.plus(total.unwrap_or_default()).ok()?);
            rest = after.trim_start_matches([',', ' ']);
        }
        total
    }
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    let (start, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
    (start, rest.trim_start())
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields =
            [(self.months() / 12, "year"), (self.months() % 12, "mon"), (self.days(), "day")];
        // After a negative field, a positive one shows its sign.
        let (mut gap, mut plus) = ("", "");
        for (count, unit) in fields.into_iter().filter(|(count, _)| *count != 0) {
            let sign = if count > 0 { plus } else { "" };
            write!(f, "{gap}{sign}{count} {unit}{}", if count == 1 { "" } else { "s" })?;
            (gap, plus) = (" ", if count < 0 { "+" } else { "" });
        }
        if self.micros != 0 || gap.is_empty() {
            write!(f, "{gap}{}", if self.micros < 0 { "-" } else { plus })?;
            calendar::write_clock(self.micros().unsigned_abs(), f)?;
        }
        Ok(())
    }
}
