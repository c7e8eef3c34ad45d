//! Results, errors and plans, held to what a real server gave for the same statements.

use pgsim_workload::Position;
use pgsim_workload::init::Load;
use pgsim_workload::sql::{self, Placeholders};

use super::Keep;
use crate::postgres::datum::Value;
use crate::postgres::session::{Fault, Prepared};
use crate::postgres::testing::{parameters, with_backend};
use crate::postgres::{Backend, Database};

/// The rows as `answers.tsv` has them, or the plan of an EXPLAIN.
async fn answer(me: &Backend<'_>, text: &str) -> String {
    let statements = sql::parse(text, &Position::new(text, 1), Placeholders::None).unwrap();
    let prepared = Prepared::new(&statements[0], Vec::new());
    let reply = match me.run_in_setup(&prepared, None, Load::Insert, Keep::AllRows).await {
        Ok(_) if text.starts_with("EXPLAIN") => return prepared.plan().unwrap(),
        Ok(reply) => reply,
        Err(Fault::Error(error)) => return format!("ERROR {}", error.kind().sqlstate()),
        Err(Fault::Refused(refusal)) => return refusal.to_string(),
    };
    let columns = prepared.columns();
    let print = |row: &Vec<Value>| {
        let values = columns.iter().zip(row).map(|((_, ty), value)| ty.format(value));
        values.map(|text| text.unwrap_or("NULL".into())).collect::<Vec<_>>().join(",")
    };
    reply.rows.iter().map(print).collect::<Vec<_>>().join(";")
}

#[test]
fn statements_give_the_real_servers_rows_errors_and_scans() {
    let parameters = parameters("18", &[]);
    let database = Database::new(&parameters.settings, &parameters.features);
    let mut wrong = Vec::new();
    with_backend(&parameters, database, false, async |me| {
        for line in include_str!("answers.tsv").lines().filter(|line| !line.starts_with('#')) {
            let (text, real) = line.split_once('\t').unwrap_or((line, ""));
            let ours = Box::pin(answer(me, text)).await;
            let has_scans = || real.split(';').all(|scan| ours.contains(scan));
            if !(ours == real || text.starts_with("EXPLAIN") && has_scans()) {
                wrong.push(format!("{text}\n  real: {real}\n  ours: {ours}"));
            }
        }
    });
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_bounded_sort_returns_the_first_rows_of_a_whole_one_and_keeps_ties_in_order() {
    let parameters = parameters("18", &[]);
    let database = Database::new(&parameters.settings, &parameters.features);
    with_backend(&parameters, database, false, async |me| {
        let query = "SELECT n FROM generate_series(1, 300) n ORDER BY n * n * 7919 % 31";
        let whole = Box::pin(answer(me, &format!("{query}, n"))).await;
        for count in [1, 2, 3, 4, 50, 149, 300] {
            let first = Box::pin(answer(me, &format!("{query} LIMIT {count}"))).await;
            assert!(first.split(';').eq(whole.split(';').take(count)), "{count}: {first}");
        }
    });
}
