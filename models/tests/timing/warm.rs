//! The WARM patch: which updates it takes, what it costs readers, and that no answer changes.

use pgsim_models::Outcome;

use crate::{assert_close, try_run};

/// Four indexes, and room on every page.
const TABLE: &str = "
    CREATE TABLE t (id int PRIMARY KEY, a int, b int, c int, plain int) WITH (fillfactor = 10);
    INSERT INTO t SELECT n, n, n, n, n FROM generate_series(1, 500) n;
    CREATE UNIQUE INDEX t_a ON t (a);
    CREATE INDEX t_b ON t (b);
    CREATE INDEX t_c ON t (c);
    VACUUM ANALYZE t;";
const COMPRESSED: &str =
    "ALTER TABLE t ADD body text; UPDATE t SET body = repeat('x', 5000) WHERE id = 1;";
const CONVERTING: &str = "--set feature.warm_chain_conversion=on";

#[track_caller]
fn run_warm(more_setup: &str, script: &str, flags: &str) -> Outcome {
    let line = format!("--setup setup.sql -f script.sql -n --set feature.warm=on {flags}");
    let setup = format!("{TABLE}\n{more_setup}");
    try_run(&line, &[("setup.sql", &setup), ("script.sql", script)])
        .unwrap_or_else(|failure| panic!("{flags}: {failure}"))
}

fn index_inserts(outcome: &Outcome) -> u64 {
    outcome.wal.by_type.get("Btree/INSERT_LEAF").map_or(0, |tally| tally.count)
}

#[test]
fn an_update_is_warm_only_if_every_rule_allows_it() {
    for (setup, assignments, is_warm, entries) in [
        ("", "b = -1", true, 1),
        ("", "b = -1, c = -1", true, 2),
        ("", "a = -1, b = -1, c = -1", false, 4),
        ("", "plain = -1", false, 0),
        ("UPDATE t SET plain = 0 WHERE id = 1;", "b = -1", true, 1),
        (
            "UPDATE t SET c = 0 WHERE id = 1; UPDATE t SET plain = 0 WHERE id = 1;",
            "b = -1",
            false,
            4,
        ),
        ("BEGIN; UPDATE t SET c = 0 WHERE id = 1; ROLLBACK;", "b = -1", false, 4),
        ("ALTER TABLE t SET (fillfactor = 100); VACUUM FULL t;", "b = -1", false, 4),
        ("CREATE INDEX ON t ((b + 1));", "b = -1", false, 5),
        ("CREATE INDEX ON t ((b + 1));", "c = -1", true, 1),
        ("CREATE INDEX ON t (c) WHERE b <> 0;", "b = -1", false, 5),
        ("CREATE INDEX ON t (c) WHERE b <> 0;", "c = -1", true, 2),
        ("CREATE INDEX ON t (c) INCLUDE (b);", "b = -1", false, 5),
        ("CREATE INDEX ON t USING hash (c);", "b = -1", false, 4),
        ("ALTER TABLE t SET (enable_warm = off);", "b = -1", false, 4),
        (COMPRESSED, "b = -1", true, 1),
        (&format!("{COMPRESSED} CREATE INDEX ON t (body);"), "b = -1", false, 5),
    ] {
        let outcome = run_warm(setup, &format!("UPDATE t SET {assignments} WHERE id = 1;"), "-t 1");
        let found = (outcome.relations["t"].n_tup_warm_upd == 1, index_inserts(&outcome));
        assert_eq!(found, (is_warm, entries), "{setup} SET {assignments}");
    }
}

#[test]
fn an_option_of_the_patch_without_the_patch_is_noted() {
    let is_noted = |flags: &str| {
        let notes = run_warm("", "SELECT 1;", &format!("-t 1 {CONVERTING} {flags}")).notes;
        notes.iter().any(|note| note.contains("without feature.warm"))
    };
    assert_eq!([is_noted(""), is_noted("--set feature.warm=off")], [false, true]);
}

