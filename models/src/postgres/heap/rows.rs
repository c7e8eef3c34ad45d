//! The column values of a table's row versions, apart from the pages that give them their place.
//!
//! Each column is kept in the smallest form that has served for all the versions so far.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Recipe, RowSource};
use crate::layered::{Layered, Share};
use crate::postgres::datum::Value;
use crate::postgres::datum::layout::Form;

/// A smaller load's rows are updated again and again, and are quicker to keep than to make again.
const LARGE_LOAD: u64 = 250_000;
/// Stands for NULL among numbers.
const NO_NUMBER: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowId(u32);

impl RowId {
    /// The values are not stored: the table's recipe makes them from the version's TID.
    pub const FROM_RECIPE: Self = Self(u32::MAX);
}

/// The version that a new one replaces.
#[derive(Clone, Copy)]
pub struct Predecessor<'a> {
    /// Which of the load's rows it stems from.
    pub ordinal: u64,
    pub values: &'a [Value],
}

#[derive(Clone)]
enum Column {
    /// Every version has what its row was loaded with.
    AsLoaded(Arc<dyn RowSource>),
    Same(Value),
    Integers(Layered<i64>),
    Timestamps(Layered<i64>),
    Any(Layered<Value>),
}

impl Column {
    /// Gives a row this value, unless the column's form has no place for it. `is_kept` says that
    /// the row's predecessor has it too.
    #[inline]
    fn put(&mut self, row: RowId, value: &Value, is_kept: impl Fn() -> bool) -> bool {
        match (self, value) {
            (Self::AsLoaded(_), _) => return is_kept(),
            (Self::Same(same), _) => return same.is_clone_of(value),
            (Self::Any(all), _) => all.put(row.0, value),
            (Self::Integers(all) | Self::Timestamps(all), Value::Null) => {
                all.put(row.0, &NO_NUMBER)
            }
            (Self::Integers(all), Value::Int(number))
            | (Self::Timestamps(all), Value::Timestamp(number))
                if *number != NO_NUMBER =>
            {
                all.put(row.0, number)
            }
            _ => return false,
        }
        true
    }
}

#[derive(Clone)]
pub struct Rows {
    columns: Vec<Column>,
    /// Which of the load's rows each version stems from, while some column is as it was loaded.
    ordinals: Option<Layered<u64>>,
    /// How many ids have been given out, and how many of those are in use.
    ids: u32,
    count: u32,
    /// Ids below this are shared with copies of the table, and cannot be used again.
    own_from: u32,
    freed: Vec<RowId>,
    /// For the rows that TOAST has changed.
    forms: FxHashMap<u32, Arc<[Form]>>,
}

