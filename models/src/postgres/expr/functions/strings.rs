//! Functions of text and `bytea`. Positions count characters from 1, and letter case is ASCII's,
//! as in the C locale.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use md5::{Digest, Md5};
use sha2::{Sha256, Sha512};

use super::CostClass::Heavy;
use super::Kind::{Any, Bool, Bytea, Int4, SameInt, Text};
use super::{Args, Function, check_size, count, define};
use crate::postgres::datum::{SqlError, Type, Value, hex_digits, hex_pair};

pub(super) static FUNCTIONS: &[Function] = &[
    define("||", &[Any], Text, concat).variadic(),
    define("concat", &[Any], Text, concat).variadic().sees_nulls(),
    define("concat_ws", &[Text, Any], Text, concat_with_separator).variadic().sees_nulls(),
    define("format", &[Text, Any], Text, format).optional(1).variadic().sees_nulls(),
    define("length,char_length,character_length", &[Text], Int4, |a| {
        count(a.text(0).chars().count())
    }),
    define("octet_length", &[Any], Int4, |a| {
        count(a.bytes(0).len() + a.types[0].padding(a.text(0)))
    }),
    define("length", &[Bytea], Int4, |a| count(a.bytes(0).len())),
    define("lower", &[Text], Text, |a| Ok(a.text(0).to_ascii_lowercase().into())),
    define("upper", &[Text], Text, |a| Ok(a.text(0).to_ascii_uppercase().into())),
    define("initcap", &[Text], Text, |a| Ok(initcap(a.text(0)).into())),
    define("repeat", &[Text, Int4], Text, |a| {
        let times = a.int(1).max(0) as usize;
        check_size(a.text(0).len().saturating_mul(times))?;
        Ok(a.text(0).repeat(times).into())
    }),
    define("lpad", &[Text, Int4, Text], Text, |a| pad(a, true)).optional(1),
    define("rpad", &[Text, Int4, Text], Text, |a| pad(a, false)).optional(1),
    define("substr,substring", &[Text, Int4, Int4], Text, |a| {
        let (skipped, length) = substring_range(a)?;
        Ok(split(split(a.text(0), skipped).1, length).0.into())
    })
    .optional(1),
    define("substr,substring", &[Bytea, Int4, Int4], Bytea, |a| {
        let (skipped, length) = substring_range(a)?;
        Ok(Value::bytes(
            a.bytes(0).iter().skip(skipped as usize).take(length as usize).copied().collect(),
        ))
    })
    .optional(1),
    define("left", &[Text, Int4], Text, |a| Ok(split(a.text(0), a.int(1)).0.into())),
    define("right", &[Text, Int4], Text, |a| {
        Ok(if a.int(1) == 0 { "" } else { split(a.text(0), -a.int(1)).1 }.into())
    }),
    define("overlay", &[Text, Text, Int4, Int4], Text, overlay).optional(1),
    define("btrim,trim", &[Text, Text], Text, |a| Ok(a.text(0).trim_matches(trimmed(a)).into()))
        .optional(1),
    define("ltrim", &[Text, Text], Text, |a| Ok(a.text(0).trim_start_matches(trimmed(a)).into()))
        .optional(1),
    define("rtrim", &[Text, Text], Text, |a| Ok(a.text(0).trim_end_matches(trimmed(a)).into()))
        .optional(1),
    define("strpos", &[Text, Text], Int4, |a| {
        count(a.text(0).find(a.text(1)).map_or(0, |at| a.text(0)[..at].chars().count() + 1))
    }),
    define("starts_with,^@", &[Text, Text], Bool, |a| Ok(a.text(0).starts_with(a.text(1)).into())),
    define("replace", &[Text, Text, Text], Text, replace),
    define("translate", &[Text, Text, Text], Text, |a| {
        let position = |c| a.text(1).chars().position(|from| from == c);
        let translate = |c| position(c).map_or(Some(c), |at| a.text(2).chars().nth(at));
        Ok(a.text(0).chars().filter_map(translate).collect::<String>().into())
    }),
    define("reverse", &[Text], Text, |a| Ok(a.text(0).chars().rev().collect::<String>().into())),
    define("split_part", &[Text, Text, Int4], Text, split_part),
    define("ascii", &[Text], Int4, |a| count(a.text(0).chars().next().map_or(0, |c| c as usize))),
    define("chr", &[Int4], Text, |a| {
        let c = char::from_u32(a.int(0) as u32).filter(|c| *c != '\0');
        Ok(String::from(c.ok_or_else(|| SqlError::out_of_range("character code"))?).into())
    }),
    define("to_hex", &[SameInt], Text, |a| {
        let mask = if a.types[0] == Type::Int8 { -1 } else { u32::MAX.into() };
        Ok(format!("{:x}", a.int(0) & mask).into())
    }),
    define("quote_literal", &[Any], Text, |a| Ok(quote_literal(&a.types[0], a.value(0)).into())),
    define("quote_nullable", &[Any], Text, |a| Ok(quote_literal(&a.types[0], a.value(0)).into()))
        .sees_nulls(),
    define("quote_ident", &[Text], Text, |a| Ok(quote_identifier(a.text(0)).into())),
    define("md5", &[Text], Text, md5).costs(Heavy),
    define("md5", &[Bytea], Text, md5).costs(Heavy),
    define("sha256", &[Bytea], Bytea, |a| Ok(Value::bytes(Sha256::digest(a.bytes(0)).to_vec())))
        .costs(Heavy),
    define("sha512", &[Bytea], Bytea, |a| Ok(Value::bytes(Sha512::digest(a.bytes(0)).to_vec())))
        .costs(Heavy),
    define("byteacat", &[Bytea, Bytea], Bytea, |a| {
        check_size(a.bytes(0).len() + a.bytes(1).len())?;
        Ok(Value::bytes([a.bytes(0), a.bytes(1)].concat()))
    }),
    define("convert_to", &[Text, Text], Bytea, |a| Ok(Value::bytes(a.bytes(0).to_vec()))),
    define("convert_from", &[Bytea, Text], Text, |a| {
        Ok(Value::text(String::from_utf8_lossy(a.bytes(0))))
    }),
    define("encode", &[Bytea, Text], Text, encode),
    define("decode", &[Text, Text], Bytea, decode),
];

