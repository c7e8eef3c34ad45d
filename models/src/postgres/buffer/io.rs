//! Reading a page into a buffer and writing one out: rule 4 of [the buffer manager](super).

use prefetch_index::prefetch_index;

use super::{BufferId, Pin, Ring};
use crate::accounts::{Op, WaitEvent};
use crate::hardware::{Copies, FilePage};
use crate::postgres::Backend;
use crate::postgres::background::PageUse;
use crate::postgres::ids::{Block, RelationId};
use crate::postgres::lwlock::Mode;
use crate::postgres::server::BUFFER_TABLE;

fn file_page((relation, page): (RelationId, Block)) -> FilePage {
    FilePage { file: relation.0, page }
}

impl Backend<'_> {
    pub(super) async fn read_in(
        &self,
        relation: RelationId,
        block: Block,
        mut ring: Option<&mut Ring>,
        exists: bool,
    ) -> Pin {
        let locks = &self.server.buffers;
        locks.files.expect(file_page((relation, block)));
        let (buffer, evicted, exists) = loop {
            let victim = self.clean_victim(ring.as_deref_mut()).await;
            let mut db = self.db_mut();
            db.buffers.get_mut(victim).pins -= 1;
            let descriptor = *db.buffers.get(victim);
            if let Some(buffer) = db.buffer_of(relation, block) {
                drop(db); // Somebody else read it in meanwhile.
                let pin = Pin { relation, block, buffer };
                self.take_pin(pin, ring.is_some());
                return pin;
            } else if descriptor.pins == 0 && !descriptor.dirty {
                // The server has a new page in a buffer before anyone can know of it, so not even
                // a backend that overtakes the one that added it has anything to read.
                let is_added = db.relation_mut(relation).pages[block as usize].take_added();
                let exists = exists && !is_added;
                db.assign_buffer(victim, relation, block);
                db.relation_mut(relation).counters.blks_read += u64::from(exists);
                break (victim, descriptor.page, exists);
            }
        };
        let pin = Pin { relation, block, buffer };
        self.take_pin(pin, true);
        if !self.clock_on() {
            return pin;
        }
        for (relation, block) in evicted.into_iter().chain([(relation, block)]) {
            let held =
                locks.partition(relation, block).acquire(self.locker(), Mode::Exclusive).await;
            self.work(Op::BufferLookup);
            self.touch(BUFFER_TABLE, 2);
            held.release(self.locker()).await;
        }
        if exists {
            self.throttle.count(PageUse::Miss, 1);
            let blocks = self.db().relation(relation).blocks();
            let done = locks.files.read(self, file_page((relation, block)), blocks);
            locks.header(buffer).ready_at.set(done);
            self.block_until(WaitEvent::DataFileRead, done).await;
            self.work(Op::BufferRead);
            self.work_times(Op::PageChecksum, self.server.config.checksums.into());
        }
        locks.header(buffer).copies.set(Copies::written_at(self.place()));
        pin
    }

    /// A buffer to reuse, written out if it was dirty. It has a pin that the caller must take off.
    async fn clean_victim(&self, mut ring: Option<&mut Ring>) -> BufferId {
        let (victim, ticks) = loop {
            let flushed = self.db().wal.flushed;
            let found = self.db_mut().buffers.victim(ring.as_deref_mut(), flushed);
            match found {
                Some(found) => break found,
                None => self.wait_for_unpinned_buffer().await,
            }
        };
        self.db_mut().buffers.get_mut(victim).pins += 1;
        self.expect_evictions(victim, ticks);
        if ticks > 0 {
            self.count_on(&self.server.buffers.clock_hand).await;
            self.stream(BUFFER_TABLE, ticks);
            self.server.background.note_sweep(self);
        }
        if self.db().buffers.get(victim).dirty {
            self.write_buffer(victim).await;
        }
        victim
    }

    /// Asks our own CPU for what this eviction and the next few will touch.
    fn expect_evictions(&self, victim: BufferId, ticks: u32) {
        let (db, locks) = (self.db(), &self.server.buffers);
        locks.expect(victim);
        for (relation, block) in db.buffers.newly_in_sight(ticks) {
            prefetch_index(&db.relation(relation).pages, block as usize);
            locks.files.expect(file_page((relation, block)));
        }
    }

    /// PostgreSQL fails the statement when every buffer is pinned. We stop the run, since there is
    /// no clean way back from the middle of a page change.
    async fn wait_for_unpinned_buffer(&self) {
        self.server.fail(crate::Failure::Failed(
            "no unpinned buffers available: raise shared_buffers".into(),
        ));
        self.sync().await;
    }

    /// Follows `SyncOneBuffer`: writes a buffer out if it is dirty, and returns its page if so.
    pub async fn sync_buffer(&self, buffer: BufferId) -> Option<FilePage> {
        let descriptor = *self.db().buffers.get(buffer);
        let page = descriptor.page.filter(|_| descriptor.dirty)?;
        self.db_mut().buffers.get_mut(buffer).pins += 1;
        let held = self.lock_shared(Pin { relation: page.0, block: page.1, buffer }).await;
        self.write_buffer(buffer).await;
        self.unlock(held).await;
        self.db_mut().buffers.get_mut(buffer).pins -= 1;
        Some(file_page(page))
    }

    /// Follows `FlushBuffer`. The caller has pinned the buffer.
    async fn write_buffer(&self, buffer: BufferId) {
        let descriptor = *self.db().buffers.get(buffer);
        self.db_mut().buffers.get_mut(buffer).dirty = false;
        self.flush_wal(descriptor.lsn).await;
        assert!(
            self.db().wal.flushed >= descriptor.lsn,
            "WAL is flushed before the page it covers"
        );
        if let Some(page) = descriptor.page.filter(|_| self.clock_on()) {
            self.work_times(Op::PageChecksum, self.server.config.checksums.into());
            self.work(Op::BufferWrite);
            self.server.buffers.files.write(self, file_page(page)).await;
        }
    }
}
