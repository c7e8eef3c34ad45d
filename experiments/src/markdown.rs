//! A table as Markdown that also reads well as plain text.

use crate::Table;

impl Table {
    pub fn to_markdown(&self) -> String {
        let rows = std::iter::once(&self.header).chain(&self.rows);
        let rows: Vec<Vec<String>> =
            rows.map(|row| row.iter().map(|it| Self::escape(it)).collect()).collect();
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
        let widths: Vec<usize> = (0..self.header.len()).map(width).collect();
        let line = |cell: &dyn Fn(usize, usize) -> String| {
            let cells: Vec<String> =
                widths.iter().enumerate().map(|(at, width)| cell(at, *width)).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let text = |row: &Vec<String>| {
            line(&|at, width| match at < self.names {
                true => format!("{:<width$}", row[at]),
                false => format!("{:>width$}", row[at]),
            })
        };
        let rule =
            line(&|at, width| "-".repeat(width - 1) + if at < self.names { "-" } else { ":" });
        text(&rows[0]) + &rule + &rows[1..].iter().map(text).collect::<String>()
    }

    /// Keeps text from being taken for Markdown or HTML.
    pub fn escape(text: &str) -> String {
        let mut escaped = String::new();
        for c in text.chars() {
            let slash =
                ("\\|<&*".contains(c) || c == '(' && escaped.ends_with(']')).then_some('\\');
            escaped.extend(slash);
            escaped.push(if c.is_control() { ' ' } else { c });
        }
        escaped
    }
}
