//! Set-up files, interpreted as psql would, one statement at a time.
//!
//! `\gset` and `\if` make a file's course depend on the results of its statements, so a file is not
//! read ahead: the executor asks a [`Session`] for each [`Step`] in turn.

mod arguments;
mod commands;
mod conditional;
mod copy;
mod input;
mod session;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use session::Session;

pub use crate::sql::CopyRow;
use crate::{Files, Position, Refusal, SourceFile, sql};

/// The `--setup` files and all that they include, already read. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Setup {
    roots: Vec<SourceFile>,
    /// By normalised path. A file that could not be read matters only if a session reaches it.
    named: Arc<BTreeMap<String, Result<SourceFile, Refusal>>>,
}

impl Setup {
    /// Reads every file that `roots` name with `\i`, `\ir`, `\copy` or `COPY`, in any branch of an
    /// `\if`. `variables` may be part of those names.
    pub(crate) fn read(
        roots: Vec<SourceFile>,
        variables: impl IntoIterator<Item = (String, String)>,
        files: &dyn Files,
    ) -> Self {
        let mut setup = Self { roots, named: Arc::default() };
        setup.named = Session::new(&setup, variables).survey(files);
        setup
    }

    /// A set-up that names no other file.
    pub fn from_text(name: &str, text: &str) -> Self {
        let root = SourceFile { name: name.into(), text: text.into() };
        Self { roots: vec![root], named: Arc::default() }
    }
}

/// A statement for the server.
#[derive(Clone, Debug)]
pub struct Step {
    pub statement: sql::Statement,
    pub position: Position,
    /// The rows of a `COPY ... FROM`, from the lines after it or from its file.
    pub rows: Option<Vec<CopyRow>>,
    /// Where each of those rows begins.
    pub row_positions: Vec<Position>,
    /// `\gset`'s prefix. The statement must return one row; pass each column to
    /// [`Session::set_variable`] under the prefix and the column's name before the next step.
    pub capture: Option<String>,
    /// The text that psql would send. Statements that `\;` joins share one, which the last has.
    pub message: Option<String>,
}
