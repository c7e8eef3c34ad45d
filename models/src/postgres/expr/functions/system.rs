//! Functions of the server and the session, and those that take any type.

use std::sync::Arc;

use md5::{Digest, Md5};
use pgsim_workload::sql;

use super::Kind::{self, Any, Bool, Bytea, Decimal, Float, Int4, Int8, Same, Span, Text, Uuid};
use super::{Args, Body, CostClass, Function, check_size, count, define};
use crate::postgres::datum::{Numeric, Rounding, SqlError, Value, calendar, layout};
use crate::postgres::expr::{Clock, ServerFunction as Server};

const fn server(
    names: &'static str,
    params: &'static [Kind],
    result: Kind,
    function: Server,
) -> Function {
    Function { body: Body::Server(function), ..define(names, params, result, nothing).volatile() }
}

const fn advisory_lock(
    name: &'static str,
    shared: bool,
    until_commit: bool,
    wait: bool,
) -> Function {
    let result = if wait { Text } else { Bool };
    server(name, &[Int8, Int8], result, Server::AdvisoryLock { shared, until_commit, wait })
        .optional(1)
}

const fn advisory_unlock(name: &'static str, shared: bool) -> Function {
    server(name, &[Int8, Int8], Bool, Server::AdvisoryUnlock { shared }).optional(1)
}

pub(super) static FUNCTIONS: &[Function] = &[
    define("is distinct from", &[Same, Same], Bool, |a| Ok((a.value(0) != a.value(1)).into()))
        .sees_nulls(),
    define("nullif", &[Same, Same], Same, |a| {
        Ok((a.value(0) != a.value(1)).then(|| a.value(0).clone()).into())
    })
    .sees_nulls(),
    define("greatest", &[Same], Same, |a| Ok(known(a).max().cloned().into()))
        .variadic()
        .sees_nulls(),
    define("least", &[Same], Same, |a| Ok(known(a).min().cloned().into())).variadic().sees_nulls(),
    define("num_nonnulls", &[Any], Int4, |a| count(known(a).count())).variadic().sees_nulls(),
    define("num_nulls", &[Any], Int4, |a| count(a.values.len() - known(a).count()))
        .variadic()
        .sees_nulls(),
    define("pg_typeof", &[Any], Text, |a| Ok(a.types[0].unmodified().to_string().into()))
        .sees_nulls(),
    define("pg_column_size", &[Any], Int4, |a| count(layout::value_len(&a.types[0], a.value(0)))),
    define("pg_size_pretty", &[Decimal], Text, |a| Ok(pretty_size(&a.numeric(0)).into())),
    define("pg_wal_lsn_diff,pg_xlog_location_diff", &[Int8, Int8], Decimal, |a| {
        a.numeric(0).subtract(&a.numeric(1)).map(Value::from)
    }),
    define("pg_get_serial_sequence", &[Text, Text], Text, |a| Ok(serial_sequence(a).into())),
    define("current_user,session_user,current_role,user", &[], Text, |_| Ok("postgres".into())),
    define("current_database,current_catalog", &[], Text, |_| Ok("postgres".into())),
    define("current_schema", &[], Text, |_| Ok("public".into())),
    define("pg_is_in_recovery", &[], Bool, |_| Ok(false.into())),
    define("setseed", &[Float], Text, nothing),
    define("pg_sleep", &[Float], Text, |a| sleep(a, (a.float(0) * 1e6) as i64)).volatile(),
    define("pg_sleep_for", &[Span], Text, |a| {
        sleep(a, a.span(0).span().clamp(0, i64::MAX.into()) as i64)
    })
    .volatile(),
    define("hashtext", &[Text], Int4, |a| Ok(Value::Int(hash(a) >> 32))),
    define("hashtextextended", &[Text, Int8], Int8, |a| Ok(Value::Int(hash(a)))),
    define("gen_random_uuid,uuidv4,uuid_generate_v4", &[], Uuid, |a| Ok(uuid(a, 4, None)))
        .volatile()
        .costs(CostClass::Heavy),
    define("uuidv7,uuid_generate_v7", &[Span], Uuid, time_ordered_uuid)
        .optional(1)
        .volatile()
        .costs(CostClass::Heavy),
    define("gen_random_bytes", &[Int4], Bytea, random_bytes).volatile().costs(CostClass::Heavy),
    server("pg_relation_size", &[Text, Text], Int8, Server::RelationSize).optional(1),
    server("pg_table_size", &[Text], Int8, Server::TableSize),
    server("pg_indexes_size", &[Text], Int8, Server::IndexesSize),
    server("pg_total_relation_size", &[Text], Int8, Server::TotalRelationSize),
    server("pg_database_size", &[Text], Int8, Server::DatabaseSize),
    server("pg_prewarm", &[Text, Text], Int8, Server::Prewarm).optional(1),
    server("set_config", &[Text, Text, Bool], Text, Server::SetConfig),
    server("current_setting", &[Text, Bool], Text, Server::CurrentSetting).optional(1),
    server("pg_reload_conf", &[], Bool, Server::ReloadConf),
    server("txid_current,pg_current_xact_id", &[], Int8, Server::CurrentXid),
    server("txid_current_if_assigned", &[], Int8, Server::CurrentXidIfAssigned),
    server("pg_current_xact_id_if_assigned", &[], Int8, Server::CurrentXidIfAssigned),
    server("pg_backend_pid", &[], Int4, Server::BackendPid),
    server("lastval", &[], Int8, Server::LastValue),
    server("pg_notify", &[Text, Text], Text, Server::Notify),
    server("pg_stat_reset,pg_stat_force_next_flush", &[], Text, Server::Statistics),
    server("pg_stat_reset_shared,pg_stat_statements_reset", &[Text], Text, Server::Statistics)
        .optional(1),
    server("pg_current_wal_lsn,pg_current_wal_insert_lsn", &[], Int8, Server::CurrentWalLsn),
    server(
        "pg_current_xlog_location,pg_current_xlog_insert_location",
        &[],
        Int8,
        Server::CurrentWalLsn,
    ),
    server("pg_switch_wal,pg_switch_xlog", &[], Int8, Server::SwitchWal),
    server("version", &[], Text, Server::Version),
    advisory_lock("pg_advisory_lock", false, false, true),
    advisory_lock("pg_advisory_lock_shared", true, false, true),
    advisory_lock("pg_advisory_xact_lock", false, true, true),
    advisory_lock("pg_advisory_xact_lock_shared", true, true, true),
    advisory_lock("pg_try_advisory_lock", false, false, false),
    advisory_lock("pg_try_advisory_lock_shared", true, false, false),
    advisory_lock("pg_try_advisory_xact_lock", false, true, false),
    advisory_lock("pg_try_advisory_xact_lock_shared", true, true, false),
    advisory_unlock("pg_advisory_unlock", false),
    advisory_unlock("pg_advisory_unlock_shared", true),
    server("pg_advisory_unlock_all", &[], Text, Server::AdvisoryUnlockAll),
];

