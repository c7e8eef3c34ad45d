//! Transaction control, settings and table locks.

use crate::sql::*;

impl Reader<'_> {
    pub(super) fn transaction(&mut self) -> Parsed<Option<Transaction>> {
        let verbs = ["begin", "start transaction", "commit", "end", "rollback", "abort"];
        if let Some(verb) = self.eat_any(&verbs) {
            self.eat_any(&["work", "transaction"]);
            if self.sees("prepared") {
                return Err(self.unknown(verb));
            }
            return Ok(Some(match verb {
                "begin" | "start transaction" => Transaction::Begin(self.transaction_mode()?),
                "rollback" if self.eat("to") => Transaction::RollbackTo(self.savepoint()?),
                "commit" | "end" => Transaction::Commit { chain: self.chain() },
                _ => Transaction::Rollback { chain: self.chain() },
            }));
        }
        Ok(Some(if self.eat("savepoint") {
            Transaction::Savepoint(self.identifier()?)
        } else if self.eat("release") {
            Transaction::Release(self.savepoint()?)
        } else if self.eat_any(&["set transaction", "set local transaction"]).is_some() {
            Transaction::SetMode(self.transaction_mode()?)
        } else if self.eat("set session characteristics as transaction") {
            Transaction::SetSessionMode(self.transaction_mode()?)
        } else {
            return Ok(None);
        }))
    }

    fn savepoint(&mut self) -> Parsed<String> {
        if self.rest().len() > 1 {
            self.eat("savepoint");
        }
        self.identifier()
    }

    fn chain(&mut self) -> bool {
        self.eat_any(&["and chain", "and no chain"]) == Some("and chain")
    }

    fn transaction_mode(&mut self) -> Parsed<TransactionMode> {
        let mut mode = TransactionMode::default();
        loop {
            if self.eat("isolation level") {
                mode.isolation = Some(self.expect_choice(&[
                    ("read committed", Isolation::ReadCommitted),
                    ("read uncommitted", Isolation::ReadCommitted),
                    ("repeatable read", Isolation::RepeatableRead),
                    ("serializable", Isolation::Serializable),
                ])?);
            } else if let Some(only) = self.choose(&[("read only", true), ("read write", false)]) {
                mode.read_only = Some(only);
            } else if self.eat_any(&["deferrable", "not deferrable"]).is_none() {
                return Ok(mode);
            }
            self.eat(",");
        }
    }

    pub(super) fn set(&mut self) -> Parsed<StatementKind> {
        let is_local = !self.sees("local .") && self.eat("local");
        if !self.sees_any(&["session authorization", "session ."]) {
            self.eat("session");
        }
        if !self.sees("role .")
            && let Some(what) = self.eat_any(&["role", "session authorization", "constraints"])
        {
            return Ok(self.no_effect(&format!("set {what}")));
        }
        self.assign(if is_local { SetScope::Local } else { SetScope::Session })
    }

    /// What follows `SET` and its scope.
    pub(super) fn assign(&mut self, scope: SetScope) -> Parsed<StatementKind> {
        let spelled_out =
            [("time zone", "timezone"), ("names", "client_encoding"), ("schema", "search_path")];
        let name = match self.choose(&spelled_out) {
            Some(name) => name.to_owned(),
            None => {
                let name = self.setting_name()?;
                self.expect_choice(&[("to", ()), ("=", ())])?;
                name
            }
        };
        let is_default = self.eat("default") || name == "timezone" && self.eat("local");
        // The path is read again as a list of names, so a capital must keep its quotes.
        let member = |reader: &mut Self| {
            let value = reader.value()?;
            let needs_quotes = name == "search_path" && value.contains(char::is_uppercase);
            Ok(if needs_quotes && !value.contains([',', '"']) {
                format!("\"{value}\"")
            } else {
                value
            })
        };
        let value = if is_default { None } else { Some(self.list(member)?.join(", ")) };
        Ok(StatementKind::Set { scope, name, value })
    }

    pub(super) fn reset(&mut self, scope: SetScope) -> Parsed<StatementKind> {
        if self.eat("all") {
            return Ok(StatementKind::ResetAll { scope });
        }
        if let Some(what) = self.eat_any(&["role", "session authorization"]) {
            return Ok(self.no_effect(&format!("reset {what}")));
        }
        let name = if self.eat("time zone") { "timezone".into() } else { self.setting_name()? };
        Ok(StatementKind::Set { scope, name, value: None })
    }

    /// Letter case never matters in it, even inside quotes.
    fn setting_name(&mut self) -> Parsed<String> {
        Ok(self.dotted()?.join(".").to_ascii_lowercase())
    }

    pub(super) fn lock(&mut self) -> Parsed<StatementKind> {
        self.eat("table");
        let tables = self.list(Self::target)?;
        let modes = [
            ("access share mode", TableLockMode::AccessShare),
            ("row share mode", TableLockMode::RowShare),
            ("row exclusive mode", TableLockMode::RowExclusive),
            ("share update exclusive mode", TableLockMode::ShareUpdateExclusive),
            ("share mode", TableLockMode::Share),
            ("share row exclusive mode", TableLockMode::ShareRowExclusive),
            ("exclusive mode", TableLockMode::Exclusive),
            ("access exclusive mode", TableLockMode::AccessExclusive),
        ];
        let mode = self.after("in", |reader| reader.expect_choice(&modes))?;
        let mode = mode.unwrap_or(TableLockMode::AccessExclusive);
        Ok(StatementKind::Lock { tables, mode, nowait: self.eat("nowait") })
    }
}
