//! What the server's grammar rejects, and `sqlparser` would take or drop without a trace.

use std::collections::BTreeSet;

use super::lexer::{Lexeme, LexemeKind};
use super::{Premise, tokens};
use crate::Refusal;

/// Words that may name a column, but in every release need `AS` to label one.
#[rustfmt::skip]
const NEED_AS: [&str; 12] = [
    "char", "character", "day", "filter", "hour", "minute", "month", "precision", "second",
    "varying", "without", "year",
];

type Fault<'a> = Option<(&'a Lexeme<'a>, Refusal)>;

/// Two strings are joined only across a line break.
pub(super) fn adjacent_string<'a>(text: &str, lexemes: &'a [Lexeme<'a>]) -> Fault<'a> {
    let is_plain = |it: &Lexeme<'_>| it.kind == LexemeKind::String && it.text.starts_with('\'');
    let pair = lexemes.windows(2).find(|pair| {
        pair.iter().all(is_plain) && !text[pair[0].end()..pair[1].offset].contains(['\n', '\r'])
    })?;
    let message = "syntax error: one string follows another";
    Some((&pair[1], Refusal::new(message, "put a comma or || between them")))
}

/// Older releases read `1abc` as a number and a word.
pub(super) fn junk_after_number<'a>(lexemes: &'a [Lexeme<'a>]) -> Fault<'a> {
    lexemes.iter().enumerate().find_map(|(at, number)| {
        let touches =
            |next: &&Lexeme<'_>| next.kind == LexemeKind::Word && next.offset == number.end();
        let word = lexemes.get(at + 1).filter(touches).map_or("", |word| word.text);
        let has_junk = !word.is_empty() || number.text.ends_with('_') || number.text.contains("__");
        (number.kind == LexemeKind::Number && has_junk).then(|| {
            let message = format!("trailing junk after the number in \"{}{word}\"", number.text);
            (number, Refusal::new(message, "put a space after the number, or quotes around it all"))
        })
    })
}

/// A label such as `day` straight after an item of a select list.
pub(super) fn bare_label<'a>(lexemes: &'a [Lexeme<'a>]) -> Fault<'a> {
    // For each open parenthesis or bracket, whether the place outside it is in a select list.
    let (mut outer, mut in_list) = (Vec::new(), false);
    let ends_list = ["from", "into", "where", "group", "order", "limit", "union", "on", "for"];
    for (at, lexeme) in lexemes.iter().enumerate() {
        match lexeme.text {
            "(" | "[" => outer.push(std::mem::take(&mut in_list)),
            ")" | "]" => in_list = outer.pop().unwrap_or(false),
            _ if lexeme.is_word("select") => in_list = true,
            _ if ends_list.iter().any(|word| lexeme.is_word(word)) => in_list = false,
            _ if in_list
                && NEED_AS.iter().any(|word| lexeme.is_word(word))
                && ends_value(&lexemes[at - 1])
                && lexemes.get(at + 1).is_none_or(|it| it.text == "," || it.is_word("from"))
                && !follows_operator(&lexemes[..at]) =>
            {
                let message = format!("syntax error: the label {} needs AS", lexeme.text);
                return Some((lexeme, Refusal::new(message, format!("write AS {}", lexeme.text))));
            }
            _ => {}
        }
    }
    None
}

fn ends_value(lexeme: &Lexeme<'_>) -> bool {
    match lexeme.kind {
        LexemeKind::Word => {
            let word = lexeme.text.to_ascii_lowercase();
            word == "end"
                || !tokens::may_be_keyword(&word)
                    && !["interval", "national", "nchar"].contains(&&*word)
        }
        kind => matches!(kind, LexemeKind::Close | LexemeKind::Number | LexemeKind::QuotedName),
    }
}

/// `OPERATOR(pg_catalog.+)` ends in a parenthesis, and yet a value must follow.
fn follows_operator(before: &[Lexeme<'_>]) -> bool {
    matches!(before, [.., symbol, close] if close.text == ")" && symbol.kind == LexemeKind::Symbol
        && !["*", "]"].contains(&symbol.text))
}

/// The schemas that a query names in `schema.function(` and `schema.table.column`.
pub(super) fn schemas(lexemes: &[Lexeme<'_>]) -> Vec<Premise> {
    let mut choices = BTreeSet::new();
    for (at, words) in lexemes.windows(4).enumerate() {
        let is_first = at == 0 || lexemes[at - 1].text != ".";
        let names = match words[3].text {
            _ if words[1].text != "." || !is_first => continue,
            "(" => vec![&words[0]],
            "." => vec![&words[0], &words[2]],
            _ => continue,
        };
        choices.extend(names.into_iter().map(tokens::identifier).collect::<Option<Vec<_>>>());
    }
    choices.into_iter().map(Premise::Schema).collect()
}
