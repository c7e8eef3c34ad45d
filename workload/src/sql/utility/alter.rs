//! The `ALTER` statements.

use crate::sql::*;

/// Actions on a table or an index that change nothing pgsim counts.
#[rustfmt::skip]
const INERT_ACTIONS: &[&str] = &[
    "owner to", "enable", "disable", "force row level security", "no force row level security",
    "replica identity", "set tablespace", "set without cluster", "set without oids",
    "set access method heap", "alter constraint", "depends on extension",
];

impl Reader<'_> {
    pub(super) fn alter(&mut self) -> Parsed<StatementKind> {
        if self.eat("system") {
            self.presume(Premise::OutsideBlock("ALTER SYSTEM".into()));
            return self.stored_setting(SetScope::System)?.ok_or_else(|| self.expected("SET"));
        }
        if let Some(object) = self.unkept_object() {
            if matches!(object, "database" | "role" | "user") {
                self.skip(1);
                self.after("in database", Self::identifier)?;
                if let Some(setting) = self.stored_setting(SetScope::NewSessions)? {
                    return Ok(setting);
                }
            }
            return Ok(self.no_effect(&format!("alter {object}")));
        }
        let objects = ["table", "index", "sequence", "type", "domain", "schema"];
        let object = self.eat_any(&objects).ok_or_else(|| self.unknown("alter"))?;
        let (if_exists, Target { name, only }) = (self.eat("if exists"), self.target()?);
        match object {
            "type" if self.eat("add value") => self.add_enum_label(name),
            "type" | "domain" if self.sees_any(&["rename to", "rename value"]) => {
                self.expect("rename")?;
                let label = self.after("value", Self::string)?;
                self.expect("to")?;
                let to = if label.is_some() { self.string()? } else { self.identifier()? };
                Ok(StatementKind::RenameType { name, label, to })
            }
            "domain" if self.sees_any(&["add", "drop constraint", "validate constraint"]) => {
                Ok(self.no_effect("changing a domain's constraints"))
            }
            "type" | "domain" | "schema" if !self.sees("owner to") => {
                Err(self.unknown(&format!("alter {object} ..")))
            }
            "index" if self.eat("attach partition") => {
                let actions = vec![AlterAction::AttachIndex(self.name()?)];
                Ok(StatementKind::AlterTable(AlterTable { name, if_exists, only, actions }))
            }
            "sequence" if !self.sees_any(&["owner to", "rename", "set"]) => {
                Ok(StatementKind::AlterSequence {
                    name,
                    if_exists,
                    options: self.sequence_options()?,
                })
            }
            _ => {
                let actions = self.list(|reader| reader.alter_action(&name))?;
                if actions.iter().any(|it| matches!(it, AlterAction::AddColumn { .. })) {
                    self.retract(|premise| matches!(premise, Premise::Column(..)));
                }
                Ok(match &actions[0] {
                    AlterAction::NoEffect(what)
                        if actions.iter().all(|it| matches!(it, AlterAction::NoEffect(_))) =>
                    {
                        if !if_exists && matches!(object, "table" | "sequence") {
                            self.presume(Premise::Relation(name));
                        }
                        self.no_effect(&format!("alter {object} {what}"))
                    }
                    _ => StatementKind::AlterTable(AlterTable { name, if_exists, only, actions }),
                })
            }
        }
    }

    fn stored_setting(&mut self, scope: SetScope) -> Parsed<Option<StatementKind>> {
        if !self.sees("set tablespace") && self.eat("set") {
            return self.assign(scope).map(Some);
        }
        self.after("reset", |reader| reader.reset(scope))
    }

    fn add_enum_label(&mut self, name: Name) -> Parsed<StatementKind> {
        Ok(StatementKind::AddEnumLabel {
            name,
            if_not_exists: self.eat("if not exists"),
            label: self.string()?,
            before: self.after("before", Self::string)?,
            after: self.after("after", Self::string)?,
        })
    }

    fn inert_action(&mut self, words: &str) -> AlterAction {
        self.skip_item();
        AlterAction::NoEffect(words.to_uppercase())
    }

    fn alter_action(&mut self, table: &Name) -> Parsed<AlterAction> {
        if let Some(words) = self.eat_any(INERT_ACTIONS) {
            return Ok(self.inert_action(words));
        }
        #[rustfmt::skip]
        let verbs = [
            "add", "drop", "alter", "rename", "set logged", "set unlogged", "set schema", "set",
            "reset", "cluster on", "attach partition", "detach partition", "validate constraint",
        ];
        let verb = self.eat_any(&verbs).ok_or_else(|| {
            match self.sees_any(&["inherit", "no inherit", "of", "not of", "options"]) {
                true => self.unknown("alter table .."),
                false => self.expected("ADD, DROP, ALTER, RENAME or SET"),
            }
        })?;
        Ok(match verb {
            "add" => self.add()?,
            "drop" => self.drop_part()?,
            "alter" => self.alter_column(table)?,
            "rename" => self.rename()?,
            "set logged" => AlterAction::SetPersistence(Persistence::Logged),
            "set unlogged" => AlterAction::SetPersistence(Persistence::Unlogged),
            "set schema" => AlterAction::SetSchema(self.identifier()?),
            "set" => AlterAction::SetOptions(self.options()?),
            "reset" => AlterAction::ResetOptions(self.tuple(|it| Ok(it.dotted()?.join(".")))?),
            "validate constraint" => AlterAction::ValidateConstraint(self.identifier()?),
            "cluster on" => AlterAction::ClusterOn(self.identifier()?),
            "attach partition" => {
                AlterAction::AttachPartition { table: self.name()?, bound: self.partition_bound()? }
            }
            _ => {
                let table = self.name()?;
                self.concurrently();
                AlterAction::DetachPartition(table)
            }
        })
    }

    fn add(&mut self) -> Parsed<AlterAction> {
        if self.sees_constraint() {
            return self.table_constraint().map(AlterAction::AddConstraint);
        }
        self.eat("column");
        let if_not_exists = self.eat("if not exists");
        let mut constraints = Vec::new();
        let column = self.column(&mut constraints)?;
        Ok(AlterAction::AddColumn { column, constraints, if_not_exists })
    }

    fn drop_part(&mut self) -> Parsed<AlterAction> {
        let is_constraint = self.eat_any(&["constraint", "column"]) == Some("constraint");
        let (if_exists, name) = (self.eat("if exists"), self.identifier()?);
        let cascade = self.cascade();
        Ok(match is_constraint {
            true => AlterAction::DropConstraint { name, if_exists, cascade },
            false => AlterAction::DropColumn { name, if_exists, cascade },
        })
    }

    fn rename(&mut self) -> Parsed<AlterAction> {
        if self.eat("to") {
            return Ok(AlterAction::Rename(self.identifier()?));
        }
        let is_constraint = self.eat_any(&["constraint", "column"]) == Some("constraint");
        let from = self.identifier()?;
        self.expect("to")?;
        let to = self.identifier()?;
        Ok(match is_constraint {
            true => AlterAction::RenameConstraint { from, to },
            false => AlterAction::AlterColumn { name: from, change: ColumnChange::Rename(to) },
        })
    }

    fn alter_column(&mut self, table: &Name) -> Parsed<AlterAction> {
        self.eat("column");
        // An index's columns go by number.
        let name = self.value()?;
        if self.sees_any(&["set statistics", "set (", "reset ("]) {
            self.presume(Premise::Column(table.clone(), name));
            return Ok(self.inert_action("alter column set statistics"));
        }
        #[rustfmt::skip]
        let verbs = [
            "set default", "drop default", "drop identity if exists", "drop identity",
            "drop expression", "add generated", "set not null", "drop not null", "set storage",
            "set compression", "set data type", "type", "set generated always",
            "set generated by default",
        ];
        let change = match self.eat_any(&verbs) {
            Some("set default") => ColumnChange::Default(Some(ColumnDefault::Expr(self.expr()?))),
            Some("add generated") => ColumnChange::Default(Some(self.generated()?)),
            Some("set not null") => ColumnChange::NotNull(true),
            Some("drop not null") => ColumnChange::NotNull(false),
            Some("set storage") => ColumnChange::Storage(self.storage()?),
            Some("set compression") => ColumnChange::Compression(self.identifier()?),
            Some("set data type" | "type") => ColumnChange::Type {
                to: self.data_type()?,
                collation: self.after("collate", Self::bare_name)?,
                using: self.after("using", Self::expr)?,
            },
            Some("set generated always") => ColumnChange::GeneratedAlways(true),
            Some("set generated by default") => ColumnChange::GeneratedAlways(false),
            Some(_) => ColumnChange::Default(None),
            None => ColumnChange::Sequence(self.identity_changes()?),
        };
        Ok(AlterAction::AlterColumn { name, change })
    }

    fn identity_changes(&mut self) -> Parsed<Box<SequenceOptions>> {
        let mut options = Box::default();
        loop {
            if !((self.sees("restart") || self.eat("set")) && self.sequence_option(&mut options)?) {
                return Err(self.expected("a change to the column"));
            }
            if !self.sees_any(&["restart", "set"]) {
                return Ok(options);
            }
        }
    }
}
