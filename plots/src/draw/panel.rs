//! One panel of a chart: its frame, ticks, labels and data.

use pgsim_experiments::Spread;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Spot};
use super::overlap::Overlaps;
use super::{height_of, marks};
use crate::chart::{Chart, Look, Panel, Series};
use crate::font::Font;
use crate::style::{self, FAINT_INK, GRID, INK, PAPER};

pub const LINE_WIDTH: f64 = 2.0;
const TICK: f64 = 4.0;
/// Between a label and what it labels.
const PAD: f64 = 6.0;
/// The least room between two labels of the x axis.
const LABEL_GAP: f64 = 8.0;
/// The frame widens, up to this, to give each name on the x axis its room.
const WIDEST_FRAME: f64 = 900.0;
const WIDEST_BAR: f64 = 90.0;
/// More would hide their line.
const MOST_MARKERS: usize = 40;
const WIDEST_TICK_LABEL: f64 = 140.0;

/// The measurements that all panels of a chart share.
pub struct PanelLayout<'a> {
    chart: &'a Chart,
    /// With the labels.
    pub size: Spot,
    /// The area of the data: its top left corner within the panel, and its size.
    inset: Spot,
    frame: Spot,
    x_ticks: Vec<(f64, Vec<String>)>,
    x_label: Vec<String>,
    y_label: Vec<String>,
}

impl<'a> PanelLayout<'a> {
    pub fn new(chart: &'a Chart) -> Self {
        let (width, height): Spot = match (chart.panels.len(), chart.is_over_time) {
            (1, false) => (560.0, 350.0),
            (1, true) => (720.0, 330.0),
            (_, false) => (400.0, 290.0),
            (_, true) => (440.0, 230.0),
        };
        let wrap = |(x, label): &(f64, String)| (*x, Font::BODY.wrap(label, WIDEST_TICK_LABEL));
        let ticks: Vec<(f64, Vec<String>)> = chart.x.scale.ticks.iter().map(wrap).collect();
        let widest = Font::BODY.widest(ticks.iter().flat_map(|(_, lines)| lines));
        let width =
            ((widest + 2.0 * LABEL_GAP) * ticks.len() as f64).clamp(width, WIDEST_FRAME).ceil();
        let x_ticks = thin_out(ticks, |x| width * chart.x.scale.fraction(x));

        let x_label = Font::LABEL.wrap(&chart.x.label, width);
        let y_label = Font::LABEL.wrap(&chart.y.label, height);
        let y_ticks = Font::BODY.widest(chart.y.scale.ticks.iter().map(|(_, label)| label));
        let left = (height_of(&y_label, Font::LABEL) + y_ticks + 2.0 * PAD + TICK)
            .max(marks::room(chart).0)
            .ceil();
        let heading =
            |panel: &Panel| height_of(&Font::HEADING.wrap(&panel.heading, width), Font::HEADING);
        let top =
            chart.panels.iter().map(heading).fold(0.0, f64::max) + PAD + 2.0 + marks::room(chart).1;
        let overhang = |(x, lines): &(f64, Vec<String>)| {
            Font::BODY.widest(lines) / 2.0 - width * (1.0 - chart.x.scale.fraction(*x))
        };
        let right = x_ticks.iter().map(overhang).fold(0.0, f64::max).ceil();
        let tallest =
            x_ticks.iter().map(|(_, lines)| height_of(lines, Font::BODY)).fold(0.0, f64::max);
        let bottom = TICK + tallest + 2.0 * PAD + height_of(&x_label, Font::LABEL);
        let size = (left + width + right, top + height + bottom);
        Self { chart, size, inset: (left, top), frame: (width, height), x_ticks, x_label, y_label }
    }

    pub fn frame_top(&self) -> f64 {
        self.inset.1
    }

    pub fn draw(&self, canvas: &mut Canvas, panel: &Panel, (left, top): Spot) {
        let frame = Frame { layout: self, left: left + self.inset.0, top: top + self.inset.1 };
        let middle = (frame.left + self.frame.0 / 2.0, frame.top + self.frame.1 / 2.0);
        let heading = Font::HEADING.wrap(&panel.heading, self.frame.0);
        canvas.text(&heading, (middle.0, top), HPos::Center, Font::HEADING, INK);
        let x_label_top = top + self.size.1 - height_of(&self.x_label, Font::LABEL);
        canvas.text(&self.x_label, (middle.0, x_label_top), HPos::Center, Font::LABEL, INK);
        canvas.upright_text(&self.y_label, (left, middle.1), Font::LABEL, INK);
        frame.draw_axes(canvas);
        match panel.series.first() {
            Some(Series { look: Look::Layer(_), .. }) if self.chart.is_over_time => {
                frame.draw_areas(canvas, &panel.series)
            }
            Some(Series { look: Look::Layer(_), .. }) => frame.draw_bars(canvas, &panel.series),
            Some(Series { look: Look::Bar(_), .. }) => {
                let is_bar = |series: &Series| matches!(series.look, Look::Bar(_));
                let (bars, points) = panel.series.split_at(panel.series.partition_point(is_bar));
                frame.draw_side_by_side(canvas, bars, points)
            }
            _ => frame.draw_lines(canvas, &panel.series),
        }
        marks::draw(canvas, &frame, self.chart, &panel.marks);
    }
}