/// A row's first, third, fifth.. updates are WARM. If the number of its updates is Poisson with
/// mean λ, that is a share of 1/2 + (1 - e^(-2λ)) / 4λ.
#[test]
fn without_conversion_the_share_falls_to_a_half() {
    for (updates, percent) in [(500, 5.0), (10_000, 1.0)] {
        let script = "\\set id random(1, 500)\nUPDATE t SET b = b + 1 WHERE id = :id;";
        let outcome = run_warm("", script, &format!("-M prepared -t {updates}"));
        let mean = f64::from(updates) / 500.0;
        let share = 0.5 + (1.0 - (-2.0 * mean).exp()) / (4.0 * mean);
        assert_close(outcome.relations["t"].warm_percent, 100.0 * share, percent);
    }
}

#[test]
fn a_converted_chain_takes_another_warm_update_and_leaves_no_entry_behind() {
    let script = "UPDATE t SET b = -b;\nVACUUM t;";
    for release in ["9.6", "18"] {
        let flags = format!("--postgres {release} -t 20");
        let [with, without] =
            [CONVERTING, ""].map(|more| run_warm("", script, &format!("{flags} {more}")));
        assert_eq!(with.relations["t"].warm_percent, 100.0);
        assert_eq!(without.relations["t"].warm_percent, 50.0);
        assert!(with.relations["t_b"].pages <= 8, "10,000 entries would take 28 pages");
    }
}

#[test]
fn autovacuum_converts_only_when_enough_rows_are_warm_chains() {
    let setup =
        "ALTER TABLE t SET (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0);";
    let converts = |rows: u32, more: &str| {
        let setup = format!("{setup} UPDATE t SET b = -b WHERE id <= {rows};");
        let flags = format!("-T 2 --set conf.autovacuum_naptime=1s {CONVERTING} {more}");
        let outcome = run_warm(&setup, "\\sleep 100 ms", &flags);
        assert!(outcome.relations["t"].autovacuum_count > 0);
        outcome.wal.by_type.contains_key("Heap2/WARMCLEAR")
    };
    let skipping = "--set feature.warm_cleanup_index_scale_factor=1";
    assert_eq!([converts(40, ""), converts(60, ""), converts(60, skipping)], [false, true, false]);
}

#[test]
fn with_hints_only_the_first_scan_rechecks() {
    let setup = "UPDATE t SET b = -b; VACUUM t;";
    // The primary key has one entry for each row. The index on b has a stale one and a marked one.
    for column in ["id", "b"] {
        let script = format!(
            "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
             SELECT * FROM t ORDER BY {column};"
        );
        let rechecks = |hints: &str| {
            let flags = format!("-t 10 --set feature.warm_pointer_hints={hints}");
            run_warm(setup, &script, &flags).operations["warm_recheck"]
        };
        assert_eq!([rechecks("on"), rechecks("off")], [500, 5000], "{column}");
    }
}

#[test]
fn a_rollback_to_a_savepoint_leaves_the_whole_chain_marked() {
    let setup = "
        BEGIN; SAVEPOINT s;
        UPDATE t SET plain = 0 WHERE id = 1; UPDATE t SET b = -1 WHERE id = 1;
        ROLLBACK TO s; COMMIT;
        VACUUM t;";
    let script = "
        SELECT 1 / (count(*) = 0)::int FROM t WHERE b = -1;
        UPDATE t SET b = -1 WHERE id = 1;
        SELECT 1 / (count(*) = 1)::int FROM t WHERE b = -1;";
    assert_eq!(run_warm(setup, script, "-t 1").relations["t"].n_tup_warm_upd, 0);
    let converted = run_warm(setup, script, &format!("-t 1 {CONVERTING}"));
    assert_eq!(converted.relations["t"].n_tup_warm_upd, 1);
}

#[test]
fn a_unique_index_frees_the_old_key_and_guards_the_new_one() {
    let setup = format!("{TABLE} UPDATE t SET a = -1 WHERE id = 1;");
    let insert = |a: i32| {
        let script = format!("INSERT INTO t VALUES (0, {a});");
        let line = "--setup setup.sql -f script.sql -n -t 1 --set feature.warm=on";
        try_run(line, &[("setup.sql", &setup), ("script.sql", &script)])
    };
    insert(1).unwrap();
    assert!(insert(-1).unwrap_err().to_string().contains("t_a"));
}

