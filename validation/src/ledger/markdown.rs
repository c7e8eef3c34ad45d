//! The ledger as a page: `docs/validation.md`.

use super::{Kind, Ledger, Row, Section};

const METHOD: &str = "\
# Validation

How close pgsim comes to real PostgreSQL. `just validation` writes this page from
`pgsim validate --markdown`, and `pgsim validate --json` has every figure. The simulation is
deterministic, so the page is the same on any machine.

## Method

- A **suite** holds cases that were run on a real server. They compare counts (pages, tuples, WAL
  records and bytes), never speed. A case is ok when every count is within its tolerance, which
  counts from the range of the real runs. The mechanisms were written with these cases at hand, so
  expect a new workload to fare somewhat worse.
- A **study** holds claims: figures that others published, mostly about speed on machines that we do
  not have. Each has an accepted range. An ordering counts the steps that go the published way.
- A figure is **fitted** if a parameter of the model was chosen to match it, and is then no evidence
  for the model. Otherwise it is **predicted**.
- The error of a percentage is in points (pt).

[validation/README.md](../validation/README.md) has the tolerances and the files.
";

impl Ledger {
    pub fn to_markdown(&self) -> String {
        let summary = table(&Self::SUMMARY_HEADER, self.summary());
        let mut page = format!("{METHOD}\n## Summary\n\n{summary}\n## Misses\n\n{}", self.misses());
        let of_kind = |kind| self.sections.iter().filter(move |section| section.kind == kind);
        let suites: Vec<Vec<String>> = of_kind(Kind::Suite).map(errors).collect();
        if !suites.is_empty() {
            let header = ["Suite", "Holds", "Within 1%", "Largest error", "In"];
            page += &format!("\n## Reference cases\n\n{}", table(&header, suites));
        }
        page.extend(of_kind(Kind::Study).map(study));
        page
    }

    fn misses(&self) -> String {
        let mut lines = Vec::new();
        for section in &self.sections {
            for row in section.rows.iter().filter(|row| !row.ok) {
                let mut cells = row.cells();
                cells.pop();
                cells.insert(0, section.name.clone());
                cells.push(row.remark().unwrap_or_default());
                lines.push(cells);
            }
        }
        let header = [&["Study or suite"], &Row::HEADER[..Row::HEADER.len() - 1], &["Note"]];
        if lines.is_empty() { "None.\n".to_owned() } else { table(&header.concat(), lines) }
    }
}

fn errors(suite: &Section) -> Vec<String> {
    let size = |row: &Row| row.error.map_or(1.0, f64::abs);
    let close = suite.rows.iter().filter(|row| size(row) <= 0.01).count();
    let worst = suite.rows.iter().max_by(|a, b| size(a).total_cmp(&size(b)));
    vec![
        suite.name.clone(),
        suite.title.clone(),
        format!("{close} of {} counts", suite.rows.len()),
        worst.map(|row| format!("{:.1}%", 100.0 * size(row))).unwrap_or_default(),
        worst.map(|row| format!("`{}`", row.claim)).unwrap_or_default(),
    ]
}

fn study(study: &Section) -> String {
    let mut text = format!("\n## {}\n\n", study.name);
    let lead = format!("{} {}", study.title, study.note);
    if !lead.trim().is_empty() {
        text += &format!("{}\n\n", lead.trim());
    }
    // Sources and notes are numbered in the order of their first use.
    let mut footnotes: Vec<String> = Vec::new();
    let mut cite = |texts: Vec<String>| {
        let number = |text: String| {
            let known = footnotes.iter().position(|earlier| *earlier == text);
            footnotes.extend(known.is_none().then_some(text));
            known.map_or(footnotes.len(), |index| index + 1).to_string()
        };
        texts.into_iter().map(number).collect::<Vec<_>>().join(", ")
    };
    if !study.rows.is_empty() {
        let line = |row: &Row| {
            let see = cite([row.source.clone()].into_iter().chain(row.remark()).collect());
            [row.cells(), vec![see]].concat()
        };
        let header = [&Row::HEADER[..], &["See"]].concat();
        text += &(table(&header, study.rows.iter().map(line).collect()) + "\n");
    }
    if !study.unsimulated.is_empty() {
        let lines = study.unsimulated.iter().map(|it| {
            let see = cite(vec![it.source.clone()]);
            vec![it.claim.clone(), it.measured.to_string(), it.reason.clone(), see]
        });
        text += &(table(&["Not simulated", "Measured", "Why", "See"], lines.collect()) + "\n");
    }
    let footnote = |(number, note): (u32, String)| format!("{number}. {}\n", one_line(&note));
    text.extend((1..).zip(footnotes).map(footnote));
    text
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        let cells: Vec<_> = cells.iter().map(|cell| one_line(cell).replace('|', "\\|")).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    let head = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(header.len()));
    head + &rows.into_iter().map(line).collect::<String>()
}
