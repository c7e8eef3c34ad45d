//! TOAST and `wal_compression` in whole runs. Every expected figure is PostgreSQL 18's.

use pgsim_models::{Failure, Outcome, Scenario, simulate};
use pgsim_workload::{MemoryFiles, Workload, split_words};

const THREE_CHUNKS_A_ROW: &str = "
    CREATE TABLE t (id int PRIMARY KEY, n int, body text STORAGE EXTERNAL);
    INSERT INTO t SELECT n, 0, repeat('x', 5000) FROM generate_series(1, 10) n;";

fn try_run(flags: &str, setup: &str, script: &str) -> Result<Outcome, Failure> {
    let files = MemoryFiles::new().with("setup.sql", setup).with("script.sql", script);
    let words = split_words(&format!("--setup setup.sql -n -f script.sql {flags}"))?;
    simulate(&Scenario::new(&Workload::read(&words, &files)?, &[])?, &mut |_| {})
}

#[track_caller]
fn run(flags: &str, setup: &str, script: &str) -> Outcome {
    try_run(flags, setup, script).unwrap()
}

fn pages<const N: usize>(setup: &str, names: [&str; N]) -> [u64; N] {
    let outcome = run("-t 1", setup, "SELECT 1");
    names.map(|name| outcome.relations[name].pages)
}

/// Column `a` is too random for pglz, and `b` is not.
#[test]
fn each_storage_mode_fills_the_pages_that_the_server_does() {
    let load = "INSERT INTO t SELECT
        (SELECT string_agg(md5(n || '.' || k), '') FROM generate_series(1, 20 + n % 150) k),
        (SELECT string_agg('line ' || k * n, ' ') FROM generate_series(1, 100 + 3 * n) k)
        FROM generate_series(1, 400) n";
    for (definition, real) in [
        ("(a text, b text)", [36, 312, 6]),
        ("(a text, b text COMPRESSION lz4)", [34, 342, 7]),
        ("(a text STORAGE MAIN, b text)", [160, 191, 5]),
        ("(a text, b text STORAGE EXTERNAL)", [25, 552, 9]),
        ("(a text, b text STORAGE MAIN)", [231, 153, 4]),
        ("(a text, b text) WITH (toast_tuple_target = 128)", [6, 347, 7]),
        ("(a text, b text) WITH (toast_tuple_target = 8000)", [314, 87, 2]),
    ] {
        let setup = format!("CREATE TABLE t {definition}; {load}");
        assert_eq!(pages(&setup, ["t", "pg_toast_t", "pg_toast_t_index"]), real, "{definition}");
    }
}

#[test]
fn an_index_compresses_a_key_that_would_be_too_wide() {
    let setup = "CREATE TABLE t (a text); CREATE INDEX i ON t (a);
        INSERT INTO t SELECT lpad(n::text, 4, '0') || repeat('ab', 2000) FROM generate_series(1, 2000) n";
    assert_eq!(pages(setup, ["t", "i"]), [23, 23]);
}

/// The figures are the TOAST table's `n_tup_ins`, `n_tup_del` and `idx_scan` for one execution.
#[test]
fn chunks_are_written_and_read_only_when_the_server_would() {
    let upsert = "INSERT INTO t VALUES (1, 0, repeat('x', 5000))
        ON CONFLICT (id) DO UPDATE SET body = excluded.body";
    let copy = "INSERT INTO t SELECT 11, n, body FROM t WHERE id = 1; DELETE FROM t WHERE id = 11";
    for (script, real) in [
        ("UPDATE t SET n = n + 1 WHERE id = 1", [0, 0, 0]),
        ("UPDATE t SET body = CASE WHEN n < 0 THEN 'gone' ELSE body END WHERE id = 1", [0, 0, 0]),
        ("UPDATE t SET body = repeat('x', 5000) WHERE id = 1", [3, 3, 2]),
        ("UPDATE t SET body = body || '' WHERE id = 1", [3, 3, 3]),
        (upsert, [3, 3, 2]),
        (copy, [3, 3, 3]),
        ("SELECT id, octet_length(body) FROM t WHERE body IS NOT NULL", [0, 0, 0]),
        ("SELECT count(body) FROM t", [0, 0, 0]),
        ("SELECT body FROM t ORDER BY n, id LIMIT 2", [0, 0, 2]),
        ("SELECT id FROM t WHERE body LIKE '%y%'", [0, 0, 10]),
        ("SELECT sum(length(body)) FROM t", [0, 0, 10]),
        ("EXPLAIN ANALYZE SELECT body FROM t", [0, 0, 0]),
    ] {
        let relations = run("-t 5", THREE_CHUNKS_A_ROW, &script.replace("; ", ";\n")).relations;
        let (chunks, index) = (&relations["pg_toast_t"], &relations["pg_toast_t_index"]);
        let counts = [chunks.n_tup_ins, chunks.n_tup_del, index.idx_scan];
        assert_eq!(counts, real.map(|once| 5 * once), "{script}");
    }
}

