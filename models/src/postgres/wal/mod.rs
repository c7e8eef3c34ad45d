//! The write-ahead log, after `XLogInsertRecord` and `XLogFlush` in `xlog.c`.
//!
//! A record is assembled, takes one of the insertion locks, reserves its place by moving a shared
//! position, and is copied in. The first change to a page after a checkpoint logs the whole page.
//!
//! Group commit is not a mechanism of its own: whoever gets WALWriteLock flushes everything inserted
//! so far, and those who waited meanwhile find that their commit has been flushed for them.
//!
//! Left out: WAL page headers, the making of new segments, the extra content of
//! `wal_level = logical`, and that the WAL writer also flushes full pages that no commit waits for.

pub mod delta;
pub mod images;
pub mod record;
pub mod slotted;

use std::cell::Cell;

use pgsim_core::{Nanos, ProcessId};
use record::{Kind, Record};

use super::background::PageUse;
use super::database::{Database, PageSlot};
use super::ids::{BLOCK_SIZE, Block, Lsn, RelationId, max_align};
use super::lwlock::{LwLock, Mode};
use super::{Backend, Features};
use crate::accounts::{Op, Overhead, Tranche, WaitEvent};
use crate::hardware::{Line, Request};
use crate::outcome::WalRecords;
use crate::params::Bytes;

/// Bytes in a file of the log.
pub const SEGMENT: u64 = 16 << 20;
/// `cost.wal_record` and `cost.wal_copy` cover a record of up to this many bytes.
const SMALL_RECORD: u32 = 128;

#[derive(Clone)]
pub struct WalState {
    pub inserted: Lsn,
    pub flushed: Lsn,
    /// How many checkpoints have begun, from 1.
    checkpoint: u32,
    redo: Lsn,
    /// By [`Kind`].
    pub records: Vec<WalRecords>,
    pub flushes: u64,
}

impl Default for WalState {
    fn default() -> Self {
        let records = vec![WalRecords::default(); Kind::ALL.len()];
        Self { inserted: Lsn(0), flushed: Lsn(0), checkpoint: 1, redo: Lsn(0), records, flushes: 0 }
    }
}

impl WalState {
    /// Moves the redo point to the end of the log.
    pub fn begin_checkpoint(&mut self) {
        self.checkpoint += 1;
        self.redo = self.inserted;
    }

    /// How many segments have been completed since the one with the redo point began.
    #[inline]
    pub fn segments_since_checkpoint(&self) -> u64 {
        self.inserted.0 / SEGMENT - self.redo.0 / SEGMENT
    }

    /// Puts the end of the log in the middle of a segment. Where a real set-up leaves it depends on
    /// records that are not counted, and the middle is never wrong by more than half.
    pub fn skip_to_mid_segment(&mut self) {
        self.inserted = Lsn(self.inserted.0.next_multiple_of(SEGMENT) + SEGMENT / 2);
    }

    /// Whether the page's LSN is no later than the redo point.
    #[inline]
    pub fn is_unlogged_since_checkpoint(&self, page: PageSlot) -> bool {
        page.logged_after != self.checkpoint
    }

    /// A block that the relation lacks is a page of another fork, which says for itself.
    #[inline]
    fn needs_image(&self, pages: &[PageSlot], block: Block) -> bool {
        pages.get(block as usize).is_none_or(|page| self.is_unlogged_since_checkpoint(*page))
    }

    #[inline]
    pub fn mark_logged(&self, page: &mut PageSlot) {
        page.logged_after = self.checkpoint;
    }

    /// Appends the records that followed `earlier` so many times more.
    pub fn repeat_since(&mut self, earlier: &Self, times: u64) {
        let repeat = |now: &mut u64, then: u64| *now += (*now - then) * times;
        repeat(&mut self.inserted.0, earlier.inserted.0);
        for (now, then) in self.records.iter_mut().zip(&earlier.records) {
            repeat(&mut now.count, then.count);
            repeat(&mut now.record_bytes, then.record_bytes);
            repeat(&mut now.fpi, then.fpi);
            repeat(&mut now.fpi_bytes, then.fpi_bytes);
        }
    }

    pub fn reset_counters(&mut self) {
        self.records.fill(WalRecords::default());
        self.flushes = 0;
    }
}

