//! Goes over a load's rows before any is placed: by proof wherever [spans](super::span) give one,
//! halving the range until they do, and by evaluating the rows where they never do.

use std::ops::Range;

use super::formula::Formula;
use super::span::{self, Span};
use crate::postgres::catalog::Table;
use crate::postgres::datum::{Numeric, Type, Value, layout};
use crate::postgres::expr::Detached;
use crate::postgres::ids::max_align;

/// A range of no more rows than this is evaluated rather than halved.
const FEW_ROWS: u64 = 256;
/// A longer tuple is TOAST's business.
const LONGEST_TUPLE: u32 = 2032;

/// Visits `rows` in order: `prove` takes whole ranges where it can, and `check` the other rows one
/// by one. Stops at the first row that `check` turns down.
pub fn cover<S>(
    rows: Range<u64>,
    state: &mut S,
    prove: &impl Fn(&mut S, &Range<u64>) -> bool,
    check: &impl Fn(&mut S, u64) -> bool,
) -> bool {
    if rows.is_empty() || prove(state, &rows) {
        return true;
    } else if rows.end - rows.start <= FEW_ROWS {
        return rows.into_iter().all(|ordinal| check(state, ordinal));
    }
    let middle = rows.start.midpoint(rows.end);
    cover(rows.start..middle, state, prove, check) && cover(middle..rows.end, state, prove, check)
}

/// Each aligned length that the rows have, after the first row to have it. `None` unless lengths
/// only ever grow, and every row meets the table's constraints.
pub fn lengths(formula: &Formula, rows: Range<u64>, table: &Table) -> Option<Vec<(u64, u32)>> {
    fn extend(steps: &mut Vec<(u64, u32)>, ordinal: u64, length: u32) -> bool {
        let last = steps.last().map_or(0, |step| step.1);
        steps.extend((length > last).then_some((ordinal, length)));
        (last..=LONGEST_TUPLE).contains(&length)
    }
    let mut state = (Vec::new(), Vec::new());
    let is_sound = cover(
        rows,
        &mut state,
        &|(steps, _), rows| {
            proven_length(&span::of_columns(formula, rows), table)
                .is_some_and(|it| extend(steps, rows.start, it))
        },
        &|(steps, row), ordinal| {
            formula.row(ordinal, row).is_ok()
                && is_valid(table, row)
                && extend(steps, ordinal, aligned_length(table, row))
        },
    );
    is_sound.then_some(state.0)
}

fn aligned_length(table: &Table, row: &[Value]) -> u32 {
    max_align(layout::heap_tuple_len(&table.types, row).min(1 << 30) as u32)
}

fn is_valid(table: &Table, row: &[Value]) -> bool {
    table.columns.iter().zip(row).all(|(column, value)| !(column.not_null && value.is_null()))
        && table
            .checks
            .iter()
            .all(|check| matches!(check.condition.truth(row, &mut Detached), Ok(Some(true) | None)))
}

/// A tuple is never shortened by a longer value, so two rows of extremes bound them all.
fn proven_length(spans: &[Option<Span>], table: &Table) -> Option<u32> {
    let extremes = spans.iter().zip(&table.types).map(|(span, ty)| extremes(span.as_ref()?, ty));
    let (shortest, longest): (Vec<_>, Vec<_>) = extremes.collect::<Option<_>>()?;
    let length = aligned_length(table, &shortest);
    let is_proven = length == aligned_length(table, &longest)
        && table
            .columns
            .iter()
            .zip(&shortest)
            .all(|(column, value)| !(column.not_null && value.is_null()))
        && table.checks.iter().all(|check| span::never_fails(&check.condition, spans));
    is_proven.then_some(length)
}

/// Values that take as few and as many bytes as any in the span.
fn extremes(span: &Span, ty: &Type) -> Option<(Value, Value)> {
    let text = |length: i128| Value::text("x".repeat(length as usize));
    Some(match (span, ty) {
        (Span::Exactly(value), _) => (value.clone(), value.clone()),
        _ if ty.width().is_some() => (Value::Int(0), Value::Int(0)),
        (Span::Text(shortest, longest), _) => (text(*shortest), text(*longest)),
        (_, Type::Numeric(precision)) => {
            let scale = precision.map(|it| it.scale.max(0)).or(span.ints().map(|_| 0))?;
            let (low, high) = span.reals()?;
            let whole = format!("{:.0}", low.abs().max(high.abs()).ceil()).len();
            let ones = format!("{}.{}", "1".repeat(whole), "1".repeat(scale as usize));
            (Numeric::from(0).into(), Numeric::parse(&ones)?.into())
        }
        _ => return None,
    })
}
