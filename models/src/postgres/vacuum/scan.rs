//! Vacuum's two passes over the heap.

use std::ops::Range;

use super::{Vacuuming, records};
use crate::accounts::{Op, WaitEvent};
use crate::postgres::buffer::Pin;
use crate::postgres::datum::SqlError;
use crate::postgres::features::PruneRecord;
use crate::postgres::heap::{Census, Frozen, Page, Pruned};
use crate::postgres::ids::{Block, Tid};
use crate::postgres::locks::LONGEST_DEADLOCK;
use crate::postgres::lwlock::Held;
use crate::postgres::wal::record::{Kind, Record};
use pgsim_core::Nanos;

/// `SKIP_PAGES_THRESHOLD`: a shorter gap is read anyway, to keep the OS reading ahead.
const PAGES_WORTH_SKIPPING: u32 = 32;
/// What a dead TID takes in an array, and about what a page's TIDs take in a radix tree.
const BYTES_PER_TID: u64 = 6;
const BYTES_PER_PAGE_OF_TIDS: u64 = 48;
/// A WARM chain's root, and the counts of its pointers.
const BYTES_PER_WARM_CHAIN: u64 = 8;
/// How often a vacuum that waits for other backends' pins to go looks again.
const PIN_POLL: Nanos = Nanos::from_micros(50);
/// While nobody reads the table, the gaps grow to this share of that time.
const PIN_POLL_SHARE: f64 = 1.0 / 32.0;
/// How often a vacuum that has waited for [`LONGEST_DEADLOCK`] asks whether it is in one.
const DEADLOCK_POLL: Nanos = Nanos::from_millis(60_000);

/// Takes the TIDs that are on `block` off the front.
fn take_page<'t>(tids: &mut &'t [Tid], block: Block) -> &'t [Tid] {
    let page;
    (page, *tids) = tids.split_at(tids.partition_point(|tid| tid.block == block));
    page
}

