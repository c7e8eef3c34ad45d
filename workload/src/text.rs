//! Small pieces of text that several readers share: names, quotes, booleans, excerpts and notes.

/// The number of line ends in `text`.
pub(crate) fn count_lines(text: &str) -> u32 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u32
}

/// The start of `text`, short enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    let line = text.trim_start().lines().next().unwrap_or_default();
    match line.char_indices().nth(60) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line.to_owned(),
    }
}

/// Reads a boolean as the server and psql do: in any case, and by any prefix that is unambiguous.
pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    let text = text.to_ascii_lowercase();
    match text.as_str() {
        "" => None,
        "1" | "on" => Some(true),
        "0" | "of" | "off" => Some(false),
        _ if "true".starts_with(&text) || "yes".starts_with(&text) => Some(true),
        _ if "false".starts_with(&text) || "no".starts_with(&text) => Some(false),
        _ => None,
    }
}

/// Whether a character may be part of a psql or pgbench variable's name.
pub(crate) fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
}

/// The variable name that `text` starts with, which may be empty.
pub(crate) fn leading_name(text: &str) -> &str {
    &text[..text.find(|character| !is_name_char(character)).unwrap_or(text.len())]
}

/// The contents of the single-quoted string that starts `text`, and what follows it. Doubled quotes
/// and backslash escapes are read as in `postgresql.conf` and in psql's arguments.
pub(crate) fn unquote(text: &str) -> Option<(String, &str)> {
    let mut rest = text.strip_prefix('\'')?;
    let mut contents = String::new();
    loop {
        let (plain, marked) = rest.split_at(rest.find(['\'', '\\'])?);
        contents.push_str(plain);
        let after = &marked[1..];
        let octal = after.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        let (character, length) = match (marked.starts_with('\''), after.chars().next()) {
            (true, Some('\'')) => ('\'', 1),
            (true, _) => return Some((contents, after)),
            (false, Some('b')) => ('\u{8}', 1),
            (false, Some('f')) => ('\u{c}', 1),
            (false, Some('n')) => ('\n', 1),
            (false, Some('r')) => ('\r', 1),
            (false, Some('t')) => ('\t', 1),
            _ if octal > 0 => {
                (char::from_u32(u32::from_str_radix(&after[..octal], 8).ok()?)?, octal)
            }
            (false, other) => (other?, other?.len_utf8()),
        };
        contents.push(character);
        rest = &after[length..];
    }
}

/// Adds a note, unless it is there already.
pub(crate) fn note_once(notes: &mut Vec<String>, note: String) {
    if !notes.contains(&note) {
        notes.push(note);
    }
}
