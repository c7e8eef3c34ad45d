//! The functions that scatter keys. They give the same numbers as pgbench's; for `permute`, as
//! those of release 15 and later, since 14 keyed the same scheme with another generator.

/// FNV-1a over the value's eight bytes, lowest first.
pub(super) fn fnv1a(value: u64, seed: u64) -> u64 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;
    let bytes = value.to_le_bytes().into_iter();
    bytes.fold(OFFSET_BASIS ^ seed, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}

/// MurmurHash64A of one eight-byte block.
pub(super) fn murmur2(value: u64, seed: u64) -> u64 {
    let spread = |word: u64| word.wrapping_mul(0xc6a4_a793_5bd1_e995);
    let fold = |word: u64| word ^ (word >> 47);
    let block = spread(fold(spread(value)));
    fold(spread(fold(spread(seed ^ spread(8) ^ block))))
}

/// A permutation of `0..size`, chosen by `seed`.
///
/// The range is covered by two overlapping windows whose size is a power of two, one at each end.
/// A round shuffles each window with a bijection on its bits, and then turns the whole range.
pub(super) fn permute(value: u64, size: u64, seed: u64) -> u64 {
    const ROUNDS: usize = 6;
    if size < 2 {
        return 0;
    }
    let bits = size.ilog2();
    let (mask, last) = ((1 << bits) - 1, size - 1);
    let shuffle = |value: u64, keys: &mut Keys| {
        let (multiplier, flips) = (keys.next() | 1, keys.next());
        let mixed = (value.wrapping_mul(multiplier) ^ flips) & mask;
        if value <= mask { (mixed << 1) & mask | mixed >> (bits - 1) } else { value }
    };
    let mut keys = Keys::new(seed);
    (0..ROUNDS).fold(value % size, |value, _| {
        let value = shuffle(value, &mut keys);
        let value = last - shuffle(last - value, &mut keys);
        let turned = value + keys.up_to(last);
        if turned > last { turned - size } else { turned }
    })
}

/// xoroshiro128**, seeded through SplitMix64.
struct Keys([u64; 2]);

impl Keys {
    fn new(seed: u64) -> Self {
        Self([1_u64, 2].map(|step| {
            let word = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            word ^ (word >> 31)
        }))
    }

    fn next(&mut self) -> u64 {
        let [first, second] = self.0;
        let both = first ^ second;
        self.0 = [first.rotate_left(24) ^ both ^ (both << 16), both.rotate_left(37)];
        first.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// Uniform from 0 to `last`, which is not 0.
    fn up_to(&mut self, last: u64) -> u64 {
        loop {
            let candidate = self.next() >> last.leading_zeros();
            if candidate <= last {
                return candidate;
            }
        }
    }
}
