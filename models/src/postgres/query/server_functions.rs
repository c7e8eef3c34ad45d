//! The SQL functions that ask about the server, or act on it.

use crate::postgres::Backend;
use crate::postgres::database::Contents;
use crate::postgres::datum::{ErrorKind, SqlError, Value};
use crate::postgres::expr::{ServerFunction, relation_name};
use crate::postgres::ids::{BLOCK_SIZE, RelationId};
use crate::postgres::locks::{LockMode, Tag};

/// Pages of a free space map that covers one leaf.
const SMALLEST_FREE_SPACE_MAP: u32 = 3;

/// What a function that returns `void` prints as.
fn void() -> Value {
    Value::text("")
}

/// Whether a call must be made by [`call_and_wait`].
pub fn may_wait(function: ServerFunction) -> bool {
    use ServerFunction::{AdvisoryLock, AdvisoryUnlock, AdvisoryUnlockAll, CurrentXid, Prewarm};
    matches!(
        function,
        AdvisoryLock { .. } | AdvisoryUnlock { .. } | AdvisoryUnlockAll | CurrentXid | Prewarm
    )
}

pub async fn call_and_wait(
    me: &Backend<'_>,
    function: ServerFunction,
    args: &[Value],
) -> Result<Value, SqlError> {
    if args.iter().any(Value::is_null) {
        return Ok(Value::Null);
    }
    let key =
        args.iter().filter_map(Value::as_int).reduce(|high, low| high << 32 | low & 0xFFFF_FFFF);
    let tag = Tag::Advisory(key.unwrap_or(0));
    let mode = |shared| if shared { LockMode::Share } else { LockMode::Exclusive };
    Ok(match function {
        ServerFunction::AdvisoryLock { shared, until_commit, wait } => {
            let is_taken = me.lock(tag, mode(shared), wait).await?;
            if is_taken && !until_commit {
                me.keep_lock_for_session();
            }
            if wait { void() } else { is_taken.into() }
        }
        ServerFunction::AdvisoryUnlock { shared } => {
            me.release_lock(tag, mode(shared)).await.into()
        }
        ServerFunction::AdvisoryUnlockAll => {
            me.release_session_locks().await;
            void()
        }
        ServerFunction::CurrentXid => Value::Int(me.top_xid().await.0.into()),
        ServerFunction::Prewarm => prewarm(me, args).await?,
        _ => call(me, function, args)?,
    })
}

/// The modes `prefetch` and `read` leave shared buffers alone.
async fn prewarm(me: &Backend<'_>, args: &[Value]) -> Result<Value, SqlError> {
    let relation = relation(me, &args[0])?;
    let blocks = me.db().relation(relation).blocks();
    if args.get(1).is_none_or(|mode| mode.as_str() == Some("buffer")) {
        if me.clock_on() {
            for block in 0..blocks {
                me.unpin(me.pin(relation, block).await).await;
            }
        } else {
            me.db_mut().pass_over(relation, 0..blocks, None);
        }
    }
    Ok(Value::Int(blocks.into()))
}

pub fn call(me: &Backend<'_>, function: ServerFunction, args: &[Value]) -> Result<Value, SqlError> {
    use ServerFunction as F;
    let without_effect = |note: &str, value| {
        me.db_mut().note(note);
        Ok(value)
    };
    match function {
        F::RelationSize
        | F::TableSize
        | F::IndexesSize
        | F::TotalRelationSize
        | F::DatabaseSize => Ok(Value::Int(pages(me, function, args)? * i64::from(BLOCK_SIZE))),
        F::SetConfig => set_config(me, args),
        F::CurrentSetting => {
            let name = args[0].as_str().unwrap_or_default();
            match me.settings().show(name) {
                None if args.get(1) != Some(&Value::Bool(true)) => Err(undefined("setting", name)),
                shown => Ok(shown.into()),
            }
        }
        F::ReloadConf => {
            crate::postgres::commands::reload(me);
            Ok(true.into())
        }
        F::CurrentXidIfAssigned => {
            let top = me.xact.borrow().top();
            Ok(top.is_valid().then_some(i64::from(top.0)).into())
        }
        F::BackendPid => Ok(Value::Int(me.id().index() as i64 + 1)),
        F::LastValue => me.lastval().map(Value::Int),
        F::CurrentWalLsn => Ok(Value::Int(me.db().wal.inserted.0 as i64)),
        F::SwitchWal => {
            let position = call(me, F::CurrentWalLsn, &[])?;
            without_effect("pg_switch_wal has no effect: WAL segments are not modelled", position)
        }
        F::Notify => {
            without_effect("pg_notify has no effect: notifications are not modelled", void())
        }
        F::Statistics => without_effect("resetting or flushing statistics has no effect", void()),
        F::Version => Ok(format!("PostgreSQL {} (pgsim)", me.settings().release()).into()),
        _ => Err(SqlError::not_supported("a lock, a new XID or pg_prewarm in this place")),
    }
}

fn undefined(kind: &str, name: &str) -> SqlError {
    SqlError::new(ErrorKind::UndefinedObject, format!("{kind} \"{name}\" does not exist"))
}

fn relation(me: &Backend<'_>, name: &Value) -> Result<RelationId, SqlError> {
    let name = name.as_str().unwrap_or_default();
    let found = me.db().catalog.relation(&relation_name(name), &me.search_path());
    found.ok_or_else(|| undefined("relation", name))
}

fn pages(me: &Backend<'_>, function: ServerFunction, args: &[Value]) -> Result<i64, SqlError> {
    let db = me.db();
    let main = |id: RelationId| i64::from(db.relation(id).blocks());
    let Some(name) = args.first().filter(|_| function != ServerFunction::DatabaseSize) else {
        return Ok((0..db.relations.len() as u32).map(RelationId).map(main).sum());
    };
    let id = relation(me, name)?;
    let (free_space_map, visibility_map) = match &db.relation(id).contents {
        Contents::Heap(heap) if heap.pages() > 1 => {
            (SMALLEST_FREE_SPACE_MAP.into(), (!heap.all_visible.is_clear()).into())
        }
        _ => (0, 0),
    };
    let indexes = db.catalog.tables.get(&id).into_iter().flat_map(|table| &table.indexes);
    let indexes: i64 = indexes.map(|index| main(index.id)).sum();
    Ok(match (function, args.get(1).and_then(Value::as_str)) {
        (ServerFunction::RelationSize, Some("fsm")) => free_space_map,
        (ServerFunction::RelationSize, Some("vm")) => visibility_map,
        (ServerFunction::RelationSize, _) => main(id),
        (ServerFunction::IndexesSize, _) => indexes,
        (ServerFunction::TableSize, _) => main(id) + free_space_map + visibility_map,
        _ => main(id) + free_space_map + visibility_map + indexes,
    })
}

fn set_config(me: &Backend<'_>, args: &[Value]) -> Result<Value, SqlError> {
    let (name, mut settings) = (args[0].as_str().unwrap_or_default(), me.settings().clone());
    match args[1].as_str() {
        Some(value) => settings.set_in_session(name, value),
        None => settings.reset(name, &me.db().settings),
    }
    .map_err(|refusal| SqlError::invalid_parameter(refusal.message))?;
    if args[2] == Value::Bool(true) {
        me.make_settings_local();
    }
    me.replace_settings(settings);
    Ok(args[1].clone())
}
