//! Cuts SQL text into lexemes, as far as is needed to find where a statement ends and which
//! `:name` is outside quotes. It never fails: the lexemes, joined, are the text.

/// What a [`Lexeme`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LexemeKind {
    Space,
    /// `-- ..` without its line break, or `/* .. */`, which nests.
    Comment,
    /// A keyword or an unquoted identifier.
    Word,
    Number,
    /// `'..'`, `E'..'` or `$tag$..$tag$`.
    String,
    /// `".."`.
    QuotedName,
    /// `:name`, never the end of a `::`.
    Variable,
    /// psql's `:'name'`, `:"name"` and `:{?name}`.
    QuotedVariable,
    Open,
    Close,
    Semicolon,
    /// A backslash outside quotes, which starts a meta-command.
    Backslash,
    /// `::`, or any other single character.
    Symbol,
    /// A quote or a comment that the text ends inside.
    Unterminated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lexeme<'a> {
    pub kind: LexemeKind,
    pub text: &'a str,
    /// Where `text` starts, in bytes.
    pub offset: usize,
}

impl Lexeme<'_> {
    /// Whether this is space or a comment.
    pub fn is_blank(&self) -> bool {
        matches!(self.kind, LexemeKind::Space | LexemeKind::Comment)
    }

    /// The offset just past this lexeme.
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    pub(super) fn is_word(&self, word: &str) -> bool {
        self.kind == LexemeKind::Word && self.text.eq_ignore_ascii_case(word)
    }
}

/// The lexemes of `text`, found one at a time, so that a reader can stop at a meta-command.
pub fn lexemes(text: &str) -> impl Iterator<Item = Lexeme<'_>> + Clone {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = &text[offset..];
        let (kind, length) = measure(rest.as_bytes())?;
        let lexeme = Lexeme { kind, text: &rest[..length], offset };
        offset += length;
        Some(lexeme)
    })
}

/// Tells a semicolon that ends a statement from one inside parentheses or a `BEGIN ATOMIC` body.
/// Feed it every lexeme in order; it starts afresh after each end.
#[derive(Clone, Debug, Default)]
pub struct Splitter {
    parentheses: usize,
    /// Open `BEGIN ATOMIC` bodies, and the `CASE` expressions in them.
    blocks: usize,
    after_begin: bool,
}

impl Splitter {
    pub fn ends_statement(&mut self, lexeme: &Lexeme<'_>) -> bool {
        match lexeme.kind {
            LexemeKind::Space | LexemeKind::Comment => return false,
            LexemeKind::Open => self.parentheses += 1,
            LexemeKind::Close => self.parentheses = self.parentheses.saturating_sub(1),
            _ if self.after_begin && lexeme.is_word("atomic") => self.blocks += 1,
            _ if self.blocks > 0 && lexeme.is_word("case") => self.blocks += 1,
            _ if self.blocks > 0 && lexeme.is_word("end") => self.blocks -= 1,
            _ => {}
        }
        self.after_begin = lexeme.is_word("begin");
        lexeme.kind == LexemeKind::Semicolon && self.parentheses == 0 && self.blocks == 0
    }
}

/// The semicolon or backslash that ends the first statement of `text`, if there is one.
pub fn statement_end(text: &str) -> Option<Lexeme<'_>> {
    let mut splitter = Splitter::default();
    lexemes(text).find(|it| it.kind == LexemeKind::Backslash || splitter.ends_statement(it))
}

/// The length in bytes of the variable name that `text` starts with; 0 if it starts with none.
/// As in pgbench, a name does not start with a digit.
pub fn variable_name_length(text: &str) -> usize {
    name_length(text.as_bytes())
}

fn name_length(bytes: &[u8]) -> usize {
    match bytes.first() {
        Some(&first) if starts_word(first) => run(bytes, |b| starts_word(b) || b.is_ascii_digit()),
        _ => 0,
    }
}

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}

fn run(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| belongs(byte)).count()
}

