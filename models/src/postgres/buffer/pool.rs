//! Which page is in which buffer, and the clock sweep of `freelist.c` that decides which leaves.

use std::num::NonZeroU32;
use std::ops::Range;

use prefetch_index::prefetch_index;

use crate::postgres::Database;
use crate::postgres::ids::{Block, Lsn, RelationId};

const MAX_USAGE: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferId(NonZeroU32);

impl BufferId {
    fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub page: Option<(RelationId, Block)>,
    /// The end of the last record that changed the page since it was read in.
    pub lsn: Lsn,
    /// How many backends have it pinned.
    pub pins: u16,
    pub usage: u8,
    pub dirty: bool,
}

/// The few buffers that a bulk operation reuses, so as not to flush everyone else's pages out.
pub struct Ring {
    buffers: Vec<BufferId>,
    size: usize,
    next: usize,
    /// It leaves a buffer to the cache rather than flush the WAL to reuse it.
    only_reads: bool,
}

impl Ring {
    /// For a sequential scan, but only of a table with more `blocks` than a quarter of the pool.
    pub fn for_scan(pool: &BufferPool, blocks: u32, pages: u32) -> Option<Self> {
        (blocks > pool.capacity / 4)
            .then(|| Self { only_reads: true, ..Self::of_pages(pool, pages) })
    }

    /// For COPY and CREATE TABLE AS: 16 MB.
    pub fn for_load(pool: &BufferPool) -> Self {
        Self::of_pages(pool, 2048)
    }

    /// No ring is larger than an eighth of shared buffers.
    pub fn of_pages(pool: &BufferPool, pages: u32) -> Self {
        let size = pages.min(pool.capacity / 8).max(1) as usize;
        Self { buffers: Vec::new(), size, next: 0, only_reads: false }
    }

    fn remember(&mut self, buffer: BufferId) {
        match self.buffers.get_mut(self.next) {
            Some(slot) => *slot = buffer,
            None => self.buffers.push(buffer),
        }
        self.next = (self.next + 1) % self.size;
    }
}

#[derive(Clone)]
pub struct BufferPool {
    capacity: u32,
    /// Grows to `capacity` as buffers are first used.
    descriptors: Vec<Descriptor>,
    freed: Vec<BufferId>,
    hand: usize,
    /// How far the clock hand has moved, and how many buffers have been given out, in all.
    pub ticks: u64,
    pub allocations: u64,
    /// How many times a clean buffer has been [marked dirty](Self::mark_dirty).
    pub dirtied: u64,
}

impl BufferPool {
    pub fn new(capacity: u32) -> Self {
        Self {
            capacity,
            descriptors: Vec::new(),
            freed: Vec::new(),
            hand: 0,
            ticks: 0,
            allocations: 0,
            dirtied: 0,
        }
    }

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    pub fn has_free(&self) -> bool {
        !self.freed.is_empty() || self.descriptors.len() < self.capacity as usize
    }

    #[inline]
    pub fn get(&self, buffer: BufferId) -> &Descriptor {
        &self.descriptors[buffer.index()]
    }

    #[inline]
    pub(super) fn get_mut(&mut self, buffer: BufferId) -> &mut Descriptor {
        &mut self.descriptors[buffer.index()]
    }

    #[inline]
    pub fn mark_dirty(&mut self, buffer: BufferId) {
        self.dirtied += u64::from(!std::mem::replace(&mut self.get_mut(buffer).dirty, true));
    }

    #[inline]
    pub fn set_lsn(&mut self, buffer: BufferId, lsn: Lsn) {
        self.get_mut(buffer).lsn = lsn;
    }

    /// Counts a use. One through a ring keeps the page for no more than one sweep.
    #[inline]
    pub(super) fn count_use(&mut self, buffer: BufferId, through_ring: bool) {
        let usage = &mut self.get_mut(buffer).usage;
        *usage = if through_ring { (*usage).max(1) } else { (*usage + 1).min(MAX_USAGE) };
    }

    pub fn free(&mut self, buffer: BufferId) {
        let descriptor = self.get_mut(buffer);
        *descriptor = Descriptor { pins: descriptor.pins, ..Descriptor::default() };
        self.freed.push(buffer);
    }

    pub fn clean_all(&mut self) {
        self.descriptors.iter_mut().for_each(|descriptor| descriptor.dirty = false);
    }

    /// Follows `StrategyGetBuffer`. Returns the buffer and how many the clock hand passed, or
    /// `None` if every one is pinned.
    pub(super) fn victim(
        &mut self,
        ring: Option<&mut Ring>,
        flushed: Lsn,
    ) -> Option<(BufferId, u32)> {
        let Some(ring) = ring else { return self.sweep() };
        let is_ours = |buffer: &&BufferId| {
            let descriptor = self.get(**buffer);
            let is_rejected = ring.only_reads && descriptor.dirty && descriptor.lsn > flushed;
            descriptor.pins == 0
                && descriptor.usage <= 1
                && descriptor.page.is_some()
                && !is_rejected
        };
        let reused = ring.buffers.get(ring.next).filter(is_ours).map(|buffer| (*buffer, 0));
        let victim = reused.or_else(|| self.sweep())?;
        ring.remember(victim.0);
        Some(victim)
    }

    /// The buffer that the clock hand is at after so many ticks.
    pub fn at_tick(&self, tick: u64) -> BufferId {
        BufferId::new((tick % self.descriptors.len() as u64) as usize)
    }

