//! The SQL splitter, utility statements and queries.

use pgsim_workload::Position;
use pgsim_workload::sql::{Placeholders, parse};

use super::{ROOT, placed};

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let placeholders = [Placeholders::Pgbench, Placeholders::None][input.len() % 2];
    if let Some(statements) = placed(parse(&text, &Position::new(ROOT, 1), placeholders)) {
        assert_eq!(statements.clone(), statements);
    }
}
