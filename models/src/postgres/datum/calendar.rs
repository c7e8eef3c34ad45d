//! Dates, times and timestamps, counted from 2000-01-01 as PostgreSQL counts them. The session's
//! time zone is always UTC.

use std::fmt::{self, Write};

use chrono::{Datelike, NaiveDate};

use super::SqlError;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;
/// 1970-01-01 as a timestamp.
pub const UNIX_EPOCH: i64 = -10_957 * MICROS_PER_DAY;
/// 2000-01-01, where 0001-01-01 is day 1.
const EPOCH_IN_COMMON_ERA: i32 = 730_120;

/// The extremes of a timestamp's range stand for `infinity` and `-infinity`, as do a date's.
pub fn is_infinite(timestamp: i64) -> bool {
    timestamp == i64::MAX || timestamp == i64::MIN
}

pub fn midnight(date: i32) -> i64 {
    i64::from(date).saturating_mul(MICROS_PER_DAY)
}

pub fn date_of(timestamp: i64) -> i32 {
    match timestamp {
        i64::MAX => i32::MAX,
        i64::MIN => i32::MIN,
        _ => timestamp.div_euclid(MICROS_PER_DAY) as i32,
    }
}

pub fn time_of(timestamp: i64) -> i64 {
    timestamp.rem_euclid(MICROS_PER_DAY)
}

/// The date with this year, month and day, if there is one.
pub fn date_from(year: i64, month: i64, day: i64) -> Option<i32> {
    let (year, month, day) = (year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    NaiveDate::from_ymd_opt(year, month, day).map(from_civil)
}

pub(crate) fn from_civil(date: NaiveDate) -> i32 {
    date.num_days_from_ce() - EPOCH_IN_COMMON_ERA
}

pub(crate) fn civil(date: i32) -> Result<NaiveDate, SqlError> {
    let days = date.checked_add(EPOCH_IN_COMMON_ERA);
    days.and_then(NaiveDate::from_num_days_from_ce_opt)
        .ok_or_else(|| SqlError::out_of_range("date"))
}

/// Keeps `digits` digits of the second.
pub(crate) fn round_micros(micros: i64, digits: Option<u8>) -> i64 {
    match digits {
        Some(digits @ ..6) if !is_infinite(micros) => {
            let unit = 10_i64.pow(6 - u32::from(digits));
            micros.saturating_add(micros.signum() * unit / 2) / unit * unit
        }
        _ => micros,
    }
}

/// Reads `H:M` or `H:M:S.F`, with any number of hours.
pub(super) fn parse_clock(text: &str) -> Option<i64> {
    let mut fields = text.splitn(3, ':');
    let hours: u32 = fields.next()?.parse().ok()?;
    let minutes: u8 = fields.next()?.parse().ok()?;
    let seconds: f64 = fields.next().unwrap_or("0").parse().ok()?;
    if minutes >= 60 || !(0.0..=60.0).contains(&seconds) {
        return None;
    }
    let rest = i64::from(minutes) * MICROS_PER_MINUTE + (seconds * 1e6).round() as i64;
    i64::from(hours).checked_mul(MICROS_PER_HOUR)?.checked_add(rest)
}

/// How far east of UTC a zone is, for UTC's names and numeric offsets.
pub(crate) fn parse_zone(text: &str) -> Option<i64> {
    if ["", "z", "utc", "gmt", "etc/utc"].iter().any(|name| text.eq_ignore_ascii_case(name)) {
        return Some(0);
    }
    let digits = text.strip_prefix(['+', '-'])?;
    let offset = match digits.parse::<u16>().map(i64::from) {
        Ok(hours) if digits.len() <= 2 => hours * MICROS_PER_HOUR,
        Ok(packed) => packed / 100 * MICROS_PER_HOUR + packed % 100 * MICROS_PER_MINUTE,
        Err(_) => parse_clock(digits)?,
    };
    (offset < 16 * MICROS_PER_HOUR).then_some(if text.starts_with('-') { -offset } else { offset })
}

/// Reads a time of day, and the offset of the zone that follows it.
pub(super) fn parse_time(text: &str) -> Option<(i64, i64)> {
    let end = text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len());
    let mut time = if end == 0 { 0 } else { parse_clock(&text[..end])? };
    let mut zone = text[end..].trim();
    for (name, hours) in [("am", 0), ("pm", 12)] {
        if zone.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(name)) {
            time = time % (12 * MICROS_PER_HOUR) + hours * MICROS_PER_HOUR;
            zone = zone[2..].trim();
        }
    }
    (time <= MICROS_PER_DAY).then_some((time, parse_zone(zone)?))
}

fn parse_date(text: &str) -> Option<i32> {
    let fields = text.split(['-', '/']).map(|field| field.parse::<u32>().ok().map(i64::from));
    match fields.collect::<Option<Vec<_>>>()?[..] {
        [packed] if text.len() == 8 => date_from(packed / 10_000, packed / 100 % 100, packed % 100),
        [month, day, year] if text.find(['-', '/'])? <= 2 => date_from(year, month, day),
        [year, month, day] => date_from(year, month, day),
        _ => None,
    }
}

/// Reads a timestamp as written, and the offset of its zone.
pub(super) fn parse_timestamp(text: &str) -> Option<(i64, i64)> {
    match text {
        "infinity" | "Infinity" | "+infinity" => return Some((i64::MAX, 0)),
        "-infinity" | "-Infinity" => return Some((i64::MIN, 0)),
        "epoch" => return Some((UNIX_EPOCH, 0)),
        _ => {}
    }
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let (time, offset) = parse_time(time.trim())?;
    Some((midnight(parse_date(date)?).checked_add(time)?, offset))
}

pub(super) fn write_date(date: i32, out: &mut impl Write) -> fmt::Result {
    match civil(date) {
        Ok(date) => write!(out, "{:04}-{:02}-{:02}", date.year(), date.month(), date.day()),
        Err(_) => out.write_str(if date < 0 { "-infinity" } else { "infinity" }),
    }
}

pub(super) fn write_clock(micros: u64, out: &mut impl Write) -> fmt::Result {
    let (seconds, mut fraction, mut digits) = (micros / 1_000_000, micros % 1_000_000, 6);
    write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    if fraction == 0 {
        return Ok(());
    }
    while fraction % 10 == 0 {
        (fraction, digits) = (fraction / 10, digits - 1);
    }
    write!(out, ".{fraction:0digits$}")
}

pub(super) fn write_timestamp(timestamp: i64, zone: &str, out: &mut impl Write) -> fmt::Result {
    write_date(date_of(timestamp), out)?;
    if is_infinite(timestamp) {
        return Ok(());
    }
    out.write_char(' ')?;
    write_clock(time_of(timestamp).unsigned_abs(), out)?;
    out.write_str(zone)
}
