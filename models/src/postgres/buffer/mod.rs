//! Shared buffers, after `bufmgr.c`.
//!
//! 1. To find a page, share the lock of its partition of the mapping table, and pin the buffer.
//! 2. A pin keeps the page in its buffer. Reading the page also takes its content lock shared, and
//!    changing it takes that lock exclusively. Hints may be set under the shared lock.
//! 3. Moving tuples about, as pruning does, needs the exclusive lock and the only pin.
//! 4. A miss takes a victim from the [clock sweep](pool). A dirty victim is written first, and the
//!    WAL that covers it is flushed before that.
//!
//! With `feature.buffer_pin_cas` (from 9.6) a buffer's pin count shares a cache line with its content
//! lock. Without it, the count has a line and a spinlock of its own.

mod io;
mod pool;

use std::cell::{Cell, OnceCell};

use pgsim_core::{Nanos, Soon, prefetch};
pub use pool::{BufferId, BufferPool, Ring};

use super::background::PageUse;
use super::database::PageSlot;
use super::ids::{BLOCK_SIZE, Block, RelationId};
use super::lwlock::{Held, LwLock, Mode, Open};
use super::server::{BUFFER_TABLE, region};
use super::wal::record::{Kind, Record};
use super::{Backend, Database, Features};
use crate::accounts::{Op, Tranche, WaitEvent};
use crate::hardware::{Copies, Files, Line, Machine, SpinLock};
use crate::trace::Event;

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

#[repr(align(32))]
struct Header {
    content: LwLock,
    copies: Cell<Copies>,
    /// When the read that fills the buffer ends.
    ready_at: Cell<Nanos>,
    spinlock: OnceCell<Box<(SpinLock, Line)>>,
}

impl Header {
    fn chunk() -> Box<[Self; CHUNK]> {
        Box::new(std::array::from_fn(|_| Self {
            content: LwLock::new(Tranche::BufferContent),
            copies: Cell::default(),
            ready_at: Cell::default(),
            spinlock: OnceCell::new(),
        }))
    }

    #[inline(always)]
    fn pin_line(&self, features: &Features) -> &Line {
        match features.buffer_pin_cas {
            true => &self.content.line,
            false => &self.spinlock.get_or_init(Box::default).1,
        }
    }
}

/// The locks and shared lines of the buffer manager, and the OS cache below it.
pub struct BufferLocks {
    mapping: Vec<LwLock>,
    headers: Vec<OnceCell<Box<[Header; CHUNK]>>>,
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

    #[inline(always)]
    fn header(&self, buffer: BufferId) -> &Header {
        &self.headers[buffer.index() / CHUNK].get_or_init(Header::chunk)[buffer.index() % CHUNK]
    }

    #[inline]
    pub(super) fn expect(&self, buffer: BufferId) {
        let chunk = self.headers[buffer.index() / CHUNK].get();
        chunk.inspect(|chunk| prefetch(&chunk[buffer.index() % CHUNK]));
    }

    #[inline]
    fn partition(&self, relation: RelationId, block: Block) -> &LwLock {
        let hash = (u64::from(relation.0) << 32 | u64::from(block))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> 32;
        &self.mapping[((hash * self.mapping.len() as u64) >> 32) as usize]
    }
}

impl<'m> Backend<'m> {
    /// Follows `ReadBuffer`.
    #[inline(always)]
    pub fn pin(&self, relation: RelationId, block: Block) -> impl Future<Output = Pin> {
        self.pin_through(relation, block, None)
    }

    /// Follows `ReadBufferExtended`.
    #[inline(always)]
    pub fn pin_through(
        &self,
        relation: RelationId,
        block: Block,
        ring: Option<&mut Ring>,
    ) -> impl Future<Output = Pin> {
        let buffer = self.pin_at_once(relation, block, ring.is_some());
        Soon::or(buffer.map(|buffer| Pin { relation, block, buffer }), move || {
            Box::pin(self.pin_in_turn(relation, block, ring))
        })
    }

    fn pin_at_once(
        &self,
        relation: RelationId,
        block: Block,
        through_ring: bool,
    ) -> Option<BufferId> {
        let pin = Pin { relation, block, buffer: self.db().buffer_of(relation, block)? };
        let is_first = !self.has_pinned(pin.buffer);
        if self.clock_on() {
            self.find_at_once(pin, self.server.buffers.header(pin.buffer), is_first)?;
        }
        self.take_pin(pin, through_ring);
        self.count_hit(relation);
        Some(pin.buffer)
    }

