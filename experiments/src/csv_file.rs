//! `results.csv`: a row for each run.

use std::collections::HashMap;
use std::fmt::Write as _;

use rayon::prelude::*;

use crate::metric::{for_each, is_tally};
use crate::results::place_of;
use crate::{Results, Run, Shard};

const IN_MEMORY: &str = "writing to memory does not fail";

impl Results {
    /// The swept names, `replicate`, `seed`, then every metric by its JSON path. A run that failed
    /// has no row.
    pub fn to_csv(&self) -> String {
        let columns = self.metric_columns();
        let index_of: HashMap<&str, usize> = columns.iter().map(String::as_str).zip(0..).collect();
        let blank: Vec<&str> =
            columns.iter().map(|path| if is_tally(path) { "0" } else { "" }).collect();
        let row = |(index, run): &(usize, &Run)| {
            let (mut numbers, mut next) = (vec![None; columns.len()], 0);
            for_each(&run.outcome, &mut |path, number| {
                let is_next = columns.get(next).is_some_and(|expected| expected == path);
                let at = if is_next { next } else { index_of[path] };
                (numbers[at], next) = (Some(number), at + 1);
            });
            let place = place_of(&self.axes, index / self.inputs.replicates as usize);
            let point = self.axes.iter().zip(place).flat_map(|(axis, at)| axis.settings(at));
            let replicate = [run.replicate.to_string(), run.seed.to_string()];
            let mut line = line(point.map(|(_, value)| as_text(value)).chain(replicate));
            // Numbers need no quoting, and are nearly all of a large file.
            for (number, blank) in numbers.iter().zip(&blank) {
                line.push(',');
                match number {
                    Some(number) => write!(line, "{number}").expect(IN_MEMORY),
                    None => line.push_str(blank),
                }
            }
            line + "\n"
        };
        let runs = self.shard.unwrap_or(Shard::WHOLE).runs(usize::MAX).zip(&self.runs);
        let runs: Vec<_> = runs.filter(|(_, run)| run.failure.is_none()).collect();
        let rows: String = runs.par_iter().map(row).collect();
        let names = self.axes.iter().flat_map(|axis| axis.names()).chain(["replicate", "seed"]);
        line(names.chain(columns.iter().map(String::as_str)).map(as_text)) + "\n" + &rows
    }

    /// Every path that any run has, with each part of the outcome kept together.
    fn metric_columns(&self) -> Vec<String> {
        let (mut columns, mut index_of) = (Vec::<String>::new(), HashMap::new());
        for run in &self.runs {
            // Most runs have their paths in the order of the one before.
            let mut next = 0;
            for_each(&run.outcome, &mut |path, _| {
                if columns.get(next).is_none_or(|expected| expected != path) {
                    next = *index_of.entry(path.to_owned()).or_insert(columns.len());
                    columns.extend((next == columns.len()).then(|| path.to_owned()));
                }
                next += 1;
            });
        }
        let first = self.runs.iter().find_map(|run| run.outcome.as_object());
        let parts: Vec<&String> = first.into_iter().flat_map(|fields| fields.keys()).collect();
        columns.sort_by_key(|path| parts.iter().position(|p| path.split('.').next() == Some(p)));
        columns
    }
}

/// Without its end.
fn line(cells: impl Iterator<Item = String>) -> String {
    let mut csv = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    csv.write_record(cells).expect(IN_MEMORY);
    let mut bytes = csv.into_inner().expect(IN_MEMORY);
    bytes.pop();
    String::from_utf8(bytes).expect("every cell is a string")
}

/// Keeps a spreadsheet from taking a user's text for a formula.
fn as_text(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
