//! Charts over a run's time: metrics for each interval, and what the server was doing meanwhile.

use pgsim_experiments::{Metric, Point, Run, Spread, significant};

use super::lines::{self, Curve};
use super::selection::{Selection, group};
use super::{Chart, ChartAxis, Look, Marks, Panel, Series, Span};
use crate::scale::Scale;
use crate::style::{self, FAINT_INK};

/// Unless the plot says otherwise, a moving average spans this share of the run.
const DEFAULT_WINDOW: f64 = 1.0 / 30.0;
const LANES: [&str; 3] = ["checkpoint", "vacuum", "analyze"];

/// The x axis of a chart over time.
pub struct Clock {
    /// In seconds: the longest timeline, and the unit that the axis counts in.
    end: f64,
    unit: (f64, &'static str),
}

impl Clock {
    pub fn new(selection: &Selection) -> Result<Self, String> {
        let runs = selection.points.iter().flat_map(|point| point.runs);
        let end = runs.filter_map(|run| run.timeline().last()).map(|it| it.end).fold(0.0, f64::max);
        let unit = match end {
            0.0 => return Err("no run is as long as one interval of pgbench.progress".to_owned()),
            ..=180.0 => (1.0, "s"),
            ..=10_800.0 => (60.0, "min"),
            _ => (3600.0, "h"),
        };
        Ok(Self { end, unit })
    }

    pub fn x(&self, seconds: f64) -> f64 {
        seconds.clamp(0.0, self.end) / self.unit.0
    }

    /// Puts time along the x axis of `chart`, and the server's own work above it.
    pub fn finish(&self, selection: &Selection, chart: &mut Chart) {
        let label = format!("Time ({})", self.unit.1);
        let label = selection.plot.x_label.clone().unwrap_or(label);
        chart.x = ChartAxis { label, scale: Scale::up_to(self.x(self.end)) };
        let series = group(&selection.points, &selection.series);
        let has = |lane: &usize| selection.points.iter().any(|p| jobs(p, *lane).next().is_some());
        let lanes: Vec<usize> = (0..LANES.len()).filter(has).collect();
        for (panel, (_, points)) in chart.panels.iter_mut().zip(selection.panels()) {
            for point in points {
                let place: Vec<usize> = selection.series.iter().map(|a| point.place[*a]).collect();
                let row = series.keys().position(|other| *other == place).unwrap_or(0);
                let colour =
                    place.first().map(|at| style::line_colour(at * selection.plot.y.len()));
                for (lane, kind) in lanes.iter().enumerate() {
                    panel.marks.spans.extend(jobs(point, *kind).map(|(from, to)| Span {
                        lane,
                        row,
                        colour: colour.unwrap_or(FAINT_INK),
                        from: self.x(from),
                        to: self.x(to),
                    }));
                }
                self.mark_events(&point.runs[0], &mut panel.marks);
            }
        }
        chart.lanes = lanes.iter().map(|lane| LANES[*lane]).collect();
        chart.lane_rows = series.len();
        if !lanes.is_empty() {
            let whose =
                if selection.results.inputs.replicates > 1 { " of the first run" } else { "" };
            chart
                .footnotes
                .push(format!("Bars above: the background jobs{whose}, from start to end."));
        }
    }

    fn mark_events(&self, run: &Run, marks: &mut Marks) {
        for event in run.outcome["events"].as_array().into_iter().flatten() {
            let name = event["name"].as_str().unwrap_or_default();
            for (key, label) in [("start", name.to_owned()), ("until", format!("{name} ends"))] {
                let moment = event[key].as_f64().map(|seconds| (self.x(seconds), label));
                marks.moments.extend(moment.filter(|moment| !marks.moments.contains(moment)));
            }
        }
    }
}

/// When the jobs of one of the [`LANES`] began and ended, in a point's first run.
fn jobs<'a>(point: &Point<'a>, lane: usize) -> impl Iterator<Item = (f64, f64)> + use<'a> {
    let all = point.runs[0].outcome["background"].as_array().into_iter().flatten();
    let own = all.filter(move |job| match job["cause"].as_str() {
        Some("autovacuum") => lane == 1,
        Some("autoanalyze") => lane == 2,
        _ => lane == 0,
    });
    let spans = own
        .filter_map(|job| Some((job["start"].as_f64()?, job["end"].as_f64().unwrap_or(f64::MAX))));
    let end = point.runs[0].timeline().last().map_or(0.0, |interval| interval.end);
    spans.filter(move |(start, _)| *start < end)
}

