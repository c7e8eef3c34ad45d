//! Reading rows from the heap: page by page, or by the TIDs that an index gives.

use crate::accounts::Op;
use crate::hardware::LINE_BYTES;
use crate::postgres::Backend;
use crate::postgres::buffer::{Pin, Ring};
use crate::postgres::catalog::Table;
use crate::postgres::datum::Value;
use crate::postgres::heap::{Chain, Equals, Item, Pointer};
use crate::postgres::ids::{Block, Tid};
use crate::postgres::server::region;

/// A sequential scan, a page at a time. Left out: synchronised starts, and parallel workers.
pub struct SeqScan<'t> {
    table: &'t Table,
    test: Option<Equals>,
    row_price: Op,
    blocks: std::ops::Range<Block>,
    ring: Option<Ring>,
    pin: Option<Pin>,
    visible: Vec<Item>,
    returned: usize,
}

impl<'t> SeqScan<'t> {
    /// Only rows that pass `test` are returned. `cost.scan_tuple` covers it, or one comparison of
    /// the caller's filter.
    pub fn new(me: &Backend<'_>, table: &'t Table, test: Option<Equals>, has_filter: bool) -> Self {
        let row_price =
            if has_filter || test.is_some() { Op::ScanTuple } else { Op::ScanTuplePlain };
        let db = &mut *me.db_mut();
        db.relation_mut(table.id).counters.seq_scan += 1;
        let blocks = db.relation(table.id).heap().pages();
        let ring = Ring::for_scan(&db.buffers, blocks, me.config().scan_ring);
        Self {
            table,
            test,
            row_price,
            blocks: 0..blocks,
            ring,
            pin: None,
            visible: Vec::new(),
            returned: 0,
        }
    }

    /// Copies these columns of the next visible row to the front of `row`.
    #[inline]
    pub async fn next(
        &mut self,
        me: &Backend<'_>,
        columns: &[usize],
        row: &mut [Value],
    ) -> Option<Tid> {
        while self.returned == self.visible.len() {
            self.finish(me).await;
            let block = self.blocks.next()?;
            self.read(me, block).await;
        }
        self.next_on_page(me, columns, row)
    }

    /// As [`next`](Self::next), if the current page has another.
    #[inline]
    pub fn next_on_page(
        &mut self,
        me: &Backend<'_>,
        columns: &[usize],
        row: &mut [Value],
    ) -> Option<Tid> {
        let (item, block, db) = (self.visible.get(self.returned)?, self.pin?.block, me.db());
        self.returned += 1;
        let tid = Tid { block, offset: item.offset };
        db.relation(self.table.id).heap().read_columns(tid, item.row, columns.iter().copied(), row);
        Some(tid)
    }

    /// Gives up the current page, for a scan that stops early.
    pub fn finish(&mut self, me: &Backend<'_>) -> impl Future<Output = ()> {
        me.unpin_any(self.pin.take())
    }

    async fn read(&mut self, me: &Backend<'_>, block: Block) {
        me.pause_point().await;
        let pin = me.pin_through(self.table.id, block, self.ring.as_mut()).await;
        me.prune_if_useful(self.table, pin).await;
        let held = me.lock_shared(pin).await;
        let snapshot = me.snapshot();
        let versions = me.on_page(pin, |heap, viewer| {
            heap.scan_page(block, viewer, snapshot, self.test, &mut self.visible)
        });
        me.work(Op::ScanPage);
        // About half of a tuple's cost is its visibility check, which is made under the lock.
        me.work_part(self.row_price, f64::from(versions) / 2.0, versions.into());
        me.read_page(pin, versions);
        me.settle().await;
        me.unlock(held).await;
        me.work_part(self.row_price, f64::from(versions) / 2.0, 0);
        (self.pin, self.returned) = (Some(pin), 0);
    }
}

/// Follows `heapam_index_fetch_tuple`. It keeps its page pinned while the TIDs stay on it, so
/// TIDs in ascending order make it a bitmap heap scan.
#[derive(Default)]
pub struct Fetcher {
    pin: Option<Pin>,
}

