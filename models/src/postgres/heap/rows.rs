//! The column values of a table's row versions, apart from the pages that give them their place.

use crate::postgres::datum::Value;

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
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, count: 0, values: Vec::new(), freed: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn get(&self, row: RowId) -> &[Value] {
        &self.values[row.0 as usize * self.width..][..self.width]
    }

    pub fn store(&mut self, values: &[Value]) -> RowId {
        assert_eq!(values.len(), self.width, "a row has every column");
        if let Some(row) = self.freed.pop() {
            self.values[row.0 as usize * self.width..][..self.width].clone_from_slice(values);
            return row;
        }
        self.values.extend_from_slice(values);
        self.count += 1;
        RowId(self.count - 1)
    }

    pub fn free(&mut self, row: RowId) {
        if row != RowId::FROM_RECIPE {
            self.freed.push(row);
        }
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
