//! A load's rows before any is checked or placed: a formula, and what it will use up.

use super::chance::{Chance, MICROS_PER_ROW, fix_clocks};
use super::formula::{Formula, Step};
use super::progression::Progression;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::expr::{Expr, SequenceOp, Volatility};
use crate::postgres::ids::RelationId;

/// A sequence that gives each of so many rows a value.
#[derive(Clone, Copy)]
struct Draw {
    sequence: RelationId,
    values: Progression,
    rows: u64,
}

pub struct Plan {
    pub formula: Formula,
    draws: Vec<Draw>,
}

impl Plan {
    pub fn new(formula: Formula) -> Self {
        Self { formula, draws: Vec::new() }
    }

    /// Goes on with the rows that `change` leaves.
    pub fn map(self, change: impl FnOnce(Formula) -> Option<Formula>) -> Option<Self> {
        Some(Self { formula: change(self.formula)?, ..self })
    }

    /// `values` has an expression of the formula's slots for each of the table's columns. Those of
    /// generated columns are ignored.
    pub fn set_columns(
        &mut self,
        me: &Backend<'_>,
        table: &Table,
        values: Vec<Expr>,
    ) -> Option<()> {
        let mut slots = vec![0; values.len()];
        let (generated, given): (Vec<_>, Vec<_>) =
            values.into_iter().enumerate().partition(|(at, _)| table.columns[*at].generated);
        for (column, value) in given {
            slots[column] = self.push(me, value)?;
        }
        for (column, _) in generated {
            let value = table.columns[column].default.as_ref()?.remap(&|read| slots[read]);
            slots[column] = self.push(me, value)?;
        }
        self.formula.columns = slots;
        Some(())
    }

    /// The slot of an expression of the slots. `None` if it cannot do without the server.
    pub fn push(&mut self, me: &Backend<'_>, mut value: Expr) -> Option<usize> {
        self.detach(me, &mut value, true)?;
        fix_clocks(me, &mut value);
        let is_volatile = value.volatility() == Volatility::Volatile;
        let chance = if is_volatile { Chance::fresh(me) } else { Chance::clocks(me) };
        Some(self.formula.push(&value, chance))
    }

    /// Turns `nextval` into a series where every row calls it once.
    fn detach(&mut self, me: &Backend<'_>, node: &mut Expr, is_always_reached: bool) -> Option<()> {
        let passes_on = match node {
            Expr::Sequence { op: SequenceOp::Next, sequence, .. } if is_always_reached => {
                *node = Expr::Column(self.draw(me, *sequence)?);
                return Some(());
            }
            Expr::Sequence { .. } | Expr::Server { .. } | Expr::Parameter(_) => return None,
            Expr::Call { function, .. } if function.name().starts_with("pg_sleep") => return None,
            Expr::Call { .. } | Expr::Cast { .. } | Expr::Arithmetic { .. } => is_always_reached,
            _ => false,
        };
        node.children_mut().into_iter().try_for_each(|child| self.detach(me, child, passes_on))
    }

    fn draw(&mut self, me: &Backend<'_>, id: RelationId) -> Option<usize> {
        let (db, rows) = (me.db(), self.formula.rows);
        let sequence = db.relation(id).sequence();
        let last = sequence.next() + (i128::from(rows) - 1) * i128::from(sequence.increment);
        let bounds = i128::from(sequence.min)..=i128::from(sequence.max);
        let has_cached = me.sequences.borrow().iter().any(|it| it.sequence == id && it.left > 0);
        if has_cached
            || self.draws.iter().any(|draw| draw.sequence == id)
            || !(bounds.contains(&sequence.next()) && bounds.contains(&last))
        {
            return None;
        }
        let values = Progression::integers(sequence.next() as i64, sequence.increment);
        self.draws.push(Draw { sequence: id, values, rows });
        Some(self.formula.add(Step::Series(values)))
    }

    /// Uses up the sequences' values, and the time that the rows' clocks run through.
    pub fn commit(self, me: &Backend<'_>) -> Formula {
        for Draw { sequence, values, rows } in self.draws.into_iter().filter(|it| it.rows > 0) {
            // The values are cached a batch at a time, so the last batch is fetched as any other.
            let earlier = (rows - 1) % me.db().relation(sequence).sequence().cache as u64;
            let batch_start = values.number(rows - 1 - earlier);
            me.db_mut().relation_mut(sequence).sequence_mut().restart(batch_start.into());
            (0..=earlier).for_each(|_| drop(me.nextval(sequence)));
        }
        if !me.clock_on() {
            me.db_mut().epoch_micros += MICROS_PER_ROW * self.formula.rows as i64;
        }
        self.formula
    }
}
