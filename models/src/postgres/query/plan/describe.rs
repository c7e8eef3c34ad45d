//! A plan on one line, in EXPLAIN's words. Rows flow from left to right.

use super::{Access, Leaf, Level, Plan, Scan, SelectPlan};
use crate::postgres::btree::Direction;

impl Plan {
    /// `None` if it scans no table.
    pub fn describe(&self) -> Option<String> {
        let parts: Vec<String> =
            self.selects().map(SelectPlan::describe).filter(|it| !it.is_empty()).collect();
        (!self.sizes.is_empty()).then(|| parts.join("; "))
    }
}

impl SelectPlan {
    fn describe(&self) -> String {
        let mut parts: Vec<String> =
            self.levels.iter().enumerate().map(|(at, level)| level.describe(at > 0)).collect();
        if let Some(grouping) = &self.grouping {
            parts.extend(grouping.extremes.iter().map(|(_, select)| select.describe()));
            let name = if grouping.keys.is_empty() { "Aggregate" } else { "HashAggregate" };
            parts.extend(grouping.extremes.is_empty().then(|| name.into()));
        }
        let stages = [
            (self.sort.is_some(), "Sort"),
            (self.distinct.is_some(), "Unique"),
            (!self.locks.is_empty(), "LockRows"),
            (self.limit.is_some() || self.offset.is_some(), "Limit"),
        ];
        parts.extend(
            stages.into_iter().filter(|(is_there, _)| *is_there).map(|(_, name)| name.into()),
        );
        parts.join(" -> ")
    }
}

impl Level {
    fn describe(&self, is_joined: bool) -> String {
        let scan = match &self.scan {
            Scan::Table(scan) => match &scan.leaves[..] {
                [] => format!("no partition of {}", scan.placed.table.name),
                [only] => only.describe(),
                [first, rest @ ..] => {
                    let node = if scan.merge.is_empty() { "Append" } else { "Merge Append" };
                    format!("{node} of {} and {} more", first.describe(), rest.len())
                }
            },
            Scan::Queries(queries) => {
                format!(
                    "({})",
                    queries.iter().map(SelectPlan::describe).collect::<Vec<_>>().join("; ")
                )
            }
            Scan::Function(_) => "Function Scan".into(),
            Scan::Values(_) => "Values Scan".into(),
            Scan::Cte(_) => "CTE Scan".into(),
        };
        match &self.hash {
            Some(hash) if !hash.inner.is_empty() => format!("Hash Join with {scan}"),
            _ if is_joined => format!("Nested Loop with {scan}"),
            _ => scan,
        }
    }
}

impl Leaf {
    fn describe(&self) -> String {
        let table = &self.table.name;
        let indexes: Vec<&str> =
            self.access.probes().map(|it| &*self.table.indexes[it.index].name).collect();
        let indexes = indexes.join(", ");
        match &self.access {
            Access::Sequential(_) => format!("Seq Scan on {table}"),
            Access::Tids(_) => format!("Tid Scan on {table}"),
            Access::Bitmap(_) => format!("Bitmap Heap Scan on {table} using {indexes}"),
            Access::Index { direction, is_only, .. } => {
                let only = if *is_only { " Only" } else { "" };
                let backward = if *direction == Direction::Backward { " Backward" } else { "" };
                format!("Index{only} Scan{backward} using {indexes} on {table}")
            }
        }
    }
}
