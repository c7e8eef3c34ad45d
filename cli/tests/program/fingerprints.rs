//! Fingerprints of the bundled experiments. They show that a change left every result as it was,
//! not that the results are right. `just fingerprints` writes them again.

use std::fmt::Write as _;

use pgsim_experiments::{Folder, Sweep, bundled};
use pgsim_workload::{Assignment, MemoryFiles, Position};

use crate::{Desk, SHORT, checkout};

const FILE: &str = "cli/tests/program/fingerprints.tsv";
const HEADER: &str = "experiment\tsettings\ttransactions\twal_bytes\tdigest\n";
/// About how many of an experiment's points are run.
const POINTS: usize = 6;

/// Evenly spread points that end with the last. The stride is prime to their number, so that every
/// axis varies.
fn shard(name: &str, settings: &[&str]) -> String {
    let (mut experiment, none) = (bundled::find(name).unwrap().read().unwrap(), MemoryFiles::new());
    experiment.replicates = 1;
    let read = |text: &&str| Assignment::parse(text, &Position::new(FILE, 0)).unwrap();
    let settings: Vec<_> = settings.iter().map(read).collect();
    let points = Sweep::new(experiment, &none, &settings, &none).unwrap().runs();
    let is_coprime = |stride: &usize| (2..=*stride).all(|it| stride % it + points % it > 0);
    let stride = (points.div_ceil(POINTS)..).find(is_coprime).unwrap();
    format!("{}/{stride}", (points - 1) % stride + 1)
}

/// The file's line for an experiment that `settings` cut short.
fn fingerprint(name: &str, settings: &str) -> String {
    let (desk, each) = (Desk::with(&[]), settings.split_whitespace().collect::<Vec<_>>());
    let (set, shard) = (each.join(" --set "), shard(name, &each));
    desk.run(&format!("run {name} --replicates 1 --set {set} --shard {shard} --out out"));
    let runs = Folder::open(&desk.path("out")).unwrap().1.runs;
    let total = |path| runs.iter().map(|run| run.number(path)).sum::<f64>();
    let outcomes: String = runs.iter().map(|run| run.outcome.to_string()).collect();
    let fnv = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let digest = outcomes.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    format!(
        "{name}\t{settings}\t{}\t{}\t{digest:016x}\n",
        total("transactions"),
        total("wal.bytes")
    )
}

#[test]
fn every_bundled_experiment_comes_out_as_it_did() {
    let known = std::fs::read_to_string(checkout(FILE)).unwrap().replace('\r', "");
    let (mut now, mut changes) = (HEADER.to_owned(), String::new());
    for name in bundled::ALL.iter().map(|it| it.name) {
        let before = known.lines().find(|line| line.split('\t').next() == Some(name));
        let usual = SHORT.replace("--set ", "");
        let line = fingerprint(name, before.and_then(|it| it.split('\t').nth(1)).unwrap_or(&usual));
        if before != Some(line.trim_end()) {
            write!(changes, "- {}\n+ {line}", before.unwrap_or_default()).unwrap();
        }
        now += &line;
    }
    if std::env::var_os("PGSIM_REWRITE").is_some() {
        return std::fs::write(checkout(FILE), now).unwrap();
    }
    assert!(now == known, "results have changed; if that is meant, `just fingerprints`\n{changes}");
}
