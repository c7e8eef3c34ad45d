//! What PostgreSQL and pgbench 18 reject fails here too, and what they take beside it does not.

use crate::{files, try_run};

const SCHEMA: &str = include_str!("mistakes.sql");

/// Whatever is tried runs once, as a script.
fn outcome(protocol: &str, text: &str) -> Result<(), String> {
    let files = files(SCHEMA).with("script.sql", text.replace('⏎', "\n"));
    try_run(&format!("-M {protocol}"), &files).map(drop).map_err(|failure| failure.to_string())
}

#[test]
fn a_mistake_fails_with_a_message_that_names_it() {
    for line in include_str!("mistakes.tsv").lines().filter(|line| !line.starts_with('#')) {
        let [protocol, text, words] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let message = outcome(protocol, text).expect_err(line);
        assert!(message.starts_with("script.sql:") && message.contains(words), "{line}\n{message}");
    }
}

#[test]
fn a_row_that_copy_cannot_take_is_refused_with_the_cause() {
    for (rows, words) in [
        ("7,a\n\n", "rows.csv:2: ERROR: missing data for column \"s\": the line is empty"),
        ("7;a", "has semicolons"),
        ("7,a,", "ends with a delimiter"),
        ("7,a,b", "3 values for 2 columns"),
        ("ID,s\n7,a", "needs HEADER"),
        ("7,too long", "in column \"s\""),
    ] {
        let files =
            files(&format!("{SCHEMA}\\copy t (id, s) from rows.csv csv")).with("rows.csv", rows);
        let message = try_run("", &files).map(drop).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

/// A wrong answer divides by zero.
#[test]
fn what_only_looks_like_a_mistake_runs() {
    for text in [
        "SELECT DISTINCT n FROM t ORDER BY t.n",
        "SELECT DISTINCT (SELECT 1) + n FROM t ORDER BY (SELECT 1) + n",
        "SELECT DISTINCT ON (n, u) id FROM t ORDER BY u, n, id",
        "SELECT DISTINCT ON (n, u) id FROM t ORDER BY n",
        "SELECT * FROM t LEFT JOIN c ON c.t = t.id FOR UPDATE OF t",
        "SELECT * FROM t LEFT JOIN c ON c.t = t.id WHERE c.id = 1 FOR UPDATE",
        "INSERT INTO t (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n RETURNING n",
        "CREATE TABLE public.user (\"desc\" text, value int, time time, key int)",
        "ALTER TABLE t DROP id CASCADE",
        "ALTER TABLE t DROP CONSTRAINT t_pkey CASCADE",
        "CREATE TABLE z (a int PRIMARY KEY REFERENCES z, b int); ALTER TABLE z DROP a",
        "SELECT 1 / (count(*) = 2)::int FROM t NATURAL JOIN c",
        "SELECT 1 / (count(*) = 1)::int FROM t WHERE s LIKE ANY (ARRAY['a%', 'B%'])",
        "SELECT 1 / (count(*) = 2)::int FROM t WHERE s ILIKE ANY (ARRAY['a%', 'B%'])",
        "SELECT 1 / (~5 = -6)::int",
        "SELECT id, id FROM t ORDER BY id",
        "SELECT n, u AS n FROM t GROUP BY n, u",
        "SELECT CASE WHEN true THEN 1 ELSE 1 / 0 END, coalesce(1, 1 / 0)",
        "\\if false⏎SELECT 1 / 0;⏎\\endif",
        "SELECT 'a'⏎'b', 1 || 'a', ARRAY[]::int[], 'a' COLLATE \"C\", '' LIKE '\\'",
        "SELECT 1::double precision, interval '1' day, 2 AS year FROM generate_series(1, 2) day, t",
        "SELECT pg_catalog.abs(public.t.id) FROM t",
        "SELECT generate_series(1, 9000000000000000000) LIMIT 1",
        "CREATE VIEW v AS SELECT 1; ALTER TABLE v OWNER TO postgres; DROP VIEW v",
        "CREATE VIEW v AS SELECT 1; ALTER VIEW v RENAME TO w; DROP VIEW w",
        "CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'; DROP FUNCTION f",
        "DROP VIEW IF EXISTS nope; ALTER TABLE IF EXISTS nope OWNER TO postgres",
        "CREATE EXTENSION own; CREATE INDEX ON t USING own (n)",
        "CREATE INDEX ON t USING bloom (n)",
        "CREATE SCHEMA o; CREATE TABLE o.v (); CREATE VIEW v AS SELECT 1; SET search_path = public, o; DROP VIEW v",
        "ALTER TABLE t ADD z int, ALTER z SET STATISTICS 10",
        "SHOW ALL; SHOW server_version; SHOW TimeZone; SHOW TIME ZONE",
        "BEGIN; SELECT 1; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; COMMIT AND CHAIN; END",
        "\\set a 1.5⏎UPDATE t SET s = :a, n = :a + :a WHERE id = :a OR s = ':a' OR s = :a::text",
    ] {
        assert_eq!(outcome("simple", text), Ok(()), "{text}");
    }
    for text in [
        "\\set a 1⏎SELECT :a::int + :a FROM t WHERE s = :a",
        "\\set a 3000000000⏎SELECT * FROM t WHERE id = :a::bigint OR m = :a",
        "\\startpipeline⏎SELECT 1;⏎\\syncpipeline⏎VACUUM t;⏎\\endpipeline",
    ] {
        assert_eq!(outcome("prepared", text), Ok(()), "{text}");
    }
}

#[test]
fn the_quotes_in_a_variable_are_sql_only_under_the_simple_protocol() {
    for (protocol, length) in [("simple", 4), ("prepared", 7)] {
        let script = format!("SELECT 1 / (length(:a) = {length} AND :b > 1)::int");
        let flags = format!("-M {protocol} -D \"a='it''s'\" -D b=02");
        assert!(try_run(&flags, &files("").with("script.sql", script)).is_ok(), "{protocol}");
    }
}

#[test]
fn a_spelling_is_held_to_the_chosen_release() {
    for (last, next, text) in [("14", "15", "SELECT 1abc"), ("10", "11", "VACUUM ANALYZE VERBOSE")]
    {
        let runs = |release| try_run(&format!("--postgres {release}"), &files(text)).is_ok();
        assert_eq!([last, next].map(runs), [true, false], "{text}");
    }
}

#[test]
fn a_sleep_in_a_set_up_takes_no_time_but_has_its_limits() {
    for (text, words) in [
        ("SET statement_timeout = 1; SELECT pg_sleep(0.05)", "statement timeout"),
        ("SELECT pg_sleep(1e18)", "365 days"),
    ] {
        let message = try_run("", &files(text)).map(drop).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
