//! Mathematical functions and bitwise operators. `double precision` comes before `numeric`, since
//! it is what an integer argument becomes.

use std::f64::consts::PI;

use super::Kind::{Decimal, Float, Int4, Int8, SameInt, SameNumber};
use super::{Args, Function, define};
use crate::postgres::datum::{ErrorKind, Numeric, Rounding, SqlError, Type, Value};
use crate::postgres::expr::ArithmeticOp;

pub(super) static FUNCTIONS: &[Function] = &[
    define("random", &[], Float, |a| Ok(a.random().into())).volatile(),
    define("random", &[SameInt, SameInt], SameInt, |a| {
        random_int(a, a.int(0), a.int(1)).map(Value::Int)
    })
    .volatile(),
    define("random", &[Decimal, Decimal], Decimal, random_numeric).volatile(),
    define("random_normal", &[Float, Float], Float, random_normal).optional(2).volatile(),
    define("abs", &[SameNumber], SameNumber, |a| {
        let sign = if a.float(0) < 0.0 { -1 } else { 1 };
        ArithmeticOp::Multiply.apply(a.value(0), &Value::Int(sign), &a.types[0])
    }),
    define("sign", &[Float], Float, |a| real(a, |x| if x == 0.0 { 0.0 } else { x.signum() })),
    define("sign", &[Decimal], Decimal, |a| Ok(Numeric::from(a.numeric(0).signum()).into())),
    define("round", &[Float], Float, |a| real(a, f64::round_ties_even)),
    define("round", &[Decimal, Int4], Decimal, |a| round(a, Rounding::Nearest)).optional(1),
    define("trunc", &[Float], Float, |a| real(a, f64::trunc)),
    define("trunc", &[Decimal, Int4], Decimal, |a| round(a, Rounding::TowardZero)).optional(1),
    define("floor", &[Float], Float, |a| real(a, f64::floor)),
    define("floor", &[Decimal], Decimal, |a| round(a, Rounding::Floor)),
    define("ceil,ceiling", &[Float], Float, |a| real(a, f64::ceil)),
    define("ceil,ceiling", &[Decimal], Decimal, |a| round(a, Rounding::Ceiling)),
    define("scale", &[Decimal], Int4, |a| Ok(Value::Int(a.numeric(0).scale().into()))),
    define("trim_scale", &[Decimal], Decimal, |a| Ok(a.numeric(0).trim_scale().into())),
    define("div", &[Decimal, Decimal], Decimal, |a| {
        a.numeric(0).quotient(&a.numeric(1), 0, Rounding::TowardZero).map(Value::from)
    }),
    define("sqrt", &[Float], Float, |a| square_root(a).map(Value::Float)),
    define("sqrt", &[Decimal], Decimal, numeric_square_root),
    define("cbrt", &[Float], Float, |a| real(a, libm::cbrt)),
    define("exp", &[Float], Float, |a| real(a, libm::exp)),
    define("exp", &[Decimal], Decimal, |a| inexact(a, libm::exp(a.float(0)))),
    define("ln", &[Float], Float, |a| Ok(libm::log(positive(a, 0)?).into())),
    define("ln", &[Decimal], Decimal, |a| inexact(a, libm::log(positive(a, 0)?))),
    define("log,log10", &[Float], Float, |a| Ok(libm::log10(positive(a, 0)?).into())),
    define("log,log10", &[Decimal], Decimal, |a| inexact(a, libm::log10(positive(a, 0)?))),
    define("log", &[Decimal, Decimal], Decimal, |a| {
        inexact(a, libm::log2(positive(a, 1)?) / libm::log2(positive(a, 0)?))
    }),
    define("power,pow", &[Float, Float], Float, |a| real(a, |x| libm::pow(x, a.float(1)))),
    define("power,pow", &[Decimal, Decimal], Decimal, numeric_power),
    define("pi", &[], Float, |_| Ok(PI.into())),
    define("degrees", &[Float], Float, |a| real(a, f64::to_degrees)),
    define("radians", &[Float], Float, |a| real(a, f64::to_radians)),
    define("sin", &[Float], Float, |a| real(a, libm::sin)),
    define("cos", &[Float], Float, |a| real(a, libm::cos)),
    define("tan", &[Float], Float, |a| real(a, libm::tan)),
    define("asin", &[Float], Float, |a| real(a, libm::asin)),
    define("acos", &[Float], Float, |a| real(a, libm::acos)),
    define("atan", &[Float], Float, |a| real(a, libm::atan)),
    define("atan2", &[Float, Float], Float, |a| real(a, |y| libm::atan2(y, a.float(1)))),
    define("width_bucket", &[Float, Float, Float, Int4], Int4, width_bucket),
    define("gcd", &[SameInt, SameInt], SameInt, gcd),
    define("&", &[SameInt, SameInt], SameInt, |a| Ok((a.int(0) & a.int(1)).into())),
    define("|", &[SameInt, SameInt], SameInt, |a| Ok((a.int(0) | a.int(1)).into())),
    define("#", &[SameInt, SameInt], SameInt, |a| Ok((a.int(0) ^ a.int(1)).into())),
    define("<<", &[Int8, Int4], Int8, |a| Ok(a.int(0).wrapping_shl(a.int(1) as u32).into())),
    define(">>", &[Int8, Int4], Int8, |a| Ok(a.int(0).wrapping_shr(a.int(1) as u32).into())),
    define("<<", &[Int4, Int4], Int4, |a| shift_int4(a, i32::wrapping_shl)),
    define(">>", &[Int4, Int4], Int4, |a| shift_int4(a, i32::wrapping_shr)),
];

