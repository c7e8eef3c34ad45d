//! The bytes of a page's image: its header and line pointers, then, with the free space between
//! them left out, its tuples and its special space.

use crate::postgres::datum::Value;
use crate::postgres::ids::{BLOCK_SIZE, LINE_POINTER, PAGE_HEADER, max_align};

/// `lp_flags`.
#[derive(Clone, Copy)]
pub enum State {
    Unused,
    Normal,
    Redirect,
    Dead,
}

/// Tuples go from the end of the page downwards, in the order of their line pointers.
pub struct Slotted {
    bytes: Vec<u8>,
    lower: usize,
    upper: usize,
    special: usize,
}

impl Slotted {
    pub fn new(special: &[u8]) -> Self {
        let (mut bytes, upper) =
            (vec![0; BLOCK_SIZE as usize], BLOCK_SIZE as usize - special.len());
        bytes[upper..].copy_from_slice(special);
        Self { bytes, lower: PAGE_HEADER as usize, upper, special: upper }
    }

    pub fn add_tuple(&mut self, tuple: &[u8], state: State) {
        self.upper -= max_align(tuple.len() as u32) as usize;
        self.bytes[self.upper..][..tuple.len()].copy_from_slice(tuple);
        self.add_pointer(self.upper as u16, state, tuple.len() as u16);
    }

    pub fn add_pointer(&mut self, target: u16, state: State, length: u16) {
        let word = u32::from(target) | (state as u32) << 15 | u32::from(length) << 17;
        self.bytes[self.lower..][..LINE_POINTER as usize].copy_from_slice(&word.to_le_bytes());
        self.lower += LINE_POINTER as usize;
    }

    /// `lsn` stands for the page's, of which only the number of nonzero bytes matters.
    pub fn finish(mut self, lsn: u32) -> Vec<u8> {
        const SIZE_AND_VERSION: usize = BLOCK_SIZE as usize | 4;
        let bounds = [self.lower, self.upper, self.special, SIZE_AND_VERSION];
        self.bytes[4..8].copy_from_slice(&lsn.to_le_bytes());
        self.bytes[12..20]
            .copy_from_slice(bounds.map(|it| (it as u16).to_le_bytes()).as_flattened());
        self.bytes.drain(self.lower..self.upper);
        self.bytes
    }
}

/// An `ItemPointerData`: the block's high half, its low half, and the offset.
pub fn item_pointer(block: u32, offset: u16) -> impl Iterator<Item = u8> {
    [(block >> 16) as u16, block as u16, offset].into_iter().flat_map(u16::to_le_bytes)
}

/// A bit for each value, which is set unless it is NULL.
pub fn null_bitmap(values: &[Value]) -> impl Iterator<Item = u8> {
    let has_nulls = values.iter().any(|value| value.is_null());
    let bits = values.chunks(8).filter(move |_| has_nulls);
    bits.map(|eight| eight.iter().rfold(0, |bits, value| bits << 1 | u8::from(!value.is_null())))
}
