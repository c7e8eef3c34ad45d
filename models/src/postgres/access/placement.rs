//! Choosing the page for a new row version, after `RelationGetBufferForTuple` in `hio.c`.
//!
//! A backend tries the page it last inserted into, then whatever the free space map offers, then
//! (the first time) the last page, and only then extends the table, under the extension lock.

use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::buffer::{Pin, Ring};
use crate::postgres::catalog::Table;
use crate::postgres::datum::SqlError;
use crate::postgres::features::BulkExtension;
use crate::postgres::heap::{self, Page};
use crate::postgres::ids::{BLOCK_SIZE, Block, RelationId, max_align};
use crate::postgres::locks::{LockMode, Tag};
use crate::postgres::lwlock::Held;
use crate::postgres::wal::record::{Kind, OTHER_FORK, Record};

/// A pinned page with room, locked exclusively, as is the page of the version being replaced.
pub(super) struct Place<'m> {
    pub pin: Pin,
    held: Held<'m>,
    other: Option<Held<'m>>,
}

impl<'m> Backend<'m> {
    /// `other` is the pinned but unlocked page of the version that an update replaces.
    pub(super) async fn find_room(
        &self,
        table: &Table,
        length: u32,
        other: Option<Pin>,
        mut ring: Option<&mut Ring>,
    ) -> Result<Place<'m>, SqlError> {
        let wanted = heap::space_wanted(length, table.fillfactor);
        let mut target = self.first_target(table.id, wanted);
        loop {
            let pin = match target {
                Some(block) => self.pin_through(table.id, block, ring.as_deref_mut()).await,
                None => Box::pin(self.extend(table.id, wanted, ring.as_deref_mut())).await?,
            };
            let place = self.lock_in_order(pin, other).await;
            let free = self.db().relation(table.id).heap().with_page(pin.block, Page::free_space);
            self.read_lines(pin, false, 1);
            if free >= wanted {
                let invalidations = self.db().relation(table.id).invalidations;
                self.insert_targets.borrow_mut()[table.id.index()] =
                    Some((pin.block, invalidations));
                return Ok(place);
            }
            self.leave(place).await;
            Box::pin(self.record_free_space(table.id, pin.block, free)).await;
            target = self.ask_free_space_map(table.id, wanted, Some(pin.block));
        }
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
        let mut targets = self.insert_targets.borrow_mut();
        if targets.len() <= table.index() {
            targets.resize(table.index() + 1, None);
        }
        let remembered = targets[table.index()]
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

    /// A change to the map is a hint, and like any other may have to log an image of its page.
    pub async fn record_free_space(&self, table: RelationId, block: Block, free: u32) {
        let config = self.server.config;
        let must_log = {
            let db = &mut *self.db_mut();
            let changed = db.relations[table.index()].heap_mut().free_space.record(block, free);
            let due = changed
                .filter(|page| config.logs_hints && db.wal.is_unlogged_since_checkpoint(**page));
            due.map(|page| db.wal.mark_logged(page)).is_some()
        };
        if must_log {
            self.log(
                Some(table),
                &Record::new(Kind::ImageForHint, 0).changing(OTHER_FORK, 0, BLOCK_SIZE),
            )
            .await;
        }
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
        table: RelationId,
        wanted: u32,
        ring: Option<&mut Ring>,
    ) -> Result<Pin, SqlError> {
        let (tag, policy) = (Tag::Extend(table), self.features().bulk_extension);
        let mut spare =
            if policy == BulkExtension::OnePerWaiter { self.lock_waiters(tag).min(63) } else { 0 };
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
        let add_page = || self.db_mut().relation_mut(table).heap_mut().extend();
        let pin = self.pin_new(table, add_page(), ring).await;
        for _ in 0..spare {
            let extra = self.pin_new(table, add_page(), None).await;
            self.unpin(extra).await;
            self.record_free_space(table, extra.block, Page::default().free_space()).await;
        }
        if spare > 0 {
            self.db_mut().relation_mut(table).heap_mut().free_space.vacuum(pin.block);
        }
        self.release_lock(tag, LockMode::Exclusive).await;
        Ok(pin)
    }
}
