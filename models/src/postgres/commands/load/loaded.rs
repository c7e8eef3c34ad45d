//! A table that is still all recipe, so that a command can work on its formula and not its rows.

use std::ops::Range;
use std::sync::Arc;

use super::formula::{Formula, Pick, Step};
use super::plan::Plan;
use super::span::{self, Span};
use super::{derive, survey};
use crate::postgres::Backend;
use crate::postgres::btree;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::commands::build;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::Expr;
use crate::postgres::heap::Packing;

pub struct Loaded {
    /// With the columns that have been added since the load.
    pub formula: Formula,
    packing: Packing,
}

impl Loaded {
    /// Leaves what a scan of the whole table would, whether or not it is a recipe.
    pub fn scan(me: &Backend<'_>, table: &Table) -> Option<Self> {
        build::pass_over(me, table.id).then(|| Self::of(me, table))?
    }

    /// The rows as they were loaded, whatever has become of them.
    pub fn of(me: &Backend<'_>, table: &Table) -> Option<Self> {
        let db = me.db();
        let heap = db.relation(table.id).heap();
        let recipe = heap.recipe()?;
        let mut formula = Formula::of(recipe)?.clone();
        for value in heap.added_columns() {
            let slot = formula.add(Step::Constant(value.clone()));
            formula.columns.push(slot);
        }
        Some(Self { formula, packing: recipe.packing.clone() })
    }

    pub fn index_recipe(&self, index: &Index) -> Option<btree::Recipe> {
        self.formula.index_recipe(index, &self.packing)
    }

    /// Calls `check` with these columns of each row, but for the ranges that `is_proven` vouches for.
    pub fn check(
        &self,
        me: &Backend<'_>,
        columns: &[usize],
        is_proven: &impl Fn(&[Option<Span>]) -> bool,
        check: &mut impl FnMut(&[Value]) -> Result<(), SqlError>,
    ) -> Result<(), SqlError> {
        let formula = &self.formula;
        let row = &mut vec![Value::Null; formula.columns.len()];
        survey::cover(
            0..formula.rows,
            &mut (check, row),
            &|_, rows: &Range<u64>| Ok(is_proven(&span::of_columns(formula, rows))),
            &|(check, row), ordinal| {
                me.server.progress("checking a table", ordinal, formula.rows);
                for column in columns {
                    row[*column] = formula.slot(ordinal, formula.columns[*column])?;
                }
                check(row)
            },
        )
    }

    pub fn in_scan_order(self) -> Formula {
        let Some(order) = self.packing.scan_order() else { return self.formula };
        let rows = self.formula.rows;
        Arc::new(self.formula).picked(&Pick::of(order), rows)
    }

    /// The rows of `table`, each of whose `values` is an expression of the old row. They are in the
    /// `order` of an index, or else of a scan.
    pub fn rewritten(
        self,
        me: &Backend<'_>,
        table: &Table,
        values: &[Expr],
        order: Option<&Index>,
    ) -> Option<Plan> {
        let formula = match order {
            Some(index) if self.index_recipe(index).is_some() => self.formula,
            Some(index) => {
                let mut formula = self.in_scan_order();
                let keys = &index.values[..index.shape.key_columns];
                let keys: Vec<_> = keys.iter().map(|key| formula.push_over_columns(key)).collect();
                derive::sort(me, formula, &keys, &index.shape)?
            }
            None => self.in_scan_order(),
        };
        let values = values.iter().map(|it| it.remap(&|at| formula.columns[at])).collect();
        let mut plan = Plan::new(formula);
        plan.set_columns(me, table, values)?;
        Some(plan)
    }
}
