//! Latency at each percentile, on an axis that gives each further nine of the tail the same room.

use std::collections::BTreeMap;

use pgsim_experiments::{Point, Run, Spread, plot};

use super::selection::{Selection, group};
use super::{Chart, ChartAxis, Look, Marks, Panel, Series};
use crate::scale::{Scale, extent};
use crate::style;

const MARKED: [f64; 5] = [50.0, 90.0, 99.0, 99.9, 99.99];

fn nines(percent: f64) -> f64 {
    -libm::log10(1.0 - percent / 100.0)
}

/// Results from before runs kept more have three.
fn percentiles(run: &Run) -> Vec<(&str, f64)> {
    let (fine, coarse) = (&run.outcome["detail"]["latency_ms"], &run.outcome["latency_ms"]);
    let all = fine.as_object().or(coarse.as_object()).into_iter().flatten();
    all.filter_map(|(key, ms)| Some((key.trim_start_matches('p'), ms.as_f64()?))).collect()
}

fn curve(point: &Point) -> Vec<(f64, Spread)> {
    let mut all: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (percent, ms) in point.runs.iter().flat_map(percentiles) {
        all.entry(percent).or_default().push(ms);
    }
    let mark = |(percent, each): (&str, Vec<f64>)| {
        let percent = percent.parse().ok().filter(|it| (0.0..100.0).contains(it))?;
        Some((nines(percent), Spread::of(each)?))
    };
    let mut values: Vec<_> = all.into_iter().filter_map(mark).collect();
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    values
}

pub fn build(selection: &Selection) -> Result<Chart, String> {
    let lines = group(&selection.points, &selection.series);
    super::lines::check_count(lines.len())?;
    let look = |place: &[usize]| {
        let number = place.first().copied().unwrap_or(0);
        Look::Curve(style::line_colour(number), style::marker(number))
    };
    let panel = |(heading, points): (String, Vec<&Point>)| {
        let line = |(place, own): (Vec<usize>, Vec<&Point>)| Series {
            look: look(&place),
            values: curve(own[0]),
        };
        let series = group(points, &selection.series).into_iter().map(line).collect();
        Panel { heading, series, marks: Marks::default() }
    };
    let panels: Vec<Panel> = selection.panels().into_iter().map(panel).collect();
    let values = || panels.iter().flat_map(|panel| &panel.series).flat_map(|line| &line.values);
    let (low, high) = extent(values().flat_map(|(_, ms)| [ms.min, ms.max]));
    if low > high {
        return Err("no run has enough transactions".to_owned());
    }
    let (_, furthest) = extent(values().map(|(x, _)| *x));
    let y = match selection.plot.y_scale != Some(plot::Scale::Linear) && low > 0.0 {
        true => {
            ChartAxis { label: "Latency (ms, log scale)".to_owned(), scale: Scale::log(low, high) }
        }
        false => ChartAxis { label: "Latency (ms)".to_owned(), scale: Scale::linear(0.0, high) },
    };
    let ticks = MARKED.iter().map(|percent| (nines(*percent), percent.to_string()));
    let ticks = ticks.filter(|(x, _)| *x <= furthest).collect();
    let mut chart = selection.chart("Distribution of latency", y, panels);
    chart.x = ChartAxis {
        label: selection.plot.x_label.clone().unwrap_or_else(|| "Percentile".to_owned()),
        scale: Scale::marked(false, (0.0, furthest), ticks),
    };
    for place in lines.keys() {
        let label = Some(selection.describe(&selection.series, place)).filter(|it| !it.is_empty());
        chart.legend.push((look(place), label.unwrap_or_else(|| "Simulated".to_owned())));
    }
    Ok(chart)
}
