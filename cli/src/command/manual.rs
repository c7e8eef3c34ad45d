//! `pgsim completions` and `pgsim man`: the command line, described to other programs.

use std::io;

use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use pgsim_experiments::bundled;
use pgsim_models::Failure;

use crate::arguments::{Arguments, BenchSweepArgs, MeasureArgs, WhatifArgs, bench};
use crate::terminal;

/// The whole command line. `of_one_run` is what `whatif` and `measure` have of `bench`'s flags.
fn program(of_one_run: &[Arg]) -> Command {
    let fill = |command: Command, name: &'static str, own: Command, shared: &[Arg]| {
        let is_new = |arg: &&Arg| shared.iter().all(|other| other.get_long() != arg.get_long());
        Command::new(name)
            .display_order(command.get_display_order())
            .about(command.get_about().cloned().unwrap_or_default())
            .long_about(own.get_long_about().cloned().unwrap_or_default())
            .after_help(own.get_after_help().cloned().unwrap_or_default())
            .disable_help_flag(true)
            .args(shared)
            .args(own.get_arguments().filter(is_new).cloned())
    };
    let sweep = BenchSweepArgs::command().after_help(bench::examples());
    let sweep = sweep.mut_args(|arg| arg.help_heading(bench::SWEEP).display_order(usize::MAX));
    Arguments::command()
        .mut_subcommand("bench", |it| fill(it, "bench", sweep, &bench::arguments()))
        .mut_subcommand("whatif", |it| fill(it, "whatif", WhatifArgs::command(), of_one_run))
        .mut_subcommand("measure", |it| fill(it, "measure", MeasureArgs::command(), of_one_run))
}

pub fn completions(shell: Shell) -> Result<(), Failure> {
    // The other shells fall back on files when no name fits.
    let takes_names =
        |arg: &Arg| arg.get_id() == "name" || arg.get_id() == "experiment" && shell != Shell::Zsh;
    let names = Vec::from_iter(bundled::ALL.iter().map(|it| it.name));
    let offer = |command: Command| {
        command
            .mut_args(|arg| if takes_names(&arg) { arg.value_parser(names.clone()) } else { arg })
    };
    let mut program =
        program(&bench::arguments()).mut_subcommand("new", offer).mut_subcommand("run", offer);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "pgsim", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}

/// One page, with a section for each command.
pub fn man() -> Result<(), Failure> {
    let mut program = program(&[]).disable_help_subcommand(true);
    program.build();
    let mut commands: Vec<&Command> = program.get_subcommands().collect();
    commands.sort_by_key(|command| command.get_display_order());
    let top = [Man::render_title, Man::render_name_section, Man::render_synopsis_section];
    let mut page = render(&program, &top) + &examples(&program, "SH");
    for command in commands {
        let heading = format!("PGSIM {}", command.get_name().to_uppercase());
        let parts = [
            Man::render_description_section,
            Man::render_synopsis_section,
            Man::render_options_section,
        ];
        let text = render(command, &parts).replacen(".SH DESCRIPTION\n", "", 1);
        page += &Roff::new().control("SH", [heading.as_str()]).render();
        page += &(text.replace("\n.SH ", "\n.SS ") + &examples(command, "SS"));
    }
    terminal::print(&page)
}

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

fn render(command: &Command, sections: &[Section]) -> String {
    let (man, mut text) = (Man::new(command.clone()), Vec::new());
    for section in sections {
        section(&man, &mut text).expect("writing to memory does not fail");
    }
    String::from_utf8_lossy(&text).into_owned()
}

fn examples(command: &Command, heading: &str) -> String {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut roff = Roff::new();
    roff.control(heading, ["EXAMPLES"]).control("nf", []);
    for line in text.lines().skip(1) {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []).render()
}
