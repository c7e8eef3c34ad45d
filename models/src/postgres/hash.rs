//! The hash function that places rows in partitions, and locks in the lock table's.

/// Bob Jenkins's lookup3 as `hash_bytes_extended` has it. With a seed of 0, the low half is
/// what `hash_bytes` gives.
pub fn of_bytes(bytes: &[u8], seed: u64) -> u64 {
    let mut state = [0x9E37_79B9_u32.wrapping_add(bytes.len() as u32 + 3_923_095); 3];
    let add = |state: &mut [u32; 3], words: [u32; 3]| {
        state.iter_mut().zip(words).for_each(|(sum, word)| *sum = sum.wrapping_add(word));
    };
    let words = |block: &[u8]| {
        let word = |at: usize| {
            block.iter().skip(4 * at).take(4).rfold(0, |word, byte| word << 8 | u32::from(*byte))
        };
        [0, 1, 2].map(word)
    };
    let (blocks, tail) = bytes.as_chunks::<12>();
    let seed = (seed != 0).then_some([(seed >> 32) as u32, seed as u32, 0]);
    for block in seed.into_iter().chain(blocks.iter().map(|block| words(block))) {
        add(&mut state, block);
        for (round, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
            let (x, y, z) = (round % 3, (round + 1) % 3, (round + 2) % 3);
            state[x] = state[x].wrapping_sub(state[z]) ^ state[z].rotate_left(turn);
            state[z] = state[z].wrapping_add(state[y]);
        }
    }
    let [first, second, third] = words(tail);
    add(&mut state, [first, second, third << 8]);
    for (round, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (x, y) = ((round + 2) % 3, (round + 1) % 3);
        state[x] = (state[x] ^ state[y]).wrapping_sub(state[y].rotate_left(turn));
    }
    u64::from(state[1]) << 32 | u64::from(state[2])
}
