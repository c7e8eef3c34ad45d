//! What starting and ending the executor takes. A statement's own price covers one table and one
//! result column, and the executor builds state for every further node and every column of each.

use super::{ActionPlan, Level, Plan, Scan, SelectPlan};
use crate::accounts::Op;

#[derive(Default)]
struct Joins {
    /// The tables that are joined to some source before them.
    tables: usize,
    /// The columns that those joins pass on, each of which is taken to be needed to the end.
    columns: usize,
}

impl Joins {
    fn add(&mut self, select: &SelectPlan) {
        let mut columns = 0;
        for (position, Level { scan, slots, .. }) in select.levels.iter().enumerate() {
            match scan {
                Scan::Table(scan) => {
                    columns += scan.columns.len();
                    self.tables += usize::from(position > 0 && !scan.leaves.is_empty());
                }
                Scan::Queries(queries) => {
                    columns += slots.len();
                    queries.iter().for_each(|query| self.add(query));
                }
                _ => columns += slots.len(),
            }
            self.columns += if position > 0 { columns } else { 0 };
        }
    }
}

impl Plan {
    /// A table that is not joined, such as a subquery's first or a further partition, costs as much
    /// as a SELECT of its own.
    pub(super) fn list_start_up(&self) -> Vec<(Op, u64)> {
        let (statement, scans_covered) = match self.root.change.as_ref().map(|it| &it.action) {
            None => (Op::ExecutorSelect, 1),
            Some(ActionPlan::Insert(..)) => (Op::ExecutorInsert, 0),
            Some(_) => (Op::ExecutorUpdate, 1),
        };
        let mut joins = Joins::default();
        self.selects().for_each(|select| joins.add(select));
        let work = [
            (statement, 1),
            (Op::ExecutorSelect, self.sizes.len().saturating_sub(scans_covered + joins.tables)),
            (Op::ExecutorJoin, joins.tables),
            (Op::ExecutorJoinColumn, joins.columns),
            (Op::ExecutorResultColumn, self.root.output_slots().len().saturating_sub(1)),
        ];
        work.into_iter().filter(|it| it.1 > 0).map(|(op, count)| (op, count as u64)).collect()
    }
}
