//! pgbench's flags and scripts: a command line, and then the files that it names.

use pgsim_models::Scenario;
use pgsim_workload::script::{Action, Script};
use pgsim_workload::{Files, SourceFile};

use super::{Parts, ROOT, placed};

pub fn run(input: &[u8]) {
    let parts = Parts::new(input);
    let line = parts.read(ROOT).unwrap();
    let workload = parts.workload(&String::from_utf8_lossy(&line));
    if let Some(workload) = workload.ok().filter(|it| it.answer.is_none()) {
        let _ = Scenario::new(&workload, &[]).map(|scenario| scenario.check_connections());
    } else if let Some(file) = placed(SourceFile::load("script.sql", &parts)) {
        placed(Script::read(&file, 1, &mut Vec::new())).iter().for_each(check_jumps);
    }
}

/// A transaction ends, because every jump goes forwards.
fn check_jumps(script: &Script) {
    for (at, command) in script.commands.iter().enumerate() {
        if let Action::Branch { otherwise: target, .. } | Action::Jump { target } = command.action {
            assert!(at < target && target <= script.commands.len());
        }
    }
}
