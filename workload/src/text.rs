//! Bytes to text, for every kind of input file.

use crate::{Position, Refusal};

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and turns every line end into `\n`.
pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<String, Refusal> {
    let whole_file = Position::new(name, 0);
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than {} MB", MAX_FILE_BYTES >> 20);
        let remedy = "dump the schema alone, and load rows with generate_series";
        return Err(Refusal::new(message, remedy).at(&whole_file));
    }
    let text = match bytes {
        [b'P', b'G', b'D', b'M', b'P', ..] => {
            let remedy = "turn it into SQL with pg_restore --file";
            return Err(Refusal::new("this is a pg_dump archive", remedy).at(&whole_file));
        }
        [0x1f, 0x8b, ..] => {
            return Err(Refusal::new("the file is compressed", "unpack it").at(&whole_file));
        }
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => from_utf8(bytes),
    };
    let text = text.and_then(|text| match text.find('\0') {
        Some(at) => Err(text[..at].to_owned()),
        None => Ok(text),
    });
    match text {
        Ok(text) => Ok(unify(text.trim_start_matches('\u{feff}'))),
        Err(readable) => {
            let position = Position::new(name, 1 + count_lines(&unify(&readable)));
            let refusal =
                Refusal::new("this is not UTF-8 or UTF-16 text", "save the file as UTF-8");
            Err(refusal.at(&position))
        }
    }
}

/// The text, or else the part of it before the first fault. A line comment in an older encoding is
/// no fault, since the server never decodes one.
fn from_utf8(bytes: &[u8]) -> Result<String, String> {
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        if let Some(start) = line.utf8_chunks().next().filter(|it| !it.invalid().is_empty()) {
            let code = start.valid().split_once("--").or(start.valid().split_once('#'));
            if code.is_none_or(|(code, _)| code.matches('\'').count() % 2 == 1) {
                return Err(text + start.valid());
            }
        }
        text.push_str(&String::from_utf8_lossy(line));
    }
    Ok(text)
}

/// The text, or else the part of it before the first fault.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(character) = decoded else { return Err(text) };
        text.push(character);
    }
    if odd.is_empty() { Ok(text) } else { Err(text) }
}

/// Unifies line ends, and drops the end-of-file mark that DOS tools leave.
fn unify(text: &str) -> String {
    let text = text.trim_end_matches('\u{1a}');
    text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
}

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
