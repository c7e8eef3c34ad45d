//! Measures the workloads of `workloads.txt`, and holds their simulations to the targets.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use clap::Parser;
use pgsim_models::{Outcome, Scenario, simulate};
use pgsim_validation::calibration::{median, spread};
use pgsim_validation::cluster::Installation;
use pgsim_validation::real::{Bench, Inputs};
use pgsim_workload::{DiskFiles, split_words};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/accuracy");
const COMMON: &str = "--init='-s 4' -T 2";
/// The rounds of real runs before the calibration, and at most after it. A shared machine's speed
/// drifts over minutes, so both sides of the comparison have to centre on the same time.
const ROUNDS: (usize, usize) = (2, 3);
/// No round but the first on each side begins if it would end after this.
const LIMIT: Duration = Duration::from_secs(540);
const MAX_MEDIAN_ERROR: f64 = 0.2;
const MAX_WORST_ERROR: f64 = 0.5;

#[derive(Parser)]
struct Options {
    /// A build of pgsim.
    #[arg(long)]
    pgsim: PathBuf,
    /// The folder of PostgreSQL's programs, 9.6 or later.
    #[arg(long)]
    bindir: PathBuf,
    /// Where the profile and the raw measurements go.
    #[arg(long, default_value = "target/accuracy")]
    out: PathBuf,
    /// Measure nothing: fit and simulate again from the raw measurements there.
    #[arg(long)]
    again: bool,
    /// Only show that this works: two runs of one workload, on a profile that sets nothing.
    #[arg(long, conflicts_with = "again")]
    smoke: bool,
}

/// Each workload's real throughput in each round.
type Runs = BTreeMap<String, Vec<f64>>;

struct Workload {
    /// The first cells of its row, which tell it from the others.
    label: String,
    bench: Bench,
    simulated: Outcome,
}

fn workload(line: &str, profile: &Path, installation: &Installation) -> Result<Workload> {
    let mut args = split_words(&format!("{line} {COMMON}"))?;
    let name = args.remove(0);
    args.push(format!("--hardware={}", std::path::absolute(profile)?.display()));
    let bench = Bench::new(Inputs::read(&args, &DiskFiles::new(FOLDER))?, installation)?;
    let scenario: &Scenario = bench.scenario();
    let simulated = simulate(scenario, &mut |_| {})?;
    let (run, fsync) =
        (&simulated.run, scenario.parameters().settings.show("fsync").unwrap_or_default());
    let label = format!("{name} | {} | {} / {} | {fsync}", run.protocol, run.clients, run.jobs);
    Ok(Workload { label, bench, simulated })
}

fn measure(
    workloads: &[Workload],
    rounds: usize,
    began: Instant,
    runs: &mut Runs,
    file: &Path,
) -> Result<()> {
    for _ in 0..rounds {
        eprintln!("A round of real runs");
        let round_began = Instant::now();
        for Workload { label, bench, simulated } in workloads {
            let tps = bench.measure(simulated, &mut |_, _| {})?["tps"].as_f64();
            runs.entry(label.clone()).or_default().push(tps.ok_or("the run has no throughput")?);
        }
        fs::write(file, serde_json::to_string_pretty(runs)?)?;
        if began.elapsed() + round_began.elapsed() > LIMIT {
            break;
        }
    }
    Ok(())
}

/// Prints a Markdown table, and returns whether both targets were met.
fn judge(workloads: &[Workload], runs: &Runs) -> Result<bool> {
    println!(
        "\n| Workload | Protocol | Clients / threads | fsync | Real tps | Range | Spread | Simulated | Error |"
    );
    println!("|---|---|---|---|--:|--:|--:|--:|--:|");
    let (mut errors, mut spreads, mut rounds) = (Vec::new(), Vec::new(), 0);
    for Workload { label, simulated, .. } in workloads {
        let all =
            runs.get(label).filter(|all| !all.is_empty()).ok_or(format!("no runs of {label}"))?;
        let (real, spread) = (median(all.iter().copied()), spread(all).unwrap_or(f64::NAN));
        let [low, high] = [f64::min, f64::max].map(|pick| all.iter().copied().fold(real, pick));
        let (tps, error) = (simulated.tps, simulated.tps / real - 1.0);
        let [spread_percent, error_percent] = [spread, error].map(|it| 100.0 * it);
        println!(
            "| {label} | {real:.0} | {low:.0} to {high:.0} | ±{spread_percent:.0}% | {tps:.0} | {error_percent:+.0}% |"
        );
        errors.push(error.abs());
        spreads.push(spread);
        rounds = all.len();
    }
    let worst = |all: &[f64]| all.iter().copied().fold(0.0, f64::max);
    let [typical, most] = [median(spreads.clone()), worst(&spreads)].map(|it| 100.0 * it);
    println!(
        "\nOver {rounds} rounds the real runs' own spread is {typical:.0}% at the median and {most:.0}% at worst."
    );
    let targets = [
        ("median", median(errors.clone()), MAX_MEDIAN_ERROR),
        ("worst", worst(&errors), MAX_WORST_ERROR),
    ];
    for (name, error, most) in targets {
        let verdict = if error <= most { "ok  " } else { "MISS" };
        println!(
            "{verdict}  the {name} error is {:.0}% (target: at most {:.0}%)",
            100.0 * error,
            100.0 * most
        );
    }
    Ok(targets.iter().all(|(_, error, most)| error <= most))
}

fn run(options: &Options) -> Result<bool> {
    let (began, installation) = (Instant::now(), Installation::find(Some(&options.bindir), None)?);
    fs::create_dir_all(&options.out)?;
    let [profile, recording, real] =
        ["profile.toml", "recording.json", "real.json"].map(|it| options.out.join(it));
    let mut calibrate = Command::new(&options.pgsim);
    calibrate.arg("calibrate").arg("--out").arg(&profile);
    match options.again {
        true => calibrate.arg("--recorded").arg(&recording),
        false => calibrate.arg("--bindir").arg(&options.bindir).arg("--keep").arg(&recording),
    };
    let list = fs::read_to_string(Path::new(FOLDER).join("workloads.txt"))?;
    let (count, rounds) = if options.smoke { (1, (1, 1)) } else { (usize::MAX, ROUNDS) };
    let simulate_all = || {
        let lines = list.lines().filter(|line| !line.starts_with('#')).take(count);
        lines.map(|line| workload(line, &profile, &installation)).collect::<Result<Vec<_>>>()
    };

    let mut runs = Runs::new();
    if options.again {
        runs = serde_json::from_str(&fs::read_to_string(&real)?)?;
    } else {
        // Neither may be left from an earlier time, beside the new runs.
        fs::write(&recording, "")?;
        fs::write(&profile, "format = 1\n")?;
        measure(&simulate_all()?, rounds.0, began, &mut runs, &real)?;
    }
    let calibrating = Instant::now();
    if !options.smoke && !calibrate.status()?.success() {
        return Err("the calibration failed".into());
    }
    let (calibrated, workloads) = (calibrating.elapsed().as_secs(), simulate_all()?);
    if !options.again {
        measure(&workloads, rounds.1, began, &mut runs, &real)?;
    }
    let met = judge(&workloads, &runs)?;
    println!(
        "The calibration took {calibrated} s, and everything {} s.",
        began.elapsed().as_secs()
    );
    Ok(met || options.smoke)
}

pub fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
