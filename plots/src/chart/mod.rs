//! What a plot shows, in the units of its data and with nothing yet placed on a page.

mod lines;
mod selection;
mod stack;

use pgsim_experiments::plot::{Kind, Plot};
use pgsim_experiments::{Results, Spread};
use plotters::style::RGBColor;

use crate::scale::Scale;
use crate::style::Marker;
use selection::Selection;

/// Panels that share their scales and a legend.
pub struct Chart {
    pub title: String,
    pub subtitle: String,
    pub x: ChartAxis,
    pub y: ChartAxis,
    pub panels: Vec<Panel>,
    /// The number of panels in a row.
    pub columns: usize,
    pub legend: Vec<(Look, String)>,
    pub footnotes: Vec<String>,
}

pub struct ChartAxis {
    pub label: String,
    pub scale: Scale,
}

pub struct Panel {
    /// Empty if there is only one panel.
    pub heading: String,
    /// In the order of drawing. Layers go from the bottom up, and each holds its top edge.
    pub series: Vec<Series>,
}

pub struct Series {
    pub look: Look,
    /// In rising order of x.
    pub values: Vec<(f64, Spread)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    /// Simulated: a line through filled markers.
    Curve(RGBColor, Marker),
    /// Published or measured: open markers.
    Reference(RGBColor, Marker),
    Layer(RGBColor),
}

/// The chart of one plot, or why there is none.
pub fn build(results: &Results, plot: &Plot) -> Result<Chart, String> {
    let selection = Selection::new(results, plot)?;
    match plot.kind {
        Kind::Lines | Kind::Change => lines::build(&selection),
        Kind::Stack => stack::build(&selection),
    }
}
