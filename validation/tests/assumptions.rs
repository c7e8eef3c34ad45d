//! What pgsim takes for granted about a release, put to that release's own programs.
//!
//! It tries each release that has a variable such as `PGSIM_POSTGRES_9_6`. `just smoke` sets two, and
//! `just assumptions` all.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::path::Path;

use pgsim_models::accounts::WaitEvent;
use pgsim_models::{Scenario, parameters, simulate};
use pgsim_validation::cluster::{Cluster, Connection, Server, output};
use pgsim_workload::conf::{Context, Kind};
use pgsim_workload::{BENCH_HELP, MemoryFiles, Release, Settings, Workload, split_words};

/// The waits that pgsim names in every release, each with the first that names it too.
const BORROWED_EVENTS: &[(&str, Option<Release>)] = &[
    ("CPU:runnable", None),
    ("Idle", None),
    ("Pool:Queue", None),
    ("Timeout:CommitDelay", None),
    ("IPC:ClogGroupUpdate", Some(Release::V11)),
    ("IO:WALSync", Some(Release::V12)),
    ("Timeout:VacuumDelay", Some(Release::V13)),
    ("Timeout:VacuumTruncate", Some(Release::V15)),
    ("Timeout:SpinDelay", Some(Release::V16)),
];

/// Settings whose defaults come from the host, the build or the test's own connection.
const LOCAL_SETTINGS: &[&str] = &[
    "client_encoding",
    "default_toast_compression",
    "listen_addresses",
    "log_timezone",
    "max_stack_depth",
    "port",
    "timezone",
    "wal_compression",
];

/// Each option of tables or of B-trees, with values on both sides of each end of its range.
const TABLE_OPTIONS: &str = "
    autovacuum_analyze_scale_factor -1 0 100 101
    autovacuum_analyze_threshold -1 0 2147483647 2147483648
    autovacuum_enabled of tr maybe
    autovacuum_freeze_max_age 99999 100000 2000000000 2000000001
    autovacuum_freeze_min_age -1 0 1000000000 1000000001
    autovacuum_freeze_table_age -1 0 2000000000 2000000001
    autovacuum_multixact_freeze_max_age 9999 10000 2000000000 2000000001
    autovacuum_multixact_freeze_min_age -1 0 1000000000 1000000001
    autovacuum_multixact_freeze_table_age -1 0 2000000000 2000000001
    autovacuum_vacuum_cost_delay -1 0 100 101
    autovacuum_vacuum_cost_limit 0 1 10000 10001
    autovacuum_vacuum_insert_scale_factor -1 0 100 101
    autovacuum_vacuum_insert_threshold -2 -1 2147483647 2147483648
    autovacuum_vacuum_max_threshold -2 -1 2147483647 2147483648
    autovacuum_vacuum_scale_factor -1 0 100 101
    autovacuum_vacuum_threshold -1 0 2147483647 2147483648
    fillfactor 9 10 100 101
    log_autovacuum_min_duration -2 -1 2147483647 2147483648
    parallel_workers -1 0 1024 1025
    toast_tuple_target 127 128 8160 8161
    user_catalog_table off maybe
    vacuum_index_cleanup off maybe
    vacuum_max_eager_freeze_failure_rate -1 0 1 2
    vacuum_truncate off auto";
const INDEX_OPTIONS: &str = "
    deduplicate_items off maybe
    fillfactor 9 10 100 101
    vacuum_cleanup_index_scale_factor -1 0 1e10 2e10";

