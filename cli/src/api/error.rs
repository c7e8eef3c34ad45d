//! What goes wrong.

use std::fmt;

use pgsim_models::Failure;

/// Why there is no result. It displays as the message that the command line would print.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input was refused: exit status 2 on the command line.
    Refused,
    /// The run failed: exit status 1.
    Failed,
}

impl Error {
    pub(crate) fn of(failure: impl Into<Failure>) -> Self {
        match failure.into() {
            Failure::Refused(why) => Self { kind: ErrorKind::Refused, message: why.to_string() },
            Failure::Failed(message) => Self { kind: ErrorKind::Failed, message },
        }
    }

    /// Whether the input or the run was at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
