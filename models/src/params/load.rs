//! Sets of clients: those of the command line, further groups, and the connection of an event.

use std::collections::BTreeMap;

use pgsim_core::{Nanos, Seed};
use pgsim_workload::script::Script;
use pgsim_workload::{Assignment, Refusal, Workload};

use super::{Field, Group, Options, Parameters, Seconds, group, options};

/// The parameters under `pgbench.` that each group has its own of.
const PER_GROUP: [&str; 9] = [
    "clients",
    "jobs",
    "protocol",
    "rate",
    "latency_limit",
    "max_tries",
    "connect",
    "pool",
    "scale",
];

group! {
    /// When a group runs, or an event happens.
    Times {
        /// When a group begins, counted from the end of the warm-up; 0 takes in the warm-up too.
        start: Seconds = "group.NAME.start" in "0"..="365d",
        /// When a group stops beginning transactions; 0 is the end of the run.
        stop: Seconds = "group.NAME.stop" in "0"..="365d",
        /// Off leaves the group out.
        group_enabled: bool = "group.NAME.enabled",
        /// When an event's SQL is sent, counted from the end of the warm-up.
        at: Seconds = "event.NAME.at" in "0"..="365d",
        /// When an event's connection closes, rolling back what it left open; 0 is the end of the run.
        until: Seconds = "event.NAME.until" in "0"..="365d",
        /// Off leaves the event out.
        event_enabled: bool = "event.NAME.enabled",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The clients of the command line, whom the report is about.
    Main,
    Group,
    /// One client that runs its script once, and stays connected.
    Event,
}

/// What one pgbench would run.
#[derive(Clone, Debug)]
pub struct Load {
    pub role: Role,
    pub name: String,
    pub options: Options,
    pub scripts: Vec<Script>,
    pub variables: Vec<(String, String)>,
    /// On the simulation's clock. `stop` is never for a run of so many transactions.
    pub start: Nanos,
    pub stop: Nanos,
}

/// Whether `name` is a parameter of a group or of an event.
pub fn is_extra(name: &str) -> bool {
    name.starts_with("group.") || name.starts_with("event.")
}

/// The name, unit and meaning of each such parameter.
pub fn parameters() -> Vec<(String, String, String)> {
    let text = |name: &str, meaning: &str| (name.into(), "text".into(), meaning.into());
    let own = |field: &Field| (field.name.into(), (field.unit)(), field.meaning.into());
    let borrowed = |field: &Field| {
        let name = field.name.strip_prefix("pgbench.").filter(|name| PER_GROUP.contains(name))?;
        Some((format!("group.NAME.{name}"), (field.unit)(), format!("As {}.", field.name)))
    };
    let mut all = vec![
        text(
            "group.NAME.bench",
            "pgbench's flags for further clients, such as -c 4 -f report.sql.",
        ),
        text("event.NAME.sql", "A pgbench script to run once, on a connection of its own."),
    ];
    all.extend(Options::default().fields().iter().filter_map(borrowed));
    all.extend(Times::default().fields().iter().map(own));
    all.sort_by_key(|(name, ..): &(String, String, String)| name.starts_with("event."));
    all
}

impl Load {
    /// The command line's clients, then the groups and the events by name.
    pub fn all(
        workload: &Workload,
        parameters: &Parameters,
        assignments: &[&Assignment],
    ) -> Result<Vec<Self>, Refusal> {
        let options = parameters.options.clone();
        let is_timed = options.time.0 > Nanos::ZERO;
        let mut all = vec![Self {
            role: Role::Main,
            name: String::new(),
            scripts: workload.scripts.clone(),
            variables: parameters.variables.clone(),
            start: Nanos::ZERO,
            stop: if is_timed { options.warmup.0 + options.time.0 } else { Nanos::NEVER },
            options,
        }];
        let mut extras: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for assignment in assignments.iter().copied().filter(|it| is_extra(&it.name)) {
            let (role, name, key) =
                split(&assignment.name).map_err(|refusal| refusal.at(&assignment.position))?;
            if !is_timed {
                let message = "groups and events need a run of a fixed length";
                return Err(Refusal::new(message, "use -T, not -t").at(&assignment.position));
            }
            extras.entry((role, name)).or_default().push((key, assignment));
        }
        for ((role, name), keys) in extras {
            let extra = all[0].beside(role, name, &keys, workload);
            all.extend(extra.map_err(|refusal| refusal.at(&keys[0].1.position))?);
        }
        Ok(all)
    }

    /// The group or event that `keys` describe, unless it is switched off.
    fn beside(
        &self,
        role: Role,
        name: &str,
        keys: &[(&str, &Assignment)],
        workload: &Workload,
    ) -> Result<Option<Self>, Refusal> {
        let (kind, source) =
            if role == Role::Group { ("group", "bench") } else { ("event", "sql") };
        let given = keys.iter().rfind(|(key, _)| *key == source);
        let extra =
            given.and_then(|(_, assignment)| workload.extra(assignment)).ok_or_else(|| {
                let message = format!("the {kind} \"{name}\" has nothing to run");
                Refusal::new(message, format!("set {kind}.{name}.{source}, or check the name"))
            })?;
        let mut load = Self {
            role,
            name: name.to_owned(),
            options: self.options_for(&format!("{kind} {name}")),
            scripts: extra.scripts.clone(),
            variables: self.variables.clone(),
            ..*self
        };
        let mut times = Times { group_enabled: true, event_enabled: true, ..Times::default() };
        for Assignment { name, value, .. } in &extra.assignments {
            if let Some(variable) = name.strip_prefix("var.") {
                load.variables.retain(|(other, _)| other != variable);
                load.variables.push((variable.to_owned(), value.clone()));
            }
            load.options.set(name, value).transpose().map_err(|it| super::about(name, it))?;
        }
        for (key, Assignment { name, value, position }) in keys {
            let result = (times.set(&format!("{kind}.NAME.{key}"), value))
                .or_else(|| load.options.set(&format!("pgbench.{key}"), value));
            result.transpose().map_err(|refusal| super::about(name, refusal).at(position))?;
        }
        load.place(&times)?;
        Ok((times.group_enabled && times.event_enabled).then_some(load))
    }

    /// pgbench's defaults, within the same run, and a seed of its own.
    fn options_for(&self, purpose: &str) -> Options {
        let Options { time, progress, warmup, scale, seed, .. } = self.options;
        let mut defaults = Options::default();
        for (name, value) in options::DEFAULTS {
            defaults.set(name, value);
        }
        let seed = Seed(seed).stream(purpose, 0).bits() >> 16;
        Options { time, progress, warmup, scale, seed, ..defaults }
    }

    fn place(&mut self, times: &Times) -> Result<(), Refusal> {
        let (start, stop) = match self.role {
            Role::Event => (times.at.0, times.until.0),
            _ => (times.start.0, times.stop.0),
        };
        if stop > Nanos::ZERO && stop <= start {
            let message = format!("\"{}\" would end before it begins", self.name);
            return Err(Refusal::new(message, "count both times from the end of the warm-up"));
        }
        if start > Nanos::ZERO || self.role == Role::Event {
            self.start = self.options.warmup.0 + start;
        }
        if stop > Nanos::ZERO {
            self.stop = self.stop.min(self.options.warmup.0 + stop);
        }
        Ok(())
    }

    pub fn is_pooled(&self) -> bool {
        self.options.pool > 0
    }

    /// Connections to the server.
    pub fn connections(&self) -> u32 {
        if self.is_pooled() { self.options.pool } else { self.options.clients }
    }

    pub fn threads(&self) -> u32 {
        self.options.jobs.min(self.options.clients)
    }

    /// Whether each transaction starts a backend. A pool's whole point is that it does not.
    pub fn reconnects(&self) -> bool {
        self.options.connect && !self.is_pooled()
    }

    pub fn has_builtin_script(&self) -> bool {
        self.scripts.iter().any(|script| script.is_builtin)
    }

    /// What a message calls one of its processes.
    pub fn label(&self, process: &str, number: u32) -> String {
        match self.role {
            Role::Main => format!("{process} {number}"),
            _ => format!("{process} {number} of \"{}\"", self.name),
        }
    }
}

/// Takes `group.NAME.KEY` or `event.NAME.KEY` apart.
fn split(parameter: &str) -> Result<(Role, &str, &str), Refusal> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    };
    let parts: Vec<&str> = parameter.split('.').collect();
    let name = parts.get(1).copied().filter(|name| parts.len() > 2 && is_name(name));
    let known = parameters().into_iter().map(|it| it.0.replace("NAME", name.unwrap_or("NAME")));
    let known: Vec<String> = known.collect();
    match name {
        Some(name) if known.iter().any(|known| known == parameter) => {
            Ok((if parts[0] == "group" { Role::Group } else { Role::Event }, name, parts[2]))
        }
        _ => Err(Refusal::unknown("parameter", parameter, known)),
    }
}
