//! A table's TOAST table, and the chunks in it, after `toast_internals.c`.
//!
//! A chunk is a heap tuple of its true length that holds its value's id and its own number.
//! The TOAST table is made when a value first needs it, and is in no catalog.

use std::sync::Arc;

use crate::postgres::access::{BulkInsert, Fetcher, IndexScan, Uniqueness};
use crate::postgres::btree::{BTree, Direction, KeyRange, Shape};
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::datum::{SqlError, Type, Value};
use crate::postgres::expr::Expr;
use crate::postgres::heap::Heap;
use crate::postgres::ids::RelationId;
use crate::postgres::locks::LockMode;
use crate::postgres::wal::record::{Kind, Record};
use crate::postgres::{Backend, Database};

use super::{THRESHOLD, Tuple};

/// The value's id, the chunk's number, and its bytes if they are kept.
pub static CHUNK_TYPES: [Type; 3] = [Type::Int4, Type::Int4, Type::Bytea];

/// A tuple's header, the two numbers and the data's length.
const CHUNK_OVERHEAD: u32 = 24 + 4 + 4 + 4;
/// `TOAST_MAX_CHUNK_SIZE`.
const CHUNK_DATA: u32 = THRESHOLD as u32 - CHUNK_OVERHEAD;
/// One WAL record reserves this many object ids.
const IDS_PER_RECORD: u32 = 8192;

/// What a scan of a value's chunks is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Delete,
}

impl Database {
    /// The table's TOAST table as vacuum sees it: with the table's `toast.` options, or if it has
    /// none, with its own autovacuum options.
    pub fn toast_table(&self, table: &Table) -> Option<Table> {
        let toast = self.relation(table.id).toast.as_ref()?;
        self.has_contents(toast).then(|| {
            let own = |(name, value): &(String, String)| {
                Some((name.strip_prefix("toast.")?.to_owned(), value.clone()))
            };
            let mut options: Vec<_> = table.options.iter().filter_map(own).collect();
            if options.is_empty() {
                let inherited = table.options.iter().filter(|it| it.0.starts_with("autovacuum_"));
                options.extend(inherited.cloned());
            }
            Table { name: self.relation(toast.id).name.clone(), options, ..Table::clone(toast) }
        })
    }

    /// The chunks go with the file of the table that they belong to.
    pub(in crate::postgres) fn discard_toast(&mut self, table: RelationId) {
        let Some(toast) = self.relation(table).toast.clone() else { return };
        for id in [toast.id, toast.indexes[0].id] {
            self.replace_contents(id, Contents::Nothing);
            self.relation_mut(id).name.clear();
        }
    }

    fn has_contents(&self, toast: &Table) -> bool {
        matches!(self.relation(toast.id).contents, Contents::Heap(_))
    }

    fn define_toast(&mut self, table: RelationId) -> Arc<Table> {
        let [id, index] =
            [(); 2].map(|()| self.create_relation(String::new(), true, Contents::Nothing));
        let types = CHUNK_TYPES.to_vec();
        let index = Index {
            id: index,
            name: "pg_toast_index".into(),
            values: vec![Expr::Column(0), Expr::Column(1)],
            shape: Shape { unique: true, ..Shape::on(types[..2].to_vec()) },
            predicate: None,
            columns: vec![0, 1],
            primary: true,
            is_btree: true,
            is_constraint: false,
            parent: None,
        };
        let toast = Table { id, types, fillfactor: 100, indexes: vec![index], ..Table::default() };
        self.relation_mut(table).toast.insert(Arc::new(toast)).clone()
    }
}