/// A finite input must have a finite result.
fn checked(args: &Args, result: f64) -> Result<f64, SqlError> {
    let is_valid = result.is_finite() || !args.float(0).is_finite();
    if is_valid { Ok(result) } else { Err(SqlError::out_of_range("a function's argument")) }
}

fn square_root(args: &Args) -> Result<f64, SqlError> {
    match args.float(0) {
        ..0.0 => {
            Err(SqlError::new(ErrorKind::InvalidPower, "a negative number has no square root"))
        }
        square => Ok(square.sqrt()),
    }
}

/// The scale follows `numeric_sqrt`, which judges the root's size by base-10,000 digits.
fn numeric_square_root(args: &mut Args) -> Result<Value, SqlError> {
    let square = args.numeric(0);
    let scale = square.with_digits(|weight, _| 15 - 2 * weight).max(square.scale().into());
    Ok(Numeric::from_f64(square_root(args)?, 17).round(scale, Rounding::Nearest).into())
}

fn positive(args: &Args, position: usize) -> Result<f64, SqlError> {
    match args.float(position) {
        ..=0.0 => Err(SqlError::new(
            ErrorKind::InvalidLogarithm,
            "only a positive number has a logarithm",
        )),
        number => Ok(number),
    }
}

fn real(args: &Args, function: impl Fn(f64) -> f64) -> Result<Value, SqlError> {
    checked(args, function(args.float(0))).map(Value::Float)
}

/// A numeric result with about sixteen significant digits, of which the last may differ from the
/// server's.
fn inexact(args: &Args, result: f64) -> Result<Value, SqlError> {
    Ok(Numeric::approximately(checked(args, result)?, args.numeric(0).scale()).into())
}

/// Small whole powers are exact.
fn numeric_power(args: &mut Args) -> Result<Value, SqlError> {
    let (base, exponent) = (args.numeric(0), args.float(1));
    let estimate = checked(args, libm::pow(args.float(0), exponent))?;
    let estimate = Numeric::approximately(estimate, base.scale());
    if exponent.fract() != 0.0 || !(0.0..=64.0).contains(&exponent) {
        return Ok(estimate.into());
    }
    let exact =
        (0..exponent as u32).try_fold(Numeric::from(1), |product, _| product.multiply(&base))?;
    Ok(exact.round(estimate.scale().into(), Rounding::Nearest).into())
}

fn round(args: &Args, rounding: Rounding) -> Result<Value, SqlError> {
    Ok(args.numeric(0).round(args.int(1) as i32, rounding).into())
}

fn shift_int4(args: &Args, shift: fn(i32, u32) -> i32) -> Result<Value, SqlError> {
    Ok(Value::Int(shift(args.int(0) as i32, args.int(1) as u32).into()))
}

fn random_int(args: &mut Args, low: i64, high: i64) -> Result<i64, SqlError> {
    if low > high {
        return Err(SqlError::invalid_parameter("random's lower bound is above its upper bound"));
    }
    let choices = u128::from(high.abs_diff(low)) + 1;
    Ok(low.wrapping_add(((u128::from(args.env.random_bits()) * choices) >> 64) as i64))
}

fn random_numeric(args: &mut Args) -> Result<Value, SqlError> {
    let (low, high) = (args.numeric(0), args.numeric(1));
    let range = high.subtract(&low)?;
    let unit = Numeric::new(1, range.scale());
    let steps = range.quotient(&unit, 0, Rounding::Nearest)?.to_i64();
    let steps =
        random_int(args, 0, steps.ok_or_else(|| SqlError::out_of_range("random's bounds"))?)?;
    low.add(&Numeric::new(steps.into(), range.scale())).map(Value::from)
}

/// The Box-Muller transform.
fn random_normal(args: &mut Args) -> Result<Value, SqlError> {
    let radius = (-2.0 * libm::log(1.0 - args.random())).sqrt();
    let standard = radius * libm::sin(2.0 * PI * args.random());
    Ok((args.float(0) + standard * args.value(1).as_float().unwrap_or(1.0)).into())
}

fn width_bucket(args: &mut Args) -> Result<Value, SqlError> {
    let (value, low, high, buckets) = (args.float(0), args.float(1), args.float(2), args.float(3));
    if buckets < 1.0 || low == high {
        return Err(SqlError::invalid_parameter("width_bucket needs buckets and distinct bounds"));
    }
    let bucket = ((value - low) / (high - low) * buckets).floor().clamp(-1.0, buckets);
    Type::Int4.check_int(bucket as i64 + 1).map(Value::Int)
}

fn gcd(args: &mut Args) -> Result<Value, SqlError> {
    let (mut a, mut b) = (args.int(0), args.int(1));
    while b != 0 {
        (a, b) = (b, a.wrapping_rem(b));
    }
    ArithmeticOp::Multiply.apply(&a.into(), &a.signum().into(), &args.types[0])
}
