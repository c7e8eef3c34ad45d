//! `report.html`: the plots, the table, the notes and the inputs, in one file that needs no other.

use base64::prelude::{BASE64_STANDARD, Engine};
use pgsim_experiments::{Results, Table};

pub struct Figure {
    pub title: String,
    pub svg: String,
}

pub fn html(results: &Results, figures: &[Figure], problems: &[String]) -> String {
    let notes: Vec<String> = problems.iter().cloned().chain(results.notes()).collect();
    let parts = [
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n".to_owned(),
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n".to_owned(),
        text("title", &results.title),
        element("style", include_str!("report.css")),
        "</head>\n<body>\n".to_owned(),
        text("h1", &results.title),
        each("p", results.description.split("\n\n").filter(|paragraph| !paragraph.is_empty())),
        each("p", results.findings()),
        figures.iter().map(figure).collect(),
        text("h2", "Results") + &table(&results.table()),
        match notes.is_empty() {
            true => String::new(),
            false => text("h2", "Notes") + &element("ul", &each("li", &notes)),
        },
        text("h2", "Inputs") + &inputs(results),
        results
            .inputs
            .files
            .iter()
            .map(|(name, contents)| text("h3", name) + &text("pre", contents))
            .collect(),
        text("footer", &format!("Simulated, not measured, by {}.", results.generator)),
        "</body>\n</html>\n".to_owned(),
    ];
    parts.concat()
}

/// As an image, a plot can be saved or copied, and its contents cannot reach the page.
fn figure(Figure { title, svg }: &Figure) -> String {
    let source = format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg));
    element("figure", &format!("<img alt=\"{}\" src=\"{source}\">", escape(title)))
}

fn table(table: &Table) -> String {
    let head = element("thead", &element("tr", &each("th", &table.header)));
    let rows: String = table.rows.iter().map(|row| element("tr", &each("td", row))).collect();
    let grid = element("table", &(head + &element("tbody", &rows)));
    format!("{}<div class=\"wide\">{grid}</div>\n", text("p", &table.caption))
}

fn inputs(results: &Results) -> String {
    let inputs = &results.inputs;
    let set = inputs.set.iter().map(|setting| format!("{} = {}", setting.name, setting.value));
    let swept =
        results.axes.iter().map(|axis| format!("{} = {}", axis.name, axis.values.join(", ")));
    let first_point = results.runs.iter().take(inputs.replicates as usize);
    let seeds: Vec<String> = first_point.map(|run| run.seed.to_string()).collect();
    let terms = [
        ("Command", vec![format!("pgsim bench {}", inputs.bench)]),
        ("Set", set.collect()),
        ("Swept, with the baseline first", swept.collect()),
        ("Seed of each replicate", vec![seeds.join(", ")]),
    ];
    let given = terms.iter().filter(|(_, lines)| !lines.is_empty());
    element(
        "dl",
        &given.map(|(term, lines)| text("dt", term) + &each("dd", lines)).collect::<String>(),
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
