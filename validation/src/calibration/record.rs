//! Takes the measurements: rounds of small benchmarks and of probes on real servers.
//!
//! Every round runs everything once, so a machine whose speed drifts affects all of it alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;
use pgsim_models::Failure;
use serde::{Deserialize, Serialize};

use super::probe::{self, Probe, Way};
use super::timings::Benchmarks;
use super::topology::{self, Seats, Topology};
use crate::cluster::{Cluster, Installation, Running, Server};
use crate::real::{Bench, Length, Report, failed};

/// The unit of times in `/proc`.
const TICK_SECONDS: f64 = 0.01;

/// How long to measure for.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    most_rounds: usize,
    /// No round begins that would end after this.
    limit: Duration,
    sample_seconds: f64,
}

impl Effort {
    pub const FULL: Self =
        Self { most_rounds: 7, limit: Duration::from_secs(150), sample_seconds: 0.25 };
    pub const QUICK: Self =
        Self { most_rounds: 2, limit: Duration::from_secs(60), sample_seconds: 0.06 };
}

/// All that was measured, from which a profile can be fitted without measuring again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    pub(super) format: u32,
    pub(super) server: String,
    pub(super) release: String,
    pub(super) topology: Topology,
    /// Each small benchmark's result in each round.
    pub(super) timings: BTreeMap<String, Vec<f64>>,
    pub(super) probes: BTreeMap<String, Runs>,
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runs {
    pub each_client: u64,
    /// One for each round.
    pub samples: Vec<Sample>,
    /// Runs of one transaction for each client, which show what starting and connecting take.
    pub starts: Vec<Sample>,
}

/// One run of pgbench, in seconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub wall: f64,
    pub server_cpu: f64,
    pub client_cpu: f64,
    /// How many of the run's cores other programs and the hypervisor kept busy meanwhile.
    pub others: f64,
}

impl Recording {
    pub(super) const FORMAT: u32 = 1;

    /// `progress` hears the share that is done.
    pub fn take(
        installation: &Installation,
        effort: Effort,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Self, Failure> {
        let began = Instant::now();
        let allowed = topology::allowed_cpus().map_err(failed)?;
        let (topology, seats) = topology::read(Path::new("/"), &allowed).map_err(failed)?;
        let mut benchmarks =
            Benchmarks::new(&topology, seats, &std::env::temp_dir()).map_err(failed)?;
        let probes = probe::all();
        let bench = |probe: &Probe| Bench::new(probe.inputs(installation.release), installation);
        let benches = probes.iter().map(bench).collect::<Result<Vec<_>, _>>()?;
        let (clusters, homes) = clusters_for(&benches).map_err(failed)?;
        let servers =
            clusters.iter().map(Cluster::start).collect::<io::Result<Vec<_>>>().map_err(failed)?;

        let mut recording = Self {
            format: Self::FORMAT,
            server: installation.version.clone(),
            release: installation.release.to_string(),
            topology,
            timings: BTreeMap::new(),
            probes: BTreeMap::new(),
            notes: caveats(allowed.len()),
        };
        let mut loaded = BTreeSet::new();
        for round in 0..effort.most_rounds {
            let round_began = Instant::now();
            for (name, value) in benchmarks.run().map_err(failed)? {
                recording.timings.entry(name.to_owned()).or_default().push(value);
            }
            for (number, ((probe, bench), home)) in
                probes.iter().zip(&benches).zip(&homes).enumerate()
            {
                let by_rounds = (round as f64 + number as f64 / probes.len() as f64)
                    / effort.most_rounds as f64;
                progress(by_rounds.max(began.elapsed().div_duration_f64(effort.limit)).min(1.0));
                let rig = Rig { probe, bench, server: &servers[*home], seats };
                let runs = recording.probes.entry(probe.name.clone()).or_default();
                rig.measure(runs, loaded.insert((home, &probe.setup)), effort)
                    .map_err(|why| Failure::Failed(format!("the probe {}: {why}", probe.name)))?;
            }
            if began.elapsed() + round_began.elapsed() > effort.limit {
                break;
            }
        }
        Ok(recording)
    }
}

/// A cluster for each set of settings, and which of them each of `benches` needs.
fn clusters_for(benches: &[Bench]) -> io::Result<(Vec<Cluster>, Vec<usize>)> {
    let (mut clusters, mut made_for, mut homes) = (Vec::new(), Vec::new(), Vec::new());
    for bench in benches {
        let settings = &bench.scenario().parameters().settings;
        let home = made_for.iter().position(|other| *other == settings).unwrap_or(clusters.len());
        if home == clusters.len() {
            clusters.push(bench.create_cluster()?);
            made_for.push(settings);
        }
        homes.push(home);
    }
    Ok((clusters, homes))
}

fn caveats(cpus: usize) -> Vec<String> {
    let (mut notes, folder) = (Vec::new(), std::env::temp_dir());
    if statfs(&folder).is_ok_and(|it| it.filesystem_type() == TMPFS_MAGIC) {
        let folder = folder.display();
        notes.push(format!("{folder} is in memory, so the disks' figures are memory's: set TMPDIR to a folder on the disk"));
    }
    if let Some(quota) = std::thread::available_parallelism().ok().filter(|it| it.get() < cpus) {
        notes.push(format!(
            "a quota allows the time of {quota} of the {cpus} CPUs, and the profile has them all"
        ));
    }
    notes
}

/// A probe on its server.
struct Rig<'a> {
    probe: &'a Probe,
    bench: &'a Bench,
    server: &'a Server<'a>,
    seats: Seats,
}

