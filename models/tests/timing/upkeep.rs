//! Vacuum, DDL and deadlocks beside running clients.

use pgsim_models::{Failure, Outcome};

use crate::{assert_close, try_run};

/// Sends each script at its second, on a connection of its own that stays open for `until`.
fn play(setup: &str, flags: &str, events: &[(f64, &str, &str)]) -> Result<Outcome, Failure> {
    let mut line = format!("--setup setup.sql -n -f client.sql {flags}");
    for (number, (at, until, sql)) in events.iter().enumerate() {
        let set = format!("--set event.e{number}");
        line += &format!(" {set}.at={at} {set}.until={until} {set}.sql=\"{sql}\"");
    }
    try_run(&line, &[("setup.sql", setup), ("client.sql", "\\sleep 10 s")])
}

fn end_of(outcome: &Outcome, event: usize) -> f64 {
    outcome.events[event].end.unwrap()
}

const TWO_TABLES: &str = "CREATE TABLE t (n int); INSERT INTO t VALUES (1);
                          CREATE TABLE u (n int); INSERT INTO u VALUES (1);";
/// The second update keeps the page pinned while it waits for the row.
const PINNED: [(f64, &str, &str); 2] =
    [(0.0, "8", "BEGIN; UPDATE t SET n = 2"), (1.0, "8", "UPDATE t SET n = 3")];

#[test]
fn a_freezing_vacuum_passes_a_pinned_page_that_has_nothing_to_freeze() {
    let events = [PINNED[0], PINNED[1], (2.0, "8", "VACUUM FREEZE t")];
    let end = |setup: &str| end_of(&play(setup, "-T 10", &events).unwrap(), 2);
    assert_close(end(TWO_TABLES), 8.0, 4.0);
    assert_close(end(&format!("{TWO_TABLES} VACUUM FREEZE;")), 2.0, 1.0);
}

/// The vacuum waits for the pin of an update, that for the row, and the row's holder for the vacuum.
#[test]
fn a_deadlock_through_a_pin_ends_the_run_unless_a_timeout_ends_it() {
    let holder = "BEGIN; UPDATE t SET n = 2; SELECT pg_sleep(3); ANALYZE t";
    let failure = |vacuum| {
        let events = [(0.0, "8", holder), PINNED[1], (2.0, "8", vacuum)];
        play(TWO_TABLES, "-T 2h", &events).unwrap_err().to_string()
    };
    let stuck = failure("VACUUM FREEZE t");
    assert!(stuck.starts_with("a deadlock that began at 3.0"), "{stuck}");
    for wait in ["BufferPin", "Lock:transactionid", "Lock:relation", "set lock_timeout"] {
        assert!(stuck.contains(wait), "{stuck}");
    }
    let cancelled = failure("SET statement_timeout = 5000; VACUUM FREEZE t");
    assert!(cancelled.contains("due to statement timeout"), "{cancelled}");
}

#[test]
fn a_deadlock_waits_an_hour_for_its_check_and_a_plain_wait_as_long_as_it_takes() {
    let deadlock = |timeout: &str| {
        let events = [
            (0.0, "8", "BEGIN; LOCK t; SELECT pg_sleep(2); LOCK u"),
            (1.0, "8", "BEGIN; LOCK u; LOCK t"),
        ];
        let flags = format!("-T 2h --set conf.deadlock_timeout={timeout}");
        play(TWO_TABLES, &flags, &events)
    };
    assert_close(end_of(&deadlock("1h").unwrap(), 0), 3601.0, 0.01);
    assert!(deadlock("24d").unwrap_err().to_string().ends_with("lower deadlock_timeout"));
    let events = [(0.0, "2h", "BEGIN; LOCK t"), (1.0, "8", "SELECT * FROM t")];
    let outcome = play(TWO_TABLES, "-T 3h --set conf.deadlock_timeout=24d", &events).unwrap();
    assert_close(end_of(&outcome, 1), 7200.0, 0.01);
}

