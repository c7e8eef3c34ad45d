//! The column values of a table's row versions, apart from the pages that give them their place.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::layered::{Layered, Share};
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
    /// How many ids have been given out, and how many of those are in use.
    ids: u32,
    count: u32,
    values: Layered<Value>,
    /// Those that can be used again, which a shared row cannot.
    freed: Vec<RowId>,
    /// For the rows that TOAST has changed.
    forms: FxHashMap<u32, Arc<[Form]>>,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        let (values, freed, forms) = Default::default();
        Self { width, ids: 0, count: 0, values, freed, forms }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count(&self) -> u64 {
        self.count.into()
    }

    #[inline]
    fn start(&self, row: RowId) -> usize {
        row.0 as usize * self.width
    }

    #[inline]
    pub fn get(&self, row: RowId) -> &[Value] {
        let (layer, start) = self.values.layer(self.start(row));
        &layer[start..][..self.width]
    }

    /// `None` for a recipe's row.
    #[inline]
    pub fn value(&self, row: RowId, column: usize) -> Option<&Value> {
        let (layer, at) = self.values.layer(self.start(row) + column);
        layer.get(at)
    }

    pub fn store(&mut self, values: &[Value]) -> RowId {
        assert_eq!(values.len(), self.width, "a row has every column");
        self.count += 1;
        if let Some(row) = self.freed.pop() {
            self.values.own_mut(self.start(row))[..self.width].clone_from_slice(values);
            self.freed.last().inspect(|next| self.expect(**next));
            return row;
        }
        self.values.extend_from_slice(values);
        self.ids += 1;
        RowId(self.ids - 1)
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
        self.count -= u32::from(row != RowId::FROM_RECIPE);
        if row != RowId::FROM_RECIPE && !self.values.is_shared(self.start(row)) {
            self.freed.push(row);
            self.expect(row);
        }
    }

    /// Asks our own CPU for a row that will soon be needed.
    #[inline]
    pub fn expect(&self, row: RowId) {
        self.values.expect(self.start(row));
        self.values.expect(self.start(row) + self.width.saturating_sub(1));
    }

    /// Gives every row one more column, with this value.
    pub fn add_column(&mut self, value: &Value) {
        let mut wider = Vec::with_capacity(self.ids as usize * (self.width + 1));
        for row in (0..self.ids).map(RowId) {
            wider.extend_from_slice(self.get(row));
            wider.push(value.clone());
        }
        (self.values, self.width) = (wider.into(), self.width + 1);
    }
}

impl Share for Rows {
    fn share(&mut self) {
        self.values.share();
    }

    fn reclaim(&mut self) {
        self.values.reclaim();
        if self.values.is_shared(0) {
            self.freed.clear();
        }
    }
}
