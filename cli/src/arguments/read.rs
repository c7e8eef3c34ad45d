//! Reads the command line. What follows `bench` is pgbench's to a large part, and has a reader of
//! its own, so clap gets only the rest.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, CommandFactory, Parser};
use pgsim_workload::{Assignment, MemoryFiles, Position, Refusal, Workload};

use super::{Arguments, BenchSweepArgs, Command, bench};

/// Reads the program's name and its arguments.
pub fn read(args: Vec<OsString>) -> Result<Command, Refusal> {
    let not_text = |arg: OsString| {
        Refusal::new(format!("the argument {arg:?} is not UTF-8"), "rename the file, or retype it")
    };
    let args: Vec<String> =
        args.into_iter().map(OsString::into_string).collect::<Result<_, _>>().map_err(not_text)?;
    match &args[..] {
        [_, command, rest @ ..] if command == "bench" => {
            let (bench, own) = take_options::<BenchSweepArgs>(rest);
            Ok(match own.iter().all(|arg| arg == "--json") || wants_help(&bench) {
                true if bench == ["-h"] => Command::Bench { args: vec!["--help".to_owned()] },
                true => Command::Bench {
                    args: [own.into_iter().filter(|it| it == "--json").collect(), bench].concat(),
                },
                false => {
                    Command::Sweep(bench, Parser::parse_from([command].into_iter().chain(&own)))
                }
            })
        }
        [_, command, rest @ ..] if command == "whatif" => Ok(beside_bench(rest, Command::Whatif)),
        [_, command, rest @ ..] if command == "measure" => Ok(beside_bench(rest, Command::Measure)),
        [program, help, command]
            if help == "help" && ["bench", "whatif", "measure"].contains(&command.as_str()) =>
        {
            read(vec![program.into(), command.into(), "--help".into()])
        }
        [program, version] if version == "version" => read(vec![program.into(), "-V".into()]),
        _ => match Arguments::try_parse_from(&args) {
            Ok(arguments) => Ok(arguments.command),
            Err(error) if !error.use_stderr() => Ok(Command::Print(error.to_string())),
            Err(error) => Err(unknown_name(&error, args.get(1)).unwrap_or_else(|| error.exit())),
        },
    }
}

/// With a value, `-h` is pgbench's host.
fn wants_help(bench: &[String]) -> bool {
    bench == ["-h"] || bench.iter().any(|arg| arg == "--help" || arg == "-?")
}

/// A command that takes the arguments of one run, and those of `P`.
fn beside_bench<P: Parser>(args: &[String], command: fn(Vec<String>, P) -> Command) -> Command {
    let (bench, own) = take_options::<P>(args);
    match wants_help(&bench) {
        true => Command::Print(P::command().disable_help_flag(true).render_long_help().to_string()),
        false => command(bench, P::parse_from([String::new()].into_iter().chain(own))),
    }
}

/// clap offers a name only when it is close. We always offer the nearest.
fn unknown_name(error: &clap::Error, command: Option<&String>) -> Option<Refusal> {
    let mut program = Arguments::command();
    program.build();
    match error.kind() {
        ErrorKind::InvalidSubcommand => {
            let name = error.get(ContextKind::InvalidSubcommand)?.to_string();
            Some(Refusal::unknown(
                "command",
                &name,
                program.get_subcommands().map(|c| c.get_name()),
            ))
        }
        ErrorKind::UnknownArgument => {
            let name = error.get(ContextKind::InvalidArg)?.to_string();
            if let Some(remedy) = place_of_bench_flag(&name, command?) {
                return Some(Refusal::new(format!("{name} is a flag of `pgsim bench`"), remedy));
            }
            let command = program.find_subcommand(command?).unwrap_or(&program);
            let options =
                command.get_arguments().filter_map(|arg| Some(format!("--{}", arg.get_long()?)));
            name.starts_with('-').then(|| Refusal::unknown("option", &name, options))
        }
        _ => None,
    }
}

/// Where a flag of one run belongs, if it was given to `run` or to no command at all.
fn place_of_bench_flag(flag: &str, command: &str) -> Option<String> {
    let is_spelled = |arg: &Arg| {
        let short = arg.get_short().map(|it| format!("-{it}"));
        arg.get_long() == flag.strip_prefix("--") || short.as_deref() == Some(flag)
    };
    bench::arguments().into_iter().find(is_spelled)?;
    if command != "run" {
        return command.starts_with('-').then(|| "begin with `pgsim bench`".to_owned());
    }
    let read = Workload::read(&[flag, "1"].map(str::to_owned), &MemoryFiles::new());
    Some(match read.ok().and_then(|workload| workload.assignments.into_iter().next()) {
        Some(Assignment { name, .. }) => format!("here, write --set {name}=VALUE"),
        None => {
            "put it in the experiment's bench line; `pgsim new` makes a copy to edit".to_owned()
        }
    })
}

/// Takes the options of `P`, by their full names, out of the arguments of one run. The first list
/// is what is left. After `--slurm`, all that follows `--` is taken too.
fn take_options<P: CommandFactory>(args: &[String]) -> (Vec<String>, Vec<String>) {
    let (command, mut rest, mut taken) = (P::command(), Vec::new(), Vec::new());
    let mut args = args.iter().cloned();
    while let Some(arg) = args.next() {
        let name = arg.strip_prefix("--").map(|long| long.split('=').next().unwrap_or(long));
        match command.get_arguments().find(|option| name.is_some() && option.get_long() == name) {
            Some(option) => {
                let has_value = option.get_action().takes_values() && !arg.contains('=');
                taken.push(arg);
                taken.extend(has_value.then(|| args.next()).flatten());
            }
            None if arg == "--" => {
                let is_slurm = taken.iter().any(|it| it == "--slurm");
                if is_slurm { &mut taken } else { &mut rest }
                    .extend([arg].into_iter().chain(&mut args));
            }
            None => rest.push(arg),
        }
    }
    (rest, taken)
}

/// The `NAME=VALUE` of each use of `option`.
pub fn assignments(option: &str, given: &[String]) -> Result<Vec<Assignment>, Refusal> {
    given.iter().map(|text| Assignment::parse(text, &Position::new(option, 0))).collect()
}
