//! `COPY` data: the statement's options on the first line, then rows. Each field goes on to the
//! input function of every type.

use pgsim_models::postgres::datum::{Precision, Type, layout};

pub fn run(input: &[u8]) {
    super::each_step(&[b"COPY t FROM stdin ", input].concat(), |step, _| {
        let types = types();
        for field in step.rows.iter().flatten().flatten().flatten() {
            for (ty, value) in types.iter().filter_map(|ty| Some((ty, ty.parse(field).ok()?))) {
                assert!(ty.format(&value).is_some());
                let (types, row, mut bytes) = ([ty.clone()], [value], Vec::new());
                layout::encode(&types, &row, &mut bytes);
                assert_eq!(bytes.len(), layout::data_len(&types, &row));
            }
        }
    });
}

fn types() -> Vec<Type> {
    use Type::*;
    let money = Numeric(Some(Precision { digits: 12, scale: 2 }));
    let numbers = [Bool, Int2, Int4, Int8, Float4, Float8, Type::NUMERIC, money];
    let times = [Date, Time(Some(3)), Timestamp(Some(0)), Type::TIMESTAMPTZ, Interval];
    let others = [Varchar(Some(8)), Char(Some(3)), Bytea, Uuid, Inet, Json, Jsonb];
    let arrays = [Int4, Text].map(Type::array_of);
    [&numbers[..], &times, &others, &arrays].concat()
}
