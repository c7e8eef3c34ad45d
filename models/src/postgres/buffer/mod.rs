//! Shared buffers, after `bufmgr.c`.
//!
//! 1. To find a page, share the lock of its partition of the mapping table, and pin the buffer.
//! 2. A pin keeps the page in its buffer. Reading the page also takes its content lock shared, and
//!    changing it takes that lock exclusively. Hints may be set under the shared lock.
//! 3. Moving tuples about, as pruning does, needs the exclusive lock and the only pin.
//! 4. A miss takes a victim from the [clock sweep](pool). A dirty victim is written first, and the
//!    WAL that covers it is flushed before that.
//!
//! A buffer's pin count and content lock share a cache line, as they do from 9.6.

mod pool;

use std::cell::{Cell, OnceCell};

use pgsim_core::Nanos;
pub use pool::{BufferId, BufferPool, Ring};

use super::background::PageUse;
use super::database::PageSlot;
use super::ids::{BLOCK_SIZE, Block, RelationId};
use super::lwlock::{Held, LwLock, Mode};
use super::server::{BUFFER_TABLE, region};
use super::wal::record::{Kind, Record};
use super::{Backend, Database, Features};
use crate::accounts::{Op, Tranche, WaitEvent};
use crate::hardware::{Copies, FilePage, Files, Line, Machine};

/// Buffers whose locks are made together, when the first of them is used.
const CHUNK: usize = 256;
/// The share of RAM that the kernel and the backends' own memory leave to the two caches.
const RAM_FOR_CACHES: f64 = 0.95;

/// A page that this backend has pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    pub relation: RelationId,
    pub block: Block,
    pub buffer: BufferId,
}

struct Header {
    content: LwLock,
    copies: Cell<Copies>,
    /// When the read that fills the buffer ends.
    ready_at: Cell<Nanos>,
}

/// The locks and shared lines of the buffer manager, and the OS cache below it.
pub struct BufferLocks {
    mapping: Vec<LwLock>,
    headers: Vec<OnceCell<Box<[Header]>>>,
    clock_hand: Line,
    pub files: Files,
}

impl BufferLocks {
    pub fn new(
        database: &Database,
        features: &Features,
        machine: &Machine<'_>,
        os_cache_is_warm: bool,
    ) -> Self {
        let capacity = database.buffers.capacity();
        let all_pages: u64 =
            database.relations.iter().map(|relation| u64::from(relation.blocks())).sum();
        let ram_pages =
            (machine.profile.ram.as_f64() * RAM_FOR_CACHES) as u64 / u64::from(BLOCK_SIZE);
        // Shared buffers take memory only as they are used.
        let files =
            Files::new(ram_pages.saturating_sub(all_pages.min(capacity.into())), &machine.profile);
        if os_cache_is_warm {
            files.warm(database.relations.iter().map(|relation| relation.blocks()).collect());
        }
        Self {
            mapping: (0..features.buffer_partitions)
                .map(|_| LwLock::new(Tranche::BufferMapping))
                .collect(),
            headers: (0..(capacity as usize).div_ceil(CHUNK)).map(|_| OnceCell::new()).collect(),
            clock_hand: Line::default(),
            files,
        }
    }

    #[inline]
    fn header(&self, buffer: BufferId) -> &Header {
        let header = |_| Header {
            content: LwLock::new(Tranche::BufferContent),
            copies: Cell::default(),
            ready_at: Cell::default(),
        };
        &self.headers[buffer.index() / CHUNK].get_or_init(|| (0..CHUNK).map(header).collect())
            [buffer.index() % CHUNK]
    }

    #[inline]
    fn partition(&self, relation: RelationId, block: Block) -> &LwLock {
        let hash = (u64::from(relation.0) << 32 | u64::from(block))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> 32;
        &self.mapping[((hash * self.mapping.len() as u64) >> 32) as usize]
    }
}

