//! Heat maps: a metric, or its change, at each pair of values of two axes.

use pgsim_experiments::{Point, grouped, label, significant};

use super::selection::Selection;
use super::{Cell, Chart, ChartAxis, Look, Marks, Panel, lines};
use crate::scale::{Scale, extent};
use crate::style;

pub fn build(selection: &Selection) -> Result<Chart, String> {
    let rows = *selection.series.first().ok_or("a heat map takes two axes")?;
    let metric = &selection.plot.y[0];
    let value = |point: &Point| Some(selection.spread(point, metric)?.mean);
    let (low, high) = extent(selection.points.iter().filter_map(value));
    if low > high {
        return Err(lines::why_empty(selection));
    }
    let is_change = selection.baseline.is_some();
    let steps = if is_change {
        Scale::linear(low.min(0.0), high.max(0.0))
    } else {
        Scale::linear(low, high)
    }
    .ticks;
    let (first, last) = (steps[0].0, steps[steps.len() - 1].0);
    let colour = |step: &[(f64, String)]| match (step[0].0 + step[1].0) / 2.0 {
        middle if is_change => style::either_side(middle / first.abs().max(last)),
        middle => style::heat((middle - first) / (last - first)),
    };
    let cell = |point: &&Point| {
        let value = value(point)?;
        let step =
            steps.windows(2).find(|step| value < step[1].0).or(steps.windows(2).next_back())?;
        Some(Cell {
            x: selection.x_of(point),
            y: point.place[rows] as f64,
            colour: colour(step),
            text: if is_change { grouped(value, 1) } else { significant(value) },
        })
    };
    let panel = |(heading, points): (String, Vec<&Point>)| {
        let marks = Marks { cells: points.iter().filter_map(cell).collect(), ..Marks::default() };
        Panel { heading, series: Vec::new(), marks }
    };
    let axis = &selection.results.axes[rows];
    let y = ChartAxis {
        label: label::of_axis(axis).to_string(),
        scale: Scale::categories(&label::of_ticks(axis)),
    };
    let (what, quantity) = lines::quantity(selection);
    let mut chart = selection.chart(&what, y, selection.panels().into_iter().map(panel).collect());
    let key = |step: &[(f64, String)]| {
        (Look::Layer(colour(step)), format!("{} to {}", step[0].1, step[1].1))
    };
    chart.legend.push((Look::Heading, quantity.to_string()));
    let is_used = |step: &&[(f64, String)]| step[0].0 <= high && low <= step[1].0;
    chart.legend.extend(steps.windows(2).rev().filter(is_used).map(key));
    Ok(chart)
}
