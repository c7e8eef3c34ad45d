//! A run's scripts, compiled once for all its clients.

use pgsim_core::{Nanos, Stream};
use pgsim_workload::Refusal;
use pgsim_workload::script::{Action, Capture, Command, Script};
use pgsim_workload::sql::StatementKind;

use super::meta::{Expression, Variable};
use crate::postgres::Backend;
use crate::postgres::session::{Fault, Prepared};

const AUTOMATIC_VARIABLES: [&str; 4] = ["scale", "client_id", "random_seed", "default_seed"];

pub enum Step<'s> {
    Sql { statements: Vec<Prepared<'s>>, capture: Option<&'s Capture> },
    StandIn(Nanos),
    Set { slot: usize, value: Expression },
    Sleep { amount: Expression, unit: Nanos },
    Branch { condition: Expression, otherwise: usize },
    Jump(usize),
    StartPipeline,
    SyncPipeline,
    EndPipeline,
}

/// A command of a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub script: usize,
    pub command: usize,
}

pub struct Program<'s> {
    pub scripts: &'s [Script],
    steps: Vec<Vec<Step<'s>>>,
    /// Every variable's name, sorted. Its slot is its place here.
    names: Vec<&'s str>,
    total_weight: u64,
    /// Whether a script may end inside a transaction block.
    pub may_stay_open: bool,
}

impl<'s> Program<'s> {
    /// Whether it matters which client runs a transaction: a script reads `:client_id`, or carries
    /// a `-D` variable on from one transaction to the next.
    pub fn tells_clients_apart(scripts: &[Script], defined: &[(String, String)]) -> bool {
        let is_defined = |name: &str| {
            AUTOMATIC_VARIABLES.contains(&name) || defined.iter().any(|(known, _)| known == name)
        };
        let carries = |command: &Command| match &command.action {
            Action::Set { variable, .. } => is_defined(variable),
            Action::Sql(query) => query.capture.is_some() && !defined.is_empty(),
            _ => false,
        };
        scripts.iter().any(|script| {
            script.variables.iter().any(|name| name == "client_id")
                || script.commands.iter().any(carries)
        })
    }

    /// Binds every statement now, so that a mistake in a rare branch is refused before the run.
    pub fn compile(
        me: &Backend<'_>,
        scripts: &'s [Script],
        defined: &'s [(String, String)],
    ) -> Result<Self, Refusal> {
        let mut known: Vec<&str> =
            defined.iter().map(|(name, _)| name.as_str()).chain(AUTOMATIC_VARIABLES).collect();
        let mut names: Vec<&str> = scripts
            .iter()
            .flat_map(|script| &script.variables)
            .map(String::as_str)
            .chain(known.clone())
            .collect();
        names.sort_unstable();
        names.dedup();
        let commands = || scripts.iter().flat_map(|script| &script.commands);
        known.extend(commands().filter_map(|command| match &command.action {
            Action::Set { variable, .. } => Some(variable.as_str()),
            _ => None,
        }));
        let total_weight = scripts.iter().map(|script| u64::from(script.weight)).sum();
        let mut program =
            Self { scripts, steps: Vec::new(), names, total_weight, may_stay_open: false };
        let mut compiler = Compiler { me, known, schema_may_change: false };
        for script in scripts {
            let steps = script
                .commands
                .iter()
                .map(|command| compiler.step(&program, command))
                .collect::<Result<_, _>>()?;
            program.steps.push(steps);
        }
        Ok(program)
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        self.names.binary_search(&name).ok()
    }

    /// What a client's variables hold before its first transaction.
    pub fn initial_variables(
        &self,
        client: u32,
        scale: u64,
        seed: u64,
        defined: &[(String, String)],
    ) -> Vec<Variable> {
        let default_seed = pgsim_core::Seed(seed).stream("default_seed", 0).bits();
        let automatic =
            [scale, client.into(), seed, default_seed].map(|value| Variable::Int(value as i64));
        let given = defined.iter().map(|(name, value)| (name.as_str(), Variable::from_text(value)));
        let mut variables = vec![Variable::Unset; self.names.len()];
        for (name, value) in AUTOMATIC_VARIABLES.into_iter().zip(automatic).chain(given) {
            variables[self.slot(name).expect("every variable has a slot")] = value;
        }
        variables
    }

