//! Data files as the operating system serves them: through its [cache](super::page_cache), with
//! read-ahead, and with writes held back.
//!
//! A write only dirties the cache. The kernel's flusher writes pages back once they are old or
//! many, sweeping through the files in order and merging neighbours. A process that finds too many
//! dirty must wait for the disk itself, as `balance_dirty_pages` makes it.

use std::cell::{Cell, RefCell};

use pgsim_core::Nanos;

use super::page_cache::{FilePage, PageCache};
use super::page_set::PageSet;
use super::{Profile, Request, Task};
use crate::accounts::WaitEvent;
use crate::params::Bytes;

const PAGE_BYTES: u64 = 8192;
/// The most pages that one write to the device carries.
const LONGEST_WRITE: u32 = 64;
/// The flusher looks this many times within `dirty_expire`, as Linux's 5 s are to its 30 s.
const LOOKS_PER_EXPIRY: u64 = 6;

pub struct Files {
    cache: RefCell<PageCache>,
    dirty: RefCell<PageSet>,
    /// When the oldest dirty page became so.
    dirty_since: Cell<Nanos>,
    /// Where write-back has got to.
    cursor: Cell<FilePage>,
    /// For each file, the page after the last that was read.
    expected: RefCell<Vec<u32>>,
    background_limit: usize,
    writer_limit: usize,
}

impl Files {
    pub fn new(capacity_pages: u64, profile: &Profile) -> Self {
        let share = |ratio: f64| (capacity_pages as f64 * ratio) as usize;
        Self {
            cache: RefCell::new(PageCache::new(capacity_pages)),
            dirty: RefCell::default(),
            dirty_since: Cell::default(),
            cursor: Cell::default(),
            expected: RefCell::default(),
            background_limit: share(profile.dirty_background_ratio),
            writer_limit: share(profile.dirty_ratio),
        }
    }

    /// Fills the cache as writing files of these lengths, one after another, would have.
    pub fn warm(&self, lengths: Vec<u32>) {
        self.cache.borrow_mut().warm(&lengths);
    }

    /// See [`PageCache::expect`].
    #[inline]
    pub fn expect(&self, page: FilePage) {
        self.cache.borrow().expect(page);
        self.dirty.borrow().expect(page);
    }

    /// Starts reading a page of a file that is `length` pages long, and returns when it will be there.
    pub fn read(&self, me: &Task<'_>, page: FilePage, length: u32) -> Nanos {
        let (mut cache, mut expected) = (self.cache.borrow_mut(), self.expected.borrow_mut());
        if expected.len() <= page.file as usize {
            expected.resize(page.file as usize + 1, u32::MAX);
        }
        let is_in_order =
            std::mem::replace(&mut expected[page.file as usize], page.page + 1) == page.page;
        if cache.touch(page) {
            return me.now();
        }
        let window =
            if is_in_order { (me.machine.profile.read_ahead.0 / PAGE_BYTES) as u32 } else { 0 };
        let ahead = (page.page + 1..length.min(page.page + window))
            .take_while(|next| !cache.touch(FilePage { page: *next, ..page }));
        let size = Bytes((1 + ahead.count() as u64) * PAGE_BYTES);
        me.machine.data_disk.request(
            me.now(),
            if is_in_order { Request::ReadOn } else { Request::Read },
            size,
        )
    }

    pub async fn write(&self, me: &Task<'_>, page: FilePage) {
        self.cache.borrow_mut().touch(page);
        if self.dirty_pages() == 0 {
            self.dirty_since.set(me.now());
        }
        self.dirty.borrow_mut().insert(page);
        if self.dirty_pages() > self.writer_limit {
            self.write_back_some(me, WaitEvent::DataFileWrite).await;
        }
    }

    fn dirty_pages(&self) -> usize {
        self.dirty.borrow().count()
    }

    /// `sync_file_range`: sends these pages to the disk now, so that no backlog builds up.
    pub async fn write_back(&self, me: &Task<'_>, pages: &mut Vec<FilePage>) {
        pages.sort_unstable();
        pages.retain(|page| self.dirty.borrow_mut().remove(*page));
        let runs: Vec<u32> = pages
            .chunk_by(|a, b| (a.file, a.page + 1) == (b.file, b.page))
            .map(|run| run.len() as u32)
            .collect();
        pages.clear();
        for batch in runs.chunks(batch_size(me)) {
            send(me, batch, WaitEvent::DataFileWrite).await;
        }
    }

