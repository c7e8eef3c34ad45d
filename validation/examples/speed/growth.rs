//! Time and peak memory when one thing is made ten times as large.

use crate::work::simulate;
use crate::{Finding, Options, Result};

/// What two timings of the same work may differ by.
const NOISE: f64 = 1.2;
/// What a transaction may cost with thousands of clients, beside its cost with 128.
const MAX_CROWD_RATIO: f64 = 3.0;
/// The two take turns, since a shared machine's speed drifts by more than the target's margin.
const CROWD_ROUNDS: u32 = 5;

const COMMON: &str = "-n -M prepared --set conf.max_connections=5000 --set conf.shared_buffers=2GB";
const LARGE_MACHINE: &str = "--set hardware.sockets=8 --set hardware.cores_per_socket=28";

pub fn measure(options: &Options) -> Result<Vec<Finding>> {
    let size = |full: u32| options.size(full, full.div_ceil(200));
    let tpcb = |scale: u32, clients: u32, each: u32| {
        format!("--init=-s{scale} -c {clients} -j 8 -t {}", size(each))
    };
    let tickets = |indexes: u32| {
        let variables = format!("--set var.rows={} --set var.indexes={indexes}", size(100_000));
        format!("--setup tickets.sql -f tickets-change.sql {variables} -c 8 -t {}", size(10_000))
    };
    let pairs = [
        ("clients", tpcb(300, 25, 800), tpcb(300, 250, 800)),
        ("rows", tpcb(100, 16, 2_500), tpcb(1_000, 16, 2_500)),
        ("transactions", tpcb(100, 16, 1_500), tpcb(100, 16, 15_000)),
        ("indexes", tickets(1), tickets(10)),
    ];
    let run = |line: &str| simulate(options, &format!("{COMMON} {line}"));
    let mut findings = Vec::new();
    for (grown, small, large) in pairs {
        let (small, large) = (run(&small)?, run(&large)?);
        // More clients also mean more work for each transaction: longer chains, waits and scans.
        let limit = NOISE * (large.operations / small.operations).max(10.0);
        let time = large.work.cpu_seconds / small.work.cpu_seconds;
        let memory = large.megabytes / small.megabytes;
        let what = format!("ten times the {grown} take");
        findings.push(Finding::under(&what, time, limit, "times the time"));
        findings.push(Finding::under(&what, memory, 10.0, "times the memory"));
    }
    for (name, script, transactions) in [("TPC-B", "", 100_000), ("select-only", "-S", 600_000)] {
        let cost = |clients: u32| -> Result<f64> {
            let each = size(transactions).div_ceil(clients);
            let line = format!("{LARGE_MACHINE} --init=-s1000 {script} -c {clients} -j {clients}");
            Ok(1.0 / run(&format!("{line} -t {each}"))?.work.rate())
        };
        let (mut crowd, mut few) = (0.0, 0.0);
        for _ in 0..options.size(CROWD_ROUNDS, 1) {
            crowd += cost(options.size(5_000, 500))?;
            few += cost(128)?;
        }
        let ratio = crowd / few;
        let what = format!("{name} on 448 threads: 5,000 clients cost, beside 128,");
        findings.push(Finding::under(what, ratio, MAX_CROWD_RATIO, "times as much a transaction"));
    }
    Ok(findings)
}
