//! What must hold in every snapshot, however the clients interleave. Each script checks it in SQL,
//! and divides by zero if it does not.

use crate::try_run;

const ACCOUNTS: &str = "
    CREATE TABLE account (id int PRIMARY KEY, cents int, tag text) WITH (autovacuum_vacuum_threshold = 10);
    INSERT INTO account SELECT n, 1000, 't' || n % 7 FROM generate_series(1, 300) n;
    CREATE INDEX ON account (tag DESC, cents) WHERE id > 20;
    CREATE INDEX ON account (tag);
    VACUUM ANALYZE account;";

const TRANSFER: &str = r"
    \set a random_zipfian(1, 300, 1.2)
    \set b random(1, 300)
    \set cents random(0, 9)
    BEGIN;
    UPDATE account SET cents = cents - :cents WHERE id = :a;
    SAVEPOINT half;
    UPDATE account SET cents = cents + 5, tag = 't' || :cents WHERE id = :b;
    \if :cents % 3 = 0
    ROLLBACK TO half;
    \else
    UPDATE account SET cents = cents - 5 WHERE id = :b;
    \endif
    INSERT INTO account VALUES (:b, :cents) ON CONFLICT (id) DO UPDATE SET cents = account.cents + excluded.cents;
    COMMIT;";

/// Runs the transfers beside `check`, on each release's B-tree, at both isolation levels.
fn run_beside_transfers(check: &str) {
    for (seed, release, isolation) in
        [(1, "9.6", "read committed"), (2, "14", "repeatable read"), (3, "18", "read committed")]
    {
        let line = format!(
            "--postgres {release} --setup setup.sql -f transfer.sql@10 -f check.sql -c 8 -j 2 -T 2 \
             --random-seed {seed} --set conf.deadlock_timeout=5ms --set conf.autovacuum_naptime=1s \
             --set 'conf.default_transaction_isolation={isolation}'"
        );
        let files = [("setup.sql", ACCOUNTS), ("transfer.sql", TRANSFER), ("check.sql", check)];
        let outcome = try_run(&line, &files).unwrap_or_else(|failure| panic!("{line}: {failure}"));
        assert!(outcome.scripts.iter().all(|script| script.transactions > 50), "{line}");
        assert!(outcome.wait_events["Lock:transactionid"] > 0.0, "{line}");
    }
}

#[test]
fn money_moved_between_rows_is_conserved() {
    run_beside_transfers("SELECT 1 / (sum(cents) = 300000 AND count(*) = 300)::int FROM account;");
}

#[test]
fn every_kind_of_scan_finds_the_same_visible_rows() {
    let scan = |off: [&str; 2], name: &str| {
        format!(
            "SET enable_{}scan = off; \n SET enable_{}scan = off;
             SELECT coalesce(sum(cents * length(tag)) + count(*), 0) AS {name} FROM account WHERE tag >= 't3' AND id > 20 \\gset
             RESET ALL;\n",
            off[0], off[1]
        )
    };
    let scans =
        [(["index", "bitmap"], "heap"), (["seq", "bitmap"], "plain"), (["seq", "index"], "bitmap")];
    let scans: String = scans.iter().map(|(off, name)| scan(*off, name)).collect();
    run_beside_transfers(&format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ;\n{scans} SELECT 1 / (:heap = :plain AND :heap = :bitmap)::int;\nCOMMIT;"
    ));
}

#[test]
fn a_check_that_fails_does_fail_the_run() {
    let files =
        [("setup.sql", ACCOUNTS), ("check.sql", "SELECT 1 / (sum(cents) = 1)::int FROM account;")];
    let failure = try_run("--setup setup.sql -f check.sql -t 1", &files).unwrap_err();
    assert!(failure.to_string().contains("division by zero"), "{failure}");
}

#[test]
fn rows_taken_with_skip_locked_are_taken_once() {
    let take = r"
        BEGIN;
        SELECT id FROM account WHERE cents = 1000 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED \gset
        UPDATE account SET cents = cents + 1 WHERE id = :id RETURNING 1 / (cents = 1001)::int;
        COMMIT;";
    let outcome = try_run(
        "--setup setup.sql -f take.sql -c 10 -t 25",
        &[("setup.sql", ACCOUNTS), ("take.sql", take)],
    )
    .unwrap();
    assert_eq!(outcome.relations["account"].n_tup_upd, 250);
    assert!(outcome.wait_events.get("Lock:transactionid").is_none_or(|wait| *wait == 0.0));
}

/// Each client runs its own branch once. The run must end, and nothing may fail.
fn run_in_turn(branches: &[&str]) {
    let branch = |(client, text)| {
        format!("\\if :client_id = {client}\n\\sleep {client}00 ms\n{text}\n\\endif\n")
    };
    let script: String = branches.iter().enumerate().map(branch).collect();
    let setup = "CREATE TABLE t (n int); CREATE TABLE u AS SELECT 1 AS n;
                 CREATE TABLE pair (id int PRIMARY KEY, n int); INSERT INTO pair VALUES (1, 0), (2, 0);";
    let line = format!("--setup setup.sql -f script.sql -t 1 -c {}", branches.len());
    let outcome = try_run(&line, &[("setup.sql", setup), ("script.sql", &script)]).unwrap();
    assert_eq!((outcome.transactions, outcome.failed), (branches.len() as u64, 0));
}

