//! A load's rows as expressions of their number, so that any value can be made again on its own.

use std::any::Any;

use crate::postgres::btree;
use crate::postgres::catalog::Index;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::{Affine, Clock, Env, Expr, ServerFunction};
use crate::postgres::heap::{Recipe, RowSource};
use crate::postgres::ids::RelationId;

/// The slot of the row's number, from 0.
pub const ORDINAL: usize = 0;
/// The slot of `generate_series`' value.
pub const SERIES: usize = 1;
const FIRST_STEP: usize = 2;
/// How far `clock_timestamp()` moves from one row to the next.
pub const MICROS_PER_ROW: i64 = 1;

/// Evenly spaced integers or timestamps.
#[derive(Clone, Copy, Debug)]
pub struct Progression {
    pub first: i64,
    pub step: i64,
    pub is_timestamp: bool,
}

impl Progression {
    #[inline]
    fn at(self, ordinal: u64) -> Value {
        let value = self.first.wrapping_add(self.step.wrapping_mul(ordinal as i64));
        if self.is_timestamp { Value::Timestamp(value) } else { Value::Int(value) }
    }
}

/// One slot's value, from the slots before it.
#[derive(Clone, Debug)]
pub struct Step {
    pub expr: Expr,
    /// The other steps that it reads.
    reads: Vec<usize>,
    chance: Chance,
}

/// Stands for the backend: the clock as it was at the load, and random bits that hang on nothing
/// but the step and the row.
#[derive(Clone, Copy, Debug)]
pub struct Chance {
    pub counter: u64,
    /// `now()`, `statement_timestamp()` and `clock_timestamp()`.
    pub times: [i64; 3],
}

#[derive(Clone, Debug)]
pub struct Formula {
    series: Progression,
    steps: Vec<Step>,
    /// The slot of each of the table's columns.
    pub columns: Vec<usize>,
}

impl Formula {
    pub fn new(series: Progression) -> Self {
        Self { series, steps: Vec::new(), columns: Vec::new() }
    }

    /// The formula that a table's recipe follows.
    pub fn of(recipe: &Recipe) -> Option<&Self> {
        (&*recipe.source as &dyn Any).downcast_ref()
    }

    /// Adds a step, which must not call the server, and returns its slot.
    pub fn push(&mut self, expr: Expr, chance: Chance) -> usize {
        let reads = expr.columns().into_iter().filter(|slot| *slot >= FIRST_STEP).collect();
        self.steps.push(Step { expr, reads, chance });
        FIRST_STEP + self.steps.len() - 1
    }

    pub fn push_constant(&mut self, value: Value) -> usize {
        self.push(Expr::Constant(value), Chance { counter: 0, times: [0; 3] })
    }

    /// The expression of each slot after [`SERIES`], and what its clocks say at the first row.
    pub fn steps(&self) -> impl Iterator<Item = (&Expr, Chance)> {
        self.steps.iter().map(|step| (&step.expr, step.chance))
    }

    #[inline]
    pub fn inputs(&self, ordinal: u64) -> [Value; FIRST_STEP] {
        [Value::Int(ordinal as i64), self.series.at(ordinal)]
    }

    #[inline]
    fn slot(&self, ordinal: u64, slot: usize) -> Result<Value, SqlError> {
        let step = &self.steps[slot - FIRST_STEP];
        if let Expr::Constant(value) = &step.expr {
            return Ok(value.clone());
        }
        let (inputs, env) = (self.inputs(ordinal), &mut step.chance.at(ordinal));
        let Some(last) = step.reads.last() else { return step.expr.eval(&inputs, env) };
        let mut slots = Vec::from(inputs);
        slots.resize(last + 1, Value::Null);
        for read in &step.reads {
            slots[*read] = self.slot(ordinal, *read)?;
        }
        step.expr.eval(&slots, env)
    }

    /// Replaces the contents of `row`.
    pub fn row(&self, ordinal: u64, row: &mut Vec<Value>) -> Result<(), SqlError> {
        row.clear();
        for slot in &self.columns {
            row.push(self.slot(ordinal, *slot)?);
        }
        Ok(())
    }

