//! `heap_insert`, `heap_update` and `heap_delete`. Index entries are the executor's business.
//!
//! An update writes a whole new version. It is HOT, and needs no index entries, when that version
//! fits on the old one's page and no indexed column has changed. When it does not fit, or TOAST has
//! work to do, the old version is locked, and that is logged, while its page is let go.
//! With the [WARM](warm) patch, some updates that change indexed columns stay in their chain too.

use pgsim_workload::sql::{LockStrength, LockWait};

use super::claim::{Attempt, Wish, XMAX_RECORD_BYTES, with_claim};
use super::{BulkInsert, warm};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::buffer::Pin;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::datum::{SqlError, Value, layout};
use crate::postgres::features::WalDelta;
use crate::postgres::heap::{Claims, Item, Page, Standing, flags};
use crate::postgres::ids::{Tid, max_align};
use crate::postgres::toast::{self, Forms, Tuple};
use crate::postgres::wal::delta;
use crate::postgres::wal::record::{Kind, Record};
use crate::postgres::xact::Claim;

const INSERT_RECORD_BYTES: u32 = 3;
const UPDATE_RECORD_BYTES: u32 = 14;
const CONFIRM_RECORD_BYTES: u32 = 2;
/// A record has 5 bytes in place of the 23 of a tuple's fixed header.
const HEADER_BYTES_SAVED: u32 = 23 - 5;
/// The prices of an insert and of an update cover the copying of a tuple this long.
const SMALL_TUPLE: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewVersion {
    pub tid: Tid,
    pub reach: Reach,
}

/// How the indexes get to a new version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Each needs an entry for it.
    Direct,
    /// By the entries that they have.
    Hot,
    /// Those whose keys it changes need another entry for the root of its chain.
    Warm { root: Tid },
}

/// An update that has won its row.
struct Update<'a> {
    table: &'a Table,
    old_pin: Pin,
    old_offset: u16,
    old: &'a [Value],
    old_forms: Forms,
    new: &'a [Value],
    tuple: Tuple,
    ours: Claim,
    keeps_indexed_columns: bool,
    may_be_warm: bool,
}

impl Update<'_> {
    fn old_tid(&self) -> Tid {
        Tid { block: self.old_pin.block, offset: self.old_offset }
    }
}

/// A tuple that is alone on its page lets replay start the page afresh, without an image.
#[inline(always)]
fn with_new_tuple(record: Record, tid: Tid, data: u32, page: &Page) -> Record {
    if page.line_pointers > 1 {
        return record.changing(tid.block, data, page.used());
    }
    let kind =
        if record.kind == Kind::HeapInsert { Kind::HeapInsertInit } else { Kind::HeapUpdateInit };
    Record { kind, ..record }.initialising(tid.block, data)
}

