//! Deleting from a leaf and merging its tuples, in place.

use std::ops::Range;

use super::{Item, Page};
use crate::postgres::ids::{LINE_POINTER, Tid};

/// What one deletion took from a leaf.
#[derive(Clone, Copy, Debug, Default)]
pub struct Removal {
    /// Tuples that went altogether.
    pub tuples: u32,
    /// Posting lists that got shorter, and the TIDs that they lost.
    pub shortened: u32,
    pub shortened_by: u32,
}

/// A leaf that is being written again, from left to right.
struct Rewrite<'p> {
    page: &'p mut Page,
    old_postings: Vec<Tid>,
    /// The old positions of the tuples that it has so far.
    kept: Vec<u16>,
}

impl<'p> Rewrite<'p> {
    fn of(page: &'p mut Page, room_for_tids: usize) -> Self {
        let old_postings = std::mem::replace(&mut page.postings, Vec::with_capacity(room_for_tids));
        (page.data_bytes, page.has_killed) = (0, false);
        Self { old_postings, kept: Vec::with_capacity(page.len()), page }
    }

    /// Keeps tuple `at`, which is a plain one, as it is.
    #[inline]
    fn keep_plain(&mut self, at: usize) {
        let item = self.page.items[at];
        self.keep(at, item, item.key_bytes());
    }

    /// Keeps tuple `at` with the `wanted` TIDs of those up to `end`, if any. Returns how many.
    #[inline]
    fn gather(&mut self, at: usize, end: usize, wanted: impl Fn(Tid) -> bool) -> usize {
        let Page { items, postings, .. } = &mut *self.page;
        let start = postings.len();
        for item in &items[at..end] {
            postings.extend(item.tids(&self.old_postings).iter().filter(|tid| wanted(**tid)));
        }
        let count = postings.len() - start;
        if count > 0 {
            let (item, bytes) = self.page.close_posting(self.page.items[at], start);
            self.keep(at, item, bytes);
        }
        count
    }

    #[inline]
    fn keep(&mut self, at: usize, item: Item, bytes: u32) {
        self.page.items[self.kept.len()] = item;
        self.page.data_bytes += bytes + LINE_POINTER;
        self.page.has_killed |= item.dead;
        self.kept.push(at as u16);
    }

    /// Returns how many tuples are gone.
    fn finish(self) -> usize {
        let gone = self.page.len() - self.kept.len();
        self.page.items.truncate(self.kept.len());
        self.page.keys.keep(&self.kept);
        gone
    }
}

impl Page {
    /// Takes out the TIDs that are `doomed`, which is also told each one's tuple and its position.
    pub fn remove_tids(&mut self, doomed: impl Fn(usize, &Item, Tid) -> bool) -> Removal {
        let (tuples, room) = (self.len(), self.postings.len());
        let (mut removal, mut rewrite) = (Removal::default(), Rewrite::of(self, room));
        for at in 0..tuples {
            let item = rewrite.page.items[at];
            if let before @ 1.. = item.posting().len() {
                let left = rewrite.gather(at, at + 1, |tid| !doomed(at, &item, tid));
                if (1..before).contains(&left) {
                    removal.shortened += 1;
                    removal.shortened_by += (before - left) as u32;
                }
            } else if !doomed(at, &item, item.tid) {
                rewrite.keep_plain(at);
            }
        }
        Removal { tuples: rewrite.finish() as u32, ..removal }
    }

    /// Makes one posting list of each of these runs of tuples, which are in order.
    pub fn merge(&mut self, runs: &[Range<usize>]) {
        let room = self.postings.len() + runs.iter().map(Range::len).sum::<usize>();
        let (tuples, mut runs) = (self.len(), runs.iter().peekable());
        let (mut at, mut rewrite) = (0, Rewrite::of(self, room));
        while at < tuples {
            let end = runs.next_if(|run| run.start == at).map_or(at + 1, |run| run.end);
            if end == at + 1 && rewrite.page.items[at].link == 0 {
                rewrite.keep_plain(at);
            } else {
                rewrite.gather(at, end, |_| true);
            }
            at = end;
        }
        rewrite.finish();
    }
}
