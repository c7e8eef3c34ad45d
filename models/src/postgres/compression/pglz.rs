//! PostgreSQL's own compressor, after `pglz_compress` with its default strategy.
//!
//! The output is groups of eight items, each group after a byte that says which of its items are
//! literal bytes and which are references to earlier input.

use super::{Trial, common_length};

const SHORTEST_INPUT: usize = 32;
/// It gives up if this much output has been written without one reference.
const PATIENCE: usize = 1024;
/// A reference reaches back less far than this.
const REACH: usize = 4095;
const SHORTEST_MATCH: usize = 3;
/// A match this long or longer needs a third byte for its length.
const LONG_MATCH: usize = 18;
const LONGEST_MATCH: usize = LONG_MATCH + 255;
/// A match of this length ends the search. Each candidate tried takes a tenth off it.
const GOOD_MATCH: usize = 128;

/// The earlier positions, chained by the hash of their next four bytes.
struct History<'a> {
    input: &'a [u8],
    /// By hash, one more than the latest position; 0 for none.
    latest: Vec<u32>,
    /// By position within the reach, the link to the one before it.
    earlier: Vec<u32>,
}

impl<'a> History<'a> {
    fn new(input: &'a [u8]) -> Self {
        let chains = (4 * (input.len() + 1).next_power_of_two()).clamp(512, 8192);
        Self { input, latest: vec![0; chains], earlier: vec![0; REACH + 1] }
    }

    /// Bytes count as signed, as C's `char` does on x86.
    #[inline]
    fn hash(&self, at: usize) -> usize {
        let signed = |byte: u8| byte as i8 as usize;
        let hash = match self.input[at..] {
            [a, b, c, d, ..] => signed(a) << 6 ^ signed(b) << 4 ^ signed(c) << 2 ^ signed(d),
            _ => signed(self.input[at]),
        };
        hash & (self.latest.len() - 1)
    }

    #[inline]
    fn remember(&mut self, at: usize) {
        let hash = self.hash(at);
        self.earlier[at & REACH] = std::mem::replace(&mut self.latest[hash], at as u32 + 1);
    }

    /// The length and the distance of the best match that the search comes to.
    #[inline]
    fn search(&self, at: usize) -> (usize, usize) {
        let ahead = &self.input[at..self.input.len().min(at + LONGEST_MATCH)];
        let (mut best, mut good, mut link) = ((0, 0), GOOD_MATCH, self.latest[self.hash(at)]);
        while let Some(from) = (link as usize).checked_sub(1).filter(|from| at - from < REACH) {
            let length = common_length(ahead, &self.input[from..]);
            if length > best.0 {
                best = (length, at - from);
            }
            if best.0 >= good {
                break;
            }
            (good, link) = (good - good / 10, self.earlier[from & REACH]);
        }
        best
    }
}

/// Gives up unless it saves a quarter.
pub fn compress(input: &[u8]) -> Trial {
    if input.len() < SHORTEST_INPUT {
        return Trial { output: None, examined: 0 };
    }
    let limit = input.len() * 3 / 4;
    let (mut history, mut output) = (History::new(input), Vec::new());
    let (mut at, mut items, mut control, mut has_matched) = (0, 0, 0, false);
    while at < input.len() && output.len() < limit && (has_matched || output.len() < PATIENCE) {
        if items % 8 == 0 {
            control = output.len();
            output.push(0);
        }
        let (mut length, distance) = history.search(at);
        if length < SHORTEST_MATCH {
            output.push(input[at]);
            length = 1;
        } else {
            output[control] |= 1 << (items % 8);
            let nibble = length.min(LONG_MATCH) - SHORTEST_MATCH;
            output.extend([(distance >> 8 << 4 | nibble) as u8, distance as u8]);
            output.extend(length.checked_sub(LONG_MATCH).map(|rest| rest as u8));
            has_matched = true;
        }
        (at..at + length).for_each(|position| history.remember(position));
        (at, items) = (at + length, items + 1);
    }
    Trial { output: (at == input.len() && output.len() < limit).then_some(output), examined: at }
}
