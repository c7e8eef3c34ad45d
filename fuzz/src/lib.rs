//! The fuzz targets, and what they share. None simulates anything, or reads a file that it did not
//! write.

pub mod bench;
pub mod conf;
pub mod copy;
pub mod experiment;
pub mod profile;
pub mod psql;
pub mod results;
pub mod sql;

use std::io;

use pgsim_workload::psql::{Session, Step};
use pgsim_workload::{Files, Refusal, Workload, split_words};

/// The name of an input's first file.
pub const ROOT: &str = "input";

/// One input as several files in memory, with a form feed between them.
///
/// The first is [`ROOT`]. Any other name with a dot in it leads to one of them too, so that the
/// fuzzer need not guess a name to reach an include.
pub struct Parts<'a>(Vec<&'a [u8]>);

impl<'a> Parts<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self(input.split(|&byte| byte == b'\x0c').collect())
    }

    /// Reads a `bench` command line that names these files.
    pub fn workload(&self, line: &str) -> Result<Workload, Refusal> {
        Workload::read(&split_words(line)?, self)
    }
}

impl Files for Parts<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let others = if self.0.len() > 1 { &self.0[1..] } else { &self.0 };
        match path {
            ROOT => Ok(self.0[0].to_vec()),
            _ if path.contains('.') => Ok(others[path.len() % others.len()].to_vec()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, _: &str) -> io::Result<Vec<String>> {
        Ok(["a.conf", "bb.conf", "notes"].map(str::to_owned).into())
    }
}

/// What was read from a file. A refusal of one must say where, and what to do.
pub fn placed<T>(result: Result<T, Refusal>) -> Option<T> {
    let check = |it: &Refusal| assert!(it.position.is_some() && !it.remedy.is_empty(), "{it}");
    result.inspect_err(check).ok()
}

/// Reads the input as a set-up, and hands over each statement in place of running it.
pub fn each_step(input: &[u8], mut visit: impl FnMut(&Step, &mut Session)) {
    let workload = placed(Parts::new(input).workload(&format!("-D n=10 --setup {ROOT}")));
    let Some(Workload { setup: Some(setup), .. }) = &workload else { return };
    let mut session = Session::new(setup, workload.iter().flat_map(Workload::variables));
    while let Some(Some(step)) = placed(session.next_step()) {
        visit(&step, &mut session);
    }
}

/// Keeps parallel work on the fuzzer's thread, so that an input's coverage is always the same.
pub fn use_one_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("no parallel work has begun");
}
