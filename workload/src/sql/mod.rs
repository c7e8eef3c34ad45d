//! SQL text to typed statements.

pub mod ast;
mod copy;
mod escapes;
pub mod lexer;

pub use ast::*;
pub use copy::{CopyRow, decode_copy};

use crate::{Position, Refusal};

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
    let _ = (text, placeholders);
    Err(Refusal::new("this build cannot read SQL", "use a later build").at(position))
}

/// The position just after `text`, which starts at `position`.
fn advance(position: &Position, text: &str) -> Position {
    let breaks = u32::try_from(text.matches('\n').count()).unwrap_or(u32::MAX);
    let line = if position.line == 0 { 0 } else { position.line.saturating_add(breaks) };
    Position { file: position.file.clone(), line }
}
