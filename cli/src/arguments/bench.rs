//! The flags of one run as clap's arguments, for completions and the man page.
//!
//! clap never parses them, since it cannot cut arguments as pgbench does. They are taken from
//! `bench --help`, which a test holds to the real parser's table.

use clap::{Arg, ArgAction, ValueHint};
use pgsim_workload::{BENCH_HELP, Release};

/// The headings over flags that go in the value of `--init`, and over those that clap does parse.
const INSIDE_INIT: &str = "Inside --init";
pub const SWEEP: &str = "A sweep in place of one run";

/// A flag's line of the help, with those that continue it.
struct Entry {
    heading: &'static str,
    /// As `-c, --client N`.
    usage: &'static str,
    meaning: String,
}

fn entries() -> Vec<Entry> {
    let (mut entries, mut heading) = (Vec::<Entry>::new(), "");
    for line in BENCH_HELP.lines() {
        let parts = line.split("  ").map(str::trim).filter(|part| !part.is_empty());
        if !line.starts_with(' ') {
            heading = line.strip_suffix(':').unwrap_or_default();
            continue;
        }
        for part in parts.filter(|_| !heading.is_empty() && !heading.starts_with("Example")) {
            if part.starts_with('-') && line.starts_with("  -") {
                entries.push(Entry { heading, usage: part, meaning: String::new() });
            } else if let Some(Entry { meaning, .. }) = entries.last_mut() {
                *meaning = format!("{meaning} {part}").trim_start().to_owned();
            }
        }
    }
    entries
}

impl Entry {
    fn argument(&self) -> Option<Arg> {
        let (short, long) = self.usage.split_once("--")?;
        let (long, value) = long.split_once([' ', '=']).unwrap_or((long, ""));
        // fish would take `-?` for a wildcard.
        let short = short.chars().nth(1).filter(char::is_ascii_alphabetic);
        let mut arg = Arg::new(long).long(long).short(short);
        arg = arg.help(self.meaning.clone()).help_heading(self.heading);
        Some(match value.trim_matches('\'') {
            "" => arg.action(ArgAction::SetTrue),
            value => with_choices(arg.action(ArgAction::Append).value_name(value), long, value),
        })
    }
}

fn with_choices(arg: Arg, long: &str, value: &str) -> Arg {
    let choices = match long {
        "postgres" => Release::ALL.iter().map(|release| release.name()).collect(),
        "protocol" => vec!["simple", "extended", "prepared"],
        "builtin" | "show-script" => vec!["tpcb-like", "simple-update", "select-only"],
        _ if value.contains("FILE") => return arg.value_hint(ValueHint::FilePath),
        _ => return arg.value_hint(ValueHint::Other),
    };
    arg.value_parser(choices).hide_possible_values(true)
}

pub fn arguments() -> Vec<Arg> {
    let (of_init, own): (Vec<_>, Vec<_>) =
        entries().into_iter().partition(|entry| entry.heading == INSIDE_INIT);
    let mut arguments: Vec<Arg> = Vec::new();
    for mut arg in own.iter().filter(|entry| entry.heading != SWEEP).filter_map(Entry::argument) {
        if arg.get_id() == "init" {
            let flags = of_init.iter().map(|it| format!("\n\n{}: {}", it.usage, it.meaning));
            let meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
            arg = arg.long_help(format!("{meaning}. The flags are:") + &flags.collect::<String>());
        }
        if arguments.iter().all(|earlier| earlier.get_id() != arg.get_id()) {
            arguments.push(arg);
        }
    }
    arguments
}

/// The part of the help that is headed `Example`.
pub fn examples() -> &'static str {
    BENCH_HELP.split("\n\n").find(|part| part.starts_with("Example")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use pgsim_workload::{MemoryFiles, Workload};

    use super::*;

    #[test]
    fn the_real_parser_agrees_on_each_flag_and_on_whether_it_takes_a_value() {
        let arguments = arguments();
        assert!(arguments.len() > 45, "{}", arguments.len());
        for arg in arguments {
            let spellings = [arg.get_long().map(|it| format!("--{it}"))];
            let short = arg.get_short().filter(|it| *it != 'd').map(|it| format!("-{it}"));
            for flag in spellings.into_iter().chain([short]).flatten() {
                let read = Workload::read(std::slice::from_ref(&flag), &MemoryFiles::new());
                let why = read.err().map(|refusal| refusal.message).unwrap_or_default();
                assert!(!why.contains("unknown"), "{why}");
                assert_eq!(
                    why.contains("needs a value"),
                    arg.get_action().takes_values(),
                    "{flag}"
                );
            }
        }
    }
}
