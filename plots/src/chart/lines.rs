//! Charts of lines: metrics, or their change from a baseline, with reference points over them.

use std::collections::BTreeSet;

use pgsim_experiments::label::{self, Label, in_sentence};
use pgsim_experiments::plot::{self, Kind, Reference};
use pgsim_experiments::{Axis, Metric, Point, Run, Spread};
use pgsim_workload::nearest;
use plotters::style::RGBColor;

use super::selection::{Selection, group};
use super::{Chart, ChartAxis, Look, Marks, Panel, Series};
use crate::scale::{Scale, extent};
use crate::style::{self, INK};

/// As many as have looks of their own.
const MOST_CURVES: usize = 35;

/// One line of the legend, and a series in each panel.
pub struct Curve<'s, 'a> {
    pub label: String,
    pub colour: RGBColor,
    look: Look,
    pub metric: &'s Metric,
    pub points: Vec<&'s Point<'a>>,
}

pub fn build(selection: &Selection) -> Result<Chart, String> {
    let curves = curves(selection)?;
    let references = references(selection, &curves);
    let panel = |(heading, points): (String, Vec<&Point>)| {
        let lines = curves.iter().map(|curve| line(selection, curve, &points));
        let here =
            |(_, set): &&(Look, &Reference)| points.iter().any(|p| selection.is_at(p, &set.at));
        let marks = references.iter().filter(here).map(|(look, set)| marks(selection, *look, set));
        Panel { heading, series: lines.chain(marks).collect(), marks: Marks::default() }
    };
    let panels: Vec<Panel> = selection.panels().into_iter().map(panel).collect();
    let is_drawn = |look: Look| {
        panels.iter().flat_map(|p| &p.series).any(|s| s.look == look && !s.values.is_empty())
    };
    let drawn: Vec<&Curve> = curves.iter().filter(|curve| is_drawn(curve.look)).collect();
    if drawn.is_empty() {
        return Err(why_empty(selection));
    }

    let (what, y) = y_axis(selection, &panels);
    let mut chart = selection.chart(&what, y, panels);
    chart.legend.extend(drawn.iter().map(|curve| (curve.look, curve.label.clone())));
    chart.legend.extend(references.iter().map(|(look, set)| (*look, set.label.clone())));
    chart.footnotes.extend(sources(&references));
    chart
        .footnotes
        .extend(absent_paths(selection).iter().map(|absence| format!("Note: {absence}.")));
    Ok(chart)
}

pub fn curves<'s, 'a>(selection: &'s Selection<'a>) -> Result<Vec<Curve<'s, 'a>>, String> {
    let metrics = &selection.plot.y;
    let suits_bars = selection.plot.points.is_empty()
        && selection.plot.y_scale != Some(plot::Scale::Log)
        && group(&selection.points, &selection.series).len() * metrics.len() <= style::LINE_COLOURS;
    let mut curves = Vec::new();
    for (place, points) in group(&selection.points, &selection.series) {
        for (index, metric) in metrics.iter().enumerate() {
            let (name, values) =
                (label::of_metric(metric).name, selection.describe(&selection.series, &place));
            let label = match (values.is_empty(), metrics.len()) {
                (true, 1) => "Simulated".to_owned(),
                (true, _) => name,
                (false, 1) => values,
                (false, _) => format!("{name}, {values}"),
            };
            // Going by the value's place on its axis, a variant looks the same in every plot.
            let number = place.first().map_or(0, |at| at * metrics.len()) + index;
            let colour = style::line_colour(number);
            let look = match selection.x_axis().is_none_or(Axis::is_nominal) {
                _ if selection.plot.kind == Kind::Bars => Look::Bar(colour),
                false => Look::Curve(colour, style::marker(number)),
                true if suits_bars => Look::Bar(colour),
                true => Look::Dots(colour, style::marker(number)),
            };
            curves.push(Curve { label, colour, look, metric, points: points.clone() });
        }
    }
    check_count(curves.len())?;
    Ok(curves)
}

pub fn check_count(curves: usize) -> Result<(), String> {
    match curves > MOST_CURVES {
        true => Err(format!(
            "it would have {curves} lines; narrow it with \"only\", or make it a heat map"
        )),
        false => Ok(()),
    }
}

