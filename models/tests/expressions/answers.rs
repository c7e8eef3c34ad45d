//! The tables of real answers and real tuples.

use std::error::Error;

use pgsim_models::postgres::datum::{SqlError, Type, Value, layout};
use pgsim_models::postgres::expr::{self, Accumulator, Aggregate, Detached, SetFunction};
use pgsim_workload::sql;

use crate::harness::{self, Table};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn run(list: &str) -> Outcome<(Vec<Type>, Vec<Value>)> {
    let select = harness::select(list)?;
    let run_item = |item| match select.from.first() {
        Some(from) => aggregate(item, &from.source),
        None => {
            let (expr, ty) = expr::bind(item, &mut Table::default())?;
            Ok((ty.for_column(), expr.eval(&[], &mut Detached)?))
        }
    };
    harness::items(&select).map(run_item).collect()
}

fn aggregate(item: &sql::Expr, source: &sql::Source) -> Outcome<(Type, Value)> {
    let (sql::Expr::Call(call), sql::Source::Function { name, args, .. }) = (item, source) else {
        panic!("not an aggregate over a function");
    };
    let function = SetFunction::bind(name, args, &mut Table::default())?;
    let aggregate = Aggregate::bind(call, &mut Table::new(&[("g", function.ty.clone())]))?;
    let mut state = Accumulator::default();
    for value in function.open(&[], &mut Detached)? {
        aggregate.add(&mut state, &[value], &mut Detached)?;
    }
    Ok((aggregate.ty.clone(), aggregate.finish(state)?))
}

fn check(table: &str, describe: impl Fn(&[Type], &[Value]) -> String) {
    let mut misses = Vec::new();
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        let (list, real) = line.split_once('\t').expect("refresh.py has answered every line");
        let ours = match run(list) {
            Ok((types, values)) => describe(&types, &values),
            Err(error) => match error.downcast_ref::<SqlError>() {
                Some(error) => format!("ERROR\t{}", error.kind().sqlstate()),
                None => error.to_string(),
            },
        };
        if ours != real {
            misses.push(format!("{list}\n  real: {real}\n  ours: {ours}"));
        }
    }
    assert!(misses.is_empty(), "\n{}", misses.join("\n"));
}

#[test]
fn expressions_have_the_servers_types_and_values() {
    check(include_str!("answers.tsv"), |types, values| {
        let quoted = types[0].format(&values[0]).map_or("NULL".into(), |text| {
            let prefix = if text.contains('\\') { "E" } else { "" };
            format!("{prefix}'{}'", text.replace('\'', "''").replace('\\', "\\\\"))
        });
        format!("{}\t{quoted}", types[0].unmodified())
    });
}

#[test]
fn tuples_have_the_servers_bytes() {
    check(include_str!("tuples.tsv"), |types, values| {
        let mut data = Vec::new();
        layout::encode(types, values, &mut data);
        let hex: String = data.iter().map(|byte| format!("{byte:02x}")).collect();
        let (length, header) =
            (layout::heap_tuple_len(types, values), layout::heap_header_len(values));
        format!("{length}\t{header}\t{hex}\t{}", layout::index_tuple_len(types, values))
    });
}

#[test]
fn every_value_reads_back_from_its_text() {
    let lists = include_str!("answers.tsv").lines().chain(include_str!("tuples.tsv").lines());
    let rows = lists.filter_map(|line| run(line.split_once('\t')?.0).ok());
    let values: Vec<_> = rows.flat_map(|(types, values)| types.into_iter().zip(values)).collect();
    assert!(values.len() > 400);
    for (ty, value) in values.iter().filter(|(_, value)| !value.is_null()) {
        let read = ty.parse(&ty.format(value).unwrap()).unwrap();
        assert!(read.is_identical(value), "{ty}: {value:?} came back as {read:?}");
    }
}