impl Backend<'_> {
    pub async fn insert_row(
        &self,
        table: &Table,
        row: &[Value],
        bulk: Option<&mut BulkInsert>,
    ) -> Result<Tid, SqlError> {
        let mut tuple = Tuple::plain(table, row);
        if tuple.is_wide() {
            tuple = Box::pin(self.toast(table, row, tuple, &None, true)).await?;
        }
        self.insert_tuple(table, row, tuple, bulk).await
    }

    /// Inserts a row that TOAST has finished with.
    #[inline]
    pub async fn insert_tuple(
        &self,
        table: &Table,
        row: &[Value],
        Tuple { length, forms }: Tuple,
        bulk: Option<&mut BulkInsert>,
    ) -> Result<Tid, SqlError> {
        let xid = self.xid().await;
        self.work_part(Op::HeapInsert, 0.5, 1);
        self.copy_tuple(length);
        let place = self.find_room(table, length, None, bulk).await?;
        let block = place.pin.block;
        let (tid, record) = self.on_page(place.pin, |heap, viewer| {
            let item = heap.add(block, row, None, length, xid, viewer.command);
            heap.set_forms(&item, &forms);
            let tid = Tid { block, offset: item.offset };
            let record = Record::new(Kind::HeapInsert, INSERT_RECORD_BYTES);
            (tid, with_new_tuple(record, tid, length - HEADER_BYTES_SAVED, heap.page_mut(block)))
        });
        self.work_part(Op::HeapInsert, 0.5, 0);
        self.wrote(place.pin);
        self.log(Some(table.id), &self.with_cleared_bits(table.id, record)).await;
        self.leave(place).await;
        self.db_mut().relation_mut(table.id).count_inserts(1);
        self.tally_change(table.id, xid, 1);
        self.server.count_row();
        Ok(tid)
    }

    #[inline]
    fn copy_tuple(&self, length: u32) {
        let rest = length.saturating_sub(SMALL_TUPLE);
        self.work_part(Op::TupleKilobyte, f64::from(rest) / 1024.0, (rest / 1024).into());
    }

    /// Follows `heap_finish_speculative`: `ON CONFLICT` found no conflict for the row it inserted.
    pub async fn confirm_insert(&self, table: &Table, tid: Tid) {
        let pin = self.pin(table.id, tid.block).await;
        let held = self.lock_exclusive(pin).await;
        let image = self.db().relation(table.id).heap().with_page(tid.block, Page::used);
        self.log(
            Some(table.id),
            &Record::new(Kind::HeapConfirm, CONFIRM_RECORD_BYTES).changing(tid.block, 0, image),
        )
        .await;
        self.unlock(held).await;
        self.unpin(pin).await;
    }

    /// Follows `heap_abort_speculative`: the row lost its race, and is dead to everyone at once.
    pub async fn abort_insert(&self, table: &Table, tid: Tid) -> Result<(), SqlError> {
        let forms = self.forms_of(table, tid);
        let pin = self.pin(table.id, tid.block).await;
        let held = self.lock_exclusive(pin).await;
        let image = self.on_page(pin, |heap, _| {
            let item = heap.item(tid).expect("the row is ours");
            heap.put(tid.block, Item { flags: item.flags | flags::XMIN_ABORTED, ..item });
            heap.page_mut(tid.block).set_prunable(item.xmin);
            heap.with_page(tid.block, Page::used)
        });
        self.work(Op::HeapDelete);
        self.wrote(pin);
        let record = Record::new(Kind::HeapDelete, XMAX_RECORD_BYTES);
        self.log(Some(table.id), &record.changing(tid.block, 0, image)).await;
        self.unlock(held).await;
        self.unpin(pin).await;
        self.db_mut().relation_mut(table.id).count_delete();
        Box::pin(self.delete_toasted(table, &forms)).await
    }

    pub async fn delete_row(&self, table: &Table, tid: Tid) -> Result<Attempt<()>, SqlError> {
        let (forms, attempt) = (self.forms_of(table, tid), self.delete_tuple(table, tid).await?);
        if forms.is_some() && attempt == Attempt::Done(()) {
            Box::pin(self.delete_toasted(table, &forms)).await?;
        }
        Ok(attempt)
    }

    /// Says of a version that we have just deleted that its row lives on in another partition.
    pub fn mark_moved(&self, table: &Table, tid: Tid) {
        let mut db = self.db_mut();
        let heap = db.relation_mut(table.id).heap_mut();
        let item = heap.item(tid).expect("the version is ours");
        heap.put(tid.block, Item { flags: item.flags | flags::MOVED, ..item });
    }

    /// Deletes a version, but not its values that are out of line.
    #[inline]
    pub async fn delete_tuple(&self, table: &Table, tid: Tid) -> Result<Attempt<()>, SqlError> {
        let ours = Claim { xid: self.xid().await, strength: LockStrength::Update, changes: true };
        let pin = self.pin(table.id, tid.block).await;
        let wish = Wish { strength: ours.strength, wait: LockWait::Block, following: false };
        let attempt = match self.contend(table, pin, tid.offset, wish).await? {
            Attempt::Done(won) => {
                self.work(Op::HeapDelete);
                let image = self.retire(pin, tid.offset, won.claims, ours, None).await;
                let record =
                    Record::new(Kind::HeapDelete, XMAX_RECORD_BYTES).changing(tid.block, 0, image);
                self.log(Some(table.id), &self.with_cleared_bits(table.id, record)).await;
                self.unlock(won.held).await;
                self.leave_queue(won.queue_place).await;
                self.db_mut().relation_mut(table.id).count_delete();
                self.tally_change(table.id, ours.xid, -1);
                self.server.count_row();
                Attempt::Done(())
            }
            lost => lost.without_value(),
        };
        self.unpin(pin).await;
        Ok(attempt)
    }

    /// Marks a version as deleted, or as replaced by `successor`. The caller holds its page
    /// exclusively. Returns the length of the page's image.
    async fn retire(
        &self,
        pin: Pin,
        offset: u16,
        claims: Claims,
        ours: Claim,
        successor: Option<NewVersion>,
    ) -> u32 {
        let tid = Tid { block: pin.block, offset };
        let mut item =
            self.db().relation(pin.relation).heap().item(tid).expect("the version is ours");
        self.set_xmax(&mut item, &with_claim(claims, ours)).await;
        item.set_next(successor.map(|new| new.tid));
        item.command = self.xact.borrow().command;
        item.flags &= !(flags::HOT_UPDATED | flags::MOVED);
        if successor.is_some_and(|new| new.reach != Reach::Direct) {
            item.flags |= flags::HOT_UPDATED;
        }
        self.wrote(pin);
        let mut db = self.db_mut();
        let heap = db.relation_mut(pin.relation).heap_mut();
        heap.put(pin.block, item);
        heap.clear_all_visible(pin.block);
        let page = heap.page_mut(pin.block);
        page.set_prunable(ours.xid);
        page.is_full |= successor.is_some_and(|new| new.tid.block != pin.block);
        page.used()
    }

    /// `old` is the version at `tid`. After [`Attempt::Updated`], READ COMMITTED goes on with
    /// [`lock_row`](Self::lock_row) and works the new row out again.
    pub async fn update_row(
        &self,
        table: &Table,
        tid: Tid,
        old: &[Value],
        new: &[Value],
    ) -> Result<Attempt<NewVersion>, SqlError> {
        let is_changed = |index: &&Index| index.is_changed(old, new);
        let keeps_indexed_columns = !table.indexes.iter().any(|index| is_changed(&index));
        let changes_key =
            !keeps_indexed_columns && table.indexes.iter().filter(is_changed).any(Index::is_key);
        let strength = if changes_key { LockStrength::Update } else { LockStrength::NoKeyUpdate };
        let ours = Claim { xid: self.xid().await, strength, changes: true };
        let old_forms = self.forms_of(table, tid);
        let is_kept = |it: usize| old[it].is_clone_of(&new[it]);
        let tuple = Tuple::updated(table, new, &old_forms, is_kept);
        let needs_toast = tuple.is_wide() || toast::external_ids(&old_forms).next().is_some();
        self.work_part(Op::HeapUpdate, 0.5, 1);
        let old_pin = self.pin(table.id, tid.block).await;
        let won = match self
            .contend(
                table,
                old_pin,
                tid.offset,
                Wish { strength, wait: LockWait::Block, following: false },
            )
            .await?
        {
            Attempt::Done(won) => won,
            lost => {
                self.unpin(old_pin).await;
                return Ok(lost.without_value());
            }
        };
        self.work_part(Op::HeapUpdate, 0.5, 0);
        let may_be_warm = !keeps_indexed_columns
            && self.features().warm
            && warm::is_eligible(table, old, &old_forms, new);
        let mut update = Update {
            table,
            old_pin,
            old_offset: tid.offset,
            old,
            old_forms,
            new,
            tuple,
            ours,
            keeps_indexed_columns,
            may_be_warm,
        };
        let free = self.db().relation(table.id).heap().with_page(tid.block, Page::free_space);
        let version = if !needs_toast && max_align(update.tuple.length) <= free {
            let version = self.replace(&update, old_pin, won.claims).await;
            self.unlock(won.held).await;
            version
        } else {
            let inherited = won.claims.clone();
            Box::pin(self.write_lock(
                old_pin,
                tid.offset,
                won.claims,
                Claim { changes: false, ..ours },
                Kind::HeapLock,
            ))
            .await;
            self.unlock(won.held).await;
            if needs_toast {
                let toasting = self.toast(table, new, update.tuple, &update.old_forms, true);
                update.tuple = Box::pin(toasting).await?;
            }
            Box::pin(self.replace_later(&update, inherited)).await?
        };
        self.unpin(old_pin).await;
        self.leave_queue(won.queue_place).await;

        self.server.count_row();
        let db = &mut *self.db_mut();
        db.relation_mut(table.id).count_update();
        self.tally_change(table.id, ours.xid, 0);
        if matches!(version.reach, Reach::Warm { .. }) {
            db.relation_mut(table.id).count_warm_update();
        }
        let (counters, is_hot) =
            (&mut db.relation_mut(table.id).counters, version.reach == Reach::Hot);
        counters.n_tup_hot_upd += u64::from(is_hot);
        counters.updates_without_room += u64::from(keeps_indexed_columns && !is_hot);
        if !keeps_indexed_columns {
            table
                .indexes
                .iter()
                .filter(is_changed)
                .for_each(|index| db.relation_mut(index.id).counters.updates_of_key += 1);
        }
        Ok(Attempt::Done(version))
    }

    /// `inherited` are the claims that the old version had before we locked it.
    async fn replace_later(
        &self,
        update: &Update<'_>,
        mut inherited: Claims,
    ) -> Result<NewVersion, SqlError> {
        let (length, old_pin) = (update.tuple.length, update.old_pin);
        let place = match self.room_beside(old_pin, length).await {
            Some(place) => place,
            None => self.find_room(update.table, length, Some(old_pin), None).await?,
        };
        let Standing::Free(mut claims) =
            self.standing(update.old_pin, update.old_tid(), update.ours.strength)
        else {
            unreachable!("the version is locked against anyone who could be in our way");
        };
        // Key-share lockers may have come meanwhile. Our own lock was only for this interval.
        claims.retain(|claim| claim.xid != update.ours.xid);
        inherited.retain(|claim| claim.xid == update.ours.xid);
        inherited.extend(claims);
        self.settle().await;
        let version = self.replace(update, place.pin, inherited).await;
        self.leave(place).await;
        Ok(version)
    }

    /// Writes the new version on `pin`'s page and logs the update. The caller holds that page and
    /// the old one exclusively.
    async fn replace(&self, update: &Update<'_>, pin: Pin, claims: Claims) -> NewVersion {
        let is_same_page = pin.block == update.old_pin.block;
        let (reach, chain_flags) =
            if is_same_page { self.join_chain(update) } else { (Reach::Direct, 0) };
        let command = self.xact.borrow().command;
        let mut item = self.db_mut().relation_mut(pin.relation).heap_mut().add(
            pin.block,
            update.new,
            Some((update.old_tid(), update.old)),
            update.tuple.length,
            update.ours.xid,
            command,
        );
        self.db_mut().relation_mut(pin.relation).heap_mut().set_forms(&item, &update.tuple.forms);
        item.flags |= chain_flags;
        if !claims.is_empty() {
            self.inherit_locks(&mut item, claims.clone()).await;
        }
        self.db_mut().relation_mut(pin.relation).heap_mut().put(pin.block, item);
        self.copy_tuple(update.tuple.length);
        self.read_lines(pin, false, 1);
        self.wrote(pin);
        let version = NewVersion { tid: Tid { block: pin.block, offset: item.offset }, reach };
        let old_image = self
            .retire(update.old_pin, update.old_offset, claims, update.ours, Some(version))
            .await;

        let data = update.tuple.length
            - HEADER_BYTES_SAVED
            - if is_same_page { self.bytes_saved_by_delta(update) } else { 0 };
        let record = Record::new(
            if reach == Reach::Direct { Kind::HeapUpdate } else { Kind::HeapHotUpdate },
            UPDATE_RECORD_BYTES,
        );
        let mut record = with_new_tuple(
            record,
            version.tid,
            data,
            self.db_mut().relation_mut(pin.relation).heap_mut().page_mut(pin.block),
        );
        if !is_same_page {
            record = record.changing(update.old_pin.block, 0, old_image);
        }
        self.log(Some(pin.relation), &self.with_cleared_bits(pin.relation, record)).await;
        version
    }

    /// For a new version on the old one's page: whether it stays in the chain, and its flags.
    #[inline]
    fn join_chain(&self, update: &Update<'_>) -> (Reach, u16) {
        const WARM_BITS: u16 = flags::WARM_CHAIN | flags::AFTER_WARM;
        let (db, pin) = (&mut *self.db_mut(), update.old_pin);
        let heap = db.relations[pin.relation.index()].heap_mut();
        let old = update.old_tid();
        let marks = self.features().warm.then(|| heap.item(old)).flatten();
        let marks = marks.map_or(0, |item| item.flags & WARM_BITS);
        if update.keeps_indexed_columns {
            (Reach::Hot, flags::HEAP_ONLY | marks)
        } else if update.may_be_warm && marks == 0 {
            let root = heap.begin_warm_chain(old, &db.transactions);
            (Reach::Warm { root }, flags::HEAP_ONLY | WARM_BITS)
        } else {
            (Reach::Direct, 0)
        }
    }

    /// Whoever had the old version locked has the new one locked. A lone locker keeps only a
    /// key-share lock, which is all that an update can leave in force.
    async fn inherit_locks(&self, item: &mut Item, mut lockers: Claims) {
        if let [only] = &mut lockers[..] {
            only.strength = LockStrength::KeyShare;
        }
        self.set_xmax(item, &lockers).await;
    }

    /// Follows `log_heap_update`. The caller holds the page exclusively.
    fn bytes_saved_by_delta(&self, update: &Update<'_>) -> u32 {
        let encode: fn(&Self, &[u8], &[u8]) -> delta::Delta = match self.features().wal_delta {
            WalDelta::None => return 0,
            WalDelta::PrefixSuffix => |_, old, new| delta::prefix_suffix(old, new),
            WalDelta::Pgrb => {
                |me, old, new| delta::pgrb(old, new, &mut me.delta_branches.borrow_mut())
            }
        };
        let opts_out = |(name, value): &(String, String)| name == "wal_delta" && value == "false";
        if update.table.options.iter().any(opts_out)
            || !self.logs_data(update.table.id, update.old_pin.block)
        {
            return 0;
        }
        let old_columns = self
            .db()
            .relation(update.table.id)
            .heap()
            .item(update.old_tid())
            .map_or(0, |item| item.columns.into());
        let [old, new] = &mut *self.server.scratch.tuple_bytes.borrow_mut();
        let (types, old_row) = (&update.table.types, &update.old[..old_columns]);
        layout::encode_toasted(&types[..old_columns], old_row, update.old_forms.as_deref(), old);
        layout::encode_toasted(types, update.new, update.tuple.forms.as_deref(), new);
        let delta = encode(self, old, new);
        self.pay_for_delta(delta);
        delta.saved as u32
    }
}
