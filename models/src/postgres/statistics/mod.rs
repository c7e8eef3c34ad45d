//! What the planner knows about a relation.

use super::Backend;
use super::catalog::Table;

/// `relpages`, `reltuples` and `relallvisible`, as VACUUM, ANALYZE or an index build last left them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KnownSize {
    pub pages: u32,
    pub tuples: f64,
    pub all_visible: u32,
}

/// Analyzes one table that has storage. The caller is in a statement and has taken a snapshot.
pub async fn analyze(_me: &Backend<'_>, _table: &Table) {}
