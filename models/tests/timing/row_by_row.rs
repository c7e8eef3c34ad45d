//! Statements that work on many rows: loops, delta-encoded WAL, and sorts.

use pgsim_models::Outcome;

use crate::{assert_close, run, try_run};

/// Runs `script` once after `setup`.
fn once(flags: &str, setup: &str, script: &str) -> Outcome {
    let line = format!("--setup setup.sql -f script.sql -n -t 1 --set cache.start=warm {flags}");
    try_run(&line, &[("setup.sql", setup), ("script.sql", script)]).unwrap()
}

/// Ten columns of 80 bytes after an integer, of which `changed` get new values.
fn update(flags: &str, options: &str, changed: &[u32]) -> Outcome {
    let value = |age: &str, column: u32| format!("lpad('', 80, md5('{age}{column}'))");
    let old: Vec<_> = (0..10).map(|it| format!("{} AS f{it}", value("old", it))).collect();
    let new: Vec<_> = changed.iter().map(|it| format!("f{it} = {}", value("new", *it))).collect();
    let setup = format!(
        "CREATE TABLE t WITH (fillfactor = 40{options}) AS SELECT id, {}
         FROM generate_series(1, 900) id; VACUUM t;",
        old.join(", ")
    );
    let flags = format!("--postgres 9.6 --set conf.full_page_writes=off {flags}");
    once(&flags, &setup, &format!("UPDATE t SET {};", new.join(", ")))
}

fn sort(flags: &str, columns: u32, rows: u32, rest: &str) -> Outcome {
    let fields: Vec<_> = (0..columns).map(|it| format!("(n * 7 % 100)::bigint AS c{it}")).collect();
    let setup = format!(
        "CREATE TABLE t AS SELECT {} FROM generate_series(1, {rows}) n; VACUUM FREEZE t;",
        fields.join(", ")
    );
    once(flags, &setup, &format!("SELECT * FROM t ORDER BY {rest};"))
}

#[test]
fn only_the_first_row_of_a_statement_finds_the_code_cold() {
    let bulk = update("", "", &[0]).operations;
    assert_eq!((bulk["heap_update"], bulk["heap_update_looped"]), (1, 899));
    let single = run("-t 50").operations;
    assert_eq!((single["heap_update"], single["heap_update_looped"]), (150, 0));
}

#[test]
fn a_long_index_scan_fetches_and_locks_at_the_prices_of_a_loop() {
    let counts = |rows: u32| {
        let setup = "CREATE TABLE t AS SELECT n, n AS m FROM generate_series(1, 90000) n;
                     CREATE INDEX ON t (n); VACUUM ANALYZE t;";
        once("", setup, &format!("SELECT m FROM t WHERE n BETWEEN 1 AND {rows};")).operations
    };
    let (short, long) = (counts(2), counts(500));
    assert_eq!(
        (short["heap_fetch"], short["heap_fetch_looped"], short["lwlock_looped"]),
        (2, 0, 0)
    );
    assert_eq!(long["heap_fetch"] + long["heap_fetch_looped"], 500);
    assert!(long["heap_fetch"] < 10 && long["lwlock_looped"] > 400, "{long:?}");
}

#[test]
fn only_groups_pay_for_hashing() {
    let rows = |groups| {
        let setup = "CREATE TABLE t AS SELECT n % 5 AS n FROM generate_series(1, 100) n;";
        let counts = once("", setup, &format!("SELECT count(*) FROM t {groups};")).operations;
        (counts["aggregate_row"], counts["hash_row"])
    };
    assert_eq!(["", "GROUP BY n"].map(rows), [(100, 0), (100, 100)]);
}

#[test]
fn only_a_scan_with_a_condition_pays_for_a_comparison() {
    let rows = |condition| {
        let setup = "CREATE TABLE t AS SELECT n FROM generate_series(1, 100) n;";
        let counts = once("", setup, &format!("SELECT * FROM t {condition};")).operations;
        (counts["scan_tuple_plain"], counts["scan_tuple"])
    };
    assert_eq!(["", "WHERE n = 1", "WHERE n > 1"].map(rows), [(100, 0), (0, 100), (0, 100)]);
}

#[test]
fn a_long_row_pays_for_being_copied_onto_its_page() {
    let copying = |length: u32| {
        let script = format!(
            "INSERT INTO t SELECT repeat('x', {length}) FROM generate_series(1, 100);
             UPDATE t SET body = body;"
        );
        once("", "CREATE TABLE t (body text);", &script).operations["tuple_kilobyte"]
    };
    assert_eq!([50, 1200].map(copying), [0, 200]);
}

