//! Lists of options in parentheses.

use crate::sql::*;

/// The `(name value, ..)` of `VACUUM`, `EXPLAIN`, `COPY` and the like.
#[derive(Default)]
pub(super) struct UtilityOptions(pub Options);

impl UtilityOptions {
    /// The last value given for `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn switch(&self, name: &str) -> Parsed<Option<bool>> {
        match self.get(name).map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("true" | "on" | "1") => Ok(Some(true)),
            Some("false" | "off" | "0") => Ok(Some(false)),
            Some(other) => {
                let message = format!("the option {name} cannot be \"{other}\"");
                Err(Refusal::new(message, "write true or false"))
            }
        }
    }

    pub fn is_on(&self, name: &str) -> Parsed<bool> {
        Ok(self.switch(name)?.unwrap_or(false))
    }

    /// Refuses any option of `statement` that is not among the `known`.
    pub fn only(self, statement: &str, known: &[&str]) -> Parsed<Self> {
        match self.0.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => Err(Refusal::unknown(&format!("{statement} option"), name, known)),
            None => Ok(self),
        }
    }
}

/// Refuses an option that is given twice.
pub(super) fn each_once(options: Options) -> Parsed<Options> {
    match repeated(options.iter().map(|(name, _)| name)) {
        Some(name) => Err(Refusal::new(format!("the option {name} is given twice"), "keep one")),
        None => Ok(options),
    }
}

impl Reader<'_> {
    /// No options, unless a parenthesis comes next.
    pub(super) fn utility_options(&mut self) -> Parsed<UtilityOptions> {
        Ok(UtilityOptions(if self.sees("(") { self.options()? } else { Vec::new() }))
    }

    /// `(name [=] value, ..)`, where a name alone is switched on.
    pub(super) fn options(&mut self) -> Parsed<Options> {
        self.tuple(|reader| {
            let name = reader.dotted()?.join(".");
            let has_value = reader.eat("=") || !reader.sees_any(&[",", ")"]);
            Ok((name, if has_value { reader.value()? } else { "true".to_owned() }))
        })
    }

    /// `WITH (..)`, if it comes next.
    pub(super) fn storage_options(&mut self) -> Parsed<Options> {
        if self.sees("with (") && self.eat("with") {
            self.options().and_then(each_once)
        } else {
            Ok(Vec::new())
        }
    }

    /// Steps over `words` and a tablespace's name.
    pub(super) fn tablespace(&mut self, words: &str) -> Parsed<()> {
        if self.after(words, Self::identifier)?.is_some() {
            self.note("TABLESPACE has no effect: all data is on one disk");
        }
        Ok(())
    }

    /// The options of `statement`, which must be `read` by the caller or else among the `inert`.
    pub(super) fn options_of(
        &mut self,
        statement: &str,
        read: &[&str],
        inert: &[&str],
    ) -> Parsed<UtilityOptions> {
        let options = self.utility_options()?.only(statement, &[read, inert].concat())?;
        options.switch("verbose").and(options.switch("skip_locked"))?;
        for name in inert.iter().filter(|name| options.get(name).is_some()) {
            self.note(format!("{statement} ({}) has no effect", name.to_uppercase()));
        }
        Ok(options)
    }
}
