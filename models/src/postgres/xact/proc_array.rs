//! The array of running backends and its lock, after `procarray.c` and `varsup.c`.
//!
//! A snapshot shares ProcArrayLock and reads every backend's entry. A transaction with an XID takes
//! the lock exclusively to leave; with `feature.procarray_group_clear` (from 9.6) it joins a
//! [group](super::group) if the lock is taken.
//!
//! What the reading costs depends on the [layout](super::entries). With
//! `feature.snapshot_scalability` a snapshot is also reused when no transaction has ended since the
//! last. A backend shows only so many subtransactions; [the rest](super::subtrans) overflow.

use std::cell::Cell;

use super::entries::Entries;
use super::group::{Group, Role};
use super::table::Snapshot;
use crate::accounts::{Op, Overhead, Tranche, WaitEvent};
use crate::hardware::{Line, Machine};
use crate::postgres::ids::Xid;
use crate::postgres::lwlock::{LwLock, Mode};
use crate::postgres::{Backend, Features};

/// What a backend shows of its subtransactions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subxids {
    #[default]
    None,
    Listed,
    /// It stays so until the top-level transaction ends.
    Overflowed,
}

pub struct ProcArray {
    lock: LwLock,
    xid_gen: LwLock,
    next_xid: Line,
    group: Group<(Vec<Xid>, bool)>,
    entries: Entries,
    /// How many backends show their subtransactions in each way.
    subxids: [Cell<i32>; 3],
}

impl ProcArray {
    pub fn new(features: &Features, machine: &Machine<'_>, connections: u32) -> Self {
        Self {
            lock: LwLock::new(Tranche::ProcArray),
            xid_gen: LwLock::new(Tranche::XidGen),
            next_xid: Line::default(),
            group: Group::default(),
            entries: Entries::new(features, machine, connections),
            subxids: Default::default(),
        }
    }

    /// Changes what the backend shows of its subtransactions.
    #[inline]
    pub fn show_subxids(&self, me: &Backend<'_>, shown: Subxids) {
        let before = std::mem::replace(&mut me.xact.borrow_mut().subxids, shown);
        self.subxids[before as usize].update(|count| count - 1);
        self.subxids[shown as usize].update(|count| count + 1);
    }

    #[inline]
    fn others_showing(&self, me: &Backend<'_>, shown: Subxids) -> u64 {
        match self.subxids[shown as usize].get() {
            0 => 0,
            all => all as u64 - u64::from(me.xact.borrow().subxids == shown),
        }
    }

    /// Reads every entry, and the lists of subtransactions, which are in their owners' `PGPROC`s.
    #[inline]
    fn scan(&self, me: &Backend<'_>, reads_lists: bool) {
        self.entries.scan(me);
        let lists = self.others_showing(me, Subxids::Listed);
        if lists > 0 && reads_lists {
            let fetching = me.machine.topology.far_transfer * lists;
            me.stall(
                Overhead::LineTransfer,
                fetching.scaled(1.0 / me.machine.profile.miss_overlap),
            );
        }
    }

    /// Follows `GetSnapshotData`, `times` times over, and returns the last.
    pub async fn snapshot(&self, me: &Backend<'_>, times: u32) -> Snapshot {
        for _ in 1..times {
            self.lock.share_for(me.locker(), || self.pay_for_snapshot(me)).await;
        }
        let held = self.lock.acquire(me.locker(), Mode::Shared).await;
        let snapshot = match self.pay_for_snapshot(me) {
            true => me.db_mut().transactions.overflowed_snapshot(),
            false => me.db_mut().transactions.snapshot(),
        };
        held.release(me.locker()).await;
        snapshot
    }

    /// Returns whether it overflows.
    #[inline(never)]
    fn pay_for_snapshot(&self, me: &Backend<'_>) -> bool {
        let (scalable, ends) = (me.features().snapshot_scalability, me.db().transactions.ends());
        let overflows = self.others_showing(me, Subxids::Overflowed) > 0;
        me.work(Op::Snapshot);
        let is_same = me.ends_at_last_snapshot.replace(ends) == ends;
        if !(is_same && scalable && me.features().snapshot_reuse) {
            self.scan(me, !overflows);
        }
        if !scalable {
            self.entries.write(me);
        }
        overflows
    }

