//! psql's meta-commands.

use super::arguments::{self, Arguments};
use super::input::Origin;
use super::session::{Pass, Query};
use super::{Session, copy};
use crate::files::beside;
use crate::meta_faults::{no_query, no_shell};
use crate::text::{is_name_char, leading_name, parse_bool};
use crate::{Position, Refusal};

/// Commands that [`Session::run`] carries out, to offer in place of one that is unknown.
const EFFECTIVE: &str =
    "set unset if elif else endif i ir include include_relative g gset copy quit";
/// Commands that only print, or change how psql prints. So does each that starts with `d`.
const DISPLAY: &str = "? a C conninfo copyright echo encoding errverbose f h H help html l list lo_list \
    o out p print pset qecho s sf sv t T timing w warn write x z";
/// Commands whose argument is the rest of the line, whatever it holds.
const WHOLE_LINE: &str = "! copy ef ev h help sf sv";

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

fn is_display(name: &str) -> bool {
    name.starts_with('d') || is_among(name, DISPLAY)
}

/// A command's name, which is a word or one symbol, and its arguments. Letter case tells apart only
/// one-letter names.
fn split_name(line: &str) -> (String, &str) {
    let (name, rest) = line.split_at(leading_name(line).len().max(line.len().min(1)));
    let name = if name.len() > 1 { name.to_ascii_lowercase() } else { name.to_owned() };
    (name, rest)
}

impl Session {
    /// Reads and runs the command at whose backslash the input stands.
    pub(super) fn meta_command(
        &mut self,
        position: &Position,
        pass: Pass<'_>,
    ) -> Result<(), Refusal> {
        let is_active = self.is_active();
        let Some(frame) = self.input.frames.last_mut() else { return Ok(()) };
        let line = frame.rest_of_line().to_owned();
        let (name, rest) = split_name(&line[1..]);
        let arguments = if is_among(&name, WHOLE_LINE) {
            Ok(Arguments {
                words: vec![rest.to_owned()],
                length: rest.len(),
                has_backquotes: false,
            })
        } else {
            arguments::read(rest, &self.variables)
        };
        frame.advance(line.len() - arguments.as_ref().map_or(0, |it| rest.len() - it.length));

        let is_conditional = is_among(&name, "if elif else endif");
        let words = match arguments {
            _ if !is_active && !is_conditional => return Ok(()),
            _ if is_display(&name) => Vec::new(),
            Ok(arguments) if arguments.has_backquotes && is_active => return Err(no_shell()),
            arguments => arguments?.words,
        };
        match pass {
            Pass::Survey(_) if is_conditional || is_among(&name, "q quit") => Ok(()),
            _ if is_conditional => self.conditional(&name, &words.join(" "), position),
            _ => self.run(&name, &words, position, pass),
        }
    }

