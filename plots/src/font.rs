//! The embedded font, and how much room text takes in it.

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

/// A viewer without DejaVu Sans most likely has Verdana, whose letters are about as wide.
pub const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub fn data(is_bold: bool) -> &'static [u8] {
    if is_bold { dejavu::sans::bold() } else { dejavu::sans::regular() }
}

fn face(is_bold: bool) -> FontRef<'static> {
    FontRef::new(data(is_bold)).expect("the embedded font is valid")
}

/// The first character of `text` that the font has no shape for, in one weight or the other.
pub fn first_missing(text: &str) -> Option<char> {
    let maps = [false, true].map(|is_bold| face(is_bold).charmap());
    text.chars().find(|c| !c.is_ascii() && maps.iter().any(|glyphs| glyphs.map(*c).is_none()))
}

/// A size, in pixels, and a weight.
#[derive(Clone, Copy, Debug)]
pub struct Font {
    pub size: f64,
    pub is_bold: bool,
}

impl Font {
    pub const TITLE: Self = Self { size: 17.0, is_bold: true };
    pub const HEADING: Self = Self { size: 12.5, is_bold: true };
    pub const LABEL: Self = Self { size: 13.0, is_bold: false };
    pub const BODY: Self = Self { size: 12.0, is_bold: false };
    pub const SMALL: Self = Self { size: 10.5, is_bold: false };

    pub fn line_height(self) -> f64 {
        (self.size * 1.35).round()
    }

    /// A character that the font lacks gets a square, as it will from a viewer's font for CJK.
    pub fn width(self, text: &str) -> f64 {
        let font = face(self.is_bold);
        let metrics = font.glyph_metrics(Size::new(self.size as f32), LocationRef::default());
        let glyphs = font.charmap();
        let advance = |c| glyphs.map(c).and_then(|glyph| metrics.advance_width(glyph));
        text.chars().map(|c| advance(c).map_or(self.size, f64::from)).sum()
    }

    pub fn widest<S: AsRef<str>>(self, lines: impl IntoIterator<Item = S>) -> f64 {
        lines.into_iter().map(|line| self.width(line.as_ref())).fold(0.0, f64::max)
    }

    /// `text` as lines no wider than `width`. A word is broken only if it is too wide by itself.
    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        // XML has no way to write a control character.
        let is_gap =
            |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        for word in text.split(is_gap).filter(|word| !word.is_empty()) {
            match lines.last_mut() {
                Some(line) if self.width(&format!("{line} {word}")) <= width => {
                    line.extend([" ", word]);
                }
                _ => lines.extend(self.break_word(word, width)),
            }
        }
        lines
    }

    fn break_word(self, word: &str, width: f64) -> Vec<String> {
        let mut pieces = vec![String::new()];
        for c in word.chars() {
            match pieces.last_mut() {
                Some(piece) if self.width(&format!("{piece}{c}")) <= width => piece.push(c),
                _ => pieces.push(c.to_string()),
            }
        }
        pieces
    }
}
