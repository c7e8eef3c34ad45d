//! Nothing in a set-up is dropped silently.

use pgsim_models::Failure;

use crate::{files, run, try_run};

const TABLES: &str = "CREATE TABLE t (a int, b int, PRIMARY KEY (a, b));";

#[test]
fn a_clause_without_effect_is_noted() {
    let noted = [
        ("CREATE TABLE u (a int) TABLESPACE fast", "TABLESPACE"),
        ("CREATE TABLE u (a int UNIQUE USING INDEX TABLESPACE fast)", "TABLESPACE"),
        ("CREATE TABLE u (a int UNIQUE DEFERRABLE)", "DEFERRABLE"),
        ("CREATE TABLE u (a int, b int, FOREIGN KEY (a, b) REFERENCES t MATCH FULL)", "MATCH FULL"),
        ("CREATE TABLE u () INHERITS (t)", "INHERITS"),
        ("CREATE TABLE u (a text CHECK (is_tidy(a)))", "is_tidy"),
        ("CREATE INDEX ON t (tidy(a))", "tidy"),
        ("CREATE INDEX ON t (no_columns())", "no_columns"),
        ("CREATE INDEX ON t (a int4_ops)", "int4_ops"),
        ("CREATE INDEX CONCURRENTLY ON t (b)", "CONCURRENTLY"),
        ("REINDEX TABLE CONCURRENTLY t", "CONCURRENTLY"),
        ("VACUUM (SKIP_LOCKED) t", "SKIP_LOCKED"),
        ("VACUUM (PARALLEL 4) t", "PARALLEL"),
        ("ANALYZE (BUFFER_USAGE_LIMIT '1MB') t", "BUFFER_USAGE_LIMIT"),
        ("ANALYZE t (a)", "columns"),
        ("ALTER SYSTEM SET work_mem = '1MB'", "pg_reload_conf"),
        ("ALTER SYSTEM SET shared_buffers = '1GB'", "restart"),
        ("BEGIN", "rolled back"),
    ];
    assert_eq!(run("", &files(TABLES)).0.notes, [""; 0]);
    for (statement, word) in noted {
        let notes = run("", &files(&format!("{TABLES} {statement}"))).0.notes;
        assert!(notes.iter().any(|note| note.contains(word)), "{statement}: {notes:?}");
    }
}

#[test]
fn what_cannot_be_modelled_is_refused_at_its_line() {
    let refused = [
        ("CREATE TABLE u (a text DEFAULT tidy()); INSERT INTO u DEFAULT VALUES", "tidy"),
        ("BEGIN; DROP TABLE t; ROLLBACK", "rolling back"),
        ("CREATE TABLE u (a int REFERENCES t ON DELETE SET NULL (a))", "some of"),
        ("DO $$ BEGIN END $$", "DO"),
    ];
    for (statement, word) in refused {
        let Err(Failure::Refused(refusal)) = try_run("", &files(&format!("{TABLES}\n{statement}")))
        else {
            panic!("{statement} was not refused");
        };
        assert!(refusal.message.contains(word), "{refusal}");
        assert_eq!(refusal.position.unwrap().line, 2);
    }
}

#[test]
fn only_settings_for_later_sessions_reach_the_run() {
    let images = |statement: &str| {
        let setup = format!("{TABLES} INSERT INTO t VALUES (0, 0); {statement}");
        run("", &files(&setup).with("script.sql", "INSERT INTO t VALUES (1, 1);")).0.wal.fpi
    };
    assert!(images("ALTER SYSTEM SET full_page_writes = off;") > 0);
    assert_eq!(images("ALTER SYSTEM SET full_page_writes = off; SELECT pg_reload_conf();"), 0);

    let work_mem = |statement: &str| run("", &files(statement)).1.settings.bytes("work_mem");
    assert_eq!(work_mem("SET work_mem = '1MB'"), Some(4 << 20));
    assert_eq!(work_mem("ALTER DATABASE any_name SET work_mem = '1MB'"), Some(1 << 20));
}
