//! `measure` and `calibrate`. The tests that need PostgreSQL run in `just smoke`.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use pgsim_workload::split_words;
use serde_json::Value;

use super::Desk;

/// What `calibrate --keep` wrote on a busy two-core machine, to five digits.
const RECORDING: &str = include_str!("recording.json");

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Checks that a profile has sources and spreads, and that its costs reach the simulation.
fn check_profile(desk: &Desk) -> String {
    let profile = fs::read_to_string(desk.path("mine.toml")).unwrap();
    assert!(profile.contains("\nformat = 1\n") && profile.contains("spread = "), "{profile}");
    for line in profile.lines().filter(|line| line.contains("value = ")) {
        let has = |kind: &&str| line.contains(&format!("source = \"{kind}: "));
        assert!(["measured", "fitted", "assumed"].iter().any(has), "{line}");
    }
    desk.write("no-costs.toml", profile.split("[cost]").next().unwrap());
    let tps =
        |file| json(&desk.run(&format!("bench --json -S -t 200 --hardware {file}")))["tps"].clone();
    assert_ne!(tps("mine.toml"), tps("no-costs.toml"));
    profile
}

#[test]
fn a_recording_gives_a_profile_that_fits_it_better_than_the_default_costs() {
    let desk = Desk::with(&[("raw.json", RECORDING)]);
    let report = desk.run("calibrate --recorded raw.json --out mine.toml").replace('\n', " ");
    check_profile(&desk);
    let percent = |after: &str| {
        let before = report.split_once(after).unwrap().0;
        before.rsplit(' ').next().unwrap().parse::<u32>().unwrap()
    };
    assert!(percent("% as fitted") < percent("% with the default").min(15), "{report}");
}

#[test]
fn a_guest_gets_the_share_of_l3_that_its_list_kept() {
    let mut recording = json(RECORDING);
    recording["topology"]["caches_kb"]["l3"] = 32_768.into();
    // One step in four hits.
    for (benchmark, nanos) in [("l3", 20.0), ("half_l3", 95.0), ("dram", 120.0)] {
        recording["timings"][benchmark] = vec![nanos; 3].into();
    }
    let desk = Desk::with(&[("raw.json", &recording.to_string())]);
    desk.run("calibrate --recorded raw.json --out mine.toml");
    let profile = desk.read("mine.toml");
    assert!(profile.contains("\nl3 = { value = \"4MB\""), "{profile}");
}

#[test]
fn what_cannot_be_measured_is_refused_before_anything_starts() {
    let desk = Desk::with(&[("raw.json", "{\n\"format\": 1}"), ("mine.toml", "kept")]);
    desk.assert_refused("measure --bindir . -S", "has no initdb");
    desk.assert_refused("measure -S --bindir", "a value is required");
    desk.assert_refused("calibrate --bindir . --out mine.toml", "has no initdb");
    desk.assert_refused("calibrate --out missing/mine.toml", "cannot write");
    desk.assert_refused("calibrate --recorded raw.json --out mine.toml", "raw.json:2");
    desk.assert_refused("calibrate --recorded raw.json --out ./raw.json", "would replace");
    assert_eq!(fs::read_to_string(desk.path("mine.toml")).unwrap(), "kept");
    assert!(desk.run("measure --help").contains("--bindir"));
}

/// A desk whose `tmp` is where clusters are made.
fn real_desk(files: &[(&str, &str)]) -> Desk {
    let desk = Desk::with(files);
    fs::create_dir(desk.path("tmp")).unwrap();
    for folder in [".", "tmp"] {
        fs::set_permissions(desk.path(folder), fs::Permissions::from_mode(0o755)).unwrap();
    }
    desk
}

fn on_server(desk: &Desk, release: &str, line: &str) -> Command {
    let variable = format!("PGSIM_POSTGRES_{}", release.replace('.', "_"));
    let mut pgsim = Command::new(env!("CARGO_BIN_EXE_pgsim"));
    pgsim
        .args(split_words(line).unwrap())
        .arg("--bindir")
        .arg(std::env::var_os(&variable).expect(&variable));
    pgsim.current_dir(desk.path(".")).env("TMPDIR", desk.path("tmp"));
    pgsim
}