/// Drops the ticks whose labels would run into the one before.
fn thin_out(
    mut ticks: Vec<(f64, Vec<String>)>,
    place: impl Fn(f64) -> f64,
) -> Vec<(f64, Vec<String>)> {
    let mut free_from = f64::NEG_INFINITY;
    ticks.retain(|(x, lines)| {
        let half = Font::BODY.widest(lines) / 2.0;
        let fits = place(*x) - half >= free_from;
        if fits {
            free_from = place(*x) + half + LABEL_GAP;
        }
        fits
    });
    ticks
}

/// The marker of a curve or of reference points.
pub fn mark(canvas: &mut Canvas, look: Look, at: Spot, growth: f64) {
    match look {
        Look::Curve(colour, shape) => canvas.marker(at, shape, 3.4 * growth, colour, None),
        Look::Dots(colour, shape) => canvas.marker(at, shape, 4.6 * growth, colour, None),
        Look::Reference(colour, shape) => canvas.marker(at, shape, 5.2, colour, Some(1.4)),
        Look::Bar(_)
        | Look::Layer(_)
        | Look::Trace(_)
        | Look::Faint(_)
        | Look::Bound
        | Look::Heading => {}
    }
}

/// The area of one panel's data, at its place on the page.
pub struct Frame<'a> {
    layout: &'a PanelLayout<'a>,
    left: f64,
    top: f64,
}