/// The result of a `void` function, which prints as an empty string.
fn nothing(_: &mut Args) -> Result<Value, SqlError> {
    Ok("".into())
}

fn known<'a>(args: &Args<'a>) -> impl Iterator<Item = &'a Value> + use<'a> {
    args.values.iter().filter(|value| !value.is_null())
}

fn sleep(args: &mut Args, micros: i64) -> Result<Value, SqlError> {
    args.env.sleep(micros.max(0))?;
    nothing(args)
}

fn hash(args: &Args) -> i64 {
    let digest = Md5::new().chain_update(args.bytes(0)).chain_update(args.int(1).to_le_bytes());
    u128::from_le_bytes(digest.finalize().into()) as i64
}

/// Each unit is used up to 10,240 of it.
fn pretty_size(bytes: &Numeric) -> String {
    let mut size = bytes.to_f64();
    if size.abs() < 10_240.0 {
        return format!("{bytes} bytes");
    }
    let units = ["kB", "MB", "GB", "TB"].into_iter().find(|_| {
        size /= 1024.0;
        size.abs().round() < 10_240.0
    });
    let (size, unit) = units.map_or((size / 1024.0, "PB"), |unit| (size, unit));
    format!("{} {unit}", Numeric::from_f64(size, f64::DIGITS).round(0, Rounding::Nearest))
}

/// The name that `serial` and identity columns give their sequence.
fn serial_sequence(args: &Args) -> String {
    let table = relation_name(args.text(0));
    let schema = table.schema.map(|schema| format!("\"{schema}\".")).unwrap_or_default();
    format!("{schema}\"{}_{}_seq\"", table.name, args.text(1))
}

/// Reads a relation's name from a string, as a cast to `regclass` does.
pub fn relation_name(text: &str) -> sql::Name {
    let (mut schema, mut name, mut is_quoted) = (None, String::new(), false);
    let mut chars = text.trim().chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' if is_quoted && chars.next_if_eq(&'"').is_some() => name.push(c),
            '"' => is_quoted = !is_quoted,
            '.' if !is_quoted => schema = Some(std::mem::take(&mut name)),
            _ => name.push(if is_quoted { c } else { c.to_ascii_lowercase() }),
        }
    }
    sql::Name { schema, name }
}

/// The first 64 bits are random unless `high` gives them; the version and variant overwrite theirs.
fn uuid(args: &mut Args, version: u64, high: Option<u64>) -> Value {
    let high = high.unwrap_or_else(|| args.env.random_bits()) & !0xF000 | version << 12;
    let low = args.env.random_bits() >> 2 | 1 << 63;
    Value::Uuid(Arc::new((u128::from(high) << 64 | u128::from(low)).to_be_bytes()))
}

/// Version 7: 48 bits of Unix milliseconds, then 12 of the fraction of a millisecond.
fn time_ordered_uuid(args: &mut Args) -> Result<Value, SqlError> {
    let at = args.span(0).after(args.env.time(Clock::Wall))?;
    let micros = at.wrapping_sub(calendar::UNIX_EPOCH) as u64;
    Ok(uuid(args, 7, Some(((micros / 1000) << 16) | (micros % 1000 * 4096 / 1000))))
}

fn random_bytes(args: &mut Args) -> Result<Value, SqlError> {
    let length = check_size(args.int(0) as usize)?;
    let words = std::iter::repeat_with(|| args.env.random_bits().to_le_bytes());
    Ok(Value::bytes(words.flatten().take(length).collect()))
}
