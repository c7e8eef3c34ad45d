//! No text may crash the reader.

use super::*;

/// Whether `text` is accepted, when it is read, copied, compared and dropped on a 2 MB stack.
fn is_accepted(text: String) -> bool {
    let read = move || script(&text).is_ok_and(|statements| statements.clone() == statements);
    std::thread::Builder::new().stack_size(2 << 20).spawn(read).unwrap().join().unwrap()
}

#[test]
fn nesting_is_accepted_until_it_is_refused() {
    for (open, close) in [
        ("(", ")"),
        ("(a OR b AND c = d || e + f * ", ")"),
        ("-f(a + ", ")"),
        ("a BETWEEN 1 AND NOT ", ""),
        ("f(", ")"),
        ("NOT ", ""),
        ("- ", ""),
        ("ARRAY[", "]"),
        ("CAST(", " AS int)"),
        ("CASE WHEN a THEN ", " END"),
        ("position(a IN ", ")"),
        ("(SELECT ", ")"),
        ("(SELECT f(f(", ")))"),
        ("a IN (SELECT 1 FROM t JOIN u ON ", ")"),
        ("(WITH w AS (INSERT INTO t SELECT ", ") SELECT 1)"),
        ("* FROM (SELECT ", ") q"),
    ] {
        let nested = |n: usize| format!("SELECT {}1{}", open.repeat(n), close.repeat(n));
        let accepted: Vec<_> = (2..50).chain([20_000]).map(|n| is_accepted(nested(n))).collect();
        assert!(accepted[0] && !accepted[accepted.len() - 1], "{open}");
        for n in [8, 20, 38] {
            assert!(!is_accepted(format!("SELECT {} ,", open.repeat(n))), "{open}");
        }
    }
}

#[test]
fn chains_are_accepted_until_they_are_refused() {
    for (link, accepted) in [
        (" OR a = 1", 1500),
        (" AND a", 1500),
        (" + 1", 300),
        ("::int", 50),
        (" NOTNULL", 50),
        (" UNION ALL SELECT 1, 2", 500),
        (" UNION ALL SELECT 1 UNION SELECT 1", 20),
        (" BETWEEN 1 AND 2", 1),
    ] {
        let chain = |n: usize| format!("SELECT a{}", link.repeat(n));
        assert!(is_accepted(chain(accepted)), "{link}");
        assert!(!is_accepted(chain(20_000)), "{link}");
        for n in [95, 480, 1990, 3990, 7990] {
            assert!(!is_accepted(chain(n) + " + )"), "{link}");
            assert!(!is_accepted(format!("SELECT f(a{}) OVER ()", link.repeat(n))), "{link}");
        }
    }
    for n in [8, 12, 16, 20, 3000] {
        let (open, close) = ("(".repeat(n), ")".repeat(n));
        assert!(!is_accepted(format!("SELECT 1 FROM {open}t JOIN u{close}")));
        assert!(!is_accepted(format!("SELECT 1 FROM t{}", " JOIN t".repeat(n))));
    }
}

#[test]
fn lists_may_be_long() {
    assert!(is_accepted(format!("INSERT INTO t VALUES (0){}", ", (1)".repeat(20_000))));
    assert!(is_accepted(format!("SELECT a IN (0{})", ", 1".repeat(20_000))));
}

#[test]
fn a_statement_that_lacks_some_words_is_read_or_refused_with_a_place() {
    let text = "WITH w AS (SELECT a[1], E'\\n' FROM t FOR KEY SHARE OF t) INSERT INTO t (a) \
                SELECT interval '1' day, -:x::numeric(3, 1) ON CONFLICT (a) WHERE b DO NOTHING; \
                CREATE TABLE t (a int DEFAULT CASE WHEN b THEN 1 END, EXCLUDE USING gist (a WITH &&)); \
                ALTER TABLE t ALTER a ADD GENERATED ALWAYS AS IDENTITY (OWNED BY t.a), OWNER TO x";
    assert_eq!(script(text).unwrap().len(), 3);
    let edges =
        text.match_indices(|it: char| !it.is_alphanumeric()).flat_map(|(at, _)| [at, at + 1]);
    let edges: Vec<usize> = [0].into_iter().chain(edges).chain([text.len()]).collect();
    for (index, from) in edges.iter().enumerate() {
        for to in edges[index..].iter().take(10).chain(edges.last()) {
            let damaged = format!("{}{}", &text[..*from], &text[*to..]);
            assert!(script(&damaged).err().is_none_or(|refusal| refusal.position.is_some()));
        }
    }
}
