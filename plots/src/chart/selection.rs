//! Which points a plot shows, and the role of each axis. Every axis that varies gets one, so
//! different points are never averaged into one mark.

use std::collections::BTreeMap;

use pgsim_experiments::label::{self, in_sentence};
use pgsim_experiments::plot::{self, Kind, Plot};
use pgsim_experiments::{Axis, Metric, Point, Results, Setting, Spread};

use super::{Chart, ChartAxis, Look, Panel};
use crate::scale::{Scale, extent};

const MOST_PANELS: usize = 24;
/// Beyond this many values, an axis is marked at round numbers instead of at each.
const MOST_MARKED: usize = 16;
/// From this many replicates on, a change is drawn with its interval. That of two would dwarf it.
const FEWEST_FOR_INTERVAL: u32 = 3;

pub struct Selection<'a> {
    pub results: &'a Results,
    pub plot: &'a Plot,
    pub points: Vec<Point<'a>>,
    /// For a plot of change, the axis whose first value it is measured from.
    pub baseline: Option<usize>,
    pub series: Vec<usize>,
    facets: Vec<usize>,
    x: Option<usize>,
    /// The x axis's values, unless it is drawn as evenly spaced names.
    x_numbers: Option<Vec<f64>>,
}

/// Points that agree on some axes.
pub type Groups<'p, 'a> = BTreeMap<Vec<usize>, Vec<&'p Point<'a>>>;

/// `points`, by the values that they have on `axes`.
pub fn group<'p, 'a>(
    points: impl IntoIterator<Item = &'p Point<'a>>,
    axes: &[usize],
) -> Groups<'p, 'a> {
    let mut groups = Groups::new();
    for point in points {
        groups.entry(axes.iter().map(|axis| point.place[*axis]).collect()).or_default().push(point);
    }
    groups
}

impl<'a> Selection<'a> {
    pub fn new(results: &'a Results, plot: &'a Plot) -> Result<Self, String> {
        let axes = &results.axes;
        let x = plot.x_axis(axes);
        let numbers = x
            .and_then(|x| axes[x].numbers())
            .filter(|_| matches!(plot.kind, Kind::Lines | Kind::Change));
        let mut selection = Self {
            results,
            plot,
            points: Vec::new(),
            baseline: plot.baseline_axis(axes).filter(|_| plot.shows_change()),
            series: Vec::new(),
            facets: Vec::new(),
            x,
            x_numbers: numbers,
        };
        selection.choose_points()?;
        selection.assign_roles();
        match selection.panels().len() {
            count if count > MOST_PANELS => {
                Err(format!("it would have {count} panels; narrow it with \"only\""))
            }
            _ => Ok(selection),
        }
    }

    fn choose_points(&mut self) -> Result<(), String> {
        let mut points = self.results.points();
        points.retain(|point| self.is_at(point, &self.plot.only));
        if points.is_empty() {
            return Err("the sweep has none of the points that \"only\" asks for".to_owned());
        }
        if self.plot.shows_change() {
            let is_compared =
                |point: &Point| self.baseline.is_some_and(|axis| point.place[axis] > 0);
            if !points.iter().any(is_compared) {
                return Err("there is nothing to compare with the baseline".to_owned());
            }
            // A baseline on the x axis stays, as the 0% that each curve starts from.
            let rows =
                self.plot.rows_axis(&self.results.axes).filter(|_| self.plot.kind == Kind::Heat);
            points.retain(|point| [self.x, rows].contains(&self.baseline) || is_compared(point));
        }
        self.points = points;
        Ok(())
    }

    /// Axes that the plot does not mention become series if it has none, and otherwise facets.
    fn assign_roles(&mut self) {
        let axes = &self.results.axes;
        let find = |name: &Option<String>| axes.iter().position(|a| Some(&a.name) == name.as_ref());
        let series = match self.plot.kind {
            Kind::Heat => self.plot.rows_axis(axes),
            _ => find(&self.plot.series).or(self.baseline).filter(|axis| Some(*axis) != self.x),
        };
        let has_series = series.is_some()
            || self.plot.kind == Kind::Stack
            || self.plot.y.len() > 1
            || self.plot.is_over_time();
        self.series.extend(series);
        self.facets.extend(find(&self.plot.facet));
        for axis in 0..axes.len() {
            let has_role = [self.x, series, find(&self.plot.facet)].contains(&Some(axis));
            if !has_role && group(&self.points, &[axis]).len() > 1 {
                let wants_series = !has_series && self.series.is_empty();
                if wants_series { &mut self.series } else { &mut self.facets }.push(axis);
            }
        }
    }

