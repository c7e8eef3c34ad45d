//! One meta-command of a pgbench script.

use super::{Action, Capture, Expr, Function, expr_parser};
use crate::Refusal;
use crate::meta_faults::no_shell;
use crate::sql::lexer::variable_name_length;
use crate::text::leading_name;

/// Each command, with how it is written.
const USAGES: &[(&str, &str)] = &[
    ("set", "\\set NAME EXPRESSION"),
    ("setrandom", "\\setrandom NAME MIN MAX [uniform | gaussian N | exponential N]"),
    ("sleep", "\\sleep INTEGER|:VARIABLE [us|ms|s]"),
    ("if", "\\if EXPRESSION"),
    ("elif", "\\elif EXPRESSION"),
    ("else", "\\else"),
    ("endif", "\\endif"),
    ("gset", "\\gset [PREFIX]"),
    ("aset", "\\aset [PREFIX]"),
    ("startpipeline", "\\startpipeline"),
    ("syncpipeline", "\\syncpipeline"),
    ("endpipeline", "\\endpipeline"),
];

pub(super) enum Meta {
    Action(Action),
    If(Expr),
    Elif(Expr),
    Else,
    EndIf,
    Capture(Capture),
}

/// Reads a command, given without its backslash and with continued lines joined.
pub(super) fn parse(line: &str) -> Result<Meta, Refusal> {
    // `5 --3` is 8, so `--` starts a comment only where it cannot be arithmetic.
    let comment = [line.find("--"), line.find("/*")].into_iter().flatten().min();
    parse_bare(line).or_else(|refusal| match parse_bare(&line[..comment.ok_or(refusal)?])? {
        // 9.5 ignores what follows the unit.
        sleep @ Meta::Action(Action::Sleep { .. }) => Ok(sleep),
        _ => Err(Refusal::new("a meta-command takes no comment", "move it to a line of its own")),
    })
}

fn parse_bare(line: &str) -> Result<Meta, Refusal> {
    let name = leading_name(line).to_ascii_lowercase();
    let rest = line[name.len()..].trim();
    if matches!(name.as_str(), "shell" | "setshell") || line.starts_with('!') {
        return Err(no_shell());
    }
    let Some((_, usage)) = USAGES.iter().find(|(known, _)| *known == name) else {
        let names = USAGES.iter().map(|(known, _)| format!("\\{known}"));
        return Err(Refusal::unknown("pgbench meta-command", &format!("\\{name}"), names));
    };
    let misuse = || Refusal::new(format!("wrong arguments for \\{name}"), format!("write {usage}"));
    let is_name = |word: &str| variable_name_length(word) == word.len();
    let words: Vec<&str> = rest.split_whitespace().collect();
    Ok(match (name.as_str(), &words[..]) {
        ("set", [variable, _, ..]) if is_name(variable) => {
            set(variable, expr_parser::parse(&rest[variable.len()..])?)
        }
        ("setrandom", [variable, arguments @ ..]) if is_name(variable) => {
            set(variable, old_random(arguments).ok_or_else(misuse)?)
        }
        ("sleep", _) => Meta::Action(sleep(&words).ok_or_else(misuse)?),
        ("if", [_, ..]) => Meta::If(expr_parser::parse(rest)?),
        ("elif", [_, ..]) => Meta::Elif(expr_parser::parse(rest)?),
        ("else", []) => Meta::Else,
        ("endif", []) => Meta::EndIf,
        ("gset" | "aset", _) if is_name(rest) => {
            Meta::Capture(Capture { prefix: rest.to_owned(), every_statement: name == "aset" })
        }
        ("startpipeline", []) => Meta::Action(Action::StartPipeline),
        ("syncpipeline", []) => Meta::Action(Action::SyncPipeline),
        ("endpipeline", []) => Meta::Action(Action::EndPipeline),
        _ => return Err(misuse()),
    })
}

fn set(variable: &str, value: Expr) -> Meta {
    Meta::Action(Action::Set { variable: variable.to_owned(), value })
}

/// The call that replaced `\setrandom` in release 9.6.
fn old_random(words: &[&str]) -> Option<Expr> {
    let [min, max, distribution @ ..] = words else { return None };
    let name = distribution.first().map_or("uniform".to_owned(), |name| name.to_ascii_lowercase());
    let (function, words) = match (name.as_str(), distribution) {
        ("uniform", [] | [_]) => (Function::Random, vec![min, max]),
        ("gaussian", [_, parameter]) => (Function::RandomGaussian, vec![min, max, parameter]),
        ("exponential", [_, parameter]) => (Function::RandomExponential, vec![min, max, parameter]),
        _ => return None,
    };
    let arguments = words.into_iter().map(|word| expr_parser::parse(word).ok());
    Some(Expr::Call(function, arguments.collect::<Option<_>>()?))
}

fn sleep(words: &[&str]) -> Option<Action> {
    let (amount, unit) = match *words {
        [amount, unit] => (amount, unit),
        [variable] if variable.starts_with(':') => (variable, ""),
        [joined] => joined.split_at(joined.trim_end_matches(char::is_alphabetic).len()),
        _ => return None,
    };
    let unit_micros = match unit.to_ascii_lowercase().as_str() {
        "us" => 1,
        "ms" => 1_000,
        "s" | "" => 1_000_000,
        _ => return None,
    };
    let amount = expr_parser::parse(amount).ok()?;
    matches!(amount, Expr::Int(_) | Expr::Variable(_))
        .then_some(Action::Sleep { amount, unit_micros })
}