fn file_page((relation, page): (RelationId, Block)) -> FilePage {
    FilePage { file: relation.0, page }
}

impl<'m> Backend<'m> {
    /// Follows `ReadBuffer`.
    #[inline]
    pub fn pin(&self, relation: RelationId, block: Block) -> impl Future<Output = Pin> {
        self.pin_through(relation, block, None)
    }

    /// Follows `ReadBufferExtended`.
    #[inline]
    pub async fn pin_through(
        &self,
        relation: RelationId,
        block: Block,
        ring: Option<&mut Ring>,
    ) -> Pin {
        let locks = &self.server.buffers;
        let held = locks.partition(relation, block).share_ahead(self.locker()).await;
        let found = self.db().buffer_of(relation, block);
        let found =
            found.map(|buffer| self.take_pin(Pin { relation, block, buffer }, ring.is_some()));
        self.work(Op::BufferLookup);
        if let Some((pin, true)) = found
            && self.clock_on()
        {
            self.touch(BUFFER_TABLE, 2);
            let line = &locks.header(pin.buffer).content.line;
            self.trace(crate::trace::Event::Pins(line, relation, block));
            self.count_on(line).await;
        }
        held.release(self.locker()).await;
        let Some((pin, _)) = found else {
            return Box::pin(self.read_in(relation, block, ring, true)).await;
        };
        self.db_mut().relation_mut(relation).counters.blks_hit += 1;
        self.throttle.count(PageUse::Hit, 1);
        if self.clock_on() && locks.header(pin.buffer).ready_at.get() > self.now() {
            Box::pin(
                self.block_until(WaitEvent::BufferIo, locks.header(pin.buffer).ready_at.get()),
            )
            .await;
        }
        pin
    }

    /// Pins a page that the relation's contents have just gained, with nothing to read.
    pub async fn pin_new(
        &self,
        relation: RelationId,
        block: Block,
        ring: Option<&mut Ring>,
    ) -> Pin {
        self.cover_block(relation, block);
        self.work(Op::RelationExtend);
        let pin = self.read_in(relation, block, ring, false).await;
        self.db_mut().buffers.mark_dirty(pin.buffer);
        pin
    }

    /// Makes the relation's file long enough to have `block`.
    pub(super) fn cover_block(&self, relation: RelationId, block: Block) {
        if block >= self.db().relation(relation).blocks() {
            self.db_mut()
                .relation_mut(relation)
                .pages
                .resize(block as usize + 1, PageSlot::default());
            self.server.measure_working_set(relation);
        }
    }

    /// Also returns whether this is the backend's first pin on the buffer: others are private.
    #[inline]
    fn take_pin(&self, pin: Pin, through_ring: bool) -> (Pin, bool) {
        let mut pins = self.pins.borrow_mut();
        let is_first = !pins.iter().any(|held| held.buffer == pin.buffer);
        pins.push(pin);
        if is_first {
            let buffers = &mut self.db_mut().buffers;
            buffers.get_mut(pin.buffer).pins += 1;
            buffers.count_use(pin.buffer, through_ring);
        }
        (pin, is_first)
    }

    /// Follows `ReleaseBuffer`.
    #[inline]
    pub async fn unpin(&self, pin: Pin) {
        if self.drop_pin(pin) && self.clock_on() {
            self.count_on(&self.server.buffers.header(pin.buffer).content.line).await;
        }
    }

    #[inline]
    fn drop_pin(&self, pin: Pin) -> bool {
        let mut pins = self.pins.borrow_mut();
        let position =
            pins.iter().rposition(|held| *held == pin).expect("only a pinned page is unpinned");
        pins.swap_remove(position);
        let was_last = !pins.iter().any(|held| held.buffer == pin.buffer);
        self.db_mut().buffers.get_mut(pin.buffer).pins -= u16::from(was_last);
        was_last
    }

