//! Lays a chart out on a page. All text is measured first and the page grows to hold it, so
//! nothing is clipped, and the legend has a column of its own, so it covers no data.

mod canvas;
mod marks;
mod overlap;
mod panel;

use plotters::style::text_anchor::HPos;

use crate::chart::{Chart, Look};
use crate::font::Font;
use crate::style::{FAINT_INK, INK};
use canvas::{Canvas, Spot};
use panel::PanelLayout;

const MARGIN: f64 = 20.0;
const GAP: f64 = 16.0;
const KEY_WIDTH: f64 = 26.0;
/// From the left of a legend's key to its text.
const KEY_INDENT: f64 = KEY_WIDTH + 8.0;
const LEGEND_TEXT_WIDTH: f64 = 220.0;

pub fn svg(chart: &Chart) -> String {
    let panel = PanelLayout::new(chart);
    let legend = Legend::new(chart);
    let rows = chart.panels.len().div_ceil(chart.columns);
    let legend_left = MARGIN + chart.columns as f64 * (panel.size.0 + GAP);
    let width = legend_left + legend.width() + MARGIN;

    let wrap = |font: Font, text: &str| font.wrap(text, width - 2.0 * MARGIN);
    let (title, subtitle) = (wrap(Font::TITLE, &chart.title), wrap(Font::BODY, &chart.subtitle));
    let footnotes: Vec<String> =
        chart.footnotes.iter().flat_map(|f| wrap(Font::SMALL, f)).collect();
    let subtitle_top = MARGIN + height_of(&title, Font::TITLE) + 2.0;
    let body_top = subtitle_top + height_of(&subtitle, Font::BODY) + GAP;
    let legend_top = body_top + panel.frame_top();
    let panels_bottom = body_top + rows as f64 * (panel.size.1 + GAP);
    let footnotes_top = panels_bottom.max(legend_top + legend.height() + GAP);
    let height = footnotes_top + height_of(&footnotes, Font::SMALL) + MARGIN;

    canvas::svg((width, height), |canvas| {
        canvas.text(&title, (MARGIN, MARGIN), HPos::Left, Font::TITLE, INK);
        canvas.text(&subtitle, (MARGIN, subtitle_top), HPos::Left, Font::BODY, FAINT_INK);
        for (index, contents) in chart.panels.iter().enumerate() {
            let left = MARGIN + (index % chart.columns) as f64 * (panel.size.0 + GAP);
            let top = body_top + (index / chart.columns) as f64 * (panel.size.1 + GAP);
            panel.draw(canvas, contents, (left, top));
        }
        legend.draw(canvas, (legend_left, legend_top));
        canvas.text(&footnotes, (MARGIN, footnotes_top), HPos::Left, Font::SMALL, FAINT_INK);
    })
}

fn height_of(lines: &[String], font: Font) -> f64 {
    lines.len() as f64 * font.line_height()
}

struct Legend {
    entries: Vec<(Look, Vec<String>)>,
}

impl Legend {
    fn new(chart: &Chart) -> Self {
        let wrap =
            |(look, label): &(Look, String)| (*look, Font::BODY.wrap(label, LEGEND_TEXT_WIDTH));
        Self { entries: chart.legend.iter().map(wrap).collect() }
    }

    fn width(&self) -> f64 {
        KEY_INDENT + Font::BODY.widest(self.entries.iter().flat_map(|(_, lines)| lines))
    }

    fn height(&self) -> f64 {
        self.entries.iter().map(|(_, lines)| Self::entry_height(lines)).sum()
    }

    fn entry_height(lines: &[String]) -> f64 {
        height_of(lines, Font::BODY).max(Font::BODY.line_height()) + 6.0
    }

    fn draw(&self, canvas: &mut Canvas, (left, mut top): Spot) {
        for (look, lines) in &self.entries {
            let (right, y) = (left + KEY_WIDTH, top + Font::BODY.line_height() / 2.0);
            match *look {
                Look::Curve(colour, _) | Look::Trace(colour) | Look::Faint(colour) => {
                    canvas.line(&[(left, y), (right, y)], colour, panel::LINE_WIDTH)
                }
                Look::Layer(colour) | Look::Bar(colour) => {
                    canvas.rectangle((left + 6.0, y - 7.0), (right, y + 7.0), colour)
                }
                Look::Bound => canvas.dashes((left, y), (right, y), INK),
                Look::Reference(..) | Look::Dots(..) | Look::Heading => {}
            }
            panel::mark(canvas, *look, (left + KEY_WIDTH / 2.0, y), 1.0);
            let indent = if *look == Look::Heading { 6.0 } else { KEY_INDENT };
            canvas.text(lines, (left + indent, top), HPos::Left, Font::BODY, INK);
            top += Self::entry_height(lines);
        }
    }
}
