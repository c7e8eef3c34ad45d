//! Lazy vacuum.

use pgsim_workload::sql::Vacuum;

use super::Backend;
use super::catalog::Table;
use super::datum::SqlError;

/// Vacuums one table that has storage. The caller is in a statement and has taken no snapshot;
/// `options.tables`, `full` and `analyze` are its business.
pub async fn vacuum(_me: &Backend<'_>, _table: &Table, _options: &Vacuum) -> Result<(), SqlError> {
    Ok(())
}
