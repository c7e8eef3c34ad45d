//! Clocks, and arithmetic on dates, times and intervals.

use chrono::{Datelike, NaiveDate};

use super::Kind::{Date, Decimal, Float, Int4, Span, Text, Time, Timestamp, TimestampTz};
use super::{Args, Function, define};
use crate::postgres::datum::calendar::{
    self, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, UNIX_EPOCH,
};
use crate::postgres::datum::{Interval, Numeric, SqlError, Type, Value};
use crate::postgres::expr::Clock;

type Answer = Result<Value, SqlError>;

pub(super) static FUNCTIONS: &[Function] = &[
    define("now,transaction_timestamp", &[], TimestampTz, |a| clock(a, Clock::Transaction))
        .stable(),
    define("statement_timestamp", &[], TimestampTz, |a| clock(a, Clock::Statement)).stable(),
    define("clock_timestamp", &[], TimestampTz, |a| clock(a, Clock::Wall)).volatile(),
    define("timeofday", &[], Text, |a| Ok(clock(a, Clock::Wall)?.to_string().into())).volatile(),
    define("+", &[Date, Int4], Date, add_days),
    define("+", &[Int4, Date], Date, add_days),
    define("+", &[Timestamp, Span], Timestamp, |a| shift(a.int(0), a.span(1))),
    define("+", &[Span, Span], Span, |a| a.span(0).plus(a.span(1)).map(Value::Interval)),
    define("+", &[Span, Timestamp], Timestamp, |a| shift(a.int(1), a.span(0))),
    define("+", &[TimestampTz, Span], TimestampTz, |a| shift(a.int(0), a.span(1))),
    define("+", &[Span, TimestampTz], TimestampTz, |a| shift(a.int(1), a.span(0))),
    define("+", &[Time, Span], Time, |a| shift_time(a.int(0), a.span(1))),
    define("+", &[Date, Time], Timestamp, |a| {
        Ok(Value::Timestamp(calendar::midnight(a.int(0) as i32).saturating_add(a.int(1))))
    }),
    define("-", &[Date, Int4], Date, |a| date(a.int(0) - a.int(1))),
    define("-", &[Date, Date], Int4, |a| Type::Int4.assign((a.int(0) - a.int(1)).into())),
    define("-", &[Timestamp, Timestamp], Span, difference),
    define("-", &[TimestampTz, TimestampTz], Span, difference),
    define("-", &[Time, Time], Span, difference),
    define("-", &[Timestamp, Span], Timestamp, |a| shift(a.int(0), a.span(1).negate()?)),
    define("-", &[TimestampTz, Span], TimestampTz, |a| shift(a.int(0), a.span(1).negate()?)),
    define("-", &[Time, Span], Time, |a| shift_time(a.int(0), a.span(1).negate()?)),
    define("-", &[Span, Span], Span, |a| a.span(0).plus(a.span(1).negate()?).map(Value::Interval)),
    define("*", &[Span, Float], Span, |a| {
        a.span(0).scaled(|x| x * a.float(1)).map(Value::Interval)
    }),
    define("*", &[Float, Span], Span, |a| {
        a.span(1).scaled(|x| x * a.float(0)).map(Value::Interval)
    }),
    define("/", &[Span, Float], Span, |a| match a.float(1) {
        0.0 => Err(SqlError::division_by_zero()),
        divisor => a.span(0).scaled(|x| x / divisor).map(Value::Interval),
    }),
    define("age", &[TimestampTz, TimestampTz], Span, |a| age(a.int(0), a.int(1))),
    define("age", &[TimestampTz], Span, |a| {
        age(calendar::midnight(calendar::date_of(a.env.time(Clock::Transaction))), a.int(0))
    })
    .stable(),
    define("date", &[TimestampTz], Date, |a| Ok(Value::Date(calendar::date_of(a.int(0))))),
    define("date_trunc", &[Text, TimestampTz], TimestampTz, truncate),
    define("date_trunc", &[Text, Timestamp], Timestamp, truncate),
    define("date_bin", &[Span, TimestampTz, TimestampTz], TimestampTz, bin),
    define("date_bin", &[Span, Timestamp, Timestamp], Timestamp, bin),
    define("extract", &[Text, TimestampTz], Decimal, extract),
    define("extract", &[Text, Date], Decimal, extract),
    define("extract", &[Text, Span], Decimal, extract),
    define("date_part", &[Text, TimestampTz], Float, |a| Ok(extract(a)?.as_float().into())),
    define("date_part", &[Text, Span], Float, |a| Ok(extract(a)?.as_float().into())),
    define("timezone", &[Text, TimestampTz], Timestamp, |a| change_zone(a, 1)),
    define("timezone", &[Text, Timestamp], TimestampTz, |a| change_zone(a, -1)),
    define("to_timestamp", &[Float], TimestampTz, |a| {
        shift(UNIX_EPOCH, Interval::new(0, 0, MICROS_PER_SECOND)?.scaled(|x| x * a.float(0))?)
    }),
    define("make_date", &[Int4, Int4, Int4], Date, |a| make_date(a).map(Value::Date)),
    define("make_time", &[Int4, Int4, Float], Time, |a| {
        Ok(Value::Time(calendar::time_of(micros(a, 0))))
    }),
    define("make_timestamp", &[Int4, Int4, Int4, Int4, Int4, Float], Timestamp, make_timestamp),
    define("make_timestamptz", &[Int4, Int4, Int4, Int4, Int4, Float], TimestampTz, make_timestamp),
    define("make_interval", &[Int4, Int4, Int4, Int4, Int4, Int4, Float], Span, |a| {
        Interval::new(12 * a.int(0) + a.int(1), 7 * a.int(2) + a.int(3), micros(a, 4))
            .map(Value::Interval)
    }),
];

