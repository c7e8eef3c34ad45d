//! Row locks, after `heap_lock_tuple` and the waiting that `heap_update` and `heap_delete` share.
//!
//! A row lock is written on the tuple, as its `xmax`; several holders make a multixact. To wait for
//! one is to wait for its holder's transaction. The first waiter takes the heavyweight lock on the
//! tuple before it does, and the others queue for that.

use pgsim_core::Soon;
use pgsim_workload::sql::{LockStrength, LockWait};

use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::buffer::Pin;
use crate::postgres::catalog::Table;
use crate::postgres::datum::SqlError;
use crate::postgres::heap::{Claims, Item, Page, Standing, flags};
use crate::postgres::ids::Tid;
use crate::postgres::locks::{LockMode, Tag};
use crate::postgres::lwlock::Held;
use crate::postgres::wal::record::{Kind, Record};
use crate::postgres::xact::Claim;

/// The main data of a record that locks or deletes a tuple.
pub(super) const XMAX_RECORD_BYTES: u32 = 8;

/// How an attempt to lock, update or delete a version ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt<T> {
    Done(T),
    /// This transaction has already changed it.
    SelfModified,
    /// A transaction that our snapshot does not see has updated it.
    Updated,
    Deleted,
    /// It is locked, and the caller said `SKIP LOCKED`.
    Skipped,
}

/// A version that is ours for the taking, on a page that is locked exclusively.
pub(super) struct Won<'m> {
    pub held: Held<'m>,
    /// The claims on it that are still in force.
    pub claims: Claims,
    pub queue_place: QueuePlace,
}

/// The tuple's heavyweight lock, if we had to take it.
#[must_use]
#[derive(Clone, Copy)]
pub(super) struct QueuePlace(Option<(Tag, LockMode)>);

/// What a backend wants of a version.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub strength: LockStrength,
    pub wait: LockWait,
    /// We came here by following an update, and wait for a further updater without queuing.
    pub following: bool,
}

