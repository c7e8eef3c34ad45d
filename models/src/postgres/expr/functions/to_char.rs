//! `to_char`, `to_date` and `to_timestamp`, with the patterns in everyday use.

use chrono::{Datelike, NaiveDate};

use super::CostClass::Conversion;
use super::Kind::{Date, Decimal, Float, Text, TimestampTz};
use super::{Args, Function, define};
use crate::postgres::datum::calendar::{
    self, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND,
};
use crate::postgres::datum::{Interval, Rounding, SqlError, Value};

pub(super) static FUNCTIONS: &[Function] = &[
    define("to_char", &[Decimal, Text], Text, format_number).costs(Conversion),
    define("to_char", &[Float, Text], Text, format_number).costs(Conversion),
    define("to_char", &[TimestampTz, Text], Text, format_timestamp).costs(Conversion),
    define("to_timestamp", &[Text, Text], TimestampTz, |a| read(a).map(Value::Timestamp))
        .costs(Conversion),
    define("to_date", &[Text, Text], Date, |a| Ok(Value::Date(calendar::date_of(read(a)?))))
        .costs(Conversion),
];

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Each comes before any that is its prefix. The number is how many characters it fills.
const FIELDS: [(&str, usize); 27] = [
    ("YYYY", 4),
    ("YY", 2),
    ("IYYY", 4),
    ("IW", 2),
    ("ID", 1),
    ("MONTH", 9),
    ("MON", 3),
    ("MM", 2),
    ("MI", 2),
    ("MS", 3),
    ("DAY", 9),
    ("DY", 3),
    ("DDD", 3),
    ("DD", 2),
    ("D", 1),
    ("HH24", 2),
    ("HH12", 2),
    ("HH", 2),
    ("SS", 2),
    ("US", 6),
    ("AM", 2),
    ("PM", 2),
    ("WW", 2),
    ("Q", 1),
    ("TZ", 3),
    ("OF", 3),
    ("FM", 0),
];

/// A piece of a pattern as it was written, and the field that it names unless it is plain text.
type Token<'a> = (&'a str, Option<(&'static str, usize)>);

fn tokens(mut pattern: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        if let Some(quoted) = pattern.strip_prefix('"') {
            let text;
            (text, pattern) = quoted.split_once('"').unwrap_or((quoted, ""));
            return Some((text, None));
        }
        let field = FIELDS.into_iter().find(|(name, _)| starts_with(pattern, name));
        let length = field.map_or(pattern.chars().next()?.len_utf8(), |(name, _)| name.len());
        let written;
        (written, pattern) = pattern.split_at(length);
        Some((written, field))
    })
}

fn starts_with(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

fn format_timestamp(args: &mut Args) -> Result<Value, SqlError> {
    let (date, time) =
        (calendar::civil(calendar::date_of(args.int(0)))?, calendar::time_of(args.int(0)));
    let (mut text, mut is_padded) = (String::new(), true);
    for (written, field) in tokens(args.text(1)) {
        let Some((field, width)) = field else {
            text.push_str(written);
            continue;
        };
        let padded = if std::mem::replace(&mut is_padded, field != "FM") { width } else { 0 };
        text += &match number_field(field, date, time) {
            Some(number) => format!("{number:0padded$}"),
            None => {
                let word = word_field(field, date, time);
                format!("{:padded$}", cased_like(written, &word[..width.min(word.len())]))
            }
        };
    }
    Ok(text.into())
}

fn number_field(field: &str, date: NaiveDate, time: i64) -> Option<i64> {
    Some(match field {
        "YYYY" => date.year().into(),
        "YY" => (date.year() % 100).into(),
        "IYYY" => date.iso_week().year().into(),
        "IW" => date.iso_week().week().into(),
        "ID" => date.weekday().number_from_monday().into(),
        "Q" => date.quarter().into(),
        "MM" => date.month().into(),
        "WW" => (date.ordinal0() / 7 + 1).into(),
        "DDD" => date.ordinal().into(),
        "DD" => date.day().into(),
        "D" => date.weekday().number_from_sunday().into(),
        "HH24" => time / MICROS_PER_HOUR,
        "HH12" | "HH" => (time / MICROS_PER_HOUR + 11) % 12 + 1,
        "MI" => time / MICROS_PER_MINUTE % 60,
        "SS" => time / MICROS_PER_SECOND % 60,
        "MS" => time / 1000 % 1000,
        "US" => time % MICROS_PER_SECOND,
        _ => return None,
    })
}

fn word_field(field: &str, date: NaiveDate, time: i64) -> &'static str {
    match field {
        "MONTH" | "MON" => MONTHS[date.month0() as usize],
        "DAY" | "DY" => DAYS[date.weekday().num_days_from_sunday() as usize],
        "AM" | "PM" if time < 12 * MICROS_PER_HOUR => "AM",
        "AM" | "PM" => "PM",
        "TZ" => "UTC",
        "OF" => "+00",
        _ => "",
    }
}

