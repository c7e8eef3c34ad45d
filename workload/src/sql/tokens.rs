//! Lexemes to `sqlparser`'s tokens, respelling the few forms that it cannot read.

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer, Word};

use super::escapes::{Dialect, unescape};
use super::lexer::{Lexeme, LexemeKind};
use super::{LockStrength, Parsed, Placeholders, unsupported};
use crate::Refusal;

/// The words that `sqlparser` may take for keywords, in order. It knows those of a dozen other
/// systems too, which would turn a column called `top` or `sample` into syntax.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "all", "and", "any", "array", "as", "asc", "at", "between", "bit", "both", "by", "case", "cast",
    "char", "character", "collate", "conflict", "constraint", "cross", "cube", "day", "default",
    "delete", "desc", "distinct", "do", "double", "else", "end", "escape", "except", "false",
    "fetch", "filter", "first", "for", "from", "full", "group", "grouping", "having", "hour",
    "ilike", "in", "inner", "insert", "intersect", "into", "is", "join", "last", "lateral",
    "leading", "left", "like", "limit", "locked", "materialized", "minute", "month", "natural",
    "next", "not", "nothing", "notnull", "nowait", "null", "nulls", "of", "offset", "on", "only",
    "or", "order", "ordinality", "outer", "over", "overriding", "partition", "placing", "precision",
    "recursive", "returning", "right", "rollup", "row", "rows", "second", "select", "set", "sets",
    "share", "similar", "skip", "some", "system", "table", "tablesample", "temp", "temporary",
    "then", "ties", "time", "timestamp", "to", "trailing", "true", "union", "unknown", "unlogged",
    "update", "using", "value", "values", "varying", "when", "where", "window", "with", "within",
    "without", "year", "zone",
];

/// What may follow `FOR`. A locking clause reaches `sqlparser` as `FOR UPDATE OF "words".a.b`,
/// since it knows only two strengths and one table.
pub(super) const LOCK_STRENGTHS: [(&str, LockStrength); 4] = [
    ("update", LockStrength::Update),
    ("no key update", LockStrength::NoKeyUpdate),
    ("share", LockStrength::Share),
    ("key share", LockStrength::KeyShare),
];

/// The longest identifier, in bytes (`NAMEDATALEN - 1`).
const NAME_BYTES: usize = 63;

pub(super) fn may_be_keyword(word: &str) -> bool {
    KEYWORDS.binary_search(&word).is_ok()
}

/// The identifier that a word or a quoted name stands for.
pub(super) fn identifier(lexeme: &Lexeme<'_>) -> Option<String> {
    let mut name = match lexeme.kind {
        LexemeKind::Word => lexeme.text.to_ascii_lowercase(),
        LexemeKind::QuotedName => lexeme.text[1..lexeme.text.len() - 1].replace("\"\"", "\""),
        _ => return None,
    };
    name.truncate(name.floor_char_boundary(NAME_BYTES));
    Some(name).filter(|name| !name.is_empty())
}

/// The text of a lexeme of the kind `String`.
pub(super) fn string(lexeme: &Lexeme<'_>) -> Parsed<String> {
    let text = lexeme.text;
    match text.as_bytes()[0] {
        b'\'' => Ok(text[1..text.len() - 1].replace("''", "'")),
        b'$' => {
            let tag = text[1..].find('$').map_or(0, |at| at + 2);
            Ok(text[tag..text.len() - tag].to_owned())
        }
        _ => unescape(&text[2..text.len() - 1], Dialect::EString),
    }
}

/// How many lexemes the space-separated `words` take, if `lexemes` starts with them.
pub(super) fn leading(lexemes: &[Lexeme<'_>], words: &str) -> Option<usize> {
    words
        .split(' ')
        .try_fold(0, |at, word| lexemes.get(at)?.text.eq_ignore_ascii_case(word).then_some(at + 1))
}

/// Each token's line is the number of the lexeme it comes from, counted from 1.
pub(super) fn tokens(
    lexemes: &[Lexeme<'_>],
    placeholders: Placeholders,
) -> Parsed<Vec<TokenWithSpan>> {
    let mut writer = Writer { lexemes, placeholders, at: 0, out: Vec::new(), in_conflict: false };
    while writer.at < lexemes.len() {
        writer.at += writer.write_next()?;
    }
    Ok(writer.out)
}

struct Writer<'a> {
    lexemes: &'a [Lexeme<'a>],
    placeholders: Placeholders,
    at: usize,
    out: Vec<TokenWithSpan>,
    /// Between `ON CONFLICT (` and `DO`.
    in_conflict: bool,
}

