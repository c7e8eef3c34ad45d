//! A page's items, and what scans for one value remember of them.
//!
//! A small hot table is scanned whole by every transaction, although only an item or two have changed
//! since the last. So such scans keep a byte for each item, and look only at the items whose bytes
//! say that they may matter. Whoever changes an item resets its byte, and cannot do otherwise.

use std::ops::{Deref, Index, IndexMut};
use std::slice::SliceIndex;

use super::page::Item;

/// What is known of an item without looking at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(u8);

impl Mark {
    pub const NO_TUPLE: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    /// No snapshot sees the version, and it lacks no hint.
    pub const GONE: Self = Self(2);

    /// Every snapshot sees the version, which lacks no hint and perhaps has this value.
    #[inline]
    pub fn live(value: i64) -> Self {
        Self(((value ^ value >> 8 ^ value >> 16) as u8).max(Self::GONE.0 + 1))
    }
}

#[derive(Clone, Debug)]
struct Marks {
    column: usize,
    by_position: Vec<u8>,
}

/// In the order of their offsets.
#[derive(Clone, Debug, Default)]
pub struct Items {
    all: Vec<Item>,
    marks: Option<Box<Marks>>,
}

impl Items {
    #[inline]
    pub fn insert(&mut self, position: usize, item: Item) {
        // Most pages of a large table never get a second item, and a vector starts with four.
        self.all.reserve_exact(self.all.is_empty().into());
        self.all.insert(position, item);
        if let Some(marks) = &mut self.marks {
            marks.by_position.insert(position, Mark::UNKNOWN.0);
        }
    }

    pub fn pop_if(&mut self, test: impl FnOnce(&Item) -> bool) -> Option<Item> {
        let item = self.all.pop_if(|item| test(item))?;
        self.marks.iter_mut().for_each(|marks| marks.by_position.truncate(self.all.len()));
        Some(item)
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, Item> {
        self.marks = None;
        self.all.iter_mut()
    }

    /// Has `examine` mark, in order, each item that may have `value` in `column` or may take a hint.
    /// Returns how many of all the items have a tuple.
    #[inline]
    pub fn sift(
        &mut self,
        (column, value): (usize, i64),
        mut examine: impl FnMut(&mut Item) -> Mark,
    ) -> u32 {
        self.marks.take_if(|marks| marks.column != column);
        let unknown = || Marks { column, by_position: vec![Mark::UNKNOWN.0; self.all.len()] };
        let marks = &mut self.marks.get_or_insert_with(|| Box::new(unknown())).by_position;
        let (wanted, mut next) = (Mark::live(value).0, 0);
        // Under an old snapshot, whole runs of versions stay unknown.
        let skip = |rest: &[u8]| match rest.first() == Some(&Mark::UNKNOWN.0) {
            true => Some(0),
            false => memchr::memchr2(Mark::UNKNOWN.0, wanted, rest),
        };
        while let Some(skipped) = skip(&marks[next..]) {
            marks[next + skipped] = examine(&mut self.all[next + skipped]).0;
            next += skipped + 1;
        }
        marks.iter().map(|mark| u16::from(*mark != Mark::NO_TUPLE.0)).sum::<u16>().into()
    }
}

impl FromIterator<Item> for Items {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        Self { all: items.into_iter().collect(), marks: None }
    }
}

impl Deref for Items {
    type Target = [Item];

    #[inline]
    fn deref(&self) -> &[Item] {
        &self.all
    }
}

impl<I: SliceIndex<[Item]>> Index<I> for Items {
    type Output = I::Output;

    #[inline]
    fn index(&self, positions: I) -> &I::Output {
        &self.all[positions]
    }
}

impl IndexMut<usize> for Items {
    #[inline]
    fn index_mut(&mut self, position: usize) -> &mut Item {
        if let Some(marks) = &mut self.marks {
            marks.by_position[position] = Mark::UNKNOWN.0;
        }
        &mut self.all[position]
    }
}
