//! Which of a wide row's values are compressed and which leave it, after
//! `heap_toast_insert_or_update`. Nothing here takes time or touches a page.

use std::sync::Arc;

use crate::postgres::catalog::Table;
use crate::postgres::compression::Method;
use crate::postgres::datum::layout::{self, Form};
use crate::postgres::datum::{Storage, Type, Value};
use crate::postgres::heap::MAX_TUPLE;

/// `TOAST_TUPLE_THRESHOLD`: four tuples of this length fill a page. A longer one is shrunk, and
/// unless its table says otherwise, to this length.
pub const THRESHOLD: usize = 2032;
/// Nothing is gained on a value that is no longer than an aligned pointer.
const NEGLIGIBLE: usize = 24;
/// `TOAST_INDEX_TARGET`: an index compresses a value that is longer, and never moves one out.
const INDEX_THRESHOLD: usize = MAX_TUPLE as usize / 16;

/// Follows `toast_compress_datum`. Also returns how many bytes that went through.
fn compress(ty: &Type, value: &Value, method: Method) -> (Form, usize) {
    let payload = layout::payload(ty, value);
    let (raw, trial) = (payload.len(), method.compress(&payload));
    // It must save more than its longer header and its alignment could cost.
    let output = trial.output.filter(|bytes| bytes.len() + layout::COMPRESSED_HEADER + 2 < raw);
    let compressed = |bytes| Form::Compressed { raw: raw as u32, method, bytes: Arc::from(bytes) };
    (output.map_or(Form::Plain, compressed), trial.examined)
}

/// Follows `index_form_tuple`, with pglz and each type's own storage.
#[inline]
pub fn index_tuple_len(types: &[Type], values: &[Value]) -> usize {
    let length = layout::index_tuple_len(types, values);
    if length > INDEX_THRESHOLD { compressed_index_tuple_len(types, values) } else { length }
}

#[cold]
fn compressed_index_tuple_len(types: &[Type], values: &[Value]) -> usize {
    let form = |(ty, value)| match layout::value_len(ty, value) {
        ..=INDEX_THRESHOLD => Form::Plain,
        _ => compress(ty, value, Method::Pglz).0,
    };
    let forms: Vec<Form> = types.iter().zip(values).map(form).collect();
    layout::toasted_index_tuple_len(types, values, &forms)
}

/// Compresses a row's values, and remembers the latest result for each column: scripts often write
/// one constant again and again, and its rows then share the compressed bytes too.
#[derive(Default)]
pub struct Compressor {
    latest: Vec<Option<Compressed>>,
}

struct Compressed {
    value: Value,
    /// A `char(n)` is padded, so one value can have several lengths.
    length: usize,
    method: Method,
    form: Form,
    examined: usize,
}

impl Compressor {
    fn compress(&mut self, row: &Row<'_>, column: usize, method: Method) -> (Form, usize) {
        let (value, length) = (&row.values[column], row.lengths[column]);
        if self.latest.len() <= column {
            self.latest.resize_with(column + 1, || None);
        }
        let latest = &mut self.latest[column];
        latest.take_if(|it| {
            (it.method, it.length) != (method, length) || !it.value.is_identical(value)
        });
        let compressed = latest.get_or_insert_with(|| {
            let (form, examined) = compress(&row.table.types[column], value, method);
            Compressed { value: value.clone(), length, method, form, examined }
        });
        (compressed.form.clone(), compressed.examined)
    }
}

/// A row on its way to fitting.
pub struct Row<'a> {
    table: &'a Table,
    values: &'a [Value],
    pub forms: Vec<Form>,
    /// What each value takes in the row; 0 for one that nothing more can be done about.
    lengths: Vec<usize>,
    /// The columns that have left the row, in order, and their forms before. Their pointers have
    /// no id yet.
    pub moved: Vec<(usize, Form)>,
    /// The bytes that each attempt at compression went through.
    pub effort: Vec<(Method, usize)>,
}

