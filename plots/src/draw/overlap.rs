//! Keeps series that have the same values from hiding one another. Their lines take turns in dashes,
//! and a marker that others cover is drawn larger. Nothing moves from its place.

use super::canvas::Spot;

/// Spots this near, in pixels, cannot be told apart.
const NEAR: f64 = 1.5;
/// The width of each line's turn.
const DASH: f64 = 7.0;

/// Each series' spots from left to right, in the order of drawing.
pub struct Overlaps(pub Vec<Vec<Spot>>);

fn has(spots: &[Spot], (x, y): Spot) -> bool {
    let from = spots.partition_point(|spot| spot.0 < x - NEAR);
    spots[from..].iter().take_while(|it| it.0 <= x + NEAR).any(|it| (it.1 - y).abs() <= NEAR)
}

impl Overlaps {
    /// By how much a series' marker at `spot` must grow to show a rim around those drawn after it.
    pub fn growth(&self, series: usize, spot: Spot) -> f64 {
        let above = self.0[series + 1..].iter().filter(|other| has(other, spot)).count();
        (1.0 + 2.5 * above as f64).sqrt()
    }

    /// The pieces of a series' line, with gaps in which those drawn before it show.
    pub fn strokes(&self, series: usize) -> Vec<Vec<Spot>> {
        let mut strokes: Vec<Vec<Spot>> = Vec::new();
        for ends in self.0[series].windows(2) {
            let shares = |other: &&Vec<Spot>| ends.iter().all(|end| has(other, *end));
            let count = |others: &[Vec<Spot>]| others.iter().filter(shares).count();
            let turns = (count(&self.0[..series]), count(&self.0));
            for [from, to] in pieces([ends[0], ends[1]], turns) {
                match strokes.last_mut().filter(|stroke| stroke.last() == Some(&from)) {
                    Some(stroke) => stroke.push(to),
                    None => strokes.push(vec![from, to]),
                }
            }
        }
        strokes
    }
}

/// The parts of a segment in which it is the turn of line `own`, of `all` that run along it. The first
/// is drawn whole, under the others.
fn pieces([from, to]: [Spot; 2], (own, all): (usize, usize)) -> Vec<[Spot; 2]> {
    if own == 0 || to.0 <= from.0 {
        return vec![[from, to]];
    }
    let at = |x: f64| match (x - from.0) / (to.0 - from.0) {
        ..=0.0 => from,
        1.0.. => to,
        share => (x, from.1 + share * (to.1 - from.1)),
    };
    let dashes = (from.0 / DASH) as usize..(to.0 / DASH).ceil() as usize;
    let piece = |dash: usize| [dash, dash + 1].map(|edge| at(edge as f64 * DASH));
    dashes.filter(|dash| dash % all == own).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_lines_take_turns_until_they_part() {
        let line = |end: f64| vec![(0.0, 5.0), (42.0, 5.0), (84.0, end)];
        let overlaps = Overlaps(vec![line(5.0), line(50.0), line(90.0)]);
        assert_eq!(overlaps.strokes(0), [line(5.0)]);
        let starts = |series| overlaps.strokes(series).iter().map(|it| it[0].0).collect::<Vec<_>>();
        assert_eq!([starts(1), starts(2)], [vec![7.0, 28.0, 42.0], vec![14.0, 35.0]]);
        assert_eq!(overlaps.strokes(2)[1], [(35.0, 5.0), (42.0, 5.0), (84.0, 90.0)]);
    }

    #[test]
    fn a_covered_marker_is_larger_than_those_over_it() {
        let overlaps = Overlaps(vec![vec![(1.0, 5.0), (9.0, 5.0)], vec![(1.0, 5.5), (9.0, 20.0)]]);
        assert!(overlaps.growth(0, (1.0, 5.0)) > 1.5);
        assert_eq!([overlaps.growth(1, (1.0, 5.5)), overlaps.growth(0, (9.0, 5.0))], [1.0; 2]);
    }
}