impl Rows {
    pub fn new(width: usize, load: Option<&Recipe>) -> Self {
        let load = load.filter(|load| load.rows >= LARGE_LOAD && load.template.columns > 0);
        let column = |at: usize| match load.filter(|load| at < load.template.columns.into()) {
            Some(load) => Column::AsLoaded(load.source.clone()),
            None => Column::Same(Value::Null),
        };
        Self {
            columns: (0..width).map(column).collect(),
            ordinals: load.map(|_| Layered::default()),
            ids: 0,
            count: 0,
            own_from: 0,
            freed: Vec::new(),
            forms: FxHashMap::default(),
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn count(&self) -> u64 {
        self.count.into()
    }

    /// Whether [`store`](Self::store) has a use for a version's predecessor.
    #[inline]
    pub fn follows_load(&self) -> bool {
        self.ordinals.is_some()
    }

    #[inline]
    pub fn ordinal(&self, row: RowId) -> u64 {
        self.ordinals.as_ref().expect("the rows follow a load")[row.0]
    }

    #[inline]
    pub fn value(&self, row: RowId, column: usize) -> Value {
        let number = |all: &Layered<i64>| Some(all[row.0]).filter(|number| *number != NO_NUMBER);
        match &self.columns[column] {
            Column::AsLoaded(source) => source.value(self.ordinal(row), column),
            Column::Same(value) => value.clone(),
            Column::Integers(all) => number(all).map_or(Value::Null, Value::Int),
            Column::Timestamps(all) => number(all).map_or(Value::Null, Value::Timestamp),
            Column::Any(all) => all[row.0].clone(),
        }
    }

    pub fn store(&mut self, values: &[Value], predecessor: Option<Predecessor<'_>>) -> RowId {
        assert_eq!(values.len(), self.width(), "a row has every column");
        let row = self.freed.pop().unwrap_or(RowId(self.ids));
        for (at, value) in values.iter().enumerate() {
            let is_kept = || predecessor.is_some_and(|old| old.values[at].is_clone_of(value));
            if !self.columns[at].put(row, value, is_kept) {
                self.widen(at, row, value);
            }
        }
        if let Some((ordinals, old)) = self.ordinals.as_mut().zip(predecessor) {
            ordinals.put(row.0, &old.ordinal);
        }
        (self.ids, self.count) = (self.ids.max(row.0 + 1), self.count + 1);
        debug_assert!((0..values.len()).all(|at| self.value(row, at).is_identical(&values[at])));
        row
    }

    /// Changes a column to the first form that has a place for what it has, and for `row`'s value.
    #[cold]
    fn widen(&mut self, at: usize, row: RowId, value: &Value) {
        let forms = [
            Column::Same(value.clone()),
            Column::Integers(Layered::default()),
            Column::Timestamps(Layered::default()),
            Column::Any(Layered::default()),
        ];
        let filled = forms.into_iter().find_map(|mut form| {
            let mut old = (0..self.ids).map(RowId);
            let takes_old = old.all(|old| form.put(old, &self.value(old, at), || false));
            (takes_old && form.put(row, value, || false)).then_some(form)
        });
        self.columns[at] = filled.expect("the last form takes any value");
        if !self.columns.iter().any(|column| matches!(column, Column::AsLoaded(_))) {
            self.ordinals = None;
        }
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
            self.count -= 1;
            self.freed.extend((row.0 >= self.own_from).then_some(row));
        }
    }

    /// Gives every row one more column, with this value.
    pub fn add_column(&mut self, value: &Value) {
        self.columns.push(Column::Same(value.clone()));
    }

    fn bulk(&mut self) -> impl Iterator<Item = &mut dyn Share> {
        let of_columns = self.columns.iter_mut().filter_map(|column| match column {
            Column::Integers(all) | Column::Timestamps(all) => Some(all as &mut dyn Share),
            Column::Any(all) => Some(all as _),
            Column::AsLoaded(_) | Column::Same(_) => None,
        });
        of_columns.chain(self.ordinals.iter_mut().map(|all| all as _))
    }
}

impl Share for Rows {
    fn share(&mut self) {
        self.bulk().for_each(Share::share);
    }

    fn reclaim(&mut self) -> bool {
        let still_shared = self.bulk().map(Share::reclaim).filter(|is_own| !is_own).count();
        if still_shared > 0 {
            (self.own_from, self.freed) = (self.ids, Vec::new());
        }
        still_shared == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postgres::heap::{Item, Packing};
    use crate::postgres::ids::Xid;

    struct Squares;

    impl RowSource for Squares {
        fn value(&self, ordinal: u64, _: usize) -> Value {
            Value::Int((ordinal * ordinal) as i64)
        }
    }

    #[test]
    fn every_version_keeps_its_values_as_forms_widen_and_copies_part_ways() {
        let odd = [Value::Null, Value::Int(NO_NUMBER), Value::Timestamp(1), "x".into()];
        let load = Recipe {
            source: Arc::new(Squares),
            rows: LARGE_LOAD,
            packing: Packing::default(),
            template: Item::tuple(Xid::FIRST, 0, RowId::FROM_RECIPE, 0, 2),
        };
        for seed in 0..200 {
            let mut dice = pgsim_core::Seed(seed).stream("rows", 0);
            let mut tables = vec![(Rows::new(3, Some(&load)), Vec::new())];
            for step in 0..60 {
                if step == 30 {
                    tables[0].0.share();
                    tables.push(tables[0].clone());
                    tables.iter_mut().for_each(|(rows, _)| _ = rows.reclaim());
                }
                let (rows, versions) = tables.get_mut(step / 30 * dice.below(2) as usize).unwrap();
                let ordinal = dice.below(1000);
                let old = [Squares.value(ordinal, 0), Squares.value(ordinal, 1), Value::Null];
                let new = old.clone().map(|kept| match dice.below(160) {
                    at @ 0..4 => odd[at as usize].clone(),
                    number @ 4..8 => Value::Int(number as i64),
                    _ => kept,
                });
                let predecessor =
                    dice.chance(0.99).then_some(Predecessor { ordinal, values: &old });
                versions.push((rows.store(&new, predecessor), new));
                if dice.chance(0.4) {
                    rows.free(versions.swap_remove(dice.below(versions.len() as u64) as usize).0);
                }
            }
            for (rows, versions) in tables {
                assert_eq!(rows.count(), versions.len() as u64);
                for (row, values) in versions {
                    assert_eq!([0, 1, 2].map(|column| rows.value(row, column)), values, "{seed}");
                }
            }
        }
    }
}
