//! Who can see a row version, and who may change it. Follows `heapam_visibility.c`.
//!
//! A tuple names the transactions that made it and removed it, but not how they ended. The first
//! reader to find that out from the commit log sets a hint bit, and spares everyone after it.

use pgsim_workload::sql::LockStrength;
use smallvec::SmallVec;

use super::page::flags::*;
use super::page::{Item, Pointer};
use crate::postgres::backend::{Debt, Debts};
use crate::postgres::ids::{Lsn, Tid, Xid};
use crate::postgres::xact::{Claim, Snapshot, Transactions};

pub type Claims = SmallVec<[Claim; 2]>;

/// What `HeapTupleSatisfiesVacuum` makes of a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Live,
    BeingInserted(Xid),
    BeingDeleted(Xid),
    /// Deleted by this transaction, which some snapshot may still not see.
    RecentlyDead(Xid),
    /// Deleted by this transaction, if it was ever there, and visible to nobody.
    Dead(Option<Xid>),
}

/// What `HeapTupleSatisfiesUpdate` and its callers make of a version that we want to lock or change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Ours for the taking. These claims, which may include our own, are still in force.
    Free(Claims),
    /// Our own transaction has already changed it.
    SelfModified,
    /// This claim is in the way.
    Blocked { by: Claim, we_hold_it_too: bool },
    /// A committed transaction deleted it, or replaced it by this version.
    Gone(Option<Tid>),
}

/// One backend's view of one page.
pub struct Viewer<'a> {
    pub transactions: &'a Transactions,
    /// Our own transaction, and its current command.
    pub top: Xid,
    pub command: u32,
    pub horizon: Xid,
    /// A commit up to here is durable, or will be before this page is written.
    pub safe_lsn: Lsn,
    pub debts: &'a mut Debts,
    pub set_hints: bool,
}

fn blocks(held: LockStrength, wanted: LockStrength) -> bool {
    use LockStrength::{KeyShare, Share, Update};
    match (held.min(wanted), held.max(wanted)) {
        (KeyShare, stronger) => stronger == Update,
        (Share, stronger) => stronger != Share,
        _ => true,
    }
}

impl Item {
    /// Whether its hints settle the matter for every snapshot from this `xmin` on: they see the
    /// version if it has `XMAX_INVALID`, and otherwise do not.
    #[inline]
    pub(super) fn is_settled(&self, xmin: Xid) -> bool {
        let xmax = self.flags & XMAX_BITS;
        let is_gone = (xmax == XMAX_COMMITTED) & (self.xmax < xmin);
        self.has(XMIN_COMMITTED) & (self.xmin < xmin) & ((xmax == XMAX_INVALID) | is_gone)
    }

    /// The transaction that updated or deleted the version, unless it is known not to have.
    #[inline]
    pub fn updater(&self, transactions: &Transactions) -> Option<Xid> {
        if self.has(XMAX_INVALID | XMAX_LOCK_ONLY) {
            None
        } else if self.has(XMAX_IS_MULTI) {
            let members = transactions.members(self.xmax);
            members.iter().find(|claim| claim.changes).map(|claim| claim.xid)
        } else {
            Some(self.xmax)
        }
    }
}

