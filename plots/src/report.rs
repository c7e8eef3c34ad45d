//! `report.html`: the answer, then the plots, tables, notes and inputs, in one file that needs no other.

use base64::prelude::{BASE64_STANDARD, Engine};
use pgsim_experiments::{Answer, Results, Setting, Table};

/// A longer table or file is cut short, and is whole in the files beside the page.
const MOST_ROWS: usize = 500;
const MOST_CHARACTERS: usize = 100_000;
/// A table of more rows than this is folded away.
const MOST_OPEN_ROWS: usize = 60;

pub struct Figure {
    pub title: String,
    pub svg: String,
}

pub fn html(results: &Results, answer: &Answer, figures: &[Figure], problems: &[String]) -> String {
    let failures = results.failures().into_iter().take(MOST_ROWS).map(str::to_owned);
    let notes: Vec<String> =
        problems.iter().cloned().chain(failures).chain(results.notes()).collect();
    let parts = [
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n".to_owned(),
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n".to_owned(),
        text("title", &results.title),
        element("style", include_str!("report.css")),
        "</head>\n<body>\n".to_owned(),
        text("h1", &results.title),
        conclusion(answer),
        each("p", results.description.split("\n\n").filter(|paragraph| !paragraph.is_empty())),
        section("Plots", figures.iter().map(figure).collect()),
        section("Comparisons", table(&answer.comparisons, true)),
        section(
            "Sensitivity",
            results.sensitivity.iter().map(|it| table(&it.table(), false)).collect(),
        ),
        section("Results", table(&results.table(), false)),
        section("Notes", list(&notes)),
        section(
            "Inputs",
            inputs(results) + &results.inputs.files.iter().map(file).collect::<String>(),
        ),
        text("footer", &format!("Simulated, not measured, by {}.", results.generator)),
        "</body>\n</html>\n".to_owned(),
    ];
    parts.concat()
}

fn conclusion(Answer { findings, reasons, trust, warnings, .. }: &Answer) -> String {
    let boxed = |class: &str, html: String| match html.is_empty() {
        true => html,
        false => format!("<div class=\"{class}\">{html}</div>\n"),
    };
    let answer = text("h2", "Answer") + &list(findings) + &each("p", reasons);
    boxed("answer", answer + &boxed("trust", each("p", trust))) + &boxed("warnings", list(warnings))
}

/// Nothing, if it has nothing in it.
fn section(heading: &str, html: String) -> String {
    if html.is_empty() { html } else { text("h2", heading) + &html }
}

fn list(items: &[String]) -> String {
    if items.is_empty() { String::new() } else { element("ul", &each("li", items)) }
}

/// As an image, a plot can be saved or copied, and its contents cannot reach the page.
fn figure(Figure { title, svg }: &Figure) -> String {
    let source = format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg));
    element("figure", &format!("<img alt=\"{}\" src=\"{source}\">", escape(title)))
}

/// If the last column `says_why`, it goes under its row, where it has room.
fn table(Table { header, rows, caption, .. }: &Table, says_why: bool) -> String {
    let columns = header.len() - usize::from(says_why);
    let row = |cells: &Vec<String>| {
        let below = |why: &String| {
            let why = escape(&format!("{}: {why}", header[columns]));
            format!("<tr class=\"why\"><td colspan=\"{columns}\">{why}</td></tr>\n")
        };
        let why = cells.get(columns).filter(|why| !why.is_empty()).map(below);
        element("tr", &each("td", &cells[..columns])) + &why.unwrap_or_default()
    };
    let class = if says_why { "comparisons" } else { "" };
    let head = element("thead", &element("tr", &each("th", &header[..columns])));
    let body: String = rows.iter().take(MOST_ROWS).map(row).collect();
    let grid = element("table", &(head + &element("tbody", &body)));
    let grid = format!("<div class=\"wide {class}\">{grid}</div>\n");
    let folded = |summary: String| {
        text("p", caption) + &element("details", &(text("summary", &summary) + &grid))
    };
    match rows.len() {
        0 => String::new(),
        1..=MOST_OPEN_ROWS => text("p", caption) + &grid,
        count if count <= MOST_ROWS => folded(format!("{count} rows")),
        count => {
            folded(format!("The first {MOST_ROWS} of {count} rows; results.csv has every run"))
        }
    }
}

fn file((name, contents): (&String, &String)) -> String {
    let shown = &contents[..contents.floor_char_boundary(MOST_CHARACTERS)];
    let rest = if shown.len() < contents.len() {
        text("p", "The rest is in results.json.")
    } else {
        String::new()
    };
    element("details", &(text("summary", name) + &text("pre", shown) + &rest))
}

fn inputs(results: &Results) -> String {
    let inputs = &results.inputs;
    let settings = |set: &[Setting]| {
        set.iter().map(|it| format!("{} = {}", it.name, it.value)).collect::<Vec<_>>()
    };
    let command = |bench: &str| format!("pgsim bench {bench}");
    let mut swept = Vec::new();
    for axis in &results.axes {
        swept.push(format!("{} = {}", axis.name, axis.values.join(", ")));
        swept.extend(
            axis.with.iter().map(|it| format!("with {} = {}", it.name, it.values.join(", "))),
        );
    }
    let first_point = results.runs.iter().take(inputs.replicates as usize);
    let seeds: Vec<String> = first_point.map(|run| run.seed.to_string()).collect();
    let variants = (inputs.variants.iter()).map(|it| {
        (format!("Variant {}", it.name), [vec![command(&it.bench)], settings(&it.set)].concat())
    });
    let terms = [
        (
            "Command",
            inputs.variants.is_empty().then(|| command(&inputs.bench)).into_iter().collect(),
        ),
        ("Set", settings(&inputs.set)),
        ("Swept, with the baseline first", swept),
        ("Seed of each replicate", vec![seeds.join(", ")]),
        ("To run it again", vec!["pgsim run results.json --out DIR".to_owned()]),
    ];
    let terms = variants.chain(terms.map(|(term, lines)| (term.to_owned(), lines)));
    let given = terms.filter(|(_, lines)| !lines.is_empty());
    element(
        "dl",
        &given.map(|(term, lines)| text("dt", &term) + &each("dd", lines)).collect::<String>(),
    )
}

fn element(tag: &str, html: &str) -> String {
    format!("<{tag}>{html}</{tag}>\n")
}

fn text(tag: &str, text: &str) -> String {
    element(tag, &escape(text))
}

fn each<S: AsRef<str>>(tag: &str, texts: impl IntoIterator<Item = S>) -> String {
    texts.into_iter().map(|one| text(tag, one.as_ref())).collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
