//! Chooses how to scan a table: sequentially, by an index, by a bitmap or by TID.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cost::{Estimate, clamp_rows};
use super::estimate::{Clause, Subject};
use super::index::{Match, direction_for};
use super::{Access, Leaf, Planner, TableScan};
use crate::postgres::btree::{Direction, Order};
use crate::postgres::catalog::Table;
use crate::postgres::datum::Value;
use crate::postgres::expr::{CompareOp, Expr, Volatility};
use crate::postgres::query::partition::{self, Restriction};
use crate::postgres::query::terms::Test;
use crate::postgres::query::tree::{Placed, Slot, Step};

/// What a scan must deliver.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub conditions: &'a [Expr],
    /// The slots that are read by anything but those conditions.
    pub needed: &'a BTreeSet<Slot>,
    /// Over a row of the table.
    pub order: &'a [(Expr, Order)],
    /// How often it will run, and how many rows will be taken each time.
    pub loops: f64,
    pub wanted: Option<f64>,
}

enum Choice<'c> {
    Sequential,
    Index(&'c Match<'c>, Direction, bool),
    Bitmap(Vec<&'c Member<'c>>),
    Tids(&'c Clause<'c>),
}

/// A part of a bitmap: one index, or one for each case of an `OR` with that case's conditions.
struct Member<'c> {
    matches: Vec<(Match<'c>, &'c [Expr])>,
    /// The conditions that it answers.
    answers: Vec<usize>,
    cost: f64,
    selectivity: f64,
}

/// A condition that is an `OR`, with each of its cases and their clauses.
type Cases<'c> = (usize, Vec<(&'c [Expr], Vec<Clause<'c>>)>);

fn operators<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> f64 {
    exprs.into_iter().map(|expr| f64::from(expr.operators().total())).sum()
}

impl Planner<'_, '_> {
    /// `None` if no index gives the order.
    pub(super) fn table_scan(
        &mut self,
        placed: &Placed,
        demand: Demand<'_>,
    ) -> Option<(TableScan, Estimate)> {
        let forms: Vec<Expr> = demand.conditions.iter().map(|it| self.searchable(it)).collect();
        let clauses = self.clauses(placed, &forms);
        let (mut leaves, mut sum) = (Vec::new(), Estimate::default());
        for table in self.surviving_leaves(placed, &clauses) {
            let (leaf, cost) =
                self.leaf(&self.subject(placed, &table), demand, &forms, &clauses)?;
            let waits = leaves.is_empty() || !demand.order.is_empty();
            sum.startup += if waits { cost.startup } else { 0.0 };
            (sum.total, sum.rows) = (sum.total + cost.total, sum.rows + cost.rows);
            leaves.push(leaf);
        }
        let (mut pruning, mut merge) = (Vec::new(), Vec::new());
        if leaves.len() > 1 {
            for (clause, op) in self.pruning_clauses(&placed.table, &clauses) {
                pruning.push((clause.key.clone(), op, self.operand(clause.test)));
            }
            merge.extend(
                demand.order.iter().map(|(key, order)| (self.term(&placed.shift(key)), *order)),
            );
        }
        let tested = self.tree.reads(demand.conditions);
        let is_read = |slot: &Slot| demand.needed.contains(slot) || tested.contains(slot);
        let columns: Vec<_> =
            placed.columns().filter(is_read).map(|slot| slot - placed.base).collect();
        let mut fetched = columns.clone();
        if self.me.features().warm {
            for Leaf { table, access, .. } in &leaves {
                fetched
                    .extend(access.probes().flat_map(|probe| &table.indexes[probe.index].columns));
            }
            fetched.sort_unstable();
            fetched.dedup();
        }
        let scan = TableScan { placed: placed.clone(), leaves, pruning, merge, columns, fetched };
        Some((scan, Estimate { rows: sum.rows.max(1.0), ..sum }))
    }

