//! The column values of a table's row versions, apart from the pages that give them their place.

use std::sync::Arc;

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use crate::postgres::datum::Value;
use crate::postgres::datum::layout::Form;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowId(u32);

impl RowId {
    /// The values are not stored: the table's recipe makes them from the version's TID.
    pub const FROM_RECIPE: Self = Self(u32::MAX);
}

#[derive(Clone, Debug)]
pub struct Rows {
    width: usize,
    count: u32,
    values: Vec<Value>,
    freed: Vec<RowId>,
    /// For the rows that TOAST has changed.
    forms: FxHashMap<u32, Arc<[Form]>>,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, count: 0, values: Vec::new(), freed: Vec::new(), forms: FxHashMap::default() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count(&self) -> u64 {
        u64::from(self.count) - self.freed.len() as u64
    }

    #[inline]
    pub fn get(&self, row: RowId) -> &[Value] {
        &self.values[row.0 as usize * self.width..][..self.width]
    }

    /// A function that gives one column of any row.
    #[inline]
    pub fn column<'r>(&'r self, column: usize) -> impl Fn(RowId) -> Option<&'r Value> {
        let (values, width) = (self.values.get(column..).unwrap_or_default(), self.width);
        move |row| values.get(row.0 as usize * width)
    }

    pub fn store(&mut self, values: &[Value]) -> RowId {
        assert_eq!(values.len(), self.width, "a row has every column");
        if let Some(row) = self.freed.pop() {
            self.values[row.0 as usize * self.width..][..self.width].clone_from_slice(values);
            self.freed.last().inspect(|next| self.expect(**next));
            return row;
        }
        self.values.extend_from_slice(values);
        self.count += 1;
        RowId(self.count - 1)
    }

    #[inline]
    pub fn has_forms(&self) -> bool {
        !self.forms.is_empty()
    }

    pub fn forms(&self, row: RowId) -> Option<Arc<[Form]>> {
        self.forms.get(&row.0).cloned()
    }

    pub fn set_forms(&mut self, row: RowId, forms: Arc<[Form]>) {
        self.forms.insert(row.0, forms);
    }

    pub fn free(&mut self, row: RowId) {
        if self.has_forms() {
            self.forms.remove(&row.0);
        }
        if row != RowId::FROM_RECIPE {
            self.freed.push(row);
            self.expect(row);
        }
    }

    /// Asks our own CPU for a row that will soon be needed.
    #[inline]
    pub fn expect(&self, row: RowId) {
        let first = row.0 as usize * self.width;
        prefetch_index(&self.values, first);
        prefetch_index(&self.values, first + self.width.saturating_sub(1));
    }

    /// Gives every row one more column, with this value.
    pub fn add_column(&mut self, value: &Value) {
        let mut old = std::mem::take(&mut self.values).into_iter();
        self.values.reserve(self.count as usize * (self.width + 1));
        for _ in 0..self.count {
            self.values.extend(old.by_ref().take(self.width));
            self.values.push(value.clone());
        }
        self.width += 1;
    }
}
