//! The stretches of an index that a probe reads: one for each combination of its listed values.

use std::ops::Bound;

use smallvec::SmallVec;

use super::{Run, Values};
use crate::postgres::btree::{Direction, KeyRange, Shape};
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::query::plan::Probe;

#[derive(Default)]
pub struct Ranges {
    /// For each leading column, in the index's order.
    lists: SmallVec<[Values; 2]>,
    /// The combinations that are still to come.
    remaining: std::ops::Range<usize>,
    ends: [End; 2],
}

/// The current combination, then perhaps a bound on the next column.
#[derive(Default)]
struct End {
    key: SmallVec<[Value; 2]>,
    is_excluded: bool,
}

impl End {
    #[inline]
    fn bound(&self) -> Bound<&[Value]> {
        match &self.key[..] {
            [] => Bound::Unbounded,
            key if self.is_excluded => Bound::Excluded(key),
            key => Bound::Included(key),
        }
    }
}

impl Ranges {
    #[inline]
    pub async fn set(
        &mut self,
        run: &mut Run<'_, '_>,
        probe: &Probe,
        shape: &Shape,
    ) -> Result<(), SqlError> {
        self.lists.clear();
        for (operand, order) in probe.equal.iter().zip(&shape.order) {
            let mut values = run.operand(operand).await?;
            if values.len() > 1 {
                values.sort_by(|a, b| order.compare(a, b));
                values.dedup();
            }
            self.lists.push(values);
        }
        self.remaining =
            0..self.lists.iter().fold(1, |count, list| list.len().saturating_mul(count));
        for end in &mut self.ends {
            end.key.clear();
            end.key.resize(self.lists.len(), Value::Null);
            end.is_excluded = false;
        }
        if !probe.skips_nulls {
            return Ok(());
        }
        let order = shape.order[self.lists.len()];
        let bounds =
            if order.descending { [&probe.high, &probe.low] } else { [&probe.low, &probe.high] };
        for ((end, bound), has_nulls) in
            self.ends.iter_mut().zip(bounds).zip([order.nulls_first, !order.nulls_first])
        {
            let (value, is_included) = match bound {
                Some((term, is_included)) => (run.value(term).await?, *is_included),
                None if has_nulls => (Value::Null, false),
                None => continue,
            };
            if bound.is_some() && value.is_null() {
                self.remaining = 0..0;
            }
            end.key.push(value);
            end.is_excluded = !is_included;
        }
        Ok(())
    }

    /// Moves to the next stretch, if there is one.
    #[inline]
    pub fn advance(&mut self, direction: Direction) -> bool {
        let next = if direction == Direction::Forward {
            self.remaining.next()
        } else {
            self.remaining.next_back()
        };
        let Some(mut combination) = next else { return false };
        for (column, list) in self.lists.iter().enumerate().rev() {
            self.ends
                .iter_mut()
                .for_each(|end| end.key[column] = list[combination % list.len()].clone());
            combination /= list.len();
        }
        true
    }

    #[inline]
    pub fn current(&self) -> KeyRange<'_> {
        KeyRange { low: self.ends[0].bound(), high: self.ends[1].bound() }
    }
}
