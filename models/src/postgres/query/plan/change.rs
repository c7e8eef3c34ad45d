//! The plan of an INSERT, an UPDATE or a DELETE, apart from the query that finds its rows.

use pgsim_workload::sql::LockStrength;

use super::{Planner, Projection, Term};
use crate::postgres::catalog::Table;
use crate::postgres::query::tree::{Action, Arbiter, Assignments, Change, Placed, Slot};

pub struct ChangePlan {
    pub new: Placed,
    pub action: ActionPlan,
    pub returning: Projection,
}

pub enum ActionPlan {
    Insert(Vec<Term>, Option<Box<ConflictPlan>>),
    Update(Setter),
    Delete,
}

/// How a new version is made from an old one.
pub struct Setter {
    pub old: Placed,
    pub assignments: Vec<(usize, Term)>,
    /// The assigned columns, and the generated ones that depend on them.
    pub columns: Vec<usize>,
    /// The row lock that it needs.
    pub strength: LockStrength,
}

pub struct ConflictPlan {
    pub arbiter: Option<Arbiter>,
    pub proposed: Slot,
    /// Without assignments for `DO NOTHING`.
    pub setter: Setter,
    pub filter: Vec<Term>,
}

fn updated_columns(table: &Table, assignments: &Assignments) -> Vec<usize> {
    let is_assigned = |column: &usize| assignments.iter().any(|(own, _)| own == column);
    let follows = |position: &usize| {
        let column = &table.columns[*position];
        column.generated
            && column.default.iter().any(|formula| formula.columns().iter().any(is_assigned))
    };
    (0..table.columns.len()).filter(|column| is_assigned(column) || follows(column)).collect()
}

impl Planner<'_, '_> {
    pub(super) fn change(&mut self, change: &Change) -> ChangePlan {
        let action = match &change.action {
            Action::Insert(row, conflict) => {
                let conflict = conflict.as_ref().map(|clause| ConflictPlan {
                    arbiter: clause.arbiter.clone(),
                    proposed: clause.proposed,
                    setter: self.setter(&clause.existing, &clause.assignments),
                    filter: self.terms(&clause.filter),
                });
                ActionPlan::Insert(self.terms(row), conflict.map(Box::new))
            }
            Action::Update(old, assignments) => ActionPlan::Update(self.setter(old, assignments)),
            Action::Delete => ActionPlan::Delete,
        };
        ChangePlan {
            new: change.new.clone(),
            action,
            returning: self.projection(&change.returning),
        }
    }

    fn setter(&mut self, old: &Placed, assignments: &Assignments) -> Setter {
        let columns = updated_columns(&old.table, assignments);
        let mut key_columns =
            old.table.indexes.iter().filter(|it| it.is_key()).flat_map(|it| &it.columns);
        let changes_key = key_columns.any(|column| columns.contains(column));
        Setter {
            old: old.clone(),
            assignments: assignments
                .iter()
                .map(|(column, value)| (*column, self.term(value)))
                .collect(),
            columns,
            strength: if changes_key { LockStrength::Update } else { LockStrength::NoKeyUpdate },
        }
    }
}