    /// Lets an index answer `IN (subquery)`, as it would the semi-join that PostgreSQL makes of it.
    fn searchable(&self, condition: &Expr) -> Expr {
        if let Expr::Column(slot) = condition
            && let Some(Step::Member(values, set)) = self.tree.steps.get(slot)
            && let [value] = &values[..]
        {
            let (value, array) = (Box::new(value.clone()), Box::new(Expr::Column(*set)));
            return Expr::Quantified { op: CompareOp::Eq, all: false, value, array };
        }
        condition.clone()
    }

    fn clauses<'e>(&self, placed: &Placed, conditions: &'e [Expr]) -> Vec<Clause<'e>> {
        conditions.iter().enumerate().filter_map(|(at, it)| self.clause(placed, it, at)).collect()
    }

    fn pruning_clauses<'c>(
        &self,
        table: &Table,
        clauses: &'c [Clause<'c>],
    ) -> Vec<(&'c Clause<'c>, CompareOp)> {
        let keys = &self.tree.partition_keys[&table.id];
        let on_keys = clauses.iter().filter(|it| self.knobs.pruning && keys.contains(&it.key));
        let with_operator = |clause: &'c Clause<'c>| match clause.test {
            Test::Compare(op, _) => Some((clause, op)),
            Test::In(_) | Test::Any(_) => Some((clause, CompareOp::Eq)),
            Test::IsNull | Test::IsNotNull => None,
        };
        on_keys.filter_map(with_operator).collect()
    }

    fn surviving_leaves(&mut self, placed: &Placed, clauses: &[Clause<'_>]) -> Vec<Arc<Table>> {
        if placed.table.partitioning.is_none() {
            return vec![placed.table.clone()];
        }
        let mut restrictions = Vec::new();
        for (clause, op) in self.pruning_clauses(&placed.table, clauses) {
            let values = clause.test.operands().iter().map(|operand| {
                let is_settled =
                    self.parameters.is_some() || operand.volatility() == Volatility::Immutable;
                self.peek(operand).filter(|value| is_settled && !matches!(value, Value::Array(_)))
            });
            let values: Option<_> = values.collect();
            restrictions.extend(values.map(|values| Restriction { key: &clause.key, op, values }));
        }
        let (catalog, mut tables) = (&self.me.db().catalog, Vec::new());
        partition::leaves(catalog, &placed.table, &restrictions, &mut |id| {
            tables.push(catalog.tables[&id].clone())
        });
        tables
    }

    fn leaf(
        &mut self,
        subject: &Subject<'_>,
        demand: Demand<'_>,
        forms: &[Expr],
        clauses: &[Clause<'_>],
    ) -> Option<(Leaf, Estimate)> {
        let (indexes, hung_before) = (&subject.table.indexes, self.hangs_on_values);
        let matches: Vec<Match<'_>> = (0..indexes.len())
            .filter_map(|at| self.match_index(subject, at, clauses, forms))
            .collect();
        let rows = clamp_rows(subject.size.tuples * self.share_of(subject, forms));
        let cases = self.cases(subject.placed, forms);
        let members = self.members(subject, demand, &matches, &cases);
        let mut choices = self.index_scans(subject, demand, clauses, &matches);
        if demand.order.is_empty() {
            choices.extend(self.bitmap_scan(subject, demand, &members));
            choices.extend(self.scans_without_index(subject, demand, clauses));
        }
        choices.iter_mut().for_each(|(_, estimate)| estimate.rows = rows);
        let cheaper = |best: (_, Estimate), next: (_, Estimate)| {
            if next.1.beats(best.1, demand.wanted) { next } else { best }
        };
        let (choice, estimate) = choices.into_iter().reduce(cheaper)?;
        if matches.iter().any(|found| found.is_lookup(&indexes[found.position])) {
            // Whatever the values are, there is one row at most.
            self.hangs_on_values = hung_before;
        }
        Some((self.build_leaf(subject, demand.conditions, clauses, choice), estimate))
    }

    fn scans_without_index<'c>(
        &mut self,
        subject: &Subject<'_>,
        demand: Demand<'_>,
        clauses: &'c [Clause<'c>],
    ) -> Vec<(Choice<'c>, Estimate)> {
        let (knobs, each_row) = (self.knobs, self.knobs.row(operators(demand.conditions)));
        let costing = |total, is_enabled| {
            Estimate { total, ..Estimate::default() }.unless_disabled(is_enabled)
        };
        let whole = subject.size.pages * knobs.seq_page + subject.size.tuples * each_row;
        let mut choices = vec![(Choice::Sequential, costing(whole, knobs.seq_scan))];
        let names_tids = |clause: &&Clause<'_>| {
            clause.key == Expr::Column(subject.table.columns.len())
                && matches!(
                    clause.test,
                    Test::Compare(CompareOp::Eq, _) | Test::In(_) | Test::Any(_)
                )
        };
        if let Some(clause) = clauses.iter().find(names_tids) {
            let total = self.count_of(clause.test) * (knobs.random_page + each_row);
            choices.push((Choice::Tids(clause), costing(total, knobs.tid_scan)));
        }
        choices
    }

    fn index_scans<'c>(
        &self,
        subject: &Subject<'_>,
        demand: Demand<'_>,
        clauses: &[Clause<'_>],
        matches: &'c [Match<'c>],
    ) -> Vec<(Choice<'c>, Estimate)> {
        let (knobs, placed) = (&self.knobs, subject.placed);
        let scan = |found: &'c Match<'c>| {
            let index = &subject.table.indexes[found.position];
            let direction = direction_for(index, clauses, demand.order)?;
            let filter = demand.conditions.iter().enumerate().filter(|(at, _)| !found.answers(*at));
            let filter: Vec<&Expr> = filter.map(|(_, condition)| condition).collect();
            let tested = self.tree.reads(filter.iter().copied());
            let mut read = demand.needed.range(placed.slots()).chain(tested.range(placed.slots()));
            let is_only = knobs.index_only_scan
                && read.all(|slot| index.values.contains(&Expr::Column(slot - placed.base)));
            if !(is_only || found.narrows(index) || !demand.order.is_empty()) {
                return None;
            }
            let mut cost = knobs.index_cost(&found.usage, demand.loops);
            cost.total += knobs.fetch_cost(subject.size, &found.usage, demand.loops, is_only)
                + clamp_rows(found.usage.selectivity * subject.size.tuples)
                    * knobs.row(operators(filter));
            Some((Choice::Index(found, direction, is_only), cost.unless_disabled(knobs.index_scan)))
        };
        // The planner meets the newest index first, and keeps it in a tie.
        matches.iter().rev().filter_map(scan).collect()
    }

    fn cases<'c>(&self, placed: &Placed, conditions: &'c [Expr]) -> Vec<Cases<'c>> {
        let of_case = |case: &'c Expr| (case.conjuncts(), self.clauses(placed, case.conjuncts()));
        let of_condition = |(at, condition): (usize, &'c Expr)| match condition {
            Expr::Or(cases) => Some((at, cases.iter().map(of_case).collect())),
            _ => None,
        };
        conditions.iter().enumerate().filter_map(of_condition).collect()
    }

    /// Everything that could go into a bitmap, cheapest first.
    fn members<'c>(
        &mut self,
        subject: &Subject<'_>,
        demand: Demand<'c>,
        matches: &[Match<'c>],
        alternatives: &'c [Cases<'c>],
    ) -> Vec<Member<'c>> {
        let (knobs, indexes) = (self.knobs, &subject.table.indexes);
        let narrows = |found: &Match<'_>| found.narrows(&indexes[found.position]);
        let cost = |found: &Match<'_>| knobs.index_cost(&found.usage, demand.loops).total;
        let member = |matches: Vec<(Match<'c>, &'c [Expr])>, answers| Member {
            cost: matches.iter().map(|(found, _)| cost(found)).sum(),
            selectivity: matches
                .iter()
                .map(|(found, _)| found.usage.selectivity)
                .sum::<f64>()
                .min(1.0),
            matches,
            answers,
        };
        let mut members = Vec::new();
        for found in matches.iter().filter(|found| narrows(found)) {
            let answers = (0..demand.conditions.len()).filter(|at| found.answers(*at)).collect();
            members.push(member(vec![(found.clone(), demand.conditions)], answers));
        }
        for (condition, cases) in alternatives {
            let best = cases.iter().map(|(terms, clauses)| {
                let all = (0..indexes.len())
                    .filter_map(|at| self.match_index(subject, at, clauses, terms));
                all.filter(narrows)
                    .min_by(|a, b| cost(a).total_cmp(&cost(b)))
                    .map(|found| (found, *terms))
            });
            members.extend(best.collect::<Option<_>>().map(|best| member(best, vec![*condition])));
        }
        members.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        members
    }

    /// Follows `choose_bitmap_and`: each member leads in turn, and takes on the later ones that pay.
    fn bitmap_scan<'c>(
        &self,
        subject: &Subject<'_>,
        demand: Demand<'_>,
        members: &'c [Member<'c>],
    ) -> Option<(Choice<'c>, Estimate)> {
        /// Operators charged for combining two bitmaps, and for putting a row into one.
        const COMBINING: f64 = 100.0;
        const MARKING: f64 = 0.1;
        let (knobs, each_row) = (&self.knobs, self.knobs.row(operators(demand.conditions)));
        let cost = |chosen: &[&Member<'_>]| {
            let rows = clamp_rows(
                subject.size.tuples * chosen.iter().map(|it| it.selectivity).product::<f64>(),
            );
            let startup = chosen.iter().map(|member| member.cost).sum::<f64>()
                + knobs.operator * (COMBINING * (chosen.len() - 1) as f64 + MARKING * rows);
            let total =
                startup + knobs.bitmap_cost(subject.size, rows, demand.loops) + rows * each_row;
            Estimate { startup, total, rows }
        };
        let led_by = |leader: usize| {
            let mut chosen = vec![&members[leader]];
            for member in &members[leader + 1..] {
                let overlaps =
                    chosen.iter().any(|it| it.answers.iter().any(|at| member.answers.contains(at)));
                let before = cost(&chosen).total;
                chosen.push(member);
                if overlaps || cost(&chosen).total >= before {
                    chosen.pop();
                }
            }
            (cost(&chosen), chosen)
        };
        let (best, chosen) =
            (0..members.len()).map(led_by).min_by(|a, b| a.0.total.total_cmp(&b.0.total))?;
        Some((Choice::Bitmap(chosen), best.unless_disabled(knobs.bitmap_scan)))
    }

    fn build_leaf(
        &mut self,
        subject: &Subject<'_>,
        conditions: &[Expr],
        clauses: &[Clause<'_>],
        choice: Choice<'_>,
    ) -> Leaf {
        let (table, mut answered) = (subject.table.clone(), Vec::new());
        let access = match choice {
            Choice::Sequential => Access::Sequential(clauses.iter().find_map(|clause| {
                let (Expr::Column(column), Test::Compare(CompareOp::Eq, value)) =
                    (&clause.key, clause.test)
                else {
                    return None;
                };
                table.types.get(*column).filter(|ty| ty.is_integer())?;
                answered.push(clause.condition);
                Some((*column, self.term(value)))
            })),
            Choice::Index(found, direction, is_only) => {
                answered.extend((0..conditions.len()).filter(|at| found.answers(*at)));
                Access::Index { probe: self.probe(found, conditions), direction, is_only }
            }
            Choice::Bitmap(members) => {
                let whole = members.iter().filter(|member| member.matches.len() == 1);
                answered.extend(whole.flat_map(|member| &member.answers));
                let probes = |member: &&Member<'_>| {
                    member.matches.iter().map(|(found, terms)| self.probe(found, terms)).collect()
                };
                Access::Bitmap(members.iter().map(probes).collect())
            }
            Choice::Tids(clause) => {
                answered.push(clause.condition);
                Access::Tids(self.operand(clause.test))
            }
        };
        let filter = conditions.iter().enumerate().filter(|(at, _)| !answered.contains(at));
        Leaf { filter: self.terms(filter.map(|(_, condition)| condition)), table, access }
    }
}