    /// Clears the backend's xmin, for which no lock is needed.
    pub fn release_snapshot(&self, me: &Backend<'_>, snapshot: Snapshot) {
        me.db_mut().transactions.release(snapshot);
        if !me.features().snapshot_scalability {
            self.entries.write(me);
        }
    }

    /// What `GetOldestXmin` costs.
    pub async fn find_horizon(&self, me: &Backend<'_>) {
        let held = self.lock.share_ahead(me.locker()).await;
        self.scan(me, false);
        held.release(me.locker()).await;
    }

    /// What `TransactionIdIsInProgress` costs when it cannot tell without looking.
    pub async fn look_up(&self, me: &Backend<'_>, xid: Xid) {
        let held = self.lock.share_ahead(me.locker()).await;
        let may_have_ended = xid <= me.db().transactions.latest_ended();
        if may_have_ended {
            self.scan(me, true);
        }
        held.release(me.locker()).await;
        if may_have_ended && self.others_showing(me, Subxids::Overflowed) > 0 {
            Box::pin(look_among_overflowed(me, xid)).await;
        }
    }

    /// Follows `GetNewTransactionId`.
    pub async fn assign_xid(&self, me: &Backend<'_>, parent: Option<Xid>) -> Xid {
        let held = self.xid_gen.acquire(me.locker(), Mode::Exclusive).await;
        let next = me.db().transactions.next_xid();
        me.server.clog.extend(me, next).await;
        me.server.subtrans.extend(me, next).await;
        let xid = me.db_mut().transactions.assign(parent);
        me.work(Op::XidAssign);
        if me.clock_on() {
            me.write_line_ahead(&self.next_xid);
        }
        self.entries.write(me);
        held.release(me.locker()).await;
        xid
    }

    /// Follows `ProcArrayEndTransaction`: from here on, new snapshots see how `xids` ended.
    /// Subtransactions that are rolled back, as in `XidCacheRemoveRunningXids`, join no group.
    pub async fn end(&self, me: &Backend<'_>, xids: &[Xid], committed: bool) {
        let is_whole = me.xact.borrow().xids.is_empty();
        let held = if !(is_whole && me.features().procarray_group_clear) {
            self.lock.acquire(me.locker(), Mode::Exclusive).await
        } else if let Some(held) = self.lock.try_exclusive(me.locker()).await {
            held
        } else {
            return Box::pin(self.end_in_group(me, xids, committed)).await;
        };
        self.clear(me, xids, committed);
        held.release(me.locker()).await;
    }

    fn clear(&self, me: &Backend<'_>, xids: &[Xid], committed: bool) {
        me.db_mut().transactions.end(xids, committed);
        me.work(Op::XidClear);
        if me.clock_on() {
            me.write_line_ahead(&self.next_xid); // It shares its line with latestCompletedXid.
        }
        self.entries.write(me);
    }

    /// Follows `ProcArrayGroupClearXid`.
    async fn end_in_group(&self, me: &Backend<'_>, xids: &[Xid], committed: bool) {
        let Role::Leader = self.group.join(me, (xids.to_vec(), committed), |_| true).await else {
            me.sleep(WaitEvent::ProcArrayGroupUpdate, None).await;
            return;
        };
        let held = self.lock.acquire(me.locker(), Mode::Exclusive).await;
        let members = self.group.close(me).await;
        for member in &members {
            member.visit(me);
            self.clear(me, &member.request.0, member.request.1);
        }
        held.release(me.locker()).await;
        Group::dismiss(me, &members);
    }
}

/// The slow end of `TransactionIdIsInProgress`, for an XID that no entry shows. We take every
/// subtransaction for one.
async fn look_among_overflowed(me: &Backend<'_>, xid: Xid) {
    if me.db().transactions.top_of(xid) != Some(xid) {
        me.server.clog.look_up(me, xid).await;
        let (is_aborted, horizon) =
            (me.db().transactions.is_aborted(xid), me.xact.borrow().horizon);
        if !is_aborted {
            me.server.subtrans.climb(me, xid, horizon).await;
        }
    }
}
