//! Colours and markers. The colours stay apart under the common kinds of colour blindness.

use plotters::style::RGBColor;

const fn rgb(hex: u32) -> RGBColor {
    RGBColor((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const INK: RGBColor = rgb(0x222222);
pub const FAINT_INK: RGBColor = rgb(0x5f5f5f);
pub const GRID: RGBColor = rgb(0xe4e4e4);
pub const PAPER: RGBColor = rgb(0xffffff);
/// The layer that the small ones are merged into.
pub const OTHER: RGBColor = rgb(0xa0a0a0);

/// Okabe and Ito's palette, without its yellow, which is lost as a line on white.
const LINES: [u32; 7] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000];
/// Paul Tol's muted palette.
const LAYERS: [u32; 9] =
    [0x117733, 0x44aa99, 0xddcc77, 0x332288, 0xcc6677, 0x88ccee, 0x882255, 0xaa4499, 0x999933];
/// The wait events, by the start of their names in any release, that own the colours of `LAYERS`.
const OWNERS: [&[&str]; 9] = [
    &["CPU"],
    &["CPU:runnable"],
    &["Client:"],
    &["LWLock:WALWrite"],
    &["Lock:transactionid"],
    &["IO:WALSync", "IO:WalSync"],
    &["LWLock:CLogControlLock", "LWLock:XactSLRU"],
    &["LWLock:ProcArray", "IPC:ProcArray", "IPC:Procarray"],
    &["IPC:ClogGroupUpdate", "IPC:XactGroupUpdate"],
];

pub const LINE_COLOURS: usize = LINES.len();
pub const MOST_LAYERS: usize = LAYERS.len();

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    Circle,
    Square,
    Triangle,
    Diamond,
    Wedge,
}

pub fn line_colour(index: usize) -> RGBColor {
    rgb(LINES[index % LINES.len()])
}

/// `colour`, mostly washed out.
pub fn faint(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let wash = |part: u8| 255 - (255 - part) / 3;
    RGBColor(wash(red), wash(green), wash(blue))
}

/// From 0 to 1: viridis, which also grows steadily lighter.
pub fn heat(level: f64) -> RGBColor {
    blend(&[0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725], level)
}

/// From -1 to 1: red below 0, and blue above.
pub fn either_side(level: f64) -> RGBColor {
    blend(&[0xb2182b, 0xef8a62, 0xf7f7f7, 0x67a9cf, 0x2166ac], (level + 1.0) / 2.0)
}

fn blend(stops: &[u32], level: f64) -> RGBColor {
    let along = level.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
    let (from, to) = (rgb(stops[along.floor() as usize]), rgb(stops[along.ceil() as usize]));
    let mix = |a: u8, b: u8| (f64::from(a) + (f64::from(b) - f64::from(a)) * along.fract()) as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

/// For text on `ground`.
pub fn ink_on(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let lightness = 3 * u32::from(red) + 6 * u32::from(green) + u32::from(blue);
    if lightness > 1350 { INK } else { PAPER }
}

/// Seven colours and five markers make 35 different curves.
pub fn marker(index: usize) -> Marker {
    use Marker::*;
    [Circle, Square, Triangle, Diamond, Wedge][index % 5]
}

/// A different colour for each of up to [`MOST_LAYERS`] names. The common wait events have the same
/// one in every plot. Any other name takes the first free colour from a place that the name decides.
pub fn layer_colours(names: &[&str]) -> Vec<RGBColor> {
    let owned = |name: &str| {
        OWNERS.iter().rposition(|starts| starts.iter().any(|start| name.starts_with(start)))
    };
    let mut slots: Vec<Option<usize>> = Vec::new();
    for name in names {
        slots.push(owned(name).filter(|slot| !slots.contains(&Some(*slot))));
    }
    for (index, name) in names.iter().enumerate() {
        let first = name.bytes().map(usize::from).sum::<usize>();
        let mut candidates = (first..first + MOST_LAYERS).map(|slot| slot % MOST_LAYERS);
        slots[index] = slots[index].or(candidates.find(|slot| !slots.contains(&Some(*slot))));
    }
    slots.into_iter().map(|slot| slot.map_or(OTHER, |slot| rgb(LAYERS[slot]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_event_keeps_its_colour_across_plots_and_releases() {
        let old = layer_colours(&["CPU", "IO:DataFileRead", "LWLock:CLogControlLock"]);
        let new = layer_colours(&["LWLock:XactSLRU", "CPU:runnable", "CPU"]);
        assert_eq!((old[0], old[2]), (new[2], new[0]));
    }

    #[test]
    fn no_two_layers_share_a_colour() {
        let names = ["ab", "ba", "CPU", "LWLock:ProcArray", "IPC:ProcArray", "c", "d", "e", "f"];
        let colours = layer_colours(&names);
        assert!((0..names.len()).all(|index| !colours[..index].contains(&colours[index])));
        assert!(!colours.contains(&OTHER));
    }
}
