use super::*;

#[test]
fn operators_bind_as_in_postgresql() {
    assert_alike(
        expr,
        "a + b * c - d <=> (a + (b * c)) - d
         a OR b AND NOT c = d <=> a OR (b AND (NOT (c = d)))
         a || b + c <=> a || (b + c)
         a || b LIKE c || d <=> (a || b) LIKE (c || d)
         a = b IS NULL <=> (a = b) IS NULL
         a IS DISTINCT FROM b AND c <=> (a IS DISTINCT FROM b) AND c
         a BETWEEN b AND c + 1 AND d <=> a >= b AND a <= (c + 1) AND d
         j ->> 'k' = 'v' <=> (j ->> 'k') = 'v'
         a & 1 + 2 <=> a & (1 + 2)
         -a::int <=> -(a::int)
         -2 ^ 2 <=> power(-2, 2)
         -a * b <=> (-a) * b
         a*-1 <=> a * (-1)
         a<=-1 <=> a <= (-1)
         interval '1 day' * n + t <=> (('1 day'::interval) * n) + t
         t + interval '1 day' > u <=> (t + ('1 day'::interval)) > u",
    );
}

#[test]
fn special_syntax_is_lowered() {
    assert_alike(
        expr,
        r#"CURRENT_TIMESTAMP <=> pg_catalog.now()
         current_timestamp(3) <=> now()::timestamptz(3)
         localtimestamp <=> now()::timestamp
         current_date <=> CAST(now() AS date)
         extract(EPOCH FROM t) <=> "extract"('epoch', t)
         extract(year FROM t) <=> extract('YEAR' FROM t)
         substring(a FROM 2 FOR 3) <=> substr(a, 2, 3)
         substring(a FOR 3) <=> substring(a, 1, 3)
         trim(LEADING '0' FROM a) <=> ltrim(a, '0')
         trim(BOTH FROM a) <=> btrim(a)
         trim(a) <=> btrim(a)
         position('x' IN a) <=> strpos(a, 'x')
         overlay(a PLACING 'x' FROM 2) <=> "overlay"(a, 'x', 2)
         t AT TIME ZONE 'UTC' <=> timezone('UTC', t)
         ceiling(a) <=> ceil(a)
         t.a[1] <=> array_element(t.a, 1)
         (ARRAY['x', 'y'])[n] <=> array_element(ARRAY['x', 'y'], n)
         DATE '2025-01-01' <=> '2025-01-01'::date
         timestamp with time zone 'epoch' <=> 'epoch'::timestamptz
         interval '5' day <=> '5 day'::interval
         a NOT IN (1, 2) <=> NOT (a = ANY (ARRAY[1, 2]))
         a <> ALL (SELECT 1) <=> a NOT IN (SELECT 1)
         a > ALL (SELECT 1) <=> a > ALL (ARRAY(SELECT 1))
         a NOTNULL <=> NOT (a ISNULL)
         a IS TRUE <=> a IS NOT DISTINCT FROM true
         a !~~ 'x%' <=> a NOT LIKE 'x%' ESCAPE '\'
         a != b <=> a <> b
         a OPERATOR(pg_catalog.=) b <=> a = b
         (a, b) <=> ROW(a, b)
         left(a, 1) <=> "left"(a, 1)
         public.T.Abc <=> "t"."abc""#,
    );
}

#[test]
fn constants_keep_their_value_and_scale() {
    let numeric = |text: &str| Expr::Literal(Literal::Numeric(text.into()));
    assert_eq!(expr("-9223372036854775808"), Expr::integer(i64::MIN));
    assert_eq!(expr("9223372036854775808"), numeric("9223372036854775808"));
    assert_eq!(expr("-1.50"), numeric("-1.50"));
    assert_eq!(expr("1e6"), numeric("1e6"));
    assert_eq!(expr("1_000"), Expr::integer(1000));
    assert_eq!(expr("0xFF"), Expr::integer(255));
    assert_eq!(expr(r"'it''s \n'"), Expr::string(r"it's \n"));
    assert_eq!(expr(r"E'\'\n\x41\101\u00e9\ud83d\ude00'"), Expr::string("'\nAAé😀"));
    assert_eq!(expr("$a$ $$'; $a$"), Expr::string(" $$'; "));
    assert_eq!(expr("'one'\n'two'"), Expr::string("onetwo"));
}

