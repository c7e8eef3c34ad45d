//! The major releases of PostgreSQL that pgsim knows.

use std::fmt;
use std::str::FromStr;

use crate::Refusal;

/// A major release, from 9.5 to 18. Later releases compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Release {
    V9_5,
    V9_6,
    V10,
    V11,
    V12,
    V13,
    V14,
    V15,
    V16,
    V17,
    V18,
}

impl Release {
    /// Oldest first.
    pub const ALL: [Self; 11] = [
        Self::V9_5,
        Self::V9_6,
        Self::V10,
        Self::V11,
        Self::V12,
        Self::V13,
        Self::V14,
        Self::V15,
        Self::V16,
        Self::V17,
        Self::V18,
    ];

    pub const LATEST: Self = Self::V18;

    pub fn name(self) -> &'static str {
        ["9.5", "9.6", "10", "11", "12", "13", "14", "15", "16", "17", "18"][self as usize]
    }

    /// The `server_version_num` of the release's first version, such as 90600 or 140000.
    pub fn version_number(self) -> u32 {
        match self {
            Self::V9_5 => 90_500,
            Self::V9_6 => 90_600,
            _ => (self as u32 - Self::V10 as u32 + 10) * 10_000,
        }
    }
}

impl FromStr for Release {
    type Err = Refusal;

    /// Takes a minor version (`9.6.24`, `14.2`) for its major release.
    fn from_str(text: &str) -> Result<Self, Refusal> {
        let is_minor = |rest: &str| rest.strip_prefix('.').is_some_and(|n| n.parse::<u8>().is_ok());
        let is_named = |release: &Self| {
            let rest = text.trim().strip_prefix(release.name());
            rest.is_some_and(|rest| rest.is_empty() || is_minor(rest))
        };
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let candidates = match text.trim().parse::<f64>() {
                Ok(number) if number < 10.0 => &Self::ALL[..2],
                Ok(number) if number < 90.0 => &[Self::LATEST],
                _ => &Self::ALL[..],
            };
            let names = candidates.iter().map(|release| release.name());
            let mut refusal = Refusal::unknown("PostgreSQL release", text, names);
            refusal.remedy += &format!("; releases are 9.5, 9.6 and 10 to {}", Self::LATEST);
            refusal
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
