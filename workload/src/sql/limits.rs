//! Bounds on nesting, so that reading a statement fits in a 2 MB stack even when nothing is
//! optimised.
//!
//! `sqlparser` can limit its own recursion, but its frames differ widely in size, and it neither
//! counts nested joins nor the chains of operators that it builds in a loop and drops by recursion.
//! So the stack that those need is estimated from the lexemes, and what is left sets its limit.
//! Sizes are in kB, measured on x86-64 at `opt-level = 0`.

use super::Parsed;
use super::lexer::{Lexeme, LexemeKind};
use crate::Refusal;

const STACK_KB: usize = 1600;
/// One level of `sqlparser`'s recursion, for a parenthesis or an operand.
const LEVEL_KB: usize = 50;
/// What a call, an array, a `CASE` or a prefix operator takes beyond that.
const CALL_KB: usize = 36;
/// A join inside another.
const JOIN_KB: usize = 64;
const QUERY_KB: usize = 56;
/// Dropping a chain of operators takes a kB for this many of its lexemes.
const CHAIN_LEXEMES_PER_KB: usize = 12;

/// Of one statement, each of which takes some 500 bytes while it is read.
pub(super) const LEXEMES: usize = 4_000_000;
/// Members of one `FROM` list.
pub(super) const JOINED: usize = 64;

pub(super) fn too_deep() -> Refusal {
    Refusal::new(
        "the statement is nested too deeply, or has too long a chain of operators",
        "split it into simpler statements",
    )
}

/// What is known of the text inside one pair of brackets, or one `CASE`.
#[derive(Default)]
struct Level {
    /// The stack that the enclosing levels hold.
    outer_kb: usize,
    is_case: bool,
    is_query: bool,
    /// Whether a member of a `FROM` may start here or after a comma.
    has_from: bool,
    /// Joins that wait for their `ON`, and prefix operators that wait for their operand's end.
    joins: usize,
    nots: usize,
    signs: usize,
    /// The next `AND` is a `BETWEEN`'s, and ends no operand.
    in_between: bool,
    /// The lexemes of the set operations, which chain across commas, and of the current item.
    set_operations: usize,
    item: usize,
    tallest_item: usize,
    tallest_inner: usize,
}

impl Level {
    fn kb(&self) -> usize {
        let query = if self.is_query { QUERY_KB } else { 0 };
        self.outer_kb + query + self.joins * JOIN_KB + (self.nots + self.signs) * CALL_KB
    }

    /// At least the number of lexemes on any path from here to a leaf.
    fn height(&self) -> usize {
        self.set_operations + self.tallest_item.max(self.item) + self.tallest_inner
    }

    /// The level that `opening` starts inside this one.
    fn inner(&self, previous: Option<&Lexeme<'_>>, opening: &Lexeme<'_>) -> Self {
        let follows = |texts: &[&str]| previous.is_some_and(|it| is_any(it, texts));
        let has_from = self.has_from && follows(&["from", "join", "using", "lateral", ",", "("]);
        let only_groups = opening.kind == LexemeKind::Open
            && (!previous.is_some_and(ends_operand) || follows(&["and", "or", "not", "where"]));
        let own_kb = match (has_from, only_groups) {
            (true, _) => JOIN_KB,
            (_, true) => 0,
            _ => CALL_KB,
        };
        let is_case = opening.is_word("case");
        Self { outer_kb: self.kb() + own_kb, is_case, has_from, ..Self::default() }
    }

    fn count(&mut self, previous: Option<&Lexeme<'_>>, lexeme: &Lexeme<'_>) {
        self.item += 1;
        let is = |texts: &[&str]| is_any(lexeme, texts);
        if is(&[","]) || self.is_case && is(&["when", "then", "else"]) {
            self.tallest_item = self.tallest_item.max(self.item);
            (self.item, self.nots, self.signs) = (0, 0, 0);
        } else if is(&["union", "except", "intersect"]) {
            self.set_operations += 8;
        } else if is(&["select", "with", "insert", "update", "delete", "values"]) {
            self.is_query = true;
            (self.nots, self.signs) = (0, 0);
        } else if is(&["from", "join", "using", "on"]) {
            self.has_from = true;
            let nests = is(&["join"]) && !previous.is_some_and(|it| it.is_word("cross"));
            self.joins = if nests { self.joins + 1 } else { self.joins.saturating_sub(1) };
        } else if is(&["between"]) || self.in_between && is(&["and"]) {
            self.in_between = !self.in_between;
        } else if is(&["and", "or"]) {
            (self.nots, self.signs) = (0, 0);
        } else if is(&["not"]) {
            self.nots += 1;
        } else if is(&["+", "-", "*", "/", "|", "@", "~"]) {
            let is_infix = previous.is_some_and(ends_operand);
            self.signs = if is_infix { 0 } else { self.signs + 1 };
        }
    }
}

fn is_any(lexeme: &Lexeme<'_>, texts: &[&str]) -> bool {
    texts.iter().any(|text| lexeme.text.eq_ignore_ascii_case(text))
}

fn ends_operand(lexeme: &Lexeme<'_>) -> bool {
    !matches!(lexeme.kind, LexemeKind::Symbol | LexemeKind::Open) || lexeme.text == "]"
}

/// How many levels of recursion `sqlparser` may use on these lexemes.
pub(super) fn recursion_limit(lexemes: &[Lexeme<'_>]) -> Parsed<usize> {
    let mut outer = Vec::new();
    let mut level = Level::default();
    let (mut most_kb, mut previous) = (0, None::<&Lexeme<'_>>);
    for lexeme in lexemes {
        let is_name = previous.is_some_and(|it| it.text == ".");
        let closes = is_any(lexeme, &[")", "]"]) || level.is_case && lexeme.is_word("end");
        if is_name {
            level.item += 1;
        } else if is_any(lexeme, &["(", "[", "case"]) {
            level.item += 1;
            let inner = level.inner(previous, lexeme);
            outer.push(std::mem::replace(&mut level, inner));
        } else if closes && let Some(parent) = outer.pop() {
            let height = std::mem::replace(&mut level, parent).height();
            level.tallest_inner = level.tallest_inner.max(height);
        } else {
            level.count(previous, lexeme);
        }
        most_kb = most_kb.max(level.kb() + level.height() / CHAIN_LEXEMES_PER_KB);
        if most_kb + outer.len() * LEVEL_KB > STACK_KB {
            return Err(too_deep());
        }
        previous = Some(lexeme);
    }
    Ok((STACK_KB - most_kb) / LEVEL_KB)
}
