//! `CREATE INDEX`, and the keys that indexes and partitions share.

use crate::sql::lexer::LexemeKind;
use crate::sql::*;

impl Reader<'_> {
    pub(super) fn create_index(&mut self, unique: bool) -> Parsed<StatementKind> {
        self.concurrently();
        let if_not_exists = self.eat("if not exists");
        let name = if self.sees("on") && !if_not_exists { None } else { Some(self.identifier()?) };
        self.expect("on")?;
        let Target { name: table, only } = self.target()?;
        let method = self.after("using", Self::identifier)?;
        let keys = self.tuple(Self::index_key)?;
        let index = self.index_definition(method, unique, keys)?;
        let create = CreateIndex { name, table, if_not_exists, only, index };
        Ok(StatementKind::CreateIndex(Box::new(create)))
    }

    /// Reads the clauses that follow an index's keys.
    pub(super) fn index_definition(
        &mut self,
        method: Option<String>,
        unique: bool,
        keys: Vec<IndexKey>,
    ) -> Parsed<IndexDefinition> {
        let include = self.after("include", |reader| reader.tuple(Self::identifier))?;
        let nulls_not_distinct = self.nulls_not_distinct();
        let options = self.storage_options()?;
        self.tablespace("tablespace")?;
        self.tablespace("using index tablespace")?;
        Ok(IndexDefinition {
            method: method.unwrap_or_else(|| "btree".to_owned()),
            unique,
            nulls_not_distinct,
            keys,
            include: include.unwrap_or_default(),
            options,
            predicate: self.after("where", |it| it.expr_before(&["deferrable", "initially"]))?,
        })
    }

    pub(super) fn nulls_not_distinct(&mut self) -> bool {
        self.choose(&[("nulls not distinct", true), ("nulls distinct", false)]).unwrap_or(false)
    }

    pub(super) fn index_key(&mut self) -> Parsed<IndexKey> {
        let is_call = matches!(self.rest().get(1), Some(next) if matches!(next.text, "(" | "."));
        let written = if self.sees("(") {
            self.parenthesised(Self::expr)?
        } else if is_call {
            self.expr_before(&["collate", "with"])?
        } else {
            Expr::column(self.identifier()?)
        };
        let mut key = match written {
            Expr::Collate { value, collation } => {
                IndexKey { collation: Some(collation), ..ascending(*value) }
            }
            expr => ascending(expr),
        };
        key.collation = self.after("collate", Self::bare_name)?.or(key.collation);
        if matches!(self.next_kind(), Some(LexemeKind::Word | LexemeKind::QuotedName))
            && !self.sees_any(&["asc", "desc", "nulls", "with"])
        {
            let class = self.bare_name()?;
            self.note(format!("the operator class {class} has no effect"));
            key.operator_class = Some(class);
            self.utility_options()?;
        }
        key.descending = self.eat_any(&["asc", "desc"]) == Some("desc");
        let nulls_first = self.choose(&[("nulls first", true), ("nulls last", false)]);
        key.nulls_first = nulls_first.unwrap_or(key.descending);
        Ok(key)
    }
}

pub(super) fn ascending(expr: Expr) -> IndexKey {
    IndexKey { expr, collation: None, operator_class: None, descending: false, nulls_first: false }
}