impl<'a> Row<'a> {
    /// `forms` are those that the values have brought with them from an earlier version.
    pub fn new(table: &'a Table, values: &'a [Value], forms: Option<&[Form]>) -> Self {
        let forms = forms.map_or_else(|| vec![Form::Plain; values.len()], <[Form]>::to_vec);
        let length = |column: usize| match &forms[column] {
            Form::Plain => layout::value_len(&table.types[column], &values[column]),
            Form::Compressed { bytes, .. } => layout::COMPRESSED_HEADER + bytes.len(),
            Form::External(_) => 0,
        };
        let lengths = (0..values.len()).map(length).collect();
        Self { table, values, forms, lengths, moved: Vec::new(), effort: Vec::new() }
    }

    pub fn length(&self) -> usize {
        layout::toasted_tuple_len(&self.table.types, self.values, &self.forms)
    }

    /// Takes four steps, each on the longest value first and only for as long as the row is too
    /// long. `default` is the method of a column that names none.
    pub fn shrink(mut self, compressor: &mut Compressor, default: Method) -> Self {
        let target = self.table.option("toast_tuple_target").unwrap_or(THRESHOLD);
        let movable = [Storage::Extended, Storage::External];
        let mut tried = vec![false; self.values.len()];

        // 1. Compress, and move out at once what would be too long even alone.
        while let Some(column) = self.longest(target, &movable, Some(&tried)) {
            tried[column] = true;
            if self.storage(column) == Storage::Extended {
                self.compress(column, compressor, default);
            }
            if layout::heap_header_len(self.values) + self.lengths[column] > target {
                self.move_out(column);
            }
        }
        // 2. Move out.
        while let Some(column) = self.longest(target, &movable, None) {
            self.move_out(column);
        }
        // 3. Compress the values that would rather stay.
        while let Some(column) = self.longest(target, &[Storage::Main], Some(&tried)) {
            tried[column] = true;
            self.compress(column, compressor, default);
        }
        // 4. Move those out too, but only to make the row fit a page.
        while let Some(column) = self.longest(MAX_TUPLE as usize, &[Storage::Main], None) {
            self.move_out(column);
        }
        self
    }

    fn storage(&self, column: usize) -> Storage {
        self.table.columns[column].storage.unwrap_or_else(|| self.table.types[column].storage())
    }

    /// The first of the longest values with such storage, if the row is longer than `target`. With
    /// `tried`, only among those that compression has yet to see.
    fn longest(&self, target: usize, kinds: &[Storage], tried: Option<&[bool]>) -> Option<usize> {
        let is_candidate = |column: &usize| {
            self.lengths[*column] > NEGLIGIBLE
                && kinds.contains(&self.storage(*column))
                && tried.is_none_or(|tried| !tried[*column] && self.forms[*column] == Form::Plain)
        };
        let candidates = (0..self.values.len()).rev().filter(is_candidate);
        candidates.max_by_key(|column| self.lengths[*column]).filter(|_| self.length() > target)
    }

    fn compress(&mut self, column: usize, compressor: &mut Compressor, default: Method) {
        let method = self.table.columns[column].compression.unwrap_or(default);
        let (form, examined) = compressor.compress(self, column, method);
        if let Form::Compressed { bytes, .. } = &form {
            self.lengths[column] = layout::COMPRESSED_HEADER + bytes.len();
        }
        self.forms[column] = form;
        self.effort.push((method, examined));
    }

    fn move_out(&mut self, column: usize) {
        let (raw, stored, method) = match &self.forms[column] {
            // The raw length goes with the compressed bytes.
            Form::Compressed { raw, method, bytes } => {
                (*raw, bytes.len() as u32 + 4, Some(*method))
            }
            _ => {
                let raw = layout::payload_len(&self.table.types[column], &self.values[column]);
                (raw as u32, raw as u32, None)
            }
        };
        let pointer = Form::External(layout::External { id: 0, raw, stored, method });
        self.moved.push((column, std::mem::replace(&mut self.forms[column], pointer)));
        self.lengths[column] = 0;
    }
}
