//! The SQL reader, held to what PostgreSQL's grammar means.

mod copy;
mod definitions;
mod expressions;
mod hostile;
mod queries;
mod utility;

use pgsim_workload::sql::*;
use pgsim_workload::{Position, Refusal};

fn start() -> Position {
    Position::new("test.sql", 1)
}

fn script(text: &str) -> Result<Vec<Statement>, Refusal> {
    parse(text, &start(), Placeholders::Pgbench)
}

fn statement(text: &str) -> StatementKind {
    let mut statements = script(text).unwrap_or_else(|refusal| panic!("{text}\n{refusal}"));
    assert_eq!(statements.len(), 1, "{text}");
    statements.remove(0).kind
}

/// The parts of the statement `$text` that `$pattern` binds.
macro_rules! read {
    ($text:expr, $pattern:pat => $parts:expr) => {
        match $crate::statement($text) {
            $pattern => $parts,
            other => panic!("{} was read as {other:?}", $text),
        }
    };
}
use read;

fn query(text: &str) -> Query {
    read!(text, StatementKind::Dml(Dml::Select(query)) => *query)
}

fn select(text: &str) -> Select {
    let QueryBody::Select(select) = query(text).body else { panic!("{text} is no plain SELECT") };
    *select
}

fn expr(text: &str) -> Expr {
    select(&format!("SELECT 1 WHERE {text}")).filter.unwrap()
}

/// Each line of `table`, cut at `<=>`.
fn pairs(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| line.split_once("<=>").unwrap()).map(|(a, b)| (a.trim(), b.trim()))
}

/// Asserts that both sides of each line are read alike.
fn assert_alike<T: PartialEq + std::fmt::Debug>(read: fn(&str) -> T, table: &str) {
    for (left, right) in pairs(table) {
        assert_eq!(read(left), read(right), "{left}");
    }
}