/// Checks the exit status, and that nothing is left. Returns stdout and stderr.
#[track_caller]
fn finish(desk: &Desk, status: i32, command: &mut Command) -> [String; 2] {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let printed = [stdout, stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(actual.code(), Some(status), "{}", printed[1]);
    assert_eq!(fs::read_dir(desk.path("tmp")).unwrap().count(), 0);
    printed
}

#[test]
#[ignore = "needs PostgreSQL"]
fn real_counts_agree_with_the_simulation_on_the_oldest_release_and_the_newest() {
    let setup = "\\connect other\nSELECT :rows * 2 AS twice \\gset\n\
                 CREATE TABLE t (id int PRIMARY KEY, n int, note text);\n\
                 INSERT INTO t SELECT id, 0, '' FROM generate_series(1, :twice) id;\n\
                 \\copy t FROM 'more.csv' CSV\nVACUUM ANALYZE t;";
    let desk = real_desk(&[
        ("setup.sql", setup),
        ("more.csv", "0,0,\"a\tb\"\n"),
        ("script.sql", "\\setrandom id 1 2000\nUPDATE t SET n = n + 1 WHERE id = :id;"),
        ("new.sql", "\\set id random(1, 2000)\nUPDATE t SET n = n + 1 WHERE id = :id;"),
        ("live.conf", "fsync = off\nautovacuum = off\nsynchronous_standby_names = '*'"),
    ]);
    for (release, script) in [("9.5", "script.sql"), ("18", "new.sql")] {
        let line = format!(
            "measure --json --conf live.conf --setup setup.sql -D rows=1000 -f {script} -t 3000 -h {}",
            desk.path("no-server").display()
        );
        let [out, notes] = finish(&desk, 0, &mut on_server(&desk, release, &line));
        assert!(notes.contains("kept from the real server"), "{notes}");
        let both = json(&out);
        assert_eq!(both["simulated"]["run"]["postgres"], release);
        assert!(both["real"]["latency_ms"]["p99"].as_f64() > Some(0.0));
        for path in [
            "/transactions",
            "/wal/records",
            "/wal/bytes",
            "/relations/t/n_tup_hot_upd",
            "/relations/t/pages_before",
        ] {
            let [real, simulated] = ["real", "simulated"]
                .map(|side| both[side].pointer(path).unwrap().as_f64().unwrap());
            assert!(
                (simulated / real - 1.0).abs() < 0.05,
                "{release} {path}: {simulated} against {real}"
            );
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_failure_or_a_signal_leaves_no_server_and_no_folder() {
    let desk = real_desk(&[
        ("setup.sql", "CREATE TABLE t (a int);\nALTER TABLE t OWNER TO nobody;"),
        ("s.sql", "SELECT 1;"),
    ]);
    let [_, error] =
        finish(&desk, 1, &mut on_server(&desk, "18", "measure --setup setup.sql -f s.sql"));
    assert!(error.contains("setup.sql:2: on the real server"), "{error}");
    finish(&desk, 2, &mut on_server(&desk, "18", "measure --postgres 14"));

    for (signal, number) in [("INT", 2), ("TERM", 15)] {
        let mut command = on_server(&desk, "18", "measure -f s.sql -R 1 -T 300");
        let mut pgsim = command.stderr(Stdio::null()).spawn().unwrap();
        let postmaster = loop {
            assert_eq!(pgsim.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(50));
            let homes = fs::read_dir(desk.path("tmp")).unwrap().flatten().map(|it| it.path());
            if let Some(home) = homes.into_iter().find(|home| home.join("script-1.sql").exists()) {
                break fs::read_to_string(home.join("data/postmaster.pid")).unwrap();
            }
        };
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", pgsim.id())])
            .status()
            .unwrap();
        assert_eq!(pgsim.wait().unwrap().signal(), Some(number));
        assert_eq!(fs::read_dir(desk.path("tmp")).unwrap().count(), 0);
        assert!(!fs::exists(format!("/proc/{}", postmaster.lines().next().unwrap())).unwrap());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_quick_calibration_describes_this_machine() {
    let calibrated = crate::manual::run_what_needs_postgres().read("mine.toml");
    let desk = real_desk(&[("mine.toml", &calibrated)]);
    let profile = check_profile(&desk);
    for name in ["cores_per_socket", "ghz", "dram_latency", "wake_call", "wal_disk.flush"] {
        assert!(profile.contains(&format!("\n{name} = ")), "{name}: {profile}");
    }
    let [report, _] =
        finish(&desk, 0, &mut on_server(&desk, "18", "measure --hardware mine.toml -S -T 1"));
    assert!(report.lines().any(|line| line.starts_with("tps ") && line.ends_with('%')), "{report}");
}