impl Frame<'_> {
    /// The top left and the bottom right.
    pub fn corners(&self) -> (Spot, Spot) {
        ((self.left, self.top), (self.left + self.layout.frame.0, self.top + self.layout.frame.1))
    }

    pub fn x(&self, value: f64) -> f64 {
        self.left + self.layout.frame.0 * self.layout.chart.x.scale.fraction(value)
    }

    pub fn y(&self, value: f64) -> f64 {
        self.top + self.layout.frame.1 * (1.0 - self.layout.chart.y.scale.fraction(value))
    }

    fn draw_axes(&self, canvas: &mut Canvas) {
        let (((left, top), (right, bottom)), layout) = (self.corners(), self.layout);
        let y_scale = &layout.chart.y.scale;
        let room = layout.frame.1 / y_scale.ticks.len() as f64;
        let every = (Font::BODY.line_height() / room).ceil() as usize;
        for (value, label) in y_scale.ticks.iter().step_by(every.max(1)) {
            let y = self.y(*value);
            let colour = if *value == 0.0 && y_scale.has_negatives() { FAINT_INK } else { GRID };
            canvas.line(&[(left, y), (right, y)], colour, 1.0);
            canvas.line(&[(left - TICK, y), (left, y)], FAINT_INK, 1.0);
            let at = (left - TICK - PAD / 2.0, y - Font::BODY.line_height() / 2.0);
            canvas.text(&Font::BODY.wrap(label, f64::MAX), at, HPos::Right, Font::BODY, INK);
        }
        for (value, lines) in &layout.x_ticks {
            let x = self.x(*value);
            canvas.line(&[(x, bottom), (x, bottom + TICK)], FAINT_INK, 1.0);
            canvas.text(lines, (x, bottom + TICK + PAD / 2.0), HPos::Center, Font::BODY, INK);
        }
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], FAINT_INK, 1.0);
    }

    fn spots(&self, series: &Series) -> Vec<Spot> {
        series.values.iter().map(|(x, y)| (self.x(*x), self.y(y.mean))).collect()
    }

    /// No line goes over a marker.
    fn draw_lines(&self, canvas: &mut Canvas, all: &[Series]) {
        let solid = |series: &Series| match series.look {
            Look::Curve(..) | Look::Dots(..) | Look::Trace(_) => self.spots(series),
            _ => Vec::new(),
        };
        let overlaps = Overlaps(all.iter().map(solid).collect());
        for (index, series) in all.iter().enumerate() {
            self.draw_spread(canvas, series);
            match series.look {
                Look::Curve(colour, _) | Look::Trace(colour) => {
                    for stroke in overlaps.strokes(index) {
                        canvas.line(&stroke, colour, LINE_WIDTH);
                    }
                }
                Look::Faint(colour) => canvas.line(&self.spots(series), style::faint(colour), 1.0),
                _ => {}
            }
        }
        for (index, series) in all.iter().enumerate() {
            let is_marked = match series.look {
                Look::Curve(..) => series.values.len() <= MOST_MARKERS,
                look => matches!(look, Look::Dots(..) | Look::Reference(..)),
            };
            for spot in self.spots(series).into_iter().filter(|_| is_marked) {
                mark(canvas, series.look, spot, overlaps.growth(index, spot));
            }
        }
    }

    fn draw_spread(&self, canvas: &mut Canvas, series: &Series) {
        match series.look {
            Look::Curve(colour, _) if series.values.len() > 1 => {
                let upper = series.values.iter().map(|(x, y)| (self.x(*x), self.y(y.max)));
                let lower = series.values.iter().map(|(x, y)| (self.x(*x), self.y(y.min)));
                if series.values.iter().any(|(_, y)| y.min < y.max) {
                    canvas.wash(upper.chain(lower.rev()), colour);
                }
            }
            Look::Curve(colour, _) | Look::Dots(colour, _) => {
                for (x, spread) in &series.values {
                    self.draw_whisker(canvas, self.x(*x), spread, colour, 5.0);
                }
            }
            _ => {}
        }
    }

    /// Half the width of what stands at one name on the x axis.
    fn half_slot(&self, widest: f64) -> f64 {
        (0.38 * self.layout.frame.0 / self.layout.chart.x.scale.ticks.len() as f64)
            .min(widest / 2.0)
    }

    fn draw_side_by_side(&self, canvas: &mut Canvas, all: &[Series], points: &[Series]) {
        let half = self.half_slot(WIDEST_BAR * all.len() as f64);
        let width = 2.0 * half / all.len() as f64;
        for (index, series) in all.iter().enumerate() {
            let Look::Bar(colour) = series.look else { continue };
            for (x, spread) in &series.values {
                let left = self.x(*x) - half + index as f64 * width;
                let (top, bottom) = (self.y(spread.mean.max(0.0)), self.y(spread.mean.min(0.0)));
                canvas.rectangle((left + 1.0, top), (left + width - 1.0, bottom), colour);
                self.draw_whisker(canvas, left + width / 2.0, spread, INK, 3.0);
            }
        }
        // Measured points stand in the bar of their colour, where that colour would hide them.
        for series in points {
            let Look::Reference(colour, shape) = series.look else { continue };
            let bar = all.iter().position(|bar| bar.look == Look::Bar(colour));
            let offset = bar.map_or(0.0, |index| (index as f64 + 0.5) * width - half);
            for (x, y) in &series.values {
                let at = (self.x(*x) + offset, self.y(y.mean));
                canvas.marker(at, shape, 6.6, PAPER, None);
                mark(canvas, series.look, at, 1.0);
            }
        }
    }

    /// Each layer reaches down to 0 and the lower ones cover the upper, which leaves no seams.
    fn draw_bars(&self, canvas: &mut Canvas, layers: &[Series]) {
        let half = self.half_slot(WIDEST_BAR);
        for layer in layers.iter().rev() {
            let Look::Layer(colour) = layer.look else { continue };
            for (x, top) in &layer.values {
                let x = self.x(*x);
                canvas.rectangle((x - half, self.y(top.mean)), (x + half, self.y(0.0)), colour);
            }
        }
        // Side by side, so that the whiskers of thin layers do not merge.
        for (index, layer) in layers.iter().enumerate() {
            let offset = half * (1.6 * (index as f64 + 0.5) / layers.len() as f64 - 0.8);
            for (x, top) in &layer.values {
                self.draw_whisker(canvas, self.x(*x) + offset, top, INK, 1.5);
            }
        }
    }

    fn draw_areas(&self, canvas: &mut Canvas, layers: &[Series]) {
        for layer in layers.iter().rev() {
            let Look::Layer(colour) = layer.look else { continue };
            let edge = layer.values.iter().map(|(x, top)| (self.x(*x), self.y(top.mean)));
            let ends = layer.values.last().into_iter().chain(layer.values.first());
            canvas.polygon(edge.chain(ends.map(|(x, _)| (self.x(*x), self.y(0.0)))), colour);
        }
    }

    fn draw_whisker(
        &self,
        canvas: &mut Canvas,
        x: f64,
        spread: &Spread,
        colour: RGBColor,
        cap: f64,
    ) {
        let (low, high) = (self.y(spread.min), self.y(spread.max));
        // A shorter one would be a speck.
        if low - high >= 2.5 {
            canvas.line(&[(x, low), (x, high)], colour, 1.0);
            canvas.line(&[(x - cap, low), (x + cap, low)], colour, 1.0);
            canvas.line(&[(x - cap, high), (x + cap, high)], colour, 1.0);
        }
    }
}