    /// `None` past the end of the script.
    #[inline]
    pub fn step(&self, at: Address) -> Option<&Step<'s>> {
        self.steps[at.script].get(at.command)
    }

    pub fn command(&self, at: Address) -> &'s Command {
        let commands = &self.scripts[at.script].commands;
        &commands[at.command.min(commands.len() - 1)]
    }

    /// The CPU time that any transaction's stand-ins are sure to take.
    pub fn least_declared_cpu(&self) -> Nanos {
        let of_script = |steps: &Vec<Step<'_>>| {
            let certain = steps.iter().take_while(|step| !matches!(step, Step::Branch { .. }));
            let cpu = certain.map(|step| if let Step::StandIn(cpu) = step { cpu.0 } else { 0 });
            cpu.fold(0, u64::saturating_add)
        };
        Nanos(self.steps.iter().map(of_script).min().unwrap_or(0))
    }

    pub fn choose_script(&self, random: &mut Stream) -> usize {
        if self.scripts.len() == 1 {
            return 0;
        }
        let mut left = random.below(self.total_weight) as i64;
        let chosen = self.scripts.iter().position(|script| {
            left -= i64::from(script.weight);
            left < 0
        });
        chosen.expect("the weights add up")
    }
}

struct Compiler<'a, 's, 'm> {
    me: &'a Backend<'m>,
    /// The variables that something sets, as opposed to colons that only look like one.
    known: Vec<&'s str>,
    /// A command has been seen that may make what later statements need.
    schema_may_change: bool,
}

impl<'s> Compiler<'_, 's, '_> {
    fn step(&mut self, program: &Program<'s>, command: &'s Command) -> Result<Step<'s>, Refusal> {
        let slot = |name: &str| program.slot(name).expect("every variable has a slot");
        let compile = |expr| Expression::compile(expr, &mut |name| slot(name));
        Ok(match &command.action {
            Action::Sql(query) => {
                let mut statements = Vec::new();
                for statement in &query.statements {
                    statement.notes.iter().for_each(|note| self.me.db_mut().note(note));
                    let prepared = Prepared::new(
                        statement,
                        self.known.iter().map(|name| (*name, slot(name))).collect(),
                    );
                    self.check(&prepared, program, query.capture.as_ref())?;
                    statements.push(prepared);
                }
                Step::Sql { statements, capture: query.capture.as_ref() }
            }
            Action::StandIn { cpu_nanos } => Step::StandIn(Nanos(*cpu_nanos)),
            Action::Set { variable, value } => {
                Step::Set { slot: slot(variable), value: compile(value) }
            }
            Action::Sleep { amount, unit_micros } => Step::Sleep {
                amount: compile(amount),
                unit: Nanos::from_micros((*unit_micros).into()),
            },
            Action::Branch { condition, otherwise } => {
                Step::Branch { condition: compile(condition), otherwise: *otherwise }
            }
            Action::Jump { target } => Step::Jump(*target),
            Action::StartPipeline => Step::StartPipeline,
            Action::SyncPipeline => Step::SyncPipeline,
            Action::EndPipeline => Step::EndPipeline,
        })
    }

    /// Binds a statement, and learns the variables that it captures.
    fn check(
        &mut self,
        prepared: &Prepared<'s>,
        program: &Program<'s>,
        capture: Option<&Capture>,
    ) -> Result<(), Refusal> {
        use StatementKind::{Dml, Explain, Lock, Transaction};
        match prepared.query(self.me) {
            Err(Fault::Refused(refusal)) if !self.schema_may_change => return Err(*refusal),
            Err(_) => self.known.extend(capture.iter().flat_map(|_| &program.names)),
            Ok(_) => {}
        }
        self.schema_may_change |= !matches!(
            prepared.statement.kind,
            Dml(_) | Explain { .. } | Lock { .. } | Transaction(_)
        );
        for (column, _) in prepared.columns() {
            let slot =
                capture.and_then(|capture| program.slot(&format!("{}{column}", capture.prefix)));
            self.known.extend(slot.map(|slot| program.names[slot]));
        }
        Ok(())
    }
}
