//! The summary of a sweep: a row for each point, as the terminal and the report show it.

use crate::numbers::decimals_for;
use crate::plot::{Kind, Plot};
use crate::{Metric, Point, Results, Spread, grouped, label};

/// Text in rows and columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many columns, from the first, hold names rather than numbers.
    pub names: usize,
    /// What the cells mean.
    pub caption: String,
}

struct Column {
    heading: String,
    metric: Metric,
    /// For a column of changes, the axis whose first value they are measured from.
    baseline: Option<usize>,
}

impl Results {
    /// Throughput, latency and whatever the plots show, as mean ± standard deviation.
    pub fn table(&self) -> Table {
        let (columns, points) = (self.columns(), self.points());
        let mut header = self.swept_names();
        let names = header.len();
        let mut rows: Vec<Vec<String>> =
            points.iter().map(|point| self.swept_values(point)).collect();
        for column in columns {
            let spreads: Vec<_> = points.iter().map(|point| self.cell(point, &column)).collect();
            if spreads.iter().any(Option::is_some) {
                let cells = format_column(&spreads, column.baseline.is_some());
                rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
                header.push(column.heading);
            }
        }
        let caption = match self.inputs.replicates {
            1 => "One run at each point; set \"replicates\" to see the spread.".to_owned(),
            count => format!("Mean ± standard deviation over {count} replicates."),
        };
        Table { header, rows, names, caption }
    }

    pub fn swept_names(&self) -> Vec<String> {
        self.axes.iter().flat_map(|axis| axis.names()).map(str::to_owned).collect()
    }

    pub fn swept_values(&self, point: &Point) -> Vec<String> {
        let settings = self.axes.iter().zip(&point.place).flat_map(|(axis, at)| axis.settings(*at));
        settings.map(|(_, value)| value.to_owned()).collect()
    }

    fn cell(&self, point: &Point, column: &Column) -> Option<Spread> {
        match column.baseline {
            None => point.spread(&column.metric),
            Some(axis) if point.place[axis] == 0 => None,
            Some(axis) => point.change(&self.baseline(point, axis), &column.metric),
        }
    }

    fn columns(&self) -> Vec<Column> {
        let plain = |metric: Metric| Column {
            heading: label::of_metric(&metric).to_string(),
            metric,
            baseline: None,
        };
        let mut columns = vec![plain(Metric::at("tps")), plain(Metric::at("latency_ms.mean"))];
        let goal = self.goal().metric;
        columns.extend(columns.iter().all(|it| it.metric != goal).then(|| plain(goal)));
        let is_whole = |plot: &&Plot| {
            ![Kind::Stack, Kind::Distribution].contains(&plot.kind) && !plot.is_over_time()
        };
        for plot in self.plots.iter().filter(is_whole) {
            let baseline = plot.baseline_axis(&self.axes).filter(|_| plot.shows_change());
            for metric in &plot.y {
                let mut column = Column { baseline, ..plain(metric.clone()) };
                if let Some(axis) = baseline.map(|axis| &self.axes[axis]) {
                    let from = label::of_value(axis, &axis.values[0]);
                    column.heading =
                        format!("{} against {from} (%)", label::of_metric(metric).name);
                } else if let (Some(heading), [_]) = (&plot.y_label, &plot.y[..])
                    && plot.kind != Kind::Heat
                {
                    column.heading = heading.clone();
                }
                if !columns.iter().any(|c| c.metric == *metric && c.baseline == baseline) {
                    columns.push(column);
                }
            }
        }
        columns
    }
}

/// Cells with one number of decimals, padded so that the means line up.
pub(crate) fn format_column(spreads: &[Option<Spread>], is_change: bool) -> Vec<String> {
    let sizes = spreads.iter().flatten().map(|spread| spread.mean.abs()).filter(|size| *size > 0.0);
    let needs: Vec<usize> = sizes.map(decimals_for).collect();
    // Three digits of the smallest mean, unless that clutters the largest.
    let decimals = match (needs.iter().min(), needs.iter().max()) {
        _ if is_change => 1,
        (Some(fewest), Some(most)) => (fewest + 2).min(*most),
        _ => 0,
    };
    let deviation = |spread: &Spread| spread.stddev.map(|stddev| grouped(stddev, decimals));
    let width = spreads.iter().flatten().filter_map(deviation).map(|text| text.len()).max();
    let cell = |spread: &Spread| {
        let sign = if is_change && spread.mean >= 0.05 { "+" } else { "" };
        let mean = format!("{sign}{}", grouped(spread.mean, decimals));
        match (deviation(spread), width) {
            (Some(deviation), Some(width)) => format!("{mean} ± {deviation:>width$}"),
            _ => mean,
        }
    };
    spreads.iter().map(|spread| spread.as_ref().map(cell).unwrap_or_default()).collect()
}
