//! Everything before the clients start, on the real server.

use std::io;
use std::path::Path;

use pgsim_models::{Failure, Vacuum};
use pgsim_workload::psql::{CopyRow, Session, Setup, Step};
use pgsim_workload::sql::{CopyFrom, StatementKind};
use pgsim_workload::{Refusal, init};

use super::{Bench, failed};
use crate::cluster::{Cluster, Connection, Rows, Server, output};

const PREWARM: &str = "CREATE EXTENSION IF NOT EXISTS pg_prewarm;
    SELECT pg_prewarm(oid) FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'i', 't')";

impl Bench {
    /// `--init`, `--setup`, a checkpoint and pgbench's vacuum.
    pub(crate) fn set_up(&self, server: &Server<'_>) -> Result<(), Failure> {
        let parameters = self.scenario.parameters();
        if let Some(flags) = self.init_flags() {
            output(server.client("pgbench").args(flags)).map_err(failed)?;
        }
        if let Some(setup) = &self.workload().setup {
            run(setup, &parameters.variables, &mut server.connect().map_err(failed)?)?;
        }
        finish(server, parameters.options.vacuum).map_err(failed)
    }
}

/// We vacuum in pgbench's place, so that the counters leave it out as the simulation's do.
fn finish(server: &Server<'_>, vacuum: Vacuum) -> io::Result<()> {
    let mut connection = server.connect()?;
    connection.query("CHECKPOINT")?;
    for chore in init::before_run(vacuum == Vacuum::All).iter().filter(|_| vacuum != Vacuum::None) {
        if !connection.value(&format!("SELECT to_regclass('{}')", chore.table))?.is_empty() {
            connection.query(chore.sql)?;
        }
    }
    Ok(())
}

/// Our own reader plays psql, so both runs see the same statements, whatever the release.
fn run(setup: &Setup, variables: &[(String, String)], to: &mut Connection) -> Result<(), Failure> {
    let mut psql = Session::new(setup, variables.iter().cloned());
    let mut is_joined = false;
    while let Some(Step { statement, position, rows, capture, message, .. }) = psql.next_step()? {
        is_joined = message.is_none() || is_joined;
        let result = match (&statement.kind, message) {
            (StatementKind::Copy(_), _) if is_joined => {
                let message = "a COPY that \\; joins to another statement cannot be measured";
                return Err(Refusal::new(message, "end both with a plain ;").at(&position).into());
            }
            (StatementKind::Copy(copy), _) => {
                to.copy(&copy_statement(copy), copy_data(&rows.unwrap_or_default()).as_bytes())
            }
            (_, Some(message)) => to.query(&message),
            (_, None) => continue,
        };
        is_joined = false;
        let fail = |why: String| Failure::Failed(format!("{position}: on the real server: {why}"));
        let Rows { columns, rows } = result.map_err(|error| fail(error.to_string()))?;
        let Some(prefix) = capture else { continue };
        let [row] = &rows[..] else {
            return Err(fail(format!("\\gset expected one row, got {}", rows.len())));
        };
        for (name, value) in columns.iter().zip(row) {
            psql.set_variable(&format!("{prefix}{name}"), value.as_deref());
        }
    }
    Ok(())
}

fn copy_statement(CopyFrom { table, columns, freeze, .. }: &CopyFrom) -> String {
    let quoted = |name: &String| format!("\"{}\"", name.replace('"', "\"\""));
    let table: Vec<String> = table.schema.iter().chain([&table.name]).map(quoted).collect();
    let columns: Vec<String> = columns.iter().map(quoted).collect();
    let columns =
        if columns.is_empty() { String::new() } else { format!("({})", columns.join(", ")) };
    format!("COPY {} {columns} FROM STDIN (FREEZE {freeze})", table.join("."))
}

/// The rows in `COPY`'s text format.
fn copy_data(rows: &[CopyRow]) -> String {
    let field = |value: &Option<String>| match value {
        Some(text) => (text.replace('\\', "\\\\").replace('\t', "\\t"))
            .replace('\n', "\\n")
            .replace('\r', "\\r"),
        None => "\\N".to_owned(),
    };
    rows.iter().map(|row| row.iter().map(field).collect::<Vec<_>>().join("\t") + "\n").collect()
}

pub fn prewarm(server: &Server<'_>) -> io::Result<()> {
    let explain = |error| io::Error::other(format!("cache.start=warm needs pg_prewarm: {error}"));
    server.sql(PREWARM).map(drop).map_err(explain)
}

/// Empties shared buffers, and asks the OS to forget the tables.
pub fn restart_cold<'c>(server: Server<'_>, cluster: &'c Cluster) -> io::Result<Server<'c>> {
    server.stop()?;
    forget(&cluster.data().join("base"))?;
    cluster.start()
}

#[cfg(target_os = "linux")]
fn forget(path: &Path) -> io::Result<()> {
    use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

    crate::cluster::interrupt::check()?;
    if path.is_dir() {
        return std::fs::read_dir(path)?.try_for_each(|entry| forget(&entry?.path()));
    }
    let file = std::fs::File::open(path)?;
    file.sync_data()?;
    Ok(posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED)?)
}

#[cfg(not(target_os = "linux"))]
fn forget(_: &Path) -> io::Result<()> {
    Err(io::Error::other("cache.start=cold needs Linux, to drop files from the OS cache"))
}

#[cfg(test)]
mod tests {
    use pgsim_workload::Position;
    use pgsim_workload::sql::{CopyFormat, decode_copy};

    use super::*;

    #[test]
    fn copied_rows_reach_the_server_as_they_were_read() {
        let rows = [
            ["a\tb\\N", "\\.\r\n"].map(|it| Some(it.to_owned())).to_vec(),
            vec![None, Some(String::new())],
        ];
        let (data, format, position) =
            (copy_data(&rows), CopyFormat::text(), Position::new("data", 1));
        let read: Result<Vec<_>, _> = decode_copy(&data, &format, &position).collect();
        assert_eq!(read.unwrap().into_iter().map(|(_, row)| row).collect::<Vec<_>>(), rows);
    }
}
