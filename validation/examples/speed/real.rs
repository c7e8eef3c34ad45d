//! Transactions per CPU-second: pgsim over PostgreSQL 18 and its pgbench.
//!
//! Both sides leave out what the set-up, starting and connecting take.

use pgsim_validation::cluster::{Cluster, output};

use crate::work::{FOLDER, Work, simulate};
use crate::{Finding, Options, Result};

/// The real server and the simulated one both get these.
const SETTINGS: [&str; 4] =
    ["fsync=off", "max_connections=200", "shared_buffers=2GB", "max_wal_size=20GB"];

/// A name, pgbench's flags, transactions for each simulated client, and any ratio that is wanted.
const WORKLOADS: [(&str, &str, u32, Option<f64>); 7] = [
    ("TPC-B, 128 clients", "-c 128 -j 8", 2_500, Some(50.0)),
    ("TPC-B, 1 client", "-c 1", 300_000, Some(30.0)),
    ("select-only, 8 clients", "-S -c 8 -j 2", 250_000, Some(30.0)),
    ("reads of 100 rows, 8 clients", "-f tickets-range.sql -c 8 -j 2", 12_500, None),
    ("a whole table's totals, 1 client", "-f tickets-report.sql -c 1", 200, None),
    ("six indexes, 8 clients", "-f tickets-change.sql -c 8 -j 2", 25_000, Some(30.0)),
    ("updates of 100 rows, 1 client", "-f accounts-range.sql -c 1", 15_000, None),
];

/// One start of the server, with a pgbench run.
fn serve(cluster: &Cluster, flags: &str) -> Result<Work> {
    let work = Work::of(|| {
        let server = cluster.start()?;
        let report = output(server.client("pgbench").current_dir(FOLDER).args(flags.split(' ')))?;
        let count = report.split("actually processed: ").nth(1).ok_or("pgbench gave no count")?;
        Ok(count.split(['/', '\n']).next().unwrap_or(count).parse()?)
    })?;
    cluster.start()?.stop()?; // Recovers, so that no measured start has to.
    Ok(work)
}

pub fn compare(options: &Options) -> Result<Vec<Finding>> {
    let (scale, rows) = options.size((100, 200_000), (2, 2_000));
    let cluster = Cluster::create(&options.bindir, &SETTINGS.join("\n"))?;
    let server = cluster.start()?;
    let version = server.sql("SHOW server_version")?;
    if !version.starts_with("18") {
        return Err(format!("--bindir holds PostgreSQL {version}, and this needs 18").into());
    }
    output(server.client("pgbench").args(["-i", "-q", "-s", &scale.to_string()]))?;
    let load = format!("-v ON_ERROR_STOP=1 -v rows={rows} -v indexes=6 -f tickets.sql");
    output(server.client("psql").current_dir(FOLDER).args(load.split(' ')))?;
    server.stop()?;

    let settings = SETTINGS.map(|setting| format!("--set conf.{setting}")).join(" ");
    let measure = |(name, flags, transactions, wanted): (&str, &str, u32, Option<f64>)| {
        let flags = format!("-n -M prepared -D rows={rows} {flags}");
        let overhead = serve(&cluster, &format!("{flags} -t 1"))?;
        let real = serve(&cluster, &format!("{flags} -T {}", options.size(12, 1)))?.less(overhead);
        let tables = match flags.contains("tickets") {
            true => format!("--setup tickets.sql --set var.rows={rows} --set var.indexes=6"),
            false => format!("--init=-s{scale}"),
        };
        let run = |count: u32| {
            simulate(options, &format!("--postgres 18 {tables} {settings} {flags} -t {count}"))
        };
        let simulated =
            run(options.size(transactions, 2 + transactions / 250))?.work.less(run(1)?.work);
        let (ours, theirs) = (simulated.rate(), real.rate());
        let what = format!("{name}, {ours:.0} against {theirs:.0} per CPU-second");
        Ok(match wanted {
            Some(least) => Finding::at_least(what, ours / theirs, least),
            None => Finding::ratio(what, ours / theirs),
        })
    };
    WORKLOADS.into_iter().map(measure).collect()
}
