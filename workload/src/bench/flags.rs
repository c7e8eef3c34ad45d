//! The flags of `bench`, and arguments cut into flags as `getopt_long` cuts them.

use std::str::FromStr;

use crate::{Position, Refusal};

/// A flag, known by its long name.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Flag {
    pub long: &'static str,
    short: Option<char>,
    takes_value: bool,
}

const fn switch(long: &'static str, short: Option<char>) -> Flag {
    Flag { long, short, takes_value: false }
}

const fn valued(long: &'static str, short: Option<char>) -> Flag {
    Flag { long, short, takes_value: true }
}

const OURS: &[Flag] = &[
    valued("age", None),
    valued("conf", None),
    valued("deadlocks", None),
    switch("explain", None),
    valued("hardware", None),
    switch("help", Some('?')),
    valued("init", None),
    switch("json", None),
    valued("postgres", None),
    valued("set", None),
    valued("setup", None),
    valued("trace", None),
    valued("trace-for", None),
    valued("trace-from", None),
    switch("version", Some('V')),
    valued("warmup", None),
];

/// Those of every release from 9.5 to 18.
const PGBENCH: &[Flag] = &[
    valued("aggregate-interval", None),
    valued("builtin", Some('b')),
    valued("client", Some('c')),
    switch("connect", Some('C')),
    valued("dbname", Some('d')),
    switch("debug", None),
    valued("define", Some('D')),
    switch("exit-on-abort", None),
    switch("failures-detailed", None),
    valued("file", Some('f')),
    valued("fillfactor", Some('F')),
    switch("foreign-keys", None),
    valued("host", Some('h')),
    valued("index-tablespace", None),
    valued("init-steps", Some('I')),
    switch("initialize", Some('i')),
    valued("jobs", Some('j')),
    valued("latency-limit", Some('L')),
    switch("log", Some('l')),
    valued("log-prefix", None),
    valued("max-tries", None),
    switch("no-vacuum", Some('n')),
    valued("partition-method", None),
    valued("partitions", None),
    valued("port", Some('p')),
    valued("progress", Some('P')),
    switch("progress-timestamp", None),
    valued("protocol", Some('M')),
    switch("quiet", Some('q')),
    valued("random-seed", None),
    valued("rate", Some('R')),
    switch("report-per-command", Some('r')),
    valued("sampling-rate", None),
    valued("scale", Some('s')),
    switch("select-only", Some('S')),
    valued("show-script", None),
    switch("skip-some-updates", Some('N')),
    valued("tablespace", None),
    valued("time", Some('T')),
    valued("transactions", Some('t')),
    switch("unlogged-tables", None),
    valued("username", Some('U')),
    switch("vacuum-all", Some('v')),
    switch("verbose-errors", None),
];

/// What `--report-per-command` was called before release 15.
const OLD_REPORT_NAME: &str = "report-latencies";

/// One use of a flag. A bare argument counts as `--dbname`.
#[derive(Debug)]
pub(super) struct Given {
    /// The flag's full long name.
    pub name: &'static str,
    /// Empty for a switch.
    pub value: String,
    /// The flag as the user spelled it.
    pub position: Position,
}

impl Given {
    pub fn refuse(&self, message: impl Into<String>, remedy: impl Into<String>) -> Refusal {
        Refusal::new(message, remedy).at(&self.position)
    }

    /// The value as a number, which `is_valid` must accept.
    pub fn number<T: FromStr>(
        &self,
        is_valid: impl Fn(&T) -> bool,
        remedy: &str,
    ) -> Result<T, Refusal> {
        let number = self.value.trim().parse().ok().filter(is_valid);
        number.ok_or_else(|| self.refuse(format!("\"{}\" is not valid here", self.value), remedy))
    }
}

/// The use of a flag that counts.
pub(super) fn last<'a>(given: &'a [Given], name: &str) -> Option<&'a Given> {
    given.iter().rfind(|flag| flag.name == name)
}

/// What `-d` means: it was `--debug` until release 17 gave it to `--dbname`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DashD {
    Debug,
    Database,
}

pub(super) fn parse(args: &[String], dash_d: DashD) -> Result<Vec<Given>, Refusal> {
    let mut parser = Parser { args, dash_d, given: Vec::new(), has_operand: false };
    while let Some(arg) = parser.next() {
        if arg == "--" {
            while let Some(operand) = parser.next() {
                parser.operand(operand)?;
            }
        } else if let Some(long) = arg.strip_prefix("--") {
            parser.long(long)?;
        } else if let Some(letters) = arg.strip_prefix('-').filter(|rest| !rest.is_empty()) {
            parser.bundle(letters)?;
        } else {
            parser.operand(arg)?;
        }
    }
    Ok(parser.given)
}

