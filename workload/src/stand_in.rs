//! `-- pgsim: cpu=200us`, the comment that stands in for the statement after it.

use crate::conf::{Units, size_of_unit, split_number};
use crate::sql::lexer::{Lexeme, LexemeKind};
use crate::{Position, Refusal};

const NANOSECONDS: Units = &[("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1_000), ("ns", 1)];
const MAX_NANOS: f64 = 86_400e9;

#[derive(Clone, Debug)]
pub(crate) struct StandIn {
    pub cpu_nanos: u64,
    pub position: Position,
}

impl StandIn {
    /// Reads a lexeme, if it is such a comment. `before` is all the text before it.
    pub fn read(
        lexeme: &Lexeme<'_>,
        before: &str,
        position: &Position,
    ) -> Result<Option<Self>, Refusal> {
        let body = lexeme.text.trim_matches(['-', '/', '*']).trim();
        let without_colon = || body.split_once(' ').filter(|(_, rest)| rest.contains("cpu="));
        let (label, request) = body.split_once(':').or_else(without_colon).unwrap_or_default();
        if lexeme.kind != LexemeKind::Comment || !label.trim().eq_ignore_ascii_case("pgsim") {
            return Ok(None);
        }
        let starts_line = before.trim_end_matches([' ', '\t']).chars().next_back();
        if starts_line.is_some_and(|previous| previous != '\n') {
            return Err(misplaced(position));
        }
        let cpu_nanos = parse_request(request).map_err(|refusal| refusal.at(position))?;
        Ok(Some(Self { cpu_nanos, position: position.clone() }))
    }
}

/// For a comment that no statement follows directly.
pub(crate) fn misplaced(position: &Position) -> Refusal {
    let remedy = "put one such comment on a line of its own, above the statement that it replaces";
    Refusal::new("this pgsim comment belongs to no statement", remedy).at(position)
}

fn parse_request(request: &str) -> Result<u64, Refusal> {
    let malformed = || {
        Refusal::new(format!("cannot read \"pgsim:{request}\""), "write it as -- pgsim: cpu=200us")
    };
    let (key, value) = request.split_once('=').ok_or_else(malformed)?;
    if !key.trim().eq_ignore_ascii_case("cpu") {
        return Err(Refusal::unknown("pgsim comment", key.trim(), ["cpu"]));
    }
    let amount = split_number(value, false).filter(|(_, unit)| !unit.is_empty());
    let (number, unit) = amount.ok_or_else(malformed)?;
    let nanos = number * size_of_unit(&unit.replace(['µ', 'μ'], "u"), NANOSECONDS)? as f64;
    if !(0.0..=MAX_NANOS).contains(&nanos) {
        return Err(Refusal::new(format!("cpu={value} is out of range"), "give from 0 to a day"));
    }
    Ok(nanos.round() as u64)
}
