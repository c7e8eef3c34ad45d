//! What large and long runs cost.

use std::process::Command;
use std::time::Instant;

use pgsim_validation::cluster::output;

use crate::work::{run_weighed, simulate};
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

/// Each variant of the WARM study at a hundredth of its size, against a hundredth of what it may take.
pub fn warm_study(options: &Options) -> Result<Vec<Finding>> {
    const HUNDREDTH: &str = "hardware.ram=640MB conf.shared_buffers=80MB \
        hardware.data_disk.read=16ms hardware.data_disk.read_on=16ms hardware.data_disk.write=6.6ms \
        hardware.data_disk.flush=14ms hardware.data_disk.iops=400 hardware.data_disk.bandwidth=1650kB";
    let size = options.size("var.rows=1000000", "var.rows=1000 pgbench.time=60");
    let mut findings = Vec::new();
    for (name, variant) in [("unpatched", "feature.warm=off"), ("with WARM", "feature.warm=on")] {
        let (folder, started) = (tempfile::tempdir()?, Instant::now());
        let out = folder.path().to_str().ok_or("the temporary folder's name is not text")?;
        let settings = [HUNDREDTH, size, variant].into_iter().flat_map(str::split_whitespace);
        let args = ["run", "warm-throughput", "--out", out].into_iter();
        let (megabytes, _) =
            run_weighed(options, args.chain(settings.flat_map(|it| ["--set", it])))?;
        let (what, seconds) =
            (format!("a hundredth of the WARM study, {name},"), started.elapsed().as_secs_f64());
        findings.push(Finding::under(format!("{what} takes"), seconds, 18.0, "s"));
        findings.push(Finding::under(format!("{what} peaks at"), megabytes, 100.0, "MB"));
    }
    Ok(findings)
}