#[test]
fn an_index_built_over_a_hot_chain_is_used_only_by_newer_snapshots() {
    let count = |n: u32| format!("SELECT 1 / count(*) FROM t WHERE n = {n}");
    let old = format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM u; SELECT pg_sleep(4); {}",
        count(1)
    );
    let new = count(2);
    let events = [
        (0.0, "8", &*old),
        (1.0, "8", "UPDATE t SET n = 2"),
        (2.0, "8", "CREATE INDEX i ON t (n)"),
        (3.0, "8", &*new),
    ];
    let outcome = play(TWO_TABLES, "-T 10 --set conf.enable_seqscan=off", &events).unwrap();
    assert_eq!(outcome.relations["t"].n_tup_hot_upd, 1);
    assert_eq!(outcome.relations["i"].idx_scan, 1);
}

#[test]
fn autovacuum_on_a_toast_table_holds_up_only_the_commands_that_replace_its_files() {
    let setup = "CREATE TABLE t (s text) WITH (autovacuum_enabled = off,
                   toast.autovacuum_vacuum_threshold = 0, toast.autovacuum_vacuum_cost_limit = 1,
                   toast.autovacuum_vacuum_cost_delay = 100);
                 ALTER TABLE t ALTER s SET STORAGE EXTERNAL;
                 INSERT INTO t VALUES (repeat('x', 80000));";
    let flags = "-T 60 --set conf.autovacuum_naptime=1s";
    for (command, waits) in [
        ("BEGIN; LOCK t; END", false),
        ("TRUNCATE t", true),
        ("VACUUM FULL t", true),
        ("ALTER TABLE t SET UNLOGGED", true),
        ("REINDEX TABLE t", true),
        ("DROP TABLE t", true),
    ] {
        let events = [(0.0, "1", "DELETE FROM t"), (1.5, "60", command)];
        let outcome = play(setup, flags, &events).unwrap();
        let (job, end) = (&outcome.background[0], end_of(&outcome, 1));
        assert!(job.table.as_deref() == Some("pg_toast_t") && job.start < 1.5, "{job:?}");
        assert_close(end, if waits { job.end.unwrap() } else { 1.5 }, 1.0);
        assert!(job.end.unwrap() > 2.0);
    }
}

#[test]
fn nobody_reads_a_page_that_is_being_added() {
    let files = [
        ("setup.sql", "CREATE TABLE t (s text);"),
        ("s.sql", "INSERT INTO t VALUES (repeat('x', 1900)); SELECT count(*) FROM t;"),
    ];
    for release in ["15", "18"] {
        let line = format!(
            "--postgres {release} --setup setup.sql -n -f s.sql -c 16 -j 16 -t 10 \
             --set conf.synchronous_commit=off --set cost.relation_extend=300000"
        );
        let table = &try_run(&line, &files).unwrap().relations["t"];
        assert!(table.pages >= 40 && table.blks_read == 0, "{table:?}");
    }
}

#[test]
fn vacuum_full_and_cluster_leave_each_snapshot_its_own_rows() {
    let setup = "CREATE TABLE u (n int); CREATE TABLE t (n int PRIMARY KEY, s text);
                 ALTER TABLE t ALTER s SET STORAGE EXTERNAL;
                 INSERT INTO t VALUES (1, repeat('x', 9000)), (2, NULL), (4, 'x');";
    let check = |sum: u32, length: u32| {
        format!("SELECT 1 / (sum(n) = {sum} AND sum(length(s)) = {length})::int FROM t WHERE n > 0")
    };
    let old = format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM u; SELECT pg_sleep(4); {0}; \
         SET enable_seqscan = off; {0}",
        check(7, 9001)
    );
    let changes = "UPDATE t SET s = 'x' WHERE n = 1; DELETE FROM t WHERE n = 2; \
                   INSERT INTO t VALUES (8, 'x'); ALTER TABLE t ALTER s SET NOT NULL";
    for command in ["VACUUM FULL t", "CLUSTER t USING t_pkey"] {
        let new = format!("VACUUM t; {}", check(13, 3));
        let events = [
            (0.0, "5", &*old),
            (1.0, "5", changes),
            (2.0, "5", command),
            (3.0, "5", &*new),
            (6.0, "7", "VACUUM t"),
        ];
        let outcome = play(setup, "-T 10", &events).unwrap();
        assert!(outcome.events.iter().all(|event| event.end.is_some()));
        assert_eq!(outcome.relations["pg_toast_t"].pages, 0);
    }
}