/// Splits after `count` characters, or that many before the end if it is negative.
fn split(text: &str, count: i64) -> (&str, &str) {
    let mut starts = text.char_indices().map(|(at, _)| at);
    let at = match usize::try_from(count) {
        Ok(count) if text.is_ascii() => count.min(text.len()),
        Ok(count) => starts.nth(count).unwrap_or(text.len()),
        Err(_) => starts.nth_back(count.unsigned_abs() as usize - 1).unwrap_or(0),
    };
    text.split_at(at)
}

fn concat(args: &mut Args) -> Result<Value, SqlError> {
    let length = args.values.iter().map(|value| value.as_str().map_or(24, str::len)).sum();
    let mut text = String::with_capacity(check_size(length)?);
    args.typed().for_each(|(value, ty)| ty.write(value, &mut text));
    Ok(text.into())
}

fn concat_with_separator(args: &mut Args) -> Result<Value, SqlError> {
    let parts: Vec<_> = args.typed().skip(1).filter_map(|(value, ty)| ty.format(value)).collect();
    Ok(args.value(0).as_str().map(|separator| parts.join(separator)).into())
}

/// `%[position$][-][width]` then `s`, `I` or `L`.
fn format(args: &mut Args) -> Result<Value, SqlError> {
    let Some(mut rest) = args.value(0).as_str() else { return Ok(Value::Null) };
    let invalid = || SqlError::invalid_parameter("format's template does not suit its arguments");
    let (mut text, mut position) = (String::new(), 0);
    while let Some((plain, after)) = rest.split_once('%') {
        text.push_str(plain);
        let (options, after) =
            after.split_at(after.find(['s', 'I', 'L', '%']).ok_or_else(invalid)?);
        let (letter, after) = after.split_at(1);
        rest = after;
        if letter == "%" {
            text.push('%');
            continue;
        }
        let (chosen, width) = options.split_once('$').unwrap_or(("", options));
        position =
            if chosen.is_empty() { position + 1 } else { chosen.parse().map_err(|_| invalid())? };
        let width: i16 = if width.is_empty() { 0 } else { width.parse().map_err(|_| invalid())? };
        let (value, ty) = args.typed().nth(position).ok_or_else(invalid)?;
        let plain = ty.format(value).unwrap_or_default();
        let shown = match letter {
            "L" => quote_literal(ty, value),
            "I" => quote_identifier(&plain),
            _ => plain.to_string(),
        };
        let columns = usize::from(width.unsigned_abs());
        text +=
            &if width < 0 { format!("{shown:<columns$}") } else { format!("{shown:>columns$}") };
    }
    Ok((text + rest).into())
}

fn quote_literal(ty: &Type, value: &Value) -> String {
    ty.format(value).map_or("NULL".into(), |text| format!("'{}'", text.replace('\'', "''")))
}

