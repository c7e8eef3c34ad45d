//! `results.csv`: a row for each run.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::metric::{for_each, is_tally};
use crate::results::place_of;
use crate::{Results, Run, Shard};

/// How many rows a thread writes at a time.
const ROWS_AT_ONCE: usize = 64;

impl Results {
    /// The swept names, `replicate`, `seed`, then every metric by its JSON path. A run that failed
    /// has no row.
    pub fn to_csv(&self) -> String {
        let columns = self.metric_columns();
        let index_of: HashMap<&str, usize> = columns.iter().map(String::as_str).zip(0..).collect();
        let blank: Vec<&str> =
            columns.iter().map(|path| if is_tally(path) { "0" } else { "" }).collect();
        let row = |(index, run): &(usize, &Run)| {
            let mut numbers = vec![None; columns.len()];
            for_each(&run.outcome, &mut |path, number| numbers[index_of[path]] = Some(number));
            let place = place_of(&self.axes, index / self.inputs.replicates as usize);
            let point = self.axes.iter().zip(place).flat_map(|(axis, at)| axis.settings(at));
            let replicate = [run.replicate.to_string(), run.seed.to_string()];
            let cells = numbers.iter().zip(&blank);
            let cells = cells
                .map(|(number, blank)| number.map_or((*blank).to_owned(), ToString::to_string));
            point.map(|(_, value)| as_text(value)).chain(replicate).chain(cells).collect()
        };
        let runs = self.shard.unwrap_or(Shard::WHOLE).runs(usize::MAX).zip(&self.runs);
        let runs: Vec<_> = runs.filter(|(_, run)| run.failure.is_none()).collect();
        let rows: String =
            runs.par_chunks(ROWS_AT_ONCE).map(|runs| lines(runs.iter().map(row))).collect();
        let names = self.axes.iter().flat_map(|axis| axis.names()).chain(["replicate", "seed"]);
        lines([names.chain(columns.iter().map(String::as_str)).map(as_text).collect()]) + &rows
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

fn lines(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut csv = csv::Writer::from_writer(Vec::new());
    rows.into_iter().for_each(|row| csv.write_record(row).expect("rows are of one length"));
    let bytes = csv.into_inner().expect("writing to memory does not fail");
    String::from_utf8(bytes).expect("every cell is a string")
}

/// Keeps a spreadsheet from taking a user's text for a formula.
fn as_text(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