    fn run(
        &mut self,
        name: &str,
        words: &[String],
        position: &Position,
        pass: Pass<'_>,
    ) -> Result<(), Refusal> {
        match (name, words) {
            ("set", [variable, value @ ..]) => self.set(variable, &value.concat(), position)?,
            ("unset", [variable, ..]) => self.set_variable(variable, None),
            ("i" | "include", [path, ..]) => self.include(path, pass)?,
            ("ir" | "include_relative", [path, ..]) => {
                self.include(&beside(&position.file, path), pass)?
            }
            ("unset" | "i" | "include" | "ir" | "include_relative", []) => {
                return Err(Refusal::new(
                    format!("\\{name} needs a name"),
                    "add it on the same line",
                ));
            }
            ("g" | "gx", _) if words.iter().any(|word| word.starts_with('|')) => {
                return Err(no_shell());
            }
            ("g" | "gx" | "crosstabview", _) => {
                if !words.is_empty() {
                    self.note(format!(
                        "the arguments of \\{name} have no effect: no result is shown"
                    ));
                }
                self.go(None, pass)?;
            }
            ("gset", _) => self.go(Some(words.first().cloned().unwrap_or_default()), pass)?,
            ("copy", [arguments]) => match copy::statement(arguments)? {
                Some(text) => self.send(&Query::new(text, position), None, pass)?,
                None => self
                    .note(format!("{position}: \\copy ... TO has no effect: no file is written")),
            },
            ("r" | "reset" | "gdesc", _) => self.query = Query::default(),
            ("q" | "quit", _) => self.quit(),
            ("\\", _) => {}
            // The nearest name to an unknown one is slow to find, and the survey would overlook it.
            _ if matches!(pass, Pass::Survey(_)) => {}
            _ => {
                let reason = reason_to_ignore(name)?;
                self.note(format!("psql's \\{name} has no effect: {reason}"));
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: &str, position: &Position) -> Result<(), Refusal> {
        if name.is_empty() || !name.chars().all(is_name_char) {
            let message = format!("\"{name}\" is not a variable's name");
            return Err(Refusal::new(message, "write \\set NAME VALUE, with no = between them"));
        }
        match (name, parse_bool(value)) {
            ("AUTOCOMMIT", Some(false)) => {
                let remedy = "remove it, and write BEGIN where each transaction starts";
                return Err(Refusal::new("AUTOCOMMIT cannot be turned off", remedy));
            }
            ("ON_ERROR_STOP", Some(false)) => {
                self.note(format!("{position}: a set-up stops at its first error all the same"));
            }
            _ => {}
        }
        if self.given.remove(name) && self.variables.get(name).is_some_and(|old| &**old != value) {
            self.note(format!(
                "{position}: \\set replaces the value given for :{name} in the set-up; \
                 to keep it, guard the line with \\if :{{?{name}}} \\else"
            ));
        }
        self.input.spend(value.len())?;
        self.set_variable(name, Some(value));
        Ok(())
    }

    fn include(&mut self, path: &str, pass: Pass<'_>) -> Result<(), Refusal> {
        if self.query.position.is_some() {
            return Err(Refusal::new("the statement above has not ended", "add its semicolon"));
        }
        // psql drops a semicolon that a habit of SQL leaves after the name.
        match self.open(path.trim_end_matches(';'), pass)? {
            // Working out a refusal that the survey would overlook is most of its time in a cycle.
            Some(_) if matches!(pass, Pass::Survey(_)) && self.input.is_full() => Ok(()),
            Some(file) => self.input.push_file(&file, self.conditionals.len()),
            None => Ok(()),
        }
    }

    /// Sends what is gathered, or else the previous statement again.
    fn go(&mut self, capture: Option<String>, pass: Pass<'_>) -> Result<(), Refusal> {
        if self.query.position.is_none() {
            self.query = std::mem::take(&mut self.previous);
        }
        if self.query.position.is_none() {
            return Err(no_query());
        }
        self.send_gathered(capture, pass)
    }

    /// Leaves the innermost file.
    fn quit(&mut self) {
        while let Some(frame) = self.input.frames.last_mut() {
            if let Origin::File { open_ifs } = frame.origin {
                frame.offset = frame.text.len();
                return self.conditionals.truncate(open_ifs);
            }
            self.input.frames.pop();
        }
    }
}

/// Why a command has no effect, or else why it is refused.
fn reason_to_ignore(name: &str) -> Result<&'static str, Refusal> {
    let refuse = |remedy| Err(Refusal::new(format!("pgsim cannot carry out \\{name}"), remedy));
    match name {
        "c" | "connect" | "password" => {
            Ok("there is one database, and one session runs the set-up")
        }
        "restrict" | "unrestrict" => Ok("no meta-command can reach outside the simulation"),
        "setenv" => Ok("no program is run"),
        _ if name == "set" || is_display(name) => Ok("nothing is shown"),
        "!" | "e" | "edit" | "ef" | "ev" => Err(no_shell()),
        "gexec" => refuse("write out the statements that the query would return"),
        "prompt" | "getenv" => refuse("give the variable a value with -D NAME=VALUE"),
        "cd" => refuse("give whole paths, or use \\ir"),
        "watch" | "bind" | "parse" => refuse("end the statement with a semicolon"),
        "." | "N" => {
            Err(Refusal::new("this is COPY data with no COPY", "check the statement above it"))
        }
        _ => {
            let known = EFFECTIVE.split(' ').chain(DISPLAY.split(' ')).map(|it| format!("\\{it}"));
            Err(Refusal::unknown("psql meta-command", &format!("\\{name}"), known))
        }
    }
}
