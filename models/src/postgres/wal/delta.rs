//! Ways to log an UPDATE's new row version as a difference from the old one. Each works out the
//! length that the tuple's data would have in the record, and counts the steps that it took.
//!
//! [`prefix_suffix`] follows `log_heap_update`. [`pgrb`] is the patch that lost to it in 2014,
//! written from its description on pgsql-hackers. Its constants are assumed, or pglz's.
//!
//! ```text
//! old  |id|aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa|    history: every fourth position
//! new  |xx|bbbbbbbbbbbbbbbbbbbbbbbbbbbbbb|    no match yet: four lookups, then a longer skip
//!       ^^^^  ^^^^    ^^^^        ^^^^
//! new  |id|bbbbbbbbbbbbbbbbbbbbbbbbbbbbbb|    after a match: a lookup at every byte, until the
//!       ^  ^^^^^^^^^^^^^^^^^^^^^              output is too long to be worth having
//! ```

use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::datum::layout;

/// The bytes that are hashed together, and the distance between entries of the history.
const CHUNK: usize = 4;
const BUCKETS: usize = 1024;
/// As in pglz: shorter input is left alone, and output must be a quarter shorter than the input.
const SHORTEST_INPUT: usize = 32;
const LONGEST_OUTPUT_PERCENT: usize = 75;
/// What pglz's tags can express: a match takes two bytes up to the short length, and then three.
const LONGEST_HISTORY: usize = 4096;
const SHORT_MATCH: usize = 17;
const LONGEST_MATCH: usize = 273;
/// The encoded data begins with the length that it expands to.
const HEADER_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delta {
    /// How much shorter than the new version's data it is.
    pub saved: usize,
    history_entries: usize,
    lookups: usize,
    /// Lookups that found their bucket in use, and had to look at the old version.
    collisions: usize,
    /// Those of them that the CPU's [`Branches`] foresaw.
    foreseen: usize,
    /// Bytes that were found equal to the old version's.
    bytes: usize,
}

/// What the CPU's branch predictor has learnt: whether each lookup of the last row found its bucket
/// in use. Most of a collision's cost is the surprise, so rows that are alike are encoded faster.
#[derive(Default)]
pub struct Branches(Vec<bool>);

impl Branches {
    /// Returns the way that the branch went last time.
    fn take(&mut self, lookup: usize, collides: bool) -> bool {
        self.0.resize(self.0.len().max(lookup + 1), false);
        std::mem::replace(&mut self.0[lookup], collides)
    }
}

/// Leaves out the bytes that both versions begin and end with, for two bytes of length each.
#[inline]
pub fn prefix_suffix(old: &[u8], new: &[u8]) -> Delta {
    let (prefix, suffix) = layout::common_prefix_suffix(old, new);
    let saved = prefix.saturating_sub(2) + suffix.saturating_sub(2);
    Delta { saved, bytes: prefix + suffix, ..Delta::default() }
}

/// The old version's chunks, chained by hash.
struct History<'a> {
    old: &'a [u8],
    latest: [Option<u16>; BUCKETS],
    earlier: [Option<u16>; LONGEST_HISTORY / CHUNK],
}

fn bucket(chunk: &[u8; CHUNK]) -> usize {
    const GOLDEN_RATIO: u32 = 2_654_435_761;
    (u32::from_le_bytes(*chunk).wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - BUCKETS.ilog2()))
        as usize
}

impl<'a> History<'a> {
    fn of(old: &'a [u8]) -> Self {
        let mut history = Self { old, latest: [None; _], earlier: [None; _] };
        for (entry, chunk) in old.as_chunks().0.iter().enumerate() {
            history.earlier[entry] = history.latest[bucket(chunk)].replace(entry as u16);
        }
        history
    }

    /// The length of the longest stretch of the old version that `rest` begins with. `None` if
    /// its bucket is empty.
    fn longest_match(&self, rest: &[u8]) -> Option<usize> {
        let first = self.latest[bucket(rest.first_chunk()?)];
        let rest = &rest[..rest.len().min(LONGEST_MATCH)];
        let longer = |best: usize, entry: u16| {
            let old = &self.old[usize::from(entry) * CHUNK..];
            if best == rest.len() || old.get(best) != rest.get(best) {
                return best;
            }
            best.max(old.iter().zip(rest).take_while(|(old, new)| old == new).count())
        };
        let entries = std::iter::successors(first, |entry| self.earlier[usize::from(*entry)]);
        first.map(|_| entries.fold(0, longer))
    }
}