    /// What is drawn for a point: its mean, with `min` and `max` the ends of its band or whiskers.
    pub fn spread(&self, point: &Point, metric: &Metric) -> Option<Spread> {
        let Some(axis) = self.baseline else { return point.spread(metric) };
        let change = point.change(&self.results.baseline(point, axis), metric)?;
        let interval = change.interval.filter(|_| self.shows_intervals());
        Some(interval.map_or(change, |(min, max)| Spread { min, max, ..change }))
    }

    fn shows_intervals(&self) -> bool {
        self.baseline.is_some() && self.results.inputs.replicates >= FEWEST_FOR_INTERVAL
    }

    pub fn is_at(&self, point: &Point, settings: &[Setting]) -> bool {
        settings.iter().all(|setting| {
            let mut axes = self.results.axes.iter().zip(&point.place);
            axes.any(|(axis, at)| {
                axis.name == setting.name && axis.find(&setting.value) == Some(*at)
            })
        })
    }

    /// Each panel's heading and points.
    pub fn panels(&self) -> Vec<(String, Vec<&Point<'a>>)> {
        let groups = group(&self.points, &self.facets).into_iter();
        groups.map(|(place, points)| (self.describe(&self.facets, &place), points)).collect()
    }

    /// The values that `place` gives to `axes`, in words.
    pub fn describe(&self, axes: &[usize], place: &[usize]) -> String {
        let axes = axes.iter().map(|axis| &self.results.axes[*axis]);
        let values = axes.zip(place).map(|(axis, at)| label::of_value(axis, &axis.values[*at]));
        values.collect::<Vec<_>>().join(", ")
    }

    /// The bounds that targets set on the plot's metrics.
    pub fn bounds(&self) -> Vec<f64> {
        let targets = self
            .results
            .targets
            .iter()
            .filter(|_| matches!(self.plot.kind, Kind::Lines | Kind::Bars));
        targets.filter(|target| self.plot.y.contains(&target.y)).map(|it| it.bound).collect()
    }

    pub fn x_axis(&self) -> Option<&Axis> {
        self.x.map(|x| &self.results.axes[x])
    }

    pub fn x_of(&self, point: &Point) -> f64 {
        let index = self.x.map_or(0, |x| point.place[x]);
        self.x_numbers.as_ref().map_or(index as f64, |numbers| numbers[index])
    }

    /// Where a reference point's x is, if the axis has a place for it.
    pub fn x_of_value(&self, value: &str) -> Option<f64> {
        match self.x_numbers {
            Some(_) => value.parse().ok().filter(|x: &f64| x.abs() < 1e100),
            None => self.x_axis()?.find(value).map(|index| index as f64),
        }
    }

    /// The x axis, with room for everything in `panels`.
    fn x_chart_axis(&self, panels: &[Panel]) -> ChartAxis {
        let Some(axis) = self.x_axis() else {
            let label = self.plot.x_label.clone().unwrap_or_else(|| "Configuration".to_owned());
            return ChartAxis { label, scale: Scale::categories(&["as given".to_owned()]) };
        };
        let (mut label, mut own) = (label::of_axis(axis), self.plot.x_label.clone());
        let scale = match &self.x_numbers {
            None => Scale::categories(&label::of_ticks(axis)),
            Some(numbers) => {
                let drawn = panels.iter().flat_map(|p| &p.series).flat_map(|s| &s.values);
                let (low, high) = extent(drawn.map(|(x, _)| *x).chain(numbers.iter().copied()));
                let wanted = self.plot.x_scale.map(|scale| scale == plot::Scale::Log);
                let is_log = low > 0.0 && wanted.unwrap_or_else(|| is_geometric(numbers));
                if is_log {
                    own.iter_mut()
                        .filter(|it| !it.contains("log"))
                        .for_each(|it| *it += ", log scale");
                    label.unit += if label.unit.is_empty() { "log scale" } else { ", log scale" };
                }
                let ticks = numbers.iter().copied().zip(axis.values.iter().cloned()).collect();
                match is_log || numbers.len() <= MOST_MARKED {
                    true => Scale::marked(is_log, (low, high), ticks),
                    false => Scale::linear(low, high),
                }
            }
        };
        ChartAxis { label: own.unwrap_or_else(|| label.to_string()), scale }
    }

