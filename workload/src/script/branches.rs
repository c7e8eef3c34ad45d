//! Turns `\if` chains into jumps.
//!
//! ```text
//! \if a       0 Branch a, otherwise 3
//!   x         1 x
//!             2 Jump 7
//! \elif b     3 Branch b, otherwise 6
//!   y         4 y
//! \else       5 Jump 7
//!   z         6 z
//! \endif      7 Jump 8
//! ```

use std::sync::Arc;

use super::meta::Meta;
use super::{Action, Command};
use crate::meta_faults::{after_else, endless_if, no_open_if, no_query};
use crate::{Position, Refusal};

/// A list of commands whose jumps are filled in as their targets appear.
#[derive(Default)]
pub(super) struct Assembler {
    commands: Vec<Command>,
    /// The chains that are open, outermost first.
    chains: Vec<Chain>,
}

struct Chain {
    position: Position,
    /// The last test, which does not know yet where to go when it fails. `None` after `\else`.
    test: Option<usize>,
    /// The jumps to `\endif`.
    exits: Vec<usize>,
}

impl Assembler {
    pub fn push(&mut self, command: Command) {
        self.commands.push(command);
    }

    pub fn push_meta(
        &mut self,
        meta: Meta,
        position: &Position,
        text: &str,
    ) -> Result<(), Refusal> {
        let command = |action, text: &str| Command {
            action,
            position: position.clone(),
            text: Arc::from(text),
        };
        let jump = |target, text| command(Action::Jump { target }, text);
        let branch = |condition| command(Action::Branch { condition, otherwise: 0 }, text);
        let next = self.commands.len();
        match meta {
            Meta::Action(action) => self.push(command(action, text)),
            Meta::If(condition) => {
                let position = position.clone();
                self.chains.push(Chain { position, test: Some(next), exits: Vec::new() });
                self.push(branch(condition));
            }
            Meta::Elif(condition) => {
                self.end_branch(jump(0, ""), Some(next + 1))?;
                self.push(branch(condition));
            }
            Meta::Else => self.end_branch(jump(0, text), None)?,
            Meta::EndIf => {
                let chain = self.chains.pop().ok_or_else(no_open_if)?;
                chain.exits.into_iter().chain(chain.test).for_each(|from| self.aim(from, next));
                self.push(jump(next + 1, text));
            }
            Meta::Capture(capture) => match self.commands.last_mut().map(|last| &mut last.action) {
                Some(Action::Sql(query)) if query.capture.is_none() => {
                    query.capture = Some(capture)
                }
                Some(Action::StandIn { .. }) => {
                    let message = "a statement that a pgsim comment replaces returns no row";
                    return Err(Refusal::new(message, "give the variables values with \\set"));
                }
                _ => return Err(no_query()),
            },
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Command>, Refusal> {
        match self.chains.last() {
            Some(open) => Err(endless_if(&open.position)),
            None => Ok(self.commands),
        }
    }

    /// Ends a branch with `exit`, and sends the failure of its test to what comes next.
    fn end_branch(&mut self, exit: Command, next_test: Option<usize>) -> Result<(), Refusal> {
        let chain = self.chains.last_mut().ok_or_else(no_open_if)?;
        let test = std::mem::replace(&mut chain.test, next_test).ok_or_else(after_else)?;
        chain.exits.push(self.commands.len());
        self.push(exit);
        self.aim(test, self.commands.len());
        Ok(())
    }

    fn aim(&mut self, from: usize, to: usize) {
        if let Action::Branch { otherwise: target, .. } | Action::Jump { target } =
            &mut self.commands[from].action
        {
            *target = to;
        }
    }
}