    /// Gives up the pins of scans that were left unfinished, or that an error cut short.
    #[inline]
    pub async fn unpin_all(&self) {
        while let Some(pin) = self.last_pin() {
            self.unpin(pin).await;
        }
    }

    fn last_pin(&self) -> Option<Pin> {
        self.pins.borrow().last().copied()
    }

    /// Rule 4.
    async fn read_in(
        &self,
        relation: RelationId,
        block: Block,
        mut ring: Option<&mut Ring>,
        exists: bool,
    ) -> Pin {
        let locks = &self.server.buffers;
        let (buffer, evicted) = loop {
            let victim = self.clean_victim(ring.as_deref_mut()).await;
            let mut db = self.db_mut();
            db.buffers.get_mut(victim).pins -= 1;
            let descriptor = *db.buffers.get(victim);
            if let Some(buffer) = db.buffer_of(relation, block) {
                drop(db); // Somebody else read it in meanwhile.
                return self.take_pin(Pin { relation, block, buffer }, ring.is_some()).0;
            } else if descriptor.pins == 0 && !descriptor.dirty {
                db.assign_buffer(victim, relation, block);
                db.relation_mut(relation).counters.blks_read += u64::from(exists);
                break (victim, descriptor.page);
            }
        };
        let pin = self.take_pin(Pin { relation, block, buffer }, true).0;
        if !self.clock_on() {
            return pin;
        }
        for (relation, block) in evicted.into_iter().chain([(relation, block)]) {
            let held =
                locks.partition(relation, block).acquire(self.locker(), Mode::Exclusive).await;
            self.work(Op::BufferLookup);
            self.touch(BUFFER_TABLE, 2);
            held.release(self.locker()).await;
        }
        if exists {
            self.throttle.count(PageUse::Miss, 1);
            let blocks = self.db().relation(relation).blocks();
            let done = locks.files.read(self, file_page((relation, block)), blocks);
            locks.header(buffer).ready_at.set(done);
            self.block_until(WaitEvent::DataFileRead, done).await;
            self.work(Op::BufferRead);
            self.work_times(Op::PageChecksum, self.server.config.checksums.into());
        }
        locks.header(buffer).copies.set(Copies::written_at(self.place()));
        pin
    }

    /// A buffer to reuse, written out if it was dirty. It has a pin that the caller must take off.
    async fn clean_victim(&self, mut ring: Option<&mut Ring>) -> BufferId {
        let (victim, ticks) = loop {
            let flushed = self.db().wal.flushed;
            let found = self.db_mut().buffers.victim(ring.as_deref_mut(), flushed);
            match found {
                Some(found) => break found,
                None => self.wait_for_unpinned_buffer().await,
            }
        };
        self.db_mut().buffers.get_mut(victim).pins += 1;
        if ticks > 0 {
            self.count_on(&self.server.buffers.clock_hand).await;
            self.stream(BUFFER_TABLE, ticks);
        }
        if self.db().buffers.get(victim).dirty {
            self.write_buffer(victim).await;
        }
        victim
    }

    /// PostgreSQL fails the statement when every buffer is pinned. We stop the run, since there is
    /// no clean way back from the middle of a page change.
    async fn wait_for_unpinned_buffer(&self) {
        self.server.fail(crate::Failure::Failed(
            "no unpinned buffers available: raise shared_buffers".into(),
        ));
        self.sync().await;
    }

    /// Follows `SyncOneBuffer`: writes a buffer out if it is dirty, and returns its page if so.
    pub async fn sync_buffer(&self, buffer: BufferId) -> Option<FilePage> {
        let descriptor = *self.db().buffers.get(buffer);
        let page = descriptor.page.filter(|_| descriptor.dirty)?;
        self.db_mut().buffers.get_mut(buffer).pins += 1;
        let held = self.lock_shared(Pin { relation: page.0, block: page.1, buffer }).await;
        self.write_buffer(buffer).await;
        self.unlock(held).await;
        self.db_mut().buffers.get_mut(buffer).pins -= 1;
        Some(file_page(page))
    }