/// The kind and length of the first lexeme. Every byte outside ASCII belongs to a word, a quote or
/// a comment, so no character is ever cut.
fn measure(bytes: &[u8]) -> Option<(LexemeKind, usize)> {
    use LexemeKind::*;
    let closed = |kind, length: Option<usize>| match length {
        Some(length) => (kind, length),
        None => (Unterminated, bytes.len()),
    };
    Some(match bytes {
        [] => return None,
        [b'-', b'-', ..] => (Comment, run(bytes, |b| b != b'\n' && b != b'\r')),
        [b'/', b'*', ..] => closed(Comment, block_comment(bytes)),
        [b'\'', ..] => closed(String, quoted(bytes, false)),
        [b'e' | b'E', b'\'', ..] => closed(String, quoted(&bytes[1..], true).map(|n| n + 1)),
        [b'"', ..] => closed(QuotedName, quoted(bytes, false)),
        [b'$', rest @ ..] if rest.get(name_length(rest)) == Some(&b'$') => {
            closed(String, dollar_quoted(bytes, name_length(rest) + 2))
        }
        [b':', b':', ..] => (Symbol, 2),
        [b':', rest @ ..] => variable(rest).unwrap_or((Symbol, 1)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Number, number(bytes)),
        [b'(', ..] => (Open, 1),
        [b')', ..] => (Close, 1),
        [b';', ..] => (Semicolon, 1),
        [b'\\', ..] => (Backslash, 1),
        [first, ..] if is_space(*first) => (Space, run(bytes, is_space)),
        [first, ..] if starts_word(*first) => {
            (Word, run(bytes, |b| starts_word(b) || b.is_ascii_digit() || b == b'$'))
        }
        _ => (Symbol, 1),
    })
}

/// The variable whose colon came just before `rest`.
fn variable(rest: &[u8]) -> Option<(LexemeKind, usize)> {
    let (opening, closing) = match rest {
        [quote @ (b'\'' | b'"'), ..] => (1, *quote),
        [b'{', b'?', ..] => (2, b'}'),
        _ => return Some((LexemeKind::Variable, 1 + name_length(rest))).filter(|it| it.1 > 1),
    };
    let name = name_length(&rest[opening..]);
    (name > 0 && rest.get(opening + name) == Some(&closing))
        .then_some((LexemeKind::QuotedVariable, opening + name + 2))
}

fn number(bytes: &[u8]) -> usize {
    let digits = |from: usize| from + run(&bytes[from..], |b| b.is_ascii_digit() || b == b'_');
    if let [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] = bytes {
        return run(bytes, |b| b.is_ascii_alphanumeric() || b == b'_');
    }
    let mut end = digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(end + 2),
        _ => end,
    }
}

fn quoted(bytes: &[u8], backslash_escapes: bool) -> Option<usize> {
    let quote = bytes[0];
    let mut at = 1;
    loop {
        match *bytes.get(at)? {
            b'\\' if backslash_escapes => at += 2,
            byte if byte == quote && bytes.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn dollar_quoted(bytes: &[u8], tag_length: usize) -> Option<usize> {
    let (tag, body) = bytes.split_at(tag_length);
    body.windows(tag_length).position(|window| window == tag).map(|at| at + 2 * tag_length)
}

fn block_comment(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1_usize, 2);
    while depth > 0 {
        match bytes.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_ends_a_statement_only_outside_quotes_comments_and_parentheses() {
        for first in [
            "SELECT ';', 'a'';'",
            r"SELECT E'\';', '\'",
            "SELECT \"a;\"\"\"",
            "SELECT $x$ $$; $x$, a$b$",
            "SELECT /* /* ; */ ; */ 1 -- ;\n",
            "CREATE RULE r AS (a; b)",
            "BEGIN",
        ] {
            let text = format!("{first}; SELECT 2;");
            assert_eq!(statement_end(&text).map(|end| end.offset), Some(first.len()), "{first}");
        }
        assert_eq!(statement_end("SELECT '; \\gset"), None);
        assert_eq!(statement_end("SELECT 1 \\gset").unwrap().kind, LexemeKind::Backslash);
    }

    #[test]
    fn variables_are_found_only_outside_quotes() {
        let text = ":a::int, ':b', :'c', :\"d\", :{?e}, x[1:2], :é1 -- :f";
        let variables = lexemes(text)
            .filter(|it| matches!(it.kind, LexemeKind::Variable | LexemeKind::QuotedVariable));
        let found: Vec<_> = variables.map(|it| it.text).collect();
        assert_eq!(found, [":a", ":'c'", ":\"d\"", ":{?e}", ":é1"]);
    }

    #[test]
    fn the_lexemes_of_any_prefix_add_up_to_it() {
        let text = "é$1 E'\\é' $é$ /*/ $é$ 1.e+5 .5 0x :'é' \"é\" /* /* */ */ \\ :{?";
        for (end, _) in text.char_indices() {
            assert_eq!(lexemes(&text[..end]).map(|it| it.text).collect::<String>(), text[..end]);
        }
    }
}
