//! A table that is still all recipe, so that a command can work on its formula and not its rows.

use std::ops::Range;

use super::formula::Formula;
use super::plan::Plan;
use super::span::{self, Span};
use super::survey;
use crate::postgres::Backend;
use crate::postgres::btree;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::commands::build;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::Expr;
use crate::postgres::heap::Recipe;

pub struct Loaded {
    pub recipe: Recipe,
    /// With the columns that have been added since the load.
    pub formula: Formula,
}

impl Loaded {
    /// Leaves what a scan of the whole table would, whether or not it is a recipe.
    pub fn scan(me: &Backend<'_>, table: &Table) -> Option<Self> {
        build::pass_over(me, table.id).then(|| Self::of(me, table))?
    }

    fn of(me: &Backend<'_>, table: &Table) -> Option<Self> {
        let db = me.db();
        let heap = db.relation(table.id).heap();
        let recipe = heap.recipe().filter(|recipe| recipe.rows > 0)?.clone();
        let mut formula = Formula::of(&recipe)?.clone();
        for value in heap.added_columns() {
            let slot = formula.push_constant(value.clone());
            formula.columns.push(slot);
        }
        Some(Self { recipe, formula })
    }

    pub fn index_recipe(&self, index: &Index) -> Option<btree::Recipe> {
        self.formula.index_recipe(index, &self.recipe)
    }

    /// Calls `check` with each row, but for the ranges that `is_proven` vouches for.
    pub fn check(
        &self,
        me: &Backend<'_>,
        is_proven: &impl Fn(&[Option<Span>]) -> bool,
        check: &mut impl FnMut(&[Value]) -> Result<(), SqlError>,
    ) -> Result<(), SqlError> {
        let mut state = (check, Vec::new(), Ok(()));
        survey::cover(
            0..self.recipe.rows,
            &mut state,
            &|_, rows: &Range<u64>| is_proven(&span::of_columns(&self.formula, rows)),
            &|(check, row, result), ordinal| {
                me.server.progress("checking a table", ordinal, self.recipe.rows);
                *result = self.formula.row(ordinal, row).and_then(|()| check(row));
                result.is_ok()
            },
        );
        state.2
    }

    /// The rows of `table`, each of whose `values` is an expression of the old row.
    pub fn transformed(self, me: &Backend<'_>, table: &Table, values: &[Expr]) -> Option<Plan> {
        let values = values.iter().map(|it| it.remap(&|at| self.formula.columns[at])).collect();
        let mut plan = Plan::new(self.formula, self.recipe.rows);
        plan.set_columns(me, table, values)?;
        Some(plan)
    }
}
