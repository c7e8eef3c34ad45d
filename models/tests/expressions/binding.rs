//! What the planner and the executor rely on: shapes, variables, the environment and refusals.

use pgsim_models::postgres::datum::{ErrorKind, Precision, Type, Value};
use pgsim_models::postgres::expr::{
    Affine, CompareOp, CostClass, Detached, Expr, ServerFunction, Volatility, bind_as,
};

use crate::harness::{Backend, Table, parse};

fn table() -> Table {
    let label = Type::Varchar(Some(8));
    Table::new(&[("id", Type::Int4), ("total", Type::Int8), ("label", label), ("day", Type::Date)])
}

fn bound(text: &str) -> Expr {
    table().bind(text).unwrap().0
}

fn with_variable(variable: impl Into<Value>) -> Backend {
    Backend { variable: variable.into(), ..Backend::default() }
}

#[test]
fn a_column_stays_bare_wherever_an_index_could_serve() {
    for test in
        ["id = :v", "id < 5000000000", "id::bigint = :v + 1", "label::text = 'a'", "day > now()"]
    {
        let Expr::Compare { left, right, .. } = bound(test) else { panic!("{test}") };
        assert!(matches!(*left, Expr::Column(_)) && right.columns().is_empty(), "{test}");
    }
    let Expr::Compare { left, .. } = bound("id = 1.5") else { panic!() };
    assert!(matches!(*left, Expr::Cast { .. }));
}

#[test]
fn conditions_are_flattened_and_folded() {
    let test = |op, int| Expr::Compare {
        op,
        left: Box::new(Expr::Column(0)),
        right: Box::new(Expr::Constant(Value::Int(int))),
    };
    let terms = [test(CompareOp::GtEq, 1), test(CompareOp::LtEq, 6), test(CompareOp::NotEq, 4)];
    assert_eq!(bound("id BETWEEN 1 AND 2 * 3 AND 1 < 2 AND NOT id = 4").conjuncts(), terms);
    assert_eq!(bound("id = ANY ('{1,2}')"), bound("id IN (1, 2)"));
    assert_eq!(bound("(id, total) > (1, 2)").conjuncts()[0], terms[0]);
}

#[test]
fn a_variable_acts_as_its_literal_would() {
    let cases: [(Value, &str, &str); 11] = [
        (7.into(), ":v / 2", "3"),
        (7.5.into(), ":v / 2", "3.7500000000000000"),
        ("7".into(), ":v + 1", "8"),
        (5_000_000_000.into(), "2 * :v", "10000000000"),
        (1.5.into(), "1 < :v AND 2 > :v", "t"),
        (2.5.into(), ":v::int", "3"),
        (Value::Null, ":v + 1", "NULL"),
        (3.into(), "repeat('x', :v - 1) || :v", "xx3"),
        (3.into(), "date '2025-01-31' + :v * interval '1 day'", "2025-02-03 00:00:00"),
        (3.into(), "interval ':v minutes' + '00:00:30'", "00:03:30"),
        ("2025-01-31".into(), "date '2025-01-01' < :v", "t"),
    ];
    for (variable, text, expected) in cases {
        assert_eq!(with_variable(variable).show(text), expected, "{text}");
    }
    assert_eq!(with_variable(3).show("'user::v or :other'"), "user::v or :other");
}

#[test]
fn assignment_rounds_and_checks() {
    let store = |ty: Type, variable: Value| {
        let expr = bind_as(&parse(":v"), &ty, &mut table()).unwrap();
        let stored = expr.eval(&[], &mut with_variable(variable));
        stored.map(|value| value.to_string()).map_err(|error| error.kind())
    };
    let money = Type::Numeric(Some(Precision { digits: 4, scale: 2 }));
    assert_eq!(store(money.clone(), 1.005.into()), Ok("1.01".into()));
    assert_eq!(store(money, 100.into()), Err(ErrorKind::OutOfRange));
    assert_eq!(store(Type::Int2, 40_000.into()), Err(ErrorKind::OutOfRange));
    assert_eq!(store(Type::Varchar(Some(2)), "ab  ".into()), Ok("ab".into()));
    assert_eq!(store(Type::Varchar(Some(2)), 123.into()), Err(ErrorKind::StringTooLong));
}

