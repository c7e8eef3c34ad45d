//! Set-up files, interpreted as psql would, one statement at a time.
#![allow(unused_variables)]

use std::sync::Arc;

use crate::{Position, Refusal, sql};

/// The `--setup` files and all that they include, already read. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Setup {}

/// A statement for the server.
#[derive(Clone, Debug)]
pub struct Step {
    pub statement: sql::Statement,
    pub position: Position,
    /// The rows of a `COPY ... FROM`, from the lines after it or from its file.
    pub rows: Option<Vec<CopyRow>>,
    /// `\gset`'s prefix. The statement must return one row; pass each column to
    /// [`Session::set_variable`] under the prefix and the column's name before the next step.
    pub capture: Option<String>,
}

/// The fields of one copied row, as text; `None` is NULL.
pub type CopyRow = Vec<Option<Arc<str>>>;

/// A psql session part of the way through a [`Setup`].
#[derive(Debug)]
pub struct Session {}

impl Session {
    /// `variables` are names and values, as `psql -v` would give them.
    pub fn new(setup: &Setup, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        todo!()
    }
    /// Runs meta-commands up to the next statement. `None` is the end of the set-up.
    pub fn next_step(&mut self) -> Result<Option<Step>, Refusal> {
        todo!()
    }
    /// Sets a variable, or unsets it, as `\gset` does for a NULL.
    pub fn set_variable(&mut self, name: &str, value: Option<&str>) {
        todo!()
    }
    /// What has been accepted without effect so far.
    pub fn notes(&self) -> &[String] {
        todo!()
    }
}
