use super::*;

fn insert(text: &str) -> Insert {
    read!(text, StatementKind::Dml(Dml::Insert(insert)) => *insert)
}

#[test]
fn output_columns_are_named_as_postgresql_names_them() {
    let text = "SELECT t.a, count(*), a::int, 1::bigint, 1 + 1, CASE WHEN a THEN 1 END, \
                current_date, (SELECT max(a) FROM t), date '2025-01-01', trim(a), 1 \"X\" FROM t";
    let names = select(text).items.into_iter().map(|item| match item {
        SelectItem::Expr { name, .. } => name,
        SelectItem::Wildcard(_) => panic!(),
    });
    let expected = "a count a int8 ?column? case current_date max date btrim X";
    assert_eq!(names.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn different_spellings_of_a_statement_are_read_alike() {
    assert_alike(
        statement,
        "SELECT a FROM t OFFSET 2 ROWS FETCH FIRST 3 ROWS ONLY <=> SELECT a FROM t LIMIT 3 OFFSET 2
         SELECT a FROM t FETCH NEXT ROW ONLY <=> (SELECT a FROM t) LIMIT 1
         SELECT a FROM t FETCH FIRST :n ROWS ONLY <=> SELECT a FROM t LIMIT :n
         SELECT a FROM t LIMIT ALL <=> SELECT ALL a AS a FROM ONLY t AS t
         SELECT a FROM t FOR UPDATE LIMIT 1 <=> SELECT a FROM t LIMIT 1 FOR UPDATE
         SELECT a FROM t ORDER BY a DESC <=> SELECT a FROM t ORDER BY a DESC NULLS FIRST
         SELECT * FROM t CROSS JOIN u <=> SELECT * FROM t, u
         SELECT * FROM ((t JOIN u ON a) JOIN v ON b) <=> SELECT * FROM t JOIN u ON a JOIN v ON b
         INSERT INTO t SELECT 1 ON CONFLICT DO NOTHING <=> INSERT INTO t (SELECT 1) ON CONFLICT DO NOTHING
         TABLE t <=> SELECT * FROM t
         UPDATE ONLY t SET (a, b) = (1, DEFAULT) <=> UPDATE t SET a = 1, b = DEFAULT
         DELETE FROM ONLY t x <=> DELETE FROM t AS x
         SELECT 1 INTO TEMP TABLE t <=> CREATE TEMPORARY TABLE t AS SELECT 1 WITH DATA
         EXPLAIN (ANALYZE, FORMAT json) SELECT 1 <=> EXPLAIN ANALYSE VERBOSE SELECT 1
         EXPLAIN (ANALYZE off) SELECT 1 <=> EXPLAIN (SELECT 1)",
    );
}

#[test]
fn all_four_lock_strengths_are_told_apart() {
    let text = "SELECT 1 FROM a, b FOR UPDATE FOR NO KEY UPDATE OF a, b SKIP LOCKED \
                FOR SHARE NOWAIT FOR KEY SHARE OF \"B\"";
    let clause = |strength, of: &[&str], wait| Locking {
        strength,
        of: of.iter().map(|name| name.to_string()).collect(),
        wait,
    };
    let expected = [
        clause(LockStrength::Update, &[], LockWait::Block),
        clause(LockStrength::NoKeyUpdate, &["a", "b"], LockWait::SkipLocked),
        clause(LockStrength::Share, &[], LockWait::NoWait),
        clause(LockStrength::KeyShare, &["B"], LockWait::Block),
    ];
    assert_eq!(query(text).locking, expected);
}

#[test]
fn from_is_a_flat_list_of_named_members() {
    let from = select(
        "SELECT * FROM s.t LEFT JOIN u USING (id), generate_series(1, 3) WITH ORDINALITY g(n, i) \
         JOIN LATERAL (SELECT n) q ON true, unnest(a)",
    )
    .from;
    let aliases: Vec<_> = from.iter().map(|item| item.alias.name.as_str()).collect();
    assert_eq!(aliases, ["t", "u", "g", "q", "unnest"]);
    assert_eq!((from[1].join, &from[1].on), (JoinKind::Left, &JoinOn::Using(vec!["id".into()])));
    assert!(matches!(from[2].source, Source::Function { with_ordinality: true, .. }));
    assert_eq!(from[2].alias.columns, ["n", "i"]);
    assert!(matches!(from[3].source, Source::Query { lateral: true, .. }));
}

#[test]
fn a_run_of_unions_of_one_kind_is_one_node() {
    let whole = query("SELECT 1 UNION SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 LIMIT 2");
    let queries = ["SELECT 1 UNION SELECT 2", "SELECT 3", "SELECT 4"].map(query).to_vec();
    assert_eq!(whole.body, QueryBody::Union { all: true, queries });
    assert_eq!(whole.limit, Some(Expr::integer(2)));
}

#[test]
fn a_with_can_change_rows() {
    let outer = insert(
        "WITH gone AS (DELETE FROM q USING r WHERE q.id = r.id RETURNING q.*), \
         bumped(n) AS MATERIALIZED (UPDATE c SET n = n + 1 FROM gone RETURNING n) \
         INSERT INTO log SELECT * FROM gone",
    );
    let [Cte { body: Dml::Delete(delete), .. }, Cte { body: Dml::Update(update), .. }] =
        &outer.with[..]
    else {
        panic!("{outer:?}")
    };
    assert_eq!(delete.returning, [SelectItem::Wildcard(Some("q".into()))]);
    assert_eq!((delete.using.len(), update.from.len()), (1, 1));
    assert_eq!(outer.with[1].materialized, Some(true));
}

#[test]
fn a_conflict_can_name_a_partial_expression_index() {
    let text = "INSERT INTO t AS x VALUES (1) ON CONFLICT (a, lower(b)) WHERE c OR d \
                DO UPDATE SET n = x.n + excluded.n WHERE x.n < 9 RETURNING n";
    let expected = OnConflict {
        target: ConflictTarget::Index {
            keys: vec![expr("a"), expr("lower(b)")],
            predicate: Some(expr("c OR d")),
        },
        assignments: vec![Assignment { column: "n".into(), value: expr("x.n + excluded.n") }],
        filter: Some(expr("x.n < 9")),
    };
    assert_eq!(insert(text).on_conflict, Some(expected));

    let target = |text| insert(&format!("INSERT INTO t SELECT a FROM u {text}")).on_conflict;
    assert_eq!(target("ON CONFLICT DO NOTHING").unwrap().target, ConflictTarget::Any);
    let named = target("ON CONFLICT ON CONSTRAINT k DO NOTHING").unwrap().target;
    assert_eq!(named, ConflictTarget::Constraint("k".into()));
}

#[test]
fn defaults_can_be_asked_for() {
    assert_eq!(insert("INSERT INTO t DEFAULT VALUES").source.body, QueryBody::Values(vec![vec![]]));
    let explicit = insert("INSERT INTO t (a) OVERRIDING SYSTEM VALUE VALUES (DEFAULT)");
    assert_eq!(explicit.source.body, QueryBody::Values(vec![vec![Expr::Default]]));
    assert!(explicit.overriding);
}
