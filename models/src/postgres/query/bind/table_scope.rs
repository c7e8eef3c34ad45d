//! The scope of a default, a check or an index's expression.

use pgsim_workload::{Refusal, sql};

use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::database::Contents;
use crate::postgres::datum::Type;
use crate::postgres::expr::{Bound, Expr, Scope};
use crate::postgres::ids::RelationId;

/// One table's columns, as `Expr::Column`s by position, and the catalog's sequences and types.
/// It borrows the database as it goes, so the caller must not.
pub struct TableScope<'a, 'm> {
    me: &'a Backend<'m>,
    table: Option<&'a Table>,
}

impl<'a, 'm> TableScope<'a, 'm> {
    /// The table need not be in the catalog yet.
    pub fn new(me: &'a Backend<'m>, table: &'a Table) -> Self {
        Self { me, table: Some(table) }
    }

    /// A scope without columns.
    pub fn empty(me: &'a Backend<'m>) -> Self {
        Self { me, table: None }
    }
}

/// The position of the column that has this name.
pub(super) fn column_named(table: &Table, name: &str) -> Result<usize, Refusal> {
    let live = || table.columns.iter().enumerate().filter(|(_, column)| !column.dropped);
    let found = live().find(|(_, column)| column.name == name).map(|(position, _)| position);
    found.ok_or_else(|| Refusal::unknown("column", name, live().map(|(_, column)| &column.name)))
}

impl Scope for TableScope<'_, '_> {
    fn column(&mut self, _table: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        let table = self.table.ok_or_else(|| Refusal::unknown("column", name, [""; 0]))?;
        let position = column_named(table, name)?;
        Ok((Expr::Column(position), table.types[position].clone()))
    }

    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        let catalog = &self.me.db().catalog;
        let known = catalog.types.keys().map(|(_, name)| name);
        let found = catalog.named_type(name, &self.me.search_path()).cloned();
        found.ok_or_else(|| Refusal::unknown("type", &name.name, known))
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        let db = self.me.db();
        let is_sequence =
            |id: &RelationId| matches!(db.relation(*id).contents, Contents::Sequence(_));
        let known = db.catalog.relations.iter().filter(|(_, id)| is_sequence(id));
        let found = db.catalog.relation(name, &self.me.search_path()).filter(is_sequence);
        // `pg_get_serial_sequence` spells the name that a column's sequence would have been given.
        let owned = || {
            db.catalog.tables.values().find_map(|table| {
                let column =
                    name.name.strip_prefix(&table.name)?.strip_prefix('_')?.strip_suffix("_seq")?;
                table.sequences.iter().find(|it| table.columns[it.0].name == column).map(|it| it.1)
            })
        };
        found
            .or_else(owned)
            .ok_or_else(|| Refusal::unknown("sequence", &name.name, known.map(|(key, _)| &key.1)))
    }

    fn note(&mut self, note: String) {
        self.me.db_mut().note(note);
    }
}
