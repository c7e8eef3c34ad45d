//! psql's variables, and the arguments of its meta-commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Refusal;
use crate::sql::lexer::{Lexeme, LexemeKind, lexemes};
use crate::text::unquote;

/// In one statement or meta-command.
const MAX_EXPANDED_BYTES: usize = 16 << 20;

pub(super) type Variables = BTreeMap<String, Arc<str>>;

/// The name in `:name`, `:'name'`, `:"name"` or `:{?name}`.
pub(super) fn variable_name<'a>(lexeme: &Lexeme<'a>) -> Option<&'a str> {
    matches!(lexeme.kind, LexemeKind::Variable | LexemeKind::QuotedVariable)
        .then(|| lexeme.text.trim_matches([':', '\'', '"', '{', '?', '}']))
}

/// What a reference to a variable stands for. One to a variable that is not set stays as it is.
pub(super) fn expand(lexeme: &Lexeme<'_>, variables: &Variables) -> Option<String> {
    let value = variables.get(variable_name(lexeme)?);
    Some(match lexeme.text.as_bytes()[1] {
        b'{' => if value.is_some() { "TRUE" } else { "FALSE" }.to_owned(),
        b'\'' => quote_literal(value?),
        b'"' => format!("\"{}\"", value?.replace('"', "\"\"")),
        _ => value?.to_string(),
    })
}

pub(super) fn check_expansion(bytes: usize) -> Result<(), Refusal> {
    if bytes <= MAX_EXPANDED_BYTES {
        return Ok(());
    }
    let message = format!("the variables here expand to over {} MB", MAX_EXPANDED_BYTES >> 20);
    Err(Refusal::new(message, "use shorter values"))
}

pub(super) fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A meta-command's arguments, which end with the line or at a backslash.
pub(super) struct Arguments {
    pub words: Vec<String>,
    /// How much of the line they took up.
    pub length: usize,
    /// Whether one of them asks for the output of a shell command.
    pub has_backquotes: bool,
}

pub(super) fn read(line: &str, variables: &Variables) -> Result<Arguments, Refusal> {
    let unclosed = || Refusal::new("a quote is never closed", "close it on the same line");
    let (mut words, mut word, mut has_backquotes) = (Vec::new(), None::<String>, false);
    let (mut rest, mut bytes) = (line, 0);
    while let Some(first) = rest.chars().next().filter(|&first| first != '\\') {
        if first.is_whitespace() {
            words.extend(word.take());
            rest = rest.trim_start();
            continue;
        }
        if word.is_none() && (rest == "--" || rest.starts_with("-- ")) {
            rest = "";
            break;
        }
        has_backquotes |= first == '`';
        let piece;
        (piece, rest) = next_piece(rest, first, variables).ok_or_else(unclosed)?;
        bytes += piece.len();
        check_expansion(bytes)?;
        word.get_or_insert_default().push_str(&piece);
    }
    words.extend(word);
    // Two backslashes end the arguments and go back to SQL.
    let rest = rest.strip_prefix("\\\\").unwrap_or(rest);
    Ok(Arguments { words, length: line.len() - rest.len(), has_backquotes })
}

/// A quoted string, a variable or one character, and the text after it.
fn next_piece<'a>(text: &'a str, first: char, variables: &Variables) -> Option<(String, &'a str)> {
    let length = match first {
        '\'' => return unquote(text),
        '"' | '`' => text[1..].find(first)? + 2,
        ':' => {
            let lexeme = lexemes(text).next()?;
            if let Some(value) = expand(&lexeme, variables) {
                return Some((value, &text[lexeme.end()..]));
            }
            lexeme.end()
        }
        _ => first.len_utf8(),
    };
    Some((text[..length].to_owned(), &text[length..]))
}