impl Fetcher {
    /// Finds the visible version of the HOT chain at `root`, and copies these columns of it to
    /// the front of `row`.
    #[inline]
    pub async fn fetch(
        &mut self,
        me: &Backend<'_>,
        table: &Table,
        root: Tid,
        columns: &[usize],
        row: &mut [Value],
    ) -> Chain {
        let (pin, is_prefetched) = match self.pin_on(table, root.block) {
            Some(pin) => (pin, me.machine.profile.prefetches_rows),
            None => {
                me.expect_slots(table.id, root.block);
                me.db().relation(table.id).heap().expect_item(root);
                (self.turn_to(me, table, root.block).await, false)
            }
        };
        let held = me.lock_shared(pin).await;
        let snapshot = me.snapshot();
        let chain = me.on_page(pin, |heap, viewer| {
            let chain = heap.visible_in_chain(root, viewer, snapshot);
            if let Some(found) = chain.found {
                let tid = Tid { offset: found.offset, ..root };
                heap.read_columns(tid, found.row, columns.iter().copied(), row);
            }
            chain
        });
        me.work_times(Op::HeapFetch, chain.versions.max(1).into());
        match is_prefetched {
            true => me.stream(region(pin.relation, false), chain.versions),
            false => me.read_lines(pin, false, 1 + chain.versions),
        }
        me.settle().await;
        me.unlock(held).await;
        chain
    }

    /// Reads a tuple that is known to be visible, and sets its hints only if it is `judged`.
    pub async fn visit(&mut self, me: &Backend<'_>, table: &Table, tid: Tid, judged: bool) {
        let pin = match self.pin_on(table, tid.block) {
            Some(pin) => pin,
            None => self.turn_to(me, table, tid.block).await,
        };
        let held = me.lock_shared(pin).await;
        let length = me.on_page(pin, |heap, viewer| {
            let mut item = heap.item(tid).expect("our snapshot keeps the tuple");
            if judged {
                heap.examine(tid.block, &mut item, |item| viewer.fate(item));
            }
            item.length
        });
        me.work(Op::HeapFetch);
        me.read_page(pin, (f64::from(length) / LINE_BYTES).ceil() as u32);
        me.settle().await;
        me.unlock(held).await;
    }

    #[inline]
    fn pin_on(&self, table: &Table, block: Block) -> Option<Pin> {
        self.pin.filter(|pin| (pin.relation, pin.block) == (table.id, block))
    }

    #[inline]
    async fn turn_to(&mut self, me: &Backend<'_>, table: &Table, block: Block) -> Pin {
        self.finish(me).await;
        let pin = me.pin(table.id, block).await;
        me.prune_if_useful(table, pin).await;
        *self.pin.insert(pin)
    }

    #[inline]
    pub fn finish(&mut self, me: &Backend<'_>) -> impl Future<Output = ()> {
        me.unpin_any(self.pin.take())
    }
}

impl Backend<'_> {
    /// Follows `heap_fetch`: whether exactly this version exists, and the snapshot sees it.
    pub async fn sees_version(&self, table: &Table, tid: Tid) -> bool {
        if tid.block >= self.db().relation(table.id).blocks() {
            return false;
        }
        let pin = self.pin(table.id, tid.block).await;
        let (held, snapshot) = (self.lock_shared(pin).await, self.snapshot());
        let is_seen = self.on_page(pin, |heap, viewer| {
            let item = heap.item(tid).filter(|item| item.pointer == Pointer::Normal);
            item.is_some_and(|mut item| {
                heap.examine(tid.block, &mut item, |item| viewer.sees(item, snapshot))
            })
        });
        self.work(Op::HeapFetch);
        self.settle().await;
        self.unlock(held).await;
        self.unpin(pin).await;
        is_seen
    }

    /// Whether this transaction wrote the version.
    pub fn made_version(&self, table: &Table, tid: Tid) -> bool {
        let (db, top) = (self.db(), self.xact.borrow().top());
        let item = db.relation(table.id).heap().item(tid);
        item.is_some_and(|item| db.transactions.belongs_to(item.xmin, top))
    }
}
