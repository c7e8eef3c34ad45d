//! The readers of command lines, settings, scripts and set-ups, through the crate's interface.

mod command_line;
mod robustness;
mod scripts;
mod settings;
mod setups;

use pgsim_workload::{MemoryFiles, Refusal, Workload, split_words};

/// Reads a command line, with files given by name and text.
fn read(line: &str, files: &[(&str, &str)]) -> Result<Workload, Refusal> {
    let files = files.iter().fold(MemoryFiles::new(), |all, (name, text)| all.with(name, *text));
    Workload::read(&split_words(line)?, &files)
}

fn assignments(workload: &Workload) -> String {
    let each = workload.assignments.iter().map(|it| format!("{}={}", it.name, it.value));
    each.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Refusal>, words: &str) {
    let Err(refusal) = result else { panic!("accepted, where \"{words}\" was expected") };
    assert!(refusal.to_string().contains(words), "\"{words}\" is not in: {refusal}");
}