#[test]
fn identifiers_are_folded_and_cut() {
    assert_eq!(expr("ÄbC"), Expr::column("Äbc"));
    assert_eq!(expr(r#""A""b""#), Expr::column("A\"b"));
    assert_eq!(expr(&"é".repeat(40)), Expr::column("é".repeat(31)));
    assert_eq!(expr(r#""current_date""#), Expr::column("current_date"));
}

#[test]
fn words_that_postgresql_does_not_reserve_can_name_columns() {
    let words = "top sample key value values at time timestamp position first last year day zone \
                 rows row filter set share system interval unknown partition over next temp \
                 qualify format settings minus index date trim extract substring exists update";
    for word in words.split_whitespace() {
        let select = select(&format!("SELECT {word}, {word} FROM t WHERE {word} = 1"));
        let item = SelectItem::Expr { expr: Expr::column(word), name: word.into() };
        assert_eq!(select.items, [item.clone(), item], "{word}");
    }
}

#[test]
fn chains_of_and_and_or_are_flat() {
    let [a, b, c] = ["a", "b", "c"].map(Expr::column);
    assert_eq!(expr("a AND (b AND c)"), Expr::And(vec![a.clone(), b.clone(), c.clone()]));
    assert_eq!(expr("a OR b AND c"), Expr::Or(vec![a, Expr::And(vec![b, c])]));
}

#[test]
fn variables_are_not_confused_with_casts() {
    let x = || Expr::Variable("X".into());
    assert_eq!(expr("-:X"), Expr::Negate(Box::new(x())));
    assert_eq!(expr(":X::bigint"), x().cast(Type::Int8));
    assert_eq!(expr("a=:X"), Expr::binary(Expr::column("a"), BinaryOp::Eq, x()));
    assert_eq!(query("SELECT 1 LIMIT :X OFFSET :X").limit, Some(x()));
}

#[test]
fn strings_hold_variables_only_in_scripts() {
    let pieces = vec![Piece::Variable("n".into()), Piece::Text(" seconds".into())];
    assert_eq!(expr("interval ':n seconds'"), Expr::Template(pieces).cast(Type::Interval));
    assert_eq!(expr("'12:30 a::b :'"), Expr::string("12:30 a::b :"));

    let in_setup = parse("VALUES (':n')", &start(), Placeholders::None).unwrap();
    let values = QueryBody::Values(vec![vec![Expr::string(":n")]]);
    assert_eq!(in_setup[0].kind, StatementKind::Dml(Dml::Select(Box::new(values.into()))));
    let unset = parse("SELECT :n", &start(), Placeholders::None).unwrap_err();
    assert_eq!(unset.message, "the variable :n is not set");
}

#[test]
fn every_spelling_of_a_type_resolves() {
    let named = |name| Type::Named(Name::bare(name));
    for (spellings, expected) in [
        ("int|INTEGER|pg_catalog.int4|\"int4\"", Type::Int4),
        ("double precision|float|float(25)|float8", Type::Float8),
        ("real|float(24)", Type::Float4),
        ("numeric(8)|DECIMAL(8, 0)", Type::Numeric(Some((8, 0)))),
        ("numeric(8, 2)", Type::Numeric(Some((8, 2)))),
        ("numeric(8, -2)", Type::Numeric(Some((8, -2)))),
        ("char|character(1)", Type::Char(Some(1))),
        ("bpchar", Type::Char(None)),
        ("varchar(9)|character varying(9)|char varying(9)", Type::Varchar(Some(9))),
        ("timestamp(3) without time zone|timestamp(3)", Type::Timestamp(Some(3))),
        ("timestamp with time zone|timestamptz", Type::TimestampTz(None)),
        ("time(2) with time zone|timetz(2)", Type::TimeTz(Some(2))),
        ("interval|interval day to second", Type::Interval),
        ("text[]|text[3][]|text ARRAY", Type::Array(Box::new(Type::Text))),
        ("regclass|pg_catalog.regclass", named("regclass")),
        ("s.int4", Type::Named(Name { schema: Some("s".into()), name: "int4".into() })),
    ] {
        for spelling in spellings.split('|') {
            let cast = Expr::column("a").cast(expected.clone());
            assert_eq!(expr(&format!("a::{spelling}")), cast, "{spelling}");
        }
    }
}

#[test]
fn aggregates_keep_their_clauses() {
    let Expr::Call(call) = expr("array_agg(DISTINCT a ORDER BY a DESC) FILTER (WHERE b)") else {
        panic!()
    };
    assert!(call.distinct && call.order_by[0].descending);
    assert_eq!(call.filter, Some(Expr::column("b")));
    assert_eq!(expr("count(*)"), Expr::call("count", Vec::new()));
    let Expr::Call(call) = expr("make_interval(secs => 5)") else { panic!() };
    assert_eq!(call.named_args, [("secs".to_owned(), Expr::integer(5))]);
}
