//! The commit log, after `clog.c` and `slru.c`: two bits a transaction, in a few buffers behind one
//! lock (from 17, behind a lock for each bank of 16 buffers).
//!
//! Readers share the lock. A commit takes it exclusively, and so does a reader whose page is not in
//! memory: once to choose a buffer, and again when the read is done.
//!
//! With `feature.clog_group_update` (from 11), a committer that finds the lock taken joins a
//! [group](super::group), whose leader sets every member's status under one hold.

use super::group::{Group, Role};
use crate::accounts::{Op, Overhead, Tranche, WaitEvent};
use crate::hardware::{Copies, Line};
use crate::postgres::ids::Xid;
use crate::postgres::lwlock::{Held, LwLock, Mode};
use crate::postgres::wal::record::{Kind, Record};
use crate::postgres::{Backend, Features};

use std::cell::Cell;

const XIDS_PER_PAGE: u32 = 32_768;
const BUFFERS_PER_BANK: u32 = 16;
/// A transaction with more subtransactions than this sets its own status.
const GROUP_SUBXID_LIMIT: usize = 5;

fn page_of(xid: Xid) -> u32 {
    xid.0 / XIDS_PER_PAGE
}

#[derive(Clone, Copy, Default)]
struct Buffer {
    page: Option<u32>,
    last_used: u64,
    dirty: bool,
    /// Being read or written, by a process that holds the buffer's own lock.
    busy: bool,
}

/// Which pages are in memory.
#[derive(Clone)]
pub struct ClogBuffers {
    buffers: Vec<Buffer>,
    bank_size: usize,
    latest_page: u32,
    uses: u64,
}

impl ClogBuffers {
    /// `configured` is `transaction_buffers`, where the release has that setting and it is set.
    pub fn new(features: &Features, shared_buffers: u32, configured: Option<u32>) -> Self {
        let least = if features.slru_banks { BUFFERS_PER_BANK } else { 4 };
        let automatic = (shared_buffers / 512).min(features.clog_buffers_max).max(least);
        let count = Some(features.clog_buffers)
            .filter(|count| *count > 0)
            .or(configured)
            .unwrap_or(automatic);
        let bank_size = if features.slru_banks { BUFFERS_PER_BANK.min(count) } else { count };
        let mut buffers = vec![Buffer::default(); (count - count % bank_size) as usize];
        buffers[0].page = Some(0);
        Self { buffers, bank_size: bank_size as usize, latest_page: 0, uses: 0 }
    }

    fn banks(&self) -> usize {
        self.buffers.len() / self.bank_size
    }

    fn bank(&self, page: u32) -> std::ops::Range<usize> {
        let first = page as usize % self.banks() * self.bank_size;
        first..first + self.bank_size
    }

    /// The buffer that holds `page`, and whether it is ready to use.
    fn find(&mut self, page: u32) -> Option<(usize, bool)> {
        let bank = self.bank(page);
        let index =
            bank.start + self.buffers[bank].iter().position(|buffer| buffer.page == Some(page))?;
        self.uses += 1;
        self.buffers[index].last_used = self.uses;
        Some((index, !self.buffers[index].busy))
    }

    /// Follows `SlruSelectLRUPage`: the least recently used, but never the page being filled.
    fn victim(&self, page: u32) -> usize {
        let rank = |index: &usize| {
            let buffer = &self.buffers[*index];
            (buffer.page == Some(self.latest_page), buffer.busy, buffer.last_used)
        };
        self.bank(page).min_by_key(rank).expect("a bank has buffers")
    }

    /// A checkpoint writes every page out.
    pub fn clean(&mut self) {
        self.buffers.iter_mut().for_each(|buffer| buffer.dirty = false);
    }
}

/// The shared memory that says which page each buffer of a bank holds, and when it was last used.
#[derive(Default)]
struct Directory {
    page_numbers: Cell<Copies>,
    use_counts: Line,
    last_used: Cell<u32>,
}

