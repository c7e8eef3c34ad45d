//! Bounds on nesting, so that parsing, lowering and dropping a statement fit in a 2 MB stack even
//! when nothing is optimised.

use super::Parsed;
use super::lexer::{Lexeme, LexemeKind};
use crate::Refusal;

/// Levels of `sqlparser`'s own recursion: one for a parenthesis or a call, two for a subquery.
pub(super) const PARSER_DEPTH: usize = 40;
/// Queries inside one another, whose frames are the largest.
const QUERY_DEPTH: usize = 8;
/// Lexemes on a path from a statement to a leaf. `sqlparser` builds a chain of operators in a loop,
/// but it is dropped by recursion.
const CHAIN_LEXEMES: usize = 8000;
/// Members of one `FROM` list.
pub(super) const JOINED: usize = 64;

pub(super) fn too_deep() -> Refusal {
    Refusal::new(
        "the statement is nested too deeply, or has too long a chain of operators",
        "split it into simpler statements",
    )
}

/// What is known of the text between one pair of brackets.
#[derive(Default)]
struct Level {
    is_query: bool,
    /// Set operations chain across commas.
    set_operations: usize,
    /// The length of the item since the last comma, and the height of its tallest bracket.
    length: usize,
    inner: usize,
    tallest_item: usize,
}

impl Level {
    fn height(&self) -> usize {
        self.set_operations + self.tallest_item.max(self.length + self.inner)
    }
}

/// Refuses text whose tree might be too tall, before there is a tree.
pub(super) fn check(lexemes: &[Lexeme<'_>]) -> Parsed<()> {
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    for lexeme in lexemes {
        let is_any = |words: &[&str]| words.iter().any(|word| lexeme.is_word(word));
        if lexeme.kind == LexemeKind::Open || lexeme.text == "[" {
            level.length += 1;
            outer.push(std::mem::take(&mut level));
        } else if (lexeme.kind == LexemeKind::Close || lexeme.text == "]")
            && let Some(parent) = outer.pop()
        {
            let height = std::mem::replace(&mut level, parent).height();
            level.inner = level.inner.max(height);
        } else if lexeme.text == "," {
            level.tallest_item = level.tallest_item.max(level.length + level.inner);
            (level.length, level.inner) = (0, 0);
        } else {
            level.length += 1;
            level.set_operations += 4 * usize::from(is_any(&["union", "except", "intersect"]));
            level.is_query |= is_any(&["select", "with", "insert", "update", "delete", "values"]);
        }
        let queries = || outer.iter().filter(|level| level.is_query).count();
        if level.height() > CHAIN_LEXEMES
            || outer.len() > PARSER_DEPTH
            || (level.is_query && queries() > QUERY_DEPTH)
        {
            return Err(too_deep());
        }
    }
    Ok(())
}
