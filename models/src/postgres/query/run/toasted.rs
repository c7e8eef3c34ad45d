//! When the executor pays for a compressed or out-of-line value: each time something looks into it,
//! and not while it is only passed along, through joins and sorts or into the row's next version.
//!
//! The server passes a pointer along. Here the copies of a value share its memory, so its address
//! says which stored value it is.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Run;
use crate::postgres::catalog::Table;
use crate::postgres::datum::layout::Form;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::Expr;
use crate::postgres::ids::{RelationId, Tid};
use crate::postgres::query::plan::Setter;
use crate::postgres::query::tree::Slot;

/// The toasted values that a statement has met, by address. Holding each keeps its address its own.
pub type Toasted = FxHashMap<usize, (Value, RelationId, Form)>;

/// Adds the slots whose values evaluating `expr` looks into. `is_used` says that its result is.
fn inspected(expr: &Expr, is_used: bool, slots: &mut Vec<Slot>) {
    let mut each = |children: Vec<&Expr>, is_used| {
        children.into_iter().for_each(|child| inspected(child, is_used, slots));
    };
    match expr {
        Expr::Column(slot) => slots.extend(is_used.then_some(*slot)),
        Expr::Coalesce(_) => each(expr.children(), is_used),
        Expr::Case { operand, branches, otherwise } => {
            let (tests, results): (Vec<_>, Vec<_>) = branches.iter().map(|(a, b)| (a, b)).unzip();
            each(tests.into_iter().chain(operand.as_deref()).collect(), true);
            each(results.into_iter().chain([&**otherwise]).collect(), is_used);
        }
        Expr::IsNull(_) => each(expr.children(), false),
        Expr::Call { function, .. } => each(expr.children(), !function.needs_only_length()),
        _ => each(expr.children(), true),
    }
}

impl Run<'_, '_> {
    /// Takes note of a version that has just been read into the frame at `base`.
    #[inline]
    pub(super) fn meet(&mut self, table: &Table, tid: Tid, base: Slot) {
        let Some(forms) = self.me.forms_of(table, tid) else { return };
        for (form, value) in forms.iter().zip(&self.frame[base..]) {
            if let Some(address) = value.address().filter(|_| *form != Form::Plain) {
                self.toasted.insert(address, (value.clone(), table.id, form.clone()));
            }
        }
    }

    /// Pays for what evaluating `expr` looks into. `is_used` says that its result will be.
    pub(super) async fn detoast_for(&self, expr: &Expr, is_used: bool) -> Result<(), SqlError> {
        let mut slots = Vec::new();
        inspected(expr, is_used, &mut slots);
        for slot in slots {
            self.detoast(slot..slot + 1).await?;
        }
        Ok(())
    }

    pub(super) async fn detoast(&self, slots: Range<Slot>) -> Result<(), SqlError> {
        for value in &self.frame[slots] {
            if let Some((_, table, form)) = value.address().and_then(|it| self.toasted.get(&it)) {
                self.me.detoast(*table, form).await?;
            }
        }
        Ok(())
    }

    /// A constant that is assigned to a row which has it already shares its memory with the old
    /// value. It is a new value all the same, and must not pass for one that is kept.
    pub(super) fn renew_assigned(&mut self, setter: &Setter, new: Slot) {
        for (column, term) in &setter.assignments {
            let (old, new) = (setter.old.base + column, new + column);
            if self.frame[new].address() == self.frame[old].address()
                && !term.expr.columns().contains(&old)
            {
                self.frame[new] = self.frame[new].unshared();
            }
        }
    }
}
