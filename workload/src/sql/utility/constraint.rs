//! Constraints, whether written on a column or on their own.

use super::index::ascending;
use crate::sql::*;

impl Reader<'_> {
    pub(super) fn sees_constraint(&self) -> bool {
        let starts =
            ["constraint", "primary key", "unique", "check", "foreign key", "exclude using"];
        self.sees_any(&starts) || self.sees("exclude (") || self.sees("not null")
    }

    pub(super) fn table_constraint(&mut self) -> Parsed<Constraint> {
        let name = self.after("constraint", Self::identifier)?;
        self.constraint(name, None)?.ok_or_else(|| self.expected("a constraint"))
    }

    /// The constraint that comes next, if one does. It is written on `column` if there is one.
    pub(super) fn constraint(
        &mut self,
        name: Option<String>,
        column: Option<&str>,
    ) -> Parsed<Option<Constraint>> {
        let kind = if let Some(primary) = self.choose(&[("primary key", true), ("unique", false)]) {
            self.key(primary, column)?
        } else if self.eat("check") {
            ConstraintKind::Check(self.parenthesised(Self::expr)?)
        } else if self.eat("foreign key") || self.sees("references") {
            ConstraintKind::ForeignKey(self.foreign_key(column)?)
        } else if column.is_none() && self.eat("not null") {
            ConstraintKind::NotNull(self.identifier()?)
        } else if self.eat("exclude") {
            ConstraintKind::Exclude(self.exclusion()?)
        } else {
            return Ok(None);
        };
        #[rustfmt::skip]
        let attributes = [
            "deferrable", "not deferrable", "initially deferred", "initially immediate",
            "not valid", "no inherit", "enforced",
        ];
        let mut constraint = Constraint { name, kind, deferred: false, not_valid: false };
        while let Some(words) = self.eat_any(&attributes) {
            constraint.deferred |= words == "initially deferred";
            constraint.not_valid |= words == "not valid";
            let is_key = matches!(
                constraint.kind,
                ConstraintKind::Key { .. } | ConstraintKind::KeyUsingIndex { .. }
            );
            let defers = matches!(words, "deferrable" | "initially deferred");
            if defers && matches!(constraint.kind, ConstraintKind::Check(_)) {
                let refusal = Refusal::new("a CHECK cannot be deferred", "leave that out");
                return Err(self.here(refusal));
            } else if defers && is_key {
                self.note("DEFERRABLE has no effect on a unique key: each row is checked at once");
            }
        }
        Ok(Some(constraint))
    }

    fn constrained_columns(&mut self, column: Option<&str>) -> Parsed<Vec<String>> {
        column.map_or_else(|| self.tuple(Self::identifier), |column| Ok(vec![column.to_owned()]))
    }

    fn key(&mut self, primary: bool, column: Option<&str>) -> Parsed<ConstraintKind> {
        if column.is_none() && self.eat("using index") {
            return Ok(ConstraintKind::KeyUsingIndex { primary, index: self.identifier()? });
        }
        let nulls_not_distinct = self.nulls_not_distinct();
        let columns = self.constrained_columns(column)?;
        if let Some(column) = repeated(&columns) {
            let message = format!("the column \"{column}\" is in the key twice");
            return Err(self.here(Refusal::new(message, "name it once")));
        }
        let keys = columns.into_iter().map(Expr::column).map(ascending).collect();
        let index =
            IndexDefinition { nulls_not_distinct, ..self.index_definition(None, true, keys)? };
        Ok(ConstraintKind::Key { primary, index })
    }

    fn exclusion(&mut self) -> Parsed<IndexDefinition> {
        let method = self.after("using", Self::identifier)?;
        let keys = self.tuple(|reader| {
            let key = reader.index_key()?;
            reader.expect("with")?;
            reader.skip_item();
            Ok(key)
        })?;
        self.index_definition(method, false, keys)
    }

    fn foreign_key(&mut self, column: Option<&str>) -> Parsed<ForeignKey> {
        let columns = self.constrained_columns(column)?;
        self.expect("references")?;
        let mut key = ForeignKey {
            columns,
            table: self.name()?,
            referenced: self.optional_columns()?,
            on_delete: ReferentialAction::NoAction,
            on_update: ReferentialAction::NoAction,
        };
        // On one column the two are the same.
        if self.eat_any(&["match simple", "match full"]) == Some("match full")
            && key.columns.len() > 1
        {
            self.note("MATCH FULL is checked as MATCH SIMPLE: a key may be partly NULL");
        }
        while let Some(event) = self.eat_any(&["on delete", "on update"]) {
            let action = if event == "on delete" { &mut key.on_delete } else { &mut key.on_update };
            *action = self.expect_choice(&[
                ("no action", ReferentialAction::NoAction),
                ("restrict", ReferentialAction::Restrict),
                ("cascade", ReferentialAction::Cascade),
                ("set null", ReferentialAction::SetNull),
                ("set default", ReferentialAction::SetDefault),
            ])?;
            if self.sees("(") {
                return Err(self.here(unsupported("setting only some of a foreign key's columns")));
            }
        }
        Ok(key)
    }
}
