//! The WAL of the measured part, record by record from `pg_waldump`.
//!
//! As in the reference cases, records on system catalogs and the timer's `RUNNING_XACTS` are left
//! out. `--stats` cannot do that, and miscounts before 9.6.4.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader};
use std::process::Stdio;

use pgsim_models::outcome::{MEGABYTE, WalRecords};
use pgsim_workload::Release;
use serde_json::{Value, json};

use super::counters::Reading;
use crate::cluster::{Server, interrupt};

const CATALOG_FILES: &str = "SELECT pg_relation_filenode(oid) FROM pg_class WHERE oid < 16384";
const PAGE_BYTES: u64 = 8192;

/// What release 10 renamed.
pub struct Names {
    pub position: &'static str,
    switch: &'static str,
    dump: &'static str,
    folder: &'static str,
}

impl Names {
    pub fn of(release: Release) -> Self {
        match release >= Release::V10 {
            true => Self {
                position: "SELECT pg_current_wal_insert_lsn()",
                switch: "SELECT pg_switch_wal()",
                dump: "pg_waldump",
                folder: "pg_wal",
            },
            false => Self {
                position: "SELECT pg_current_xlog_insert_location()",
                switch: "SELECT pg_switch_xlog()",
                dump: "pg_xlogdump",
                folder: "pg_xlog",
            },
        }
    }
}

/// Where there is no `pg_stat_wal` to fall back on, makes checkpoints keep 16 GB of WAL. Elsewhere
/// they go on recycling it, which is quicker than making new files.
pub fn keep(server: &Server<'_>, release: Release) -> io::Result<()> {
    let setting = match release {
        _ if release >= Release::V14 => return Ok(()),
        Release::V13 => "wal_keep_size = '16GB'",
        _ => "wal_keep_segments = 1024",
    };
    server.sql(&format!("ALTER SYSTEM SET {setting}"))?;
    server.sql("SELECT pg_reload_conf()").map(drop)
}

#[derive(Debug, PartialEq)]
pub enum Tally {
    ByType(BTreeMap<String, WalRecords>),
    /// Records, page images and bytes.
    Totals([u64; 3]),
}

impl Tally {
    /// Those that were completed.
    pub fn checkpoints(&self) -> Option<u64> {
        let Self::ByType(types) = self else { return None };
        Some(types.get("XLOG/CHECKPOINT_ONLINE").map_or(0, |records| records.count))
    }

    pub fn to_json(&self, transactions: u64, seconds: f64) -> Value {
        let ([records, fpi, bytes], by_type) = match self {
            Self::Totals(totals) => (*totals, json!({})),
            Self::ByType(types) => {
                let sum = |part: fn(&WalRecords) -> u64| types.values().map(part).sum();
                let bytes = sum(|it| it.record_bytes + it.fpi_bytes);
                ([sum(|it| it.count), sum(|it| it.fpi), bytes], json!(types))
            }
        };
        json!({
            "records": records,
            "fpi": fpi,
            "bytes": bytes,
            "bytes_per_transaction": bytes as f64 / transactions.max(1) as f64,
            "mb_per_second": bytes as f64 / MEGABYTE / seconds.max(1e-9),
            "by_type": by_type,
        })
    }
}

/// `None` if the server can no longer tell.
pub fn between(
    server: &Server<'_>,
    release: Release,
    before: &Reading,
    after: &Reading,
    notes: &mut Vec<String>,
) -> io::Result<Option<Tally>> {
    let error = match dump(server, &Names::of(release), &before.lsn, &after.lsn) {
        Ok(types) => return Ok(Some(Tally::ByType(types))),
        Err(error) => interrupt::check().map(|()| error)?,
    };
    let totals = (before.wal.zip(after.wal)).map(|(before, after)| {
        Tally::Totals([0, 1, 2].map(|at| after[at].saturating_sub(before[at])))
    });
    let outcome = match totals {
        Some(_) => "the real WAL is pg_stat_wal's, with the catalogs' records and no types",
        None => "the real WAL is not counted",
    };
    notes.push(format!("{outcome}, and checkpoints are those begun: {error}"));
    Ok(totals)
}