    /// Follows `FlushBuffer`. The caller has pinned the buffer.
    async fn write_buffer(&self, buffer: BufferId) {
        let descriptor = *self.db().buffers.get(buffer);
        self.db_mut().buffers.get_mut(buffer).dirty = false;
        self.flush_wal(descriptor.lsn).await;
        assert!(
            self.db().wal.flushed >= descriptor.lsn,
            "WAL is flushed before the page it covers"
        );
        if let Some(page) = descriptor.page.filter(|_| self.clock_on()) {
            self.work_times(Op::PageChecksum, self.server.config.checksums.into());
            self.work(Op::BufferWrite);
            self.server.buffers.files.write(self, file_page(page)).await;
        }
    }

    #[inline]
    fn content_lock(&self, pin: Pin) -> &'m LwLock {
        let locks = &self.server.buffers;
        // With the clock off any lock will do, and no header need be made.
        if self.clock_on() { &locks.header(pin.buffer).content } else { &locks.mapping[0] }
    }

    #[inline]
    pub fn lock_shared(&self, pin: Pin) -> impl Future<Output = Held<'m>> {
        self.content_lock(pin).share_ahead(self.locker())
    }

    #[inline]
    pub fn lock_exclusive(&self, pin: Pin) -> impl Future<Output = Held<'m>> {
        self.content_lock(pin).acquire(self.locker(), Mode::Exclusive)
    }

    /// Follows `ConditionalLockBufferForCleanup`: rule 3.
    pub async fn try_lock_for_cleanup(&self, pin: Pin) -> Option<Held<'m>> {
        if self.pins.borrow().iter().filter(|held| held.buffer == pin.buffer).count() > 1 {
            return None;
        }
        let held = self.content_lock(pin).try_exclusive(self.locker()).await?;
        if self.db().buffers.get(pin.buffer).pins == 1 {
            return Some(held);
        }
        self.unlock(held).await;
        None
    }

    #[inline]
    pub fn unlock(&self, held: Held<'m>) -> impl Future<Output = ()> {
        held.release(self.locker())
    }

    /// Charges for reading `lines` of a page, each found by way of the one before. `inner` says
    /// that it is a B-tree page above the leaves.
    #[inline]
    pub fn read_lines(&self, pin: Pin, inner: bool, lines: u32) {
        if self.clock_on() {
            self.touch(region(pin.relation, inner), lines);
            // A change dirties about two of the lines that a reader needs: the header and an item.
            self.read_written(&self.server.buffers.header(pin.buffer).copies, lines.min(2));
        }
    }

    /// Makes other sockets' copies of a page stale.
    #[inline]
    pub fn wrote(&self, pin: Pin) {
        if self.clock_on() {
            self.server.buffers.header(pin.buffer).copies.set(Copies::written_at(self.place()));
        }
    }

    /// Follows `MarkBufferDirtyHint`. A hint is not logged, but if it is what dirties the page for
    /// the first time since a checkpoint, a torn write could spoil the checksum, and an image is.
    pub(super) async fn dirty_by_hint(&self, pin: Pin, image: u32) {
        self.wrote(pin);
        let must_log = {
            let db = &mut *self.db_mut();
            let was_dirty = std::mem::replace(&mut db.buffers.get_mut(pin.buffer).dirty, true);
            self.throttle.count(PageUse::Dirty, (!was_dirty).into());
            let page = db.relation(pin.relation).pages[pin.block as usize];
            !was_dirty && self.server.config.logs_hints && db.wal.is_unlogged_since_checkpoint(page)
        };
        if must_log {
            let record = Record::new(Kind::ImageForHint, 0).changing(pin.block, 0, image);
            Box::pin(self.log(Some(pin.relation), &record)).await;
        }
    }
}
