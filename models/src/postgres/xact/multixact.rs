//! What making and reading multixacts costs, after `multixact.c`.
//!
//! One [SLRU](super::slru) says where each multixact's members begin, and another lists them. Even
//! a reader takes their locks exclusively, so a backend remembers the multixacts that its
//! transaction has met.
//!
//! Left out: the shared hold of MultiXactGenLock with which a transaction's first row lock notes
//! the oldest multixact that it could join.

use super::Claim;
use super::slru::{Log, Slru, SlruBuffers};
use crate::accounts::{Op, Tranche};
use crate::postgres::Backend;
use crate::postgres::ids::Xid;
use crate::postgres::lwlock::{LwLock, Mode};
use crate::postgres::wal::record::{Kind, Record};

const OFFSETS_PER_PAGE: u32 = 2048;
/// Four XIDs and their flags take 20 bytes.
const MEMBERS_PER_PAGE: u32 = 1636;
const CACHED_MULTIXACTS: usize = 256;

pub struct MultiXacts {
    generator: LwLock,
    offsets: Slru,
    members: Slru,
}

impl MultiXacts {
    pub fn new(buffers: &SlruBuffers) -> Self {
        Self {
            generator: LwLock::new(Tranche::MultiXactGen),
            offsets: Slru::new(Log::MultiOffsets, buffers),
            members: Slru::new(Log::MultiMembers, buffers),
        }
    }
}

impl Backend<'_> {
    /// Follows `MultiXactIdCreateFromMembers`.
    pub async fn multixact_of(&self, claims: &[Claim]) -> Xid {
        let is_same = |multi: &Xid| self.db().transactions.members(*multi) == claims;
        let met_before = self.xact.borrow().multis.iter().copied().find(is_same);
        if let Some(multi) = met_before {
            return multi;
        }
        let MultiXacts { generator, offsets, members } = &self.server.multixacts;
        let held = generator.acquire(self.locker(), Mode::Exclusive).await;
        let multi = self.db_mut().transactions.create_multi(claims);
        if multi.0 > 0 && multi.0.is_multiple_of(OFFSETS_PER_PAGE) {
            offsets.zero_page(self, multi.0 / OFFSETS_PER_PAGE).await;
        }
        let places = self.db().transactions.member_places(multi);
        for page in places.start.max(1).div_ceil(MEMBERS_PER_PAGE)..=*self.pages_of(multi).end() {
            members.zero_page(self, page).await;
        }
        held.release(self.locker()).await;
        self.log(None, &Record::new(Kind::MultiXactCreate, 12 + 8 * claims.len() as u32)).await;
        offsets.write(self, multi.0 / OFFSETS_PER_PAGE).await;
        for page in self.pages_of(multi) {
            members.write(self, page).await;
        }
        self.remember_multixact(multi);
        multi
    }

    /// Follows `GetMultiXactIdMembers`.
    pub async fn read_multixact(&self, multi: Xid) {
        if self.xact.borrow().multis.contains(&multi) {
            return;
        }
        let MultiXacts { generator, offsets, members } = &self.server.multixacts;
        if !std::mem::replace(&mut self.xact.borrow_mut().has_read_multixact, true) {
            // `MultiXactIdSetOldestVisible` looks at every backend's slot.
            let held = generator.acquire(self.locker(), Mode::Exclusive).await;
            self.work_times(Op::SnapshotPerBackend, self.server.config.max_connections.into());
            held.release(self.locker()).await;
        }
        generator.acquire(self.locker(), Mode::Shared).await.release(self.locker()).await;
        offsets.read(self, multi.0 / OFFSETS_PER_PAGE, Mode::Exclusive).await;
        for page in self.pages_of(multi) {
            members.read(self, page, Mode::Exclusive).await;
        }
        self.remember_multixact(multi);
    }

    /// The pages that a multixact's members are on.
    fn pages_of(&self, multi: Xid) -> std::ops::RangeInclusive<u32> {
        let places = self.db().transactions.member_places(multi);
        places.start / MEMBERS_PER_PAGE..=(places.end - 1) / MEMBERS_PER_PAGE
    }

    fn remember_multixact(&self, multi: Xid) {
        let multis = &mut self.xact.borrow_mut().multis;
        multis.truncate(CACHED_MULTIXACTS - 1);
        multis.insert(0, multi);
    }
}
