//! Bytes to text, for every kind of input file.

use std::borrow::Cow;

use crate::text::count_lines;
use crate::{Position, Refusal};

/// How files begin that people mistake for text, what they are, and what to do with them.
const NOT_TEXT: &[(&[u8], &str, &str)] = &[
    (b"PGDMP", "a pg_dump archive", "turn it into SQL with pg_restore --file"),
    (b"toc.dat\0", "a pg_dump archive", "turn it into SQL with pg_restore --file"),
    (b"PGCOPY\n\xff", "COPY data in the binary format", "copy it out as text or CSV"),
    (b"\x1f\x8b", "a gzip file", "unpack it"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file", "unpack it"),
    (b"\xfd7zXZ", "an xz file", "unpack it"),
    (b"PK\x03\x04", "a zip file or a workbook", "unpack it, or save the sheet as CSV"),
    (b"{\\rtf", "rich text", "save it as plain text"),
];

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and turns every line end into `\n`.
/// Text that needs none of that is not copied.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Refusal> {
    if let Some((_, kind, remedy)) = NOT_TEXT.iter().find(|it| bytes.starts_with(it.0)) {
        return Err(Refusal::new(format!("this is {kind}"), *remedy).at(&Position::new(name, 0)));
    }
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => from_utf8(bytes),
    };
    let text = text.and_then(|text| match text.find('\0') {
        Some(at) => Err(text[..at].to_owned()),
        None => Ok(text),
    });
    match text {
        Ok(Cow::Borrowed(text)) => Ok(unify(text)),
        Ok(Cow::Owned(text)) => Ok(unify(&text).into_owned().into()),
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
fn from_utf8(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok(text.into());
    }
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        if let Some(start) = line.utf8_chunks().next().filter(|it| !it.invalid().is_empty()) {
            let code = start.valid().split_once("--").or(start.valid().split_once('#'));
            let is_quoted =
                |code: &str| ['\'', '"'].iter().any(|&q| code.matches(q).count() % 2 == 1);
            if code.is_none_or(|(code, _)| is_quoted(code)) {
                return Err(text + start.valid());
            }
        }
        text.push_str(&String::from_utf8_lossy(line));
    }
    Ok(text.into())
}

/// The text, or else the part of it before the first fault.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'_, str>, String> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(character) = decoded else { return Err(text) };
        text.push(character);
    }
    if odd.is_empty() { Ok(text.into()) } else { Err(text) }
}

/// Unifies line ends, and drops a byte-order mark and the end-of-file mark that DOS tools leave.
fn unify(text: &str) -> Cow<'_, str> {
    let mut rest = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if !rest.contains('\r') {
        return rest.into();
    }
    let mut unified = String::with_capacity(rest.len());
    while let Some((line, after)) = rest.split_once('\r') {
        unified.extend([line, "\n"]);
        rest = after.strip_prefix("\r\n").or(after.strip_prefix('\n')).unwrap_or(after);
    }
    (unified + rest).into()
}