/// The commit log's locks.
pub struct Clog {
    control: Vec<LwLock>,
    io: Vec<LwLock>,
    /// The line of the newest page that commits are writing to.
    statuses: Line,
    statuses_seen: Cell<Copies>,
    /// One for each bank.
    directories: Vec<Directory>,
    group: Group<u32>,
}

impl Clog {
    pub fn new(buffers: &ClogBuffers) -> Self {
        let locks = |count, tranche| (0..count).map(|_| LwLock::new(tranche)).collect();
        Self {
            control: locks(buffers.banks(), Tranche::Clog),
            io: locks(buffers.buffers.len(), Tranche::ClogBuffer),
            statuses: Line::default(),
            statuses_seen: Cell::default(),
            directories: (0..buffers.banks()).map(|_| Directory::default()).collect(),
            group: Group::default(),
        }
    }

    fn lock_for(&self, page: u32) -> &LwLock {
        &self.control[page as usize % self.control.len()]
    }

    fn directory(&self, page: u32) -> &Directory {
        &self.directories[page as usize % self.directories.len()]
    }

    /// Pays for finding a page's buffer, under the lock. As in `SlruRecentlyUsed`, even a reader
    /// writes the use counts, unless its page is the one that was used last.
    fn search(&self, me: &Backend<'_>, page: u32) {
        if !me.clock_on() {
            return;
        }
        let directory = self.directory(page);
        me.read_written(&directory.page_numbers, 1);
        if directory.last_used.replace(page) == page {
            me.read_line(&directory.use_counts);
        } else {
            me.write_line_ahead(&directory.use_counts);
        }
    }

    /// Follows `TransactionIdGetStatus`.
    pub async fn look_up(&self, me: &Backend<'_>, xid: Xid) {
        let page = page_of(xid);
        let mut held = self.lock_for(page).acquire(me.locker(), Mode::Shared).await;
        self.search(me, page);
        if !matches!(me.db_mut().clog.find(page), Some((_, true))) {
            held.release(me.locker()).await;
            held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
            held = Box::pin(self.load(me, page, held, true)).await.1;
        }
        me.work(Op::ClogLookup);
        if page == me.db().clog.latest_page {
            me.read_written(&self.statuses_seen, 1);
        } else {
            me.stall(Overhead::MemoryStall, me.machine.topology.interleaved_dram);
        }
        held.release(me.locker()).await;
    }

    /// Follows `TransactionIdSetPageStatus`. `xids` are a transaction and its subtransactions.
    pub async fn set_status(&self, me: &Backend<'_>, xids: &[Xid]) {
        let page = page_of(xids[0]);
        let lock = self.lock_for(page);
        let may_group = me.features().clog_group_update && xids.len() <= 1 + GROUP_SUBXID_LIMIT;
        let held = if may_group && let Some(held) = lock.try_exclusive(me.locker()).await {
            held
        } else if may_group && Box::pin(self.update_in_group(me, page)).await {
            return; // The group's leader, perhaps us, wrote every member's status.
        } else {
            lock.acquire(me.locker(), Mode::Exclusive).await // No grouping, or the open group is for another page.
        };
        self.write_status(me, page, held).await.release(me.locker()).await;
    }

    /// Follows `TransactionGroupUpdateXidStatus`.
    async fn update_in_group(&self, me: &Backend<'_>, page: u32) -> bool {
        match self.group.join(me, page, |last| *last == page).await {
            Role::Refused => return false,
            Role::Follower => drop(me.sleep(WaitEvent::ClogGroupUpdate, None).await),
            Role::Leader => {
                let mut held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
                let members = self.group.close(me).await;
                for member in &members {
                    member.visit(me);
                    held = self.write_status(me, page, held).await;
                }
                held.release(me.locker()).await;
                Group::dismiss(me, &members);
            }
        }
        true
    }