struct Parser<'a> {
    args: &'a [String],
    dash_d: DashD,
    given: Vec<Given>,
    has_operand: bool,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.args.split_off_first().map(String::as_str)
    }

    fn push(&mut self, name: &'static str, spelling: &str, value: &str) {
        let position = Position::new(spelling, 0);
        self.given.push(Given { name, value: value.to_owned(), position });
    }

    fn operand(&mut self, arg: &str) -> Result<(), Refusal> {
        if arg.starts_with(['\u{2013}', '\u{2014}', '\u{2212}']) {
            let message = format!("\"{arg}\" starts with a typographic dash");
            return Err(Refusal::new(message, "type the flag again, with - or --"));
        }
        if arg.to_ascii_lowercase().ends_with(".sql") {
            let message = format!("\"{arg}\" stands where a database's name would");
            return Err(Refusal::new(
                message,
                "put -f before a script, or --setup before a set-up",
            ));
        }
        if std::mem::replace(&mut self.has_operand, true) {
            let remedy = "only a database's name may stand alone; quote a value that has spaces";
            return Err(Refusal::new(format!("unexpected argument \"{arg}\""), remedy));
        }
        self.push("dbname", "the database's name", arg);
        Ok(())
    }

    fn long(&mut self, text: &'a str) -> Result<(), Refusal> {
        let (name, attached) = text.split_once('=').map_or((text, None), |(n, v)| (n, Some(v)));
        let flag = find_long(name)?;
        let spelling = format!("--{}", flag.long);
        if attached.is_some() && !flag.takes_value {
            let remedy = format!("write {spelling} alone, or leave it out");
            return Err(Refusal::new(format!("{spelling} takes no value"), remedy));
        }
        self.finish(flag, &spelling, attached)
    }

    /// Reads `-nrc4`: switches, up to the first flag that takes the rest as its value.
    fn bundle(&mut self, letters: &'a str) -> Result<(), Refusal> {
        for (at, letter) in letters.char_indices() {
            let attached = Some(&letters[at + letter.len_utf8()..]).filter(|rest| !rest.is_empty());
            let has_value =
                attached.is_some() || self.args.first().is_some_and(|next| !next.starts_with('-'));
            if letter == 'd' && (self.dash_d == DashD::Debug || !has_value) {
                self.push("debug", "-d", "");
                continue;
            }
            let flag = find_short(letter, letters)?;
            if flag.takes_value {
                return self.finish(flag, &format!("-{letter}"), attached);
            }
            self.push(flag.long, &format!("-{letter}"), "");
        }
        Ok(())
    }

    fn finish(
        &mut self,
        flag: &Flag,
        spelling: &str,
        attached: Option<&'a str>,
    ) -> Result<(), Refusal> {
        let value = if flag.takes_value { attached.or_else(|| self.next()) } else { Some("") };
        let value = value.ok_or_else(|| {
            Refusal::new(format!("{spelling} needs a value"), "see pgsim bench --help")
        })?;
        self.push(flag.long, spelling, value);
        Ok(())
    }
}

fn all() -> impl Iterator<Item = &'static Flag> {
    OURS.iter().chain(PGBENCH)
}

/// An exact name wins; then an abbreviation of one of pgbench's, and then of one of ours.
fn find_long(name: &str) -> Result<&'static Flag, Refusal> {
    let is_old_name = name.len() > 1 && OLD_REPORT_NAME.starts_with(name);
    let exact = if is_old_name { "report-per-command" } else { name };
    if let Some(flag) = all().find(|flag| flag.long == exact) {
        return Ok(flag);
    }
    for flags in [PGBENCH, OURS] {
        let matches: Vec<_> = flags.iter().filter(|flag| flag.long.starts_with(name)).collect();
        match matches[..] {
            [] => {}
            [flag] => return Ok(flag),
            _ => {
                let names: Vec<_> = matches.iter().map(|flag| format!("--{}", flag.long)).collect();
                let remedy = format!("write one of {}", names.join(", "));
                return Err(Refusal::new(format!("the flag \"--{name}\" is ambiguous"), remedy));
            }
        }
    }
    let names = all().map(|flag| format!("--{}", flag.long));
    let mut refusal = Refusal::unknown("flag", &format!("--{name}"), names);
    if name == "seed" {
        refusal.remedy = "the nearest valid name is \"--random-seed\"".to_owned();
    }
    Err(refusal)
}

fn find_short(letter: char, bundle: &str) -> Result<&'static Flag, Refusal> {
    all().find(|flag| flag.short == Some(letter)).ok_or_else(|| {
        let shorts = all().filter_map(|flag| flag.short).map(|short| format!("-{short}"));
        let longs = all().map(|flag| format!("--{}", flag.long));
        // A long name after one dash is a likelier slip than one wrong letter among many.
        let is_word = bundle.len() > 3;
        let spelling = if is_word { format!("-{bundle}") } else { format!("-{letter}") };
        let names: Vec<_> = if is_word { longs.collect() } else { shorts.collect() };
        Refusal::unknown("flag", &spelling, names)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_text_names_every_flag() {
        for flag in all() {
            let long = format!("--{}", flag.long);
            let both = flag.short.map_or(long.clone(), |short| format!("-{short}, {long}"));
            assert!(crate::bench::HELP.contains(&both), "{both}");
        }
    }
}