fn line(selection: &Selection, curve: &Curve, panel: &[&Point]) -> Series {
    let in_panel: BTreeSet<&[usize]> = panel.iter().map(|point| &point.place[..]).collect();
    let value =
        |point: &&Point| Some((selection.x_of(point), selection.spread(point, curve.metric)?));
    let points = curve.points.iter().filter(|point| in_panel.contains(&point.place[..]));
    let mut values: Vec<_> = points.filter_map(value).collect();
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    Series { look: curve.look, values }
}

/// The sets of reference points that have a place in the chart. Each takes the colour of the curve
/// that it belongs to, and sets from one source share a marker where their colours tell them apart.
pub fn references<'s>(selection: &'s Selection, curves: &[Curve]) -> Vec<(Look, &'s Reference)> {
    let mut sets: Vec<(Look, &Reference)> = Vec::new();
    for set in &selection.plot.points {
        let owns =
            |curve: &&Curve| curve.points.iter().any(|point| selection.is_at(point, &set.at));
        let colour = match curves.iter().filter(owns).collect::<Vec<_>>()[..] {
            [] => continue,
            [only] => only.colour,
            _ => INK,
        };
        let has_colour = |look: &Look| matches!(look, Look::Reference(own, _) if *own == colour);
        let earlier = sets.iter().filter(|(look, _)| has_colour(look)).count();
        sets.push((Look::Reference(colour, style::marker(3 + 4 * earlier)), set));
    }
    sets
}

fn marks(selection: &Selection, look: Look, set: &Reference) -> Series {
    let value = |(x, y): (&String, &f64)| Some((selection.x_of_value(x)?, Spread::of([*y])?));
    Series { look, values: set.x.iter().zip(&set.y).filter_map(value).collect() }
}

/// A footnote for each source.
pub fn sources(references: &[(Look, &Reference)]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let sets = || references.iter().map(|(_, set)| set);
    let footnote = |first: &&Reference| {
        let labels = sets().filter(|set| set.source == first.source).map(|set| set.label.as_str());
        format!("{}: {}", labels.collect::<Vec<_>>().join("; "), first.source)
    };
    sets().filter(|set| seen.insert(&set.source)).map(footnote).collect()
}

/// What the chart is of, for its title and for its scale.
pub fn quantity(selection: &Selection) -> (String, Label) {
    let label = label::of_metrics(&selection.plot.y);
    let Some(axis) = selection.baseline else { return (label.name.clone(), label) };
    let name = format!("Change from {}", selection.describe(&[axis], &[0]));
    (format!("Change in {}", in_sentence(&label.name)), Label { name, unit: "%".to_owned() })
}

/// What the chart is of, and its y axis. A linear one includes 0, so that heights compare.
pub fn y_axis(selection: &Selection, panels: &[Panel]) -> (String, ChartAxis) {
    let values = panels.iter().flat_map(|panel| &panel.series).flat_map(|series| &series.values);
    let (low, high) =
        extent(values.flat_map(|(_, spread)| [spread.min, spread.max]).chain(selection.bounds()));
    let (what, mut label) = quantity(selection);
    // A logarithmic axis has no place for 0, and leaving such points out would hide them.
    let scale = if selection.plot.y_scale == Some(plot::Scale::Log) && low > 0.0 {
        label.unit += if label.unit.is_empty() { "log scale" } else { ", log scale" };
        Scale::log(low, high)
    } else {
        Scale::linear(low.min(0.0), high.max(0.0))
    };
    (what, ChartAxis { label: label.to_string(), scale })
}

pub fn why_empty(selection: &Selection) -> String {
    absent_paths(selection).into_iter().next().unwrap_or_else(|| "it has no value anywhere".into())
}

/// The plot's paths that no run has. Names of relations, locks and events are known only by now.
fn absent_paths<'a>(selection: &Selection<'a>) -> Vec<String> {
    let mut wanted: BTreeSet<&str> = selection.plot.y.iter().flat_map(Metric::paths).collect();
    let mut known: BTreeSet<&str> = BTreeSet::new();
    let metrics = |run: &'a Run| match selection.plot.is_over_time() {
        true => run.timeline().iter().map(|interval| &interval.metrics).collect(),
        false => vec![run.metrics()],
    };
    for metrics in selection.results.runs.iter().flat_map(metrics) {
        wanted.retain(|path| !metrics.contains_key(*path));
        if wanted.is_empty() {
            break;
        }
        known.extend(metrics.keys().map(String::as_str));
    }
    let describe = |path: &&str| {
        let nearest = nearest(path, &known)?;
        Some(format!("no run has \"{path}\"; the nearest metric is \"{nearest}\""))
    };
    wanted.iter().filter_map(describe).collect()
}
