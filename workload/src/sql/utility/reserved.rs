//! The words that a new table or column can have as its name only in quotes.

use crate::sql::lexer::LexemeKind;
use crate::sql::*;

/// Those that every release from 9.5 to 18 reserves.
const RESERVED: &str = "all analyse analyze and any array as asc asymmetric authorization binary \
    both case cast check collate collation column concurrently constraint create cross \
    current_catalog current_date current_role current_schema current_time current_timestamp \
    current_user default deferrable desc distinct do else end except false fetch for foreign freeze \
    from full grant group having ilike in initially inner intersect into is isnull join lateral \
    leading left like limit localtime localtimestamp natural not notnull null offset on only or \
    order outer overlaps placing primary references returning right select session_user similar \
    some symmetric table tablesample then to trailing true union unique user using variadic verbose \
    when where window with";

const SYSTEM_COLUMNS: [&str; 6] = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"];

impl Reader<'_> {
    /// Refuses the name that comes next, if it is a reserved word.
    pub(super) fn check_unreserved(&self) -> Parsed<()> {
        let word = self.rest().first().filter(|next| next.kind == LexemeKind::Word);
        match RESERVED.split(' ').find(|reserved| word.is_some_and(|it| it.is_word(reserved))) {
            Some(word) => Err(self.here(Refusal::new(
                format!("syntax error: {} is a reserved word", word.to_uppercase()),
                format!("choose another name, or write it as \"{word}\" everywhere"),
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn new_column_name(&mut self) -> Parsed<String> {
        self.check_unreserved()?;
        let name = self.identifier()?;
        if SYSTEM_COLUMNS.contains(&name.as_str()) {
            let message = format!("\"{name}\" is the name of a system column");
            return Err(self.here(Refusal::new(message, "choose another name")));
        }
        Ok(name)
    }
}
