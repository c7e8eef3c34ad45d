//! A statement's way through a backend, after `postgres.c`: the protocol's costs, the transaction
//! around it, and which part of the server runs it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use pgsim_workload::Refusal;
use pgsim_workload::init::Load;
use pgsim_workload::sql::{Dml, Statement, StatementKind};

use super::datum::{ErrorKind, SqlError, Type, Value};
use super::query::{self, Keep, Query, Reply, Request};
use super::xact::{Phase, in_failed_transaction};
use super::{Backend, commands};
use crate::accounts::Op;
use crate::params::choice;

choice! {
    /// How a client sends its statements.
    Protocol {
        Simple = "simple",
        /// Parsed afresh each time, with its parameters sent apart.
        Extended = "extended",
        Prepared = "prepared",
    }
}

/// Why a statement did not complete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// pgsim does not run such a statement, or PostgreSQL would never.
    Refused(Box<Refusal>),
    /// It failed on this data, as it would in PostgreSQL.
    Error(SqlError),
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl From<SqlError> for Fault {
    fn from(error: SqlError) -> Self {
        match error.kind() {
            ErrorKind::PastHorizon => Refusal::new(error.message(), "shorten the sleep").into(),
            _ => Self::Error(error),
        }
    }
}

/// A statement, and its binding to the catalog, which is made again when the catalog changes.
pub struct Prepared<'s> {
    pub statement: &'s Statement,
    /// The variables that it may read, each with its slot.
    variables: Vec<(&'s str, usize)>,
    bound: RefCell<Option<Bound>>,
}

struct Bound {
    query: Rc<Query>,
    /// Which of [`Prepared::variables`] it does read, each with its slot.
    reads: Vec<(usize, usize)>,
    is_new: Cell<bool>,
}

impl<'s> Prepared<'s> {
    pub fn new(statement: &'s Statement, variables: Vec<(&'s str, usize)>) -> Self {
        Self { statement, variables, bound: RefCell::default() }
    }

    fn dml(&self) -> Option<&'s Dml> {
        match &self.statement.kind {
            StatementKind::Dml(dml) | StatementKind::Explain { statement: dml, .. } => Some(dml),
            _ => None,
        }
    }

    /// The query, if the statement is one.
    #[inline]
    pub fn query(&self, me: &Backend<'_>) -> Result<Option<Rc<Query>>, Fault> {
        let Some(dml) = self.dml() else { return Ok(None) };
        if let Some(bound) = self.bound.borrow().as_ref().filter(|bound| !bound.query.is_stale(me))
        {
            return Ok(Some(bound.query.clone()));
        }
        self.bind(me, dml).map(Some)
    }

    #[cold]
    fn bind(&self, me: &Backend<'_>, dml: &Dml) -> Result<Rc<Query>, Fault> {
        commands::check_premises(me, self.statement)?;
        let mut reads = Vec::new();
        let mut slot_of = |name: &str| {
            let position = self.variables.iter().position(|(known, _)| *known == name)?;
            reads.push((position, self.variables[position].1));
            Some(self.variables[position].1)
        };
        let query = Rc::new(
            Query::bind(me, dml, &mut slot_of)
                .map_err(|refusal| refusal.at(&self.statement.position))?,
        );
        if let Some(error) = query.constant_error() {
            return Err(error.into());
        }
        self.bound.replace(Some(Bound { query: query.clone(), reads, is_new: Cell::new(true) }));
        Ok(query)
    }

    /// The name of a variable that it reads and whose slot `is_unset`.
    #[inline]
    pub fn unset_variable(&self, is_unset: impl Fn(usize) -> bool) -> Option<&'s str> {
        let bound = self.bound.borrow();
        let (position, _) = bound.as_ref()?.reads.iter().find(|(_, slot)| is_unset(*slot))?;
        Some(self.variables[*position].0)
    }

    /// The query, the first time that this is called after it was bound.
    #[inline]
    pub fn newly_bound(&self) -> Option<Rc<Query>> {
        let bound = self.bound.borrow();
        bound.as_ref().filter(|bound| bound.is_new.take()).map(|bound| bound.query.clone())
    }

    /// The result's columns, once it has been bound.
    pub fn columns(&self) -> Vec<(String, Type)> {
        self.bound.borrow().as_ref().map(|bound| bound.query.columns()).unwrap_or_default()
    }

    pub fn plan(&self) -> Option<String> {
        self.bound.borrow().as_ref()?.query.plan()
    }
}

