//! Sequences and identity columns.

use crate::sql::*;

impl Reader<'_> {
    pub(super) fn create_sequence(&mut self, logged: bool) -> Parsed<StatementKind> {
        Ok(StatementKind::CreateSequence {
            if_not_exists: self.eat("if not exists"),
            name: self.name()?,
            logged,
            options: self.sequence_options()?,
        })
    }

    /// What follows `GENERATED` in a column's definition.
    pub(super) fn generated(&mut self) -> Parsed<ColumnDefault> {
        let always = self.expect_choice(&[("always as", true), ("by default as", false)])?;
        if self.eat("identity") {
            let sequence = match self.sees("(") {
                true => self.parenthesised(Self::sequence_options)?,
                false => Box::default(),
            };
            return Ok(ColumnDefault::Identity { always, sequence });
        }
        if !always {
            return Err(self.expected("IDENTITY"));
        }
        let expr = self.parenthesised(Self::expr)?;
        let stored = self.eat_any(&["stored", "virtual"]) == Some("stored");
        Ok(ColumnDefault::Generated { expr, stored })
    }

    pub(super) fn sequence_options(&mut self) -> Parsed<Box<SequenceOptions>> {
        let mut options = Box::default();
        while self.sequence_option(&mut options)? {}
        Ok(options)
    }

    /// Reads one option, if one comes next.
    pub(super) fn sequence_option(&mut self, options: &mut SequenceOptions) -> Parsed<bool> {
        if self.eat_any(&["logged", "unlogged"]).is_some() {
            self.note("an identity column's sequence is logged if its table is");
            return Ok(true);
        }
        #[rustfmt::skip]
        let words = [
            "as", "sequence name", "start with", "start", "increment by", "increment", "minvalue",
            "no minvalue", "maxvalue", "no maxvalue", "cache", "cycle", "no cycle", "restart with",
            "restart", "owned by none", "owned by",
        ];
        let Some(words) = self.eat_any(&words) else { return Ok(false) };
        if is_given(options, words) {
            let message = format!("the option {} is given twice", words.to_uppercase());
            return Err(self.here(Refusal::new(message, "keep one")));
        }
        let has_figure = self.sees("-") || self.next_kind() == Some(lexer::LexemeKind::Number);
        match words {
            "as" => options.data_type = Some(self.data_type()?),
            "sequence name" => options.name = Some(self.name()?),
            "start with" | "start" => options.start = Some(self.integer()?),
            "increment by" | "increment" => options.increment = Some(self.integer()?),
            "minvalue" => options.min = Some(Some(self.integer()?)),
            "no minvalue" => options.min = Some(None),
            "maxvalue" => options.max = Some(Some(self.integer()?)),
            "no maxvalue" => options.max = Some(None),
            "cache" => options.cache = Some(self.integer()?),
            "cycle" | "no cycle" => options.cycle = Some(words == "cycle"),
            "restart" if !has_figure => options.restart = Some(None),
            "restart" | "restart with" => options.restart = Some(Some(self.integer()?)),
            "owned by none" => options.owned_by = Some(None),
            _ => {
                let mut parts = self.dotted()?;
                let column = parts.pop().unwrap_or_default();
                options.owned_by = Some(Some((lower::name_of(parts)?, column)));
            }
        }
        if options.increment == Some(0) || options.cache.is_some_and(|cache| cache < 1) {
            let remedy = "give an INCREMENT other than 0, and a CACHE of at least 1";
            return Err(self.here(Refusal::new("the sequence could never advance", remedy)));
        }
        Ok(true)
    }
}

/// Whether `options` has the one that `words` begin.
fn is_given(options: &SequenceOptions, words: &str) -> bool {
    match words.trim_start_matches("no ").split(' ').next() {
        Some("as") => options.data_type.is_some(),
        Some("sequence") => options.name.is_some(),
        Some("start") => options.start.is_some(),
        Some("increment") => options.increment.is_some(),
        Some("minvalue") => options.min.is_some(),
        Some("maxvalue") => options.max.is_some(),
        Some("cache") => options.cache.is_some(),
        Some("cycle") => options.cycle.is_some(),
        Some("restart") => options.restart.is_some(),
        _ => options.owned_by.is_some(),
    }
}
