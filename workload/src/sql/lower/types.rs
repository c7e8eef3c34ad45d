//! Type names.

use sqlparser::ast as sp;

use crate::Refusal;
use crate::sql::{Name, Parsed, Type};

pub(in crate::sql) fn data_type(written: &sp::DataType) -> Parsed<Type> {
    use sp::ArrayElemTypeDef::{Qualified, SquareBracket};
    let mut element = written;
    while let sp::DataType::Array(SquareBracket(inner, _) | Qualified(inner, _)) = element {
        element = inner;
    }
    let scalar = scalar(element)?;
    Ok(if std::ptr::eq(element, written) { scalar } else { Type::Array(Box::new(scalar)) })
}

fn scalar(written: &sp::DataType) -> Parsed<Type> {
    match written {
        sp::DataType::Array(_) => Err(Refusal::new("an array has no element type", "write TYPE[]")),
        sp::DataType::Interval { .. } => Ok(Type::Interval),
        sp::DataType::Custom(name, modifiers) => {
            let modifiers: Vec<_> = modifiers.iter().map(ToString::to_string).collect();
            let mut name = super::name(name)?;
            name.schema.take_if(|schema| schema == "pg_catalog");
            resolve(name, &modifiers.join(","))
        }
        // The types that are spelled with keywords, such as `TIMESTAMP(3) WITH TIME ZONE`.
        _ => {
            let text = written.to_string().to_lowercase();
            let (before, rest) = text.split_once('(').unwrap_or((&text, ""));
            let (modifiers, after) = rest.split_once(')').unwrap_or_default();
            resolve(Name::bare(format!("{before}{after}")), modifiers)
        }
    }
}

fn resolve(name: Name, modifiers: &str) -> Parsed<Type> {
    if name.schema.is_some() {
        return Ok(Type::Named(name));
    }
    let invalid = || {
        let message = format!("{name}({modifiers}) is not a valid type");
        Refusal::new(message, "correct the figures in parentheses")
    };
    let figures: Result<Vec<i32>, _> =
        modifiers.split_terminator(',').map(|figure| figure.trim().parse()).collect();
    let one = |low: i32, high: i32| match figures.as_deref() {
        Ok([]) => Ok(None),
        Ok(&[figure]) if (low..=high).contains(&figure) => Ok(Some(figure.unsigned_abs())),
        _ => Err(invalid()),
    };
    let length = || one(1, 10_485_760);
    let digits = || Ok::<_, Refusal>(one(0, i32::MAX)?.map(|digits| digits.min(6) as u8));
    let plain = |resolved| if modifiers.is_empty() { Ok(resolved) } else { Err(invalid()) };
    match name.name.as_str() {
        "bool" | "boolean" => plain(Type::Bool),
        "int2" | "smallint" => plain(Type::Int2),
        "int4" | "int" | "integer" => plain(Type::Int4),
        "int8" | "bigint" => plain(Type::Int8),
        "float4" | "real" => plain(Type::Float4),
        "float8" | "double precision" => plain(Type::Float8),
        "float" if one(1, 53)?.is_some_and(|bits| bits <= 24) => Ok(Type::Float4),
        "float" => Ok(Type::Float8),
        "numeric" | "decimal" | "dec" => match figures.as_deref() {
            Ok(&[precision @ 1..=1000, scale @ -1000..=1000]) => {
                Ok(Type::Numeric(Some((precision as u16, scale as i16))))
            }
            _ => Ok(Type::Numeric(one(1, 1000)?.map(|precision| (precision as u16, 0)))),
        },
        "text" => plain(Type::Text),
        "varchar" | "character varying" | "char varying" => Ok(Type::Varchar(length()?)),
        "char" | "character" | "nchar" => Ok(Type::Char(length()?.or(Some(1)))),
        "bpchar" => Ok(Type::Char(length()?)),
        "bytea" => plain(Type::Bytea),
        "uuid" => plain(Type::Uuid),
        "date" => plain(Type::Date),
        "time" | "time without time zone" => Ok(Type::Time(digits()?)),
        "timetz" | "time with time zone" => Ok(Type::TimeTz(digits()?)),
        "timestamp" | "timestamp without time zone" => Ok(Type::Timestamp(digits()?)),
        "timestamptz" | "timestamp with time zone" => Ok(Type::TimestampTz(digits()?)),
        "interval" => Ok(Type::Interval),
        "json" => plain(Type::Json),
        "jsonb" => plain(Type::Jsonb),
        "bit varying" => Ok(Type::Named(Name::bare("varbit"))),
        _ => Ok(Type::Named(name.clone())),
    }
}
