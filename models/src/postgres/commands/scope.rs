//! What the expressions in a definition may name.

use pgsim_workload::{Refusal, sql};

use super::names;
use crate::postgres::Backend;
use crate::postgres::catalog::Table;
use crate::postgres::database::Contents;
use crate::postgres::datum::Type;
use crate::postgres::expr::{Bound, Expr, Scope, Volatility};
use crate::postgres::ids::RelationId;

/// Types, sequences, and the columns of one table if it is given.
pub struct Definitions<'a, 'm> {
    me: &'a Backend<'m>,
    table: Option<&'a Table>,
}

impl<'a, 'm> Definitions<'a, 'm> {
    pub fn new(me: &'a Backend<'m>) -> Self {
        Self { me, table: None }
    }

    pub fn of(me: &'a Backend<'m>, table: &'a Table) -> Self {
        Self { me, table: Some(table) }
    }
}

impl Scope for Definitions<'_, '_> {
    fn column(&mut self, _: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        let table = self.table.ok_or_else(|| {
            Refusal::new(
                format!("the column \"{name}\" cannot be used here"),
                "put text in 'quotes'",
            )
        })?;
        let position = names::column(table, name)?;
        Ok((Expr::Column(position), table.types[position].clone()))
    }

    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        let catalog = &self.me.db().catalog;
        catalog.named_type(name, &self.me.search_path()).cloned().ok_or_else(|| {
            Refusal::unknown("type", &name.to_string(), catalog.types.keys().map(|key| &key.1))
        })
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        let id =
            names::find(self.me, name).ok_or_else(|| names::unknown(self.me, "sequence", name))?;
        match self.me.db().relation(id).contents {
            Contents::Sequence(_) => Ok(id),
            _ => Err(names::wrong_kind(name, "a sequence")),
        }
    }

    fn note(&mut self, note: String) {
        self.me.db_mut().note(note);
    }
}

/// `place` says where the expression stands, such as "an index".
pub fn immutable(expr: Expr, place: &str) -> Result<Expr, Refusal> {
    if expr.volatility() == Volatility::Immutable {
        return Ok(expr);
    }
    let message = format!("the functions in {place} must be immutable");
    Err(Refusal::new(message, "leave out now(), random() and their kin"))
}
