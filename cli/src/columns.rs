//! Tables as plain text.

/// A heading wraps rather than make its column wider than this.
const WIDEST_HEADING: usize = 12;

/// `rows` under `header`. The first `names` columns are aligned left, and the rest, which hold
/// numbers, right.
pub fn table<S: AsRef<str>>(header: &[S], rows: &[Vec<String>], names: usize) -> String {
    let heading = |(column, heading): (usize, &S)| {
        let cells = rows.iter().map(|row| width(&row[column])).max().unwrap_or(0);
        let longest_word = heading.as_ref().split(' ').map(width).max().unwrap_or(0);
        wrap(heading.as_ref(), cells.max(longest_word).max(WIDEST_HEADING))
    };
    let headings: Vec<Vec<String>> = header.iter().enumerate().map(heading).collect();
    let depth = headings.iter().map(Vec::len).max().unwrap_or(0);
    // Headings rest on the rule below them.
    let word = |lines: &Vec<String>, above: usize| lines.iter().rev().nth(above).cloned();
    let line =
        |above| headings.iter().map(|lines| word(lines, above).unwrap_or_default()).collect();
    let mut lines: Vec<Vec<String>> = (0..depth).rev().map(line).collect();
    let widest = |column: usize| lines.iter().chain(rows).map(|row| width(&row[column])).max();
    let widths: Vec<usize> = (0..header.len()).filter_map(widest).collect();
    lines.push(widths.iter().map(|width| "-".repeat(*width)).collect());
    lines.iter().chain(rows).map(|row| align(row, &widths, names)).collect()
}

fn align(row: &[String], widths: &[usize], names: usize) -> String {
    let pad = |(column, (cell, width)): (usize, (&String, &usize))| match column < names {
        true => format!("{cell:<0$}", *width),
        false => format!("{cell:>0$}", *width),
    };
    let cells: Vec<String> = row.iter().zip(widths).enumerate().map(pad).collect();
    format!("{}\n", cells.join("  ").trim_end())
}

fn width(text: &str) -> usize {
    text.chars().count()
}

/// `text` as lines of at most `most` characters, or of one longer word.
pub fn wrap(text: &str, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) <= most => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_go_left_numbers_right_and_long_headings_wrap() {
        let rows =
            [["CPU", "1.5"], ["Lock:tuple", "10.0"]].map(|row| row.map(String::from).to_vec());
        let expected = "\
            \x20           mean hold
event            (µs)
----------  ---------
CPU               1.5
Lock:tuple       10.0
";
        assert_eq!(table(&["event", "mean hold (µs)"], &rows, 1), expected);
    }
}
