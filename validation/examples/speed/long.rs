//! What large and long runs cost.

use std::process::Command;
use std::time::Instant;

use pgsim_validation::cluster::output;

use crate::work::simulate;
use crate::{Finding, Options, Result};

/// What a run may cost beside one a tenth as long: "about ten times".
const MAX_TENFOLD_RATIO: f64 = 12.0;

/// The default machine has NVMe disks.
pub fn runs(options: &Options) -> Result<Vec<Finding>> {
    let (scale, each) = options.size((300, 5_000), (3, 10));
    let start = simulate(options, &format!("--init=-s{scale} -t 1"))?.work.cpu_seconds;
    let many = simulate(options, &format!("--init=-s{scale} -M prepared -c 100 -j 8 -t {each}"))?;
    let at_rate = |scale: u32, rate: f64, seconds: u32| {
        let flags = format!("-M prepared -c 32 -j 4 -P 60 -R {rate} -T {seconds}");
        simulate(options, &format!("--init=-s{scale} {flags}"))
    };
    let (huge, seconds) = options.size((10_000, 3_600), (10, 10));
    let long = at_rate(huge, 1000.0, seconds)?;
    let ratio = long.work.cpu_seconds / at_rate(huge, 1000.0, seconds / 10)?.work.cpu_seconds;
    let idle = at_rate(1, 0.01, 86_400)?.work.cpu_seconds;
    let long_run = format!("{seconds} s at 1,000 a second on scale {huge} take");
    let many_run = format!("{} transactions at scale {scale} peak at", many.work.transactions);
    Ok(vec![
        Finding::under(format!("scale {scale} starts in"), start * 1000.0, 1000.0, "ms"),
        Finding::under(many_run, many.megabytes, 500.0, "MB"),
        Finding::under(long_run, long.work.cpu_seconds, 120.0, "s"),
        Finding::under("they peak at", long.megabytes, 2000.0, "MB"),
        Finding::under(
            "beside a tenth of that, they take",
            ratio,
            MAX_TENFOLD_RATIO,
            "times as long",
        ),
        Finding::under("a nearly idle day takes", idle, 1.0, "s"),
    ])
}

/// Each on two cores, with its plots.
pub fn experiments(options: &Options) -> Result<Vec<Finding>> {
    let all = [("fillfactor", 10.0), ("warm-throughput", 30.0), ("clog-group-update", 120.0)];
    let time = |&(name, limit): &(&str, f64)| {
        let (out, started) = (tempfile::tempdir()?, Instant::now());
        let mut command = Command::new(&options.pgsim);
        command.args(["run", name, "--jobs", "2", "--out"]).arg(out.path());
        output(command.args(options.smoke.then_some("--set=pgbench.time=0.01")))?;
        let seconds = started.elapsed().as_secs_f64();
        Ok(Finding::under(format!("pgsim run {name} takes"), seconds, limit, "s"))
    };
    all[..options.size(all.len(), 1)].iter().map(time).collect()
}
