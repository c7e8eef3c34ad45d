//! The error for input that pgsim will not run: what is wrong, where, and what to do about it.

use std::fmt;
use std::sync::Arc;

/// Where a piece of input came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// A file's name as the user gave it, or a description such as `--set`.
    pub file: Arc<str>,
    /// Counted from 1; 0 for input that has no lines.
    pub line: u32,
}

impl Position {
    pub fn new(file: impl Into<Arc<str>>, line: u32) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// Input that was refused. The command line exits with status 2 on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub message: String,
    pub remedy: String,
    pub position: Option<Position>,
}

impl Refusal {
    pub fn new(message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { message: message.into(), remedy: remedy.into(), position: None }
    }

    /// Refuses `name`, which is no known `kind` of thing, and offers the nearest one that is.
    pub fn unknown<S: AsRef<str>>(
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let remedy = match nearest(name, known) {
            Some(nearest) => format!("the nearest valid name is \"{}\"", nearest.as_ref()),
            None => format!("no {kind} is defined here"),
        };
        Self::new(format!("unknown {kind} \"{name}\""), remedy)
    }

    /// Refuses a character in `text` that looks like ASCII's, as a web page or a word processor leaves.
    pub(crate) fn look_alike(text: &str) -> Option<Self> {
        text.chars().find_map(|character| {
            let (what, remedy) = match character {
                '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "type a plain space"),
                '\u{200b}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "remove it"),
                '\u{2018}' | '\u{2019}' => ("a typographic quote", "type ' instead"),
                '\u{201c}' | '\u{201d}' => ("a typographic quote", "type \" instead"),
                _ => return None,
            };
            Some(Self::new(format!("this line has {what} (U+{:04X})", character as u32), remedy))
        })
    }

    /// Places the refusal, unless an inner reader already has.
    #[must_use]
    pub fn at(mut self, position: &Position) -> Self {
        self.position.get_or_insert_with(|| position.clone());
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.position {
            write!(f, "{position}: ")?;
        }
        write!(f, "{}\n  help: {}", self.message, self.remedy)
    }
}

impl std::error::Error for Refusal {}

/// The candidate that `name` is most likely a slip for. Letter case is ignored.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name: String = name.to_lowercase().chars().take(200).collect();
    candidates.into_iter().min_by_key(|candidate| {
        let candidate = candidate.as_ref().to_lowercase();
        let edits = strsim::damerau_levenshtein(&name, &candidate);
        // A name that was cut short, or lacks its prefix, is nearer than its edit count says.
        let is_part = name.len() >= 4 && candidate.contains(&name);
        (if is_part { edits.min(2) } else { edits }, edits)
    })
}