#[test]
fn a_cycle_through_a_queue_is_broken_by_reordering_it() {
    run_in_turn(&[
        "BEGIN; \n SELECT * FROM t; \n\\sleep 3 s\n UPDATE u SET n = 2; \n COMMIT;",
        "BEGIN; \n LOCK TABLE t; \n COMMIT;",
        "BEGIN; \n UPDATE u SET n = 3; \n SELECT * FROM t; \n COMMIT;",
    ]);
}

#[test]
fn a_statement_sees_what_was_committed_while_it_waited_for_a_table() {
    run_in_turn(&[
        "BEGIN; \n LOCK TABLE t; \n INSERT INTO t VALUES (1); \n\\sleep 1 s\n COMMIT;",
        "SELECT 1 / count(*) FROM t;",
    ]);
}

/// A transaction that began later may update a row first, so that in its chain a version that some
/// snapshot could still see comes before one that none can.
#[test]
fn pruning_loses_no_row_when_updates_come_out_of_the_order_of_their_xids() {
    let setup = "CREATE TABLE counter (id int PRIMARY KEY, n int, pad char(200));
                 INSERT INTO counter SELECT id, 0, 'x' FROM generate_series(1, 8) id;
                 CREATE TABLE visit (n int);
                 ANALYZE;";
    let script = r"
        \set id random(1, 8)
        \set delay random(0, 2000)
        BEGIN;
        INSERT INTO visit VALUES (1);
        \sleep :delay us
        UPDATE counter SET n = n + 1 WHERE id = :id RETURNING n \gset
        COMMIT;";
    for seed in 1..=3 {
        let line = format!(
            "--setup s.sql -f t.sql -n -c 16 -t 500 -M prepared --random-seed={seed} \
             --set conf.synchronous_commit=off"
        );
        let outcome = try_run(&line, &[("s.sql", setup), ("t.sql", script)]).unwrap();
        assert_eq!(outcome.relations["counter"].n_tup_upd, 16 * 500);
    }
}

#[test]
fn rows_that_vacuum_full_has_frozen_are_seen_by_an_older_snapshot() {
    run_in_turn(&[
        "BEGIN ISOLATION LEVEL REPEATABLE READ; \n SELECT * FROM t; \n\\sleep 1 s\n SELECT 1 / count(*) FROM u; \n COMMIT;",
        "VACUUM FULL u;",
    ]);
}

#[test]
fn autovacuum_passes_a_partitioned_table_by_and_cleans_its_partitions() {
    let setup =
        "CREATE TABLE t (n int) PARTITION BY RANGE (n); CREATE TABLE part PARTITION OF t DEFAULT;
                 INSERT INTO t SELECT generate_series(1, 100);";
    let files = [("setup.sql", setup), ("script.sql", "UPDATE t SET n = n + 1;")];
    let line = "--setup setup.sql -f script.sql -R 20 -T 3 --set conf.autovacuum_naptime=1s";
    assert!(try_run(line, &files).unwrap().relations["part"].autovacuum_count > 0);
}

/// The older transaction updates last, and a third between them holds the horizon.
#[test]
fn pruning_keeps_chains_whole_when_a_dead_version_follows_a_recently_dead_one() {
    run_in_turn(&[
        "BEGIN; \n INSERT INTO t VALUES (1); \n\\sleep 250 ms\n UPDATE pair SET n = 2; \n COMMIT;",
        "BEGIN; \n INSERT INTO t VALUES (2); \n\\sleep 1 s\n COMMIT;",
        "UPDATE pair SET n = 1;",
        "VACUUM pair; \n SET enable_seqscan = off; \n SELECT 1 / count(n) FROM pair WHERE id = 2;",
    ]);
}

#[test]
fn a_rebuilt_unique_index_still_leads_an_older_snapshot_to_its_rows() {
    let script = r"
        \if :client_id = 0
        BEGIN ISOLATION LEVEL REPEATABLE READ;
        SELECT 1;
        \sleep 1 s
        SET enable_seqscan = off;
        SELECT 1 / count(*) FROM account WHERE id = 7;
        COMMIT;
        \else
        \sleep 100 ms
        DELETE FROM account WHERE id = 7;
        REINDEX TABLE account;
        \endif";
    let files = [("s.sql", ACCOUNTS), ("t.sql", script)];
    let outcome = try_run("--setup s.sql -f t.sql -n -c 2 -t 1", &files).unwrap();
    assert_eq!((outcome.transactions, outcome.relations["account"].n_tup_del), (2, 1));
}
