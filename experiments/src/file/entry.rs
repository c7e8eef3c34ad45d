//! A TOML document as entries that know their file and line.

use std::collections::BTreeSet;

use pgsim_workload::{Position, Refusal, SourceFile};
use toml::de::{DeTable, DeValue};

/// The text of a file, for turning offsets into positions.
pub struct Source<'a> {
    file: &'a SourceFile,
    line_ends: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a SourceFile) -> Self {
        let line_ends = file.text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { file, line_ends }
    }

    pub fn parse(&self) -> Result<DeValue<'a>, Refusal> {
        let table = DeTable::parse(&self.file.text).map_err(|error| {
            let remedy = "this file is TOML, in which text such as \"32GB\" needs quotes";
            let offset = error.span().map_or(0, |span| span.start);
            self.file.refuse_syntax(offset, error.message(), remedy)
        })?;
        Ok(DeValue::Table(table.into_inner()))
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_ends.partition_point(|end| *end < offset) + 1;
        self.file.position(line as u32)
    }
}

/// A key and its value.
#[derive(Clone)]
pub struct Entry<'a> {
    pub key: String,
    value: &'a DeValue<'a>,
    offset: usize,
    source: &'a Source<'a>,
}

impl<'a> Entry<'a> {
    pub fn root(source: &'a Source<'a>, value: &'a DeValue<'a>) -> Self {
        Self { key: "the file".into(), value, offset: 0, source }
    }

    pub fn position(&self) -> Position {
        self.source.position(self.offset)
    }

    pub fn refuse(&self, message: impl Into<String>, remedy: impl Into<String>) -> Refusal {
        Refusal::new(message, remedy).at(&self.position())
    }

    fn wrong_type(&self, wanted: &str) -> Refusal {
        let message = format!("\"{}\" cannot be of type {}", self.key, self.value.type_str());
        self.refuse(message, format!("write {wanted}"))
    }

    /// The entries of a table, in the file's order.
    pub fn entries(&self) -> Result<Vec<Entry<'a>>, Refusal> {
        let table = self.value.as_table().ok_or_else(|| self.wrong_type("a table"))?;
        let mut entries: Vec<Entry> = (table.iter())
            .map(|(key, value)| Entry {
                key: key.get_ref().to_string(),
                value: value.get_ref(),
                offset: key.span().start,
                source: self.source,
            })
            .collect();
        entries.sort_by_key(|entry| entry.offset);
        Ok(entries)
    }

    /// A table's entries under their dotted names, in the file's order. `a.b` and `"a.b"` are one name.
    pub fn dotted(&self) -> Result<Vec<Entry<'a>>, Refusal> {
        self.dotted_until(|_| false)
    }

    /// As [`dotted`](Self::dotted), where some tables are values.
    pub fn dotted_until(&self, is_value: fn(&Entry) -> bool) -> Result<Vec<Entry<'a>>, Refusal> {
        let (mut open, mut leaves) = (self.entries()?, Vec::new());
        while let Some(entry) = open.pop() {
            if entry.is_table() && !is_value(&entry) {
                let inner = entry.entries()?.into_iter();
                open.extend(inner.map(|e| Entry { key: format!("{}.{}", entry.key, e.key), ..e }));
            } else {
                leaves.push(entry);
            }
        }
        leaves.sort_by_key(|leaf| leaf.offset);
        let mut seen = BTreeSet::new();
        if let Some(leaf) = leaves.iter().find(|leaf| !seen.insert(&leaf.key)) {
            return Err(leaf.refuse(format!("\"{}\" is given twice", leaf.key), "keep one"));
        }
        Ok(leaves)
    }

    /// A table that may have only the `known` keys.
    pub fn fields(&self, known: &[&str]) -> Result<Fields<'a>, Refusal> {
        let entries = self.entries()?;
        match entries.iter().find(|entry| !known.contains(&entry.key.as_str())) {
            Some(odd) => Err(Refusal::unknown("key", &odd.key, known).at(&odd.position())),
            None => Ok(Fields { table: self.clone(), entries }),
        }
    }

    pub fn is_table(&self) -> bool {
        self.value.is_table()
    }

    /// Whether it is a table with this key.
    pub fn has(&self, key: &str) -> bool {
        self.value.get(key).is_some()
    }

    pub fn is_list(&self) -> bool {
        self.value.is_array()
    }

    pub fn is_text(&self) -> bool {
        self.value.is_str()
    }

    /// The items of a list. Anything else is a list of itself.
    pub fn items(&self) -> Vec<Entry<'a>> {
        let Some(items) = self.value.as_array() else { return vec![self.clone()] };
        let entry = |item: &'a toml::Spanned<DeValue<'a>>| Entry {
            value: item.get_ref(),
            offset: item.span().start,
            ..self.clone()
        };
        items.iter().map(entry).collect()
    }

    pub fn string(&self) -> Result<String, Refusal> {
        self.value.as_str().map(str::to_owned).ok_or_else(|| self.wrong_type("text in quotes"))
    }

    pub fn switch(&self) -> Result<bool, Refusal> {
        self.value.as_bool().ok_or_else(|| self.wrong_type("true or false"))
    }

    /// A single value, as `--set` would spell it.
    pub fn scalar(&self) -> Result<String, Refusal> {
        match self.value {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Boolean(switch) => Ok(switch.to_string()),
            DeValue::Float(number) => Ok(number.as_str().to_owned()),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map(|number| number.to_string())
                .map_err(|_| self.refuse("this number is too large", "write a smaller one")),
            _ => {
                Err(self.wrong_type("one number, switch or text; a list of values goes in [sweep]"))
            }
        }
    }

    pub fn number(&self) -> Result<f64, Refusal> {
        let number = self.scalar()?.parse().ok().filter(|number: &f64| number.abs() < 1e100);
        number.ok_or_else(|| self.refuse(format!("\"{}\" needs numbers", self.key), "write one"))
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, most: u32) -> Result<u32, Refusal> {
        let text = self.scalar()?;
        text.parse().ok().filter(|count| (1..=most).contains(count)).ok_or_else(|| {
            let message = format!("\"{}\" cannot be {text}", self.key);
            self.refuse(message, format!("write a whole number from 1 to {most}"))
        })
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Refusal> {
        let word = self.string()?;
        let chosen = choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
        let names = choices.iter().map(|(name, _)| name);
        chosen.ok_or_else(|| Refusal::unknown(&self.key, &word, names).at(&self.position()))
    }
}

/// A table whose keys are all known.
pub struct Fields<'a> {
    table: Entry<'a>,
    entries: Vec<Entry<'a>>,
}

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Entry<'a>) -> Result<T, Refusal>,
    ) -> Result<Option<T>, Refusal> {
        self.get(key).map(read).transpose()
    }

    pub fn required(&self, key: &str, example: &str) -> Result<&Entry<'a>, Refusal> {
        self.get(key).ok_or_else(|| {
            self.table.refuse(format!("\"{key}\" is missing"), format!("add {key} = {example}"))
        })
    }

    /// Each item of a list, read; none if the key is absent.
    pub fn list<T>(
        &self,
        key: &str,
        read: impl FnMut(&Entry<'a>) -> Result<T, Refusal>,
    ) -> Result<Vec<T>, Refusal> {
        self.get(key).map(Entry::items).unwrap_or_default().iter().map(read).collect()
    }
}