    /// `fsync` of every file: one sweep, and then the device's own cache.
    pub async fn sync(&self, me: &Task<'_>) {
        self.sweep(me, WaitEvent::DataFileSync).await;
        let done = me.machine.data_disk.request(me.now(), Request::Flush, Bytes(0));
        me.block_until(WaitEvent::DataFileSync, done).await;
    }

    /// The kernel's flusher thread.
    pub async fn run_flusher(&self, me: &Task<'_>) {
        let expiry = me.machine.profile.dirty_expire;
        loop {
            me.block_until(WaitEvent::Idle, me.now() + expiry / LOOKS_PER_EXPIRY).await;
            if self.dirty_pages() > 0 && me.now().since(self.dirty_since.get()) >= expiry {
                self.sweep(me, WaitEvent::DataFileWrite).await;
            }
            while self.dirty_pages() > self.background_limit {
                self.write_back_some(me, WaitEvent::DataFileWrite).await;
            }
        }
    }

    /// Writes as many pages as are dirty now. It does not chase those that are dirtied meanwhile.
    async fn sweep(&self, me: &Task<'_>, event: WaitEvent) {
        let mut left = self.dirty_pages();
        self.dirty_since.set(me.now());
        while left > 0 && self.dirty_pages() > 0 {
            left = left.saturating_sub(self.write_back_some(me, event).await);
        }
    }

    /// Writes one batch from the cursor on, and returns how many pages that was.
    async fn write_back_some(&self, me: &Task<'_>, event: WaitEvent) -> usize {
        let runs: Vec<u32> = std::iter::from_fn(|| self.take_run()).take(batch_size(me)).collect();
        send(me, &runs, event).await;
        runs.iter().sum::<u32>() as usize
    }

    /// Takes the next run of neighbouring dirty pages, and returns its length.
    fn take_run(&self) -> Option<u32> {
        let mut dirty = self.dirty.borrow_mut();
        let first = dirty
            .first_from(self.cursor.get())
            .or_else(|| dirty.first_from(FilePage::default()))?;
        let nth = |n: u32| FilePage { page: first.page + n, ..first };
        let length = (0..LONGEST_WRITE).take_while(|n| dirty.remove(nth(*n))).count() as u32;
        self.cursor.set(nth(length));
        Some(length)
    }
}

/// Writes in flight at once: enough to keep the device busy, and few enough that reads get a turn.
fn batch_size(me: &Task<'_>) -> usize {
    2 * me.machine.profile.data_queue_depth as usize
}

async fn send(me: &Task<'_>, runs: &[u32], event: WaitEvent) {
    me.sync().await;
    let write = |pages: &u32| {
        me.machine.data_disk.request(
            me.now(),
            Request::Write,
            Bytes(u64::from(*pages) * PAGE_BYTES),
        )
    };
    let done = runs.iter().map(write).max();
    me.block_until(event, done.unwrap_or_default()).await;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::testing::{bare_profile, run_tasks};

    fn profile() -> Profile {
        let latency = Nanos::from_millis(1);
        Profile {
            data_read: latency,
            data_read_on: latency,
            data_write: latency,
            read_ahead: Bytes(16 * PAGE_BYTES),
            dirty_ratio: 0.2,
            ..bare_profile()
        }
    }

    #[test]
    fn reading_in_order_takes_one_request_for_each_window() {
        let milliseconds = |stride: u32| {
            let end = run_tasks(&profile(), 1, &Files::new(1000, &profile()), async |me, files| {
                for page in (0..161).map(|n| n * stride) {
                    me.block_until(
                        WaitEvent::DataFileRead,
                        files.read(me, FilePage { file: 0, page }, 1000),
                    )
                    .await;
                }
            });
            end.millis().round()
        };
        assert_eq!([milliseconds(1), milliseconds(2)], [11.0, 161.0]);
    }

    #[test]
    fn writes_are_free_up_to_the_dirty_limit_and_then_go_at_the_disks_pace() {
        let milliseconds = |writes: u32| {
            let end = run_tasks(&profile(), 1, &Files::new(1000, &profile()), async |me, files| {
                for n in 0..writes {
                    files.write(me, FilePage { file: 0, page: 2 * n }).await;
                }
            });
            end.millis().round()
        };
        assert_eq!([milliseconds(200), milliseconds(500)], [0.0, 300.0]);
    }
}
