use super::*;

#[test]
fn synonyms_are_read_alike() {
    assert_alike(
        statement,
        "END WORK <=> COMMIT AND NO CHAIN
         ABORT <=> ROLLBACK TRANSACTION
         BEGIN ISOLATION LEVEL READ UNCOMMITTED <=> START TRANSACTION ISOLATION LEVEL READ COMMITTED
         ROLLBACK WORK TO SAVEPOINT S <=> ROLLBACK TO s
         RELEASE SAVEPOINT s <=> RELEASE s
         SET SESSION Work_Mem TO DEFAULT <=> RESET work_mem
         SET TIME ZONE 'UTC' <=> SET timezone = 'UTC'
         LOCK t <=> LOCK TABLE t IN ACCESS EXCLUSIVE MODE
         VACUUM FULL FREEZE ANALYZE t (a) <=> VACUUM (ANALYZE, FREEZE true, FULL 1, VERBOSE) t
         VACUUM (FULL off, INDEX_CLEANUP auto) <=> VACUUM
         ANALYSE VERBOSE t <=> ANALYZE t
         CLUSTER i ON t <=> CLUSTER t USING i
         REINDEX (VERBOSE) TABLE CONCURRENTLY t <=> REINDEX TABLE t
         TRUNCATE TABLE a, b CONTINUE IDENTITY RESTRICT <=> TRUNCATE a, b
         COPY t FROM stdin CSV HEADER DELIMITER AS '|' <=> COPY t FROM STDIN WITH (FORMAT csv, HEADER, DELIMITER '|')",
    );
}

#[test]
fn a_bare_vacuum_analyze_covers_every_table() {
    let vacuum = read!("VACUUM ANALYZE", StatementKind::Vacuum(vacuum) => vacuum);
    assert!(vacuum.analyze && vacuum.tables.is_empty() && !vacuum.full && !vacuum.freeze);
}

#[test]
fn a_transaction_keeps_its_mode() {
    let mode = TransactionMode { isolation: Some(Isolation::Serializable), read_only: Some(true) };
    for (start, expected) in [
        ("BEGIN", Transaction::Begin(mode)),
        ("SET TRANSACTION", Transaction::SetMode(mode)),
        ("SET SESSION CHARACTERISTICS AS TRANSACTION", Transaction::SetSessionMode(mode)),
    ] {
        let read =
            statement(&format!("{start} ISOLATION LEVEL SERIALIZABLE, READ ONLY DEFERRABLE"));
        assert_eq!(read, StatementKind::Transaction(expected));
    }
}

#[test]
fn a_setting_keeps_its_scope_and_text() {
    for (text, scope, name, value) in [
        ("SET LOCAL work_mem = '64MB'", SetScope::Local, "work_mem", "64MB"),
        ("SET search_path TO \"A\", B", SetScope::Session, "search_path", "\"A\", b"),
        ("SET app.user_id = :id", SetScope::Session, "app.user_id", ":id"),
        ("ALTER SYSTEM SET wal_buffers = -1", SetScope::System, "wal_buffers", "-1"),
        ("ALTER DATABASE d SET jit TO OFF", SetScope::NewSessions, "jit", "off"),
    ] {
        let expected = StatementKind::Set { scope, name: name.into(), value: Some(value.into()) };
        assert_eq!(statement(text), expected);
    }
}

#[test]
fn statements_without_effect_say_what_they_were() {
    let table = "GRANT SELECT ON t TO PUBLIC <=> GRANT
                 COMMENT ON TABLE t IS 'a; b' <=> COMMENT
                 CREATE EXTENSION IF NOT EXISTS \"uuid-ossp\" <=> CREATE EXTENSION
                 ALTER TABLE t OWNER TO me <=> ALTER TABLE OWNER TO
                 ALTER SEQUENCE s OWNER TO me <=> ALTER SEQUENCE OWNER TO
                 ALTER FUNCTION f(int) OWNER TO me <=> ALTER FUNCTION
                 DROP VIEW IF EXISTS v <=> DROP VIEW";
    for (text, what) in pairs(table) {
        assert_eq!(statement(text), StatementKind::NoEffect { what: what.into() });
    }
}

#[test]
fn functions_views_and_triggers_are_named_but_not_read() {
    let function = || Unmodelled::Function(Name::bare("f"));
    let trigger = Unmodelled::Trigger { name: "g".into(), table: Name::bare("t") };
    for (text, expected) in [
        ("CREATE OR REPLACE FUNCTION f() RETURNS int AS $$ BEGIN; END; $$", function()),
        ("CREATE PROCEDURE f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END;", function()),
        ("CREATE MATERIALIZED VIEW v AS SELECT 1", Unmodelled::View(Name::bare("v"))),
        ("CREATE TRIGGER g AFTER UPDATE OF a ON t EXECUTE FUNCTION f()", trigger),
    ] {
        assert_eq!(statement(text), StatementKind::Unmodelled(expected));
    }
}

#[test]
fn each_statement_has_the_line_of_its_first_word() {
    let text = "\u{feff}-- a;\r\nBEGIN;;\r\n/* b\n */ SELECT '\n';\n\n\tEND";
    let lines: Vec<_> = script(text).unwrap().iter().map(|it| it.position.line).collect();
    assert_eq!(lines, [2, 4, 7]);
}

#[test]
fn a_syntax_error_has_the_line_of_the_word_at_fault() {
    for (text, line, word) in [
        ("BEGIN;\nSELECT a\nFROM t\nWHERE a = = 1", 4, "\"=\""),
        ("CREATE TABLE t (\na int,\nb int PRIMRY KEY)", 3, "PRIMRY"),
        ("SELECT 1\nFROM t u\nv", 3, "\"v\""),
        ("SELECT 1,\n'open;\n", 2, "never ends"),
    ] {
        let refusal = script(text).unwrap_err();
        assert_eq!(refusal.position.unwrap().line, line, "{text}");
        assert!(refusal.message.contains(word), "{}", refusal.message);
    }
}

#[test]
fn what_is_not_modelled_is_refused_by_name() {
    let table = "DO $$ BEGIN END $$ <=> DO
                 CALL p() <=> CALL
                 MERGE INTO t USING u ON true <=> MERGE
                 ALTER SCHEMA a RENAME TO b <=> ALTER SCHEMA
                 COMMIT PREPARED 'x' <=> COMMIT PREPARED
                 WITH RECURSIVE r AS (SELECT 1) SELECT 1 <=> RECURSIVE
                 SELECT rank() OVER (ORDER BY a) FROM t <=> OVER
                 SELECT 1 EXCEPT SELECT 2 <=> EXCEPT
                 SELECT * FROM t TABLESAMPLE SYSTEM (1) <=> TABLESAMPLE
                 SELECT * FROM part_:n <=> :n
                 SELECT $1 <=> $1
                 DELETE FROM t LIMIT 1 <=> LIMIT
                 VALUES (1), (1, 2) <=> length
                 COPY t FROM PROGRAM 'true' <=> program
                 COPY t TO stdout <=> TO
                 VACUUM (FREZE) <=> freze
                 CREATE TABLE t (a varchar(0)) <=> varchar(0)
                 CREATE TABLE t () USING columnar <=> access method";
    for (text, word) in pairs(table) {
        let refusal = script(text).expect_err(text);
        assert!(refusal.message.contains(word), "{text}: {refusal}");
        assert!(refusal.remedy.contains("-- pgsim: cpu=200us"));
        assert_eq!(refusal.position, Some(start()));
    }
    assert!(!parse("CALL p()", &start(), Placeholders::None).unwrap_err().remedy.contains("cpu="));
}
