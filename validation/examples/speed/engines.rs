//! `sim-core` beside other engines, on the two models of `benchmarks/engines`.

use std::path::{Path, PathBuf};
use std::process::Command;

use pgsim_validation::cluster::output;

use crate::work::Work;
use crate::{Finding, Options, Result};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benchmarks/engines");

/// A model, its mean time in microseconds by queueing theory, and our wanted lead over the fastest
/// peer. The mutex is M/M/1 with a finite population.
fn models() -> [(&'static str, f64, f64); 2] {
    let (processes, think, hold) = (256, 100.0, 0.35);
    let (mut time, mut queue) = (0.0, 0.0);
    for present in 1..=processes {
        time = hold * (1.0 + queue);
        queue = f64::from(present) * time / (think + time);
    }
    [("mutex", time, 1.5), ("mm1", 900.0 / (1.0 - 0.9), 1.0)]
}

/// Builds the engines with these features, and returns a copy of the program in `scratch`.
fn build(features: &str, scratch: &Path) -> Result<PathBuf> {
    let target = Path::new(FOLDER).join("../../target/engines");
    let mut cargo = Command::new("cargo");
    cargo.current_dir(FOLDER).args(["build", "--release", "--examples", "--features", features]);
    output(cargo.arg("--target-dir").arg(&target))?;
    let copy = scratch.join(format!("engines-{features}"));
    std::fs::copy(target.join("release/examples/engines"), &copy)?;
    Ok(copy)
}

/// The peers are built or installed only for a full run.
pub fn compare(options: &Options) -> Result<Vec<Finding>> {
    if options.smoke {
        return Ok(Vec::new());
    }
    let scratch = tempfile::tempdir()?;
    let (plain, with_async) = (build("", scratch.path())?, build("simcore-async", scratch.path())?);
    let venv = scratch.path().join("python");
    output(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
    output(Command::new(venv.join("bin/pip")).args(["install", "--quiet", "simpy==4.1.1"]))?;
    let python = venv.join("bin/python");
    let engines = [
        ("pgsim", &plain, "pgsim", 20_000_000),
        ("simcore, callbacks", &plain, "simcore", 10_000_000),
        ("simcore, async", &with_async, "simcore-async", 2_000_000),
        ("nexosim", &plain, "nexosim", 1_000_000),
        ("SimPy", &python, "on_simpy.py", 500_000),
    ];
    let mut findings = Vec::new();
    for (model, expected, lead) in models() {
        let mut rates = Vec::new();
        for (name, program, engine, cycles) in engines {
            let mut command = Command::new(program);
            command.current_dir(FOLDER).args([engine, model, &cycles.to_string()]);
            let mut time = 0.0;
            let work = Work::of(|| {
                time = output(&mut command)?.trim().parse()?;
                Ok(cycles)
            })?;
            if (time / expected - 1.0_f64).abs() > 0.15 {
                return Err(format!("{name} gives {time} us on {model}, not {expected}").into());
            }
            println!("      {model:5} {name:18} {:5.2} million a CPU-second", work.rate() / 1e6);
            rates.push(work.rate());
        }
        let fastest_peer = rates[1..].iter().copied().fold(0.0, f64::max);
        let what = format!("{model}, beside the fastest peer");
        findings.push(Finding::at_least(what, rates[0] / fastest_peer, lead));
    }
    Ok(findings)
}