impl Viewer<'_> {
    #[inline]
    pub fn is_ours(&self, xid: Xid) -> bool {
        self.transactions.belongs_to(xid, self.top)
    }

    /// `TransactionIdIsInProgress`, which must search the proc array for a recent XID.
    fn is_running(&mut self, xid: Xid) -> bool {
        if xid >= self.horizon && xid != self.debts.last_looked_up {
            self.debts.owed.push(Debt::ProcArray(xid));
        }
        self.transactions.is_running(xid)
    }

    /// `XidInMVCCSnapshot`.
    #[inline]
    fn was_running(&mut self, xid: Xid, snapshot: Snapshot) -> bool {
        if snapshot.needs_parent_of(xid) {
            self.debts.owed.push(Debt::Subtrans { xid, xmin: snapshot.xmin });
        }
        self.transactions.was_running(xid, snapshot)
    }

    /// Runs up the cost of reading the version's multixact, if it has one that may still matter.
    #[inline]
    fn open_multixact(&mut self, item: &Item) {
        if item.flags & (XMAX_IS_MULTI | XMAX_INVALID) == XMAX_IS_MULTI {
            let matters = |claim: &Claim| claim.changes || claim.xid >= self.horizon;
            if self.transactions.members(item.xmax).iter().any(matters) {
                self.debts.owed.push(Debt::MultiXact(item.xmax));
            }
        }
    }

    /// `TransactionIdDidCommit`, for a transaction that has ended.
    fn did_commit(&mut self, xid: Xid) -> bool {
        if std::mem::replace(&mut self.debts.last_looked_up, xid) != xid {
            self.debts.owed.push(Debt::Clog(xid));
        }
        !self.transactions.is_aborted(xid)
    }

    /// Looks `xid` up and leaves the answer on the tuple. As in `SetHintBits`, a commit that might
    /// yet be lost in a crash leaves none.
    fn resolve(&mut self, item: &mut Item, xid: Xid, if_committed: u16, if_aborted: u16) -> bool {
        let committed = self.did_commit(xid);
        if !committed || self.transactions.commit_lsn(xid) <= self.safe_lsn {
            item.flags |= if committed { if_committed } else { if_aborted };
            self.set_hints = true;
        }
        committed
    }

    #[inline]
    pub fn updater(&self, item: &Item) -> Option<Xid> {
        item.updater(self.transactions)
    }

    /// Whether `updater`, which has ended, committed. A multixact takes no hint.
    fn updater_committed(&mut self, item: &mut Item, updater: Xid) -> bool {
        if item.has(XMAX_IS_MULTI) {
            return self.did_commit(updater);
        }
        item.has(XMAX_COMMITTED) || self.resolve(item, updater, XMAX_COMMITTED, XMAX_INVALID)
    }

    /// Follows `HeapTupleSatisfiesMVCC`.
    #[inline]
    pub fn sees(&mut self, item: &mut Item, snapshot: Snapshot) -> bool {
        let is_inserted = if item.has(XMIN_COMMITTED) {
            item.xmin < snapshot.xmin
                || item.has(XMIN_FROZEN)
                || !self.was_running(item.xmin, snapshot)
        } else if item.has(XMIN_ABORTED) {
            false
        } else if self.is_ours(item.xmin) {
            item.command < self.command || self.updater(item).is_some_and(|xid| self.is_ours(xid))
        } else {
            !self.was_running(item.xmin, snapshot)
                && self.resolve(item, item.xmin, XMIN_COMMITTED, XMIN_ABORTED)
        };
        if !is_inserted {
            return false;
        }
        let Some(updater) = self.updater(item) else { return true };
        self.open_multixact(item);
        if self.is_ours(updater) {
            return item.command >= self.command;
        }
        self.was_running(updater, snapshot) || !self.updater_committed(item, updater)
    }

    /// Whether its hints show a HOT update that was committed before the snapshot. [`sees`](Self::sees)
    /// would then find the version invisible, at no cost.
    #[inline]
    pub(super) fn saw_replaced(&self, item: &Item, snapshot: Snapshot) -> bool {
        const REPLACED: u16 = XMIN_COMMITTED | XMAX_COMMITTED | HOT_UPDATED;
        item.pointer == Pointer::Normal
            && item.flags & (REPLACED | XMIN_ABORTED | XMAX_BITS) == REPLACED
            && !snapshot.has_overflowed()
            && !self.transactions.ended_after(item.xmax, snapshot)
    }

    /// Whether one of the version's transactions has ended, and left no hint on it yet.
    #[inline]
    pub(super) fn lacks_hint(&self, item: &Item) -> bool {
        let has_ended = |xid: Xid| !self.transactions.is_running(xid);
        !item.has(XMIN_COMMITTED | XMIN_ABORTED) && has_ended(item.xmin)
            || item.flags & XMAX_BITS == 0 && has_ended(item.xmax)
    }

    /// Follows `HeapTupleSatisfiesVacuum`.
    #[inline]
    pub fn fate(&mut self, item: &mut Item) -> Fate {
        if !item.has(XMIN_COMMITTED) {
            if item.has(XMIN_ABORTED) {
                return Fate::Dead(None);
            } else if self.is_ours(item.xmin) {
                let deleter = self.updater(item).filter(|xid| self.is_ours(*xid));
                return deleter.map_or(Fate::BeingInserted(item.xmin), Fate::BeingDeleted);
            } else if self.is_running(item.xmin) {
                return Fate::BeingInserted(item.xmin);
            } else if !self.resolve(item, item.xmin, XMIN_COMMITTED, XMIN_ABORTED) {
                return Fate::Dead(None);
            }
        }
        self.open_multixact(item);
        let Some(updater) = self.updater(item) else {
            self.forget_finished_locker(item);
            return Fate::Live;
        };
        if !item.has(XMAX_COMMITTED) && (self.is_ours(updater) || self.is_running(updater)) {
            Fate::BeingDeleted(updater)
        } else if !self.updater_committed(item, updater) {
            Fate::Live
        } else if updater < self.horizon {
            Fate::Dead(Some(updater))
        } else {
            Fate::RecentlyDead(updater)
        }
    }

    #[inline]
    fn forget_finished_locker(&mut self, item: &mut Item) {
        if !item.has(XMAX_INVALID)
            && !self
                .claims(item)
                .iter()
                .any(|claim| self.is_ours(claim.xid) || self.is_running(claim.xid))
        {
            item.flags |= XMAX_INVALID;
            self.set_hints = true;
        }
    }

    /// Follows `HeapTupleIsSurelyDead`, which goes by hints alone.
    #[inline]
    pub fn is_surely_dead(&self, item: &Item) -> bool {
        if !item.has(XMIN_COMMITTED) {
            return item.has(XMIN_ABORTED);
        }
        item.flags & XMAX_BITS == XMAX_COMMITTED && item.xmax < self.horizon
    }

    /// Every claim that `xmax` records, in force or not.
    pub fn claims(&self, item: &Item) -> Claims {
        if item.has(XMAX_INVALID) {
            Claims::new()
        } else if item.has(XMAX_IS_MULTI) {
            self.transactions.members(item.xmax).into()
        } else {
            Claims::from_slice(&[Claim {
                xid: item.xmax,
                strength: item.strength,
                changes: !item.has(XMAX_LOCK_ONLY),
            }])
        }
    }

    /// Whether we can have a version, which we can see or have followed an update to, as strongly
    /// as `wanted`.
    pub fn standing(&mut self, item: &mut Item, wanted: LockStrength) -> Standing {
        self.open_multixact(item);
        let mut in_force = Claims::new();
        let mut blocker = None;
        for claim in self.claims(item) {
            if self.is_ours(claim.xid) {
                if claim.changes {
                    return Standing::SelfModified;
                }
            } else if !item.has(XMAX_COMMITTED) && self.is_running(claim.xid) {
                blocker = blocker.or(Some(claim).filter(|claim| blocks(claim.strength, wanted)));
            } else if !claim.changes || !self.updater_committed(item, claim.xid) {
                continue;
            } else if blocks(claim.strength, wanted) {
                return Standing::Gone(item.next());
            }
            in_force.push(claim);
        }
        match blocker {
            Some(by) => Standing::Blocked {
                by,
                we_hold_it_too: in_force.iter().any(|claim| self.is_ours(claim.xid)),
            },
            None => Standing::Free(in_force),
        }
    }
}