    /// The pages that have come within the clock hand's sight over its last `ticks`.
    pub(super) fn newly_in_sight(&self, ticks: u32) -> impl Iterator<Item = (RelationId, Block)> {
        const SIGHT: usize = 12;
        let ahead = self.descriptors.get(self.hand..self.hand + SIGHT).unwrap_or_default();
        let at_risk = ahead.iter().rev().take(ticks as usize).filter(|it| it.usage == 0);
        at_risk.filter_map(|descriptor| descriptor.page)
    }

    /// The dirty buffers, in the order of the pool.
    pub fn dirty(&self) -> impl Iterator<Item = (BufferId, (RelationId, Block))> {
        let dirty = self.descriptors.iter().enumerate().filter(|(_, descriptor)| descriptor.dirty);
        dirty.filter_map(|(index, descriptor)| Some((BufferId::new(index), descriptor.page?)))
    }

    fn sweep(&mut self) -> Option<(BufferId, u32)> {
        self.allocations += 1;
        while let Some(buffer) = self.freed.pop() {
            if self.get(buffer).page.is_none() && self.get(buffer).pins == 0 {
                return Some((buffer, 0));
            }
        }
        if self.has_free() {
            self.descriptors.push(Descriptor::default());
            return Some((BufferId::new(self.descriptors.len() - 1), 0));
        }
        let mut pinned_in_a_row = 0;
        for ticks in 1.. {
            let index = self.hand;
            self.ticks += 1;
            self.hand = if index + 1 == self.descriptors.len() { 0 } else { index + 1 };
            let descriptor = &mut self.descriptors[index];
            pinned_in_a_row = if descriptor.pins > 0 { pinned_in_a_row + 1 } else { 0 };
            if pinned_in_a_row == self.capacity {
                break;
            } else if descriptor.pins == 0 && descriptor.usage == 0 {
                return Some((BufferId::new(index), ticks));
            } else if descriptor.pins == 0 {
                descriptor.usage -= 1;
            }
        }
        None
    }
}

impl Database {
    #[inline]
    pub fn buffer_of(&self, relation: RelationId, block: Block) -> Option<BufferId> {
        let buffer = self.relation(relation).pages[block as usize].buffer?;
        prefetch_index(&self.buffers.descriptors, buffer.index());
        Some(buffer)
    }

    /// Puts a page into `buffer`, in place of whatever clean page it held.
    pub(super) fn assign_buffer(&mut self, buffer: BufferId, relation: RelationId, block: Block) {
        let descriptor = self.buffers.get_mut(buffer);
        let evicted = descriptor.page;
        *descriptor = Descriptor {
            page: Some((relation, block)),
            usage: 1,
            pins: descriptor.pins,
            ..Descriptor::default()
        };
        if let Some((relation, block)) = evicted {
            self.relation_mut(relation).pages[block as usize].buffer = None;
        }
        self.relation_mut(relation).pages[block as usize].buffer = Some(buffer);
    }

    /// Leaves shared buffers as a pass over `blocks` would, at no cost in time: the closed form of
    /// a bulk load's, an index build's or a vacuum's reads.
    pub fn pass_over(
        &mut self,
        relation: RelationId,
        blocks: Range<Block>,
        mut ring: Option<Ring>,
    ) {
        self.pass_through(relation, blocks, ring.as_mut());
    }

    /// [`pass_over`](Self::pass_over), for one of several stretches that share a ring.
    pub fn pass_through(
        &mut self,
        relation: RelationId,
        blocks: Range<Block>,
        mut ring: Option<&mut Ring>,
    ) {
        // Only the end of a long pass leaves a trace.
        let lasting = ring
            .as_ref()
            .map_or(self.buffers.capacity.saturating_mul(6), |ring| 2 * ring.size as u32);
        for block in blocks.start.max(blocks.end.saturating_sub(lasting))..blocks.end {
            if let Some(buffer) = self.buffer_of(relation, block) {
                self.buffers.count_use(buffer, ring.is_some());
            } else if let Some((buffer, _)) =
                self.buffers.victim(ring.as_deref_mut(), self.wal.flushed)
            {
                self.assign_buffer(buffer, relation, block);
            }
        }
    }

    /// Fills the free buffers, from the smallest relation up.
    pub fn prewarm(&mut self) {
        let mut order: Vec<RelationId> = (0..self.relations.len() as u32).map(RelationId).collect();
        order.sort_by_key(|id| self.relation(*id).blocks());
        for id in order {
            for block in 0..self.relation(id).blocks() {
                if !self.buffers.has_free() {
                    return;
                } else if self.buffer_of(id, block).is_none() {
                    self.pass_over(id, block..block + 1, None);
                }
            }
        }
    }

    /// Takes a relation's pages out of shared buffers, as if they had been written past them.
    pub fn forget_buffers(&mut self, relation: RelationId) {
        for slot in &mut self.relations[relation.index()].pages {
            slot.buffer.take().into_iter().for_each(|buffer| self.buffers.free(buffer));
        }
    }

    /// Leaves shared buffers as a restart would.
    pub fn empty_buffers(&mut self) {
        for (relation, block) in
            self.buffers.descriptors.iter().filter_map(|descriptor| descriptor.page)
        {
            self.relations[relation.index()].pages[block as usize].buffer = None;
        }
        self.buffers = BufferPool::new(self.buffers.capacity);
    }
}