#[test]
fn every_row_keeps_its_chunks_under_contention_and_rollbacks() {
    let script = "\\set id random(1, 10)\n\\set undo random(0, 3)\nBEGIN;
        UPDATE t SET body = repeat(:id::text, 5000 / length(:id::text)) WHERE id = :id;
        \\if :undo = 0\nROLLBACK;\n\\else\nCOMMIT;\n\\endif\nSELECT body FROM t WHERE id = :id;";
    let outcome = run("-c 8 -j 2 -t 100", THREE_CHUNKS_A_ROW, script);
    let chunks = &outcome.relations["pg_toast_t"];
    assert_eq!((outcome.transactions, chunks.n_tup_ins, chunks.n_tup_del), (800, 2400, 2400));
}

#[test]
fn autovacuum_keeps_a_toast_table_small_unless_its_option_forbids() {
    let chunks = |options: &str| {
        let setup = format!("{THREE_CHUNKS_A_ROW} {options}");
        let script = "\\set id random(1, 10)\nUPDATE t SET body = repeat('y', 5000) WHERE id = :id";
        let mut outcome = run("-R 100 -T 20 --set conf.autovacuum_naptime=1s", &setup, script);
        outcome.relations.remove("pg_toast_t").unwrap()
    };
    let (kept, left) = (chunks(""), chunks("ALTER TABLE t SET (toast.autovacuum_enabled = off);"));
    assert!(kept.autovacuum_count > 10 && left.autovacuum_count == 0);
    assert!(5 * kept.pages < left.pages, "{} and {} pages", kept.pages, left.pages);
}

#[test]
fn chunks_go_with_their_table() {
    let after = |command: &str| {
        let outcome = run("-t 1", &format!("{THREE_CHUNKS_A_ROW} {command}"), "SELECT 1");
        outcome.relations.get("pg_toast_t").map(|chunks| chunks.pages)
    };
    assert_eq!(after("DELETE FROM t WHERE id > 1; VACUUM FULL t"), Some(1));
    assert_eq!(after("DELETE FROM t; VACUUM t"), Some(0));
    assert_eq!(after("DELETE FROM t; VACUUM (PROCESS_TOAST false) t"), after(""));
    assert_eq!((after("TRUNCATE t"), after("DROP TABLE t")), (None, None));
}

#[test]
fn what_cannot_be_stored_is_refused() {
    let plain = "CREATE TABLE t (a text STORAGE PLAIN); INSERT INTO t VALUES (repeat('x', 9000))";
    for (flags, setup, reason) in [
        ("", plain, "row is too big: size 9028"),
        ("", "CREATE TABLE t (a int STORAGE MAIN)", "storage PLAIN"),
        ("", "CREATE TABLE t (a int COMPRESSION lz4)", "cannot be compressed"),
        ("", "CREATE TABLE t (a text COMPRESSION gzip)", "gzip"),
        ("--postgres 13", "CREATE TABLE t (a text COMPRESSION lz4)", "no choice of compression"),
    ] {
        let failure = try_run(&format!("-t 1 {flags}"), setup, "SELECT 1").unwrap_err().to_string();
        assert!(failure.contains(reason), "{failure}");
    }
}

/// Locking rows logs an image of each of 561 pages, of which the later ones are sampled.
#[test]
fn compressed_images_are_within_3_percent_of_the_servers() {
    let setup = "CREATE TABLE t (id int, token uuid, email text);
        INSERT INTO t SELECT n, md5(n::text)::uuid, 'person' || n || '@example.org'
        FROM generate_series(1, 60000) n;
        VACUUM t";
    for (method, real) in [("pglz", 2_236_564.0), ("lz4", 2_284_088.0), ("zstd", 1_750_953.0)] {
        let flags = format!("-t 1 --set conf.wal_compression={method}");
        let wal = run(&flags, setup, "SELECT id FROM t WHERE id % 50 = 0 FOR UPDATE").wal;
        assert!((wal.bytes as f64 / real - 1.0).abs() < 0.03, "{method}: {} bytes", wal.bytes);
    }
}
