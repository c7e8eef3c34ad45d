//! The three scripts that pgbench has built in. They take the same path as a user's.

use super::Script;
use crate::{Refusal, SourceFile};

const PICK_ACCOUNT: &str = "\\set aid random(1, 100000 * :scale)\n";
const PICK_REST: &str = "\\set bid random(1, 1 * :scale)\n\
    \\set tid random(1, 10 * :scale)\n\
    \\set delta random(-5000, 5000)\n";
const CREDIT_ACCOUNT: &str = "BEGIN;\n\
    UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;\n";
const READ_ACCOUNT: &str = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n";
const CREDIT_BANK: &str = "\
    UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;\n\
    UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;\n";
const RECORD: &str = "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) \
    VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);\n\
    END;\n";

#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    name: &'static str,
    /// As pgbench's report has it, since tools that read the report look for it.
    title: &'static str,
    parts: &'static [&'static str],
}

impl Builtin {
    pub const TPCB_LIKE: Self = Self {
        name: "tpcb-like",
        title: "<builtin: TPC-B (sort of)>",
        parts: &[PICK_ACCOUNT, PICK_REST, CREDIT_ACCOUNT, READ_ACCOUNT, CREDIT_BANK, RECORD],
    };
    pub const SIMPLE_UPDATE: Self = Self {
        name: "simple-update",
        title: "<builtin: simple update>",
        parts: &[PICK_ACCOUNT, PICK_REST, CREDIT_ACCOUNT, READ_ACCOUNT, RECORD],
    };
    pub const SELECT_ONLY: Self = Self {
        name: "select-only",
        title: "<builtin: select only>",
        parts: &[PICK_ACCOUNT, READ_ACCOUNT],
    };
    const ALL: [Self; 3] = [Self::TPCB_LIKE, Self::SIMPLE_UPDATE, Self::SELECT_ONLY];

    /// The one script whose name starts with `prefix`.
    pub fn find(prefix: &str) -> Result<Self, Refusal> {
        let mut matches = Self::ALL.into_iter().filter(|it| it.name.starts_with(prefix));
        match (matches.next(), matches.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(Refusal::unknown("built-in script", prefix, Self::ALL.map(|it| it.name))),
        }
    }

    pub fn listing() -> String {
        Self::ALL.map(|it| format!("{:<15}{}\n", it.name, it.title)).concat()
    }

    pub fn text(self) -> String {
        self.parts.concat()
    }

    pub fn script(self, weight: u32) -> Result<Script, Refusal> {
        let file = SourceFile { name: self.title.into(), text: self.text().into() };
        Ok(Script { is_builtin: true, ..Script::read(&file, weight, &mut Vec::new())? })
    }
}
