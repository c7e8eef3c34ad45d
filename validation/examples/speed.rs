//! `just bench`: the simulator's speed beside real PostgreSQL's, its start-up time and memory,
//! and what long runs cost.
//!
//! Speeds are transactions per CPU-second, which other work on the machine disturbs least.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::Parser;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use pgsim_models::Outcome;
use pgsim_validation::cluster::{Cluster, output};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MIN_SPEED_RATIO: f64 = 10.0;
const MAX_START_SECONDS: f64 = 1.0;
const MAX_MEGABYTES: f64 = 500.0;
const MAX_LONG_SECONDS: f64 = 120.0;
const MAX_LONG_MEGABYTES: f64 = 2000.0;
/// What a run may cost beside one a tenth as long: "about ten times".
const MAX_TENFOLD_RATIO: f64 = 12.0;
const MAX_IDLE_DAY_SECONDS: f64 = 1.0;

/// The real server and the simulated one both get these settings and flags.
const CONF: &str = "fsync = off\nmax_connections = 200\nshared_buffers = 2GB\nmax_wal_size = 20GB";
const TPCB: [&str; 7] = ["-n", "-M", "prepared", "-c", "128", "-j", "8"];

#[derive(Parser)]
struct Options {
    /// A release build of pgsim.
    #[arg(long)]
    pgsim: PathBuf,
    /// The folder of PostgreSQL 18's programs.
    #[arg(long)]
    bindir: PathBuf,
    /// Only show that the benchmark works: tiny runs, and no target to meet.
    #[arg(long)]
    smoke: bool,
}

/// How large the runs are.
struct Sizes {
    speed_scale: u32,
    real_seconds: u32,
    simulated_per_client: u32,
    large_scale: u32,
    large_transactions: u32,
    huge_scale: u32,
    long_seconds: u32,
}

const FULL: Sizes = Sizes {
    speed_scale: 100,
    real_seconds: 30,
    simulated_per_client: 4_000,
    large_scale: 300,
    large_transactions: 500_000,
    huge_scale: 10_000,
    long_seconds: 3_600,
};
const SMOKE: Sizes = Sizes {
    speed_scale: 2,
    real_seconds: 3,
    simulated_per_client: 20,
    large_scale: 3,
    large_transactions: 1_000,
    huge_scale: 10,
    long_seconds: 10,
};

/// Transactions, and the CPU time of every process that took part in them.
struct Work {
    transactions: f64,
    cpu_seconds: f64,
}

impl Work {
    /// Measures `run`, which returns its transactions and waits for every process it starts.
    fn of(run: impl FnOnce() -> Result<u64>) -> Result<Self> {
        let children_seconds = || {
            let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
            usage.map(|u| (u.user_time() + u.system_time()).num_microseconds() as f64 / 1e6)
        };
        let before = children_seconds()?;
        let transactions = run()? as f64;
        Ok(Self { transactions, cpu_seconds: children_seconds()? - before })
    }

    fn rate(&self) -> f64 {
        self.transactions / self.cpu_seconds
    }
}

/// Runs `pgsim bench` and returns how many transactions it simulated.
fn simulate(pgsim: &Path, scale: u32, args: &[&str]) -> Result<u64> {
    let mut command = Command::new(pgsim);
    command.args(["bench", "--json", "--postgres=18", &format!("--init=-s {scale}")]).args(args);
    Ok(serde_json::from_str::<Outcome>(&output(&mut command)?)?.transactions)
}

/// One start of the server, with a pgbench run of the given length.
fn serve(cluster: &Cluster, length: [&str; 2]) -> Result<Work> {
    let work = Work::of(|| {
        let server = cluster.start()?;
        let report = output(server.client("pgbench").args(TPCB).args(length))?;
        let count = report.split("actually processed: ").nth(1).ok_or("pgbench gave no count")?;
        Ok(count.split(['/', '\n']).next().unwrap_or(count).parse()?)
    })?;
    cluster.start()?.stop()?; // Recovers, so that no measured start has to.
    Ok(work)
}

/// Server and pgbench together, less what starting and connecting take.
fn real_work(cluster: &Cluster, sizes: &Sizes) -> Result<Work> {
    let server = cluster.start()?;
    let version = server.sql("SHOW server_version")?;
    if !version.starts_with("18") {
        return Err(format!("--bindir holds PostgreSQL {version}, and this needs 18").into());
    }
    output(server.client("pgbench").args(["-i", "-q", "-s", &sizes.speed_scale.to_string()]))?;
    server.stop()?;
    let overhead = serve(cluster, ["-t", "1"])?;
    let whole = serve(cluster, ["-T", &sizes.real_seconds.to_string()])?;
    Ok(Work {
        transactions: whole.transactions - overhead.transactions,
        cpu_seconds: whole.cpu_seconds - overhead.cpu_seconds,
    })
}

