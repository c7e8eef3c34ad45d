//! Large loads: what stays a recipe, what shows progress, and what is refused before it begins.

use pgsim_models::postgres::database::Contents;
use pgsim_models::{Failure, Start};

use crate::{files, scenario, try_run};

/// The phases of a set-up that go over rows one by one, each with how far it has got.
fn slow_phases(setup: &str) -> Vec<(&'static str, f64)> {
    let mut reports = Vec::new();
    let mut watch =
        |progress: pgsim_models::Progress| reports.push((progress.phase, progress.fraction));
    Start::prepare(&scenario("", &files(setup)).unwrap(), &mut watch).unwrap();
    reports.split_off(1)
}

#[test]
fn a_row_that_joins_a_large_load_of_no_columns_can_be_updated() {
    let setup = "
        CREATE TABLE t ();
        INSERT INTO t SELECT FROM generate_series(1, 250000);
        ALTER TABLE t ADD c int;
        INSERT INTO t VALUES (1);";
    let script = "UPDATE t SET c = c + 1 WHERE c = 1;";
    let (outcome, _) = crate::run("", &files(setup).with("script.sql", script));
    assert_eq!(outcome.relations["t"].n_tup_upd, 1);
}

#[test]
fn a_hundred_million_rows_are_neither_stored_nor_evaluated() {
    let setup = "
        CREATE TABLE owners (id int PRIMARY KEY);
        INSERT INTO owners SELECT generate_series(1, 10000);
        CREATE TABLE t (
            id bigserial PRIMARY KEY, owner int NOT NULL REFERENCES owners, at timestamptz,
            amount numeric(12, 2) CHECK (amount >= 0), state text CHECK (state IN ('new', 'old')),
            token uuid DEFAULT gen_random_uuid(), body char(36));
        INSERT INTO t (owner, at, amount, state, body)
        SELECT 1 + g % 10000, now() + g * interval '1 second', random() * 1000,
               CASE WHEN random() < 0.1 THEN 'new' ELSE 'old' END, md5(g::text)
        FROM generate_series(1, 100000000) g;
        CREATE INDEX ON t (at);
        VACUUM ANALYZE t;";
    assert_eq!(slow_phases(setup), []);
    let script = "SELECT 1 / (owner = 7655)::int FROM t WHERE id = 98767654;";
    let (outcome, database) =
        crate::run("--set engine.memory=100MB", &files(setup).with("script.sql", script));
    // A row is 112 bytes and a line pointer, so 70 fit on a page.
    assert_eq!(outcome.relations["t"].pages_before, 100_000_000_u64.div_ceil(70));
    for relation in &database.relations {
        match &relation.contents {
            Contents::Heap(heap) => assert_eq!(heap.stored_rows(), 0),
            Contents::BTree(tree) => assert_eq!(tree.stored_pages(), 0),
            _ => {}
        }
    }
}

/// PostgreSQL 18 leaves 79,230 pages.
#[test]
fn a_long_load_of_uneven_rows_is_packed_from_a_sample() {
    let setup = "
        CREATE TABLE t (id int PRIMARY KEY, a bigint, body text);
        INSERT INTO t SELECT g, nullif(g % 7, 0), repeat('x', g % 1000 * 37 % 150) || g
        FROM generate_series(1, 5000000) g;
        DELETE FROM t WHERE id BETWEEN 65000 AND 66000;
        VACUUM t;";
    let script = "SELECT 1 / (count(*) = 2000 AND sum(id) = 131000000)::int
                  FROM t WHERE id BETWEEN 64000 AND 67000;
                  SELECT 1 / (length(body) = 7 + 63)::int FROM t WHERE id = 4999999;";
    let (outcome, database) = crate::run("", &files(setup).with("script.sql", script));
    assert!(outcome.relations["t"].pages_before.abs_diff(79_230) < 79_230 / 500);
    assert!(outcome.notes.iter().any(|note| note.contains("sample")));
    database.relations[0].heap().check().unwrap();
}

#[test]
fn work_that_goes_row_by_row_shows_its_progress() {
    let table = "CREATE TABLE t AS SELECT g FROM generate_series(1, 20000) g;";
    let phases = [
        ("INSERT INTO t SELECT generate_series(1, 20000)", "writing rows"),
        ("INSERT INTO t SELECT a.g FROM t a, (VALUES (1)) b", "writing rows"),
        ("UPDATE t SET g = 0", "writing rows"),
        ("CREATE TABLE u AS SELECT repeat('x', g % 99) FROM t", "measuring a load's rows"),
        ("CREATE TABLE u (a int UNIQUE); INSERT INTO u SELECT -g FROM t", "filling an index"),
    ];
    for (statement, phase) in phases {
        let reports = slow_phases(&format!("{table} {statement}"));
        assert!(
            reports.len() >= 4 && reports.iter().all(|report| report.0 == phase),
            "{reports:?}"
        );
        assert!(reports.is_sorted_by(|a, b| a.1 < b.1) && reports[3].1 > 0.8, "{reports:?}");
    }
}

#[test]
fn what_would_not_fit_in_memory_is_refused_with_an_estimate() {
    let table = "CREATE TABLE t AS SELECT g, md5(g::text) FROM generate_series(1, 200000000) g;";
    let statements = [
        "CREATE INDEX ON t (md5)",
        "UPDATE t SET g = 0 WHERE g % 2 = 0",
        "DELETE FROM t",
        "INSERT INTO t SELECT * FROM t",
        "CREATE TABLE u (id uuid PRIMARY KEY); INSERT INTO u SELECT md5::uuid FROM t",
        "CREATE TABLE u AS SELECT a.g FROM t a, t b",
        "CREATE TABLE u AS SELECT g FROM t ORDER BY md5",
    ];
    for statement in statements {
        let Err(Failure::Refused(refusal)) = try_run("", &files(&format!("{table}\n{statement}")))
        else {
            panic!("{statement} was not refused");
        };
        assert!(refusal.message.contains("GB of memory"), "{statement}: {refusal}");
        assert!(refusal.remedy.contains("--set engine.memory="), "{refusal}");
        assert_eq!(refusal.position.unwrap().line, 2);
    }
}
