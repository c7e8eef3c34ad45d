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
    /// Each row's place in `values`, and its length as a tuple. In order once the bound is reached.
    rows: Vec<(usize, u32)>,
    returned: usize,
}

/// Whether values of the type, or their abbreviations, compare as 32 or 64 bits.
fn is_integer(ty: &Type) -> bool {
    use Type::{Date, Int4, Int8, Timestamp, TimestampTz, Uuid};
    matches!(ty, Int4 | Int8 | Date | Timestamp(_) | TimestampTz(_) | Uuid)
}

impl<'a> Sorted<'a> {
    pub fn new(plan: &'a SortPlan, bound: Option<u64>) -> Self {
        Self { plan, bound, values: Vec::new(), rows: Vec::new(), returned: 0 }
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        self.compare_by(&self.plan.keys, a, b)
    }

    #[inline]
    fn compare_by(&self, keys: &[(usize, Order)], a: usize, b: usize) -> Ordering {
        let mut orders = keys
            .iter()
            .map(|(at, order)| order.compare(&self.values[a + at], &self.values[b + at]));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn is_full(&self) -> bool {
        self.bound == Some(self.rows.len() as u64)
    }

    fn sort(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_by(|a, b| self.compare(a.0, b.0));
        self.rows = rows;
    }

    /// Takes the frame's current row.
    pub fn put(&mut self, frame: &[Value], account: &mut Sort<'_>) {
        let start = self.values.len();
        self.values.extend(self.plan.carried.iter().map(|slot| frame[*slot].clone()));
        let length =
            account.length_of(&self.plan.types, &self.values[start..][..self.plan.types.len()]);
        if !self.is_full() {
            account.put(length);
            self.rows.push((start, length));
            if self.is_full() {
                self.sort();
            }
            return;
        }
        let worst =
            self.rows.last().copied().filter(|(worst, _)| self.compare(start, *worst).is_lt());
        account.put_beyond_bound(length, worst.map(|(_, length)| length));
        if let Some((freed, _)) = worst {
            self.rows.pop();
            let rank = self.rows.partition_point(|(other, _)| self.compare(*other, start).is_le());
            self.rows.insert(rank, (freed, length));
            (0..self.plan.carried.len()).for_each(|at| self.values.swap(freed + at, start + at));
        }
        self.values.truncate(start);
    }

    /// Ends the input, and passes over the first `skipped` rows.
    pub fn finish(&mut self, me: &Backend<'_>, account: Sort<'_>, skipped: u64) {
        let (plan, mut ties) = (self.plan, 0);
        let (first, further) = plan.keys.split_at(plan.keys.len().min(1));
        // Rows that reached the bound are in order already.
        let tally = (!self.is_full()).then(|| {
            let mut rows = std::mem::take(&mut self.rows);
            let tally = quicksort::sort(&mut rows, |a, b| {
                self.compare_by(first, a.0, b.0).then_with(|| {
                    ties += u64::from(!further.is_empty());
                    self.compare_by(further, a.0, b.0)
                })
            });
            self.rows = rows;
            tally
        });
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
        let Some((start, _)) = self.rows.get(self.returned) else { return false };
        self.returned += 1;
        let values = self.values[*start..].iter_mut().map(std::mem::take);
        self.plan.carried.iter().zip(values).for_each(|(slot, value)| frame[*slot] = value);
        true
    }
}