    /// An integer expression of the table's columns as a line in the row's number, if it is one and
    /// has a value in each of the first `rows` rows.
    pub fn line(&self, expr: &Expr, rows: u64) -> Option<Affine> {
        let [column] = expr.columns()[..] else { return None };
        let line = compose(expr.affine(column)?, self.slot_line(*self.columns.get(column)?)?)?;
        let mut row = Vec::new();
        let is_right = |ordinal: u64| {
            let expected = i128::from(line.offset) + i128::from(line.step) * i128::from(ordinal);
            let value = self
                .row(ordinal, &mut row)
                .and_then(|()| expr.eval(&row, &mut crate::postgres::expr::Detached));
            matches!(value, Ok(Value::Int(value)) if i128::from(value) == expected)
        };
        [0, rows.checked_sub(1)?].into_iter().all(is_right).then_some(line)
    }

    /// A [line](Self::line) that ascends.
    pub fn rising(&self, expr: &Expr, rows: u64) -> Option<Affine> {
        self.line(expr, rows).filter(|line| line.step > 0)
    }

    fn slot_line(&self, slot: usize) -> Option<Affine> {
        let Progression { first, step, is_timestamp } = self.series;
        match slot {
            ORDINAL => Some(Affine { step: 1, offset: 0 }),
            SERIES => (!is_timestamp).then_some(Affine { step, offset: first }),
            _ => {
                let expr = &self.steps[slot - FIRST_STEP].expr;
                let [read] = expr.columns()[..] else { return None };
                compose(expr.affine(read)?, self.slot_line(read)?)
            }
        }
    }

    /// The closed form of an index on the rows of `heap`, if it has one.
    pub fn index_recipe(&self, index: &Index, heap: &Recipe) -> Option<btree::Recipe> {
        let suits = btree::Recipe::suits(&index.shape) && index.predicate.is_none();
        let line = self.rising(&index.values[0], heap.rows).filter(|_| suits)?;
        Some(btree::Recipe {
            rows: heap.rows,
            first_key: line.offset,
            step: line.step,
            packing: heap.packing.clone(),
        })
    }
}

fn compose(outer: Affine, inner: Affine) -> Option<Affine> {
    let offset = outer.step.checked_mul(inner.offset)?.checked_add(outer.offset)?;
    Some(Affine { step: outer.step.checked_mul(inner.step)?, offset })
}

impl RowSource for Formula {
    #[inline]
    fn value(&self, ordinal: u64, column: usize) -> Value {
        self.slot(ordinal, self.columns[column]).expect("the load has checked every row")
    }
}

/// The finaliser of SplitMix64.
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;

impl Chance {
    #[inline]
    pub fn at(mut self, ordinal: u64) -> Self {
        self.counter = mix(self.counter.wrapping_add(ordinal.wrapping_mul(GOLDEN_GAMMA)));
        self.times[Clock::Wall as usize] += MICROS_PER_ROW * ordinal as i64;
        self
    }
}

fn no_backend<T>() -> Result<T, SqlError> {
    Err(SqlError::not_supported("a call to the server from a load's formula"))
}

impl Env for Chance {
    fn parameter(&self, _: usize) -> &Value {
        &Value::Null
    }

    fn time(&mut self, clock: Clock) -> i64 {
        self.times[clock as usize]
    }

    fn random_bits(&mut self) -> u64 {
        self.counter = self.counter.wrapping_add(GOLDEN_GAMMA);
        mix(self.counter)
    }

    fn nextval(&mut self, _: RelationId) -> Result<i64, SqlError> {
        no_backend()
    }

    fn currval(&mut self, _: RelationId) -> Result<i64, SqlError> {
        no_backend()
    }

    fn setval(&mut self, _: RelationId, _: i64, _: bool) -> Result<(), SqlError> {
        no_backend()
    }

    fn sleep(&mut self, _: i64) {}

    fn server(&mut self, _: ServerFunction, _: &[Value]) -> Result<Value, SqlError> {
        no_backend()
    }
}
