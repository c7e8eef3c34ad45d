//! `just accuracy`: holds a calibration to the real throughput of workloads that are not probes.
//!
//! The real runs take turns, each on a new cluster as under `pgsim measure`, and a workload's
//! figure is the median of its runs.

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    judge::main()
}

#[cfg(not(target_os = "linux"))]
fn main() {
    panic!("calibration needs Linux");
}

#[cfg(target_os = "linux")]
mod judge;