impl Database {
    /// Appends a record, stamps the pages that it changes and marks their buffers dirty. Returns
    /// its length. A change to an unlogged relation only dirties the buffers.
    pub fn append(
        &mut self,
        relation: Option<RelationId>,
        record: &Record,
        full_page_writes: bool,
    ) -> u32 {
        let Self { wal, relations, buffers, .. } = self;
        let (pages, logged) = match relation.map(|id| &mut relations[id.index()]) {
            Some(relation) => (&mut relation.pages[..], relation.logged),
            None => (&mut [][..], true),
        };
        let mut length = 0;
        if logged {
            let size = record.size(|block| full_page_writes && wal.needs_image(pages, block));
            length = size.total();
            wal.inserted.0 += u64::from(max_align(length));
            let tally = &mut wal.records[record.kind as usize];
            tally.count += 1;
            tally.record_bytes += u64::from(size.record_bytes);
            tally.fpi += u64::from(size.images);
            tally.fpi_bytes += u64::from(size.image_bytes);
        }
        for change in &record.changes {
            let Some(page) = pages.get_mut(change.block as usize) else { continue };
            wal.mark_logged(page);
            if let Some(buffer) = page.buffer {
                buffers.mark_dirty(buffer);
                if logged {
                    buffers.set_lsn(buffer, wal.inserted);
                }
            }
        }
        length
    }
}

/// The log's locks and shared lines.
pub struct Wal {
    insert_locks: Vec<LwLock>,
    /// `insertpos_lck`, and the position that it guards.
    position: Line,
    /// `info_lck`, and how far the log has been written.
    progress: Line,
    write_lock: LwLock,
    /// How far the log has been handed to the OS, which frees its buffers.
    written: Cell<Lsn>,
    /// The end of the latest commit that did not wait for a flush.
    async_commit: Cell<Lsn>,
    /// The WAL writer while it sleeps, and how many unflushed bytes are worth waking it for.
    sleeping_writer: Cell<Option<(ProcessId, u64)>>,
    /// Backends that have an XID and queue for no heavyweight lock, for `commit_siblings`.
    pub(super) writers: Cell<u32>,
}

impl Wal {
    pub fn new(features: &Features) -> Self {
        Self {
            insert_locks: (0..features.wal_insert_locks)
                .map(|_| LwLock::new(Tranche::WalInsert))
                .collect(),
            position: Line::default(),
            progress: Line::default(),
            write_lock: LwLock::new(Tranche::WalWriteLock),
            written: Cell::default(),
            async_commit: Cell::default(),
            sleeping_writer: Cell::default(),
            writers: Cell::new(0),
        }
    }
}