    /// A chart of `what`, as yet without a legend. The plot's own title and labels win.
    pub fn chart(&self, what: &str, y: ChartAxis, panels: Vec<Panel>) -> Chart {
        let name = |axis: &Axis| in_sentence(&label::of_axis(axis).name);
        // A plot's own labels say it better than a variable's name or a formula does.
        let bare = |label: &String| label.split(" (").next().unwrap_or(label).to_owned();
        let is_formula = self.plot.y[0].text() == what;
        let what = &self.plot.y_label.as_ref().filter(|_| is_formula).map_or(what.to_owned(), bare);
        let across = self.plot.x_label.as_ref().map(|label| in_sentence(&bare(label)));
        let title = self.plot.title.clone().unwrap_or_else(|| match self.x_axis() {
            Some(axis) if let (Kind::Heat, [rows]) = (self.plot.kind, &self.series[..]) => {
                format!("{what} by {} and {}", name(axis), name(&self.results.axes[*rows]))
            }
            Some(axis) if axis.name == "pgbench.clients" => format!("{what} by number of clients"),
            Some(axis) => format!("{what} by {}", across.unwrap_or_else(|| name(axis))),
            None if self.plot.is_over_time() => format!("{what} over time"),
            None => what.to_owned(),
        });
        let innermost = self.facets.last().map_or(1, |axis| group(&self.points, &[*axis]).len());
        let has_bands =
            panels.iter().flat_map(|it| &it.series).any(|it| matches!(it.look, Look::Curve(..)));
        Chart {
            title,
            subtitle: self.results.title.clone(),
            x: self.x_chart_axis(&panels),
            y: ChartAxis { label: self.plot.y_label.clone().unwrap_or(y.label), scale: y.scale },
            columns: if innermost == 4 { 2 } else { innermost.min(3) },
            panels,
            legend: Vec::new(),
            footnotes: vec![self.footnote(if has_bands { "bands" } else { "whiskers" })],
            bounds: self.bounds(),
            lanes: Vec::new(),
            lane_rows: 0,
            is_over_time: self.plot.is_over_time(),
        }
    }

    /// What the marks stand for, and the values of the axes that this plot holds still.
    fn footnote(&self, ranges: &str) -> String {
        let has_role = |axis: &usize| {
            self.x == Some(*axis) || self.series.contains(axis) || self.facets.contains(axis)
        };
        let still: Vec<usize> = (0..self.results.axes.len()).filter(|a| !has_role(a)).collect();
        let place: Vec<usize> = still.iter().map(|axis| self.points[0].place[*axis]).collect();
        let held = if still.is_empty() { "" } else { " with " }.to_owned()
            + &self.describe(&still, &place);
        let has_ranges =
            !self.plot.is_over_time() && !matches!(self.plot.kind, Kind::Heat | Kind::Stack);
        match self.results.inputs.replicates {
            count if !has_ranges && count > 1 => {
                format!("Simulated by pgsim{held}. Mean of {count} replicates.")
            }
            _ if self.plot.is_over_time() => format!("Simulated by pgsim{held}."),
            1 => format!("Simulated by pgsim{held}. One run at each point."),
            count => {
                let span = if self.shows_intervals() {
                    "its 95% interval"
                } else {
                    "the lowest to the highest"
                };
                format!(
                    "Simulated by pgsim{held}. Mean of {count} replicates; {ranges} span {span}."
                )
            }
        }
    }
}

/// Whether the values grow by factors rather than by steps, as client counts usually do.
fn is_geometric(numbers: &[f64]) -> bool {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted[..] {
        [first, second, .., before, last] => {
            last >= 8.0 * first && last - before > 2.0 * (second - first)
        }
        [first, second, last] => last >= 8.0 * first && last - second > 2.0 * (second - first),
        _ => false,
    }
}
