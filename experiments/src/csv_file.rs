//! `results.csv`: a row for each run.

use std::collections::{BTreeMap, BTreeSet};

use crate::Results;
use crate::metric::{flatten, is_tally};

impl Results {
    /// The swept names, `replicate`, `seed`, then every metric by its JSON path.
    pub fn to_csv(&self) -> String {
        let columns = self.metric_columns();
        let names = self.axes.iter().map(|axis| as_text(&axis.name));
        let header = names.chain(["replicate".into(), "seed".into()]).chain(columns.clone());
        let mut csv = csv::Writer::from_writer(Vec::new());
        let mut write = |row: Vec<String>| csv.write_record(row).expect("rows are of one length");
        write(header.collect());
        for run in &self.runs {
            let numbers: BTreeMap<_, _> = flatten(&run.outcome).into_iter().collect();
            let cell = |path: &String| match numbers.get(path) {
                Some(number) => number.to_string(),
                None if is_tally(path) => "0".to_owned(),
                None => String::new(),
            };
            let point = run.point.iter().map(|value| as_text(value));
            let replicate = [run.replicate.to_string(), run.seed.to_string()];
            write(point.chain(replicate).chain(columns.iter().map(cell)).collect());
        }
        let bytes = csv.into_inner().expect("writing to memory does not fail");
        String::from_utf8(bytes).expect("every cell is a string")
    }

    /// Every path that any run has, with each part of the outcome kept together.
    fn metric_columns(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let paths = self.runs.iter().flat_map(|run| flatten(&run.outcome)).map(|(path, _)| path);
        let mut columns: Vec<String> = paths.filter(|path| seen.insert(path.clone())).collect();
        let first = self.runs.first().and_then(|run| run.outcome.as_object());
        let parts: Vec<&String> = first.into_iter().flat_map(|fields| fields.keys()).collect();
        columns.sort_by_key(|path| parts.iter().position(|p| path.split('.').next() == Some(p)));
        columns
    }
}

/// Keeps a spreadsheet from taking a user's text for a formula.
fn as_text(cell: &str) -> String {
    let is_formula =
        cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}