impl Rig<'_> {
    /// Adds a round to `runs`.
    fn measure(&self, runs: &mut Runs, lacks_tables: bool, effort: Effort) -> Result<(), Failure> {
        if lacks_tables || self.probe.writes() {
            self.bench.set_up(self.server)?;
        }
        runs.starts.push(self.sample(1).map_err(failed)?);
        if runs.each_client == 0 {
            runs.each_client = self.length(runs.starts[0], effort).map_err(failed)?;
            if self.probe.writes() {
                self.bench.set_up(self.server)?;
            }
        }
        runs.samples.push(self.sample(runs.each_client).map_err(failed)?);
        Ok(())
    }

    /// How many transactions for each client make a sample, from ever longer trials.
    fn length(&self, start: Sample, effort: Effort) -> io::Result<u64> {
        let way = self.probe.way;
        let wanted =
            effort.sample_seconds * if way == Way::Crowd || way.flushes() { 2.0 } else { 1.0 };
        let mut count = 4;
        loop {
            let trial = self.sample(count)?;
            // On a busy machine the time on the wall says little about the work done.
            let cpu = trial.server_cpu + trial.client_cpu - start.server_cpu - start.client_cpu;
            let seconds = if way.flushes() { trial.wall } else { cpu.min(trial.wall * 2.0) };
            if seconds > (wanted / 5.0).max(4.0 * TICK_SECONDS) || count > 1 << 20 {
                return Ok(((count as f64 * wanted / seconds.max(TICK_SECONDS)) as u64).max(4));
            }
            count *= 6;
        }
    }

    fn sample(&self, each_client: u64) -> io::Result<Sample> {
        let (cores, postmaster) =
            (self.seats.cores(self.probe.way.cores()), self.server.postmaster());
        let mut command = self.bench.pgbench(self.server, Length::EachClient(each_client))?;
        let read = || {
            io::Result::Ok([
                family_seconds(postmaster)?,
                children_seconds()?,
                busy_seconds(&cores)?,
            ])
        };
        let all = topology::allowed_cpus()?;
        topology::confine(postmaster, &cores)?;
        let (before, began) = (read()?, Instant::now());
        let printed = topology::on(&cores, || Running::start(&mut command))?.finish(|| Ok(()))?;
        let (after, elapsed) = (read()?, began.elapsed().as_secs_f64());
        topology::confine(postmaster, &all)?;
        let [server_cpu, client_cpu, busy] = [0, 1, 2].map(|at| after[at] - before[at]);
        let wall =
            Report::read(printed, self.bench.scenario().parameters().options.connect)?.seconds();
        Ok(Sample {
            wall,
            server_cpu,
            client_cpu,
            others: ((busy - server_cpu - client_cpu) / elapsed).max(0.0),
        })
    }
}

/// The CPU time of the programs that we have waited for.
fn children_seconds() -> io::Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// The CPU time of a process and of its children, living or not.
fn family_seconds(parent: Pid) -> io::Result<f64> {
    // Its parent, and its own and its dead children's ticks.
    let stat = |folder: &Path| {
        let text = fs::read_to_string(folder.join("stat")).ok()?;
        let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
        let ticks =
            fields.get(11..15)?.iter().map(|it| it.parse::<u64>().ok()).sum::<Option<u64>>()?;
        Some((Pid::from_raw(fields[1].parse().ok()?), ticks))
    };
    let own = || {
        let found = stat(&Path::new("/proc").join(parent.to_string()));
        found
            .map(|(_, ticks)| ticks)
            .ok_or_else(|| io::Error::other("/proc does not show the server"))
    };
    loop {
        let before = own()?;
        let processes = fs::read_dir("/proc")?.flatten().filter_map(|entry| stat(&entry.path()));
        let living: u64 = processes.filter(|(of, _)| *of == parent).map(|(_, ticks)| ticks).sum();
        // A child that was buried meanwhile may have been missed.
        if own()? == before {
            return Ok((before + living) as f64 * TICK_SECONDS);
        }
    }
}

/// The time for which `cores` were not idle, or were taken away by a hypervisor.
fn busy_seconds(cores: &[usize]) -> io::Result<f64> {
    const BUSY_COLUMNS: [usize; 6] = [1, 2, 3, 6, 7, 8];
    let stat = fs::read_to_string("/proc/stat")?;
    let lines = stat.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let ours =
        lines.filter(|line| cores.iter().any(|core| line.first() == Some(&&*format!("cpu{core}"))));
    let ticks = |line: Vec<&str>| {
        BUSY_COLUMNS.iter().filter_map(|at| line.get(*at)?.parse::<f64>().ok()).sum::<f64>()
    };
    Ok(ours.map(ticks).sum::<f64>() * TICK_SECONDS)
}
