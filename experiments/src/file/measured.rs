//! Reads a plot's measured points from a CSV file.

use pgsim_workload::{Files, Position, Refusal, SourceFile};

use super::sheet::Sheet;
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
        let across = plot.x_axis(axes).map(|index| &axes[index]);
        let needed = [[across.map_or(TIME, |axis| &axis.name), "x"], [plot.y[0].text(), "y"]];
        let sheet = Sheet::read(&file, needed)?;
        let [x, y] = needed.map(|names| sheet.column(&names).unwrap_or_default());
        let others = (axes.iter())
            .filter_map(|axis| Some((axis, sheet.column(&[&axis.name]).filter(|at| *at != x)?)));
        let others: Vec<(&Axis, usize)> = others.collect();

        let mut sets: Vec<Reference> = Vec::new();
        for row in &sheet.rows {
            let (number, row) = (|column| sheet.number(row, column), &row.cells);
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
        Ok(sets)
    }
}
