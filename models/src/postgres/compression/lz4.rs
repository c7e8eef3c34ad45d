//! An LZ4 block, with the matches that `LZ4_compress_default` finds on a 64-bit machine.
//!
//! The output is sequences, each of some literal bytes and then a reference to earlier input. The
//! search remembers one position for each hash, and strides further the longer it finds nothing.

use super::common_length;

const SHORTEST_MATCH: usize = 4;
const REACH: usize = 65_535;
/// No match starts within this many bytes of the end.
const LAST_START: usize = 12;
/// Nor does one cover any of these.
const LAST_LITERALS: usize = 5;
/// The stride grows by one after this many misses.
const MISSES_PER_STRIDE: usize = 64;

struct Positions<'a> {
    input: &'a [u8],
    by_hash: Vec<u32>,
}

impl Positions<'_> {
    /// Remembers `at`, and returns the position that it displaces if the two begin alike.
    #[inline]
    fn exchange(&mut self, at: usize) -> Option<usize> {
        let input = self.input;
        let word = u64::from_le_bytes(*input[at..].first_chunk().expect("the end is not searched"));
        // A short input has twice the slots, and hashes four bytes where a long one hashes five.
        let hash = if input.len() < REACH + LAST_START {
            ((word as u32).wrapping_mul(2_654_435_761) >> 19) as usize
        } else {
            ((word << 24).wrapping_mul(889_523_592_379) >> 52) as usize
        };
        let from = std::mem::replace(&mut self.by_hash[hash], at as u32) as usize;
        let is_alike = input[from..][..SHORTEST_MATCH] == input[at..][..SHORTEST_MATCH];
        (is_alike && at - from <= REACH).then_some(from)
    }

    /// The first match at `at` or later, and where it is from.
    fn search(&mut self, mut at: usize) -> Option<(usize, usize)> {
        for misses in MISSES_PER_STRIDE - 1.. {
            let next = at + (misses / MISSES_PER_STRIDE).max(1);
            if next + LAST_START > self.input.len() + 1 {
                break;
            } else if let Some(from) = self.exchange(at) {
                return Some((at, from));
            }
            at = next;
        }
        None
    }
}

pub fn compress(input: &[u8]) -> Vec<u8> {
    let (mut positions, mut output) = (Positions { input, by_hash: vec![0; 8192] }, Vec::new());
    let (mut done, mut found) = (0, positions.search(1));
    while let Some((mut at, mut from)) = found {
        while at > done && from > 0 && input[at - 1] == input[from - 1] {
            (at, from) = (at - 1, from - 1);
        }
        let length = common_length(&input[at..input.len() - LAST_LITERALS], &input[from..]);
        put_literals(&input[done..at], length - SHORTEST_MATCH, &mut output);
        output.extend(((at - from) as u16).to_le_bytes());
        put_overflow(length - SHORTEST_MATCH, &mut output);
        done = at + length;
        if done + LAST_START > input.len() {
            break;
        }
        positions.exchange(done - 2);
        found = positions.exchange(done).map(|from| (done, from));
        found = found.or_else(|| positions.search(done + 1));
    }
    put_literals(&input[done..], 0, &mut output);
    output
}

/// A sequence's first byte has four bits for each of its two lengths.
fn put_literals(literals: &[u8], match_length: usize, output: &mut Vec<u8>) {
    output.push((literals.len().min(15) << 4 | match_length.min(15)) as u8);
    put_overflow(literals.len(), output);
    output.extend_from_slice(literals);
}

/// The part of a length that its four bits do not hold.
fn put_overflow(length: usize, output: &mut Vec<u8>) {
    if let Some(rest) = length.checked_sub(15) {
        output.resize(output.len() + rest / 255, 255);
        output.push((rest % 255) as u8);
    }
}
