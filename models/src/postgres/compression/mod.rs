//! The compression that PostgreSQL applies to wide values and to page images.
//!
//! How long a compressed value is decides which page its row fits on, so pglz and LZ4 make the
//! same choices as the server's and yield the same bytes. A crate that only writes the same format
//! would not. [Zstandard](zstd) serves only images, and is an estimate.

mod lz4;
mod pglz;
#[cfg(test)]
mod tests;
pub mod zstd;

use super::Backend;
use crate::accounts::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Pglz,
    Lz4,
}

/// What came of trying to compress something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trial {
    /// `None` if the compressor gave up.
    pub output: Option<Vec<u8>>,
    /// How many bytes of the input it went through.
    pub examined: usize,
}

impl Method {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "pglz" => Some(Self::Pglz),
            "lz4" => Some(Self::Lz4),
            _ => None,
        }
    }

    pub fn compress(self, input: &[u8]) -> Trial {
        match self {
            Self::Pglz => pglz::compress(input),
            Self::Lz4 => Trial { output: Some(lz4::compress(input)), examined: input.len() },
        }
    }

    pub fn charge_compression(self, me: &Backend<'_>, examined: usize) {
        let op = if self == Self::Pglz { Op::PglzCompress } else { Op::Lz4Compress };
        me.work_part(op, examined as f64 / 1024.0, 1);
    }

    pub fn charge_expansion(self, me: &Backend<'_>, expanded: usize) {
        let op = if self == Self::Pglz { Op::PglzExpand } else { Op::Lz4Expand };
        me.work_part(op, expanded as f64 / 1024.0, 1);
    }
}

/// How many bytes `a` and `b` begin with alike.
#[inline]
fn common_length(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let whole = 8 * words.take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}
