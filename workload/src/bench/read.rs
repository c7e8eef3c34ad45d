//! What each flag of `bench` does to a [`Workload`].

use super::flags::{self, DashD, Given};
use super::init_flags::is_init_only;
use super::{Assignment, HELP, LogOptions, TraceOptions, Workload};
use crate::conf::{self, Release};
use crate::init::Init;
use crate::psql::Setup;
use crate::script::{Builtin, Script};
use crate::sql::lexer::variable_name_length;
use crate::text::note_once;
use crate::{Files, Refusal, SourceFile};

impl Workload {
    /// Reads the arguments that follow `pgsim bench`.
    ///
    /// ```
    /// use pgsim_workload::{MemoryFiles, Workload, split_words};
    ///
    /// let files = MemoryFiles::new().with("read.sql", "SELECT 1;");
    /// let workload = Workload::read(&split_words("-nc8 -f read.sql@3")?, &files)?;
    /// assert_eq!(workload.value_of("pgbench.clients"), Some("8"));
    /// assert_eq!(workload.scripts[0].weight, 3);
    /// # Ok::<(), pgsim_workload::Refusal>(())
    /// ```
    pub fn read(args: &[String], files: &dyn Files) -> Result<Self, Refusal> {
        let dash_d = meaning_of_dash_d(args);
        let given = flags::parse(args, dash_d)?;
        if let Some(answer) = given.iter().find_map(answer) {
            return Ok(Self { answer: Some(answer?), ..Self::default() });
        }
        let named = |name: &'static str| given.iter().filter(move |flag| flag.name == name);
        if let (Some(_), Some(time)) = (named("transactions").next(), named("time").next()) {
            return Err(time.refuse("both -t and -T say when to stop", "keep one of them"));
        }

        let mut workload = Self::default();
        let confs = workload.load_all(named("conf"), files)?;
        workload.assignments = conf::read_files(&confs, files)?;
        if named("init").next().is_some() {
            let lines: Vec<&str> = named("init").map(|flag| flag.value.as_str()).collect();
            workload.read_init(&lines.join(" "), dash_d)?;
        }
        for flag in &given {
            workload.apply(flag, files).map_err(|refusal| refusal.at(&flag.position))?;
        }
        // As in pgbench, -n beats -v wherever it stands.
        if let Some(flag) = named("no-vacuum").next() {
            workload.assign("pgbench.vacuum", "none", flag);
        }
        workload.choose_scripts()?;
        let setups = workload.load_all(named("setup"), files)?;
        if workload.init.is_none() && setups.is_empty() && workload.has_builtin_script() {
            workload.init = Some(Init::default());
            named("scale").for_each(|flag| workload.assign("init.scale", &flag.value, flag));
        }
        for flag in named("set") {
            workload.assignments.push(Assignment::parse(&flag.value, &flag.position)?);
        }
        for assignment in workload.assignments.clone() {
            workload.load(&assignment, files)?;
        }
        if let Some(flag) = named("progress-timestamp").next()
            && workload.value_of("pgbench.progress").is_none()
        {
            return Err(flag.refuse("there are no progress lines to apply this to", "add -P"));
        }
        workload.report.log = LogOptions::read(&given)?;
        workload.report.trace = TraceOptions::read(&given)?;
        if !setups.is_empty() {
            workload.setup = Some(Setup::read(setups, workload.variables(), files));
        }
        Ok(workload)
    }

    /// Applies a flag, unless [`Self::read`] deals with it out of turn.
    pub(super) fn apply(&mut self, flag: &Given, files: &dyn Files) -> Result<(), Refusal> {
        let value = flag.value.as_str();
        match flag.name {
            "conf" | "init" | "setup" | "set" | "no-vacuum" => {}
            "postgres" | "hardware" | "age" | "warmup" => self.assign(flag.name, value, flag),
            "time" | "rate" | "progress" | "latency-limit" if value.trim().parse() == Ok(0.0) => {
                let message = format!("--{} must be more than 0", flag.name);
                return Err(Refusal::new(message, "give a larger value, or leave the flag out"));
            }
            "client" => self.assign("pgbench.clients", value, flag),
            "jobs" | "time" | "transactions" | "protocol" | "rate" | "progress" | "scale"
            | "max-tries" => {
                self.assign(&format!("pgbench.{}", flag.name.replace('-', "_")), value, flag);
            }
            "latency-limit" => {
                let unit = if value.trim().parse::<f64>().is_ok() { "ms" } else { "" };
                self.assign("pgbench.latency_limit", &format!("{}{unit}", value.trim()), flag);
            }
            "connect" => self.assign("pgbench.connect", "on", flag),
            "vacuum-all" => self.assign("pgbench.vacuum", "all", flag),
            "random-seed" if matches!(value, "time" | "rand") => {
                let message = format!("the seed \"{value}\" would make the run unrepeatable");
                return Err(Refusal::new(message, "give a number"));
            }
            "random-seed" => self.assign("seed", value, flag),
            "define" => self.define(flag)?,
            "builtin" | "file" => self.add_script(flag, files)?,
            "select-only" => self.scripts.push(Builtin::SELECT_ONLY.script(1)?),
            "skip-some-updates" => self.scripts.push(Builtin::SIMPLE_UPDATE.script(1)?),
            "json" => self.report.json = true,
            "report-per-command" => self.report.per_command = true,
            "failures-detailed" => self.report.failures_detailed = true,
            "log" | "log-prefix" | "aggregate-interval" | "sampling-rate" => {}
            "trace" | "trace-from" | "trace-for" | "deadlocks" | "explain" => {}
            "progress-timestamp" => self.report.progress_timestamp = true,
            "verbose-errors" | "exit-on-abort" => self.ignore(flag, "errors are handled as usual"),
            name if is_init_only(name) => {
                let remedy = "move it into --init, as in --init='-s 10 -F 90'";
                return Err(Refusal::new("this flag belongs to pgbench -i", remedy));
            }
            _ if self.ignore_client_flag(flag) => {}
            _ => return Err(Refusal::new("pgsim has no mechanism for this flag", "leave it out")),
        }
        Ok(())
    }

