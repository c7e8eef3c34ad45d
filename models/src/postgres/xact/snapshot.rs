//! The snapshot that a backend reads with, after `snapmgr.c`.

use super::Snapshot;
use crate::postgres::Backend;
use crate::postgres::ids::Xid;

impl Backend<'_> {
    /// Gives the statement its snapshot. The server takes one for each of `stages`, such as
    /// planning and execution, and only the last is used.
    pub async fn take_snapshot(&self, stages: u32) {
        if self.xact.borrow().snapshot.is_some() {
            if self.keeps_snapshot() {
                return;
            }
            self.drop_snapshot();
        }
        let snapshot = self
            .server
            .proc_array
            .snapshot(self, if self.keeps_snapshot() { 1 } else { stages })
            .await;
        let mut xact = self.xact.borrow_mut();
        (xact.snapshot, xact.horizon) = (Some(snapshot), self.db().transactions.horizon());
    }

    /// The running statement's snapshot.
    #[inline]
    pub fn snapshot(&self) -> Snapshot {
        self.xact.borrow().snapshot.expect("a statement that reads rows has taken a snapshot")
    }

    /// Whether our snapshot, if we have one, may be older than the end of `xid`.
    pub fn may_predate(&self, xid: Xid) -> bool {
        self.xact.borrow().snapshot.is_some_and(|snapshot| snapshot.xmin <= xid)
    }

    /// Runs `body` with a snapshot of its own, even if the transaction keeps one.
    pub async fn with_latest_snapshot<T>(&self, body: impl Future<Output = T>) -> T {
        let kept = self.xact.borrow_mut().snapshot.take();
        let result = body.await;
        self.drop_snapshot();
        self.xact.borrow_mut().snapshot = kept;
        result
    }

    pub(super) fn drop_snapshot(&self) {
        let snapshot = self.xact.borrow_mut().snapshot.take();
        snapshot
            .into_iter()
            .for_each(|snapshot| self.server.proc_array.release_snapshot(self, snapshot));
    }
}
