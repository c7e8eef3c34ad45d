//! How every command behaves in a pipe and in a shell.

use std::process::Stdio;

use crate::Desk;

/// The commands that `--help` lists.
pub fn commands() -> Vec<String> {
    let help = Desk::with(&[]).run("--help");
    let listed = help.split("\n\n").find(|part| part.starts_with("Commands:")).unwrap();
    let names = listed.lines().skip(1).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

/// A quick line for each command, in an order in which each has what it needs.
const QUICK: [&str; 16] = [
    "bench -S -t 1",
    "run one.toml --out whole",
    "run one.toml --shard 1/1 --out shard",
    "merge shard --out merged",
    "plot whole",
    "whatif -n -f one.sql -t 1 --replicates 1",
    "validate --list hot-ff40-range",
    "measure --version",
    "calibrate --help",
    "lab --help",
    "list",
    "params",
    "new clients",
    "schema",
    "completions bash",
    "man",
];

fn desk() -> Desk {
    // A plot that cannot be drawn takes no time, and gives stderr a warning to carry.
    let study = "bench = '-n -f one.sql -t 1'\n[[plot]]\ny = 'relations.absent.pages'";
    Desk::with(&[("one.sql", "SELECT 1;"), ("one.toml", study)])
}

/// The writing end of a pipe that nobody reads any more, as after `| head`.
fn broken_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn every_command_has_a_quick_line_and_help_with_examples() {
    let desk = Desk::with(&[]);
    for command in commands() {
        assert!(QUICK.iter().any(|line| line.split(' ').next() == Some(&command)), "{command}");
        let help = desk.run(&format!("{command} --help"));
        assert!(help.contains(&format!("\n  pgsim {command}")), "{help}");
        assert_eq!(desk.run(&format!("help {command}")), help);
        assert!(desk.run(&format!("{command} -h")).contains("Example"), "{command}");
    }
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let desk = desk();
    for (line, expected) in QUICK.map(|line| (line, 0)).into_iter().chain([("run", 2), ("no", 2)]) {
        let status = desk.command(line).stdout(broken_pipe()).stderr(broken_pipe()).status();
        assert_eq!(status.unwrap().code(), Some(expected), "{line}");
    }
    assert_eq!(desk.read("merged/results.csv"), desk.read("whole/results.csv"));
}

#[cfg(unix)]
#[test]
fn a_closed_stdout_is_no_error_and_stays_out_of_the_files() {
    let desk = desk();
    for line in QUICK {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("exec \"$0\" {line} >&- 2>&- <&-")]).arg(crate::pgsim());
        assert!(shell.current_dir(&desk.0).status().unwrap().success(), "{line}");
    }
    assert!(desk.files("merged") == desk.files("whole"));
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_fails_the_command() {
    let desk = desk();
    for line in QUICK {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let output = desk.command(line).stdout(full).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{line}: {errors}");
        assert!(errors.contains("error: cannot write to standard output"), "{line}: {errors}");
    }
}

#[test]
fn neither_a_pipe_nor_no_color_gets_an_escape_sequence() {
    let no_color = [("NO_COLOR", "1"), ("CLICOLOR_FORCE", "1")];
    for variables in [&no_color[..], &[]] {
        let desk = desk();
        for line in QUICK.into_iter().chain(["run", "whatif --replicates 0", "--help"]) {
            let mut command = desk.command(line);
            command.env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
            let output = command.output().unwrap();
            let printed = [output.stdout, output.stderr].concat();
            assert!(!printed.is_empty() && !printed.contains(&0x1b), "{line}");
        }
    }
}

#[test]
fn the_man_page_and_the_completions_have_every_command_and_pgbenchs_flags() {
    let desk = Desk::with(&[]);
    let shells = ["bash", "zsh", "fish", "elvish", "powershell"];
    let lines =
        shells.map(|shell| format!("completions {shell}")).into_iter().chain(["man".into()]);
    let flags = ["latency-limit", "report-per-command", "warmup", "sweep", "bindir", "sensitivity"];
    for line in lines {
        let text = desk.run(&line).replace("\\-", "-");
        for word in commands().iter().map(String::as_str).chain(flags) {
            assert!(text.contains(word), "{line} lacks {word}");
        }
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_flags_values_and_experiments() {
    let desk = Desk::with(&[]);
    desk.write("pgsim.bash", &desk.run("completions bash"));
    for (line, expected) in [
        ("pgsim wh", "whatif"),
        ("pgsim bench --latency", "--latency-limit"),
        ("pgsim whatif -M p", "prepared"),
        ("pgsim run fillf", "fillfactor"),
    ] {
        let script = format!(
            "source pgsim.bash; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _pgsim pgsim \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"
             printf %s \"${{COMPREPLY[*]}}\""
        );
        let mut bash = std::process::Command::new("bash");
        let output = bash.args(["-c", &script]).current_dir(&desk.0).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }
}