    fn assign(&mut self, name: &str, value: &str, flag: &Given) {
        self.assignments.push(Assignment::new(name, value, &flag.position));
    }

    pub(super) fn ignore(&mut self, flag: &Given, reason: &str) {
        note_once(&mut self.notes, format!("{} has no effect: {reason}", flag.position));
    }

    /// Notes a flag that says how to connect or how much to print, if this is one. The value
    /// stays out of the note, since a connection string may hold a password.
    pub(super) fn ignore_client_flag(&mut self, flag: &Given) -> bool {
        let reason = match flag.name {
            "host" | "port" | "username" | "dbname" => "the server is simulated",
            "debug" | "quiet" => "pgbench's own messages are not simulated",
            _ => return false,
        };
        self.ignore(flag, reason);
        true
    }

    fn define(&mut self, flag: &Given) -> Result<(), Refusal> {
        match flag.value.split_at(variable_name_length(&flag.value)) {
            (name, rest) if !name.is_empty() && rest.len() > 1 && rest.starts_with('=') => {
                self.assign(&format!("var.{name}"), &rest[1..], flag);
                Ok(())
            }
            _ => Err(Refusal::new(
                format!("\"{}\" defines no variable", flag.value),
                "write NAME=VALUE; a name has letters, digits and _, and starts with no digit",
            )),
        }
    }

    fn add_script(&mut self, flag: &Given, files: &dyn Files) -> Result<(), Refusal> {
        let (name, weight) = flag.value.rsplit_once('@').unwrap_or((&flag.value, "1"));
        let weight = weight.parse::<i32>().ok().and_then(|weight| u32::try_from(weight).ok());
        let weight = weight.ok_or_else(|| {
            let remedy = "a weight is a whole number from 0; add @1 to a name that has an @ in it";
            Refusal::new(format!("the weight in \"{}\" is not valid", flag.value), remedy)
        })?;
        let script = match flag.name {
            "builtin" => Builtin::find(name)?.script(weight)?,
            _ => Script::read(&SourceFile::load(name, files)?, weight, &mut self.notes)?,
        };
        self.scripts.push(script);
        Ok(())
    }

    pub(super) fn choose_scripts(&mut self) -> Result<(), Refusal> {
        if self.scripts.is_empty() {
            self.scripts.push(Builtin::TPCB_LIKE.script(1)?);
        }
        if self.scripts.iter().all(|script| script.weight == 0) {
            return Err(Refusal::new("every script has weight 0", "give one a greater weight"));
        }
        Ok(())
    }

    fn load_all<'a>(
        &mut self,
        flags: impl Iterator<Item = &'a Given>,
        files: &dyn Files,
    ) -> Result<Vec<SourceFile>, Refusal> {
        let load = |flag: &Given| {
            let file = SourceFile::load(&flag.value, files).map_err(|it| it.at(&flag.position))?;
            if file.text.trim().is_empty() {
                self.ignore(flag, &format!("\"{}\" is empty", file.name));
            }
            Ok(file)
        };
        flags.map(load).collect()
    }
}

/// What a flag prints instead of running, if it is one that does.
fn answer(flag: &Given) -> Option<Result<String, Refusal>> {
    Some(match (flag.name, flag.value.as_str()) {
        ("help", _) => Ok(HELP.to_owned()),
        ("version", _) => Ok(format!("pgsim {}\n", env!("CARGO_PKG_VERSION"))),
        ("builtin", "list") => Ok(Builtin::listing()),
        ("show-script", name) => Builtin::find(name).map(Builtin::text),
        _ => return None,
    })
}

fn meaning_of_dash_d(args: &[String]) -> DashD {
    let given = flags::parse(args, DashD::Database).unwrap_or_default();
    let release = flags::last(&given, "postgres");
    match release.and_then(|flag| flag.value.parse::<Release>().ok()) {
        Some(release) if release < Release::V17 => DashD::Debug,
        _ => DashD::Database,
    }
}
