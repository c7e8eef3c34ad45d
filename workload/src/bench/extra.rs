//! What runs beside the clients of the command line: further groups of them, and one-off SQL.

use super::flags::{self, DashD};
use super::{Assignment, Workload, split_words};
use crate::script::Script;
use crate::text::note_once;
use crate::{Files, Refusal, SourceFile};

/// The flags that describe clients, as opposed to the server, the run or the report.
const GROUP_FLAGS: [&str; 14] = [
    "builtin",
    "client",
    "connect",
    "define",
    "file",
    "jobs",
    "latency-limit",
    "max-tries",
    "no-vacuum",
    "protocol",
    "rate",
    "scale",
    "select-only",
    "skip-some-updates",
];

/// A value of `group.NAME.bench` or of `event.NAME.sql`, read.
#[derive(Clone, Debug)]
pub struct Extra {
    name: String,
    value: String,
    pub scripts: Vec<Script>,
    /// What a group's flags give, under the names that they have on a command line.
    pub assignments: Vec<Assignment>,
}

impl Workload {
    /// Reads whatever the value of `assignment` names: a profile, a group's scripts, or SQL.
    pub fn load(&mut self, assignment: &Assignment, files: &dyn Files) -> Result<(), Refusal> {
        let Assignment { name, value, position } = assignment;
        let is = |prefix, suffix| name.starts_with(prefix) && name.ends_with(suffix);
        let read = if name == "hardware" {
            return self.add_hardware(value, files).map_err(|refusal| refusal.at(position));
        } else if is("group.", ".bench") {
            read_group(value, files).map_err(|mut refusal| {
                refusal.position.take_if(|flag| flag.line == 0 && flag.file.starts_with('-'));
                refusal.at(position)
            })?
        } else if is("event.", ".sql") {
            let mut read = Self::default();
            let file = SourceFile::decode(name, value.as_bytes())?;
            read.scripts.push(Script::read(&file, 1, &mut read.notes)?);
            read
        } else {
            return Ok(());
        };
        let Self { scripts, mut assignments, notes, .. } = read;
        assignments.iter_mut().for_each(|flag| flag.position = position.clone());
        notes.into_iter().for_each(|note| note_once(&mut self.notes, note));
        self.extras.push(Extra { name: name.clone(), value: value.clone(), scripts, assignments });
        Ok(())
    }

    /// What [`load`](Self::load) made of `assignment`.
    pub fn extra(&self, assignment: &Assignment) -> Option<&Extra> {
        self.extras.iter().rfind(|it| it.name == assignment.name && it.value == assignment.value)
    }
}

fn read_group(line: &str, files: &dyn Files) -> Result<Workload, Refusal> {
    let mut group = Workload::default();
    for flag in flags::parse(&split_words(line)?, DashD::Database)? {
        if !GROUP_FLAGS.contains(&flag.name) {
            let remedy = "a group takes -b -f -S -N -D -s -c -j -M -R -L -C and --max-tries; its \
                          \"start\" and \"stop\" say when it runs";
            return Err(Refusal::new(format!("{} is not for a group", flag.position), remedy));
        }
        group.apply(&flag, files)?;
    }
    group.choose_scripts()?;
    Ok(group)
}
