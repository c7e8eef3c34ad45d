//! Where the real clients' time goes, from samples of `pg_stat_activity`.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use pgsim_workload::Release;

use crate::cluster::{Connection, Server};

/// A sample takes the server a few hundred microseconds.
const BETWEEN_SAMPLES: Duration = Duration::from_millis(100);
/// 9.6 has two types of LWLock, and no event for a backend that waits for its client.
const SAMPLE: &str = "
    SELECT coalesce(regexp_replace(wait_event_type, '^LWLock.*', 'LWLock') || ':' || wait_event,
                    CASE state WHEN 'active' THEN 'CPU' ELSE 'Client:ClientRead' END), count(*)
    FROM pg_stat_activity WHERE application_name = 'pgbench' GROUP BY 1";

pub struct Sampler {
    /// 9.5 has no wait events.
    connection: Option<Connection>,
    last: Instant,
    seen: BTreeMap<String, f64>,
}

impl Sampler {
    pub fn new(server: &Server<'_>, release: Release) -> io::Result<Self> {
        let mut connection = (release >= Release::V9_6).then(|| server.connect()).transpose()?;
        if let Some(connection) = &mut connection {
            connection.query(&format!("PREPARE sample AS {SAMPLE}; EXECUTE sample"))?;
        }
        Ok(Self { connection, last: Instant::now(), seen: BTreeMap::new() })
    }

    /// Takes a sample, if it is time for one.
    pub fn sample(&mut self) -> io::Result<()> {
        let is_due = self.last.elapsed() >= BETWEEN_SAMPLES;
        let Some(connection) = self.connection.as_mut().filter(|_| is_due) else { return Ok(()) };
        self.last = Instant::now();
        for row in connection.query("EXECUTE sample")?.rows {
            if let [Some(event), Some(count)] = &row[..] {
                *self.seen.entry(event.clone()).or_default() += count.parse().unwrap_or(0.0);
            }
        }
        Ok(())
    }

    /// Shares out `client_seconds`. `CPU` takes in the wait for one.
    pub fn finish(self, client_seconds: f64) -> BTreeMap<String, f64> {
        let each = client_seconds / self.seen.values().sum::<f64>();
        self.seen.into_iter().map(|(event, count)| (event, count * each)).collect()
    }
}
