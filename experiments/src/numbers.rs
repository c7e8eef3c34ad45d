//! Numbers as people read them.

/// How many decimals show three significant digits of `size`.
pub(crate) fn decimals_for(size: f64) -> usize {
    let scaled = std::iter::successors(Some(size), |scaled| Some(scaled * 10.0));
    scaled.take(9).take_while(|scaled| *scaled > 0.0 && *scaled < 99.95).count()
}

/// `number` to at least three significant digits.
pub fn significant(number: f64) -> String {
    grouped(number, decimals_for(number.abs()))
}

/// `number` with commas between its thousands.
pub fn grouped(number: f64, decimals: usize) -> String {
    let mut text = format!("{:.decimals$}", number.abs());
    let whole = text.find('.').unwrap_or(text.len());
    for comma in (1..whole).rev().skip(2).step_by(3) {
        text.insert(comma, ',');
    }
    if number < 0.0 && text.contains(|c| ('1'..='9').contains(&c)) {
        text.insert(0, '-');
    }
    text
}

/// A percentage with its sign, and enough decimals for that to show.
pub(crate) fn signed(percent: f64) -> String {
    let decimals = match percent.abs() {
        0.0 | 99.95.. => 0,
        ..0.005 => 3,
        ..0.095 => 2,
        _ => 1,
    };
    format!("{}{}", if percent > 0.0 { "+" } else { "" }, grouped(percent, decimals))
}

/// `-1.2 to +0.9`.
pub(crate) fn signed_range((low, high): (f64, f64)) -> String {
    format!("{} to {}", signed(low), signed(high))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_rounded_for_reading() {
        assert_eq!(grouped(-1234567.891, 1), "-1,234,567.9");
        assert_eq!(grouped(-0.001, 1), "0.0");
        let texts = [0.0, 0.012345, 4.4712, 99.99, 963.2, 28593.4].map(significant);
        assert_eq!(texts, ["0", "0.0123", "4.47", "100", "963", "28,593"]);
    }
}
