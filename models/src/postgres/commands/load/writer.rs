//! Puts the rows of a bulk load into a table one at a time, after `CopyFrom` and `heap_multi_insert`.
//!
//! Left out: a batch's rows are logged one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Way;
use crate::postgres::Backend;
use crate::postgres::access::BulkInsert;
use crate::postgres::catalog::Table;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::heap::flags;
use crate::postgres::ids::{RelationId, Tid};
use crate::postgres::query::{self, KeyEvent};
use crate::postgres::toast::Tuple;

/// COPY gathers rows until there are this many, or their lines come to this many bytes.
pub const BATCH_ROWS: u64 = 1000;
const BATCH_BYTES: usize = 65_535;

/// A table with storage that has been given rows.
struct Target {
    table: Arc<Table>,
    /// An INSERT has none.
    bulk: Option<BulkInsert>,
    waiting: Vec<Vec<Value>>,
    latest: Option<Tid>,
}

pub struct Writer<'a, 'm> {
    me: &'a Backend<'m>,
    table: &'a Arc<Table>,
    way: Way,
    /// COPY cannot gather rows whose defaults might read the table.
    pub gathers: bool,
    targets: BTreeMap<RelationId, Target>,
    /// The rows that are waiting, and the bytes of their lines.
    batch: (u64, usize),
    key_events: Vec<KeyEvent>,
}

impl<'a, 'm> Writer<'a, 'm> {
    /// For so many rows.
    pub fn new(me: &'a Backend<'m>, table: &'a Arc<Table>, way: Way, rows: u64) -> Self {
        me.server.expect_rows(rows);
        let (gathers, targets) = (matches!(way, Way::Copy { .. }), BTreeMap::new());
        Self { me, table, way, gathers, targets, batch: (0, 0), key_events: Vec::new() }
    }

    /// Completes and checks a row, and returns the table or the partition that it goes in.
    pub async fn admit(
        me: &Backend<'_>,
        table: &Arc<Table>,
        row: &mut [Value],
    ) -> Result<Arc<Table>, SqlError> {
        query::Writer::new(me, &mut Vec::new())
            .admit(table, row)
            .await
            .map(std::borrow::Cow::into_owned)
    }

    /// `bytes` is the length of the row's line, if it has one.
    pub async fn add(&mut self, mut row: Vec<Value>, bytes: usize) -> Result<(), SqlError> {
        let (me, way) = (self.me, self.way);
        let table = Self::admit(me, self.table, &mut row).await?;
        let target = self.targets.entry(table.id).or_insert_with(|| {
            let bulk = || BulkInsert::new(me, way.uses_map(me, &table), way != Way::Compact);
            Target {
                bulk: (way != Way::Insert).then(bulk),
                table,
                waiting: Vec::new(),
                latest: None,
            }
        });
        target.waiting.push(row);
        self.batch = (self.batch.0 + 1, self.batch.1 + bytes);
        if !self.gathers {
            target.flush(me, &mut self.key_events).await?;
        } else if self.batch.0 >= BATCH_ROWS || self.batch.1 >= BATCH_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    /// Where the latest row went, in a table that has no partitions.
    pub fn latest(&self) -> Option<Tid> {
        self.targets.get(&self.table.id)?.latest
    }

    async fn flush(&mut self) -> Result<(), SqlError> {
        self.batch = (0, 0);
        for target in self.targets.values_mut() {
            target.flush(self.me, &mut self.key_events).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<(), SqlError> {
        self.flush().await?;
        let toast_of =
            |id: &RelationId| Some(self.me.db().toast_table(&self.targets[id].table)?.id);
        let toasts: Vec<_> = self.targets.keys().filter_map(toast_of).collect();
        for id in self.targets.keys().chain(&toasts).filter(|_| self.way.freezes()) {
            let xid = self.me.xid().await;
            let db = &mut *self.me.db_mut();
            let heap = db.relation_mut(*id).heap_mut();
            let pages = heap.hint_insertions(xid, flags::XMIN_COMMITTED | flags::XMIN_FROZEN);
            if toasts.contains(id) {
                continue; // Chunks go in one by one, through shared buffers.
            } else if self.way.marks_all_visible(self.me) {
                pages.into_iter().for_each(|block| heap.mark_all_visible(block..block + 1, true));
            } else if self.way == Way::Compact {
                db.forget_buffers(*id);
            }
        }
        query::fire_key_events(self.me, self.key_events).await
    }
}

impl Target {
    async fn flush(
        &mut self,
        me: &Backend<'_>,
        events: &mut Vec<KeyEvent>,
    ) -> Result<(), SqlError> {
        let mut tuples = Vec::with_capacity(self.waiting.len());
        let uses_map = self.bulk.as_ref().is_none_or(|bulk| bulk.uses_map);
        for row in &self.waiting {
            let tuple = Tuple::plain(&self.table, row);
            let toasting = || Box::pin(me.toast(&self.table, row, tuple.clone(), &None, uses_map));
            tuples.push(if tuple.is_wide() { toasting().await? } else { tuple });
        }
        if let Some(bulk) = &mut self.bulk {
            bulk.lengths.extend(tuples.iter().map(|tuple| tuple.length));
        }
        for (row, tuple) in self.waiting.drain(..).zip(tuples) {
            let tid = me.insert_tuple(&self.table, &row, tuple, self.bulk.as_mut()).await?;
            query::Writer::new(me, events).follow_insert(&self.table, &row, tid).await?;
            self.latest = Some(tid);
            me.pause_point().await;
        }
        Ok(())
    }
}