impl Backend<'_> {
    /// Runs one statement of a client's message. [`end_message`](Self::end_message) follows the last.
    pub async fn run(
        &self,
        prepared: &Prepared<'_>,
        parameters: &[Value],
        protocol: Protocol,
        keep: Keep,
    ) -> Result<Reply, Fault> {
        self.begin_statement();
        self.work(if protocol == Protocol::Simple {
            Op::StatementSimple
        } else {
            Op::StatementExtended
        });
        if protocol == Protocol::Extended {
            self.work(Op::ParseMessage);
        }
        let result = self.dispatch(prepared, parameters, protocol, keep).await;
        self.end_statement(result).await
    }

    async fn dispatch(
        &self,
        prepared: &Prepared<'_>,
        parameters: &[Value],
        protocol: Protocol,
        keep: Keep,
    ) -> Result<Reply, Fault> {
        let (kind, is_prepared) = (&prepared.statement.kind, protocol == Protocol::Prepared);
        if self.phase() == Phase::Failed && !matches!(kind, StatementKind::Transaction(_)) {
            return Err(in_failed_transaction().into());
        }
        let is_explained = matches!(kind, StatementKind::Explain { .. });
        let request = Request { parameters, is_prepared, is_explained, keep };
        while let Some(query) = prepared.query(self)? {
            // One snapshot serves planning and one execution; a Parse message takes a third.
            self.take_snapshot(if protocol == Protocol::Extended { 3 } else { 2 }).await;
            if matches!(kind, StatementKind::Explain { analyze: false, .. })
                && !query.is_stale(self)
            {
                query.prepare(self, request);
                return Ok(Reply::default());
            } else if let Some(reply) = query.execute(self, request).await? {
                // Only the plan's top node is counted.
                if matches!(kind, StatementKind::Explain { timing: true, .. }) {
                    self.work_times(Op::ExplainRow, reply.count + 1);
                }
                if self.phase() == Phase::Implicit {
                    query::fire_deferred(self).await?;
                }
                return Ok(reply);
            }
        }
        self.work_times(Op::ParseUtility, (!is_prepared).into());
        match kind {
            StatementKind::Transaction(command) => {
                self.control(command).await?;
                commands::check_rollback(self)?;
            }
            _ => {
                commands::check_premises(self, prepared.statement)?;
                Box::pin(commands::execute(self, kind, None)).await?
            }
        }
        Ok(Reply::default())
    }

    /// Runs a statement of a set-up, as a message of its own. `rows` are those of a `COPY FROM`.
    pub async fn run_in_setup(
        &self,
        prepared: &Prepared<'_>,
        rows: Option<&commands::CopyData<'_>>,
        load: Load,
        keep: Keep,
    ) -> Result<Reply, Fault> {
        self.begin_statement();
        let is_done = match &prepared.statement.kind {
            _ if self.phase() == Phase::Failed => Ok(false),
            _ if let Err(refusal) = commands::check_premises(self, prepared.statement) => {
                Err(refusal.into())
            }
            StatementKind::Dml(dml) => match commands::load(self, dml, load).await {
                Ok(false) => commands::forecast(self, dml).map(|()| false).map_err(Fault::from),
                done => done,
            },
            kind @ StatementKind::Copy(_) => {
                commands::execute(self, kind, rows).await.map(|()| true)
            }
            _ => Ok(false),
        };
        let result = match is_done {
            Ok(false) => self.dispatch(prepared, &[], Protocol::Simple, keep).await,
            done => done.map(|_| Reply::default()),
        };
        self.server.expect_rows(0);
        let reply = self.end_statement(result).await;
        self.end_message().await;
        reply
    }
}
