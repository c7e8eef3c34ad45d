//! psql's `\if`, `\elif`, `\else` and `\endif`.

use super::Session;
use super::input::Origin;
use crate::meta_faults::{after_else, no_open_if};
use crate::text::parse_bool;
use crate::{Position, Refusal};

/// An open `\if`.
#[derive(Debug)]
pub(super) struct Conditional {
    pub position: Position,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
    has_else: bool,
}

impl Session {
    pub(super) fn is_active(&self) -> bool {
        self.conditionals.last().is_none_or(|conditional| conditional.is_active)
    }

    pub(super) fn conditional(
        &mut self,
        name: &str,
        value: &str,
        position: &Position,
    ) -> Result<(), Refusal> {
        if name == "if" {
            let (position, is_settled) = (position.clone(), !self.is_active());
            self.conditionals.push(Conditional {
                position,
                is_active: false,
                is_settled,
                has_else: false,
            });
        }
        let outside = match self.input.file().map(|file| &file.origin) {
            Some(Origin::File { open_ifs }) => *open_ifs,
            _ => 0,
        };
        let open = self.conditionals.iter_mut().skip(outside).next_back().ok_or_else(no_open_if)?;
        if name == "endif" {
            self.conditionals.pop();
            return Ok(());
        }
        if std::mem::replace(&mut open.has_else, name == "else") {
            return Err(after_else());
        }
        open.is_active = !open.is_settled && (open.has_else || truth(value)?);
        open.is_settled |= open.is_active;
        Ok(())
    }
}

fn truth(value: &str) -> Result<bool, Refusal> {
    parse_bool(value).ok_or_else(|| {
        let remedy = "psql's \\if takes one boolean; work one out with SELECT ... AS name \\gset";
        Refusal::new(format!("\"{value}\" is neither true nor false"), remedy)
    })
}