impl Backend<'_> {
    /// For a command that has locked `table`. Autovacuum works on the TOAST table without that lock.
    pub async fn lock_toast(&self, table: RelationId, mode: LockMode) -> Result<(), SqlError> {
        let toast = self.db().relation(table).toast.as_ref().map(|toast| toast.id);
        let Some(toast) = toast else { return Ok(()) };
        self.lock_relation(toast, mode).await
    }

    /// Locks the table's TOAST table and its index, which are empty if they are new.
    async fn open_toast(&self, table: RelationId, mode: LockMode) -> Result<Arc<Table>, SqlError> {
        let known = self.db().relation(table).toast.clone();
        let toast = known.unwrap_or_else(|| self.db_mut().define_toast(table));
        if !self.db().has_contents(&toast) {
            self.make_toast_files(table, &toast);
            self.measure_toast(&toast);
        }
        self.lock_relation(toast.id, mode).await?;
        self.lock_relation(toast.indexes[0].id, mode).await?;
        Ok(toast)
    }

    fn make_toast_files(&self, table: RelationId, toast: &Table) {
        let (db, index) = (&mut *self.db_mut(), &toast.indexes[0]);
        let mut heap = Heap::new(toast.types.len());
        heap.frozen_before = db.relation(table).heap().frozen_before;
        let rules = self.features().btree_rules(self.server.config.standby_info);
        let files = [
            (toast.id, "", Contents::Heap(heap)),
            (index.id, "_index", Contents::BTree(BTree::new(index.shape.clone(), rules))),
        ];
        for (id, suffix, contents) in files {
            db.replace_contents(id, contents);
            let owner = db.relation(table);
            let (name, logged) = (format!("pg_toast_{}{suffix}", owner.name), owner.logged);
            let relation = db.relation_mut(id);
            (relation.name, relation.logged) = (name, logged);
        }
    }

    /// Follows `toast_save_datum`: stores this many bytes as chunks, and returns their value's id.
    /// `kept` are the bytes themselves, or none.
    pub(super) async fn save_chunks(
        &self,
        table: RelationId,
        bytes: u32,
        kept: &[u8],
        uses_map: bool,
    ) -> Result<u32, SqlError> {
        let toast = self.open_toast(table, LockMode::RowExclusive).await?;
        let size_class = self.db().relation(toast.id).blocks().checked_ilog2();
        let id = self.new_object_id().await;
        // The server makes sure that no value has the id already.
        self.scan_chunks(&toast, id, Purpose::Read).await?;
        let (mut parts, nothing) = (kept.chunks(CHUNK_DATA as usize), Value::bytes(Vec::new()));
        let mut bulk = (!uses_map).then(|| BulkInsert::new(self, false, false));
        for number in 0..bytes.div_ceil(CHUNK_DATA) {
            let length = CHUNK_OVERHEAD + CHUNK_DATA.min(bytes - number * CHUNK_DATA);
            let data = parts.next().map_or_else(|| nothing.clone(), |it| Value::bytes(it.to_vec()));
            let row = [Value::Int(id.into()), Value::Int(number.into()), data];
            let tid = self
                .insert_tuple(&toast, &row, Tuple { length, forms: None }, bulk.as_mut())
                .await?;
            let index = &toast.indexes[0];
            self.insert_entry(&toast, index, &row[..2], tid, false, Uniqueness::Enforce).await?;
        }
        if self.db().relation(toast.id).blocks().checked_ilog2() > size_class {
            self.measure_toast(&toast);
        }
        Ok(id)
    }

    /// Tells the CPU caches about a TOAST table when it is new, and each time it has doubled.
    fn measure_toast(&self, toast: &Table) {
        self.server.measure_working_set(toast.id);
        self.server.measure_working_set(toast.indexes[0].id);
    }

    /// Follows `GetNewObjectId`. Left out: OidGenLock.
    async fn new_object_id(&self) -> u32 {
        self.db_mut().toasted_values += 1;
        let id = self.db().toasted_values;
        if id.is_multiple_of(IDS_PER_RECORD) {
            self.log(None, &Record::new(Kind::NextOid, 4)).await;
        }
        id
    }

    /// Follows `toast_fetch_datum` or `toast_delete_datum`.
    pub(super) async fn visit_chunks(
        &self,
        table: RelationId,
        id: u32,
        purpose: Purpose,
    ) -> Result<(), SqlError> {
        let mode =
            if purpose == Purpose::Read { LockMode::AccessShare } else { LockMode::RowExclusive };
        let toast = self.open_toast(table, mode).await?;
        self.scan_chunks(&toast, id, purpose).await
    }

    /// Whoever can see a row can see its chunks, so reading them sets no hint bits. Deleting does.
    async fn scan_chunks(&self, toast: &Table, id: u32, purpose: Purpose) -> Result<(), SqlError> {
        let (key, index) = ([Value::Int(id.into())], &toast.indexes[0]);
        let (mut scan, mut fetcher) = (IndexScan::default(), Fetcher::default());
        let range = KeyRange::equal(&key);
        scan.start(self, index, &range, Direction::Forward, false).await;
        while let Some(tid) = scan.next_tid(self, index, &range, Direction::Forward).await {
            fetcher.visit(self, toast, tid, purpose == Purpose::Delete).await;
            if purpose == Purpose::Delete {
                self.delete_tuple(toast, tid).await?;
            }
        }
        fetcher.finish(self).await;
        Ok(())
    }
}