/// Keys come and go and come back, some in updates that are rolled back, and new rows try for
/// the keys that others are giving up in the unique index.
const CHURN: &str = r"
    \set id random_zipfian(1, 500, 1.1)
    \set other random(1, 500)
    \set key random(1, 12)
    \set kind random(1, 6)
    BEGIN;
    UPDATE t SET plain = plain + 1 WHERE id = :other;
    SAVEPOINT half;
    \if :kind <= 2
    UPDATE t SET b = :key WHERE id = :id;
    \elif :kind = 3
    UPDATE t SET b = :key, c = :other % 12 WHERE id = :id;
    \elif :kind = 4
    UPDATE t SET a = -id WHERE id = :id;
    \else
    INSERT INTO t VALUES (1000 + :other, :id, 1, 1) ON CONFLICT DO NOTHING;
    INSERT INTO t SELECT 2000 + :other, a FROM t WHERE id = :id AND a < 0 ON CONFLICT DO NOTHING;
    \endif
    \if :other % 4 = 0
    ROLLBACK TO half;
    \endif
    COMMIT;";

#[test]
fn beside_updates_and_vacuums_every_kind_of_scan_finds_the_same_rows_and_keys_stay_unique() {
    let mut check = "BEGIN ISOLATION LEVEL REPEATABLE READ;\n".to_owned();
    for (value, test) in [
        ("id", "b BETWEEN 3 AND 8"),
        ("b", "b < 7"),
        ("id", "b < 7 AND c < 7"),
        ("id", "b = 2 OR c = 3"),
        ("a", "a < 100"),
    ] {
        for (name, off) in [
            ("heap", ["index", "bitmap"]),
            ("plain", ["seq", "bitmap"]),
            ("bits", ["seq", "index"]),
        ] {
            check += &format!(
                "SET enable_{}scan = off;\nSET enable_{}scan = off;
                 SELECT coalesce(sum({value}), 0) + 1000000 * count(*) AS {name} FROM t WHERE {test} \\gset
                 RESET ALL;\n",
                off[0], off[1]
            );
        }
        check += "SELECT 1 / (:heap = :plain AND :heap = :bits)::int;\n";
    }
    check += "SELECT 1 / (count(DISTINCT a) = count(*))::int FROM t;\nCOMMIT;";
    for (seed, release, more) in [
        (1, "9.6", CONVERTING),
        (2, "14", "--set feature.warm_pointer_hints=off"),
        (3, "18", CONVERTING),
    ] {
        let line = format!(
            "--postgres {release} --setup setup.sql -n -f churn.sql@60 -f check.sql@2 -f vacuum.sql \
             -c 8 -j 2 -t 500 --random-seed {seed} --set conf.deadlock_timeout=5ms \
             --set feature.warm=on --set feature.warm_cleanup_index_scale_factor=0.05 {more}"
        );
        let files = [
            ("setup.sql", TABLE),
            ("churn.sql", CHURN),
            ("check.sql", &check),
            ("vacuum.sql", "VACUUM t;"),
        ];
        let outcome = try_run(&line, &files).unwrap_or_else(|failure| panic!("{line}: {failure}"));
        assert!(outcome.scripts.iter().all(|script| script.transactions > 30), "{line}");
        assert!(outcome.relations["t"].n_tup_warm_upd > 500, "{line}");
        assert_eq!(outcome.wal.by_type.contains_key("Heap2/WARMCLEAR"), more == CONVERTING);
    }
}

#[test]
fn a_join_does_not_pay_for_the_columns_that_only_the_recheck_reads() {
    let script = "SELECT y.plain FROM t x JOIN t y ON y.b = x.plain WHERE x.a = 7 \\gset";
    let [with, without] = ["", "--set feature.warm=off"]
        .map(|flags| run_warm("", script, flags).operations["executor_join_column"]);
    assert!(with == without && with > 0, "{with} against {without}");
}
