//! A load's rows as expressions of their number, so that any value can be made again on its own.
//!
//! A formula is a list of steps, each of which fills one slot from the slots before it. A filter, a
//! sort, a join or a partition is a new formula that [picks](Pick) among the rows of another.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::chance::Chance;
use super::progression::Progression;
use crate::postgres::btree;
use crate::postgres::catalog::Index;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::{Expr, Volatility};
use crate::postgres::heap::{Packing, Recipe, RowSource};

#[derive(Clone, Debug)]
pub enum Step {
    Constant(Value),
    Series(Progression),
    /// A value for each row.
    Listed(Arc<[Value]>),
    /// Column `i` of `expr` is the slot `reads[i]`.
    Computed {
        expr: Expr,
        reads: Vec<usize>,
        chance: Chance,
    },
    /// A slot of another formula.
    Picked {
        from: Arc<Formula>,
        slot: usize,
        pick: Pick,
    },
}

/// Which of another formula's rows each row stands for.
#[derive(Clone, Debug)]
pub enum Pick {
    /// Those from this one on.
    From(u64),
    Listed(Arc<[u32]>),
    /// Each of `rows` rows so many `times` running, and then all over again: one side of a join.
    Cycle {
        rows: u64,
        times: u64,
    },
}

impl Pick {
    /// The rows need not be in order.
    pub fn of(rows: Vec<u32>) -> Self {
        match rows.is_sorted_by(|a, b| a + 1 == *b) {
            true => Self::From(rows.first().map_or(0, |first| (*first).into())),
            false => Self::Listed(rows.into()),
        }
    }

    #[inline]
    fn at(&self, row: u64) -> u64 {
        match self {
            Self::From(first) => first + row,
            Self::Listed(rows) => rows[row as usize].into(),
            Self::Cycle { rows, times } => row / times % rows,
        }
    }