    /// Pays for rule 1, unless a line or a lock on the way is contended, or the page is being read.
    fn find_at_once(&self, pin: Pin, header: &Header, is_first_pin: bool) -> Option<()> {
        let (me, line) = (self.locker(), header.pin_line(self.features()));
        if header.ready_at.get() > self.now() || !self.may_run_ahead(line) {
            return None;
        }
        let mapping = self.server.buffers.partition(pin.relation, pin.block).open_to_readers(me)?;
        mapping.share_for(me, || {
            self.work(Op::BufferLookup);
            if is_first_pin {
                self.find_header(pin, line);
                self.write_line_ahead(line);
            }
        });
        Some(())
    }

    /// Pins a page and shares its lock for `step`, which does not wait, and lets both go.
    #[inline(always)]
    pub fn read_briefly(
        &self,
        relation: RelationId,
        block: Block,
        mut step: impl FnMut(Pin),
    ) -> impl Future<Output = ()> {
        Soon::or(self.read_at_once(relation, block, &mut step), move || {
            Box::pin(async move {
                let pin = self.pin(relation, block).await;
                self.content_lock(pin).share_for(self.locker(), || step(pin)).await;
                self.unpin(pin).await;
            })
        })
    }

    /// Nobody else runs meanwhile, so the pin need not be written down.
    #[inline(always)]
    fn read_at_once(
        &self,
        relation: RelationId,
        block: Block,
        step: impl FnOnce(Pin),
    ) -> Option<()> {
        let (buffer, content) = self.reach_at_once(relation, block)?;
        let pin = Pin { relation, block, buffer };
        match content {
            Some(content) => content.share_for(self.locker(), || step(pin)),
            None => step(pin),
        }
        Some(())
    }

    /// With the clock on, it also gives the page's lock.
    fn reach_at_once(
        &self,
        relation: RelationId,
        block: Block,
    ) -> Option<(BufferId, Option<Open<'m>>)> {
        let pin = Pin { relation, block, buffer: self.db().buffer_of(relation, block)? };
        let (is_first, mut content) = (!self.has_pinned(pin.buffer), None);
        if self.clock_on() {
            let header = self.server.buffers.header(pin.buffer);
            content = Some(header.content.open_to_readers(self.locker())?);
            self.find_at_once(pin, header, is_first)?;
        }
        if is_first {
            self.db_mut().buffers.count_use(pin.buffer, false);
        }
        self.count_hit(relation);
        Some((pin.buffer, content))
    }

    #[inline(always)]
    fn has_pinned(&self, buffer: BufferId) -> bool {
        self.pins.borrow().iter().any(|held| held.buffer == buffer)
    }

    async fn pin_in_turn(
        &self,
        relation: RelationId,
        block: Block,
        ring: Option<&mut Ring>,
    ) -> Pin {
        let locks = &self.server.buffers;
        let held = locks.partition(relation, block).share_ahead(self.locker()).await;
        let found =
            self.db().buffer_of(relation, block).map(|buffer| Pin { relation, block, buffer });
        self.work(Op::BufferLookup);
        if let Some(pin) = found.filter(|pin| self.take_pin(*pin, ring.is_some())) {
            let header = locks.header(pin.buffer);
            self.find_header(pin, header.pin_line(self.features()));
            self.count_pin(header).await;
        }
        held.release(self.locker()).await;
        let Some(pin) = found else {
            return Box::pin(self.read_in(relation, block, ring, true)).await;
        };
        self.count_hit(relation);
        let ready_at = locks.header(pin.buffer).ready_at.get();
        if ready_at > self.now() {
            Box::pin(self.block_until(WaitEvent::BufferIo, ready_at)).await;
        }
        pin
    }

    #[inline(always)]
    fn find_header(&self, pin: Pin, line: &Line) {
        self.touch(BUFFER_TABLE, 2);
        self.trace(Event::Pins(line, pin.relation, pin.block));
    }

    #[inline(always)]
    fn count_hit(&self, relation: RelationId) {
        self.db_mut().relation_mut(relation).counters.blks_hit += 1;
        self.throttle.count(PageUse::Hit, 1);
    }

