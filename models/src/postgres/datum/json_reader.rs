//! Reads JSON text. A general-purpose reader would turn `1.50` into a float and lose the scale,
//! which `jsonb` stores.

use super::json::{MAX_DEPTH, too_deep};
use super::{Json, Numeric, SqlError, Text};

impl Json {
    pub fn parse(text: &str) -> Result<Self, SqlError> {
        let mut reader = Reader { rest: text, depth: 0 };
        match reader.value() {
            Some(json) if reader.rest.trim_ascii().is_empty() => Ok(json),
            _ if reader.depth >= MAX_DEPTH => Err(too_deep()),
            _ => Err(SqlError::invalid_text("json", text)),
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl Reader<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self) -> Option<Json> {
        if self.take("\"") {
            self.string().map(Json::String)
        } else if self.take("{") {
            self.list("}", Self::member).map(Json::object)
        } else if self.take("[") {
            self.list("]", Self::value).map(Json::Array)
        } else {
            let words =
                [("null", Json::Null), ("true", Json::Bool(true)), ("false", Json::Bool(false))];
            let word = words.into_iter().find(|(word, _)| self.take(word));
            word.map(|(_, json)| json).or_else(|| self.number())
        }
    }

    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.depth += 1;
        let mut items = Vec::new();
        while !self.take(close) {
            if self.depth >= MAX_DEPTH || !(items.is_empty() || self.take(",")) {
                return None;
            }
            items.push(item(self)?);
        }
        self.depth -= 1;
        Some(items)
    }

    fn member(&mut self) -> Option<(Text, Json)> {
        let key = self.take("\"").then(|| self.string())??;
        self.take(":").then(|| Some((key, self.value()?)))?
    }

    fn number(&mut self) -> Option<Json> {
        let end = self.rest.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c));
        let (number, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        Numeric::parse(number).map(Json::Number)
    }

    /// The opening quote has been taken.
    fn string(&mut self) -> Option<Text> {
        let mut text = String::new();
        loop {
            let (plain, rest) = self.rest.split_at(self.rest.find(['"', '\\'])?);
            self.rest = &rest[1..];
            if rest.starts_with('"') {
                return Some(if text.is_empty() { plain.into() } else { (text + plain).into() });
            }
            text.push_str(plain);
            text.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let (letter, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        if letter != "u" {
            return "\"\\/\u{8}\u{c}\n\r\t".chars().nth("\"\\/bfnrt".find(letter)?);
        }
        let first = self.code_unit()?;
        char::from_u32(first.into()).or_else(|| {
            self.rest = self.rest.strip_prefix("\\u")?;
            char::decode_utf16([first, self.code_unit()?]).next()?.ok()
        })
    }

    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(4)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16).ok()
    }
}
