//! The `COPY` statement.

use super::options::{UtilityOptions, each_once};
use crate::sql::*;

const OPTIONS: &[&str] =
    &["format", "freeze", "delimiter", "null", "header", "quote", "escape", "encoding"];

impl Reader<'_> {
    pub(super) fn copy(&mut self) -> Parsed<StatementKind> {
        let writes_out = || unsupported("COPY .. TO");
        if self.sees("(") {
            return Err(writes_out());
        }
        let (table, columns) = (self.name()?, self.optional_columns()?);
        if self.sees("to") {
            return Err(writes_out());
        }
        self.expect("from")?;
        if self.sees("program") {
            let remedy = "save the program's output, and copy from that file";
            return Err(Refusal::new("pgsim never runs the program of a COPY", remedy));
        }
        let file = if self.eat("stdin") { None } else { Some(self.string()?) };
        self.eat("with");
        let options = if self.sees("(") { self.utility_options()? } else { self.bare_options()? };
        let options = UtilityOptions(each_once(options.0)?).only("COPY", OPTIONS)?;
        let (freeze, format) = (options.is_on("freeze")?, format(&options)?);
        Ok(StatementKind::Copy(CopyFrom { table, columns, file, freeze, format }))
    }

    /// The older syntax, without parentheses: `CSV HEADER DELIMITER AS ';'`.
    fn bare_options(&mut self) -> Parsed<UtilityOptions> {
        let mut options = Vec::new();
        while let Some(word) = self.eat_any(&["csv", "binary"]).or_else(|| self.eat_any(OPTIONS)) {
            options.push(match word {
                "csv" | "binary" => ("format".to_owned(), word.to_owned()),
                "header" | "freeze" => (word.to_owned(), "true".to_owned()),
                _ => {
                    self.eat("as");
                    (word.to_owned(), self.string()?)
                }
            });
        }
        Ok(UtilityOptions(options))
    }
}

fn format(options: &UtilityOptions) -> Parsed<CopyFormat> {
    let defaults = match options.get("format") {
        None | Some("text") => CopyFormat::text(),
        Some("csv") => CopyFormat::csv(),
        Some(other) => return Err(unsupported(format!("COPY in the format {other}"))),
    };
    if let Some(encoding) = options.get("encoding")
        && !encoding.replace('-', "").eq_ignore_ascii_case("utf8")
    {
        return Err(unsupported(format!("COPY in the encoding {encoding}")));
    }
    let character = |name: &str, default: char| match options.get(name).map(str::as_bytes) {
        None => Ok(default),
        Some(&[byte]) if byte != b'\n' && byte != b'\r' => Ok(char::from(byte)),
        Some(_) => {
            let message = format!("the {name} of a COPY is not valid");
            Err(Refusal::new(
                message,
                "give one ASCII character, but no line break; a tab is E'\\t'",
            ))
        }
    };
    let quote = character("quote", defaults.quote)?;
    let format = CopyFormat {
        csv: defaults.csv,
        delimiter: character("delimiter", defaults.delimiter)?,
        null: options.get("null").map_or(defaults.null, str::to_owned),
        header: options.get("header") == Some("match") || options.is_on("header")?,
        checks_header: options.get("header") == Some("match"),
        quote,
        escape: character("escape", quote)?,
    };
    let is_escape = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "\\.".contains(it);
    let (message, remedy) = match format.csv {
        true if format.delimiter == quote => {
            ("the delimiter and the quote are the same", "change one")
        }
        false if options.get("quote").or(options.get("escape")).is_some() => {
            ("QUOTE and ESCAPE are for CSV", "add FORMAT csv")
        }
        false if is_escape(format.delimiter) => {
            ("the delimiter could be part of a backslash escape", "choose another, or use CSV")
        }
        _ => return Ok(format),
    };
    Err(Refusal::new(message, remedy))
}
