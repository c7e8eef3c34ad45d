use serde_json::Value;

use crate::Desk;

/// `text` with each number replaced by `#`.
fn shape(text: &str) -> Vec<String> {
    let mask = |line: &str| {
        let mut marks: Vec<char> =
            line.chars().map(|c| if c.is_ascii_digit() || c == '.' { '#' } else { c }).collect();
        marks.dedup_by(|a, b| *a == '#' && *b == '#');
        marks.into_iter().collect()
    };
    text.lines().map(mask).collect()
}

/// What real pgbench 18 printed with the same flags, less its first lines and its time to connect.
const REAL_REPORT: &str = "\
progress: 1.0 s, 90.7 tps, lat 2.946 ms stddev 3.228, 0 failed, lag 0.341 ms, 0 skipped, 0 retried, 0 retries
transaction type: <builtin: TPC-B (sort of)>
scaling factor: 1
query mode: simple
number of clients: 2
number of threads: 1
maximum number of tries: 2
duration: 2 s
number of transactions actually processed: 191
number of failed transactions: 0 (0.000%)
number of serialization failures: 0 (0.000%)
number of deadlock failures: 0 (0.000%)
number of transactions retried: 0 (0.000%)
total number of retries: 0
number of transactions skipped: 0 (0.000%)
number of transactions above the 50.0 ms latency limit: 0/191 (0.000%)
latency average = 3.211 ms
latency stddev = 3.523 ms
rate limit schedule lag: avg 0.278 (max 5.657) ms
tps = 97.312048 (without initial connection time)";

#[test]
fn the_report_has_pgbenchs_lines_in_pgbenchs_order() {
    let flags = "-c 2 -T 2 -P 1 -R 100 -L 50 --max-tries=2 --failures-detailed";
    let (report, progress) = Desk::with(&[]).expect(0, &format!("bench {flags}"));
    let ours = shape(&(progress + &report));
    let mut rest = ours.iter();
    for line in shape(REAL_REPORT) {
        assert!(rest.any(|own| *own == line), "{line} is not in {ours:#?}");
    }
}

#[test]
fn the_json_is_one_object_that_agrees_with_the_report() {
    let (desk, line) = (Desk::with(&[]), "bench -s 2 -c 4 -j 2 -t 100 -h somewhere");
    let (text, notes) = desk.expect(0, line);
    let json: Value = serde_json::from_str(&desk.run(&format!("{line} --json"))).unwrap();
    assert_eq!(json["format"], 1);
    assert_eq!(json["transactions"], 400);
    assert_eq!(json["relations"]["pgbench_history"]["n_tup_ins"], 400);
    assert!(text.contains(&format!("tps = {:.6} ", json["tps"].as_f64().unwrap())));
    for section in
        ["Lock:transactionid", "WALWrite", "socket_send", "pgbench_accounts", "Heap/HOT_UPDATE"]
    {
        assert!(text.contains(section), "{section}");
    }
    assert_eq!(notes, format!("note: {}\n", json["notes"][0].as_str().unwrap()));
}

#[test]
fn each_thread_writes_a_log() {
    let desk = Desk::with(&[]);
    desk.run("bench -S -c 3 -j 2 -t 5 -l --log-prefix=tx");
    let logs = desk.files(".");
    let names: Vec<_> = logs.keys().flat_map(|name| shape(name)).collect();
    let lines = logs.values().map(|log| log.iter().filter(|byte| **byte == b'\n').count());
    assert_eq!((names, lines.collect()), (vec!["tx#".to_owned(); 2], vec![10, 5]));
    desk.assert_refused("bench -l --log-prefix=no/such/folder", "--log-prefix");
}

#[test]
fn an_unknown_name_gets_the_nearest_and_status_2() {
    let desk = Desk::with(&[]);
    for (line, nearest) in [
        ("bench --clinet 4", "--client"),
        ("bench --set pgbench.client=4", "pgbench.clients"),
        ("bench --set hardware.ram=64Gig", "GB"),
        ("bench --hardware xeon-e5-2695", "xeon-e5-2695-v3"),
        ("benhc", "bench"),
        ("run fillfacter", "fillfactor"),
        ("run fillfactor --job 2", "--jobs"),
        ("run fillfactor --set conf.shared_bufers=1GB", "shared_buffers"),
        ("new client", "clients"),
    ] {
        desk.assert_refused(line, &format!("the nearest valid name is \"{nearest}\""));
    }
    assert!(desk.files(".").is_empty());
}

#[test]
fn what_is_in_the_wrong_place_is_told_the_right_one() {
    let desk = Desk::with(&[("mine.toml", "")]);
    desk.assert_refused("-c 8 -T 1", "begin with `pgsim bench`");
    desk.assert_refused("run fillfactor -c 8", "--set pgbench.clients=");
    desk.assert_refused("run fillfactor --setup a.sql", "bench line");
    desk.assert_refused("run mine", "write mine.toml");
    desk.assert_refused("new mine", "pgsim list");
}

#[test]
fn a_run_that_fails_has_status_1_and_names_the_line() {
    let desk = Desk::with(&[("bad.sql", "\\set n 0\nSELECT 1 / :n;")]);
    let (out, err) = desk.expect(1, "bench -n -f bad.sql");
    assert!(out.is_empty() && err.contains("bad.sql:2"), "{err}");
}

#[cfg(target_os = "linux")]
#[test]
fn what_would_exhaust_memory_ends_with_a_message() {
    let desk = Desk::with(&[
        ("table.sql", "CREATE TABLE t (s text); ALTER TABLE t ALTER s SET STORAGE PLAIN;"),
        (
            "fill.sql",
            "INSERT INTO t SELECT repeat(md5(g::text), 200) FROM generate_series(1, 100) g;",
        ),
    ]);
    for (flags, status) in [("-s 100000", 2), ("--setup table.sql -f fill.sql -t 100000", 1)] {
        let output = std::process::Command::new("sh")
            .args(["-c", &format!("ulimit -v 1048576 && exec \"$0\" bench {flags}")])
            .arg(env!("CARGO_BIN_EXE_pgsim"))
            .current_dir(desk.0.path())
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{message}");
        assert!(message.contains("of memory"), "{message}");
    }
}
