//! Goes over a load's rows before any is placed: by proof wherever [spans](super::span) give one,
//! halving the range until they do, and by evaluating the rows where they never do.

use std::ops::Range;

use super::formula::Formula;
use super::span::{self, Span};
use crate::postgres::Backend;
use crate::postgres::catalog::{Check, Column, Table};
use crate::postgres::datum::{Numeric, Type, Value, layout};
use crate::postgres::expr::Detached;
use crate::postgres::heap::LengthStep;
use crate::postgres::ids::max_align;
use crate::postgres::toast;

/// A range of no more rows than this is evaluated rather than halved.
const FEW_ROWS: u64 = 1024;
/// Lengths that grow more often than this are listed.
const MOST_STEPS: usize = 32;
/// A longer load is sampled, if its rows are known to be sound and only their lengths are in doubt.
const MOST_MEASURED: u64 = 1 << 22;
/// How many stretches of a load are sampled, and how many rows each has.
const SAMPLES: u64 = 8;
const SAMPLED_ROWS: u64 = 1 << 16;

/// Visits `rows` in order: `prove` takes whole ranges where it can, and `check` the other rows one
/// by one.
pub fn cover<S, E>(
    rows: Range<u64>,
    state: &mut S,
    prove: &impl Fn(&mut S, &Range<u64>) -> Result<bool, E>,
    check: &impl Fn(&mut S, u64) -> Result<(), E>,
) -> Result<(), E> {
    if rows.is_empty() || prove(state, &rows)? {
        return Ok(());
    } else if rows.end - rows.start <= FEW_ROWS {
        return rows.into_iter().try_for_each(|ordinal| check(state, ordinal));
    }
    let middle = rows.start.midpoint(rows.end);
    cover(rows.start..middle, state, prove, check)?;
    cover(middle..rows.end, state, prove, check)
}

/// The aligned lengths of a load's tuples.
pub enum Lengths {
    /// They only ever grow.
    Stepped(Vec<LengthStep>),
    /// Each row's, in words of eight bytes.
    Listed(Vec<u8>),
    /// Those of some stretches, each with how many stretches it stands for.
    Sampled(Vec<(Vec<u8>, u64)>),
}

/// Why a load cannot be a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This row cannot be made, or breaks a constraint.
    Faulty(u64),
    /// A row is too long to be stored as it is.
    Wide,
    /// The lengths would have to be listed, and there is not the memory.
    Memory,
    /// Too many rows would have to be evaluated.
    Time,
}

impl Lengths {
    /// The `rows` come next, and all have this length.
    #[inline]
    fn extend(&mut self, rows: Range<u64>, length: u32, may_list: bool) -> Result<(), Obstacle> {
        match self {
            _ if length as usize > toast::THRESHOLD => return Err(Obstacle::Wide),
            Self::Sampled(_) => unreachable!("samples are taken whole"),
            Self::Listed(words) => words.resize(rows.end as usize, (length / 8) as u8),
            Self::Stepped(steps) => match steps.last().map_or(0, |step| step.1) {
                last if last == length => {}
                last if last < length && steps.len() < MOST_STEPS => {
                    steps.push((rows.start, length))
                }
                _ if !may_list => return Err(Obstacle::Memory),
                _ => {
                    let mut words = Vec::new();
                    let ends = steps.iter().skip(1).map(|step| step.0).chain([rows.start]);
                    for ((_, length), end) in steps.iter().zip(ends) {
                        words.resize(end as usize, (length / 8) as u8);
                    }
                    words.resize(rows.end as usize, (length / 8) as u8);
                    *self = Self::Listed(words);
                }
            },
        }
        Ok(())
    }
}

/// What is left to evaluate of a row, once all that can be proven of the whole load has been.
struct Doubts<'t> {
    /// With a stand-in of the right length for each column that is not in doubt.
    row: Vec<Value>,
    columns: Vec<usize>,
    checks: Vec<&'t Check>,
}

impl<'t> Doubts<'t> {
    fn new(table: &'t Table, spans: &[Option<Span>]) -> Self {
        let is_in_doubt = |check: &&Check| !span::never_fails(&check.condition, spans);
        let checks: Vec<_> = table.checks.iter().filter(is_in_doubt).collect();
        let is_length_known = one_length(spans, table).is_some();
        let stand_in = |column: usize| {
            let ty = &table.types[column];
            let (shortest, longest) = extremes(spans[column].as_ref()?, ty)?;
            let is_checked = checks.iter().any(|it| it.condition.columns().contains(&column));
            let is_even = is_length_known
                || shortest.is_null()
                || layout::value_len(ty, &shortest) == layout::value_len(ty, &longest);
            let is_sound = !(table.columns[column].not_null && shortest.is_null());
            (is_even && is_sound && !is_checked).then_some(shortest)
        };
        let stand_ins: Vec<_> = (0..spans.len()).map(stand_in).collect();
        let columns = (0..spans.len()).filter(|column| stand_ins[*column].is_none()).collect();
        Self {
            row: stand_ins.into_iter().map(Option::unwrap_or_default).collect(),
            columns,
            checks,
        }
    }

    /// `None` if the row is faulty.
    #[inline]
    fn length(&mut self, table: &Table, formula: &Formula, ordinal: u64) -> Option<u32> {
        for column in &self.columns {
            let value = formula.slot(ordinal, formula.columns[*column]).ok();
            self.row[*column] =
                value.filter(|it| !(table.columns[*column].not_null && it.is_null()))?;
        }
        let holds = |check: &&Check| {
            matches!(check.condition.truth(&self.row, &mut Detached), Ok(Some(true) | None))
        };
        self.checks.iter().all(holds).then(|| aligned_length(table, &self.row))
    }
}

