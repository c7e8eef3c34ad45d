//! The length of a Zstandard frame at level 3, for an input of one block, without its bytes.
//!
//! The matches are found as that level's "double fast" search finds them. The Huffman and FSE
//! stages are priced by the frequencies of their symbols, and their tables by rule of thumb.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::common_length;

/// The headers of the frame, of its block, and of the block's two sections.
const HEADERS: usize = 7 + 3 + 4 + 3;
const HASH_BITS: u32 = 14;
const LONG: usize = 8;
const SHORT: usize = 4;
/// The stride grows by one after this many bytes without a match.
const BYTES_PER_STRIDE: usize = 256;

/// The symbols of one of the four streams, and the bits that go beside them uncoded.
struct Stream {
    counts: [u32; 256],
    extra_bits: u32,
}

/// What the search has written so far.
struct Sequences {
    literals: Stream,
    literal_lengths: Stream,
    match_lengths: Stream,
    offsets: Stream,
}

/// The latest position at which each hash of `WIDTH` bytes was seen.
struct Positions<'a, const WIDTH: usize> {
    input: &'a [u8],
    by_hash: Vec<u32>,
}

impl<'a, const WIDTH: usize> Positions<'a, WIDTH> {
    fn new(input: &'a [u8]) -> Self {
        Self { input, by_hash: vec![0; 1 << HASH_BITS] }
    }

    /// Remembers `at`, and returns the distance to the position that it displaces if the two begin
    /// alike.
    fn exchange(&mut self, at: usize) -> Option<usize> {
        let word = u64::from_le_bytes(*self.input[at..].first_chunk()?) << (64 - 8 * WIDTH);
        let hash = word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - HASH_BITS);
        let from = std::mem::replace(&mut self.by_hash[hash as usize], at as u32) as usize;
        (from < at && self.input[from..][..WIDTH] == self.input[at..][..WIDTH]).then(|| at - from)
    }
}

pub fn compressed_len(input: &[u8]) -> usize {
    let Sequences { literals, literal_lengths, match_lengths, offsets } = search(input);
    let sequences: usize = [literal_lengths, match_lengths, offsets].iter().map(fse_len).sum();
    HEADERS + huffman_len(&literals) + sequences
}

fn search(input: &[u8]) -> Sequences {
    let mut out = Sequences::new();
    let (mut long, mut short) = (Positions::<LONG>::new(input), Positions::<SHORT>::new(input));
    let length = |at: usize, distance: usize| {
        at.checked_sub(distance).map_or(0, |from| common_length(&input[at..], &input[from..]))
    };
    let (mut at, mut done, mut recent) = (1, 0, [1, 4]);
    while at + LONG < input.len() {
        let (by_long, by_short, searched) = (long.exchange(at), short.exchange(at), at);
        let is_repeat = length(at + 1, recent[0]) >= SHORT;
        let (mut start, distance) = match (by_long, by_short) {
            _ if is_repeat => (at + 1, recent[0]),
            (Some(distance), _) => (at, distance),
            (None, Some(distance)) => match long.exchange(at + 1) {
                Some(next) if length(at + 1, next) > length(at, distance) => (at + 1, next),
                _ => (at, distance),
            },
            (None, None) => {
                at += 1 + (at - done) / BYTES_PER_STRIDE;
                continue;
            }
        };
        if !is_repeat {
            while start > done.max(distance) && input[start - 1] == input[start - 1 - distance] {
                start -= 1;
            }
            recent = [distance, recent[0]];
        }
        at = start + length(start, distance);
        out.push(&input[done..start], at - start, (!is_repeat).then_some(distance));
        for (in_long, in_short) in [(searched + 2, searched + 2), (at - 2, at - 1)] {
            long.exchange(in_long);
            short.exchange(in_short);
        }
        // The distance before the last is worth trying straight after a match.
        while let again @ SHORT.. = length(at, recent[1]) {
            recent.reverse();
            long.exchange(at);
            short.exchange(at);
            out.push(&[], again, None);
            at += again;
        }
        done = at;
    }
    out.literals.add_bytes(&input[done..]);
    out
}

impl Sequences {
    fn new() -> Self {
        let [literals, literal_lengths, match_lengths, offsets] =
            [(); 4].map(|()| Stream { counts: [0; 256], extra_bits: 0 });
        Self { literals, literal_lengths, match_lengths, offsets }
    }

    /// A distance of `None` is a recent one, which costs no extra bits.
    fn push(&mut self, literals: &[u8], length: usize, distance: Option<usize>) {
        self.literals.add_bytes(literals);
        self.literal_lengths.add_length(literals.len(), 16);
        self.match_lengths.add_length(length - 3, 32);
        let bits = distance.map_or(0, |distance| (distance + 3).ilog2());
        self.offsets.counts[bits as usize] += 1;
        self.offsets.extra_bits += bits;
    }
}

impl Stream {
    fn add_bytes(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.counts[usize::from(*byte)] += 1);
    }

    /// Lengths below `exact` have a symbol each. Longer ones share one, and take extra bits.
    fn add_length(&mut self, length: usize, exact: usize) {
        let (symbol, bits) = match length.checked_sub(exact) {
            None => (length, 0),
            Some(excess @ ..32) => {
                let bits = (excess / 8 + 1).min(3);
                (exact + 4 * bits + ((excess % 8) >> bits), bits as u32)
            }
            Some(_) => (64 + length.ilog2() as usize, length.ilog2()),
        };
        self.counts[symbol] += 1;
        self.extra_bits += bits;
    }

    fn used(&self) -> impl Iterator<Item = u32> {
        self.counts.into_iter().filter(|count| *count > 0)
    }
}

/// The optimal code's bits are the sum of the weights of its tree's inner nodes. The table has
/// about two bits for every byte value, and the literals stay raw if that is shorter.
fn huffman_len(literals: &Stream) -> usize {
    const TABLE: usize = 2 * 256 / 8;
    let mut weights: BinaryHeap<_> = literals.used().map(Reverse).collect();
    let mut bits = 0;
    while let (Some(Reverse(a)), Some(Reverse(b))) = (weights.pop(), weights.pop()) {
        bits += (a + b) as usize;
        weights.push(Reverse(a + b));
    }
    (TABLE + bits.div_ceil(8)).min(literals.used().sum::<u32>() as usize)
}

/// FSE comes close to the entropy. Its table has about a byte for each symbol in use.
fn fse_len(stream: &Stream) -> usize {
    let total = f64::from(stream.used().sum::<u32>());
    let cost = |count: u32| f64::from(count) * libm::log2(total / f64::from(count)) + 8.0;
    (stream.used().map(cost).sum::<f64>() as usize + stream.extra_bits as usize).div_ceil(8)
}
