//! What pgbench, or the server, rejects in the way that a script's commands are sent.
//!
//! They do so only on reaching the command, and a script may guard it with `\if`. So only the commands
//! outside any `\if` are checked.

use super::{Action, Query, Script};
use crate::Refusal;
use crate::sql::lexer::{LexemeKind, lexemes, variable_name_length};
use crate::sql::{Dml, QueryBody, SelectItem, Statement, StatementKind};

impl Script {
    /// `is_simple` says whether the protocol is the simple one.
    pub fn check_sending(&self, is_simple: bool) -> Result<(), Refusal> {
        // `None` where it depends on a branch.
        let mut in_pipeline = Some(false);
        let mut branch_end = 0;
        // Whether a query of the pipeline is sure to have left a transaction open.
        let mut is_unsynced = false;
        for (at, command) in self.commands.iter().enumerate() {
            let is_certain = at >= branch_end;
            if is_certain {
                let checked = check(&command.action, is_simple, in_pipeline)
                    .and_then(|()| check_alone(&command.action, is_unsynced));
                checked.map_err(|refusal| refusal.at(&command.position))?;
            }
            is_unsynced = match &command.action {
                Action::Sql(query) => {
                    let is_query = |it: &Statement| matches!(it.kind, StatementKind::Dml(_));
                    is_certain && in_pipeline == Some(true) && query.statements.iter().any(is_query)
                }
                Action::SyncPipeline | Action::EndPipeline | Action::StandIn { .. } => false,
                _ => is_unsynced,
            };
            match command.action {
                Action::Branch { otherwise: target, .. } | Action::Jump { target } => {
                    branch_end = branch_end.max(target);
                }
                Action::StartPipeline => in_pipeline = is_certain.then_some(true),
                Action::EndPipeline => in_pipeline = is_certain.then_some(false),
                _ => {}
            }
        }
        match self.commands.last().filter(|_| in_pipeline == Some(true)) {
            Some(last) => {
                let message = "the script ends with a pipeline open";
                Err(Refusal::new(message, "add \\endpipeline").at(&last.position))
            }
            None => Ok(()),
        }
    }
}

fn check(action: &Action, is_simple: bool, in_pipeline: Option<bool>) -> Result<(), Refusal> {
    let refuse = |message: &str, remedy: &str| Err(Refusal::new(message, remedy));
    match (action, in_pipeline) {
        (Action::StartPipeline, _) if is_simple => {
            refuse("the simple protocol has no pipeline mode", "add -M extended or -M prepared")
        }
        (Action::StartPipeline, Some(true)) => {
            refuse("the script is already in pipeline mode", "put \\endpipeline before this")
        }
        (Action::SyncPipeline | Action::EndPipeline, Some(false)) => {
            refuse("the script is not in pipeline mode", "put \\startpipeline before this")
        }
        (Action::Sql(Query { capture: Some(_), .. }), Some(true)) => refuse(
            "\\gset and \\aset are not allowed in pipeline mode",
            "move this out of the pipeline",
        ),
        (Action::Sql(query), _) if is_simple => check_captured_names(query),
        (Action::Sql(query), _) => check_parameters(query).and(check_captured_names(query)),
        _ => Ok(()),
    }
}

/// The statements of one message share a transaction, and so do those between a pipeline's syncs.
fn check_alone(action: &Action, is_unsynced: bool) -> Result<(), Refusal> {
    let Action::Sql(Query { statements, .. }) = action else { return Ok(()) };
    match statements.iter().find_map(Statement::needs_own_transaction) {
        Some(command) if is_unsynced || statements.len() > 1 => Err(Refusal::new(
            format!("{command} cannot run inside a transaction block"),
            "send it alone: without \\; and, in a pipeline, after \\syncpipeline",
        )),
        _ => Ok(()),
    }
}

/// The extended protocol takes one statement, and pgbench turns each `:name` in it into a parameter.
fn check_parameters(query: &Query) -> Result<(), Refusal> {
    if query.statements.len() > 1 {
        let message = "a prepared statement cannot hold multiple commands";
        return Err(Refusal::new(message, "use -M simple, or a pipeline in place of \\;"));
    }
    let strings = lexemes(&query.sql).filter(|it| it.kind == LexemeKind::String);
    strings.flat_map(|string| variables_in(string.text)).next().map_or(Ok(()), |name| {
        Err(Refusal::new(
            format!(":{name} is inside quotes, where a prepared statement has no parameter"),
            format!("write :{name} without quotes, or use -M simple"),
        ))
    })
}

/// The names after colons, wherever they stand: pgbench replaces variables inside quotes too.
pub(super) fn variables_in(sql: &str) -> impl Iterator<Item = &str> {
    let after_colons = sql.split("::").flat_map(|part| part.split(':').skip(1));
    after_colons.map(|rest| &rest[..variable_name_length(rest)]).filter(|name| !name.is_empty())
}

fn check_captured_names(query: &Query) -> Result<(), Refusal> {
    let Some(capture) = query.capture.as_ref().filter(|it| !it.every_statement) else {
        return Ok(());
    };
    let items = match query.statements.last().map(|last| &last.kind) {
        Some(StatementKind::Dml(Dml::Insert(insert))) => &insert.returning,
        Some(StatementKind::Dml(Dml::Update(update))) => &update.returning,
        Some(StatementKind::Dml(Dml::Delete(delete))) => &delete.returning,
        Some(StatementKind::Dml(Dml::Select(query)))
            if let QueryBody::Select(select) = &query.body =>
        {
            &select.items
        }
        _ => return Ok(()),
    };
    for item in items {
        if let SelectItem::Expr { name, .. } = item
            && let name = format!("{}{name}", capture.prefix)
            && variable_name_length(&name) < name.len()
        {
            let message = format!("\\gset: \"{name}\" is not a valid variable name");
            return Err(Refusal::new(message, "name the column with AS"));
        }
    }
    Ok(())
}
