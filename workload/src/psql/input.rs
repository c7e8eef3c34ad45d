//! What a session is reading: a stack of files, and of the variables being expanded in them.

use std::sync::Arc;

use crate::files::{MAX_FILE_BYTES, normalise};
use crate::text::count_lines;
use crate::{Position, Refusal, SourceFile};

const MAX_DEPTH: usize = 64;
/// Files and variables that name each other twice over grow without bound, so all that is pushed
/// counts against one budget, and each push for at least `PUSH_BYTES`.
const BUDGET_BYTES: usize = 2 * MAX_FILE_BYTES;
const PUSH_BYTES: usize = 256;

#[derive(Debug)]
pub(super) struct Frame {
    pub text: Arc<str>,
    pub offset: usize,
    pub position: Position,
    pub origin: Origin,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// A file, which was entered with this many `\if`s open.
    File {
        open_ifs: usize,
    },
    Variable(String),
    /// What stood after a `COPY` on its line, which is read after the data below it.
    RestOfLine,
}

impl Frame {
    pub fn rest(&self) -> &str {
        &self.text[self.offset..]
    }

    pub fn rest_of_line(&self) -> &str {
        self.rest().split('\n').next().unwrap_or_default()
    }

    pub fn advance(&mut self, length: usize) {
        if self.is_file() {
            self.position.line += count_lines(&self.rest()[..length]);
        }
        self.offset += length;
    }

    pub fn is_file(&self) -> bool {
        matches!(self.origin, Origin::File { .. })
    }
}

#[derive(Debug, Default)]
pub(super) struct Input {
    pub frames: Vec<Frame>,
    spent_bytes: usize,
}

impl Input {
    pub fn push_file(&mut self, file: &SourceFile, open_ifs: usize) -> Result<(), Refusal> {
        self.push(file.text.clone(), file.position(1), Origin::File { open_ifs })
    }

    pub fn push(
        &mut self,
        text: Arc<str>,
        position: Position,
        origin: Origin,
    ) -> Result<(), Refusal> {
        if self.is_full() {
            return Err(self.too_deep());
        }
        self.spend(text.len().max(PUSH_BYTES))?;
        self.frames.push(Frame { text, offset: 0, position, origin });
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.frames.len() >= MAX_DEPTH
    }

    /// Counts text that is to be read or kept against the budget.
    pub fn spend(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.spent_bytes += bytes;
        if self.spent_bytes <= BUDGET_BYTES {
            return Ok(());
        }
        let message = format!("files and variables expand to over {} MB", BUDGET_BYTES >> 20);
        Err(Refusal::new(message, "include fewer files, and load rows with generate_series"))
    }

    /// A file may include itself under an `\if` that ends the recursion, so a cycle shows only here.
    fn too_deep(&self) -> Refusal {
        let files = self.frames.iter().filter(|frame| frame.is_file());
        let files: Vec<String> = files.map(|frame| normalise(&frame.position.file)).collect();
        let again = (1..files.len()).find_map(|at| {
            files[..at].iter().position(|file| *file == files[at]).map(|first| &files[first..=at])
        });
        match again {
            Some(cycle) => Refusal::new(
                format!("\"{}\" includes itself: {}", cycle[0], cycle.join(" -> ")),
                format!("remove the include, or end the recursion within {MAX_DEPTH} levels"),
            ),
            None => Refusal::new(
                format!("files and variables are nested more than {MAX_DEPTH} deep"),
                "include the files one after another",
            ),
        }
    }

    /// The innermost file.
    pub fn file(&mut self) -> Option<&mut Frame> {
        self.frames.iter_mut().rfind(|frame| frame.is_file())
    }

    pub fn is_expanding(&self, name: &str) -> bool {
        self.frames.iter().any(|frame| matches!(&frame.origin, Origin::Variable(it) if it == name))
    }

    /// Takes the lines below the current one, up to `\.` or the file's end, and says where they were.
    pub fn take_copy_data(&mut self) -> Result<Option<(Arc<str>, Position)>, Refusal> {
        let Some(file) = self.file() else { return Ok(None) };
        let (leftover, leftover_position) = (Arc::from(file.rest_of_line()), file.position.clone());
        file.advance((file.rest_of_line().len() + 1).min(file.rest().len()));
        let position = file.position.clone();
        let lines = file.rest().split_inclusive('\n');
        let length = lines.take_while(|line| line.trim_end() != "\\.").map(str::len).sum();
        let data = file.rest()[..length].into();
        file.advance(length);
        file.advance(file.rest_of_line().len());
        self.push(leftover, leftover_position, Origin::RestOfLine)?;
        Ok(Some((data, position)))
    }
}
