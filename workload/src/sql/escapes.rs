//! Backslash escapes, as `E'..'` strings and the text form of `COPY` write them.

use crate::Refusal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Has `\u` and `\U`, and a doubled quote is one quote.
    EString,
    /// Has `\v`.
    Copy,
}

pub(super) fn unescape(text: &str, dialect: Dialect) -> Result<String, Refusal> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let [first, after @ ..] = rest {
        rest = match (first, after) {
            (b'\\', [_, ..]) => &after[escape(after, dialect, &mut bytes).ok_or_else(invalid)?..],
            (b'\'', [b'\'', after @ ..]) if dialect == Dialect::EString => {
                bytes.push(b'\'');
                after
            }
            _ => {
                bytes.push(*first);
                after
            }
        };
    }
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(invalid)
}

fn invalid() -> Refusal {
    Refusal::new("a backslash escape makes text that is not valid UTF-8", "correct the escape")
}

/// Writes what the escape that starts `rest` stands for, and returns its length.
fn escape(rest: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> Option<usize> {
    let (byte, length) = match rest {
        [b'b', ..] => (0x08, 1),
        [b'f', ..] => (0x0c, 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'v', ..] if dialect == Dialect::Copy => (0x0b, 1),
        [b'0'..=b'7', ..] => {
            let (value, count) = digits(rest, 8, 3);
            (value as u8, count)
        }
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, count) = digits(&rest[1..], 16, 2);
            (value as u8, count + 1)
        }
        [b'u' | b'U', ..] if dialect == Dialect::EString => {
            let (character, length) = unicode(rest)?;
            out.extend(character.encode_utf8(&mut [0; 4]).bytes());
            return Some(length);
        }
        _ => (*rest.first()?, 1),
    };
    out.push(byte);
    Some(length)
}

/// A `u` or `U` escape, or a surrogate pair of them.
fn unicode(rest: &[u8]) -> Option<(char, usize)> {
    let unit = |rest: &[u8]| {
        let wanted = if rest[0] == b'u' { 4 } else { 8 };
        let (value, count) = digits(&rest[1..], 16, wanted);
        (count == wanted).then_some((value, count + 1))
    };
    let (first, length) = unit(rest)?;
    if let Some(character) = char::from_u32(first) {
        return Some((character, length));
    }
    let [b'\\', b'u' | b'U', ..] = rest[length..] else { return None };
    let (second, more) = unit(&rest[length + 1..])?;
    let pair = [u16::try_from(first).ok()?, u16::try_from(second).ok()?];
    Some((char::decode_utf16(pair).next()?.ok()?, length + 1 + more))
}

/// The value and the count of up to `most` leading digits.
fn digits(bytes: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let digits = bytes.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}
