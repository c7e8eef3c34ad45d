//! `pgsim list`, `pgsim params` and `pgsim new`: what comes with the program.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use pgsim_experiments::bundled;
use pgsim_models::{Failure, Parameter, machines, parameters};
use pgsim_workload::Refusal;

use crate::{columns, terminal};

const TEXT_WIDTH: usize = 92;

pub fn list() -> Result<(), Failure> {
    let mut text = "Experiments, for `pgsim run NAME` and `pgsim new NAME`:\n".to_owned();
    for experiment in bundled::ALL {
        text += &format!("  {:20}{}\n", experiment.name, experiment.read()?.title);
    }
    text += "\nMachines, for `--hardware NAME`:\n";
    for machine in machines() {
        let lines = columns::wrap(&machine.description, TEXT_WIDTH - 20);
        text += &format!("  {:20}{}\n", machine.name, lines.join(&format!("\n{:22}", "")));
    }
    terminal::print(&text)
}

pub fn params(word: Option<&str>) -> Result<(), Failure> {
    let (all, word) = (parameters(), word.unwrap_or_default());
    let mentions = |parameter: &&Parameter| {
        let text = format!("{} {}", parameter.name, parameter.meaning);
        text.to_lowercase().contains(&word.to_lowercase())
    };
    let text: String = all.iter().filter(mentions).map(describe).collect();
    if text.is_empty() {
        return Err(Refusal::unknown("parameter", word, all.iter().map(|p| &p.name)).into());
    }
    terminal::print(&text)
}

fn describe(parameter: &Parameter) -> String {
    let Parameter { name, unit, default, meaning, source, range } = parameter;
    let mut text = name.clone();
    if !default.is_empty() {
        text += &format!(" = {default}");
    }
    if !unit.is_empty() {
        text += &format!("  [{unit}]");
    }
    if let Some((low, high)) = range {
        text += &format!("  {low} to {high}");
    }
    let source = if source.is_empty() { String::new() } else { format!("Source: {source}") };
    let lines =
        columns::wrap(meaning, TEXT_WIDTH).into_iter().chain(columns::wrap(&source, TEXT_WIDTH));
    lines.fold(text + "\n", |text, line| text + "    " + &line + "\n")
}

pub fn new(name: &str, file: Option<PathBuf>) -> Result<(), Failure> {
    let experiment = bundled::find(name).map_err(|mut refusal| {
        refusal.remedy += "; write `pgsim new EXPERIMENT FILE`, with one from `pgsim list`";
        refusal
    })?;
    let path = file.unwrap_or_else(|| experiment.file_name().into());
    let shown = path.display();
    let mut file = File::create_new(&path).map_err(|error| {
        let remedy = format!("name a new file in a folder that exists: pgsim new {name} FILE");
        Refusal::new(format!("cannot create {shown}: {error}"), remedy)
    })?;
    file.write_all(experiment.text.as_bytes())
        .map_err(|error| Failure::Failed(format!("cannot write {shown}: {error}")))?;
    terminal::print(&format!("Wrote {shown}. Edit it, then: pgsim run {shown}\n"))
}
