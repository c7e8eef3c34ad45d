//! Shapes and text on plotters' SVG backend, at fractions of a pixel.

use plotters::prelude::{Color, DrawingBackend, FontDesc, FontFamily, FontStyle, FontTransform};
use plotters::prelude::{RGBColor, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::font::{FAMILY, Font};
use crate::style::{Marker, PAPER};

/// plotters has only whole coordinates, so the view box is this much finer than a pixel.
const UNITS_PER_PIXEL: f64 = 10.0;
/// plotters divides every font size by this.
const FONT_SHRINK: f64 = 1.24;
const IN_MEMORY: &str = "drawing to memory does not fail";

/// Pixels from the left, and from the top.
pub type Spot = (f64, f64);

pub struct Canvas<'a> {
    backend: SVGBackend<'a>,
}

fn units(pixels: f64) -> i32 {
    (pixels * UNITS_PER_PIXEL).round() as i32
}

fn coordinates((x, y): Spot) -> (i32, i32) {
    (units(x), units(y))
}

/// The SVG of whatever `paint` draws on a white page.
pub fn svg((width, height): Spot, paint: impl FnOnce(&mut Canvas)) -> String {
    let (width, height) = (width.ceil(), height.ceil());
    let size = (units(width) as u32, units(height) as u32);
    let mut svg = String::new();
    let mut canvas = Canvas { backend: SVGBackend::with_string(&mut svg, size) };
    canvas.rectangle((0.0, 0.0), (width, height), PAPER);
    paint(&mut canvas);
    canvas.backend.present().expect(IN_MEMORY);
    drop(canvas);
    let in_units = format!("width=\"{}\" height=\"{}\"", size.0, size.1);
    svg.replacen(&in_units, &format!("width=\"{width}\" height=\"{height}\""), 1)
}

impl Canvas<'_> {
    pub fn line(&mut self, spots: &[Spot], colour: RGBColor, width: f64) {
        let path = spots.iter().copied().map(coordinates);
        self.backend.draw_path(path, &colour.stroke_width(units(width) as u32)).expect(IN_MEMORY);
    }

    pub fn dashes(&mut self, from: Spot, to: Spot, colour: RGBColor) {
        let count = ((to.0 - from.0).abs().max((to.1 - from.1).abs()) / 8.0).ceil();
        let along =
            |n: f64| (from.0 + (to.0 - from.0) * n / count, from.1 + (to.1 - from.1) * n / count);
        for dash in (0..count as u32).map(f64::from) {
            self.line(&[along(dash), along(dash + 0.55)], colour, 1.0);
        }
    }

    pub fn polygon(&mut self, spots: impl Iterator<Item = Spot>, colour: RGBColor) {
        self.backend.fill_polygon(spots.map(coordinates), &colour.filled()).expect(IN_MEMORY);
    }

    /// A polygon that what is under it shows through.
    pub fn wash(&mut self, spots: impl Iterator<Item = Spot>, colour: RGBColor) {
        self.backend
            .fill_polygon(spots.map(coordinates), &colour.mix(0.18).filled())
            .expect(IN_MEMORY);
    }

    pub fn rectangle(&mut self, top_left: Spot, bottom_right: Spot, colour: RGBColor) {
        let (from, to) = (coordinates(top_left), coordinates(bottom_right));
        self.backend.draw_rect(from, to, &colour.filled(), true).expect(IN_MEMORY);
    }

    /// A marker that is filled, or else outlined with a line of width `outline`.
    pub fn marker(
        &mut self,
        at: Spot,
        shape: Marker,
        radius: f64,
        colour: RGBColor,
        outline: Option<f64>,
    ) {
        let corners: &[Spot] = match shape {
            Marker::Circle => &[],
            Marker::Square => &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
            Marker::Triangle => &[(0.0, -1.3), (1.15, 0.75), (-1.15, 0.75)],
            Marker::Diamond => &[(0.0, -1.25), (1.25, 0.0), (0.0, 1.25), (-1.25, 0.0)],
            Marker::Wedge => &[(0.0, 1.3), (1.15, -0.75), (-1.15, -0.75)],
        };
        let spots = corners.iter().map(|(x, y)| (at.0 + x * radius, at.1 + y * radius));
        let style = colour.stroke_width(units(outline.unwrap_or(0.0)) as u32);
        let drawn = match (shape, outline) {
            (Marker::Circle, _) => self.backend.draw_circle(
                coordinates(at),
                units(radius) as u32,
                &style,
                outline.is_none(),
            ),
            (_, None) => self.backend.fill_polygon(spots.map(coordinates), &style),
            // One side more than all the way round, so that every corner is joined.
            (_, Some(_)) => self
                .backend
                .draw_path(spots.cycle().take(corners.len() + 2).map(coordinates), &style),
        };
        drawn.expect(IN_MEMORY);
    }

    /// Lines of text, downwards from `at`.
    pub fn text(&mut self, lines: &[String], at: Spot, align: HPos, font: Font, colour: RGBColor) {
        for (index, line) in lines.iter().enumerate() {
            let middle = at.1 + (index as f64 + 0.5) * font.line_height();
            self.write(line, (at.0, middle), align, font, colour, FontTransform::None);
        }
    }

    /// Lines of text that read upwards, with `at` in the middle of their left edge.
    pub fn upright_text(&mut self, lines: &[String], at: Spot, font: Font, colour: RGBColor) {
        for (index, line) in lines.iter().enumerate() {
            let middle = at.0 + (index as f64 + 0.5) * font.line_height();
            self.write(line, (middle, at.1), HPos::Center, font, colour, FontTransform::Rotate270);
        }
    }

    fn write(
        &mut self,
        line: &str,
        at: Spot,
        align: HPos,
        font: Font,
        colour: RGBColor,
        turn: FontTransform,
    ) {
        let weight = if font.is_bold { FontStyle::Bold } else { FontStyle::Normal };
        let size = font.size * UNITS_PER_PIXEL * FONT_SHRINK;
        let face = FontDesc::new(FontFamily::Name(FAMILY), size, weight).transform(turn);
        let style = face.color(&colour).pos(Pos::new(align, VPos::Center));
        self.backend.draw_text(line, &style, coordinates(at)).expect(IN_MEMORY);
    }
}
