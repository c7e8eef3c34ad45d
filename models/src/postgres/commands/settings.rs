//! `SET`, `RESET`, `ALTER SYSTEM`, and `ALTER DATABASE` or `ALTER ROLE` with `SET`.

use pgsim_workload::conf::Context;
use pgsim_workload::sql::SetScope;
use pgsim_workload::{Refusal, Settings};

use crate::postgres::Backend;
use crate::postgres::config::MODELLED;
use crate::postgres::xact::SERIALIZABLE_NOTE;

/// What `pg_dump` sets before all else. A dump from another release may name one that this lacks.
const DUMP_PREAMBLE: &[&str] = &[
    "default_table_access_method",
    "default_toast_compression",
    "default_with_oids",
    "idle_in_transaction_session_timeout",
    "row_security",
    "transaction_timeout",
];

/// Without a value, the setting is reset.
pub fn set(
    me: &Backend<'_>,
    scope: SetScope,
    name: &str,
    value: Option<&str>,
) -> Result<(), Refusal> {
    let name = &name.to_ascii_lowercase();
    let before = match scope {
        SetScope::Local | SetScope::Session => me.settings().clone(),
        SetScope::NewSessions => me.db().settings.clone(),
        SetScope::System => me.db().altered.clone().unwrap_or_else(|| me.db().settings.clone()),
    };
    let context = before.definition(name).map(|definition| definition.context);
    if context.is_none() && DUMP_PREAMBLE.contains(&name.as_str()) {
        me.db_mut().note(format!(
            "{name} is skipped: PostgreSQL {} has no such setting",
            before.release()
        ));
        return Ok(());
    }
    let mut after = before.clone();
    match (value, scope) {
        (Some(value), SetScope::System) => {
            after.check_case(name, value).and_then(|()| after.set(name, value))?
        }
        (Some(value), _) => after.set_in_session(name, value)?,
        (None, _) => after.reset(name, &defaults(me, scope))?,
    }
    if after.show(name) == before.show(name) {
        return Ok(());
    } else if scope == SetScope::System && matches!(context, Some(Context::Start | Context::Initdb))
    {
        me.db_mut().note(format!(
            "ALTER SYSTEM SET {name} has no effect without a restart: use --set conf.{name}=VALUE"
        ));
        return Ok(());
    } else if context.is_some() && !MODELLED.contains(&name.as_str()) {
        me.db_mut().note(format!("the setting {name} is accepted without effect"));
    } else if after.text(name) == Some("serializable") {
        me.db_mut().note(SERIALIZABLE_NOTE);
    }
    apply(me, scope, after)
}

pub fn reset_all(me: &Backend<'_>, scope: SetScope) -> Result<(), Refusal> {
    apply(me, scope, defaults(me, scope))
}

/// What `RESET` goes back to.
fn defaults(me: &Backend<'_>, scope: SetScope) -> Settings {
    match scope {
        SetScope::Local | SetScope::Session => me.db().settings.clone(),
        SetScope::System | SetScope::NewSessions => me.db().configured.clone(),
    }
}

fn apply(me: &Backend<'_>, scope: SetScope, settings: Settings) -> Result<(), Refusal> {
    match scope {
        SetScope::Local | SetScope::Session => {
            if scope == SetScope::Local {
                me.make_settings_local();
            }
            me.replace_settings(settings);
        }
        _ if me.clock_on() => {
            let message = "a script cannot change the settings of other sessions";
            return Err(Refusal::new(message, "move the statement to --setup"));
        }
        SetScope::NewSessions => {
            let db = &mut *me.db_mut();
            db.altered.iter_mut().for_each(|altered| carry_over(&db.settings, &settings, altered));
            db.settings = settings;
        }
        SetScope::System => me.db_mut().altered = Some(settings),
    }
    Ok(())
}

/// Makes in `other` the changes that lead from `before` to `after`.
fn carry_over(before: &Settings, after: &Settings, other: &mut Settings) {
    for name in
        before.changed().chain(after.changed()).filter(|name| before.show(name) != after.show(name))
    {
        other.reset(name, after).expect("the setting has been set before");
    }
}

/// `pg_reload_conf()`: what `ALTER SYSTEM` has written takes effect, in this session too.
pub fn reload(me: &Backend<'_>) {
    let Some(altered) = me.db_mut().altered.take() else { return };
    let mut own = me.settings().clone();
    carry_over(&me.db().settings, &altered, &mut own);
    me.replace_settings(own);
    me.db_mut().settings = altered;
}
