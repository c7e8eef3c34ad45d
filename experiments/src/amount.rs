//! Arithmetic on parameters' values, which are text with a unit: `128MB`, `140us`, `2.3`.

const SIZES: &[(&str, f64)] = &[
    ("B", 1.0),
    ("kB", (1u64 << 10) as f64),
    ("MB", (1u64 << 20) as f64),
    ("GB", (1u64 << 30) as f64),
    ("TB", (1u64 << 40) as f64),
];
const TIMES: &[(&str, f64)] = &[
    ("ns", 1.0),
    ("us", 1e3),
    ("ms", 1e6),
    ("s", 1e9),
    ("min", 6e10),
    ("h", 36e11),
    ("d", 864e11),
];
const PLAIN: &[(&str, f64)] = &[("", 1.0)];

/// A number of one unit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Amount {
    pub number: f64,
    /// Whether it was written without a decimal point.
    pub is_whole: bool,
    /// The units of its kind, from the smallest, and which of them it has.
    units: &'static [(&'static str, f64)],
    unit: usize,
}

impl Amount {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace(['µ', 'μ'], "u").replace('_', "");
        let digits = text.trim_end_matches(char::is_alphabetic);
        let (units, unit) = [PLAIN, SIZES, TIMES].into_iter().find_map(|units| {
            let is_named =
                |(name, _): &(&str, f64)| name.eq_ignore_ascii_case(&text[digits.len()..]);
            Some((units, units.iter().position(is_named)?))
        })?;
        let number = digits.trim().parse().ok().filter(|number: &f64| number.abs() < 1e100)?;
        Some(Self { number, is_whole: !digits.contains('.') && number.fract() == 0.0, units, unit })
    }

    /// How many of `other`'s unit it is, if they are of one kind. Zero is of every kind.
    pub fn in_unit_of(self, other: Self) -> Option<f64> {
        let ratio = self.units[self.unit].1 / other.units[other.unit].1;
        (self.units == other.units || self.number == 0.0).then_some(self.number * ratio)
    }

    /// `number` of the same unit.
    pub fn with(self, number: f64) -> Self {
        Self { number, ..self }
    }

    /// In the largest unit, up to that of `most`, of which it is a whole number.
    pub fn tidy(self, most: Self) -> Self {
        let larger = (self.unit..=most.unit).rev().filter(|_| self.units == most.units);
        let mut spellings = larger.map(|unit| Self {
            number: self.number * self.units[self.unit].1 / self.units[unit].1,
            unit,
            ..self
        });
        spellings.find(|it| rounded(it.number).fract() == 0.0).unwrap_or(self)
    }

    pub fn text(self) -> String {
        format!("{}{}", rounded(self.number), self.units[self.unit].0)
    }
}

/// Without the last digits, in which 0.1 + 0.2 differs from 0.3.
fn rounded(number: f64) -> f64 {
    if number.fract() == 0.0 && number.abs() < 1e13 {
        return number + 0.0;
    }
    format!("{number:.13e}").parse::<f64>().unwrap_or(number) + 0.0
}

/// Reads a size such as `16GB`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let bytes = Amount::parse(text).and_then(|size| size.in_unit_of(Amount::parse("1B")?));
    let bytes = bytes.filter(|bytes| *bytes >= 1.0).map(|bytes| bytes as u64);
    bytes.ok_or_else(|| "write a size such as 512MB or 16GB".to_owned())
}
