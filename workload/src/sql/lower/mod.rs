//! `sqlparser`'s tree to ours.
//!
//! Other systems' clauses never get this far, because `tokens` withholds their keywords.

mod call;
mod change;
mod expr;
mod literal;
mod naming;
mod query;
mod types;

pub(super) use types::data_type;

use sqlparser::ast as sp;

use super::{Name, Parsed, Placeholders, limits};
use crate::Refusal;

/// How deep a tree may be, where a link in a chain of operators counts 1.
const DEPTH: usize = 500;
/// What a level counts if lowering it recurses.
const RECURSION: usize = 5;

/// Where in a statement the node being lowered is.
#[derive(Clone, Copy)]
pub(super) struct Lower {
    placeholders: Placeholders,
    depth: usize,
    /// Inside a value that is written out twice, as `BETWEEN`'s is.
    repeated: bool,
}

impl Lower {
    pub fn new(placeholders: Placeholders) -> Self {
        Self { placeholders, depth: 0, repeated: false }
    }

    fn deeper(self, levels: usize) -> Parsed<Self> {
        let depth = self.depth + levels;
        if depth > DEPTH { Err(limits::too_deep()) } else { Ok(Self { depth, ..self }) }
    }
}

/// A name from its dotted parts. A database's name before the schema is dropped.
pub(super) fn name_of(mut parts: Vec<String>) -> Parsed<Name> {
    match (parts.pop(), parts.pop(), parts.len()) {
        (Some(name), schema, 0 | 1) => Ok(Name { schema, name }),
        _ => Err(Refusal::new("a name has the wrong number of parts", "write SCHEMA.NAME or NAME")),
    }
}

fn parts(name: &sp::ObjectName) -> Vec<String> {
    name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect()
}

fn name(name: &sp::ObjectName) -> Parsed<Name> {
    name_of(parts(name))
}

fn bare_name(object: &sp::ObjectName) -> Parsed<String> {
    Ok(name(object)?.name)
}

fn each<'a, A: 'a, B>(
    items: impl IntoIterator<Item = &'a A>,
    lower: impl FnMut(&'a A) -> Parsed<B>,
) -> Parsed<Vec<B>> {
    items.into_iter().map(lower).collect()
}
