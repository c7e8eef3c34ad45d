//! What is drawn on a panel besides its series: cells, lanes of bars above it, moments, and bounds.

use plotters::style::text_anchor::HPos;

use super::canvas::Canvas;
use super::panel::Frame;
use crate::chart::{Cell, Chart, Marks};
use crate::font::Font;
use crate::style::{FAINT_INK, INK, ink_on};

const BAR: f64 = 5.0;
/// So that a job that took next to no time can be seen.
const NARROWEST_BAR: f64 = 1.5;
const PAD: f64 = 4.0;

fn lane_height(chart: &Chart) -> f64 {
    (chart.lane_rows as f64 * (BAR + 1.0) + PAD).max(Font::SMALL.line_height())
}

/// The room that the lanes and the moments' names take: to the left of the frame, and above it.
pub fn room(chart: &Chart) -> (f64, f64) {
    let moments = chart.panels.iter().map(|panel| panel.marks.moments.len()).max().unwrap_or(0);
    let names = moments as f64 * Font::SMALL.line_height();
    match chart.lanes.len() {
        0 => (0.0, names),
        lanes => (
            Font::SMALL.widest(&chart.lanes) + PAD,
            names + lanes as f64 * lane_height(chart) + 2.0 * PAD,
        ),
    }
}

pub fn draw(canvas: &mut Canvas, frame: &Frame, chart: &Chart, marks: &Marks) {
    draw_cells(canvas, frame, &marks.cells);
    let ((left, top), (right, bottom)) = frame.corners();
    let middle = |lane: usize| top - room(chart).1 + (lane as f64 + 0.5) * lane_height(chart);
    let mut write = |text: &str, (x, y): (f64, f64), align, colour| {
        let at = (x, y - Font::SMALL.line_height() / 2.0);
        canvas.text(&Font::SMALL.wrap(text, f64::MAX), at, align, Font::SMALL, colour);
    };
    for (lane, name) in chart.lanes.iter().enumerate() {
        write(name, (left - PAD, middle(lane)), HPos::Right, FAINT_INK);
    }
    // Each on a line of its own above the data, on the side that has more room.
    for (index, (moment, name)) in marks.moments.iter().rev().enumerate() {
        let (x, y) = (frame.x(*moment), top - (index as f64 + 0.6) * Font::SMALL.line_height());
        match x < (left + right) / 2.0 {
            true => write(&format!("↓ {name}"), (x - PAD, y), HPos::Left, INK),
            false => write(&format!("{name} ↓"), (x + PAD, y), HPos::Right, INK),
        }
    }
    for (moment, _) in &marks.moments {
        canvas.dashes((frame.x(*moment), top), (frame.x(*moment), bottom), INK);
    }
    for bound in &chart.bounds {
        canvas.dashes((left, frame.y(*bound)), (right, frame.y(*bound)), INK);
    }
    for span in &marks.spans {
        let y = middle(span.lane) + (span.row as f64 - chart.lane_rows as f64 / 2.0) * (BAR + 1.0);
        let from = frame.x(span.from);
        // A sliver of paper keeps a job apart from one that follows at once.
        let to = (frame.x(span.to) - 1.0).max(from + NARROWEST_BAR);
        canvas.rectangle((from, y), (to, y + BAR), span.colour);
    }
}

/// Each has its value in it, if they all fit.
fn draw_cells(canvas: &mut Canvas, frame: &Frame, cells: &[Cell]) {
    let Some(first) = cells.first() else { return };
    let corner = |cell: &Cell, way: f64| (frame.x(cell.x + way / 2.0), frame.y(cell.y - way / 2.0));
    let (from, to) = (corner(first, -1.0), corner(first, 1.0));
    let fits = to.1 - from.1 >= Font::SMALL.line_height()
        && to.0 - from.0 >= Font::SMALL.widest(cells.iter().map(|cell| &cell.text)) + PAD;
    // Cells with values get a gap between them. Smaller ones overlap, which leaves no seams.
    let gap = if fits { 1.0 } else { -0.5 };
    for cell in cells {
        let ((left, top), (right, bottom)) = (corner(cell, -1.0), corner(cell, 1.0));
        canvas.rectangle((left + gap, top), (right, bottom - gap), cell.colour);
        if fits {
            let at = (frame.x(cell.x), frame.y(cell.y) - Font::SMALL.line_height() / 2.0);
            canvas.text(
                std::slice::from_ref(&cell.text),
                at,
                HPos::Center,
                Font::SMALL,
                ink_on(cell.colour),
            );
        }
    }
}
