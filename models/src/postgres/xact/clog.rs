//! The commit log, after `clog.c`: two bits a transaction, in an [SLRU](super::slru).
//!
//! Readers share its lock, and a commit takes it exclusively. With `feature.clog_group_update`
//! (from 11), a committer that finds the lock taken joins a [group](super::group), whose leader
//! sets every member's status under one hold.

use super::group::{Group, Role};
use super::slru::{Log, Slru, SlruBuffers};
use crate::accounts::WaitEvent;
use crate::postgres::Backend;
use crate::postgres::ids::Xid;
use crate::postgres::lwlock::Mode;

const XIDS_PER_PAGE: u32 = 32_768;
/// A transaction with more subtransactions than this sets its own status.
const GROUP_SUBXID_LIMIT: usize = 5;

fn page_of(xid: Xid) -> u32 {
    xid.0 / XIDS_PER_PAGE
}

pub struct Clog {
    slru: Slru,
    group: Group<u32>,
}

impl Clog {
    pub fn new(buffers: &SlruBuffers) -> Self {
        Self { slru: Slru::new(Log::Commits, buffers), group: Group::default() }
    }

    /// How many transactions' statuses fit in its buffers.
    pub fn capacity(buffers: &SlruBuffers) -> u64 {
        buffers.capacity(Log::Commits) as u64 * u64::from(XIDS_PER_PAGE)
    }

    /// Follows `TransactionIdGetStatus`.
    #[inline]
    pub fn look_up(&self, me: &Backend<'_>, xid: Xid) -> impl Future<Output = ()> {
        self.slru.read(me, page_of(xid), Mode::Shared)
    }

    /// Follows `TransactionIdSetPageStatus`. `xids` are a transaction and its subtransactions.
    pub async fn set_status(&self, me: &Backend<'_>, xids: &[Xid]) {
        let page = page_of(xids[0]);
        let lock = self.slru.lock_for(page);
        let may_group = me.features().clog_group_update
            && me.xact.borrow().xids.is_empty() // The whole transaction ends, and not a savepoint.
            && xids.len() <= 1 + GROUP_SUBXID_LIMIT
            && xids.iter().all(|xid| page_of(*xid) == page);
        let held = if may_group && let Some(held) = lock.try_exclusive(me.locker()).await {
            held
        } else if may_group && Box::pin(self.update_in_group(me, page)).await {
            return; // The group's leader, perhaps us, wrote every member's status.
        } else {
            lock.acquire(me.locker(), Mode::Exclusive).await // No grouping, or the open group is for another page.
        };
        self.slru.write_under(me, page, held).await.release(me.locker()).await;
    }

    /// Follows `TransactionGroupUpdateXidStatus`.
    async fn update_in_group(&self, me: &Backend<'_>, page: u32) -> bool {
        match self.group.join(me, page, |last| *last == page).await {
            Role::Refused => return false,
            Role::Follower => drop(me.sleep(WaitEvent::ClogGroupUpdate, None).await),
            Role::Leader => {
                let mut held = self.slru.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
                let members = self.group.close(me).await;
                for member in &members {
                    member.visit(me);
                    held = self.slru.write_under(me, page, held).await;
                }
                held.release(me.locker()).await;
                Group::dismiss(me, &members);
            }
        }
        true
    }

    /// Follows `ExtendCLOG`: the first XID of a page zeroes it. The caller holds XidGenLock.
    #[inline]
    pub async fn extend(&self, me: &Backend<'_>, xid: Xid) {
        if xid.0.is_multiple_of(XIDS_PER_PAGE) {
            Box::pin(self.slru.zero_page(me, page_of(xid))).await;
        }
    }
}