impl Backend<'_> {
    /// Follows `XLogInsert`. The caller has changed the record's pages, and holds their locks.
    pub async fn log(&self, relation: Option<RelationId>, record: &Record) {
        self.trace(crate::trace::Event::Logs(&self.server.database, relation, record));
        let dirtied = self.db().buffers.dirtied;
        let length = self.append(relation, record);
        self.throttle.count(PageUse::Dirty, self.db().buffers.dirtied - dirtied);
        if length == 0 {
            return;
        }
        self.xact.borrow_mut().last_record_end = self.db().wal.inserted;
        if !self.clock_on() {
            return;
        }
        let wal = &self.server.wal;
        // The CRC is worked out before the lock is taken, and the copy made under it.
        let half_of_the_rest = f64::from(length.saturating_sub(SMALL_RECORD)) / 2048.0;
        self.work(Op::WalRecord);
        self.work_part(Op::WalKilobyte, half_of_the_rest, 0);
        if self.features().wal_crc_bytewise {
            self.work_part(Op::CrcBytewise, f64::from(length) / 1024.0, (length / 1024).into());
        }
        let choice = self.wal_insert_lock.get();
        let held = wal.insert_locks[choice].acquire(self.locker(), Mode::Exclusive).await;
        if !held.immediate {
            // Backends drift towards the locks that are free.
            self.wal_insert_lock.set((choice + 1) % wal.insert_locks.len());
        }
        self.count_on(&wal.position).await;
        if self.unwritten_wal() > self.server.config.wal_buffers {
            Box::pin(self.make_room_in_wal_buffers()).await;
        }
        self.work(Op::WalCopy);
        self.work_part(Op::WalKilobyte, half_of_the_rest, (length / 1024).into());
        held.release(self.locker()).await;
        self.server.background.note_wal(self);
    }

    #[inline]
    fn append(&self, relation: Option<RelationId>, record: &Record) -> u32 {
        let has_images = self.server.config.full_page_writes;
        match relation.zip(self.config().wal_compression).filter(|_| has_images) {
            Some((id, method)) => {
                let compressed = self.compress_images(id, record, method);
                self.db_mut().append(relation, &compressed, true)
            }
            None => self.db_mut().append(relation, record, has_images),
        }
    }

    /// Follows `XLogCheckBufferNeedsBackup`: whether a record about this page would hold its data,
    /// rather than the page's image or nothing.
    #[inline]
    pub fn logs_data(&self, relation: RelationId, block: Block) -> bool {
        let db = self.db();
        let relation = db.relation(relation);
        relation.logged
            && !(self.server.config.full_page_writes && db.wal.needs_image(&relation.pages, block))
    }

    #[inline]
    fn unwritten_wal(&self) -> u64 {
        let state = &self.db().wal;
        state.inserted.0 - state.flushed.max(self.server.wal.written.get()).0
    }

    /// Follows `AdvanceXLInsertBuffer`: with every buffer full, the inserter itself must write.
    async fn make_room_in_wal_buffers(&self) {
        let held = self.server.wal.write_lock.acquire(self.locker(), Mode::Exclusive).await;
        let excess = self.unwritten_wal().saturating_sub(self.server.config.wal_buffers);
        if excess > 0 {
            let start = self.db().wal.inserted.0 - self.unwritten_wal();
            let end = (start + excess).next_multiple_of(BLOCK_SIZE.into());
            // A segment is made durable as soon as it is complete.
            self.write_wal(Lsn(end), end / SEGMENT > start / SEGMENT).await;
        }
        held.release(self.locker()).await;
    }

    /// Follows `XLogFlush`: returns once the log is durable up to `lsn`.
    pub async fn flush_wal(&self, lsn: Lsn) {
        if !self.clock_on() {
            let wal = &mut self.db_mut().wal;
            wal.flushed = wal.inserted;
            return;
        }
        let wal = &self.server.wal;
        while self.db().wal.flushed < lsn {
            self.sync().await;
            self.write_line(&wal.progress);
            if self.db().wal.flushed >= lsn {
                break;
            }
            // `WaitXLogInsertionsToFinish` reads the insert position and every insertion lock.
            self.count_on(&wal.position).await;
            wal.insert_locks.iter().for_each(|lock| self.read_line(&lock.line));
            if let Some(held) = wal.write_lock.acquire_or_wait(self.locker()).await {
                if self.db().wal.flushed < lsn {
                    Box::pin(self.flush_for_all()).await;
                }
                held.release(self.locker()).await;
            }
        }
    }

    /// Flushes all that has been inserted, perhaps after waiting for more. The caller holds
    /// WALWriteLock.
    async fn flush_for_all(&self) {
        let config = self.config();
        let siblings = self.server.wal.writers.get().saturating_sub(1);
        if config.fsync && config.commit_delay > Nanos::ZERO && siblings >= config.commit_siblings {
            self.block_until(WaitEvent::CommitDelay, self.now() + config.commit_delay).await;
        }
        let end = self.db().wal.inserted;
        self.write_wal(end, true).await;
    }

    /// Follows `XLogWrite`. The caller holds WALWriteLock.
    async fn write_wal(&self, end: Lsn, flushes: bool) {
        // Whole pages are written, so the one that the last write ended in is written again.
        let page = u64::from(BLOCK_SIZE);
        let pages_since = |start: Lsn| end.0.div_ceil(page).saturating_sub(start.0 / page);
        let (wal, flushed) = (&self.server.wal, self.db().wal.flushed);
        self.work_times(Op::WalWrite, pages_since(flushed.max(wal.written.get())));
        self.sync().await;
        if flushes && self.server.config.fsync {
            let size = Bytes(pages_since(flushed) * page);
            let done = self.machine.wal_disk().request(self.now(), Request::Flush, size);
            self.stall(Overhead::Flush, self.machine.profile.flush_cpu.min(done.since(self.now())));
            self.await_flush(done).await;
            self.sync().await;
        }
        self.write_line(&wal.progress);
        wal.written.set(wal.written.get().max(end));
        if flushes {
            let state = &mut self.db_mut().wal;
            state.flushed = state.flushed.max(end);
            state.flushes += 1;
        }
    }

    /// Follows `XLogSetAsyncXactLSN`.
    pub(super) fn leave_flush_to_wal_writer(&self, commit: Lsn) {
        let wal = &self.server.wal;
        wal.async_commit.set(wal.async_commit.get().max(commit));
        let unflushed = commit.0.saturating_sub(self.db().wal.flushed.0);
        if let Some((writer, _)) =
            wal.sleeping_writer.get().filter(|(_, wake_after)| unflushed >= *wake_after)
        {
            wal.sleeping_writer.set(None);
            self.wake(writer);
        }
    }

    /// The WAL writer flushes the commits that did not wait: every `wal_writer_delay`, or sooner
    /// if they come to `wal_writer_flush_after`. While there are none it hibernates.
    pub async fn run_wal_writer(&self) {
        let (wal, config) = (&self.server.wal, self.server.config);
        self.override_setting("commit_delay", "0");
        loop {
            let has_work = wal.async_commit.get() > self.db().wal.flushed;
            self.flush_wal(wal.async_commit.get()).await;
            let (wake_after, deadline) = match has_work {
                true => (config.wal_writer_flush_after, self.now() + config.wal_writer_delay),
                false => (0, Nanos::NEVER),
            };
            self.sync().await;
            wal.sleeping_writer.set(Some((self.id(), wake_after)));
            self.idle_until(deadline).await;
            wal.sleeping_writer.set(None);
        }
    }
}