/// The rows' lengths, if every row meets the table's constraints. They are part of a load of
/// `all_rows`.
pub fn lengths(
    me: &Backend<'_>,
    formula: &Formula,
    table: &Table,
    all_rows: u64,
    may_list: bool,
) -> Result<Lengths, Obstacle> {
    let rows = 0..formula.rows;
    let spans = span::of_columns(formula, &rows);
    let may_sample =
        all_rows > MOST_MEASURED && formula.rows >= 2 * SAMPLED_ROWS && is_sound(&spans, table);
    let allowance = if may_sample { SAMPLED_ROWS / 2 } else { u64::MAX };
    let mut state = (Lengths::Stepped(Vec::new()), Doubts::new(table, &spans), allowance);
    let may_list = may_list && !may_sample;
    let result = cover(
        rows,
        &mut state,
        &|(lengths, ..), rows| {
            let spans = span::of_columns(formula, rows);
            let length = one_length(&spans, table).filter(|_| is_sound(&spans, table));
            length.map_or(Ok(false), |it| lengths.extend(rows.clone(), it, may_list).map(|()| true))
        },
        &|(lengths, doubts, allowance), ordinal| {
            if !may_sample {
                me.server.progress("measuring a load's rows", ordinal, formula.rows);
            }
            *allowance = allowance.checked_sub(1).ok_or(Obstacle::Time)?;
            let length = doubts.length(table, formula, ordinal).ok_or(Obstacle::Faulty(ordinal))?;
            lengths.extend(ordinal..ordinal + 1, length, may_list)
        },
    );
    match result {
        Err(Obstacle::Time | Obstacle::Memory) if may_sample => {
            sample(formula, table, &mut state.1, (SAMPLES * formula.rows).div_ceil(all_rows))
        }
        _ => result.map(|()| state.0),
    }
}

/// Measures the middle stretch of each of so many `parts`, and the rows that are left over.
fn sample(
    formula: &Formula,
    table: &Table,
    doubts: &mut Doubts<'_>,
    parts: u64,
) -> Result<Lengths, Obstacle> {
    let whole = formula.rows / SAMPLED_ROWS;
    let parts = (0..parts).map(|part| part * whole / parts..(part + 1) * whole / parts);
    let rest = whole..formula.rows.div_ceil(SAMPLED_ROWS);
    let measure = |stretches: Range<u64>| {
        let first = stretches.start.midpoint(stretches.end) * SAMPLED_ROWS;
        let words = (first..formula.rows.min(first + SAMPLED_ROWS)).map(|ordinal| {
            let length = doubts.length(table, formula, ordinal).ok_or(Obstacle::Faulty(ordinal))?;
            (length as usize <= toast::THRESHOLD)
                .then_some((length / 8) as u8)
                .ok_or(Obstacle::Wide)
        });
        Ok((words.collect::<Result<_, _>>()?, stretches.end - stretches.start))
    };
    let samples = parts.chain([rest]).filter(|stretches| !stretches.is_empty()).map(measure);
    samples.collect::<Result<_, _>>().map(Lengths::Sampled)
}

pub fn aligned_length(table: &Table, row: &[Value]) -> u32 {
    max_align(layout::heap_tuple_len(&table.types, row).min(1 << 30) as u32)
}

/// Whether all the rows that have these spans can be made, and meet the constraints.
fn is_sound(spans: &[Option<Span>], table: &Table) -> bool {
    let suits = |(column, span): (&Column, &Option<Span>)| {
        span.as_ref().is_some_and(|span| !(column.not_null && span.may_be_null()))
    };
    table.columns.iter().zip(spans).all(suits)
        && table.checks.iter().all(|check| span::never_fails(&check.condition, spans))
}

/// A tuple is never shortened by a longer value, so two rows of extremes bound them all.
fn one_length(spans: &[Option<Span>], table: &Table) -> Option<u32> {
    let extremes = spans.iter().zip(&table.types).map(|(span, ty)| extremes(span.as_ref()?, ty));
    let (shortest, longest): (Vec<_>, Vec<_>) = extremes.collect::<Option<_>>()?;
    let length = aligned_length(table, &shortest);
    (length == aligned_length(table, &longest)).then_some(length)
}

/// Values that take as few and as many bytes as any in the span.
fn extremes(span: &Span, ty: &Type) -> Option<(Value, Value)> {
    let text = |length: i128| Value::text("x".repeat(length as usize));
    Some(match (span, ty) {
        (Span::Exactly(value), _) => (value.clone(), value.clone()),
        _ if span.may_be_null() => return None,
        (Span::OneOf(values), _) => {
            let by_length = |value: &&Value| layout::value_len(ty, value);
            (
                values.iter().min_by_key(by_length)?.clone(),
                values.iter().max_by_key(by_length)?.clone(),
            )
        }
        _ if ty.width().is_some() => (Value::Int(0), Value::Int(0)),
        (Span::Text(shortest, longest), _) => (text(*shortest), text(*longest)),
        (_, Type::Numeric(precision)) => {
            let scale = precision
                .map(|it| it.scale.max(0))
                .or(matches!(span, Span::Whole(..)).then_some(0))?;
            let (low, high) = span.reals()?;
            let whole = format!("{:.0}", low.abs().max(high.abs()).ceil()).len();
            let ones = format!("{}.{}", "1".repeat(whole), "1".repeat(scale as usize));
            (Numeric::from(0).into(), Numeric::parse(&ones)?.into())
        }
        _ => return None,
    })
}