    async fn write_status<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        mut held: Held<'l>,
    ) -> Held<'l> {
        self.search(me, page);
        let found = me.db_mut().clog.find(page);
        let index = if let Some((index, true)) = found {
            index
        } else {
            let index;
            (index, held) = Box::pin(self.load(me, page, held, true)).await;
            index
        };
        me.db_mut().clog.buffers[index].dirty = true;
        me.work(Op::ClogSet);
        if me.clock_on() {
            me.write_line_ahead(&self.statuses); // Only the lock's holder writes it, so nobody queues.
            self.statuses_seen.set(Copies::written_at(me.place()));
        }
        held
    }

    /// Follows `ExtendCLOG`: the first XID of a page zeroes it. The caller holds XidGenLock.
    #[inline]
    pub async fn extend(&self, me: &Backend<'_>, xid: Xid) {
        if xid.0.is_multiple_of(XIDS_PER_PAGE) {
            Box::pin(self.zero_page(me, page_of(xid))).await;
        }
    }

    async fn zero_page(&self, me: &Backend<'_>, page: u32) {
        let held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
        let (index, held) = self.load(me, page, held, false).await;
        {
            let clog = &mut me.db_mut().clog;
            (clog.latest_page, clog.buffers[index].dirty) = (page, true);
        }
        let page_number_bytes = if me.features().slru_banks { 8 } else { 4 };
        me.log(None, &Record::new(Kind::ClogZeroPage, page_number_bytes)).await;
        held.release(me.locker()).await;
    }

    /// Follows `SimpleLruReadPage`, or `SimpleLruZeroPage` unless `from_disk`. The caller holds the
    /// lock exclusively; it is given up during I/O and is held again on return.
    async fn load<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        mut held: Held<'l>,
        from_disk: bool,
    ) -> (usize, Held<'l>) {
        loop {
            let (index, buffer) = {
                let clog = &mut me.db_mut().clog;
                let index = clog.find(page).map_or_else(|| clog.victim(page), |(index, _)| index);
                (index, clog.buffers[index])
            };
            if buffer.busy {
                held.release(me.locker()).await;
                self.io[index].acquire(me.locker(), Mode::Shared).await.release(me.locker()).await;
                held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
            } else if buffer.page == Some(page) {
                return (index, held);
            } else if buffer.dirty {
                held = self.transfer(me, page, index, buffer.page, held).await;
            } else if from_disk {
                // Choosing the victim reads every buffer's counter, which lookups keep changing.
                let lines = me.db().clog.bank_size.div_ceil(16);
                (0..lines).for_each(|_| me.read_line(&self.directory(page).use_counts));
                held = self.transfer(me, page, index, Some(page), held).await;
            } else {
                me.db_mut().clog.buffers[index].page = Some(page);
            }
        }
    }

    /// Reads `contents` into a buffer or writes them out, without holding `page`'s bank meanwhile.
    async fn transfer<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        index: usize,
        contents: Option<u32>,
        held: Held<'l>,
    ) -> Held<'l> {
        {
            let buffer = &mut me.db_mut().clog.buffers[index];
            (buffer.page, buffer.dirty, buffer.busy) = (contents, false, true);
        }
        self.rewrite_directory(me, page);
        let io = self.io[index].acquire(me.locker(), Mode::Exclusive).await;
        held.release(me.locker()).await;
        me.work(Op::ClogReadPage);
        let held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
        me.db_mut().clog.buffers[index].busy = false;
        self.rewrite_directory(me, page);
        io.release(me.locker()).await;
        held
    }

    /// A change to a buffer's state takes the line from every socket that has been searching it.
    fn rewrite_directory(&self, me: &Backend<'_>, page: u32) {
        let (page_numbers, profile) = (&self.directory(page).page_numbers, &me.machine.profile);
        let ours = Copies::written_at(me.place());
        if page_numbers.replace(ours) != ours && profile.chiplets() > 1 {
            me.stall(Overhead::LineTransfer, me.machine.topology.far_transfer);
        }
    }
}
