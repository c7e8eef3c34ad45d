//! TOAST: a row that is too long has values [compressed or moved out](shrink), as
//! [chunks](chunks) of a table of their own.
//!
//! ```text
//! row    | header | id | title | pointer 18 |        index (value, chunk)
//!                                   '-------------------> (7, 0)  (7, 1)  (7, 2)
//! TOAST table                                             | 1996 | 1996  | 408 |
//! ```
//!
//! A version keeps its whole values all the same, so the executor never meets a pointer. Beside
//! them it has each one's [`Form`], which decides its length, its WAL and the cost of reading it.
//!
//! Left out: a sort counts a value at its full length; a value that is copied from another row is
//! compressed afresh; `substr` reads all of a value; and a short value keeps its one-byte length
//! under `STORAGE PLAIN`.

mod chunks;
mod shrink;

use std::sync::Arc;

pub use chunks::CHUNK_TYPES;
use chunks::Purpose;
use shrink::Row;
pub use shrink::{Compressor, THRESHOLD, index_tuple_len};

use super::Backend;
use super::catalog::Table;
use super::datum::layout::{self, Form};
use super::datum::{ErrorKind, SqlError, Value};
use super::heap::MAX_TUPLE;
use super::ids::{RelationId, Tid};

/// A form for each column, or `None` if all are plain.
pub type Forms = Option<Arc<[Form]>>;

/// How a row is stored.
#[derive(Clone, Debug)]
pub struct Tuple {
    /// `t_len`.
    pub length: u32,
    pub forms: Forms,
}

impl Tuple {
    /// The row as it comes, however long.
    #[inline]
    pub fn plain(table: &Table, row: &[Value]) -> Self {
        let length = layout::heap_tuple_len(&table.types, row);
        Self { length: length.try_into().unwrap_or(u32::MAX), forms: None }
    }

    /// An update's row, in which the values that `is_kept` from the old version are as they were.
    #[inline]
    pub fn updated(
        table: &Table,
        row: &[Value],
        old: &Forms,
        is_kept: impl Fn(usize) -> bool,
    ) -> Self {
        let Some(old) = old else { return Self::plain(table, row) };
        let form = |column| old.get(column).filter(|_| is_kept(column)).cloned();
        Self::of(table, row, (0..row.len()).map(|it| form(it).unwrap_or(Form::Plain)).collect())
    }

    fn of(table: &Table, row: &[Value], forms: Vec<Form>) -> Self {
        let length = layout::toasted_tuple_len(&table.types, row, &forms);
        let is_toasted = forms.iter().any(|form| *form != Form::Plain);
        Self {
            length: length.try_into().unwrap_or(u32::MAX),
            forms: is_toasted.then(|| forms.into()),
        }
    }

    #[inline]
    pub fn is_wide(&self) -> bool {
        self.length as usize > THRESHOLD
    }
}

/// The ids of the values that are out of line.
#[inline]
pub fn external_ids(forms: &Forms) -> impl Iterator<Item = u32> {
    let id = |form: &Form| if let Form::External(pointer) = form { Some(pointer.id) } else { None };
    forms.iter().flat_map(|forms| forms.iter()).filter_map(id)
}

impl Backend<'_> {
    /// The forms of a version that our snapshot keeps. It takes no time.
    #[inline]
    pub fn forms_of(&self, table: &Table, tid: Tid) -> Forms {
        self.db().relation(table.id).heap().forms(tid)
    }

    /// Makes a row fit, and deletes the values of its `old` version that it has not kept. A load
    /// that shuns the free space map does so for its chunks too. The caller holds no content lock.
    pub async fn toast(
        &self,
        table: &Table,
        values: &[Value],
        tuple: Tuple,
        old: &Forms,
        uses_map: bool,
    ) -> Result<Tuple, SqlError> {
        let Row { mut forms, moved, effort, .. } = Row::new(table, values, tuple.forms.as_deref())
            .shrink(&mut self.compressor.borrow_mut(), self.config().toast_compression);
        effort.into_iter().for_each(|(method, bytes)| method.charge_compression(self, bytes));
        for (column, before) in moved {
            // Only the compression of page images ever looks at a chunk's bytes.
            let bytes = match (before, self.config().wal_compression) {
                (_, None) => Vec::new(),
                (Form::Compressed { raw, bytes, .. }, _) => {
                    [&raw.to_le_bytes()[..], &bytes].concat()
                }
                _ => layout::payload(&table.types[column], &values[column]),
            };
            if let Form::External(pointer) = &mut forms[column] {
                pointer.id = self.save_chunks(table.id, pointer.stored, &bytes, uses_map).await?;
            }
        }
        let tuple = Tuple::of(table, values, forms);
        for id in external_ids(old).filter(|id| external_ids(&tuple.forms).all(|it| it != *id)) {
            self.visit_chunks(table.id, id, Purpose::Delete).await?;
        }
        if tuple.length > MAX_TUPLE {
            let message =
                format!("row is too big: size {}, maximum size {MAX_TUPLE}", tuple.length);
            return Err(SqlError::new(ErrorKind::LimitExceeded, message));
        }
        Ok(tuple)
    }

    /// Follows `heap_toast_delete`, for a version that has just been deleted.
    pub async fn delete_toasted(&self, table: &Table, forms: &Forms) -> Result<(), SqlError> {
        for id in external_ids(forms) {
            self.visit_chunks(table.id, id, Purpose::Delete).await?;
        }
        Ok(())
    }

    /// Follows `detoast_attr`: pays for fetching and expanding one of the table's values. The
    /// caller holds no content lock.
    pub async fn detoast(&self, table: RelationId, form: &Form) -> Result<(), SqlError> {
        match form {
            Form::Plain => {}
            Form::Compressed { raw, method, .. } => method.charge_expansion(self, *raw as usize),
            Form::External(pointer) => {
                self.visit_chunks(table, pointer.id, Purpose::Read).await?;
                pointer.method.inspect(|it| it.charge_expansion(self, pointer.raw as usize));
            }
        }
        Ok(())
    }
}