fn cased_like(model: &str, word: &str) -> String {
    match model.as_bytes() {
        [b'a'..=b'z', ..] => word.to_ascii_lowercase(),
        [_, b'A'..=b'Z', ..] => word.to_ascii_uppercase(),
        _ => word.into(),
    }
}

fn read(args: &Args) -> Result<i64, SqlError> {
    let invalid = || SqlError::invalid_text("timestamp", args.text(0));
    let (mut rest, mut date, mut time) = (args.text(0), [1_i64; 3], 0_i64);
    for (written, field) in tokens(args.text(1)) {
        let (field, width) = field.unwrap_or(("", written.chars().count()));
        let belongs = |c: &char| match field {
            "" => !c.is_ascii_digit(),
            "MONTH" | "MON" | "AM" | "PM" => c.is_ascii_alphabetic(),
            _ => c.is_ascii_digit(),
        };
        let found;
        (found, rest) =
            rest.split_at(rest.chars().take(width).take_while(belongs).map(char::len_utf8).sum());
        let number = || found.parse::<i64>().map_err(|_| invalid());
        let month =
            || MONTHS.iter().position(|month| starts_with(found, &month[..3])).ok_or_else(invalid);
        match field {
            _ if found.is_empty() && rest.is_empty() => break,
            "" | "FM" => {}
            "YYYY" => date[0] = number()?,
            "YY" => date[0] = 1970 + (number()? + 30) % 100,
            "MM" => date[1] = number()?,
            "MONTH" | "MON" => date[1] = month()? as i64 + 1,
            "DD" => date[2] = number()?,
            "HH24" => time += number()? * MICROS_PER_HOUR,
            "HH12" | "HH" => time += number()? % 12 * MICROS_PER_HOUR,
            "AM" | "PM" => time += i64::from(starts_with(found, "p")) * 12 * MICROS_PER_HOUR,
            "MI" => time += number()? * MICROS_PER_MINUTE,
            "SS" => time += number()? * MICROS_PER_SECOND,
            "MS" | "US" => time += number()? * 10_i64.pow(6 - found.len() as u32),
            _ => return Err(SqlError::not_supported(format!("reading {field} in a date"))),
        }
    }
    let date = calendar::date_from(date[0], date[1], date[2]).ok_or_else(invalid)?;
    Interval::new(0, 0, time)?.after(calendar::midnight(date))
}

/// `9` is a digit or a blank, `0` a digit, `.` or `D` the point, `,` or `G` a separator; `FM` drops
/// the blanks. Any other text before or after these is copied.
fn format_number(args: &mut Args) -> Result<Value, SqlError> {
    let is_padded = !starts_with(args.text(1), "FM");
    let pattern = &args.text(1)[if is_padded { 0 } else { 2 }..];
    let start = pattern.find(['9', '0', '.']).unwrap_or(pattern.len());
    let end = pattern.rfind(['9', '0']).map_or(start, |last| last + 1);
    let body = pattern[start..end].replace(['D', 'd'], ".").replace(['G', 'g'], ",");
    let (whole_pattern, fraction_pattern) = body.split_once('.').unwrap_or((&body, ""));

    let number =
        args.numeric(0).round(fraction_pattern.len() as i32, Rounding::Nearest).to_string();
    let sign = if number.starts_with('-') { "-" } else { " " };
    let digits = number.trim_start_matches('-');
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let whole = if fraction.is_empty() { whole } else { whole.trim_start_matches('0') };

    let mut text = match fill_digits(whole_pattern, whole) {
        Some(filled) => {
            let least = fraction_pattern.rfind('0').map_or(0, |last| last + 1);
            let kept = if is_padded {
                fraction.len()
            } else {
                fraction.trim_end_matches('0').len().max(least)
            };
            let filled = if filled.is_empty() && kept == 0 { "0" } else { &filled };
            let point = if body.contains('.') { "." } else { "" };
            format!("{sign}{filled}{point}{}", fraction.get(..kept).unwrap_or(""))
        }
        None => format!("{sign}{}", body.replace(['9', '0'], "#")),
    };
    text = if is_padded {
        " ".repeat((body.len() + 1).saturating_sub(text.len())) + &text
    } else {
        text.trim_start().into()
    };
    Ok([&pattern[..start], &text, &pattern[end..]].concat().replace('"', "").into())
}

/// The digits before the point, with separators and leading zeros; `None` if they do not fit.
fn fill_digits(pattern: &str, digits: &str) -> Option<String> {
    let zeros_from = pattern.find('0').unwrap_or(usize::MAX);
    let (mut digits, mut reversed) = (digits.chars().rev().peekable(), Vec::new());
    for (at, slot) in pattern.char_indices().rev() {
        if digits.peek().is_none() && at < zeros_from {
            break;
        }
        reversed.push(if matches!(slot, '9' | '0') { digits.next().unwrap_or('0') } else { slot });
    }
    digits.next().is_none().then(|| reversed.iter().rev().collect())
}
