//! pgbench scripts, as flat lists of commands in which `\if` chains have become jumps.

mod branches;
mod builtin;
mod expr;
mod expr_parser;
mod meta;
mod reader;
mod sending;

use std::sync::Arc;

pub(crate) use builtin::Builtin;
pub use expr::{Expr, Function};

use crate::{Position, sql};

/// One script of a run.
#[derive(Clone, Debug)]
pub struct Script {
    /// What the report calls it: a file's name, or `<builtin: select only>`.
    pub name: String,
    /// A built-in script learns `:scale` from [`crate::init::SCALE_QUERY`].
    pub is_builtin: bool,
    /// How often it is chosen beside the others. It may be 0, but not for every script.
    pub weight: u32,
    pub commands: Vec<Command>,
    /// Every variable that a command sets with `\set` or may read, sorted. The names that `\gset`
    /// sets depend on the query's columns; those that the script reads are among these.
    pub variables: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub action: Action,
    pub position: Position,
    /// The first line, as `-r` shows it. Empty for a jump that the user did not write.
    pub text: Arc<str>,
}

/// Targets index [`Script::commands`]. They lie ahead, and may be one past the last command.
#[derive(Clone, Debug)]
pub enum Action {
    /// One round trip to the server.
    Sql(Query),
    /// A round trip whose statement is replaced by this much of the server's CPU time.
    StandIn {
        cpu_nanos: u64,
    },
    /// `\set` and `\setrandom`.
    Set {
        variable: String,
        value: Expr,
    },
    /// `\sleep`, for `amount` times `unit_micros`.
    Sleep {
        amount: Expr,
        unit_micros: u32,
    },
    /// `\if` and `\elif`: goes on when the condition holds, and to `otherwise` when not.
    Branch {
        condition: Expr,
        otherwise: usize,
    },
    /// The end of a branch, `\else` and `\endif`.
    Jump {
        target: usize,
    },
    StartPipeline,
    SyncPipeline,
    EndPipeline,
}

#[derive(Clone, Debug)]
pub struct Query {
    /// One statement, or several that `\;` joined into one message.
    pub statements: Vec<sql::Statement>,
    /// The text that is sent, with its `:variables` still in it.
    pub sql: Arc<str>,
    pub capture: Option<Capture>,
}

/// Stores a result's columns in the variables named by `prefix` and each column's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capture {
    pub prefix: String,
    /// `\aset`: every statement's last row, if it has one. Otherwise `\gset`: the last
    /// statement's only row, and any other number of rows is an error.
    pub every_statement: bool,
}
