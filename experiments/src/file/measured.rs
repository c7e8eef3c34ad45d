//! Reads a plot's measured points from a CSV file.

use pgsim_workload::{Files, Position, Refusal, SourceFile};

use crate::plot::{Plot, Reference, TIME};
use crate::{Axis, Setting};

/// A `[[plot.points]]` that names a file.
#[derive(Clone, Debug)]
pub(crate) struct Measured {
    pub plot: usize,
    pub path: String,
    pub position: Position,
    /// The label, the source and `at`, without any points.
    pub blank: Reference,
}

impl Measured {
    /// A set of points for each combination of values in the columns that are named after axes.
    pub fn read(
        &self,
        plot: &Plot,
        axes: &[Axis],
        files: &dyn Files,
    ) -> Result<Vec<Reference>, Refusal> {
        let file = SourceFile::load(&self.path, files).map_err(|it| it.at(&self.position))?;
        let line = |at: Option<&csv::Position>| file.position(at.map_or(1, |at| at.line() as u32));
        let malformed = |error: csv::Error| {
            let remedy = "give it a line of headings, and as many values in every other line";
            Refusal::new("this is not a table of comma-separated values", remedy)
                .at(&line(error.position()))
        };
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(file.text.as_bytes());
        let header = reader.headers().map_err(malformed)?.clone();
        let find = |name: &str| header.iter().position(|heading| heading == name);
        let column = |name: &str, short: &str| {
            find(name).or(find(short)).ok_or_else(|| {
                let remedy = format!("head one \"{name}\" or \"{short}\"");
                Refusal::new(format!("no column holds {name}"), remedy).at(&file.position(1))
            })
        };
        let across = plot.x_axis(axes).map(|index| &axes[index]);
        let x = column(across.map_or(TIME, |axis| &axis.name), "x")?;
        let y = column(plot.y[0].text(), "y")?;
        let others =
            axes.iter().filter_map(|axis| Some((axis, find(&axis.name).filter(|at| *at != x)?)));
        let others: Vec<(&Axis, usize)> = others.collect();

        let mut sets: Vec<Reference> = Vec::new();
        for row in reader.records() {
            let row = row.map_err(malformed)?;
            let number = |column: usize| {
                row[column].parse().ok().filter(|it: &f64| it.abs() < 1e100).ok_or_else(|| {
                    let message =
                        format!("\"{}\" under {} is no number", &row[column], &header[column]);
                    Refusal::new(message, "write one such as 1450.5").at(&line(row.position()))
                })
            };
            let mut set = self.blank.clone();
            for (axis, column) in &others {
                set.at.push(Setting { name: axis.name.clone(), value: row[*column].to_owned() });
                set.label += &format!(", {}", crate::label::of_value(axis, &row[*column]));
            }
            let index = sets.iter().position(|other| other.at == set.at).unwrap_or(sets.len());
            sets.extend((index == sets.len()).then_some(set));
            sets[index].x.push(match across.filter(|axis| axis.numbers().is_none()) {
                Some(_) => row[x].to_owned(),
                None => number(x)?.to_string(),
            });
            sets[index].y.push(number(y)?);
        }
        match sets.is_empty() {
            true => {
                Err(Refusal::new("the file has no points", "add a line for each")
                    .at(&file.position(1)))
            }
            false => Ok(sets),
        }
    }
}