impl<'m> Backend<'m> {
    /// Waits until the version is free or gone. Only a version that is won leaves a lock held.
    pub(super) async fn contend(
        &self,
        table: &Table,
        pin: Pin,
        offset: u16,
        wish: Wish,
    ) -> Result<Attempt<Won<'m>>, SqlError> {
        let tid = Tid { block: pin.block, offset };
        let mut queue_place = QueuePlace(None);
        let lost = loop {
            let held = self.lock_exclusive(pin).await;
            let standing = self.standing(pin, tid, wish.strength);
            self.read_lines(pin, false, 1);
            self.settle().await;
            if let Standing::Free(claims) = standing {
                return Ok(Attempt::Done(Won { held, claims, queue_place }));
            }
            self.unlock(held).await;
            match standing {
                Standing::Blocked { .. } if wish.wait == LockWait::NoWait => {
                    return Err(SqlError::lock_not_available(&table.name));
                }
                Standing::Blocked { .. } if wish.wait == LockWait::SkipLocked => {
                    break Attempt::Skipped;
                }
                Standing::Blocked { by, we_hold_it_too } => {
                    let queues = queue_place.0.is_none()
                        && !we_hold_it_too
                        && !(wish.following && by.changes);
                    if queues {
                        let (tag, mode) =
                            (Tag::Tuple(table.id, tid), tuple_lock_mode(wish.strength));
                        self.process().boxed(self.lock(tag, mode, true)).await?;
                        queue_place = QueuePlace(Some((tag, mode)));
                    }
                    self.process().boxed(self.wait_for_transaction(by.xid)).await?;
                }
                Standing::Gone(Some(_)) => break Attempt::Updated,
                Standing::Gone(None) => {
                    let item = self.db().relation(table.id).heap().item(tid);
                    if item.is_some_and(|item| item.has(flags::MOVED)) {
                        return Err(SqlError::serialization_failure());
                    }
                    break Attempt::Deleted;
                }
                Standing::SelfModified | Standing::Free(_) => break Attempt::SelfModified,
            }
        };
        self.leave_queue(queue_place).await;
        Ok(lost)
    }

    pub(super) fn standing(&self, pin: Pin, tid: Tid, wanted: LockStrength) -> Standing {
        self.on_page(pin, |heap, viewer| {
            let mut item = heap.item(tid).expect("our snapshot keeps the version");
            heap.examine(tid.block, &mut item, |item| viewer.standing(item, wanted))
        })
    }

    #[inline(always)]
    pub(super) fn leave_queue(&self, place: QueuePlace) -> impl Future<Output = ()> {
        Soon::unless(place.0.is_none(), move || {
            self.process().boxed(async move {
                if let Some((tag, mode)) = place.0 {
                    self.release_lock(tag, mode).await;
                }
            })
        })
    }

    /// Follows `compute_new_xmax_infomask`: makes `claims` the tuple's `xmax`.
    #[inline]
    pub(super) async fn set_xmax(&self, item: &mut Item, claims: &[Claim]) {
        item.flags &= !flags::XMAX_BITS;
        match claims {
            [] => item.flags |= flags::XMAX_INVALID,
            [claim] => (item.xmax, item.strength) = (claim.xid, claim.strength),
            _ => {
                item.xmax = Box::pin(self.multixact_of(claims)).await;
                item.flags |= flags::XMAX_IS_MULTI;
            }
        }
        if !claims.is_empty() && !claims.iter().any(|claim| claim.changes) {
            item.flags |= flags::XMAX_LOCK_ONLY;
        }
    }

    /// Adds our lock to a version whose page we hold exclusively, and logs it.
    pub(super) async fn write_lock(
        &self,
        pin: Pin,
        offset: u16,
        claims: Claims,
        ours: Claim,
        kind: Kind,
    ) {
        let tid = Tid { block: pin.block, offset };
        let mut item =
            self.db().relation(pin.relation).heap().item(tid).expect("the version is locked");
        let claims = with_claim(claims, ours);
        self.set_xmax(&mut item, &claims).await;
        if item.has(flags::XMAX_LOCK_ONLY) {
            item.flags &= !flags::HOT_UPDATED; // Any update that it had was rolled back.
            item.set_next(None);
        }
        let image = self.on_page(pin, |heap, _| {
            heap.put(pin.block, item);
            heap.clear_all_frozen(pin.block);
            heap.with_page(pin.block, Page::used)
        });
        self.wrote(pin);
        // Its last byte says whether it cleared the page's all-frozen bit.
        let bytes = XMAX_RECORD_BYTES - u32::from(!self.features().all_frozen_bit);
        let record = Record::new(kind, bytes).changing(pin.block, 0, image);
        self.log(Some(pin.relation), &self.with_cleared_bits(pin.relation, record)).await;
    }

    /// Follows `heapam_tuple_lock`. In READ COMMITTED it follows updates to the row's latest
    /// version, and the TID that it returns tells the caller whether to check that one afresh.
    pub async fn lock_row(
        &self,
        table: &Table,
        tid: Tid,
        strength: LockStrength,
        wait: LockWait,
    ) -> Result<Attempt<Tid>, SqlError> {
        let (mut tid, mut wish, mut kind) =
            (tid, Wish { strength, wait, following: false }, Kind::HeapLock);
        let mut locked = None;
        loop {
            let pin = self.pin(table.id, tid.block).await;
            self.work(Op::HeapLock);
            let attempt = self.contend(table, pin, tid.offset, wish).await?;
            let next = self.db().relation(table.id).heap().item(tid).and_then(|item| item.next());
            let outcome = match attempt {
                Attempt::Done(won) => {
                    // A key-share lock gets past an update that leaves the key alone, and then
                    // must cover the versions that follow too.
                    let has_successor = won.claims.iter().any(|claim| claim.changes);
                    let top = self.xact.borrow().top();
                    let suffices = |claim: &Claim| {
                        claim.strength >= strength
                            && self.db().transactions.belongs_to(claim.xid, top)
                    };
                    if !won.claims.iter().any(suffices) {
                        let ours = Claim { xid: self.xid().await, strength, changes: false };
                        self.write_lock(pin, tid.offset, won.claims, ours, kind).await;
                    }
                    self.unlock(won.held).await;
                    self.leave_queue(won.queue_place).await;
                    kind = Kind::HeapLockUpdated;
                    let first = *locked.get_or_insert(tid);
                    (!has_successor).then_some(Attempt::Done(first))
                }
                Attempt::Updated if !self.keeps_snapshot() => {
                    (locked, kind) = (None, Kind::HeapLock);
                    None
                }
                lost => Some(lost.without_value()),
            };
            self.unpin(pin).await;
            match (outcome, next) {
                (Some(outcome), _) => return Ok(outcome),
                (None, Some(next)) => (tid, wish.following) = (next, true),
                (None, None) => unreachable!("an updated version has a successor"),
            }
        }
    }
}

impl<T> Attempt<T> {
    /// The same failure, for an attempt at something else.
    pub fn without_value<U>(self) -> Attempt<U> {
        match self {
            Self::Done(_) => unreachable!("the attempt failed"),
            Self::SelfModified => Attempt::SelfModified,
            Self::Updated => Attempt::Updated,
            Self::Deleted => Attempt::Deleted,
            Self::Skipped => Attempt::Skipped,
        }
    }
}

/// A transaction that alone holds a row just strengthens its hold. Otherwise it joins the others.
#[inline]
pub(super) fn with_claim(mut claims: Claims, ours: Claim) -> Claims {
    match &mut claims[..] {
        [only] if only.xid == ours.xid => {
            *only = Claim { strength: only.strength.max(ours.strength), ..ours }
        }
        all if all.contains(&ours) => {}
        _ => claims.push(ours),
    }
    claims
}

fn tuple_lock_mode(strength: LockStrength) -> LockMode {
    match strength {
        LockStrength::KeyShare => LockMode::AccessShare,
        LockStrength::Share => LockMode::RowShare,
        LockStrength::NoKeyUpdate => LockMode::Exclusive,
        LockStrength::Update => LockMode::AccessExclusive,
    }
}
