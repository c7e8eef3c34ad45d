//! One round trip: what a client sends, and what its backend makes of it.

use pgsim_workload::script::Capture;
use pgsim_workload::sql::{Literal, Transaction};
use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use super::meta::Variable;
use super::program::{Address, Program, Step};
use super::sending;
use crate::accounts::{Op, Overhead};
use crate::postgres::Backend;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::query::{Keep, Reply};
use crate::postgres::session::{Fault, Prepared, Protocol};
use crate::postgres::xact::Phase;

/// A client's variables, both as pgbench's expressions read them and as SQL does.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    own: Vec<Variable>,
    sql: Vec<Value>,
    /// Under the simple protocol, quotes around a value are SQL's.
    is_pasted: bool,
}

impl Variables {
    pub fn new(own: Vec<Variable>, protocol: Protocol) -> Self {
        let is_pasted = protocol == Protocol::Simple;
        Self { sql: own.iter().map(|it| as_value(it, is_pasted)).collect(), own, is_pasted }
    }

    #[inline]
    pub fn all(&self) -> &[Variable] {
        &self.own
    }

    #[inline]
    fn is_unset(&self, slot: usize) -> bool {
        self.sql[slot].is_null() && self.own[slot] == Variable::Unset
    }

    /// Asks our own CPU for the values that a statement may read, four to a cache line.
    #[inline]
    pub fn expect(&self) {
        (0..self.sql.len()).step_by(4).for_each(|slot| prefetch_index(&self.sql, slot));
    }

    #[inline]
    pub fn set(&mut self, slot: usize, variable: Variable) {
        (self.sql[slot], self.own[slot]) = (as_value(&variable, self.is_pasted), variable);
    }
}

#[inline]
fn as_value(variable: &Variable, is_pasted: bool) -> Value {
    match variable {
        Variable::Unset | Variable::Null => Value::Null,
        Variable::Bool(truth) => Value::Bool(*truth),
        Variable::Int(int) => Value::Int(*int),
        Variable::Double(float) => Value::Float(*float),
        Variable::Text(text) => text_value(text, is_pasted),
    }
}

fn text_value(text: &str, is_pasted: bool) -> Value {
    match (is_pasted && text.ends_with('\'')).then(|| sending::pasted_literal(text)) {
        Some(Some(Literal::String(inside))) => Value::text(inside),
        _ => Value::text(text),
    }
}

pub enum Message {
    /// A command. In a pipeline it has the variables as they were when it was queued.
    Command(Address, Option<Variables>),
    /// Commits, unless a transaction block is open.
    Sync,
    /// What pgbench sends after an error in a transaction block.
    Rollback,
}

/// It goes to the backend and comes back.
#[derive(Default)]
pub struct Exchange {
    pub messages: SmallVec<[Message; 2]>,
    pub variables: Variables,
    /// The command that failed, and why.
    pub fault: Option<(Address, Fault)>,
    /// Whether the backend is left in a transaction block.
    pub in_block: bool,
}

impl Exchange {
    /// The backend's side.
    pub async fn serve(&mut self, me: &Backend<'_>, program: &Program<'_>, protocol: Protocol) {
        me.work(Op::SocketReceive);
        for message in &mut self.messages {
            match message {
                Message::Command(at, queued) if self.fault.is_none() => {
                    if me.is_traced() {
                        me.trace(crate::trace::Event::Begins(program.command(*at)));
                    }
                    me.pause_point().await;
                    let variables = queued.as_mut().unwrap_or(&mut self.variables);
                    self.fault = run(me, program, *at, variables, protocol)
                        .await
                        .err()
                        .map(|fault| (*at, fault));
                }
                Message::Command(..) => {}
                Message::Sync => me.end_message().await,
                Message::Rollback => {
                    me.work(Op::StatementSimple);
                    Box::pin(me.control(&Transaction::Rollback { chain: false }))
                        .await
                        .expect("ROLLBACK cannot fail");
                }
            }
        }
        self.messages.clear();
        self.in_block = me.phase() != Phase::Idle;
        me.work(Op::SocketSend);
    }
}

async fn run(
    me: &Backend<'_>,
    program: &Program<'_>,
    at: Address,
    variables: &mut Variables,
    protocol: Protocol,
) -> Result<(), Fault> {
    let (statements, capture) = match program.step(at) {
        Some(Step::Sql { statements, capture }) => (statements, *capture),
        Some(Step::StandIn(cpu)) => {
            let (mut left, slice) = (*cpu, me.machine.profile.time_slice);
            while left > pgsim_core::Nanos::ZERO && me.clock_on() {
                me.stall(Overhead::Declared, left.min(slice));
                left = left.since(slice);
                me.pause_point().await;
            }
            return Ok(());
        }
        _ => unreachable!("only statements are sent"),
    };
    for (number, statement) in (1..).zip(statements) {
        if let Some(name) = statement.unset_variable(|slot| variables.is_unset(slot)) {
            return Err(SqlError::new(
                ErrorKind::UndefinedObject,
                format!("the variable :{name} has no value yet"),
            )
            .into());
        }
        if let Some(query) = statement.newly_bound() {
            sending::check(&query, program, &variables.own, protocol)?;
        }
        let capture =
            capture.filter(|capture| capture.every_statement || number == statements.len());
        let keep = if capture.is_some() { Keep::LastRow } else { Keep::Nothing };
        let reply = me.run(statement, &variables.sql, protocol, keep).await?;
        if let Some(capture) = capture {
            store(program, statement, capture, &reply, variables)?;
        }
    }
    Ok(())
}

/// `\gset` and `\aset`. Results reach pgbench as text, and a NULL as the empty string.
fn store(
    program: &Program<'_>,
    statement: &Prepared<'_>,
    capture: &Capture,
    reply: &Reply,
    variables: &mut Variables,
) -> Result<(), SqlError> {
    if !capture.every_statement && reply.count != 1 {
        return Err(SqlError::new(
            ErrorKind::CardinalityViolation,
            format!("\\gset expected one row, got {}", reply.count),
        ));
    }
    for ((name, ty), value) in
        statement.columns().iter().zip(reply.rows.last().into_iter().flatten())
    {
        if let Some(slot) = program.slot(&format!("{}{name}", capture.prefix)) {
            let text = ty.format(value);
            variables.set(slot, Variable::from_text(text.as_deref().unwrap_or_default()));
        }
    }
    Ok(())
}