#[test]
fn pgrb_finds_what_lies_between_two_changed_columns() {
    let bytes = |delta| update(&format!("--set feature.wal_delta={delta}"), "", &[0, 9]).wal.bytes;
    assert_close(bytes("prefix_suffix") as f64, bytes("none") as f64, 1.0);
    assert!(bytes("pgrb") < bytes("none") / 3);
}

#[test]
fn a_table_that_opts_out_neither_saves_nor_pays() {
    let none = update("--set feature.wal_delta=none", "", &[4]);
    let opted_out = update("--set feature.wal_delta=pgrb", ", wal_delta = off", &[4]);
    assert_eq!((opted_out.wal.bytes, opted_out.seconds), (none.wal.bytes, none.seconds));
}

#[test]
fn an_update_that_logs_the_page_image_is_not_encoded() {
    let entries = |images| {
        let flags = format!("--set feature.wal_delta=pgrb --set conf.full_page_writes={images}");
        update(&flags, "", &[4]).operations["delta_history"]
    };
    // A page has three rows.
    assert_eq!(3 * entries("on"), 2 * entries("off"));
}

#[test]
fn rounding_costs_an_allocset_most_just_past_a_power_of_two() {
    let gain = |columns| {
        let tps = |kind| {
            let flags = format!("--postgres 15 --set feature.sort_allocator={kind}");
            sort(&flags, columns, 10_000, "c0 OFFSET 10000").tps
        };
        tps("generation") / tps("aset")
    };
    // Tuples of 64 and of 72 bytes.
    assert!(gain(6) < 1.02 && gain(7) > 1.1, "{} and {}", gain(6), gain(7));
}

#[test]
fn a_sort_stalls_more_once_it_outgrows_the_cache() {
    let stalls = |l3| {
        let sorted = sort(&format!("--set hardware.l3={l3}"), 8, 10_000, "c0");
        sorted.cpu["memory_stall"]
    };
    assert!(stalls("300kB") > 1.2 * stalls("32MB"));
}

/// With caches too small to matter, every tuple that is fetched comes from DRAM.
#[test]
fn each_sorted_tuple_is_a_miss_and_the_array_is_prefetched() {
    let stalls = |columns, dram| {
        let flags = format!(
            "--set hardware.l1d=4kB --set hardware.l2=4kB --set hardware.l3=4kB
             --set hardware.stream_overlap=64 --set hardware.miss_overlap=2
             --set hardware.dram_latency={dram} --set hardware.remote_dram_latency={dram}"
        );
        sort(&flags, columns, 10_000, "c0 OFFSET 10000").cpu["memory_stall"]
    };
    let misses_a_row = |columns| (stalls(columns, "200ns") - stalls(columns, "100ns")) / 1e-3;
    // Bare values lie in the array, and the scan's pages stream in, so few misses are left.
    assert!(misses_a_row(1) < 0.05, "{}", misses_a_row(1));
    assert_close(misses_a_row(2) - misses_a_row(1), 1.0 / 2.0, 5.0);
}

#[test]
fn comparisons_follow_the_keys() {
    let counts = |flags, keys| sort(flags, 2, 1000, keys).operations;
    // The real server's count for these keys, from `count_comparisons.py`.
    let expected = 6659;
    for (release, kind) in [("14", "sort_compare"), ("15", "sort_compare_inline")] {
        let counts = sort(&format!("--postgres {release}"), 2, 1000, "c0").operations;
        assert_eq!(counts[kind] + counts[&format!("{kind}_foreseen")], expected);
    }
    assert_eq!(counts("", "c0")["sort_tie"], 0);
    // All but one of a value's ten rows meet an equal at least once.
    assert!((900..1800).contains(&counts("", "c0, c1")["sort_tie"]));
}

#[test]
fn a_join_pays_for_each_table_and_each_column_that_it_passes_on() {
    let setup = "CREATE TABLE t AS SELECT n a, n b, n c FROM generate_series(1, 9) n;";
    let script = "SELECT * FROM t x JOIN t y ON y.a = x.b JOIN t z ON z.a = y.b;";
    let counts = once("", setup, script).operations;
    let kinds = ["select", "join", "join_column", "result_column"];
    assert_eq!(kinds.map(|kind| counts[&format!("executor_{kind}")]), [1, 2, 6 + 9, 8]);
}
