//! `bench --trace`, `--deadlocks` and `--explain`.

mod chrome;
pub mod dot;
pub mod explanation;

use std::fs::File;
use std::io::{self, BufWriter, Write};

use pgsim_models::trace::{Recorder, Trace, Wanted};
use pgsim_models::{Failure, Scenario};
use pgsim_workload::{Position, Refusal, TraceOptions};

use crate::terminal;

/// About 25 MB of JSON, which Perfetto opens in a few seconds.
const MOST_RECORDS: usize = 200_000;

/// A file that is known to be writable. What it holds is kept until there is something to replace it.
struct Output<'a>(&'a str);

impl<'a> Output<'a> {
    fn check(flag: &str, path: &'a str, inputs: &[String]) -> Result<Self, Refusal> {
        let real = |path: &str| std::fs::canonicalize(path).ok();
        if real(path).is_some() && inputs.iter().any(|input| real(input) == real(path)) {
            let refusal =
                Refusal::new(format!("\"{path}\" is one of the run's inputs"), "name another file");
            return Err(refusal.at(&Position::new(flag, 0)));
        }
        crate::output::check_writable(path.as_ref(), flag)?;
        Ok(Self(path))
    }

    fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        let written = File::create(self.0).map(BufWriter::new).and_then(|mut file| {
            fill(&mut file)?;
            file.flush()
        });
        written.map_err(|error| Failure::Failed(format!("cannot write {}: {error}", self.0)))
    }
}

/// Watches one run, and writes the files that were asked for.
pub struct Watch<'a> {
    pub recorder: Recorder,
    trace: Option<Output<'a>>,
    deadlocks: Option<Output<'a>>,
}

impl<'a> Watch<'a> {
    /// `inputs` are the files that the run was read from, which it must not overwrite.
    pub fn new(
        options: &'a TraceOptions,
        scenario: &Scenario,
        inputs: &[String],
    ) -> Result<Self, Refusal> {
        let output = |flag, path: &'a Option<String>| {
            path.as_deref().map(|path| Output::check(flag, path, inputs)).transpose()
        };
        let wanted = Wanted {
            from: options.from,
            seconds: options.seconds,
            records: if options.file.is_some() { MOST_RECORDS } else { 0 },
            extremes: options.explain,
            ..Wanted::default()
        };
        Ok(Self {
            trace: output("--trace", &options.file)?,
            deadlocks: output("--deadlocks", &options.deadlocks)?,
            recorder: Recorder::new(scenario, wanted),
        })
    }

    /// Also for a run that failed, whose trace shows how far it got.
    pub fn write(&self) -> Result<(), Failure> {
        let trace = self.recorder.take_trace();
        if trace.processes.is_empty() {
            return Ok(()); // It was refused before it began.
        }
        if let Some(output) = &self.trace {
            output.write(|out| chrome::write(&trace, out))?;
            terminal::tell("trace", format!("{} {}", output.0, coverage(&trace)));
        }
        if let Some(output) = &self.deadlocks {
            output.write(|out| out.write_all(dot::deadlocks(&trace).as_bytes()))?;
            let (kept, all) = (trace.deadlocks.len(), trace.deadlock_count);
            terminal::tell("deadlocks", format!("{} has {kept} of {all}", output.0));
        }
        Ok(())
    }
}

fn coverage(trace: &Trace) -> String {
    let [from, to] = [trace.from, trace.to].map(|nanos| nanos as f64 / 1e9);
    match (from == to, trace.is_full) {
        (true, _) => format!("is empty: the run ended before {from} s; lower --trace-from"),
        (_, true) => format!("covers {from:.6} to {to:.6} s, and is full; --trace-from moves it"),
        _ => format!("covers {from:.6} to {to:.6} s"),
    }
}

/// A statement on one line, cut to `most` characters.
pub fn abridged(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.chars().count() > most {
        true => line.chars().take(most - 1).chain(['…']).collect(),
        false => line,
    }
}
