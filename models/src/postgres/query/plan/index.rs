//! What an index can do for a scan, after `indxpath.c`.

use super::cost::IndexUse;
use super::estimate::{Clause, Subject};
use super::{Operand, Planner, Probe};
use crate::postgres::btree::{Direction, Order};
use crate::postgres::catalog::Index;
use crate::postgres::expr::{CompareOp, Expr};
use crate::postgres::query::terms::{Test, implies};

/// The order of a multicolumn index follows the table's less closely than its first column's does.
const MULTICOLUMN_CORRELATION: f64 = 0.75;

/// The clauses that one index can answer.
#[derive(Clone)]
pub struct Match<'c> {
    pub position: usize,
    equal: Vec<&'c Clause<'c>>,
    /// On the column after those.
    low: Option<&'c Clause<'c>>,
    high: Option<&'c Clause<'c>>,
    not_null: Option<&'c Clause<'c>>,
    /// On later columns: they spare fetches, but do not shorten the scan.
    others: Vec<&'c Clause<'c>>,
    /// The conditions that the index's predicate proves.
    proven: Vec<usize>,
    pub usage: IndexUse,
}

impl<'c> Match<'c> {
    fn bounds(&self) -> impl Iterator<Item = &'c Clause<'c>> {
        self.equal.iter().copied().chain(self.low).chain(self.high).chain(self.not_null)
    }

    pub fn clauses(&self) -> impl Iterator<Item = &'c Clause<'c>> {
        self.bounds().chain(self.others.iter().copied())
    }

    /// Whether every row that it finds meets the condition.
    pub fn answers(&self, condition: usize) -> bool {
        self.proven.contains(&condition) || self.clauses().any(|it| it.condition == condition)
    }

    pub fn narrows(&self, index: &Index) -> bool {
        index.predicate.is_some() || self.clauses().next().is_some()
    }

    /// Whether it finds one row at most.
    pub fn is_lookup(&self, index: &Index) -> bool {
        index.shape.unique
            && self.equal.len() == index.shape.key_columns
            && self.equal.iter().all(|clause| matches!(clause.test, Test::Compare(..)))
    }
}