    /// Changes the count of pins in a buffer's header.
    async fn count_pin(&self, header: &Header) {
        let line = header.pin_line(self.features());
        match header.spinlock.get() {
            None => self.count_on(line).await,
            Some(_) if self.count_ahead(line) => {}
            Some(spinlock) => Box::pin(spinlock.0.pass(self, line)).await,
        }
    }

    /// Pins a page that the relation's contents have just gained, with nothing to read.
    pub async fn pin_new(
        &self,
        relation: RelationId,
        block: Block,
        ring: Option<&mut Ring>,
    ) -> Pin {
        self.extend_file(relation, block);
        self.pin_added(relation, block, ring).await
    }

    /// Writes a page of zeros at `block`.
    pub(super) fn extend_file(&self, relation: RelationId, block: Block) {
        self.cover_block(relation, block);
        self.work(Op::RelationExtend);
    }

    /// As [`pin_new`](Self::pin_new), once the file has been extended.
    pub(super) async fn pin_added(
        &self,
        relation: RelationId,
        block: Block,
        ring: Option<&mut Ring>,
    ) -> Pin {
        let pin = self.read_in(relation, block, ring, false).await;
        self.db_mut().buffers.mark_dirty(pin.buffer);
        pin
    }

    /// Makes the relation's file long enough to have `block`.
    pub(super) fn cover_block(&self, relation: RelationId, block: Block) {
        if block >= self.db().relation(relation).blocks() {
            self.db_mut().relation_mut(relation).pages.resize(block as usize + 1, PageSlot::ADDED);
            self.server.measure_working_set(relation);
        }
    }

    /// Returns whether this is the backend's first pin on the buffer: others are private.
    #[inline(always)]
    fn take_pin(&self, pin: Pin, through_ring: bool) -> bool {
        let is_first = !self.has_pinned(pin.buffer);
        self.pins.borrow_mut().push(pin);
        if is_first {
            let buffers = &mut self.db_mut().buffers;
            buffers.get_mut(pin.buffer).pins += 1;
            buffers.count_use(pin.buffer, through_ring);
        }
        is_first
    }

    /// Follows `ReleaseBuffer`.
    #[inline(always)]
    pub fn unpin(&self, pin: Pin) -> impl Future<Output = ()> {
        self.unpin_any(Some(pin))
    }

    #[inline(always)]
    pub fn unpin_any(&self, pin: Option<Pin>) -> impl Future<Output = ()> {
        match pin.and_then(|pin| self.drop_pin(pin.buffer)) {
            None => Soon::Done { result: Some(()) },
            Some(header) => Soon::later(self.count_pin(header)),
        }
    }

    /// Returns the buffer's header if its count has yet to be changed, which must wait its turn.
    fn drop_pin(&self, buffer: BufferId) -> Option<&'m Header> {
        let mut pins = self.pins.borrow_mut();
        let is_it = |held: &Pin| held.buffer == buffer;
        let position = pins.iter().rposition(is_it).expect("only a pinned page is unpinned");
        pins.swap_remove(position);
        if pins[..position].iter().any(is_it) {
            return None;
        }
        self.db_mut().buffers.get_mut(buffer).pins -= 1;
        let header = self.clock_on().then(|| self.server.buffers.header(buffer));
        header.filter(|header| !self.count_ahead(header.pin_line(self.features())))
    }

    /// Gives up the pins of scans that were left unfinished, or that an error cut short.
    #[inline(always)]
    pub fn unpin_all(&self) -> impl Future<Output = ()> {
        Soon::unless(self.last_pin().is_none(), || {
            Box::pin(async {
                while let Some(pin) = self.last_pin() {
                    self.unpin(pin).await;
                }
            })
        })
    }

    fn last_pin(&self) -> Option<Pin> {
        self.pins.borrow().last().copied()
    }

    #[inline]
    fn content_lock(&self, pin: Pin) -> &'m LwLock {
        let locks = &self.server.buffers;
        // With the clock off any lock will do, and no header need be made.
        if self.clock_on() { &locks.header(pin.buffer).content } else { &locks.mapping[0] }
    }

    #[inline(always)]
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

    #[inline(always)]
    pub fn unlock(&self, held: Held<'m>) -> impl Future<Output = ()> {
        held.release(self.locker())
    }

    /// Charges for reading `lines` of a page, each found by way of the one before. `inner` says
    /// that it is a B-tree page above the leaves.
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
