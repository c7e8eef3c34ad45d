//! Readings of the server's statistics.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use pgsim_models::outcome::MEGABYTE;
use pgsim_workload::script::Action;
use pgsim_workload::sql::StatementKind;
use pgsim_workload::{Release, Workload};
use serde_json::{Map, Value, json};

use super::wal;
use crate::cluster::{Connection, Server};

const RELATIONS: &str = "
    SELECT relname, pg_relation_size(relid) / 8192 AS pages, n_dead_tup, heap_blks_read AS blks_read,
           heap_blks_hit AS blks_hit, seq_scan, NULL AS idx_scan, n_tup_ins, n_tup_upd, n_tup_hot_upd,
           n_tup_del, autovacuum_count
    FROM pg_stat_user_tables JOIN pg_statio_user_tables USING (relid, relname)
    UNION ALL
    SELECT indexrelname, pg_relation_size(indexrelid) / 8192, NULL, idx_blks_read, idx_blks_hit,
           NULL, idx_scan, NULL, NULL, NULL, NULL, NULL
    FROM pg_stat_user_indexes JOIN pg_statio_user_indexes USING (indexrelid, indexrelname)";
/// The columns above that are levels. The others are running counts.
const LEVELS: [&str; 2] = ["pages", "n_dead_tup"];
const OTHER_CLIENTS: &str =
    "SELECT count(*) FROM pg_stat_activity WHERE client_port = -1 AND pid <> pg_backend_pid()";
/// Before release 15 statistics come from a file, which may be half a second old.
const COLLECTOR_DELAY: Duration = Duration::from_millis(700);

type Counts = BTreeMap<String, u64>;

#[derive(Debug)]
pub struct Reading {
    relations: BTreeMap<String, Counts>,
    /// Those that have begun.
    checkpoints: u64,
    pub lsn: String,
    /// Records, page images and bytes, where there is a `pg_stat_wal`.
    pub wal: Option<[u64; 3]>,
}

impl Reading {
    /// Waits until all but `idle` clients have gone, since a backend reports as it exits.
    pub fn take(server: &Server<'_>, release: Release, idle: usize) -> io::Result<Self> {
        let mut connection = server.connect()?;
        while numbers::<1>(&mut connection, OTHER_CLIENTS)?[0] > idle as u64 {
            std::thread::sleep(Duration::from_millis(10));
        }
        if release < Release::V15 {
            std::thread::sleep(COLLECTOR_DELAY);
        }
        let result = connection.query(RELATIONS)?;
        let relation = |row: &Vec<Option<String>>| {
            let count = |(name, value): (&String, &Option<String>)| {
                Some((name.clone(), value.as_ref()?.parse().ok()?))
            };
            let counts = result.columns.iter().zip(row).skip(1).filter_map(count).collect();
            (row[0].clone().unwrap_or_default(), counts)
        };
        let checkpoints = match release >= Release::V17 {
            true => "SELECT num_timed + num_requested FROM pg_stat_checkpointer",
            false => "SELECT checkpoints_timed + checkpoints_req FROM pg_stat_bgwriter",
        };
        let totals = "SELECT wal_records, wal_fpi, wal_bytes FROM pg_stat_wal";
        Ok(Self {
            relations: result.rows.iter().map(relation).collect(),
            checkpoints: numbers::<1>(&mut connection, checkpoints)?[0],
            wal: (release >= Release::V14).then(|| numbers(&mut connection, totals)).transpose()?,
            lsn: connection.value(wal::Names::of(release).position)?,
        })
    }

    pub fn checkpoints_since(&self, before: &Self) -> u64 {
        self.checkpoints.saturating_sub(before.checkpoints)
    }

    pub fn relations_since(&self, before: &Self) -> Value {
        let describe = |(name, now): (&String, &Counts)| {
            let earlier =
                |key: &str| before.relations.get(name).and_then(|it| it.get(key).copied());
            let change = |key: &str| {
                let start = earlier(key).filter(|_| !LEVELS.contains(&key)).unwrap_or(0);
                now.get(key).map_or(0, |count| count.saturating_sub(start))
            };
            let mut relation = json!({
                "is_index": now.contains_key("idx_scan"),
                "pages_before": earlier("pages").unwrap_or(0),
                "size_mb": change("pages") as f64 * 8192.0 / MEGABYTE,
                "hot_percent": 100.0 * change("n_tup_hot_upd") as f64 / change("n_tup_upd").max(1) as f64,
            });
            // An index has these as zeros, as in the simulation's answer.
            let of_tables = [
                "n_tup_ins",
                "n_tup_upd",
                "n_tup_hot_upd",
                "n_tup_warm_upd",
                "n_tup_del",
                "autovacuum_count",
            ];
            for key in now.keys().map(String::as_str).chain(of_tables) {
                relation[key] = json!(change(key));
            }
            (name.clone(), relation)
        };
        self.relations.iter().map(describe).collect::<Map<_, _>>().into()
    }
}

fn numbers<const N: usize>(connection: &mut Connection, sql: &str) -> io::Result<[u64; N]> {
    let values = connection.query(sql)?.rows.into_iter().flatten().flatten();
    let numbers: Vec<u64> = values.filter_map(|value| value.parse().ok()).collect();
    numbers.try_into().map_err(|_| io::Error::other(format!("no answer to {sql}")))
}

/// What `EXPLAIN ANALYZE` says of the sort, if the workload is one `ORDER BY` without variables.
pub fn sort(server: &Server<'_>, workload: &Workload) -> io::Result<Option<Value>> {
    let [script] = &workload.scripts[..] else { return Ok(None) };
    let [command] = &script.commands[..] else { return Ok(None) };
    let Action::Sql(query) = &command.action else { return Ok(None) };
    let [statement] = &query.statements[..] else { return Ok(None) };
    if !script.variables.is_empty() || !query.sql.to_ascii_lowercase().contains("order by") {
        return Ok(None);
    }
    let explain = match statement.kind {
        StatementKind::Dml(_) => "EXPLAIN ANALYZE",
        StatementKind::Explain { analyze: true, .. } => "",
        _ => return Ok(None),
    };
    let plan = server.connect()?.query(&format!("{explain} {}", query.sql))?;
    Ok(plan.rows.iter().flatten().flatten().find_map(|line| {
        let (place, size) = line.split_once("Sort Method: ")?.1.rsplit_once(": ")?;
        let space_kb: u64 = size.strip_suffix("kB")?.parse().ok()?;
        Some(json!({"space_kb": space_kb, "on_disk": u8::from(place.ends_with("Disk"))}))
    }))
}
