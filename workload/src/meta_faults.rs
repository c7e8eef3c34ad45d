//! The mistakes with meta-commands that pgbench scripts and psql files have in common.

use crate::{Position, Refusal};

pub(crate) fn endless_if(position: &Position) -> Refusal {
    Refusal::new("this \\if never ends", "add \\endif").at(position)
}

pub(crate) fn no_open_if() -> Refusal {
    Refusal::new("no \\if is open here", "add the \\if, or remove this line")
}

pub(crate) fn after_else() -> Refusal {
    Refusal::new("this comes after the chain's \\else", "make \\else the last branch")
}

pub(crate) fn no_query() -> Refusal {
    Refusal::new("no query comes before this", "put it right after one")
}

pub(crate) fn no_shell() -> Refusal {
    let remedy = "remove it; give values with -D NAME=VALUE, and in a script wait with \\sleep";
    Refusal::new("pgsim never runs shell commands", remedy)
}
