//! A throwaway PostgreSQL cluster.
//!
//! It lives in a new temporary folder and listens only on a socket there. Its programs inherit no
//! `PG*` variable, so they cannot stray to a server that already exists. Dropping a [`Server`]
//! stops it and dropping the [`Cluster`] removes its folder, so an error leaves nothing behind.
//! Nor does Ctrl-C, which is an error for as long as a cluster exists.

mod connection;
mod installation;
pub(crate) mod interrupt;

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use connection::{Connection, Rows};
pub use installation::Installation;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, chown, geteuid};
use tempfile::TempDir;

const PORT: &str = "5432";
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// How often a program that we wait for is looked at.
const POLL: Duration = Duration::from_millis(20);

/// A data folder, and the installation that made it.
#[derive(Debug)]
pub struct Cluster {
    bindir: PathBuf,
    home: TempDir,
    /// Who runs the server when we are root, which PostgreSQL refuses to run as.
    owner: Option<User>,
    /// Last, so that the folder is gone before a signal takes effect.
    _signals: interrupt::Deferral,
}

impl Cluster {
    /// Runs `bindir`'s `initdb`, and appends `conf` to the `postgresql.conf` that it writes.
    pub fn create(bindir: &Path, conf: &str) -> io::Result<Self> {
        Self::create_with(bindir, conf, &[])
    }

    /// As [`create`](Self::create), with further flags for `initdb`.
    pub(crate) fn create_with(
        bindir: &Path,
        conf: &str,
        initdb_flags: &[&str],
    ) -> io::Result<Self> {
        let cluster = Self {
            _signals: interrupt::Deferral::begin()?,
            bindir: std::path::absolute(bindir)?,
            home: TempDir::with_prefix("pgsim-")?,
            owner: server_owner()?,
        };
        if let Some(owner) = &cluster.owner {
            chown(cluster.home(), Some(owner.uid), Some(owner.gid))?;
        }
        let flags = ["--locale=C", "-E", "UTF8", "-U", "postgres", "-A", "trust", "-N"];
        output(cluster.as_owner("initdb").args(flags).args(initdb_flags))?;
        let conf_path = cluster.data().join("postgresql.conf");
        writeln!(File::options().append(true).open(conf_path)?, "{conf}")?;
        Ok(cluster)
    }

    /// The temporary folder.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Starts the server and waits until it takes connections.
    pub fn start(&self) -> io::Result<Server<'_>> {
        let log_path = self.home().join("server.log");
        let log = File::create(&log_path)?;
        // The command line overrides whatever the settings say about where to listen and write.
        let mut command = self.as_owner("postgres");
        command.args(["-h", "", "-p", PORT, "-k"]).arg(self.home());
        command.arg(format!("--data_directory={}", self.data().display()));
        let postmaster = command.stdout(log.try_clone()?).stderr(log).spawn()?;

        let mut server = Server { cluster: self, postmaster };
        let started = Instant::now();
        while let Err(error) = server.connect() {
            interrupt::check()?;
            if server.postmaster.try_wait()?.is_some() || started.elapsed() > START_TIMEOUT {
                let log = fs::read_to_string(&log_path)?;
                let why = if log.is_empty() { error.to_string() } else { log };
                return Err(io::Error::other(format!("the server did not start: {}", why.trim())));
            }
            std::thread::sleep(POLL);
        }
        Ok(server)
    }

    /// The data folder.
    pub fn data(&self) -> PathBuf {
        self.home().join("data")
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bindir.join(program));
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }
        command.env("PGHOST", self.home()).env("PGPORT", PORT).env("PGDATA", self.data());
        command.env("PGUSER", "postgres").env("PGDATABASE", "postgres");
        command.env("PGCLIENTENCODING", "UTF8").env("LC_ALL", "C").stdin(Stdio::null());
        command
    }

    fn as_owner(&self, program: &str) -> Command {
        let mut command = self.command(program);
        command.current_dir(self.home());
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }
}

/// A running server.
#[derive(Debug)]
pub struct Server<'a> {
    cluster: &'a Cluster,
    postmaster: Child,
}

impl Server<'_> {
    /// One of the installation's programs, such as `pgbench`, pointed at this server. A host or a
    /// connection string among its arguments would point it elsewhere, so pass on no user's.
    pub fn client(&self, program: &str) -> Command {
        self.cluster.command(program)
    }

    pub fn cluster(&self) -> &Cluster {
        self.cluster
    }

    pub fn postmaster(&self) -> Pid {
        pid(&self.postmaster)
    }

    pub fn connect(&self) -> io::Result<Connection> {
        Connection::open(&self.cluster.home().join(format!(".s.PGSQL.{PORT}")))
    }

    /// Runs `statement` on a connection of its own, and returns the first value of its result.
    pub fn sql(&self, statement: &str) -> io::Result<String> {
        self.connect()?.value(statement)
    }

    /// Shuts down with a checkpoint, so that the cluster can start again without recovery.
    pub fn stop(mut self) -> io::Result<()> {
        self.end(Signal::SIGINT)
    }

    fn end(&mut self, signal: Signal) -> io::Result<()> {
        // Once it has been waited for, its process id may be another's.
        if self.postmaster.try_wait()?.is_none() {
            kill(self.postmaster(), signal)?;
            self.postmaster.wait()?;
        }
        Ok(())
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        // An immediate shutdown. There is nobody to tell if it fails.
        let _ = self.end(Signal::SIGQUIT);
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

/// Runs `command` to its end and returns what it printed. A failure carries its error output.
pub fn output(command: &mut Command) -> io::Result<String> {
    Ok(Running::start(command)?.finish(|| Ok(()))?.0)
}

/// A program whose output is being kept. Dropping this ends it.
#[derive(Debug)]
pub struct Running {
    program: String,
    child: Child,
    streams: [File; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let program = command.get_program().display().to_string();
        let streams = [tempfile::tempfile()?, tempfile::tempfile()?];
        let child = command.stdout(streams[0].try_clone()?).stderr(streams[1].try_clone()?).spawn();
        let child = child.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot run {program}: {error}"))
        })?;
        Ok(Self { program, child, streams })
    }

    /// Waits for the end, calling `meanwhile` every so often. Returns stdout and stderr.
    pub fn finish(
        mut self,
        mut meanwhile: impl FnMut() -> io::Result<()>,
    ) -> io::Result<(String, String)> {
        let status = loop {
            std::thread::sleep(POLL);
            interrupt::check()?;
            match self.child.try_wait()? {
                Some(status) => break status,
                None => meanwhile()?,
            }
        };
        let text = |mut stream: &File| {
            let mut bytes = Vec::new();
            stream.rewind().and_then(|()| stream.read_to_end(&mut bytes))?;
            io::Result::Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
        };
        let (out, errors) = (text(&self.streams[0])?, text(&self.streams[1])?);
        match status.success() {
            true => Ok((out, errors)),
            false => Err(io::Error::other(format!("{} failed ({status}): {errors}", self.program))),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // On SIGTERM, initdb waits for the server that it has started.
        if matches!(self.child.try_wait(), Ok(None))
            && kill(pid(&self.child), Signal::SIGTERM).is_ok()
        {
            let _ = self.child.wait();
        }
    }
}

fn server_owner() -> io::Result<Option<User>> {
    if !geteuid().is_root() {
        return Ok(None);
    }
    let remedy = "PostgreSQL will not run as root: add a user named postgres, or run as another";
    User::from_name("postgres")?.map(Some).ok_or_else(|| io::Error::other(remedy))
}
