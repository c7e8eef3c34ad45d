//! The array of running backends and its lock, after `procarray.c` and `varsup.c`.
//!
//! A snapshot shares ProcArrayLock and reads every backend's entry. A transaction with an XID takes
//! the lock exclusively to leave; with `feature.procarray_group_clear` (from 9.6) it joins a
//! [group](super::group) if the lock is taken.
//!
//! Before 14 an entry also holds the backend's xmin, which every statement writes, so that a
//! snapshot finds most lines stale. With `feature.snapshot_scalability` the scanned array holds only
//! XIDs, and a snapshot is reused when no transaction has ended since the last.

use std::cell::Cell;

use super::group::{Group, Role};
use super::table::Snapshot;
use crate::accounts::{Op, Overhead, Tranche, WaitEvent, add};
use crate::hardware::{Line, Profile};
use crate::postgres::ids::Xid;
use crate::postgres::lwlock::{LwLock, Mode};
use crate::postgres::{Backend, Features};

pub struct ProcArray {
    lock: LwLock,
    xid_gen: LwLock,
    next_xid: Line,
    group: Group<(Vec<Xid>, bool)>,
    connections: u64,
    /// Cache lines that a scan of the array reads.
    lines: f64,
    writes: Cell<u64>,
    /// The count of `writes` when each core, and each socket, last scanned the array.
    core_scanned: Vec<Cell<u64>>,
    socket_scanned: Vec<Cell<u64>>,
}

impl ProcArray {
    pub fn new(features: &Features, profile: &Profile, connections: u32) -> Self {
        let entry_bytes = match (features.snapshot_scalability, features.pgxact_padding) {
            (true, _) => 4,
            (false, true) => 64,
            (false, false) => 12,
        };
        Self {
            lock: LwLock::new(Tranche::ProcArray),
            xid_gen: LwLock::new(Tranche::XidGen),
            next_xid: Line::default(),
            group: Group::default(),
            connections: connections.into(),
            lines: f64::from((connections * entry_bytes).div_ceil(64).max(1)),
            writes: Cell::new(0),
            core_scanned: vec![Cell::new(0); profile.cores() as usize],
            socket_scanned: vec![Cell::new(0); profile.chiplets() as usize],
        }
    }

    /// Reads every entry. Lines written since this socket last did so come from another, and those
    /// written since this core did, from L3.
    fn scan(&self, me: &Backend<'_>) {
        if !me.clock_on() {
            return;
        }
        let stale_since = |scanned: &Cell<u64>| {
            let writes = (self.writes.get() - scanned.replace(self.writes.get())) as f64;
            // The distinct lines that so many scattered writes touch, to within a few percent.
            let cover = writes / self.lines;
            self.lines * (1.0 - 1.0 / (1.0 + cover * (1.0 + cover * (0.5 + cover / 4.0))))
        };
        let (profile, place) = (&me.machine.profile, me.place());
        let to_socket = stale_since(&self.socket_scanned[usize::from(place.chiplet)]);
        let to_core = stale_since(&self.core_scanned[usize::from(place.core)]);
        let writer = me.machine.topology.far_transfer;
        let fetching =
            writer.scaled(to_socket) + profile.l3_latency.scaled((to_core - to_socket).max(0.0));
        me.work_times(Op::SnapshotPerBackend, self.connections);
        me.stall(Overhead::LineTransfer, fetching.scaled(1.0 / profile.miss_overlap));
    }

    /// A backend writes its own entry, which makes that line stale everywhere else.
    fn write_entry(&self, me: &Backend<'_>) {
        let place = me.place();
        add(&self.writes, 1);
        add(&self.core_scanned[usize::from(place.core)], 1);
        add(&self.socket_scanned[usize::from(place.chiplet)], 1);
    }

    /// Follows `GetSnapshotData`, `times` times over, and returns the last.
    pub async fn snapshot(&self, me: &Backend<'_>, times: u32) -> Snapshot {
        let scalable = me.features().snapshot_scalability;
        let mut taken = None;
        for later in (0..times).rev() {
            let held = match later {
                0 => self.lock.acquire(me.locker(), Mode::Shared).await,
                _ => self.lock.share_ahead(me.locker()).await,
            };
            taken = (later == 0).then(|| me.db_mut().transactions.snapshot());
            let ends = me.db().transactions.ends();
            me.work(Op::Snapshot);
            if me.ends_at_last_snapshot.replace(ends) != ends || !scalable {
                self.scan(me);
            }
            if !scalable {
                self.write_entry(me);
            }
            held.release(me.locker()).await;
        }
        taken.expect("at least one snapshot is taken")
    }

    /// Clears the backend's xmin, for which no lock is needed.
    pub fn release_snapshot(&self, me: &Backend<'_>, snapshot: Snapshot) {
        me.db_mut().transactions.release(snapshot);
        if !me.features().snapshot_scalability {
            self.write_entry(me);
        }
    }

    /// What `TransactionIdIsInProgress` costs when it cannot tell without looking.
    pub async fn look_up(&self, me: &Backend<'_>) {
        let held = self.lock.share_ahead(me.locker()).await;
        self.scan(me);
        held.release(me.locker()).await;
    }

    /// Follows `GetNewTransactionId`.
    pub async fn assign_xid(&self, me: &Backend<'_>, top: Option<Xid>) -> Xid {
        let held = self.xid_gen.acquire(me.locker(), Mode::Exclusive).await;
        let next = me.db().transactions.next_xid();
        me.server.clog.extend(me, next).await;
        let xid = me.db_mut().transactions.assign(top);
        me.work(Op::XidAssign);
        if me.clock_on() {
            me.write_line_ahead(&self.next_xid);
        }
        self.write_entry(me);
        held.release(me.locker()).await;
        xid
    }

    /// Follows `ProcArrayEndTransaction`: from here on, new snapshots see how `xids` ended.
    pub async fn end(&self, me: &Backend<'_>, xids: &[Xid], committed: bool) {
        let held = if !me.features().procarray_group_clear {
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
        self.write_entry(me);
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