#[test]
fn the_environment_answers_for_clocks_sequences_and_the_server() {
    let mut backend = Backend { now: 36 * 3_600_000_000, ..Backend::default() };
    assert_eq!(backend.show("now() - interval '1 hour'"), "2000-01-02 11:00:00+00");
    assert_eq!(backend.show("'tomorrow'::date"), "2000-01-03");
    assert_eq!(backend.show("setval('public.ids', 40, false)"), "40");
    assert_eq!(backend.show("nextval('PUBLIC.\"ids\"'::regclass)"), "40");
    backend.show("pg_sleep(0.25)");
    assert_eq!(backend.slept, 250_000);
    assert_eq!(backend.show("pg_size_pretty(pg_relation_size('t'))"), "80 kB");
    assert_eq!(backend.requests, [(ServerFunction::RelationSize, vec!["t".into()])]);
}

#[test]
fn uuids_carry_their_version_and_time() {
    let mut backend = Backend::default();
    // 2000-01-01 is 0x00dc6acfac00 milliseconds into Unix time.
    assert!(backend.show("uuidv7()").starts_with("00dc6acf-ac00-7000-"));
    let random = backend.show("gen_random_uuid()");
    assert!(&random[14..15] == "4" && "89ab".contains(&random[19..20]), "{random}");
}

#[test]
fn a_case_draws_its_operand_once() {
    let mut backend = Backend::default();
    let text = "CASE floor(random() * 2)::int WHEN 0 THEN 'a' WHEN 1 THEN 'b' END";
    let draws: String = (0..400).map(|_| backend.show(text)).collect();
    assert_eq!(draws.len(), 400);
    assert!((160..240).contains(&draws.matches('a').count()));
}

#[test]
fn analysis_finds_lines_columns_and_costs() {
    assert_eq!(
        bound("(3 * (id - 1) + 10)::smallint").monotonic(0),
        Some(Affine { step: 3, offset: 7 })
    );
    for other in ["-id", "id % 10", "id * id", "id + total", "id + :v", "id * 1.5", "id::text"] {
        assert_eq!(bound(other).monotonic(0), None, "{other}");
    }
    let expr = bound("md5(label || id::text) < 'a' OR id + 1 > 2");
    assert_eq!(expr.remap(&|index| 10 - index).columns(), [8, 10]);
    assert_eq!((expr.operators().total(), expr.operators().of(CostClass::Heavy)), (7, 1));
    let volatilities =
        ["abs(id)", "now()", ":v", "id + random()"].map(|text| bound(text).volatility());
    use Volatility::{Immutable, Stable, Volatile};
    assert_eq!(volatilities, [Immutable, Stable, Stable, Volatile]);
    assert_eq!(bound("id * 2").eval_int(&[21.into()], &mut Detached), Ok(Some(42)));
}

#[test]
fn mistakes_are_refused_with_a_remedy() {
    let cases = [
        ("md6(label)", "\"md5\""),
        ("lable", "\"label\""),
        ("md5(id)", "does not take (integer)"),
        ("id = label", "cannot be matched"),
        ("id = 'seven'", "write a valid integer"),
        ("day::uuid", "expected type uuid"),
        ("sum(id)", "not allowed here"),
        ("ARRAY[ARRAY[1]]", "one dimension"),
        ("id AND true", "expected type boolean"),
    ];
    for (text, expected) in cases {
        let refusal = table().bind(text).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{text}: {refusal}");
    }
    let nested =
        (0..12).fold("id = 1".to_string(), |inner, _| format!("({inner}, id) < (true, 1)"));
    assert!(table().bind(&nested).unwrap_err().message.contains("too complex"));
}

#[test]
fn a_stand_in_is_noted() {
    let mut table = table();
    table.bind("label::citext").unwrap();
    assert_eq!(table.notes, ["type citext is stored and compared as text"]);
}
