//! Deleting from a leaf and merging its tuples, in place.

use std::ops::Range;

use super::{Page, posting_bytes};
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

impl Page {
    /// Takes out the TIDs that are `doomed`, which is also told the position of each one's tuple.
    pub fn remove_tids(&mut self, doomed: impl Fn(usize, Tid) -> bool) -> Removal {
        let (mut removal, mut lists) = (Removal::default(), self.begin_rewrite());
        let mut kept = 0;
        for at in 0..self.len() {
            let item = self.items[at];
            if item.link == 0 && !doomed(at, item.tid) {
                self.rewrite(at, &mut kept, Vec::new());
            } else if let Some(list) = item.link.checked_sub(1).map(|at| &mut lists[at as usize]) {
                let before = list.len();
                list.retain(|tid| !doomed(at, *tid));
                if !list.is_empty() {
                    removal.shortened += u32::from(list.len() < before);
                    removal.shortened_by += (before - list.len()) as u32;
                    self.rewrite(at, &mut kept, std::mem::take(list));
                }
            }
        }
        removal.tuples = (self.len() - kept) as u32;
        self.end_rewrite(kept);
        removal
    }

    /// Makes one posting list of each of these runs of tuples, which are in order.
    pub fn merge(&mut self, runs: &[Range<usize>]) {
        let (mut lists, mut runs) = (self.begin_rewrite(), runs.iter().peekable());
        let (mut at, mut kept) = (0, 0);
        while at < self.len() {
            let end = runs.next_if(|run| run.start == at).map_or(at + 1, |run| run.end);
            let mut tids = Vec::new();
            for item in &self.items[at..end] {
                match item.link.checked_sub(1).map(|list| &mut lists[list as usize]) {
                    Some(list) if tids.is_empty() => tids = std::mem::take(list),
                    Some(list) => tids.extend_from_slice(list),
                    None => tids.extend((end > at + 1).then_some(item.tid)),
                }
            }
            self.rewrite(at, &mut kept, tids);
            at = end;
        }
        self.end_rewrite(kept);
    }

    /// A leaf is rewritten in place, from left to right. This hands over its posting lists.
    fn begin_rewrite(&mut self) -> Vec<Vec<Tid>> {
        self.data_bytes = 0;
        let room = Vec::with_capacity(self.postings.len());
        std::mem::replace(&mut self.postings, room)
    }

    /// Puts tuple `at` after those that have been `kept`, with these TIDs unless there are none.
    #[inline]
    fn rewrite(&mut self, at: usize, kept: &mut usize, tids: Vec<Tid>) {
        let mut item = self.items[at];
        self.data_bytes += posting_bytes(item.key_bytes(), tids.len()) + LINE_POINTER;
        (item.tid, item.link) = (tids.first().copied().unwrap_or(item.tid), 0);
        if tids.len() > 1 {
            self.postings.push(tids);
            item.link = self.postings.len() as u32;
        }
        self.items[*kept] = item;
        if *kept != at {
            let width = self.width;
            (0..width).for_each(|it| self.keys.swap(*kept * width + it, at * width + it));
        }
        *kept += 1;
    }

    fn end_rewrite(&mut self, kept: usize) {
        self.items.truncate(kept);
        self.keys.truncate(kept * self.width);
    }
}
