//! Which transactions are running, how the others ended, and what each snapshot may see.
//!
//! PostgreSQL copies the running XIDs into each snapshot. We number transactions as they end and
//! let a snapshot remember the count, which gives the same answers in constant time. What the copy
//! costs is charged in [`proc_array`](super::proc_array).

use std::collections::VecDeque;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use pgsim_workload::sql::LockStrength;

use crate::postgres::ids::{Lsn, Xid};

const RUNNING: u32 = u32::MAX;
/// The commit log keeps one commit position for this many transactions.
const XIDS_PER_COMMIT_LSN: u32 = 32;
const END_CLASSES: usize = 1024;

#[derive(Clone, Copy)]
struct Entry {
    /// The top-level transaction that it belongs to, perhaps itself.
    top: Xid,
    /// Invalid for a top-level transaction.
    parent: Xid,
    /// Snapshots whose xmin this is.
    snapshots: u32,
}

const UNASSIGNED: Entry = Entry { top: Xid::INVALID, parent: Xid::INVALID, snapshots: 0 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot {
    ends_seen: u32,
    /// The oldest transaction that was running.
    pub xmin: Xid,
    /// Its xmax if it could not list every subtransaction, and otherwise invalid.
    overflowed_until: Xid,
}

impl Snapshot {
    #[inline]
    pub fn has_overflowed(self) -> bool {
        self.overflowed_until.is_valid()
    }

    /// Whether the real snapshot could not tell about `xid` without finding its top-level parent.
    #[inline]
    pub fn needs_parent_of(self, xid: Xid) -> bool {
        xid < self.overflowed_until && xid >= self.xmin
    }
}

/// One transaction's hold on a row version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub xid: Xid,
    pub strength: LockStrength,
    /// It updated or deleted the version, and did not just lock it.
    pub changes: bool,
}

#[derive(Clone)]
pub struct Transactions {
    /// The oldest XID that is running or is some snapshot's xmin.
    horizon: Xid,
    oldest_running: Xid,
    /// From `horizon` up to and including the next XID to be assigned.
    recent: VecDeque<Entry>,
    /// For each of those, how many transactions had ended once it had. Every recent row version asks
    /// for this, so it is kept apart, and dense.
    ended: VecDeque<u32>,
    /// The greatest of those that has been, by XID modulo its length. This stays in our CPU's caches.
    latest_ends: Box<[u32; END_CLASSES]>,
    ends: u32,
    latest_ended: Xid,
    aborted: FixedBitSet,
    commit_lsns: Vec<Lsn>,
    /// Multixact `n`'s members are `multi_members[multi_starts[n]..multi_starts[n + 1]]`.
    multi_starts: Vec<u32>,
    multi_members: Vec<Claim>,
}

impl Default for Transactions {
    fn default() -> Self {
        Self {
            horizon: Xid::FIRST,
            oldest_running: Xid::FIRST,
            recent: VecDeque::from([UNASSIGNED]),
            ended: VecDeque::from([RUNNING]),
            latest_ends: Box::new([0; END_CLASSES]),
            ends: 0,
            latest_ended: Xid::INVALID,
            aborted: FixedBitSet::new(),
            commit_lsns: Vec::new(),
            multi_starts: vec![0],
            multi_members: Vec::new(),
        }
    }
}

impl Transactions {
    #[inline]
    fn entry(&self, xid: Xid) -> Option<&Entry> {
        self.recent.get(xid.0.checked_sub(self.horizon.0)? as usize)
    }

    #[inline]
    fn ended(&self, xid: Xid) -> Option<u32> {
        self.ended.get(xid.0.checked_sub(self.horizon.0)? as usize).copied()
    }

    fn entry_mut(&mut self, xid: Xid) -> &mut Entry {
        &mut self.recent[(xid.0 - self.horizon.0) as usize]
    }

    pub fn next_xid(&self) -> Xid {
        Xid(self.horizon.0 + self.recent.len() as u32 - 1)
    }

    /// Versions that were deleted by a committed transaction before this are dead to everyone.
    #[inline]
    pub fn horizon(&self) -> Xid {
        self.horizon
    }

    /// How many transactions have ended. Two snapshots with the same count see the same.
    pub fn ends(&self) -> u64 {
        self.ends.into()
    }

    /// `latestCompletedXid`: every later one is running.
    #[inline]
    pub fn latest_ended(&self) -> Xid {
        self.latest_ended
    }

    /// Starts a transaction, or a subtransaction of `parent`.
    pub fn assign(&mut self, parent: Option<Xid>) -> Xid {
        let xid = self.next_xid();
        assert!(xid.0 < u32::MAX, "XID wraparound is not modelled");
        let top = parent.map_or(xid, |parent| self.entry_mut(parent).top);
        let entry = self.entry_mut(xid);
        (entry.top, entry.parent) = (top, parent.unwrap_or_default());
        self.recent.push_back(UNASSIGNED);
        self.ended.push_back(RUNNING);
        xid
    }

    /// Ends `xids` at one stroke.
    pub fn end(&mut self, xids: &[Xid], committed: bool) {
        self.ends += 1;
        for &xid in xids {
            self.ended[(xid.0 - self.horizon.0) as usize] = self.ends;
            self.latest_ends[xid.0 as usize % END_CLASSES] = self.ends;
            self.latest_ended = self.latest_ended.max(xid);
            if !committed {
                self.aborted.grow_and_insert(xid.0 as usize);
            }
        }
        while self.ended(self.oldest_running).is_some_and(|ended| ended != RUNNING) {
            self.oldest_running.0 += 1;
        }
        self.advance_horizon();
    }

