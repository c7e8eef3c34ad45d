//! Holds a statement to its [`Premise`]s.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{Name, Premise, Statement};

use super::names;
use crate::postgres::Backend;
use crate::postgres::xact::Phase;

/// Statements without effect, by their first words, after which names exist that the catalog lacks.
#[rustfmt::skip]
const MAKE_NAMES: &[&str] = &[
    "CREATE EXTENSION", "ALTER EXTENSION", "CREATE ACCESS METHOD", "CREATE LANGUAGE", "ALTER VIEW",
    "ALTER MATERIALIZED VIEW", "ALTER FOREIGN TABLE", "ALTER FUNCTION", "ALTER PROCEDURE",
    "ALTER AGGREGATE", "ALTER ROUTINE",
];

/// Hears of a statement that is accepted without effect.
pub fn skipped(me: &Backend<'_>, what: &str) {
    me.db_mut().catalog.is_incomplete |= MAKE_NAMES.contains(&what);
}

pub fn check(me: &Backend<'_>, statement: &Statement) -> Result<(), Refusal> {
    let checked = statement.premises.iter().try_for_each(|premise| check_one(me, premise));
    checked.map_err(|refusal| refusal.at(&statement.position))
}

fn is_the_servers(name: &str) -> bool {
    name.starts_with("pg_") || name == "information_schema"
}

fn check_one(me: &Backend<'_>, premise: &Premise) -> Result<(), Refusal> {
    let catalog = &me.db().catalog;
    let is_view = |name: &Name| {
        catalog.is_view(name, &me.search_path())
            || name.schema.iter().chain([&name.name]).any(|part| is_the_servers(part))
    };
    let is_schema = |name: &String| is_the_servers(name) || catalog.schemas.contains(name);
    match premise {
        Premise::Until(last, refusal) if me.settings().release() > *last => Err(refusal.clone()),
        Premise::OutsideBlock(command) if me.phase() == Phase::Block => Err(Refusal::new(
            format!("{command} cannot run inside a transaction block"),
            "move it after COMMIT",
        )),
        Premise::Setting(name) => me.settings().clone().reset(name, &me.settings()),
        Premise::Column(table, column) if let Ok(table) = names::table(me, table) => {
            names::column(&table, column).map(drop)
        }
        Premise::View(name) if names::find(me, name).is_some() && !is_view(name) => {
            Err(names::wrong_kind(name, "a view"))
        }
        _ if catalog.is_incomplete => Ok(()),
        Premise::Relation(name) if names::find(me, name).is_none() && !is_view(name) => {
            Err(names::unknown(me, "table", name))
        }
        Premise::View(name) if !is_view(name) => {
            let known = catalog.views.keys().map(|(_, name)| name);
            Err(Refusal::unknown("view", &name.to_string(), known))
        }
        Premise::Function(name) if !catalog.functions.contains(name) => {
            Err(Refusal::unknown("function", name, &catalog.functions))
        }
        Premise::Schema(choices) if !choices.iter().any(is_schema) => {
            Err(Refusal::unknown("schema", &choices[0], &catalog.schemas))
        }
        _ => Ok(()),
    }
}