fn quote_identifier(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn initcap(text: &str) -> String {
    let mut is_in_word = false;
    let recase = |c: char| match std::mem::replace(&mut is_in_word, c.is_ascii_alphanumeric()) {
        true => c.to_ascii_lowercase(),
        false => c.to_ascii_uppercase(),
    };
    text.chars().map(recase).collect()
}

fn pad(args: &Args, on_left: bool) -> Result<Value, SqlError> {
    let (width, filler) = (args.int(1).max(0), args.text_or(2, " "));
    check_size(4 * width as usize)?;
    let kept = split(args.text(0), width).0;
    let (missing, period) = (width as usize - kept.chars().count(), filler.chars().count().max(1));
    let (whole, part) =
        (filler.repeat(missing / period), split(filler, (missing % period) as i64).0);
    Ok(if on_left { [&whole, part, kept] } else { [kept, &whole, part] }.concat().into())
}

/// How much to skip and how much to keep. A start before the first character shortens the result.
fn substring_range(args: &Args) -> Result<(i64, i64), SqlError> {
    let (skipped, length) = (args.int(1) - 1, args.value(2).as_int().unwrap_or(i64::MAX));
    if length < 0 {
        return Err(SqlError::invalid_parameter("a substring's length cannot be negative"));
    }
    Ok((skipped.max(0), (length + skipped.min(0)).max(0)))
}

fn overlay(args: &mut Args) -> Result<Value, SqlError> {
    if args.int(2) < 1 {
        return Err(SqlError::out_of_range("overlay's start"));
    }
    let (text, patch, skipped) = (args.text(0), args.text(1), args.int(2) - 1);
    let length = args.value(3).as_int().unwrap_or(patch.chars().count() as i64);
    Ok([split(text, skipped).0, patch, split(text, (skipped + length).max(0)).1].concat().into())
}

fn trimmed<'a>(args: &Args<'a>) -> impl Fn(char) -> bool + use<'a> {
    let unwanted = args.text_or(1, " ");
    move |c| unwanted.contains(c)
}

fn replace(args: &mut Args) -> Result<Value, SqlError> {
    let (text, from, to) = (args.text(0), args.text(1), args.text(2));
    if from.is_empty() {
        return Ok(args.value(0).clone());
    }
    check_size(text.matches(from).count().saturating_mul(to.len()))?;
    Ok(text.replace(from, to).into())
}

fn split_part(args: &mut Args) -> Result<Value, SqlError> {
    let (text, separator, field) = (args.text(0), args.text(1), args.int(2));
    let fields: Vec<_> =
        if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
    let index = match field {
        0 => return Err(SqlError::out_of_range("field position")),
        1.. => field - 1,
        _ => fields.len() as i64 + field,
    };
    Ok(usize::try_from(index)
        .ok()
        .and_then(|index| fields.get(index))
        .copied()
        .unwrap_or("")
        .into())
}

fn md5(args: &mut Args) -> Result<Value, SqlError> {
    let mut hex = [0; 32];
    for (pair, byte) in hex.as_chunks_mut().0.iter_mut().zip(Md5::digest(args.bytes(0))) {
        *pair = hex_pair(byte);
    }
    Ok(str::from_utf8(&hex).expect("digits are text").into())
}

fn encode(args: &mut Args) -> Result<Value, SqlError> {
    /// Base 64 is broken into lines of 76 characters.
    const BYTES_PER_LINE: usize = 57;
    let bytes = args.bytes(0);
    let line =
        |chunk: &[u8]| BASE64.encode(chunk) + if chunk.len() == BYTES_PER_LINE { "\n" } else { "" };
    let escape = |byte: &u8| match byte {
        b'\\' => "\\\\".into(),
        1..128 => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let text: String = match args.text(1) {
        "hex" => hex_digits(bytes).collect(),
        "base64" => bytes.chunks(BYTES_PER_LINE).map(line).collect(),
        "escape" => bytes.iter().map(escape).collect(),
        other => return Err(SqlError::invalid_text("encoding", other)),
    };
    Ok(text.into())
}

fn decode(args: &mut Args) -> Result<Value, SqlError> {
    let text = args.text(0);
    match args.text(1) {
        "hex" => Type::Bytea.parse(&format!("\\x{text}")),
        "escape" => Type::Bytea.parse(text),
        "base64" => match BASE64.decode(text.replace(char::is_whitespace, "")) {
            Ok(bytes) => Ok(Value::bytes(bytes)),
            Err(_) => Err(SqlError::invalid_text("base64", text)),
        },
        other => Err(SqlError::invalid_text("encoding", other)),
    }
}
