//! SQL text to typed statements.
//!
//! `lexer` splits the text into statements. `utility` reads each by its leading words, and hands
//! queries, expressions and type names to `sqlparser`, by way of `limits` and `tokens`. `lower`
//! turns what comes back into the tree of [`ast`], which is all that other crates see.
//!
//! ```
//! use pgsim_workload::Position;
//! use pgsim_workload::sql::{Dml, Placeholders, StatementKind, parse};
//!
//! let text = "BEGIN;\nDELETE FROM Jobs WHERE id = :id";
//! let statements = parse(text, &Position::new("job.sql", 1), Placeholders::Pgbench)?;
//! let StatementKind::Dml(Dml::Delete(delete)) = &statements[1].kind else { panic!() };
//! assert_eq!((delete.table.name.as_str(), statements[1].position.line), ("jobs", 2));
//! # Ok::<(), pgsim_workload::Refusal>(())
//! ```

pub mod ast;
mod copy;
mod escapes;
pub(crate) mod lexer;
mod limits;
mod lower;
mod reader;
mod spelling;
mod tokens;
mod utility;

pub use ast::*;
pub(crate) use copy::match_header;
pub use copy::{CopyRow, decode_copy};

use crate::text::count_lines;
use crate::{Position, Refusal};
use lexer::{Lexeme, Splitter};
use reader::Reader;

/// What a `:name` in the text means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholders {
    /// Nothing: the text is a set-up's, and psql's variables have been replaced already.
    None,
    /// The text is a pgbench script's, and `:name` is a variable.
    Pgbench,
}

/// Reads the statements of `text`, which starts at `position`. Empty statements are skipped.
pub fn parse(
    text: &str,
    position: &Position,
    placeholders: Placeholders,
) -> Result<Vec<Statement>, Refusal> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut statements = Vec::new();
    let (mut position, mut offset) = (position.clone(), 0);
    for lexemes in split(text) {
        let start = lexemes[0].offset;
        position = advance(&position, &text[offset..start]);
        offset = start;
        let statement = Reader::new(text, &lexemes, &position, placeholders)
            .whole_statement()
            .map_err(|refusal| offer_stand_in(refusal, placeholders).at(&position))?;
        statements.push(statement);
    }
    Ok(statements)
}

/// The lexemes of each statement that has any, without blanks and the closing semicolon.
fn split(text: &str) -> impl Iterator<Item = Vec<Lexeme<'_>>> {
    let mut lexemes = lexer::lexemes(text).filter(|lexeme| !lexeme.is_blank()).peekable();
    let mut splitter = Splitter::default();
    std::iter::from_fn(move || {
        lexemes.peek()?;
        let statement = lexemes.by_ref().take_while(|it| !splitter.ends_statement(it));
        Some(statement.take(limits::LEXEMES + 1).collect::<Vec<_>>())
    })
    .filter(|statement| !statement.is_empty())
}

fn offer_stand_in(mut refusal: Refusal, placeholders: Placeholders) -> Refusal {
    if placeholders == Placeholders::Pgbench {
        refusal.remedy += "; or put a comment such as `-- pgsim: cpu=200us` before the statement \
                           to stand in for it";
    }
    refusal
}

type Parsed<T> = Result<T, Refusal>;

/// Refuses SQL that PostgreSQL may well accept.
fn unsupported(what: impl std::fmt::Display) -> Refusal {
    Refusal::new(format!("pgsim does not model {what}"), "rewrite the statement or leave it out")
}

/// The first item that has come before.
fn repeated<T: Ord + Copy>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().find(|item| !seen.insert(*item))
}

/// The position just after `text`, which starts at `position`.
fn advance(position: &Position, text: &str) -> Position {
    let line = if position.line == 0 { 0 } else { position.line + count_lines(text) };
    Position { file: position.file.clone(), line }
}