pub fn build(selection: &Selection) -> Result<Chart, String> {
    let (clock, curves) = (Clock::new(selection)?, lines::curves(selection)?);
    let references = lines::references(selection, &curves);
    let window = selection.plot.smooth.unwrap_or(clock.end * DEFAULT_WINDOW);
    let panel = |(heading, points): (String, Vec<&Point>)| {
        let (mut faint, mut bold) = (Vec::new(), Vec::new());
        for Curve { colour, metric, points: own, .. } in &curves {
            for point in own.iter().filter(|own| points.iter().any(|p| p.place == own.place)) {
                let each: Vec<_> = point.runs.iter().map(|run| values(run, metric)).collect();
                let line = |look, values: &[(f64, f64)]| {
                    let place = |(at, y): &(f64, f64)| Some((clock.x(*at), Spread::of([*y])?));
                    Series { look, values: values.iter().filter_map(place).collect() }
                };
                faint.extend(each.iter().map(|run| line(Look::Faint(*colour), run)));
                bold.push(line(Look::Trace(*colour), &moving_average(each.concat(), window)));
            }
        }
        faint.append(&mut bold);
        for (look, set) in &references {
            let mark = |(x, y): (&String, &f64)| {
                let seconds = x.parse().ok().filter(|at| (0.0..=clock.end).contains(at))?;
                Some((clock.x(seconds), Spread::of([*y])?))
            };
            if points.iter().any(|point| selection.is_at(point, &set.at)) {
                let values = set.x.iter().zip(&set.y).filter_map(mark).collect();
                faint.push(Series { look: *look, values });
            }
        }
        Panel { heading, series: faint, marks: Marks::default() }
    };
    let panels: Vec<Panel> = selection.panels().into_iter().map(panel).collect();
    if panels.iter().flat_map(|panel| &panel.series).all(|line| line.values.is_empty()) {
        return Err(lines::why_empty(selection));
    }
    let (what, y) = lines::y_axis(selection, &panels);
    let mut chart = selection.chart(&what, y, panels);
    chart.legend.extend(curves.iter().map(|it| (Look::Trace(it.colour), it.label.clone())));
    chart.legend.extend(references.iter().map(|(look, set)| (*look, set.label.clone())));
    chart.footnotes.extend(lines::sources(&references));
    chart.footnotes.push(match window {
        0.0 => "Each point is one interval.".to_owned(),
        _ => format!(
            "Faint: each interval of each run. Bold: their moving average over {} s.",
            significant(window).trim_end_matches(".00").trim_end_matches(".0")
        ),
    });
    clock.finish(selection, &mut chart);
    Ok(chart)
}

/// The middle of each interval in which the metric has a value, and that value.
fn values(run: &Run, metric: &Metric) -> Vec<(f64, f64)> {
    run.timeline().iter().filter_map(|it| Some((it.middle(), it.value(metric)?))).collect()
}

/// At each time that has a value, the mean of those within half a `window` of it.
fn moving_average(mut values: Vec<(f64, f64)>, window: f64) -> Vec<(f64, f64)> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let around = |same: &[(f64, f64)]| {
        let at = same[0].0;
        let from = values.partition_point(|(other, _)| *other < at - window / 2.0);
        let to = values.partition_point(|(other, _)| *other <= at + window / 2.0);
        Some((at, Spread::of(values.get(from..to)?.iter().map(|(_, y)| *y))?.mean))
    };
    values.chunk_by(|a, b| a.0 == b.0).filter_map(around).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moving_average_is_centred_and_pools_the_runs() {
        let runs = vec![(1.0, 0.0), (2.0, 9.0), (3.0, 0.0), (1.0, 3.0), (2.0, 0.0), (3.0, 0.0)];
        assert_eq!(moving_average(runs.clone(), 2.0), [(1.0, 3.0), (2.0, 2.0), (3.0, 2.25)]);
        assert_eq!(moving_average(runs, 0.0), [(1.0, 1.5), (2.0, 4.5), (3.0, 0.0)]);
    }
}
