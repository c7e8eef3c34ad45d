//! A whole `pgsim bench` command line, with every file that it names.

mod extra;
mod flags;
mod init_flags;
mod log;
mod read;
mod trace;
mod words;

pub use extra::Extra;
pub use log::LogOptions;
pub use trace::TraceOptions;
pub use words::split_words;

use crate::init::Init;
use crate::psql::Setup;
use crate::script::Script;
use crate::{Files, Position, Refusal, SourceFile};

/// What `pgsim bench --help` prints.
pub const HELP: &str = include_str!("help.txt");

/// Everything that one `bench` command line asks for. It needs no file any more.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// Later ones win: `conf.*` from `--conf` files come first, then flags, then `--set`. Only
    /// what the user gave is here, and no default.
    pub assignments: Vec<Assignment>,
    /// The profiles that `hardware` assignments name, under the assignment's value.
    hardware_files: Vec<SourceFile>,
    /// What `pgbench -i` would get, with `init.scale` and `init.fillfactor`.
    pub init: Option<Init>,
    pub setup: Option<Setup>,
    /// At least one, unless there is an [`answer`](Self::answer).
    pub scripts: Vec<Script>,
    /// The groups and events that assignments name.
    extras: Vec<Extra>,
    pub report: ReportOptions,
    /// Text to print instead of running: `--help`, `--version`, `-b list` or `--show-script`.
    pub answer: Option<String>,
    /// What was accepted without effect.
    pub notes: Vec<String>,
}

/// A value for a dotted parameter name.
///
/// Flags give `postgres`, `hardware`, `seed`, `age`, `warmup`, `var.NAME`, `init.scale`,
/// `init.fillfactor` and, under `pgbench.`: `clients`, `jobs`, `transactions`, `scale`,
/// `max_tries`, `rate`, `protocol`, `vacuum` (`none` or `all`; the default is `standard`),
/// `connect` (`on`), `time`, `progress` and `latency_limit`. A time with no unit is in seconds,
/// but for `latency_limit`, which is in milliseconds; `-L` always writes its unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub value: String,
    pub position: Position,
}

impl Assignment {
    pub fn new(name: impl Into<String>, value: impl Into<String>, position: &Position) -> Self {
        Self { name: name.into(), value: value.into(), position: position.clone() }
    }

    /// Reads the `NAME=VALUE` of a `--set`.
    pub fn parse(text: &str, position: &Position) -> Result<Self, Refusal> {
        match text.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() => {
                Ok(Self::new(name.trim(), value.trim(), position))
            }
            _ => Err(Refusal::new(format!("\"{text}\" sets nothing"), "write it as NAME=VALUE")
                .at(position)),
        }
    }
}

/// Switches that change the report and not the run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportOptions {
    /// `--json`.
    pub json: bool,
    /// `-r`.
    pub per_command: bool,
    /// `--failures-detailed`.
    pub failures_detailed: bool,
    /// `--progress-timestamp`.
    pub progress_timestamp: bool,
    /// `-l`.
    pub log: Option<LogOptions>,
    /// `--trace`, `--deadlocks` and `--explain`.
    pub trace: Option<TraceOptions>,
}

impl Workload {
    /// The value that a name ends up with, if it was given one.
    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.assignments.iter().rfind(|it| it.name == name).map(|it| it.value.as_str())
    }

    /// The names and values that `var.*` assignments give, in order.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        (self.assignments.iter())
            .filter_map(|it| Some((it.name.strip_prefix("var.")?.to_owned(), it.value.clone())))
    }

    pub fn has_builtin_script(&self) -> bool {
        self.scripts.iter().any(|script| script.is_builtin)
    }

    /// Reads the profile that a value of `hardware` names, if it names a file. A value that looks
    /// like a path must.
    fn add_hardware(&mut self, value: &str, files: &dyn Files) -> Result<(), Refusal> {
        let is_path = value.contains(['/', '\\']) || value.ends_with(".toml");
        if self.hardware_file(value).is_none() && (is_path || files.read(value).is_ok()) {
            let file = SourceFile::load(value, files)?;
            if file.text.trim().is_empty() {
                self.notes.push(format!(
                    "the profile \"{value}\" is empty, so this is the default machine"
                ));
            }
            self.hardware_files.push(file);
        }
        Ok(())
    }

    /// The profile that a value of `hardware` names, or `None` for a bundled machine's name.
    pub fn hardware_file(&self, value: &str) -> Option<&SourceFile> {
        self.hardware_files.iter().find(|file| &*file.name == value)
    }
}
