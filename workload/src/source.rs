//! An input file as every reader gets it.

use std::io;
use std::sync::Arc;

use crate::files::MAX_FILE_BYTES;
use crate::text::count_lines;
use crate::{Files, Position, Refusal, decode};

/// A decoded file: UTF-8, with `\n` ending its lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// The path as the user gave it.
    pub name: Arc<str>,
    pub text: Arc<str>,
}

impl SourceFile {
    /// Reads and decodes a file. This is the one way in for every kind of input.
    pub fn load(path: &str, files: &dyn Files) -> Result<Self, Refusal> {
        let bytes = files.read(path).map_err(|error| unreadable(path, &error))?;
        Self::decode(path, &bytes)
    }

    /// Decodes bytes that were read elsewhere.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Refusal> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(unreadable(name, &io::ErrorKind::FileTooLarge.into()));
        }
        Ok(Self { name: name.into(), text: decode(name, bytes)?.into() })
    }

    /// Refuses TOML or the like, in which a parser has found a fault at a byte's `offset`.
    pub fn refuse_syntax(&self, offset: usize, message: &str, remedy: &str) -> Refusal {
        let line = count_lines(&self.text[..self.text.floor_char_boundary(offset)]);
        let hidden = self.text.lines().nth(line as usize).and_then(Refusal::look_alike);
        let remedy =
            hidden.map_or(remedy.to_owned(), |it| format!("{}: {}", it.message, it.remedy));
        Refusal::new(message, remedy).at(&self.position(line + 1))
    }

    pub fn position(&self, line: u32) -> Position {
        Position::new(self.name.clone(), line)
    }
}

pub(crate) fn unreadable(path: &str, error: &io::Error) -> Refusal {
    const CHECK: &str = "check the path; in an experiment file it starts at that file's folder";
    let (why, remedy) = match error.kind() {
        io::ErrorKind::FileTooLarge => (
            format!("it is larger than {} MB", MAX_FILE_BYTES >> 20),
            "dump the schema alone, and load rows with generate_series",
        ),
        io::ErrorKind::NotFound => ("no such file or folder".to_owned(), CHECK),
        other => (other.to_string(), CHECK),
    };
    Refusal::new(format!("cannot read \"{path}\": {why}"), remedy)
}
