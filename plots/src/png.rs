//! SVG to PNG, with the embedded font and no other.

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Font, FontData, FontKey, FontResolver, Options, Resolvers, Tree};

use crate::font;

/// Pixels of the PNG for each of the SVG's.
const ZOOM: f32 = 2.0;
const BOLD: FontKey = FontKey(1);

struct Embedded;

impl FontResolver for Embedded {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        Some(if font.weight() >= 600 { BOLD } else { FontKey(0) })
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        Some(FontData::new(font::data(key == BOLD), 0))
    }
}

/// The shapes of a plot, with its text laid out as the PNG has it.
pub fn parse_svg(svg: &str) -> Result<Tree, String> {
    let resolvers = Resolvers { font: &Embedded, ..Resolvers::default() };
    Tree::from_str(svg, &Options::default(), &resolvers).map_err(|error| error.to_string())
}

pub fn rasterise(svg: &str) -> Result<Vec<u8>, String> {
    let tree = parse_svg(svg)?;
    let (width, height) = (tree.size().width() * ZOOM, tree.size().height() * ZOOM);
    let pixmap = (width * height < 1e8).then(|| Pixmap::new(width as u32, height as u32));
    let mut pixmap = pixmap.flatten().ok_or("it would be too large a picture")?;
    resvg::render(&tree, Transform::from_scale(ZOOM, ZOOM), &mut pixmap.as_mut());
    encode(&pixmap).map_err(|error| error.to_string())
}

/// Several times as fast as `Pixmap::encode_png`, which took longer than the drawing. The page is
/// opaque, so its premultiplied colours are the plain ones.
fn encode(pixmap: &Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, pixmap.width(), pixmap.height());
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixmap.data())?;
    writer.finish()?;
    Ok(file)
}