fn clock(args: &mut Args, clock: Clock) -> Answer {
    Ok(Value::Timestamp(args.env.time(clock)))
}

fn date(days: i64) -> Answer {
    let days = days.try_into().map_err(|_| SqlError::out_of_range("date"))?;
    calendar::civil(days).map(|_| Value::Date(days))
}

fn add_days(args: &mut Args) -> Answer {
    date(args.int(0) + args.int(1))
}

fn shift(timestamp: i64, span: Interval) -> Answer {
    span.after(timestamp).map(Value::Timestamp)
}

fn shift_time(time: i64, span: Interval) -> Answer {
    Ok(Value::Time(calendar::time_of(time + span.micros() % MICROS_PER_DAY)))
}

fn difference(args: &mut Args) -> Answer {
    Interval::between(args.int(0), args.int(1)).map(Value::Interval)
}

/// Subtracts field by field, borrowing days from the earlier date's month.
fn age(later: i64, earlier: i64) -> Answer {
    let civil = |timestamp| calendar::civil(calendar::date_of(timestamp));
    let (to, from) = (later.max(earlier), later.min(earlier));
    let (to_date, from_date) = (civil(to)?, civil(from)?);
    let months = |date: NaiveDate| 12 * i64::from(date.year()) + i64::from(date.month());
    let time = calendar::time_of(to) - calendar::time_of(from);
    let days = i64::from(to_date.day()) - i64::from(from_date.day()) - i64::from(time < 0);
    let span = Interval::new(
        months(to_date) - months(from_date) - i64::from(days < 0),
        days.rem_euclid(if days < 0 { from_date.num_days_in_month().into() } else { i64::MAX }),
        calendar::time_of(time),
    )?;
    Ok(Value::Interval(if later < earlier { span.negate()? } else { span }))
}

fn unit(name: &str) -> Result<Interval, SqlError> {
    let unit = Interval::unit(name).or_else(|| Interval::unit(&name.to_ascii_lowercase()));
    unit.ok_or_else(|| SqlError::invalid_text("unit of time", name))
}

fn truncate(args: &mut Args) -> Answer {
    /// Weeks start on Mondays, and 2000-01-03 was one.
    const MONDAY: i64 = 2 * MICROS_PER_DAY;
    let (unit, at) = (unit(args.text(0))?, args.int(1));
    if unit.months() == 0 {
        return Ok(floor_to(at, unit.span(), MONDAY));
    }
    let date = calendar::civil(calendar::date_of(at))?;
    let months = 12 * i64::from(date.year()) + i64::from(date.month0());
    // Centuries start in their year 1, and every other unit in year 0.
    let origin = if unit.months() == 1200 { 12 } else { 0 };
    let months = months - (months - origin).rem_euclid(unit.months());
    let first = calendar::date_from(months.div_euclid(12), months.rem_euclid(12) + 1, 1);
    Ok(first.map(|first| Value::Timestamp(calendar::midnight(first))).into())
}

