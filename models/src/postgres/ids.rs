//! The identifiers and page geometry that every subsystem shares.

/// Bytes in a page.
pub const BLOCK_SIZE: u32 = 8192;
/// Bytes of a page's header, before its line pointers.
pub const PAGE_HEADER: u32 = 24;
/// Bytes in a line pointer.
pub const LINE_POINTER: u32 = 4;

/// The first database that is made in a new cluster.
pub const DATABASE_OID: u32 = 16_384;

/// Rounds a length up to the 8 bytes that tuples and WAL records are aligned to.
pub const fn max_align(bytes: u32) -> u32 {
    (bytes + 7) & !7
}

/// A page's number within its relation.
pub type Block = u32;

/// Where a row version lives. Offsets count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tid {
    pub block: Block,
    pub offset: u16,
}

/// By block and then offset, in one comparison.
impl Ord for Tid {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let number = |tid: &Self| u64::from(tid.block) << 16 | u64::from(tid.offset);
        number(self).cmp(&number(other))
    }
}

impl PartialOrd for Tid {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// A transaction id. They do not wrap around: a run ends long before 2³² are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Xid(pub u32);

impl Xid {
    pub const INVALID: Self = Self(0);
    pub const FIRST: Self = Self(3);

    pub fn is_valid(self) -> bool {
        self != Self::INVALID
    }
}

/// A position in the WAL, in bytes of aligned records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lsn(pub u64);

/// The pages of one table, index or sequence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelationId(pub u32);

impl RelationId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
