//! `\copy`, which is `COPY` with looser quoting and with the client's files.

use super::arguments::quote_literal;
use crate::Refusal;
use crate::sql::lexer::{LexemeKind, lexemes};

/// The statement that does what `\copy` with these arguments does; `None` if it copies out.
pub(super) fn statement(arguments: &str) -> Result<Option<String>, Refusal> {
    let mut depth = 0;
    let direction = lexemes(arguments).find(|lexeme| {
        depth += i32::from(lexeme.kind == LexemeKind::Open);
        depth -= i32::from(lexeme.kind == LexemeKind::Close);
        depth == 0 && ["from", "to"].iter().any(|word| lexeme.text.eq_ignore_ascii_case(word))
    });
    let misuse = || Refusal::new("cannot read this \\copy", "write \\copy TABLE FROM 'FILE'");
    let direction = direction.ok_or_else(misuse)?;
    let (target, rest) = arguments.split_at(direction.end());
    let rest = rest.trim_start();
    let (source, options) =
        rest.split_at(rest.find(|it: char| it.is_whitespace() || it == ';').unwrap_or(rest.len()));
    match source.to_ascii_lowercase().as_str() {
        "" => Err(misuse()),
        "program" | "pstdin" => Err(Refusal::new(
            "pgsim runs no program for \\copy, and reads no standard input for it",
            "save the rows in a file, and name that",
        )),
        _ if direction.text.eq_ignore_ascii_case("to") => Ok(None),
        lower if lower == "stdin" || lower.starts_with('\'') => {
            Ok(Some(format!("COPY {target} {rest}")))
        }
        _ => Ok(Some(format!("COPY {target} {}{options}", quote_literal(source)))),
    }
}
