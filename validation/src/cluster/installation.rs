//! Finds the programs of a PostgreSQL release, and asks them which release they are.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pgsim_workload::{Position, Refusal, Release};

const PROGRAMS: [&str; 3] = ["initdb", "postgres", "pgbench"];
/// Where packages put a release's folder, and how that folder's name begins.
const USUAL_PLACES: [(&str, &str); 7] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/local", "pgsql"),
    ("/usr/lib", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
];

#[derive(Clone, Debug)]
pub struct Installation {
    pub bindir: PathBuf,
    /// With the minor version, such as `18.1`.
    pub version: String,
    pub release: Release,
}

impl Installation {
    /// The one in `bindir`. Without that: the one that `pg_config` names, the first on `PATH`, or
    /// the newest in the usual places. `wanted` is the only release that will do.
    pub fn find(bindir: Option<&Path>, wanted: Option<Release>) -> Result<Self, Refusal> {
        let is_wanted = |found: &Self| wanted.is_none_or(|wanted| wanted == found.release);
        let name = wanted.map_or("PostgreSQL".to_owned(), |wanted| format!("PostgreSQL {wanted}"));
        if let Some(bindir) = bindir {
            let position = Position::new("--bindir", 0);
            let found = Self::at(bindir).map_err(|refusal| refusal.at(&position))?;
            let message =
                format!("this is PostgreSQL {}, and the run is for {name}", found.version);
            let remedy = "leave out --postgres: the programs say which release is simulated";
            return Some(found)
                .filter(is_wanted)
                .ok_or(Refusal::new(message, remedy).at(&position));
        }
        let usable = |folder: PathBuf| Self::at(&folder).ok().filter(is_wanted);
        let configured = ask(Command::new("pg_config").arg("--bindir")).ok().map(PathBuf::from);
        let path = std::env::var_os("PATH").unwrap_or_default();
        (configured.into_iter().chain(std::env::split_paths(&path)).find_map(usable))
            .or_else(|| usual_places().filter_map(usable).max_by_key(|found| found.release))
            .ok_or_else(|| {
                let message =
                    format!("found no {name}: not by pg_config, on PATH or in the usual places");
                Refusal::new(
                    message,
                    "give --bindir the folder that holds initdb, postgres and pgbench",
                )
            })
    }

    fn at(bindir: &Path) -> Result<Self, Refusal> {
        let remedy = "name the folder that holds initdb, postgres and pgbench";
        if let Some(missing) = PROGRAMS.iter().find(|program| !bindir.join(program).is_file()) {
            return Err(Refusal::new(format!("\"{}\" has no {missing}", bindir.display()), remedy));
        }
        let bindir = std::path::absolute(bindir).unwrap_or_else(|_| bindir.to_owned());
        let banner =
            ask(Command::new(bindir.join("postgres")).arg("--version")).map_err(|why| {
                Refusal::new(
                    format!("cannot run postgres in \"{}\": {why}", bindir.display()),
                    remedy,
                )
            })?;
        let (version, release) = read_banner(&banner)?;
        Ok(Self { bindir, version, release })
    }
}

fn ask(command: &mut Command) -> std::io::Result<String> {
    super::output(command.stdin(Stdio::null()))
}

fn usual_places() -> impl Iterator<Item = PathBuf> {
    USUAL_PLACES.into_iter().flat_map(|(parent, prefix)| {
        (std::fs::read_dir(parent).into_iter().flatten().flatten())
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    })
}

/// Reads `postgres (PostgreSQL) 18beta1 (Debian ...)`.
fn read_banner(banner: &str) -> Result<(String, Release), Refusal> {
    let version = banner.split_whitespace().nth(2).unwrap_or_default();
    let number = version.split(|it: char| !it.is_ascii_digit() && it != '.').next();
    let release = number.unwrap_or_default().parse().map_err(|_| {
        let remedy = format!("use a release from {} to {}", Release::ALL[0], Release::LATEST);
        Refusal::new(format!("pgsim does not simulate \"{banner}\""), remedy)
    })?;
    Ok((version.to_owned(), release))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_comes_from_the_banner() {
        let release =
            |version| read_banner(&format!("postgres (PostgreSQL) {version}")).map(|it| it.1);
        assert_eq!(release("9.5.25"), Ok(Release::V9_5));
        assert_eq!(release("14.2 (Debian 14.2-1.pgdg110+1)"), Ok(Release::V14));
        assert_eq!(release("18beta1"), Ok(Release::V18));
        assert!(release("9.4.26").is_err() && release("19devel").is_err() && release("").is_err());
    }
}
