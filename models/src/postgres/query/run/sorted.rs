//! Puts rows in order, while a [`Sort`] accounts for the memory and the time that would take.

use std::cmp::Ordering;

use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::btree::Order;
use crate::postgres::datum::{Type, Value};
use crate::postgres::query::plan::SortPlan;
use crate::postgres::sort::{Keys, Sort, quicksort};

pub struct Sorted<'a> {
    plan: &'a SortPlan,
    /// How many of the first rows are wanted.
    bound: Option<u64>,
    /// Row after row.
    values: Vec<Value>,
    /// Once the bound is reached, a heap with the worst of them on top.
    rows: Vec<Row>,
    arrivals: u32,
    returned: usize,
}

#[derive(Clone, Copy)]
struct Row {
    /// Its place in `values`.
    start: usize,
    /// As a tuple.
    length: u32,
    /// Under a bound, equal rows keep the order they came in.
    arrival: u32,
}

/// Whether values of the type, or their abbreviations, compare as 32 or 64 bits.
fn is_integer(ty: &Type) -> bool {
    use Type::{Date, Int4, Int8, Timestamp, TimestampTz, Uuid};
    matches!(ty, Int4 | Int8 | Date | Timestamp(_) | TimestampTz(_) | Uuid)
}

impl<'a> Sorted<'a> {
    pub fn new(plan: &'a SortPlan, bound: Option<u64>) -> Self {
        Self { plan, bound, values: Vec::new(), rows: Vec::new(), arrivals: 0, returned: 0 }
    }

    fn compare(&self, a: Row, b: Row) -> Ordering {
        self.compare_by(&self.plan.keys, a, b).then(a.arrival.cmp(&b.arrival))
    }

    #[inline]
    fn compare_by(&self, keys: &[(usize, Order)], a: Row, b: Row) -> Ordering {
        let mut orders = keys.iter().map(|(at, order)| {
            order.compare(&self.values[a.start + at], &self.values[b.start + at])
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn is_full(&self) -> bool {
        self.bound == Some(self.rows.len() as u64)
    }

    fn sort(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_by(|a, b| self.compare(*a, *b));
        self.rows = rows;
    }

    /// Puts `row` in the heap, in place of its top.
    fn replace_worst(&mut self, row: Row) {
        let mut hole = 0;
        loop {
            let children = 2 * hole + 1..self.rows.len().min(2 * hole + 3);
            let later = children.max_by(|a, b| self.compare(self.rows[*a], self.rows[*b]));
            match later.filter(|child| self.compare(self.rows[*child], row).is_gt()) {
                Some(child) => (self.rows[hole], hole) = (self.rows[child], child),
                None => break,
            }
        }
        self.rows[hole] = row;
    }

    /// Takes the frame's current row.
    pub fn put(&mut self, frame: &[Value], account: &mut Sort<'_>) {
        let start = self.values.len();
        self.values.extend(self.plan.carried.iter().map(|slot| frame[*slot].clone()));
        let length =
            account.length_of(&self.plan.types, &self.values[start..][..self.plan.types.len()]);
        let row = Row { start, length, arrival: self.arrivals };
        self.arrivals = self.arrivals.saturating_add(1);
        if !self.is_full() {
            account.put(length);
            self.rows.push(row);
            if self.is_full() {
                self.sort();
                self.rows.reverse();
            }
            return;
        }
        let worst = self.rows.first().copied().filter(|worst| self.compare(row, *worst).is_lt());
        account.put_beyond_bound(length, worst.map(|worst| worst.length));
        if let Some(Row { start: freed, .. }) = worst {
            (0..self.plan.carried.len()).for_each(|at| self.values.swap(freed + at, start + at));
            self.replace_worst(Row { start: freed, ..row });
        }
        self.values.truncate(start);
    }

    /// Ends the input, and passes over the first `skipped` rows.
    pub fn finish(&mut self, me: &Backend<'_>, account: Sort<'_>, skipped: u64) {
        let (plan, mut ties) = (self.plan, 0);
        let (first, further) = plan.keys.split_at(plan.keys.len().min(1));
        let tally = if self.is_full() {
            self.sort();
            None
        } else {
            let mut rows = std::mem::take(&mut self.rows);
            let tally = quicksort::sort(&mut rows, |a, b| {
                self.compare_by(first, *a, *b).then_with(|| {
                    ties += u64::from(!further.is_empty());
                    self.compare_by(further, *a, *b)
                })
            });
            self.rows = rows;
            Some(tally)
        };
        let keys = Keys {
            tally,
            ties,
            is_integer: plan.keys.first().is_some_and(|(at, _)| is_integer(&plan.types[*at])),
            is_collated: plan.is_collated,
        };
        if !plan.takes_stored_rows {
            me.work_times(Op::TupleColumn, account.rows() * plan.types.len() as u64);
        }
        me.finish_sort(account, keys, skipped);
        self.returned = skipped.min(self.rows.len() as u64) as usize;
    }

    /// Puts the next row in the frame.
    pub fn next(&mut self, frame: &mut [Value]) -> bool {
        let Some(Row { start, .. }) = self.rows.get(self.returned) else { return false };
        self.returned += 1;
        let values = self.values[*start..].iter_mut().map(std::mem::take);
        self.plan.carried.iter().zip(values).for_each(|(slot, value)| frame[*slot] = value);
        true
    }
}
