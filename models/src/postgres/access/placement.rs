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

    /// Follows `RelationAddBlocks`. Whoever had to queue adds pages for those behind it too.
    async fn extend(
        &self,
        table: &Table,
        wanted: u32,
        mut bulk: Option<&mut BulkInsert>,
    ) -> Result<Pin, SqlError> {
        let (table, fillfactor) = (table.id, table.fillfactor);
        let (tag, policy) = (Tag::Extend(table), self.features().bulk_extension);
        let mut spare = if policy == BulkExtension::OnePerWaiter {
            self.lock_waiters(tag).min(63) as u32
        } else {
            0
        };
        if !self.lock(tag, LockMode::Exclusive, false).await? {
            self.lock(tag, LockMode::Exclusive, true).await?;
            if policy == BulkExtension::TwentyPerWaiter {
                if let Some(block) = self.ask_free_space_map(table, wanted, None) {
                    self.release_lock(tag, LockMode::Exclusive).await;
                    return Ok(self.pin(table, block).await);
                }
                spare = (20 * self.lock_waiters(tag)).min(512) as u32;
            }
        }
        let add_page = || self.db_mut().relation_mut(table).heap_mut().extend();
        let pin = self.pin_new(table, add_page(), ring_of(&mut bulk)).await;
        // The pages that the rows in hand will fill are not offered to others.
        let mut kept = 0;
        if let Some(bulk) = bulk.as_mut().filter(|_| policy == BulkExtension::OnePerWaiter) {
            (spare, kept) = bulk.plan_extension(pin.block, fillfactor);
        }
        for extra in 0..spare {
            let page = self.pin_new(table, add_page(), ring_of(&mut bulk)).await;
            self.unpin(page).await;
            if extra >= kept {
                self.record_free_space(table, page.block, Page::default().free_space()).await;
            }
        }
        if spare > kept {
            self.db_mut().relation_mut(table).heap_mut().free_space.vacuum(pin.block);
        }
        self.release_lock(tag, LockMode::Exclusive).await;
        Ok(pin)
    }
}
