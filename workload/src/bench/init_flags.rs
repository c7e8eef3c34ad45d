//! The value of `--init`: the flags that `pgbench -i` would get.

use super::flags::{self, DashD, Given};
use super::{Assignment, Workload, split_words};
use crate::init::{Init, Partitions, Phase};
use crate::{Position, Refusal};

const MAX_PARTITIONS: u32 = 10_000;

impl Workload {
    pub(super) fn read_init(&mut self, line: &str, dash_d: DashD) -> Result<(), Refusal> {
        let position = Position::new("--init", 0);
        let given = split_words(line).and_then(|words| flags::parse(&words, dash_d));
        let mut given = given.map_err(|mut refusal| {
            refusal.remedy += "; --init takes one quoted string, as in --init='-s 10 -F 90'";
            refusal.at(&position)
        })?;
        for flag in &mut given {
            flag.position.file = format!("{} in --init", flag.position).into();
            match flag.name {
                "scale" | "fillfactor" => {
                    let name = format!("init.{}", flag.name);
                    self.assignments.push(Assignment::new(name, &flag.value, &flag.position));
                }
                "tablespace" | "index-tablespace" => self.ignore(flag, "there is one data disk"),
                "initialize" | "no-vacuum" => {}
                name if is_init_only(name) => {}
                _ if self.ignore_client_flag(flag) => {}
                _ => {
                    return Err(
                        flag.refuse("pgbench -i does not take this", "move it out of --init")
                    );
                }
            }
        }
        let last = |name| flags::last(&given, name);
        let mut phases = last("init-steps").map_or(Ok(Init::default().phases), phases)?;
        if last("no-vacuum").is_some() {
            phases.retain(|&phase| phase != Phase::Vacuum);
        }
        if last("foreign-keys").is_some() && !phases.contains(&Phase::ForeignKeys) {
            phases.push(Phase::ForeignKeys);
        }
        let partitions = partitions(last("partitions"), last("partition-method"))?;
        self.init = Some(Init { phases, unlogged: last("unlogged-tables").is_some(), partitions });
        Ok(())
    }
}

/// Whether a flag belongs inside `--init` and nowhere else.
pub(super) fn is_init_only(name: &str) -> bool {
    matches!(
        name,
        "initialize"
            | "fillfactor"
            | "init-steps"
            | "foreign-keys"
            | "unlogged-tables"
            | "partitions"
            | "partition-method"
            | "tablespace"
            | "index-tablespace"
    )
}

fn phases(flag: &Given) -> Result<Vec<Phase>, Refusal> {
    let remedy = "the steps are d, t, g, G, v, p and f";
    if flag.value.trim().is_empty() {
        return Err(flag.refuse("no step is named", remedy));
    }
    let phase = |letter| match letter {
        'd' => Ok(Phase::Drop),
        't' => Ok(Phase::Create),
        'g' => Ok(Phase::GenerateOnClient),
        'G' => Ok(Phase::GenerateOnServer),
        'v' => Ok(Phase::Vacuum),
        'p' => Ok(Phase::PrimaryKeys),
        'f' => Ok(Phase::ForeignKeys),
        _ => Err(flag.refuse(format!("unknown step \"{letter}\""), remedy)),
    };
    flag.value.chars().filter(|&letter| letter != ' ').map(phase).collect()
}

fn partitions(
    count: Option<&Given>,
    method: Option<&Given>,
) -> Result<Option<Partitions>, Refusal> {
    let count = count.map_or(Ok(0), |flag| {
        flag.value.trim().parse().ok().filter(|&count| count <= MAX_PARTITIONS).ok_or_else(|| {
            let remedy = format!("give a whole number from 0 to {MAX_PARTITIONS}");
            flag.refuse(format!("cannot make \"{}\" partitions", flag.value), remedy)
        })
    })?;
    let Some(method) = method else { return Ok((count > 0).then_some(Partitions::Range(count))) };
    match method.value.to_ascii_lowercase().as_str() {
        _ if count == 0 => Err(method.refuse("there are no partitions", "add --partitions N")),
        "range" => Ok(Some(Partitions::Range(count))),
        "hash" => Ok(Some(Partitions::Hash(count))),
        other => {
            Err(Refusal::unknown("partition method", other, ["range", "hash"]).at(&method.position))
        }
    }
}