    fn advance_horizon(&mut self) {
        while self.horizon < self.oldest_running && self.recent[0].snapshots == 0 {
            self.recent.pop_front();
            self.ended.pop_front();
            self.horizon.0 += 1;
        }
    }

    /// The snapshot holds the horizon back until it is [released](Self::release).
    pub fn snapshot(&mut self) -> Snapshot {
        self.entry_mut(self.oldest_running).snapshots += 1;
        Snapshot { ends_seen: self.ends, xmin: self.oldest_running, overflowed_until: Xid::INVALID }
    }

    /// A snapshot that was taken while some transaction had more subtransactions than it can show.
    pub fn overflowed_snapshot(&mut self) -> Snapshot {
        Snapshot { overflowed_until: Xid(self.latest_ended.0 + 1), ..self.snapshot() }
    }

    pub fn release(&mut self, snapshot: Snapshot) {
        self.entry_mut(snapshot.xmin).snapshots -= 1;
        self.advance_horizon();
    }

    #[inline]
    pub fn is_running(&self, xid: Xid) -> bool {
        self.ended(xid) == Some(RUNNING)
    }

    /// For one that has ended: [`was_running`](Self::was_running), mostly without a look at `ended`.
    #[inline]
    pub fn ended_after(&self, xid: Xid, snapshot: Snapshot) -> bool {
        self.latest_ends[xid.0 as usize % END_CLASSES] > snapshot.ends_seen
            && self.was_running(xid, snapshot)
    }

    /// `XidInMVCCSnapshot`: whether `xid` had yet to end when `snapshot` was taken.
    #[inline]
    pub fn was_running(&self, xid: Xid, snapshot: Snapshot) -> bool {
        xid >= snapshot.xmin && self.ended(xid).is_some_and(|ended| ended > snapshot.ends_seen)
    }

    /// Whether `xid` is the running transaction `top`, or a subtransaction of it still in force.
    #[inline]
    pub fn belongs_to(&self, xid: Xid, top: Xid) -> bool {
        top.is_valid() && xid >= top && self.top_of(xid) == Some(top)
    }

    /// The top-level transaction of a running `xid`.
    #[inline]
    pub fn top_of(&self, xid: Xid) -> Option<Xid> {
        self.entry(xid).filter(|_| self.is_running(xid)).map(|entry| entry.top)
    }

    /// Invalid for a top-level transaction, and for one that is older than every snapshot.
    pub fn parent_of(&self, xid: Xid) -> Xid {
        self.entry(xid).map_or(Xid::INVALID, |entry| entry.parent)
    }

    #[inline]
    pub fn is_aborted(&self, xid: Xid) -> bool {
        self.aborted.contains(xid.0 as usize)
    }

    /// Remembers the commit record of a transaction that did not wait for it to be flushed.
    pub fn set_commit_lsn(&mut self, xid: Xid, lsn: Lsn) {
        let group = (xid.0 / XIDS_PER_COMMIT_LSN) as usize;
        if self.commit_lsns.len() <= group {
            self.commit_lsns.resize(group + 1, Lsn::default());
        }
        self.commit_lsns[group] = self.commit_lsns[group].max(lsn);
    }

    /// Once the WAL is flushed this far, `xid`'s commit is durable.
    #[inline]
    pub fn commit_lsn(&self, xid: Xid) -> Lsn {
        self.commit_lsns.get((xid.0 / XIDS_PER_COMMIT_LSN) as usize).copied().unwrap_or_default()
    }

    /// Makes a multixact, whose number then stands in a row version's `xmax`.
    pub fn create_multi(&mut self, members: &[Claim]) -> Xid {
        self.multi_members.extend_from_slice(members);
        self.multi_starts.push(self.multi_members.len() as u32);
        Xid(self.multi_starts.len() as u32 - 2)
    }

    /// Where its members are among those of all multixacts.
    pub fn member_places(&self, multi: Xid) -> Range<u32> {
        self.multi_starts[multi.0 as usize]..self.multi_starts[multi.0 as usize + 1]
    }

    pub fn members(&self, multi: Xid) -> &[Claim] {
        let places = self.member_places(multi);
        &self.multi_members[places.start as usize..places.end as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_and_the_horizon_agree_with_lists_of_running_transactions() {
        let mut random = pgsim_core::Seed(7).stream("transactions", 0);
        let mut table = Transactions::default();
        let mut running: Vec<Xid> = Vec::new();
        let mut snapshots: Vec<(Snapshot, Vec<Xid>, Xid)> = Vec::new();
        for _ in 0..3000 {
            match random.below(6) {
                0 => running.push(table.assign(None)),
                1 => snapshots.push((table.snapshot(), running.clone(), table.next_xid())),
                2 | 3 if !running.is_empty() => {
                    table.end(&[running.remove(random.below(running.len() as u64) as usize)], true);
                }
                4 if !snapshots.is_empty() => {
                    table
                        .release(snapshots.remove(random.below(snapshots.len() as u64) as usize).0);
                }
                _ => {}
            }
            let oldest = |list: &[Xid], next: Xid| list.first().copied().unwrap_or(next);
            let xmins = snapshots.iter().map(|(_, list, next)| oldest(list, *next));
            assert_eq!(table.horizon(), xmins.fold(oldest(&running, table.next_xid()), Xid::min));
            for (snapshot, list, next) in &snapshots {
                for xid in (Xid::FIRST.0..table.next_xid().0).map(Xid) {
                    let was_running = xid >= *next || list.contains(&xid);
                    assert_eq!(table.was_running(xid, *snapshot), was_running);
                    assert!(
                        table.is_running(xid) || table.ended_after(xid, *snapshot) == was_running
                    );
                }
            }
        }
    }
}
