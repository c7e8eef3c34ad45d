//! How many rows a table has, and how many a condition keeps.

use std::sync::Arc;

use super::cost::Size;
use super::{Planner, StepPlan};
use crate::postgres::catalog::Table;
use crate::postgres::datum::{Type, Value};
use crate::postgres::expr::{CompareOp, Expr};
use crate::postgres::ids::{BLOCK_SIZE, PAGE_HEADER};
use crate::postgres::query::terms::{Test, readings};
use crate::postgres::query::tree::Placed;
use crate::postgres::statistics::{Distribution, Statistics};

/// The guesses for when there are no statistics.
pub const UNKNOWN_DISTINCT: f64 = 200.0;
pub const UNKNOWN_SHARE: f64 = 1.0 / 3.0;
const UNKNOWN_RANGE: f64 = 0.005;
const UNKNOWN_ARRAY_LENGTH: f64 = 10.0;
const UNKNOWN_WIDTH: usize = 32;
/// A table that has never been vacuumed is taken to be about to grow to this.
const NEW_TABLE_PAGES: f64 = 10.0;
/// A tuple's header and line pointer.
const TUPLE_OVERHEAD: f64 = 28.0;

/// A table with storage, in its place in a query.
pub struct Subject<'a> {
    pub placed: &'a Placed,
    /// `placed`'s table, or a partition of it.
    pub table: &'a Arc<Table>,
    pub size: Size,
    statistics: Option<Arc<Statistics>>,
}

/// A test of one expression of a table against values from elsewhere.
#[derive(Clone)]
pub struct Clause<'e> {
    /// Over a row of the table.
    pub key: Expr,
    pub test: Test<'e>,
    /// Which of the scan's conditions it comes from.
    pub condition: usize,
}

pub fn row_bytes<'t>(types: impl IntoIterator<Item = &'t Type>) -> f64 {
    let widths = types.into_iter().map(|ty| ty.width().unwrap_or(UNKNOWN_WIDTH));
    widths.sum::<usize>() as f64 + TUPLE_OVERHEAD
}

impl Subject<'_> {
    pub fn distribution(&self, key: &Expr) -> Option<&Distribution> {
        self.statistics.as_ref()?.of(key)
    }

    fn is_unique(&self, key: &Expr) -> bool {
        let mut unique =
            self.table.indexes.iter().filter(|it| it.shape.unique && it.predicate.is_none());
        unique.any(|index| index.shape.key_columns == 1 && index.values[0] == *key)
    }
}

impl Planner<'_, '_> {
    /// Follows `table_block_relation_estimate_size`.
    pub(super) fn subject<'s>(&self, placed: &'s Placed, table: &'s Arc<Table>) -> Subject<'s> {
        let db = self.me.db();
        let relation = db.relation(table.id);
        let least = if relation.known_size.is_none() { NEW_TABLE_PAGES } else { 0.0 };
        let pages = f64::from(relation.blocks()).max(least);
        let (density, all_visible) = match relation.known_size.filter(|known| known.pages > 0) {
            Some(known) => (known.tuples / f64::from(known.pages), f64::from(known.all_visible)),
            None => ((f64::from(BLOCK_SIZE - PAGE_HEADER) / row_bytes(&table.types)).floor(), 0.0),
        };
        let all_visible = (all_visible / pages.max(1.0)).min(1.0);
        let size = Size { pages, tuples: (density * pages).round(), all_visible };
        Subject { placed, table, size, statistics: relation.statistics.clone() }
    }

