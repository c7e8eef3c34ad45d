//! Simulated time.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

/// A moment, counted from the start of the run, or the distance between two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Nanos(pub u64);

impl Nanos {
    pub const ZERO: Self = Self(0);
    /// Later than any run ends (146 years), yet safe to add a duration to.
    pub const NEVER: Self = Self(1 << 62);

    pub const fn from_micros(micros: u64) -> Self {
        Self(micros * 1_000)
    }

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis * 1_000_000)
    }

    /// Rounds to the nearest nanosecond, between zero and [`NEVER`](Self::NEVER).
    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * 1e9 + 0.5) as u64).min(Self::NEVER)
    }

    /// Rounds a number of nanoseconds from zero up to 52 days, faster than a cast can.
    #[inline]
    pub fn rounded(nanos: f64) -> Self {
        // From here on a float's last bit is worth one.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        Self((nanos + WHOLE).to_bits() - WHOLE.to_bits())
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn millis(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub fn micros(self) -> f64 {
        self.0 as f64 / 1e3
    }

    /// The time since `earlier`, or zero if that is in fact later.
    #[inline]
    pub fn since(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }

    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor + 0.5) as u64)
    }
}

impl Add for Nanos {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Nanos {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Nanos {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Mul<u64> for Nanos {
    type Output = Self;
    #[inline]
    fn mul(self, count: u64) -> Self {
        Self(self.0 * count)
    }
}

impl Div<u64> for Nanos {
    type Output = Self;
    #[inline]
    fn div(self, parts: u64) -> Self {
        Self(self.0 / parts)
    }
}
