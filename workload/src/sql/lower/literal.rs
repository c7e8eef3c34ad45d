//! Constants and variables.

use sqlparser::ast as sp;

use super::Lower;
use crate::Refusal;
use crate::sql::lexer::variable_name_length;
use crate::sql::{Expr, Literal, Parsed, Piece, Placeholders, Type, unsupported};

impl Lower {
    pub(super) fn value(self, value: &sp::Value) -> Parsed<Expr> {
        Ok(match value {
            sp::Value::Null => Expr::Literal(Literal::Null),
            sp::Value::Boolean(value) => Expr::Literal(Literal::Bool(*value)),
            sp::Value::Number(text, _) => number(text)?,
            sp::Value::SingleQuotedString(text) => self.string(text),
            sp::Value::Placeholder(text) if let Some(name) = text.strip_prefix(':') => {
                Expr::Variable(name.to_owned())
            }
            sp::Value::Placeholder(_) => {
                let remedy = "write a value, or a pgbench variable such as :id";
                return Err(Refusal::new("a parameter such as $1 has no value here", remedy));
            }
            other => return Err(unsupported(format!("the constant {other}"))),
        })
    }

    /// `interval '5 days'` or `interval '5' day`.
    pub(super) fn interval(self, interval: &sp::Interval) -> Parsed<Expr> {
        let sp::Expr::Value(sp::ValueWithSpan { value, .. }) = &*interval.value else {
            let remedy = "write interval '1 second', and multiply it if need be";
            return Err(Refusal::new("INTERVAL is not followed by a string", remedy));
        };
        let is_figure = |text: &str| {
            let name = text.strip_prefix(':').filter(|it| variable_name_length(it) == it.len());
            name.is_some() || text.parse::<i64>().is_ok()
        };
        let text = match (value, &interval.leading_field, &interval.last_field) {
            (_, None, None) => self.value(value)?,
            (sp::Value::SingleQuotedString(text), Some(unit), None) if is_figure(text) => {
                self.string(&format!("{text} {}", unit.to_string().to_lowercase()))
            }
            _ => return Err(unsupported("an interval that is cut to its fields")),
        };
        Ok(text.cast(Type::Interval))
    }

    fn string(self, text: &str) -> Expr {
        match self.placeholders {
            Placeholders::Pgbench => template(text).unwrap_or_else(|| Expr::string(text)),
            Placeholders::None => Expr::string(text),
        }
    }
}

/// The pieces of `text`, if it holds a variable. As in pgbench, a run of colons starts none.
fn template(text: &str) -> Option<Expr> {
    let mut pieces = Vec::new();
    let (mut start, mut at) = (0, 0);
    while let Some(found) = text[at..].find(':') {
        let colon = at + found;
        let length = variable_name_length(&text[colon + 1..]);
        if length == 0 {
            at = text.len() - text[colon..].trim_start_matches(':').len();
            continue;
        }
        pieces.extend((start < colon).then(|| Piece::Text(text[start..colon].to_owned())));
        at = colon + 1 + length;
        pieces.push(Piece::Variable(text[colon + 1..at].to_owned()));
        start = at;
    }
    (!pieces.is_empty()).then(|| {
        pieces.extend((start < text.len()).then(|| Piece::Text(text[start..].to_owned())));
        Expr::Template(pieces)
    })
}

fn number(text: &str) -> Parsed<Expr> {
    let radix = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return Ok(decimal(text.to_owned())),
    };
    let invalid = |_| Refusal::new(format!("cannot read the number {text}"), "write it in decimal");
    i64::from_str_radix(&text[2..], radix).map(Expr::integer).map_err(invalid)
}

fn decimal(text: String) -> Expr {
    Expr::Literal(text.parse().map_or(Literal::Numeric(text), Literal::Integer))
}

/// `-value`, with the sign folded into a number.
pub(super) fn negate(value: Expr) -> Expr {
    let text = match value {
        Expr::Literal(Literal::Integer(number)) => number.to_string(),
        Expr::Literal(Literal::Numeric(text)) => text,
        other => return Expr::Negate(Box::new(other)),
    };
    decimal(text.strip_prefix('-').map_or_else(|| format!("-{text}"), str::to_owned))
}
