//! The parents of subtransactions, after `subtrans.c`: four bytes an XID, in an [SLRU](super::slru).
//!
//! A backend shows its first 64 subtransactions in the [proc array](super::proc_array), and while
//! all do, nobody reads this log. Once one has more, every snapshot is *overflowed*: for each row
//! version from an XID between the snapshot's bounds, a reader must climb to the top-level
//! transaction here. An old transaction widens those bounds until they outgrow the buffers.

use super::slru::{Log, Slru, SlruBuffers};
use crate::postgres::Backend;
use crate::postgres::ids::Xid;
use crate::postgres::lwlock::Mode;

const XIDS_PER_PAGE: u32 = 2048;

pub struct Subtrans(Slru);

impl Subtrans {
    pub fn new(buffers: &SlruBuffers) -> Self {
        Self(Slru::new(Log::Parents, buffers))
    }

    /// Follows `ExtendSUBTRANS`, which runs for every XID. The caller holds XidGenLock.
    #[inline]
    pub async fn extend(&self, me: &Backend<'_>, xid: Xid) {
        if xid.0.is_multiple_of(XIDS_PER_PAGE) {
            Box::pin(self.0.zero_page(me, xid.0 / XIDS_PER_PAGE)).await;
        }
    }

    /// Follows `SubTransSetParent`.
    pub async fn set_parent(&self, me: &Backend<'_>, xid: Xid) {
        self.0.write(me, xid.0 / XIDS_PER_PAGE).await;
    }

    /// Follows `SubTransGetTopmostTransaction`, which gives up on what is older than `xmin`.
    pub async fn climb(&self, me: &Backend<'_>, mut xid: Xid, xmin: Xid) {
        while xid.is_valid() && xid >= xmin {
            self.0.read(me, xid.0 / XIDS_PER_PAGE, Mode::Shared).await;
            xid = me.db().transactions.parent_of(xid);
        }
    }
}
