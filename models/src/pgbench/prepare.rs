//! Everything before the clock starts: `--init`, `--setup`, a checkpoint, pgbench's own vacuum, and
//! the ageing. It all goes through the mechanisms that the timed part uses.

use pgsim_core::Seed;
use pgsim_workload::init::{self, Load};
use pgsim_workload::psql::{CopyRow, Session, Setup};
use pgsim_workload::sql::{self, Name, Placeholders, Statement};
use pgsim_workload::{Position, Refusal};

use super::client::{Client, Need};
use super::exchange::Variables;
use super::program::Program;
use crate::params::{self, Role, Vacuum};
use crate::postgres::datum::Type;
use crate::postgres::query::{Keep, Reply};
use crate::postgres::session::{self, Fault};
use crate::postgres::{Backend, commands};
use crate::run::Reporter;
use crate::{Failure, Scenario};

/// With the clock off, this stands for `autovacuum_naptime`.
const TRANSACTIONS_BETWEEN_AUTOVACUUMS: u64 = 1 << 15;

/// What pgbench takes from the preparation into the run.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// The scale of pgbench's tables, if a built-in script has asked.
    branches: Option<u64>,
    /// The variables of each of the command line's clients after the ageing, if they are its own.
    aged_variables: Vec<Variables>,
}

impl Prepared {
    /// `:scale`.
    pub(super) fn scale_for(&self, load: &params::Load) -> u64 {
        self.branches.filter(|_| load.has_builtin_script()).unwrap_or(load.options.scale)
    }

    pub(super) fn variables(
        &self,
        load: &params::Load,
        program: &Program<'_>,
        client: u32,
    ) -> Variables {
        let (scale, seed) = (self.scale_for(load), load.options.seed);
        let aged = self.aged_variables.get(client as usize).filter(|_| load.role == Role::Main);
        let initial = || program.initial_variables(client, scale, seed, &load.variables);
        Variables::new(aged.map_or_else(initial, |it| it.all().to_vec()), load.options.protocol)
    }
}

pub async fn prepare(
    me: &Backend<'_>,
    scenario: &Scenario,
    reporter: &Reporter<'_>,
) -> Result<Prepared, Failure> {
    let (workload, parameters) = (&scenario.workload, &scenario.parameters);
    let options = &parameters.options;
    reporter.report("setting up", 0.0);
    for step in workload.init.iter().flat_map(|init| {
        init.steps(options.init_scale, options.init_fillfactor, parameters.release)
    }) {
        run_text(me, &step.sql, "--init", step.load).await?;
    }
    if let Some(setup) = &workload.setup {
        run_setup(me, setup, &parameters.variables).await?;
    }
    me.reconnect().await;
    me.db_mut().wal.skip_to_mid_segment();
    me.db_mut().checkpoint_at_once();
    let branches =
        if scenario.has_builtin_script() { Some(count_branches(me).await?) } else { None };
    let mut prepared = Prepared { branches, aged_variables: Vec::new() };
    let scale = prepared.scale_for(&scenario.loads[0]);
    if workload.init.is_some()
        && scale != options.init_scale
        && workload.scripts.iter().any(|script| script.variables.iter().any(|name| name == "scale"))
    {
        me.db_mut().note(format!("as in pgbench, :scale is {scale} although the tables were made at scale {}; -s sets it for a custom script", options.init_scale));
    }
    if options.vacuum != Vacuum::None {
        for chore in init::before_run(options.vacuum == Vacuum::All) {
            if me.db().catalog.table(&Name::bare(chore.table), &me.search_path()).is_some() {
                run_text(me, chore.sql, "pgbench's vacuum", Load::Insert).await?;
            }
        }
    }
    prepared.aged_variables = age(me, scenario, &prepared, reporter).await?;
    me.reconnect().await;
    Ok(prepared)
}

async fn run_statement(
    me: &Backend<'_>,
    statement: &Statement,
    rows: Option<(&[CopyRow], &[Position])>,
    load: Load,
) -> Result<(Reply, Vec<(String, Type)>), Failure> {
    statement.notes.iter().for_each(|note| me.db_mut().note(note));
    let prepared = session::Prepared::new(statement, Vec::new());
    let data = rows.map(|(rows, _)| commands::CopyData { rows, bad_row: None.into() });
    let reply = Box::pin(me.run_in_setup(&prepared, data.as_ref(), load, Keep::LastRow)).await;
    let bad_row = data.and_then(|data| data.bad_row.get());
    let position = rows.zip(bad_row).map_or(&statement.position, |((_, lines), row)| &lines[row]);
    Ok((reply.map_err(|fault| failure(fault, position))?, prepared.columns()))
}

