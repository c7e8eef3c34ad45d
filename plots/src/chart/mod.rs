//! What a plot shows, in the units of its data and with nothing yet placed on a page.

mod distribution;
mod heat;
mod lines;
mod selection;
mod stack;
mod time;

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
    /// Values of y that a target sets.
    pub bounds: Vec<f64>,
    /// The names of the strips above each panel, and how many rows of bars each has.
    pub lanes: Vec<&'static str>,
    pub lane_rows: usize,
    pub is_over_time: bool,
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
    pub marks: Marks,
}

/// What a panel has besides its series: a heat map's cells, or what happened in the course of a run.
#[derive(Default)]
pub struct Marks {
    pub cells: Vec<Cell>,
    pub spans: Vec<Span>,
    pub moments: Vec<(f64, String)>,
}

/// One unit wide and high, around its place.
pub struct Cell {
    pub x: f64,
    pub y: f64,
    pub colour: RGBColor,
    pub text: String,
}

/// A bar in a lane.
pub struct Span {
    pub lane: usize,
    pub row: usize,
    pub colour: RGBColor,
    pub from: f64,
    pub to: f64,
}

pub struct Series {
    pub look: Look,
    /// In rising order of x.
    pub values: Vec<(f64, Spread)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    /// Simulated: a line through filled markers, in a band.
    Curve(RGBColor, Marker),
    /// Published or measured: open markers.
    Reference(RGBColor, Marker),
    /// Simulated, along an axis of names: filled markers alone, or bars side by side.
    Dots(RGBColor, Marker),
    Bar(RGBColor),
    Layer(RGBColor),
    /// Over time: a line alone, and a pale one for what it is the average of.
    Trace(RGBColor),
    Faint(RGBColor),
    /// A target's.
    Bound,
    /// In a legend, a line that has no key.
    Heading,
}

/// The chart of one plot, or why there is none.
pub fn build(results: &Results, plot: &Plot) -> Result<Chart, String> {
    let selection = Selection::new(results, plot)?;
    let mut chart = match plot.kind {
        Kind::Lines | Kind::Change if plot.is_over_time() => time::build(&selection),
        Kind::Lines | Kind::Change | Kind::Bars => lines::build(&selection),
        Kind::Heat => heat::build(&selection),
        Kind::Distribution => distribution::build(&selection),
        Kind::Stack => stack::build(&selection),
    }?;
    chart.legend.extend(chart.bounds.first().map(|_| (Look::Bound, "Target".to_owned())));
    Ok(chart)
}