#[test]
#[ignore = "needs PostgreSQL"]
fn each_release_is_as_pgsim_takes_it_to_be() {
    let (mut tried, mut mismatches) = (Vec::new(), Vec::new());
    for release in Release::ALL {
        let variable = format!("PGSIM_POSTGRES_{}", release.name().replace('.', "_"));
        let Some(bindir) = std::env::var_os(variable) else { continue };
        let cluster = Cluster::create(Path::new(&bindir), "").unwrap();
        let server = cluster.start().unwrap();
        let connection = &mut server.connect().unwrap();
        let found = [
            settings(release, connection),
            storage_options(release, connection),
            wait_events(release, connection, Path::new(&bindir)),
            pgbench_flags(&server),
        ];
        mismatches.extend(found.concat().iter().map(|it| format!("{release}: {it}")));
        tried.push(release.name());
    }
    println!("Tried {}.", tried.join(", "));
    assert!(!tried.is_empty(), "no PGSIM_POSTGRES_* variable names a bindir");
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

fn rows(connection: &mut Connection, query: &str) -> Vec<Vec<String>> {
    let rows = connection.query(query).unwrap().rows.into_iter();
    rows.map(|row| row.into_iter().map(Option::unwrap_or_default).collect()).collect()
}

/// Every setting that can be changed has the server's name, context, unit, default and range.
fn settings(release: Release, connection: &mut Connection) -> Vec<String> {
    let query = "SELECT lower(name), context, unit,
        CASE source WHEN 'configuration file' THEN setting ELSE boot_val END,
        CASE WHEN vartype IN ('integer', 'real') THEN min_val || ' ' || max_val
             ELSE coalesce(array_to_string(enumvals, ' '), vartype) END
        FROM pg_settings WHERE context <> 'internal'";
    let (ours, mut mismatches) = (Settings::defaults(release), Vec::new());
    for row in rows(connection, query) {
        let [name, context, unit, default, range] = &row[..] else { unreachable!() };
        let Some(setting) = ours.definition(name) else {
            mismatches.push(format!("the setting {name} is missing"));
            continue;
        };
        let ends = || range.split(' ').map(|end| end.parse::<f64>().ok());
        let has_range = match &setting.kind {
            Kind::Bool => range == "bool",
            Kind::Text => range == "string",
            Kind::Enum(values) => *range == values.join(" "),
            Kind::Integer { min, max } => ends().eq([Some(*min as f64), Some(*max as f64)]),
            Kind::Real { min, max } => ends().eq([Some(*min), Some(*max)]),
        };
        let context = match context.as_str() {
            "postmaster" => Context::Start,
            "user" | "superuser" => Context::Session,
            _ => Context::Reload,
        };
        let is_local = LOCAL_SETTINGS.contains(&name.as_str()) || default.contains('/');
        // 9.5 counts two sizes in segments without saying so.
        let has_unit = setting.unit == unit || setting.unit == "16MB";
        let has_values = is_local || has_range && setting.default == default;
        if !(setting.context == context && has_unit && has_values) {
            mismatches.push(format!("{setting:?} is {row:?}"));
        }
    }
    mismatches
}

/// An option is taken if the server takes it, and otherwise refused or noted as skipped.
fn storage_options(release: Release, connection: &mut Connection) -> Vec<String> {
    let mut mismatches = Vec::new();
    for (before, options) in [
        ("CREATE TABLE t (a text) WITH (", TABLE_OPTIONS),
        ("CREATE TABLE t (a text) WITH (toast.", TABLE_OPTIONS),
        ("CREATE TABLE t (a text); CREATE INDEX ON t (a) WITH (", INDEX_OPTIONS),
    ] {
        for (name, values) in options.lines().filter_map(|line| line.trim().split_once(' ')) {
            for sql in values.split(' ').map(|value| format!("{before}{name} = '{value}');")) {
                let real = connection.query(&format!("{sql} DROP TABLE t"));
                if real.is_ok() != is_taken(release, &sql) {
                    mismatches.push(format!("{sql} gives {real:?} on the server"));
                }
            }
        }
    }
    mismatches
}

fn is_taken(release: Release, setup: &str) -> bool {
    let files = MemoryFiles::new().with("setup.sql", setup).with("script.sql", "SELECT 1;");
    let line = format!("--postgres {release} --setup setup.sql -f script.sql -n -t 1");
    let workload = Workload::read(&split_words(&line).unwrap(), &files).unwrap();
    simulate(&Scenario::new(&workload, &[]).unwrap(), &mut |_| {})
        .is_ok_and(|outcome| !outcome.notes.iter().any(|note| note.contains("is skipped")))
}

/// A release without a view of its wait events has their names among its program's strings.
fn wait_events(release: Release, connection: &mut Connection, bindir: &Path) -> Vec<String> {
    if release < Release::V10 {
        return Vec::new();
    }
    let has_view = release >= Release::V17;
    let real: BTreeSet<String> = if has_view {
        rows(connection, "SELECT type || ':' || name FROM pg_wait_events").concat()
    } else {
        let program = std::fs::read(bindir.join("postgres")).unwrap();
        let strings = program.split(|byte| *byte == 0).filter_map(|it| str::from_utf8(it).ok());
        strings.map(str::to_owned).collect()
    }
    .into_iter()
    .collect();
    let is_real = |event: &str| match event.split_once(':') {
        // The linker keeps a string that ends another only as that one's tail.
        Some((_, name)) if !has_view => real.iter().any(|string| string.ends_with(name)),
        _ => real.contains(event),
    };
    let is_wrong = |event: &&str| match BORROWED_EVENTS.iter().find(|it| it.0 == *event) {
        Some((_, None)) => has_view && is_real(event),
        Some((_, Some(first))) => is_real(event) != (release >= *first),
        None => !is_real(event),
    };
    let events = WaitEvent::ALL.iter().map(|event| event.name(release));
    events.filter(is_wrong).map(|event| format!("the wait event {event}")).collect()
}

/// Every flag in pgbench's help is in ours, with the same letter and the same default.
fn pgbench_flags(server: &Server<'_>) -> Vec<String> {
    let (help, parameters) =
        (output(server.client("pgbench").arg("--help")).unwrap(), parameters());
    let mut mismatches = Vec::new();
    for entry in help.replace("\n                           ", " ").lines().map(str::trim) {
        let Some(start) = entry.find("--").filter(|_| entry.starts_with('-')) else { continue };
        let long = entry[start..].split(['=', ' ']).next().unwrap();
        let spelling = match long {
            "--debug" => long, // Its letter went to --dbname.
            "--report-latencies" => "-r, --report-per-command",
            _ => &entry[..start + long.len()],
        };
        if !BENCH_HELP.contains(spelling) {
            mismatches.push(format!("pgbench has {spelling}"));
        }
        let name = format!("pgbench.{}", long[2..].replace('-', "_").replace("client", "clients"));
        let ours = parameters.iter().find(|parameter| parameter.name == name);
        if let Some((ours, (_, real))) = ours.zip(entry.split_once("(default: "))
            && real.trim_end_matches(')') != ours.default
        {
            mismatches.push(format!("{name} is {} and not {real}", ours.default));
        }
    }
    mismatches
}
