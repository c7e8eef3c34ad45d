//! `pgsim validate`.

use pgsim_models::Failure;
use pgsim_validation::{Ledger, Plan, Row, Section};

use crate::arguments::{ValidateArgs, assignments};
use crate::{columns, output, progress, terminal};

const PROSE_WIDTH: usize = 100;

pub fn validate(args: &ValidateArgs) -> Result<(), Failure> {
    let plan = Plan::new(&args.only, &assignments("--set", &args.set)?)?;
    if args.list {
        let line = |(name, runs): (String, usize)| vec![name, runs.to_string()];
        let lines: Vec<_> = plan.contents().into_iter().map(line).collect();
        return terminal::print(&columns::table(&["Study or case", "Runs"], &lines, 1));
    }
    let ledger = plan.run(args.jobs, &progress::of_runs(plan.runs()))?;
    if !args.set.is_empty() {
        let set = args.set.join(", ");
        terminal::tell("note", format!("every run has {set}, whatever the studies' notes say"));
    }
    if let Some(file) = &args.errors {
        output::write(file, &ledger.to_errors())?;
    }
    terminal::print(&match (args.json, args.markdown) {
        (true, _) => ledger.to_json(),
        (_, true) => ledger.to_markdown(),
        _ => text(&ledger, args.verbose),
    })?;
    if let Some((row, problem)) = ledger.rows().find_map(|row| Some((row, row.problem.as_ref()?))) {
        return Err(Failure::Failed(format!("\"{}\" has no figure: {problem}", row.claim)));
    }
    let (misses, all) = (ledger.rows().filter(|row| !row.ok).count(), ledger.rows().count());
    match args.strict && misses > 0 {
        true => Err(Failure::Failed(format!("outside the accepted range: {misses} of {all}"))),
        false => Ok(()),
    }
}

fn text(ledger: &Ledger, verbose: bool) -> String {
    let sections: String = ledger.sections.iter().map(|it| section(it, verbose)).collect();
    sections + &columns::table(&Ledger::SUMMARY_HEADER, &ledger.summary(), 1)
}

fn section(section: &Section, verbose: bool) -> String {
    let rows: Vec<&Row> = match verbose {
        true => section.rows.iter().collect(),
        false => section.worst_of_each_case().collect(),
    };
    let mut text = format!("{}: {}", section.name, section.title).trim_end_matches(": ").to_owned();
    text += &format!("\n{}", paragraph(&section.note, ""));
    if rows.len() < section.rows.len() {
        text += "Each case's worst figure; --verbose shows all.\n";
    }
    if !rows.is_empty() {
        let cells: Vec<_> = rows.iter().map(|row| row.cells()).collect();
        text += &format!("\n{}", columns::table(&Row::HEADER, &cells, 1));
    }
    let mut remarks: Vec<(&str, String)> =
        rows.iter().filter_map(|row| Some((row.claim.as_str(), row.remark()?))).collect();
    remarks.dedup_by(|later, earlier| later.1 == earlier.1);
    let remarks = remarks.into_iter().map(|(claim, remark)| format!("{claim}: {remark}"));
    let unsimulated = (section.unsimulated.iter())
        .map(|it| format!("Not simulated: {} ({}). {}", it.claim, it.measured, it.reason));
    let below: String = remarks.chain(unsimulated).map(|it| paragraph(&it, "  ")).collect();
    if below.is_empty() { text + "\n" } else { format!("{text}\n{below}\n") }
}

/// `text` wrapped, with `indent` before each line but the first.
fn paragraph(text: &str, indent: &str) -> String {
    let lines = columns::wrap(text, PROSE_WIDTH).into_iter().enumerate();
    lines.map(|(at, line)| format!("{}{line}\n", if at > 0 { indent } else { "" })).collect()
}