impl<'m> Vacuuming<'_, 'm> {
    /// Follows `lazy_scan_heap`. Returns whether the dead TIDs outgrew their memory on the way, so
    /// that the indexes have been read.
    pub(super) async fn scan_heap(&mut self) -> Result<bool, SqlError> {
        let (mut next, mut has_read_indexes) = (0, false);
        while next < self.pages {
            let blocks = self.next_stretch(next);
            next = blocks.start;
            while next < blocks.end {
                let chain_bytes = self.warm_chains.len() as u64 * BYTES_PER_WARM_CHAIN;
                if self.dead_bytes() + chain_bytes > self.memory {
                    self.remove_dead().await;
                    self.vacuum_free_space_map().await;
                    has_read_indexes = true;
                }
                next = self.scan_from(next..blocks.end).await?;
            }
        }
        Ok(has_read_indexes)
    }

    pub(super) fn dead_bytes(&self) -> u64 {
        if self.me.features().vacuum_tid_store {
            u64::from(self.pages_with_dead) * BYTES_PER_PAGE_OF_TIDS
        } else {
            self.dead.len() as u64 * BYTES_PER_TID
        }
    }

    /// Follows `heap_vac_scan_next_block`: the next pages to read, from `from` on. The last page is
    /// always read, since it says whether truncation is worth a try.
    fn next_stretch(&self, from: Block) -> Range<Block> {
        if !self.skips_pages || self.is_aggressive && !self.me.features().all_frozen_bit {
            return from..self.pages;
        }
        self.with_heap(|heap| {
            let map = if self.is_aggressive { &heap.all_frozen } else { &heap.all_visible };
            let next_with = |from: Block, bit: bool| {
                (from..self.pages).find(|block| map.contains(*block as usize) == bit)
            };
            let needed = next_with(from, false).unwrap_or(self.pages - 1);
            let start = if needed - from >= PAGES_WORTH_SKIPPING { needed } else { from };
            start..next_with(needed + 1, true).unwrap_or(self.pages)
        })
    }

    pub(super) async fn scan_page(&mut self, block: Block) -> Result<(), SqlError> {
        let me = self.me;
        let pin = self.read(self.table.id, block).await;
        let (is_new, line_pointers) = self.with_heap(|heap| {
            (heap.is_new(block), heap.with_page(block, |page| page.line_pointers))
        });
        me.work(Op::ScanPage);
        me.read_page(pin, line_pointers.into());
        let mut cleanup_lock = if is_new { None } else { me.try_lock_for_cleanup(pin).await };
        let (held, census) = loop {
            if let Some(held) = cleanup_lock {
                me.work_times(Op::PruneItem, line_pointers.into());
                break (held, self.prune_and_freeze(pin).await);
            }
            // Follows `lazy_scan_noprune`: only a page that must be frozen is worth waiting for.
            let held = me.lock_shared(pin).await;
            let census = me.on_page(pin, |heap, viewer| heap.census(block, viewer));
            let is_due = census.oldest_unfrozen.is_some_and(|xid| xid < self.freeze_limit);
            if !(self.is_aggressive && is_due && me.clock_on()) {
                break (held, census);
            }
            me.unlock(held).await;
            cleanup_lock = Some(Box::pin(self.wait_for_cleanup_lock(pin)).await?);
        };
        self.scanned_pages += 1;
        self.live_tuples += u64::from(census.live);
        self.recently_dead += u64::from(census.recently_dead);
        if census.has_tuples {
            self.nonempty_pages = block + 1;
        }
        let comes_back =
            !census.stubs.is_empty() && self.has_indexes() && self.cleans_indexes != Some(false);
        if comes_back {
            self.dead.extend(census.stubs.iter().map(|&offset| Tid { block, offset }));
            self.pages_with_dead += 1;
        }
        let converts = census.has_warm_chains && self.collect_warm_chains(block);
        self.leave(pin, held, !comes_back && !converts).await;
        Ok(())
    }

    fn has_indexes(&self) -> bool {
        !self.table.indexes.is_empty()
    }

    /// Follows `LockBufferForCleanup`. It polls, so that an unpin need not look for a waiter.
    async fn wait_for_cleanup_lock(&self, pin: Pin) -> Result<Held<'m>, SqlError> {
        let me = self.me;
        let hits = || me.db().relation(pin.relation).counters.blks_hit;
        let (mut last_hits, mut quiet_since) = (hits(), me.now());
        let wait = me.long_wait(WaitEvent::BufferPin, me.now(), Some(pin.buffer));
        let mut suspect_at = me.now() + LONGEST_DEADLOCK;
        loop {
            if hits() != last_hits {
                (last_hits, quiet_since) = (hits(), me.now());
            }
            let gap = (me.now() - quiet_since).scaled(PIN_POLL_SHARE).max(PIN_POLL);
            let end = (me.now() + gap).min(me.statement_deadline());
            me.block_until(WaitEvent::BufferPin, end).await;
            me.check_for_interrupts().await?;
            if let Some(held) = me.try_lock_for_cleanup(pin).await {
                return Ok(held);
            } else if me.now() >= suspect_at {
                wait.enforce_limit();
                suspect_at = me.now() + DEADLOCK_POLL;
            }
        }
    }

    async fn leave(&self, pin: Pin, held: Held<'m>, records_free_space: bool) {
        let free = self.with_heap(|heap| heap.with_page(pin.block, Page::free_space));
        self.me.unlock(held).await;
        self.me.unpin(pin).await;
        if records_free_space {
            self.me.record_free_space(pin.relation, pin.block, free).await;
        }
    }

    /// Follows `lazy_scan_prune`. The caller holds the page's cleanup lock.
    async fn prune_and_freeze(&mut self, pin: Pin) -> Census {
        let (me, block, features) = (self.me, pin.block, self.me.features());
        let is_unified = features.prune_record == PruneRecord::Unified;
        let lacked_image = self.is_image_due(block);
        let (mut pruned, mut census) = me.on_page(pin, |heap, viewer| {
            heap.prune_and_count(block, viewer, features.prune_truncates_line_pointers)
        });
        me.settle().await;
        self.has_conflict |= pruned.has_conflict;
        if is_unified && !self.has_indexes() && !census.stubs.is_empty() {
            self.with_heap(|heap| heap.free_stubs(block, &census.stubs, Some(0)));
            (pruned.dead, pruned.unused) = (0, pruned.unused + census.stubs.len() as u32);
            census.stubs.clear();
        }
        // A page that costs an image anyway might as well be frozen now.
        let will_log =
            pruned.changed_pointers() || pruned.header_changed && me.server.config.logs_hints;
        let costs_image = lacked_image && (will_log || !self.is_image_due(block));
        let frozen = self.freeze(block, &census, costs_image);
        self.log_pruning(pin, pruned, frozen).await;
        if !self.has_indexes() && !census.stubs.is_empty() {
            self.free_stubs(pin, &std::mem::take(&mut census.stubs)).await;
        } else if census.all_visible && census.stubs.is_empty() {
            self.mark_all_visible(pin, frozen.is_complete).await;
        }
        census
    }

    fn is_image_due(&self, block: Block) -> bool {
        let db = self.me.db();
        let relation = db.relation(self.table.id);
        relation.logged
            && self.me.server.config.full_page_writes
            && db.wal.is_unlogged_since_checkpoint(relation.pages[block as usize])
    }

    /// Older releases freeze just the tuples that are old enough. Newer ones freeze all they can of
    /// a page or none of it.
    fn freeze(&self, block: Block, census: &Census, costs_image: bool) -> Frozen {
        let Some(oldest) = census.oldest_unfrozen else {
            return Frozen { is_complete: true, ..Frozen::default() };
        };
        let by_page = self.me.features().freeze_whole_pages;
        if oldest >= self.freeze_limit && !(by_page && census.all_visible && costs_image) {
            return Frozen::default();
        }
        let cutoff = if by_page { self.horizon } else { self.freeze_limit };
        let db = &mut *self.me.db_mut();
        db.relations[self.table.id.index()].heap_mut().freeze(block, cutoff, &db.transactions)
    }

    async fn log_pruning(&self, pin: Pin, pruned: Pruned, frozen: Frozen) {
        let (me, image) = (self.me, self.image(pin.block));
        let is_unified = me.features().prune_record == PruneRecord::Unified;
        if pruned.header_changed && !pruned.changed_pointers() && !(is_unified && frozen.tuples > 0)
        {
            me.dirty_by_hint(pin, image).await;
        }
        for record in records::pruning(pin.block, image, pruned, frozen, me.features()) {
            self.log(pin, &record).await;
        }
    }

    pub(super) fn image(&self, block: Block) -> u32 {
        self.with_heap(|heap| heap.with_page(block, Page::used))
    }

    pub(super) async fn log(&self, pin: Pin, record: &Record) {
        self.me.wrote(pin);
        self.me.log(Some(pin.relation), record).await;
    }

    /// Follows `lazy_vacuum`: takes the dead TIDs out of the indexes, and then out of the heap.
    pub(super) async fn remove_dead(&mut self) {
        let (me, dead) = (self.me, std::mem::take(&mut self.dead));
        self.pages_with_dead = 0;
        let is_old = me.features().prune_record == PruneRecord::Clean;
        if is_old && self.has_conflict && me.server.config.standby_info {
            let record = Record::new(Kind::HeapCleanupInfo, records::CLEANUP_INFO_BYTES);
            me.log(Some(self.table.id), &record).await;
        }
        self.remove_from_indexes(&dead).await;
        let chains = std::mem::take(&mut self.warm_chains);
        let chains = self.convert_in_indexes(chains).await;
        let (mut dead, mut chains) = (&dead[..], &chains[..]);
        while let Some(first) = dead.first().into_iter().chain(chains.first()).min() {
            let (tids, roots) =
                (take_page(&mut dead, first.block), take_page(&mut chains, first.block));
            let pin = self.read(self.table.id, first.block).await;
            // The oldest releases compact the page here, and leave it if somebody has it pinned.
            let held = if is_old {
                me.try_lock_for_cleanup(pin).await
            } else {
                Some(me.lock_exclusive(pin).await)
            };
            let Some(held) = held else {
                me.unpin(pin).await;
                continue;
            };
            if !roots.is_empty() {
                self.convert_on_page(pin, roots).await;
            }
            self.free_stubs(pin, &tids.iter().map(|tid| tid.offset).collect::<Vec<_>>()).await;
            self.leave(pin, held, true).await;
        }
    }

    /// Follows `lazy_vacuum_heap_page`. The caller holds the page exclusively.
    async fn free_stubs(&self, pin: Pin, offsets: &[u16]) {
        let (me, block, features) = (self.me, pin.block, self.me.features());
        let census = me.on_page(pin, |heap, viewer| {
            heap.free_stubs(block, offsets, features.vacuum_truncates_line_pointers.then_some(1));
            heap.census(block, viewer)
        });
        me.work(Op::ScanPage);
        me.work_times(Op::ScanTuple, u64::from(census.live) + offsets.len() as u64);
        me.read_page(pin, census.live);
        if !offsets.is_empty() {
            let record = records::freeing(block, self.image(block), offsets.len() as u32, features);
            self.log(pin, &record).await;
        }
        if census.all_visible && census.stubs.is_empty() {
            self.mark_all_visible(pin, census.oldest_unfrozen.is_none()).await;
        }
    }
}