impl<'a> Writer<'a> {
    fn rest(&self) -> &'a [Lexeme<'a>] {
        &self.lexemes[self.at..]
    }

    fn previous(&self) -> Option<&'a Lexeme<'a>> {
        self.lexemes[..self.at].last()
    }

    fn follows(&self, texts: &[&str]) -> bool {
        self.previous().is_some_and(|it| texts.iter().any(|t| it.text.eq_ignore_ascii_case(t)))
    }

    fn push(&mut self, token: Token) {
        let location = Location::new(self.at as u64 + 1, 1);
        self.out.push(TokenWithSpan::new(token, Span::new(location, location)));
    }

    /// Writes words and symbols, separated by spaces.
    fn write(&mut self, sql: &str) -> Parsed<()> {
        let tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize();
        for token in tokens.map_err(|_| unsupported(format!("the operator {sql}")))? {
            if !matches!(token, Token::Whitespace(_)) {
                self.push(token);
            }
        }
        Ok(())
    }

    /// Writes the next lexeme or few, and returns how many.
    fn write_next(&mut self) -> Parsed<usize> {
        let lexeme = &self.rest()[0];
        let token = match lexeme.kind {
            LexemeKind::Word => return self.word(),
            LexemeKind::Symbol if lexeme.text != "," => return self.symbol(),
            LexemeKind::Symbol => Token::Comma,
            LexemeKind::Open => Token::LParen,
            LexemeKind::Close => Token::RParen,
            LexemeKind::Number => Token::Number(lexeme.text.replace('_', ""), false),
            LexemeKind::String => return self.strings(),
            LexemeKind::Variable | LexemeKind::QuotedVariable => self.variable()?,
            _ => identifier(lexeme).map_or(Token::Backslash, |name| plain(name, Some('"'))),
        };
        self.push(token);
        Ok(1)
    }

    /// Strings that follow one another are one string.
    fn strings(&mut self) -> Parsed<usize> {
        let parts = self.rest().iter().take_while(|it| it.kind == LexemeKind::String);
        let parts = parts.map(string).collect::<Parsed<Vec<_>>>()?;
        self.push(Token::SingleQuotedString(parts.concat()));
        Ok(parts.len())
    }

    fn variable(&self) -> Parsed<Token> {
        let lexeme = &self.rest()[0];
        let name = lexeme.text;
        if self.placeholders == Placeholders::None {
            let remedy = "give it a value with \\set, or with --set var.NAME=VALUE";
            return Err(Refusal::new(format!("the variable {name} is not set"), remedy));
        }
        if lexeme.kind == LexemeKind::QuotedVariable {
            let message = format!("pgbench does not replace psql's {name}");
            return Err(Refusal::new(message, "write :name or ':name'"));
        }
        let joins_name = self.previous().is_some_and(|it| it.end() == lexeme.offset)
            && matches!(self.out.last().map(|it| &it.token),
                Some(Token::Word(word)) if word.keyword == Keyword::NoKeyword);
        if joins_name {
            return Err(unsupported(format!("a name that is made from the variable {name}")));
        }
        Ok(Token::Placeholder(name.to_owned()))
    }

    /// Some words are syntax only in certain company, and name a column anywhere else.
    fn is_keyword(&self, word: &str) -> bool {
        let next = self.rest().get(1);
        let precedes =
            |texts: &[&str]| texts.iter().any(|it| leading(&self.rest()[1..], it).is_some());
        match word {
            _ if self.follows(&["."]) => false,
            "numeric" | "decimal" | "exists" | "extract" | "overlay" | "position" | "substring"
            | "trim" => precedes(&["("]),
            "interval" => {
                next.is_some_and(|it| it.kind == LexemeKind::String)
                    || precedes(&["year", "month", "day", "hour", "minute", "second"])
            }
            _ => may_be_keyword(word),
        }
    }

    fn word(&mut self) -> Parsed<usize> {
        let rest = self.rest();
        let word = identifier(&rest[0]).unwrap_or_default();
        if !self.is_keyword(&word) {
            return self.name(word);
        }
        match word.as_str() {
            "for" if let Some(length) = self.locking()? => return Ok(length),
            // It takes only columns as a conflict's target, so all of it goes in as the predicate.
            "conflict" if self.follows(&["on"]) && leading(&rest[1..], "(").is_some() => {
                self.in_conflict = true;
                self.write("conflict (_) where array[row")?;
            }
            // Straight after a select list it would take `ON` for an alias.
            "on" if leading(rest, "on conflict").is_some() && self.ends_select_list() => {
                self.write("limit all on")?;
            }
            "where" if self.in_conflict => self.push(Token::Comma),
            "do" if std::mem::take(&mut self.in_conflict) => self.write("] do")?,
            "table" if !self.follows(&["into", "temp", "temporary", "unlogged", "as"]) => {
                self.write("select * from")?;
            }
            _ => self.push(Token::make_word(&word, None)),
        }
        Ok(1)
    }

    fn ends_select_list(&self) -> bool {
        let clauses = ["select", "from", "where", "values", "limit", "offset", "fetch", "on"];
        let mut depth = 0;
        let clause = self.lexemes[..self.at].iter().rev().find(|it| {
            depth +=
                i64::from(it.kind == LexemeKind::Close) - i64::from(it.kind == LexemeKind::Open);
            depth < 0 || depth == 0 && clauses.iter().any(|word| it.is_word(word))
        });
        clause.is_some_and(|it| it.is_word("select"))
    }

    /// A word that is no keyword. Before a string it is a type: `uuid '..'` is `'..'::uuid`.
    fn name(&mut self, word: String) -> Parsed<usize> {
        match self.rest().get(1) {
            Some(next) if next.kind == LexemeKind::String => {
                self.push(Token::SingleQuotedString(string(next)?));
                self.push(Token::DoubleColon);
                self.push(plain(if word == "n" { "bpchar".into() } else { word }, None));
                return Ok(2);
            }
            // `OPERATOR(pg_catalog.=)`, which pg_dump writes for an extension's operators.
            _ if word == "operator"
                && let [_, open, _, dot, after @ ..] = self.rest()
                && (open.text, dot.text) == ("(", ".")
                && let Some(length) = after.iter().position(|it| it.kind != LexemeKind::Symbol)
                && after[length].kind == LexemeKind::Close =>
            {
                self.write(&after[..length].iter().map(|it| it.text).collect::<String>())?;
                return Ok(length + 5);
            }
            _ if word == "isnull" => self.write("is null")?,
            _ => self.push(plain(word, None)),
        }
        Ok(1)
    }

    fn locking(&mut self) -> Parsed<Option<usize>> {
        let rest = self.rest();
        let Some((words, mut length)) = (LOCK_STRENGTHS.iter())
            .find_map(|(words, _)| Some((words, 1 + leading(&rest[1..], words)?)))
        else {
            return Ok(None);
        };
        self.write(&format!("for update of \"{words}\""))?;
        let mut separator = "of";
        while leading(&rest[length..], separator).is_some()
            && let Some(table) = rest.get(length + 1).and_then(identifier)
        {
            self.push(Token::Period);
            self.push(plain(table, Some('"')));
            (length, separator) = (length + 2, ",");
        }
        Ok(Some(length))
    }

    /// As in PostgreSQL, adjacent symbols are one operator, less any signs at its end.
    fn symbol(&mut self) -> Parsed<usize> {
        let rest = self.rest();
        let mut operator = rest[0].text.to_owned();
        let is_part = |it: &Lexeme<'_>| it.text.len() == 1 && "+-*/<>=~!@#%^&|`?".contains(it.text);
        let joined =
            |pair: &&[Lexeme<'_>]| pair.iter().all(is_part) && pair[0].end() == pair[1].offset;
        operator.extend(rest.windows(2).take(NAME_BYTES).take_while(joined).map(|it| it[1].text));
        if !operator.contains(|c| "~!@#%^&|`?".contains(c)) {
            operator.truncate(operator.trim_end_matches(['+', '-']).len().max(1));
        }
        if operator == "==" {
            return Err(Refusal::new("the operator == does not exist", "write ="));
        }
        self.write(&operator)?;
        Ok(if operator == "::" { 1 } else { operator.len() })
    }
}

fn plain(value: String, quote_style: Option<char>) -> Token {
    Token::Word(Word { value, quote_style, keyword: Keyword::NoKeyword })
}

#[cfg(test)]
mod tests {
    #[test]
    fn keywords_are_in_order_for_the_binary_search() {
        assert!(super::KEYWORDS.is_sorted());
    }
}