fn floor_to(at: i64, stride: i128, origin: i64) -> Value {
    let excess = (i128::from(at) - i128::from(origin)).rem_euclid(stride);
    Value::Timestamp(if calendar::is_infinite(at) { at } else { at.saturating_sub(excess as i64) })
}

fn bin(args: &mut Args) -> Answer {
    let stride = args.span(0);
    if stride.months() != 0 || stride.span() <= 0 {
        return Err(SqlError::invalid_parameter("date_bin needs a positive stride without months"));
    }
    Ok(floor_to(args.int(1), stride.span(), args.int(2)))
}

fn extract(args: &mut Args) -> Answer {
    let field = args.text(0).to_ascii_lowercase();
    let field = field.strip_suffix('s').unwrap_or(&field);
    let number = match *args.value(1) {
        Value::Interval(span) => interval_field(field, span),
        Value::Date(days) if field == "epoch" => {
            Some((i64::from(days) * 86_400 - UNIX_EPOCH / MICROS_PER_SECOND).into())
        }
        Value::Date(days) => date_field(field, calendar::civil(days)?),
        _ if field == "epoch" => {
            Some(Numeric::new(i128::from(args.int(1)) - i128::from(UNIX_EPOCH), 6))
        }
        _ => time_field(field, calendar::time_of(args.int(1)))
            .or(date_field(field, calendar::civil(calendar::date_of(args.int(1)))?)),
    };
    number.map(Value::from).ok_or_else(|| SqlError::invalid_text("field of a date", field))
}

fn date_field(field: &str, date: NaiveDate) -> Option<Numeric> {
    let number: i64 = match field {
        "century" => ((date.year() + 99) / 100).into(),
        "decade" => (date.year() / 10).into(),
        "year" => date.year().into(),
        "isoyear" => date.iso_week().year().into(),
        "quarter" => date.quarter().into(),
        "month" => date.month().into(),
        "week" => date.iso_week().week().into(),
        "day" => date.day().into(),
        "doy" => date.ordinal().into(),
        "dow" => date.weekday().num_days_from_sunday().into(),
        "isodow" => date.weekday().number_from_monday().into(),
        _ => return None,
    };
    Some(number.into())
}

fn time_field(field: &str, micros: i64) -> Option<Numeric> {
    let within_minute = (micros % MICROS_PER_MINUTE).into();
    Some(match field {
        "hour" => (micros / MICROS_PER_HOUR).into(),
        "minute" => (micros / MICROS_PER_MINUTE % 60).into(),
        "second" => Numeric::new(within_minute, 6),
        "millisecond" => Numeric::new(within_minute, 3),
        "microsecond" => Numeric::new(within_minute, 0),
        _ => return None,
    })
}

fn interval_field(field: &str, span: Interval) -> Option<Numeric> {
    let years = span.months() / 12;
    match field {
        "year" => Some(years.into()),
        "month" => Some((span.months() % 12).into()),
        "day" => Some(span.days().into()),
        // Here a year has 365.25 days, which is 126 hours more than twelve months of 30.
        "epoch" => Some(Numeric::new(span.span() + i128::from(years * 126 * MICROS_PER_HOUR), 6)),
        _ => time_field(field, span.micros()),
    }
}

/// A zone written as an offset is POSIX's, which counts westward.
fn change_zone(args: &Args, direction: i64) -> Answer {
    let west = calendar::parse_zone(args.text(0)).unwrap_or(0);
    shift(args.int(1), Interval::new(0, 0, -direction * west)?)
}

fn make_date(args: &Args) -> Result<i32, SqlError> {
    calendar::date_from(args.int(0), args.int(1), args.int(2))
        .ok_or_else(|| SqlError::out_of_range("date"))
}

fn make_timestamp(args: &mut Args) -> Answer {
    shift(calendar::midnight(make_date(args)?), Interval::new(0, 0, micros(args, 3))?)
}

/// Hours, minutes and seconds, from the argument at `first` on.
fn micros(args: &Args, first: usize) -> i64 {
    let whole = args.int(first) * MICROS_PER_HOUR + args.int(first + 1) * MICROS_PER_MINUTE;
    whole.saturating_add((args.float(first + 2) * 1e6).round_ties_even() as i64)
}