fn is_fixed(clauses: &[Clause<'_>], key: &Expr) -> bool {
    clauses.iter().any(|it| it.key == *key && matches!(it.test, Test::Compare(CompareOp::Eq, _)))
}

/// The direction in which the index gives this order, whose keys are over a row of the table.
pub fn direction_for(
    index: &Index,
    clauses: &[Clause<'_>],
    order: &[(Expr, Order)],
) -> Option<Direction> {
    let mut columns =
        index.values.iter().zip(&index.shape.order).filter(|(key, _)| !is_fixed(clauses, key));
    let mut is_backward = None;
    for (key, wanted) in order.iter().filter(|(key, _)| !is_fixed(clauses, key)) {
        let (_, own) = columns.next().filter(|(column, _)| *column == key)?;
        let reverses = own.descending != wanted.descending;
        if reverses != (own.nulls_first != wanted.nulls_first)
            || *is_backward.get_or_insert(reverses) != reverses
        {
            return None;
        }
    }
    Some(if is_backward == Some(true) { Direction::Backward } else { Direction::Forward })
}

impl Planner<'_, '_> {
    /// `None` if the index cannot be used: it is not a B-tree, or may lack some of the rows.
    /// `known` are the conditions, over the frame.
    pub(super) fn match_index<'c>(
        &mut self,
        subject: &Subject<'_>,
        position: usize,
        clauses: &'c [Clause<'c>],
        known: &[Expr],
    ) -> Option<Match<'c>> {
        let index = &subject.table.indexes[position];
        let predicate = index.predicate.as_ref().map(|predicate| subject.placed.shift(predicate));
        let is_too_new = self.me.may_predate(self.me.db().relation(index.id).check_xmin);
        if !index.is_btree
            || is_too_new
            || predicate.as_ref().is_some_and(|predicate| !implies(known, predicate))
        {
            return None;
        }
        let facts = predicate.as_ref().map_or(&[][..], Expr::conjuncts);
        let is_proven = |at: &usize| !facts.is_empty() && implies(facts, &known[*at]);
        let proven: Vec<usize> = (0..known.len()).filter(is_proven).collect();
        let keys = &index.values[..index.shape.key_columns];
        let find = |column: usize, is_wanted: fn(Test<'_>) -> bool| {
            clauses
                .iter()
                .find(|clause| keys.get(column) == Some(&clause.key) && is_wanted(clause.test))
        };
        let equal: Vec<_> = (0..keys.len())
            .map_while(|column| {
                find(column, |test| matches!(test, Test::Compare(CompareOp::Eq, _))).or_else(|| {
                    find(column, |test| matches!(test, Test::In(_) | Test::Any(_) | Test::IsNull))
                })
            })
            .collect();
        let next = equal.len();
        let (pages, height) = {
            let db = self.me.db();
            let tree = db.relation(index.id).tree();
            (tree.pages().into(), tree.height().saturating_sub(1).into())
        };
        let indexed_share = self.share_of(subject, facts);
        let spread = if keys.len() > 1 { MULTICOLUMN_CORRELATION } else { 1.0 };
        let mut found = Match {
            position,
            low: find(next, |test| {
                matches!(test, Test::Compare(CompareOp::Gt | CompareOp::GtEq, _))
            }),
            high: find(next, |test| {
                matches!(test, Test::Compare(CompareOp::Lt | CompareOp::LtEq, _))
            }),
            not_null: find(next, |test| matches!(test, Test::IsNotNull)),
            others: Vec::new(),
            usage: IndexUse {
                pages,
                tuples: subject.size.tuples * indexed_share,
                height,
                descents: equal.iter().map(|clause| self.count_of(clause.test)).product(),
                entries: 1.0,
                conditions: 0.0,
                selectivity: 1.0 / subject.size.tuples.max(1.0),
                correlation: subject
                    .distribution(&keys[0])
                    .map_or(0.0, |it| it.correlation * spread),
            },
            equal,
            proven,
        };
        let is_testable = |clause: &&Clause<'_>| {
            matches!(clause.key, Expr::Column(_))
                && keys.contains(&clause.key)
                && !matches!(clause.test, Test::Compare(CompareOp::NotEq, _))
                && !found.answers(clause.condition)
        };
        found.others = clauses.iter().filter(is_testable).collect();
        found.usage.conditions = found.clauses().count() as f64;
        if !found.is_lookup(index) {
            let is_new = |clause: &&Clause<'_>| !found.proven.contains(&clause.condition);
            let bounded =
                indexed_share * self.share_of_clauses(subject, found.bounds().filter(is_new));
            let selectivity =
                bounded * self.share_of_clauses(subject, found.others.iter().copied());
            (found.usage.entries, found.usage.selectivity) =
                (bounded * subject.size.tuples, selectivity);
        }
        Some(found)
    }

    pub(super) fn operand(&mut self, test: Test<'_>) -> Operand {
        match test {
            Test::Any(array) => Operand::Array(self.term(array)),
            Test::IsNull | Test::IsNotNull => Operand::Null,
            _ => Operand::List(self.terms(test.operands())),
        }
    }

    /// `conditions` are those that the match's clauses came from.
    pub(super) fn probe(&mut self, found: &Match<'_>, conditions: &[Expr]) -> Probe {
        let mut bound = |clause: Option<&Clause<'_>>| match clause?.test {
            Test::Compare(op, value) => {
                Some((self.term(value), op.holds(std::cmp::Ordering::Equal)))
            }
            _ => None,
        };
        Probe {
            index: found.position,
            low: bound(found.low),
            high: bound(found.high),
            skips_nulls: found.low.or(found.high).or(found.not_null).is_some(),
            equal: found.equal.iter().map(|clause| self.operand(clause.test)).collect(),
            filter: self.terms(found.others.iter().map(|clause| &conditions[clause.condition])),
        }
    }
}
