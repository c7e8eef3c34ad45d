//! What a sweep or a `whatif` came to, for a terminal or for a mail.

use pgsim_experiments::whatif::Ranking;
use pgsim_experiments::{Answer, Results, Table};

use crate::columns;

const TERMINAL_WIDTH: usize = 100;
const MAIL_WIDTH: usize = 72;
const MOST_TRIALS: usize = 10;
/// The columns of a table of comparisons that a mail does without, since its sentences say the same.
const WORDY_COLUMNS: [&str; 2] = ["Verdict", "Model's usual error"];

/// The answer comes last, where it stays on the screen.
pub fn text(results: &Results, answer: &Answer) -> String {
    let table = results.table();
    let mut blocks = vec![format!("{}\n", results.title)];
    let description = results.description.split("\n\n").filter(|it| !it.trim().is_empty());
    blocks.extend(description.map(|it| paragraph(it, TERMINAL_WIDTH)));
    blocks.extend([grid(&table), format!("{}\n", table.caption)]);
    let trials = results.sensitivity.as_ref().map(|sensitivity| {
        let mut table = sensitivity.table();
        if table.rows.len() > MOST_TRIALS {
            table.rows.truncate(MOST_TRIALS);
            table.caption += " These move it most; the report has all.";
        }
        table
    });
    let further = [without_reasons(&answer.comparisons, &[])].into_iter().chain(trials);
    for table in further.filter(|table| !table.rows.is_empty()) {
        blocks.extend([format!("\n{}\n", table.caption), grid(&table)]);
    }
    blocks.push(answer.findings.iter().map(|finding| format!("{finding}\n")).collect());
    blocks
        .extend(answer.reasons.iter().chain(&answer.trust).map(|it| paragraph(it, TERMINAL_WIDTH)));
    blocks.join("\n")
}

pub fn markdown(results: &Results, answer: &Answer) -> String {
    let table = match answer.comparisons.rows.is_empty() {
        true => results.table(),
        false => without_reasons(&answer.comparisons, &WORDY_COLUMNS),
    };
    let mut blocks = vec![format!("### {}\n", Table::escape(&results.title))];
    blocks.extend(answer.findings.iter().chain(&answer.reasons).map(|it| mailed(it)));
    blocks.extend([table.to_markdown(), mailed(&table.caption)]);
    blocks.extend(answer.trust.iter().chain(&answer.warnings).map(|it| mailed(it)));
    blocks.push(mailed(&format!("Simulated, not measured, by {}.", results.generator)));
    blocks.join("\n")
}

pub fn ranking(ranking: &Ranking, is_markdown: bool) -> String {
    let table = ranking.table();
    let say = |text: &str| if is_markdown { mailed(text) } else { paragraph(text, TERMINAL_WIDTH) };
    let grid = if is_markdown { table.to_markdown() } else { grid(&table) };
    [
        say(&ranking.heading()),
        grid,
        say(&table.caption),
        say(&ranking.conclusion),
        say(&ranking.model_error),
    ]
    .join("\n")
}

fn grid(table: &Table) -> String {
    columns::table(&table.header, &table.rows, table.names)
}

/// Also without the columns that `more` names.
fn without_reasons(table: &Table, more: &[&str]) -> Table {
    let is_kept = |at: &usize| *at < table.names || !more.contains(&&*table.header[*at]);
    let kept =
        |row: &Vec<String>| (0..row.len() - 1).filter(is_kept).map(|at| row[at].clone()).collect();
    Table {
        header: kept(&table.header),
        rows: table.rows.iter().map(kept).collect(),
        ..table.clone()
    }
}

fn paragraph(text: &str, width: usize) -> String {
    columns::wrap(text, width).join("\n") + "\n"
}

fn mailed(text: &str) -> String {
    paragraph(&Table::escape(text), MAIL_WIDTH)
}