/// Writes the new version as literal bytes and references to the old, in pglz's format.
pub fn pgrb(old: &[u8], new: &[u8], branches: &mut Branches) -> Delta {
    if new.len() < SHORTEST_INPUT || old.len() > LONGEST_HISTORY {
        return Delta::default();
    }
    let history = History::of(old);
    let mut delta = Delta { history_entries: old.len() / CHUNK, ..Delta::default() };
    // A literal or a reference has one control bit besides its bytes.
    let (mut bits, most_bits) = (8 * HEADER_BYTES, 8 * new.len() * LONGEST_OUTPUT_PERCENT / 100);
    let (mut position, mut skip) = (0, Some(CHUNK));
    while position < new.len() && bits < most_bits {
        let longest = history.longest_match(&new[position..]);
        let collided_before = branches.take(delta.lookups, longest.is_some());
        delta.lookups += 1;
        delta.collisions += usize::from(longest.is_some());
        delta.foreseen += usize::from(longest.is_some() && collided_before);
        if let Some(length) = longest.filter(|length| *length >= CHUNK) {
            bits += 1 + 8 * if length <= SHORT_MATCH { 2 } else { 3 };
            delta.bytes += length;
            (position, skip) = (position + length, None);
            continue;
        }
        let mut literals = 1;
        // So many lookups in a row meet an entry of the history however the data has shifted.
        if let Some(skip) = skip.as_mut().filter(|_| delta.lookups.is_multiple_of(CHUNK)) {
            literals += (*skip).min(new.len() - position - 1);
            *skip *= 2;
        }
        bits += 9 * literals;
        position += literals;
    }
    delta.saved = if bits < most_bits { new.len() - bits.div_ceil(8) } else { 0 };
    delta
}

impl Backend<'_> {
    #[inline]
    pub fn pay_for_delta(&self, delta: Delta) {
        if delta.lookups > 0 {
            self.work_times(Op::DeltaHistory, delta.history_entries as u64);
            self.work_times(Op::DeltaLookup, delta.lookups as u64);
            self.work_times(Op::DeltaCollision, (delta.collisions - delta.foreseen) as u64);
            self.work_times(Op::DeltaCollisionRepeated, delta.foreseen as u64);
        }
        self.work_times(Op::DeltaByte, delta.bytes as u64);
    }
}

#[cfg(test)]
mod tests {
    use pgsim_core::Seed;

    use super::*;

    fn noise(name: u64, length: usize) -> Vec<u8> {
        let mut random = Seed(7).stream("bytes", name);
        (0..length).map(|_| random.below(256) as u8).collect()
    }

    fn pgrb(old: &[u8], new: &[u8]) -> Delta {
        super::pgrb(old, new, &mut Branches::default())
    }

    #[test]
    fn collisions_are_foreseen_only_in_rows_that_are_alike() {
        let mut branches = Branches::default();
        let mut encode = |name| {
            let (old, mut new) = (noise(name, 800), noise(name + 1, 800));
            new[..4].copy_from_slice(&old[..4]);
            super::pgrb(&old, &new, &mut branches)
        };
        let [first, again, other] = [0, 0, 2].map(&mut encode);
        assert!(first.collisions > 50, "{first:?}");
        assert_eq!((first.foreseen, again.foreseen), (0, again.collisions));
        // By chance, as many as the share of buckets in use: 200 chunks fill 18% of them.
        assert!(other.foreseen < other.collisions / 3, "{other:?}");
    }

    #[test]
    fn a_run_of_one_byte_is_matched_from_its_start() {
        let row = [b'a'; 2 * LONGEST_MATCH];
        assert_eq!(pgrb(&row, &row).lookups, 2);
    }

    #[test]
    fn an_unchanged_row_is_a_header_and_a_few_references() {
        let row = noise(0, 2 * 272);
        // The first reference ends a byte past a chunk, so three literals lead to the next one.
        assert_eq!(row.len() - pgrb(&row, &row).saved, HEADER_BYTES + 3 + 3 + 3 + 1);
    }

    #[test]
    fn a_shifted_row_is_found_whatever_the_shift() {
        let old = noise(0, 800);
        for shift in 0..40 {
            let new = [noise(1, shift), old.clone()].concat();
            assert!(pgrb(&old, &new).saved > 700, "{shift}");
            assert!(pgrb(&new, &old).saved > 700, "{shift}");
        }
    }

    #[test]
    fn changes_at_both_ends_defeat_only_prefix_and_suffix() {
        let middle = noise(0, 700);
        let [old, new] = [1, 2].map(|it| [noise(it, 8), middle.clone(), noise(it, 8)].concat());
        assert_eq!(prefix_suffix(&old, &new).saved, 0);
        assert!(pgrb(&old, &new).saved > 650);
    }

    #[test]
    fn one_early_match_ends_the_skipping_and_saves_nothing() {
        let (old, mut new) = (noise(0, 800), noise(1, 800));
        let skipping = pgrb(&old, &new);
        new[..4].copy_from_slice(&old[..4]);
        let hashing = pgrb(&old, &new);
        assert_eq!((skipping.saved, hashing.saved), (0, 0));
        assert!(skipping.lookups < 40, "{skipping:?}");
        // Literals of nine bits reach three quarters of the input after two thirds of it.
        assert!(hashing.lookups.abs_diff(800 * 2 / 3) < 10, "{hashing:?}");
    }

    #[test]
    fn skipping_can_miss_a_long_last_column() {
        let last = noise(0, 400);
        let [old, new] = [1, 2].map(|it| [noise(it, 600), last.clone()].concat());
        assert_eq!(pgrb(&old, &new).saved, 0);
        assert_eq!(prefix_suffix(&old, &new).saved, 398);
    }

    #[test]
    fn whatever_is_kept_saves_a_quarter() {
        for length in (0..5000).step_by(37) {
            let (old, mut new) = (noise(0, length), noise(0, length));
            new[length / 3..].iter_mut().step_by(1 + length % 23).for_each(|byte| *byte ^= 1);
            let saved = pgrb(&old, &new).saved;
            assert!(saved == 0 || (length / 4..length).contains(&saved), "{length}: {saved}");
        }
    }
}
