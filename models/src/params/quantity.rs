//! Parameter values as people write them: `32GB`, `140us`, `on`.

use pgsim_core::Nanos;
use pgsim_workload::Refusal;

/// A size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl Bytes {
    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }
}

/// A type that a parameter can have.
pub trait Quantity: Sized {
    /// What `pgsim params` shows as its unit.
    fn unit() -> String;
    fn parse(text: &str) -> Result<Self, Refusal>;
    /// What a parameter's range is checked against.
    fn magnitude(&self) -> f64 {
        0.0
    }
}

const TIME_UNITS: &[(&str, f64)] = &[
    ("ns", 1e-9),
    ("us", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("h", 3600.0),
    ("d", 86400.0),
];
const KB: f64 = 1024.0;
const SIZE_UNITS: &[(&str, f64)] =
    &[("B", 1.0), ("kB", KB), ("MB", KB * KB), ("GB", KB * KB * KB), ("TB", KB * KB * KB * KB)];

fn number(text: &str) -> Result<f64, Refusal> {
    let parsed = text.trim().replace('_', "").parse::<f64>().ok();
    parsed.filter(|value| value.is_finite() && *value >= 0.0).ok_or_else(|| {
        Refusal::new(
            format!("\"{text}\" is not a number of zero or more"),
            "write one such as 4 or 2.5",
        )
    })
}

/// Reads a number and its unit. Without `bare`, the factor of a number that stands alone, only
/// zero may go without a unit.
fn with_unit(text: &str, units: &[(&str, f64)], bare: Option<f64>) -> Result<f64, Refusal> {
    let text = text.trim().replace(['µ', 'μ'], "u");
    let digits = text.trim_end_matches(char::is_alphabetic);
    let (amount, unit) =
        (number(if digits.is_empty() { &text } else { digits })?, &text[digits.len()..]);
    let names = || units.iter().map(|(name, _)| *name);
    let all = || names().collect::<Vec<_>>().join(", ");
    if unit.is_empty() {
        let factor = bare.or((amount == 0.0).then_some(0.0));
        let missing =
            || Refusal::new(format!("\"{text}\" has no unit"), format!("add one of {}", all()));
        return factor.map(|factor| amount * factor).ok_or_else(missing);
    }
    let known = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
    known.map(|(_, factor)| amount * factor).ok_or_else(|| {
        let mut refusal = Refusal::unknown("unit", unit, names());
        refusal.remedy += &format!(" (the units are {})", all());
        refusal
    })
}

/// Refuses a time that would round to zero, which often means "off".
fn duration(text: &str, bare: Option<f64>) -> Result<Nanos, Refusal> {
    let seconds = with_unit(text, TIME_UNITS, bare)?;
    Some(Nanos::from_seconds(seconds))
        .filter(|time| *time > Nanos::ZERO || seconds == 0.0)
        .ok_or_else(|| {
            Refusal::new(format!("{text} is shorter than the clock's tick"), "give 1ns or more")
        })
}

impl Quantity for f64 {
    fn unit() -> String {
        "number".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        number(text)
    }
    fn magnitude(&self) -> f64 {
        *self
    }
}

impl Quantity for u64 {
    fn unit() -> String {
        "count".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        if let Ok(exact) = text.trim().parse() {
            return Ok(exact);
        }
        let whole = number(text).ok().filter(|value| value.fract() == 0.0 && *value < 9e15);
        whole.map(|value| value as u64).ok_or_else(|| {
            Refusal::new(
                format!("\"{text}\" is not a whole number of zero or more"),
                "write one such as 8",
            )
        })
    }
    fn magnitude(&self) -> f64 {
        *self as f64
    }
}

impl Quantity for u32 {
    fn unit() -> String {
        u64::unit()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        // Every range ends below the largest value, so saturating leaves the refusal to it.
        Ok(u64::parse(text)?.try_into().unwrap_or(u32::MAX))
    }
    fn magnitude(&self) -> f64 {
        f64::from(*self)
    }
}

impl Quantity for bool {
    fn unit() -> String {
        "on|off".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        match text.trim().to_ascii_lowercase().as_str() {
            "on" | "true" | "yes" | "1" => Ok(true),
            "off" | "false" | "no" | "0" => Ok(false),
            _ => Err(Refusal::unknown("switch value", text, ["on", "off", "true", "false"])),
        }
    }
}

impl Quantity for Bytes {
    fn unit() -> String {
        "size".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        Ok(Self(with_unit(text, SIZE_UNITS, None)? as u64))
    }
    fn magnitude(&self) -> f64 {
        self.as_f64()
    }
}

impl Quantity for Nanos {
    fn unit() -> String {
        "time".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        Ok(Self::from_seconds(with_unit(text, TIME_UNITS, None)?))
    }
    fn magnitude(&self) -> f64 {
        self.seconds()
    }
}

/// A duration that, as in pgbench's `-T`, is in seconds unless it says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seconds(pub Nanos);

impl Quantity for Seconds {
    fn unit() -> String {
        "seconds".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        duration(text, Some(1.0)).map(Self)
    }
    fn magnitude(&self) -> f64 {
        self.0.seconds()
    }
}

/// A duration that, as in pgbench's `-L`, is in milliseconds unless it says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Millis(pub Nanos);

impl Quantity for Millis {
    fn unit() -> String {
        "milliseconds".into()
    }
    fn parse(text: &str) -> Result<Self, Refusal> {
        duration(text, Some(1e-3)).map(Self)
    }
    fn magnitude(&self) -> f64 {
        self.0.seconds()
    }
}

/// Declares an enum whose variants a parameter names. The first is its `Default`.
macro_rules! choice {
    ($(#[$doc:meta])* $kind:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $($(#[$variant_doc])* $variant,)* }

        impl $kind {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl Default for $kind {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl $crate::params::Quantity for $kind {
            fn unit() -> String {
                [$($name),*].join("|")
            }
            fn parse(text: &str) -> Result<Self, pgsim_workload::Refusal> {
                let named = Self::ALL.iter().find(|choice| choice.name().eq_ignore_ascii_case(text.trim()));
                named.copied().ok_or_else(|| pgsim_workload::Refusal::unknown("value", text, [$($name),*]))
            }
        }
    };
}
pub(crate) use choice;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_carry_units() {
        assert_eq!(Bytes::parse("32GB"), Ok(Bytes(32 << 30)));
        assert_eq!(Bytes::parse("1.5 MB"), Ok(Bytes(3 << 19)));
        assert_eq!(Nanos::parse("140us"), Ok(Nanos(140_000)));
        assert_eq!(Nanos::parse("0"), Ok(Nanos::ZERO));
        assert_eq!(Seconds::parse("20"), Seconds::parse("20s"));
        assert_eq!(Seconds::parse("20min"), Seconds::parse("1200"));
        assert_eq!(u64::parse("3e6"), Ok(3_000_000));
    }

    #[test]
    fn a_bad_value_is_refused_with_a_remedy() {
        assert!(Nanos::parse("5mins").unwrap_err().remedy.contains("\"min\""));
        assert!(Nanos::parse("140").unwrap_err().message.contains("no unit"));
        for text in ["-1", "NaN", "inf", "", "1e999", "two"] {
            assert!(f64::parse(text).is_err() && Seconds::parse(text).is_err(), "{text}");
        }
    }
}
