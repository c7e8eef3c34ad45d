//! The operating system's cache of file pages, evicting the least recently used.
//!
//! Each use of a page joins the back of a queue, and the page remembers its latest place there.
//! Eviction takes from the front, passing over the places that their pages have left behind. What
//! was cached at the start is older than all of those, and is kept as ranges.

use std::collections::VecDeque;
use std::ops::Range;

use prefetch_index::prefetch_index;

/// A page of a file. Files are numbered densely from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FilePage {
    pub file: u32,
    pub page: u32,
}

/// The stamp of a page that has been neither used nor evicted.
const AS_AT_START: u32 = 0;
const EVICTED: u32 = 1;
const FIRST_PLACE: u32 = 2;
const EVICTIONS_AHEAD: usize = 8;

#[derive(Clone, Default)]
struct File {
    /// For each page, its latest place in the queue, or one of the two stamps that are no place.
    stamps: Vec<u32>,
    /// The pages that were cached at the start, less those that eviction has got past.
    warm: Range<u32>,
}

pub struct PageCache {
    capacity: usize,
    cached: usize,
    files: Vec<File>,
    /// The first file that may still have warm pages.
    oldest_warm: usize,
    queue: VecDeque<FilePage>,
    /// The number of the place at the front.
    front: u32,
    /// How many places have been left behind.
    stale: usize,
}

impl PageCache {
    pub fn new(capacity_pages: u64) -> Self {
        Self {
            capacity: capacity_pages.clamp(1, u64::from(u32::MAX / 4)) as usize,
            cached: 0,
            files: Vec::new(),
            oldest_warm: 0,
            queue: VecDeque::new(),
            front: FIRST_PLACE,
            stale: 0,
        }
    }

    /// Fills an empty cache as using files of these lengths, one after another, would have.
    pub fn warm(&mut self, lengths: &[u32]) {
        self.files = vec![File::default(); lengths.len()];
        for (file, &length) in self.files.iter_mut().zip(lengths).rev() {
            let kept = (length as usize).min(self.capacity - self.cached);
            self.cached += kept;
            let stamps = crate::per_page::vector(AS_AT_START, length);
            *file = File { stamps, warm: length - kept as u32..length };
        }
    }

    /// Says that `page` is about to be touched, which changes only how long that takes us.
    #[inline]
    pub fn expect(&self, FilePage { file, page }: FilePage) {
        self.files.get(file as usize).inspect(|file| prefetch_index(&file.stamps, page as usize));
    }

    /// Makes `page` the most recently used, and returns whether it was cached before.
    pub fn touch(&mut self, page: FilePage) -> bool {
        if 2 * self.stale > self.queue.len() || self.front > u32::MAX / 4 {
            self.renumber();
        }
        let place = self.front + self.queue.len() as u32;
        self.queue.push_back(page);
        let file = self.file_with(page);
        let stamp = std::mem::replace(&mut file.stamps[page.page as usize], place);
        let was_cached =
            stamp >= FIRST_PLACE || stamp == AS_AT_START && file.warm.contains(&page.page);
        self.stale += usize::from(stamp >= FIRST_PLACE);
        if was_cached {
        } else if self.cached < self.capacity {
            self.cached += 1;
        } else {
            self.evict();
        }
        was_cached
    }

    fn file_with(&mut self, FilePage { file, page }: FilePage) -> &mut File {
        if self.files.len() <= file as usize {
            self.files.resize(file as usize + 1, File::default());
        }
        let file = &mut self.files[file as usize];
        if file.stamps.len() <= page as usize {
            file.stamps.resize(page as usize + 1, AS_AT_START);
        }
        file
    }

    fn evict(&mut self) {
        while let Some(File { stamps, warm }) = self.files.get_mut(self.oldest_warm) {
            if warm.any(|page| stamps[page as usize] == AS_AT_START) {
                return;
            }
            self.oldest_warm += 1;
        }
        while let Some(FilePage { file, page }) = self.queue.pop_front() {
            self.queue.get(EVICTIONS_AHEAD).inspect(|later| self.expect(**later));
            let stamp = &mut self.files[file as usize].stamps[page as usize];
            self.front += 1;
            if *stamp == self.front - 1 {
                return *stamp = EVICTED;
            }
            self.stale -= 1;
        }
    }

    /// Drops the places that have been left behind.
    fn renumber(&mut self) {
        let (mut old, mut new) = (self.front.., FIRST_PLACE);
        self.queue.retain(|&FilePage { file, page }| {
            let stamp = &mut self.files[file as usize].stamps[page as usize];
            let is_latest = old.next() == Some(*stamp);
            if is_latest {
                (*stamp, new) = (new, new + 1);
            }
            is_latest
        });
        (self.front, self.stale) = (FIRST_PLACE, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_hits_exactly_when_a_list_of_the_latest_pages_would() {
        let mut cache = PageCache::new(50);
        cache.warm(&[35, 30]);
        let pages = |file, length| (0..length).map(move |page| FilePage { file, page });
        let mut latest: Vec<_> = pages(0, 35).chain(pages(1, 30)).rev().take(50).collect();
        let mut random = pgsim_core::Seed(7).stream("pages", 0);
        for step in 0..20_000 {
            let length = if step / 1000 % 2 == 0 { 40 } else { 10 };
            let page = FilePage { file: random.below(3) as u32, page: random.below(length) as u32 };
            let found = latest.iter().position(|held| *held == page).map(|at| latest.remove(at));
            latest.insert(0, page);
            latest.truncate(50);
            assert_eq!(cache.touch(page), found.is_some());
        }
    }
}