fn failure(fault: Fault, position: &Position) -> Failure {
    match fault {
        Fault::Refused(refusal) => refusal.at(position).into(),
        Fault::Error(error) => Failure::Failed(format!("{position}: ERROR: {error}")),
    }
}

/// Runs statements of pgbench's own, and returns the last one's reply.
async fn run_text(
    me: &Backend<'_>,
    text: &str,
    origin: &str,
    load: Load,
) -> Result<Reply, Failure> {
    let mut reply = Reply::default();
    for statement in sql::parse(text, &Position::new(origin, 0), Placeholders::None)? {
        reply = run_statement(me, &statement, None, load).await?.0;
    }
    Ok(reply)
}

async fn run_setup(
    me: &Backend<'_>,
    setup: &Setup,
    variables: &[(String, String)],
) -> Result<(), Failure> {
    let mut psql = Session::new(setup, variables.iter().cloned());
    while let Some(step) = psql.next_step()? {
        let rows = step.rows.as_deref().map(|rows| (rows, &step.row_positions[..]));
        let (reply, columns) = run_statement(me, &step.statement, rows, Load::Insert).await?;
        let Some(prefix) = &step.capture else { continue };
        if reply.count != 1 {
            return Err(Failure::Failed(format!(
                "{}: \\gset expected one row, got {}",
                step.position, reply.count
            )));
        }
        for ((name, ty), value) in columns.iter().zip(reply.rows.iter().flatten()) {
            psql.set_variable(&format!("{prefix}{name}"), ty.format(value).as_deref());
        }
    }
    psql.notes().iter().for_each(|note| me.db_mut().note(note));
    commands::end_setup(me).await.map_err(|fault| failure(fault, &Position::new("--setup", 0)))
}

/// A built-in script learns its scale from the tables.
async fn count_branches(me: &Backend<'_>) -> Result<u64, Failure> {
    let reply = run_text(me, init::SCALE_QUERY, "a built-in script", Load::Insert).await.map_err(
        |failure| match failure {
            Failure::Refused(refusal) => Refusal {
                remedy: "add --init to make pgbench's tables, or name your own script with -f"
                    .into(),
                ..refusal
            }
            .into(),
            failed => failed,
        },
    )?;
    Ok(reply.rows.iter().flatten().find_map(|count| count.as_int()).unwrap_or(0) as u64)
}

/// The clients take turns at whole transactions, so that none waits for another.
async fn age(
    me: &Backend<'_>,
    scenario: &Scenario,
    prepared: &Prepared,
    reporter: &Reporter<'_>,
) -> Result<Vec<Variables>, Failure> {
    let (options, seed) = (&scenario.parameters.options, Seed(scenario.seed()));
    if options.age == 0 {
        return Ok(Vec::new());
    }
    let program = Program::compile(me, &scenario.workload.scripts, &scenario.parameters.variables)?;
    let client = |id| {
        Client::new(
            id,
            prepared.variables(&scenario.loads[0], &program, id),
            seed.stream("ageing", id.into()),
        )
    };
    let mut clients: Vec<Client> = (0..scenario.ageing_clients()).map(client).collect();
    let mut script_choice = seed.stream("ageing script choice", 0);
    for done in 0..options.age {
        if done.is_multiple_of(1 << 14) {
            reporter.report("ageing", done as f64 / options.age as f64);
        }
        let turn = (done % clients.len() as u64) as usize;
        let client = &mut clients[turn];
        client.begin(program.choose_script(&mut script_choice));
        loop {
            match client.advance(me, &program, |_, _| {})? {
                Need::RoundTrip => {
                    client
                        .exchange
                        .as_mut()
                        .expect("the client has it")
                        .serve(me, &program, options.protocol)
                        .await
                }
                Need::Sleep(_) => {}
                Need::Done | Need::Failed(_) => break,
            }
        }
        if (done + 1).is_multiple_of(TRANSACTIONS_BETWEEN_AUTOVACUUMS) || done + 1 == options.age {
            Box::pin(me.autovacuum_pass()).await;
        }
        me.server.background.checkpoint_at_once_if_due(me);
    }
    Ok(clients.into_iter().filter_map(|client| Some(client.exchange?.variables)).collect())
}
