//! Choosing the page for a new row version, after `RelationGetBufferForTuple` in `hio.c`.
//!
//! A backend tries the page it last inserted into, then whatever the free space map offers, then
//! (the first time) the last page, and only then extends the table, under the extension lock.

use super::BulkInsert;
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::buffer::{Pin, Ring};
use crate::postgres::catalog::Table;
use crate::postgres::datum::SqlError;
use crate::postgres::features::BulkExtension;
use crate::postgres::heap::{self, FreeSpaceMap, Page};
use crate::postgres::ids::{Block, RelationId, max_align};
use crate::postgres::locks::{LockMode, Tag};
use crate::postgres::lwlock::Held;

/// `mdzeroextend` writes up to so many pages of zeros, and reserves more with one `fallocate`.
const MOST_PAGES_WRITTEN: u32 = 8;

/// A pinned page with room, locked exclusively, as is the page of the version being replaced.
pub(super) struct Place<'m> {
    pub pin: Pin,
    held: Held<'m>,
    other: Option<Held<'m>>,
}

#[inline]
fn ring_of<'a>(bulk: &'a mut Option<&mut BulkInsert>) -> Option<&'a mut Ring> {
    bulk.as_mut().map(|bulk| &mut bulk.ring)
}

impl<'m> Backend<'m> {
    /// `other` is the pinned but unlocked page of the version that an update replaces.
    pub(super) async fn find_room(
        &self,
        table: &Table,
        length: u32,
        other: Option<Pin>,
        mut bulk: Option<&mut BulkInsert>,
    ) -> Result<Place<'m>, SqlError> {
        let wanted = heap::space_wanted(length, table.fillfactor);
        let may_reuse = self.features().reuses_nearly_empty_pages
            || max_align(length) + heap::reserved_space(table.fillfactor) <= heap::MAX_TUPLE;
        let mut target = match may_reuse {
            true => self.first_target(table.id, wanted),
            false => bulk.as_mut().and_then(|bulk| bulk.spare.next()),
        };
        loop {
            let pin = match target {
                Some(block) => self.pin_through(table.id, block, ring_of(&mut bulk)).await,
                None => Box::pin(self.extend(table, wanted, bulk.as_deref_mut())).await?,
            };
            let place = self.lock_in_order(pin, other).await;
            let free = self.db().relation(table.id).heap().with_page(pin.block, Page::free_space);
            self.read_lines(pin, false, 1);
            if free >= wanted {
                self.aim_insertions(table.id, pin.block);
                bulk.and_then(|bulk| bulk.lengths.pop_front());
                return Ok(place);
            }
            self.leave(place).await;
            target = bulk.as_mut().and_then(|bulk| bulk.spare.next());
            if bulk.as_ref().is_none_or(|bulk| bulk.uses_map) {
                Box::pin(self.record_free_space(table.id, pin.block, free)).await;
                target =
                    target.or_else(|| self.ask_free_space_map(table.id, wanted, Some(pin.block)));
                Box::pin(self.change_free_space_map(table.id, FreeSpaceMap::take_corrected)).await;
            }
        }
    }

    /// Makes this the page that the backend's next insertion tries first.
    #[inline]
    pub fn aim_insertions(&self, table: RelationId, block: Block) {
        let mut targets = self.insert_targets.borrow_mut();
        if targets.len() <= table.index() {
            targets.resize(table.index() + 1, None);
        }
        targets[table.index()] = Some((block, self.db().relation(table).invalidations));
    }

    /// The page that the replaced version is on, if the new one fits there.
    pub(super) async fn room_beside(&self, old: Pin, length: u32) -> Option<Place<'m>> {
        let fits = || {
            max_align(length)
                <= self.db().relation(old.relation).heap().with_page(old.block, Page::free_space)
        };
        if !fits() {
            return None;
        }
        let place = self.lock_in_order(self.pin(old.relation, old.block).await, None).await;
        if fits() {
            return Some(place);
        }
        self.leave(place).await;
        None
    }

    pub(super) async fn leave(&self, place: Place<'m>) {
        self.unlock(place.held).await;
        if let Some(other) = place.other {
            self.unlock(other).await;
        }
        self.unpin(place.pin).await;
    }

    #[inline]
    fn first_target(&self, table: RelationId, wanted: u32) -> Option<Block> {
        let blocks = self.db().relation(table).blocks();
        let invalidations = self.db().relation(table).invalidations;
        let remembered = self
            .insert_targets
            .borrow()
            .get(table.index())
            .copied()
            .flatten()
            .filter(|(block, then)| *block < blocks && *then == invalidations);
        remembered
            .map(|(block, _)| block)
            .or_else(|| self.ask_free_space_map(table, wanted, None))
            .or(blocks.checked_sub(1))
    }

    fn ask_free_space_map(
        &self,
        table: RelationId,
        wanted: u32,
        near: Option<Block>,
    ) -> Option<Block> {
        self.work(Op::FsmSearch);
        self.db_mut().relation_mut(table).heap_mut().free_space.search(wanted, near)
    }

    pub async fn record_free_space(&self, table: RelationId, block: Block, free: u32) {
        self.change_free_space_map(table, |map| {
            map.record(block, free).map(std::slice::from_mut).unwrap_or_default()
        })
        .await;
    }

    /// Two pages are locked in the order of their numbers, so that two updates cannot deadlock.
    #[inline]
    async fn lock_in_order(&self, pin: Pin, other: Option<Pin>) -> Place<'m> {
        let other = other.filter(|other| other.block != pin.block);
        let mut other_held = None;
        if let Some(other) = other.filter(|other| other.block < pin.block) {
            other_held = Some(self.lock_exclusive(other).await);
        }
        let held = self.lock_exclusive(pin).await;
        if let Some(other) = other.filter(|other| other.block > pin.block) {
            other_held = Some(self.lock_exclusive(other).await);
        }
        Place { pin, held, other: other_held }
    }

    /// Whoever had to queue adds pages for those behind it too.
    async fn extend(
        &self,
        table: &Table,
        wanted: u32,
        bulk: Option<&mut BulkInsert>,
    ) -> Result<Pin, SqlError> {
        let policy = self.features().bulk_extension;
        if policy == BulkExtension::OnePerWaiter {
            return self.extend_at_once(table, bulk).await;
        }
        let (table, tag, mut spare) = (table.id, Tag::Extend(table.id), 0);
        if !self.lock(tag, LockMode::Exclusive, false).await? {
            self.lock(tag, LockMode::Exclusive, true).await?;
            if policy == BulkExtension::TwentyPerWaiter {
                if let Some(block) = self.ask_free_space_map(table, wanted, None) {
                    self.release_lock(tag, LockMode::Exclusive).await;
                    return Ok(self.pin(table, block).await);
                }
                spare = (20 * self.lock_waiters(tag)).min(512);
            }
        }
        let write_page = || {
            let block = self.add_page(table);
            self.extend_file(table, block);
            block
        };
        let spare = std::iter::repeat_with(write_page).take(spare);
        let pin = self.pin_and_offer(table, write_page(), spare, 0, bulk).await;
        self.release_lock(tag, LockMode::Exclusive).await;
        Ok(pin)
    }

    /// Follows `RelationAddBlocks` and `ExtendBufferedRelShared`: only the file's growth is under
    /// the lock. They find the buffers before they take it, and we after we release it.
    async fn extend_at_once(
        &self,
        table: &Table,
        mut bulk: Option<&mut BulkInsert>,
    ) -> Result<Pin, SqlError> {
        let (table, fillfactor, tag) = (table.id, table.fillfactor, Tag::Extend(table.id));
        let waiters = self.lock_waiters(tag) as u32;
        self.lock(tag, LockMode::Exclusive, true).await?;
        let first = self.add_page(table);
        // The pages that the rows in hand will fill are not offered to others.
        let (spare, kept) = match &mut bulk {
            Some(bulk) => bulk.plan_extension(first, fillfactor),
            None if waiters == 0 => (0, 0),
            None => (waiters.min(BulkInsert::most_pages(self) - 1), 0),
        };
        self.cover_block(table, (0..spare).fold(first, |_, _| self.add_page(table)));
        let written = if spare < MOST_PAGES_WRITTEN { spare + 1 } else { 1 };
        self.work_times(Op::RelationExtend, written.into());
        self.release_lock(tag, LockMode::Exclusive).await;
        // The kernel still has to find memory for the pages that it only reserved.
        self.work_times(Op::RelationExtend, (spare + 1 - written).into());
        Ok(self.pin_and_offer(table, first, first + 1..first + 1 + spare, kept, bulk).await)
    }

    /// Gives new pages their buffers, and keeps a pin on the `first`. The `spare` ones, but for the
    /// first `kept`, are offered to others through the free space map.
    async fn pin_and_offer(
        &self,
        table: RelationId,
        first: Block,
        spare: impl Iterator<Item = Block>,
        kept: u32,
        mut bulk: Option<&mut BulkInsert>,
    ) -> Pin {
        let (pin, mut has_offered) =
            (self.pin_added(table, first, ring_of(&mut bulk)).await, false);
        for (block, extra) in spare.zip(0..) {
            let page = self.pin_added(table, block, ring_of(&mut bulk)).await;
            self.unpin(page).await;
            if extra >= kept {
                self.record_free_space(table, block, Page::default().free_space()).await;
                has_offered = true;
            }
        }
        if has_offered {
            self.db_mut().relation_mut(table).heap_mut().free_space.vacuum(first);
        }
        pin
    }

    fn add_page(&self, table: RelationId) -> Block {
        self.db_mut().relation_mut(table).heap_mut().extend()
    }
}