fn dump(
    server: &Server<'_>,
    names: &Names,
    start: &str,
    end: &str,
) -> io::Result<BTreeMap<String, WalRecords>> {
    if start == end {
        return Ok(BTreeMap::new());
    }
    let mut connection = server.connect()?;
    let catalogs = connection.query(CATALOG_FILES)?.rows.into_iter().flatten().flatten().collect();
    connection.query(names.switch)?; // Writes everything out.
    let mut command = server.client(names.dump);
    command
        .args(["-b", "-s", start, "-e", end, "-p"])
        .arg(server.cluster().data().join(names.folder));
    let spawned = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child =
        spawned.map_err(|error| io::Error::other(format!("cannot run {}: {error}", names.dump)))?;
    // If this fails it closes the pipe, which ends the program.
    let types = tally(BufReader::new(child.stdout.take().expect("it is piped")), &catalogs);
    match child.wait()?.success() {
        true => types,
        false => Err(io::Error::other(format!(
            "{} could not read it all, as after a checkpoint",
            names.dump
        ))),
    }
}

fn tally(
    dump: impl BufRead,
    catalogs: &BTreeSet<String>,
) -> io::Result<BTreeMap<String, WalRecords>> {
    let mut types = BTreeMap::<String, WalRecords>::new();
    let mut count = |text: &str| {
        let Some(record) = Record::read(text) else { return };
        let is_catalog = record.file.is_some_and(|file| catalogs.contains(file));
        if !is_catalog && record.name != "Standby/RUNNING_XACTS" {
            let (sum, image_bytes) =
                (types.entry(record.name).or_default(), record.images.iter().sum());
            sum.count += 1;
            sum.record_bytes += record.length.saturating_sub(image_bytes);
            sum.fpi += record.images.len() as u64;
            sum.fpi_bytes += image_bytes;
        }
    };
    let mut record = String::new();
    for line in dump.split(b'\n') {
        interrupt::check()?;
        let line = line?;
        if line.starts_with(b"rmgr: ") {
            count(&record);
            record.clear();
        }
        record.extend([&*String::from_utf8_lossy(&line), "\n"]);
    }
    count(&record);
    Ok(types)
}

struct Record<'a> {
    name: String,
    length: u64,
    /// That of its first block.
    file: Option<&'a str>,
    /// The bytes of each page image.
    images: Vec<u64>,
}

impl<'a> Record<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let after = |text: &'a str, label: &str| text.split_once(label).map(|(_, rest)| rest);
        let word = |text: &'a str| text.split([' ', ',', '\n']).find(|word| !word.is_empty());
        let number = |text: &'a str, label: &str| word(after(text, label)?)?.parse::<u64>().ok();
        let image = |line: &'a str| {
            let hole = number(after(line, "hole: ")?, "length: ")?;
            PAGE_BYTES.checked_sub(hole + number(line, "compression saved: ").unwrap_or(0))
        };
        let relation = after(text, "blkref #").and_then(|block| word(after(block, " rel ")?));
        Some(Self {
            name: format!("{}/{}", word(after(text, "rmgr: ")?)?, word(after(text, "desc: ")?)?),
            length: number(after(text, "(rec/tot):")?, "/")?,
            file: relation.and_then(|relation| relation.rsplit('/').next()),
            images: text.lines().filter_map(image).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_told_from_records_and_the_catalogs_are_left_out() {
        let dump = "\
rmgr: Heap        len (rec/tot):     65/  1065, tx: 7, lsn: 0/01, prev 0/00, desc: HOT_UPDATE off 1
\tblkref #0: rel 1663/5/16400 fork main blk 0 (FPW); hole: offset: 44, length: 7000, compression saved: 192, method: pglz
rmgr: Heap        len (rec/tot):     72/    72, tx: 7, lsn: 0/02, prev 0/01, desc: HOT_UPDATE off 2
\tblkref #0: rel 1663/5/16400 fork main blk 0
rmgr: Heap        len (rec/tot):    188/   188, tx: 0, lsn: 0/03, prev 0/02, desc: INPLACE off 3
\tblkref #0: rel 1663/5/1259 fork main blk 0
rmgr: Standby     len (rec/tot):     50/    50, tx: 0, lsn: 0/04, prev 0/03, desc: RUNNING_XACTS nextXid 8
";
        let types = tally(dump.as_bytes(), &BTreeSet::from(["1259".to_owned()])).unwrap();
        let updates = WalRecords { count: 2, record_bytes: 65 + 72, fpi: 1, fpi_bytes: 1000 };
        assert_eq!(types, BTreeMap::from([("Heap/HOT_UPDATE".to_owned(), updates)]));
    }
}
