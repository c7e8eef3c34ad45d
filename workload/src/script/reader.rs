//! Cuts a pgbench script into SQL commands and meta-commands.

use std::collections::BTreeSet;

use super::branches::Assembler;
use super::sending::variables_in;
use super::{Action, Command, Query, Script, meta};
use crate::sql::lexer::{LexemeKind, lexemes, statement_end};
use crate::sql::{self, Placeholders};
use crate::stand_in::{StandIn, misplaced};
use crate::text::{count_lines, excerpt, note_once};
use crate::{Position, Refusal, SourceFile};

impl Script {
    /// Reads a script, and adds to `notes` whatever in it is approximated.
    pub fn read(file: &SourceFile, weight: u32, notes: &mut Vec<String>) -> Result<Self, Refusal> {
        let assembler = Assembler::default();
        let mut reader = Reader {
            file,
            offset: 0,
            line: 1,
            old_commands_end: 0,
            stand_in: None,
            assembler,
            notes,
        };
        while reader.skip_blanks()? {
            let position = reader.position();
            let read = if reader.rest().starts_with('\\') { Reader::meta } else { Reader::sql };
            read(&mut reader).map_err(|refusal| refusal.at(&position))?;
        }
        if let Some(unused) = reader.stand_in {
            return Err(misplaced(&unused.position));
        }
        let commands = reader.assembler.finish()?;
        if commands.is_empty() {
            let refusal = Refusal::new("the script has no commands", "write at least one");
            return Err(refusal.at(&file.position(0)));
        }
        let variables: BTreeSet<&str> = commands.iter().flat_map(variables).collect();
        let variables = variables.into_iter().map(str::to_owned).collect();
        Ok(Self { name: file.name.to_string(), is_builtin: false, weight, commands, variables })
    }
}

struct Reader<'a> {
    file: &'a SourceFile,
    offset: usize,
    line: u32,
    /// Where the latest run of lines ends that are each a command without a semicolon.
    old_commands_end: usize,
    /// A comment that waits for its statement.
    stand_in: Option<StandIn>,
    assembler: Assembler,
    notes: &'a mut Vec<String>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.file.text[self.offset..]
    }

    fn position(&self) -> Position {
        self.file.position(self.line)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.offset += length;
        self.line += count_lines(taken);
        taken
    }

    /// Moves to the next command, and says whether there is one.
    fn skip_blanks(&mut self) -> Result<bool, Refusal> {
        for lexeme in lexemes(self.rest()) {
            if !lexeme.is_blank() && lexeme.kind != LexemeKind::Semicolon {
                return Ok(true);
            }
            let before = &self.file.text[..self.offset];
            if let Some(stand_in) = StandIn::read(&lexeme, before, &self.position())?
                && let Some(earlier) = self.stand_in.replace(stand_in)
            {
                return Err(misplaced(&earlier.position));
            }
            self.take(lexeme.text.len());
        }
        Ok(false)
    }

    fn meta(&mut self) -> Result<(), Refusal> {
        let (position, rest) = (self.position(), self.rest());
        let mut line_ends = rest.match_indices('\n').map(|(at, _)| at);
        let end = line_ends.find(|&at| !rest[..at].trim_end_matches([' ', '\t']).ends_with('\\'));
        let lines = self.take(end.unwrap_or(rest.len()))[1..].lines();
        let lines: Vec<&str> =
            lines.map(|line| line.trim().trim_end_matches('\\').trim_end()).collect();
        let line = lines.join(" ");
        self.assembler.push_meta(meta::parse(&line)?, &position, &format!("\\{line}"))
    }

    fn sql(&mut self) -> Result<(), Refusal> {
        let (position, rest) = (self.position(), self.rest());
        // Looking for a semicolon again at each line of a run without any would be quadratic.
        let is_in_run = self.offset < self.old_commands_end;
        let next_in_run = is_in_run.then(|| &rest[..self.old_commands_end - self.offset]);
        let next_in_run = next_in_run.and_then(|run| first_of_old_commands(run, &position));
        let length = next_in_run.map_or_else(|| self.measure_command(), str::len);
        self.refuse_inner_stand_in(length)?;
        let text = self.take(length).trim_end();
        let action = match self.stand_in.take() {
            Some(StandIn { cpu_nanos, .. }) => {
                let replaced = excerpt(text);
                self.notes.push(format!("{position}: CPU time alone stands in for {replaced}"));
                Action::StandIn { cpu_nanos }
            }
            None => {
                let sql = unescape(text);
                let statements = sql::parse(&sql, &position, Placeholders::Pgbench)?;
                Action::Sql(Query { statements, sql: sql.into(), capture: None })
            }
        };
        let text = text.lines().next().unwrap_or_default().trim_end().into();
        self.assembler.push(Command { action, position, text });
        Ok(())
    }

    /// The length of the SQL command that comes next.
    fn measure_command(&mut self) -> usize {
        let position = self.position();
        let (length, is_terminated) = command_length(self.rest());
        let text = &self.rest()[..length];
        let is_sql = || sql::parse(&unescape(text), &position, Placeholders::Pgbench).is_ok();
        let first_line = first_of_old_commands(text, &position)
            .filter(|_| !(is_terminated && (self.stand_in.is_some() || is_sql())));
        let Some(first_line) = first_line else { return length };
        let note = format!("{}: each line is read as a command, as in 9.5", self.file.name);
        note_once(self.notes, note);
        self.old_commands_end = self.offset + length;
        first_line.len()
    }

    fn refuse_inner_stand_in(&self, length: usize) -> Result<(), Refusal> {
        let mut position = self.position();
        for lexeme in lexemes(&self.rest()[..length]) {
            if StandIn::read(&lexeme, "", &position)?.is_some() {
                return Err(misplaced(&position));
            }
            position.line += count_lines(lexeme.text);
        }
        Ok(())
    }
}

/// The length of the SQL command that starts `text`, and whether a semicolon ends it.
fn command_length(text: &str) -> (usize, bool) {
    let mut start = 0;
    while let Some(end) = statement_end(&text[start..]) {
        match &text.as_bytes()[start + end.offset..] {
            [b';', ..] => return (start + end.end(), true),
            [b'\\', b';' | b':', ..] => start += end.end() + 1,
            _ => return (start + end.offset, false),
        }
    }
    (text.len(), false)
}

/// Turns `\;` and `\:`, the only backslashes outside a command's quotes, into what is sent.
fn unescape(text: &str) -> String {
    lexemes(text).filter(|it| it.kind != LexemeKind::Backslash).map(|it| it.text).collect()
}

/// The first line of `text`, if it and the next are each a statement. Until 9.6, a command ended
/// with its line and needed no semicolon.
fn first_of_old_commands<'a>(text: &'a str, position: &Position) -> Option<&'a str> {
    let mut lines = text.lines().filter(|line| lexemes(line).any(|it| !it.is_blank()));
    let (first, second) = (lines.next()?, lines.next()?);
    let is_statement = |line| sql::parse(line, position, Placeholders::Pgbench).is_ok();
    (is_statement(first) && is_statement(second)).then_some(first)
}

fn variables(command: &Command) -> Vec<&str> {
    match &command.action {
        Action::Set { variable, value } => [vec![variable.as_str()], value.variables()].concat(),
        Action::Sleep { amount: expr, .. } | Action::Branch { condition: expr, .. } => {
            expr.variables()
        }
        Action::Sql(query) => variables_in(&query.sql).collect(),
        _ => Vec::new(),
    }
}
