//! Part of `just bench`: how a sweep gains from a second job, and what a large one spends on
//! anything but simulating. It goes by the wall clock, so the machine has to be quiet.
//!
//! Usage: `sweep_speed PGSIM [--smoke]`, where `--smoke` makes tiny sweeps with no target to meet.

use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MIN_SPEED_UP: f64 = 1.8;
const MAX_PERCENT_OUTSIDE: f64 = 5.0;
const TPCB: &str = "bench -s 10 -M prepared -j 4 --set conf.shared_buffers=1GB";

/// The seconds that a whole command takes, and those that its simulations add up to.
fn sweep(pgsim: &str, args: &str, jobs: u32) -> Result<(f64, f64)> {
    let (out, began) = (tempfile::tempdir()?, Instant::now());
    let line = format!("{TPCB} {args} --parallel {jobs} --out");
    let output = Command::new(pgsim).args(line.split(' ')).arg(out.path()).output()?;
    let (seconds, errors) = (began.elapsed().as_secs_f64(), String::from_utf8(output.stderr)?);
    let simulating =
        errors.split_once("the simulations add up to ").and_then(|it| it.1.split(' ').next());
    Ok((seconds, simulating.ok_or_else(|| format!("the sweep failed: {errors}"))?.parse()?))
}

fn main() -> Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (pgsim, is_smoke) = match &args[..] {
        [pgsim] => (pgsim, false),
        [pgsim, smoke] if smoke == "--smoke" => (pgsim, true),
        _ => return Err("usage: sweep_speed PGSIM [--smoke]".into()),
    };
    let (seconds, side) = if is_smoke { (0.02, 4) } else { (2.0, 100) };
    let verdict = |is_met: bool| match (is_smoke, is_met) {
        (true, _) => "not judged",
        (_, true) => "ok",
        _ => "MISSED",
    };

    let usual = format!(
        "-T {seconds} --sweep pgbench.clients=4..32:x2 --sweep init.fillfactor=100,90 --replicates 5"
    );
    let (one, two) = (sweep(pgsim, &usual, 1)?.0, sweep(pgsim, &usual, 2)?.0);
    let is_parallel = one / two >= MIN_SPEED_UP;
    println!(
        "40 runs: {one:.1} s with one job and {two:.1} s with two, {:.2} times as fast (at least {MIN_SPEED_UP}: {})",
        one / two,
        verdict(is_parallel)
    );

    let large = format!(
        "-c 8 -t 100 --sweep hardware.wal_disk.flush=1us..{side}us --sweep hardware.dram_latency=1ns..{side}ns"
    );
    let ((all, simulating), points) = (sweep(pgsim, &large, 1)?, f64::from(side * side));
    let percent = 100.0 * (1.0 - simulating / all);
    let is_lean = percent < MAX_PERCENT_OUTSIDE;
    println!(
        "{points} points: {all:.1} s, {:.1} ms of simulation and {:.2} ms of all else for each, which is {percent:.1}% (under {MAX_PERCENT_OUTSIDE}%: {})",
        1e3 * simulating / points,
        1e3 * (all - simulating) / points,
        verdict(is_lean)
    );
    Ok(if is_smoke || is_parallel && is_lean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
