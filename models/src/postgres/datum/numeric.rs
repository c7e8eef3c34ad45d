//! Exact decimals, with the result scales of numeric.c.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrayvec::{ArrayString, ArrayVec};
use num_bigint::BigInt;
use num_traits::float::FloatCore;
use num_traits::{Signed, ToPrimitive, Zero};

use super::{Precision, SqlError};

const MAX_SCALE: i32 = 16_383;
/// 131,072 digits before the point, and `MAX_SCALE` after it.
const MAX_BITS: u64 = 490_000;
/// An inexact result has at least this many significant digits, and at most this scale.
const SIGNIFICANT_DIGITS: i32 = 16;
const MAX_RESULT_SCALE: i32 = 1000;

/// A count of units of `10^-scale`. The scale is part of the value: it is printed and stored.
#[derive(Clone, Debug)]
pub struct Numeric(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Small {
        scale: u16,
        units: i64,
    },
    Big {
        scale: u16,
        units: Arc<BigInt>,
    },
    /// NaN or an infinity.
    Special(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Halves go away from zero.
    Nearest,
    TowardZero,
    Floor,
    Ceiling,
}

impl Rounding {
    fn divide<T: Signed + PartialOrd + Clone>(self, dividend: T, divisor: T) -> T {
        let sign = dividend.signum() * divisor.signum();
        let remainder = (dividend.clone() % divisor.clone()).abs();
        let goes_outward = match self {
            Self::Nearest => remainder >= divisor.abs() - remainder.clone(),
            Self::TowardZero => false,
            Self::Floor => sign.is_negative() && !remainder.is_zero(),
            Self::Ceiling => sign.is_positive() && !remainder.is_zero(),
        };
        let quotient = dividend / divisor;
        if goes_outward { quotient + sign } else { quotient }
    }
}

fn power_of_ten(exponent: i32) -> Option<i128> {
    const POWERS: [i128; 39] = {
        let (mut powers, mut i) = ([1; 39], 1);
        while i < powers.len() {
            powers[i] = powers[i - 1] * 10;
            i += 1;
        }
        powers
    };
    POWERS.get(usize::try_from(exponent).ok()?).copied()
}

fn big_power_of_ten(exponent: i32) -> BigInt {
    BigInt::from(10).pow(exponent.unsigned_abs())
}

impl Numeric {
    /// `units` × 10^-`scale`.
    pub fn new(units: i128, scale: u16) -> Self {
        Self(match i64::try_from(units) {
            Ok(units) => Repr::Small { scale, units },
            Err(_) => Repr::Big { scale, units: Arc::new(units.into()) },
        })
    }

    fn from_big(units: BigInt, scale: u16) -> Self {
        Self(match units.to_i64() {
            Some(units) => Repr::Small { scale, units },
            None => Repr::Big { scale, units: Arc::new(units) },
        })
    }

    fn within_limits(self) -> Result<Self, SqlError> {
        match &self.0 {
            Repr::Big { units, .. } if units.bits() > MAX_BITS => {
                Err(SqlError::out_of_range("numeric"))
            }
            _ => Ok(self),
        }
    }

    /// Keeps `digits` significant digits, as the casts from `real` (6) and `double precision` (15) do.
    pub fn from_f64(float: f64, digits: u32) -> Self {
        if !float.is_finite() {
            return Self(Repr::Special(float));
        }
        let digits = digits.clamp(1, 17);
        Self::by_scaling(float, digits)
            .unwrap_or_else(|| Self::by_printing(float, digits))
            .trim_scale()
    }

    fn by_printing(float: f64, digits: u32) -> Self {
        let mut text = ArrayString::<40>::new();
        write!(text, "{float:.*e}", digits as usize - 1).expect("17 digits fit");
        Self::parse(&text).expect("a float prints as a number")
    }

    /// The same number as [`by_printing`](Self::by_printing) gives, much sooner, for a float from 1
    /// up that has no more than `digits` before its point.
    fn by_scaling(float: f64, digits: u32) -> Option<Self> {
        let scale = digits.checked_sub((float.abs() as u64).checked_ilog10()? + 1)?;
        let (mantissa, exponent, sign) = FloatCore::integer_decode(float);
        let shift = u32::try_from(-exponent).ok().filter(|shift| *shift > 0)?;
        let exact = i128::from(mantissa) * power_of_ten(scale as i32)?;
        // A half goes to the even side.
        let units = (exact + (1 << (shift - 1)) - 1 + (exact >> shift & 1)) >> shift;
        Some(Self::new(i128::from(sign) * units, scale as u16))
    }

    /// The result of a function computed in floating point, at the scale of an inexact result.
    pub fn approximately(float: f64, least_scale: u16) -> Self {
        let magnitude = if float == 0.0 { 0 } else { libm::log10(float.abs()) as i32 };
        let scale = SIGNIFICANT_DIGITS.saturating_sub(magnitude).max(least_scale.into());
        Self::from_f64(float, 17).round(scale.min(MAX_RESULT_SCALE), Rounding::Nearest)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if unsigned.starts_with(char::is_alphabetic) {
            return text.parse().ok().map(|special| Self(Repr::Special(special)));
        }
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        let count = whole.len() + fraction.len();
        if !(1..=140_000).contains(&count) || !digits().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let scale = fraction.len() as i32 - i32::from(exponent.parse::<i16>().ok()?);
        let kept_scale = (scale <= MAX_SCALE).then_some(scale.max(0) as u16)?;
        let magnitude = if count <= 38 && scale >= 0 {
            Self::new(
                digits().fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0')),
                kept_scale,
            )
        } else {
            let units = BigInt::parse_bytes(&digits().collect::<Vec<_>>(), 10)?;
            Self::from_big(units * big_power_of_ten(scale.min(0)), kept_scale)
        };
        Some(if text.starts_with('-') { magnitude.negate() } else { magnitude })
    }

    pub fn scale(&self) -> u16 {
        match self.0 {
            Repr::Small { scale, .. } | Repr::Big { scale, .. } => scale,
            Repr::Special(_) => 0,
        }
    }

    /// NaN or an infinity, if that is what this is.
    pub fn special(&self) -> Option<f64> {
        if let Repr::Special(special) = self.0 { Some(special) } else { None }
    }

    /// -1, 0 or 1.
    pub fn signum(&self) -> i64 {
        match &self.0 {
            Repr::Small { units, .. } => units.signum(),
            Repr::Big { units, .. } => 1 - 2 * i64::from(units.is_negative()),
            Repr::Special(special) => special.signum() as i64,
        }
    }

    /// The units at a scale no less than this value's own, if they are few enough.
    #[inline]
    fn units_at(&self, scale: i32) -> Option<i128> {
        let Repr::Small { scale: own, units } = self.0 else { return None };
        match scale - i32::from(own) {
            0 => Some(units.into()),
            more => i128::from(units).checked_mul(power_of_ten(more)?),
        }
    }

    fn big_units_at(&self, scale: i32) -> BigInt {
        let factor = big_power_of_ten(scale - i32::from(self.scale()));
        match &self.0 {
            Repr::Small { units, .. } => factor * units,
            Repr::Big { units, .. } => factor * &**units,
            Repr::Special(_) => BigInt::ZERO,
        }
    }

    pub fn to_f64(&self) -> f64 {
        match self.0 {
            Repr::Special(special) => special,
            // Both operands are exact, so the quotient is correctly rounded.
            Repr::Small { scale: scale @ ..=22, units } if units.unsigned_abs() < 1 << 53 => {
                units as f64 / power_of_ten(scale.into()).unwrap_or(1) as f64
            }
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    /// The nearest integer, if there is one in range.
    pub fn to_i64(&self) -> Option<i64> {
        match self.round(0, Rounding::Nearest).0 {
            Repr::Small { units, .. } => Some(units),
            _ => None,
        }
    }

    /// Rounds or pads to `scale` digits after the point; a negative scale rounds before it.
    #[must_use]
    pub fn round(&self, scale: i32, rounding: Rounding) -> Self {
        let (scale, own) = (scale.clamp(-MAX_SCALE, MAX_SCALE), i32::from(self.scale()));
        if scale == own || self.special().is_some() {
            return self.clone();
        }
        let (widest, kept) = (scale.max(own), scale.max(0));
        let small = || {
            let rounded = rounding.divide(self.units_at(widest)?, power_of_ten(widest - scale)?);
            Some(Self::new(rounded.checked_mul(power_of_ten(kept - scale)?)?, kept as u16))
        };
        small().unwrap_or_else(|| {
            let units =
                rounding.divide(self.big_units_at(widest), big_power_of_ten(widest - scale));
            Self::from_big(units * big_power_of_ten(kept - scale), kept as u16)
        })
    }

    /// Drops zeros from the end of the fraction.
    #[must_use]
    pub fn trim_scale(mut self) -> Self {
        loop {
            self = match &self.0 {
                Repr::Small { scale: scale @ 1.., units } if units % 10 == 0 => {
                    Self(Repr::Small { scale: scale - 1, units: units / 10 })
                }
                Repr::Big { scale: scale @ 1.., units } if (&**units % 10u8).is_zero() => {
                    Self::from_big(&**units / 10u8, scale - 1)
                }
                _ => return self,
            };
        }
    }

    /// Rounds to the modifier's scale and checks its count of digits.
    pub fn fit(&self, precision: Precision) -> Result<Self, SqlError> {
        let rounded = self.round(precision.scale.into(), Rounding::Nearest);
        let digits = i32::from(precision.digits) - i32::from(precision.scale.min(0));
        let fits = match &rounded.0 {
            Repr::Small { units, .. } => {
                power_of_ten(digits).is_none_or(|limit| i128::from(*units).abs() < limit)
            }
            Repr::Big { units, .. } => units.abs() < big_power_of_ten(digits),
            Repr::Special(special) => special.is_nan(),
        };
        let overflow = || SqlError::out_of_range(super::Type::Numeric(Some(precision)));
        if fits { Ok(rounded) } else { Err(overflow()) }
    }

    #[must_use]
    pub fn negate(&self) -> Self {
        match &self.0 {
            Repr::Small { scale, units } => Self::new(-i128::from(*units), *scale),
            Repr::Big { scale, units } => Self::from_big(-&**units, *scale),
            Repr::Special(special) => Self(Repr::Special(-special)),
        }
    }

    /// Floating point has the right answers when either operand is NaN or infinite.
    fn if_special(&self, other: &Self, operation: fn(f64, f64) -> f64) -> Option<Self> {
        self.special().or(other.special())?;
        Some(Self::from_f64(operation(self.to_f64(), other.to_f64()), f64::DIGITS))
    }

    pub fn add(&self, other: &Self) -> Result<Self, SqlError> {
        let scale = self.scale().max(other.scale());
        let small = || self.units_at(scale.into())?.checked_add(other.units_at(scale.into())?);
        if let Some(sum) = small() {
            return Ok(Self::new(sum, scale));
        }
        let big = || self.big_units_at(scale.into()) + other.big_units_at(scale.into());
        let sum = self.if_special(other, |a, b| a + b);
        sum.unwrap_or_else(|| Self::from_big(big(), scale)).within_limits()
    }

    pub fn subtract(&self, other: &Self) -> Result<Self, SqlError> {
        self.add(&other.negate())
    }

    pub fn multiply(&self, other: &Self) -> Result<Self, SqlError> {
        let scale = self.scale() + other.scale();
        let product = match (&self.0, &other.0) {
            (Repr::Small { units: a, .. }, Repr::Small { units: b, .. }) => {
                Self::new(i128::from(*a) * i128::from(*b), scale)
            }
            _ => self.if_special(other, |a, b| a * b).unwrap_or_else(|| {
                let units = |numeric: &Self| numeric.big_units_at(numeric.scale().into());
                Self::from_big(units(self) * units(other), scale)
            }),
        };
        product.round(scale.into(), Rounding::Nearest).within_limits()
    }

    /// The scale follows `select_div_scale`.
    pub fn divide(&self, other: &Self) -> Result<Self, SqlError> {
        let leading = |numeric: &Self| {
            numeric.with_digits(|weight, digits| (weight, digits.first().copied().unwrap_or(0)))
        };
        let ((weight, digit), (other_weight, other_digit)) = (leading(self), leading(other));
        let quotient_weight = weight - other_weight - i32::from(digit <= other_digit);
        let scale = (SIGNIFICANT_DIGITS - 4 * quotient_weight)
            .max(self.scale().max(other.scale()).into())
            .min(MAX_RESULT_SCALE);
        self.quotient(other, scale as u16, Rounding::Nearest)
    }

    pub fn quotient(&self, other: &Self, scale: u16, rounding: Rounding) -> Result<Self, SqlError> {
        if other.signum() == 0 && other.special().is_none() {
            return Err(SqlError::division_by_zero());
        }
        if let Some(special) = self.if_special(other, |a, b| a / b) {
            return Ok(special);
        }
        let below = i32::from(other.scale()).max(i32::from(self.scale()) - i32::from(scale));
        let above = below + i32::from(scale);
        if let (Some(dividend), Some(divisor)) = (self.units_at(above), other.units_at(below)) {
            return Ok(Self::new(rounding.divide(dividend, divisor), scale));
        }
        let units = rounding.divide(self.big_units_at(above), other.big_units_at(below));
        Self::from_big(units, scale).within_limits()
    }

    pub fn remainder(&self, other: &Self) -> Result<Self, SqlError> {
        self.subtract(&self.quotient(other, 0, Rounding::TowardZero)?.multiply(other)?)
    }

    pub fn is_identical(&self, other: &Self) -> bool {
        self.scale() == other.scale() && self == other
    }

    /// Calls `visit` with the base-10,000 digits as PostgreSQL stores them, without zeros at either
    /// end, and the power of 10,000 that the first stands for.
    pub(crate) fn with_digits<R>(&self, visit: impl FnOnce(i32, &[u16]) -> R) -> R {
        let groups = i32::from(self.scale().div_ceil(4));
        let finish = |from_last: &mut [u16]| {
            let weight = from_last.len() as i32 - 1 - groups;
            let zeros = from_last.iter().take_while(|digit| **digit == 0).count();
            let digits = &mut from_last[zeros..];
            digits.reverse();
            visit(if digits.is_empty() { 0 } else { weight }, digits)
        };
        let small = self.units_at(4 * groups).and_then(|units| u64::try_from(units.abs()).ok());
        if let Some(mut rest) = small {
            let mut digits = ArrayVec::<u16, 5>::new();
            while rest > 0 {
                digits.push((rest % 10_000) as u16);
                rest /= 10_000;
            }
            return finish(&mut digits);
        }
        let (_, pairs) = self.big_units_at(4 * groups).to_radix_le(100);
        let join = |pair: &[u8]| pair.iter().rfold(0, |sum, part| sum * 100 + u16::from(*part));
        finish(&mut pairs.chunks(2).map(join).collect::<Vec<_>>())
    }
}

impl From<i64> for Numeric {
    fn from(units: i64) -> Self {
        Self(Repr::Small { scale: 0, units })
    }
}

impl Ord for Numeric {
    fn cmp(&self, other: &Self) -> Ordering {
        let scale = self.scale().max(other.scale()).into();
        if let (Some(a), Some(b)) = (self.units_at(scale), other.units_at(scale)) {
            return a.cmp(&b);
        }
        let tier = |numeric: &Self| match numeric.special() {
            Some(special) if special.is_nan() => 2,
            Some(_) => numeric.signum(),
            None => 0,
        };
        let by_units = || self.big_units_at(scale).cmp(&other.big_units_at(scale));
        tier(self).cmp(&tier(other)).then_with(by_units)
    }
}

impl PartialOrd for Numeric {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Numeric {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Numeric {}

impl Hash for Numeric {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_number(self.to_f64(), state);
    }
}

/// Numbers of all families hash as their nearest float, since they compare by value.
#[inline]
pub(super) fn hash_number(number: f64, state: &mut impl Hasher) {
    // Adding zero turns -0 into 0, which it equals.
    let bits = if number.is_nan() { u64::MAX } else { (number + 0.0).to_bits() };
    // A hash that multiplies spreads the low bits best, and a whole float's are all zero.
    state.write_u64(bits.swap_bytes());
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, scale) = (if self.signum() < 0 { "-" } else { "" }, usize::from(self.scale()));
        let width = scale + 1;
        let digits = match &self.0 {
            Repr::Small { units, .. } => format!("{:0width$}", units.unsigned_abs()),
            Repr::Big { units, .. } => format!("{:0width$}", units.magnitude()),
            Repr::Special(special) if special.is_nan() => return f.write_str("NaN"),
            Repr::Special(_) => return write!(f, "{sign}Infinity"),
        };
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scaling_a_float_rounds_as_printing_it_does() {
        let (mut dice, mut compared) = (pgsim_core::Seed(7).stream("floats", 0), 0);
        for _ in 0..50_000 {
            // Few bits make for many ties.
            let float =
                (dice.bits() as i64 >> dice.below(64)) as f64 / (1_u64 << dice.below(50)) as f64;
            let digits = 1 + dice.below(17) as u32;
            if let Some(scaled) = Numeric::by_scaling(float, digits) {
                assert_eq!(scaled, Numeric::by_printing(float, digits), "{float} to {digits}");
                compared += 1;
            }
        }
        assert!(compared > 10_000, "{compared}");
    }
}
