//! A cursor over one statement's lexemes.

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::{Parser, ParserError, ParserOptions};

use super::lexer::{Lexeme, LexemeKind};
use super::lower::{self, Lower};
use super::{Expr, Name, Parsed, Placeholders, Premise, Statement, Type};
use super::{advance, limits, spelling, tokens};
use crate::{Position, Refusal, Release};

pub(super) struct Reader<'a> {
    text: &'a str,
    /// At least one, and none blank.
    lexemes: &'a [Lexeme<'a>],
    at: usize,
    /// Of the first lexeme.
    position: &'a Position,
    placeholders: Placeholders,
    notes: Vec<String>,
    premises: Vec<Premise>,
}

impl<'a> Reader<'a> {
    pub fn new(
        text: &'a str,
        lexemes: &'a [Lexeme<'a>],
        position: &'a Position,
        placeholders: Placeholders,
    ) -> Self {
        Self {
            text,
            lexemes,
            at: 0,
            position,
            placeholders,
            notes: Vec::new(),
            premises: Vec::new(),
        }
    }

    pub fn whole_statement(mut self) -> Parsed<Statement> {
        if self.lexemes.len() > limits::LEXEMES {
            let message = format!("the statement has over {} words and symbols", limits::LEXEMES);
            return Err(Refusal::new(message, "split it, or load the rows with COPY"));
        }
        if let Some(last) = self.lexemes.last().filter(|it| it.kind == LexemeKind::Unterminated) {
            let what = if last.text.starts_with('/') { "comment" } else { "quote" };
            let refusal = Refusal::new(format!("a {what} starts here and never ends"), "close it");
            return Err(refusal.at(&self.position_of(last)));
        }
        for word in self.lexemes.iter().filter(|it| it.kind == LexemeKind::Word) {
            if let Some(refusal) = Refusal::look_alike(word.text) {
                return Err(refusal.at(&self.position_of(word)));
            }
        }
        if let Some((string, refusal)) = spelling::adjacent_string(self.text, self.lexemes) {
            return Err(refusal.at(&self.position_of(string)));
        }
        if let Some((number, refusal)) = spelling::junk_after_number(self.lexemes) {
            self.presume(Premise::Until(Release::V14, refusal.at(&self.position_of(number))));
        }
        let kind = self.statement()?;
        if !self.at_end() {
            return Err(self.expected("the end of the statement"));
        }
        let Self { notes, premises, .. } = self;
        Ok(Statement { kind, position: self.position.clone(), notes, premises })
    }

    pub fn presume(&mut self, premise: Premise) {
        self.premises.push(premise);
    }

    pub fn retract(&mut self, is_void: impl Fn(&Premise) -> bool) {
        self.premises.retain(|premise| !is_void(premise));
    }

    /// Says what a clause that the syntax tree leaves out would have done.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub fn rest(&self) -> &'a [Lexeme<'a>] {
        &self.lexemes[self.at..]
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn next_kind(&self) -> Option<LexemeKind> {
        self.rest().first().map(|lexeme| lexeme.kind)
    }

    pub fn skip(&mut self, count: usize) {
        self.at = self.lexemes.len().min(self.at + count);
    }

    pub fn skip_rest(&mut self) {
        self.at = self.lexemes.len();
    }

    /// Whether these words or symbols, separated by spaces, come next.
    pub fn sees(&self, words: &str) -> bool {
        tokens::leading(self.rest(), words).is_some()
    }

    pub fn sees_any(&self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.sees(words))
    }

    /// Steps over `words` if they come next.
    pub fn eat(&mut self, words: &str) -> bool {
        tokens::leading(self.rest(), words).inspect(|&length| self.skip(length)).is_some()
    }

    /// Steps over the first of `choices` that comes next, and returns it.
    pub fn eat_any<'c>(&mut self, choices: &[&'c str]) -> Option<&'c str> {
        choices.iter().copied().find(|words| self.eat(words))
    }

    /// As [`Self::eat_any`], but returns what the words stand for.
    pub fn choose<T: Clone>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.eat(words)).map(|(_, value)| value.clone())
    }

    pub fn expect(&mut self, words: &str) -> Parsed<()> {
        self.expect_choice(&[(words, ())])
    }

    pub fn expect_choice<T: Clone>(&mut self, choices: &[(&str, T)]) -> Parsed<T> {
        self.choose(choices).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(words, _)| words.to_uppercase()).collect();
            self.expected(&words.join(" or "))
        })
    }

    /// Reads what follows `words`, if they come next.
    pub fn after<T>(
        &mut self,
        words: &str,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(words).then(|| read(self)).transpose()
    }

    /// One or more items, separated by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let inner = read(self)?;
        self.expect(")")?;
        Ok(inner)
    }

    /// A list in parentheses.
    pub fn tuple<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.parenthesised(|reader| reader.list(item))
    }

    /// Names in parentheses, or none if no parenthesis comes next.
    pub fn optional_columns(&mut self) -> Parsed<Vec<String>> {
        if self.sees("(") { self.tuple(Self::identifier) } else { Ok(Vec::new()) }
    }

    pub fn identifier(&mut self) -> Parsed<String> {
        let name = self.rest().first().and_then(tokens::identifier);
        name.inspect(|_| self.skip(1)).ok_or_else(|| self.expected("a name"))
    }

    /// One or more identifiers, separated by dots.
    pub fn dotted(&mut self) -> Parsed<Vec<String>> {
        let mut parts = vec![self.identifier()?];
        while self.eat(".") {
            parts.push(self.identifier()?);
        }
        Ok(parts)
    }

    pub fn name(&mut self) -> Parsed<Name> {
        lower::name_of(self.dotted()?)
    }

    /// A name, less its schema.
    pub fn bare_name(&mut self) -> Parsed<String> {
        Ok(self.name()?.name)
    }

    pub fn string(&mut self) -> Parsed<String> {
        match self.rest().first() {
            Some(lexeme) if lexeme.kind == LexemeKind::String => {
                tokens::string(lexeme).inspect(|_| self.skip(1))
            }
            _ => Err(self.expected("a string in single quotes")),
        }
    }

    pub fn integer<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        let sign = self.eat_any(&["-", "+"]).unwrap_or_default();
        let digits = self.rest().first().map_or("", |lexeme| lexeme.text).replace('_', "");
        let number = format!("{sign}{digits}").parse().inspect(|_| self.skip(1));
        number.map_err(|_| self.expected("a whole number in the valid range"))
    }

    /// The value of a setting or an option, as text: a string, a number or a word.
    pub fn value(&mut self) -> Parsed<String> {
        let sign = self.eat_any(&["-", "+"]).unwrap_or_default();
        let in_script = self.placeholders == Placeholders::Pgbench;
        match self.next_kind() {
            Some(LexemeKind::String) if sign.is_empty() => self.string(),
            Some(LexemeKind::Word | LexemeKind::QuotedName) if sign.is_empty() => self.identifier(),
            Some(kind)
                if kind == LexemeKind::Number || in_script && kind == LexemeKind::Variable =>
            {
                let text = format!("{sign}{}", self.rest()[0].text);
                self.skip(1);
                Ok(text)
            }
            _ => Err(self.expected("a value")),
        }
    }

    /// The number of lexemes before the comma or parenthesis that ends the current item of a list,
    /// or before the first of `stops` that is neither nested nor the item's first word.
    pub fn item_length(&self, stops: &[&str]) -> usize {
        let mut depth = 0_usize;
        let ends = self.rest().iter().enumerate().position(|(at, lexeme)| {
            let closes = matches!(lexeme.text, ")" | "]") || lexeme.is_word("end");
            let stops = lexeme.text == "," || at > 0 && stops.iter().any(|it| lexeme.is_word(it));
            if depth == 0 && (closes || stops) {
                return true;
            }
            depth += usize::from(matches!(lexeme.text, "(" | "[") || lexeme.is_word("case"));
            depth -= usize::from(closes);
            false
        });
        ends.unwrap_or(self.rest().len())
    }

    pub fn skip_item(&mut self) {
        self.skip(self.item_length(&[]));
    }

    pub fn expr(&mut self) -> Parsed<Expr> {
        self.expr_before(&[])
    }

    /// An expression that ends before any of `stops`, even one that could continue it.
    pub fn expr_before(&mut self, stops: &[&str]) -> Parsed<Expr> {
        let expr = self.delegate(self.item_length(stops), |parser| parser.parse_expr())?;
        self.lower().expr(&expr)
    }

    pub fn data_type(&mut self) -> Parsed<Type> {
        lower::data_type(&self.delegate(self.item_length(&[]), |parser| parser.parse_data_type())?)
    }

    pub fn lower(&self) -> Lower {
        Lower::new(self.placeholders)
    }

    /// Has `sqlparser` read from the next `length` lexemes, and steps over those that it took.
    pub fn delegate<T>(
        &mut self,
        length: usize,
        read: impl FnOnce(&mut Parser<'_>) -> Result<T, ParserError>,
    ) -> Parsed<T> {
        let lexemes = &self.rest()[..length];
        let mut parser = Parser::new(&PostgreSqlDialect {})
            .with_options(ParserOptions::new().with_trailing_commas(false))
            .with_recursion_limit(limits::recursion_limit(lexemes)?)
            .with_tokens_with_locations(tokens::tokens(lexemes, self.placeholders)?);
        let result = read(&mut parser);
        // A token's line is its lexeme's number; the end of the input has 0.
        let before = |line: u64| (line as usize).checked_sub(1).unwrap_or(length);
        match result {
            Ok(value) => {
                self.skip(before(parser.peek_token_ref().span.start.line));
                Ok(value)
            }
            Err(ParserError::RecursionLimitExceeded) => Err(limits::too_deep()),
            Err(ParserError::ParserError(message) | ParserError::TokenizerError(message)) => {
                let line = message.rsplit_once(" at Line: ").and_then(|it| it.1.split_once(','));
                self.skip(before(line.and_then(|it| it.0.parse().ok()).unwrap_or(0)));
                let wanted =
                    message.strip_prefix("Expected: ").and_then(|it| it.split_once(", found"));
                Err(self.expected(wanted.map_or("something else", |it| it.0)))
            }
        }
    }

    /// A syntax error at the next lexeme.
    pub fn expected(&self, what: &str) -> Refusal {
        let message = match self.rest().first() {
            Some(next) => {
                let text = &next.text[..next.text.floor_char_boundary(40)];
                format!("cannot read the statement at \"{}\"", text.escape_debug())
            }
            None => "the statement ends too soon".to_owned(),
        };
        self.here(Refusal::new(message, format!("pgsim expects {what} here")))
    }

    /// Places a refusal at the next lexeme.
    pub fn here(&self, refusal: Refusal) -> Refusal {
        refusal.at(&self.position_of(&self.lexemes[self.at.min(self.lexemes.len() - 1)]))
    }

    pub fn position_of(&self, lexeme: &Lexeme<'_>) -> Position {
        advance(self.position, &self.text[self.lexemes[0].offset..lexeme.offset])
    }
}
