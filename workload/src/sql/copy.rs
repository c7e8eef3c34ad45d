//! The data of `COPY .. FROM`, in text and CSV form.

use super::ast::{CopyFormat, CopyFrom};
use super::escapes::{Dialect, unescape};
use crate::{Position, Refusal};

/// One row of data; `None` is NULL.
pub type CopyRow = Vec<Option<String>>;

/// The rows of `data`, which starts at `position`, one at a time and each with its own. They stop
/// at a line that holds only `\.`, and after the first error. A header is skipped.
pub fn decode_copy<'a>(
    data: &'a str,
    format: &'a CopyFormat,
    position: &'a Position,
) -> impl Iterator<Item = Result<(Position, CopyRow), Refusal>> + 'a {
    let (mut rest, mut here) = (data, position.clone());
    let mut skip_header = format.header;
    std::iter::from_fn(move || {
        loop {
            if rest.lines().next()? == "\\." {
                return None;
            }
            let row = if format.csv { csv_row(rest, format) } else { text_row(rest, format) };
            match row {
                Ok((row, length)) => {
                    let next = super::advance(&here, &rest[..length]);
                    let position = std::mem::replace(&mut here, next);
                    rest = &rest[length..];
                    if !std::mem::take(&mut skip_header) {
                        return Some(Ok((position, row)));
                    }
                }
                Err(refusal) => {
                    rest = "";
                    return Some(Err(refusal.at(&here)));
                }
            }
        }
    })
}

/// Holds a header to the columns that `copy` lists. If it lists none, it gets the header's.
pub(crate) fn match_header(
    data: &str,
    copy: &mut CopyFrom,
    position: &Position,
) -> Result<(), Refusal> {
    let format = CopyFormat { header: false, ..copy.format.clone() };
    let header = copy.format.checks_header.then(|| decode_copy(data, &format, position).next());
    let Some((_, header)) = header.flatten().transpose()? else { return Ok(()) };
    let names: Vec<String> = header.into_iter().map(Option::unwrap_or_default).collect();
    if copy.columns.is_empty() {
        copy.columns = names;
    } else if copy.columns != names {
        let message = format!("the header does not match the columns {}", copy.columns.join(", "));
        return Err(Refusal::new(message, "list the columns as the header does").at(position));
    }
    Ok(())
}

/// The first row and its length in bytes, line break included.
fn text_row(data: &str, format: &CopyFormat) -> Result<(CopyRow, usize), Refusal> {
    let field = |raw: &str| (raw != format.null).then(|| unescape(raw, Dialect::Copy)).transpose();
    let (mut row, mut start) = (Vec::new(), 0);
    let mut characters = data.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == format.delimiter {
            row.push(field(&data[start..at])?);
            start = at + character.len_utf8();
        } else if let Some(length) = line_break(&data[at..]) {
            row.push(field(&data[start..at])?);
            return Ok((row, at + length));
        }
    }
    row.push(field(&data[start..])?);
    Ok((row, data.len()))
}

/// As [`text_row`]. A field with a quote in it is never NULL, which is why no CSV crate will do.
fn csv_row(data: &str, format: &CopyFormat) -> Result<(CopyRow, usize), Refusal> {
    let (mut row, mut text) = (Vec::new(), String::new());
    let (mut in_quotes, mut had_quotes) = (false, false);
    let field = |text: String, had_quotes| (had_quotes || text != format.null).then_some(text);
    let mut length = data.len();
    let mut characters = data.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let escapes = in_quotes && character == format.escape;
        if let Some((_, escaped)) =
            characters.next_if(|(_, next)| escapes && [format.quote, format.escape].contains(next))
        {
            text.push(escaped);
        } else if character == format.quote {
            (in_quotes, had_quotes) = (!in_quotes, true);
        } else if in_quotes {
            text.push(character);
        } else if character == format.delimiter {
            row.push(field(std::mem::take(&mut text), std::mem::take(&mut had_quotes)));
        } else if let Some(break_length) = line_break(&data[at..]) {
            length = at + break_length;
            break;
        } else {
            text.push(character);
        }
    }
    if in_quotes {
        let remedy = format!("close it with {}", format.quote);
        return Err(Refusal::new("a quoted CSV field never ends", remedy));
    }
    row.push(field(text, had_quotes));
    Ok((row, length))
}

fn line_break(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'\r', b'\n', ..] => Some(2),
        [b'\n' | b'\r', ..] => Some(1),
        _ => None,
    }
}
