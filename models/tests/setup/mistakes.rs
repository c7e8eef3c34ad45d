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
    ] {
        assert_eq!(outcome("simple", text), Ok(()), "{text}");
    }
}
