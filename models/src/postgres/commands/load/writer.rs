//! Puts the rows of a bulk load into a table one at a time.

use super::Way;
use crate::postgres::Backend;
use crate::postgres::buffer::Ring;
use crate::postgres::catalog::Table;
use crate::postgres::datum::{SqlError, Value};

pub struct Writer<'a, 'm> {
    me: &'a Backend<'m>,
    ring: Option<Ring>,
    written: u64,
    rows: u64,
}

impl<'a, 'm> Writer<'a, 'm> {
    /// For so many rows.
    pub fn new(me: &'a Backend<'m>, way: Way, rows: u64) -> Self {
        let ring = (way != Way::Insert).then(|| Ring::for_load(&me.db().buffers));
        Self { me, ring, written: 0, rows }
    }

    /// Checks no constraint, and makes no index entry.
    pub async fn put(&mut self, table: &Table, row: &[Value]) -> Result<(), SqlError> {
        self.me.server.progress("writing a table", self.written, self.rows);
        self.written += 1;
        self.me.insert_row(table, row, self.ring.as_mut()).await.map(drop)
    }

    /// Does all that an INSERT does.
    pub async fn insert(&mut self, table: &Table, row: &mut [Value]) -> Result<(), SqlError> {
        if table.partitioning.is_some() || !table.indexes.is_empty() {
            return Err(SqlError::not_supported("COPY into a partitioned or indexed table"));
        }
        self.put(table, row).await
    }

    pub fn finish(self) {}
}