/// Prints both speeds and returns their ratio.
fn speed_ratio(options: &Options, sizes: &Sizes) -> Result<f64> {
    let cluster = Cluster::create(&options.bindir, CONF)?;
    let real = real_work(&cluster, sizes)?;

    let conf = cluster.home().join("simulated.conf");
    std::fs::write(&conf, CONF)?;
    let (conf, length) = (conf.to_string_lossy(), sizes.simulated_per_client.to_string());
    let args = [&TPCB[..], &["--conf", &conf, "-t", &length]].concat();
    let simulated = Work::of(|| simulate(&options.pgsim, sizes.speed_scale, &args))?;

    println!("TPC-B at scale {}, {}, fsync = off", sizes.speed_scale, TPCB.join(" "));
    for (name, work) in [("PostgreSQL 18", &real), ("pgsim", &simulated)] {
        let Work { transactions, cpu_seconds } = work;
        let rate = work.rate();
        println!("  {name:13} {rate:7.0} per CPU-second ({transactions} in {cpu_seconds:.1} s)");
    }
    Ok(simulated.rate() / real.rate())
}

/// The system reports one peak for all of our children, so this must run before any other.
fn peak_megabytes(pgsim: &Path, sizes: &Sizes) -> Result<f64> {
    let per_client = (sizes.large_transactions / 100).to_string();
    simulate(pgsim, sizes.large_scale, &["-M", "prepared", "-c", "100", "-j8", "-t", &per_client])?;
    children_megabytes()
}

/// The most memory that any child so far has had.
fn children_megabytes() -> Result<f64> {
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok(getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 * unit / 1e6)
}

/// What was found, the target, and whether that was met.
type Finding = (String, String, bool);

/// The default machine has NVMe disks. The long run is the largest child, so the peak is its own.
fn long_runs(pgsim: &Path, sizes: &Sizes) -> Result<[Finding; 4]> {
    let cpu_seconds = |scale: u32, rate: &str, seconds: u32| -> Result<f64> {
        let line = format!("-M prepared -c 32 -j 4 -P 60 -R {rate} -T {seconds}");
        let args: Vec<&str> = line.split(' ').collect();
        Ok(Work::of(|| simulate(pgsim, scale, &args))?.cpu_seconds)
    };
    let Sizes { huge_scale: scale, long_seconds: length, .. } = *sizes;
    let long = cpu_seconds(scale, "1000", length)?;
    let megabytes = children_megabytes()?;
    let ratio = long / cpu_seconds(scale, "1000", length / 10)?;
    let idle = cpu_seconds(1, "0.01", 86_400)?;
    let under = |what: String, value: f64, limit: f64, unit: &str| {
        (format!("{what} {value:.1} {unit}"), format!("under {limit}"), value < limit)
    };
    Ok([
        under(
            format!("{length} s at 1,000 a second on scale {scale} take"),
            long,
            MAX_LONG_SECONDS,
            "s",
        ),
        under("they peak at".into(), megabytes, MAX_LONG_MEGABYTES, "MB"),
        under(
            "beside a tenth of that run, they take".into(),
            ratio,
            MAX_TENFOLD_RATIO,
            "times as long",
        ),
        under("a nearly idle day takes".into(), idle, MAX_IDLE_DAY_SECONDS, "s"),
    ])
}

/// Returns whether every target was met.
fn run(options: &Options) -> Result<bool> {
    let sizes = if options.smoke { &SMOKE } else { &FULL };
    let megabytes = peak_megabytes(&options.pgsim, sizes)?;
    let long_runs = long_runs(&options.pgsim, sizes)?;
    let ratio = speed_ratio(options, sizes)?;
    let started = Instant::now();
    simulate(&options.pgsim, sizes.large_scale, &["-t", "1"])?;
    let seconds = started.elapsed().as_secs_f64();

    let Sizes { large_scale: scale, large_transactions: count, .. } = sizes;
    let mut results = vec![
        (
            format!("pgsim is {ratio:.1} times as fast"),
            format!("at least {MIN_SPEED_RATIO}"),
            ratio >= MIN_SPEED_RATIO,
        ),
        (
            format!("scale {scale} starts in {seconds:.2} s"),
            format!("under {MAX_START_SECONDS} s"),
            seconds < MAX_START_SECONDS,
        ),
        (
            format!("{count} transactions at scale {scale} peak at {megabytes:.0} MB"),
            format!("under {MAX_MEGABYTES} MB"),
            megabytes < MAX_MEGABYTES,
        ),
    ];
    results.extend(long_runs);
    for (result, target, met) in &results {
        match (options.smoke, met) {
            (true, _) => println!("{result}"),
            (false, true) => println!("ok    {result} (target: {target})"),
            (false, false) => println!("MISS  {result} (target: {target})"),
        }
    }
    Ok(options.smoke || results.iter().all(|(_, _, met)| *met))
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