    /// A range, within `all` rows, that has every row that these stand for.
    pub fn cover(&self, rows: &Range<u64>, all: u64) -> Range<u64> {
        let round = |row: u64| match self {
            Self::From(_) => Some(0),
            Self::Listed(_) => None,
            Self::Cycle { rows, times } => Some(row / times / rows),
        };
        match round(rows.start).is_some_and(|first| Some(first) == round(rows.end - 1)) {
            true => self.at(rows.start)..self.at(rows.end - 1) + 1,
            false => 0..all,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub rows: u64,
    steps: Vec<Step>,
    /// The slot of each of the table's columns.
    pub columns: Vec<usize>,
}

impl Formula {
    pub fn new(rows: u64) -> Self {
        Self { rows, steps: Vec::new(), columns: Vec::new() }
    }

    /// The formula that a table's recipe follows.
    pub fn of(recipe: &Recipe) -> Option<&Self> {
        (&*recipe.source as &dyn Any).downcast_ref()
    }

    pub fn step(&self, slot: usize) -> &Step {
        &self.steps[slot]
    }

    /// Returns the step's slot.
    pub fn add(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// The slot of an expression of the slots, which must not call the server.
    pub fn push(&mut self, expr: &Expr, mut chance: Chance) -> usize {
        let expr = expr.replace_columns(&|slot| match &self.steps[slot] {
            Step::Constant(value) => Expr::Constant(value.clone()),
            _ => Expr::Column(slot),
        });
        let reads = expr.columns();
        if let Expr::Column(slot) = expr {
            return slot;
        } else if reads.is_empty()
            && expr.volatility() < Volatility::Volatile
            && let Ok(value) = expr.eval(&[], &mut chance)
        {
            return self.add(Step::Constant(value));
        }
        let is_twin = |step: &Step| {
            matches!(step, Step::Computed { expr: other, reads: theirs, .. }
                if *theirs == reads && other.remap(&|at| reads[at]) == expr)
        };
        let twin = self.steps.iter().position(is_twin);
        if let Some(twin) = twin.filter(|_| expr.volatility() == Volatility::Immutable) {
            return twin;
        }
        let line = Progression::trace(&expr, self, chance);
        let expr = expr.remap(&|slot| reads.partition_point(|read| *read < slot));
        let slot = self.add(Step::Computed { expr, reads, chance });
        if let Some(line) = line.and_then(|line| line.confirm(self, slot)) {
            self.steps[slot] = Step::Series(line);
        }
        slot
    }

    /// A formula of so many `rows`, with the same slots.
    pub fn picked(self: &Arc<Self>, pick: &Pick, rows: u64) -> Self {
        let step = |(slot, step): (usize, &Step)| match (step, pick) {
            (Step::Constant(_), _) => step.clone(),
            (Step::Series(series), Pick::From(first)) => Step::Series(series.from(*first)),
            _ => Step::Picked { from: self.clone(), slot, pick: pick.clone() },
        };
        let steps = self.steps.iter().enumerate().map(step).collect();
        Self { rows, steps, columns: self.columns.clone() }
    }

    /// The rows for which `keep` is true of a slot, which is `None` on an error.
    pub fn filtered(self, slot: usize, progress: impl Fn(u64)) -> Option<Self> {
        let mut kept = Vec::new();
        for row in 0..u32::try_from(self.rows).ok()? {
            progress(row.into());
            kept.extend((self.slot(row.into(), slot).ok()?.as_bool() == Some(true)).then_some(row));
        }
        let rows = kept.len() as u64;
        Some(Arc::new(self).picked(&Pick::of(kept), rows))
    }

    /// The rows in the order of these slots. `None` on an error.
    pub fn sorted(self, keys: &[usize], order: &btree::Shape) -> Option<Self> {
        let mut rows: Vec<u32> = (0..u32::try_from(self.rows).ok()?).collect();
        let values = (0..self.rows).flat_map(|row| keys.iter().map(move |key| (row, *key)));
        let values =
            values.map(|(row, key)| self.slot(row, key).ok()).collect::<Option<Vec<_>>>()?;
        let key = |row: &u32| &values[*row as usize * keys.len()..][..keys.len()];
        rows.sort_by(|a, b| order.compare(key(a), key(b)));
        let count = self.rows;
        Some(Arc::new(self).picked(&Pick::of(rows), count))
    }

    #[inline]
    pub fn slot(&self, row: u64, slot: usize) -> Result<Value, SqlError> {
        match &self.steps[slot] {
            Step::Constant(value) => Ok(value.clone()),
            Step::Series(series) => Ok(series.at(row)),
            step => self.work_out(row, step),
        }
    }

    fn work_out(&self, row: u64, step: &Step) -> Result<Value, SqlError> {
        match step {
            Step::Computed { expr, reads, chance } => match reads[..] {
                [] => expr.eval(&[], &mut chance.at(row)),
                [read] => expr.eval(&[self.slot(row, read)?], &mut chance.at(row)),
                _ => {
                    let inputs = reads.iter().map(|read| self.slot(row, *read));
                    let inputs: SmallVec<[Value; 4]> = inputs.collect::<Result<_, _>>()?;
                    expr.eval(&inputs, &mut chance.at(row))
                }
            },
            Step::Picked { from, slot, pick } => from.slot(pick.at(row), *slot),
            Step::Listed(values) => Ok(values[row as usize].clone()),
            Step::Constant(_) | Step::Series(_) => unreachable!("the caller has answered"),
        }
    }

    /// Replaces the contents of `values` by a row's columns.
    pub fn row(&self, row: u64, values: &mut Vec<Value>) -> Result<(), SqlError> {
        values.clear();
        for slot in &self.columns {
            values.push(self.slot(row, *slot)?);
        }
        Ok(())
    }

    /// A slot's values, if they ascend evenly.
    pub fn rising(&self, slot: usize) -> Option<Progression> {
        match &self.steps[slot] {
            Step::Series(series) => Some(*series).filter(|series| series.step > 0),
            _ => None,
        }
    }

    /// The slot of an immutable expression of the table's columns.
    pub fn push_over_columns(&mut self, expr: &Expr) -> usize {
        self.push(&expr.remap(&|column| self.columns[column]), Chance::default())
    }

    /// The values of an immutable expression of the table's columns, if they ascend evenly.
    pub fn rising_over_columns(&self, expr: &Expr) -> Option<Progression> {
        let mut longer = self.clone();
        let slot = longer.push_over_columns(expr);
        longer.rising(slot)
    }

    /// The closed form of an index on these rows, if it has one.
    pub fn index_recipe(&self, index: &Index, packing: &Packing) -> Option<btree::Recipe> {
        let suits = btree::Recipe::suits(&index.shape) && index.predicate.is_none();
        let Progression { first, step, is_timestamp } =
            self.rising_over_columns(&index.values[0]).filter(|_| suits)?;
        let packing = packing.clone();
        Some(btree::Recipe { rows: self.rows, first_key: first, step, is_timestamp, packing })
    }
}

impl RowSource for Formula {
    #[inline]
    fn value(&self, ordinal: u64, column: usize) -> Value {
        self.slot(ordinal, self.columns[column]).expect("the load has checked every row")
    }
}