    /// Reads a condition as a clause on the table, if it is one.
    pub(super) fn clause<'e>(
        &self,
        placed: &Placed,
        expr: &'e Expr,
        condition: usize,
    ) -> Option<Clause<'e>> {
        let own = placed.slots();
        let is_outside = |operand: &Expr| {
            !self.tree.is_volatile(operand)
                && self.tree.reads([operand]).range(own.clone()).next().is_none()
        };
        readings(expr).into_iter().find_map(|(key, test)| {
            let key = placed.unshift(key).filter(|_| test.operands().iter().all(is_outside))?;
            Some(Clause { key, test, condition })
        })
    }

    /// Follows `clauselist_selectivity`: independent, but for the two ends of a range.
    pub(super) fn share_of_clauses<'c>(
        &mut self,
        subject: &Subject<'_>,
        clauses: impl IntoIterator<Item = &'c Clause<'c>>,
    ) -> f64 {
        let mut share = 1.0;
        let mut ranges: Vec<(&Expr, [Option<f64>; 2])> = Vec::new();
        for clause in clauses {
            let own = self.share_of_clause(subject, clause);
            let end = match clause.test {
                Test::Compare(CompareOp::Gt | CompareOp::GtEq, _) => 0,
                Test::Compare(CompareOp::Lt | CompareOp::LtEq, _) => 1,
                _ => {
                    share *= own;
                    continue;
                }
            };
            let known =
                ranges.iter().position(|(key, _)| **key == clause.key).unwrap_or_else(|| {
                    ranges.push((&clause.key, [None; 2]));
                    ranges.len() - 1
                });
            let end = &mut ranges[known].1[end];
            *end = Some(end.map_or(own, |other| other.min(own)));
        }
        let of_range = |(key, ends): (&Expr, [Option<f64>; 2])| match ends {
            [Some(low), Some(high)] => {
                let nulls = subject.distribution(key).map_or(0.0, |known| known.null_share);
                let between = low + high - 1.0 + nulls;
                let is_guess = low == UNKNOWN_SHARE || high == UNKNOWN_SHARE || between < -0.01;
                if is_guess { UNKNOWN_RANGE } else { between.max(1e-10) }
            }
            [low, high] => low.or(high).unwrap_or(1.0),
        };
        share * ranges.into_iter().map(of_range).product::<f64>()
    }

    /// The share of a table's rows that meet all of these conditions.
    pub(super) fn share_of<'e>(
        &mut self,
        subject: &Subject<'_>,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> f64 {
        let (mut share, mut clauses) = (1.0, Vec::new());
        for expr in exprs {
            match expr {
                Expr::Or(cases) => {
                    let misses =
                        cases.iter().map(|case| 1.0 - self.share_of(subject, case.conjuncts()));
                    share *= 1.0 - misses.product::<f64>();
                }
                Expr::Not(inner) if !matches!(**inner, Expr::IsNull(_) | Expr::Column(_)) => {
                    share *= 1.0 - self.share_of(subject, [&**inner]);
                }
                _ => match self.clause(subject.placed, expr, 0) {
                    Some(clause) => clauses.push(clause),
                    None => share *= UNKNOWN_SHARE,
                },
            }
        }
        share * self.share_of_clauses(subject, &clauses)
    }

    fn share_of_clause(&mut self, subject: &Subject<'_>, clause: &Clause<'_>) -> f64 {
        let known = || subject.distribution(&clause.key);
        let nulls = || known().map_or(1.0 / UNKNOWN_DISTINCT, |known| known.null_share);
        let share = match clause.test {
            Test::Compare(CompareOp::Eq, value) => {
                self.share_equal(subject, &clause.key, Some(value))
            }
            Test::Compare(CompareOp::NotEq, value) => {
                1.0 - nulls() - self.share_equal(subject, &clause.key, Some(value))
            }
            Test::Compare(op, value) => known()
                .and_then(|known| Some(known.beyond(op, &self.peek(value)?, subject.size.tuples)))
                .unwrap_or(UNKNOWN_SHARE),
            Test::In(list) => {
                list.iter().map(|value| self.share_equal(subject, &clause.key, Some(value))).sum()
            }
            Test::Any(_) => {
                self.count_of(clause.test) * self.share_equal(subject, &clause.key, None)
            }
            Test::IsNull => nulls(),
            Test::IsNotNull => 1.0 - nulls(),
        };
        share.clamp(0.0, 1.0)
    }

    fn share_equal(&mut self, subject: &Subject<'_>, key: &Expr, value: Option<&Expr>) -> f64 {
        let rows = subject.size.tuples.max(1.0);
        if subject.is_unique(key) || *key == Expr::Column(subject.table.columns.len()) {
            return 1.0 / rows;
        }
        match (subject.distribution(key), value.and_then(Expr::as_constant)) {
            (Some(known), _) => {
                let value = value.filter(|_| known.is_skewed()).and_then(|value| self.peek(value));
                known.equal(value.as_ref(), rows)
            }
            (None, Some(Value::Bool(_))) => 0.5,
            (None, _) => 1.0 / rows.min(UNKNOWN_DISTINCT),
        }
    }

    /// How many values a test compares with.
    pub(super) fn count_of(&mut self, test: Test<'_>) -> f64 {
        match test {
            Test::In(list) => list.len() as f64,
            Test::Any(Expr::Column(slot)) if self.tree.steps.contains_key(slot) => {
                match self.step(*slot) {
                    StepPlan::Subquery { select, .. } => select.estimate.rows,
                    _ => UNKNOWN_ARRAY_LENGTH,
                }
            }
            Test::Any(array) => match self.peek(array) {
                Some(Value::Array(elements)) => elements.len().max(1) as f64,
                _ => UNKNOWN_ARRAY_LENGTH,
            },
            _ => 1.0,
        }
    }
}
