//! What a real server or pgbench would not run, and what lies beyond pgsim's own limits.

use pgsim_models::{Failure, Scenario, parameters};
use pgsim_workload::{MemoryFiles, Refusal, Workload, split_words};

use crate::{try_run, try_script};

fn check(line: &str) -> Result<Scenario, Refusal> {
    Scenario::new(&Workload::read(&split_words(line)?, &MemoryFiles::new())?, &[])
}

/// Each line was put to a real server of its release.
#[test]
fn settings_that_keep_a_real_server_from_starting_are_refused() {
    let lines = [
        ("18", "wal_level=minimal max_wal_senders=2", Some("max_wal_senders")),
        ("18", "wal_level=minimal max_wal_senders=0", None),
        ("18", "wal_level=minimal max_wal_senders=0 archive_mode=on", Some("archive_mode")),
        ("18", "wal_level=minimal max_wal_senders=0 summarize_wal=on", Some("summarize_wal")),
        ("18", "max_wal_size=31MB", Some("max_wal_size")),
        ("18", "vacuum_buffer_usage_limit=127kB", Some("vacuum_buffer_usage_limit")),
        ("18", "max_connections=3", Some("reserved_connections")),
        ("18", "max_connections=4", None),
        ("18", "max_connections=10 max_wal_senders=10", None),
        ("9.6", "max_connections=10 max_wal_senders=10 wal_level=replica", Some("max_wal_senders")),
        ("9.6", "wal_level=minimal max_wal_senders=2", Some("max_wal_senders")),
        ("9.6", "max_connections=3", Some("superuser_reserved_connections")),
        ("9.6", "max_connections=4", None),
    ];
    for (release, settings, blamed) in lines {
        let flags = settings.replace(' ', " --set conf.");
        match (check(&format!("--postgres {release} --set conf.{flags}")), blamed) {
            (Ok(_), None) => {}
            (Err(refusal), Some(name)) if refusal.message.contains(name) => {}
            (other, _) => panic!("{release} with {settings}: {:?}", other.err()),
        }
    }
}

#[test]
fn every_number_is_refused_by_name_when_negative_undefined_or_overflowing() {
    let numbers: Vec<_> = parameters().into_iter().filter(|it| it.range.is_some()).collect();
    assert!(numbers.len() > 100);
    for (parameter, bad) in numbers.iter().zip(["-1", "NaN", "1e999", "1e30"].iter().cycle()) {
        let refusal = check(&format!("--init= --set {}={bad}", parameter.name)).unwrap_err();
        assert!(refusal.message.starts_with(&parameter.name), "{refusal}");
    }
}

#[test]
fn a_time_of_zero_or_next_to_it_does_not_silently_mean_no_limit() {
    for (line, name) in [("-L 0", "latency-limit"), ("-T 1e-12", "pgbench.time")] {
        assert!(check(line).unwrap_err().message.contains(name), "{line}");
    }
}

#[test]
fn pauses_of_a_year_are_refused_before_they_are_simulated() {
    for (flags, script) in [
        ("-t 2 -R 1e-300", "SELECT 1;"),
        ("-T 1", "\\sleep 2000000000 s"),
        ("-T 1", "SELECT pg_sleep(1e18);"),
        ("-t 1", "SELECT pg_sleep('infinity');"),
        ("-t 1", "SELECT pg_sleep_for('1000 years');"),
        ("-t 1000", "-- pgsim: cpu=86400s\nSELECT 1;"),
    ] {
        let failure = try_script(flags, script).unwrap_err();
        assert!(
            matches!(&failure, Failure::Refused(it) if it.message.contains("365 days")),
            "{failure}"
        );
    }
}

#[test]
fn an_endless_sleep_is_allowed_where_something_else_ends_it() {
    assert!(
        try_script("-T 0.01 --set event.idle.sql='SELECT pg_sleep(1e18)'", "SELECT 1;").is_ok()
    );
    let failure = try_script("-t 1 --set conf.statement_timeout=1s", "SELECT pg_sleep(1e18);");
    assert!(failure.unwrap_err().to_string().contains("statement timeout"));
}

#[test]
fn a_series_that_would_never_end_is_refused() {
    for stop in ["1e18", "1000000000000000000"] {
        let script = format!("SELECT count(*) FROM generate_series(1, {stop});");
        assert!(try_script("-t 1", &script).unwrap_err().to_string().contains("generate_series"));
    }
}

#[test]
fn an_unknown_kind_of_storage_is_answered_with_all_of_them() {
    assert!(check("--set hardware.data_disk=ssd").unwrap_err().remedy.contains("sata-ssd, nvme"));
}

#[test]
fn a_bad_copy_row_is_reported_at_its_own_line() {
    let table = "CREATE TABLE t (n int NOT NULL, s text);\n";
    for (copy, place) in [
        ("COPY t FROM stdin;\n1\ta\n2\tb\nthree\tc\n\\.\n", "setup.sql:5: "),
        ("\\copy t FROM 'rows.csv' CSV HEADER\n", "rows.csv:4: "),
    ] {
        let setup = format!("{table}{copy}");
        let files = [
            ("setup.sql", &*setup),
            ("rows.csv", "n,s\n1,\"two\nlines\"\n,b\n"),
            ("s.sql", "SELECT 1;"),
        ];
        let failure = try_run("--setup setup.sql -f s.sql", &files).unwrap_err().to_string();
        assert!(failure.starts_with(place), "{failure}");
    }
}

#[test]
fn a_tid_with_no_offset_finds_no_loaded_row() {
    let script = "SELECT 1 / (1 - count(*)) FROM pgbench_accounts WHERE ctid = 0;";
    assert_eq!(crate::try_script("-t 1", script).unwrap().transactions, 1);
}
