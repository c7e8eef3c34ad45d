//! A table of comma-separated values, as people and spreadsheets save one.

use pgsim_workload::{Position, Refusal, SourceFile};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(super) struct Sheet {
    separator: u8,
    header: Row,
    /// Those below the header, but for empty ones and comments. None is shorter than it.
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    pub position: Position,
}

impl Row {
    /// The first of `names` that one of the cells is, in any case.
    fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.cells.iter().position(|it| it.eq_ignore_ascii_case(name)))
    }
}

impl Sheet {
    /// Each of the `needed` columns has a name and a short one. The first line that has them all is
    /// the header, and shows the separator.
    pub fn read(file: &SourceFile, needed: [[&str; 2]; 2]) -> Result<Self, Refusal> {
        let lacks = |row: &Row| needed.iter().filter(|names| row.find(*names).is_none()).count();
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            rows(file, separator).enumerate().map(move |(at, row)| (separator, at, row))
        });
        let (separator, at, header) = candidates
            .min_by_key(|(.., row)| lacks(row))
            .ok_or_else(|| no_points().at(&file.position(1)))?;
        if let Some([name, short]) = needed.iter().find(|names| header.find(*names).is_none()) {
            let remedy = format!("head one \"{name}\" or \"{short}\"");
            return Err(
                Refusal::new(format!("no column holds {name}"), remedy).at(&header.position)
            );
        }
        let rows: Vec<Row> = rows(file, separator).skip(at + 1).collect();
        let width =
            |row: &Row| row.cells.iter().rposition(|it| !it.is_empty()).map_or(0, |at| at + 1);
        let columns = width(&header);
        match rows.iter().find(|row| row.cells.len() < columns || width(row) > columns) {
            Some(row) => Err(Refusal::new(
                format!("this line has {} values under {columns} headings", width(row)),
                "give each heading one value, and write numbers as in 1450.5",
            )
            .at(&row.position)),
            None if rows.is_empty() => Err(no_points().at(&header.position)),
            None => Ok(Self { separator, header, rows }),
        }
    }

    /// The column that the first of `names` heads.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        self.header.find(names).filter(|at| !self.header.cells[*at].is_empty())
    }

    /// A comma may be the decimal mark. Where three digits follow a mark that may as well part
    /// thousands, the number is refused.
    pub fn number(&self, row: &Row, column: usize) -> Result<f64, Refusal> {
        let (text, heading) = (&row.cells[column], &self.header.cells[column]);
        let refuse = |fault: &str, remedy: &str| {
            Refusal::new(format!("\"{text}\" under {heading} {fault}"), remedy).at(&row.position)
        };
        let marks: &[char] = if self.separator == b';' { &[',', '.'] } else { &[','] };
        let is_ambiguous =
            text.trim_start_matches('-').split_once(marks).is_some_and(|(high, low)| {
                matches!(high.parse(), Ok(1..1000)) && low.len() == 3 && low.parse::<u16>().is_ok()
            });
        if is_ambiguous {
            let remedy = "write thousands without a mark, and a fraction with two digits or four";
            return Err(refuse("may be a fraction or thousands", remedy));
        }
        let number = text.replace(',', ".").parse().ok().filter(|it: &f64| it.abs() < 1e100);
        number.ok_or_else(|| refuse("is no number", "write one such as 1450.5"))
    }
}

fn no_points() -> Refusal {
    Refusal::new("the file has no points", "give it a line of headings, and a line for each")
}

fn rows(file: &SourceFile, separator: u8) -> impl Iterator<Item = Row> {
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let row = |record: csv::StringRecord| {
        // The reader counts the empty lines before a record as its start.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let empty = file.text.as_bytes()[byte..].iter().take_while(|it| **it == b'\n').count();
        let position = file.position(line as u32 + empty as u32);
        Row { cells: record.iter().map(str::to_owned).collect(), position }
    };
    // Text in memory, of any width, leaves it nothing to fail on.
    let rows = format.from_reader(file.text.as_bytes()).into_records().flatten().map(row);
    rows.filter(|row| row.cells.iter().any(|it| !it.is_empty()) && !row.cells[0].starts_with("# "))
}
