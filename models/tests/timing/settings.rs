//! Settings and storage options, held to the server's rules for them.

use pgsim_models::Outcome;

use crate::{assert_close, run, try_run, try_script};

fn run_with(flags: &str, setup: &str, script: &str) -> Outcome {
    let line = format!("-n --setup setup.sql -f script.sql {flags}");
    try_run(&line, &[("setup.sql", setup), ("script.sql", script)]).unwrap()
}

fn waited(outcome: &Outcome, event: &str) -> f64 {
    outcome.wait_events.get(event).copied().unwrap_or(0.0)
}

#[test]
fn a_command_rests_once_for_each_cost_limit_of_pages() {
    let flags = "-t 1 --set cache.start=warm --set conf.vacuum_cost_limit=100";
    let rest = |delay: u32| {
        let flags = format!("{flags} --set conf.vacuum_cost_delay={delay}");
        waited(&try_script(&flags, "ANALYZE pgbench_accounts;").unwrap(), "Timeout:VacuumDelay")
    };
    assert_eq!(rest(0), 0.0);
    // Each of the 1,640 pages costs 1.
    assert_close(rest(10), 16.0 * 0.010, 0.1);
}

/// Two tables that are due for a vacuum, and a client that does nothing.
fn left_to_autovacuum(flags: &str, options: &str) -> Outcome {
    let table = |name: &&str| {
        format!(
            "CREATE TABLE {name} (n int) WITH (autovacuum_analyze_threshold = 1000000 {options});
             INSERT INTO {name} SELECT generate_series(1, 20000);"
        )
    };
    let setup: String = ["a", "b"].iter().map(table).collect();
    let flags = format!("-t 1 --set conf.autovacuum_naptime=1s {flags}");
    run_with(&flags, &setup, "\\sleep 100 s")
}

#[test]
fn workers_share_the_cost_limit_unless_a_table_has_its_own() {
    let seconds = |options| {
        let flags = "--set conf.autovacuum_vacuum_cost_delay=100 --set conf.vacuum_cost_limit=20";
        let job = &left_to_autovacuum(flags, options).background[0];
        job.end.unwrap() - job.start
    };
    // The first table is alone for one second of about nine.
    assert_close(seconds(""), 2.0 * seconds(", autovacuum_vacuum_cost_limit = 20") - 1.0, 5.0);
}

#[test]
fn autovacuum_needs_the_counts() {
    let vacuums = |flags| left_to_autovacuum(flags, "").relations["a"].autovacuum_count;
    assert_eq!([vacuums(""), vacuums("--set conf.track_counts=off")], [1, 0]);
}

#[test]
fn autovacuum_freezes_by_the_tables_own_age() {
    let freezes = |options| {
        let outcome = left_to_autovacuum("--postgres 14", options);
        outcome.wal.by_type.get("Heap2/FREEZE_PAGE").map_or(0, |records| records.count)
    };
    assert_eq!([freezes(""), freezes(", autovacuum_freeze_min_age = 0")], [0, 2 * 89]);
}

#[test]
fn a_storage_option_that_the_release_lacks_is_skipped_with_a_note() {
    let setup = "CREATE TABLE t (s text) WITH (toast_tuple_target = 200.4);
                 INSERT INTO t VALUES ((SELECT string_agg(md5(n::text), '') FROM generate_series(1, 70) n));";
    let notes = |release| run_with(&format!("--postgres {release}"), setup, "SELECT 1;").notes;
    assert_eq!(notes(11), [""; 0]);
    assert!(notes(10)[0].contains("toast_tuple_target is skipped"));
}

#[test]
fn backends_that_queue_for_a_row_are_no_reason_for_a_commit_delay() {
    let delay = |row: &str, siblings: u32| {
        let script = format!(
            "BEGIN;\nINSERT INTO pgbench_history (tid) VALUES (1);
             UPDATE pgbench_tellers SET tbalance = 1 WHERE tid = {row};\nEND;"
        );
        let flags = format!(
            "-c 10 -j 10 -t 50 --set hardware.wal_disk.flush=5ms --set conf.commit_delay=1000 \
             --set conf.commit_siblings={siblings}"
        );
        let outcome = try_script(&flags, &script).unwrap();
        waited(&outcome, "Timeout:CommitDelay") / 0.001 / outcome.wal.flushes as f64
    };
    assert!(delay(":client_id + 1", 3) > 0.9);
    assert!(delay("1", 3) < 0.1);
    assert_close(delay("1", 0), 1.0, 1.0);
}

#[test]
fn a_checkpoint_on_request_puts_off_the_timed_one() {
    let event = "--set event.e.sql=CHECKPOINT --set event.e.at=20";
    let outcome = run(&format!("-R 2 -T 55 --set conf.checkpoint_timeout=30s {event}"));
    let checkpoints = outcome.background.iter().filter(|job| job.table.is_none());
    assert_eq!(checkpoints.map(|job| job.start.round()).collect::<Vec<_>>(), [20.0, 50.0]);
}

#[test]
fn demand_for_buffers_ends_the_background_writers_hibernation() {
    let written_by_backends = |most_pages: u32| {
        let pause = "--set event.e.sql='BEGIN; LOCK pgbench_accounts' --set event.e.until=1";
        let outcome = run(&format!(
            "-s 3 -N -R 500 -T 6 --set conf.shared_buffers=4MB --set conf.bgwriter_delay=100ms \
             --set conf.bgwriter_lru_maxpages={most_pages} {pause}"
        ));
        outcome.cpu["buffer_write"]
    };
    let (helped, alone) = (written_by_backends(1000), written_by_backends(0));
    assert!(helped < alone / 2.0, "{helped} of {alone}");
}

/// Each scan leaves its ring behind in shared buffers. The counts are the real servers'.
#[test]
fn each_scan_of_a_large_table_finds_one_more_ring_in_memory() {
    for (release, reads) in [(17, 49_111), (18, 46_330)] {
        let flags = format!("--postgres {release} -t 10 --set cache.start=cold");
        let setup = "CREATE TABLE t AS SELECT n, repeat('x', 900) s FROM generate_series(1, 40000) n; VACUUM t;";
        let outcome = run_with(&flags, setup, "SELECT count(*) FROM t;");
        assert_close(outcome.relations["t"].blks_read as f64, reads.into(), 0.1);
    }
}

/// The sizes are the real servers'.
#[test]
fn a_row_too_long_for_its_fillfactor_reuses_an_empty_page_only_from_14() {
    let rows = "INSERT INTO t SELECT n, repeat('x', 1000) FROM generate_series(1, 50) n;";
    let setup = format!(
        "CREATE TABLE t (n int, s text) WITH (fillfactor = 10); {rows} DELETE FROM t WHERE n < 50; VACUUM t;"
    );
    let pages = |release| {
        run_with(&format!("--postgres {release} -t 1"), &setup, rows).relations["t"].pages
    };
    assert_eq!([pages(13), pages(14)], [100, 51]);
}
