//! The statements pgsim understands, as plain owned data.
//!
//! The tree is normalised so that its readers meet each idea in one form:
//!
//! - Unquoted identifiers are folded to lower case, and all are cut to 63 bytes.
//! - Parentheses leave no node, and special syntax becomes a call or a cast (see [`Expr`]).
//! - A constraint written on a column is listed with the table's constraints.
//! - Nothing is resolved: whether a table, column or function exists is for the model to say.

mod expr;
mod query;
mod schema;
mod statement;
mod types;

pub use expr::*;
pub use query::*;
pub use schema::*;
pub use statement::*;
pub use types::*;

use std::fmt;

/// The name of a table, index, sequence or type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub schema: Option<String>,
    pub name: String,
}

impl Name {
    /// A name without a schema.
    pub fn bare(name: impl Into<String>) -> Self {
        Self { schema: None, name: name.into() }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.name),
            None => write!(f, "{}", self.name),
        }
    }
}
